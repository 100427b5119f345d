"""Record statistics of a deployed rule's training scores, and check new scores against them."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from workbench.errors import WorkbenchError
from workbench.scores.io.conventions import DISTANCE_KEY, METHOD_KEY
from workbench.scores.outliers import is_inlier
from workbench.scores.scores import Scores

_DISTANCE_NAME = re.compile(r"distance|(?<![a-z])dist(?![a-z])", re.IGNORECASE)
_SIMILARITY_NAME = re.compile(r"similarity(?<!dissimilarity)|(?<![a-z])llr(?![a-z])", re.IGNORECASE)
_MAX_OUTSIDE_FRACTION = 0.25
_MIN_STD_RATIO = 0.25
_MIN_DISTINCT_COUNT = 30
_MIN_CORRELATION = 0.1
_MIN_Z_SCORE = 4


def compute_ranges(dev: Scores, systems: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Return each system's range of scores, without outliers."""
    inliers = {name: dev[name][is_inlier(dev[name], dev.genuine)] for name in systems}
    return {name: (float(values.min()), float(values.max())) for name, values in inliers.items()}


def compute_class_stds(dev: Scores, systems: Sequence[str]) -> dict[str, float]:
    """Return each system's smallest standard deviation within a class and condition."""
    groups = dev.get_group_indices("genuine", "attack", *dev.condition_columns).values()
    stds = {}
    for name in systems:
        inlier_mask = is_inlier(dev[name], dev.genuine)
        samples = [dev[name][rows[inlier_mask[rows]]] for rows in groups]
        stds[name] = min(
            (float(values.std()) for values in samples if len(values) > 1), default=0.0
        )
    return stds


def _compute_correlation(scores: Scores, first: str, second: str) -> float:
    """Return the correlation of two systems, or 0 if it is not significant."""
    is_finite = np.isfinite(scores[first]) & np.isfinite(scores[second])
    values = np.array([scores[first][is_finite], scores[second][is_finite]])
    if values.shape[1] < _MIN_DISTINCT_COUNT or not np.ptp(values, axis=1).all():
        return 0.0
    correlation = float(np.corrcoef(values)[0, 1])
    return correlation if abs(correlation) * values.shape[1] ** 0.5 > _MIN_Z_SCORE else 0.0


def compute_correlations(dev: Scores, systems: Sequence[str]) -> dict[tuple[str, str], float]:
    """Return the clearly positive correlations between systems.

    With attacks there are none, since the sign then depends on the proportions of the classes.
    """
    pairs = [] if dev.attack.any() else list(combinations(systems, 2))
    correlations = {pair: _compute_correlation(dev, *pair) for pair in pairs}
    return {pair: value for pair, value in correlations.items() if value >= _MIN_CORRELATION}


def check_recorded_conventions(
    scores: Scores, system: str, *, is_distance: bool, method: str | None
) -> None:
    """Compare what a saved table records about `system` with what the rule was fitted on."""
    recorded_method = scores.provenance.get(METHOD_KEY.format(system))
    is_negated = DISTANCE_KEY.format(system) in scores.provenance
    if method and recorded_method and recorded_method != method:
        raise WorkbenchError(
            f"the rule was fitted on {system} as {method!r}, but these scores are "
            f"{recorded_method!r}; compute them in the same way"
        )
    if is_distance != is_negated and (is_negated or recorded_method):
        raise _create_polarity_error(system, is_distance, "these scores are saved as the opposite")


def check_column_name(system: str, column_name: str, *, is_distance: bool) -> None:
    """Raise an error if a header such as ``distance`` contradicts the polarity in training."""
    opposite = _SIMILARITY_NAME if is_distance else _DISTANCE_NAME
    if opposite.search(column_name) and not opposite.search(system):
        reason = (
            f"its column is named {column_name!r}; if that name is wrong, pass "
            f"systems=[{column_name!r}] (--system {column_name})"
        )
        raise _create_polarity_error(system, is_distance, reason)


def _create_polarity_error(system: str, is_distance: bool, reason: str) -> WorkbenchError:
    polarity = "distances" if is_distance else "similarities"
    return WorkbenchError(f"the rule was fitted on {system} as {polarity}, but {reason}")


def check_distributions(
    scores: Scores,
    ranges: Mapping[str, tuple[float, float]],
    stds: Mapping[str, float],
    correlations: Mapping[tuple[str, str], float],
) -> None:
    """Raise an error if the scores cannot have the scale or polarity that they had in training."""
    for name, (low, high) in ranges.items():
        is_outside = np.abs(scores[name] - low / 2 - high / 2) > high - low
        if is_outside.mean() > _MAX_OUTSIDE_FRACTION:
            raise WorkbenchError(
                f"the scores of {name} lie far outside its training range, {low:.3g} to "
                f"{high:.3g}; check the system, its polarity and its normalisation"
            )
        values = scores[name][np.isfinite(scores[name])]
        has_enough_values = len(np.unique(values[:10_000])) >= _MIN_DISTINCT_COUNT
        if has_enough_values and values.std() < _MIN_STD_RATIO * stds.get(name, 0):
            raise WorkbenchError(
                f"the scores of {name} have a standard deviation of {values.std():.3g}, against at "
                f"least {stds[name]:.3g} in training; check that they have the same normalisation"
            )
    for (first, second), expected in correlations.items():
        correlation = _compute_correlation(scores, first, second)
        if correlation < -expected / 2:
            raise WorkbenchError(
                f"{first} and {second} have a correlation of {correlation:.2f}, against "
                f"{expected:.2f} in training; one of them has the opposite polarity"
            )
