import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench import fusion
from workbench.fusion.folds import mark_as_dev

SYSTEMS = ["face", "voice"]


@pytest.fixture(scope="module")
def dev(make_scores):
    return mark_as_dev(make_scores(12, 4))


@pytest.mark.parametrize(
    "rule_name", sorted(set(fusion.RULES) - {"adaptive", "linear", "two-sided"})
)
def test_rule_fitted_on_arrays_equals_rule_fitted_on_scores(dev, rule_name):
    fit = fusion.RULES[rule_name]
    features = dev.table[SYSTEMS].to_numpy()
    np.testing.assert_allclose(fit(features, dev.genuine)(features), fit(dev)(dev))


def test_rule_pairs_dataframe_columns_by_name(dev):
    rule = fusion.fit_logistic(dev.table[SYSTEMS], y=dev.genuine)
    np.testing.assert_array_equal(rule(dev.table[["probe", "voice", "face"]]), rule(dev))


def test_rule_keeps_column_order_with_quality_first(dev):
    frame = dev.table[SYSTEMS].copy()
    frame.insert(0, "duration", np.random.default_rng(0).uniform(1, 3, len(dev)))
    rule = fusion.fit_logistic(frame, dev.genuine, qualities=["duration"])
    assert rule.qualities == "duration"
    np.testing.assert_array_equal(rule(frame.to_numpy()), rule(frame))


def test_saved_rule_takes_arrays(dev, tmp_path):
    rule = fusion.deploy(dev)
    wb.save(rule, tmp_path / "rule.npz")
    loaded = wb.load(tmp_path / "rule.npz")
    np.testing.assert_array_equal(loaded(dev.table[SYSTEMS].to_numpy()), rule(dev))


def test_cross_validated_rule_holds_out_a_dataframe_with_ids(make_scores):
    scores = make_scores(12, 4)
    rule = fusion.fit_logistic(scores)
    np.testing.assert_array_equal(rule(scores.table), rule(scores))
    np.testing.assert_array_equal(rule(scores.table[SYSTEMS].to_numpy()), rule.rule(scores))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scores.csv"], "got only a str"),
        ([np.eye(4), [1, 0, 1]], "got 4 rows and 3 labels"),
        ([np.eye(4), [1, 1, 1, 1]], "got 1 class"),
        ([[1, 0, 1, 0], [0.5, 0.1, 0.7, 0.2]], "y must contain 1 or True"),
        ([pd.DataFrame({"name": ["a", "b"]}), [1, 0]], r"X\['name'\] must contain real"),
        ([pd.DataFrame({"genuine": [1, 0]}), [1, 0]], "already names a column"),
    ],
)
def test_fit_raises_for_invalid_arrays(arguments, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        fusion.fit_logistic(*arguments)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.ones((2, 5)), r"2 column\(s\), for face, voice, got 5"),
        (pd.DataFrame({"face": [1.0], "speech": [1.0]}), "must have the column 'voice'"),
        ("scores.csv", "expected Scores, a DataFrame, or an array"),
    ],
)
def test_rule_raises_for_invalid_features(dev, features, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        fusion.fit_sum(dev)(features)


def test_fit_takes_its_trials_by_keyword(dev):
    features = dev.table[SYSTEMS]
    expected = wb.fusion.fit_logistic(dev)(features)
    np.testing.assert_allclose(wb.fusion.fit_logistic(dev=dev)(features), expected)
    np.testing.assert_allclose(
        wb.fusion.fit_logistic(X=features, y=dev.genuine)(features), expected
    )
