import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression

import workbench as wb
from workbench.fusion.rules.isotonic import fit_isotonic_map

TIED_SCORES = st.lists(st.integers(-6, 6), min_size=1, max_size=40)


def fit_map(genuine, impostor):
    labels = np.repeat([True, False], [len(genuine), len(impostor)])
    values = np.array(genuine + impostor, float)
    return fit_isotonic_map(values, labels), values, labels


@given(TIED_SCORES, TIED_SCORES)
def test_isotonic_map_matches_scikit_learn_in_mixed_blocks(genuine, impostor):
    calibration, values, labels = fit_map(genuine, impostor)
    posteriors = IsotonicRegression().fit_transform(values, labels)
    is_mixed = (posteriors > 0) & (posteriors < 1)
    expected = logit(posteriors[is_mixed]) - logit(labels.mean())
    np.testing.assert_allclose(calibration(values[is_mixed]), expected, atol=1e-9)


@given(TIED_SCORES, TIED_SCORES)
def test_isotonic_map_is_finite_and_monotonic(genuine, impostor):
    calibration, _, _ = fit_map(genuine, impostor)
    llrs = calibration(np.array([-np.inf, *np.linspace(-7, 7, 57), np.inf]))
    assert np.isfinite(llrs).all()
    assert np.diff(llrs).min() > -1e-9


def test_pav_calibrates_new_scores_of_a_distorted_system():
    rng = np.random.default_rng(0)
    labels = rng.random(20_000) < 0.2
    true_llrs = rng.normal(np.where(labels, 2, -2), 2)
    values = np.exp(true_llrs)
    rule = wb.fusion.fit_pav(values[::2], labels[::2])
    expected = wb.metrics.cllr(labels[1::2], true_llrs[1::2])
    assert wb.metrics.cllr(labels[1::2], rule(values[1::2])) == pytest.approx(expected, abs=0.01)


def test_pav_keeps_a_failure_to_acquire():
    assert np.isnan(wb.fusion.fit_pav([1, 2, 3, 4], [0, 1, 0, 1])([np.nan])).all()


def test_pav_rejects_attacks_that_only_the_countermeasure_detects():
    classes = np.tile(["genuine", "impostor", "attack"], 200)
    asv, cm = np.random.default_rng(0).normal(size=(2, 600))
    asv += 4 * (classes != "impostor")
    cm += 6 * (classes != "attack")
    scores = wb.read_scores(asv=asv, cm=cm, trials=classes)
    is_accepted = wb.fusion.fuse(scores, "pav") >= 0
    assert is_accepted[scores.attack].mean() < 0.2
    assert is_accepted[scores.genuine].mean() > 0.9
