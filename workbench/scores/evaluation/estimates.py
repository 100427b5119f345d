"""Estimate the metrics of the presets on one split's trials, with a bootstrap by subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench import metrics
from workbench.metrics.bootstrap import resample_sum
from workbench.metrics.challenges import cross_validate_decisions, has_folds_with_both_classes
from workbench.metrics.intervals import (
    IntervalTerm,
    compute_loss_interval,
    compute_sum_interval,
    count_effective_subjects,
)
from workbench.metrics.weighted import CostMetric, WeightedTrials, weight_trials
from workbench.scores.table import TrialTable, get_subject_column

MIN_EXPECTED_FALSE_ACCEPTS = 3  # the rule of three: with fewer, a FAR cannot be resolved


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric's value, the terms of its interval, and the range of its possible values."""

    value: float
    terms: Sequence[IntervalTerm]
    bounds: tuple[float, float] = (0.0, 1.0)
    standard_error: float | None = None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, or NaN if the value is infinite."""
        if np.isinf(self.value):
            return np.nan, np.nan
        low, high = compute_sum_interval(self.value, self.terms)
        return max(low, self.bounds[0]), max(min(high, self.bounds[1]), self.value)


def average_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean of several splits' estimates, whose resamples are paired."""
    value = float(np.mean([estimate.value for estimate in estimates]))
    terms = [term.scale(1 / len(estimates)) for estimate in estimates for term in estimate.terms]
    errors = [estimate.standard_error for estimate in estimates]
    known_errors = [error for error in errors if error is not None]
    standard_error = float(np.mean(known_errors)) if known_errors else None
    return Estimate(value, terms, estimates[0].bounds, standard_error=standard_error)


