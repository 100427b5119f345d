"""Format detection and rejection: HEIF, AVIF, SPHERE and invalid files."""

import os

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

import workbench as wb
from tests.recordings import make_random_frames, truncate_file, write_video
from workbench.corpora.media.audio import read_audio
from workbench.corpora.media.images import read_frames

GRADIENT = np.add.outer(np.arange(192) // 2, np.arange(320) // 2).astype(np.uint8)


def write_photo(path, image_format, orientation=1):
    """Write `GRADIENT`, as a grid of 64-pixel tiles if the format is HEIF."""
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path.parent.mkdir(exist_ok=True)
    image = Image.fromarray(GRADIENT).convert("RGB")
    image.save(path, image_format, quality=95, exif=exif.tobytes(), tile_size=64)
    assert (b"grid" in path.read_bytes()) == (image_format == "HEIF")
    return path


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
@pytest.mark.parametrize("name", ["IMG_1.HEIC", "photo.avif", "photo"])
@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (6, -1)])
def test_load_corpus_decodes_all_tiles_of_photo_and_applies_orientation(
    tmp_path, image_format, name, orientation, quarter_turns
):
    write_photo(tmp_path / "ann" / name, image_format, orientation)
    (sample,) = wb.load_corpus(tmp_path).samples
    assert sample.senses == ("image",)
    expected = np.rot90(GRADIENT, quarter_turns).astype(int)
    np.testing.assert_allclose(sample.frames().images[0], expected, atol=6)


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
def test_read_frames_accepts_generic_heif_brand(tmp_path, image_format):
    path = write_photo(tmp_path / "photo", image_format)
    content = path.read_bytes()
    path.write_bytes(content[:8] + b"mif1" + content[12:])
    assert read_frames((path,)).images[0].shape == GRADIENT.shape


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
@pytest.mark.parametrize("fraction", [0.1, 0.9])
def test_read_frames_rejects_truncated_photo_as_image(tmp_path, image_format, fraction):
    path = truncate_file(write_photo(tmp_path / "photo", image_format), fraction)
    with pytest.raises(wb.WorkbenchError, match="photo: cannot be read as image"):
        read_frames((path,))


def write_sphere(path, coding):
    fields = [
        "NIST_1A",
        "   1024",
        "channel_count -i 1",
        "sample_count -i 800",
        "sample_rate -i 8000",
        "sample_n_bytes -i 1",
        f"sample_coding -s{len(coding)} {coding}",
        "end_head\n",
    ]
    path.write_bytes("\n".join(fields).encode().ljust(1024) + bytes(range(200)) * 4)
    return path


@pytest.mark.parametrize(
    ("coding", "command"),
    [
        ("ulaw,embedded-shorten-v2.00", "sph2pipe -p -f wav"),
        ("mu-law,embedded-shorten-v1.09", "sph2pipe -p -f wav"),
        ("pcm,embedded-wavpack-1.0", "w_decode -o pcm"),
    ],
)
def test_read_audio_suggests_converter_for_unsupported_sphere_coding(tmp_path, coding, command):
    with pytest.raises(wb.WorkbenchError, match=rf"a\.sph: .*{coding}.*{command}"):
        read_audio(write_sphere(tmp_path / "a.sph", coding), rate_hz=8000)


def test_read_audio_decodes_uncompressed_mu_law_sphere(tmp_path):
    assert len(read_audio(write_sphere(tmp_path / "a.sph", "ulaw"), rate_hz=8000)) == 800


def read_media(path):
    return read_frames((path,)) if path.suffix == ".png" else read_audio(path, rate_hz=8000)


@pytest.mark.parametrize("file_name", ["a.wav", "a.m4a", "a.mp4", "a.png"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(b"", "the file is empty", id="empty"),
        pytest.param(b"no media" * 99, "cannot be read", id="invalid"),
        pytest.param(None, "no such file", id="missing"),
    ],
)
def test_decode_error_includes_path_and_reason(tmp_path, file_name, content, message):
    path = tmp_path / file_name
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(wb.WorkbenchError, match=f"{file_name}: .*{message}"):
        read_media(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires named pipes")
def test_read_audio_rejects_named_pipe_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "a.wav")
    with pytest.raises(wb.WorkbenchError, match="no such file"):
        read_audio(tmp_path / "a.wav", rate_hz=8000)


def test_read_frames_rejects_playlist_with_video_suffix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mp4", frames=make_random_frames(1))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(wb.WorkbenchError, match="cannot be read as video"):
        read_frames((tmp_path / "a.mp4",))
