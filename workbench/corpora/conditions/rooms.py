"""Simulated room impulse responses: a statistical model, and an image-source model of a box."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import soxr
lazy from scipy import fft

from workbench.corpora.conditions.impulse_responses import count_lead_samples
from workbench.utils.type_checks import report_wrong_types

OCTAVE_CENTRES_HZ = 125 * 2.0 ** np.arange(8)
SPEED_OF_SOUND_M_PER_S = 343

_ROOM_RATE_HZ = 48000
# One per octave. Air and walls absorb high frequencies.
_RELATIVE_DECAY_TIMES = (1.15, 1.1, 1.0, 1.0, 0.9, 0.75, 0.5, 0.3)
_REFERENCE_OCTAVE_INDEX = 2  # 500 Hz
_CRITICAL_RT60_S = 0.3  # the reverberation time at which direct and reverberant energy are equal
_FIRST_REFLECTION_S = 0.003

_MIN_SIZE_M = (3, 3, 2.4)
_MAX_SIZE_M = (10, 8, 4)
_MIN_WALL_DISTANCE_M = 0.5
_TALKER_HEIGHTS_M = (1.1, 1.8)
_MICROPHONE_HEIGHTS_M = (0.7, 1.8)
_MIN_TALKER_DISTANCE_M = 0.5
_LOG_DECAY_TIME_STDS = (0.25, 0.2, 0, 0, 0.1, 0.15, 0.15, 0.15)  # per octave, between rooms
# The talker's gain at an angle θ off axis is 1 - a + a cos θ, with one a per octave. Behind the
# head, that is -2 dB at 125 Hz and -20 dB at 16 kHz.
_DIRECTIVITIES = np.linspace(0.1, 0.45, len(OCTAVE_CENTRES_HZ))
_EARLY_DURATION_S = 0.05  # after the direct sound; later reflections are modelled as noise


def _compute_octave_weights(fft_size: int) -> np.ndarray:
    """Return (octaves, frequencies) weights that sum to 1 at each frequency."""
    log_frequencies = np.log2(np.maximum(fft.rfftfreq(fft_size, 1 / _ROOM_RATE_HZ), 1))
    band_weights = [
        np.interp(log_frequencies, np.log2(OCTAVE_CENTRES_HZ), one_hot)
        for one_hot in np.eye(len(OCTAVE_CENTRES_HZ))
    ]
    return np.array(band_weights, np.float32)


@cache
def _compute_octave_envelopes(rt60_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each octave's weight at each frequency, and its amplitude at each time."""
    fft_size = fft.next_fast_len(round(1.2 * rt60_s * _ROOM_RATE_HZ), real=True)
    time_s = np.arange(fft_size) / _ROOM_RATE_HZ
    decay_times_s = rt60_s * np.array(_RELATIVE_DECAY_TIMES)
    decays = 1000.0 ** -(time_s / decay_times_s[:, None]) * (time_s > _FIRST_REFLECTION_S)
    return _compute_octave_weights(fft_size), decays.astype(np.float32)


