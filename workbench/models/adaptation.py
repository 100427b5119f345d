"""The universal background model, and speaker models adapted from it: Hazen et al., section 2.1."""

from collections.abc import Sequence

import numpy as np

from workbench.errors import WorkbenchError
from workbench.models.gmm import Gmm, compute_sufficient_statistics, fit_gmm, mean_log_likelihoods
from workbench.utils.array_checks import check_array, check_matrices, check_positive

_MIN_FRAMES_PER_MIXTURE = 10
_MAX_FRAMES_PER_MIXTURE = 1000
_SUPERVECTOR_BATCH_SIZE = 64  # utterances, whose statistics take ten times their results' memory


def fit_background(parts: Sequence[np.ndarray], *, n_mixtures: int, seed: int = 0) -> Gmm:
    """Fit a universal background model (UBM): the p(x) of Hazen et al., Eq. 1.

    Parameters
    ----------
    parts : sequence of ndarrays of shape (frames, dimensions)
        Each subject's feature vectors. They are subsampled to about 1000 frames per component.
    n_mixtures : int
        The maximum number of Gaussian components. There is at most one per ten frames.
    seed : int
        The random seed of k-means.

    Returns
    -------
    Gmm
    """
    if n_mixtures < 1:
        raise WorkbenchError(f"n_mixtures must be at least 1, got {n_mixtures}")
    subject_frames = check_matrices("parts", parts, ("frames", "dimensions"))
    if not subject_frames:
        raise WorkbenchError("parts is empty: at least one array of feature vectors is required")
    frame_count = sum(map(len, subject_frames))
    stride = max(1, round(frame_count / (n_mixtures * _MAX_FRAMES_PER_MIXTURE)))
    mixture_count = int(np.clip(frame_count // _MIN_FRAMES_PER_MIXTURE, 1, n_mixtures))
    pooled_frames = np.vstack([frames[::stride] for frames in subject_frames])
    return fit_gmm(pooled_frames, n_mixtures=mixture_count, seed=seed)


def adapt(
    background: Gmm,
    frames: np.ndarray,
    *,
    relevance: float,
    variance_relevance: float | None = None,
) -> Gmm:
    """Derive a speaker model from `background` by maximum a posteriori (MAP) adaptation.

    Parameters
    ----------
    background : Gmm
        The universal background model, from `fit_background`.
    frames : ndarray of shape (frames, dimensions)
        The speaker's feature vectors.
    relevance : float
        The relevance factor of the means. A component with a soft count of n frames gives weight
        n / (n + `relevance`) to their mean, and the rest to the background's mean.
    variance_relevance : float, optional
        The relevance factor of the variances. By default they are not adapted.

    Returns
    -------
    Gmm

    Examples
    --------
    >>> background = wb.models.Gmm(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))
    >>> wb.models.adapt(background, np.ones((8, 1)), relevance=8).means.round(3)
    array([[0.5]])
    """
    check_positive(relevance=relevance)
    if variance_relevance is not None:
        check_positive(variance_relevance=variance_relevance)
    frames = check_array("frames", frames, ("frames", "dimensions"), finite=True, allow_empty=True)
    (counts,), (sums,), (squared_sums,) = compute_sufficient_statistics(background, [frames])

    means = (sums + relevance * background.means) / (counts + relevance)
    variances = background.variances
    if variance_relevance is not None:
        scatter = np.maximum(squared_sums - 2 * means * sums + counts * means**2, 0)
        variances = (scatter + variance_relevance * variances) / (counts + variance_relevance)
    return Gmm(background.weights, means, variances)


def supervectors(
    background: Gmm, utterances: Sequence[np.ndarray], *, relevance: float
) -> np.ndarray:
    """Compute each utterance's supervector: the mean shifts of `adapt`, in standard deviations.

    Each shift is scaled by the square root of its component's weight, so that half the squared
    distance between two supervectors bounds the divergence between their models.

    Parameters
    ----------
    background : Gmm
        The universal background model, from `fit_background`.
    utterances : sequence of ndarrays of shape (frames, dimensions)
        The feature vectors of each utterance. Frame counts may differ.
    relevance : float
        The relevance factor of the means, as in `adapt`.

    Returns
    -------
    float32 ndarray of shape (utterances, mixtures x dimensions)
    """
    check_positive(relevance=relevance)
    utterances = check_matrices("utterances", utterances, ("frames", "dimensions"))
    scale = np.sqrt(background.weights[:, None] / background.variances)
    vectors = np.empty((len(utterances), scale.size), np.float32)
    for start in range(0, len(utterances), _SUPERVECTOR_BATCH_SIZE):
        batch = slice(start, start + _SUPERVECTOR_BATCH_SIZE)
        counts, sums, _ = compute_sufficient_statistics(background, utterances[batch])
        scaled_shifts = (sums - counts * background.means) / (counts + relevance) * scale
        vectors[batch] = scaled_shifts.reshape(len(counts), -1)
    return vectors


def mean_log_ratios(
    background: Gmm, models: Sequence[Gmm], utterances: Sequence[np.ndarray]
) -> np.ndarray:
    """Compute log-likelihood ratios (LLR) of each model to the background: Hazen et al., Eq. 1.

    Parameters
    ----------
    background : Gmm
        The universal background model, from `fit_background`.
    models : sequence of Gmm
        Speaker models with the background's number of dimensions.
    utterances : sequence of ndarrays of shape (frames, dimensions)
        The feature vectors of each probe. Frame counts may differ.

    Returns
    -------
    ndarray of shape (utterances, models)
        In nats per frame.
    """
    log_likelihoods = mean_log_likelihoods([background, *models], utterances)
    return log_likelihoods[:, 1:] - log_likelihoods[:, :1]
