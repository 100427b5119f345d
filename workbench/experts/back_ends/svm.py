"""The support vector machine back end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from workbench.corpora.sample import Sample
from workbench.experts.back_ends.base import (
    BackEnd,
    SeparateBackEnds,
    check_dimensions,
    fitted_field,
    stack_features,
)
from workbench.experts.base import Examples
from workbench.models.svm import Svms, fit_binary_svm, fit_svms
from workbench.utils.arrays import l2_normalise, select_evenly_spaced_indices
from workbench.utils.parallel import parallel_map

_MAX_TRAINING_VECTORS = 6000  # their kernel matrix takes 290 MB
# With a background set, each subject has a separate kernel matrix.
_MAX_NEGATIVES = 1000
_MAX_POSITIVES = 250


class WeightedFrames(NamedTuple):
    """Frame `vectors` (n, dimensions), and their `weights` (n,) in the mean score."""

    vectors: np.ndarray
    weights: np.ndarray


def weight_uniformly(vectors: np.ndarray) -> WeightedFrames:
    return WeightedFrames(vectors, np.full(len(vectors), 1 / len(vectors)))


def get_max_vectors_per_subject(subject_count: int) -> int:
    """Return how many training vectors each subject may contribute to the SVMs."""
    return max(2, _MAX_TRAINING_VECTORS // subject_count)


def _select_vectors(subject_examples: list[WeightedFrames], max_count: int) -> np.ndarray:
    vectors = stack_features([example.vectors for example in subject_examples])
    return vectors[select_evenly_spaced_indices(len(vectors), max_count)]


@dataclass(frozen=True)
class SvmBackEnd(BackEnd):
    """One-against-all SVMs with a second-order kernel, averaged over frames: Hazen et al., 2.2.

    Parameters
    ----------
    standardise : bool
        Whether to standardise each dimension and length-normalise each frame. The kernel requires
        this, unless the front end has done it.
    machines : Svms, optional
        One SVM per subject, set by `fit`.
    scale : ndarray of shape (2, dimensions), optional
        The mean and standard deviation of each dimension, set by `fit`.
    negatives : ndarray of shape (n, dimensions), optional
        Up to 1,000 vectors of the background subjects, set by `fit_background`.
    """

    standardise: bool = True
    machines: Svms = fitted_field()
    scale: np.ndarray | None = fitted_field()
    negatives: np.ndarray | None = fitted_field()

    def prepare(self, features: Any, sample: Sample) -> WeightedFrames:
        if isinstance(features, WeightedFrames):
            return features
        return weight_uniformly(super().prepare(features, sample))

    def _standardise_vectors(self, vectors: np.ndarray) -> np.ndarray:
        if self.scale is None:
            return vectors
        mean, std = self.scale
        return l2_normalise((vectors - mean) / std)

    def _fit_scale(self, vectors: np.ndarray) -> Self:
        scale = np.array([vectors.mean(0), vectors.std(0) + 1e-12]) if self.standardise else None
        return replace(self, scale=scale)

    def fit(self, examples: Examples) -> Self:
        max_count = get_max_vectors_per_subject(len(examples))
        vectors_by_subject = [_select_vectors(items, max_count) for items in examples.values()]
        vectors = stack_features(vectors_by_subject)
        labels = np.repeat(range(len(examples)), list(map(len, vectors_by_subject)))
        back_end = self._fit_scale(vectors)
        return replace(back_end, machines=fit_svms(back_end._standardise_vectors(vectors), labels))

    def fit_background(self, examples: Examples) -> Self:
        max_count = max(1, _MAX_NEGATIVES // len(examples))
        vectors = stack_features([_select_vectors(items, max_count) for items in examples.values()])
        vectors = vectors[select_evenly_spaced_indices(len(vectors), _MAX_NEGATIVES)]
        return replace(self._fit_scale(vectors), negatives=vectors)

    def fit_subject(self, subject_examples: list[WeightedFrames]) -> Self:
        assert self.negatives is not None
        # A cohort member is one of the background subjects, and must not be its own negative.
        subject_rows = {row.tobytes() for example in subject_examples for row in example.vectors}
        negatives = self.negatives[[row.tobytes() not in subject_rows for row in self.negatives]]
        positives = _select_vectors(subject_examples, _MAX_POSITIVES)
        vectors = self._standardise_vectors(stack_features([positives, negatives]))
        machine = fit_binary_svm(vectors, np.arange(len(vectors)) < len(positives))
        return replace(self, machines=machine, negatives=None)

    def with_models(self, models: Sequence[BackEnd]) -> BackEnd:
        return SeparateBackEnds(tuple(models))

    def score(self, probes: Sequence[WeightedFrames]) -> np.ndarray:
        def score_probe(probe: WeightedFrames) -> np.ndarray:
            return probe.weights @ self.machines.compute_outputs(
                self._standardise_vectors(probe.vectors)
            )

        check_dimensions([self.machines.support, *(probe.vectors for probe in probes)])
        return np.array(parallel_map(score_probe, probes))

    def _make_enrolment_probe(
        self, subject_examples: list[WeightedFrames], max_frames: int | None
    ) -> WeightedFrames:
        return subject_examples[0]
