"""Search an image for the cases that `detection` does not handle: several faces, or head roll."""

from collections.abc import Sequence

import cv2
import numpy as np

from workbench.features._kernels.warp import warp_affine
from workbench.features.face.alignment import (
    CANONICAL_EYES,
    make_face_to_image_matrix,
    transform_points,
)
from workbench.features.face.detection import (
    LARGE_FACE_LEVELS,
    MIN_IMAGE_SIZE,
    Face,
    SearchLevel,
    find_eyes,
    iter_candidates,
    refine_detection,
)

_MIN_FACE_CONFIDENCE = 0.3  # no non-face texture reaches this
_MIN_UPRIGHT_CONFIDENCE = 0.5  # no face reaches this in the wrong orientation
_MIN_FACE_SEPARATION = 1.5  # in inter-eye distances
_MAX_UPRIGHT_DEGREES = 7
# The cascade tolerates a roll of about 12 degrees in either direction.
_SEARCH_ANGLES_DEGREES = (22, -22, 45, -45, 90, -90, 68, -68, 180)
_SEARCH_IMAGE_SIZE = 128

SPARSE_LEVELS = tuple(
    SearchLevel(shorter_side, max_face_size=36, size_step=1.3) for shorter_side in (26, 58, 128)
)
"""The range of `LARGE_FACE_LEVELS` at under half the cost, for scans that usually find nothing."""


def compute_face_distance(first: Face, second: Face) -> float:
    """Return the distance between two faces, in inter-eye distances of the larger one."""
    eye_distance = max(np.hypot(*(face.eyes[1] - face.eyes[0])) for face in (first, second))
    return float(np.hypot(*(first.eyes - second.eyes).mean(axis=0)) / eye_distance)


def select_clear_faces(candidates: Sequence[Face]) -> list[Face]:
    """Return the `candidates` that are too confident to be another texture."""
    return [face for face in candidates if face.confidence > _MIN_FACE_CONFIDENCE]


def detect_candidates(image: np.ndarray) -> list[Face]:
    """Return possible upright faces down to a sixth of the shorter side, large ones first."""
    candidates: list[Face] = []
    for eyes in iter_candidates(image, levels=LARGE_FACE_LEVELS):
        distances = [
            compute_face_distance(Face(eyes, 0), face) for face in select_clear_faces(candidates)
        ]
        is_new = min(distances, default=np.inf) > _MIN_FACE_SEPARATION
        if is_new and (candidate := refine_detection(image, eyes)):
            candidates.append(candidate)
    return candidates


def detect_all_faces(image: np.ndarray) -> list[Face]:
    """Return the clear faces among `detect_candidates`, with approximate eyes."""
    return select_clear_faces(detect_candidates(image))


def rotate_image(image: np.ndarray, degrees: float) -> tuple[np.ndarray, np.ndarray]:
    """Rotate `image` clockwise without cropping it.

    Return the rotated image, and the (3, 3) matrix from its pixels to those of `image`.
    """
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    rotation = np.array([[cos, sin], [-sin, cos]])
    size = np.array(image.shape[::-1])
    rotated_size = np.rint(np.abs(rotation) @ size).astype(int)
    translation = (size - 1 - rotation @ (rotated_size - 1)) / 2
    to_source = np.vstack([np.column_stack([rotation, translation]), [0, 0, 1]])
    return warp_affine(image, to_source, tuple(rotated_size.tolist())), to_source


def _compute_roll_degrees(eyes: np.ndarray) -> float:
    dx, dy = eyes[1] - eyes[0]
    return float(np.degrees(np.arctan2(-dy, dx)))


def _refine_roll(image: np.ndarray, eyes: np.ndarray) -> Face:
    """Return the best `refine_detection` of `eyes` rotated by 0 or ±12 degrees about the face."""
    best_face = Face(eyes, 0.0)
    for angle in np.radians([0, -12, 12]):
        cos = np.cos(angle)
        sin = np.sin(angle)
        # The centre of rotation is (0, 0.45) in face coordinates.
        rotation = np.array([[cos, -sin, 0.45 * sin], [sin, cos, 0.45 * (1 - cos)], [0, 0, 1]])
        face = refine_detection(
            image, transform_points(CANONICAL_EYES, make_face_to_image_matrix(eyes) @ rotation)
        )
        if face and face.confidence > best_face.confidence:
            best_face = face
    return best_face


def _search_rotations(image: np.ndarray, best_face: Face) -> Face:
    """Return the most confident of `best_face` and the faces in rotated copies of `image`."""
    scale = min(1.0, _SEARCH_IMAGE_SIZE / min(image.shape))
    search_image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for degrees in _SEARCH_ANGLES_DEGREES:
        if best_face.confidence > _MIN_UPRIGHT_CONFIDENCE:
            break
        rotated_image, to_search_image = rotate_image(search_image, degrees)
        for eyes in iter_candidates(rotated_image, levels=SPARSE_LEVELS):
            face = _refine_roll(
                image, (transform_points(eyes, to_search_image) + 0.5) / scale - 0.5
            )
            if face.confidence > max(best_face.confidence, _MIN_FACE_CONFIDENCE):
                best_face = face
                break
    return best_face


def estimate_roll(image: np.ndarray, upright_faces: Sequence[Face]) -> float:
    """Estimate the main face's anticlockwise roll in degrees, or 0 if it is nearly upright.

    `upright_faces` is the result of `detect_all_faces`. Without a confident one, other angles are
    tried.
    """
    best_face = upright_faces[0] if upright_faces else Face(CANONICAL_EYES, 0.0)
    if best_face.confidence > _MIN_UPRIGHT_CONFIDENCE:
        roll_degrees = _compute_roll_degrees(find_eyes(image, best_face.eyes))
        if abs(roll_degrees) < _MAX_UPRIGHT_DEGREES:
            return 0.0
    if min(image.shape) < MIN_IMAGE_SIZE:
        return 0.0
    best_face = _search_rotations(image, best_face)
    if not best_face.confidence:
        return 0.0
    eyes = _refine_roll(image, best_face.eyes).eyes
    for _ in range(3):
        eyes = find_eyes(image, eyes)
    roll_degrees = _compute_roll_degrees(eyes)
    return roll_degrees if abs(roll_degrees) > _MAX_UPRIGHT_DEGREES else 0.0
