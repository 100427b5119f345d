"""`compare` evaluates all systems on the same trials, and reports what it excluded."""

import numpy as np
import pytest

import workbench as wb
from workbench import fusion
from workbench.fusion.fitting import ExcludedColumnWarning


@pytest.mark.integration
def test_compare_reports_skipped_rule_and_significant_gain(make_scores):
    comparison = fusion.compare(make_scores(30, 8))

    assert "Excluded adaptive: the adaptive rule needs a quality" in repr(comparison)
    assert comparison.table.set_index("system")["change_high"]["logistic"] < 0


def test_compare_renames_custom_rule_that_has_a_system_name(make_scores):
    scores = make_scores()

    def add_scores(trials):
        return trials["face"] + trials["voice"]

    comparison = fusion.compare(scores, {"face": lambda dev: add_scores})

    expected = scores.with_system("sum", add_scores).eer("sum")
    assert comparison.table.set_index("system")["eer"]["face rule"] == expected


def test_compare_rejects_unknown_rule(make_scores):
    with pytest.raises(wb.WorkbenchError, match="no rule 'best'"):
        fusion.compare(make_scores(), ["best"])


@pytest.mark.integration
def test_compare_reaches_1_6_percent_eer_on_bssr1(shared):
    paths = [shared / f"scores/bssr1/{name}.csv" for name in ("face-C", "finger-left")]

    table = fusion.compare(wb.read_scores(paths), ["fixed", "logistic"]).table

    assert table["eer"][2:].max() <= 0.016


@pytest.mark.filterwarnings("error")
def test_compare_error_names_constant_system(make_scores):
    scores = make_scores()
    scores = scores.with_system("constant", np.ones(len(scores))).only("constant")

    with pytest.raises(wb.WorkbenchError, match="constant: its scores do not vary"):
        fusion.compare(scores, "logistic")


@pytest.mark.filterwarnings("error")
def test_compare_error_gives_most_common_failure(make_scores):
    with pytest.raises(wb.WorkbenchError, match="too few subjects"):
        fusion.compare(make_scores(2, 10))


@pytest.mark.filterwarnings("error")
def test_compare_excludes_constant_system_without_warning(make_scores):
    scores = make_scores()
    rules = ["fixed", "logistic", "wark"]
    expected_eers = fusion.compare(scores, rules).table["eer"][2:]

    comparison = fusion.compare(scores.with_system("constant", np.ones(len(scores))), rules)

    assert comparison.table["eer"][3:].tolist() == expected_eers.tolist()
    assert "constant: its scores do not vary" in repr(comparison)


def test_compare_notes_cohort_normalisation(make_scores):
    scores = fusion.cohort_normalise(make_scores(), "t")

    assert "normalised with T-norm" in repr(fusion.compare(scores, "sum"))


@pytest.mark.parametrize("dropped_range", [(0, 2.5), (1, 3), (-1, 1.5)])
def test_comparisons_count_dropped_trials_as_rejections(make_scores, dropped_range):
    scores = make_scores(30).only("face")
    face_scores = scores.table["face"]
    scores = scores.with_system("sparse", face_scores.mask(face_scores.between(*dropped_range)))
    filled = scores.with_system("sparse", np.nan_to_num(scores["sparse"], nan=-99))
    expected_change = filled.eer("sparse") - scores.eer("face")

    comparison = fusion.compare(scores, ["sum"])

    table = comparison.table.set_index("system")
    assert expected_change > 0
    assert scores.difference("sparse", "face").value == pytest.approx(expected_change)
    assert table["change"]["sparse"] == pytest.approx(expected_change)
    assert "minus that of face, the best" in repr(comparison)
    assert table["n_genuine"].nunique() == 1
    assert np.isfinite(table["cllr"]).all()
    assert table["n_missing"].tolist() == [0, np.isnan(scores["sparse"]).sum(), 0]
    assert f"sparse {filled.eer('sparse'):.1%}" in wb.explore.fusion(scores).text


@pytest.mark.integration
@pytest.mark.parametrize(("genuine_rate", "impostor_rate"), [(0, 0.9), (0.6, 0), (0.1, 0.4)])
def test_rules_do_not_learn_label_from_missing_scores(make_scores, genuine_rate, impostor_rate):
    scores = make_scores(30, gaps={"face": 1.5, "random": 0})
    missing_rates = np.where(scores.genuine, genuine_rate, impostor_rate)
    is_missing = np.random.default_rng(0).random(len(scores)) < missing_rates
    scores = scores.with_system("random", np.where(is_missing, np.nan, scores["random"]))

    comparison = fusion.compare(scores)
    explorer = wb.explore.fusion(scores).set(weight=0.0).fit()

    assert comparison.table["eer"][2:].min() > scores.eer("face") - 0.015
    assert "random: it has no score for" in repr(comparison)
    assert explorer.fused_scores().eer("fused") == pytest.approx(scores.eer("face"), abs=0.005)
    with pytest.warns(ExcludedColumnWarning, match="leaks the label"):
        fusion.fit_max(scores)
