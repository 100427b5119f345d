"""Audio and images held in memory, which the media readers accept in place of a path."""

import hashlib
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from workbench.cache.keys import hash_file
from workbench.corpora.media.containers import MAX_DURATION_S
from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array, convert_to_array

MAX_CHANNEL_COUNT = 2  # so that a batch of recordings is not taken for channels
_MIN_RATE_HZ = 1000  # a lower value is in kHz
_MAX_FLOAT_PEAK = 10  # 20 dB over full scale; a higher peak is on an integer scale
_PCM_TYPES = (np.uint8, np.int16, np.int32)


@dataclass(frozen=True)
class MediaArray:
    """A read-only array that is compared and hashed by the `digest` of its content."""

    values: np.ndarray = field(compare=False, repr=False)
    digest: str = field(init=False)

    _sources = ()  # it refers to no file

    def __post_init__(self) -> None:
        values = np.array(self.values, order="C")  # a copy, since the caller may reuse its buffer
        values.flags.writeable = False
        content_hash = hashlib.sha256(str(values.shape).encode())
        content_hash.update(values)
        vars(self).update(values=values, digest=content_hash.hexdigest())

    @property
    def _identity(self) -> str:
        """The memory cache's key, which must not keep the array allocated."""
        return repr(self)


@dataclass(frozen=True)
class AudioArray(MediaArray):
    """(channels, samples) float32 audio, with full scale at 1."""

    rate_hz: int

    def __str__(self) -> str:
        return "the audio array"


@dataclass(frozen=True)
class ImageArray(MediaArray):
    """A uint8 image, greyscale, RGB or RGBA, with its time from the start of the recording."""

    time_s: float = 0.0


def hash_media(source: Path | MediaArray) -> str:
    """Return the SHA-256 of a file's or an array's content."""
    return source.digest if isinstance(source, MediaArray) else hash_file(source)


def scale_pcm(values: np.ndarray) -> np.ndarray:
    """Convert integer PCM or floating-point audio to float32, with full scale at 1."""
    if values.dtype.kind == "f":
        return values.astype(np.float32, copy=False)
    full_scale = 2.0 ** (8 * values.itemsize - 1)
    offset = 1 if values.dtype.kind == "u" else 0
    return values.astype(np.float32) / full_scale - offset


def is_audio_shape(shape: tuple[int, ...]) -> bool:
    """Return whether `shape` is (samples,), (samples, channels) or (channels, samples)."""
    return len(shape) == 1 or (len(shape) == 2 and min(shape) <= MAX_CHANNEL_COUNT)


def _check_rate(rate_hz: Any) -> int:
    is_integer = isinstance(rate_hz, Real) and float(rate_hz).is_integer()
    if not is_integer or rate_hz < _MIN_RATE_HZ:
        raise WorkbenchError(
            "an audio array requires its sampling rate: rate_hz must be an integer of at least "
            f"{_MIN_RATE_HZ}, got {rate_hz!r}"
        )
    return int(rate_hz)


def _check_amplitude_scale(values: np.ndarray) -> None:
    """Raise an error unless the dtype of `values` determines their full scale."""
    peak = max(float(values.max()), -float(values.min()))
    if values.dtype.kind == "f":
        is_valid = peak <= _MAX_FLOAT_PEAK
    else:
        is_widened_int16 = values.dtype.type is np.int32 and 0 < peak <= 2**15
        is_valid = values.dtype.type in _PCM_TYPES and not is_widened_int16
    if not is_valid:
        raise WorkbenchError(
            "audio must be floats with full scale at 1, or uint8, int16 or int32 PCM, got "
            f"{values.dtype} with a peak of {peak:g}; divide by the full scale, such as 32768"
        )


def create_audio_array(audio: object, rate_hz: object) -> AudioArray:
    """Validate mono or stereo samples, as floats or integer PCM."""
    values = check_array("audio", convert_to_array("audio", audio), ("samples", ...), finite=True)
    if not is_audio_shape(values.shape):
        raise WorkbenchError(
            "audio must have shape (samples,), (samples, channels) or (channels, samples), with "
            f"at most {MAX_CHANNEL_COUNT} channels, got {values.shape}"
        )
    valid_rate_hz = _check_rate(rate_hz)
    _check_amplitude_scale(values)
    channels = np.atleast_2d(values)
    if channels.shape[0] > channels.shape[1]:
        channels = channels.T
    if channels.shape[1] > MAX_DURATION_S * valid_rate_hz:
        raise WorkbenchError(
            f"audio must last at most {MAX_DURATION_S} s, "
            f"got {channels.shape[1] / valid_rate_hz:.0f} s at rate_hz={valid_rate_hz}"
        )
    return AudioArray(scale_pcm(channels), valid_rate_hz)
