"""The fusion equations, as plain functions on arrays. Nothing here depends on score tables.

Equation numbers refer to Sanderson & Paliwal (2003). In that paper an *expert* is one system, and
its *opinion* is the score that it gives a trial. Arrays of opinions have shape (experts, trials).
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
lazy from scipy.special import expit

from workbench import metrics
from workbench.metrics.det import compute_sorted_eer
from workbench.utils.array_checks import check_array
from workbench.utils.parallel import parallel_map
from workbench.utils.type_checks import report_wrong_types

_MAX_WEIGHT_CANDIDATES = 500
_MAX_NEWTON_STEPS = 100
_BRACKET_SAMPLE_SIZE = 5000


# Normalisation and weighted sums


@dataclass(frozen=True)
class Sigmoid:
    """Map scores to (0, 1): Sanderson & Paliwal, Eqs. 21-22. Call it on an array.

    Parameters
    ----------
    mean, std : float
        The mean and standard deviation of the genuine scores.
    shift : float
        The number of standard deviations below `mean` at which the result is 0.5.
    scale : float
        The number of standard deviations per unit of the sigmoid's argument.

    Examples
    --------
    >>> wb.fusion.Sigmoid(mean=3, std=1)(np.array([1.0]))
    array([0.5])
    """

    mean: float
    std: float
    shift: float = 2.0
    scale: float = 2.0

    def __call__(self, opinions: np.ndarray) -> np.ndarray:
        centre = self.mean - self.shift * self.std
        return expit((np.asarray(opinions) - centre) / (self.scale * self.std))


def _accumulate_weighted(opinions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum expert by expert, since a matrix product may round identical trials differently."""
    total = opinions[0] * weights[0]
    for expert_opinions, weight in zip(opinions[1:], weights[1:], strict=True):
        total += expert_opinions * weight
    return total


