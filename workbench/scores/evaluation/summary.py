"""Tables of error rates, with one row per system and condition."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from workbench import metrics
from workbench.scores.evaluation.bootstrap import bootstrap_eer, bootstrap_rates
from workbench.scores.evaluation.selection import (
    has_curve,
    partition_by_split,
    select_condition_trials,
    select_test_trials,
)
from workbench.scores.table import TrialTable
from workbench.utils.parallel import parallel_map

type Thresholds = dict[Any, float]  # by split; the key is None if there are no splits


def compute_thresholds(scores: TrialTable, system: str, *, fa: float | None = None) -> Thresholds:
    """Return each split's threshold for `fa`, or for the EER, from development trials if any."""

    def compute_threshold(trials: TrialTable) -> float:
        if not has_curve(trials, system):
            return np.nan
        curve = trials.det(system)
        return curve.eer_threshold if fa is None else curve.threshold_at(fa=fa)

    splits = partition_by_split(scores.dev if scores.has_dev else scores)
    return {split: compute_threshold(trials) for split, trials in splits.items()}


def compute_hter(scores: TrialTable, system: str, split_thresholds: Thresholds) -> float:
    """Return the mean HTER over splits, or NaN if one of them has no threshold or no curve."""
    split_hters = []
    for split, trials in partition_by_split(scores.evaluation_trials).items():
        threshold = split_thresholds.get(split, np.nan)
        if np.isnan(threshold) or not has_curve(trials, system):
            return np.nan
        split_hters.append(np.mean(trials.det(system).rates(threshold)))
    return float(np.mean(split_hters))


def count_trials(scores: TrialTable, system: str) -> dict[str, int]:
    """Count the genuine, impostor, distinct genuine and unscored test trials of `system`."""
    trials = scores.evaluation_trials
    is_scored = ~np.isnan(trials[system])
    is_scored_genuine = is_scored & trials.genuine
    genuine_count = int(is_scored_genuine.sum())
    return {
        "n_genuine": genuine_count,
        "n_impostor": int(is_scored.sum()) - genuine_count,
        "n_genuine_distinct": trials.count_distinct_trials(is_scored_genuine),
        "n_missing": int(np.isnan(select_test_trials(scores)[system]).sum()),
    }


def _compute_attack_rates(
    scores: TrialTable, system: str, split_thresholds: Thresholds
) -> dict[str, float]:
    """Return the attack acceptance rate, and the EERs against attacks and against all negatives."""
    test = select_test_trials(scores)
    is_scored_attack = test.attack & ~np.isnan(test[system])
    if not is_scored_attack.any():
        return {
            "n_attack": 0,
            "attack_acceptance": np.nan,
            "attack_eer": np.nan,
            "sasv_eer": np.nan,
        }

    def compute_acceptance(attacks: TrialTable, threshold: float) -> float:
        return np.nan if np.isnan(threshold) else float(np.mean(attacks[system] >= threshold))

    def compute_eer_against(is_negative: np.ndarray) -> float:
        trials = test.rows((test.genuine & ~test.attack) | is_negative).without("attack")
        return trials.eer(system) if has_curve(trials, system) else np.nan

    acceptance_rates = [
        compute_acceptance(attacks, split_thresholds.get(split, np.nan))
        for split, attacks in partition_by_split(test.rows(is_scored_attack)).items()
    ]
    return {
        "n_attack": int(is_scored_attack.sum()),
        "attack_acceptance": float(np.mean(acceptance_rates)),
        "attack_eer": compute_eer_against(is_scored_attack),
        "sasv_eer": compute_eer_against(~test.genuine),
    }


def make_interval_columns(
    name: str, rate: metrics.Resampled | metrics.Difference | None
) -> dict[str, float]:
    """Return the columns `name`, ``<name>_low`` and ``<name>_high``: NaN if `rate` is None."""
    if rate is None:
        return dict.fromkeys([name, f"{name}_low", f"{name}_high"], np.nan)
    low, high = rate.interval if isinstance(rate, metrics.Resampled) else (rate.low, rate.high)
    return {name: rate.value, f"{name}_low": low, f"{name}_high": high}


def compute_threshold_metrics(
    trials: TrialTable,
    system: str,
    split_thresholds: Thresholds,
    *,
    with_hter: bool,
    with_attacks: bool = True,
) -> dict[str, float]:
    """Return the trial counts, and the HTER and attack rates at `split_thresholds`."""
    row: dict[str, float] = {}
    if with_hter:
        row["hter"] = compute_hter(trials, system, split_thresholds)
    row |= count_trials(trials, system)
    if with_attacks:
        row |= _compute_attack_rates(trials, system, split_thresholds)
    return row


def compute_curve_metrics(
    trials: TrialTable, system: str, split_thresholds: Thresholds, *, cost: metrics.Cost, fa: float
) -> dict[str, Any]:
    """Return the summary columns that come from the DET curve, as `plots.det` draws it."""
    metric_functions: dict[str, Callable[[metrics.DetCurve], float]] = {
        "rocch_eer": lambda curve: curve.rocch_eer,
        "fr_at_fa": lambda curve: curve.fr_at(fa=fa),
        "min_dcf": lambda curve: curve.min_dcf(cost),
        "actual_dcf": lambda curve: curve.actual_dcf(cost),
        "cllr": lambda curve: curve.cllr,
        "min_cllr": lambda curve: curve.min_cllr,
    }
    curve = trials.det(system) if has_curve(trials, system) else None
    row: dict[str, Any] = {"eer_threshold": np.mean([*split_thresholds.values()])}
    for name, compute_metric in metric_functions.items():
        row[name] = compute_metric(curve) if curve else np.nan
    return row | {"fa": fa} | vars(cost)


