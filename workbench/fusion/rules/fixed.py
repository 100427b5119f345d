"""A weighted sum with fixed weights: Sanderson & Paliwal, section 4.2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.fusion.fitting import per_split, resolve_systems
from workbench.fusion.formulas import (
    eer_by_weight,
    select_central_minimum,
    weight_grid,
    weighted_sum,
)
from workbench.fusion.normalisers import Normalisers, fit_normalisers, normalised
from workbench.fusion.sampling import argsort_systems
from workbench.scores.scores import Scores

_MAX_GRID_SYSTEMS = 4
_COORDINATE_PASS_COUNT = 2
_WEIGHT_FACTORS = np.array([0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10])  # times the equal weight


@dataclass(frozen=True)
class Fixed:
    """Non-adaptive fusion: Sanderson & Paliwal, Eq. 23. Call it on `Scores`.

    Parameters
    ----------
    normalisers : dict of str to callable
        For each fused system, the function that maps its scores to the common scale.
    weights : tuple of float
        One per system, summing to 1.
    """

    normalisers: Normalisers
    weights: tuple[float, ...]

    def __call__(self, scores: Scores) -> np.ndarray:
        return weighted_sum(normalised(scores, self.normalisers), np.array(self.weights)[:, None])


def _search_weights(normalised_scores: np.ndarray, genuine: np.ndarray) -> np.ndarray:
    """Return the weights with the lowest EER, by grid search or else by coordinate descent."""

    def select_best(candidates: np.ndarray) -> np.ndarray:
        eers = eer_by_weight(normalised_scores, genuine, candidates)
        return candidates[select_central_minimum(candidates, eers)]

    system_count = len(normalised_scores)
    if system_count <= _MAX_GRID_SYSTEMS:
        return select_best(weight_grid(system_count))
    weights = np.full(system_count, 1 / system_count)
    for _ in range(_COORDINATE_PASS_COUNT):
        for index in range(system_count):
            candidates = np.tile(weights + 1e-12, (len(_WEIGHT_FACTORS), 1))
            candidates[:, index] = _WEIGHT_FACTORS / system_count
            candidates /= candidates.sum(1, keepdims=True)
            weights = select_best(np.vstack([weights, candidates]))
    return weights


def fit_clean_weights(dev: Scores, systems: Sequence[str] | None, normaliser: str) -> Fixed:
    """Fit the normalisers and weights on the clean trials of one development split."""
    clean = dev.clean
    normalisers = fit_normalisers(clean, resolve_systems(dev, systems), normaliser)
    normalised_scores = normalised(clean, normalisers)
    order = argsort_systems(normalised_scores, clean.genuine)
    normalised_scores = normalised_scores[order]
    weights = _search_weights(normalised_scores, clean.genuine)
    return Fixed(normalisers, tuple(weights[order.argsort()].tolist()))


@per_split
def fit_fixed(
    dev: Scores, *, systems: Sequence[str] | None = None, normaliser: str = "sigmoid"
) -> Fixed:
    """Fit the weights with the lowest EER in clean conditions: Sanderson & Paliwal, section 4.2.

    Up to four systems, it searches a grid. With more, it optimises one weight at a time.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    normaliser : {"sigmoid", "z", "min-max", "tanh", "robust"}
        The method of score normalisation.

    Returns
    -------
    FittedRule
        Wraps a `Fixed`.

    Examples
    --------
    >>> scores = wb.load_scores()
    >>> rule = wb.fusion.fit_fixed(scores.dev)
    >>> fused = scores.test.clean.with_system("fused", rule)
    >>> fused.eer("fused") < fused.eer("speech")
    True
    """
    return fit_clean_weights(dev, systems, normaliser)
