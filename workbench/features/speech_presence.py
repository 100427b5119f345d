"""Detect whether a recording contains voiced speech: intermittent harmonics of varying pitch."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from workbench.utils.array_checks import check_signal

RATE_HZ = 8000
_FRAME_LENGTH = 480  # 60 ms resolves the harmonics of a low-pitched voice
_HOP_LENGTH = 80
_FFT_SIZE = 1024
_BIN_COUNT = 257  # up to 2 kHz
_VOWEL_BINS = slice(13, 130)  # 100 to 1000 Hz
_PITCH_CANDIDATES_HZ = np.geomspace(65, 420, 240)
_HARMONIC_NUMBERS = np.arange(1, 11)
_SYLLABLE_FRAMES = 10
_NOISE_MEDIAN_TO_MEAN = np.log(2)  # noise power in one bin is exponentially distributed
_MAX_SEGMENT_S = 10


@cache
def _get_harmonic_bins(offset: float) -> np.ndarray:
    """Return the (pitches, harmonics) FFT bins at each harmonic number plus `offset`."""
    frequencies_hz = np.outer(_PITCH_CANDIDATES_HZ, _HARMONIC_NUMBERS + offset)
    return np.round(frequencies_hz * _FFT_SIZE / RATE_HZ).astype(int)


def _compute_normalised_spectrogram(signal: np.ndarray) -> np.ndarray:
    """Return (frames, bins) power divided by that of the stationary noise and tones."""
    padded_signal = np.pad(signal, _FRAME_LENGTH // 2, "reflect")
    frames = sliding_window_view(padded_signal, _FRAME_LENGTH)[::_HOP_LENGTH]
    power = np.abs(fft.rfft(frames * np.hanning(_FRAME_LENGTH), _FFT_SIZE)[:, :_BIN_COUNT]) ** 2
    power += 1e-6 * power.max() + 1e-30
    stationary_power = np.median(power, axis=0) / _NOISE_MEDIAN_TO_MEAN
    broadband_power = ndimage.median_filter(stationary_power, 31)
    if len(power) < 100:  # a single word, whose harmonics may span the whole recording
        return power / broadband_power
    return power / np.maximum(stationary_power / 1.2, broadband_power)


def _compute_harmonicity(power: np.ndarray) -> np.ndarray:
    """Return, as (frames, pitches), how far the harmonics' log power exceeds that between them.

    The strongest harmonic is down-weighted, so that a pure tone does not count as a voice.
    """
    harmonic_bins = _get_harmonic_bins(0)
    lower_bins = _get_harmonic_bins(-0.5)
    upper_bins = _get_harmonic_bins(0.5)
    local_floor = np.maximum(ndimage.median_filter(power, (1, 41)) / _NOISE_MEDIAN_TO_MEAN, 1)
    log_power = np.log1p(power / local_floor, dtype=np.float32)
    log_power = np.pad(log_power, ((0, 0), (0, upper_bins.max())))
    weights = (upper_bins < _BIN_COUNT) / np.sqrt(_HARMONIC_NUMBERS, dtype=np.float32)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    interharmonic_level = (log_power[:, lower_bins] + log_power[:, upper_bins]) / 2
    prominences = np.clip(log_power[:, harmonic_bins] - interharmonic_level, -2, 2) * weights
    return prominences.sum(axis=2) - 0.6 * prominences.max(axis=2)


def _has_constant_pitch(harmonicity: np.ndarray) -> bool:
    """Return whether most harmonic frames keep their pitch for 60 ms, as instruments do."""
    pitch_indices = harmonicity.argmax(axis=1)
    is_harmonic = harmonicity.max(axis=1) > 2
    pitch_changes = np.abs(pitch_indices[6:] - pitch_indices[:-6])
    pitch_changes = pitch_changes[is_harmonic[6:] & is_harmonic[:-6]]
    pitch_changes = pitch_changes[pitch_changes < 30]  # exclude transitions between notes
    return len(pitch_changes) > 60 and bool(np.mean(pitch_changes > 2) < 0.15)


def _compute_syllable_voicing(harmonicity: np.ndarray) -> np.ndarray:
    """Return the mean harmonicity on the best continuous pitch track of each syllable window."""
    track_scores = harmonicity
    for offset in range(1, _SYLLABLE_FRAMES):
        best_predecessors = ndimage.maximum_filter1d(track_scores[:-1], 5, axis=1)
        track_scores = harmonicity[offset:] + best_predecessors
    return track_scores.max(axis=1) / _SYLLABLE_FRAMES


def _is_voiced_segment(signal: np.ndarray) -> bool:
    power = _compute_normalised_spectrogram(signal)
    harmonicity = _compute_harmonicity(power)
    voicing = _compute_syllable_voicing(harmonicity)

    vowel_power = power[:, _VOWEL_BINS].mean(axis=1)
    syllable_power = sliding_window_view(vowel_power, _SYLLABLE_FRAMES).mean(axis=1)
    loudest_count = np.clip(len(syllable_power) // 4, 1, 60)
    loudest_indices = np.argsort(-syllable_power)[:loudest_count]
    peak_power = np.median(syllable_power[loudest_indices])
    snr_db = 10 * np.log10(peak_power / np.quantile(syllable_power, 0.3))

    # Noise has a voicing of about 0.7. At a lower SNR it masks more harmonics, so the threshold
    # is lower.
    is_voiced_in_noise = snr_db > 1.1 and voicing[loudest_indices].mean() > 0.82 + 0.02 * snr_db
    is_clearly_voiced = voicing.max() > 2.3
    return (is_voiced_in_noise or is_clearly_voiced) and not _has_constant_pitch(harmonicity)


def has_voice(signal: np.ndarray) -> bool:
    """Return whether `signal` contains voiced speech, down to an SNR of -8 dB in white noise.

    Noise, tones, hum, sustained notes and whispers give False. A dog's bark may give True.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio at 8 kHz.

    Returns
    -------
    bool
    """
    signal = np.trim_zeros(check_signal(signal))
    if len(signal) < _SYLLABLE_FRAMES * _HOP_LENGTH:
        return False
    segment_count = 1 + len(signal) // (_MAX_SEGMENT_S * RATE_HZ)
    return any(map(_is_voiced_segment, np.array_split(signal, segment_count)))
