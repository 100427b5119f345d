"""Decode audio with FFmpeg."""

from pathlib import Path
from typing import Any

import numpy as np
import soxr

from workbench.cache.memory import memory_cached
from workbench.cache.scan_scope import cached_per_scope
from workbench.corpora.media.arrays import AudioArray, scale_pcm
from workbench.corpora.media.audio_cleanup import clean_signal
from workbench.corpora.media.containers import (
    MAX_DURATION_S,
    MIN_PLACEHOLDER_SIZE,
    TRUNCATED_REASON,
    UNKNOWN_FORMAT_REASON,
    check_duration,
    create_decode_error,
    decode_packets,
    get_first_stream,
    iter_packets,
    open_container,
)
from workbench.errors import WorkbenchError
from workbench.utils.suffixes import AUDIO_SUFFIXES

type AudioSource = Path | AudioArray

_EXACT_LENGTH_FORMATS = ("flac", "aiff", "nistsphere")  # their headers hold the sample count, or 0
_MAX_COVARIANCE_SAMPLES = 500_000
_INVERTED_CORRELATION = -0.3  # with the loudest channel; a lower value means inverted polarity


@cached_per_scope
def find_audio_files(location: str) -> tuple[Path, ...]:
    """Return `location` if it is a file, or else the audio files under it, recursively."""
    root = Path(location).expanduser().resolve()
    if root.is_file():
        return (root,)
    paths = (path for path in root.rglob("[!.]*") if path.suffix.lower() in AUDIO_SUFFIXES)
    return tuple(sorted(paths))


def convert_audio_frame(frame: Any) -> np.ndarray:
    """Convert a PyAV frame to (channels, samples) float32, with full scale at 1."""
    values = frame.to_ndarray()
    if not frame.format.is_planar:
        values = values.reshape(-1, len(frame.layout.channels)).T
    return scale_pcm(values)


def _check_declared_length(path: Path, stream: Any, sample_count: int) -> None:
    """Raise if `sample_count` is over 1% less than the exact count in the file's header."""
    if stream.container.format.name not in _EXACT_LENGTH_FORMATS:
        return
    declared_count = stream.duration or 0
    if sample_count / 0.99 < declared_count < MIN_PLACEHOLDER_SIZE // 16:
        raise create_decode_error(path, "audio", TRUNCATED_REASON)


def _decode_blocks(path: Path, max_duration_s: float) -> tuple[list[np.ndarray], int]:
    """Return (channels, samples) blocks until `max_duration_s` is exceeded, and their rate."""
    blocks: list[np.ndarray] = []
    sample_count = 0
    with open_container(path) as container:
        stream = get_first_stream(path, container, "audio")
        rate_hz = stream.codec_context.sample_rate
        for frame in decode_packets(stream, iter_packets(path, container, stream)):
            block = convert_audio_frame(frame)
            if sample_count and (frame.rate != rate_hz or len(block) != len(blocks[0])):
                time_s = sample_count / rate_hz
                reason = f"the sampling rate or channel count changes at {time_s:.2f} s"
                raise create_decode_error(path, "audio", reason)
            blocks.append(block)
            sample_count += frame.samples
            rate_hz = frame.rate
            if sample_count > max_duration_s * rate_hz:
                break
        else:
            _check_declared_length(path, stream, sample_count)
    if not rate_hz:
        raise create_decode_error(path, "audio", UNKNOWN_FORMAT_REASON)
    check_duration(path, sample_count / rate_hz)
    return blocks, rate_hz


def read_channels(
    path: AudioSource, *, max_duration_s: float = MAX_DURATION_S
) -> tuple[np.ndarray, int]:
    """Return (channels, samples) float32 up to about `max_duration_s`, and the rate in Hz."""
    if isinstance(path, AudioArray):
        return path.values[:, : int(max_duration_s * path.rate_hz) + 1], path.rate_hz
    blocks, rate_hz = _decode_blocks(path, max_duration_s)
    channels = np.hstack(blocks or [np.empty((1, 0), np.float32)])
    if not np.isfinite(channels).all():
        time_s = np.isfinite(channels).all(0).argmin() / rate_hz
        raise WorkbenchError(f"{path}: the sample at {time_s:.2f} s is not a finite number")
    return channels, rate_hz


