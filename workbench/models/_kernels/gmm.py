"""Kernels that score and fit diagonal GMMs by matrix products.

A component's weighted log density is linear in the *expanded frame* (x², x, 1). One float32
matrix product therefore scores a block of frames against every component of many models, and a
second one accumulates EM's sufficient statistics.
"""

from collections.abc import Sequence

import numpy as np

from workbench.errors import WorkbenchError
from workbench.models._kernels.exp import apply_softmax, log_sum_exp
from workbench.utils.jit import njit

type GmmParameters = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Weights of shape (mixtures,), then means and variances of shape (mixtures, dimensions)."""

# A block of 512 frames by 384 components fits in one core's cache.
SCORING_BLOCK_FRAMES = 512
_SCORING_BLOCK_COMPONENTS = 384
TRAINING_BLOCK_FRAMES = 2048
_PADDING_LOG_WEIGHT = -1e30


def split_into_blocks(frames: np.ndarray, block_size: int) -> list[np.ndarray]:
    """Return consecutive views of `frames` with at most `block_size` rows each."""
    return [frames[start : start + block_size] for start in range(0, len(frames), block_size)]


def expand_frames(frames: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return float32 rows x², x and 1, of shape (2 dimensions + 1, frames).

    x is `frames` minus `origin`. An origin near the data keeps float32 arithmetic accurate.
    """
    dimension_count = frames.shape[1]
    expanded = np.empty((2 * dimension_count + 1, len(frames)), np.float32)
    expanded[dimension_count:-1] = (frames - origin).T
    np.square(expanded[dimension_count:-1], out=expanded[:dimension_count])
    expanded[-1] = 1
    return expanded


@njit(nogil=True, fastmath=True)
def compute_coefficients(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Return the coefficients of x², x and 1 in log(m N(x; μ, Σ)): Sanderson & Paliwal, Eq. 17.

    The shape is (components, 2 dimensions + 1).
    """
    component_count, dimension_count = means.shape
    coefficients = np.empty((component_count, 2 * dimension_count + 1), np.float32)
    for k in range(component_count):
        constant = np.log(max(weights[k], 1e-300))
        for d in range(dimension_count):
            precision = 1 / variances[k, d]
            coefficients[k, d] = -0.5 * precision
            coefficients[k, dimension_count + d] = means[k, d] * precision
            constant -= 0.5 * (np.log(2 * np.pi * variances[k, d]) + means[k, d] ** 2 * precision)
        coefficients[k, -1] = constant
    return coefficients


class GmmBatch:
    """Several GMMs as one coefficient matrix. Smaller ones are padded with zero-weight rows."""

    def __init__(self, models: Sequence[GmmParameters]) -> None:
        self.model_count = len(models)
        self.mixture_count = max(len(weights) for weights, _, _ in models)
        model_means = [weights @ means for weights, means, _ in models]
        self.origin = np.array(model_means, np.float32).mean(axis=0)

        column_count = 2 * len(self.origin) + 1
        coefficients = np.zeros((self.model_count, self.mixture_count, column_count), np.float32)
        coefficients[:, :, -1] = _PADDING_LOG_WEIGHT
        for rows, (weights, means, variances) in zip(coefficients, models, strict=True):
            rows[: len(weights)] = compute_coefficients(
                np.ascontiguousarray(weights, np.float64),
                np.ascontiguousarray(means - self.origin, np.float64),
                np.ascontiguousarray(variances, np.float64),
            )
        self.coefficients = coefficients.reshape(-1, column_count)

    def expand_frames(self, frames: np.ndarray) -> np.ndarray:
        """Return the expansion of (frames, dimensions) `frames` about this batch's origin."""
        if frames.shape[1] != len(self.origin):
            raise WorkbenchError(
                f"frames must have the models' {len(self.origin)} dimensions, got {frames.shape[1]}"
            )
        return expand_frames(frames, self.origin)

    def score_block(self, frames: np.ndarray) -> np.ndarray:
        """Return the (models, frames) log likelihoods of one block of `frames`."""
        expanded = self.expand_frames(frames)
        frame_count = len(frames)
        log_likelihoods = np.empty((self.model_count, frame_count), np.float32)
        models_per_step = max(1, _SCORING_BLOCK_COMPONENTS // self.mixture_count)
        models_per_step = min(self.model_count, models_per_step)
        rows_per_step = models_per_step * self.mixture_count
        buffer = np.empty((rows_per_step, frame_count), np.float32)
        for first_model in range(0, self.model_count, models_per_step):
            first_row = first_model * self.mixture_count
            rows = self.coefficients[first_row : first_row + rows_per_step]
            log_densities = np.matmul(rows, expanded, out=buffer[: len(rows)])
            log_densities = log_densities.reshape(-1, self.mixture_count, frame_count)
            log_sum_exp(log_densities, out=log_likelihoods[first_model:])
        return log_likelihoods


def run_e_step(
    coefficients: np.ndarray,
    expanded_blocks: Sequence[np.ndarray],
    inverse_temperature: float = 1.0,
) -> np.ndarray:
    """Return each component's sums of x², x and 1, weighted by its responsibilities.

    A large `inverse_temperature` assigns each frame to a single component.
    """
    statistics = np.zeros(coefficients.shape)
    for expanded in expanded_blocks:
        responsibilities = coefficients @ expanded
        apply_softmax(responsibilities, inverse_temperature)
        statistics += responsibilities @ expanded.T
    return statistics


@njit(nogil=True, fastmath=True)
def run_m_step(statistics: np.ndarray, variance_floor: np.ndarray) -> GmmParameters:
    """Return the maximum-likelihood parameters for the `statistics` of `run_e_step`.

    A component without frames gets the origin as its mean.
    """
    component_count = len(statistics)
    dimension_count = len(variance_floor)
    weights = np.empty(component_count)
    means = np.empty((component_count, dimension_count))
    variances = np.empty((component_count, dimension_count))
    total_count = statistics[:, -1].sum()
    for k in range(component_count):
        count = statistics[k, -1] + 1e-10
        weights[k] = count / total_count
        for d in range(dimension_count):
            means[k, d] = statistics[k, dimension_count + d] / count
            variances[k, d] = max(statistics[k, d] / count - means[k, d] ** 2, variance_floor[d])
    return weights, means, variances


@njit(nogil=True, fastmath=True)
def select_initial_centres(points: np.ndarray, uniform_samples: np.ndarray) -> np.ndarray:
    """Return one column index of (dimensions, points) `points` per uniform sample, by k-means++.

    A point's probability is proportional to its squared distance from the nearest earlier centre.
    """
    dimension_count, point_count = points.shape
    min_distances = np.ones(point_count, np.float32)
    distances = np.empty(point_count, np.float32)
    centre_indices = np.empty(len(uniform_samples), np.int64)
    for k in range(len(uniform_samples)):
        remaining_mass = uniform_samples[k] * min_distances.sum()
        index = 0
        while index < point_count - 1 and remaining_mass >= min_distances[index]:
            remaining_mass -= min_distances[index]
            index += 1
        centre_indices[k] = index

        distances[:] = 0
        for d in range(dimension_count):
            for i in range(point_count):
                distances[i] += (points[d, i] - points[d, index]) ** 2
        for i in range(point_count):
            min_distances[i] = min(min_distances[i], distances[i]) if k else distances[i]
    return centre_indices
