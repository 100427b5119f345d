"""The cascade kernels give OpenCV's detections."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.features.face.cascade import detect_boxes

CLASSIFIERS = {
    name: cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
    for name in ("frontalface_alt2", "eye")
}


def detect_with_opencv(name, image, *, scale_factor, min_size, max_size):
    boxes = CLASSIFIERS[name].detectMultiScale(
        image, scale_factor, 0, minSize=(min_size, min_size), maxSize=(max_size, max_size)
    )
    return sorted(tuple(box[:3]) for box in np.asarray(boxes).tolist())


@pytest.fixture(scope="module")
def face_images(demo):
    return [sample.frames(limit=1).images[0] for sample in demo.samples[::40]]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_detect_boxes_matches_opencv_on_faces(face_images, name):
    options = {"scale_factor": 1.15, "min_size": 20, "max_size": 150}
    expected = [detect_with_opencv(name, image, **options) for image in face_images]

    assert any(expected)
    assert [detect_boxes(name, image, **options) for image in face_images] == expected


@given(
    name=st.sampled_from(list(CLASSIFIERS)),
    index=st.integers(0, 6),
    size=st.tuples(st.integers(10, 90), st.integers(10, 90)),
    contrast=st.sampled_from([0, 0.3, 1]),
    scale_factor=st.sampled_from([1.1, 1.15, 1.3]),
)
def test_detect_boxes_matches_opencv_at_any_size(
    face_images, name, index, size, contrast, scale_factor
):
    image = (contrast * cv2.resize(face_images[index], size)).astype(np.uint8)
    options = {"scale_factor": scale_factor, "min_size": 20, "max_size": 72}

    assert detect_boxes(name, image, **options) == detect_with_opencv(name, image, **options)


def test_detect_boxes_matches_opencv_when_integral_of_squares_overflows(face_images):
    image = np.pad(face_images[0], ((300, 0), (300, 0)), constant_values=255)
    options = {"scale_factor": 1.1, "min_size": 20, "max_size": 30}
    expected = detect_with_opencv("eye", image, **options)

    assert expected
    assert detect_boxes("eye", image, **options) == expected
