"""Reproducible encoding of video clips and audio: every run writes the same bytes."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

from .camera import HEIGHT, WIDTH
from .lips import FRAME_RATE_HZ
from .voices import RATE_HZ

AAC_BLOCK_SIZE = 1024  # samples; the encoder pads a partial block with digital silence
_CONTAINER_OPTIONS = {"fflags": "+bitexact"}
# Without cpu-independent, x264 gives different bytes from run to run on some processors.
_H264_OPTIONS = {"crf": "25", "threads": "1", "x264-params": "cpu-independent=1"}


def write_clip(path: Path, frames: Iterable[np.ndarray], signal: np.ndarray) -> None:
    """Write RGB `frames` and mono `signal` as H.264 and AAC in an MP4 container."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=_CONTAINER_OPTIONS) as container:
        container.metadata["comment"] = "synthetic"
        video_stream = container.add_stream("libx264", rate=FRAME_RATE_HZ, options=_H264_OPTIONS)
        video_stream.width = WIDTH
        video_stream.height = HEIGHT
        video_stream.pix_fmt = "yuv420p"
        audio_stream = container.add_stream("aac", rate=RATE_HZ, layout="mono", bit_rate=40_000)
        for frame in frames:
            container.mux(video_stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(video_stream.encode())
        container.mux(audio_stream.encode(_make_audio_frame(signal)) + audio_stream.encode())


def write_audio(path: Path, signal: np.ndarray) -> None:
    """Write mono `signal` as Opus in an Ogg container."""
    with av.open(str(path), "w", container_options=_CONTAINER_OPTIONS) as container:
        audio_stream = container.add_stream("libopus", rate=RATE_HZ, layout="mono", bit_rate=26_000)
        container.mux(audio_stream.encode(_make_audio_frame(signal)) + audio_stream.encode())


def _make_audio_frame(signal: np.ndarray) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(signal[None].astype(np.float32), format="flt", layout="mono")
    frame.sample_rate = RATE_HZ
    frame.pts = 0
    return frame
