"""The kernel of the voice activity detector."""

import numpy as np

from workbench.utils.jit import njit


@njit(nogil=True, fastmath=True)
def compute_squared_z_scores(features: np.ndarray, reference_indices: np.ndarray) -> np.ndarray:
    """Return float32 (x - mean)² / variance, with the statistics of the reference frames.

    Each variance is at least 0.001 times that of all frames.
    """
    frame_count, dimension_count = features.shape
    means = np.zeros(dimension_count)
    variances = np.zeros(dimension_count)
    moments = np.zeros((2, dimension_count))  # first and second, of all frames about `means`
    for t in reference_indices:
        for d in range(dimension_count):
            means[d] += features[t, d] / len(reference_indices)

    result = np.empty((frame_count, dimension_count), np.float32)
    for t in range(frame_count):
        for d in range(dimension_count):
            residual = features[t, d] - means[d]
            result[t, d] = residual * residual
            moments[0, d] += residual / frame_count
            moments[1, d] += residual * residual / frame_count

    for t in reference_indices:
        for d in range(dimension_count):
            variances[d] += result[t, d] / len(reference_indices)
    for d in range(dimension_count):
        variances[d] = max(variances[d], 1e-3 * (moments[1, d] - moments[0, d] ** 2) + 1e-12)

    for t in range(frame_count):
        for d in range(dimension_count):
            result[t, d] /= variances[d]
    return result
