"""Read each trial's class (genuine, impostor or attack) and its partition (dev or test)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.tables.cells import MISSING_VALUES, normalise_name, parse_number
from workbench.tables.options import OptionRequiredError, Suggestion
from workbench.tables.resolver import ColumnMap
from workbench.tables.text_table import TextTable

type LabelMap = Mapping[str, str]  # a user-defined label -> one of `CLASSES`

GENUINE = "genuine"
IMPOSTOR = "impostor"
ATTACK = "attack"
CLASSES = (GENUINE, IMPOSTOR, ATTACK)
BONA_FIDE = "bona fide"  # not an attack; says nothing about the claimed identity

_LABELS_BY_CLASS = {
    GENUINE: "true yes y t target tgt genuine gen client match mated same positive accept",
    IMPOSTOR: "false no n f nontarget non imp impostor imposter nonmatch nonmated different "
    "negative zeroeffort reject",
    ATTACK: "spoof spoofed attack fake deepfake",
    BONA_FIDE: "bonafide real live licit human",
}
_CLASS_BY_VALUE: dict[str | float, str] = {1.0: GENUINE, 0.0: IMPOSTOR, -1.0: IMPOSTOR}
_CLASS_BY_VALUE |= {
    label: name for name, text in _LABELS_BY_CLASS.items() for label in text.split()
}
TEXT_LABELS = {value for value in _CLASS_BY_VALUE if isinstance(value, str)}
_TRUE_LABELS = {"true", "yes", "y", "t"}
_BOOLEAN_LABELS = _TRUE_LABELS | {"false", "no", "n", "f", "accept", "reject"}
_EXPLICIT_LABELS = {"target", "nontarget", "genuine", "impostor", "imposter", "bonafide", "spoof"}
_PREDICTION_NAME = re.compile(r"(^|[\W_])pred|^(verified|accepted|hypothesis)$", re.IGNORECASE)
_MIN_LABEL_FRACTION = 0.8  # the rest are reported as errors when the column is read

GROUPS = dict.fromkeys(["dev", "devel", "development", "train", "training"], "dev")
GROUPS |= dict.fromkeys(["val", "valid", "validation"], "dev")
GROUPS |= dict.fromkeys(["test", "testing", "eval", "evaluation"], "test")


class UnknownLabelError(OptionRequiredError):
    """A label has no standard meaning, so it needs the `labels` option."""


def parse_label_map(labels: Mapping[Any, str] | None) -> LabelMap:
    """Validate the `labels` argument of `read_scores`."""
    label_map = {str(label): normalise_name(str(name)) for label, name in (labels or {}).items()}
    for label, name in label_map.items():
        if name not in CLASSES:
            raise WorkbenchError(
                f"labels: {label!r} must map to one of {', '.join(CLASSES)}; got {name!r}"
            )
    return label_map


def _normalise_label(cell: str) -> str | float:
    value = parse_number(cell)
    return normalise_name(cell) if value is None else value


def classify_label(cell: str, label_map: LabelMap) -> str | None:
    """Return one of `CLASSES` or `BONA_FIDE`, or None if `cell` is not a label."""
    value = _normalise_label(cell)
    custom_classes = (name for label, name in label_map.items() if _normalise_label(label) == value)
    return next(custom_classes, _CLASS_BY_VALUE.get(value))


def is_label_column(table: TextTable, column: int, label_map: LabelMap) -> bool:
    """Return whether the cells are labels. A text column may have a few misspelt ones."""
    cells = table.sample_cells(column)
    if not any(classify_label(cell, label_map) for cell in cells[:20]):
        return False
    is_label = {cell: classify_label(cell, label_map) is not None for cell in set(cells)}
    if table.is_numeric(column):
        return all(is_label.values()) and all(
            classify_label(cell, label_map) for cell in table.get_text(column).categories
        )
    return sum(map(is_label.__getitem__, cells)) > _MIN_LABEL_FRACTION * len(cells)


def has_explicit_labels(table: TextTable, column: int) -> bool:
    """Return whether the column has words, such as ``nontarget``, that only labels use."""
    return any(normalise_name(cell) in _EXPLICIT_LABELS for cell in set(table.sample_cells(column)))


def has_boolean_labels(table: TextTable, column: int) -> bool:
    """Return whether the labels are digits or yes and no, as a system's decisions would be."""
    values = set(map(normalise_name, table.get_text(column).categories))
    return table.is_numeric(column) or values <= _BOOLEAN_LABELS


def is_prediction_name(name: str) -> bool:
    return _PREDICTION_NAME.search(name) is not None


def is_attack_name(cell: str) -> bool:
    """Return whether a cell of an attack column marks an attack, by a name or a true value."""
    value = parse_number(cell)
    if value is not None:
        return value > 0
    is_bona_fide = cell.lower() in MISSING_VALUES or classify_label(cell, {}) not in (ATTACK, None)
    return normalise_name(cell) in _TRUE_LABELS or not is_bona_fide


def read_attack_mask(table: TextTable, column: int) -> np.ndarray:
    cells = table.get_text(column)
    return np.array([*map(is_attack_name, cells.categories), False])[cells.codes]


