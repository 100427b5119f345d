"""The cosine similarity back end, for embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.experts.back_ends.base import (
    BackEnd,
    as_float_array,
    check_dimensions,
    check_multiple_subjects,
    fitted_field,
)
from workbench.experts.base import Examples
from workbench.models.cosine import within_whitener
from workbench.utils.arrays import l2_normalise


def as_embedding(output: Any, sample: Sample) -> np.ndarray:
    """Convert a model's `output` to one unit vector. The rows of a matrix are averaged."""
    array = as_float_array(output, sample, label="embedding").squeeze()
    if array.ndim not in (1, 2):
        raise WorkbenchError(
            f"{sample.location}: an embedding must have shape (dimensions,) or (n, dimensions), "
            f"got {array.shape}"
        )
    vector = np.atleast_2d(array).mean(0, dtype=float)
    if not np.isfinite(vector).all() or not vector.any():
        raise Unusable("the embedding is zero or not finite; expected a finite, non-zero vector")
    return l2_normalise(vector / np.abs(vector).max())


def stack_embeddings(embeddings: Sequence[np.ndarray]) -> np.ndarray:
    """Stack `embeddings` vertically, after checking that their dimensions match."""
    check_dimensions(embeddings, "embeddings")
    return np.vstack(embeddings)


@dataclass(frozen=True)
class CosineBackEnd(BackEnd):
    """The cosine similarity between a probe's vector and the mean of a subject's vectors.

    Parameters
    ----------
    centred : bool
        Whether to subtract the mean of the background subjects first. This helps features that
        were not trained for cosine scoring.
    whitening : float
        How strongly to attenuate directions of within-subject variation. 0 disables this, and a
        large value approaches within-class covariance normalisation (WCCN).
    unit_length : bool
        Whether to reduce each sample to one unit vector first, averaging its frames.
    models, centre, whitener : ndarray, optional
        Set by `fit`. `models` holds (people, dimensions) unit vectors in the space
        ``(x - centre) @ whitener``.
    """

    centred: bool = False
    whitening: float = 0.0
    unit_length: bool = True
    models: np.ndarray = fitted_field()
    centre: np.ndarray | None = fitted_field()
    whitener: np.ndarray | None = fitted_field()

    def __post_init__(self) -> None:
        if not 0 <= self.whitening < np.inf:
            raise WorkbenchError(f"whitening must be finite and at least 0, got {self.whitening}")

    def prepare(self, features: Any, sample: Sample) -> np.ndarray:
        return as_embedding(features, sample) if self.unit_length else features

    def _project_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Centre, whiten and length-normalise `vectors`."""
        check_dimensions(
            [array for array in (vectors, self.centre, self.whitener) if array is not None],
            "embeddings",
        )
        if self.centre is not None:
            vectors = vectors - self.centre
        if self.whitener is not None:
            vectors = vectors @ self.whitener
        return l2_normalise(vectors)

    @property
    def requires_background(self) -> bool:
        return self.centred or self.whitening > 0

    def fit_background(self, examples: Examples) -> Self:
        if self.centred:
            check_multiple_subjects(examples, "centred=True")
        vectors_by_subject = list(map(stack_embeddings, examples.values()))
        means = stack_embeddings([vectors.mean(axis=0) for vectors in vectors_by_subject])
        whitener = None
        if self.whitening:
            whitener = within_whitener(vectors_by_subject, strength=self.whitening)
        centre = means.mean(axis=0) if self.centred else None
        return replace(self, centre=centre, whitener=whitener)

    def fit_subject(self, subject_examples: list[np.ndarray]) -> np.ndarray:
        return self._project_vectors(stack_embeddings(subject_examples).mean(axis=0))

    def with_models(self, models: Sequence[np.ndarray]) -> Self:
        return replace(self, models=stack_embeddings(models))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        check_dimensions([*probes, self.models], "embeddings")
        # Each probe is scored separately, so that rounding does not depend on the batch.
        vectors = np.vstack(probes)
        return np.array([self.models @ self._project_vectors(vector) for vector in vectors])

    def _make_enrolment_probe(
        self, subject_examples: list[np.ndarray], max_frames: int | None
    ) -> np.ndarray:
        return np.mean(subject_examples, axis=0)
