"""Generate small audio, image and video files for tests. Each `seed` gives different content."""

from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import soundfile
from PIL import Image


def _create_parent_directory(path):
    path.parent.mkdir(parents=True, exist_ok=True)


def make_tone(frequency_hz, *, rate_hz=8000, duration_s=0.5):
    """Return a sine wave of amplitude 0.3."""
    sample_indices = np.arange(round(duration_s * rate_hz))
    return 0.3 * np.sin(2 * np.pi * frequency_hz * sample_indices / rate_hz)


def make_white_noise(seed, sample_count=4000):
    """Return white noise as int16."""
    return np.random.default_rng(seed).normal(0, 2000, sample_count).astype(np.int16)


def make_random_frames(seed, frame_count=5):
    """Return (frames, 32, 48) uint8 noise."""
    return np.random.default_rng(seed).integers(0, 256, (frame_count, 32, 48), np.uint8)


def write_audio(path, content, *, rate_hz=8000, **options):
    """Write an audio file and return `path`. `content` is the samples, or a seed for noise."""
    samples = make_white_noise(content) if isinstance(content, int) else content
    _create_parent_directory(path)
    soundfile.write(path, samples, rate_hz, **options)
    return path


def write_image(path, content, **options):
    """Write an image file and return `path`. `content` is the pixels, or a seed for noise."""
    pixels = content
    if isinstance(content, int):
        pixels = np.random.default_rng(content).integers(0, 256, (12, 16), np.uint8)
    _create_parent_directory(path)
    Image.fromarray(pixels).save(path, **options)
    return path


def _mux_audio(container, stream, samples, rate_hz):
    frame = av.AudioFrame.from_ndarray(np.float32([samples]), "fltp", "mono")
    frame.rate = rate_hz
    frame.pts = 0
    container.mux([*stream.encode(frame), *stream.encode(None)])


def _mux_video(container, stream, images, first_pts):
    for pts, image in enumerate(images, first_pts):
        frame = av.VideoFrame.from_ndarray(image, "gray")
        frame.pts = pts
        frame.time_base = Fraction(1, 25)
        container.mux(stream.encode(frame))
    container.mux(stream.encode(None))


def write_video(path, *, frames=(), samples=None, options=None, first_pts=0, configure_stream=None):
    """Write greyscale (rows, columns) `frames` at 25 fps, and float `samples` at 16 kHz.

    Frames with a negative timestamp, counted from `first_pts`, are not displayed.
    `configure_stream` is called with the video stream before encoding.
    """
    _create_parent_directory(path)
    with av.open(str(path), "w", options=options) as container:
        if len(frames):
            video_stream = container.add_stream("mpeg4", 25, options={"qmin": "1", "qmax": "2"})
            video_stream.codec_context.height, video_stream.codec_context.width = frames[0].shape
            if configure_stream:
                configure_stream(video_stream)
        if samples is not None:
            audio_stream = container.add_stream("aac", 16000, layout="mono")
            _mux_audio(container, audio_stream, samples, rate_hz=16000)
        if len(frames):
            _mux_video(container, video_stream, frames, first_pts=first_pts)
    return path


def write_streamed_audio(path, samples, *, container_format, codec, rate_hz=48000, **options):
    """Write audio as to a pipe, where the muxer cannot seek back to update the header."""
    with path.open("wb") as file:
        unseekable_file = SimpleNamespace(write=file.write)
        with av.open(unseekable_file, "w", container_format) as container:
            stream = container.add_stream(codec, rate_hz, layout="mono", options=options)
            _mux_audio(container, stream, samples, rate_hz=rate_hz)
    return path


def truncate_file(path, fraction=0.5):
    """Truncate a file to `fraction` of its size and return `path`."""
    content = path.read_bytes()
    path.write_bytes(content[: int(fraction * len(content))])
    return path
