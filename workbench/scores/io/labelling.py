"""Add labels to score files. If there is a key, it is their only source."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.errors import WorkbenchWarning
from workbench.scores.io import labels, trial_schema
from workbench.scores.io.formats import matrix
from workbench.scores.io.score_file import LABEL_ROLES, ScoreFile
from workbench.scores.io.subjects import are_ranges_disjoint, label_by_subject
from workbench.scores.table import ATTACK_NAME_COLUMN, MODEL_COLUMNS
from workbench.tables import column_types
from workbench.tables.options import OptionRequiredError, Suggestion


class UnlabelledError(OptionRequiredError):
    """The input has scores, but no labels."""


def create_unlabelled_error(file: ScoreFile, label_map: labels.LabelMap) -> UnlabelledError:
    """Return the error for `file`, which offers any of its columns that could be labels."""
    table = file.source_table
    column_map = file.column_map
    if table.width == 1 and not file.joins_by_order:
        return UnlabelledError(
            f"{table.source}: a single column of scores has no labels",
            "pass two lists with genuine= and impostor= (--genuine, --impostor)",
            table.source,
        )
    columns = sorted([*column_map.unassigned, *column_map.ignored]) if len(table) else []
    candidates = [column for column in columns if labels.is_label_column(table, column, label_map)]
    reason = f"{table.source}: no column is recognised as the label"
    if table.header:
        reason += f" ({table.describe_header()})"
    advice = "pass the key with trials= (--trials)"
    suggestions = [
        Suggestion("columns", {"genuine": column_map.get_reference(column)})
        for column in candidates
    ]
    if suggestions:
        advice += f", or {column_map.options.format_advice(suggestions)}"
    else:
        advice += ", or add a column named label, or two named claimed and person"
    return UnlabelledError(reason, advice, table.source, suggestions)


def _find_thresholded_system(file: ScoreFile, is_positive: np.ndarray) -> str | None:
    """Return a system on whose scores `is_positive` is exactly a threshold, if there is one."""
    if len(is_positive) < column_types.MIN_ROW_COUNT:
        return None
    for system in file.scores.systems:
        values = file.scores[system]
        is_scored = ~np.isnan(values)
        if are_ranges_disjoint(values[is_positive & is_scored], values[~is_positive & is_scored]):
            return system
    return None


def _check_label_is_not_decision(file: ScoreFile, is_positive: np.ndarray) -> None:
    """Report an undeclared label column that may be a system's decision.

    That is an error, unless its position in a standard format makes it the label.
    """
    column_map = file.column_map
    table = column_map.table
    columns = column_map.roles["genuine"]
    is_declared = "genuine" in column_map.declared_roles or column_map.options.format
    if is_declared or any(
        trial_schema.has_definite_label_name(table, column) for column in columns
    ):
        return
    is_standard = column_map.format_name not in ("", "probe-score-label")
    follows_score = columns[0] == table.width - 1 and labels.has_boolean_labels(table, columns[0])
    if is_standard and not follows_score:
        return
    system = _find_thresholded_system(file, is_positive)
    if system is None:
        return
    reason = (
        f"{table.source}: {table.get_column_name(columns[0])} equals a threshold on "
        f"{file.get_header_name(system)}, so it may be a decision, not the label"
    )
    suggestions = [Suggestion("columns", {"genuine": column_map.get_reference(columns[0])})]
    advice = "pass the key with trials= (--trials) or, if it is the label, "
    advice += column_map.options.format_advice(suggestions)
    if not is_standard:
        raise UnlabelledError(reason, advice, table.source, suggestions)
    warnings.warn(f"{reason}; {advice}", WorkbenchWarning, stacklevel=1)


def _assign_labels(file: ScoreFile, masks: labels.Labels) -> ScoreFile:
    """Add the label `masks`, the attack names, and any labels that subject ids imply."""
    frame = file.table.copy(deep=False)
    if masks.genuine is not None:
        frame["genuine"] = masks.genuine
    if masks.attack is not None:
        frame["attack"] = masks.attack
    attack_names = labels.read_attack_names(file.column_map)
    if attack_names is not None:
        frame[ATTACK_NAME_COLUMN] = attack_names
    frame, notes = label_by_subject(frame, file.column_map)
    id_columns = [
        name
        for name in file.table
        if name in file.column_map.roles and name not in file.measure_columns
    ]
    leading_columns = [name for name in (*id_columns, *LABEL_ROLES) if name in frame]
    frame = frame[list(dict.fromkeys([*leading_columns, *frame]))]
    return file.with_table(frame).with_notes(*notes)


def add_labels(file: ScoreFile, label_map: labels.LabelMap) -> ScoreFile:
    """Label the trials of `file` from its label or subject columns, if it has any."""
    if file.is_saved:
        return file
    if file.is_matrix:
        matrix.check_no_self_comparison(file.scores, file.column_map)
        for note in file.scores.notes:
            warnings.warn(note, WorkbenchWarning, stacklevel=1)
        return file
    masks = labels.read_labels(file.column_map, label_map)
    has_subject_ids = {"claimed", "person"} <= set(file.table)  # they verify the labels
    if "genuine" in file.column_map.roles and not has_subject_ids:
        mask = masks.attack if masks.genuine is None else masks.genuine
        _check_label_is_not_decision(file, np.asarray(mask))
    return _assign_labels(file, masks)


def ignore_labels(file: ScoreFile, reason: str) -> ScoreFile:
    """Mark the label columns of `file` as ignored. Those of a saved table are dropped."""
    roles = file.column_map.roles
    file.column_map.ignore_columns(
        [column for role in LABEL_ROLES for column in roles.get(role, ())], reason
    )
    return file.with_table(file.table.drop(columns=list(LABEL_ROLES), errors="ignore"))


def _remove_labels_for_keys(file: ScoreFile, keys: Sequence[ScoreFile]) -> ScoreFile:
    """Remove the labels of `file`. Its subject ids and the names of the keys' attacks remain."""
    reason = "labels come from the key"
    if file.is_matrix and all("probe" in key.table for key in keys):
        table = file.table.rename(columns={"claimed": "model", "person": "probe"})
        return ignore_labels(
            replace(file, scores=replace(file.scores, table=table, notes=())), reason
        )
    if file.is_saved or file.is_matrix:
        return ignore_labels(file, reason)
    attack_names = labels.read_attack_names(file.column_map)
    file = ignore_labels(_assign_labels(ignore_labels(file, reason), labels.Labels()), reason)
    if attack_names is None or not any("attack" in key.table for key in keys):
        return file
    return file.with_table(file.table.assign(**{ATTACK_NAME_COLUMN: attack_names}))


