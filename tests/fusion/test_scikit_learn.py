import numpy as np
import pytest
from scipy.special import logit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import workbench as wb
from workbench import fusion


@pytest.fixture(scope="module")
def scores(make_scores):
    return make_scores(15, 4)


def test_fit_classifier_matches_direct_fit_on_development_trials(scores):
    scores = fusion.divide(scores)
    features = fusion.normalised(scores, fusion.fit_normalisers(scores, scores.systems, "robust")).T
    is_dev = scores["group"] == "dev"
    model = GaussianNB().fit(features[is_dev], scores.genuine[is_dev])
    expected = logit(model.predict_proba(features)[:, 1])
    np.testing.assert_allclose(fusion.fuse(scores, GaussianNB()), expected, atol=1e-6)


def test_fuse_gives_a_memorising_classifier_no_test_label(make_scores):
    scores = make_scores(20, 5, gaps={"face": 0.0, "voice": 0.0})
    fused = fusion.fuse(scores, KNeighborsClassifier(1))
    assert wb.metrics.eer(scores.genuine, fused) > 0.4


def test_fuse_is_reproducible_without_changing_the_classifier(scores):
    classifier = ExtraTreesClassifier(2)
    np.testing.assert_array_equal(fusion.fuse(scores, classifier), fusion.fuse(scores, classifier))
    assert classifier.random_state is None
    assert not hasattr(classifier, "classes_")


def test_classifier_rule_fuses_the_remaining_system(scores):
    rule = fusion.fit_classifier(scores, LogisticRegression())
    low, high, missing = rule([[-1, np.nan], [4, np.nan], [np.nan, np.nan]])
    assert low < 0 < high
    assert np.isnan(missing)


def test_compare_names_classifiers_in_a_list(scores):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    comparison = fusion.compare(scores, ["sum", GaussianNB(), pipeline])
    assert comparison.scores.systems[2:] == ("sum", "GaussianNB", "Pipeline")


def test_save_refuses_a_classifier_rule(scores, tmp_path):
    with pytest.raises(wb.WorkbenchError, match=r"cannot save ScikitLearnClassifier.*pickle"):
        wb.save(fusion.deploy(scores, GaussianNB()), tmp_path / "rule.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.integration
def test_explorer_code_reproduces_a_classifier(scores):
    code = wb.explore.fusion(scores, rule=GaussianNB()).python()
    variables = {}
    exec(code, variables)
    np.testing.assert_array_equal(variables["rule"](scores), fusion.fuse(scores, GaussianNB()))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([GaussianNB], r"an instance, such as GaussianNB\(\)"),
        ([LinearRegression()], "predict_proba, got LinearRegression"),
        ([LogisticRegression(C=-1)], "LogisticRegression cannot be fitted"),
        ([GaussianNB(), GaussianNB()], "two rules are named 'GaussianNB'"),
        ({"mine": 3}, "got int"),
    ],
)
def test_compare_raises_for_invalid_rule(scores, rules, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        fusion.compare(scores, rules)
