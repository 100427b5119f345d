from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from workbench.errors import WorkbenchError
from workbench.models.gmm import Gmm, frame_log_likelihoods
from workbench.models.union import compensated, log_posteriors, stream_trust, union_log_likelihoods

# The shape is (models, orders, frames).
LOG_LIKELIHOODS = np.random.default_rng(3).normal(-50, 4, (6, 5, 7)).astype(np.float32)


def make_random_gmm(rng, mixture_count, dimension_count):
    shape = (mixture_count, dimension_count)
    weights = rng.dirichlet(np.ones(mixture_count))
    return Gmm(weights, rng.normal(size=shape), rng.uniform(0.2, 3, shape))


def compute_subset_log_likelihoods(model, frames, *, width, order):
    """Return all subsets of `order` streams, and their (subsets, frames) log likelihoods."""
    log_densities = norm.logpdf(frames[:, None].astype(float), model.means, model.variances**0.5)
    stream_log_densities = log_densities.reshape(*log_densities.shape[:2], -1, width).sum(axis=-1)
    subsets = np.array(list(combinations(range(stream_log_densities.shape[2]), order)))
    subset_log_densities = stream_log_densities[:, :, subsets].sum(axis=-1)
    return subsets, logsumexp(subset_log_densities, axis=1, b=model.weights[:, None]).T


def evaluate_equation_6(model, frames, *, width, order):
    _, log_likelihoods = compute_subset_log_likelihoods(model, frames, width=width, order=order)
    return logsumexp(log_likelihoods, axis=0)


@pytest.mark.integration  # compiles one kernel for each stream count and width
@given(
    seed=st.integers(0, 999),
    stream_count=st.integers(1, 7),
    width=st.integers(1, 3),
    frame_count=st.sampled_from([1, 5, 70]),
    frame_std=st.sampled_from([1, 8, 1000]),
)
def test_union_log_likelihoods_match_brute_force(seed, stream_count, width, frame_count, frame_std):
    rng = np.random.default_rng(seed)
    dimension_count = stream_count * width
    models = [make_random_gmm(rng, mixture_count, dimension_count) for mixture_count in (3, 1)]
    frames = frame_std * rng.standard_normal((frame_count, dimension_count), np.float32)
    orders = range(1, stream_count + 1)
    expected = [
        [evaluate_equation_6(model, frames, width=width, order=order) for order in orders]
        for model in models
    ]

    log_likelihoods = union_log_likelihoods(models, frames, width=width)

    np.testing.assert_allclose(log_likelihoods, expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("outlier", [5, 12, 17, 30, 1e3, 1e9])
def test_union_log_likelihoods_are_accurate_for_20_streams_with_outliers(outlier):
    rng = np.random.default_rng(1)
    model = make_random_gmm(rng, 4, 40)
    frames = rng.standard_normal((3, 40), np.float32)
    frames[0, 6:8] = outlier
    frames[1, 10:16] = -outlier
    frames[2] = outlier

    log_likelihoods = union_log_likelihoods([model], frames)[0]

    for order in (1, 2, 3, 17, 18, 19, 20):
        expected = evaluate_equation_6(model, frames, width=2, order=order)
        np.testing.assert_allclose(log_likelihoods[order - 1], expected, rtol=1e-5, atol=1e-4)
    assert np.isfinite(compensated(union_log_likelihoods([model, model], frames))).all()


@pytest.mark.parametrize("variance", [1e-30, 1, 1e30])
def test_union_log_likelihoods_of_identical_streams_follow_binomial_coefficients(variance):
    model = Gmm(np.ones(1), np.zeros((1, 40)), np.full((1, 40), variance))
    log_density = -np.log(2 * np.pi * variance)
    expected = [np.log(comb(20, order)) + order * log_density for order in range(1, 21)]

    log_likelihoods = union_log_likelihoods([model], np.zeros((1, 40)))

    np.testing.assert_allclose(log_likelihoods.ravel(), expected, rtol=1e-5, atol=1e-5)


def test_union_log_likelihoods_at_last_order_equal_gmm_likelihoods():
    rng = np.random.default_rng(2)
    models = [make_random_gmm(rng, 8, 40) for _ in range(3)]
    frames = rng.normal(size=(200, 40))

    log_likelihoods = union_log_likelihoods(models, frames)[:, -1]

    np.testing.assert_allclose(log_likelihoods, frame_log_likelihoods(models, frames), rtol=1e-5)


@pytest.mark.parametrize(
    ("frames", "width", "message"),
    [
        pytest.param(np.zeros((1, 4)), 2, "models' 6 dimensions, got 4", id="dimension-mismatch"),
        pytest.param(np.zeros((1, 6)), 4, "width must divide .* got 4", id="indivisible-width"),
        pytest.param(np.full((1, 6), np.nan), 2, "frames must be finite", id="nan"),
    ],
)
def test_union_log_likelihoods_reject_invalid_input(frames, width, message):
    model = make_random_gmm(np.random.default_rng(0), 2, 6)

    with pytest.raises(WorkbenchError, match=message):
        union_log_likelihoods([model], frames, width=width)


def test_log_posteriors_match_softmax_over_models():
    expected = softmax(LOG_LIKELIHOODS.astype(float), axis=0)

    np.testing.assert_allclose(np.exp(log_posteriors(LOG_LIKELIHOODS)), expected, atol=1e-5)


def test_compensated_sums_best_order_posteriors_over_levels():
    posteriors = softmax(LOG_LIKELIHOODS.astype(float), axis=0)
    expected = posteriors.max(axis=1).reshape(2, 3, 7).sum(axis=1)

    scores = compensated(LOG_LIKELIHOODS, n_levels=3)

    np.testing.assert_allclose(np.exp(scores), expected, rtol=1e-4)


@pytest.mark.parametrize("order", [1, 3, 4, 5])
def test_stream_trust_equals_posterior_mass_of_subsets_with_stream(order):
    rng = np.random.default_rng(4)
    model = make_random_gmm(rng, 3, 10)
    frames = rng.standard_normal((6, 10), np.float32)
    frames[:, 2] = 40  # corrupts stream 1
    subsets, log_likelihoods = compute_subset_log_likelihoods(model, frames, width=2, order=order)
    subset_membership = np.eye(5)[subsets].sum(axis=1)
    expected = softmax(log_likelihoods, axis=0).T @ subset_membership

    trust = stream_trust(model, frames, np.full(6, order))

    np.testing.assert_allclose(trust, expected, atol=1e-4)
    np.testing.assert_allclose(trust[:, 1], order == 5, atol=1e-4)
