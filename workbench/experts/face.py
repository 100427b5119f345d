"""Face front ends: eigenfaces, raw pixels for the SVMs, and gradient orientations (HOG)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import NamedTuple, Self

import cv2
import numpy as np

from workbench.cache.memory import memory_cached
from workbench.corpora.sample import Sample
from workbench.errors import EnrolmentError, Unusable, WorkbenchError
from workbench.experts.augmentation import ExampleCollector
from workbench.experts.back_ends.base import fitted_field
from workbench.experts.back_ends.svm import (
    WeightedFrames,
    get_max_vectors_per_subject,
    weight_uniformly,
)
from workbench.experts.base import Examples, FailureToAcquireWarning, extract_enrolment_features
from workbench.experts.face_crops import (
    MAX_FRAMES,
    AlignedFaces,
    aligned_faces,
    check_locator,
    crop_faces_robust,
    get_frames_and_track,
    train_detector,
    train_locator,
)
from workbench.experts.speech import SpeechFeatures
from workbench.features.components import (
    COMPONENTS,
    ComponentDetector,
    compute_component_positions,
    extract_component_vector,
)
from workbench.features.face import hog
from workbench.features.face.alignment import (
    FOREHEAD_TO_CHIN,
    WHOLE_FACE,
    align,
    equalise,
    standardise,
    transform_points,
)
from workbench.features.face.detection import Locator
from workbench.features.pca import Pca, fit_pca
from workbench.features.speech import FRAMES_PER_S
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.parallel import parallel_map

_MAX_PCA_IMAGES = 2000
# Fitting this many costs little more than fitting one, so smaller experts share a cached PCA.
_MIN_PCA_COMPONENTS = 80
_SPEECH_VARIANCE_FLOOR_RATIO = 0.01
_GRID_CELL_PIXELS = 8
_COMPONENT_CELL_PIXELS = 7  # a face component is 2 x 2 cells


@dataclass(frozen=True)
class EigenfaceFeatures:
    """Sanderson & Paliwal, Eq. 13, for each frame that contains a face: (frames, components).

    See `eigenfaces` for the parameters.
    """

    components: int = 40
    locator: str = "viola-jones"
    variance_floor_ratio: float = 0.25
    equalised: bool = True
    forced: bool = False
    max_frames: int = MAX_FRAMES
    trained_locator: Locator | None = fitted_field()
    pca: Pca = fitted_field()
    senses = ("image",)

    def __post_init__(self) -> None:
        check_locator(self.locator)
        if self.components < 1:
            raise WorkbenchError(f"components must be at least 1, got {self.components}")

    def get_aligned_faces(self, sample: Sample) -> AlignedFaces:
        return aligned_faces(
            sample, locator=self.trained_locator, limit=self.max_frames, forced=self.forced
        )

    def vectorise_windows(self, windows: np.ndarray) -> np.ndarray:
        """Convert `windows` (n, 56, 64) to the vectors (n, 3584) of Eq. 8."""
        return standardise(equalise(windows) if self.equalised else windows)

    def fit(self, samples: Sequence[Sample]) -> Self:
        front_end = replace(self, trained_locator=train_locator(self.locator, samples))
        faces_by_subject = extract_enrolment_features(front_end.get_aligned_faces, samples)
        faces_by_sample = tuple(chain(*faces_by_subject.values()))
        fitted_count = max(self.components, _MIN_PCA_COMPONENTS)
        pca = _fit_eigenfaces(faces_by_sample, self.equalised, fitted_count)
        truncated_pca = replace(
            pca, basis=pca.basis[: self.components], variances=pca.variances[: self.components]
        )
        return replace(front_end, pca=truncated_pca)

    @property
    def variance_floor(self) -> tuple[float, ...]:
        return tuple(self.variance_floor_ratio * self.pca.variances)

    def __call__(self, sample: Sample) -> np.ndarray:
        return self.pca.project(self.vectorise_windows(self.get_aligned_faces(sample).windows))


@memory_cached
def _fit_eigenfaces(
    faces_by_sample: tuple[AlignedFaces, ...], equalised: bool, components: int
) -> Pca:
    windows = [window for faces in faces_by_sample for window in faces.windows]
    training_windows = np.stack(
        [windows[i] for i in select_evenly_spaced_indices(len(windows), _MAX_PCA_IMAGES)]
    )
    vectors = EigenfaceFeatures(equalised=equalised).vectorise_windows(training_windows)
    return fit_pca(vectors, components=components)


def get_video_frame_indices(video_times_s: np.ndarray, speech_frame_count: int) -> np.ndarray:
    """Return the index of the latest video frame at each speech frame, or 0 before the first."""
    start_frames = np.round(video_times_s * FRAMES_PER_S)
    started_counts = np.searchsorted(start_frames, np.arange(speech_frame_count), side="right")
    return np.maximum(started_counts - 1, 0)


@dataclass(frozen=True)
class JointFeatures:
    """Feature concatenation: Sanderson & Paliwal, section 4.1.

    Each speech frame that the VAD retains is concatenated with the latest face features.
    """

    speech: SpeechFeatures
    face: EigenfaceFeatures
    variance_floor: tuple[float, ...] = fitted_field(())
    senses = ("audio", "image")

    def fit(self, samples: Sequence[Sample]) -> Self:
        face = self.face.fit(samples)
        variances = extract_enrolment_features(
            lambda sample: self.speech(sample).var(axis=0), samples
        )
        mean_variance = np.mean(list(chain(*variances.values())), axis=0)
        speech_floor = _SPEECH_VARIANCE_FLOOR_RATIO * mean_variance
        return replace(self, face=face, variance_floor=(*speech_floor, *face.variance_floor))

    def __call__(self, sample: Sample) -> np.ndarray:
        speech_features, is_speech = self.speech.all_frames(sample)
        video_times_s = self.face.get_aligned_faces(sample).times_s
        face_indices = get_video_frame_indices(video_times_s, len(speech_features))[is_speech]
        return np.hstack([speech_features[is_speech], self.face(sample)[face_indices]])


def frame_weights(confidence: np.ndarray) -> np.ndarray:
    """Return weights proportional to positive `confidence`, or uniform ones if none is positive."""
    weights = np.maximum(confidence, 0) if (confidence > 0).any() else np.ones(len(confidence))
    return weights / weights.sum()


class LowConfidenceWarning(FailureToAcquireWarning):
    """Conservative face detection excluded a sample."""


class LowConfidenceError(Unusable):
    """The face detector's confidence is not above the threshold of conservative detection."""

    warning_category = LowConfidenceWarning


