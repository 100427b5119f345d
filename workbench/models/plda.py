"""Two-covariance probabilistic linear discriminant analysis (PLDA): Ioffe, ECCV 2006.

A vector is ``mean + y + e``. y ~ N(0, between) is drawn once per subject, and e ~ N(0, within) once
per recording.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy from scipy import linalg

from workbench.errors import WorkbenchError
from workbench.models.cosine import check_pairs, make_block_slices
from workbench.models.lda import average_groups, compute_within_scatter
from workbench.utils.array_checks import check_array, check_positive
from workbench.utils.parallel import limit_blas_threads, parallel_map
from workbench.utils.type_checks import report_wrong_types

MAX_SIZE = 8192  # the transform has size² elements
_VARIANCE_FLOOR = 1e-10  # relative to the mean variance


def _check_counts(counts: ArrayLike, row_count: int) -> np.ndarray:
    if np.ndim(counts) == 0:
        counts = np.full(row_count, counts)
    counts = check_array("counts", counts, (row_count,), "integer", allow_empty=True)
    check_positive(counts=counts.min(initial=1))
    return counts


@dataclass(frozen=True, eq=False)
class Plda:
    """A two-covariance PLDA model, as returned by `fit_plda`.

    Parameters
    ----------
    mean : ndarray of shape (size,)
        The mean of all subjects.
    transform : ndarray of shape (size, size)
        ``(x - mean) @ transform`` has an identity within-subject covariance and a diagonal
        between-subject covariance.
    between_variances : ndarray of shape (size,)
        That diagonal, which Ioffe calls Ψ.
    """

    mean: np.ndarray
    transform: np.ndarray
    between_variances: np.ndarray

    @classmethod
    def from_covariances(cls, mean: ArrayLike, *, between: ArrayLike, within: ArrayLike) -> Self:
        """Create a model by diagonalising two covariance matrices simultaneously.

        Parameters
        ----------
        mean : ndarray of shape (size,)
            The mean of all subjects.
        between, within : ndarray of shape (size, size)
            The between-subject and within-subject covariance. `within` must be positive definite.

        Returns
        -------
        Plda
        """
        mean = check_array("mean", mean, ("size",), "float", finite=True)
        between = check_array("between", between, 2 * mean.shape, "float", finite=True)
        within = check_array("within", within, 2 * mean.shape, "float", finite=True)
        try:
            variances, transform = linalg.eigh(between, within)
        except np.linalg.LinAlgError:
            raise WorkbenchError(
                "within must be positive definite, got a smallest eigenvalue of "
                f"{np.linalg.eigvalsh(within)[0]:.3g}"
            ) from None
        return cls(mean, transform, np.maximum(variances, 0))

    @property
    def within(self) -> np.ndarray:
        """The within-subject covariance, of shape (size, size)."""
        inverse = np.linalg.inv(self.transform)
        return inverse.T @ inverse

    @property
    def between(self) -> np.ndarray:
        """The between-subject covariance, of shape (size, size)."""
        inverse = np.linalg.inv(self.transform)
        return inverse.T * self.between_variances @ inverse

    def project(self, vectors: ArrayLike) -> np.ndarray:
        """Map vectors to the space in which both covariances are diagonal.

        Parameters
        ----------
        vectors : ndarray of shape (n, size)
            Vectors in the space of the training vectors.

        Returns
        -------
        ndarray of shape (n, size)
            float32 if `vectors` is, otherwise float64.
        """
        size = len(self.mean)
        vectors = check_array("vectors", vectors, ("n", size), "float", allow_empty=True)
        projected = np.empty(vectors.shape, np.promote_types(vectors.dtype, np.float32))

        def project_block(block: slice) -> None:
            projected[block] = (vectors[block] - self.mean) @ self.transform

        parallel_map(project_block, make_block_slices(len(vectors), elements_per_row=size))
        return projected

    def normalise_lengths(self, vectors: ArrayLike, *, counts: ArrayLike = 1) -> np.ndarray:
        """Scale each vector about `mean` to the Mahalanobis length that the model expects.

        Kaldi does this before scoring. It usually lowers the error rates, because real embeddings
        have heavier tails than a Gaussian.

        Parameters
        ----------
        vectors : ndarray of shape (n, size)
            Probe vectors, or the mean of each model's enrolment vectors.
        counts : int, or integer ndarray of shape (n,)
            The number of vectors in each mean.

        Returns
        -------
        ndarray of shape (n, size)
            Vectors in the same space as `vectors`. One that equals `mean` is unchanged.
        """
        projected = self.project(vectors)
        variances = self.between_variances + 1 / _check_counts(counts, len(projected))[:, None]
        lengths = np.sqrt(np.mean(projected**2 / variances, axis=1, keepdims=True))
        return self.mean + (vectors - self.mean) / np.where(lengths == 0, 1, lengths)

    def _compute_coefficients(self, counts: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the LLR's weights of model², model·probe and probe², and its constant term.

        Given the mean m of n projected vectors, a genuine probe is Gaussian with the mean
        ``gain * m`` and the variance `genuine_variances`.
        """
        counts = counts[..., None]
        posterior_variances = self.between_variances / (counts * self.between_variances + 1)
        gain = counts * posterior_variances
        genuine_variances = 1 + posterior_variances
        impostor_variances = 1 + self.between_variances
        return (
            -0.5 * gain**2 / genuine_variances,
            gain / genuine_variances,
            0.5 / impostor_variances - 0.5 / genuine_variances,
            0.5 * np.log(impostor_variances / genuine_variances).sum(axis=-1),
        )

    def expand_models(self, models: ArrayLike, *, counts: ArrayLike = 1) -> np.ndarray:
        """Compute the vectors whose dot products with those of `expand_probes` are the scores.

        Parameters
        ----------
        models : ndarray of shape (models, size)
            The mean of each model's enrolment vectors.
        counts : int, or integer ndarray of shape (models,)
            The number of vectors in each mean.

        Returns
        -------
        ndarray of shape (models, 2 * size + 1)
        """
        models = check_array("models", models, ("models", len(self.mean)), allow_empty=True)
        projected = self.project(models).astype(float)
        model_weights, cross_weights, probe_weights, constants = self._compute_coefficients(
            _check_counts(counts, len(models))
        )
        offsets = np.vecdot(projected**2, model_weights) + constants
        return np.column_stack([cross_weights * projected, probe_weights, offsets])

    def expand_probes(self, probes: ArrayLike) -> np.ndarray:
        """Compute the vectors whose dot products with those of `expand_models` are the scores.

        Parameters
        ----------
        probes : ndarray of shape (probes, size)
            One vector per probe.

        Returns
        -------
        ndarray of shape (probes, 2 * size + 1)
        """
        probes = check_array("probes", probes, ("probes", len(self.mean)), allow_empty=True)
        projected = self.project(probes).astype(float)
        return np.column_stack([projected, projected**2, np.ones(len(probes))])

    def score_matrix(
        self, probes: ArrayLike, models: ArrayLike, *, counts: ArrayLike = 1
    ) -> np.ndarray:
        """Compute the log-likelihood ratio (LLR) of each probe against each model.

        Parameters
        ----------
        probes : ndarray of shape (probes, size)
            One vector per probe.
        models : ndarray of shape (models, size)
            The mean of each model's enrolment vectors.
        counts : int, or integer ndarray of shape (models,)
            The number of vectors in each mean.

        Returns
        -------
        ndarray of shape (probes, models)
            Natural logarithms.
        """
        return self.expand_probes(probes) @ self.expand_models(models, counts=counts).T

    def score_pairs(
        self, vectors: np.ndarray, first: np.ndarray, second: np.ndarray, *, counts: ArrayLike = 1
    ) -> np.ndarray:
        """Compute the log-likelihood ratio (LLR) of each trial's pair of vectors, in blocks.

        Parameters
        ----------
        vectors : ndarray of shape (n, size)
            Probe vectors, and the mean of each model's enrolment vectors.
        first, second : integer ndarray of shape (trials,)
            The row indices in `vectors` of each trial's model and of its probe.
        counts : int, or integer ndarray of shape (n,)
            The number of enrolment vectors in each row. It is not used for probes.

        Returns
        -------
        ndarray of shape (trials,)
            Natural logarithms.
        """
        vectors, first, second = check_pairs(vectors, first, second)
        trial_counts = _check_counts(counts, len(vectors))[first]
        projected = self.project(vectors)
        scores = np.empty(len(first))

        def score_block(trials: np.ndarray) -> None:
            models = projected[first[trials]].astype(float)
            probes = projected[second[trials]].astype(float)
            model_weights, cross_weights, probe_weights, constant = self._compute_coefficients(
                trial_counts[trials[0]]
            )
            squared_terms = models**2 @ model_weights + probes**2 @ probe_weights
            scores[trials] = (models * probes) @ cross_weights + squared_terms + constant

        # The trials of a block have the same count, and therefore the same coefficients.
        groups = [np.flatnonzero(trial_counts == count) for count in np.unique(trial_counts)]
        blocks = [
            trials[block]
            for trials in groups
            for block in make_block_slices(len(trials), elements_per_row=16 * len(self.mean))
        ]
        parallel_map(score_block, blocks)
        return scores