def _build_table(
    scores: TrialTable,
    systems: Sequence[str],
    *,
    by_condition: bool,
    with_attacks: bool,
    with_intervals: bool,
    compute_extra_columns: Callable[[TrialTable, str, Thresholds], dict[str, Any]] | None = None,
) -> pd.DataFrame:
    """Return the columns common to all reports, and any extra ones, by system and condition."""
    conditions = [
        (condition, trials, trials.evaluation_trials)
        for condition, trials in select_condition_trials(scores, by_condition)
    ]
    dev_thresholds = {}
    if scores.has_dev:
        dev_thresholds = dict(
            zip(systems, parallel_map(partial(compute_thresholds, scores), systems), strict=True)
        )

    def compute_row(
        job: tuple[str, tuple[dict[str, Any], TrialTable, TrialTable]],
    ) -> dict[str, Any]:
        system, (condition, trials, bona_fide) = job
        split_thresholds = dev_thresholds.get(system, {})
        if not split_thresholds and with_attacks:
            split_thresholds = compute_thresholds(bona_fide, system)
        has_interval = with_intervals and has_curve(bona_fide, system)
        eer = bootstrap_eer(bona_fide, system) if has_interval else None
        row = {"system": system, **condition} | make_interval_columns("eer", eer)
        if not with_intervals:
            row["eer"] = bona_fide.eer(system)
        row |= compute_threshold_metrics(
            trials, system, split_thresholds, with_hter=scores.has_dev, with_attacks=with_attacks
        )
        if compute_extra_columns is not None:
            row |= compute_extra_columns(bona_fide, system, split_thresholds)
        return row

    return pd.DataFrame(parallel_map(compute_row, product(systems, conditions)))


def compute_error_rates(
    scores: TrialTable, systems: Sequence[str], *, with_intervals: bool = True
) -> pd.DataFrame:
    """Return the table of `Scores.error_rates`."""
    return _build_table(
        scores,
        systems,
        by_condition=True,
        with_attacks=bool(scores.attack.any()),
        with_intervals=with_intervals,
    )


def summarise_systems(
    scores: TrialTable,
    systems: Sequence[str],
    *,
    cost: metrics.Cost,
    fa: float,
    by_condition: bool,
    with_intervals: bool = True,
) -> pd.DataFrame:
    """Return the table of `Scores.summary`, without groups."""
    return _build_table(
        scores,
        systems,
        by_condition=by_condition,
        with_attacks=True,
        with_intervals=with_intervals,
        compute_extra_columns=partial(compute_curve_metrics, cost=cost, fa=fa),
    )


def _compute_cllr_columns(trials: TrialTable, system: str) -> dict[str, Any]:
    curve = trials.det(system)
    return {"cllr": curve.cllr, "min_cllr": curve.min_cllr}


def compare_to_best_system(
    scores: TrialTable, experts: Sequence[str], *, by_condition: bool
) -> pd.DataFrame:
    """Return each system's EER minus that of the best of `experts`, with its paired interval.

    All systems are evaluated on the same trials: a failure to acquire counts as a rejection, and
    in Cllr as a likelihood ratio of 1. The rows are in the order of `summarise_systems`.
    """
    rows_by_system: dict[str, list[dict[str, Any]]] = {system: [] for system in scores.systems}
    systems = list(rows_by_system)
    for condition, trials in select_condition_trials(scores, by_condition):
        eer_trials = trials.evaluation_trials.failing_as()
        cllr_trials = trials.evaluation_trials.failing_as(0)
        eers = dict(
            zip(systems, parallel_map(partial(bootstrap_eer, eer_trials), systems), strict=True)
        )
        best_expert = min(experts, key=lambda system: eers[system].value)
        cllr_columns = parallel_map(partial(_compute_cllr_columns, cllr_trials), systems)
        for system, cllrs in zip(systems, cllr_columns, strict=True):
            change = eers[system].compare_to_best([eers[expert] for expert in experts])
            eer_low, eer_high = eers[system].interval
            row = {
                "system": system,
                **condition,
                "best_expert": best_expert,
                "n_missing": int(np.isnan(trials[system]).sum()),
                **make_interval_columns("change", change),
                "eer_low": eer_low,
                "eer_high": eer_high,
                **cllrs,
            }
            rows_by_system[system].append(row)
    return pd.DataFrame(row for rows in rows_by_system.values() for row in rows)


def compute_rates_at_clean_threshold(scores: TrialTable, baseline: str) -> pd.DataFrame:
    """Return FA, FR and HTER in each condition, at thresholds from the clean development trials.

    ``hter_change`` is the HTER minus that of `baseline`.
    Rows are in the order of `compare_to_best_system`.
    """
    scores = scores.failing_as()
    condition_trials = [
        trials.evaluation_trials for _, trials in select_condition_trials(scores, by_condition=True)
    ]
    rates = {}
    for system in scores.systems:
        clean_thresholds = compute_thresholds(scores.clean, system)
        rates[system] = [
            bootstrap_rates(trials, system, clean_thresholds) for trials in condition_trials
        ]
    # Each HTER is built once: `compare` gives a zero-width interval only for the same object.
    hters = {
        system: [metrics.Resampled.mean([fr, fa]) for fa, fr in system_rates]
        for system, system_rates in rates.items()
    }
    rows = []
    for system, system_rates in rates.items():
        for index, (fa, fr) in enumerate(system_rates):
            hter = hters[system][index]
            change = hter.compare(hters[baseline][index])
            row = {"fa": fa.value, "fr": fr.value, "hter": hter.value}
            rows.append(row | make_interval_columns("hter_change", change))
    return pd.DataFrame(rows)
