"""Orders and subsamples that depend only on the scores, so no fit depends on a table's order.

`scores` and `features` have shape (systems, trials), and are normalised to a common scale.
"""

import numpy as np


def argsort_systems(scores: np.ndarray, genuine: np.ndarray) -> np.ndarray:
    """Return the system indices by ascending difference of genuine and impostor means."""
    separations = []
    for system_scores in scores:
        is_finite = np.isfinite(system_scores)
        genuine_scores = system_scores.compress(is_finite & genuine)
        impostor_scores = system_scores.compress(is_finite & ~genuine)
        has_both_classes = len(genuine_scores) and len(impostor_scores)
        separations.append(
            genuine_scores.mean() - impostor_scores.mean() if has_both_classes else 0
        )
    return np.argsort(separations, kind="stable")


def argsort_trials(features: np.ndarray) -> np.ndarray:
    """Return the trial indices by an ascending sum of `features`, made non-linear to avoid ties."""
    return np.nansum(np.arcsinh(features + 0.5**0.5), axis=0).argsort()


def subsample_by_class(
    order: np.ndarray, *, genuine: np.ndarray, is_usable: np.ndarray, max_count: int
) -> list[np.ndarray]:
    """Return the indices of usable genuine trials and of usable impostor trials.

    Each class has at most `max_count`, evenly spaced along `order`.
    """
    class_rows = []
    for class_mask in (genuine, ~genuine):
        rows = order.compress((is_usable & class_mask)[order])
        if len(rows) > max_count:
            rows = rows[((np.arange(max_count) + 0.5) * len(rows) / max_count).astype(int)]
        class_rows.append(rows)
    return class_rows
