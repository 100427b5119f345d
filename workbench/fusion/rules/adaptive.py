"""A weighted sum in which one weight depends on a quality: Sanderson & Paliwal, Eqs. 25-27."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from workbench import metrics
from workbench.errors import WorkbenchError
from workbench.fusion.fitting import check_is_fused, per_split, resolve_systems
from workbench.fusion.formulas import (
    adaptive_weight,
    distribute_weights,
    select_central_minimum,
    weighted_sum,
)
from workbench.fusion.normalisers import Normalisers, compute_mean_and_std, normalised
from workbench.fusion.rules.fixed import fit_clean_weights
from workbench.scores.scores import Scores
from workbench.scores.table import CONDITION_COLUMNS

_VOICE_SYSTEM_NAMES = ("speech", "voice", "audio")
_SLOPE_COUNT = 5
_QUANTILE_COUNT = 13


@dataclass(frozen=True)
class Adaptive:
    """Fusion in which one weight depends on a quality: Sanderson & Paliwal, Eqs. 25-27.

    Call it on `Scores`. The other systems divide the remainder in proportion to their prior
    weights.

    Parameters
    ----------
    normalisers : dict of str to callable
        For each fused system, the function that maps its scores to the common scale.
    weights : tuple of float
        The prior weights: one per system, summing to 1.
    system, quality : str
        The system whose weight adapts, and the quality column that controls it.
    a, b : float
        The slope and midpoint of the sigmoid in `adaptive_weight`.
    """

    normalisers: Normalisers
    weights: tuple[float, ...]
    system: str
    quality: str
    a: float
    b: float

    def compute_weights(self, q: np.ndarray) -> np.ndarray:
        """Return every system's weight at each quality.

        Parameters
        ----------
        q : ndarray of shape (trials,)
            The quality. NaN gives the prior weights.

        Returns
        -------
        ndarray of shape (systems, trials)
        """
        index = list(self.normalisers).index(self.system)
        adapted_weight = adaptive_weight(q, prior=self.weights[index], a=self.a, b=self.b)
        return distribute_weights(adapted_weight, priors=self.weights, adapted_index=index)

    def __call__(self, scores: Scores) -> np.ndarray:
        normalised_scores = normalised(scores, self.normalisers)
        return weighted_sum(normalised_scores, self.compute_weights(scores[self.quality]))


def _find_named_system(quality: str, systems: Sequence[str]) -> str | None:
    """Return the longest of `systems` that occurs as a word in the column name `quality`."""
    matches = [
        system
        for system in systems
        if re.search(rf"(^|[\W_]){re.escape(system)}($|[\W_])", quality, re.IGNORECASE)
    ]
    return max(matches, key=len, default=None)


def _select_preferred_qualities(
    qualities: Sequence[str], systems: Sequence[str], system: str | None
) -> list[str]:
    """Prefer qualities that name no other system, then ``q``, then those that name a system."""

    def get_priority(quality: str) -> tuple[bool, bool, bool]:
        named_system = _find_named_system(quality, systems)
        is_compatible = not system or named_system in (system, None)
        return is_compatible, quality == "q", bool(named_system)

    top_priority = max(map(get_priority, qualities), default=None)
    return [quality for quality in qualities if get_priority(quality) == top_priority]


def resolve_adaptive_columns(
    dev: Scores, systems: Sequence[str], system: str | None, quality: str | None
) -> tuple[str, str | None]:
    """Return the adapted system and its quality column, inferring whichever is None.

    A quality such as ``face_quality`` belongs to the system that it names, and any other to the
    voice. The paper's ``q`` is preferred, then a quality that names its system, and then the pair
    with the highest rank correlation of score and quality on genuine trials.
    """

    def compute_correlation(pair: tuple[str, str]) -> float:
        genuine_values = pd.DataFrame({column: dev[column][dev.genuine] for column in pair})
        return np.nan_to_num(genuine_values.corr("spearman").iloc[0, -1], nan=-2)

    qualities = (
        [quality] if quality else _select_preferred_qualities(dev.qualities, systems, system)
    )
    default_systems = [name for name in systems if name.lower() in _VOICE_SYSTEM_NAMES] or systems
    pairs = {
        (system or _find_named_system(name, systems) or default_system, name)
        for name in qualities
        for default_system in default_systems
    }
    if not pairs:
        return system or default_systems[0], None
    if len(pairs) == 1:
        return pairs.pop()
    return max(sorted(pairs), key=compute_correlation)


def _make_sigmoid_candidates(dev: Scores, quality: str) -> tuple[np.ndarray, list[float]]:
    """Return the candidate slopes a and midpoints b of Eq. 25, scaled to the quality's values."""
    values = dev[quality][np.isfinite(dev[quality])]
    if not values.size or not np.ptp(values):
        raise WorkbenchError(
            f"the quality column {quality!r} does not vary: the adaptive rule requires at least 2 "
            f"distinct finite values, got {len(np.unique(values))}"
        )
    _, std = compute_mean_and_std(values)
    slopes = 2.0 ** np.arange(_SLOPE_COUNT) / std
    # Tied qualities leave few distinct quantiles, so interpolate between them.
    quantiles = np.unique(np.quantile(values, np.linspace(0, 0.9, _QUANTILE_COUNT)))
    fractional_indices = np.linspace(0, len(quantiles) - 1, _QUANTILE_COUNT)
    midpoints = np.interp(fractional_indices, np.arange(len(quantiles)), quantiles)
    return slopes, [values.min() - std, *midpoints]


