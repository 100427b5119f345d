"""The component-based face detector: Hazen et al., section 2.2.

A coarse-to-fine classifier finds the face. The region around it is cropped, equalised and scaled,
and each of 14 component classifiers is evaluated around its expected position. A second-level
classifier of their outputs and geometry selects the positions and gives the confidence.
`face.component_training` fits the detector.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.features._kernels.components import (
    REGION_MARGIN,
    equalise_and_pad,
    extract_patches,
    search_components,
)
from workbench.features.face.alignment import (
    CANONICAL_EYES,
    Window,
    align,
    make_face_to_image_matrix,
    transform_points,
)
from workbench.features.face.detection import Face
from workbench.features.templates import match_globally, match_locally


class Component(NamedTuple):
    """A facial component's centre and size.

    `x` is in inter-eye distances, `y` in eye-to-mouth distances, `rows` and `columns` in pixels.
    """

    x: float
    y: float
    rows: int
    columns: int


COMPONENTS = {
    "left eyebrow": Component(-0.52, -0.25, 11, 17),
    "right eyebrow": Component(0.52, -0.25, 11, 17),
    "left eye": Component(-0.5, 0.0, 13, 15),
    "right eye": Component(0.5, 0.0, 13, 15),
    "nose bridge": Component(0.0, 0.05, 15, 17),
    "nose": Component(0.0, 0.5, 17, 17),
    "left nostril": Component(-0.2, 0.62, 11, 11),
    "right nostril": Component(0.2, 0.62, 11, 11),
    "left cheek": Component(-0.5, 0.45, 17, 15),
    "right cheek": Component(0.5, 0.45, 17, 15),
    "left mouth corner": Component(-0.38, 1.0, 11, 13),
    "right mouth corner": Component(0.38, 1.0, 11, 13),
    "lip": Component(0.0, 0.88, 13, 15),
    "mouth": Component(0.0, 1.0, 13, 25),
}
"""Left and right refer to the image. The paper lists no components, so these are reconstructed."""

RECOGNITION_COMPONENTS = [
    name for name in COMPONENTS if "cheek" not in name and "corner" not in name
]
"""The ten components used for recognition. Cheeks lack texture, and mouth corners move."""

PIXELS_PER_EYE_DISTANCE = 20
REGION = Window(rows=61, columns=53, width=53 / PIXELS_PER_EYE_DISTANCE, centre=(0.0, 0.5))
COMPONENT_SHAPES = np.array(
    [(component.rows, component.columns) for component in COMPONENTS.values()]
)

_RECOGNITION_MASK = np.isin(list(COMPONENTS), RECOGNITION_COMPONENTS)
_MAX_REFINEMENT_ITERATIONS = 3
_REFINEMENT_TOLERANCE = 0.06  # in inter-eye distances
_INITIAL_CANDIDATE_COUNT = 8
_STAGE_SURVIVOR_COUNTS = (3, 2)


def compute_component_positions(mouth: np.ndarray) -> np.ndarray:
    """Return the (14, 2) component centres in face coordinates, for a `mouth` at (x, y).

    They are rounded to whole pixels of `REGION`.
    """
    positions = np.array(
        [
            (component.x + component.y * mouth[0], component.y * mouth[1])
            for component in COMPONENTS.values()
        ]
    )
    return np.round(positions * PIXELS_PER_EYE_DISTANCE) / PIXELS_PER_EYE_DISTANCE


def extract_region(image: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """Return the histogram-equalised `REGION` around a face, as float32 with a margin."""
    return equalise_and_pad(align(image, eyes, REGION))


def convert_to_region_pixels(positions: np.ndarray) -> np.ndarray:
    """Convert (n, 2) `positions` from face coordinates to (x, y) pixels of `extract_region`."""
    return (positions - REGION.to_face_matrix[:2, 2]) * PIXELS_PER_EYE_DISTANCE + REGION_MARGIN


@dataclass(frozen=True, eq=False)
class ComponentClassifiers:
    """The first level: one linear classifier of standardised patches per component."""

    expected_positions: np.ndarray
    """The (14, 2) expected positions in face coordinates, on whole pixels of `REGION`."""
    weights: list[np.ndarray]
    """One zero-mean (rows, columns) array per component. With its offset it gives log odds."""
    offsets: np.ndarray

    @cached_property
    def _expected_pixels(self) -> np.ndarray:
        return convert_to_region_pixels(self.expected_positions).round().astype(np.int64)

    @cached_property
    def _padded_weights(self) -> np.ndarray:
        weights = np.zeros((len(COMPONENTS), *COMPONENT_SHAPES.max(axis=0)), np.float32)
        for k, (rows, columns) in enumerate(COMPONENT_SHAPES):
            weights[k, :rows, :columns] = self.weights[k]
        return weights

    def search(
        self, image: np.ndarray, eyes: np.ndarray, stiffness: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best (14, 2) positions in face coordinates, and their (2, 14) evidence.

        The evidence is each component's log posterior and its negated squared displacement. The
        second level is linear in it, so its maximum over all combinations of positions can be
        found per component. `stiffness`, of shape (14,), is the ratio of its two weights.
        """
        if stiffness is None:
            stiffness = np.ones(len(COMPONENTS))
        displacements, evidence = search_components(
            extract_region(image, eyes),
            centres=self._expected_pixels,
            shapes=COMPONENT_SHAPES,
            weights=self._padded_weights,
            offsets=self.offsets,
            stiffness=stiffness,
        )
        return self.expected_positions + displacements / PIXELS_PER_EYE_DISTANCE, evidence

    def refine_eyes(self, image: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        """Translate, rotate and scale `eyes` until the components are at their expected positions.

        With points as complex numbers, fitting a similarity is a weighted linear regression.
        """
        canonical_eyes = CANONICAL_EYES[:, 0]
        source_points = self.expected_positions @ (1, 1j)
        for _ in range(_MAX_REFINEMENT_ITERATIONS):
            positions, evidence = self.search(image, eyes)
            target_points = positions @ (1, 1j)
            weights = np.exp(evidence[0]) + 0.05
            source_mean = weights @ source_points / weights.sum()
            target_mean = weights @ target_points / weights.sum()
            regressors = weights * (source_points - source_mean).conj()
            slope = regressors @ target_points / (regressors @ source_points)
            fitted_eyes = slope * (canonical_eyes - source_mean) + target_mean
            eyes = transform_points(
                fitted_eyes.view(float).reshape(2, 2), make_face_to_image_matrix(eyes)
            )
            if np.abs(fitted_eyes - canonical_eyes).max() < _REFINEMENT_TOLERANCE:
                break
        return eyes


@dataclass(frozen=True, eq=False)
class ComponentDetector:
    """A locator whose confidence is the second level's output: above 0 for a clear frontal face."""

    stages: list[np.ndarray]
    """The coarse-to-fine classifier: (1, size, size) linear weights at increasing resolutions."""
    classifiers: ComponentClassifiers
    geometry: np.ndarray
    """The second level's positive weights, of shape (2, 14)."""
    offset: float

    def __call__(self, image: np.ndarray, near: Face | None = None) -> Face | None:
        if near:
            face = self._score_candidate(image, near.eyes)
            if face.confidence > 0:
                return face
        faces = []
        # If nothing is accepted, retry with a wider beam, penalised for its extra chance matches.
        for beam_factor in (1, 4):
            for candidate in self.find_candidates(image, beam_factor):
                face = self._score_candidate(image, candidate.eyes)
                faces.append(Face(face.eyes, face.confidence - math.log(beam_factor)))
            best_face = max(faces, key=lambda face: face.confidence)
            if best_face.confidence > 0:
                break
        return best_face

    def find_candidates(self, image: np.ndarray, beam_factor: int = 1) -> list[Face]:
        """Return the most likely faces. Each stage passes only its best candidates to the next."""
        faces = match_globally(image, self.stages[0], count=_INITIAL_CANDIDATE_COUNT * beam_factor)
        for weights, survivor_count in zip(self.stages[1:], _STAGE_SURVIVOR_COUNTS, strict=True):
            faces = [match_locally(image, weights, face.eyes) for face in faces]
            faces = sorted(faces, key=lambda face: -face.confidence)[: survivor_count * beam_factor]
        return faces

    def locate_components(self, image: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        """Return the (14, 2) component centres, in the face coordinates that `eyes` defines."""
        positions, _ = self.classifiers.search(image, eyes, self._stiffness)
        return positions

    @property
    def _stiffness(self) -> np.ndarray:
        return self.geometry[1] / self.geometry[0]

    def _score_candidate(self, image: np.ndarray, eyes: np.ndarray) -> Face:
        eyes = self.classifiers.refine_eyes(image, eyes)
        _, evidence = self.classifiers.search(image, eyes, self._stiffness)
        return Face(eyes, float((self.geometry * evidence).sum() + self.offset))


def extract_component_vector(
    image: np.ndarray, eyes: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Return the ten standardised recognition components as one float32 vector of unit length.

    `positions` holds the centres of all 14 components, in face coordinates.
    """
    centres = convert_to_region_pixels(positions[_RECOGNITION_MASK])
    shapes = COMPONENT_SHAPES[_RECOGNITION_MASK]
    vector = extract_patches(extract_region(image, eyes), centres, shapes)
    return vector / np.float32(len(RECOGNITION_COMPONENTS) ** 0.5)
