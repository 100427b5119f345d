import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from workbench.features._kernels.warp import downscale, warp_affine, warp_antialiased


def make_noise_image(seed, shape):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize("seed", range(5))
def test_warp_matches_bilinear_interpolation_at_32nd_pixel_precision(seed):
    rng = np.random.default_rng(seed)
    image = make_noise_image(seed, (40, 30))
    linear_terms = rng.integers(-1500, 1500, (2, 2))
    translation = rng.integers(0, 30_000, 2)
    to_source = np.column_stack([linear_terms, translation]) / 1024
    rows, columns = np.mgrid[:20, :25]
    source_points = np.tensordot(to_source, [columns, rows, np.ones_like(rows)], axes=1)
    x, y = np.floor(32 * source_points + 0.5) / 32
    expected = map_coordinates(image.astype(float), [y, x], order=1, mode="nearest")

    np.testing.assert_array_equal(warp_affine(image, to_source, (25, 20)), np.floor(expected + 0.5))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (3, 2), (5, 64), (41, 30), (64, 97)])
@pytest.mark.parametrize("level_count", [1, 2])
def test_warp_antialiased_matches_opencv_pyramid(shape, level_count):
    image = make_noise_image(0, shape)
    expected = image
    for _ in range(level_count):
        expected = cv2.pyrDown(expected)

    result = warp_antialiased(image, np.eye(3) * 2**level_count, expected.shape[::-1])

    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("factor", [1, 1.16, 1.747, 2, 2.29, 7.99])
def test_downscale_matches_opencv_area_interpolation(factor):
    image = make_noise_image(1, (57, 76)).astype(np.float32)
    expected = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)

    np.testing.assert_allclose(downscale(image, factor), expected, atol=0.1)
