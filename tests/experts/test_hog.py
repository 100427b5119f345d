"""The building blocks of the recommended face expert: HOG, WCCN and T-norm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.features.face import hog
from workbench.models import t_norm, within_whitener


@pytest.mark.parametrize("degrees", [0, 30, 45, 200, 350])
def test_orientation_maps_interpolate_between_nearest_bins(degrees):
    rows, columns = np.mgrid[:20, :20]
    ramp = columns * np.cos(np.radians(degrees)) + rows * np.sin(np.radians(degrees))
    bin_distances = np.abs((degrees - 30 * np.arange(12) + 180) % 360 - 180)
    expected = 2**0.5 * np.maximum(1 - bin_distances / 30, 0)
    assert hog.compute_orientation_maps(ramp)[10, 10] == pytest.approx(expected, abs=0.02)


def test_hog_descriptor_is_invariant_to_brightness_and_contrast():
    window = np.random.default_rng(0).random((16, 24))
    weights = hog.make_grid_pooling_weights((16, 24), 8)
    descriptor = hog.compute_descriptor(window, weights)
    assert descriptor.shape == (1, 72)
    assert hog.compute_descriptor(40 + 90 * window, weights) == pytest.approx(descriptor, abs=1e-3)


@given(subject_count=st.integers(2, 9), seed=st.integers(0, 99))
def test_t_norm_matches_brute_force(subject_count, seed):
    scores = np.random.default_rng(seed).normal(size=(3, subject_count))
    for (probe, subject), actual in np.ndenumerate(t_norm(scores, spread=0.5)):
        cohort_scores = np.delete(scores[probe], subject)
        cohort_size = len(cohort_scores)
        variance = (cohort_scores.var() * cohort_size + 2 * 0.5**2) / (cohort_size + 1)
        expected = (scores[probe, subject] - cohort_scores.mean()) / variance**0.5
        assert actual == pytest.approx(expected)


def test_within_whitener_inverts_regularised_within_subject_covariance():
    rng = np.random.default_rng(0)
    vectors_by_subject = [rng.normal(size=(9, 4)) @ np.tri(4) + 10 * index for index in range(3)]
    covariance = np.mean([np.cov(vectors.T, bias=True) for vectors in vectors_by_subject], axis=0)
    expected = np.linalg.inv(np.eye(4) + 3 * covariance / covariance.diagonal().mean())

    whitener = within_whitener(vectors_by_subject, strength=3)

    assert whitener @ whitener.T == pytest.approx(expected, abs=1e-5)
