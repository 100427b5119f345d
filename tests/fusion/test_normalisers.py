import numpy as np
import pytest
from scipy.special import expit

from workbench import fusion


def test_fit_normalisers_match_their_definitions(make_scores):
    scores = make_scores()
    values = scores["face"]
    genuine_scores = values[scores.genuine]
    z_scores = (values - genuine_scores.mean()) / genuine_scores.std()
    expected_by_method = {
        "sigmoid": expit((z_scores + 2) / 2),
        "z": (values - values.mean()) / values.std(),
        "min-max": (values - values.min()) / (values.max() - values.min()),
        "tanh": 0.5 * (np.tanh(0.01 * z_scores) + 1),
    }

    for method, expected in expected_by_method.items():
        normaliser = fusion.fit_normalisers(scores, ["face"], method)["face"]
        assert normaliser(values) == pytest.approx(expected), method


@pytest.mark.parametrize("outlier", [-1e30, 1e300, -9999, np.inf])
@pytest.mark.parametrize("row", [pytest.param(0, id="genuine"), pytest.param(1, id="impostor")])
def test_fit_normalisers_ignores_one_outlier(make_scores, outlier, row):
    scores = make_scores(30)
    values = scores["face"]
    corrupted = scores.with_system("face", np.where(np.arange(len(scores)) == row, outlier, values))

    for method in fusion.NORMALISERS:
        expected = fusion.fit_normalisers(scores, "face", method)["face"](values)
        actual = fusion.fit_normalisers(corrupted, "face", method)["face"](values)
        assert actual == pytest.approx(expected, abs=0.05), method
