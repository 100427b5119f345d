"""Open media files safely, and detect their type from their content."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Literal

lazy import av
lazy import pillow_heif
lazy from PIL import Image

from workbench.cache.memory import memory_cached
from workbench.errors import Unusable, WorkbenchError
from workbench.utils.suffixes import AUDIO_SUFFIXES, IMAGE_SUFFIXES, MEDIA_SUFFIXES, VIDEO_SUFFIXES

MediaType = Literal["audio", "video", "image"]

MAX_DURATION_S = 2 * 3600
MIN_PLACEHOLDER_SIZE = 0x7F000000  # a streaming recorder declares a size of at least this
TRUNCATED_REASON = "the file is truncated"
UNKNOWN_FORMAT_REASON = "format not recognised"

# FFmpeg and Pillow detect formats from content, and both support formats that open other files or
# run other programs.
_ALLOWED_CONTAINER_FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,flv,asf,ogg,"
    "aac,amr,mp3,flac,wav,w64,aiff,caf,au,nistsphere"
)
_ALLOWED_IMAGE_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "TIFF", "WEBP", "GIF", "AVIF", "HEIF")
# In these, an incomplete last packet does not indicate corruption.
_PCM_CONTAINER_FORMATS = ("wav", "w64", "aiff", "caf", "au", "nistsphere")
_ESTIMATED_DURATION_FORMATS = ("mp3", "aac", "aiff")
_HEIF_SIGNATURE = re.compile(rb".{4}ftyp(hei[cxms]|hev[cxms]|avi[fs]|m[is]f1)", re.DOTALL)
_SPHERE_HEADER_BYTES = 1024
_SPHERE_CODING = re.compile(rb"^sample_coding\s+-s\d+\s+([\w,.-]+)", re.MULTILINE)
_ATTACHED_PICTURE_FLAG = 0x400  # FFmpeg's AV_DISPOSITION_ATTACHED_PIC
_WAV_TRAILER_SIGNATURES = (b"ID3", b"TAG", b"LIS", b"APE")  # tags that may follow the RIFF chunk


@cache
def _register_heif_plugin() -> None:
    pillow_heif.register_heif_opener()


def _check_heif_length(path: Path) -> None:
    """Raise `EOFError` if a media data box is truncated. libheif would leave its tiles blank."""
    file_size = path.stat().st_size
    offset = 0
    with path.open("rb") as file:
        while offset < file_size:
            file.seek(offset)
            header = file.read(16)
            box_size = int.from_bytes(header[:4])
            if box_size == 1:  # a 64-bit size follows the type
                box_size = int.from_bytes(header[8:])
            if box_size < 8:  # 0 extends to the end of the file
                return
            offset += box_size
            if header[4:8] == b"mdat" and offset > file_size:
                raise EOFError(TRUNCATED_REASON)


@contextmanager
def open_image(path: Path) -> Iterator[Any]:
    """Open a still image with Pillow. Errors in opening or decoding it become `WorkbenchError`."""
    _check_regular_file(path)
    _register_heif_plugin()
    try:
        with Image.open(path, formats=_ALLOWED_IMAGE_FORMATS) as image:
            if image.format == "HEIF":
                _check_heif_length(path)
            yield image
    except Image.UnidentifiedImageError:
        raise create_decode_error(path, "image", UNKNOWN_FORMAT_REASON) from None
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        RuntimeError,
        Image.DecompressionBombError,
    ) as error:
        raise create_decode_error(path, "image", str(error).strip()) from None


def _has_heif_signature(path: Path) -> bool:
    try:
        _check_regular_file(path)
        with path.open("rb") as file:
            return bool(_HEIF_SIGNATURE.match(file.read(12)))
    except OSError, WorkbenchError:
        return False


def is_still_image(path: Path) -> bool:
    """Return whether `path` is a still image, even a corrupt one."""
    try:
        with open_image(path):
            return True
    except WorkbenchError:
        # FFmpeg would open a HEIF or AVIF file as a video of its first tile.
        return guess_media_type(path) == "image" or _has_heif_signature(path)


def strip_media_suffix(name: str) -> str:
    """Return `name` with forward slashes and without an audio, image or video suffix."""
    name = name.replace("\\", "/")
    stem, _, extension = name.rpartition(".")
    return stem if stem and f".{extension.lower()}" in MEDIA_SUFFIXES else name


def guess_media_type(path: Path) -> MediaType | None:
    """Return the media type that the file name implies. A name of digits is a video frame."""
    suffix = path.suffix.lower()
    if suffix in AUDIO_SUFFIXES:
        return "audio"
    if suffix in VIDEO_SUFFIXES:
        return "video"
    if suffix in IMAGE_SUFFIXES or path.name.isdecimal():
        return "image"
    return None


@memory_cached
def detect_media_type(path: Path) -> MediaType | None:
    """Return the media type of the file's content.

    A corrupt file has the type that its name implies, so that it is later reported as that type.
    """
    if is_still_image(path):
        return "image"
    try:
        with open_container(path) as container:
            if get_video_streams(container):
                return "video"
            return "audio" if container.streams.audio else None
    except WorkbenchError:
        return guess_media_type(path)


def get_video_streams(container: Any) -> list[Any]:
    """Return the video streams, excluding cover art."""
    streams = container.streams.video
    return [stream for stream in streams if not stream.disposition.value & _ATTACHED_PICTURE_FLAG]


def create_decode_error(path: Path, media_type: MediaType, reason: object) -> WorkbenchError:
    """Create the error for an undecodable file. A missing or empty file overrides `reason`."""
    if not path.is_file():
        return WorkbenchError(f"{path}: no such file")
    if not path.stat().st_size:
        reason = "the file is empty"
    return WorkbenchError(f"{path}: cannot be read as {media_type}: {reason}")


def _check_regular_file(path: Path) -> None:
    """Reject anything but a regular file: opening a pipe or a device could block indefinitely."""
    if not path.is_file():
        raise WorkbenchError(f"{path}: no such file")


def check_duration(path: Path, duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise WorkbenchError(
            f"{path}: the duration exceeds the limit of {MAX_DURATION_S // 3600} hours"
        )


def _get_wav_options(path: Path, file: BinaryIO) -> dict[str, str]:
    """Validate a WAV header and return FFmpeg's demuxer options, or none for other formats.

    A recorder that streams or crashes declares a size that is huge, 0 or stale.
    """
    header = file.read(12)
    file_size = path.stat().st_size
    declared_size = int.from_bytes(header[4:8], "little") + 8
    file.seek(min(declared_size, file_size))
    trailer = file.read(4)
    file.seek(0)
    if header[:4] == b"RIFX":  # FFmpeg would decode it with the wrong byte order
        reason = "big-endian WAV (RIFX) is not supported; convert it to little-endian"
        raise create_decode_error(path, "audio", reason)
    if header[:4] + header[8:] != b"RIFFWAVE":
        return {}
    if file_size / 0.99 < declared_size < MIN_PLACEHOLDER_SIZE:
        raise create_decode_error(path, "audio", TRUNCATED_REASON)
    has_trailing_tag = trailer.upper().lstrip(b"\0").startswith(_WAV_TRAILER_SIGNATURES)
    is_size_stale = declared_size < file_size - 1 and not has_trailing_tag
    return {
        "ignore_length": "1" if is_size_stale else "0",
        # FFmpeg would otherwise spend most of its time probing the samples for Dolby formats.
        "max_probe_packets": "1",
        "max_size": "8192",
    }


def _check_sphere_coding(path: Path, file: BinaryIO) -> None:
    """Reject a compressed NIST SPHERE file, except Shorten-coded PCM, which FFmpeg decodes."""
    header = file.read(_SPHERE_HEADER_BYTES)
    file.seek(0)
    match = _SPHERE_CODING.search(header) if header.startswith(b"NIST_1A") else None
    coding = match[1].decode().lower() if match else ""
    if "embedded-" not in coding or coding.startswith("pcm,embedded-shorten"):
        return
    command = (
        "the LDC's `sph2pipe -p -f wav IN.sph OUT.wav`"
        if "shorten" in coding
        else "NIST's `w_decode -o pcm IN.sph OUT.sph`"
    )
    reason = f"SPHERE sample_coding {coding} is not supported; convert it with {command}"
    raise create_decode_error(path, "audio", reason)


@contextmanager
def open_container(path: Path) -> Iterator[Any]:
    """Open audio or video with FFmpeg. Errors in opening or decoding become `WorkbenchError`."""
    _check_regular_file(path)
    try:
        with path.open("rb") as file:
            _check_sphere_coding(path, file)
            options = {"format_whitelist": _ALLOWED_CONTAINER_FORMATS}
            options |= _get_wav_options(path, file)
            with av.open(file, "r", container_options=options) as container:
                if container.format.name not in _ESTIMATED_DURATION_FORMATS:
                    check_duration(path, (container.duration or 0) / av.time_base)
                yield container
    except (av.FFmpegError, OSError) as error:
        media_type: MediaType = "video" if guess_media_type(path) == "video" else "audio"
        raise create_decode_error(path, media_type, error.strerror) from None


def get_first_stream(path: Path, container: Any, media_type: Literal["audio", "video"]) -> Any:
    """Return the first stream of `media_type`. Raise `Unusable` if there is none."""
    streams = container.streams.audio if media_type == "audio" else get_video_streams(container)
    if not streams:
        raise Unusable(f"the file has no {media_type} stream")
    if streams[0].codec_context is None:
        raise WorkbenchError(f"{path}: the {media_type} stream has an unsupported codec")
    return streams[0]


def iter_packets(path: Path, container: Any, stream: Any) -> Iterator[Any]:
    """Yield the non-empty packets of `stream`."""
    for packet in container.demux(stream):
        if packet.is_corrupt and container.format.name not in _PCM_CONTAINER_FORMATS:
            raise WorkbenchError(f"{path}: the file is truncated or corrupt")
        if packet.size:
            yield packet


def decode_packets(stream: Any, packets: Iterable[Any]) -> Iterator[Any]:
    """Yield the decoded frames, and flush the decoder.

    Two invalid packets plus 1% of all are skipped, such as a tag in the middle of an MP3 stream.
    More indicate corruption.
    """
    invalid_count = 0
    for packet_index, packet in enumerate(chain(packets, [None])):
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            invalid_count += 1
            if invalid_count > 2 + packet_index / 100:
                raise
