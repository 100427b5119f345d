"""Error rates and detection costs of trials whose strata have fixed weights.

NIST equalises its partitions in this way, and the a-DCF mixes impostors and attacks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.metrics.cost import Cost
from workbench.metrics.det import crossing_rate

_REJECT_ALL = np.nan  # as a threshold: even an infinite score is not >= NaN


@dataclass(frozen=True, eq=False)
class WeightedTrials:
    """Scores with their classes and weights, each of shape (trials,).

    The weights of a class sum to 1. A trial without a score has the weight 0.
    """

    scores: np.ndarray
    is_target: np.ndarray
    weights: np.ndarray

    @cached_property
    def class_masks(self) -> tuple[np.ndarray, np.ndarray]:
        """The scored non-target trials and the scored target trials, in the order of (FA, FR)."""
        is_scored = self.weights > 0
        return is_scored & ~self.is_target, is_scored & self.is_target

    @property
    def has_both_classes(self) -> bool:
        """Whether there are target and non-target trials with a score."""
        return all(mask.any() for mask in self.class_masks)

    def mark_errors(self, threshold: float | np.ndarray) -> np.ndarray:
        """Return a mask of the wrong decisions at one threshold, or at one per trial."""
        return (self.scores >= threshold) != self.is_target

    def compute_rates(self, threshold: float) -> tuple[float, float]:
        """Return the weighted FA and FR at `threshold`."""
        is_error = self.mark_errors(threshold)
        fa, fr = (float(self.weights[mask & is_error].sum()) for mask in self.class_masks)
        return fa, fr

    @cached_property
    def _operating_points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every distinct threshold in ascending order, with its FA and FR."""
        is_scored = self.weights > 0
        thresholds, indices = np.unique(self.scores[is_scored], return_inverse=True)
        rejection_rates = []
        for mask in self.class_masks:
            weights = np.bincount(indices, (self.weights * mask)[is_scored])
            cumulative_weights = np.append(0, weights.cumsum())
            rejection_rates.append(cumulative_weights / cumulative_weights[-1])
        true_rejection, fr = rejection_rates
        return np.append(thresholds, _REJECT_ALL), 1 - true_rejection, fr

    def find_best_threshold(self, cost: Cost) -> float:
        """Return the threshold at which `cost` is lowest."""
        thresholds, fa, fr = self._operating_points
        return float(thresholds[cost(fa, fr).argmin()])

    def find_eer(self) -> tuple[float, float]:
        """Return the interpolated EER, and the threshold of the point nearest FA = FR."""
        thresholds, fa, fr = self._operating_points
        end = int(np.argmax(fr >= fa))
        eer = crossing_rate(fa[end - 1], fr[end - 1], fa[end], fr[end])
        return float(eer), float(thresholds[np.abs(fa - fr).argmin()])


def weight_trials(
    scores: np.ndarray,
    is_target: np.ndarray,
    strata: np.ndarray | None = None,
    stratum_weights: Sequence[float] | None = None,
) -> WeightedTrials:
    """Weight the trials so that each stratum has a fixed fraction of its class, whatever its size.

    `strata` has a non-negative integer code per trial, which indexes `stratum_weights`. By default
    the strata have equal weights. One without a score in a class has no weight in that class.
    """
    codes = np.zeros(len(scores), np.int8) if strata is None else strata
    is_scored = ~np.isnan(scores)
    weights = np.zeros(len(scores))
    for mask in is_scored & is_target, is_scored & ~is_target:
        class_codes = codes[mask]
        class_weights = 1 / np.bincount(class_codes)[class_codes]
        if stratum_weights is not None:
            class_weights *= np.take(stratum_weights, class_codes)
        weights[mask] = class_weights / class_weights.sum()
    return WeightedTrials(scores, is_target, weights)


@dataclass(frozen=True)
class CostMetric:
    """The mean of normalised detection costs, each at its own best or Bayes threshold.

    `floor` is the value without any error. It is the cost of the ASV system in the t-DCF.
    """

    costs: tuple[Cost, ...]
    is_minimum: bool = True
    floor: float = 0.0

    def find_thresholds(self, trials: WeightedTrials) -> list[float]:
        """Return the threshold of each of `costs`."""
        if self.is_minimum:
            return [trials.find_best_threshold(cost) for cost in self.costs]
        return [cost.threshold for cost in self.costs]

    @property
    def rate_weights(self) -> np.ndarray:
        """The coefficients of FA and FR at each threshold, with shape (costs, 2)."""
        unit_fa, unit_fr = np.eye(2)
        weights = np.array([cost(unit_fa, unit_fr) for cost in self.costs])
        return (1 - self.floor) * weights / len(self.costs)

    def __call__(self, trials: WeightedTrials) -> float:
        rates = [trials.compute_rates(threshold) for threshold in self.find_thresholds(trials)]
        return self.floor + float(np.sum(self.rate_weights * rates))
