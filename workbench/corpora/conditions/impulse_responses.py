"""Read measured room impulse responses, and reject noise recordings in the same directory."""

import re
from pathlib import Path

import numpy as np
import soxr

from workbench.cache.memory import memory_cached
from workbench.corpora.media.audio import find_audio_files, read_channels
from workbench.errors import WorkbenchError

MAX_RESPONSE_S = 30
_BLOCKS_PER_S = 50
_EARLY_BLOCK_COUNT = 10  # 0.2 s: the direct sound and the early reflections
_MIN_DECAY_DB = 6

# A knock or a bang decays as an impulse response does, so only its name identifies it. OpenSLR 28
# has names such as RVB2014_type1_noise_largeroom1_1.wav and noise-free-sound-0000.wav.
_NOISE_NAME = re.compile(r"(?<![a-z])noises?(?![a-z])", re.IGNORECASE)
_RESPONSE_NAME = re.compile(r"(?<![a-z])(r?ir|impulse)(?![a-z])", re.IGNORECASE)


def count_lead_samples(rate_hz: int) -> int:
    """Return the sample count retained before the direct sound, for the resampler's ringing."""
    return rate_hz // 200


def _has_decay(signal: np.ndarray, rate_hz: int) -> bool:
    """Return whether `signal`, which starts at its onset, is loudest early and then decays."""
    power = np.square(np.trim_zeros(signal, "b"), dtype=float)
    block_starts = np.arange(0, len(power), max(1, rate_hz // _BLOCKS_PER_S))
    block_energies = np.add.reduceat(power, block_starts)
    early_energies, late_energies = np.split(block_energies, [_EARLY_BLOCK_COUNT])
    if not len(late_energies):
        return True
    early_peak = early_energies.max()
    max_late_median = early_peak * 10 ** (-_MIN_DECAY_DB / 10)
    return bool(late_energies.max() <= early_peak and np.median(late_energies) <= max_late_median)


@memory_cached
def _read_response(path: Path, rate_hz: int) -> np.ndarray | str:
    """Return the first channel from just before the direct sound, or the reason for rejection.

    Averaging the channels would comb-filter it.
    """
    channels, native_rate_hz = read_channels(path, max_duration_s=MAX_RESPONSE_S)
    if channels.shape[1] > MAX_RESPONSE_S * native_rate_hz:
        return f"the duration exceeds the limit of {MAX_RESPONSE_S} s for an impulse response"
    magnitude = np.abs(channels[0])
    if not magnitude.any():
        return "the impulse response is silent"
    onset = int((magnitude >= magnitude.max() / 4).argmax())
    if not _has_decay(channels[0, onset:], native_rate_hz):
        return "the signal does not decay, so it is not an impulse response; pass noise as noise="
    response = np.pad(channels[0], count_lead_samples(native_rate_hz))[onset:]
    return soxr.resample(response / magnitude.max(), native_rate_hz, rate_hz)


def _has_noise_name(path: Path) -> bool:
    return bool(_NOISE_NAME.search(path.stem)) and not _RESPONSE_NAME.search(path.stem)


def draw_response(location: str, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return the impulse response in a file, or a random one of those in a directory.

    Any other recording is rejected when it is drawn, since a directory may hold 60,000 files.
    """
    paths = list(find_audio_files(location))
    is_directory = Path(location).expanduser().is_dir()
    message = f"{location}: no such file"
    while paths:
        path = paths.pop(rng.integers(len(paths)))
        if is_directory and _has_noise_name(path):
            result: np.ndarray | str = "the file name indicates a noise recording"
        else:
            result = _read_response(path, rate_hz)
        if not isinstance(result, str):
            return result
        message = f"{path}: {result}"
    if is_directory:
        message = f"directory {location} contains no valid impulse response: {message}"
    raise WorkbenchError(message)
