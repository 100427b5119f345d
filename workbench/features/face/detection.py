"""Detect a face and its eyes in one image with Viola-Jones cascades.

A *locator* is any function ``(image, near) -> Face | None``, where `near` is None or the face in
the previous frame. A face is represented by its eye positions, as in `alignment`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from workbench.errors import Unusable
from workbench.features.face.alignment import (
    CANONICAL_EYES,
    Window,
    align,
    check_greyscale_image,
    make_face_to_image_matrix,
    transform_points,
)
from workbench.features.face.cascade import detect_boxes


@dataclass(frozen=True, eq=False)
class Face:
    """A detected face, as returned by `locate`.

    Parameters
    ----------
    eyes : ndarray of shape (2, 2)
        Each eye's (x, y) in pixels, with the eye on the image's left first.
    confidence : float
        The locator's score, on a scale specific to that locator. Above 0 means a face.
    """

    eyes: np.ndarray
    confidence: float


Locator = Callable[[np.ndarray, Face | None], Face | None]


class SearchLevel(NamedTuple):
    """One resolution at which the face cascade scans a whole image. Sizes are in pixels.

    `size_step` is the ratio of consecutive face sizes.
    """

    shorter_side: int
    max_face_size: int
    max_scale: float = 2.0
    size_step: float = 1.15


MIN_IMAGE_SIZE = 16
LARGE_FACE_LEVELS = (
    SearchLevel(shorter_side=56, max_face_size=72),
    SearchLevel(shorter_side=128, max_face_size=48),
)
"""They find faces down to a sixth of the image's shorter side."""
_ALL_LEVELS = (*LARGE_FACE_LEVELS, SearchLevel(shorter_side=400, max_face_size=64, max_scale=1.1))
_SEARCH_MARGIN = 8  # a tight crop lacks the context that the cascade expects around a face
_MAX_CANDIDATES_PER_LEVEL = 3
_FACE_CASCADE = "frontalface_alt2"
# The eye positions relative to the centre of a face cascade's box, in units of its size.
_EYE_OFFSETS_IN_BOX = np.array([[-0.165, -0.11], [0.165, -0.11]])
_REFINEMENT_WINDOW = Window(rows=60, columns=60, width=3.75, centre=(0.0, 0.35))
_EYE_WINDOWS = [Window(rows=38, columns=38, width=1.15, centre=(x, 0.0)) for x in (-0.5, 0.5)]
_DETECTION_COUNT_THRESHOLD = 4.5  # non-face textures give up to four detections
_DETECTIONS_PER_CONFIDENCE_UNIT = 30
_EARLY_EXIT_CONFIDENCE = 0.15


def locate(
    image: np.ndarray,
    *,
    locator: Locator | None = None,
    near: Face | None = None,
    forced: bool = False,
) -> Face:
    """Detect the main face in `image`, or raise `Unusable`.

    Parameters
    ----------
    image : uint8 ndarray of shape (rows, columns)
        A greyscale image.
    locator : callable, optional
        A function from ``(image, near)`` to a `Face` or None. The default is Viola-Jones.
    near : Face, optional
        The face in the previous frame, whose position is searched first.
    forced : bool
        If True, return the best candidate whatever its confidence. Without a candidate, return
        the position of `near`, or else that of a centred face, with confidence -inf.

    Returns
    -------
    Face
    """
    check_greyscale_image(image)
    locator = locator or detect_viola_jones
    face = locator(image, near) if min(image.shape) >= MIN_IMAGE_SIZE else None
    if face and (forced or face.confidence > 0):
        return face
    if not forced:
        raise Unusable("no face found")
    if near:
        return Face(near.eyes, -np.inf)
    image_centre = np.array(image.shape[::-1]) / 2
    return Face(image_centre + _EYE_OFFSETS_IN_BOX * min(image.shape), -np.inf)


def detect_viola_jones(
    image: np.ndarray, near: Face | None = None, *, levels: Sequence[SearchLevel] = _ALL_LEVELS
) -> Face | None:
    """Detect a face with the Viola-Jones cascade, large faces first, then refine its eyes.

    The confidence increases with the number of detections in `refine_detection`. A clear frontal
    face scores about 0.8.
    """
    best_face = None
    for eyes in iter_candidates(image, near, levels=levels):
        face = refine_detection(image, eyes)
        if face and (best_face is None or face.confidence > best_face.confidence):
            best_face = face
        if best_face and best_face.confidence > _EARLY_EXIT_CONFIDENCE:
            break
    if best_face is None:
        return None
    return Face(find_eyes(image, best_face.eyes), best_face.confidence)


