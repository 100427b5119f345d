"""Fitting per split or by cross-validation, and the exclusion of columns that leak the label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench import fusion


def fit_memorising_rule(dev):
    """Return a rule that scores 1 for a trial that it was fitted on, and otherwise 0."""
    return lambda scores: np.isin(scores["face"], dev["face"]).astype(float)


@pytest.fixture(scope="module")
def noisy_scores():
    return wb.load_scores().where(snr_db=0)


@pytest.mark.parametrize(
    "dropped_columns", [[], ["person"], ["person", "claimed"], ["person", "claimed", "probe"]]
)
def test_cross_validation_never_scores_a_training_trial(make_scores, dropped_columns):
    scores = make_scores()
    scores = replace(scores, table=scores.table.drop(columns=dropped_columns))

    rule = fusion.per_split(fit_memorising_rule)(scores)

    assert not fusion.fuse(scores, fit_memorising_rule).any()
    assert not scores.with_system("fused", rule)["fused"].any()
    assert not rule(scores.rows(np.arange(len(scores))[::-3])).any()
    assert rule.rule(scores).all()


def test_cross_validation_excludes_test_subjects_from_training(make_scores):
    def fit_subject_counter(dev):
        subjects = {*dev["claimed"], *dev["person"]}
        return lambda scores: np.where(scores.table["person"].isin(subjects), -1, len(subjects))

    assert set(fusion.fuse(make_scores(20), fit_subject_counter)) == {16}


def test_cross_validation_aligns_fold_thresholds(make_scores):
    scores = make_scores(40, 5)
    shifts = iter(range(0, 600, 100))

    def fit_shifted_rule(dev):
        shift = next(shifts)
        return lambda scores: scores["face"] + shift

    pooled = scores.with_system("fused", fusion.fuse(scores, fit_shifted_rule))

    assert pooled.eer("fused") == pytest.approx(scores.eer("face"), abs=0.01)


def test_cross_validated_rule_scores_new_subjects_with_full_fit(make_scores):
    scores = make_scores()
    new_ids = {column: "new-" + scores.table[column] for column in ("claimed", "person")}
    new_subjects = replace(scores, table=scores.table.assign(**new_ids))

    rule = fusion.fit_fixed(scores)

    assert np.array_equal(rule(new_subjects), rule.rule(scores))
    assert rule.weights == rule.rule.weights


def test_cross_validation_rejects_two_subjects(make_scores):
    with pytest.raises(wb.WorkbenchError, match="too few subjects"):
        fusion.fit_sum(make_scores(2, 1))


def test_fuse_fits_each_split_on_its_development_trials(make_scores):
    scores = make_scores()
    is_first_half = np.arange(len(scores)) < len(scores) / 2
    split_tables = [
        scores.table.assign(split=split, group=np.where(is_dev, "dev", "test"))
        for split, is_dev in enumerate([is_first_half, ~is_first_half])
    ]
    scores = replace(scores, table=pd.concat(split_tables))

    assert np.array_equal(fusion.fuse(scores, fit_memorising_rule), scores["group"] == "dev")
    assert not fusion.fuse(scores.dev, fit_memorising_rule).any()


@pytest.mark.parametrize(
    ("select_trials", "rule_count"),
    [
        pytest.param(lambda scores: scores.dev, 2, id="two-splits"),
        pytest.param(lambda scores: scores.where(split=0).dev, 1, id="one-split"),
        pytest.param(
            lambda scores: scores.where(split=0).test.without("group"), 1, id="cross-validated"
        ),
    ],
)
def test_fit_returns_fitted_rule_that_exposes_parameters(noisy_scores, select_trials, rule_count):
    rule = fusion.fit_fixed(select_trials(noisy_scores))

    assert type(rule) is fusion.FittedRule
    weights = [split_rule.weights for split_rule in rule.rules.values()]
    assert len(weights) == rule_count
    np.testing.assert_allclose(rule.weights, np.mean(weights, axis=0))
    np.testing.assert_allclose(rule.parameters[["weight of speech", "weight of face"]], weights)
    assert f"weight of face {weights[0][1]:.3g}" in repr(rule)


def test_fitted_rule_with_two_splits_has_no_single_rule(noisy_scores):
    rule = fusion.fit_sum(noisy_scores)

    with pytest.raises(AttributeError, match="'rule' differs between splits"):
        _ = rule.rule


def test_fit_treats_string_as_one_system_name(noisy_scores):
    with pytest.raises(wb.WorkbenchError, match=r"two systems or more, got only face$"):
        fusion.fit_fixed(noisy_scores, systems="face")


@pytest.mark.filterwarnings("error")
def test_fit_keeps_system_whose_missing_scores_come_from_few_subjects(make_scores):
    scores = make_scores(30, 4)
    is_impostor_subject = scores.table["person"] < "p008"
    scores = scores.rows((scores.genuine != is_impostor_subject).to_numpy())
    face_scores = np.where(scores["person"] < "p003", np.nan, scores["face"])

    assert len(fusion.fit_sum(scores.with_system("face", face_scores)).weights) == 2
