"""Gaussian mixture models with diagonal covariances: Sanderson & Paliwal, section 3.

    Eq. 14   log p(X | λ) = mean_i log p(x_i | λ)            `mean_log_likelihoods`
    Eq. 15   p(x | λ) = Σ_j m_j N(x; μ_j, Σ_j)               `frame_log_likelihoods`
    Eq. 16   λ = {m_j, μ_j, Σ_j}                             `Gmm`
    Eq. 17   N(x; μ, Σ) = Π_d exp(-(x_d - μ_d)² / 2σ_d²) / √(2π σ_d²)

`_kernels.gmm` evaluates Eqs. 15 and 17 as one matrix product. The example of
`frame_log_likelihoods` states them in NumPy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench.errors import WorkbenchError
from workbench.models._kernels.gmm import (
    SCORING_BLOCK_FRAMES,
    TRAINING_BLOCK_FRAMES,
    GmmBatch,
    GmmParameters,
    compute_coefficients,
    expand_frames,
    run_e_step,
    run_m_step,
    select_initial_centres,
    split_into_blocks,
)
from workbench.utils.array_checks import check_array, check_matrices, check_positive
from workbench.utils.parallel import parallel_map

_K_MEANS_ITERATIONS = 5
_K_MEANS_INVERSE_TEMPERATURE = 1e6
_MIN_VARIANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Gmm:
    """A Gaussian mixture model (GMM) with diagonal covariances: Sanderson & Paliwal, Eqs. 16-17.

    Parameters
    ----------
    weights : ndarray of shape (mixtures,)
        The mixture weights m_j, which sum to 1.
    means, variances : ndarray of shape (mixtures, dimensions)
        Each component's mean μ_j and the diagonal of its covariance Σ_j.
    """

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def compute_log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """Compute each frame's log likelihood: Sanderson & Paliwal, Eq. 15.

        Parameters
        ----------
        frames : ndarray of shape (frames, dimensions)
            The feature vectors.

        Returns
        -------
        ndarray of shape (frames,)
            Natural logarithms.
        """
        return frame_log_likelihoods([self], frames)[0]


def check_models(models: Sequence[Gmm]) -> None:
    """Raise a `WorkbenchError` unless `models` are well-formed GMMs of equal dimensions."""
    if not len(models):
        raise WorkbenchError("models is empty: at least one Gmm is required")
    for index, model in enumerate(models):
        expected_shape = (len(model.weights), models[0].means.shape[-1])
        if not model.means.shape == model.variances.shape == expected_shape:
            raise WorkbenchError(
                f"models[{index}] must have means and variances of shape {expected_shape}, "
                f"got {model.means.shape} and {model.variances.shape}"
            )


def _make_batch(models: Sequence[Gmm]) -> GmmBatch:
    check_models(models)
    return GmmBatch([(model.weights, model.means, model.variances) for model in models])


def _score_frames(batch: GmmBatch, frames: np.ndarray) -> np.ndarray:
    blocks = split_into_blocks(frames, SCORING_BLOCK_FRAMES)
    return np.hstack(parallel_map(batch.score_block, blocks))


def make_frame_scorer(models: Sequence[Gmm]) -> Callable[[np.ndarray], np.ndarray]:
    """Return `frame_log_likelihoods` for fixed `models`, with their coefficients precomputed."""
    return partial(_score_frames, _make_batch(models))


def frame_log_likelihoods(models: Sequence[Gmm], frames: np.ndarray) -> np.ndarray:
    """Compute each frame's log likelihood under each model: Sanderson & Paliwal, Eqs. 15 and 17.

    Parameters
    ----------
    models : sequence of Gmm
        Models with equal numbers of dimensions.
    frames : ndarray of shape (frames, dimensions)
        The feature vectors.

    Returns
    -------
    float32 ndarray of shape (models, frames)
        Natural logarithms.

    Examples
    --------
    The result equals the equations evaluated directly:

    >>> weights, means, variances = np.array([0.3, 0.7]), np.eye(2), np.full((2, 2), 0.5)
    >>> x = np.array([0.5, 2.0])
    >>> exponents = -((x - means) ** 2 / variances).sum(axis=1) / 2
    >>> densities = np.exp(exponents) / np.sqrt((2 * np.pi * variances).prod(axis=1))  # Eq. 17
    >>> likelihood = weights @ densities  # Eq. 15
    >>> model = wb.models.Gmm(weights, means, variances)
    >>> np.allclose(wb.models.frame_log_likelihoods([model], [x]), np.log(likelihood))
    True
    """
    frames = check_array("frames", frames, ("frames", "dimensions"))
    return _score_frames(_make_batch(models), frames)


def mean_log_likelihoods(models: Sequence[Gmm], utterances: Sequence[np.ndarray]) -> np.ndarray:
    """Compute each utterance's mean log likelihood under each model: Sanderson & Paliwal, Eq. 14.

    Parameters
    ----------
    models : sequence of Gmm
        Models with equal numbers of dimensions.
    utterances : sequence of ndarrays of shape (frames, dimensions)
        The feature vectors of each probe. Frame counts may differ.

    Returns
    -------
    ndarray of shape (utterances, models)
        In nats per frame.

    Examples
    --------
    >>> standard_normal = wb.models.Gmm(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))
    >>> frames = np.zeros((5, 1))
    >>> wb.models.mean_log_likelihoods([standard_normal], [frames]).round(3)  # -log(2π) / 2
    array([[-0.919]])
    """
    utterances = check_matrices("utterances", utterances, ("frames", "dimensions"))
    batch = _make_batch(models)

    def score_utterance(frames: np.ndarray) -> np.ndarray:
        blocks = split_into_blocks(frames, SCORING_BLOCK_FRAMES)
        total = sum(batch.score_block(block).sum(axis=1).astype(np.float64) for block in blocks)
        return np.divide(total, len(frames))  # Eq. 14

    return np.array(parallel_map(score_utterance, utterances)).reshape(len(utterances), len(models))


def compute_sufficient_statistics(
    model: Gmm, utterances: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each component's sums of 1, x and x² per utterance, weighted by responsibility.

    The first has shape (utterances, mixtures, 1), the others (utterances, mixtures, dimensions).
    """
    utterances = check_matrices("utterances", utterances, ("frames", "dimensions"))
    batch = _make_batch([model])
    dimension_count = model.means.shape[1]

    def accumulate_utterance(frames: np.ndarray) -> np.ndarray:
        blocks = split_into_blocks(frames, TRAINING_BLOCK_FRAMES)
        return run_e_step(batch.coefficients, [batch.expand_frames(block) for block in blocks])

    statistics = np.array(parallel_map(accumulate_utterance, utterances))
    centred_squared_sums = statistics[..., :dimension_count]
    centred_sums = statistics[..., dimension_count:-1]
    counts = statistics[..., -1:]
    sums = centred_sums + counts * batch.origin
    squared_sums = centred_squared_sums + (sums + centred_sums) * batch.origin
    return counts, sums, squared_sums


