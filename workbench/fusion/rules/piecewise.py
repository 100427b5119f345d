"""A fixed boundary that resists noise because it is trained on noise, without a quality measure.

When one modality degrades, genuine scores move along that modality's axis. A linear boundary must
cut through them, but a piecewise-linear one can avoid them. The idea is from Sanderson and
Paliwal's later work; the functional form and the fitting procedure are this package's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.fusion.fitting import per_split, resolve_systems
from workbench.fusion.formulas import LogOdds, logistic_regression
from workbench.fusion.normalisers import fit_normalisers
from workbench.fusion.rules.classifiers import Classifier, fit_subsets
from workbench.scores.scores import Scores

MAX_TRIALS_PER_CLASS = 20_000
_PRIOR_PRECISION = 1.0  # a strong prior, since the same few probes recur in every condition
_MIN_STD = 0.25  # otherwise a segment with few trials could get an arbitrary slope
_MIN_SLOPE = 0.01  # preserves the order of trials where the fitted slope is 0


def fit_monotonic_logistic(
    genuine: np.ndarray, impostor: np.ndarray, *, monotonic_count: int
) -> LogOdds:
    """Fit logistic regression on (features, trials), with positive weights on the first features.

    The first `monotonic_count` weights are constrained, so a higher score never lowers the ratio.
    """
    is_active = np.ones(len(genuine), bool)
    while True:
        model = logistic_regression(
            genuine[is_active],
            impostor[is_active],
            precision=_PRIOR_PRECISION,
            least_spread=_MIN_STD,
        )
        weights = np.zeros(len(genuine))
        weights[is_active] = model.weights
        constrained_weights = weights[:monotonic_count]
        if constrained_weights.min() >= 0:
            weights[:monotonic_count] = np.maximum(constrained_weights, _MIN_SLOPE)
            return LogOdds(tuple(weights.tolist()), model.offset)
        is_active[constrained_weights.argmin()] = False


def _compute_segment_features(scores: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return each score's extent below, between and above its two knots: (3 systems, trials)."""
    low, high = knots[:, :, None]
    below = np.minimum(scores - low, 0)
    between = np.clip(scores, low, high) - low
    above = np.maximum(scores - high, 0)
    return np.vstack([below, between, above])


@dataclass(frozen=True, eq=False)
class PiecewiseLinear:
    """A log-likelihood ratio that increases with each score in three linear segments.

    `knots` has shape (2, systems).
    """

    knots: np.ndarray
    slopes: LogOdds

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.slopes(_compute_segment_features(scores, self.knots))


def fit_piecewise(genuine: np.ndarray, impostor: np.ndarray) -> PiecewiseLinear:
    """Fit a `PiecewiseLinear` with knots at the impostor median and 95th percentile."""
    knots = np.quantile(impostor, [0.5, 0.95], axis=1)
    genuine_features = _compute_segment_features(genuine, knots)
    impostor_features = _compute_segment_features(impostor, knots)
    slopes = fit_monotonic_logistic(
        genuine_features, impostor_features, monotonic_count=len(genuine_features)
    )
    return PiecewiseLinear(knots, slopes)


@per_split
def fit_noise_resistant(dev: Scores, *, systems: Sequence[str] | None = None) -> Classifier:
    """Fit one piecewise-linear boundary on the clean and the degraded trials together.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.

    Returns
    -------
    FittedRule
        Wraps a `Classifier`.
    """
    normalisers = fit_normalisers(dev, resolve_systems(dev, systems), "robust")
    return fit_subsets(dev, normalisers, fit_piecewise, max_trials=MAX_TRIALS_PER_CLASS)
