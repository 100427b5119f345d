"""Predicates on a column's cells. They can exclude a role, but never select one."""

import re

import numpy as np

from workbench.errors import WorkbenchError
from workbench.tables.cells import is_number, parse_number
from workbench.tables.text_table import TextTable

MIN_ROW_COUNT = 8  # in fewer rows, any pattern may be chance
_ROW_INDEX_NAME = re.compile(r"|unnamed.*|index|idx|level_\d|row([\W_]?\w+)?|no\.?|nr\.?|n|#", re.I)


def accept_any_column(table: TextTable, column: int) -> bool:
    return True


def is_text(table: TextTable, column: int) -> bool:
    """Return whether the column is neither numeric nor empty."""
    if table.is_numeric(column):
        return False
    return any(table.sample_cells(column)) or not table.get_text(column).categories.empty


def has_fractions(table: TextTable, column: int) -> bool:
    """Return whether the column is numeric, with a value that is not an integer."""
    values = map(parse_number, table.sample_cells(column))
    return table.is_numeric(column) and any(value and value % 1 for value in values)


def has_integer_values(table: TextTable, column: int) -> bool:
    """Return whether the column is numeric and all its values are integers, such as 3 or 3.0."""
    if not table.is_numeric(column) or has_fractions(table, column):
        return False
    try:
        values = table.parse_numbers(column)
    except WorkbenchError:
        return False
    return not (values[np.isfinite(values)] % 1).any()


def is_float(table: TextTable, column: int) -> bool:
    """Return whether the column is numeric, with a decimal point, a sign or an exponent."""
    cells = table.sample_cells(column)
    return table.is_numeric(column) and any(
        is_number(cell) and not cell.isdigit() for cell in cells
    )


def is_constant(table: TextTable, column: int) -> bool:
    return len(set(table.sample_cells(column))) == 1 and len(table.get_text(column).categories) < 2


def is_unique(table: TextTable, column: int) -> bool:
    return len(table.get_text(column).categories) == len(table)


def is_named_row_index(table: TextTable, column: int) -> bool:
    """Return whether the column is integers under a header such as pandas and R give an index."""
    has_index_name = bool(table.header) and _ROW_INDEX_NAME.fullmatch(table.header[column])
    return bool(has_index_name) and has_integer_values(table, column)


def is_row_number(table: TextTable, column: int) -> bool:
    """Return whether the column numbers the rows, even after they were sorted or filtered.

    Integer scores have ties: n values in a range of r contain about n² / 2r equal pairs.
    """
    if len(table) < MIN_ROW_COUNT or not has_integer_values(table, column):
        return False
    values = table.parse_numbers(column)
    if not np.isfinite(values).all():
        return False
    increments = np.diff(values)
    if (
        np.mean(increments == 1) > 0.8 or (increments > 0).all()
    ):  # numbering may restart in each section
        return True
    row_count = len(values)
    value_range = np.ptp(values) + 1
    are_ties_expected = value_range == row_count or row_count * row_count > 14 * value_range
    return bool(are_ties_expected) and len(np.unique(values)) == row_count


def is_function_of(values: np.ndarray, group_codes: np.ndarray) -> bool:
    """Return whether `values` vary between groups but never within one, given enough repeats."""
    is_present = ~np.isnan(values)
    if not is_present.all():
        values = values[is_present]
        group_codes = group_codes[is_present]
    group_sizes = np.bincount(group_codes)
    if len(values) < max(MIN_ROW_COUNT, 1.2 * np.count_nonzero(group_sizes)):
        return False
    group_values = np.zeros(len(group_sizes))
    group_values[group_codes] = values
    return bool((group_values[group_codes] == values).all() and values.min() < values.max())
