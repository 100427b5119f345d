"""Face detection with YuNet, and the selection of the subject among several faces.

A detection is a row of OpenCV's `FaceDetectorYN`, in pixels: the box's x, y, width and height, the
(x, y) of five landmarks, and a confidence.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from workbench.experts.networks.model_file import ModelFile, NetworkType

DETECTION_LENGTH = 15
MAX_IMAGE_SIZE = 640  # a larger image is downscaled to this many pixels on its longer side

_MAX_FACE_SIZE = 300  # the largest face that YuNet was trained on, in pixels
_CLOSE_UP_IMAGE_SIZE = 320
_MIN_SUBJECT_WIDTH_RATIO = 0.5  # relative to the widest face in the image
_STRIDES = (8, 16, 32)
_VALUE_COUNTS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}  # per grid cell, by output
_TEST_SIZE = 64
_DESCRIPTION = "a YuNet ONNX model of 2023 or later, with the outputs 'cls_8' to 'kps_32'"


def _create_detector(contents: np.ndarray) -> cv2.FaceDetectorYN:
    return cv2.FaceDetectorYN.create("onnx", contents, np.empty(0, np.uint8), (1, 1))


_DETECTOR = NetworkType(_DESCRIPTION, _create_detector)
_GRAPH = NetworkType(_DESCRIPTION, cv2.dnn.readNetFromONNX)


def check_detector(model: ModelFile) -> None:
    """Check the size of each output of `model`, which `FaceDetectorYN` reads unchecked."""
    expected_sizes = {
        f"{prefix}_{stride}": value_count * (_TEST_SIZE // stride) ** 2
        for prefix, value_count in _VALUE_COUNTS.items()
        for stride in _STRIDES
    }
    with model.acquire_network(_GRAPH) as network:
        network.setInput(np.zeros((1, 3, _TEST_SIZE, _TEST_SIZE), np.float32))
        outputs = network.forward(list(expected_sizes))
    for (name, expected_size), output in zip(expected_sizes.items(), outputs, strict=True):
        if output.size != expected_size:
            reason = f"{name!r} has {output.size} values instead of {expected_size}"
            raise model.make_graph_error(_GRAPH, reason)


def resize_image(image: np.ndarray, scale: float) -> np.ndarray:
    """Downscale `image` by area averaging. A `scale` of 1 or more returns it unchanged."""
    if scale >= 1:
        return image
    rows, columns = (max(1, round(scale * size)) for size in image.shape[:2])
    return cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)


def map_detections(detections: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Convert `detections` from the pixels of the image `source` to those of its resized copy."""
    scales = np.divide(target.shape[1::-1], source.shape[1::-1])
    factors = np.append(np.tile(scales, DETECTION_LENGTH // 2), 1)
    return (detections * factors).astype(np.float32)


def _compute_centres(detections: np.ndarray) -> np.ndarray:
    return detections[..., :2] + detections[..., 2:4] / 2


def _contains_centre(detections: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Return whether the box of each of `detections` contains the centre of `face`."""
    offsets = np.abs(_compute_centres(detections) - _compute_centres(face))
    return (offsets <= detections[:, 2:4] / 2).all(axis=1)


def _detect_at_size(detector: cv2.FaceDetectorYN, image: np.ndarray, size: int) -> np.ndarray:
    resized = resize_image(image, size / max(image.shape[:2]))
    detector.setInputSize((resized.shape[1], resized.shape[0]))
    _, detections = detector.detect(resized)
    if detections is None:
        return np.empty((0, DETECTION_LENGTH), np.float32)
    return map_detections(detections, resized, image)


def detect_faces(model: ModelFile, image: np.ndarray, *, min_confidence: float) -> np.ndarray:
    """Return the (faces, 15) detections in a BGR `image`.

    An image that can hold a face too large for YuNet is also searched at a lower resolution.
    """
    with model.acquire_network(_DETECTOR) as detector:
        detector.setScoreThreshold(min_confidence)
        detections = _detect_at_size(detector, image, MAX_IMAGE_SIZE)
        if min(image.shape[:2]) <= _MAX_FACE_SIZE or max(image.shape[:2]) <= _CLOSE_UP_IMAGE_SIZE:
            return detections
        close_ups = _detect_at_size(detector, image, _CLOSE_UP_IMAGE_SIZE)
    new_faces = [face for face in close_ups if not _contains_centre(detections, face).any()]
    return np.vstack([detections, *new_faces])


def _select_nearest(detections: np.ndarray, point: np.ndarray) -> np.ndarray:
    return detections[np.linalg.norm(_compute_centres(detections) - point, axis=1).argmin()]


def select_subject(
    images: Sequence[np.ndarray], detections_by_frame: Sequence[np.ndarray]
) -> dict[int, np.ndarray]:
    """Return the subject's detection by frame index, for the frames that show the subject.

    The subject is the most central of the large faces in the first frame that has the most faces.
    If there are several, a frame counts only if it has a face at about the subject's position.
    """
    faces_by_index = {index: faces for index, faces in enumerate(detections_by_frame) if len(faces)}
    if all(len(faces) == 1 for faces in faces_by_index.values()):
        return {index: faces[0] for index, faces in faces_by_index.items()}

    reference_index = max(faces_by_index, key=lambda index: len(faces_by_index[index]))
    candidates = faces_by_index[reference_index]
    widths = candidates[:, 2]
    large_faces = candidates[widths >= _MIN_SUBJECT_WIDTH_RATIO * widths.max()]
    subject = _select_nearest(large_faces, np.divide(images[reference_index].shape[1::-1], 2))
    nearest_faces = {
        index: _select_nearest(faces, _compute_centres(subject))
        for index, faces in faces_by_index.items()
    }
    return {
        index: face
        for index, face in nearest_faces.items()
        if _contains_centre(subject[None], face).item()
    }