def _get_condition_rows(dev: Scores) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the genuine and impostor rows of each condition that has both, or else pool them."""
    genuine = dev.genuine
    condition_rows = [
        (rows[genuine[rows]], rows[~genuine[rows]])
        for rows in dev.get_group_indices(*CONDITION_COLUMNS).values()
        if genuine[rows].any() and not genuine[rows].all()
    ]
    return condition_rows or [(np.flatnonzero(genuine), np.flatnonzero(~genuine))]


@per_split
def fit_adaptive(
    dev: Scores,
    *,
    systems: Sequence[str] | None = None,
    system: str | None = None,
    quality: str | None = None,
) -> Adaptive:
    """Fit a rule that lowers one weight as a quality falls: Sanderson & Paliwal, Eqs. 25-27.

    The prior weights are those of `fit_fixed`. Then a and b are selected for the lowest mean EER
    over the conditions.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    system : str, optional
        The system whose weight adapts. By default the one that `quality` names, or else the voice.
    quality : str, optional
        A column that is high when `system` is reliable. By default the paper's ``q``, then one
        that names a system, then the one most correlated with the genuine scores.

    Returns
    -------
    FittedRule
        Wraps an `Adaptive`.

    Examples
    --------
    >>> rule = wb.fusion.fit_adaptive(wb.load_scores().dev)
    >>> rule.system, rule.quality
    ('speech', 'q')
    """
    systems = resolve_systems(dev, systems)
    system, quality = resolve_adaptive_columns(dev, systems, system, quality)
    if quality is None:
        raise WorkbenchError("the adaptive rule needs a quality column, and these scores have none")
    check_is_fused(system, systems)
    prior = fit_clean_weights(dev, systems, "sigmoid")
    slopes, midpoints = _make_sigmoid_candidates(dev, quality)
    grid = np.array(list(product(range(len(slopes)), range(len(midpoints)))))
    candidates = [
        Adaptive(
            normalisers=prior.normalisers,
            weights=prior.weights,
            system=system,
            quality=quality,
            a=float(slopes[i]),
            b=float(midpoints[j]),
        )
        for i, j in grid
    ]
    quality_values = dev[quality]
    normalised_scores = normalised(dev, prior.normalisers)
    condition_rows = _get_condition_rows(dev)

    def compute_mean_eer(rule: Adaptive) -> float:
        fused = weighted_sum(normalised_scores, rule.compute_weights(quality_values))
        eers = [
            metrics.eer(genuine=fused[genuine_rows], impostor=fused[impostor_rows])
            for genuine_rows, impostor_rows in condition_rows
        ]
        return float(np.mean(eers))

    mean_eers = np.array([compute_mean_eer(rule) for rule in candidates])
    return candidates[select_central_minimum(grid, mean_eers)]
