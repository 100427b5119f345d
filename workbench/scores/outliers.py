"""Detect what would mislead a fit: outliers, constant systems and columns that leak labels."""

from collections.abc import Sequence

import numpy as np

from workbench.scores.table import TrialTable
from workbench.utils.arrays import select_order_statistics

_MAX_INLIER_DISTANCE = 10  # from the centre, in widths of the interquartile span
_MIN_MISSING_RATE_DIFFERENCE = 0.05
_MIN_QUALITY_DIFFERENCE = 0.25
_MIN_CLASS_SIZE = 8
_MIN_Z_SCORE = 3.5


def estimate_interquartile_span(scores: np.ndarray, genuine: np.ndarray) -> tuple[float, float]:
    """Return the centre and width of the interval that covers both classes' quartiles.

    Non-finite `scores` are ignored. If all quartiles are equal, the full range is used.
    """
    is_finite = np.isfinite(scores)
    if not is_finite.any():
        return 0.0, 0.0
    classes = scores.compress(is_finite & genuine), scores.compress(is_finite & ~genuine)
    for quantiles in ([0.25, 0.75], [0, 1]):
        bounds = [
            select_order_statistics(
                values, *(round(quantile * (len(values) - 1)) for quantile in quantiles)
            )
            for values in classes
            if len(values)
        ]
        low, high = float(np.min(bounds)), float(np.max(bounds))
        if low < high:
            break
    return low / 2 + high / 2, high - low  # halving first avoids overflow


def is_inlier(scores: np.ndarray, genuine: np.ndarray) -> np.ndarray:
    """Return a mask that is False for NaN, infinities and outliers such as a -9999 sentinel."""
    centre, width = estimate_interquartile_span(scores, genuine)
    return np.abs(scores - centre) <= _MAX_INLIER_DISTANCE * width


def get_separation(genuine: np.ndarray, impostor: np.ndarray) -> int:
    """Return 1 if `genuine` values are clearly higher, -1 if clearly lower, and otherwise 0.

    "Clearly" means an area under the ROC curve that differs from 0.5 by more than 0.15 and by more
    than two standard errors. NaN is ignored.
    """
    genuine = genuine[~np.isnan(genuine)]
    impostor = impostor[~np.isnan(impostor)]
    if not len(genuine) or not len(impostor):
        return 0
    standard_error = np.sqrt((1 / len(genuine) + 1 / len(impostor)) / 12)
    genuine = np.sort(genuine)
    impostor = np.sort(impostor)
    ranks = impostor.searchsorted(genuine, "left") + impostor.searchsorted(genuine, "right")
    offset = ranks.mean() / 2 / len(impostor) - 0.5
    return int(np.sign(offset)) if abs(offset) > max(0.15, 2 * standard_error) else 0


def _compare_class_fractions(
    trials: TrialTable, mask: np.ndarray, min_difference: float
) -> tuple[float, float] | None:
    """Return the fractions of genuine and of impostor trials in `mask`, if they clearly differ."""
    genuine = trials.genuine
    if genuine.all() or not genuine.any():
        return None
    fractions = (mask[genuine].mean(), mask[~genuine].mean())
    difference = abs(fractions[0] - fractions[1])
    if difference <= min_difference:
        return None
    weights = np.where(genuine, 1 / genuine.sum(), -1 / (~genuine).sum())
    variance = mask.mean() * (1 - mask.mean()) * (weights @ weights)
    cluster = next((name for name in ("person", "probe") if name in trials.table), None)
    if cluster:  # one subject's trials are correlated
        residuals = weights * (mask - np.where(genuine, *fractions))
        residuals *= trials.table[cluster].notna().to_numpy()
        variance = max(
            variance, np.square(np.bincount(trials.get_group_codes(cluster), residuals)).sum()
        )
    return fractions if difference > _MIN_Z_SCORE * variance**0.5 else None


def _compare_missing_rates(scores: TrialTable, system: str) -> tuple[float, float] | None:
    """Return the fractions of genuine and impostor trials without a score, if they clearly differ.

    Trials that no system scored are rejected by any rule, so they are excluded.
    """
    if not np.isnan(scores[system]).any():
        return None
    trials = scores.rows(scores.table[list(scores.systems)].notna().any(axis=1).to_numpy())
    return _compare_class_fractions(trials, np.isnan(trials[system]), _MIN_MISSING_RATE_DIFFERENCE)


def _is_label_leak(trials: TrialTable, values: np.ndarray) -> bool:
    """Return whether being missing, or on one side of the median, depends on the class."""
    is_missing = np.isnan(values)
    if is_missing.all():
        return False
    median = np.median(values[~is_missing])
    tests = [
        (is_missing, _MIN_MISSING_RATE_DIFFERENCE),
        (values > median, _MIN_QUALITY_DIFFERENCE),
        (values < median, _MIN_QUALITY_DIFFERENCE),
    ]
    return any(_compare_class_fractions(trials, mask, limit) for mask, limit in tests)


def _is_attack_leak(trials: TrialTable, values: np.ndarray) -> bool:
    """Return whether `values` separate genuine trials from attacks perfectly.

    Attacks may really be of another quality, so only perfect separation is treated as a leak.
    """
    genuine = np.nan_to_num(values[trials.genuine], nan=-np.inf)
    attack = np.nan_to_num(values[trials.attack], nan=-np.inf)
    if min(len(genuine), len(attack)) < _MIN_CLASS_SIZE:
        return False
    return bool(genuine.min() > attack.max() or genuine.max() < attack.min())


def find_leaking_qualities(
    scores: TrialTable, names: Sequence[str] | None = None
) -> dict[str, str]:
    """Return the qualities, among `names` or all, from which a rule could read the label.

    A quality describes the samples, so it should not separate genuine from impostor trials. Each
    comes with a message. Only development trials are examined, if there are any.
    """
    names = scores.qualities if names is None else names
    if not names:
        return {}
    trials = scores.dev if scores.has_dev else scores
    bona_fide = trials.bona_fide
    return {
        name: f"{name}: this quality reveals which trials are genuine, so it is not fused"
        for name in names
        if _is_label_leak(bona_fide, bona_fide.get_numeric_column(name))
        or _is_attack_leak(trials, trials.get_numeric_column(name))
    }


def find_unusable_systems(scores: TrialTable) -> dict[str, str]:
    """Return the systems that no rule should use, each with a message. At least one remains."""
    trials = scores.bona_fide
    training = trials.dev if trials.has_dev else trials
    messages = {}
    for system in scores.systems:
        values = training[system][~np.isnan(training[system])]
        if not len(values) or values.min() == values.max():
            messages[system] = f"{system}: its scores do not vary, so it is not fused"
        elif missing_rates := _compare_missing_rates(trials, system):
            genuine_rate, impostor_rate = missing_rates
            messages[system] = (
                f"{system}: it has no score for {genuine_rate:.0%} of genuine trials and "
                f"{impostor_rate:.0%} of impostor trials, which leaks the label, so it is not fused"
            )
    if messages and len(messages) == len(scores.systems):
        most_complete = min(sorted(messages), key=lambda system: np.isnan(trials[system]).sum())
        del messages[most_complete]
    return messages
