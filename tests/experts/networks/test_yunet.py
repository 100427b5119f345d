import numpy as np
import pytest

import workbench as wb
from tests.onnx_models import LANDMARK_OFFSETS, MARKER_SIZE, draw_marker, write_yunet_model
from workbench.experts.networks.model_file import ModelFile
from workbench.experts.networks.yunet import detect_faces, select_subject

IMAGE = np.zeros((400, 600, 3), np.uint8)


def make_detections(*faces):
    """Return square detections from (centre x, centre y, width) tuples."""
    rows = [[x - width / 2, y - width / 2, width, width, *[0] * 11] for x, y, width in faces]
    return np.reshape(rows, (-1, 15))


def select_centres(*faces_by_frame):
    detections = [make_detections(*faces) for faces in faces_by_frame]
    selected = select_subject([IMAGE] * len(detections), detections)
    return {index: tuple(face[:2] + face[2:4] / 2) for index, face in selected.items()}


def detect_in_rgb(path, image):
    return detect_faces(ModelFile.load(path), image[..., ::-1].copy(), min_confidence=0.9)


@pytest.mark.parametrize("scale", [1, 5])
def test_detect_faces_returns_original_pixel_coordinates(yunet_path, scale):
    image = np.zeros((480 * scale, 640 * scale, 3), np.uint8)
    draw_marker(image, 160 * scale, 240 * scale, size=8 * scale)
    expected_landmarks = scale * ([164, 244] + MARKER_SIZE * LANDMARK_OFFSETS)

    (face,) = detect_in_rgb(yunet_path, image)

    np.testing.assert_allclose(face[4:], [*expected_landmarks.ravel(), 1], rtol=1e-5)


def test_detect_faces_reports_face_of_both_resolutions_once(yunet_path):
    image = draw_marker(np.zeros((480, 640, 3), np.uint8), 160, 240, size=16)
    np.testing.assert_allclose(detect_in_rgb(yunet_path, image)[:, 2], [MARKER_SIZE], rtol=1e-5)


def test_detect_faces_adds_face_of_lower_resolution(tmp_path):
    path = write_yunet_model(tmp_path / "yunet.onnx", rejects_large_markers=True)
    image = draw_marker(np.zeros((480, 640, 3), np.uint8), 160, 240, size=16)
    np.testing.assert_allclose(detect_in_rgb(path, image)[:, 2], [2 * MARKER_SIZE], rtol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (400, 400)])
def test_detect_faces_returns_no_rows_for_blank_image(yunet_path, shape):
    assert detect_in_rgb(yunet_path, np.zeros((*shape, 3), np.uint8)).shape == (0, 15)


def test_select_subject_prefers_central_face_to_larger_one():
    assert select_centres([(100, 100, 150), (310, 200, 100)]) == {0: (310, 200)}


def test_select_subject_ignores_small_central_face():
    assert select_centres([(300, 200, 30), (100, 100, 150)]) == {0: (100, 100)}


def test_select_subject_keeps_only_face_at_any_position():
    assert select_centres([(60, 60, 90)], [], [(500, 300, 90)]) == {0: (60, 60), 2: (500, 300)}


def test_select_subject_skips_frame_with_only_other_person():
    other = (100, 100, 100)
    selected = select_centres([other], [other, (300, 200, 100)], [(320, 200, 100), other])
    assert selected == {1: (300, 200), 2: (320, 200)}


def test_check_detector_rejects_other_landmark_count(sface_path, tmp_path):
    path = write_yunet_model(tmp_path / "detector.onnx", landmark_count=2)
    with pytest.raises(wb.WorkbenchError, match=r"detector\.onnx: .*'kps_8' has 256 values"):
        wb.experts.sface(sface_path, detector=path)


def test_check_detector_rejects_recogniser(sface_path):
    with pytest.raises(wb.WorkbenchError, match=r"sface\.onnx: .*expected a YuNet"):
        wb.experts.sface(sface_path, detector=sface_path)