@report_wrong_types
def weighted_sum(opinions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fuse normalised scores by their weights: Sanderson & Paliwal, Eq. 23.

    If a trial lacks an expert, the remaining weights are renormalised, or equal if all are 0.

    Parameters
    ----------
    opinions : ndarray of shape (experts, trials)
        Normalised scores. NaN is a failure to acquire.
    weights : ndarray of shape (experts, 1) or (experts, trials)
        The weights, which sum to 1 for each trial.

    Returns
    -------
    ndarray of shape (trials,)

    Examples
    --------
    >>> opinions = np.array([[0.2, np.nan], [0.6, 0.6]])
    >>> wb.fusion.weighted_sum(opinions, np.array([[0.25], [0.75]])).round(2)
    array([0.5, 0.6])
    """
    fused = _accumulate_weighted(opinions, weights)
    incomplete = np.flatnonzero(np.isnan(fused))
    if incomplete.size:
        weights = np.broadcast_to(weights, opinions.shape)[:, incomplete]
        opinions = opinions[:, incomplete]
        weights = (np.nan_to_num(weights) + 1e-12) * ~np.isnan(opinions)
        with np.errstate(invalid="ignore"):
            fused[incomplete] = (weights * np.nan_to_num(opinions)).sum(0) / weights.sum(0)
    return fused


# Adaptive weights


@report_wrong_types
def adaptive_weight(q: np.ndarray, *, prior: float, a: float, b: float) -> np.ndarray:
    """Return an expert's weight at each quality: Sanderson & Paliwal, Eqs. 25-26.

    Parameters
    ----------
    q : ndarray of shape (trials,)
        The quality, which is high when the expert is reliable. NaN gives `prior`.
    prior : float
        The weight in clean conditions.
    a, b : float
        The sigmoid's slope, per unit of q, and the q at which the weight is halved.

    Returns
    -------
    ndarray of shape (trials,)

    Examples
    --------
    >>> wb.fusion.adaptive_weight(np.array([-20, 0, 20]), prior=0.4, a=1, b=0).round(2)
    array([0. , 0.2, 0.4])
    """
    return prior * np.nan_to_num(expit(a * (q - b)), nan=1.0)


def distribute_weights(
    adapted_weight: np.ndarray, *, priors: tuple[float, ...], adapted_index: int
) -> np.ndarray:
    """Return (experts, trials) weights that sum to 1: Sanderson & Paliwal, Eq. 27.

    The expert at `adapted_index` gets `adapted_weight`, of shape (trials,). The other experts
    divide the remainder in proportion to their `priors`.
    """
    other_priors = np.array(priors) + 1e-12
    other_priors[adapted_index] = 0
    weights = np.outer(other_priors / other_priors.sum(), 1 - adapted_weight)
    weights[adapted_index] = adapted_weight
    return weights


def compute_wark_weights(
    opinions: np.ndarray,
    *,
    genuine_mean: tuple[float, ...],
    genuine_variance: tuple[float, ...],
    impostor_mean: tuple[float, ...],
    impostor_variance: tuple[float, ...],
    zeta: tuple[float, ...],
) -> np.ndarray:
    """Return Wark's (experts, trials) weights: Sanderson & Paliwal, Eqs. 29-33.

    Each tuple has one value per expert, and `zeta` is the standard error of Eq. 29. Unlike in the
    paper, Eq. 30's distances are squared (as printed, kappa is constant if the variances are
    equal), and Eq. 33's weights are renormalised.
    """
    genuine_distance = (opinions.T - genuine_mean) ** 2 / genuine_variance
    impostor_distance = (opinions.T - impostor_mean) ** 2 / impostor_variance
    kappa = np.abs(genuine_distance - impostor_distance) / genuine_mean
    phi = np.nan_to_num(kappa / zeta).T + 1e-12
    return phi / phi.sum(0)


# Logistic regression


@dataclass(frozen=True)
class LogOdds:
    """A natural-log likelihood ratio: `offset` plus the weighted sum of the features."""

    weights: tuple[float, ...]
    offset: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return sum(map(np.multiply, self.weights, features, strict=True), np.array(self.offset))


def logistic_regression(
    genuine: np.ndarray, impostor: np.ndarray, *, precision: float = 0.1, least_spread: float = 1e-3
) -> LogOdds:
    """Fit a linear fusion that gives calibrated log-likelihood ratios (LLR), by minimising Cllr.

    Each class has the total weight of the smaller one, and each expert's scores are divided by
    their within-class standard deviation. This rule is in neither paper.

    Parameters
    ----------
    genuine, impostor : ndarray of shape (experts, trials)
        The finite scores of the genuine trials and of the impostor trials.
    precision : float
        The precision of a Gaussian prior that keeps the weights finite for separable classes.
    least_spread : float
        The minimum of each expert's within-class standard deviation.

    Returns
    -------
    callable
        Maps (experts, trials) scores to natural-log ratios. It has `weights` and an `offset`.
    """
    genuine = check_array("genuine", genuine, ("experts", "trials"), "float", finite=True)
    impostor = check_array("impostor", impostor, (len(genuine), "trials"), "float", finite=True)
    class_sizes = genuine.shape[1], impostor.shape[1]
    stds = np.maximum(np.sqrt((genuine.var(1) + impostor.var(1)) / 2), least_spread)
    signed_features = np.hstack([genuine, -impostor]) / stds[:, None]
    signed_features = np.vstack([signed_features, np.repeat([1.0, -1.0], class_sizes)])  # offset
    trial_weights = np.repeat(min(class_sizes) / np.array(class_sizes), class_sizes)
    precisions = np.append(np.full(len(stds), precision), 1e-9)
    weights = _minimise_logistic_loss(signed_features, trial_weights, precisions)
    return LogOdds(tuple((weights[:-1] / stds).tolist()), float(weights[-1]))


def _minimise_logistic_loss(
    signed_features: np.ndarray, trial_weights: np.ndarray, precisions: np.ndarray
) -> np.ndarray:
    """Run Newton's method with step halving. `signed_features` are negated for impostor trials."""

    def compute_loss(weights: np.ndarray) -> float:
        margins = weights @ signed_features
        losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)  # logaddexp is slower
        return float(trial_weights @ losses + precisions @ weights**2 / 2)

    weights = np.zeros(len(signed_features))
    loss = compute_loss(weights)
    for _ in range(_MAX_NEWTON_STEPS):
        error_probabilities = expit(-weights @ signed_features)
        residuals = trial_weights * error_probabilities
        negative_gradient = signed_features @ residuals - precisions * weights
        curvatures = residuals * (1 - error_probabilities)
        hessian = (signed_features * curvatures) @ signed_features.T + np.diag(precisions)
        step = np.linalg.solve(hessian, negative_gradient)
        if step @ negative_gradient < 1e-9:
            break
        while (next_loss := compute_loss(weights + step)) > loss:
            step /= 2
        weights = weights + step
        loss = next_loss
    return weights


# Grid search for fixed weights


@report_wrong_types
def weight_grid(n_experts: int) -> np.ndarray:
    """Return candidate weights that sum to 1, in steps of 0.01 for two experts, coarser for more.

    Parameters
    ----------
    n_experts : int
        The number of experts: two or more.

    Returns
    -------
    ndarray of shape (candidates, n_experts)
    """
    # Stars and bars: each candidate places `bar_count` bars among `step_count` weight units.
    bar_count = n_experts - 1
    step_count = 100
    while step_count > 1 and comb(step_count + bar_count, bar_count) > _MAX_WEIGHT_CANDIDATES:
        step_count -= 1
    bars = np.array(list(combinations(range(step_count + bar_count), bar_count)))
    return (np.diff(bars, prepend=-1, append=step_count + bar_count) - 1) / step_count


