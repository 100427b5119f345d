import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.cache import memory

# From a librosa, scikit-learn and OpenCV implementation, on the same subjects and protocol.
BASELINE_MEAN_EERS = {"speech": 0.207, "face": 0.062, "adaptive": 0.055}


def test_bundled_scores_match_baseline_eer():
    scores = wb.load_scores("vidtimit")
    fused = scores.test.with_system("adaptive", wb.fusion.fit_adaptive(scores.dev))

    assert len(fused.get_group_indices("snr_db")) == 11
    for system, baseline_eer in BASELINE_MEAN_EERS.items():
        mean_eer = np.mean([trials.eer(system) for _, trials in fused.group_by("snr_db")])
        assert mean_eer < baseline_eer + 0.02, system


@pytest.mark.real
def test_bundled_scores_are_current_and_reproducible(shared, tmp_path, monkeypatch):
    def measure_with_empty_cache(cache_name):
        monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / cache_name))
        memory.forget()
        return wb.load_scores(shared / "vidtimit")

    measured = measure_with_empty_cache("first")
    repeated = measure_with_empty_cache("second")
    stored = wb.load_scores("vidtimit")

    pd.testing.assert_frame_equal(measured.table, repeated.table, check_exact=True)
    assert stored.corpus == measured.corpus
    for column in stored.table:
        if column in ("speech", "face", "q"):
            # Another processor rounds differently, which can change a frame's VAD decision.
            error = np.abs(stored[column] - measured[column]) / stored[column].std()
            assert np.quantile(error, 0.9) < 0.02, f"{column} is stale: see data/README.md"
        else:
            np.testing.assert_array_equal(stored[column], measured[column])
