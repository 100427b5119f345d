"""The uncertainty of a threshold that is set for a target false positive rate."""

import numpy as np

from workbench.metrics.bootstrap import MAX_SUBJECT_GROUPS, RESAMPLE_COUNT, draw_subject_counts
from workbench.metrics.intervals import count_effective_subjects, rate_interval

_CANDIDATE_COUNT = 400
_TAIL_SIZE = 10  # scores to which the exponential tail is fitted


def _estimate_tail_scale(descending: np.ndarray) -> float:
    """Return the mean excess of the highest scores, which is the scale of an exponential tail."""
    tail = descending[np.isfinite(descending)][: _TAIL_SIZE + 1]
    return float(np.mean(tail[:-1] - tail[-1])) if len(tail) > 1 else np.inf


def estimate_threshold_interval(
    scores: np.ndarray, subjects: np.ndarray, rate: float
) -> tuple[float, float]:
    """Return a 95% interval for the threshold that a fraction `rate` of new `scores` would reach.

    It holds the thresholds whose false positive rate has `rate` within its interval. If there
    are too few `scores` to bound it from above, their tail is extrapolated as an exponential.
    `subjects` has a code for each score, and -1 counts as a separate subject every time.
    """
    order = np.argsort(-scores, kind="stable")
    descending = scores[order]
    score_count = len(scores)
    codes = np.where(subjects < 0, -1 - np.arange(score_count), subjects)[order]
    groups = np.unique(codes, return_inverse=True)[1] % MAX_SUBJECT_GROUPS
    group_count = int(groups.max()) + 1
    ranks = np.unique(np.geomspace(1, score_count, _CANDIDATE_COUNT).round().astype(int))

    accepted = np.zeros((len(ranks), group_count))
    np.add.at(accepted, (ranks.searchsorted(np.arange(score_count), "right"), groups), 1)
    accepted = accepted.cumsum(0) @ draw_subject_counts(group_count, RESAMPLE_COUNT, 0)[:-1]
    low, high = rate_interval(
        accepted / accepted[-1], n_people=count_effective_subjects(groups), trial_count=score_count
    )

    rate = rate or 1 / (score_count + 1)  # the expected fraction above the maximum
    candidates = descending[ranks - 1]
    lower = candidates[low > rate].max(initial=-np.inf)
    if (high <= rate).any():
        return float(lower), float(np.nextafter(candidates[high <= rate].min(), np.inf))
    margin = _estimate_tail_scale(descending) * np.log(high[0] / rate)
    upper = descending[0] + margin if np.isfinite(margin) else np.inf
    return float(lower), float(np.nextafter(upper, np.inf))
