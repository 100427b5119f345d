import numpy as np
import pytest
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import workbench as wb
from workbench.fusion import FusionClassifier


@pytest.fixture(scope="module")
def scores(make_scores):
    return make_scores(12, 4, gaps={"face": 3.0, "voice": 0.5})


@pytest.fixture(scope="module")
def features(scores):
    return scores.table[["face", "voice"]]


@pytest.mark.integration
@pytest.mark.parametrize("rule", ["logistic", "sum"])
def test_fusion_classifier_passes_estimator_checks(rule):
    results = check_estimator(FusionClassifier(rule), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_decision_function_equals_logistic_rule(scores, features):
    model = FusionClassifier().fit(features, scores.genuine)
    expected = wb.fusion.fit_logistic(features, scores.genuine)(features)
    np.testing.assert_array_equal(model.decision_function(features), expected)


@pytest.mark.parametrize("labels", [("genuine", "impostor"), ("bonafide", "spoof"), (1, -1)])
def test_predict_operates_at_the_training_eer(scores, features, labels):
    y = np.where(scores.genuine, *labels)
    is_error = FusionClassifier("fixed").fit(features, y).predict(features) != y
    assert is_error[scores.genuine].mean() < 0.15
    assert is_error[scores.genuine].mean() == pytest.approx(is_error.mean(), abs=0.03)


def test_predict_rejects_a_trial_without_scores(scores, features):
    model = FusionClassifier().fit(features.to_numpy(), scores.genuine)
    assert model.predict([[np.nan, np.nan], [5, np.nan]]).tolist() == [False, True]


def test_predict_proba_requires_log_likelihood_ratios():
    assert not hasattr(FusionClassifier("sum"), "predict_proba")


def test_qualities_select_columns_by_index(scores, features):
    quality = np.random.default_rng(0).uniform(1, 2, len(scores))
    model = FusionClassifier("adaptive", qualities=[0], options={"system": "x2"})
    model.fit(np.column_stack([quality, features]), scores.genuine)
    assert model.rule_.quality == "x0"


def test_grid_search_selects_the_weighted_rule(scores, features):
    search = GridSearchCV(
        make_pipeline(StandardScaler(), FusionClassifier()),
        {"fusionclassifier__rule": ["max", "logistic"]},
        scoring=make_scorer(
            wb.metrics.eer, greater_is_better=False, response_method="decision_function"
        ),
        cv=GroupKFold(3),
    )
    search.fit(features, scores.genuine, groups=scores["person"])
    assert search.best_params_ == {"fusionclassifier__rule": "logistic"}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rule": "best"}, "no rule 'best'"),
        ({"qualities": [2]}, "names or indices"),
        ({"options": {"depth": 2}}, "depth"),
    ],
)
def test_fit_raises_for_invalid_parameter(scores, features, parameters, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        FusionClassifier(**parameters).fit(features, scores.genuine)
