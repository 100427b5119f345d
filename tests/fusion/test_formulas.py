"""The array core: the weight search, and its independence from score tables."""

import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.fusion.formulas import eer_by_weight, weight_grid, weighted_sum


@given(
    seed=st.integers(0, 999),
    system_count=st.integers(2, 3),
    decimals=st.sampled_from([0, 1, 6]),
    missing_rate=st.sampled_from([0, 0.2]),
)
def test_eer_by_weight_equals_eer_of_each_weighted_sum(seed, system_count, decimals, missing_rate):
    rng = np.random.default_rng(seed)
    genuine = np.arange(400) < 40
    scores = rng.normal(size=(system_count, 400)) + rng.uniform(-1, 4, (system_count, 1)) * genuine
    scores = scores.round(decimals)
    scores[rng.random(scores.shape) < missing_rate] = np.nan
    candidates = weight_grid(system_count)[::20]

    eers = eer_by_weight(scores, genuine, candidates)

    fused_scores = [weighted_sum(scores, weights[:, None]) for weights in candidates]
    assert eers.tolist() == [
        wb.metrics.eer(genuine=fused[genuine], impostor=fused[~genuine]) for fused in fused_scores
    ]


def test_formulas_import_does_not_load_scores_package():
    code = "import sys, workbench.fusion.formulas; print('workbench.scores' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
