import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.errors import WorkbenchError
from workbench.features.face.alignment import EYES_AND_NOSE, Window, align, standardise

EYES = np.array([[40.0, 50], [75, 46]])
COLOUR_IMAGE = np.random.default_rng(4).integers(256, size=(120, 110, 3), dtype=np.uint8)
GREY_IMAGE = COLOUR_IMAGE[..., 1]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(eye_distance=st.floats(25, 200), angle=st.floats(-0.7, 0.7))
def test_align_maps_eyes_to_fixed_pixels_at_any_scale_and_rotation(eye_distance, angle):
    eyes = (250.3, 240.6) + np.outer([-0.5, 0.5], [np.cos(angle), np.sin(angle)]) * eye_distance
    y, x = np.ogrid[:500, :500]
    blobs = sum(
        np.exp(-((x - eye_x) ** 2 + (y - eye_y) ** 2) / (0.1 * eye_distance) ** 2)
        for eye_x, eye_y in eyes
    )
    crop_eye_distance = 64 / EYES_AND_NOSE.width
    expected_row = 27.5 - EYES_AND_NOSE.centre[1] * crop_eye_distance
    expected_columns = (31.5 - crop_eye_distance / 2, crop_eye_distance / 2 - 0.5)

    crop = align((255 * blobs).astype(np.uint8), eyes).astype(float)

    assert crop.shape == (56, 64)
    for half, expected_column in zip(np.hsplit(crop, 2), expected_columns, strict=True):
        rows, columns = np.indices(half.shape)
        assert np.average(columns, weights=half) == pytest.approx(expected_column, abs=0.1)
        assert np.average(rows, weights=half) == pytest.approx(expected_row, abs=0.1)


def test_align_does_not_alias_when_downscaling():
    stripes = np.tile(np.array([0, 255], np.uint8), (900, 450))

    assert align(stripes, np.array([[330, 400], [570, 400]])).std() < 1


def test_align_replicates_border_outside_image():
    image = np.full((50, 50), 7, np.uint8)

    assert (align(image, np.array([[-900, -900], [-700, -900]])) == 7).all()


def test_align_processes_colour_channels_independently():
    window = Window(rows=12, columns=10)

    crop = align(COLOUR_IMAGE, EYES, window)

    assert crop.shape == (12, 10, 3)
    np.testing.assert_array_equal(crop[..., 1], align(COLOUR_IMAGE[..., 1], EYES, window))


@pytest.mark.parametrize(
    ("image", "eyes", "message"),
    [
        pytest.param(GREY_IMAGE / 255, EYES, "greyscale uint8 .* got float64", id="float-image"),
        pytest.param(GREY_IMAGE[:0], EYES, "non-empty greyscale uint8", id="empty-image"),
        pytest.param(GREY_IMAGE, EYES * np.nan, "eyes must be finite", id="nan-eyes"),
        pytest.param(GREY_IMAGE, EYES * [[1], [np.inf]], "eyes must be finite", id="infinite-eye"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_align_rejects_invalid_input(image, eyes, message):
    with pytest.raises(WorkbenchError, match=message):
        align(image, eyes)


def test_standardise_removes_brightness_and_contrast():
    image = np.random.default_rng(0).integers(0, 100, (8, 8))

    vectors = standardise(np.stack([image, 2 * image + 30, np.zeros_like(image)]))

    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 1, 0], atol=1e-6)