def _has_impostor_trials(file: ScoreFile, label_map: labels.LabelMap) -> bool:
    """Return whether `file` has verification trials, which a countermeasure's key cannot label."""
    claim_columns = [name for name in MODEL_COLUMNS if name in file.table]
    if not claim_columns or "probe" not in file.table:
        return {"claimed", "person"} <= set(file.table)
    probe_codes = file.scores.get_group_codes("probe")
    if file.scores.get_group_codes("probe", *claim_columns).max() > probe_codes.max():
        return True
    label_cells = [
        cell
        for column in file.column_map.roles.get("genuine", ())
        if not labels.has_boolean_labels(file.source_table, column)
        for cell in file.source_table.get_text(column).categories
    ]
    return any(labels.classify_label(cell, label_map) == labels.IMPOSTOR for cell in label_cells)


def _label_with_keys(
    file: ScoreFile, keys: Sequence[ScoreFile], label_map: labels.LabelMap
) -> ScoreFile:
    """Remove the labels of `file`, except the identity labels that a countermeasure's key lacks."""
    if any("genuine" in key.table for key in keys) or not _has_impostor_trials(file, label_map):
        return _remove_labels_for_keys(file, keys)
    file = add_labels(file, label_map)
    if "genuine" not in file.table:
        raise UnlabelledError(
            f"{file.source_name}: it has several claims per probe, but {keys[0].source_name} marks "
            "only attacks",
            "pass a key with target and nontarget labels too",
            file.source_name,
        )
    return file.with_table(file.table.drop(columns="attack", errors="ignore"))


def _has_labels(file: ScoreFile) -> bool:
    return bool(set(LABEL_ROLES) & set(file.table))


def label_files(files: Sequence[ScoreFile], label_map: labels.LabelMap) -> list[ScoreFile]:
    """Label `files` from the keys among them or, if there are none, each from its own columns."""
    keys = {file: add_labels(file, label_map) for file in files if file.is_key}
    for key in keys.values():
        if not _has_labels(key):
            raise OptionRequiredError(
                f"{key.source_name}: no column is recognised as scores or labels; "
                f"{key.source_table.describe_header()}",
                "name one with systems= (--system) or columns= (--column genuine=NAME)",
                key.source_name,
            )
    if keys:
        key_files = list(keys.values())
        labelled = [
            keys.get(file) or _label_with_keys(file, key_files, label_map) for file in files
        ]
    else:
        labelled = [add_labels(file, label_map) for file in files]
    if not any(map(_has_labels, labelled)):
        raise create_unlabelled_error(files[0], label_map)
    if any("genuine" in file.table for file in labelled):
        return labelled
    # A countermeasure's trials have no claimed identity: all bona fide trials are genuine.
    return [
        file.with_table(file.table.assign(genuine=~file.scores.attack))
        if _has_labels(file)
        else file
        for file in labelled
    ]
