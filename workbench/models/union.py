"""The posterior union model and universal compensation: Hazen et al., sections 5.1 and 5.2.

A frame consists of N streams of `width` dimensions. For speaker S and order M:

    Eq. 6   U(S, M) = Σ_k w_k e_M(p_k1, ..., p_kN)             `union_log_likelihoods`
    Eq. 5   P(S | M) = U(S, M) / Σ_S' U(S', M)                 `log_posteriors`
    Eq. 4   P(S) = max_M P(S | M)                              `compensated`
    Eq. 7   P(S) = Σ_l max_M P(S, l | M), over noise levels l  `compensated`

p_kn is the density of stream n under Gaussian k. The elementary symmetric polynomial e_M is the
sum, over all subsets of M streams, of the product of their densities. `_kernels.union` computes
it for every M in O(N²), by the recursion e_m += p_n e_(m-1).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from workbench.errors import WorkbenchError
from workbench.models._kernels.exp import log_sum_exp
from workbench.models._kernels.union import (
    BLOCK_FRAMES,
    BLOCK_MODELS,
    maximise_over_orders,
    score_block,
)
from workbench.models.gmm import Gmm, check_models
from workbench.utils.array_checks import check_array, check_indices
from workbench.utils.parallel import parallel_map

MAX_STREAMS = 256
_LIKELIHOODS_SHAPE = ("models", "orders", "frames")


@dataclass(frozen=True, eq=False)
class StreamGmms:
    """The parameters of several GMMs, split into streams by `split_into_streams`.

    Parameters
    ----------
    weights : ndarray of shape (models, mixtures)
        The mixture weights.
    means, precisions : ndarray of shape (models, mixtures, streams, width)
        The means, and 1 / (2 variance).
    peaks : ndarray of shape (models, mixtures, streams)
        Each stream's maximum log density, minus `scale`.
    scale : float
        The largest of those maxima, so that no element of `peaks` exceeds 0.
    """

    weights: np.ndarray
    means: np.ndarray
    precisions: np.ndarray
    peaks: np.ndarray
    scale: float

    def compute_log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """Return Eq. 6's log U(S, M) for M from 1 to N, as float32 (models, orders, frames)."""
        frames = check_array("frames", frames, ("frames", "dimensions"), allow_empty=True)
        model_count, _, stream_count, width = self.means.shape
        if frames.shape[1] != stream_count * width:
            raise WorkbenchError(
                f"frames must have the models' {stream_count * width} dimensions, "
                f"got {frames.shape[1]}"
            )
        if not np.isfinite(frames).all():
            raise WorkbenchError("frames must be finite, got NaN or infinity")
        frames = np.ascontiguousarray(frames, np.float32)
        result = np.empty((model_count, stream_count, len(frames)), np.float32)

        def fill_block(block_start: tuple[int, int]) -> None:
            first_model, first_frame = block_start
            model_slice = slice(first_model, first_model + BLOCK_MODELS)
            frame_slice = slice(first_frame, first_frame + BLOCK_FRAMES)
            result[model_slice, :, frame_slice] = score_block(
                frames[frame_slice],
                weights=self.weights[model_slice],
                means=self.means[model_slice],
                half_precisions=self.precisions[model_slice],
                log_peaks=self.peaks[model_slice],
                log_scale=self.scale,
            )

        model_starts = range(0, model_count, BLOCK_MODELS)
        frame_starts = range(0, len(frames), BLOCK_FRAMES)
        parallel_map(fill_block, product(model_starts, frame_starts))
        return result


