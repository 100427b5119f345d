"""All locators, on synthetic demo faces under known transforms."""

from itertools import chain

import numpy as np
import pytest

from workbench.errors import Unusable, WorkbenchError
from workbench.features.face.alignment import transform_points
from workbench.features.face.detection import detect_viola_jones, locate
from workbench.features.templates import fit_templates
from workbench.utils.parallel import parallel_map


@pytest.fixture(
    scope="module",
    params=[
        "viola-jones",
        pytest.param("template", marks=pytest.mark.integration),
        pytest.param("components", marks=pytest.mark.integration),
    ],
)
def locator(request):
    if request.param == "viola-jones":
        return detect_viola_jones
    if request.param == "template":
        return fit_templates(list(chain.from_iterable(request.getfixturevalue("training_faces"))))
    return request.getfixturevalue("component_detector")


def compute_relative_error(eyes, expected_eyes):
    """Return the largest coordinate error, in inter-eye distances."""
    eye_distance = np.linalg.norm(expected_eyes[1] - expected_eyes[0])
    return np.abs(eyes - expected_eyes).max() / eye_distance


@pytest.mark.parametrize(
    "similarity",
    [
        pytest.param({"scale": 0.7, "shift": (-35, -45), "size": (92, 112)}, id="tight-crop"),
        pytest.param(
            {"scale": 1.8, "degrees": 7, "shift": (200, 90), "size": (512, 384)}, id="rotated"
        ),
        pytest.param({"scale": 8, "shift": (700, 1200), "size": (2000, 2600)}, id="large-image"),
    ],
)
def test_locate_is_equivariant_to_similarity_transforms(
    locator, held_out_images, apply_similarity, similarity
):
    for image in held_out_images[:3]:
        transformed_image, matrix = apply_similarity(image, **similarity)
        expected_eyes = transform_points(locate(image).eyes, matrix)

        face = locate(transformed_image, locator=locator, forced=True)

        assert compute_relative_error(face.eyes, expected_eyes) < 0.15


@pytest.mark.parametrize("shape", [(192, 160), (1, 1), (3, 4000), (40, 900)])
@pytest.mark.parametrize("level_count", [256, 1], ids=["noise", "black"])
def test_locate_raises_on_image_without_face_unless_forced(locator, shape, level_count):
    image = np.random.default_rng(0).integers(0, level_count, shape, dtype=np.uint8)

    with pytest.raises(Unusable, match="no face"):
        locate(image, locator=locator)
    forced_face = locate(image, locator=locator, forced=True)

    assert forced_face.confidence <= 0
    assert np.isfinite(forced_face.eyes).all()


def test_locate_rejects_colour_image():
    with pytest.raises(WorkbenchError, match=r"greyscale uint8 .* got uint8 of shape \(50, 50, 3"):
        locate(np.zeros((50, 50, 3), np.uint8))


def test_locator_is_independent_of_threads_and_call_order(locator, held_out_images):
    def detect_eyes(image):
        return locator(image, None).eyes

    parallel_eyes = parallel_map(detect_eyes, held_out_images[::-1])[::-1]
    sequential_eyes = [detect_eyes(image) for image in held_out_images]

    np.testing.assert_array_equal(parallel_eyes, sequential_eyes)
