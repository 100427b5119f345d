"""The five feature streams of the recommended speech expert, which degrade in different ways.

Each has shape (frames, dimensions), and holds only frames whose SNR is high. The noise spectrum is
estimated from the recording itself.
"""

from functools import cache

import cv2
import numpy as np
import soxr
from scipy import fft, ndimage

from workbench.features import speech
from workbench.features._kernels.spectrum import iter_squared_spectra, unpack_power
from workbench.features.subband import RATE_HZ, compute_mel_edges_hz
from workbench.utils.arrays import select_order_statistics

STREAM_NAMES = ("mel", "mel-cms", "linear", "harmonics", "pitch")

_EPSILON = 1e-12
_LINEAR_FILTER_EDGES_HZ = tuple(np.linspace(60, 7800, 66).tolist())
_MEL_FILTER_COUNT = 48
_MEL_CEPSTRUM_COUNT = 24
_LINEAR_CEPSTRUM_COUNT = 30
_HARMONIC_CEPSTRUM_COUNT = 40
# Frames of 60 ms of the band below 2 kHz resolve individual harmonics.
_LOW_BAND_RATE_HZ = 4000
_LOW_BAND_FRAME_LENGTH = 240
_LOW_BAND_FFT_SIZE = 512
_LOW_BAND_BINS_HZ = fft.rfftfreq(_LOW_BAND_FFT_SIZE, 1 / _LOW_BAND_RATE_HZ)
_LOW_BAND_WINDOW = np.hamming(_LOW_BAND_FRAME_LENGTH).astype(np.float32)
_HARMONIC_BINS = slice(*_LOW_BAND_BINS_HZ.searchsorted([60, 1000]))
_PITCH_CANDIDATES_HZ = np.geomspace(65, 380, 160)


