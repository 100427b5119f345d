"""Tables that locate a system's errors: by condition, by subject and by trial."""

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.scores.evaluation.selection import select_condition_trials, select_test_trials
from workbench.scores.table import TrialTable

_CANDIDATES_PER_WORST_TRIAL = 50  # a trial can recur in each split, fold and condition


def compute_score_statistics(scores: TrialTable, system: str) -> pd.DataFrame:
    """Return the mean and standard deviation of each class's finite scores, in each condition."""
    rows = []
    for condition, trials in select_condition_trials(scores, by_condition=True):
        bona_fide = trials.evaluation_trials
        values = pd.Series(bona_fide[system])
        row = dict(condition)
        for label, mask in {"genuine": bona_fide.genuine, "impostor": ~bona_fide.genuine}.items():
            class_scores = values[mask & np.isfinite(values)]
            row[f"{label}_mean"] = class_scores.mean()
            row[f"{label}_std"] = class_scores.std()
        rows.append(row)
    return pd.DataFrame(rows)


def compute_subject_errors(scores: TrialTable, system: str) -> pd.DataFrame:
    """Return FR and FA per claimed subject at each split's EER threshold, worst subject first."""
    trials = scores.evaluation_trials
    if "claimed" not in trials.table:
        raise WorkbenchError(
            "errors per subject require the column 'claimed', which the scores do not have"
        )
    values = trials[system]
    genuine = trials.genuine
    trial_thresholds = np.full(len(trials), trials.det(system).eer_threshold)
    for rows in trials.select_split_rows(system):
        trial_thresholds[rows] = trials.rows(rows).det(system).eer_threshold
    is_error = np.where(np.isnan(values), np.nan, (values >= trial_thresholds) != genuine)
    errors = pd.DataFrame(
        {"fr": np.where(genuine, is_error, np.nan), "fa": np.where(genuine, np.nan, is_error)}
    )
    by_subject = errors.groupby(trials.table["claimed"].array, observed=True)
    trial_counts = by_subject.count().set_axis(["n_genuine", "n_impostor"], axis=1)
    table = by_subject.mean().join(trial_counts)
    order = np.argsort(-table[["fr", "fa"]].sum(axis=1).to_numpy(), kind="stable")
    return table.iloc[order].rename_axis("claimed")


def find_worst_trials(scores: TrialTable, system: str, count: int) -> dict[str, pd.DataFrame]:
    """Return, by title, the lowest genuine trials and the highest impostor and attack trials.

    Each table has up to `count` rows, and lists a pair of recordings once.
    """
    trials = select_test_trials(scores)
    id_columns = [
        column for column in ("claimed", "model", "probe", "person") if column in trials.table
    ]
    masks_and_signs = {
        "Lowest genuine scores": (trials.genuine, 1),
        "Highest impostor scores": (~trials.genuine & ~trials.attack, -1),
        "Highest attack scores": (trials.attack, -1),
    }
    tables = {}
    for title, (mask, sign) in masks_and_signs.items():
        order = np.argsort(sign * trials[system][mask], kind="stable")
        rows = np.flatnonzero(mask)[order[: _CANDIDATES_PER_WORST_TRIAL * count]]
        table = trials.table.iloc[rows][[*id_columns, *trials.condition_columns, *trials.systems]]
        table = table.drop_duplicates(id_columns) if id_columns else table.reset_index(names="row")
        tables[title] = table[:count].round(4)
    return {title: table for title, table in tables.items() if len(table)}
