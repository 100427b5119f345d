from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.recordings import make_random_frames, make_tone, truncate_file, write_image, write_video
from workbench.corpora.media import images
from workbench.corpora.media.images import read_frames, read_image
from workbench.errors import Unusable, WorkbenchError


def make_corner_marker(shape, size):
    """Return a black image with a white square in its top left corner."""
    image = np.zeros(shape, np.uint8)
    image[:size, :size] = 255
    return image


def make_uniform_frames(grey_levels):
    return [np.full((32, 48), grey_level, np.uint8) for grey_level in grey_levels]


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 16])
@pytest.mark.parametrize(("shape", "colour"), [((20, 30), False), ((20, 30, 3), True)])
def test_read_image_infers_bit_depth_of_16_bit_png(tmp_path, bit_depth, shape, colour):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), pixels << (bit_depth - 8))
    expected = pixels[..., ::-1] if colour else pixels  # OpenCV writes BGR
    np.testing.assert_array_equal(read_image(tmp_path / "a.png", colour=colour), expected)


def test_read_image_scales_16_bit_grey_to_uint8(tmp_path):
    path = write_image(tmp_path / "a.png", np.full((4, 4), 0x8000, np.uint16))
    assert read_image(path)[0, 0] == 128


def test_read_image_converts_rgb_to_luma_unless_colour_is_requested(tmp_path):
    path = write_image(tmp_path / "red.png", np.full((4, 4, 3), (255, 0, 0), np.uint8))
    assert read_image(path)[0, 0] == round(0.299 * 255)
    assert read_image(path, colour=True)[0, 0].tolist() == [255, 0, 0]


def test_read_image_composites_transparency_over_white(tmp_path):
    transparent = np.dstack([*make_random_frames(1, 3), np.zeros((32, 48), np.uint8)])
    assert (read_image(write_image(tmp_path / "a.png", transparent)) == 255).all()


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_read_image_applies_exif_orientation(tmp_path, orientation, quarter_turns):
    pixels = make_corner_marker((16, 32), size=8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    image = read_image(write_image(tmp_path / "a.jpg", pixels, exif=exif))
    np.testing.assert_array_equal(image > 128, np.rot90(pixels, quarter_turns) > 128)


def test_read_image_rejects_truncated_file(tmp_path):
    path = truncate_file(write_image(tmp_path / "a.jpg", make_random_frames(1)[0]), 0.8)
    with pytest.raises(WorkbenchError, match=r"a\.jpg: cannot be read as image"):
        read_image(path)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_read_frames_applies_display_matrix(tmp_path, degrees, is_mirrored):
    pixels = make_corner_marker((32, 48), size=16)
    path = write_video(
        tmp_path / "a.mp4",
        frames=[pixels] * 2,
        configure_stream=lambda stream: stream.set_display_rotation(degrees, hflip=is_mirrored),
    )
    expected = np.rot90(pixels, degrees // 90)
    if is_mirrored:
        expected = np.fliplr(expected)

    (image,) = read_frames((path,), limit=1).images

    np.testing.assert_array_equal(image > 128, expected > 128)


def test_read_frames_corrects_sample_aspect_ratio(tmp_path):
    def set_aspect_ratio(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    frames = make_random_frames(1)
    path = write_video(tmp_path / "a.mp4", frames=frames, configure_stream=set_aspect_ratio)
    assert read_frames((path,)).images[0].shape == (32, 64)


@pytest.mark.parametrize(
    ("options", "expected_indices"), [({"limit": 2}, [12, 16]), ({"first": 3}, [10, 11, 12])]
)
def test_read_frames_skips_frames_with_negative_timestamps(tmp_path, options, expected_indices):
    grey_levels = 10 * np.arange(18) + 20
    path = write_video(tmp_path / "a.mp4", frames=make_uniform_frames(grey_levels), first_pts=-10)
    means = [image.mean() for image in read_frames((path,), **options).images]
    np.testing.assert_allclose(means, grey_levels[expected_indices], atol=3)


@pytest.fixture(params=[".mp4", ".mkv", ".MOV"])
def video_path(request, tmp_path):
    """Write ten frames of grey levels 20, 40, ..., 200, with audio."""
    return write_video(
        tmp_path / f"a{request.param}",
        frames=make_uniform_frames(range(20, 201, 20)),
        samples=make_tone(440, rate_hz=16000),
    )


def test_read_frames_returns_evenly_spaced_frames_with_times(video_path):
    frames = read_frames((video_path,), limit=2)
    np.testing.assert_allclose([image.mean() for image in frames.images], [60, 160], atol=3)
    assert np.diff(frames.times_s) == pytest.approx(0.2)


def test_read_frames_returns_rgb_if_colour_is_requested(video_path):
    assert read_frames((video_path,), first=1, colour=True).images[0].shape == (32, 48, 3)


def test_read_frames_enforces_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_FRAME_BYTES", 4000)
    path = write_video(tmp_path / "a.mp4", frames=make_random_frames(1))
    assert len(read_frames((path,), limit=2).images) == 2
    with pytest.raises(WorkbenchError, match="request fewer frames"):
        read_frames((path,))


def test_read_frames_raises_unusable_without_video_stream(tmp_path):
    path = write_video(tmp_path / "a.mp4", samples=make_tone(440))
    with pytest.raises(Unusable, match="no video stream"):
        read_frames((path,))


@pytest.mark.parametrize("options", [None, {"movflags": "faststart"}])
def test_read_frames_rejects_truncated_video(tmp_path, options):
    path = truncate_file(
        write_video(tmp_path / "a.mp4", frames=make_random_frames(1, 20), options=options)
    )
    with pytest.raises(WorkbenchError, match=r"a\.mp4: "):
        read_frames((path,))


@pytest.mark.parametrize(
    ("frame_numbers", "expected_times_s"), [([1, 26], [0, 1]), ([0, 25], [0, 1]), ([7], [0])]
)
def test_read_frames_derives_times_from_file_numbers(tmp_path, frame_numbers, expected_times_s):
    paths = tuple(write_image(tmp_path / f"{number}.png", 1) for number in frame_numbers)
    assert read_frames(paths).times_s.tolist() == expected_times_s


def test_read_frames_rejects_unsupported_codec(tmp_path):
    path = write_video(tmp_path / "a.mkv", frames=make_random_frames(1))
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4", b"V_OTHER"))
    with pytest.raises(WorkbenchError, match="the video stream has an unsupported codec"):
        read_frames((path,))
