"""The official metrics of ASVspoof 5, NIST SRE, VoxSRC and LFW, with their parameters."""

from collections.abc import Sequence

import numpy as np

from workbench.errors import WorkbenchError
from workbench.metrics.cost import Cost
from workbench.metrics.det import det_curve
from workbench.metrics.weighted import CostMetric, WeightedTrials, weight_trials

VOXSRC_COST = Cost(p_target=0.05)
SRE_PRIORS = (0.01, 0.005)
LFW_FOLD_COUNT = 10

# ASVspoof 5's priors. A false rejection costs 1, and either type of false acceptance 10.
_P_TARGET = 0.9405
_P_IMPOSTOR = 0.0095
_P_ATTACK = 0.05
_C_FA = 10.0
COUNTERMEASURE_COST = Cost(p_target=1 - _P_ATTACK, c_fa=_C_FA)
MIN_A_DCF = CostMetric((Cost(p_target=_P_TARGET, c_fa=_C_FA),))
# The FA, FR and attack acceptance rate of the organisers' ASV system, as their scorer fixes them.
ASVSPOOF5_ASV_RATES = (0.01881016557566423, 0.01880141010575793, 0.4607082907604729)


def define_min_t_dcf(asv_rates: Sequence[float] = ASVSPOOF5_ASV_RATES) -> CostMetric:
    """Return the ASV-constrained t-DCF, (C0 + C1 FR + C2 FA) / (C0 + min(C1, C2))."""
    asv_fa, asv_fr, asv_attack_acceptance = asv_rates
    c0 = _P_TARGET * asv_fr + _P_IMPOSTOR * _C_FA * asv_fa
    c1 = _P_TARGET - c0
    c2 = _P_ATTACK * _C_FA * asv_attack_acceptance
    if min(c1, c2) <= 0:
        raise WorkbenchError(
            "asv_rates must describe a system that accepts some attacks, and costs less than "
            f"rejecting all trials, got {tuple(map(float, asv_rates))}"
        )
    return CostMetric((Cost(0.5, c_miss=c1, c_fa=c2),), floor=c0 / (c0 + min(c1, c2)))


def define_primary_cost(*, is_minimum: bool, priors: Sequence[float] = SRE_PRIORS) -> CostMetric:
    """Return NIST's primary cost: the mean of the DCFs at `priors`, with unit costs."""
    return CostMetric(tuple(Cost(prior) for prior in priors), is_minimum)


def weight_sasv_trials(
    scores: np.ndarray, genuine: np.ndarray, attack: np.ndarray
) -> WeightedTrials | None:
    """Weight impostors and attacks by their priors, or return None if a class has no score."""
    is_target = genuine & ~attack
    is_scored = ~np.isnan(scores)
    if not all(is_scored[mask].any() for mask in (is_target, ~genuine & ~attack, attack)):
        return None
    return weight_trials(scores, is_target, attack.astype(np.int8), (_P_IMPOSTOR, _P_ATTACK))


def assign_lfw_folds(genuine: np.ndarray) -> np.ndarray | None:
    """Return each trial's fold if the labels are in the order of a ten-fold list, or else None.

    Such a list has a run of genuine and a run of impostor trials per fold, which remain
    recognisable if a few trials were excluded. Otherwise each tenth must be half genuine.
    """
    run_indices = np.append(0, np.cumsum(genuine[1:] != genuine[:-1]))
    run_lengths = np.bincount(run_indices)
    has_fold_runs = len(run_lengths) == 2 * LFW_FOLD_COUNT
    if has_fold_runs and run_lengths.min() >= 0.9 * run_lengths.max():
        return run_indices // 2
    fold_size, remainder = divmod(len(genuine), LFW_FOLD_COUNT)
    if remainder or not fold_size:
        return None
    genuine_counts = genuine.reshape(LFW_FOLD_COUNT, fold_size).sum(1)
    return np.arange(len(genuine)) // fold_size if (2 * genuine_counts == fold_size).all() else None


def _find_accuracy_threshold(scores: np.ndarray, genuine: np.ndarray) -> float:
    """Return the highest of the thresholds with the fewest errors, midway between two scores."""
    curve = det_curve(genuine=scores[genuine], impostor=scores[~genuine])
    fa, fr = curve.hull
    error_counts = np.rint(fa * curve.n_impostor + fr * curve.n_genuine)
    last_best_index = np.flatnonzero(error_counts == error_counts.min())[-1]
    return curve.threshold_at(fa=fa[last_best_index])


def cross_validate_decisions(
    scores: np.ndarray, genuine: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the wrong decisions and each fold's accuracy, for scores without NaN.

    Each fold is decided at the threshold with the best accuracy on the other folds.
    """
    is_error = np.zeros(len(scores), bool)
    accuracies = []
    for fold in np.unique(folds):
        is_held_out = folds == fold
        threshold = _find_accuracy_threshold(scores[~is_held_out], genuine[~is_held_out])
        is_error[is_held_out] = (scores[is_held_out] >= threshold) != genuine[is_held_out]
        accuracies.append(1 - is_error[is_held_out].mean())
    return is_error, np.array(accuracies)


def has_folds_with_both_classes(genuine: np.ndarray, folds: np.ndarray) -> bool:
    """Return whether each class is in at least two folds, as `cross_validate_decisions` needs."""
    return all(len(np.unique(folds[mask])) >= 2 for mask in (genuine, ~genuine))
