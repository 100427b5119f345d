"""Speech features: Sanderson & Paliwal, section 2.

Features are float32 arrays of shape (frames, dimensions).

    Eqs. 1-2   mel-frequency cepstral coefficients   `mfcc`, `compute_cepstra`
    Eq. 3      cepstral mean subtraction             `cms`
    Eqs. 4-6   delta features                        `deltas`
    Eq. 7      autocorrelation, and its maxima       `autocorrelation`, `macv`
"""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workbench.errors import Unusable
from workbench.features._kernels.spectrum import (
    autocorrelate_frames,
    iter_squared_spectra,
    pack_filterbank,
)
from workbench.utils.array_checks import check_array, check_mask, check_positive, check_signal

RATE_HZ = 8000
FRAMES_PER_S = 100
FRAME_S = 0.020
# The lower edge of the first filter, the 17 centre frequencies, and the upper edge of the last.
FILTER_EDGES_HZ = (
    *(200, 300, 400, 500, 600, 700, 800, 900, 1000),
    *(1149, 1320, 1516, 1741, 2000, 2297, 2639, 3031, 3482, 4000),
)
MIN_PITCH_LAG_S = 0.002
MAX_PITCH_LAG_S = 0.016
_ENERGY_FLOOR = 1e-10


def _get_frame_length(rate_hz: int) -> int:
    return round(FRAME_S * rate_hz)


def _get_hop_length(rate_hz: int) -> int:
    return round(rate_hz / FRAMES_PER_S)


def _get_fft_size(rate_hz: int) -> int:
    """Return the smallest power of two that holds one frame."""
    return 1 << (_get_frame_length(rate_hz) - 1).bit_length()


def _prepare_signal(signal: np.ndarray, rate_hz: int) -> np.ndarray:
    """Return `signal` as contiguous float32, or raise `Unusable` if it holds no complete frame."""
    signal = check_signal(signal)
    check_positive(rate_hz=rate_hz)
    frame_length = _get_frame_length(rate_hz)
    if len(signal) < frame_length:
        raise Unusable(
            f"signal is shorter than one frame: expected at least {frame_length} samples, "
            f"got {len(signal)}"
        )
    return np.ascontiguousarray(signal, np.float32)


def frame_signal(signal: np.ndarray, *, rate_hz: int) -> np.ndarray:
    """Return a (frames, samples) view of `signal`, with a frame of 20 ms every 10 ms."""
    signal = _prepare_signal(signal, rate_hz)
    frame_length = _get_frame_length(rate_hz)
    hop_length = _get_hop_length(rate_hz)
    frame_count = (len(signal) - frame_length) // hop_length + 1
    strides = (signal.itemsize * hop_length, signal.itemsize)
    return np.ndarray((frame_count, frame_length), np.float32, buffer=signal, strides=strides)


def filterbank(rate_hz: int, edges_hz: tuple[float, ...] = FILTER_EDGES_HZ) -> np.ndarray:
    """Build triangular filters that end at their neighbours' centres: Sanderson & Paliwal, Fig. 1.

    Parameters
    ----------
    rate_hz : int
        The sampling rate, which determines the FFT size for a frame of 20 ms.
    edges_hz : tuple of float
        The lower edge of the first filter, every filter's centre, and the upper edge of the last.
        The default is the paper's 17 filters, up to 4 kHz.

    Returns
    -------
    ndarray of shape (filters, FFT bins)
        Weights in [0, 1].
    """
    check_positive(rate_hz=rate_hz)
    bins_hz = np.fft.rfftfreq(_get_fft_size(rate_hz), 1 / rate_hz)
    triangles_hz = sliding_window_view(edges_hz, 3)
    filters = [np.interp(bins_hz, vertices_hz, [0, 1, 0]) for vertices_hz in triangles_hz]
    return np.array(filters, np.float32)


@cache
def _get_hamming_window(length: int) -> np.ndarray:
    return np.hamming(length).astype(np.float32)


@cache
def _get_packed_filterbanks(rate_hz: int, *banks_hz: tuple[float, ...]) -> np.ndarray:
    return pack_filterbank(np.vstack([filterbank(rate_hz, edges_hz) for edges_hz in banks_hz]))


