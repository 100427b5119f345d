"""Select a table's systems and quality measures among its numeric columns.

A numeric column is a system unless a test rules that out. The tests that need labels run after
the files are joined.
"""

import re

import numpy as np

from workbench.scores.columns import GENERIC_SCORE_NAMES
from workbench.scores.outliers import get_separation
from workbench.scores.table import MODEL_COLUMNS, PROBE_COLUMNS, TrialTable
from workbench.tables import column_types
from workbench.tables.cells import normalise_name
from workbench.tables.column_types import is_function_of
from workbench.tables.resolver import ColumnMap
from workbench.tables.text_table import TextTable

_SCORE_NAME = re.compile("score|llr|similarity|distance", re.IGNORECASE)
_QUALITY_NAME = re.compile(r"quality|^q$|^q[\W_]|[\W_]q$|^snr([\W_]?db)?$", re.IGNORECASE)
_ATTRIBUTE_NAME = re.compile(
    r"^(|unnamed.*|row|no\.?|nr\.?|n)$|^(num|n)[\W_]|(^|[\W_])"
    r"(id|idx|index|number|num|no|count|rank|age|sex|gender|year|date|time|timestamp|session|"
    r"duration|dur|length|len|seconds|secs?|ms|elapsed|latency|threshold)"
    r"(\d|[\W_](\d|[abxy]|m?s|secs?|seconds|enroll?|test))?$",
    re.IGNORECASE,
)


def has_score_name(name: str) -> bool:
    return _SCORE_NAME.search(name) is not None


def has_attribute_name(name: str) -> bool:
    """Return whether a header name denotes an id, an index or an attribute such as a duration."""
    return _ATTRIBUTE_NAME.search(name) is not None


def is_generic_score_name(name: str) -> bool:
    return normalise_name(name) in GENERIC_SCORE_NAMES


def _is_binary(table: TextTable, column: int) -> bool:
    if len(table) < column_types.MIN_ROW_COUNT or len(set(table.sample_cells(column)) - {""}) > 2:
        return False
    values = table.parse_numbers(column)
    return len(np.unique(values[~np.isnan(values)])) <= 2


def _select_qualities(column_map: ColumnMap, numeric_columns: list[int]) -> None:
    table = column_map.table
    named_columns = [
        column for column in numeric_columns if _QUALITY_NAME.search(table.get_column_name(column))
    ]
    column_map.ignore_columns(
        [column for column in named_columns if column_types.is_row_number(table, column)],
        "row numbers",
    )
    qualities = [*column_map.roles.get("quality", ()), *named_columns]
    column_map.roles["quality"] = [
        column for column in qualities if column not in column_map.ignored
    ]


def _exclude_by_name(column_map: ColumnMap, candidates: list[int]) -> list[int]:
    table = column_map.table
    other_named_columns = [
        column for column in candidates if not has_score_name(table.get_column_name(column))
    ]
    column_map.ignore_columns(
        [column for column in other_named_columns if column_types.is_row_number(table, column)],
        "row numbers",
    )
    candidates = [column for column in candidates if column not in column_map.ignored]
    attributes = [column for column in candidates if has_attribute_name(table.header[column])]
    column_map.ignore_columns(attributes, "an id or attribute by its name")
    if any(is_generic_score_name(table.get_column_name(column)) for column in candidates):
        remaining_columns = [
            column for column in other_named_columns if column not in column_map.ignored
        ]
        column_map.ignore_columns(remaining_columns, "another column is named as the score")
    return [column for column in candidates if column not in column_map.ignored]


def _exclude_by_values(column_map: ColumnMap, candidates: list[int], trials: TrialTable) -> None:
    """Remove the candidates that cannot depend on both sides of a trial."""
    table = column_map.table
    names = [table.get_column_name(column) for column in candidates]
    flags = [column for column in candidates if _is_binary(table, column)]
    if len(flags) < len(candidates):
        column_map.ignore_columns(flags, "at most two values")
    for column in candidates:
        if column in column_map.ignored:
            continue
        values = table.parse_numbers(column)
        subject_roles = [role for role in MODEL_COLUMNS if role in trials.table]
        if "person" in trials.table and column_types.has_integer_values(table, column):
            subject_roles.append("person")
        has_system_prefix = any(
            table.get_column_name(column).startswith(f"{name}_") for name in names
        )
        if any(is_function_of(values, trials.get_group_codes(role)) for role in subject_roles):
            column_map.ignore_columns([column], "constant per subject")
        elif has_system_prefix and is_function_of(values, trials.get_group_codes(*PROBE_COLUMNS)):
            column_map.roles["quality"] = [*column_map.roles.get("quality", ()), column]


def select_measures(column_map: ColumnMap, trials: TrialTable, *, is_key: bool) -> None:
    """Fill in the roles ``score`` and ``quality``. `trials` holds the table's id columns."""
    table = column_map.table
    if is_key:
        column_map.ignore_columns(column_map.roles.get("score", ()), "scores in a key")
    if not table.header or column_map.format_name:
        return
    numeric_columns = [
        column
        for column in column_map.unassigned
        if table.is_numeric(column) or is_generic_score_name(table.get_column_name(column))
    ]
    _select_qualities(column_map, numeric_columns)
    if not is_key and "score" not in column_map.declared_roles:
        unassigned = column_map.unassigned
        candidates = _exclude_by_name(
            column_map, [column for column in numeric_columns if column in unassigned]
        )
        if len(candidates) > 1:
            _exclude_by_values(column_map, candidates, trials)
        unassigned = column_map.unassigned
        column_map.roles["score"] = [column for column in candidates if column in unassigned]
    column_map.roles = {role: columns for role, columns in column_map.roles.items() if columns}


def is_copy_of_label(trials: TrialTable, column: str) -> bool:
    return is_function_of(trials[column], trials.genuine + 2 * trials.attack)


def _separates_classes(trials: TrialTable, values: np.ndarray) -> bool:
    other_classes = (~trials.genuine & ~trials.attack, trials.attack)
    return any(get_separation(values[trials.genuine], values[mask]) for mask in other_classes)


def may_be_attribute(trials: TrialTable, column: str) -> bool:
    """Return whether a column could be an id, a count or a duration rather than scores.

    Integers could, unless they have ties, vary within a probe and separate the classes. Floats
    could if they have one value per probe and do not separate the classes.
    """
    values = trials[column]
    is_per_probe = "probe" in trials.table and is_function_of(
        values, trials.get_group_codes(*PROBE_COLUMNS)
    )
    finite_values = values[np.isfinite(values)]
    if (finite_values[:1000] % 1).any() or (finite_values % 1).any():
        return is_per_probe and not _separates_classes(trials, values)
    has_ties = len(np.unique(finite_values)) < len(finite_values)
    return not has_ties or is_per_probe or not _separates_classes(trials, values)
