import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

import workbench as wb
from workbench.corpora.conditions import degrade
from workbench.corpora.conditions.degrade import DegradationContext

EYES = np.array([[60.0, 70.0], [100.0, 70.0]])
IMAGE = cv2.resize(np.random.default_rng(0).integers(40, 216, (48, 40), np.uint8), (160, 192))
WHITE_IMAGE = np.full((192, 160), 255, np.uint8)
LEVELS_BY_SEVERITY = {
    "blur": (2, 8, 30),
    "dark": (1, 4, 8),
    "resolution": (20, 8, 3),
    "jpeg": (80, 10, 1),
    "shadow": (1, 3, 6),
    "occlusion": (10, 40, 80),
    "tilt": (0.5, 2, 30),
    "handheld": (30, 60, 100),
}


def measure_distortion(image, spec, eyes=EYES):
    """Return the mean absolute pixel difference that `spec` causes."""
    degraded = degrade.apply(image, spec, DegradationContext(eyes, seed=3))
    return np.abs(degraded.astype(float) - image).mean()


@pytest.mark.parametrize("name", degrade.KINDS)
def test_distortion_increases_with_severity(name):
    distortions = [
        measure_distortion(IMAGE, f"{name}:{level}") for level in LEVELS_BY_SEVERITY[name]
    ]
    assert 0 < distortions[0] < distortions[1] < distortions[2]


@pytest.mark.parametrize("name", degrade.KINDS)
def test_distortion_is_independent_of_image_scale(name):
    spec = f"{name}:{LEVELS_BY_SEVERITY[name][1]}"
    upscaled = cv2.resize(IMAGE, None, fx=3, fy=3)
    expected = measure_distortion(IMAGE, spec)
    assert measure_distortion(upscaled, spec, 3 * EYES + 1) == pytest.approx(expected, rel=0.1)


def test_tilt_by_90_degrees_matches_rot90_about_face_centre():
    rotated = degrade.apply(IMAGE, "tilt:90", DegradationContext(EYES))
    face_region = np.s_[58:119, 50:111]  # a square around (80, 88)
    np.testing.assert_array_equal(rotated[face_region], np.rot90(IMAGE[face_region]))


@pytest.mark.parametrize("percent", [5, 20])
def test_apply_blur_matches_scipy_gaussian_filter(percent):
    expected = gaussian_filter(IMAGE.astype(float), 40 * percent / 100, mode="mirror")
    assert (
        np.abs(degrade.apply_blur(IMAGE, percent, DegradationContext(EYES)) - expected).mean() < 0.6
    )


def measure_underexposed_intensity(scale):
    """Underexpose an upscaled white image by 4 stops, and return linear intensity at scale 1."""
    image = np.full((192 * scale, 160 * scale), 255, np.uint8)
    intensity = (degrade.reduce_exposure(image, 4, DegradationContext(scale * EYES)) / 255) ** 2.2
    return intensity.reshape(192, scale, 160, scale).mean((1, 3))


def test_reduce_exposure_halves_intensity_per_stop():
    assert measure_underexposed_intensity(scale=1).mean() == pytest.approx(1 / 16, rel=0.02)


def test_reduce_exposure_noise_is_independent_of_image_scale():
    expected = measure_underexposed_intensity(scale=1).std()
    assert measure_underexposed_intensity(scale=2).std() == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_add_occlusion_covers_requested_fraction_of_face(seed):
    face = degrade.add_occlusion(WHITE_IMAGE, 30, DegradationContext(EYES, seed))[46:130, 38:122]
    assert (face != 255).mean() == pytest.approx(0.3, abs=0.02)


@given(
    name=st.sampled_from(list(degrade.KINDS)),
    level_fraction=st.floats(0, 1),
    row_count=st.integers(1, 40),
    column_count=st.integers(1, 40),
)
def test_degradation_preserves_shape_dtype_and_input(name, level_fraction, row_count, column_count):
    transform = degrade.KINDS[name]
    level = transform.low + level_fraction * (transform.high - transform.low)
    image = IMAGE[:row_count, :column_count].copy()

    degraded = transform.apply(image, level, DegradationContext(EYES / 8))

    assert degraded.shape == image.shape
    assert degraded.dtype == np.uint8
    np.testing.assert_array_equal(image, IMAGE[:row_count, :column_count])


@pytest.mark.parametrize("spec", ["fog:3", "blur", "blur:x", "blur:-1", "jpeg:0", "dark:nan", ""])
def test_condition_rejects_invalid_degradation(spec):
    with pytest.raises(wb.WorkbenchError, match=repr(spec)):
        wb.Condition(image=spec)


def test_handheld_applies_each_degradation_with_requested_probability():
    outputs = [
        degrade.apply(IMAGE, "handheld:10", DegradationContext(EYES, seed)) for seed in range(300)
    ]
    unchanged_fraction = np.mean([np.array_equal(output, IMAGE) for output in outputs])
    assert unchanged_fraction == pytest.approx(0.9**5, abs=0.07)


@pytest.mark.parametrize("spec", ["handheld:10", "handheld:100"])
def test_handheld_is_deterministic_for_seed(spec):
    first = degrade.apply(IMAGE, spec, DegradationContext(EYES, seed=1))
    second = degrade.apply(IMAGE, spec, DegradationContext(EYES, seed=1))
    np.testing.assert_array_equal(first, second)
