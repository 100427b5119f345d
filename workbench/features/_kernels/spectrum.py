"""Power spectra of short frames, and linear maps of them.

OpenCV's FFT is three times as fast as SciPy's on many short rows. It returns a *packed* spectrum:
Re 0, Re 1, Im 1, ..., Re N/2. Squaring each element and multiplying by a matrix with repeated
rows applies any linear map to the power spectrum, without unpacking it.
"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from workbench.utils.jit import njit

_BLOCK_FRAMES = 320


@njit(nogil=True, fastmath=True)
def _fill_windowed_frames(
    signal: np.ndarray, hop_length: int, window: np.ndarray, out: np.ndarray
) -> None:
    """Fill each row of `out` with the next frame of `signal` times `window`, padded with zeros."""
    for index in range(len(out)):
        samples = signal[index * hop_length :]
        row = out[index]
        for n in range(len(window)):
            row[n] = samples[n] * window[n]
        for n in range(len(window), len(row)):
            row[np.uint64(n)] = 0  # an unsigned index needs no check for negative values


def iter_squared_spectra(
    signal: np.ndarray, *, window: np.ndarray, hop_length: int, fft_size: int
) -> Iterator[np.ndarray]:
    """Yield squared packed spectra of float32 `signal`, in blocks of shape (frames, `fft_size`).

    All blocks share one buffer, so each is valid only until the next is requested.
    """
    frame_count = (len(signal) - len(window)) // hop_length + 1
    buffer = np.empty((min(frame_count, _BLOCK_FRAMES), fft_size), np.float32)
    for first_frame in range(0, frame_count, _BLOCK_FRAMES):
        block = buffer[: frame_count - first_frame]
        _fill_windowed_frames(signal[first_frame * hop_length :], hop_length, window, out=block)
        yield np.square(cv2.dft(block, block, cv2.DFT_ROWS), out=block)


def unpack_power(squared_spectra: np.ndarray) -> np.ndarray:
    """Convert (frames, fft_size) squared packed spectra to (frames, bins) power spectra."""
    inner_bins = squared_spectra[:, 1:-1:2] + squared_spectra[:, 2:-1:2]
    return np.hstack([squared_spectra[:, :1], inner_bins, squared_spectra[:, -1:]])


def pack_filterbank(filter_weights: np.ndarray) -> np.ndarray:
    """Convert (filters, bins) `filter_weights` to (fft_size, filters), for packed spectra."""
    return filter_weights.repeat(2, axis=1)[:, 1:-1].T.copy()


@cache
def _make_inverse_dft_matrix(fft_size: int, lag_count: int) -> np.ndarray:
    """Return the (lags, `fft_size`) map from a squared packed spectrum to its autocorrelation."""
    bins = np.arange(1, fft_size + 1) // 2
    multiplicities = np.where((bins == 0) | (bins == fft_size // 2), 1, 2)
    phases = 2 * np.pi / fft_size * np.outer(range(lag_count), bins)
    return (multiplicities * np.cos(phases)).astype(np.float32)


def autocorrelate_frames(
    signal: np.ndarray, *, frame_length: int, hop_length: int, max_lag: int
) -> np.ndarray:
    """Return Σ_n s(n) s(n + k) of each frame s, up to a constant factor, as (lags, frames).

    Library routines differ from this by float32 rounding, which would change saved models' scores.
    """
    fft_size = 2 * cv2.getOptimalDFTSize((frame_length + max_lag + 1) // 2)
    inverse_dft = _make_inverse_dft_matrix(fft_size, max_lag + 1)
    window = np.ones(frame_length, np.float32)
    blocks = iter_squared_spectra(signal, window=window, hop_length=hop_length, fft_size=fft_size)
    return np.hstack([inverse_dft @ block.T for block in blocks])
