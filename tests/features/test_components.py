import cv2
import numpy as np
import pytest
from scipy.special import log_expit

from workbench.features import components
from workbench.features._kernels.components import extract_patches
from workbench.features.face.alignment import (
    align,
    make_face_to_image_matrix,
    standardise,
    transform_points,
)
from workbench.features.face.detection import locate

EYES = np.array([[40.0, 50], [75, 46]])


def make_noise_image(seed):
    return np.random.default_rng(seed).integers(256, size=(120, 110), dtype=np.uint8)


SYNTHETIC_IMAGES = [
    pytest.param(make_noise_image(2), id="noise"),
    pytest.param(make_noise_image(3) // 50, id="low-contrast"),
    pytest.param(np.full((120, 110), 7, np.uint8), id="constant"),
]


@pytest.fixture(scope="module")
def held_out_eyes(held_out_images):
    return [locate(image).eyes for image in held_out_images]


@pytest.mark.parametrize("image", SYNTHETIC_IMAGES)
def test_extract_region_matches_opencv_equalisation(image):
    equalised = cv2.equalizeHist(align(image, EYES, components.REGION))

    region = components.extract_region(image, EYES)

    np.testing.assert_array_equal(region, np.pad(equalised, 24, "edge"))


@pytest.mark.parametrize("image", SYNTHETIC_IMAGES)
def test_extract_patches_matches_opencv_subpixel_crops(image):
    region = components.extract_region(image, EYES)
    centres = np.random.default_rng(0).uniform(20, 80, (14, 2))
    expected = [
        standardise(cv2.getRectSubPix(region, shape[::-1].tolist(), centre.tolist()))
        for shape, centre in zip(components.COMPONENT_SHAPES, centres, strict=True)
    ]

    patches = extract_patches(region, centres, components.COMPONENT_SHAPES)

    np.testing.assert_allclose(patches, np.concatenate(expected), atol=2e-3)


def test_component_counts_match_paper():
    assert len(components.COMPONENTS) == 14
    assert len(components.RECOGNITION_COMPONENTS) == 10


@pytest.mark.integration
def test_detector_accepts_held_out_faces(component_detector, held_out_images):
    is_accepted = [component_detector(image).confidence > 0 for image in held_out_images]

    assert np.mean(is_accepted) > 0.8


@pytest.mark.integration
@pytest.mark.parametrize(
    "corners",
    [
        pytest.param([[-1, -0.3], [1, 0.3]], id="eyes"),
        pytest.param([[-1, 0.55], [1, 1.6]], id="lower-face"),
        pytest.param([[0, -0.6], [1.2, 1.6]], id="right-half"),
    ],
)
def test_detector_rejects_occluded_faces(
    component_detector, held_out_images, held_out_eyes, corners
):
    is_accepted = []
    for image, eyes in zip(held_out_images, held_out_eyes, strict=True):
        box = transform_points(np.array(corners), make_face_to_image_matrix(eyes)).astype(int)
        occluded_image = cv2.rectangle(image.copy(), *box.tolist(), 90, cv2.FILLED)
        is_accepted.append(component_detector(occluded_image).confidence > 0)

    assert sum(is_accepted) <= 1


@pytest.mark.integration
def test_search_maximises_second_level_output(component_detector, held_out_images):
    image = held_out_images[0]
    eyes = component_detector(image).eyes + 2
    classifiers = component_detector.classifiers
    posterior_weights, displacement_weights = component_detector.geometry
    region = components.extract_region(image, eyes)
    expected_centres = components.convert_to_region_pixels(classifiers.expected_positions).round()
    displacements = np.array(list(np.ndindex(9, 9))) - 4
    squared_displacements = (displacements**2).sum(axis=1) / 16
    expected_output = 0
    for k, component in enumerate(components.COMPONENTS.values()):
        crops = [
            cv2.getRectSubPix(region, (component.columns, component.rows), centre)
            for centre in (expected_centres[k] + displacements).tolist()
        ]
        responses = standardise(np.stack(crops)) @ classifiers.weights[k].ravel()
        log_posteriors = log_expit(responses + classifiers.offsets[k])
        expected_output += max(
            posterior_weights[k] * log_posteriors - displacement_weights[k] * squared_displacements
        )

    _, evidence = classifiers.search(image, eyes, displacement_weights / posterior_weights)

    output = (component_detector.geometry * evidence).sum()
    assert output == pytest.approx(expected_output, abs=1e-3)


@pytest.mark.integration
def test_extract_component_vector_has_unit_length(component_detector, held_out_images):
    image = held_out_images[0]
    eyes = component_detector(image).eyes

    vector = components.extract_component_vector(
        image, eyes, component_detector.locate_components(image, eyes)
    )

    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)