def split_into_streams(models: Sequence[Gmm], *, width: int = 2) -> StreamGmms:
    """Split the dimensions of `models` into streams of `width` consecutive dimensions.

    Smaller models are padded with zero-weight components.
    """
    check_models(models)
    mixture_count, dimension_count = max(model.means.shape for model in models)
    if width < 1 or dimension_count % width or dimension_count // width > MAX_STREAMS:
        raise WorkbenchError(
            f"width must divide the models' {dimension_count} dimensions into at most "
            f"{MAX_STREAMS} streams, got {width}"
        )
    weights = np.zeros((len(models), mixture_count))
    for row, model in zip(weights, models, strict=True):
        row[: len(model.weights)] = model.weights
    shape = (mixture_count, dimension_count // width, width)
    means = np.array([np.resize(model.means, shape) for model in models], np.float32)
    variances = np.array([np.resize(model.variances, shape) for model in models])
    log_peaks = -0.5 * np.log(2 * np.pi * variances).sum(axis=-1)
    log_scale = float(log_peaks.max())
    return StreamGmms(
        weights=weights,
        means=means,
        precisions=(0.5 / variances).astype(np.float32),
        peaks=(log_peaks - log_scale).astype(np.float32),
        scale=log_scale,
    )


def union_log_likelihoods(
    models: Sequence[Gmm], frames: np.ndarray, *, width: int = 2
) -> np.ndarray:
    """Compute the union model's sum over all subsets of M streams: Hazen et al., Eq. 6.

    Parameters
    ----------
    models : sequence of Gmm
        Models with equal numbers of dimensions.
    frames : ndarray of shape (frames, dimensions)
        The feature vectors.
    width : int
        The number of consecutive dimensions per stream.

    Returns
    -------
    float32 ndarray of shape (models, orders, frames)
        Natural logarithms, for each order M from 1 to the number of streams. The last order is
        the GMM's log likelihood.

    Examples
    --------
    One corrupted stream affects only the order that needs every stream:

    >>> model = wb.models.Gmm(np.ones(1), np.zeros((1, 3)), np.ones((1, 3)))
    >>> x = np.array([0.0, 0.0, 10.0])
    >>> wb.models.union_log_likelihoods([model], [x], width=1).ravel().round()
    array([ -0.,  -2., -53.], dtype=float32)

    Eq. 6 evaluated directly gives the same values:

    >>> from itertools import combinations
    >>> densities = np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    >>> unions = [sum(map(np.prod, combinations(densities, order))) for order in (1, 2, 3)]
    >>> np.log(unions).round()
    array([ -0.,  -2., -53.])
    """
    return split_into_streams(models, width=width).compute_log_likelihoods(frames)


def _sum_in_log_domain(values: np.ndarray) -> np.ndarray:
    """Return the log-sum-exp of (groups, terms, frames) `values` over terms."""
    result = np.empty((len(values), values.shape[2]), np.float32)
    log_sum_exp(np.ascontiguousarray(values, np.float32), out=result)
    return result


def _compute_log_evidence(log_likelihoods: np.ndarray) -> np.ndarray:
    """Return the (orders, frames) log of Eq. 5's denominator, which makes orders comparable."""
    model_count, order_count, frame_count = log_likelihoods.shape
    log_evidence = _sum_in_log_domain(log_likelihoods.reshape(1, model_count, -1))
    return log_evidence.reshape(order_count, frame_count)


def log_posteriors(likelihoods: np.ndarray) -> np.ndarray:
    """Compute each model's log posterior at each order, with equal priors: Hazen et al., Eq. 5.

    Parameters
    ----------
    likelihoods : ndarray of shape (models, orders, frames)
        Log likelihoods from `union_log_likelihoods`.

    Returns
    -------
    ndarray of shape (models, orders, frames)
    """
    likelihoods = check_array("likelihoods", likelihoods, _LIKELIHOODS_SHAPE, "float")
    return likelihoods - _compute_log_evidence(likelihoods)


def compensated(likelihoods: np.ndarray, *, n_levels: int = 1) -> np.ndarray:
    """Apply the posterior union model (PUM) or universal compensation: Hazen et al., Eqs. 4 and 7.

    Parameters
    ----------
    likelihoods : ndarray of shape (models, orders, frames)
        Log likelihoods from `union_log_likelihoods`.
    n_levels : int
        The number of corruption levels per class, where a class is a speaker or a state of a
        speaker's HMM. Models are ordered by class, then by level. 1 gives the PUM.

    Returns
    -------
    ndarray of shape (classes, frames)
        The log of the sum, over levels, of the posterior at its best order.
    """
    likelihoods = check_array("likelihoods", likelihoods, _LIKELIHOODS_SHAPE, "float")
    model_count, _, frame_count = likelihoods.shape
    if n_levels < 1 or model_count % n_levels:
        raise WorkbenchError(
            f"n_levels must divide the number of models, {model_count}, got {n_levels}"
        )
    log_evidence = _compute_log_evidence(likelihoods)  # Eq. 5
    best_posteriors = maximise_over_orders(np.ascontiguousarray(likelihoods), log_evidence)  # Eq. 4
    return _sum_in_log_domain(best_posteriors.reshape(-1, n_levels, frame_count))  # Eq. 7


def stream_trust(
    model: Gmm, frames: np.ndarray, orders: np.ndarray, *, width: int = 2
) -> np.ndarray:
    """Compute the fraction of the sum in Hazen et al., Eq. 6, from subsets with each stream.

    Parameters
    ----------
    model : Gmm
        One speaker's model.
    frames : ndarray of shape (frames, dimensions)
        The feature vectors.
    orders : integer ndarray of shape (frames,)
        Each frame's order M, from 1 to the number of streams.
    width : int
        The number of consecutive dimensions per stream.

    Returns
    -------
    ndarray of shape (frames, streams)
        Fractions in [0, 1]. A frame's fractions sum to its order.
    """
    frames = check_array("frames", frames, ("frames", "dimensions"))
    log_likelihoods = union_log_likelihoods([model], frames, width=width)[0]
    stream_count, frame_count = log_likelihoods.shape
    orders = check_indices("orders", orders, (frame_count,), start=1, stop=stream_count + 1)

    # Element [n, M - 1, t] sums the subsets of M streams that exclude stream n.
    leave_one_out = np.full((stream_count, stream_count, frame_count), -np.inf)
    dimension_streams = np.arange(frames.shape[1]) // width
    if stream_count > 1:
        for stream in range(stream_count):
            mask = dimension_streams != stream
            marginal = Gmm(model.weights, model.means[:, mask], model.variances[:, mask])
            marginal_likelihoods = union_log_likelihoods([marginal], frames[:, mask], width=width)
            leave_one_out[stream, :-1] = marginal_likelihoods[0]

    t = np.arange(frame_count)
    log_excluded_fractions = leave_one_out[:, orders - 1, t] - log_likelihoods[orders - 1, t]
    return np.clip(-np.expm1(log_excluded_fractions).T, 0, 1)
