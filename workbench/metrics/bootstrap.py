"""A bootstrap that resamples subjects, because trials of one subject are correlated."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workbench.errors import WorkbenchError
from workbench.metrics.det import Side, crossing_rate, det_curve, mark_run_starts
from workbench.utils.array_checks import check_array, check_indices, check_mask

RESAMPLE_COUNT = 1000
MAX_SUBJECT_GROUPS = 1000  # more subjects are resampled in this many groups
_MAX_LINEAR_SCAN = 256  # trials: up to this many, a linear scan is faster than bisection
_BLOCK_SIZE = 256  # trials whose multiplicities are gathered at once


@lru_cache(maxsize=4)
def draw_subject_counts(subject_count: int, resample_count: int, seed: int) -> np.ndarray:
    """Return how often each subject is drawn, with shape (subject_count + 1, resample_count).

    The last row stands for an unknown subject, and is always 1.
    """
    rng = np.random.default_rng(seed)
    draws = rng.integers(subject_count, size=(resample_count, subject_count))
    multiplicities = np.ones((resample_count, subject_count + 1), np.float32)
    multiplicities[:, :-1] = [np.bincount(draw, minlength=subject_count) for draw in draws]
    return multiplicities.T.copy()


def _assign_subject_rows(
    claimed: np.ndarray, person: np.ndarray, subject_count: int, resample_count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each subject code's row, and the multiplicities of the subjects that have trials."""
    # The last element of each per-subject array is the unknown subject, whose code is -1.
    group_count = min(subject_count, MAX_SUBJECT_GROUPS)
    subject_groups = np.append(np.arange(subject_count) % group_count, group_count)
    is_present = np.arange(subject_count + 1) == subject_count
    is_present[claimed] = True
    is_present[person] = True
    present_groups = np.unique(subject_groups[is_present])
    subject_rows = present_groups.searchsorted(subject_groups).astype(np.int16)
    return subject_rows, draw_subject_counts(group_count, resample_count, seed)[present_groups]


def _sum_trials(
    claimed: np.ndarray,
    impostor: np.ndarray,
    multiplicities: np.ndarray,
    values: np.ndarray | None = None,
) -> np.ndarray:
    """Return the sum of `values`, or the number of trials, in each resample.

    `claimed` and `impostor` are row indices into `multiplicities`.
    """
    row_count = len(multiplicities)
    if (impostor == row_count - 1).all():
        return np.bincount(claimed, values, row_count).astype(np.float32) @ multiplicities
    if len(claimed) < row_count**2 / 40:  # too sparse for a matrix of subject pairs
        totals = np.zeros(multiplicities.shape[1])
        for start in range(0, len(claimed), _BLOCK_SIZE):
            rows = slice(start, start + _BLOCK_SIZE)
            claimed_weights = multiplicities[claimed[rows]]
            if values is not None:
                claimed_weights *= values[rows, None]
            totals += np.einsum("td,td->d", claimed_weights, multiplicities[impostor[rows]])
        return totals
    pair_indices = claimed.astype(np.intp) * row_count + impostor
    pair_sums = np.bincount(pair_indices, values, row_count**2).astype(np.float32)
    weights = (pair_sums.reshape(row_count, row_count) @ multiplicities) * multiplicities
    return weights.sum(0, dtype=np.float64)


def resample_sum(
    values: np.ndarray, claimed: np.ndarray, impostor: np.ndarray, subject_count: int
) -> np.ndarray:
    """Return the sum of one value per trial in each resample of `resample_eer`.

    `claimed` and `impostor` are subject codes. `impostor` is -1 if a trial has only one subject.
    """
    subject_rows, multiplicities = _assign_subject_rows(
        claimed, impostor, subject_count, RESAMPLE_COUNT, seed=0
    )
    sums = _sum_trials(subject_rows[claimed], subject_rows[impostor], multiplicities, values)
    return sums.astype(np.float64)


@dataclass(frozen=True, eq=False)
class _SortedTrials:
    """The trials of one class in ascending order of score.

    `claimed` and `impostor` are row indices into the (subjects, resamples) multiplicities. A
    trial's weight is the product of both rows. Genuine trials use the last row as `impostor`.
    """

    scores: np.ndarray
    claimed: np.ndarray
    impostor: np.ndarray

    def count_range(self, start: int, stop: int, multiplicities: np.ndarray) -> np.ndarray:
        """Return the total weight of the trials from `start` to `stop` in each resample."""
        return _sum_trials(self.claimed[start:stop], self.impostor[start:stop], multiplicities)

    def count_cumulative(self, indices: np.ndarray, multiplicities: np.ndarray) -> np.ndarray:
        """Return `count_range` from the first of the ascending `indices` to each of them."""
        rows = slice(indices[0], indices[-1])
        weights = np.zeros((1 + np.ptp(indices), multiplicities.shape[1]), np.float32)
        np.multiply(
            multiplicities[self.claimed[rows]], multiplicities[self.impostor[rows]], out=weights[1:]
        )
        return weights.cumsum(0)[indices - indices[0]]


