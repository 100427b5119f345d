"""Cohort normalisation (Sanderson & Paliwal, Eqs. 18-20, after Reynolds, 1995) and T-norm."""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array, check_indices

MIN_MODEL_DISTANCE = 1e-9
_DEFAULT_POOL_SIZE = 20


def _select_maximally_spread(
    candidates: np.ndarray,
    *,
    count: int,
    subject_distances: np.ndarray,
    distances: np.ndarray,
    criterion: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> list[int]:
    """Select `count` of `candidates` greedily, starting with the first.

    Each step adds the candidate c with the highest mean, over the selected b, of
    ``criterion(distances[b, c], subject_distances[c])``.
    """
    selected = candidates[:1].tolist()
    remaining = candidates[1:]
    while len(selected) < count and len(remaining):
        criterion_values = criterion(
            distances[selected][:, remaining], subject_distances[remaining]
        )
        best_index = criterion_values.mean(axis=0).argmax()
        selected.append(int(remaining[best_index]))
        remaining = np.delete(remaining, best_index)
    return selected[:count]


def select_cohorts(
    log_likelihoods: np.ndarray, *, n_close: int = 5, n_far: int = 5, pool_size: int | None = None
) -> np.ndarray:
    """Select the models that represent each subject's impostors: Sanderson & Paliwal, section 3.

    A cohort consists of maximally spread close models, then maximally spread far models. With few
    subjects it consists of all other subjects. The procedure is reconstructed, and has not been
    checked against Reynolds' paper of 1995.

    Parameters
    ----------
    log_likelihoods : ndarray of shape (people, people)
        Element ``[i, j]`` is the mean log likelihood of subject i's enrolment under model j.
    n_close, n_far : int
        The numbers of close and of far models.
    pool_size : int, optional
        The number of closest, and of farthest, models to select from. The default is 20, or half
        of the other subjects if that is fewer, so that no model is both close and far.

    Returns
    -------
    integer ndarray of shape (people, cohort)
        Each subject's cohort, as subject indices.
    """
    distances = compute_model_distances(log_likelihoods)
    cohorts = []
    for subject, subject_distances in enumerate(distances):
        neighbours = np.argsort(subject_distances, kind="stable")
        cohort = select_cohort(
            neighbours[neighbours != subject],
            subject_distances=subject_distances,
            distances=distances,
            n_close=n_close,
            n_far=n_far,
            pool_size=pool_size,
        )
        cohorts.append(cohort)
    return np.array(cohorts)


def compute_model_distances(log_likelihoods: np.ndarray) -> np.ndarray:
    """Return the symmetric distances between models, from the input of `select_cohorts`."""
    subject_count = len(log_likelihoods)
    if subject_count < 2:
        raise WorkbenchError(
            f"cohort selection needs log_likelihoods of at least 2 subjects, got {subject_count}"
        )
    log_likelihoods = check_array("log_likelihoods", log_likelihoods, (subject_count,) * 2)
    log_ratios = np.diag(log_likelihoods)[:, None] - log_likelihoods
    return np.maximum(log_ratios + log_ratios.T, MIN_MODEL_DISTANCE)


def select_cohort(
    neighbours: np.ndarray,
    *,
    subject_distances: np.ndarray,
    distances: np.ndarray,
    n_close: int,
    n_far: int,
    pool_size: int | None,
) -> list[int]:
    """Select one subject's cohort from the model indices `neighbours`, closest first.

    `subject_distances` are from the subject to each model, and `distances` are between the models.
    """
    pool_size = pool_size or min(_DEFAULT_POOL_SIZE, len(neighbours) // 2)
    select = partial(
        _select_maximally_spread, subject_distances=subject_distances, distances=distances
    )
    close_pool = neighbours[: max(pool_size, n_close)]
    close_members = select(close_pool, count=n_close, criterion=np.divide)
    far_pool = neighbours[::-1][: max(pool_size, n_far)]
    far_pool = far_pool[~np.isin(far_pool, close_members)]
    return close_members + select(far_pool, count=n_far, criterion=np.multiply)


def opinions(log_likelihoods: np.ndarray, cohorts: np.ndarray) -> np.ndarray:
    """Compute cohort-normalised scores, the opinions of Sanderson & Paliwal, Eqs. 18-20.

    For claimed model C with a cohort of B models::

        O = log p(X | λ_C) - log(Σ_b p(X | λ_b) / B)

    Parameters
    ----------
    log_likelihoods : ndarray of shape (probes, people)
        The result of `mean_log_likelihoods`.
    cohorts : integer ndarray of shape (people, cohort)
        The result of `select_cohorts`.

    Returns
    -------
    ndarray of shape (probes, people)
        Higher scores favour acceptance.

    Examples
    --------
    >>> wb.models.opinions(np.array([[-1.0, -4.0]]), cohorts=np.array([[1], [0]]))
    array([[ 3., -3.]])
    """
    log_likelihoods = check_array(
        "log_likelihoods", log_likelihoods, ("probes", "people"), allow_empty=True
    )
    subject_count = log_likelihoods.shape[1]
    cohorts = check_indices("cohorts", cohorts, (subject_count, "cohort"), stop=subject_count)
    return subtract_cohort(log_likelihoods, log_likelihoods[:, cohorts])


def subtract_cohort(log_likelihoods: np.ndarray, cohort_log_likelihoods: np.ndarray) -> np.ndarray:
    """Compute `opinions` from the (probes, people, cohort) log likelihoods of each cohort."""
    cohort_size = cohort_log_likelihoods.shape[2]
    with np.errstate(invalid="ignore"):  # a failure to acquire stays NaN
        log_cohort_sums = np.logaddexp.reduce(cohort_log_likelihoods, axis=2)
    return log_likelihoods - log_cohort_sums + np.log(cohort_size)  # Eqs. 18 and 20


def normalise_by_cohort(
    scores: np.ndarray,
    *,
    cohort_codes: np.ndarray,
    member_codes: np.ndarray,
    excluded_member_codes: np.ndarray,
    is_usable: np.ndarray,
    prior_std: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Standardise each score by the mean and standard deviation of its cohort's scores.

    Parameters
    ----------
    scores : ndarray of shape (trials,)
        The raw scores.
    cohort_codes, member_codes : integer ndarray of shape (trials,)
        The codes of the cohort, and of the cohort member, that each score belongs to.
    excluded_member_codes : integer ndarray of shape (trials,)
        The code of the member that is excluded from each trial's cohort.
    is_usable : boolean ndarray of shape (trials,)
        True for scores that contribute to their cohort's statistics.
    prior_std : float
        A prior standard deviation. If above 0, it regularises the variance as two pseudo-members.

    Returns
    -------
    normalised_scores, cohort_sizes : ndarray of shape (trials,)
        The z-scores, and the number of cohort scores used for each.
    """

    def sum_over_cohort(values: np.ndarray) -> np.ndarray:
        return (
            np.bincount(cohort_codes, values)[cohort_codes]
            - np.bincount(member_codes, values)[excluded_member_codes]
        )

    # Centring first avoids cancellation in the variance.
    usable_counts = np.maximum(np.bincount(cohort_codes, is_usable), 1)
    cohort_means = np.bincount(cohort_codes, np.where(is_usable, scores, 0)) / usable_counts
    centred_scores = scores - cohort_means[cohort_codes]
    usable_scores = np.where(is_usable, centred_scores, 0)

    counts = sum_over_cohort(is_usable)
    sums = sum_over_cohort(usable_scores)
    squared_sums = sum_over_cohort(usable_scores**2)
    means = sums / np.maximum(counts, 1)
    prior_count = 1 if prior_std else 0
    variances = (squared_sums - sums * means + 2 * prior_std**2) / np.maximum(
        counts + prior_count, 1
    )
    variance_floor = 1e-300 if prior_std else 1e-6 * usable_scores.var() + 1e-300
    return (centred_scores - means) / np.sqrt(np.maximum(variances, variance_floor)), counts


def t_norm(scores: np.ndarray, *, spread: float = 0.0) -> np.ndarray:
    """Apply T-norm: standardise each score by the same probe's scores for all other subjects.

    Parameters
    ----------
    scores : ndarray of shape (probes, people)
        The raw scores. NaN stays NaN, and is excluded from the statistics.
    spread : float
        A prior standard deviation. If above 0, it regularises a small cohort's variance as two
        pseudo-subjects.

    Returns
    -------
    ndarray of shape (probes, people)
    """
    scores = check_array("scores", scores, ("probes", "people"), allow_empty=True)
    flat_scores = scores.ravel().astype(float)
    trial_indices = np.arange(scores.size)
    normalised_scores, _ = normalise_by_cohort(
        flat_scores,
        cohort_codes=trial_indices // scores.shape[1],
        member_codes=trial_indices,
        excluded_member_codes=trial_indices,
        is_usable=~np.isnan(flat_scores),
        prior_std=spread,
    )
    return normalised_scores.reshape(scores.shape)