def compute_filter_energies(
    signal: np.ndarray, *banks_hz: tuple[float, ...], rate_hz: int
) -> np.ndarray:
    """Return the power of each Hamming-windowed frame in each filter, as (frames, filters).

    Each of `banks_hz` is the `edges_hz` of a `filterbank`. Their columns are concatenated.
    """
    filter_weights = _get_packed_filterbanks(rate_hz, *banks_hz)
    blocks = iter_squared_spectra(
        _prepare_signal(signal, rate_hz),
        window=_get_hamming_window(_get_frame_length(rate_hz)),
        hop_length=_get_hop_length(rate_hz),
        fft_size=len(filter_weights),
    )
    return np.concatenate([block @ filter_weights for block in blocks])


def log_energies(
    signal: np.ndarray, *, rate_hz: int, edges_hz: tuple[float, ...] = FILTER_EDGES_HZ
) -> np.ndarray:
    """Compute the natural logarithm of each filter's power: Sanderson & Paliwal, section 2.1.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1.
    rate_hz : int
        The sampling rate of `signal`.
    edges_hz : tuple of float
        The lower edge of the first filter, every filter's centre, and the upper edge of the last.
        The default is the paper's 17 filters, up to 4 kHz.

    Returns
    -------
    ndarray of shape (frames, filters)
        For Hamming windows of 20 ms, 100 per second. A floor keeps digital silence finite.
    """
    energies = compute_filter_energies(signal, edges_hz, rate_hz=rate_hz)
    np.maximum(energies, _ENERGY_FLOOR, out=energies)
    return np.log(energies, out=energies)


@cache
def _get_dct_matrix(filter_count: int) -> np.ndarray:
    """Return the cosine terms of Sanderson & Paliwal, Eq. 1, for filter j and cepstrum i >= 1."""
    j, i = np.mgrid[1 : filter_count + 1, 1:filter_count]
    return (np.cos(np.pi * i / filter_count * (j - 0.5)) / filter_count).astype(np.float32)


def compute_cepstra(log_filter_energies: np.ndarray) -> np.ndarray:
    """Return c_i = Σ_j f_j cos(π i (j - 0.5) / N) / N for i >= 1: Sanderson & Paliwal, Eqs. 1-2."""
    return log_filter_energies @ _get_dct_matrix(log_filter_energies.shape[1])


def mfcc(
    signal: np.ndarray, *, rate_hz: int, edges_hz: tuple[float, ...] = FILTER_EDGES_HZ
) -> np.ndarray:
    """Compute mel-frequency cepstral coefficients (MFCC): Sanderson & Paliwal, Eqs. 1-2.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1.
    rate_hz : int
        The sampling rate of `signal`.
    edges_hz : tuple of float
        The lower edge of the first filter, every filter's centre, and the upper edge of the last.
        The default is the paper's 17 filters, up to 4 kHz.

    Returns
    -------
    ndarray of shape (frames, filters - 1)
        Float32 cepstra without c0, for frames of 20 ms, 100 per second.

    Examples
    --------
    >>> signal = wb.load_corpus("demo")[0].audio(rate_hz=8000)
    >>> wb.features.mfcc(signal[:8000], rate_hz=8000).shape
    (99, 16)
    """
    return compute_cepstra(log_energies(signal, rate_hz=rate_hz, edges_hz=edges_hz))


def cms(features: np.ndarray, *, over: np.ndarray | None = None) -> np.ndarray:
    """Remove a fixed channel by cepstral mean subtraction (CMS): Sanderson & Paliwal, Eq. 3.

    Parameters
    ----------
    features : ndarray of shape (frames, dimensions)
        The feature vectors.
    over : boolean ndarray of shape (frames,), optional
        A mask of the frames to average. The default is all frames.

    Returns
    -------
    ndarray of shape (frames, dimensions)
        `features` minus that mean.

    Examples
    --------
    >>> wb.features.cms(np.array([[1.0], [2.0], [6.0]])).ravel()
    array([-2., -1.,  3.])
    """
    features = check_array("features", features, ("frames", ...))
    averaged_features = features
    if over is not None:
        mask = check_mask("over", over, len(features))
        if not mask.any():
            raise Unusable("over selects no frame: at least one element must be True")
        if not mask.all():
            averaged_features = features[mask]
    return features - averaged_features.mean(axis=0)  # Eq. 3


