"""Decode video with FFmpeg and still images with Pillow, in their display orientation."""

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
lazy import cv2
lazy from PIL import Image, ImageOps

from workbench.corpora.media.arrays import ImageArray
from workbench.corpora.media.containers import (
    create_decode_error,
    decode_packets,
    get_first_stream,
    is_still_image,
    iter_packets,
    open_container,
    open_image,
)
from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array, convert_to_array
from workbench.utils.arrays import select_evenly_spaced_indices

type ImageSource = Path | ImageArray

MAX_FRAME_BYTES = 4 << 30
DEFAULT_FPS = 25.0  # of a directory of frames, and of a video that declares no frame rate
_MAX_INTERPOLATION_OVERSHOOT = 2  # of a resized image whose full scale is 1
_NO_FRAME_REASON = "no frame can be decoded"


@dataclass(frozen=True, eq=False)
class Frames:
    """Greyscale uint8 (rows, columns) images, with their times from the start of the recording."""

    images: tuple[np.ndarray, ...]
    times_s: np.ndarray


def _convert_to_uint8(values: np.ndarray) -> np.ndarray:
    """Reduce to 8 bits, inferring the bit depth from the maximum value.

    Cameras store 10, 12 or 14 bits in 16-bit files.
    """
    values = np.nan_to_num(values).clip(0)
    if values.dtype.kind == "f" and values.max() <= 1:
        return (255 * values).round().astype(np.uint8)
    bit_depth = max(8, (int(values.max()).bit_length() + 1) // 2 * 2)
    return (values.astype(np.uint32) >> (bit_depth - 8)).astype(np.uint8)


def _read_high_depth_pixels(path: Path, image: Any) -> np.ndarray | None:
    """Return the pixels of an image with over 8 bits per channel, or None for any other.

    OpenCV decodes colour images, since Pillow would retain only the most significant byte.
    """
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if image.tile and ";16" in str(image.tile[0][3]) and image.format in ("PNG", "TIFF"):
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        bgr_pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
        return None if bgr_pixels is None else bgr_pixels[..., ::-1]
    return None


def _convert_to_mode(image: Any, mode: str) -> np.ndarray:
    """Return a Pillow image's pixels in `mode`, with transparency composited over white."""
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return np.array(image.convert(mode))


def create_image_array(name: str, image: Any, time_s: float = 0.0) -> ImageArray:
    """Validate a Pillow image or an array of pixels, given as the parameter `name`."""
    if isinstance(image, Image.Image):
        image = ImageOps.exif_transpose(image)
        if not image.mode.startswith(("I", "F")):
            image = _convert_to_mode(image, "RGB")
    pixels = check_array(name, convert_to_array(name, image), ("rows", "columns", ...), finite=True)
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    if pixels.shape[2:] not in ((), (3,), (4,)):
        raise WorkbenchError(
            f"{name} must have shape (rows, columns), or (rows, columns, 3 or 4) for RGB or RGBA, "
            f"got {pixels.shape}"
        )
    if pixels.min() < 0 or (pixels.max() > 255 and pixels.dtype.type is not np.uint16):
        raise WorkbenchError(
            f"{name} must be uint16, or have values in [0, 1] or [0, 255], "
            f"got {pixels.dtype} from {pixels.min():g} to {pixels.max():g}"
        )
    if pixels.dtype.kind == "f" and 1 < pixels.max() < _MAX_INTERPOLATION_OVERSHOOT:
        pixels = pixels.clip(max=1)
    return ImageArray(pixels if pixels.dtype == np.uint8 else _convert_to_uint8(pixels), time_s)


def read_image(path: ImageSource, *, colour: bool = False) -> np.ndarray:
    """Read a uint8 image: (rows, columns) greyscale, or (rows, columns, 3) RGB with `colour`.

    The EXIF orientation is applied, and transparency is composited over white.
    """
    mode = "RGB" if colour else "L"
    if isinstance(path, ImageArray):
        return _convert_to_mode(Image.fromarray(path.values), mode)
    with open_image(path) as source_image:
        source_image.draft(mode, source_image.size)
        image: Image.Image = source_image
        high_depth_pixels = _read_high_depth_pixels(path, source_image)
        if high_depth_pixels is not None:
            image = Image.fromarray(_convert_to_uint8(high_depth_pixels))
            image.info["exif"] = source_image.getexif().tobytes()
        ImageOps.exif_transpose(image, in_place=True)
        return _convert_to_mode(image, mode)


def _check_memory_limit(path: Path, byte_count: int) -> None:
    if byte_count > MAX_FRAME_BYTES:
        raise WorkbenchError(
            f"{path}: the decoded frames need {byte_count / (1 << 30):.1f} GB, over the limit of "
            f"{MAX_FRAME_BYTES >> 30} GB; request fewer frames or trim the video"
        )


def _convert_video_frame(frame: Any, stream: Any, colour: bool) -> np.ndarray:
    """Convert a PyAV frame to an array with square pixels, and apply its display matrix."""
    width = round(frame.width * min(max(stream.sample_aspect_ratio or 1, 0.25), 4))
    image = frame.to_ndarray(format="rgb24" if colour else "gray", width=width, height=frame.height)
    display_matrix = frame.side_data.get("DISPLAYMATRIX")
    if display_matrix is not None:
        x_to_x, x_to_y, _, y_to_x, y_to_y = struct.unpack_from("=5i", display_matrix)
        x_scale, y_scale = x_to_x, y_to_y
        if abs(x_to_y) > abs(x_to_x):  # a quarter turn
            image = image.swapaxes(0, 1)
            x_scale, y_scale = y_to_x, x_to_y
        if y_scale < 0:
            image = image[::-1]
        if x_scale < 0:
            image = image[:, ::-1]
    return np.ascontiguousarray(image)


def _collect_packets(packets: Iterable[Any], max_frame_count: int | None) -> tuple[list[Any], int]:
    """Return the packets of up to `max_frame_count` displayed frames, and that frame count.

    A video that was trimmed without re-encoding starts with packets that are never displayed.
    """
    collected = []
    frame_count = 0
    for packet in packets:
        collected.append(packet)
        if not packet.is_discard:
            frame_count += 1
        if frame_count == max_frame_count:
            break
    return collected, frame_count


def _read_video_frames(path: Path, *, limit: int | None, first: int | None, colour: bool) -> Frames:
    images = []
    times_s = []
    decoded_count = 0
    with open_container(path) as container:
        stream = get_first_stream(path, container, "video")
        packets, frame_count = _collect_packets(iter_packets(path, container, stream), first)
        selected_indices = set(select_evenly_spaced_indices(frame_count, limit).tolist())
        pixel_count = stream.codec_context.width * stream.codec_context.height
        _check_memory_limit(path, len(selected_indices) * pixel_count * (3 if colour else 1))
        fps = float(stream.average_rate or DEFAULT_FPS)
        start_s = max(container.start_time or 0, 0) / 1e6
        frames = islice(decode_packets(stream, packets), max(selected_indices, default=0) + 1)
        for index, frame in enumerate(frames):
            decoded_count += 1
            if index in selected_indices:
                images.append(_convert_video_frame(frame, stream, colour))
                times_s.append(index / fps if frame.time is None else frame.time - start_s)
    if not decoded_count:
        raise create_decode_error(path, "video", _NO_FRAME_REASON)
    if len(images) < min(len(selected_indices), decoded_count):
        # Some packets, such as the first, produced no frame. Select from those that did.
        all_frames = _read_video_frames(path, limit=None, first=first, colour=colour)
        indices = select_evenly_spaced_indices(len(all_frames.images), limit)
        return Frames(tuple(all_frames.images[i] for i in indices), all_frames.times_s[indices])
    return Frames(tuple(images), np.array(times_s))


def _read_image_sequence(
    paths: tuple[Path, ...], *, limit: int | None, first: int | None, colour: bool
) -> Frames:
    indices = select_evenly_spaced_indices(len(paths[:first]), limit)
    frame_numbers = indices
    if len(paths) > 1 and all(path.stem.isdecimal() for path in paths):
        first_number = min(1, int(paths[0].stem))
        frame_numbers = np.array([int(paths[i].stem) for i in indices]) - first_number
    first_image = read_image(paths[indices[0]], colour=colour)
    _check_memory_limit(paths[0].parent, len(indices) * first_image.nbytes)
    other_images = (read_image(paths[i], colour=colour) for i in indices[1:])
    return Frames((first_image, *other_images), frame_numbers / DEFAULT_FPS)


def hash_video(path: Path, *, packet_count: int) -> bytes:
    """Return the SHA-256 of the first video packets, which is independent of the container.

    One frame is decoded, to check that the video is readable.
    """
    with open_container(path) as container:
        stream = get_first_stream(path, container, "video")
        packets = list(islice(iter_packets(path, container, stream), packet_count))
        if next(decode_packets(stream, packets), None) is None:
            raise create_decode_error(path, "video", _NO_FRAME_REASON)
        return hashlib.sha256(b"".join(packets)).digest()


def read_frames(
    sources: tuple[ImageSource, ...],
    *,
    limit: int | None = None,
    first: int | None = None,
    colour: bool = False,
) -> Frames:
    """Read at most `limit` evenly spaced frames from one video, or from a sequence of images.

    `first` restricts the selection to that many leading frames. Images with numeric names, as in
    VidTIMIT, are numbered from 1 (or from 0) at 25 frames per second. With `colour`, images are
    (rows, columns, 3) RGB.
    """
    arrays = [source for source in sources[:first] if isinstance(source, ImageArray)]
    if arrays:
        selected = [arrays[i] for i in select_evenly_spaced_indices(len(arrays), limit)]
        images = tuple(read_image(array, colour=colour) for array in selected)
        return Frames(images, np.array([array.time_s for array in selected]))
    paths = tuple(source for source in sources if isinstance(source, Path))
    if len(paths) == 1 and not is_still_image(paths[0]):
        return _read_video_frames(paths[0], limit=limit, first=first, colour=colour)
    return _read_image_sequence(paths, limit=limit, first=first, colour=colour)
