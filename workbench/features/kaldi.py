"""Kaldi's log mel filterbank features, which most pretrained speaker models take as input.

They differ from `speech.log_energies` in the frame length, the per-frame mean subtraction and
pre-emphasis, and the filters, which are triangular on the mel axis instead of the frequency axis.
"""

from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workbench.errors import Unusable, WorkbenchError
from workbench.utils.array_checks import check_positive, check_signal

_FRAME_MS = 25
_HOP_MS = 10
_INT16_FULL_SCALE = 1 << 15
_PRE_EMPHASIS = 0.97
_LOW_HZ = 20
_ENERGY_FLOOR = np.finfo(np.float32).eps
_BLOCK_FRAME_COUNT = 1000  # bounds the memory of the spectra
_WINDOWS = {"povey": lambda length: np.hanning(length) ** 0.85, "hamming": np.hamming}


def _convert_to_mel(frequency_hz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(frequency_hz / 700)


@cache
def _build_filters(rate_hz: int, fft_size: int, n_filters: int) -> np.ndarray:
    """Return the (FFT bins, filters) weights of filters from 20 Hz to half of `rate_hz`."""
    bins_mel = _convert_to_mel(np.fft.rfftfreq(fft_size, 1 / rate_hz))
    edges_mel = np.linspace(_convert_to_mel(_LOW_HZ), bins_mel[-1], n_filters + 2)
    triangles_mel = sliding_window_view(edges_mel, 3)
    filters = np.array([np.interp(bins_mel, vertices, [0, 1, 0]) for vertices in triangles_mel])
    if not filters.any(axis=1).all():
        raise WorkbenchError(
            f"n_filters={n_filters} is too large for rate_hz={rate_hz}: "
            "expected every filter to cover at least 1 FFT bin"
        )
    return filters.T


def _compute_power_spectra(frames: np.ndarray, window: np.ndarray, fft_size: int) -> np.ndarray:
    scaled = _INT16_FULL_SCALE * frames.astype(float)
    centred = scaled - scaled.mean(axis=1, keepdims=True)
    delayed = np.hstack([centred[:, :1], centred[:, :-1]])
    emphasised = centred - _PRE_EMPHASIS * delayed
    return np.abs(np.fft.rfft(emphasised * window, fft_size)) ** 2


def compute_kaldi_fbank(
    signal: np.ndarray,
    *,
    rate_hz: int,
    n_filters: int = 80,
    window: Literal["povey", "hamming"] = "povey",
) -> np.ndarray:
    """Compute log mel filterbank energies, as Kaldi's ``compute-fbank-feats --dither=0`` does.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1. It is scaled to the 16-bit range that Kaldi reads.
    rate_hz : int
        The sampling rate of `signal`.
    n_filters : int
        The number of filters from 20 Hz to half the sampling rate.
    window : {"povey", "hamming"}
        The window function. Kaldi's default is "povey", and WeSpeaker trains with "hamming".

    Returns
    -------
    float32 ndarray of shape (frames, n_filters)
        For complete frames of 25 ms, one every 10 ms. The mean is not subtracted: see `cms`.

    Examples
    --------
    >>> signal = wb.load_corpus("demo")[0].audio(rate_hz=16000)
    >>> wb.features.compute_kaldi_fbank(signal[:16000], rate_hz=16000).shape
    (98, 80)
    """
    hop_length = int(rate_hz * _HOP_MS // 1000)
    if hop_length < 1:
        raise WorkbenchError(f"rate_hz must be at least {1000 // _HOP_MS}, got {rate_hz}")
    check_positive(n_filters=n_filters)
    if window not in _WINDOWS:
        raise WorkbenchError(f"window must be one of {', '.join(_WINDOWS)}, got {window!r}")
    frame_length = int(rate_hz * _FRAME_MS // 1000)
    fft_size = 1 << (frame_length - 1).bit_length()
    window_weights = _WINDOWS[window](frame_length)
    filters = _build_filters(rate_hz, fft_size, n_filters)

    signal = check_signal(signal)
    if len(signal) < frame_length:
        raise Unusable(
            f"signal must have at least {frame_length} samples for one frame, got {len(signal)}"
        )
    frames = sliding_window_view(signal, frame_length)[::hop_length]
    features = np.empty((len(frames), n_filters), np.float32)
    for start in range(0, len(frames), _BLOCK_FRAME_COUNT):
        block = slice(start, start + _BLOCK_FRAME_COUNT)
        energies = _compute_power_spectra(frames[block], window_weights, fft_size) @ filters
        features[block] = np.log(np.maximum(energies, _ENERGY_FLOOR))
    return features
