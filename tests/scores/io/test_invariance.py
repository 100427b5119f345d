"""An unrelated column, or another order of rows, columns or files, never changes a number."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

import workbench as wb
from tests.scores.helpers import compute_reference_eer

SYSTEMS = ("face", "voice")
# The columns of each system's file, and of the key if there is one.
LAYOUTS = [
    (["claimed", "person", "probe", "score"], None),
    (["model", "probe", "score", "label"], None),
    (["model", "probe", "target_type", "score"], None),
    (["model", "probe", "score"], ["model", "probe", "target_type"]),
    (["score", "model", "probe"], ["label", "model", "probe"]),
]
EXTRA_NAMES = {
    "row_number": ["", "index", "Nr", "trial_id", "sample_id", "pair", "q_idx", "id"],
    "duration": ["duration", "length", "dur_s", "test_duration"],
    "decision": ["decision", "prediction", "accepted", "match", "result", "label_pred"],
    "numeric_id": ["id", "spk_no", "id1", "camera", "who"],
}


@cache
def make_trials(seed):
    rng = np.random.default_rng(seed)
    probe, claimed = np.divmod(np.arange(6 * 3 * 6), 6)
    table = pd.DataFrame({"claimed": claimed, "person": probe // 3}).map("s{}".format)
    table["model"] = table["claimed"] + "/enrol.wav"
    table["probe"] = table["person"] + [f"/{index}.wav" for index in probe]
    table["label"] = (table["claimed"] == table["person"]) * 1
    table["target_type"] = np.where(table["label"], "target", "nontarget")
    for system in SYSTEMS:
        table[system] = rng.normal(2.0 * table["label"]).round(6)
    return table.sort_values("label", ignore_index=True).assign(probe_index=probe)


def make_extra_column(extra_type, trials, system, rng):
    match extra_type:
        case "row_number":
            return np.arange(len(trials))
        case "duration":
            return rng.uniform(1, 9, len(trials)).round(2)
        case "decision":
            return (trials[system] > 1) * 1
    return trials["person"].str[1:].astype(int) * 7 + 100


def compute_results(sources, key):
    """Return each system's EER and the fused scores, by trial."""
    with warnings.catch_warnings(action="ignore"):
        scores = wb.read_scores(sources, trials=key)
        fused = wb.fusion.fit_logistic(scores)(scores)
    order = np.argsort(scores["face"] + scores["voice"])
    return {system: scores.eer(system) for system in scores.systems}, fused[order]


@cache
def compute_reference_fusion(seed):
    _, fused = compute_results([make_trials(seed)[["model", "probe", "label", *SYSTEMS]]], ())
    return fused


@pytest.mark.integration
@settings(max_examples=80)
@given(
    seed=st.integers(0, 99),
    layout=st.sampled_from(LAYOUTS),
    has_header=st.booleans(),
    is_score_named=st.booleans(),
    extra=st.sampled_from([(key, name) for key in EXTRA_NAMES for name in EXTRA_NAMES[key]]),
    extra_target=st.sampled_from([*SYSTEMS, "key", None]),
    permutes_columns=st.booleans(),
)
def test_read_scores_is_invariant_to_layout_or_raises_error(
    tmp_path_factory,
    seed,
    layout,
    has_header,
    is_score_named,
    extra,
    extra_target,
    permutes_columns,
):
    directory = tmp_path_factory.mktemp("scores")
    rng = np.random.default_rng(seed)
    score_seed = seed % 4  # few distinct tables, so that their reference results are cached
    trials = make_trials(score_seed)
    score_columns, key_columns = layout

    def write_file(name, columns, system):
        frame = trials.assign(score=trials[system])[columns]
        frame = frame.rename(columns={"score": system if is_score_named else "score"})
        if name == extra_target:
            values = make_extra_column(extra[0], trials, system, rng)
            frame.insert(int(rng.integers(len(columns) + 1)), extra[1], values)
        if permutes_columns and has_header:  # without a header, the order declares the roles
            frame = frame[rng.permutation(frame.columns)]
        frame.sample(frac=1, random_state=rng).to_csv(
            directory / name, header=has_header, index=False
        )
        return directory / name

    sources = [write_file(system, score_columns, system) for system in rng.permutation(SYSTEMS)]
    key = write_file("key", key_columns, "face") if key_columns else ()
    try:
        eers, fused = compute_results(sources, key)
    except wb.WorkbenchError:
        event("error")
        assert extra_target is not None
        return
    assert sorted(eers) == sorted(SYSTEMS)
    for system in SYSTEMS:
        assert abs(eers[system] - compute_reference_eer(trials["label"], trials[system])) < 1e-9
    np.testing.assert_allclose(fused, compute_reference_fusion(score_seed), atol=1e-4)


@settings(max_examples=80)
@given(
    seed=st.integers(0, 99),
    has_header=st.booleans(),
    extra_names=st.lists(
        st.sampled_from(
            ["index", "id", "label", "duration", "det_score", "x1", "y1", "x2", "y2", "d"]
        ),
        unique=True,
        max_size=4,
    ),
)
def test_read_embeddings_is_invariant_to_layout_or_raises_error(
    tmp_path_factory, seed, has_header, extra_names
):
    rng = np.random.default_rng(seed)
    ids = [f"s{index // 2}/{index}.wav" for index in range(12)]
    vectors = rng.normal(size=(12, 11)).astype(np.float32)
    frame = pd.DataFrame(vectors).add_prefix("emb_")
    frame.insert(0, "path", ids)
    for name in extra_names:
        # Without a header, nothing tells a float from a dimension.
        is_float = has_header and name in ("duration", "det_score")
        values = rng.uniform(1, 9, 12) if is_float else rng.integers(0, 99, 12)
        frame.insert(int(rng.integers(frame.shape[1] + 1)), name, values)
    if has_header:
        frame = frame[rng.permutation(frame.columns)]
    path = tmp_path_factory.mktemp("embeddings") / "e.csv"
    frame.sample(frac=1, random_state=rng).to_csv(path, header=has_header, index=False)

    try:
        embeddings = wb.read_embeddings(path)
    except wb.WorkbenchError:
        event("error")
        assert extra_names
        return
    np.testing.assert_array_equal(embeddings.loc[ids], vectors)