def _run_k_means(
    expanded_blocks: Sequence[np.ndarray],
    *,
    n_mixtures: int,
    shared_variance: float,
    variance_floor: np.ndarray,
    seed: int,
) -> GmmParameters:
    """Run k-means, as EM with equal weights, one shared variance and hard assignments."""
    dimension_count = len(variance_floor)
    points = np.hstack([block[dimension_count:-1] for block in expanded_blocks])
    centre_indices = select_initial_centres(points, np.random.default_rng(seed).random(n_mixtures))
    means = np.array(points[:, centre_indices].T, np.float64, order="C")
    equal_weights = np.ones(n_mixtures)
    equal_variances = np.full(means.shape, shared_variance + _MIN_VARIANCE)
    for _ in range(_K_MEANS_ITERATIONS if n_mixtures > 1 else 1):
        coefficients = compute_coefficients(equal_weights, means, equal_variances)
        statistics = run_e_step(coefficients, expanded_blocks, _K_MEANS_INVERSE_TEMPERATURE)
        weights, means, variances = run_m_step(statistics, variance_floor)
    return weights, means, variances


def fit_gmm(
    frames: np.ndarray,
    *,
    n_mixtures: int = 16,
    n_iterations: int = 10,
    variance_floor: float | np.ndarray | None = None,
    seed: int = 0,
    start: Gmm | None = None,
) -> Gmm:
    """Fit a GMM by k-means, then expectation maximisation (EM): Sanderson & Paliwal, section 3.

    Parameters
    ----------
    frames : ndarray of shape (frames, dimensions)
        The feature vectors.
    n_mixtures : int
        The number of Gaussian components.
    n_iterations : int
        The number of EM iterations.
    variance_floor : float or ndarray of shape (dimensions,), optional
        The minimum variance. The default is 1% of the variance of `frames` in each dimension.
    seed : int
        The random seed of k-means.
    start : Gmm, optional
        The initial model for EM, which replaces k-means and overrides `n_mixtures`.

    Returns
    -------
    Gmm

    Examples
    --------
    >>> frames = np.random.default_rng(0).normal([-5, 5], 1, (500, 2)).reshape(-1, 1)
    >>> np.sort(wb.models.fit_gmm(frames, n_mixtures=2).means.ravel()).round()
    array([-5.,  5.])
    """
    n_mixtures = len(start.weights) if start else n_mixtures
    expected_shape = ("frames", start.means.shape[1] if start else "dimensions")
    frames = check_array("frames", frames, expected_shape, allow_empty=True)
    check_positive(n_mixtures=n_mixtures)
    frame_count, dimension_count = frames.shape
    if frame_count < n_mixtures:
        raise WorkbenchError(
            f"frames must have at least n_mixtures={n_mixtures} rows, got {frame_count}"
        )
    origin = frames.mean(axis=0)
    if not np.isfinite(origin).all():
        raise WorkbenchError("frames must be finite, got NaN or infinity")

    blocks = split_into_blocks(frames, TRAINING_BLOCK_FRAMES)
    expanded_blocks = [expand_frames(block, origin) for block in blocks]
    squared_sums = sum(block[:dimension_count].sum(axis=1) for block in expanded_blocks)
    data_variances = squared_sums / np.float64(frame_count)
    if variance_floor is None:
        variance_floor = 0.01 * data_variances
    min_variances = np.maximum(variance_floor, np.full(dimension_count, _MIN_VARIANCE))

    if start:
        parameters = (start.weights, start.means - origin, start.variances)
    else:
        parameters = _run_k_means(
            expanded_blocks,
            n_mixtures=n_mixtures,
            shared_variance=data_variances.mean(),
            variance_floor=min_variances,
            seed=seed,
        )
    if n_mixtures > 1 or start:  # k-means already gives a single Gaussian's exact solution
        for _ in range(n_iterations):
            statistics = run_e_step(compute_coefficients(*parameters), expanded_blocks)
            parameters = run_m_step(statistics, min_variances)
    weights, means, variances = parameters
    return Gmm(weights, means + origin, variances)
