"""Kernels of the union model: Hazen et al., Eqs. 5-7.

The model parameters are the fields of `union.StreamGmms`, for a block of models.
"""

import numpy as np

from workbench.models._kernels.exp import LOG2_E, approximate_exp2_bits, approximate_log_from_bits
from workbench.models._kernels.symmetric import VECTOR_WIDTH, accumulate_symmetric_polynomials
from workbench.utils.jit import njit

BLOCK_FRAMES = 64  # the innermost loops run over these, and fill vector registers
BLOCK_MODELS = 48  # their sums fit in one core's cache
# Every density is scaled to at most 1, so underflow loses less than 1e-300 per subset.
_MIN_SUM = 1e-300
_LOG_UNDERFLOW_LIMIT = -670.0


@njit(nogil=True, fastmath=True, error_model="numpy")
def _sum_subsets_linearly(
    stream_tuple: tuple[int, ...],
    width_tuple: tuple[int, ...],
    log_scale: float,
    frames: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    half_precisions: np.ndarray,
    log_peaks: np.ndarray,
) -> np.ndarray:
    """Return log Σ_k w_k e_M, summed in the linear domain, as (models, orders, BLOCK_FRAMES).

    The lengths of `stream_tuple` and `width_tuple` are the number of streams and their width.
    numba treats a tuple's length as a compile-time constant.
    """
    stream_count = len(stream_tuple)
    width = len(width_tuple)
    transposed_frames = np.zeros((stream_count * width, BLOCK_FRAMES), np.float32)
    for t in range(len(frames)):
        for d in range(stream_count * width):
            transposed_frames[d, t] = frames[t, d]

    log_likelihoods = np.empty((len(means), stream_count, BLOCK_FRAMES), np.float32)
    density_bits = np.empty((stream_count, BLOCK_FRAMES), np.int32)
    sums = np.empty((stream_count, BLOCK_FRAMES))
    sum_bits = sums.view(np.int64)
    for model in range(len(means)):
        sums.fill(_MIN_SUM)
        for k in range(means.shape[1]):
            for n in range(stream_count):
                log_peak = log_peaks[model, k, n]
                for t in range(BLOCK_FRAMES):
                    log_density = log_peak
                    for d in range(width):
                        residual = transposed_frames[n * width + d, t] - means[model, k, n, d]
                        log_density -= half_precisions[model, k, n, d] * residual * residual
                    density_bits[n, t] = approximate_exp2_bits(log_density * np.float32(LOG2_E))
            for t in range(0, len(frames), VECTOR_WIDTH):
                weight = weights[model, k]
                accumulate_symmetric_polynomials(stream_tuple, density_bits, t, weight, sums)
        for m in range(stream_count):
            for t in range(BLOCK_FRAMES):
                log_sum = approximate_log_from_bits(sum_bits[m, t])
                log_likelihoods[model, m, t] = log_sum + (m + 1) * log_scale
    return log_likelihoods


@njit(nogil=True)
def _recompute_underflows(
    log_likelihoods: np.ndarray,
    log_scale: float,
    frames: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    half_precisions: np.ndarray,
    log_peaks: np.ndarray,
) -> None:
    """Recompute underflowed `log_likelihoods` in the log domain, which is exact for any outlier."""
    model_count, mixture_count, stream_count, width = means.shape
    log_sums = np.empty(stream_count)
    log_e = np.empty(stream_count + 1)  # log(w_k e_m) at index m
    for model, t in np.ndindex(model_count, len(frames)):
        # The product of all streams is the smallest sum, so it underflows first.
        if log_likelihoods[model, -1, t] >= _LOG_UNDERFLOW_LIMIT + stream_count * (1 + log_scale):
            continue
        log_sums.fill(-np.inf)
        for k in range(mixture_count):
            log_e.fill(-np.inf)
            log_e[0] = np.log(weights[model, k])
            for n in range(stream_count):
                log_density = np.float64(log_peaks[model, k, n])
                for d in range(width):
                    residual = np.float64(frames[t, n * width + d]) - means[model, k, n, d]
                    log_density -= half_precisions[model, k, n, d] * residual * residual
                for m in range(n + 1, 0, -1):
                    log_e[m] = np.logaddexp(log_e[m], log_density + log_e[m - 1])
            for m in range(stream_count):
                log_sums[m] = np.logaddexp(log_sums[m], log_e[m + 1])
        for m in range(stream_count):
            log_likelihoods[model, m, t] = log_sums[m] + (m + 1) * log_scale


def score_block(
    frames: np.ndarray,
    *,
    weights: np.ndarray,
    means: np.ndarray,
    half_precisions: np.ndarray,
    log_peaks: np.ndarray,
    log_scale: float,
) -> np.ndarray:
    """Return Eq. 6's (models, orders, frames) log likelihoods for up to `BLOCK_FRAMES` frames."""
    stream_count, width = means.shape[2:]
    arguments = (log_scale, frames, weights, means, half_precisions, log_peaks)
    log_likelihoods = _sum_subsets_linearly((0,) * stream_count, (0,) * width, *arguments)
    _recompute_underflows(log_likelihoods, *arguments)
    return log_likelihoods[:, :, : len(frames)]


@njit(nogil=True, fastmath=True)
def maximise_over_orders(log_likelihoods: np.ndarray, log_evidence: np.ndarray) -> np.ndarray:
    """Return ``(log_likelihoods - log_evidence).max(axis=1)`` without the temporary array."""
    model_count, order_count, frame_count = log_likelihoods.shape
    maxima = np.full((model_count, frame_count), -3e38, np.float32)
    for model in range(model_count):
        for m in range(order_count):
            for t in range(frame_count):
                log_posterior = log_likelihoods[model, m, t] - log_evidence[m, t]
                maxima[model, t] = max(maxima[model, t], log_posterior)
    return maxima