class FaceDetection(NamedTuple):
    """One frame's `image`, the coordinates of its `eyes`, and the detector's `confidence`."""

    image: np.ndarray
    eyes: np.ndarray
    confidence: float


@dataclass(frozen=True)
class FacePixels:
    """Hazen et al., section 2.2: each frame's ten components or whole face, as a unit vector.

    See `face_svm` for the parameters.
    """

    features: str
    locator: str
    detection: str
    threshold: float
    max_frames: int
    trained_locator: Locator | None = fitted_field()
    detector: ComponentDetector | None = fitted_field()
    senses = ("image",)

    def __post_init__(self) -> None:
        check_locator(self.locator)
        if self.features not in ("components", "whole"):
            raise WorkbenchError(f"features must be 'components' or 'whole', got {self.features!r}")
        if self.detection not in ("conservative", "forced"):
            raise WorkbenchError(
                f"detection must be 'conservative' or 'forced', got {self.detection!r}"
            )

    def fit(self, samples: Sequence[Sample]) -> Self:
        detector = train_detector(samples) if self.features == "components" else None
        trained_locator = train_locator(self.locator, samples)
        return replace(self, trained_locator=trained_locator, detector=detector)

    def detect_faces(self, sample: Sample) -> list[FaceDetection]:
        """Return the forced detection in each frame."""
        frames, track = get_frames_and_track(sample, self.trained_locator, self.max_frames)
        return list(map(FaceDetection, frames.images, track.eyes, track.confidence, strict=True))

    def compute_confidence(self, sample: Sample) -> float:
        """Return the detector's median confidence over frames."""
        confidences = [face.confidence for face in self.detect_faces(sample)]
        return float(np.median(np.nan_to_num(confidences, neginf=-1.0)))

    @property
    def qualities(self) -> dict[str, Callable[[Sample], float]]:
        return {"confidence": self.compute_confidence}

    def extract_vector(self, image: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        if self.detector:
            return extract_component_vector(
                image, eyes, self.detector.locate_components(image, eyes)
            )
        return standardise(equalise(align(image, eyes, WHOLE_FACE)[None]))[0]

    def __call__(self, sample: Sample) -> WeightedFrames:
        confidence = self.compute_confidence(sample)
        if self.detection == "conservative" and confidence <= self.threshold:
            raise LowConfidenceError(
                f"no clear frontal face (detector confidence {confidence:.2f}, "
                f"expected above {self.threshold:g})"
            )
        faces = self.detect_faces(sample)
        weights = frame_weights(np.array([face.confidence for face in faces]))
        indices = np.flatnonzero(weights)
        vectors = [self.extract_vector(faces[i].image, faces[i].eyes) for i in indices]
        return WeightedFrames(np.stack(vectors), weights[indices])


def _select_confident_faces(faces: list[FaceDetection]) -> list[FaceDetection]:
    """Return the faces with positive confidence or, if there are none, with any response."""
    confident_faces = [face for face in faces if face.confidence > 0]
    return confident_faces or [face for face in faces if face.confidence > -np.inf]


def _mirror_face(face: FaceDetection) -> tuple[np.ndarray, np.ndarray]:
    """Return the horizontally flipped image, and the coordinates of the eyes in it."""
    last_column = face.image.shape[1] - 1
    mirrored_eyes = (last_column, 0) + face.eyes[::-1] * (-1, 1)
    return cv2.flip(face.image, 1), mirrored_eyes


@dataclass(frozen=True)
class ConfidentFaceSelector:
    """The augmentation of `FacePixels`: each subject's confident faces, optionally mirrored too."""

    mirrored: bool = True

    def __call__(
        self, front_end: FacePixels, samples: Sequence[Sample], collect_examples: ExampleCollector
    ) -> Examples:
        faces_by_subject = extract_enrolment_features(front_end.detect_faces, samples)
        max_face_count = get_max_vectors_per_subject(len(faces_by_subject))
        if self.mirrored:
            max_face_count //= 2

        def compute_examples(subject: str) -> list[WeightedFrames]:
            faces = _select_confident_faces(list(chain(*faces_by_subject[subject])))
            if not faces:
                location = next(sample.location for sample in samples if sample.person == subject)
                raise EnrolmentError(
                    f"{location}: subject {subject!r} has no face in any enrolment sample; "
                    "expected at least 1",
                    (subject,),
                )
            vectors = []
            for index in select_evenly_spaced_indices(len(faces), max_face_count):
                face = faces[index]
                vectors.append(front_end.extract_vector(face.image, face.eyes))
                if self.mirrored:
                    vectors.append(front_end.extract_vector(*_mirror_face(face)))
            return [weight_uniformly(np.stack(vectors))]

        return dict(
            zip(faces_by_subject, parallel_map(compute_examples, faces_by_subject), strict=True)
        )


@cache
def _compute_pooling_weights(by_component: bool) -> np.ndarray:
    """Return the pixel weights of each HOG cell: a regular grid, or 2 x 2 cells per component."""
    shape = (FOREHEAD_TO_CHIN.rows, FOREHEAD_TO_CHIN.columns)
    if not by_component:
        return hog.make_grid_pooling_weights(shape, cell_size=_GRID_CELL_PIXELS)
    half_cell = _COMPONENT_CELL_PIXELS / 2
    cell_offsets = half_cell * np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)])
    face_to_window = np.linalg.inv(FOREHEAD_TO_CHIN.to_face_matrix)
    component_centres = transform_points(
        compute_component_positions(np.array([0.0, 1.1])), face_to_window
    )
    cell_centres = (component_centres[:, None] + cell_offsets).reshape(-1, 2)
    return hog.make_pooling_weights(shape, cell_centres, half_cell)


