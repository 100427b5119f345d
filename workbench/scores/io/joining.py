"""Join score files and keys on the columns that identify a trial, never on row order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from workbench.scores.io.conventions import add_note
from workbench.scores.io.score_file import LABEL_ROLES, ScoreFile
from workbench.scores.scores import Scores
from workbench.scores.table import PROBE_COLUMNS, RESERVED_COLUMNS
from workbench.tables.ids import match_ids
from workbench.tables.options import OptionRequiredError

_SAMPLE_ID_COLUMNS = ("model", "model_image", "probe")
_SUBJECT_ID_COLUMNS = ("claimed", "person")
_MIN_PROBE_COUNT = 8


class JoinError(OptionRequiredError):
    """Each file may be valid, but their trials cannot be matched."""


class DisjointFilesError(JoinError):
    """Two files share no trial."""


@dataclass(frozen=True)
class JoinResult:
    """The joined trials.

    `warnings` report the rows that did not match. `leading_file` is the first file with a row per
    trial, and `trial_indices` gives the trial of each of its rows, before any is excluded.
    """

    scores: Scores
    warnings: list[str]
    leading_file: ScoreFile
    trial_indices: np.ndarray


def _get_shared_id_columns(*files: ScoreFile) -> list[str]:
    id_columns = [name for name in RESERVED_COLUMNS if name not in LABEL_ROLES]
    return [name for name in id_columns if all(name in file.table for file in files)]


def _identifies_trials(columns: Sequence[str]) -> bool:
    return "probe" in columns or {"claimed", "person"} <= set(columns)


def _get_join_columns(files: Sequence[ScoreFile]) -> list[str]:
    for file in files:
        if not _identifies_trials(list(file.table)):
            raise JoinError(
                f"{file.source_name}: no column is recognised as a trial id, and files are never "
                f"joined by row order; {file.source_table.describe_header()}",
                "name the id columns, as in columns={'model': NAME, 'probe': NAME} (--column "
                "model=NAME --column probe=NAME), or put all systems in one table",
                file.source_name,
            )
    shared_columns = _get_shared_id_columns(*files)
    if not _identifies_trials(shared_columns):
        names = " and ".join(file.source_name for file in files)
        raise JoinError(f"{names} do not identify their trials by the same columns")
    return shared_columns


def _add_model_columns(files: Sequence[ScoreFile]) -> list[ScoreFile]:
    """Copy ``claimed`` to ``model`` where that is needed to join with a file that has only one."""
    files_with_claims = [file for file in files if {"claimed", "model"} & set(file.table)]
    if {"claimed", "model"} & set(_get_shared_id_columns(*files_with_claims)):
        return list(files)
    return [
        file.with_table(file.table.assign(model=file.table["claimed"]))
        if "claimed" in file.table and "model" not in file.table
        else file
        for file in files
    ]


def _get_ids(file: ScoreFile, column: str) -> pd.Categorical:
    values = file.table[column].astype("category").array
    return values.rename_categories(values.categories.astype(str))


def _align_ids(file: ScoreFile, reference: ScoreFile) -> tuple[ScoreFile, list[str]]:
    """Rewrite the ids of `file` as `reference` spells them, and list the rejected matches.

    Both sides of the trials are normalised together, so that no model merges with a probe.
    """
    conflicts = []
    for column_group, are_paths in ((_SAMPLE_ID_COLUMNS, True), (_SUBJECT_ID_COLUMNS, False)):
        columns = [name for name in column_group if name in file.table and name in reference.table]
        values = {name: _get_ids(file, name) for name in columns}
        ids = [column.categories for column in values.values()]
        reference_ids = [_get_ids(reference, name).categories for name in columns]
        if all(map(pd.Index.equals, ids, reference_ids, strict=True)):
            continue
        requested = ids[0].append(ids[1:]).unique()
        available = reference_ids[0].append(reference_ids[1:]).unique()
        id_match = match_ids(requested, available, are_paths=are_paths)
        if id_match.conflict:
            conflicts.append(id_match.conflict)
        if id_match.note:
            new_ids = available[id_match.indices].where(id_match.indices >= 0, requested)
            renamed = {}
            for name, column in values.items():
                categories = pd.Categorical(new_ids[requested.get_indexer(column.categories)])
                renamed[name] = categories.take(column.codes, allow_fill=True)
            file = file.with_table(file.table.assign(**renamed))
            file = file.with_notes(f"{file.source_name}: {id_match.note}")
    return file, conflicts


def _find_coarse_files(files: Sequence[ScoreFile]) -> list[ScoreFile]:
    """Return the files that have fewer id columns than the trials need, whose rows are broadcast.

    A countermeasure has only the probe, and a face system no audio condition.
    """
    id_columns = {file: set(_get_shared_id_columns(file)) - {"person"} for file in files}
    shared_columns = _get_shared_id_columns(*files)

    def is_identified_by_shared(file: ScoreFile) -> bool:
        columns = id_columns[file]
        get_codes = file.scores.get_group_codes
        return (
            columns <= set(shared_columns)
            or get_codes(*shared_columns).max() == get_codes(*columns).max()
        )

    if all(map(is_identified_by_shared, files)):
        return []
    finest_columns = max(id_columns.values(), key=len)
    return [file for file in files if not finest_columns <= id_columns[file]]


def concatenate_columns(columns: Sequence[pd.Series]) -> pd.Categorical | np.ndarray:
    if all(column.dtype.kind in "biuf" for column in columns):
        return np.concatenate(columns)
    arrays = [column.astype("category").array for column in columns]
    text_arrays = [array.rename_categories(array.categories.astype(str)) for array in arrays]
    return pd.api.types.union_categoricals(text_arrays, sort_categories=True)


def _assign_trial_indices(
    tables: Sequence[pd.DataFrame], columns: list[str]
) -> tuple[list[np.ndarray], int]:
    """Return each table's trial indices, in order of first appearance, and the trial count."""
    codes = np.zeros(sum(map(len, tables)), np.int64)
    code_count = 1
    for name in columns:
        values = pd.Categorical(concatenate_columns([table[name] for table in tables]))
        base = len(values.categories) + 1
        if code_count * base >= 2**63:
            codes = pd.factorize(codes)[0]
            code_count = len(codes)
        codes *= base
        codes += values.codes
        code_count *= base
    indices = pd.factorize(codes)[0].astype(np.int32)
    ends = np.cumsum([len(table) for table in tables])
    return np.split(indices, ends[:-1]), int(indices.max()) + 1


