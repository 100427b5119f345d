"""`Scores`: selecting trials, adding systems, and the rates computed from the table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.scores.evaluation.curves import compute_expected_performance
from workbench.scores.evaluation.diagnostics import compute_subject_errors


def make_face_scores(**columns):
    return wb.Scores(pd.DataFrame(columns), ("face",))


@pytest.fixture
def dev_and_test():
    return make_face_scores(
        genuine=[True, True, False, False] * 2,
        group=["dev"] * 4 + ["test"] * 4,
        face=[3, 4, 0, 1, 1.5, 1.8, 1, np.nan],
    )


def test_summary_uses_test_trials_and_development_threshold(dev_and_test):
    row = dev_and_test.summary().iloc[0]

    expected = {"eer": 0, "hter": 0.5, "n_genuine": 2, "n_impostor": 1, "n_missing": 1}
    assert row[list(expected)].to_dict() == expected


def test_expected_performance_uses_development_threshold(dev_and_test):
    assert compute_expected_performance(dev_and_test, "face", np.array([0.5])) == [0.5]


def test_hter_requires_development_trials(dev_and_test):
    with pytest.raises(wb.WorkbenchError, match="requires development trials"):
        dev_and_test.test.hter("face")


def test_hter_uses_one_threshold_for_all_conditions(make_scores):
    table = wb.fusion.divide(make_scores(40)).table
    shifted_table = table.assign(snr_db=0.0, face=table["face"] - 3)
    scores = wb.Scores(pd.concat([table.assign(snr_db=np.inf), shifted_table]), ("face",))
    threshold = scores.dev.det("face").eer_threshold
    expected = [
        np.mean(trials.det("face").rates(threshold)) for _, trials in scores.group_by("snr_db")
    ]

    summary = scores.summary(by_condition=True)

    assert scores.error_rates()["hter"].tolist() == expected
    assert summary["hter"].tolist() == expected
    assert (summary["eer_threshold"] == threshold).all()


def test_eer_averages_splits():
    scores = make_face_scores(genuine=[True, False] * 2, split=[0, 0, 1, 1], face=[1, 0, 5, 5])

    assert scores.eer("face") == 0.25


def test_error_rates_has_one_row_per_condition():
    scores = make_face_scores(genuine=[True, False] * 2, snr_db=[0, 0, 1, 1], face=[1, 0, 5, 5])

    assert scores.error_rates()[["snr_db", "eer"]].to_numpy().tolist() == [[0, 0], [1, 0.5]]


def test_clean_selects_highest_snr():
    scores = make_face_scores(genuine=[True, False] * 2, snr_db=[0, 0, 1, 1], face=[1, 0, 5, 5])

    assert scores.clean["face"].tolist() == [5, 5]


def test_with_system_does_not_modify_original(dev_and_test):
    extended = dev_and_test.with_system("negated", lambda scores: -scores["face"])

    assert extended.only("negated").eer("negated") == 1
    assert dev_and_test.systems == ("face",)
    assert "negated" not in dev_and_test.table


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [("genuine", [0] * 8, "already names a column"), ("voice", [0], "expected 8")],
)
def test_with_system_rejects_reserved_name_or_bad_shape(dev_and_test, name, values, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        dev_and_test.with_system(name, values)


def test_where_error_lists_available_values(dev_and_test):
    with pytest.raises(wb.WorkbenchError, match="available values: dev, test"):
        dev_and_test.where(group="eval")


def test_repr_html_escapes_names(dev_and_test):
    scores = replace(dev_and_test.with_system("<b>", dev_and_test["face"]), corpus="<b>")

    assert "<b>" not in scores._repr_html_()


def test_subject_errors_match_each_subjects_det_curve(make_scores):
    scores = make_scores()
    threshold = scores.det("face").eer_threshold

    errors = compute_subject_errors(scores, "face")

    for subject, row in errors.iterrows():
        expected = scores.where(claimed=subject).det("face").rates(threshold)
        assert (row.fa, row.fr) == pytest.approx(expected)


def test_cmc_rank_one_matches_brute_force(make_scores):
    scores = make_scores()
    top_trials = scores.table.loc[scores.table.groupby("probe")["face"].idxmax()]

    assert scores.cmc("face")[0] == pytest.approx(top_trials["genuine"].mean())


def test_cmc_requires_unique_probe_ids(make_scores):
    with pytest.raises(wb.WorkbenchError, match="each probe must have a unique id"):
        make_scores().without("probe").cmc("face")


def test_cmc_ranks_subject_by_best_model():
    scores = make_face_scores(
        claimed=["a", "a", "b", "b"],
        model=["1", "2", "3", "4"],
        probe="x",
        genuine=[True, True, False, False],
        face=[0, 1, 2, 3],
    )

    assert scores.cmc("face").tolist() == [0, 1]


def test_identification_error_matches_cmc_with_ties_and_missing_scores(make_scores):
    scores = make_scores()
    is_scored = scores.genuine | (np.arange(len(scores)) % 7 > 0)
    scores = scores.with_system("face", np.where(is_scored, scores["face"].round(), np.nan))

    error = wb.identification_error(scores, "face")["error"]

    assert error == pytest.approx(1 - scores.cmc("face")[0])


@pytest.mark.parametrize("compute_metric", [wb.identification_error, wb.Scores.cmc])
def test_identification_rejects_incomplete_gallery(make_scores, compute_metric):
    scores = make_scores()
    incomplete = scores.rows(scores.genuine | (np.arange(len(scores)) % 7 > 0))

    with pytest.raises(wb.WorkbenchError, match="against every client"):
        compute_metric(incomplete, "face")


@pytest.fixture
def scores_with_dark_condition(make_scores):
    """Two conditions, in one of which the face system has no scores."""
    table = make_scores().table
    dark_table = table.assign(condition="dark", face=np.nan)
    return wb.read_scores(pd.concat([table.assign(condition="lit"), dark_table]))


def test_reports_keep_row_of_condition_without_scores(scores_with_dark_condition):
    dark_trials = scores_with_dark_condition.where(condition="dark")

    rates = scores_with_dark_condition.error_rates()

    assert rates["eer"].isna().tolist() == [False, True, False, False]
    assert rates["n_missing"].tolist() == [0, len(dark_trials), 0, 0]
    assert dark_trials.summary()["min_dcf"].isna().tolist() == [True, False]


def test_fusion_explorer_rejects_condition_without_scores(scores_with_dark_condition):
    with pytest.raises(wb.WorkbenchError, match="system 'face' has no genuine scores"):
        wb.explore.fusion(scores_with_dark_condition).set(condition="dark")
