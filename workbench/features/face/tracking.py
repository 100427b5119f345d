"""Track one face through the frames of a clip: Hazen et al., section 4.

Detections jitter by a few percent of the inter-eye distance, which exceeds the lips' motion
between frames. The frames are therefore registered to each other by their pixels. The detections,
weighted by confidence, determine only the eye positions within the registered face, which smooths
the track without lag.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from workbench.errors import Unusable
from workbench.features.face.alignment import make_face_to_image_matrix, transform_points
from workbench.features.face.detection import Face, Locator, locate
from workbench.features.face.registration import ReferenceFace
from workbench.features.face.roll_search import compute_face_distance, detect_all_faces
from workbench.utils.array_checks import check_array, check_positive

type FrameSequence = Sequence[np.ndarray] | np.ndarray

_DETECTION_INTERVAL_S = 0.5
_JUMP_DISTANCE = 1.5  # in inter-eye distances


@dataclass(frozen=True, eq=False)
class Track:
    """The position of one face in each frame of a clip.

    Parameters
    ----------
    eyes : ndarray of shape (frames, 2, 2)
        Each eye's (x, y) in pixels.
    confidence : ndarray of shape (frames,)
        The locator's score. Above 0 means a face.
    """

    eyes: np.ndarray
    confidence: np.ndarray

    @property
    def found(self) -> np.ndarray:
        """A (frames,) mask that is True where a face was detected."""
        return self.confidence > 0


@dataclass
class _Segment:
    """The frames that are registered to one reference face, and the detections among them."""

    reference: ReferenceFace
    frame_indices: list[int] = field(default_factory=list)
    detections: list[Face] = field(default_factory=list)
    """The detected faces, each in the face coordinates of its frame's registered eyes."""

    def add_detection(self, frame_index: int, face: Face, registered_eyes: np.ndarray) -> None:
        relative_eyes = transform_points(
            face.eyes, np.linalg.inv(make_face_to_image_matrix(registered_eyes))
        )
        self.detections.append(Face(relative_eyes, face.confidence))
        self.frame_indices.append(frame_index)

    def compute_mean_eyes(self) -> np.ndarray:
        """Return the confidence-weighted mean of the detected eyes, in face coordinates."""
        weights = [face.confidence for face in self.detections]
        return np.average([face.eyes for face in self.detections], axis=0, weights=weights)


def track(
    frames: FrameSequence,
    *,
    locator: Locator | None = None,
    detection_interval: int = 1,
    forced: bool = False,
) -> Track:
    """Track one face through a clip, precisely enough for lip features: Hazen et al., section 4.

    Parameters
    ----------
    frames : sequence of uint8 ndarrays of shape (rows, columns)
        A clip's greyscale frames, in order.
    locator : callable, optional
        A function from ``(image, near)`` to a `Face` or None. The default is Viola-Jones.
    detection_interval : int
        The interval between detections, in frames. The locator also runs if registration fails.
    forced : bool
        If True and no frame contains a face, return the best estimate instead of raising
        `Unusable`.

    Returns
    -------
    Track
    """
    check_positive(detection_interval=detection_interval)
    if not len(frames):
        raise Unusable("frames is empty: at least one image is required")
    faces, segments = _register_frames(frames, locator, detection_interval=detection_interval)
    if not segments and not forced:
        raise Unusable("no face found in any frame" if len(frames) > 1 else "no face found")

    eyes = np.stack([face.eyes for face in faces])
    for segment in segments:
        mean_eyes = segment.compute_mean_eyes()
        eyes[segment.frame_indices] = [
            transform_points(mean_eyes, make_face_to_image_matrix(eyes[index]))
            for index in segment.frame_indices
        ]
    confidence = np.array([face.confidence for face in faces])
    return Track(_interpolate_missing_eyes(eyes, np.isfinite(confidence)), confidence)


