"""The PLDA back end, for embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from workbench.corpora.sample import Sample
from workbench.experts.back_ends.base import BackEnd, check_dimensions, fitted_field
from workbench.experts.back_ends.cosine import as_embedding, stack_embeddings
from workbench.experts.base import Examples
from workbench.models.embedding_scorer import EmbeddingScorer, Recipe
from workbench.models.plda import Plda, check_shrinkage
from workbench.utils.parallel import parallel_map


@dataclass(frozen=True)
class PldaBackEnd(BackEnd):
    """The log-likelihood ratio of a two-covariance PLDA model, trained on the background set.

    Each sample is reduced to one unit vector, which is centred and length-normalised as in
    `score_trials`. Some background subjects must have several samples, or augmented copies.

    Parameters
    ----------
    shrinkage : float, optional
        The weight, from 0 to 1, of a scaled identity matrix in both covariances. By default it is
        estimated from the data.
    centre, plda, models : optional
        Set by `fit`: the mean embedding, the `Plda`, and a row of `Plda.expand_models` per subject.
    """

    shrinkage: float | None = None
    centre: np.ndarray = fitted_field()
    plda: Plda = fitted_field()
    models: np.ndarray = fitted_field()

    def __post_init__(self) -> None:
        check_shrinkage(self.shrinkage)

    @property
    def _scorer(self) -> EmbeddingScorer:
        return EmbeddingScorer(Recipe(shrinkage=self.shrinkage), centre=self.centre, plda=self.plda)

    def prepare(self, features: Any, sample: Sample) -> np.ndarray:
        return as_embedding(features, sample)

    def fit_background(self, examples: Examples) -> Self:
        vectors = stack_embeddings([vector for group in examples.values() for vector in group])
        codes = np.repeat(np.arange(len(examples)), list(map(len, examples.values())))
        scorer = self._scorer.fit_plda(vectors, codes)
        return replace(self, centre=scorer.centre, plda=scorer.plda)  # type: ignore[arg-type]

    def fit_subject(self, subject_examples: list[np.ndarray]) -> np.ndarray:
        check_dimensions([*subject_examples, self.centre], "embeddings")
        count = len(subject_examples)
        mean = self._scorer.average(np.vstack(subject_examples), codes=np.zeros(count, int))
        return self.plda.expand_models(mean, counts=count)[0]

    def with_models(self, models: Sequence[np.ndarray]) -> Self:
        return replace(self, models=stack_embeddings(models))

    def _score_probe(self, probe: np.ndarray) -> np.ndarray:
        probe_terms = self.plda.expand_probes(self._scorer.transform(probe[None]))
        return np.vecdot(self.models, probe_terms)

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        check_dimensions([*probes, self.centre], "embeddings")
        # Each probe is scored separately, so that rounding does not depend on the batch.
        return np.array(parallel_map(self._score_probe, probes))

    def _make_enrolment_probe(
        self, subject_examples: list[np.ndarray], max_frames: int | None
    ) -> np.ndarray:
        return np.mean(subject_examples, axis=0)