def deltas(features: np.ndarray, *, reach: int = 2) -> np.ndarray:
    """Compute delta features, each dimension's slope in time: Sanderson & Paliwal, Eqs. 4-6.

    With k from -K to K::

        Δc_i = Σ_k k c_(i+k) / Σ_k k²

    Parameters
    ----------
    features : ndarray of shape (frames, dimensions)
        The feature vectors.
    reach : int
        The paper's K: the half-width of the regression window, in frames.

    Returns
    -------
    ndarray of shape (frames, dimensions)
        The change per frame. The first and last `reach` frames repeat the nearest computed slope.

    Examples
    --------
    >>> wb.features.deltas(3.0 * np.arange(6)[:, None]).ravel()
    array([3., 3., 3., 3., 3., 3.])
    """
    features = check_array("features", features, ("frames", ...), "float", allow_empty=True)
    check_positive(reach=reach)
    interior_count = len(features) - 2 * reach
    if interior_count < 1:
        raise Unusable(
            f"features must have at least {2 * reach + 1} frames for deltas with reach={reach}, "
            f"got {len(features)}"
        )
    slopes = np.zeros_like(features)
    interior_slopes = slopes[reach:-reach]
    for k in range(1, reach + 1):  # Eq. 4
        later_frames = features[reach + k :][:interior_count]
        earlier_frames = features[reach - k :][:interior_count]
        interior_slopes += k * (later_frames - earlier_frames)
    interior_slopes /= 2 * sum(k * k for k in range(1, reach + 1))
    slopes[:reach] = interior_slopes[0]  # Eq. 5
    slopes[-reach:] = interior_slopes[-1]  # Eq. 6
    return slopes


def autocorrelation(signal: np.ndarray, *, rate_hz: int) -> np.ndarray:
    """Compute each unwindowed frame's normalised autocorrelation: Sanderson & Paliwal, Eq. 7.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1.
    rate_hz : int
        The sampling rate of `signal`.

    Returns
    -------
    ndarray of shape (frames, lags)
        R(k) / R(0) for lags k of 0 to 16 ms, one per sample. Digital silence gives zeros.

    Examples
    --------
    The result equals the equation evaluated directly:

    >>> s = np.random.default_rng(0).normal(size=160)  # one frame
    >>> r = np.array([s[: 160 - k] @ s[k:] / 160 for k in range(129)])  # Eq. 7
    >>> np.allclose(wb.features.autocorrelation(s, rate_hz=8000), r / r[0], atol=1e-5)
    True
    """
    correlations = autocorrelate_frames(
        _prepare_signal(signal, rate_hz),
        frame_length=_get_frame_length(rate_hz),
        hop_length=_get_hop_length(rate_hz),
        max_lag=round(MAX_PITCH_LAG_S * rate_hz),
    )
    correlations /= np.maximum(correlations[0], np.finfo(np.float32).tiny)
    return correlations.T


@cache
def compute_macv_lag_edges(rate_hz: int, n_parts: int = 5) -> np.ndarray:
    """Return the `n_parts` + 1 edges, in samples, of nearly equal lag ranges from 2 to 16 ms."""
    min_lag = round(MIN_PITCH_LAG_S * rate_hz)
    max_lag = round(MAX_PITCH_LAG_S * rate_hz)
    return np.linspace(min_lag, max_lag + 1, n_parts + 1).round().astype(int)


def macv(signal: np.ndarray, *, rate_hz: int, n_parts: int = 5) -> np.ndarray:
    """Compute maximum autocorrelation values (MACV): Sanderson & Paliwal, section 2.4.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1.
    rate_hz : int
        The sampling rate of `signal`.
    n_parts : int
        The paper's M: the number of equal ranges into which lags of 2 to 16 ms are divided.

    Returns
    -------
    ndarray of shape (frames, n_parts)
        The maximum of `autocorrelation` in each range, shortest lags first.

    Examples
    --------
    >>> impulses = np.arange(8000) % 48 == 0  # a period of 6 ms, in the second range
    >>> int(wb.features.macv(impulses, rate_hz=8000).mean(axis=0).argmax())
    1
    """
    check_positive(n_parts=n_parts)
    correlations = autocorrelation(signal, rate_hz=rate_hz).T
    lag_ranges = pairwise(compute_macv_lag_edges(rate_hz, n_parts))
    return np.stack([correlations[start:stop].max(axis=0) for start, stop in lag_ranges], axis=1)
