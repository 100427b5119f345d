"""Select the trials that a report evaluates."""

from typing import Any

import numpy as np

from workbench.scores.table import TrialTable


def has_curve(scores: TrialTable, system: str) -> bool:
    """Return whether `system` has scores for both classes. In some conditions it may have none."""
    trials = scores.evaluation_trials
    scored_labels = trials.genuine[~np.isnan(trials[system])]
    return bool(scored_labels.any() and not scored_labels.all())


def select_test_trials(scores: TrialTable) -> TrialTable:
    """Return the evaluation trials together with their attacks."""
    return scores.test if scores.has_dev else scores


def partition_by_split(scores: TrialTable) -> dict[Any, TrialTable]:
    """Return the trials of each split. The key is None if there is no ``split`` column."""
    return {key.get("split"): trials for key, trials in scores.group_by("split")}


def select_condition_trials(
    scores: TrialTable, by_condition: bool
) -> list[tuple[dict[str, Any], TrialTable]]:
    """Return each condition with its test trials and attacks, or one entry that pools them."""
    columns = scores.condition_columns if by_condition else []
    return list(select_test_trials(scores).group_by(*columns))
