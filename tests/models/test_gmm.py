import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from workbench import WorkbenchError
from workbench.models.gmm import Gmm, fit_gmm, mean_log_likelihoods


def make_random_gmm(rng, shape, offset=0.0):
    """Return a GMM whose means have `shape` (mixtures, dimensions) and lie around `offset`."""
    weights = rng.dirichlet(np.ones(shape[0]))
    return Gmm(weights, offset + rng.normal(size=shape), rng.uniform(0.2, 2, shape))


def evaluate_equation_15(model, frames):
    log_densities = norm.logpdf(frames[:, None], model.means, np.sqrt(model.variances)).sum(axis=2)
    return logsumexp(log_densities, b=model.weights, axis=1)


def make_reference_gmm(initial_model, iteration_count):
    """Return an unfitted scikit-learn GMM that runs `iteration_count` EM iterations."""
    return GaussianMixture(
        len(initial_model.weights),
        covariance_type="diag",
        max_iter=iteration_count,
        tol=0,
        weights_init=initial_model.weights / initial_model.weights.sum(),
        means_init=initial_model.means,
        precisions_init=1 / initial_model.variances,
    )


@given(
    seed=st.integers(0, 999),
    dimension_count=st.integers(1, 12),
    offset=st.sampled_from([0, 1000]),
    frame_count=st.integers(1, 700),
)
def test_log_likelihoods_match_equations_14_and_15(seed, dimension_count, offset, frame_count):
    rng = np.random.default_rng(seed)
    models = [
        make_random_gmm(rng, (mixture_count, dimension_count), offset)
        for mixture_count in (1, 5, 200, 3)
    ]
    utterances = [
        offset + 3 * rng.normal(size=(length, dimension_count)) for length in (frame_count, 2)
    ]
    expected_means = [
        [evaluate_equation_15(model, frames).mean() for model in models] for frames in utterances
    ]
    expected_per_frame = evaluate_equation_15(models[1], utterances[0])

    utterance_means = mean_log_likelihoods(models, utterances)
    frame_values = models[1].compute_log_likelihoods(utterances[0])

    np.testing.assert_allclose(utterance_means, expected_means, rtol=2e-5, atol=2e-5)
    np.testing.assert_allclose(frame_values, expected_per_frame, rtol=2e-5, atol=2e-5)


def test_mean_log_likelihoods_does_not_allocate_frames_by_components_matrix():
    rng = np.random.default_rng(0)
    models = [make_random_gmm(rng, (16, 8)) for _ in range(100)]
    frames = rng.normal(size=(30_000, 8))
    full_matrix_bytes = 30_000 * 1600 * 4
    mean_log_likelihoods(models, [frames[:600]])  # compile the kernels before measuring

    tracemalloc.start()
    mean_log_likelihoods(models, [frames])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak_bytes < full_matrix_bytes / 20


def test_fit_gmm_matches_scikit_learn_after_k_means():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(3000, 5)) + 1.5 * rng.normal(size=(4, 5))[rng.integers(4, size=3000)]
    k_means_model = fit_gmm(frames, n_mixtures=4, n_iterations=0)
    with pytest.warns(Warning, match="did not converge"):
        reference = make_reference_gmm(k_means_model, iteration_count=10).fit(frames)

    model = fit_gmm(frames, n_mixtures=4)

    np.testing.assert_allclose(model.weights, reference.weights_, atol=1e-4)
    np.testing.assert_allclose(model.means, reference.means_, atol=1e-3)
    np.testing.assert_allclose(model.variances, reference.covariances_, atol=1e-3)


@pytest.mark.filterwarnings("ignore:Best performing initialization")
def test_fit_gmm_matches_scikit_learn_from_initial_model():
    frames = np.random.default_rng(0).normal([[-2, 0], [2, 1]], 1, (200, 2, 2)).reshape(-1, 2)
    initial_model = Gmm(np.array([0.3, 0.7]), np.array([[0.0, 1], [1, 0]]), np.full((2, 2), 2.0))
    reference = make_reference_gmm(initial_model, iteration_count=3).fit(frames)

    model = fit_gmm(frames, n_iterations=3, start=initial_model)

    np.testing.assert_allclose(model.means, reference.means_, atol=1e-4)
    np.testing.assert_allclose(model.variances, reference.covariances_, atol=1e-4)


def test_fit_gmm_k_means_recovers_separated_clusters():
    rng = np.random.default_rng(1)
    clusters = [centre + rng.normal(size=(200, 2)) for centre in (0, 30, 60)]
    expected_means = [cluster.mean(axis=0) for cluster in clusters]

    model = fit_gmm(np.vstack(clusters), n_mixtures=3, n_iterations=0)

    np.testing.assert_allclose(model.means[model.means[:, 0].argsort()], expected_means, atol=1e-3)


@given(seed=st.integers(0, 99), distinct_count=st.integers(1, 5))
def test_fit_gmm_returns_finite_model_for_degenerate_frames(seed, distinct_count):
    frames = np.random.default_rng(seed).normal(size=(distinct_count, 3)).repeat(20, axis=0)
    frames[:, 0] = 7

    model = fit_gmm(frames, n_mixtures=8)

    assert model.weights.sum() == pytest.approx(1)
    assert np.isfinite(model.compute_log_likelihoods(frames + 1)).all()


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        pytest.param(np.ones((3, 2)), "at least n_mixtures=4 rows, got 3", id="too-few-frames"),
        pytest.param(np.full((9, 2), np.nan), "frames must be finite", id="nan"),
    ],
)
def test_fit_gmm_rejects_invalid_frames(frames, message):
    with pytest.raises(WorkbenchError, match=message):
        fit_gmm(frames, n_mixtures=4)