def _register_frames(
    frames: FrameSequence, locator: Locator | None, detection_interval: int
) -> tuple[list[Face], list[_Segment]]:
    """Return each frame's registered face, and the segments that share a reference face."""
    faces: list[Face] = []
    segments: list[_Segment] = []
    last_face_index = None  # of the latest frame that contains the face
    for index, frame in enumerate(frames):
        previous_face = faces[-1] if faces and faces[-1].confidence > 0 else None
        if previous_face:
            last_face_index = index - 1
        if previous_face and index % detection_interval:
            eyes = segments[-1].reference.register(frame, previous_face.eyes)
            if eyes is not None:
                faces.append(Face(eyes, previous_face.confidence))
                segments[-1].frame_indices.append(index)
                continue

        face = locate(frame, locator=locator, near=previous_face, forced=True)
        if last_face_index is not None and face.confidence > 0:
            last_face = faces[last_face_index]
            if compute_face_distance(face, last_face) > _JUMP_DISTANCE:
                face = _reacquire_face(
                    frame,
                    detected_face=face,
                    last_frame=frames[last_face_index],
                    last_face=last_face,
                    locator=locator,
                )
        if face.confidence > 0:
            eyes = segments[-1].reference.register(frame, face.eyes) if segments else None
            if eyes is None:
                segments.append(_Segment(ReferenceFace(frame, face.eyes)))
                eyes = face.eyes
            segments[-1].add_detection(index, face, eyes)
            face = Face(eyes, face.confidence)
        faces.append(face)
    return faces, segments


def _reacquire_face(
    frame: np.ndarray,
    *,
    detected_face: Face,
    last_frame: np.ndarray,
    last_face: Face,
    locator: Locator | None,
) -> Face:
    """Return the tracked subject's face in `frame`, after a detection far from `last_face`.

    It must be nearer to `last_face` than to any other face in `last_frame`. If no face is, the
    result has the position of `last_face` and a confidence of -inf.
    """

    def compute_displacement(face: Face) -> float:
        return compute_face_distance(face, last_face)

    other_faces = [
        face for face in detect_all_faces(last_frame) if compute_displacement(face) > _JUMP_DISTANCE
    ]
    for candidate in sorted([detected_face, *detect_all_faces(frame)], key=compute_displacement):
        displacement = compute_displacement(candidate)
        if all(displacement < compute_face_distance(candidate, other) for other in other_faces):
            if compute_face_distance(candidate, detected_face) < _JUMP_DISTANCE:
                return detected_face
            refined_face = locate(frame, locator=locator, near=candidate, forced=True)
            if compute_face_distance(candidate, refined_face) < _JUMP_DISTANCE:
                return refined_face
    return Face(last_face.eyes, -np.inf)


def follow(frames: FrameSequence, times_s: np.ndarray) -> Track:
    """Compute a forced `track`, with Viola-Jones twice per second or on alternate frames.

    Parameters
    ----------
    frames : sequence of uint8 ndarrays of shape (rows, columns)
        A clip's greyscale frames, in order.
    times_s : ndarray of shape (frames,)
        Each frame's timestamp.

    Returns
    -------
    Track
    """
    times_s = check_array("times_s", times_s, (len(frames),), allow_empty=True)
    frame_period_s = np.median(np.diff(times_s)) if len(times_s) > 1 else 0
    interval = max(2, round(_DETECTION_INTERVAL_S / frame_period_s)) if frame_period_s > 0 else 1
    max_interval = max(1, len(frames) // 3)
    return track(frames, detection_interval=min(interval, max_interval), forced=True)


def _interpolate_missing_eyes(eyes: np.ndarray, has_candidate: np.ndarray) -> np.ndarray:
    """Interpolate `eyes` linearly over the frames in which the locator found no candidate."""
    if has_candidate.all() or not has_candidate.any():
        return eyes
    indices = np.arange(len(eyes))
    coordinates = eyes[has_candidate].reshape(-1, 4).T
    interpolated = [np.interp(indices, indices[has_candidate], values) for values in coordinates]
    return np.stack(interpolated, axis=1).reshape(-1, 2, 2)
