"""Simulate a lossy audio codec by encoding and decoding with FFmpeg."""

from io import BytesIO
from typing import Any

import numpy as np
import soxr
lazy import av
lazy from scipy import fft

from workbench.corpora.media.audio import convert_audio_frame
from workbench.errors import WorkbenchError

_ENCODER_PEAK = 0.7  # of full scale


def _estimate_delay(delayed: np.ndarray, reference: np.ndarray) -> int:
    """Return the lag of `delayed` behind `reference` in samples, by cross-correlation.

    FFmpeg versions differ in how much of a codec's delay they compensate for.
    """
    fft_size = fft.next_fast_len(len(delayed), real=True)
    cross_spectrum = fft.rfft(delayed, fft_size) * fft.rfft(reference, fft_size).conj()
    correlation = fft.irfft(cross_spectrum, fft_size)
    return int(correlation[: len(delayed) - len(reference) + 1].argmax())


def _encode_audio(
    signal: np.ndarray, rate_hz: int, *, codec: str, container: str, kbps: float
) -> bytes:
    frame = av.AudioFrame.from_ndarray(signal[None].astype(np.float32), "flt", "mono")
    frame.rate = rate_hz
    frame.pts = 0
    buffer = BytesIO()
    with av.open(buffer, "w", container) as output:
        stream: Any = output.add_stream(codec, rate_hz, layout="mono", bit_rate=round(1000 * kbps))
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


def _decode_audio(encoded: bytes, container: str) -> tuple[np.ndarray, int]:
    """Return the first channel and its sampling rate in Hz."""
    with av.open(BytesIO(encoded), "r", container) as source:
        frames = list(source.decode(audio=0))
    return np.hstack([convert_audio_frame(frame)[0] for frame in frames]), frames[0].rate


def simulate_codec(
    signal: np.ndarray,
    rate_hz: int,
    *,
    codec: str,
    container: str,
    codec_rate_hz: int,
    kbps: float = 0,
) -> np.ndarray:
    """Encode (samples,) audio at `codec_rate_hz` and decode it, preserving rate, level and timing.

    The encoder's input is scaled to near full scale, as by a phone's automatic gain control.
    """
    if codec not in av.codecs_available:
        raise WorkbenchError(
            f"codec {codec!r} is not available in this FFmpeg build; install a PyAV wheel from PyPI"
        )
    gain = _ENCODER_PEAK / max(float(np.abs(signal).max()), 1e-9)
    padded = np.pad(soxr.resample(signal * gain, rate_hz, codec_rate_hz), (0, codec_rate_hz // 10))
    encoded = _encode_audio(padded, codec_rate_hz, codec=codec, container=container, kbps=kbps)
    decoded, decoded_rate_hz = _decode_audio(encoded, container)
    output = soxr.resample(decoded, decoded_rate_hz, rate_hz) / gain
    delay = _estimate_delay(output, signal)
    return output[delay : delay + len(signal)]