def _describe_trial(file: ScoreFile, row: int, columns: Sequence[str]) -> str:
    return ", ".join(f"{name} {file.table[name].iloc[row]}" for name in columns)


def _invert_indices(
    file: ScoreFile, trial_indices: np.ndarray, trial_count: int, columns: list[str]
) -> np.ndarray:
    """Return the file's row for each trial, or -1. A trial may repeat only with equal values."""
    row_indices = np.arange(len(trial_indices), dtype=np.int32)
    rows = np.full(trial_count, -1, np.int32)
    rows[trial_indices[::-1]] = row_indices[::-1]
    repeated_rows = np.flatnonzero(rows[trial_indices] != row_indices)
    for name in [*file.scores.systems, *(role for role in LABEL_ROLES if role in file.table)]:
        values = file.scores[name]
        first_values = values[rows[trial_indices[repeated_rows]]]
        is_different = ~np.isclose(
            first_values, values[repeated_rows], rtol=0, atol=0, equal_nan=True
        )
        if is_different.any():
            row = int(repeated_rows[is_different.argmax()])
            location = (
                file.source_name
                if file.is_matrix
                else file.source_table.locate_row(file.table.index[row])
            )
            raise JoinError(
                f"{location}: the trial ({_describe_trial(file, row, columns)}) is repeated with "
                f"a different value in {file.get_header_name(name)}, so it cannot be joined"
            )
    return rows


def _gather_column(name: str, rows: dict[ScoreFile, np.ndarray]) -> Any:
    """Return a column for the joined trials, taking each from the first file that has it."""
    sources = [(file.table[name], indices) for file, indices in rows.items() if name in file.table]
    first_values, first_indices = sources[0]
    if first_indices.min() >= 0:
        return first_values.array.take(first_indices)
    selected = np.full(len(first_indices), -1, np.int64)
    offset = 0
    for values, indices in sources:
        selected = np.where((selected < 0) & (indices >= 0), indices + offset, selected)
        offset += len(values)
    stacked = concatenate_columns([values for values, _ in sources])
    return pd.api.extensions.take(stacked, selected, allow_fill=True)


