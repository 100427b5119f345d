"""The official metrics as functions of ``(y_true, y_score)``. NaN scores are excluded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from workbench.errors import WorkbenchError
from workbench.metrics import challenges
from workbench.metrics.inputs import check_labelled_scores
from workbench.metrics.weighted import WeightedTrials, weight_trials
from workbench.utils.array_checks import check_array, check_mask, check_same_index, convert_to_array


def _encode_groups(name: str, values: ArrayLike, y_score: ArrayLike) -> np.ndarray:
    """Return an integer code for each trial's value of the parameter `name`."""
    labels = convert_to_array(name, values)
    if labels.shape != np.shape(y_score)[:1]:
        raise WorkbenchError(f"{name} must have shape {np.shape(y_score)[:1]}, got {labels.shape}")
    check_same_index({"y_score": y_score, name: values})
    return pd.factorize(labels, use_na_sentinel=False)[0]


def _check_both_classes(trials: WeightedTrials) -> WeightedTrials:
    if not trials.has_both_classes:
        negative_count, positive_count = (mask.sum() for mask in trials.class_masks)
        raise WorkbenchError(
            f"y_score must have scores of both classes of y_true, got {positive_count:,} positive "
            f"and {negative_count:,} negative trials with a score"
        )
    return trials


def min_a_dcf(y_true: ArrayLike, y_score: ArrayLike, *, attack: ArrayLike) -> float:
    """Compute ASVspoof 5's minimum architecture-agnostic detection cost (a-DCF).

    The priors of genuine trials, impostors and attacks are 0.9405, 0.0095 and 0.05, and the costs
    of their errors 1, 10 and 10.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.
    attack : boolean array_like of shape (trials,)
        True for a spoofing attack, whatever its value in `y_true`.

    Returns
    -------
    float
        1 is the cost of accepting all trials.

    Examples
    --------
    >>> round(wb.metrics.min_a_dcf([1, 1, 0, 0], [2.0, 4.0, 3.0, 1.0], attack=[0, 0, 0, 1]), 4)
    0.1597
    """
    genuine, scores = check_labelled_scores(y_true, y_score)
    is_attack = check_mask("attack", attack, len(scores))
    check_same_index({"y_score": y_score, "attack": attack})
    trials = challenges.weight_sasv_trials(scores, genuine, is_attack)
    if trials is None:
        raise WorkbenchError(
            "y_score must have scores of genuine trials, impostors and attacks, got "
            f"{np.sum(~np.isnan(scores) & is_attack):,} attacks and "
            f"{np.sum(~np.isnan(scores) & ~is_attack & genuine):,} genuine trials among "
            f"{np.sum(~np.isnan(scores)):,} scores"
        )
    return challenges.MIN_A_DCF(trials)


def min_t_dcf(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    asv_rates: Sequence[float] = challenges.ASVSPOOF5_ASV_RATES,
) -> float:
    """Compute a countermeasure's minimum tandem detection cost (t-DCF), as ASVspoof 5 does.

    Parameters
    ----------
    y_true : array_like of shape (trials,)
        1 or True for a bona fide trial, and 0, -1 or False for an attack.
    y_score : array_like of shape (trials,)
        The countermeasure's scores. Higher means bona fide.
    asv_rates : (float, float, float)
        The FA, FR and attack acceptance rate of the speaker verification (ASV) system. By default,
        those of the organisers' system.

    Returns
    -------
    float
        Above 0 even for a perfect countermeasure, because it includes the ASV system's errors.

    Examples
    --------
    >>> round(wb.metrics.min_t_dcf([1, 1, 0, 0], [2.0, 4.0, 0.0, 1.0]), 4)
    0.0779
    """
    is_bona_fide, scores = check_labelled_scores(y_true, y_score)
    rates = check_array("asv_rates", asv_rates, (3,), finite=True)
    if rates.min() < 0 or rates.max() > 1:
        raise WorkbenchError(f"asv_rates must be in [0, 1], got {asv_rates}")
    trials = _check_both_classes(weight_trials(scores, is_bona_fide))
    return challenges.define_min_t_dcf(rates.tolist())(trials)


def primary_cost(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    partitions: ArrayLike | None = None,
    priors: Sequence[float] = challenges.SRE_PRIORS,
    minimum: bool = False,
) -> float:
    """Compute the primary cost of NIST's speaker recognition evaluations (SRE).

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`. Unless `minimum`, the scores are natural-log likelihood ratios.
    partitions : array_like of shape (trials,), optional
        Each trial's partition. FA and FR are means over the partitions that have their class.
    priors : sequence of float
        The target priors whose DCFs are averaged. By default 0.01 and 0.005, as in SRE18.
    minimum : bool
        Whether each prior gets the best threshold, shared by all partitions, or the Bayes one.

    Returns
    -------
    float

    Examples
    --------
    >>> wb.metrics.primary_cost([1, 1, 1, 0], [9.0, 8.0, 2.0, 1.0], partitions=list("ffmm"))
    0.5
    """
    genuine, scores = check_labelled_scores(y_true, y_score)
    strata = None if partitions is None else _encode_groups("partitions", partitions, y_score)
    trials = _check_both_classes(weight_trials(scores, genuine, strata))
    priors = check_array("priors", priors, ("priors",)).tolist()
    return challenges.define_primary_cost(is_minimum=minimum, priors=priors)(trials)


def fold_accuracies(
    y_true: ArrayLike, y_score: ArrayLike, *, folds: ArrayLike | None = None
) -> np.ndarray:
    """Compute LFW's accuracy in each fold, at the threshold that is best on the other folds.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.
    folds : array_like of shape (trials,), optional
        Each trial's fold. By default, the trials must be in the order of a ten-fold list.

    Returns
    -------
    ndarray of shape (folds,)
        In order of first appearance. LFW reports their mean, and ``std(ddof=1) / sqrt(10)``.

    Examples
    --------
    >>> wb.metrics.fold_accuracies([1, 0, 1, 0], [4.0, 0.0, 1.5, 1.0], folds=[1, 1, 2, 2]).tolist()
    [1.0, 0.5]
    """
    genuine, scores = check_labelled_scores(y_true, y_score)
    if folds is None:
        codes = challenges.assign_lfw_folds(genuine)
    else:
        codes = _encode_groups("folds", folds, y_score)
    if codes is None:
        raise WorkbenchError(
            f"y_true must form ten consecutive folds, each half genuine, got {genuine.sum():,} "
            f"genuine and {(~genuine).sum():,} impostor trials that do not; pass folds="
        )
    is_scored = ~np.isnan(scores)
    scores, genuine, codes = (values[is_scored] for values in (scores, genuine, codes))
    if not challenges.has_folds_with_both_classes(genuine, codes):
        raise WorkbenchError(
            "each class of y_true must have scores in at least 2 folds, got "
            f"{len(set(codes[genuine]))} for genuine and {len(set(codes[~genuine]))} for impostor"
        )
    return challenges.cross_validate_decisions(scores, genuine, codes)[1]
