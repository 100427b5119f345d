"""Linear discriminant analysis (LDA), and the class statistics that it shares with PLDA."""

import numpy as np
lazy from scipy import sparse

from workbench.errors import WorkbenchError
from workbench.models.cosine import make_block_slices

_EIGENVALUE_FLOOR = 1e-6  # relative to the largest, as in Kaldi


def average_groups(vectors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the float64 mean of the rows with each of `codes`, which cover ``range(groups)``."""
    counts = np.bincount(codes)
    sums = np.zeros((len(counts), vectors.shape[1]))
    for block in make_block_slices(len(vectors), elements_per_row=vectors.shape[1]):
        groups, block_codes = np.unique(codes[block], return_inverse=True)
        columns = np.arange(len(block_codes))
        membership = sparse.csr_array((np.ones(len(columns)), (block_codes, columns)))
        sums[groups] += membership @ vectors[block]
    return sums / counts[:, None]


def compute_within_scatter(vectors: np.ndarray, codes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the sum of the outer products of each row's deviation from ``means[code]``."""
    scatter = np.zeros((vectors.shape[1],) * 2)
    for block in make_block_slices(len(vectors), elements_per_row=vectors.shape[1]):
        deviations = vectors[block] - means[codes[block]]
        scatter += deviations.T @ deviations
    return scatter


def fit_lda(vectors: np.ndarray, codes: np.ndarray, dimensions: int) -> np.ndarray:
    """Return the (size, `dimensions`) LDA matrix for the subject `codes`, as in `average_groups`.

    The projected vectors have an identity within-subject covariance.
    """
    counts = np.bincount(codes)
    row_count, size = vectors.shape
    max_dimensions = min(size, len(counts) - 1)
    if dimensions not in range(2, max_dimensions + 1):
        raise WorkbenchError(
            f"lda_dimensions must be from 2 to {max_dimensions} for {len(counts):,} subjects in "
            f"{size} dimensions, got {dimensions}"
        )
    if row_count - len(counts) < size:
        raise WorkbenchError(
            f"LDA of {len(counts):,} subjects in {size} dimensions requires at least "
            f"{len(counts) + size:,} embeddings, got {row_count:,}"
        )
    means = average_groups(vectors, codes)
    variances, axes = np.linalg.eigh(compute_within_scatter(vectors, codes, means) / row_count)
    if variances[-1] <= 0:
        raise WorkbenchError(
            "LDA requires within-subject variation, got identical vectors for every subject"
        )
    whitener = axes / np.sqrt(np.maximum(variances, _EIGENVALUE_FLOOR * variances[-1]))
    whitened_means = (means - counts @ means / row_count) @ whitener
    _, directions = np.linalg.eigh(whitened_means.T * counts @ whitened_means)
    return whitener @ directions[:, ::-1][:, : int(dimensions)]
