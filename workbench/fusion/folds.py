"""Partition trials by subject, so that a rule is tested on subjects it was not fitted on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.fusion.sampling import argsort_trials
from workbench.scores.outliers import (
    estimate_interquartile_span,
    find_leaking_qualities,
    find_unusable_systems,
)
from workbench.scores.scores import Scores
from workbench.scores.table import relabel_countermeasure_trials
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.type_checks import report_wrong_types

MAX_TRAINING_TRIALS = 25_000

SubjectFolds = tuple[tuple[str, ...], ...]  # the subject ids in each fold


def _get_id_columns(scores: Scores) -> list[str]:
    """Return the subject id columns, or else the probe id column, if there is one."""
    subject_columns = [column for column in ("person", "claimed") if column in scores.table]
    if not subject_columns and "probe" in scores.table:
        return ["probe"]
    return subject_columns


def assign_subject_folds(scores: Scores, fold_count: int, *, seed: int = 0) -> SubjectFolds:
    """Assign subjects to folds, stratified by whether they have genuine trials.

    The folds are empty if the trials have no ids.
    """
    all_subjects: set[str] = set()
    genuine_subjects: set[str] = set()
    for column in _get_id_columns(scores):
        all_subjects |= set(map(str, scores.table[column].dropna().unique()))
        genuine_subjects |= set(map(str, scores.table[column][scores.genuine].dropna().unique()))
    rng = np.random.default_rng(seed)
    shuffled = [
        str(subject)
        for stratum in (genuine_subjects, all_subjects - genuine_subjects)
        for subject in rng.permutation(sorted(stratum))
    ]
    if shuffled:
        fold_count = min(fold_count, len(shuffled))
    return tuple(tuple(shuffled[fold::fold_count]) for fold in range(fold_count))


def assign_row_folds(scores: Scores, folds: SubjectFolds) -> np.ndarray | None:
    """Return a (2, trials) lookup table of folds for trials without ids, and otherwise None.

    Row 0 holds the sorted hashes of the row labels, and row 1 the hash of each trial's rank by
    score. The second determines the fold, so the order of the rows and columns does not.
    """
    if any(folds):
        return None
    ranks = scores.table[[*scores.systems, *scores.qualities]].rank().fillna(0).to_numpy()
    order = np.lexsort([np.sqrt(np.sort(ranks, axis=1)).sum(1), scores.genuine])
    label_hashes = pd.util.hash_array(scores.table.index.to_numpy())[order]
    rank_hashes = pd.util.hash_array(np.arange(len(order)))
    return np.array([label_hashes, rank_hashes])[:, label_hashes.argsort()]


def _look_up_row_folds(scores: Scores, fold_count: int, row_folds: np.ndarray | None) -> np.ndarray:
    """Return each trial's fold from its row label, which selecting rows does not change."""
    hashes = pd.util.hash_array(scores.table.index.to_numpy())
    if row_folds is not None:
        indices = row_folds[0].searchsorted(hashes)
        label_hashes, rank_hashes = row_folds.take(indices, axis=1, mode="clip")
        hashes = np.where(label_hashes == hashes, rank_hashes, hashes)
    return (hashes % fold_count).astype(np.int8)


def get_trial_folds(
    scores: Scores, folds: SubjectFolds, row_folds: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each trial, the fold of the probe's subject and that of the claimed subject.

    Where one is unknown it takes the value of the other, and where both are, they are -1. Without
    ids both come from `row_folds`, the result of `assign_row_folds`.
    """
    if not any(folds):
        trial_folds = _look_up_row_folds(scores, len(folds), row_folds)
        return trial_folds, trial_folds
    fold_by_subject = {subject: fold for fold, subjects in enumerate(folds) for subject in subjects}
    column_folds = []
    for column in _get_id_columns(scores):
        codes, subjects = pd.factorize(scores.table[column])
        subject_folds = [fold_by_subject.get(str(subject), -1) for subject in subjects]
        column_folds.append(np.array([*subject_folds, -1], np.int16)[codes])
    column_folds = column_folds or [np.full(len(scores), -1)]
    probe_folds, claimed_folds = column_folds[0], column_folds[-1]
    return (
        np.where(probe_folds < 0, claimed_folds, probe_folds),
        np.where(claimed_folds < 0, probe_folds, claimed_folds),
    )


def subsample_training_trials(scores: Scores) -> Scores:
    """Return the trials on which to cross-validate a rule that has few parameters.

    Each class has up to `MAX_TRAINING_TRIALS`, evenly spaced in score. A table with development
    trials, several conditions, missing scores or a column to exclude is returned whole.
    """
    if scores.has_dev or len(scores) <= MAX_TRAINING_TRIALS or scores.condition_columns:
        return scores
    trials = relabel_countermeasure_trials(scores)
    values = np.array([trials[system] for system in trials.systems])
    if np.isnan(values).any() or find_unusable_systems(trials) or find_leaking_qualities(trials):
        return scores
    spans = np.array([estimate_interquartile_span(row, trials.genuine) for row in values])
    order = argsort_trials((values - spans[:, :1]) / spans[:, 1:])
    class_codes = trials.get_group_codes("genuine", "attack")[order]
    is_selected = np.zeros(len(scores), bool)
    for code in range(class_codes.max() + 1):
        rows = order[class_codes == code]
        is_selected[rows[select_evenly_spaced_indices(len(rows), MAX_TRAINING_TRIALS)]] = True
    return scores.rows(is_selected)


def mark_as_dev(scores: Scores) -> Scores:
    """Mark all trials as development trials."""
    group = pd.Categorical.from_codes(np.zeros(len(scores), np.int8), ["dev"])
    return replace(scores, table=scores.table.assign(group=group))


@report_wrong_types
def divide(scores: Scores, *, seed: int = 0) -> Scores:
    """Assign half of the subjects to development and half to test, unless both groups exist.

    Trials that pair subjects from different halves are dropped.

    Parameters
    ----------
    scores : Scores
        The trials.
    seed : int
        The seed of the random assignment.

    Returns
    -------
    Scores
    """
    if scores.has_dev:
        return scores
    folds = assign_subject_folds(scores, 2, seed=seed)
    probe_folds, claimed_folds = get_trial_folds(scores, folds, assign_row_folds(scores, folds))
    is_dev, is_test = ((probe_folds == fold) & (claimed_folds == fold) for fold in (0, 1))
    is_bona_fide = ~relabel_countermeasure_trials(scores).attack
    if any(len(np.unique(scores.genuine[mask & is_bona_fide])) < 2 for mask in (is_dev, is_test)):
        raise WorkbenchError(
            "too few subjects to give each half genuine and impostor trials: that requires at "
            f"least 4, and the scores identify {sum(map(len, folds))}; pass development scores, or "
            "cross-validate with wb.fusion.compare"
        )
    group = pd.Categorical.from_codes(is_test.astype(np.int8), ["dev", "test"])
    table = scores.without("split").table.assign(group=group)
    split_unit = "subjects" if any(folds) else "trials"
    note = f"The {split_unit} are split equally into development and test sets."
    return replace(scores, table=table[is_dev | is_test], notes=(*scores.notes, note))
