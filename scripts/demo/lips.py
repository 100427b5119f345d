"""Lip movement derived from the speech signal, with subject-specific articulation."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from .voices import RATE_HZ

FRAME_RATE_HZ = 25
SAMPLES_PER_FRAME = RATE_HZ // FRAME_RATE_HZ


@dataclass(frozen=True)
class Articulation:
    """The parameters of a subject's lip movement. Lengths are in units of the eye distance."""

    opening: float
    widening_gain: float
    skew: float  # the left-right asymmetry of the opening
    upper_lip_fraction: float  # the fraction of the opening that the upper lip contributes
    smoothing_std: float  # of the Gaussian smoothing filter, in frames


def generate_articulation(rng: Generator) -> Articulation:
    return Articulation(
        opening=rng.uniform(0.13, 0.27),
        widening_gain=rng.uniform(0.08, 0.24),
        skew=rng.uniform(-0.6, 0.6),
        upper_lip_fraction=rng.uniform(0.1, 0.4),
        smoothing_std=rng.uniform(0.4, 1.0),
    )


def compute_mouth_shapes(speech: np.ndarray, articulation: Articulation) -> np.ndarray:
    """Return the lip gap and the relative mouth width for dry speech, of shape (frames, 2).

    Loud sounds with a high first formant open the mouth; a high second formant spreads it.
    """
    frames = speech.reshape(-1, SAMPLES_PER_FRAME) * np.hanning(SAMPLES_PER_FRAME)
    power = np.abs(np.fft.rfft(frames)) ** 2
    frequency_hz = np.fft.rfftfreq(SAMPLES_PER_FRAME, 1 / RATE_HZ)

    def compute_band_amplitude(low_hz: float, high_hz: float) -> np.ndarray:
        band = np.sqrt(power[:, (low_hz <= frequency_hz) & (frequency_hz < high_hz)].sum(axis=1))
        return np.minimum(band / np.quantile(band, 0.95), 1) ** 0.7

    gap = 0.7 * compute_band_amplitude(500, 1800) + 0.3 * compute_band_amplitude(100, 8000)
    widening = compute_band_amplitude(1800, 8000) - compute_band_amplitude(300, 1100)
    shapes = np.column_stack(
        [articulation.opening * gap, 1 + articulation.widening_gain * widening]
    )
    return gaussian_filter1d(shapes, articulation.smoothing_std, axis=0)
