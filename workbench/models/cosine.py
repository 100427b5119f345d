"""Cosine scoring of embeddings, with within-class whitening and adaptive S-norm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array, check_indices, check_matrices, check_positive
from workbench.utils.parallel import parallel_map

_BLOCK_ELEMENTS = 1 << 20
_MIN_BLOCK_ROWS = 64


def within_whitener(people: Sequence[np.ndarray], *, strength: float) -> np.ndarray:
    """Compute the matrix of regularised within-class covariance normalisation (WCCN).

    Parameters
    ----------
    people : sequence of ndarrays of shape (n, size)
        Each subject's vectors. W is their covariance about that subject's mean.
    strength : float
        The weight of W: 0 preserves all distances, and a large value gives full WCCN.

    Returns
    -------
    ndarray of shape (size, size)
        The matrix A, applied as ``x @ A``, with A A' = (I + `strength` W / mean(diag W))⁻¹.
    """
    if len(people) < 2:
        raise WorkbenchError(
            f"whitening needs vectors of at least 2 subjects in people, got {len(people)}"
        )
    people = check_matrices("people", people, ("n", "size"))
    scatter = np.zeros((people[0].shape[1],) * 2)
    for subject_vectors in people:
        centred = subject_vectors - subject_vectors.mean(axis=0)
        scatter += centred.T @ centred / len(subject_vectors)
    scatter *= strength / max(scatter.diagonal().mean(), 1e-12)
    eigenvalues, eigenvectors = np.linalg.eigh(scatter + np.eye(len(scatter)))
    return (eigenvectors / np.sqrt(eigenvalues)).astype(np.float32)


def make_block_slices(row_count: int, elements_per_row: int) -> list[slice]:
    """Split `row_count` rows into blocks of about a million elements."""
    block_rows = max(_MIN_BLOCK_ROWS, _BLOCK_ELEMENTS // elements_per_row)
    return [slice(start, start + block_rows) for start in range(0, row_count, block_rows)]


def check_pairs(
    vectors: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the arguments as arrays, after checking that `first` and `second` index `vectors`."""
    vectors = check_array("vectors", vectors, ("recordings", "size"))
    row_count = len(vectors)
    first = check_indices("first", first, ("trials",), start=-row_count, stop=row_count)
    second = check_indices("second", second, first.shape, start=-row_count, stop=row_count)
    return vectors, first, second


def cosine_scores(vectors: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compute the cosine similarity of each trial's pair of embeddings, in blocks.

    Parameters
    ----------
    vectors : ndarray of shape (recordings, size)
        Embeddings of unit length.
    first, second : integer ndarray of shape (trials,)
        The row indices in `vectors` of each trial's two embeddings.

    Returns
    -------
    ndarray of shape (trials,)
    """
    vectors, first, second = check_pairs(vectors, first, second)

    def score_block(block: slice) -> np.ndarray:
        return np.einsum("ij,ij->i", vectors[first[block]], vectors[second[block]])

    blocks = make_block_slices(len(first), elements_per_row=8 * vectors.shape[1])
    return np.concatenate(parallel_map(score_block, blocks), dtype=float)


def normalise_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to unit length. A row that is zero or not finite becomes NaN."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
        lengths = np.where(lengths < np.inf, lengths, np.nan).astype(np.float32)
        return vectors / lengths[:, None]


@dataclass(frozen=True)
class CohortStatistics:
    """The mean, standard deviation and maximum of each embedding's highest cohort scores."""

    mean: np.ndarray
    std: np.ndarray
    maximum: np.ndarray

    def normalise(self, scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the mean of each score's z-scores for its rows `first` and `second`."""
        std = np.maximum(self.std, 1e-6)
        z_scores = [(scores - self.mean[rows]) / std[rows] for rows in (first, second)]
        return (z_scores[0] + z_scores[1]) / 2


def summarise_top_scores(
    score_rows: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    *,
    row_count: int,
    cohort_size: int,
    top: int,
) -> CohortStatistics:
    """Compute the statistics of the `top` cohort scores of `rows`, in blocks. Other rows are NaN.

    `score_rows` maps row indices to their scores, of shape (rows, `cohort_size`).
    """
    skipped_count = max(cohort_size - top, 0)
    mean, std, maximum = np.full((3, row_count), np.nan)

    def process_block(block: slice) -> None:
        block_rows = rows[block]
        scores = score_rows(block_rows)
        scores.partition(skipped_count, axis=1)
        top_scores = scores[:, skipped_count:].astype(float)
        mean[block_rows] = top_scores.mean(axis=1)
        std[block_rows] = top_scores.std(axis=1)
        maximum[block_rows] = top_scores.max(axis=1)

    parallel_map(process_block, make_block_slices(len(rows), elements_per_row=cohort_size // 2))
    return CohortStatistics(mean, std, maximum)


def compute_cohort_statistics(
    vectors: np.ndarray, rows: np.ndarray, cohort: np.ndarray, top: int
) -> CohortStatistics:
    """Compute the statistics of the `top` cohort cosines for `rows` of `vectors`."""
    transposed_cohort = np.ascontiguousarray(cohort.T)
    return summarise_top_scores(
        lambda block_rows: vectors[block_rows] @ transposed_cohort,
        rows,
        row_count=len(vectors),
        cohort_size=len(cohort),
        top=top,
    )


def adaptive_s_norm(
    scores: np.ndarray,
    vectors: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    *,
    cohort: np.ndarray,
    top: int,
) -> np.ndarray:
    """Apply adaptive S-norm: average a trial's z-scores among each embedding's top cohort scores.

    Parameters
    ----------
    scores : ndarray of shape (trials,)
        The result of `cosine_scores`.
    vectors, first, second : ndarray
        The arguments that were passed to `cosine_scores`.
    cohort : ndarray of shape (others, size)
        Unit-length embeddings of subjects who are in no trial.
    top : int
        The number of highest cohort scores to use. Their standard deviation has ``ddof=0``.

    Returns
    -------
    ndarray of shape (trials,)
    """
    vectors, first, second = check_pairs(vectors, first, second)
    scores = check_array("scores", scores, first.shape)
    cohort = check_array("cohort", cohort, ("others", vectors.shape[1]))
    check_positive(top=top)
    rows = np.flatnonzero(np.bincount(np.concatenate([first, second])))
    statistics = compute_cohort_statistics(vectors, rows, cohort, top=top)
    return statistics.normalise(scores, first, second)
