"""Wide-band front ends of Hazen et al.: mel cepstra, and sub-band feature streams."""

from functools import cache

import librosa
import numpy as np

from workbench.features import speech

RATE_HZ = 16000
N_BANDS = 10
STREAM_WIDTH = 2
_FILTER_COUNT = N_BANDS * STREAM_WIDTH + 1


@cache
def compute_mel_edges_hz(n_filters: int, low_hz: float, high_hz: float) -> tuple[float, ...]:
    """Return `low_hz`, the filters' centres and `high_hz`, equally spaced on the mel scale."""
    edges = librosa.mel_frequencies(n_filters + 2, fmin=low_hz, fmax=high_hz, htk=True)
    return tuple(edges.tolist())


def wideband_mfcc(
    signal: np.ndarray, *, rate_hz: int, n_filters: int = 32, n_cepstra: int = 20
) -> np.ndarray:
    """Compute cepstra from mel filters over the full band: Hazen et al., section 2.1.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1.
    rate_hz : int
        The sampling rate of `signal`.
    n_filters : int
        The number of filters from 0 Hz to half the sampling rate.
    n_cepstra : int
        The number of coefficients to return, starting at c1.

    Returns
    -------
    ndarray of shape (frames, n_cepstra)
        100 frames per second.
    """
    edges_hz = compute_mel_edges_hz(n_filters, 0, rate_hz / 2)
    return speech.mfcc(signal, rate_hz=rate_hz, edges_hz=edges_hz)[:, :n_cepstra]


def compute_band_edges_hz(rate_hz: int) -> np.ndarray:
    """Return the `N_BANDS` + 1 edges of the sub-bands: the centres of alternate filters."""
    return np.array(compute_mel_edges_hz(_FILTER_COUNT, 0, rate_hz / 2)[1:-1:STREAM_WIDTH])


def subband_features(signal: np.ndarray, *, rate_hz: int) -> np.ndarray:
    """Compute the union model's sub-band features: Hazen et al., section 5.3.

    Differences between adjacent log amplitudes are decorrelated, as cepstra are, but noise
    in one band corrupts only that band's values.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1.
    rate_hz : int
        The sampling rate of `signal`.

    Returns
    -------
    ndarray of shape (frames, 40)
        20 streams of two values: ten sub-bands, then their deltas. 100 frames per second.
    """
    edges_hz = compute_mel_edges_hz(_FILTER_COUNT, 0, rate_hz / 2)
    log_amplitudes = speech.log_energies(signal, rate_hz=rate_hz, edges_hz=edges_hz) / 2
    static_features = np.diff(log_amplitudes, axis=1)
    return np.hstack([static_features, speech.deltas(static_features)])