@dataclass(frozen=True)
class HogFeatures:
    """Histograms of oriented gradients, averaged over a sample's frames.

    The shape is (672,), for 12 orientations in 8 x 7 cells, or (14, 48) with `by_component`.
    """

    by_component: bool = False
    forced: bool = True
    senses = ("image",)

    @property
    def for_enrolment(self) -> Self:
        """This front end without forced detection."""
        return replace(self, forced=False)

    def crop_windows(self, sample: Sample) -> np.ndarray:
        return crop_faces_robust(sample, forced=self.forced).windows

    def compute_descriptors(self, windows: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        compute_descriptor = partial(
            hog.compute_descriptor,
            weights=_compute_pooling_weights(self.by_component),
            block_count=len(COMPONENTS) if self.by_component else 1,
        )
        descriptors = np.array(list(map(compute_descriptor, windows)))
        return descriptors if self.by_component else descriptors[:, 0]

    def __call__(self, sample: Sample) -> np.ndarray:
        self.crop_windows(sample)  # records the sample's warnings even if the descriptor is cached
        return _compute_mean_descriptor(self, sample.only("image"))


@memory_cached
def _compute_mean_descriptor(front_end: HogFeatures, sample: Sample) -> np.ndarray:
    return front_end.compute_descriptors(front_end.crop_windows(sample)).mean(axis=0)
