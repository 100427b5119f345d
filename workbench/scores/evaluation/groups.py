"""Error rates for each group of subjects, at one shared threshold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench import metrics
from workbench.errors import WorkbenchError
from workbench.scores.evaluation.bootstrap import (
    bootstrap_eer,
    bootstrap_rates,
    count_trials_and_subjects,
)
from workbench.scores.evaluation.selection import (
    has_curve,
    partition_by_split,
    select_condition_trials,
    select_test_trials,
)
from workbench.scores.evaluation.summary import (
    Thresholds,
    compute_curve_metrics,
    compute_threshold_metrics,
    compute_thresholds,
    make_interval_columns,
)
from workbench.scores.table import ATTACK_NAME_COLUMN, TrialTable, get_subject_column
from workbench.utils.parallel import parallel_map

_MAX_GROUPS = 300
_MAX_UNBINNED_VALUES = 12
_UNKNOWN_GROUP = "unknown"

type Group = tuple[dict[str, Any], TrialTable]  # its value in each grouping column, and its trials


def _assign_groups(scores: TrialTable, column: str) -> pd.Categorical:
    """Return each trial's group. A numeric column with many values is binned into quartiles."""
    values = scores.table[column].astype("category").cat.remove_unused_categories()
    categories = values.cat.categories
    is_numeric = pd.to_numeric(categories.astype(str), errors="coerce").notna().all()
    if len(categories) > _MAX_UNBINNED_VALUES and is_numeric and column != "claimed":
        quartiles = pd.Series(pd.qcut(scores.get_numeric_column(column), 4, duplicates="drop"))
        values = quartiles.cat.rename_categories(
            lambda interval: f"{interval.left:g} to {interval.right:g}"
        )
    elif len(categories) > _MAX_GROUPS:
        raise WorkbenchError(
            f"grouping column {column!r} must have at most {_MAX_GROUPS} distinct values, "
            f"got {len(categories):,}"
        )
    groups = values.array.rename_categories(str)
    if groups.isna().any():
        groups = groups.set_categories(list(dict.fromkeys([*groups.categories, _UNKNOWN_GROUP])))
        return groups.fillna(_UNKNOWN_GROUP)
    return groups


def is_attack_column(scores: TrialTable, column: str) -> bool:
    """Return whether grouping by `column` means grouping by attack type."""
    return column in ("attack", ATTACK_NAME_COLUMN) and "attack" in scores.table


def _split_by_attack(trials: TrialTable) -> Iterator[tuple[str, TrialTable]]:
    """Yield each attack type with its trials and all bona fide trials."""
    if ATTACK_NAME_COLUMN not in trials.table:
        yield "attack", trials
        return
    attack_types = _assign_groups(trials.rows(trials.attack), ATTACK_NAME_COLUMN)
    for code in np.unique(attack_types.codes):
        is_included = ~trials.attack
        is_included[trials.attack] = attack_types.codes == code
        yield attack_types.categories[code], trials.rows(is_included)


def convert_to_groups(scores: TrialTable, by: Sequence[str]) -> TrialTable:
    """Replace the values of each column in `by` with categorical group labels."""
    if "genuine" in by:
        raise WorkbenchError("by must name a metadata column, got the label column 'genuine'")
    columns = {
        column: _assign_groups(scores, column)
        for column in by
        if not is_attack_column(scores, column)
    }
    return replace(scores, table=scores.table.assign(**columns))


def split_for_curves(scores: TrialTable, column: str) -> dict[str, TrialTable]:
    """Return each group's evaluation trials. An attack type's replace the impostor trials."""
    if not is_attack_column(scores, column):
        grouped = convert_to_groups(scores, [column]).evaluation_trials
        return {key[column]: trials for key, trials in grouped.group_by(column)}
    return {
        name: trials.rows(trials.genuine | trials.attack).without("attack")
        for name, trials in _split_by_attack(select_test_trials(scores))
    }


def iter_groups(trials: TrialTable, by: Sequence[str]) -> Iterator[Group]:
    """Yield all `trials` and then each group. They must come from `convert_to_groups`."""
    overall_key = dict.fromkeys(by)
    yield overall_key, trials
    for column in by:
        if is_attack_column(trials, column):
            for name, attack_trials in _split_by_attack(trials):
                yield overall_key | {column: name}, attack_trials
            continue
        groups = trials.table[column].array
        for code in np.unique(groups.codes):
            yield overall_key | {column: groups.categories[code]}, trials.rows(groups.codes == code)


def is_overall_row(table: pd.DataFrame, by: Sequence[str]) -> pd.Series:
    """Return a mask of the rows of a grouped summary that cover all subjects."""
    return table[list(by)].isna().all(axis=1)


def _share_resamples(trials: TrialTable) -> TrialTable:
    """Make all subsets of `trials` share their resamples, adding pseudo-subjects if needed."""
    if get_subject_column(trials) is None:
        pseudo_subjects = pd.Categorical(trials.get_subject_codes()[0])
        trials = replace(trials, table=trials.table.assign(claimed=pseudo_subjects))
    return replace(
        trials, population=trials.evaluation_trials.with_bootstrap_population().population
    )


