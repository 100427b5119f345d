"""The lip front end: Hazen et al., section 4."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from workbench.cache.memory import memory_cached
from workbench.corpora.sample import Sample
from workbench.errors import NotPossible, Unusable, WorkbenchError
from workbench.experts.back_ends.base import fitted_field
from workbench.experts.base import extract_enrolment_features
from workbench.experts.face_crops import find_track
from workbench.features import lips
from workbench.features.pca import Pca, fit_pca
from workbench.utils.arrays import select_evenly_spaced_indices

LIP_FEATURE_TYPES = ("static", "dynamic", "both")
MAX_GAP_S = 0.1
"""A longer interval between frames undersamples lip motion."""

MAX_FRAMES = 250
"""Longer clips are truncated to this many frames, to bound memory use."""

_MIN_CONSECUTIVE_PAIRS = 10
_MAX_PCA_FRAMES = 20_000
_MOTION_CHECK_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class MouthFeatures:
    """The DCT (n, 384) of the mouth in each frame that has a face, and the frame times (n,)."""

    coefficients: np.ndarray
    times_s: np.ndarray

    @property
    def is_consecutive(self) -> np.ndarray:
        """A mask (n - 1,) of the frames after the first that directly follow their predecessor."""
        gaps_s = np.diff(self.times_s)
        if not len(gaps_s):
            return np.zeros(0, bool)
        return gaps_s < min(MAX_GAP_S + 1e-6, 1.5 * np.median(gaps_s))

    @property
    def has_motion(self) -> bool:
        """Whether there are enough consecutive frames for dynamic features."""
        return self.is_consecutive.sum() >= _MIN_CONSECUTIVE_PAIRS


def extract_mouth_features(sample: Sample) -> MouthFeatures:
    """Track the mouth through a sample's first `MAX_FRAMES` frames. The result is cached."""
    mouth_features = _compute_mouth_features(sample.only("image"))
    if not len(mouth_features.times_s):
        raise Unusable("no face found")
    return mouth_features


@memory_cached
def _compute_mouth_features(sample: Sample) -> MouthFeatures:
    frames = sample.frames(first=MAX_FRAMES)
    eye_track, _ = find_track(sample, frames, "sparse")
    indices = np.flatnonzero(eye_track.found)
    if not indices.size:
        return MouthFeatures(np.empty((0, 0)), np.empty(0))
    regions = lips.extract_mouth_regions(
        [frames.images[i] for i in indices], eye_track.eyes[indices]
    )
    return MouthFeatures(lips.compute_dct(regions), frames.times_s[indices])


def _require_motion(samples: Sequence[Sample]) -> None:
    """Raise `NotPossible` unless one of the first few samples has consecutive frames of a face."""
    for sample in samples[:_MOTION_CHECK_SAMPLES]:
        try:
            if extract_mouth_features(sample).has_motion:
                return
        except Unusable:
            continue
    raise NotPossible(
        f"{samples[0].only('image').location}: dynamic lip features require consecutive frames "
        f"of a face at {1 / MAX_GAP_S:g} fps or more, got still images or sparse frames"
    )


@dataclass(frozen=True)
class LipFeatures:
    """Each frame's eigenlip coefficients, their difference from the previous frame's, or both.

    See `eigenlips` for the parameters.
    """

    kind: str
    components: int
    variance_floor_ratio: float = 0.25
    pca: Pca = fitted_field()
    variance_floor: tuple[float, ...] = fitted_field(())
    common_floor: bool = False
    senses = ("image",)

    def __post_init__(self) -> None:
        if self.kind not in LIP_FEATURE_TYPES:
            raise WorkbenchError(
                f"kind must be one of {', '.join(LIP_FEATURE_TYPES)}, got {self.kind!r}"
            )

    def fit(self, samples: Sequence[Sample]) -> Self:
        if self.kind != "static" and samples:
            _require_motion(samples)
        clips = chain(*extract_enrolment_features(extract_mouth_features, samples).values())
        coefficients = np.vstack([clip.coefficients for clip in clips])
        coefficients = coefficients[
            select_evenly_spaced_indices(len(coefficients), _MAX_PCA_FRAMES)
        ]
        front_end = replace(self, pca=fit_pca(coefficients, components=self.components))
        return replace(front_end, variance_floor=front_end._estimate_variance_floor(samples))

    def _estimate_variance_floor(self, samples: Sequence[Sample]) -> tuple[float, ...]:
        mean_squares = extract_enrolment_features(
            lambda sample: np.square(self(sample)).mean(0), samples
        )
        variances = np.mean(list(chain(*mean_squares.values())), axis=0)
        if self.common_floor:
            # One row for the static features and one for the dynamic features, where present.
            blocks = variances.reshape(-1, len(self.pca.basis))
            variances = np.maximum(blocks, blocks.mean(axis=1, keepdims=True)).ravel()
        return tuple(self.variance_floor_ratio * variances)

    def __call__(self, sample: Sample) -> np.ndarray:
        mouth_features = extract_mouth_features(sample)
        static = self.pca.project(mouth_features.coefficients)
        if self.kind == "static":
            return static
        if not mouth_features.has_motion:
            raise Unusable(
                f"dynamic lip features require at least {_MIN_CONSECUTIVE_PAIRS} pairs of "
                "consecutive frames with a face, got fewer"
            )
        dynamic = np.diff(static, axis=0)
        features = dynamic if self.kind == "dynamic" else np.hstack([static[1:], dynamic])
        return features[mouth_features.is_consecutive]