@report_wrong_types
def generate_room_response(rt60_s: float, *, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Generate a room impulse response: the direct sound, then exponentially decaying noise.

    High frequencies decay fastest. The talker's distance is fixed, so the direct-to-reverberant
    ratio (DRR) falls as `rt60_s` rises: it is 0 dB at 0.3 s, and -4 dB at 0.8 s.

    Parameters
    ----------
    rt60_s : float
        The reverberation time from 500 Hz to 1 kHz, in which the level decays by 60 dB.
    rate_hz : int
        The sampling rate. The same `rng` state gives the same room at any rate.
    rng : numpy.random.Generator
        Generates the reflections.

    Returns
    -------
    ndarray of shape (samples,)
    """
    band_weights, decays = _compute_octave_envelopes(rt60_s)
    sample_count = decays.shape[1]
    noise_spectrum = fft.rfft(rng.standard_normal(sample_count, np.float32))
    octave_noises = fft.irfft(noise_spectrum * band_weights, sample_count)
    tail = np.einsum("ot,ot->t", octave_noises, decays)
    reference_energy = np.square(decays[_REFERENCE_OCTAVE_INDEX]).sum()
    tail *= (rt60_s / _CRITICAL_RT60_S / reference_energy) ** 0.5 * _ROOM_RATE_HZ / rate_hz
    response = soxr.resample(tail, _ROOM_RATE_HZ, rate_hz)
    response[0] += 1
    return response


@dataclass(frozen=True, eq=False)
class Shoebox:
    """A rectangular room with one talker and one omnidirectional microphone.

    The size and the positions are (x, y, z), with a corner at the origin. `talker_axis` is the unit
    vector that the talker faces along, and `decay_times_s` has one RT60 per octave.
    """

    size_m: np.ndarray
    talker_m: np.ndarray
    microphone_m: np.ndarray
    talker_axis: np.ndarray
    decay_times_s: np.ndarray

    @property
    def volume_m3(self) -> float:
        return float(self.size_m.prod())

    @property
    def distance_m(self) -> float:
        """The distance from the talker to the microphone."""
        return float(np.linalg.norm(self.microphone_m - self.talker_m))

    @property
    def reflection_gains(self) -> np.ndarray:
        """Each octave's amplitude gain per reflection, from Eyring's formula."""
        surface_m2 = 2 * (self.volume_m3 / self.size_m).sum()
        mean_free_time_s = 4 * self.volume_m3 / surface_m2 / SPEED_OF_SOUND_M_PER_S
        return 1000.0 ** -(mean_free_time_s / self.decay_times_s)


def _draw_position(
    size_m: np.ndarray, heights_m: tuple[float, float], rng: np.random.Generator
) -> np.ndarray:
    x_m, y_m = rng.uniform(_MIN_WALL_DISTANCE_M, size_m[:2] - _MIN_WALL_DISTANCE_M)
    return np.array([x_m, y_m, rng.uniform(*heights_m)])


def draw_shoebox(rt60_s: float, rng: np.random.Generator) -> Shoebox:
    """Draw a room whose reverberation time from 500 Hz to 1 kHz is `rt60_s`."""
    size_m = rng.uniform(_MIN_SIZE_M, _MAX_SIZE_M)
    talker_m = _draw_position(size_m, _TALKER_HEIGHTS_M, rng)
    microphone_m = talker_m
    while np.linalg.norm(microphone_m - talker_m) < _MIN_TALKER_DISTANCE_M:
        microphone_m = _draw_position(size_m, _MICROPHONE_HEIGHTS_M, rng)
    azimuth = rng.uniform(0, 2 * np.pi)
    return Shoebox(
        size_m=size_m,
        talker_m=talker_m,
        microphone_m=microphone_m,
        talker_axis=np.array([np.cos(azimuth), np.sin(azimuth), 0]),
        decay_times_s=rt60_s * rng.lognormal(np.log(_RELATIVE_DECAY_TIMES), _LOG_DECAY_TIME_STDS),
    )


def trace_early_paths(room: Shoebox) -> tuple[np.ndarray, np.ndarray]:
    """Find the direct path and the early reflections, by the image-source method.

    Return their (paths,) delays in seconds after the direct sound, and (octaves, paths) amplitudes
    relative to the talker's at 1 m on axis.
    """
    max_length_m = room.distance_m + _EARLY_DURATION_S * SPEED_OF_SOUND_M_PER_S
    max_orders = np.ceil(max_length_m / room.size_m).astype(int)
    # Each row is the signed number of reflections along x, y and z.
    orders = np.indices(2 * max_orders + 1).reshape(3, -1).T - max_orders
    mirrored_m = np.where(orders % 2, room.size_m - room.microphone_m, room.microphone_m)
    # Mirroring the microphone, not the talker, gives each path's direction of emission.
    paths_m = orders * room.size_m + mirrored_m - room.talker_m
    lengths_m = np.linalg.norm(paths_m, axis=1)
    is_early = lengths_m < max_length_m
    lengths_m = lengths_m[is_early]
    cosines = paths_m[is_early] @ room.talker_axis / lengths_m
    talker_gains = 1 - np.outer(_DIRECTIVITIES, 1 - cosines)
    wall_gains = room.reflection_gains[:, None] ** np.abs(orders[is_early]).sum(axis=1)
    delays_s = (lengths_m - room.distance_m) / SPEED_OF_SOUND_M_PER_S
    return delays_s, talker_gains * wall_gains / lengths_m


def _compute_tail_envelopes(room: Shoebox, delays_s: np.ndarray) -> np.ndarray:
    """Return the (octaves, samples) RMS amplitude of the diffuse field at `delays_s`.

    In a volume V, 4πc³t²/V paths arrive per second, each with energy 1/(ct)² before absorption.
    """
    power = 4 * np.pi * SPEED_OF_SOUND_M_PER_S / room.volume_m3 / _ROOM_RATE_HZ
    mean_square_gains = (1 - _DIRECTIVITIES) ** 2 + _DIRECTIVITIES**2 / 3  # over all directions
    time_s = delays_s + room.distance_m / SPEED_OF_SOUND_M_PER_S
    decays = np.exp(np.outer(-np.log(1000) / room.decay_times_s, time_s), dtype=np.float32)
    decays *= delays_s >= _EARLY_DURATION_S
    return decays * np.sqrt(power * mean_square_gains[:, None], dtype=np.float32)


def generate_shoebox_response(
    room: Shoebox, *, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    """Generate the impulse response of `room`: early reflections, then a diffuse tail.

    The direct sound is at index ``count_lead_samples(rate_hz)``, as in a measured response.
    """
    lead_count = count_lead_samples(_ROOM_RATE_HZ)
    duration_s = _EARLY_DURATION_S + room.decay_times_s.max()
    fft_size = fft.next_fast_len(lead_count + round(duration_s * _ROOM_RATE_HZ), real=True)
    sample_delays_s = (np.arange(fft_size) - lead_count) / _ROOM_RATE_HZ
    octave_responses = _compute_tail_envelopes(room, sample_delays_s)
    octave_responses *= rng.standard_normal(fft_size, np.float32)
    delays_s, amplitudes = trace_early_paths(room)
    indices = lead_count + np.rint(delays_s * _ROOM_RATE_HZ).astype(int)
    np.add.at(octave_responses.T, indices, amplitudes.T)
    spectrum = (fft.rfft(octave_responses) * _compute_octave_weights(fft_size)).sum(axis=0)
    response = fft.irfft(spectrum, fft_size) * _ROOM_RATE_HZ / rate_hz
    return soxr.resample(response, _ROOM_RATE_HZ, rate_hz)
