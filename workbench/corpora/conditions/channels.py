"""Simulated speech channels: rooms, microphones and codecs. Signals are (samples,) float32.

Every step preserves the timing and power of the speech. Levels are in seconds, hertz or decibels,
so they are independent of the sampling rate.
"""

from collections.abc import Callable

import numpy as np
import soxr
lazy from scipy import fft

from workbench.corpora.conditions import impulse_responses, noise
from workbench.corpora.conditions.rooms import (
    OCTAVE_CENTRES_HZ,
    draw_shoebox,
    generate_room_response,
    generate_shoebox_response,
)
from workbench.corpora.conditions.transform_spec import Step, TransformSpec, parse_transforms
from workbench.corpora.media.audio import find_audio_files
from workbench.corpora.media.codecs import simulate_codec
from workbench.errors import WorkbenchError
from workbench.utils.type_checks import report_wrong_types

__all__ = ["KINDS", "apply", "generate_room_response"]

Rng = np.random.Generator


def _convolve_response(signal: np.ndarray, response: np.ndarray, lead_count: int) -> np.ndarray:
    """Convolve with no delay. The direct sound of `response` is at index `lead_count`."""
    fft_size = fft.next_fast_len(len(signal) + len(response), real=True)
    reverberant = fft.irfft(fft.rfft(signal, fft_size) * fft.rfft(response, fft_size), fft_size)
    return reverberant[lead_count : lead_count + len(signal)]


def _apply_room(signal: np.ndarray, level: float | str, rate_hz: int, rng: Rng) -> np.ndarray:
    """Convolve with an impulse response. `level` is an RT60 in seconds, a file or a directory."""
    if isinstance(level, str):
        response = impulse_responses.draw_response(level, rate_hz, rng)
        return _convolve_response(signal, response, impulse_responses.count_lead_samples(rate_hz))
    response = generate_room_response(level, rate_hz=rate_hz, rng=rng)
    return _convolve_response(signal, response, lead_count=0)


def _apply_shoebox(signal: np.ndarray, rt60_s: float, rate_hz: int, rng: Rng) -> np.ndarray:
    """Convolve with the response of a random rectangular room."""
    response = generate_shoebox_response(draw_shoebox(rt60_s, rng), rate_hz=rate_hz, rng=rng)
    return _convolve_response(signal, response, impulse_responses.count_lead_samples(rate_hz))


def _parse_response_path(location: str) -> str:
    if not find_audio_files(location):
        raise WorkbenchError(
            "the level of channel room must be a reverberation time in seconds, an impulse "
            f"response file or a directory of them, got {location!r}"
        )
    return location


def _apply_octave_gains(signal: np.ndarray, rate_hz: int, gains_db: np.ndarray) -> np.ndarray:
    """Equalise with `gains_db`, one per frequency in `OCTAVE_CENTRES_HZ`."""

    def compute_gain(frequencies_hz: np.ndarray) -> np.ndarray:
        gain_db = np.interp(np.log(frequencies_hz + 1), np.log(OCTAVE_CENTRES_HZ), gains_db)
        return 10 ** (gain_db / 20)

    return noise.shape_spectrum(signal, rate_hz, compute_gain)


def _apply_microphone(signal: np.ndarray, std_db: float, rate_hz: int, rng: Rng) -> np.ndarray:
    """Simulate an unknown microphone: random octave gains with standard deviation `std_db`."""
    random_gains = rng.standard_normal(len(OCTAVE_CENTRES_HZ))
    return _apply_octave_gains(signal, rate_hz, std_db * random_gains / random_gains.std())


def _apply_spectral_slope(
    signal: np.ndarray, db_per_octave: float, rate_hz: int, rng: Rng
) -> np.ndarray:
    """Boost high frequencies, or attenuate them if `db_per_octave` is negative."""
    gains_db = db_per_octave * np.log2(OCTAVE_CENTRES_HZ / 1000)
    return _apply_octave_gains(signal, rate_hz, gains_db)


def _apply_telephone(signal: np.ndarray, level: None, rate_hz: int, rng: Rng) -> np.ndarray:
    return noise.apply_telephone_band(signal, rate_hz=rate_hz)


