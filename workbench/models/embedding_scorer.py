"""The steps from raw embeddings to a score: centring, LDA, length normalisation, cosine or PLDA."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from workbench.models import cosine
from workbench.models.lda import average_groups, fit_lda
from workbench.models.plda import Plda, fit_plda
from workbench.utils.parallel import parallel_map


@dataclass(frozen=True)
class Recipe:
    """The choices in which toolkits differ.

    Attributes
    ----------
    averages_raw_vectors : bool
        Whether a subject's embeddings are averaged before length normalisation, instead of after.
    normalises_plda_lengths : bool
        Whether PLDA's inputs are length-normalised, both before and after its transform.
    shrinkage, iterations
        As in `fit_plda`.
    """

    averages_raw_vectors: bool = False
    normalises_plda_lengths: bool = True
    shrinkage: float | None = None
    iterations: int = 10


RECIPES = {
    "default": Recipe(),
    "kaldi": Recipe(averages_raw_vectors=True, shrinkage=0),
    "wespeaker": Recipe(
        averages_raw_vectors=True, normalises_plda_lengths=False, shrinkage=0, iterations=5
    ),
}


def find_usable_rows(vectors: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that are finite and not zero."""
    squared_lengths = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
    return (squared_lengths > 0) & (squared_lengths < np.inf)


@dataclass(frozen=True, eq=False)
class EmbeddingScorer:
    """Subtracts `centre`, applies `lda`, and scores by `plda` or else by cosine similarity.

    `transform` and `average` take raw embeddings, and the scoring methods take their results.
    """

    recipe: Recipe = Recipe()
    centre: np.ndarray | None = None
    lda: np.ndarray | None = None
    plda: Plda | None = None

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        if self.centre is not None:
            vectors = vectors - self.centre
        return vectors if self.lda is None else vectors @ self.lda

    def _scale_plda_inputs(self, projected: np.ndarray) -> np.ndarray:
        """Scale each row to a mean square of 1, unless the recipe keeps the lengths."""
        if not self.recipe.normalises_plda_lengths:
            return projected
        return cosine.normalise_rows(projected) * projected.shape[1] ** 0.5

    def _normalise_lengths(self, projected: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
        if self.plda is None:
            return cosine.normalise_rows(projected)
        if not self.recipe.normalises_plda_lengths:
            return projected
        return self.plda.normalise_lengths(self._scale_plda_inputs(projected), counts=counts)

    def allocate_rows(self, row_count: int, size: int) -> np.ndarray:
        """Return a float32 array of NaN, for the transforms of embeddings of `size` dimensions."""
        column_count = size if self.lda is None else self.lda.shape[1]
        return np.full((row_count, column_count), np.nan, np.float32)

    def _map_blocks(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        vectors: np.ndarray,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """Apply `function` to the projection of each block of `vectors`."""
        results = self.allocate_rows(*vectors.shape) if out is None else out

        def process_block(block: slice) -> None:
            with np.errstate(invalid="ignore"):
                results[block] = function(self._project(vectors[block]))

        parallel_map(process_block, cosine.make_block_slices(len(vectors), vectors.shape[1]))
        return results

    def fit_plda(
        self, vectors: np.ndarray, codes: np.ndarray, *, lda_dimensions: int | None = None
    ) -> Self:
        """Return a copy that is centred and trained on `vectors`, whose subjects are `codes`."""
        lda = None if lda_dimensions is None else fit_lda(vectors, codes, lda_dimensions)
        scorer = replace(self, centre=vectors.mean(axis=0, dtype=float), lda=lda)
        inputs = scorer._map_blocks(scorer._scale_plda_inputs, vectors)
        inputs[np.isnan(inputs[:, 0])] = 0  # a vector that equals the centre has no direction
        plda = fit_plda(
            inputs,
            codes,
            shrinkage=self.recipe.shrinkage,
            iterations=self.recipe.iterations,
            initial_variance=1,
        )
        return replace(scorer, plda=plda)

    def transform(self, vectors: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Prepare single embeddings for scoring. A row that is zero or not finite becomes NaN."""
        transformed = self._map_blocks(partial(self._normalise_lengths, counts=1), vectors, out)
        if self.centre is not None:  # otherwise length normalisation has done this
            transformed[~find_usable_rows(vectors)] = np.nan
        return transformed

    def average(self, vectors: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Prepare one model per group of `codes` for scoring. All rows must be usable."""
        if self.recipe.averages_raw_vectors:
            means = self._project(average_groups(vectors, codes))
        else:
            unit_vectors = self._map_blocks(cosine.normalise_rows, vectors)
            means = average_groups(unit_vectors, codes)
        return self._normalise_lengths(means, np.bincount(codes)).astype(np.float32)

    def score_pairs(
        self, vectors: np.ndarray, first: np.ndarray, second: np.ndarray, *, counts: np.ndarray
    ) -> np.ndarray:
        """Score the models in the rows `first` against the probes in the rows `second`."""
        if self.plda is None:
            return cosine.cosine_scores(vectors, first, second)
        return self.plda.score_pairs(vectors, first, second, counts=counts)

    def compute_cohort_statistics(
        self,
        vectors: np.ndarray,
        rows: np.ndarray,
        cohort: np.ndarray,
        top: int,
        *,
        counts: np.ndarray,
    ) -> cosine.CohortStatistics:
        """Score `rows` of `vectors` as models against `cohort`, and summarise the `top` scores."""
        plda = self.plda
        if plda is None:
            return cosine.compute_cohort_statistics(vectors, rows, cohort, top)
        probe_terms = np.ascontiguousarray(plda.expand_probes(cohort).T)

        def score_rows(block_rows: np.ndarray) -> np.ndarray:
            return plda.expand_models(vectors[block_rows], counts=counts[block_rows]) @ probe_terms

        return cosine.summarise_top_scores(
            score_rows, rows, row_count=len(vectors), cohort_size=len(cohort), top=top
        )
