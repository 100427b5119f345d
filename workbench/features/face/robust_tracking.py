"""Track a face through a few frames despite poor illumination and any roll angle.

Only the middle frame is searched exhaustively. What it shows limits the search in the others.
"""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from workbench.features.face.alignment import transform_points
from workbench.features.face.detection import (
    LARGE_FACE_LEVELS,
    Face,
    Locator,
    SearchLevel,
    detect_viola_jones,
)
from workbench.features.face.roll_search import (
    SPARSE_LEVELS,
    detect_candidates,
    estimate_roll,
    rotate_image,
    select_clear_faces,
)
from workbench.features.face.tracking import Track, track

# From a sixth to a twentieth of the shorter side.
_SMALL_FACE_LEVELS = (
    SearchLevel(shorter_side=182, max_face_size=36, max_scale=0.5, size_step=1.3),
    SearchLevel(shorter_side=400, max_face_size=36, max_scale=1.1, size_step=1.3),
)


def _create_locator(middle_image: np.ndarray, candidates: list[Face]) -> Locator:
    """Return the locator for a clip whose `middle_image` has these large `candidates`."""
    if select_clear_faces(candidates):
        return partial(detect_viola_jones, levels=LARGE_FACE_LEVELS)
    small_face = detect_viola_jones(middle_image, levels=_SMALL_FACE_LEVELS)
    all_candidates = filter(None, [*candidates, small_face])
    best_candidate = max(all_candidates, key=lambda face: face.confidence, default=None)

    def locate_near_candidate(image: np.ndarray, near: Face | None) -> Face | None:
        return detect_viola_jones(image, near or best_candidate, levels=SPARSE_LEVELS)

    return locate_near_candidate


def track_robustly(frames: Sequence[np.ndarray]) -> tuple[Track, int]:
    """Return the forced track after equalisation and roll correction, and the number of faces."""
    images = list(map(cv2.createCLAHE(3, (4, 4)).apply, frames))
    middle_index = len(images) // 2
    candidates = detect_candidates(images[middle_index])
    roll_degrees = estimate_roll(images[middle_index], select_clear_faces(candidates))
    to_original = np.eye(3)
    if roll_degrees:
        rotations = [rotate_image(image, roll_degrees) for image in images]
        images = [image for image, _ in rotations]
        _, to_original = rotations[0]
        candidates = detect_candidates(images[middle_index])
    locator = _create_locator(images[middle_index], candidates)
    upright_track = track(images, locator=locator, forced=True)
    eyes = transform_points(upright_track.eyes, to_original)
    return Track(eyes, upright_track.confidence), len(select_clear_faces(candidates))
