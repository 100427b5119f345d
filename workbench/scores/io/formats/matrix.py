"""Score matrices with a row per probe and a column per claimed subject, such as NIST's BSSR1."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.errors import WorkbenchError
from workbench.scores.io.measures import has_attribute_name
from workbench.scores.io.trial_schema import MATRIX_FORMAT
from workbench.scores.scores import Scores
from workbench.tables.cells import is_number, normalise_name
from workbench.tables.column_types import is_text
from workbench.tables.ids import match_ids, normalise_ids, to_arrow_strings
from workbench.tables.options import OptionRequiredError, Suggestion
from workbench.tables.reading import check_size
from workbench.tables.resolver import ColumnMap
from workbench.tables.text_table import TextTable

_SUMMARY_ROW_NAMES = ("total", "grandtotal", "sum", "mean", "average", "all")


def _get_column_ids(table: TextTable) -> tuple[list[str], int]:
    """Return the ids above the scores, and the table's first row of scores.

    Numeric ids look like data, and so are the table's first row.
    """
    preamble = table.layout.preamble if table.layout else []
    if table.header:
        return table.header[1:], 0
    if preamble and len(preamble[-1]) == table.width - 1:  # R omits the corner cell
        return [name.strip() for name in preamble[-1]], 0
    return [str(cells[0]).strip() for cells in table.columns[1:]], 1


def _may_be_matrix(table: TextTable) -> bool:
    columns = range(1, min(table.width, 9))
    max_text_count = max(len(columns) - 6, 0)
    if table.width < 3 or sum(is_text(table, column) for column in columns) > max_text_count:
        return False
    if table.width >= 7 or _get_column_ids(table)[1] == 0:
        return True
    # A narrow table needs a corner cell that is unlike the row ids, or it is a list of trials.
    first_column = table.columns[0]
    return is_number(str(first_column[0])) != is_number(str(first_column[-1]))


def _check_ids(source: str, column_ids: list[str], row_ids: pd.Categorical) -> list[str]:
    """Validate the ids, and return those of the rows that have no column."""
    if len(set(column_ids)) < len(column_ids) or row_ids.isna().any():
        raise WorkbenchError(
            f"{source}: a matrix must have an id in each row, and unique column ids"
        )
    unenrolled = sorted(set(row_ids.unique()) - set(column_ids))
    keys = normalise_ids(to_arrow_strings([*column_ids, *unenrolled])).to_pylist()
    column_by_key = dict(zip(keys, column_ids, strict=False))
    for row_id, key in zip(unenrolled, keys[len(column_ids) :], strict=True):
        if key in column_by_key:
            raise WorkbenchError(
                f"{source}: the row {row_id!a} and the column {column_by_key[key]!a} may "
                "be one subject or two; use one spelling per subject"
            )
        if normalise_name(row_id) in _SUMMARY_ROW_NAMES:
            raise WorkbenchError(f"{source}: the row {row_id!r} is not a subject; delete it")
    return unenrolled


def read_matrix(table: TextTable, *, is_declared: bool) -> Scores | None:
    """Read `table` as a matrix if that `is_declared`, or if most row and column ids are shared."""
    if not is_declared and not _may_be_matrix(table):
        return None
    column_ids, first_row = _get_column_ids(table)
    row_ids = table.get_text(0)[first_row:].remove_unused_categories()
    distinct_ids = list(dict.fromkeys(column_ids))
    indices = match_ids(distinct_ids, row_ids.categories, are_paths=False).indices
    matched_ids = {
        name: row_ids.categories[index]
        for name, index in zip(distinct_ids, indices, strict=True)
        if index >= 0
    }
    smaller_count = min(len(column_ids), len(row_ids.categories))
    if not is_declared and (len(matched_ids) < 2 or 2 * len(matched_ids) <= smaller_count):
        return None
    # pandas numbers both the rows and the columns of any unnamed table from 0.
    is_numbered = column_ids == [str(number) for number in range(len(column_ids))]
    if not is_declared and is_numbered and len(row_ids.categories) > len(column_ids):
        return None
    for name in column_ids:
        if name not in matched_ids and not name[-1:].isdigit() and has_attribute_name(name):
            raise WorkbenchError(f"{table.source}: the column {name!r} is not a subject; delete it")
    column_ids = [matched_ids.get(name, name) for name in column_ids]
    unenrolled = _check_ids(table.source, column_ids, row_ids)
    check_size(table.source, row_count=len(row_ids) * len(column_ids))
    if first_row:
        null = pa.array([None], pa.string())
        columns = [
            pa.chunked_array([null, *cells[1:].cast(pa.string()).chunks]) for cells in table.columns
        ]
        table = replace(table, columns=columns)
    values = np.column_stack(
        [table.parse_numbers(column)[first_row:] for column in range(1, table.width)]
    )

    subjects = pd.Index(sorted({*column_ids, *row_ids.categories}))
    person_codes = np.repeat(row_ids.set_categories(subjects).codes, len(column_ids))
    claimed_codes = np.tile(pd.Categorical(column_ids, subjects).codes, len(row_ids))
    frame = {
        "claimed": pd.Categorical.from_codes(claimed_codes, subjects),
        "person": pd.Categorical.from_codes(person_codes, subjects),
        "genuine": person_codes == claimed_codes,
        "score": values.ravel(),
    }
    notes = []
    if unenrolled:
        examples = ", ".join(unenrolled[:3])
        notes.append(
            f"{table.source}: rows without a matching column are impostors, such as {examples}"
        )
    return Scores(pd.DataFrame(frame, copy=False), ("score",), notes=tuple(notes))


def _is_symmetric(scores: Scores, values: np.ndarray) -> bool:
    claimed = scores.table["claimed"].array
    person = scores.table["person"].array
    size = len(claimed.categories)
    if len(values) != size * size:
        return False
    square = np.full((size, size), np.nan)
    square[person.codes, claimed.codes] = values
    return bool(
        np.allclose(square, square.T, rtol=1e-4, atol=1e-5 * np.nanstd(values), equal_nan=True)
    )


def check_no_self_comparison(scores: Scores, column_map: ColumnMap) -> None:
    """Raise an error if the diagonal compares each file with itself, unless the format is declared.

    Such a matrix is symmetric, or has a constant diagonal.
    """
    values = scores[scores.systems[0]]
    diagonal = values[scores.genuine]
    if column_map.options.format or len(diagonal) < 3:
        return
    is_constant = np.ptp(diagonal) <= 1e-4 * np.nanstd(values)
    if is_constant or _is_symmetric(scores, values):
        source = column_map.table.source
        suggestions = [Suggestion("format", MATRIX_FORMAT)]
        evidence = "has a constant diagonal" if is_constant else "is symmetric"
        raise OptionRequiredError(
            f"{source}: the matrix {evidence}, so its diagonal compares each file with itself",
            "pass the pairs and their labels with trials= (--trials) or, if rows and columns are "
            f"different samples, {column_map.options.format_advice(suggestions)}",
            source=source,
            suggestions=suggestions,
        )