def select_central_minimum(candidates: np.ndarray, errors: np.ndarray) -> int:
    """Return the index of the lowest error. Among ties, take the candidate nearest their mean."""
    tied_indices = np.flatnonzero(errors <= errors.min() + 1e-12)
    tied = candidates[tied_indices]
    return int(tied_indices[np.square(tied - tied.mean(0)).sum(1).argmin()])


@report_wrong_types
def eer_by_weight(opinions: np.ndarray, genuine: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the EER of `weighted_sum` (Sanderson & Paliwal, Eq. 23) for each row of `weights`.

    Parameters
    ----------
    opinions : ndarray of shape (experts, trials)
        Normalised scores. NaN is a failure to acquire.
    genuine : boolean ndarray of shape (trials,)
        The mask of genuine trials.
    weights : ndarray of shape (candidates, experts)
        Such as those of `weight_grid`.

    Returns
    -------
    ndarray of shape (candidates,)
    """
    return np.array(parallel_map(_WeightedEer(opinions, genuine), weights))


class _WeightedEer:
    """The exact EER of a weighted sum, sorting only the trials that can be near its threshold.

    Each expert's EER threshold is bracketed by two scores. A trial that is on its class's side of
    every bracket is on that side of their weighted sum too, so it only needs to be counted. If the
    fused threshold is outside the weighted bracket, all trials are used.
    """

    def __init__(self, opinions: np.ndarray, genuine: np.ndarray) -> None:
        is_complete = np.isfinite(opinions).all(0)
        is_incomplete = ~np.isnan(opinions).all(0) & ~is_complete
        class_masks = genuine, ~genuine
        # Each pair below holds the genuine trials and then the impostor trials.
        self._complete = [opinions.compress(mask & is_complete, axis=1) for mask in class_masks]
        self._incomplete = [opinions.compress(mask & is_incomplete, axis=1) for mask in class_masks]
        genuine_scores, impostor_scores = self._complete
        self._brackets = np.array(list(map(_bracket_eer_threshold, *self._complete, strict=True)))
        self._near_threshold = [
            genuine_scores.compress((genuine_scores <= self._brackets[:, 1:]).any(0), axis=1),
            impostor_scores.compress((impostor_scores >= self._brackets[:, :1]).any(0), axis=1),
        ]

    def __call__(self, weights: np.ndarray) -> float:
        fused_incomplete = [weighted_sum(scores, weights[:, None]) for scores in self._incomplete]
        fused_incomplete = [fused[~np.isnan(fused)] for fused in fused_incomplete]

        def fuse_classes(classes: list[np.ndarray]) -> list[np.ndarray]:
            return [
                np.append(_accumulate_weighted(scores, weights), fused)
                for scores, fused in zip(classes, fused_incomplete, strict=True)
            ]

        genuine_count = self._complete[0].shape[1] + len(fused_incomplete[0])
        impostor_count = self._complete[1].shape[1] + len(fused_incomplete[1])
        genuine, impostor = fuse_classes(self._near_threshold)
        genuine.sort()
        impostor.sort()
        bracket = _accumulate_weighted(self._brackets, weights) + np.array([1e-9, -1e-9])
        fa_counts = len(impostor) - impostor.searchsorted(bracket)
        fr_counts = genuine.searchsorted(bracket)
        fa_excess_low, fa_excess_high = fa_counts * genuine_count - fr_counts * impostor_count
        if fa_excess_low > 0 > fa_excess_high:
            return compute_sorted_eer(genuine, impostor, genuine_count, impostor_count)
        genuine, impostor = fuse_classes(self._complete)
        return metrics.eer(genuine=genuine, impostor=impostor)


def _bracket_eer_threshold(genuine: np.ndarray, impostor: np.ndarray) -> tuple[float, float]:
    """Return two scores well below and well above the EER threshold, estimated from a sample."""
    genuine = np.sort(genuine[:: 1 + len(genuine) // _BRACKET_SAMPLE_SIZE])
    impostor = np.sort(impostor[:: 1 + len(impostor) // _BRACKET_SAMPLE_SIZE])
    if not len(genuine) or not len(impostor):
        return 0.0, 0.0
    rate = min(1.25 * metrics.eer(genuine=genuine, impostor=impostor) + 0.005, 1)
    low = impostor[int((1 - rate) * len(impostor))]
    high = genuine[min(int(1.5 * rate * len(genuine)) + 10, len(genuine) - 1)]
    return float(low), float(high)
