from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench import fusion


@pytest.mark.parametrize(
    ("norm", "cohort_column", "member_column"),
    [("z", "claimed", "person"), ("t", "probe", "claimed")],
)
def test_cohort_normalise_matches_brute_force(make_scores, norm, cohort_column, member_column):
    scores = make_scores(7, 2)
    values = scores["face"]
    cohorts = scores[cohort_column]
    members = scores[member_column]

    actual = fusion.cohort_normalise(scores, norm)["face"]

    for row, is_genuine in enumerate(scores.genuine):
        is_in_cohort = (cohorts == cohorts[row]) & ~scores.genuine
        # A genuine trial's cohort may lose any one member.
        excluded_members = set(members[is_in_cohort]) if is_genuine else [members[row]]
        candidates = [values[is_in_cohort & (members != member)] for member in excluded_members]
        expected = [(values[row] - cohort.mean()) / cohort.std() for cohort in candidates]
        assert pytest.approx(actual[row]) in expected


def test_s_norm_is_mean_of_z_norm_and_t_norm(make_scores):
    scores = make_scores(7, 2)

    z_norm, t_norm, s_norm = (fusion.cohort_normalise(scores, norm)["face"] for norm in "zts")

    assert s_norm == pytest.approx((z_norm + t_norm) / 2)


def test_cohort_normalise_rejects_small_cohort(make_scores):
    with pytest.raises(wb.WorkbenchError, match="fewer than 3"):
        fusion.cohort_normalise(make_scores(3), "t")


def test_z_norm_uses_only_development_trials_if_every_model_has_some(make_scores):
    scores = make_scores(8, 2)
    is_dev = np.arange(len(scores)) // 8 % 2 == 0
    scores = replace(scores, table=scores.table.assign(group=np.where(is_dev, "dev", "test")))
    shifted = scores.with_system("face", scores["face"] + 5 * ~is_dev)

    before = fusion.cohort_normalise(scores, "z")["face"]
    after = fusion.cohort_normalise(shifted, "z")["face"]

    assert after[is_dev] == pytest.approx(before[is_dev])
    assert (after > before + 1)[~is_dev].all()


@pytest.mark.parametrize("outlier", [-1e30, 1e300, -9999, np.inf])
@pytest.mark.parametrize("row", [pytest.param(0, id="genuine"), pytest.param(1, id="impostor")])
def test_cohort_normalise_isolates_one_outlier(make_scores, outlier, row):
    scores = make_scores(30).only("face")
    is_outlier = np.arange(len(scores)) == row
    corrupted = scores.with_system("face", np.where(is_outlier, outlier, scores["face"]))

    for norm in "zts":
        before = fusion.cohort_normalise(scores, norm)["face"]
        changes = np.abs(fusion.cohort_normalise(corrupted, norm)["face"] - before)
        assert np.quantile(changes, 0.9) < 1e-6
        assert changes[2:].max() < 1


@pytest.mark.parametrize("norm", ["z", "t"])
@pytest.mark.parametrize("unenrolled_count", [0, 2])
def test_cohort_size_does_not_leak_label(make_scores, norm, unenrolled_count):
    fold_table = make_scores(5 + unenrolled_count, 1, gaps={"face": 0}).table
    fold_table = fold_table[fold_table["claimed"] < "p005"]
    folds, rows = np.divmod(np.arange(1000 * len(fold_table)), len(fold_table))
    table = fold_table.iloc[rows].reset_index(drop=True)
    table = table.assign(
        fold=folds,
        probe=table["probe"] + "-" + pd.Series(folds).astype(str),
        face=np.random.default_rng(0).normal(size=len(table)),
    )

    normalised = fusion.cohort_normalise(wb.Scores(table, ("face",)), norm)

    magnitudes = np.abs(normalised["face"])
    genuine_median = np.median(magnitudes[normalised.genuine])
    assert genuine_median == pytest.approx(np.median(magnitudes[~normalised.genuine]), rel=0.05)