def _select_scored_splits(trials: TrialTable, system: str) -> TrialTable | None:
    """Return the splits in which both classes have a score, or None if there is none."""
    is_scored = {
        split: has_curve(split_trials, system)
        for split, split_trials in partition_by_split(trials).items()
    }
    if not any(is_scored.values()):
        return None
    if all(is_scored.values()):
        return trials
    return trials.rows(trials.table["split"].map(is_scored).to_numpy(bool))


def _compute_pooled_rates(
    trials: TrialTable, system: str, split_thresholds: Thresholds
) -> tuple[float, float]:
    """Return FA and FR of a group that has no DET curve. A class without trials gives NaN."""
    values = trials[system]
    trial_thresholds: np.ndarray | float
    if "split" in trials.table:
        trial_thresholds = pd.Series(trials["split"]).map(split_thresholds).to_numpy()
    else:
        trial_thresholds = split_thresholds[None]
    is_decided = ~np.isnan(values) & ~np.isnan(trial_thresholds)
    is_error = pd.Series((values >= trial_thresholds) != trials.genuine).where(is_decided)
    return is_error[~trials.genuine].mean(), is_error[trials.genuine].mean()


def compute_operating_point(
    trials: TrialTable, system: str, split_thresholds: Thresholds
) -> tuple[float, float]:
    """Return a group's FA and FR at each split's threshold, as in `summarise_groups`."""
    scored_trials = _select_scored_splits(trials, system)
    if scored_trials is None:
        return _compute_pooled_rates(trials, system, split_thresholds)
    split_rates = [
        split_trials.det(system).rates(split_thresholds[split])
        for split, split_trials in partition_by_split(scored_trials).items()
    ]
    fa, fr = np.mean(split_rates, axis=0)
    return fa, fr


@dataclass(frozen=True)
class _GroupResult:
    """A group's table columns, with the bootstrapped EER from which its gap is computed."""

    columns: dict[str, Any]
    eer: metrics.Resampled | None
    subject_count: int


def _evaluate_group(
    group: Group,
    *,
    system: str,
    eer_thresholds: Thresholds,
    shared_thresholds: Thresholds,
    cost: metrics.Cost,
    fa: float,
    with_hter: bool,
) -> _GroupResult:
    """Compute a group's metrics. Intervals cover the splits in which it has both classes."""
    key, trials = group
    bona_fide = trials.evaluation_trials
    scored_trials = _select_scored_splits(bona_fide, system)
    eer = group_fa = group_fr = None
    if scored_trials is not None:
        eer = bootstrap_eer(scored_trials, system)
        group_fa, group_fr = bootstrap_rates(scored_trials, system, shared_thresholds)
    columns = {
        **key,
        **make_interval_columns("eer", eer),
        **compute_threshold_metrics(trials, system, eer_thresholds, with_hter=with_hter),
        **compute_curve_metrics(bona_fide, system, eer_thresholds, cost=cost, fa=fa),
        "threshold": np.mean([*shared_thresholds.values()]),
        **make_interval_columns("false_acceptance", group_fa),
        **make_interval_columns("false_rejection", group_fr),
    }
    if scored_trials is None:
        rates = _compute_pooled_rates(bona_fide, system, shared_thresholds)
        columns["false_acceptance"], columns["false_rejection"] = rates
    _, subject_count = count_trials_and_subjects(bona_fide, bona_fide.genuine)
    return _GroupResult(columns, eer, subject_count)


def summarise_groups(
    scores: TrialTable,
    systems: Sequence[str],
    *,
    cost: metrics.Cost,
    fa: float,
    by: Sequence[str],
    threshold: float | str | None,
    by_condition: bool,
) -> pd.DataFrame:
    """Return the summary of all subjects and of each group, with the errors at one threshold."""
    scores = convert_to_groups(scores, by)
    if isinstance(threshold, str) and threshold != "fa":
        raise WorkbenchError(f"threshold must be a number or 'fa', got {threshold!r}")
    rows = []
    for system in systems:
        eer_thresholds = compute_thresholds(scores, system)
        shared_thresholds = eer_thresholds
        if threshold is not None:
            shared_thresholds = compute_thresholds(scores, system, fa=fa)
            if not isinstance(threshold, str):
                shared_thresholds = dict.fromkeys(shared_thresholds, threshold)
        evaluate_group = partial(
            _evaluate_group,
            system=system,
            eer_thresholds=eer_thresholds,
            shared_thresholds=shared_thresholds,
            cost=cost,
            fa=fa,
            with_hter=scores.has_dev,
        )
        for condition, trials in select_condition_trials(scores, by_condition):
            results = parallel_map(
                evaluate_group, iter_groups(_share_resamples(trials.only(system)), by)
            )
            overall_eer = results[0].eer
            for result in results:
                gap = result.eer.compare(overall_eer) if result.eer and overall_eer else None
                row = {"system": system, **condition, **result.columns}
                row |= make_interval_columns("gap", gap)
                if get_subject_column(trials) is not None:
                    row["n_people"] = result.subject_count
                rows.append(row)
    # Object dtype keeps None, which marks the overall row, from becoming NaN.
    group_columns = {
        column: pd.Series([row[column] for row in rows], dtype=object) for column in by
    }
    return pd.DataFrame(rows).assign(**group_columns)