def _match_rows(
    files: Sequence[ScoreFile],
) -> tuple[dict[ScoreFile, np.ndarray], ScoreFile, np.ndarray]:
    """Return each file's row per trial or -1, the leading file, and the trial of its rows."""
    _get_join_columns(files)
    coarse_files = _find_coarse_files(files)
    fine_files = [file for file in files if file not in coarse_files]
    columns = _get_join_columns(fine_files)
    indices, trial_count = _assign_trial_indices([file.table for file in fine_files], columns)
    fine_rows = {
        file: _invert_indices(file, trial_indices, trial_count, columns)
        for file, trial_indices in zip(fine_files, indices, strict=True)
    }
    rows = dict(fine_rows)
    for file in coarse_files:
        columns = _get_join_columns([file, *fine_files])
        trials = pd.DataFrame({name: _gather_column(name, fine_rows) for name in columns})
        (file_indices, trial_indices), count = _assign_trial_indices([file.table, trials], columns)
        rows[file] = _invert_indices(file, file_indices, count, columns)[trial_indices]
    return {file: rows[file] for file in files}, fine_files[0], indices[0]


def _check_overlap(rows: dict[ScoreFile, np.ndarray], conflicts: list[str]) -> None:
    """Require every two score files, and each with the keys together, to share a trial."""
    has_trial = {file: indices >= 0 for file, indices in rows.items()}
    keys = [file for file in rows if file.is_key]
    if keys:
        has_trial[keys[0]] = np.any([has_trial[key] for key in keys], axis=0)
    files = [*keys[:1], *(file for file in rows if not file.is_key)]
    for first, second in combinations(files, 2):
        if not (has_trial[first] & has_trial[second]).any():
            columns = _get_shared_id_columns(first, second)
            reason = (
                f"{second.source_name} has no trial in common with {first.source_name}: one has "
                f"({_describe_trial(second, 0, columns)}), the other "
                f"({_describe_trial(first, 0, columns)})"
            )
            raise DisjointFilesError("; ".join([reason, *conflicts[:1]]))


def merge_provenance(tables: Sequence[Scores]) -> dict[str, str]:
    """Merge the provenance of `tables`, joining the values that differ."""
    return {
        key: "; ".join(
            dict.fromkeys(scores.provenance[key] for scores in tables if key in scores.provenance)
        )
        for table in tables
        for key in table.provenance
    }


def _merge_metadata(table: pd.DataFrame, inputs: Sequence[Scores]) -> Scores:
    return Scores(
        table=table,
        systems=tuple(name for scores in inputs for name in scores.systems),
        qualities=tuple(name for scores in inputs for name in scores.qualities),
        corpus=" and ".join(dict.fromkeys(scores.corpus for scores in inputs if scores.corpus)),
        notes=tuple(dict.fromkeys(note for scores in inputs for note in scores.notes)),
        provenance=merge_provenance(inputs),
    )


def _merge_unnamed_arrays(files: Sequence[ScoreFile]) -> list[ScoreFile]:
    """Attach arrays without ids to the rows of the key, or else of the first file with ids."""
    target_file = min(files, key=lambda file: (file.joins_by_order, not file.is_key))
    scores = target_file.scores
    for file in files:
        if not file.joins_by_order or file is target_file:
            continue
        if len(file.table) != len(scores):
            raise JoinError(
                f"{file.source_name} has {len(file.table):,} values, but "
                f"{target_file.source_name} has {len(scores):,} trials"
            )
        both_have_labels = "genuine" in file.table and "genuine" in scores.table
        if both_have_labels and (file.scores.genuine != scores.genuine).any():
            raise JoinError(
                f"{file.source_name} and {target_file.source_name} have different labels"
            )
        new_columns = [name for name in file.table if name not in scores.table]
        new_columns += [name for name in file.scores.systems if name not in new_columns]
        table = scores.table.assign(**{name: file.table[name].array for name in new_columns})
        scores = _merge_metadata(table, [scores, file.scores])
        scores = add_note(
            scores, f"{file.source_name} follows the row order of {target_file.source_name}"
        )
    remaining = [file for file in files if file is target_file or not file.joins_by_order]
    return [replace(file, scores=scores) if file is target_file else file for file in remaining]


def broadcast_probe_scores(scores: Scores) -> Scores:
    """Copy a system's one score per probe, such as a countermeasure's, to all the probe's trials.

    Otherwise its missing scores would reveal the labels.
    """
    incomplete = [system for system in scores.systems if np.isnan(scores[system]).any()]
    if not incomplete or "probe" not in scores.table:
        return scores
    probe_codes = scores.get_group_codes(*PROBE_COLUMNS)
    is_repeated = np.bincount(probe_codes) > 1
    for system in incomplete:
        is_scored = ~np.isnan(scores[system])
        score_counts = np.bincount(probe_codes, is_scored)
        required_count = max(_MIN_PROBE_COUNT, is_repeated.sum() / 2)
        if score_counts.max() == 1 and score_counts[is_repeated].sum() >= required_count:
            probe_scores = np.full(len(is_repeated), np.nan)
            probe_scores[probe_codes[is_scored]] = scores[system][is_scored]
            scores = scores.with_system(system, probe_scores[probe_codes])
            scores = add_note(scores, f"{system}: each probe's one score is used in all its trials")
    return scores