def _limit_sampling_rate(
    signal: np.ndarray, max_rate_hz: float, rate_hz: int, rng: Rng
) -> np.ndarray:
    """Downsample to `max_rate_hz`, then upsample to `rate_hz`."""
    if max_rate_hz >= rate_hz:
        return signal
    downsampled = soxr.resample(np.pad(signal, (0, rate_hz // 100)), rate_hz, max_rate_hz)
    return soxr.resample(downsampled, max_rate_hz, rate_hz)[: len(signal)]


def _make_codec_transform(
    codec: str, container: str, codec_rate_hz: int
) -> Callable[..., np.ndarray]:
    def apply_codec(signal: np.ndarray, kbps: float | None, rate_hz: int, rng: Rng) -> np.ndarray:
        return simulate_codec(
            signal,
            rate_hz,
            codec=codec,
            container=container,
            codec_rate_hz=codec_rate_hz,
            kbps=kbps or 0,
        )

    return apply_codec


def _clip_peaks(signal: np.ndarray, overload_db: float, rate_hz: int, rng: Rng) -> np.ndarray:
    """Clip at `overload_db` below the peak, as excessive gain does."""
    limit = np.abs(signal).max() * 10 ** (-overload_db / 20)
    return signal.clip(-limit, limit)


def _truncate_speech(signal: np.ndarray, speech_s: float, rate_hz: int, rng: Rng) -> np.ndarray:
    """Truncate `speech_s` after the onset: the first 0.1 s window that has the mean power."""
    cumulative_energy = np.cumsum(np.square(signal), dtype=float)
    window_size = min(rate_hz // 10, len(signal) - 1)
    window_energy = cumulative_energy[window_size:] - cumulative_energy[: len(signal) - window_size]
    is_active = window_energy >= cumulative_energy[-1] * window_size / len(signal)
    onset = int(is_active.argmax()) + window_size // 2
    return signal[: onset + round(speech_s * rate_hz)]


KINDS = {
    "room": TransformSpec(
        _apply_room,
        "RT60 in seconds, or a path",
        low=0.05,
        high=10,
        parse_path=_parse_response_path,
    ),
    "shoebox": TransformSpec(_apply_shoebox, "RT60 in seconds", low=0.1, high=3),
    "mic": TransformSpec(
        _apply_microphone, "standard deviation of octave gains in dB", low=0, high=30
    ),
    "slope": TransformSpec(_apply_spectral_slope, "dB per octave", low=-24, high=24),
    "telephone": TransformSpec(_apply_telephone),
    "rate": TransformSpec(_limit_sampling_rate, "sampling rate in Hz", low=2000, high=48000),
    "g711": TransformSpec(_make_codec_transform("pcm_mulaw", "wav", 8000)),
    "g711a": TransformSpec(_make_codec_transform("pcm_alaw", "wav", 8000)),
    "opus": TransformSpec(
        _make_codec_transform("libopus", "ogg", 16000), "kbit/s", low=6, high=128
    ),
    "mp3": TransformSpec(
        _make_codec_transform("libmp3lame", "mp3", 16000), "kbit/s", low=8, high=160
    ),
    "clip": TransformSpec(_clip_peaks, "dB below the peak", low=0, high=60),
    "short": TransformSpec(_truncate_speech, "seconds of speech", low=0.1, high=600),
}


def parse_spec(spec: str) -> tuple[Step, ...]:
    """Parse a string such as ``room:0.6+opus:12`` into (name, level) steps. ``direct`` has none."""
    return parse_transforms(spec, KINDS, identity_name="direct", category="channel")


@report_wrong_types
def apply(signal: np.ndarray, spec: str, *, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Pass speech through a channel.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio.
    spec : str
        Steps from `KINDS` with their levels, such as ``room:0.6+opus:12``.
    rate_hz : int
        The sampling rate.
    rng : numpy.random.Generator
        Generates the room and microphone responses.

    Returns
    -------
    float32 ndarray of shape (samples,)
        With the length and power of `signal`, unless ``short`` truncates it.

    Examples
    --------
    >>> speech = wb.load_corpus("demo")[0].audio(rate_hz=16000)
    >>> rng = np.random.default_rng(0)
    >>> output = wb.channels.apply(speech, "room:0.6+g711", rate_hz=16000, rng=rng)
    >>> len(output) == len(speech), round(float(output.std() / speech.std()), 2)
    (True, 1.0)
    """
    signal = np.asarray(signal, np.float32)
    if not signal.any():
        return signal
    for name, level in parse_spec(spec):
        output = KINDS[name].apply(signal, level, rate_hz, rng)
        output_power = noise.compute_power(output)
        if output_power > 0:
            input_power = noise.compute_power(signal[: len(output)])
            output = output * np.float32((input_power / output_power) ** 0.5)
        signal = output
    return signal