def find_eyes(image: np.ndarray, expected_eyes: np.ndarray) -> np.ndarray:
    """Return the (2, 2) subpixel eye positions near `expected_eyes`.

    Each is a robust mean of the eye cascade's detections, which down-weights outliers. An
    undetected eye (closed, or behind a reflection) gets the other eye's shift.
    """
    shifts = np.zeros((2, 2))
    total_weights = np.zeros((2, 1))
    for eye_index, window in enumerate(_EYE_WINDOWS):
        x_direction = -1 if eye_index else 1  # mirroring one eye cancels the cascade's bias in x
        crop = align(image, expected_eyes, window)[:, ::x_direction]
        detections = _run_cascade("eye", crop, scale_factor=1.1, min_size=22, max_size=30)
        if not len(detections):
            continue
        offsets = (transform_points(detections[:, :2], window.to_face_matrix) - window.centre) * (
            x_direction,
            1,
        )
        for bandwidth in (0.15, 0.08):  # two mean-shift iterations
            squared_distances = ((offsets - shifts[eye_index]) ** 2).sum(axis=1)
            weights = np.exp(-squared_distances / (2 * bandwidth**2))
            shifts[eye_index] = weights @ offsets / weights.sum()
        total_weights[eye_index] = weights.sum()
    common_shift = (total_weights * shifts).sum(axis=0) / (total_weights.sum() + 0.5)
    shifts = (total_weights * shifts + 0.5 * common_shift) / (total_weights + 0.5)
    return expected_eyes + shifts @ make_face_to_image_matrix(expected_eyes)[:2, :2].T


def _run_cascade(
    name: str, image: np.ndarray, *, scale_factor: float, min_size: int, max_size: int
) -> np.ndarray:
    """Return all ungrouped detections of a cascade, as sorted rows of centre x, centre y, size."""
    boxes = detect_boxes(
        name, image, scale_factor=scale_factor, min_size=min_size, max_size=max_size
    )
    detections = np.array(boxes, float).reshape(-1, 3)
    detections[:, :2] += (detections[:, 2:] - 1) / 2
    return detections


def _resize_image(image: np.ndarray, scale: float) -> np.ndarray:
    """Resize `image` by `scale`, using an image pyramid for large reductions."""
    reduced_image = image
    while reduced_image.shape[0] > 3 * scale * image.shape[0]:
        reduced_image = cv2.pyrDown(reduced_image)
    size = np.round(np.array(image.shape[::-1]) * scale).astype(int)
    return cv2.resize(reduced_image, size.tolist(), interpolation=cv2.INTER_AREA)


def _iter_cluster_means(detections: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the means of the main clusters of `detections`, by decreasing count times size."""
    for _ in range(_MAX_CANDIDATES_PER_LEVEL):
        if not len(detections):
            return
        distances = np.abs(detections[:, None] - detections).max(axis=2) / detections[:, 2:]
        is_neighbour = distances < 0.3
        is_member = is_neighbour[np.argmax(is_neighbour.sum(axis=1) * detections[:, 2])]
        yield detections[is_member].mean(axis=0)
        detections = detections[~is_member]


def iter_candidates(
    image: np.ndarray, near: Face | None = None, *, levels: Sequence[SearchLevel]
) -> Iterator[np.ndarray]:
    """Yield the approximate eyes of candidate faces, most likely first.

    With all levels, the smallest face is a twentieth of the image's shorter side. A face below a
    sixth of it must be at least 18 pixels wide: smaller ones are uninformative, and slow to find.
    """
    if near:
        eye_distance = np.hypot(*(near.eyes[1] - near.eyes[0]))
        yield near.eyes.mean(axis=0) + CANONICAL_EYES * eye_distance
    for level in levels:
        scale = min(
            level.shorter_side / min(image.shape),
            4 * level.shorter_side / max(image.shape),
            level.max_scale,
        )
        if min(image.shape) * scale < 12:
            continue
        search_image = np.pad(_resize_image(image, scale), _SEARCH_MARGIN, mode="edge")
        detections = _run_cascade(
            _FACE_CASCADE,
            search_image,
            scale_factor=level.size_step,
            min_size=20,
            max_size=level.max_face_size,
        )
        for x, y, size in _iter_cluster_means(detections):
            yield (_EYE_OFFSETS_IN_BOX * size + (x, y) - _SEARCH_MARGIN + 0.5) / scale - 0.5


def refine_detection(image: np.ndarray, eyes: np.ndarray) -> Face | None:
    """Run the cascade densely around `eyes`, at a fixed size that makes counts comparable."""
    crop = align(image, eyes, _REFINEMENT_WINDOW)
    detections = _run_cascade(_FACE_CASCADE, crop, scale_factor=1.1, min_size=40, max_size=56)
    if not len(detections):
        return None
    x, y, size = detections.mean(axis=0)
    crop_to_image = make_face_to_image_matrix(eyes) @ _REFINEMENT_WINDOW.to_face_matrix
    refined_eyes = transform_points(_EYE_OFFSETS_IN_BOX * size + (x, y), crop_to_image)
    confidence = (len(detections) - _DETECTION_COUNT_THRESHOLD) / _DETECTIONS_PER_CONFIDENCE_UNIT
    return Face(refined_eyes, confidence)
