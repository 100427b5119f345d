"""Bootstrap a score table's error rates by subject.

All systems and conditions of a table get the same resamples, so their rates can be paired.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench import metrics
from workbench.metrics.intervals import count_effective_subjects
from workbench.scores.condition_names import describe_levels, format_condition
from workbench.scores.table import (
    CONDITION_COLUMNS,
    TrialTable,
    compute_det_curve,
    get_subject_column,
)


def count_trials_and_subjects(trials: TrialTable, mask: np.ndarray) -> tuple[int, int]:
    """Count the distinct trials in `mask` and their subjects, or one per trial without ids."""
    trial_count = trials.count_distinct_trials(mask)
    subject_column = get_subject_column(trials)
    if subject_column is None:
        return trial_count, trial_count
    return trial_count, len(trials.table[subject_column].array[mask].dropna().unique())


def _count_effective_subjects(trials: TrialTable, mask: np.ndarray) -> float:
    """Return the effective number of subjects on the side of the trials that has fewer."""
    if get_subject_column(trials) is None:
        return float(mask.sum())
    subject_counts = (
        count_effective_subjects(codes[mask]) for codes in trials.get_subject_codes()[:2]
    )
    return min(filter(None, subject_counts), default=0.0)


def bootstrap_eer(scores: TrialTable, system: str) -> metrics.Resampled:
    """Return the EER of the evaluation trials with its resamples, averaged over splits."""
    trials = scores.evaluation_trials
    values = trials[system]
    genuine = trials.genuine
    eer = trials.eer(system)
    claimed, probe_subject, subject_count = trials.get_subject_codes()
    split_resamples = [
        metrics.resample_eer(
            values[rows],
            genuine=genuine[rows],
            claimed=claimed[rows],
            person=probe_subject[rows],
            n_people=subject_count,
        )
        for rows in trials.select_split_rows(system)
    ]
    is_scored_genuine = genuine & ~np.isnan(values)
    return metrics.Resampled(
        eer,
        np.mean(split_resamples, axis=0),
        *count_trials_and_subjects(trials, is_scored_genuine),
        effective_subject_count=_count_effective_subjects(trials, is_scored_genuine),
    )


def bootstrap_rates(
    scores: TrialTable, system: str, split_thresholds: Mapping[Any, float]
) -> tuple[metrics.Resampled, metrics.Resampled]:
    """Return FA and FR at fixed thresholds with their resamples, averaged over splits.

    `split_thresholds` has one threshold per split, or the key None if there are no splits.
    """
    trials = scores.evaluation_trials
    values = trials[system]
    genuine = trials.genuine
    claimed, probe_subject, subject_count = trials.get_subject_codes()
    is_scored_genuine = ~np.isnan(values) & genuine
    is_scored_impostor = ~np.isnan(values) & ~genuine
    fa_sample_sizes = (
        trials.count_distinct_trials(is_scored_impostor),
        subject_count,
        _count_effective_subjects(trials, is_scored_impostor),
    )
    fr_sample_sizes = (
        *count_trials_and_subjects(trials, is_scored_genuine),
        _count_effective_subjects(trials, is_scored_genuine),
    )
    split_fas = []
    split_frs = []
    for split, rows in trials.split_rows.items():
        threshold = split_thresholds[split]
        fa_resamples, fr_resamples = metrics.resample_rates(
            values[rows],
            np.array([threshold]),
            genuine=genuine[rows],
            claimed=claimed[rows],
            person=probe_subject[rows],
            n_people=subject_count,
        )
        fa, fr = compute_det_curve(trials, system, rows).rates(threshold)
        split_fas.append(
            metrics.Resampled(float(fa), fa_resamples[0], *fa_sample_sizes, is_proportion=True)
        )
        split_frs.append(
            metrics.Resampled(float(fr), fr_resamples[0], *fr_sample_sizes, is_proportion=True)
        )
    return metrics.Resampled.mean(split_fas), metrics.Resampled.mean(split_frs)


def compare_eers(scores: TrialTable, first: str, second: str) -> metrics.Difference:
    """Return the EER of `first` minus that of `second`, counting missing scores as rejections."""
    trials = scores.evaluation_trials.failing_as()
    eers = {system: bootstrap_eer(trials, system) for system in (first, second)}
    description = describe_difference(trials, first, second, aggregation="pooled over")
    return eers[first].compare(eers[second]).with_description(description)


def describe_difference(trials: TrialTable, first: str, second: str, *, aggregation: str) -> str:
    """Name two systems and the conditions of `trials`, which are combined by `aggregation`."""
    conditions = trials.get_group_indices(*CONDITION_COLUMNS)
    description = f"EER of {first} minus {second}"
    if len(conditions) > 1:
        levels = "; ".join(
            describe_levels(column, trials.levels(column)) for column in trials.condition_columns
        )
        return f"{description}, {aggregation} {len(conditions)} conditions ({levels})"
    values = dict(zip(trials.condition_columns, next(iter(conditions)), strict=True))
    return ", ".join(filter(None, [description, format_condition(values)]))
