"""Aligned face crops of a sample, cached so that all face experts share one detection."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from workbench.cache import disk
from workbench.cache.memory import memory_cached
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.media.images import Frames
from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.experts.base import add_sample_warning, extract_enrolment_features
from workbench.features.components import ComponentDetector
from workbench.features.face.alignment import (
    EYES_AND_NOSE,
    FOREHEAD_TO_CHIN,
    Window,
    align,
)
from workbench.features.face.component_training import fit_detector
from workbench.features.face.detection import Locator, locate
from workbench.features.face.robust_tracking import track_robustly
from workbench.features.face.tracking import Track, follow, track
from workbench.features.templates import AnnotatedImage, fit_templates
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.type_checks import report_wrong_types

LOCATORS = ("viola-jones", "template", "components")
MAX_FRAMES = 8
"""The number of evenly spaced frames sampled from a clip. Adjacent frames add little."""

_ROBUST_SEARCH_FRAMES = 4
_MAX_TRAINING_SUBJECTS = 40
_MAX_TRAINING_SAMPLES_PER_SUBJECT = 6

# "dense" runs the locator on every frame. "sparse" detects in some frames and tracks between them.
# "robust" is "dense" after correcting illumination and roll.
SearchMode = Literal["dense", "sparse", "robust"]


@dataclass(frozen=True, eq=False)
class AlignedFaces:
    """Aligned uint8 windows (n, rows, columns), with their times and detector confidences (n,).

    `n_faces` is the number of candidate faces in the image. Only the robust search counts them.
    """

    windows: np.ndarray
    times_s: np.ndarray
    confidence: np.ndarray
    n_faces: int = 1


@report_wrong_types
def aligned_faces(
    sample: Sample,
    window: Window = EYES_AND_NOSE,
    *,
    locator: Locator | None = None,
    limit: int = MAX_FRAMES,
    forced: bool = False,
) -> AlignedFaces:
    """Crop a sample's faces, normalised for roll and scale. Frames without a face are excluded.

    Parameters
    ----------
    sample : Sample
        An image or a video clip.
    window : Window
        The region to crop. The default is Sanderson & Paliwal's 56 x 64 pixels.
    locator : callable, optional
        The face locator: see `features.locate`.
    limit : int
        The maximum number of evenly spaced frames to process.
    forced : bool
        If no frame has a face, return the best candidate in each instead of raising `Unusable`.

    Returns
    -------
    Faces
        With uint8 `windows` (n, rows, columns), and their `times_s` and `confidence` (n,).
    """
    search_mode: SearchMode = "sparse" if locator is None else "dense"
    return crop_faces(
        sample, window, max_frames=limit, search_mode=search_mode, locator=locator, forced=forced
    )


def crop_faces_robust(sample: Sample, *, forced: bool) -> AlignedFaces:
    """Crop a few frames from forehead to chin, tolerating poor illumination and any roll angle.

    A blank image raises `Unusable` even if `forced` is True.
    """
    faces = crop_faces(
        sample,
        FOREHEAD_TO_CHIN,
        max_frames=_ROBUST_SEARCH_FRAMES,
        search_mode="robust",
        forced=forced,
    )
    if not np.ptp(faces.windows, axis=(1, 2)).any():
        raise Unusable("no face found: the image is blank")
    return faces


def crop_faces(
    sample: Sample,
    window: Window,
    *,
    max_frames: int,
    search_mode: SearchMode,
    locator: Locator | None = None,
    colour: bool = False,
    forced: bool = False,
) -> AlignedFaces:
    """Crop aligned windows from `sample`. Raise `Unusable` if it has no face, unless `forced`."""
    faces = _crop_forced_faces(
        sample.only("image"),
        window,
        max_frames=max_frames,
        search_mode=search_mode,
        locator=locator,
        colour=colour,
    )
    if not forced and not (faces.confidence > 0).any():
        raise Unusable("no face found")
    if faces.n_faces > 1:
        add_sample_warning(
            "several faces detected, expected 1; tracking the most prominent in the first frame"
        )
    return faces


def find_track(
    sample: Sample, frames: Frames, search_mode: SearchMode, locator: Locator | None = None
) -> tuple[Track, int]:
    """Return the track through `frames` of `sample`, and the number of faces found.

    This is all that the disk cache holds of a face: coordinates and confidences, but no pixels.
    """

    def compute_entry() -> disk.Entry:
        face_count = 1
        if search_mode == "dense":
            eye_track = track(frames.images, locator=locator, forced=True)
        elif search_mode == "sparse":
            eye_track = follow(frames.images, frames.times_s)
        else:
            eye_track, face_count = track_robustly(frames.images)
        return vars(eye_track) | {"face_count": np.array(face_count)}

    key_values = (sample, frames.times_s, search_mode, locator)
    entry = disk.load_or_compute("tracks", key_values, compute_entry)
    return Track(entry["eyes"], entry["confidence"]), int(entry["face_count"])


@memory_cached
def _crop_forced_faces(
    sample: Sample,
    window: Window,
    *,
    max_frames: int,
    search_mode: SearchMode,
    locator: Locator | None,
    colour: bool,
) -> AlignedFaces:
    """Crop the frames that have a face or, if none does, the best candidate in every frame."""
    if search_mode == "dense":
        frames, eye_track = get_frames_and_track(sample, locator, max_frames)
        face_count = 1
    else:
        frames = sample.frames(limit=max_frames)
        eye_track, face_count = find_track(sample, frames, search_mode)
    images = sample.frames(limit=max_frames, colour=True).images if colour else frames.images
    indices = np.flatnonzero(eye_track.found)
    if not indices.size:
        indices = np.arange(len(eye_track.eyes))
    return AlignedFaces(
        windows=np.stack([align(images[i], eye_track.eyes[i], window) for i in indices]),
        times_s=frames.times_s[indices],
        confidence=eye_track.confidence[indices],
        n_faces=face_count,
    )


def get_frames_and_track(
    sample: Sample, locator: Locator | None, max_frames: int = MAX_FRAMES
) -> tuple[Frames, Track]:
    """Return a sample's frames and the forced track from running `locator` on each. Cached."""
    sample = sample.only("image")
    return _load_frames(sample, max_frames), _find_dense_track(sample, locator, max_frames)


