"""Noise generators, filters and mixing at an exact SNR. Signals have shape (samples,)."""

from collections.abc import Callable

import numpy as np
lazy from scipy import fft

from workbench.errors import Unusable, WorkbenchError
from workbench.utils.type_checks import report_wrong_types

Band = tuple[float, float]
TELEPHONE_BAND_HZ: Band = (300.0, 3400.0)
_MIN_DC_POWER_FRACTION = 0.002  # about 0.01 dB; a smaller mean is attributed to chance

__all__ = ["GENERATORS", "apply_band_pass", "apply_telephone_band", "mix_at_snr"]


def shape_spectrum(
    signal: np.ndarray, rate_hz: int, compute_gain: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Apply a zero-phase filter whose magnitude response is ``compute_gain(frequencies_hz)``.

    The signal is zero-padded to avoid circular convolution.
    """
    fft_size = fft.next_fast_len(len(signal) + rate_hz // 20, real=True)
    response = compute_gain(fft.rfftfreq(fft_size, 1 / rate_hz)).astype(np.float32)
    return fft.irfft(fft.rfft(signal, fft_size) * response, fft_size)[: len(signal)]


@report_wrong_types
def apply_band_pass(signal: np.ndarray, *, rate_hz: int, band_hz: Band) -> np.ndarray:
    """Band-pass filter with the magnitude response of a 16th-order Butterworth at each edge.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio.
    rate_hz : int
        The sampling rate.
    band_hz : (float, float)
        The lower and upper cutoff frequencies.

    Returns
    -------
    ndarray of shape (samples,)
    """
    low_hz, high_hz = band_hz
    if not 0 <= low_hz < min(high_hz, rate_hz / 2):
        raise WorkbenchError(
            f"band_hz must satisfy 0 <= low < high, with low below the Nyquist frequency of "
            f"{rate_hz / 2:g} Hz, got ({low_hz:g}, {high_hz:g})"
        )

    def compute_gain(frequencies_hz: np.ndarray) -> np.ndarray:
        high_pass_loss = 1 + (low_hz / np.maximum(frequencies_hz, 1e-3)) ** 32
        low_pass_loss = 1 + (frequencies_hz / high_hz) ** 32
        return (high_pass_loss * low_pass_loss) ** -0.5

    return shape_spectrum(signal, rate_hz, compute_gain)


@report_wrong_types
def apply_telephone_band(signal: np.ndarray, *, rate_hz: int) -> np.ndarray:
    """Band-pass filter to the telephone band, 300 to 3400 Hz.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio.
    rate_hz : int
        The sampling rate.

    Returns
    -------
    ndarray of shape (samples,)
    """
    return apply_band_pass(signal, rate_hz=rate_hz, band_hz=TELEPHONE_BAND_HZ)


def generate_white_noise(sample_count: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(sample_count, np.float32)


def generate_pink_noise(sample_count: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Generate noise with equal power in every octave above 20 Hz."""

    def compute_gain(frequencies_hz: np.ndarray) -> np.ndarray:
        return (frequencies_hz >= 20) / np.sqrt(np.maximum(frequencies_hz, 20))

    return shape_spectrum(generate_white_noise(sample_count, rate_hz, rng), rate_hz, compute_gain)


def generate_low_pass_noise(
    sample_count: int, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    """Generate noise that rolls off at 6 dB per octave above 1 kHz, like typical ambient noise."""

    def compute_gain(frequencies_hz: np.ndarray) -> np.ndarray:
        return (1 + (frequencies_hz / 1000) ** 2) ** -0.5

    return shape_spectrum(generate_white_noise(sample_count, rate_hz, rng), rate_hz, compute_gain)


def generate_band_limited_noise(
    sample_count: int, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    """Generate white noise from 1 to 2 kHz. For another band, use `apply_band_pass`."""
    white_noise = generate_white_noise(sample_count, rate_hz, rng)
    return apply_band_pass(white_noise, rate_hz=rate_hz, band_hz=(1000, 2000))


def generate_siren(sample_count: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Generate a tone that sweeps between 700 and 1300 Hz with a period of about 2 s."""
    time_s = np.arange(sample_count) / rate_hz
    modulation_hz = rng.uniform(0.4, 0.6)
    initial_phase = rng.random()  # in cycles
    frequency_hz = 1000 + 300 * np.sin(2 * np.pi * (modulation_hz * time_s + initial_phase))
    return np.sin(2 * np.pi * np.cumsum(frequency_hz) / rate_hz).astype(np.float32)


def generate_bursts(sample_count: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Generate white-noise bursts of 50 to 200 ms at random times, two per second."""
    is_burst = np.zeros(sample_count, bool)
    burst_count = max(1, round(2 * sample_count / rate_hz))
    for start in rng.integers(sample_count, size=burst_count):
        burst_length = int(rng.uniform(0.05, 0.2) * rate_hz)
        is_burst[start : start + burst_length] = True
    return generate_white_noise(sample_count, rate_hz, rng) * is_burst


# The keys also seed the noise: see `Condition.create_rng`.
GENERATORS: dict[str, Callable[[int, int, np.random.Generator], np.ndarray]] = {
    "white": generate_white_noise,
    "pink": generate_pink_noise,
    "low-pass": generate_low_pass_noise,
    "band-limited": generate_band_limited_noise,
    "siren": generate_siren,
    "bursts": generate_bursts,
}
NATIVE_BANDS_HZ = {"band-limited": (1000, 2000), "siren": (700, 1300)}


def draw_segment(recording: np.ndarray, sample_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a random segment of `recording`, looped if it has fewer than `sample_count`."""
    max_start = len(recording) - sample_count
    start = rng.integers(max_start + 1 if max_start >= 0 else len(recording))
    return recording.take(np.arange(start, start + sample_count), mode="wrap")


def generate_babble(
    speech: np.ndarray, sample_count: int, rng: np.random.Generator, *, talker_count: int = 8
) -> np.ndarray:
    """Sum `talker_count` random segments of `speech`."""
    segments = [draw_segment(speech, sample_count, rng) for _ in range(talker_count)]
    return np.sum(segments, axis=0)


def _remove_dc_offset(signal: np.ndarray) -> np.ndarray:
    """Subtract the mean, unless its power is below `_MIN_DC_POWER_FRACTION` of the total."""
    total = float(signal.sum())
    if total**2 > _MIN_DC_POWER_FRACTION * len(signal) * (signal @ signal):
        return signal - total / len(signal)
    return signal


def compute_power(signal: np.ndarray) -> float:
    """Return the mean square of `signal`, excluding any DC offset."""
    if not len(signal):
        return 0.0
    return float(np.square(_remove_dc_offset(signal)).mean(dtype=np.float64))


def compute_active_power(signal: np.ndarray, *, rate_hz: int) -> float:
    """Return the mean power of the 20 ms blocks that are at most 16 dB below that mean."""
    if not len(signal):
        return 0.0
    block_size = max(1, min(rate_hz // 50, len(signal)))
    block_count = len(signal) // block_size
    squares = np.square(_remove_dc_offset(signal)[: block_count * block_size], dtype=np.float64)
    descending_powers = np.sort(squares.reshape(-1, block_size).mean(1))[::-1]
    cumulative_means = np.cumsum(descending_powers) / np.arange(1, block_count + 1)
    is_active = descending_powers >= cumulative_means * 10**-1.6
    return float(cumulative_means[is_active][-1])


@report_wrong_types
def mix_at_snr(
    speech: np.ndarray, noise: np.ndarray, *, snr_db: float, speech_power: float | None = None
) -> np.ndarray:
    """Add noise to speech at an exact signal-to-noise ratio.

    Parameters
    ----------
    speech, noise : ndarray of shape (samples,)
        Mono audio at the same sampling rate.
    snr_db : float
        The ratio of speech power to noise power, in dB.
    speech_power : float, optional
        The reference power. By default, the mean square of all of `speech`.

    Returns
    -------
    ndarray of shape (samples,)
    """
    if speech_power is None:
        speech_power = compute_power(speech)
    noise_power = compute_power(noise)
    if not speech_power > 0:
        raise Unusable("the recording is silent")
    if not noise_power > 0:
        raise WorkbenchError(
            f"noise must have positive power to set snr_db={snr_db:g}, got a power of "
            f"{noise_power:g}"
        )
    noise_gain = (speech_power / noise_power * 10 ** (-float(snr_db) / 10)) ** 0.5
    return speech + noise * noise_gain
