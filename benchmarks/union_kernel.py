"""The union model's kernel against a vectorised log-domain NumPy implementation."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from benchmarks.harness import time_call
from workbench.models.gmm import Gmm
from workbench.models.union import union_log_likelihoods

MODEL_COUNT = 20
MIXTURE_COUNT = 32
FRAME_COUNT = 1000
STREAM_WIDTH = 2
DIMENSION_COUNT = 20 * STREAM_WIDTH
REPEAT_COUNT = 3


def compute_union_with_numpy(models: Sequence[Gmm], frames: np.ndarray) -> np.ndarray:
    """Run the same O(N²) recursion in float32, vectorised over frames, mixtures and orders."""
    results = []
    for model in models:
        means = model.means.T[:, :, None].astype(np.float32)
        variances = model.variances.T[:, :, None].astype(np.float32)
        log_densities = -0.5 * (
            (frames.T[:, None] - means) ** 2 / variances + np.log(2 * np.pi * variances)
        )
        streams = log_densities.reshape(-1, STREAM_WIDTH, *log_densities.shape[1:]).sum(1)
        # The logarithms of the elementary symmetric polynomials, by order.
        log_sums = np.full((len(streams) + 1, *streams.shape[1:]), -np.inf, np.float32)
        log_sums[0] = np.log(model.weights)[:, None]
        for i, stream in enumerate(streams):
            log_sums[1 : i + 2] = np.logaddexp(log_sums[1 : i + 2], stream + log_sums[: i + 1])
        results.append(logsumexp(log_sums[1:], axis=1))
    return np.array(results)


def _generate_gmm(rng: np.random.Generator) -> Gmm:
    shape = MIXTURE_COUNT, DIMENSION_COUNT
    weights = rng.dirichlet(np.ones(MIXTURE_COUNT))
    return Gmm(weights, rng.normal(size=shape), rng.uniform(0.5, 2, shape))


def time_implementations() -> tuple[float, float]:
    """Check that the results agree, and return the minimum times of NumPy and the workbench."""
    rng = np.random.default_rng(0)
    models = [_generate_gmm(rng) for _ in range(MODEL_COUNT)]
    frames = rng.standard_normal((FRAME_COUNT, DIMENSION_COUNT), np.float32)

    def run_workbench() -> np.ndarray:
        return union_log_likelihoods(models, frames)

    def run_numpy() -> np.ndarray:
        return compute_union_with_numpy(models, frames)

    np.testing.assert_allclose(run_workbench(), run_numpy(), rtol=1e-5, atol=1e-4)
    workbench_durations_s = []
    numpy_durations_s = []
    for _ in range(REPEAT_COUNT):
        workbench_durations_s.append(time_call(run_workbench).duration_s)
        numpy_durations_s.append(time_call(run_numpy).duration_s)
    return min(numpy_durations_s), min(workbench_durations_s)
