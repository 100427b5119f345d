"""Isotonic calibration to log-likelihood ratios, by pool adjacent violators (PAV)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import isotonic_regression

from workbench.errors import WorkbenchError
from workbench.fusion.fitted_rule import Rule
from workbench.fusion.fitting import per_split_with_attacks
from workbench.fusion.rules.logistic import fit_logistic
from workbench.scores.scores import Scores

_PSEUDO_COUNT = 0.5  # of the absent class, in a block that has only one class


@dataclass(frozen=True, eq=False)
class IsotonicMap:
    """A non-decreasing map from scores to log-likelihood ratios. Call it on an array.

    The posterior is linear between the `knots`, and constant outside them.
    """

    knots: np.ndarray
    posteriors: np.ndarray
    prior_log_odds: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        posteriors = np.interp(values, self.knots, self.posteriors)
        return np.log(posteriors) - np.log1p(-posteriors) - self.prior_log_odds


def _bound_posteriors(posteriors: np.ndarray, trial_counts: np.ndarray) -> np.ndarray:
    """Move block posteriors of 0 and 1 inwards, but not past another block or the prior."""
    prior = np.average(posteriors, weights=trial_counts)
    inner = np.append(posteriors[(posteriors > 0) & (posteriors < 1)], prior)
    margins = _PSEUDO_COUNT / (trial_counts + _PSEUDO_COUNT)
    return posteriors.clip(min(margins[0], inner.min()), max(1 - margins[-1], inner.max()))


def fit_isotonic_map(values: np.ndarray, genuine: np.ndarray) -> IsotonicMap:
    """Fit the map to the finite `values`. Tied scores share one ratio."""
    is_finite = np.isfinite(values)
    genuine = genuine[is_finite]
    genuine_count = int(genuine.sum())
    impostor_count = len(genuine) - genuine_count
    if not genuine_count or not impostor_count:
        raise WorkbenchError(
            "calibration requires finite genuine and impostor scores, "
            f"got {genuine_count:,} and {impostor_count:,}"
        )
    unique_values, codes, counts = np.unique(
        values[is_finite], return_inverse=True, return_counts=True
    )
    result = isotonic_regression(np.bincount(codes, genuine) / counts, weights=counts)
    starts, stops = result.blocks[:-1], result.blocks[1:]
    posteriors = _bound_posteriors(result.x[starts], result.weights)
    knot_indices = np.union1d(starts, stops - 1)
    return IsotonicMap(
        knots=unique_values[knot_indices],
        posteriors=np.repeat(posteriors, stops - starts)[knot_indices],
        prior_log_odds=float(np.log(genuine_count / impostor_count)),
    )


@dataclass(frozen=True)
class Pav:
    """The `calibration` of a `source`: one system's name, or a rule that fuses several."""

    source: str | Rule
    calibration: IsotonicMap

    @property
    def parameters(self) -> dict[str, int]:
        """The number of distinct ratios at the knots."""
        return {"blocks": len(np.unique(self.calibration.posteriors))}

    def __call__(self, scores: Scores) -> np.ndarray:
        return self.calibration(_compute_source_scores(scores, self.source))


def _compute_source_scores(scores: Scores, source: str | Rule) -> np.ndarray:
    return scores[source] if isinstance(source, str) else source(scores)


@per_split_with_attacks
def fit_pav(
    dev: Scores, *, systems: Sequence[str] | None = None, qualities: Sequence[str] | None = None
) -> Pav:
    """Fit an isotonic calibration to log-likelihood ratios, by pool adjacent violators (PAV).

    Several systems are first fused by `fit_logistic`, which also trains on attacks. The ratios are
    against impostors, and finite: an end block with one class counts half a trial of the other.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems, qualities : sequence of str, optional
        As in `fit_logistic`.

    Returns
    -------
    FittedRule

    Examples
    --------
    >>> rule = wb.fusion.fit_pav([1, 2, 3, 4, 5, 6], [0, 0, 1, 0, 1, 1])
    >>> rule([0, 3.5, 9]).round(2).tolist()
    [-1.39, 0.0, 1.39]
    """
    systems = systems or dev.systems
    qualities = dev.qualities if qualities is None else qualities
    source: str | Rule = systems[0]
    if len(systems) > 1 or qualities:
        source = fit_logistic(dev, systems=systems, qualities=qualities).rule
    trials = dev.bona_fide
    return Pav(source, fit_isotonic_map(_compute_source_scores(trials, source), trials.genuine))
