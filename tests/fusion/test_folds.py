import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench import fusion
from workbench.fusion.folds import MAX_TRAINING_TRIALS, subsample_training_trials


def test_divide_makes_disjoint_halves_of_subjects(make_scores):
    divided = fusion.divide(make_scores(20))

    dev_subjects = {*divided.dev["claimed"], *divided.dev["person"]}
    test_subjects = {*divided.test["claimed"], *divided.test["person"]}
    assert len(dev_subjects) == len(test_subjects) == 10
    assert dev_subjects.isdisjoint(test_subjects)


def test_divide_returns_divided_scores_unchanged(make_scores):
    divided = fusion.divide(make_scores(20))

    assert fusion.divide(divided) is divided


def test_divide_rejects_three_subjects(make_scores):
    with pytest.raises(wb.WorkbenchError, match=r"too few subjects.* at least 4.* identify 3"):
        fusion.divide(make_scores(3))


@pytest.fixture(scope="module")
def large_scores():
    rng = np.random.default_rng(0)
    claimed, impostors = rng.integers(200, size=(2, 80_000))
    person = np.where(rng.random(len(claimed)) < 0.05, claimed, impostors)
    table = pd.DataFrame({"claimed": claimed, "person": person}).astype(str)
    table["genuine"] = claimed == person
    for system in "ab":
        table[system] = rng.normal(2 * table["genuine"])
    return wb.Scores(table, ("a", "b"))


def test_training_subsample_caps_each_class_independently_of_row_order(large_scores):
    subsample = subsample_training_trials(large_scores)
    reversed_scores = large_scores.rows(np.arange(len(large_scores))[::-1])

    assert subsample.genuine.sum() == large_scores.genuine.sum()
    assert (~subsample.genuine).sum() == MAX_TRAINING_TRIALS
    assert set(subsample_training_trials(reversed_scores).table.index) == set(subsample.table.index)


def test_table_with_missing_scores_is_not_subsampled(large_scores):
    scores = large_scores.with_system("a", np.append(np.nan, large_scores["a"][1:]))
    assert len(subsample_training_trials(scores)) == len(scores)


def test_subsampled_rule_has_eer_of_rule_fitted_on_all_trials(large_scores):
    scores = large_scores.with_system("subsampled", wb.fusion.fuse(large_scores, "logistic"))
    scores = scores.with_system("full", wb.fusion.fit_logistic(large_scores))
    assert scores.eer("subsampled") == pytest.approx(scores.eer("full"), abs=0.001)


def test_fuse_fits_paper_rule_on_all_trials(large_scores):
    expected = wb.fusion.fit_wark(large_scores)(large_scores)
    np.testing.assert_array_equal(wb.fusion.fuse(large_scores, "wark"), expected)


def test_fuse_passes_all_trials_to_user_defined_rule(large_scores):
    trial_counts = []

    def fit_first_system(dev):
        trial_counts.append(len(dev))
        return lambda trials: trials["a"]

    wb.fusion.fuse(large_scores, fit_first_system)

    assert max(trial_counts) == len(large_scores)
