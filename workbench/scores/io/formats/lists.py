"""Read one system's scores from two lists: one of genuine trials, one of impostor trials."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError
from workbench.scores.columns import GENERIC_SCORE_NAMES
from workbench.scores.io.formats import numpy_arrays
from workbench.scores.io.measures import has_attribute_name
from workbench.scores.scores import Scores
from workbench.tables import column_types
from workbench.tables.cells import THOUSANDS_PATTERN, is_integer
from workbench.tables.layout import SEPARATORS
from workbench.tables.options import ReadOptions, TableOptions
from workbench.tables.resolver import (
    IGNORED,
    Assignment,
    ColumnMap,
    Field,
    Format,
    Role,
    Schema,
    resolve_columns,
)
from workbench.tables.sources import get_suffix, is_text_file, open_table
from workbench.tables.text_table import TextTable
from workbench.utils.files import PathLike

_THOUSANDS = re.compile(THOUSANDS_PATTERN)


def _may_be_scores(table: TextTable, column: int) -> bool:
    is_attribute = (
        bool(table.header) and table.width > 1 and has_attribute_name(table.header[column])
    )
    is_index = column < table.width - 1 and column_types.is_row_number(table, column)
    return table.is_numeric(column) and not is_attribute and not is_index


def _is_headerless_id(table: TextTable, column: int) -> bool:
    return not table.header and not column_types.is_float(table, column)


def _has_distinguishable_ids(table: TextTable, assignment: Assignment) -> bool:
    """Beside integer scores, only text or row numbers are identifiable as ids."""
    return column_types.is_float(table, assignment["score"][0]) or not any(
        _may_be_scores(table, column) for column in assignment[IGNORED]
    )


SCHEMA = Schema(
    roles={"score": Role("scores", [GENERIC_SCORE_NAMES], accepts_other=_may_be_scores)},
    formats=[
        Format(
            "ids-score",
            [
                Field(IGNORED, _is_headerless_id, is_repeated=True),
                Field("score", TextTable.is_numeric),
            ],
            _has_distinguishable_ids,
        )
    ],
)


def _open_list(path: PathLike, options: TableOptions) -> TextTable:
    """Read a comma as a decimal mark, unless a header, text or row numbers rule that out."""
    if get_suffix(path) in numpy_arrays.SUFFIXES:
        return numpy_arrays.read_score_table(Path(path).expanduser())
    if not is_text_file(path):
        return open_table(path, GENERIC_SCORE_NAMES, options)
    table = open_table(path, GENERIC_SCORE_NAMES, options, separators=SEPARATORS.replace(",", ""))
    assert table.layout
    header_cells = [cell for row in [*table.layout.preamble[-1:], table.header] for cell in row]
    has_comma_header = table.width == 1 and any(re.search(r",\S", cell) for cell in header_cells)
    if has_comma_header or not table.is_numeric(table.width - 1):
        return open_table(path, GENERIC_SCORE_NAMES, options)
    if table.width == 1 and all("," in cell for cell in table.sample_cells(0)):
        split_table = open_table(path, GENERIC_SCORE_NAMES, options)
        return split_table if column_types.is_row_number(split_table, 0) else table
    return table


def _resolve_list(path: PathLike, read_options: ReadOptions) -> ColumnMap:
    options = read_options.get_table_options(
        path, SCHEMA.format_names, required_roles=["score"], is_main_input=True
    )
    table = _open_list(path, options)
    columns = list(range(table.width))
    is_single_row = len(table) == 1 and not table.header and all(map(table.is_numeric, columns))
    if table.width == 1 or (is_single_row and not options.columns):
        return ColumnMap(table, SCHEMA, options, {"score": columns})
    column_map = resolve_columns(table, SCHEMA, options)
    column_map.require_column("score")
    return column_map


def _check_thousands_separators(column_maps: list[ColumnMap]) -> None:
    """Raise an error if one list has only integers and the other only numbers such as 1,234."""
    samples = [
        column_map.table.sample_cells(column_map.roles["score"][0]) for column_map in column_maps
    ]
    if not any(all(map(is_integer, sample)) for sample in samples):
        return
    for column_map, sample in zip(column_maps, samples, strict=True):
        if all(map(_THOUSANDS.fullmatch, sample)):
            reason = "the commas may be thousands separators; save the numbers without them"
            raise column_map.table.create_row_error(0, reason)


def read_lists(
    genuine: PathLike | ArrayLike, impostor: PathLike | ArrayLike, options: ReadOptions
) -> tuple[Scores, str]:
    """Return the scores, and a name for their source."""
    column_maps = []
    class_scores = []
    for parameter, source in (("genuine", genuine), ("impostor", impostor)):
        if isinstance(source, str | os.PathLike):
            column_map = _resolve_list(source, options)
            column_maps.append(column_map)
            columns = [
                column_map.table.parse_numbers(column) for column in column_map.roles["score"]
            ]
            class_scores.append(np.concatenate(columns))
            continue
        try:
            class_scores.append(np.asarray(source, dtype=np.float64).ravel())
        except (TypeError, ValueError) as error:
            raise WorkbenchError(
                f"{parameter} must be a file or a list of scores: {error}"
            ) from None
    _check_thousands_separators(column_maps)
    is_genuine = np.repeat([True, False], list(map(len, class_scores)))
    frame = pd.DataFrame({"genuine": is_genuine, "score": np.concatenate(class_scores)}, copy=False)
    descriptions = tuple(column_map.describe() for column_map in column_maps)
    source_name = " and ".join(column_map.table.source for column_map in column_maps)
    return Scores(frame, ("score",), columns_read=descriptions), source_name or "the lists"