class _MeanBootstrap:
    """Resamples weighted means over the trials in `mask`, whose `weights` are positive."""

    def __init__(self, trials: TrialTable, weights: np.ndarray, mask: np.ndarray) -> None:
        claimed, person, self._population_size = trials.get_subject_codes()
        has_two_subjects = ~trials.genuine & ~trials.attack
        self._mask = mask
        self._weights = weights[mask]
        self._claimed = claimed[mask]
        self._impostor = np.where(has_two_subjects, person, -1)[mask]
        totals = self._resample_sum(self._weights)
        self._totals = np.where(totals > 0, totals, np.nan)

        # Unequal weights and repeated trials both reduce the number of independent trials.
        kish_size = self._weights.sum() ** 2 / (self._weights @ self._weights)
        self.distinct_trial_count = trials.count_distinct_trials(mask)
        self._trial_count = round(kish_size * self.distinct_trial_count / mask.sum()) or 1
        self._subject_count: float = self._trial_count
        if get_subject_column(trials) is not None:
            subject_counts = map(count_effective_subjects, (self._claimed, self._impostor))
            self._subject_count = min(filter(None, subject_counts), default=0.0)

    def _resample_sum(self, values: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(values)
        return resample_sum(
            values[rows], self._claimed[rows], self._impostor[rows], self._population_size
        )

    def _resample_mean(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        weighted_values = self._weights * values[self._mask]
        mean = float(weighted_values.sum() / self._weights.sum())
        return mean, self._resample_sum(weighted_values) / self._totals

    def estimate_rate(self, is_error: np.ndarray) -> tuple[float, IntervalTerm]:
        """Return the error rate and its interval. `is_error` covers all trials, not only `mask`."""
        rate, resamples = self._resample_mean(is_error)
        low, high = metrics.Resampled(
            rate,
            resamples,
            trial_count=self._trial_count,
            n_people=len(self._claimed),
            effective_subject_count=self._subject_count,
            is_proportion=True,
        ).interval
        return rate, IntervalTerm(rate - low, high - rate, resamples)

    def estimate_loss(self, losses: np.ndarray) -> tuple[float, IntervalTerm]:
        """Return the mean of finite, positive `losses` and its interval."""
        mean, resamples = self._resample_mean(losses)
        low, high = compute_loss_interval(mean, resamples, self._subject_count)
        return mean, IntervalTerm(mean - low, high - mean, resamples)


class Estimator:
    """The metrics of one system's weighted trials, which must have both classes.

    An interval holds the threshold fixed, except in `estimate_tar`. Near the minimum of a cost,
    an error in the threshold has no first-order effect.
    """

    def __init__(self, trials: TrialTable, weighted: WeightedTrials) -> None:
        self._trials = trials
        self._weighted = weighted
        self._bootstraps = [
            _MeanBootstrap(trials, weighted.weights, mask) for mask in weighted.class_masks
        ]

    def _estimate_rates(self, threshold: float) -> list[tuple[float, IntervalTerm]]:
        """Return FA and FR at `threshold`, each with its interval."""
        is_error = self._weighted.mark_errors(threshold)
        return [bootstrap.estimate_rate(is_error) for bootstrap in self._bootstraps]

    def estimate_cost(self, metric: CostMetric) -> Estimate:
        """Estimate a detection cost."""
        thresholds = metric.find_thresholds(self._weighted)
        terms = [
            term.scale(weight)
            for threshold, weights in zip(thresholds, metric.rate_weights, strict=True)
            for (_, term), weight in zip(self._estimate_rates(threshold), weights, strict=True)
        ]
        bounds = (metric.floor, 1.0 if metric.is_minimum else np.inf)
        return Estimate(metric(self._weighted), terms, bounds)

    def estimate_eer(self) -> Estimate:
        """Estimate the EER, with the uncertainty of (FA + FR) / 2 at its threshold."""
        eer, threshold = self._weighted.find_eer()
        return Estimate(eer, [term.scale(0.5) for _, term in self._estimate_rates(threshold)])

    def estimate_cllr(self) -> Estimate:
        """Estimate Cllr, in bits."""
        weighted = self._weighted
        signed_scores = np.where(weighted.is_target, -weighted.scores, weighted.scores)
        losses = np.logaddexp(0, np.where(weighted.weights > 0, signed_scores, 0)) / np.log(2)
        if np.isinf(losses).any():
            return Estimate(np.inf, [])
        class_losses = [bootstrap.estimate_loss(losses) for bootstrap in self._bootstraps]
        value = float(np.mean([mean for mean, _ in class_losses]))
        return Estimate(value, [term.scale(0.5) for _, term in class_losses], (0.0, np.inf))

    @cached_property
    def _curve(self) -> metrics.DetCurve:
        impostor, genuine = (self._weighted.scores[mask] for mask in self._weighted.class_masks)
        return metrics.det_curve(genuine=genuine, impostor=impostor)

    def estimate_tar(self, far: float) -> Estimate | None:
        """Estimate the unweighted TAR at `far`, or return None if `far` cannot be resolved.

        The threshold's uncertainty is Woodruff's: the interval of the FAR, mapped along the curve.
        """
        impostor_count = self._bootstraps[0].distinct_trial_count
        if far * impostor_count < MIN_EXPECTED_FALSE_ACCEPTS - 1e-9:
            return None
        (_, fa_term), (fr, fr_term) = self._estimate_rates(self._curve.threshold_at(fa=far))
        lowest_fr = self._curve.fr_at(fa=min(far + fa_term.above, 1))
        highest_fr = self._curve.fr_at(fa=max(far - fa_term.below, 0))
        threshold_term = IntervalTerm(fr - lowest_fr, highest_fr - fr, fa_term.resamples)
        return Estimate(1 - fr, [fr_term.scale(-1), threshold_term.scale(-1)])

    def estimate_fold_accuracy(self) -> Estimate | None:
        """Estimate the mean accuracy over the column ``fold``, with LFW's standard error.

        The result is None if a class has scores in fewer than two folds.
        """
        weighted = self._weighted
        folds = self._trials.get_group_codes("fold")
        is_scored = weighted.weights > 0
        if not has_folds_with_both_classes(weighted.is_target[is_scored], folds[is_scored]):
            return None
        is_error = np.zeros(len(folds), bool)
        is_error[is_scored], accuracies = cross_validate_decisions(
            weighted.scores[is_scored], weighted.is_target[is_scored], folds[is_scored]
        )
        fold_weights = weight_trials(weighted.scores, is_scored, folds).weights
        _, term = _MeanBootstrap(self._trials, fold_weights, is_scored).estimate_rate(is_error)
        standard_error = float(accuracies.std(ddof=1) / np.sqrt(len(accuracies)))
        return Estimate(float(accuracies.mean()), [term.scale(-1)], standard_error=standard_error)
