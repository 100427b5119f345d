import numpy as np
import pytest
from scipy.stats import norm

from workbench.models.adaptation import adapt, fit_background, mean_log_ratios
from workbench.models.gmm import Gmm

RNG = np.random.default_rng(0)
UBM = Gmm(np.array([0.3, 0.7]), RNG.normal(size=(2, 3)), RNG.uniform(0.5, 2, (2, 3)))
FRAMES = RNG.normal(1, 1, (50, 3))
RELEVANCE = 16


def compute_joint_densities(model):
    """Return the (frames, mixtures) weighted component densities of `FRAMES`."""
    return model.weights * norm.pdf(FRAMES[:, None], model.means, model.variances**0.5).prod(axis=2)


def test_adapt_matches_map_formulas():
    joint_densities = compute_joint_densities(UBM)
    responsibilities = joint_densities / joint_densities.sum(axis=1, keepdims=True)
    counts = responsibilities.sum(axis=0)[:, None]
    data_weights = counts / (counts + RELEVANCE)
    data_means = responsibilities.T @ FRAMES / counts
    expected_means = data_weights * data_means + (1 - data_weights) * UBM.means
    squared_residuals = (FRAMES[:, None] - expected_means) ** 2
    data_variances = np.einsum("tk,tkd->kd", responsibilities, squared_residuals) / counts
    expected_variances = data_weights * data_variances + (1 - data_weights) * UBM.variances

    mean_adapted = adapt(UBM, FRAMES, relevance=RELEVANCE)
    fully_adapted = adapt(UBM, FRAMES, relevance=RELEVANCE, variance_relevance=RELEVANCE)

    np.testing.assert_allclose(mean_adapted.means, expected_means, atol=1e-5)
    np.testing.assert_allclose(fully_adapted.variances, expected_variances, atol=1e-5)


def test_mean_log_ratios_match_equation_1():
    speaker_model = adapt(UBM, FRAMES, relevance=RELEVANCE)
    speaker_likelihoods = compute_joint_densities(speaker_model).sum(axis=1)
    background_likelihoods = compute_joint_densities(UBM).sum(axis=1)
    expected = np.log(speaker_likelihoods / background_likelihoods).mean()

    score = mean_log_ratios(UBM, [speaker_model], [FRAMES]).item()

    assert score == pytest.approx(expected, abs=1e-4)


def test_fit_background_limits_mixture_count_by_frame_count():
    frames = np.random.default_rng(0).normal(size=(35, 2))

    assert len(fit_background([frames], n_mixtures=64).weights) == 3