def _build_table(rows: dict[ScoreFile, np.ndarray]) -> pd.DataFrame:
    measures = {
        name: np.where(indices >= 0, file.scores[name][indices], np.nan)
        for file, indices in rows.items()
        for name in file.scores.systems + file.scores.qualities
    }
    names = dict.fromkeys(name for file in rows for name in file.table if name != "attack")
    columns = {name: _gather_column(name, rows) for name in names if name not in measures}
    attack = np.any(
        [file.scores.attack[indices] & (indices >= 0) for file, indices in rows.items()], axis=0
    )
    if "genuine" in columns:
        columns["genuine"] = np.asarray(columns["genuine"]).astype(bool) & ~attack
    columns |= measures
    if attack.any():
        columns["attack"] = attack
    return pd.DataFrame(columns, copy=False)


def _check_labels_agree(joined: Scores, file: ScoreFile, rows: np.ndarray) -> None:
    if "genuine" not in file.table:
        return
    # A file without attack labels may give an attack either label.
    is_different = (file.scores.genuine[rows] != joined.genuine) & ~joined.attack & (rows >= 0)
    if is_different.any():
        row = int(rows[is_different.argmax()])
        trial = _describe_trial(file, row, _get_shared_id_columns(file))
        reason = f"the trial ({trial}) has the opposite label in another file"
        raise file.source_table.create_row_error(file.table.index[row], reason)


def _list_mismatches(
    joined: Scores, file: ScoreFile, rows: np.ndarray, is_included: np.ndarray
) -> list[str]:
    is_used = np.zeros(len(file.table) + 1, bool)
    is_used[rows] = True
    counts = {
        "rows repeat another or match no trial, and are ignored": np.sum(~is_used[:-1]),
        "trials have no label, and are excluded": np.sum((rows >= 0) & ~is_included),
    }
    if file.scores.systems:
        is_absent = (rows[is_included] < 0) & np.isnan(joined[file.scores.systems[0]])
        counts["trials of the other files are absent, and count as missing"] = is_absent.sum()
    return [f"{file.source_name}: {count:,} {text}" for text, count in counts.items() if count]


def join_files(files: Sequence[ScoreFile], *, keep_unlabelled: bool = False) -> JoinResult:
    """Join `files`. A system that lacks a trial has NaN there.

    The result has the trials of the keys if there are any, or else all labelled trials. With
    `keep_unlabelled` it has all trials, and has labels only if every trial has one.
    """
    files = _merge_unnamed_arrays(files)
    if len(files) == 1:
        scores = broadcast_probe_scores(files[0].scores)
        return JoinResult(
            scores, warnings=[], leading_file=files[0], trial_indices=np.arange(len(scores))
        )

    files = sorted(_add_model_columns(files), key=lambda file: not file.is_key)
    reference = max(files, key=lambda file: len(set(_SAMPLE_ID_COLUMNS) & set(file.table)))
    conflicts = []
    for index, file in enumerate(files):
        if file is not reference:
            files[index], file_conflicts = _align_ids(file, reference)
            conflicts += file_conflicts
    rows, leading_file, trial_indices = _match_rows(files)
    _check_overlap(rows, conflicts)

    labelled = [file for file in files if "genuine" in file.table]
    defining_files = [file for file in labelled if file.is_key] or labelled or files
    is_included = np.any([rows[file] >= 0 for file in defining_files], axis=0)
    if keep_unlabelled and not is_included.all():
        tables = [file.table.drop(columns=list(LABEL_ROLES), errors="ignore") for file in files]
        return join_files(list(map(ScoreFile.with_table, files, tables, strict=True)))
    included_rows = {file: indices[is_included] for file, indices in rows.items()}
    joined = _merge_metadata(_build_table(included_rows), [file.scores for file in files])
    for file, indices in included_rows.items():
        _check_labels_agree(joined, file, indices)
    joined = broadcast_probe_scores(joined)
    messages = [
        message
        for file, indices in rows.items()
        for message in _list_mismatches(joined, file, indices, is_included)
    ]
    return JoinResult(
        add_note(joined, *messages),
        warnings=messages,
        leading_file=leading_file,
        trial_indices=trial_indices,
    )