@dataclass(frozen=True)
class Labels:
    """Masks per trial. Each is None if the table does not state it."""

    genuine: np.ndarray | None = None
    attack: np.ndarray | None = None


def read_label_column(table: TextTable, column: int, label_map: LabelMap) -> Labels:
    """Read one column. One of just bona fide and spoof gives no `genuine` mask."""
    cells = table.get_text(column)
    name = table.get_column_name(column)
    advice = "declare each label, as in labels={2: 'impostor'} (--label 2=impostor)"
    classes = np.array([*(classify_label(cell, label_map) or "" for cell in cells.categories), ""])
    is_unknown = (classes == "")[cells.codes]
    if is_unknown.any():
        row = int(is_unknown.argmax())
        if pd.isna(cells[row]):
            raise table.create_row_error(row, f"the label in {name} is empty")
        reason = f"{table.locate_row(row)}: {cells[row]!r} in {name} is not a recognised label"
        raise UnknownLabelError(reason, advice, table.source)
    if {0.0, -1.0} <= set(map(_normalise_label, cells.categories)) and not label_map:
        reason = f"{table.source}: {name} has both 0 and -1 as labels"
        raise UnknownLabelError(reason, advice, table.source)
    attack = (classes == ATTACK)[cells.codes]
    if BONA_FIDE in classes and IMPOSTOR not in classes:
        return Labels(attack=attack)
    genuine = np.isin(classes, [GENUINE, BONA_FIDE])[cells.codes]
    return Labels(genuine, attack if ATTACK in classes else None)


def _merge_masks(
    column_map: ColumnMap, masks: dict[int, np.ndarray], is_compared: np.ndarray | bool = True
) -> np.ndarray | None:
    """Return the mask on which all columns agree, or None if there are no columns."""
    if not masks:
        return None
    first_column, *other_columns = masks
    for other_column in other_columns:
        is_different = (masks[first_column] != masks[other_column]) & is_compared
        if is_different.any():
            reason = (
                f"{column_map.format_column_names([first_column, other_column])} both look like "
                f"labels, but disagree on {is_different.sum():,} rows"
            )
            raise column_map.create_choice_error("genuine", reason, [first_column, other_column])
    return masks[first_column]


def _check_first_row_is_data(column_map: ColumnMap, label_map: LabelMap) -> None:
    """Raise an error if a headerless table starts with a label that is not a label."""
    table = column_map.table
    column = column_map.get_column("genuine")
    if table.header or column_map.options.header is not None or column is None:
        return
    cell = str(table.columns[column][0]).strip()
    is_label = classify_label(cell, label_map) is not None
    if cell.isidentifier() and not is_label and table.sample_cells(column).count(cell) < 2:
        raise column_map.options.create_error(
            table.source,
            f"{cell!r} is not a label, so this row may be a header",
            [Suggestion("header", True)],
            location=table.locate_row(0),
        )


def read_labels(column_map: ColumnMap, label_map: LabelMap) -> Labels:
    """Read all label and attack columns of a table, which must agree."""
    table = column_map.table
    _check_first_row_is_data(column_map, label_map)
    masks_by_column = {
        column: read_label_column(table, column, label_map)
        for column in column_map.roles.get("genuine", ())
    }
    attack_masks = {
        column: masks.attack
        for column, masks in masks_by_column.items()
        if masks.attack is not None
    }
    is_declared = "genuine" in column_map.declared_roles and bool(attack_masks)
    for column in column_map.roles.get("attack", ()):
        mask = read_attack_mask(table, column)
        if mask.all():
            raise WorkbenchError(
                f"{table.source}: {table.get_column_name(column)} marks every row as an attack; "
                "expected an empty cell or 'bonafide' in the bona fide rows"
            )
        if not is_declared and (mask.any() or attack_masks):
            attack_masks[column] = mask
    attack = _merge_masks(column_map, attack_masks)
    is_bona_fide = True if attack is None else ~attack
    genuine_masks = {
        column: masks.genuine
        for column, masks in masks_by_column.items()
        if masks.genuine is not None
    }
    genuine = _merge_masks(column_map, genuine_masks, is_bona_fide)
    return Labels(None if genuine is None else genuine & is_bona_fide, attack)


def read_attack_names(column_map: ColumnMap) -> pd.Categorical | None:
    """Return each attack's name, missing for bona fide trials, or None if no column has names."""
    for column in column_map.roles.get("attack", ()):
        cells = column_map.table.get_text(column)
        names = [cell for cell in cells.categories if is_attack_name(cell)]
        if any(classify_label(name, {}) is None for name in names):
            return cells.set_categories(names)
    return None


def read_groups(table: TextTable, column: int) -> pd.Categorical:
    """Read a column of partition names as ``dev`` and ``test``."""
    cells = table.get_text(column)
    groups = ["dev", "test", None]
    category_codes = [groups.index(GROUPS.get(normalise_name(cell))) for cell in cells.categories]
    codes = np.array([*category_codes, groups.index(None)], np.int8)[cells.codes]
    if codes.max() == groups.index(None):
        row = int(codes.argmax())
        raise table.create_row_error(
            row, f"{cells[row]!r} in {table.get_column_name(column)} is neither dev nor test"
        )
    return pd.Categorical.from_codes(codes, groups[:2])
