"""Add the metrics of a preset to a summary, with their intervals."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from workbench.scores.evaluation.estimates import Estimate, Estimator, average_estimates
from workbench.scores.evaluation.groups import convert_to_groups, iter_groups
from workbench.scores.evaluation.presets import Metric, Preset, Weighting
from workbench.scores.evaluation.selection import (
    partition_by_split,
    select_condition_trials,
    select_test_trials,
)
from workbench.scores.table import TrialTable
from workbench.utils.parallel import parallel_map


def _estimate_split(
    trials: TrialTable, system: str, metrics: Sequence[Metric], *, fill_missing: bool
) -> list[Estimate | None]:
    """Estimate each of `metrics`. The result is None for one that lacks the trials it needs."""

    @cache
    def create_estimator(weighting: Weighting, failure_score: float) -> Estimator | None:
        values = trials[system]
        weighted = weighting(trials, np.where(np.isnan(values), failure_score, values))
        return Estimator(trials, weighted) if weighted and weighted.has_both_classes else None

    estimates = []
    for metric in metrics:
        failure_score = metric.failure_score if fill_missing else np.nan
        estimator = create_estimator(metric.weighting, failure_score)
        estimates.append(metric.estimate(estimator) if estimator else None)
    return estimates


def _make_columns(name: str, split_estimates: Sequence[Estimate | None]) -> dict[str, float]:
    """Return a metric's mean over the splits that have it, with its interval."""
    estimates = list(filter(None, split_estimates))
    if not estimates:
        return dict.fromkeys([name, f"{name}_low", f"{name}_high"], np.nan)
    estimate = average_estimates(estimates)
    low, high = estimate.interval
    columns = {name: estimate.value, f"{name}_low": low, f"{name}_high": high}
    if estimate.standard_error is not None:
        columns[f"{name}_se"] = estimate.standard_error
    return columns


def add_preset_columns(
    summary: pd.DataFrame,
    scores: TrialTable,
    systems: Sequence[str],
    preset: Preset,
    *,
    by: Sequence[str] = (),
    by_condition: bool = False,
    fill_missing: bool = False,
) -> pd.DataFrame:
    """Return `summary`, which has a row per system, condition and group, with `preset`'s columns.

    With `fill_missing`, a failure to acquire counts as it does when systems are compared.
    """
    if not preset.metrics:
        return summary
    test_trials = select_test_trials(convert_to_groups(scores, by))
    test_trials = replace(test_trials, table=test_trials.table.assign(**preset.columns))
    row_splits = [
        list(partition_by_split(trials.with_bootstrap_population()).values())
        for _, condition_trials in select_condition_trials(test_trials, by_condition)
        for _, trials in iter_groups(condition_trials, by)
    ]

    def compute_row(job: tuple[str, list[TrialTable]]) -> dict[str, float]:
        system, splits = job
        split_estimates = [
            _estimate_split(trials, system, preset.metrics, fill_missing=fill_missing)
            for trials in splits
        ]
        row: dict[str, float] = {}
        for metric, *estimates in zip(preset.metrics, *split_estimates, strict=True):
            row |= _make_columns(metric.name, estimates)
        return row

    rows = parallel_map(compute_row, product(systems, row_splits))
    return summary.assign(**pd.DataFrame(rows, summary.index), metrics_note=preset.note)