def estimate_noise_floor(energies: np.ndarray) -> np.ndarray:
    """Return the (bands,) mean of the quietest 20% of the frames of (frames, bands) `energies`."""
    ones = np.ones(energies.shape[1], energies.dtype)  # a product is faster than a short sum
    levels = np.log(energies + _EPSILON) @ ones / len(ones) + np.log(energies @ ones + _EPSILON)
    levels = ndimage.uniform_filter1d(levels, 9)
    (max_level,) = select_order_statistics(levels.copy(), (len(levels) - 1) // 5)
    return energies[levels <= max_level].mean(axis=0) + _EPSILON


def select_high_snr_frames(energies: np.ndarray, *, range_fraction: float = 0.2) -> np.ndarray:
    """Return a mask of the frames whose log SNR is above the lowest `range_fraction` of its range.

    A frame's SNR is the mean over the bands of (frames, bands) `energies`.
    """
    snr = (energies / estimate_noise_floor(energies)).mean(axis=1)
    log_snr = np.log(ndimage.uniform_filter1d(snr, 7) + _EPSILON)
    low, high = np.quantile(log_snr, [0.1, 0.97])
    return log_snr >= low + range_fraction * (high - low)


def _average_adjacent_frames(values: np.ndarray) -> np.ndarray:
    """Return the moving average over three rows of `values`, with the end rows repeated."""
    return cv2.blur(values, (1, 3), borderType=cv2.BORDER_REPLICATE)


def apply_wiener_filter(energies: np.ndarray, *, min_gain: float = 0.2) -> np.ndarray:
    """Apply a Wiener filter to (frames, bands) `energies`."""
    smoothed_energies = np.maximum(_average_adjacent_frames(energies), _EPSILON)
    gains = np.maximum(1 - estimate_noise_floor(energies) / smoothed_energies, min_gain)
    return energies * gains**2


def compute_low_band_spectrum(signal: np.ndarray) -> np.ndarray:
    """Return (frames, bins) power up to 2 kHz, in 60 ms frames centred on the analysis frames."""
    hop_length = _LOW_BAND_RATE_HZ // speech.FRAMES_PER_S
    low_band = soxr.resample(np.asarray(signal, np.float32), RATE_HZ, _LOW_BAND_RATE_HZ)
    low_band = np.pad(low_band, _LOW_BAND_FRAME_LENGTH // 2 - hop_length)
    frame_count = len(speech.frame_signal(signal, rate_hz=RATE_HZ))
    blocks = iter_squared_spectra(
        low_band, window=_LOW_BAND_WINDOW, hop_length=hop_length, fft_size=_LOW_BAND_FFT_SIZE
    )
    return np.vstack(list(map(unpack_power, blocks)))[:frame_count]


@cache
def _get_comb_filters() -> np.ndarray:
    """Return (bins, pitches) weights: positive on harmonics below 1.6 kHz, negative between.

    They also subtract the spectral envelope, which is a moving average over 41 bins.
    """
    harmonic_numbers = _LOW_BAND_BINS_HZ[:, None] / _PITCH_CANDIDATES_HZ
    envelope = (_LOW_BAND_BINS_HZ < 1600) / np.sqrt(np.maximum(_LOW_BAND_BINS_HZ, 100))
    combs = np.cos(2 * np.pi * harmonic_numbers) * (harmonic_numbers > 0.25) * envelope[:, None]
    octave_bias = (_PITCH_CANDIDATES_HZ / 150) ** 0.1  # counteracts pitch halving
    combs *= octave_bias / np.linalg.norm(combs, axis=0)
    smoothing = ndimage.uniform_filter1d(np.eye(len(combs)), 41, axis=1)
    return (combs - smoothing @ combs).astype(np.float32)


def estimate_pitch(spectrum: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's pitch in Hz and its salience, from `compute_low_band_spectrum`."""
    log_snr = np.log(1 + spectrum / estimate_noise_floor(spectrum))
    saliences = _average_adjacent_frames(log_snr @ _get_comb_filters())
    pitch_hz = ndimage.median_filter(_PITCH_CANDIDATES_HZ[saliences.argmax(axis=1)], 5)
    return pitch_hz, saliences.max(axis=1)


@cache
def _get_dct_matrix(band_count: int, cepstrum_count: int) -> np.ndarray:
    """Return the orthonormal map from `band_count` log energies to c0 and the next cepstra."""
    return fft.dct(np.eye(band_count, dtype=np.float32), norm="ortho")[:, : cepstrum_count + 1]


def _compute_cepstra(energies: np.ndarray, cepstrum_count: int) -> np.ndarray:
    return np.log(energies) @ _get_dct_matrix(energies.shape[1], cepstrum_count)


def _compute_cepstral_stream(
    energies: np.ndarray, excitation: np.ndarray, cepstrum_count: int
) -> np.ndarray:
    """Return denoised cepstra from c1, the deltas of those and of c0, then `excitation`."""
    cepstra = _compute_cepstra(apply_wiener_filter(energies) + _EPSILON, cepstrum_count)
    return np.hstack([cepstra[:, 1:], speech.deltas(cepstra), excitation], dtype=np.float32)


def _compute_harmonic_stream(spectrum: np.ndarray, frame_mask: np.ndarray) -> np.ndarray:
    """Return the cepstra of the band from 60 to 1000 Hz, for the frames in `frame_mask`."""
    band_power = spectrum[:, _HARMONIC_BINS]
    floored_power = band_power[frame_mask] + estimate_noise_floor(band_power)
    return _compute_cepstra(floored_power, _HARMONIC_CEPSTRUM_COUNT)[:, 1:].copy()


def _compute_pitch_stream(log_pitch: np.ndarray) -> np.ndarray:
    """Return the (frames, 1) `log_pitch` and its clipped delta, with dither."""
    features = np.hstack([log_pitch, speech.deltas(log_pitch).clip(-0.05, 0.05)])
    # Pitch is quantised, and without dither a GMM would fit the quantisation steps.
    features += np.random.default_rng(0).normal(0, [0.01, 0.003], features.shape)
    return features.astype(np.float32)


def extract_streams(signal: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the feature streams named in `STREAM_NAMES`, for a `signal` at 16 kHz."""
    mel_edges_hz = compute_mel_edges_hz(_MEL_FILTER_COUNT, 60, 7800)
    energies = speech.compute_filter_energies(
        signal, mel_edges_hz, _LINEAR_FILTER_EDGES_HZ, rate_hz=RATE_HZ
    )
    spectrum = compute_low_band_spectrum(signal)
    is_nonsilent = energies.any(axis=1)
    if 5 < is_nonsilent.sum() < len(energies):  # silence would be mistaken for the noise floor
        energies = energies[is_nonsilent]
        spectrum = spectrum[is_nonsilent]
    mel_energies, linear_energies = map(np.copy, np.hsplit(energies, [_MEL_FILTER_COUNT]))

    is_speech = select_high_snr_frames(mel_energies)
    pitch_hz, salience = estimate_pitch(spectrum)
    excitation = np.log(np.column_stack([pitch_hz, np.maximum(salience, 0.5)]))

    mel_stream = _compute_cepstral_stream(mel_energies, excitation, _MEL_CEPSTRUM_COUNT)[is_speech]
    mel_cms_stream = np.hstack(
        [speech.cms(mel_stream[:, :_MEL_CEPSTRUM_COUNT]), mel_stream[:, _MEL_CEPSTRUM_COUNT:]]
    )
    linear_stream = _compute_cepstral_stream(linear_energies, excitation, _LINEAR_CEPSTRUM_COUNT)
    linear_stream = linear_stream[is_speech]
    harmonic_stream = _compute_harmonic_stream(spectrum, is_speech)
    is_voiced = is_speech & (salience >= np.quantile(salience[is_speech], 0.35))
    pitch_stream = _compute_pitch_stream(excitation[:, :1])[is_voiced]
    return mel_stream, mel_cms_stream, linear_stream, harmonic_stream, pitch_stream