def _estimate_covariances(
    means: np.ndarray, counts: np.ndarray, scatter: np.ndarray, *, variance: float, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the between and within covariance after EM from ``variance`` times the identity.

    `means` are centred. The E step runs in the diagonalised space, so that subjects with different
    `counts` need no separate matrix inversions.
    """
    identity = np.eye(len(scatter))
    between = within = variance * identity
    counts = counts[:, None]
    for _ in range(iterations):
        variances, transform = linalg.eigh(between, within)
        variances = np.maximum(variances, 0)
        inverse = transform.T @ within
        posterior_variances = variances / (counts * variances + 1)
        posterior_means = (counts * posterior_variances * (means @ transform)) @ inverse
        residuals = means - posterior_means

        between = posterior_means.T @ posterior_means
        between += inverse.T * posterior_variances.sum(axis=0) @ inverse
        between /= len(means)
        within = scatter + residuals.T @ (counts * residuals)
        within += inverse.T * (counts * posterior_variances).sum(axis=0) @ inverse
        within /= counts.sum()
        within += _VARIANCE_FLOOR * variance * identity
    return between, within


def _shrink_covariance(
    covariance: np.ndarray, shrinkage: float | None, *, size: int, degrees_of_freedom: int
) -> tuple[np.ndarray, float]:
    """Shrink `covariance`, which spans a subspace of `size` dimensions, towards a scaled identity.

    Also return the variance outside the subspace. The default `shrinkage` is the oracle
    approximating shrinkage (OAS) of Chen et al., 2010.
    """
    trace = np.trace(covariance)
    if shrinkage is None:
        squared_norm = np.sum(covariance**2)
        numerator = squared_norm + trace**2
        denominator = (degrees_of_freedom + 1) * (squared_norm - trace**2 / size)
        shrinkage = numerator / denominator if denominator > numerator else 1.0
    isotropic_variance = shrinkage * trace / size
    shrunk = (1 - shrinkage) * covariance + isotropic_variance * np.eye(len(covariance))
    return shrunk, isotropic_variance


def check_shrinkage(shrinkage: float | None) -> None:
    """Raise a `WorkbenchError` unless `shrinkage` is None or in [0, 1]."""
    if shrinkage is not None and not 0 <= shrinkage <= 1:
        raise WorkbenchError(f"shrinkage must be None or in [0, 1], got {shrinkage}")


def _check_training_set(vectors: np.ndarray, counts: np.ndarray) -> None:
    if vectors.shape[1] > MAX_SIZE:
        raise WorkbenchError(
            f"PLDA supports at most {MAX_SIZE} dimensions, got {vectors.shape[1]}; "
            "reduce them first, for example by PCA"
        )
    if len(counts) < 2:
        raise WorkbenchError(f"PLDA requires at least 2 training subjects, got {len(counts)}")
    if counts.max() < 2:
        raise WorkbenchError(
            "PLDA requires a training subject with at least 2 vectors, got 1 vector for each of "
            f"{len(counts):,} subjects"
        )


def _check_scatter(scatter: np.ndarray, variance: float, *, required_rank: int) -> None:
    rank = np.linalg.matrix_rank(scatter, tol=_VARIANCE_FLOOR * variance, hermitian=True)
    if not rank:
        raise WorkbenchError(
            "PLDA requires within-subject variation, got identical vectors for every subject"
        )
    if rank < required_rank:
        raise WorkbenchError(
            f"PLDA without shrinkage requires within-subject variation in all {required_rank} "
            f"dimensions, got rank {rank}; add recordings, reduce the dimensions or use shrinkage"
        )


@report_wrong_types
def fit_plda(
    vectors: ArrayLike,
    labels: ArrayLike,
    *,
    shrinkage: float | None = None,
    iterations: int = 10,
    initial_variance: float | None = None,
) -> Plda:
    """Fit a two-covariance PLDA model by expectation maximisation (EM).

    Parameters
    ----------
    vectors : ndarray of shape (n, size)
        Training vectors of at most 8,192 dimensions, usually centred and length-normalised.
    labels : ndarray of shape (n,)
        Each vector's subject.
    shrinkage : float, optional
        The weight, from 0 to 1, of a scaled identity matrix in both covariances. By default it is
        estimated for each one, and approaches 0 as the data grows. It permits fewer subjects or
        vectors than dimensions, and assumes that the dimensions have comparable units.
    iterations : int
        The number of EM iterations.
    initial_variance : float, optional
        EM starts from this multiple of the identity. The default is the vectors' mean variance.

    Returns
    -------
    Plda

    Examples
    --------
    >>> vectors = [[0, 0], [1, 1], [9, 1], [8, 0], [4, 8], [4, 9]]
    >>> plda = wb.models.fit_plda(vectors, ["a", "a", "b", "b", "c", "c"])
    >>> plda.score_matrix(probes=[[2, 5], [7, 5]], models=[[2, 4]]) > 0
    array([[ True],
           [False]])
    """
    vectors = check_array("vectors", vectors, ("n", "size"), "float", finite=True)
    row_count, size = vectors.shape
    if np.shape(labels) != (row_count,):
        raise WorkbenchError(f"labels must have shape ({row_count},), got {np.shape(labels)}")
    if missing_count := pd.isna(np.asarray(labels, object)).sum():
        raise WorkbenchError(f"labels must be subject ids, got {missing_count:,} None or NaN")
    check_shrinkage(shrinkage)
    check_positive(iterations=iterations)
    _, codes, counts = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    _check_training_set(vectors, counts)

    subject_means = average_groups(vectors, codes)
    mean = subject_means.mean(axis=0)
    # With fewer vectors than dimensions, EM runs in their span, and the complement is isotropic.
    span, complement = np.eye(size), np.empty((size, 0))
    if row_count < size:
        basis, _ = np.linalg.qr((vectors - mean).T, mode="complete")
        span, complement = np.hsplit(basis, [row_count])
        vectors = vectors @ span
    scatter = compute_within_scatter(vectors, codes, subject_means @ span)
    centred_means = (subject_means - mean) @ span
    total_scatter = np.trace(scatter) + counts @ np.sum(centred_means**2, axis=1)
    variance = total_scatter / (row_count * size)
    _check_scatter(scatter, variance, required_rank=size if shrinkage == 0 else 1)

    if initial_variance is None:
        initial_variance = variance
    check_positive(initial_variance=initial_variance)
    with limit_blas_threads():  # NumPy's and SciPy's threads slow each other down on small matrices
        between, within = _estimate_covariances(
            centred_means, counts, scatter, variance=initial_variance, iterations=iterations
        )
    between, complement_between = _shrink_covariance(
        between, shrinkage, size=size, degrees_of_freedom=len(counts) - 1
    )
    within, complement_within = _shrink_covariance(
        within, shrinkage, size=size, degrees_of_freedom=row_count - len(counts)
    )
    model = Plda.from_covariances(np.zeros(len(within)), between=between, within=within)
    complement_variances = np.full(complement.shape[1], complement_within)
    return Plda(
        mean,
        np.hstack([span @ model.transform, complement / np.sqrt(complement_variances)]),
        np.append(model.between_variances, complement_between / complement_variances),
    )