def downmix_to_mono(channels: np.ndarray) -> np.ndarray:
    """Average the channels, after correcting any with inverted polarity, which would cancel."""
    if len(channels) == 1 or channels.shape[1] < 2:
        return channels[0]
    stride = 1 + channels.shape[1] // _MAX_COVARIANCE_SAMPLES
    covariance = np.cov(channels[:, ::stride])
    stds = np.sqrt(covariance.diagonal())
    loudest_index = covariance.diagonal().argmax()
    is_inverted = covariance[loudest_index] < _INVERTED_CORRELATION * stds * stds[loudest_index]
    signs = np.where(is_inverted, -1, 1)
    return (signs / len(signs)).astype(np.float32) @ channels


@memory_cached
def _read_native_signal(path: AudioSource, channel: int | None) -> tuple[np.ndarray, int]:
    """Return the cleaned mono signal and its rate in Hz. All rates share this one decoding."""
    channels, rate_hz = read_channels(path)
    if channel is not None:
        check_channel(path, channel)
        channels = channels[[channel]]
    return clean_signal(downmix_to_mono(channels), rate_hz=rate_hz), rate_hz


@memory_cached
def _read_resampled_signal(path: AudioSource, channel: int | None, rate_hz: int) -> np.ndarray:
    return soxr.resample(*_read_native_signal(path, channel), rate_hz)


def read_audio(path: AudioSource, *, rate_hz: int, channel: int | None = None) -> np.ndarray:
    """Return `channel`, or the downmix, as (samples,) float32 at `rate_hz` after `clean_signal`."""
    signal, file_rate_hz = _read_native_signal(path, channel)
    return signal if file_rate_hz == rate_hz else _read_resampled_signal(path, channel, rate_hz)


def read_segment(
    path: AudioSource,
    span_s: tuple[float, float] | None,
    *,
    rate_hz: int,
    channel: int | None = None,
) -> np.ndarray:
    """Return the (start, stop) interval `span_s` of `read_audio`, or all of it for None."""
    signal = read_audio(path, rate_hz=rate_hz, channel=channel)
    if span_s is None:
        return signal
    start, stop = (round(min(time_s * rate_hz, len(signal))) for time_s in span_s)
    return signal[start:stop]


def format_location(
    path: AudioSource, span_s: tuple[float, float] | None, channel: int | None
) -> str:
    """Describe the segment that `read_segment` reads, for messages."""
    location = str(path) if channel is None else f"{path} channel {channel}"
    return location if span_s is None else f"{location} from {span_s[0]:g} s"


@memory_cached
def count_channels(path: AudioSource) -> int:
    channels, _ = read_channels(path, max_duration_s=0)
    return len(channels)


def check_channel(path: AudioSource, channel: int) -> None:
    channel_count = count_channels(path)
    if not 0 <= channel < channel_count:
        raise WorkbenchError(
            f"{path}: the channel index must be in [0, {channel_count - 1}], got {channel}"
        )


@memory_cached
def read_native_rate_hz(path: AudioSource) -> int:
    """Return the sampling rate at which the file is stored."""
    _, rate_hz = read_channels(path, max_duration_s=0)
    return rate_hz


@memory_cached
def read_duration_s(path: AudioSource) -> float:
    """Return the duration in the file's header, or decode the file if that is implausible."""
    if isinstance(path, AudioArray):
        return path.values.shape[1] / path.rate_hz
    with open_container(path) as container:
        stream = get_first_stream(path, container, "audio")
        declared_duration_s = float((stream.duration or 0) * stream.time_base)
    if 0 < declared_duration_s < MAX_DURATION_S:
        return declared_duration_s
    channels, rate_hz = read_channels(path)
    return channels.shape[1] / rate_hz