class _Bracket(NamedTuple):
    """Two operating points between which the EER of some resamples lies.

    The rejected trials at each point have shape (genuine and impostor, resamples).
    """

    low: int
    high: int
    resample_indices: np.ndarray
    rejected_at_low: np.ndarray
    rejected_at_high: np.ndarray


def _has_crossed(rejected: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return where FR >= FA. The first axis of both trial counts is (genuine, impostor)."""
    return rejected[0] * totals[1] >= (totals[1] - rejected[1]) * totals[0]


def _interpolate_eers(rejected: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return each resample's EER from its rejected trials, of shape (2, points, resamples)."""
    end = np.maximum(_has_crossed(rejected, totals).argmax(0), 1)
    resample_indices = np.arange(totals.shape[1])
    fr_0, true_rejection_0 = rejected[:, end - 1, resample_indices] / totals
    fr_1, true_rejection_1 = rejected[:, end, resample_indices] / totals
    return crossing_rate(1 - true_rejection_0, fr_0, 1 - true_rejection_1, fr_1)


def _sort_trials(
    scores: np.ndarray,
    *,
    genuine: np.ndarray,
    claimed: np.ndarray,
    person: np.ndarray,
    subject_count: int,
    resample_count: int = RESAMPLE_COUNT,
    seed: int = 0,
) -> tuple[list[_SortedTrials], np.ndarray]:
    """Return the genuine and impostor trials, and the multiplicities of the subjects in them."""
    scores = check_array("scores", scores, ("trials",), allow_empty=True)
    genuine = check_mask("genuine", genuine, len(scores))
    claimed = check_indices("claimed", claimed, scores.shape, start=-1, stop=subject_count)
    person = check_indices("person", person, scores.shape, start=-1, stop=subject_count)

    subject_rows, multiplicities = _assign_subject_rows(
        claimed, person, subject_count, resample_count, seed
    )

    classes = []
    for is_genuine in True, False:
        rows = np.flatnonzero((genuine == is_genuine) & ~np.isnan(scores))
        if len(rows) == 0:
            det_curve(genuine=scores[genuine], impostor=scores[~genuine])  # raises for that class
        rows = rows[scores[rows].argsort()]
        impostor_codes = np.full(len(rows), -1) if is_genuine else person[rows]
        classes.append(
            _SortedTrials(scores[rows], subject_rows[claimed[rows]], subject_rows[impostor_codes])
        )
    return classes, multiplicities


def _count_rejected(
    classes: list[_SortedTrials], unique_scores: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Return the observed trials that are rejected at each point, with shape (2, points).

    Point 0 accepts all trials, and the last point rejects all. Point 2i + 1 has its threshold at
    ``unique_scores[i]``, and point 2i + 2 just above that.
    """
    thresholds = unique_scores[((points - 1) // 2).clip(0, len(unique_scores) - 1)]

    def search_classes(side: Side) -> list[np.ndarray]:
        return [trials.scores.searchsorted(thresholds, side) for trials in classes]

    counts = np.where(points % 2, search_classes("left"), search_classes("right")) * (points > 0)
    class_sizes = [[len(trials.scores)] for trials in classes]
    return np.where(points > 2 * len(unique_scores), class_sizes, counts)


def _bisect_eers(classes: list[_SortedTrials], multiplicities: np.ndarray) -> np.ndarray:
    """Return each resample's EER, by bisecting the operating points for all resamples at once."""
    totals = np.array(
        [trials.count_range(0, len(trials.scores), multiplicities) for trials in classes],
        np.float64,
    )
    # A DET curve turns only at a genuine score and just above it.
    genuine_scores = classes[0].scores
    unique_scores = genuine_scores[mark_run_starts(genuine_scores)]

    eers = np.full(totals.shape[1], np.nan)
    valid = np.flatnonzero(totals.all(0))
    last_point = 2 * len(unique_scores) + 1
    brackets = [_Bracket(0, last_point, valid, np.zeros((2, len(valid))), totals[:, valid])]
    while brackets:
        low, high, indices, rejected_at_low, rejected_at_high = brackets.pop()
        if high == low + 1:
            rejected = np.stack([rejected_at_low, rejected_at_high], axis=1)
            eers[indices] = _interpolate_eers(rejected, totals[:, indices])
            continue

        weights = multiplicities if len(indices) == len(eers) else multiplicities.take(indices, 1)
        middle = (low + high) // 2
        bounds = _count_rejected(classes, unique_scores, np.array([low, middle, high]))
        if np.ptp(bounds, axis=1).sum() <= _MAX_LINEAR_SCAN:
            offsets = _count_rejected(classes, unique_scores, np.arange(low, high + 1))
            counts = [classes[i].count_cumulative(offsets[i], weights) for i in range(2)]
            eers[indices] = _interpolate_eers(rejected_at_low[:, None] + counts, totals[:, indices])
            continue

        rejected = np.empty_like(rejected_at_low)
        for i, (start, split, stop) in enumerate(bounds):
            if split - start < stop - split:  # count from the nearer end
                rejected[i] = rejected_at_low[i] + classes[i].count_range(start, split, weights)
            else:
                rejected[i] = rejected_at_high[i] - classes[i].count_range(split, stop, weights)
        lower = _has_crossed(rejected, totals[:, indices])
        upper = ~lower
        halves = (
            _Bracket(low, middle, indices[lower], rejected_at_low[:, lower], rejected[:, lower]),
            _Bracket(middle, high, indices[upper], rejected[:, upper], rejected_at_high[:, upper]),
        )
        brackets += [half for half in halves if len(half.resample_indices)]
    return eers


def resample_eer(
    scores: np.ndarray,
    *,
    genuine: np.ndarray,
    claimed: np.ndarray,
    person: np.ndarray,
    n_people: int,
    n_resamples: int = RESAMPLE_COUNT,
    seed: int = 0,
) -> np.ndarray:
    """Bootstrap the EER by resampling subjects, because trials of one subject are correlated.

    A trial's weight is how often its claimed subject is drawn, times how often its impostor is.
    The resamples depend only on `n_people` and `seed`, so results for two systems are paired.

    Parameters
    ----------
    scores : ndarray of shape (trials,)
        Higher means accept, and NaN is a failure to acquire.
    genuine : boolean ndarray of shape (trials,)
        True for genuine trials.
    claimed, person : integer ndarray of shape (trials,)
        The claimed and the true subject, as codes below `n_people`. -1 is an unknown subject.
    n_people : int
        The number of subjects, which is also the size of each resample.
    n_resamples : int
        The number of resamples.
    seed : int
        The random seed.

    Returns
    -------
    ndarray of shape (n_resamples,)
        NaN for a resample without genuine or without impostor trials.
    """
    classes, multiplicities = _sort_trials(
        scores,
        genuine=genuine,
        claimed=claimed,
        person=person,
        subject_count=n_people,
        resample_count=n_resamples,
        seed=seed,
    )
    return _bisect_eers(classes, multiplicities)


def resample_rates(
    scores: np.ndarray,
    thresholds: np.ndarray,
    *,
    genuine: np.ndarray,
    claimed: np.ndarray,
    person: np.ndarray,
    n_people: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Compute FA and FR at several thresholds, in the resamples of `resample_eer`.

    Parameters
    ----------
    scores : ndarray of shape (trials,)
        Higher means accept, and NaN is a failure to acquire.
    thresholds : ndarray of shape (thresholds,)
        In ascending order.
    genuine : boolean ndarray of shape (trials,)
        True for genuine trials.
    claimed, person : integer ndarray of shape (trials,)
        The claimed and the true subject, as codes below `n_people`. -1 is an unknown subject.
    n_people : int
        The number of subjects.

    Returns
    -------
    fa, fr : ndarray of shape (thresholds, draws)
    """
    thresholds = check_array("thresholds", thresholds, ("thresholds",))
    if (thresholds[1:] < thresholds[:-1]).any():
        raise WorkbenchError(f"thresholds must be in ascending order, got {thresholds}")
    classes, multiplicities = _sort_trials(
        scores, genuine=genuine, claimed=claimed, person=person, subject_count=n_people
    )
    rejection_rates = []
    for trials in classes:
        bounds = [0, *trials.scores.searchsorted(thresholds), len(trials.scores)]
        counts = [trials.count_range(*bound, multiplicities) for bound in pairwise(bounds)]
        cumulative_counts = np.cumsum(counts, axis=0, dtype=np.float64)
        totals = cumulative_counts[-1]
        rejection_rates.append(cumulative_counts[:-1] / np.where(totals > 0, totals, np.nan))
    fr, true_rejection = rejection_rates
    return 1 - true_rejection, fr
