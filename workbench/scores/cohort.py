"""Apply adaptive S-norm with a user's cohort, which must not overlap the trials."""

import numpy as np

from workbench.errors import WorkbenchError
from workbench.models.embedding_scorer import EmbeddingScorer
from workbench.scores.overlap import MIN_COPY_COSINE, check_disjoint_embeddings
from workbench.scores.reference_sets import ReferenceSet
from workbench.scores.trial_embeddings import TrialEmbeddings


def normalise_with_cohort(
    scores: np.ndarray,
    pairs: TrialEmbeddings,
    scorer: EmbeddingScorer,
    cohort: ReferenceSet,
    *,
    raw_vectors: np.ndarray,
    top: int,
) -> tuple[np.ndarray, str]:
    """Return the S-normalised `scores` of `pairs`, and a description of the normalisation.

    `raw_vectors` are the samples' embeddings before `scorer` transformed them.
    """
    if cohort.codes is None:
        members = scorer.transform(cohort.vectors)
    else:
        members = scorer.average(cohort.vectors, cohort.codes)
    members = members[~np.isnan(members[:, 0])]
    if not (members != members[:1]).any():
        noun = "embeddings" if cohort.codes is None else "subjects"
        raise WorkbenchError(
            f"{cohort.source}: cohort must have at least two different {noun}, got "
            f"{min(len(members), 1)}"
        )
    is_used = np.zeros(len(pairs.vectors), bool)
    for rows in (pairs.model_rows, pairs.probe_rows, pairs.sample_rows):
        is_used[rows] = True
    statistics = scorer.compute_cohort_statistics(
        pairs.vectors, np.flatnonzero(is_used), members, top, counts=pairs.counts
    )

    candidate_rows = pairs.sample_rows
    if scorer.centre is None and cohort.codes is None:
        # The cohort scores are cosines of raw embeddings, so they show which rows can be copies.
        candidate_rows = candidate_rows[statistics.maximum[candidate_rows] >= MIN_COPY_COSINE]
    check_disjoint_embeddings(cohort, raw_vectors, candidate_rows)

    description = f"adaptive S-norm on the top {min(top, len(members))} of {len(members):,}"
    if cohort.codes is not None:
        description += " subject means"
    return statistics.normalise(scores, pairs.model_rows, pairs.probe_rows), description