@memory_cached
def _load_frames(sample: Sample, max_frames: int) -> Frames:
    """Decode the frames. They are cached because each fold's trained locator reads them again."""
    return sample.frames(limit=max_frames)


@memory_cached
def _find_dense_track(sample: Sample, locator: Locator | None, max_frames: int) -> Track:
    eye_track, _ = find_track(sample, _load_frames(sample, max_frames), "dense", locator)
    return eye_track


def check_locator(name: str) -> None:
    if name not in LOCATORS:
        raise WorkbenchError(f"locator must be one of {', '.join(LOCATORS)}, got {name!r}")


def train_locator(name: str, enrolment: Sequence[Sample]) -> Locator | None:
    """Train one of `LOCATORS` on enrolment images that Viola-Jones labels.

    Return None for Viola-Jones itself, which needs no training.
    """
    if name == "components":
        return train_detector(enrolment)
    if name == "template":
        return fit_templates(list(chain(*_collect_training_faces(enrolment))))
    return None


@report_wrong_types
def train_detector(enrolment: Sequence[Sample]) -> ComponentDetector:
    """Train the component-based face detector of Hazen et al., section 2.2.

    Parameters
    ----------
    enrolment : sequence of Sample
        The training images. No other data is used.

    Returns
    -------
    ComponentDetector
        A locator for `features.locate`. `plots.components` draws its detections.
    """
    return _train_cached_detector(tuple(sample.only("image") for sample in enrolment))


@memory_cached
def _train_cached_detector(enrolment: tuple[Sample, ...]) -> ComponentDetector:
    return fit_detector(_collect_training_faces(enrolment))


def _collect_training_faces(enrolment: Sequence[Sample]) -> list[list[AnnotatedImage]]:
    """Return one located face per sample, by subject, for a bounded subset of `enrolment`."""
    samples_by_subject = list(
        group_by_subject(sample.only("image") for sample in enrolment).values()
    )
    training_samples = []
    for subject_index in select_evenly_spaced_indices(
        len(samples_by_subject), _MAX_TRAINING_SUBJECTS
    ):
        samples = samples_by_subject[subject_index]
        indices = select_evenly_spaced_indices(len(samples), _MAX_TRAINING_SAMPLES_PER_SUBJECT)
        training_samples += [samples[i] for i in indices]
    return list(extract_enrolment_features(_locate_first_face, training_samples).values())


@memory_cached
def _locate_first_face(sample: Sample) -> AnnotatedImage:
    for image in _load_frames(sample, MAX_FRAMES).images:
        face = locate(image, forced=True)
        if face.confidence > 0:
            return image, face.eyes
    raise Unusable("no face found")
