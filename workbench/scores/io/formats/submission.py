"""Write fused scores in the layout of the input files."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import WorkbenchError
from workbench.scores.io.formats import native
from workbench.scores.io.formats.challenge_files import CM_SCORE, SASV_SCORE
from workbench.scores.io.measures import is_generic_score_name
from workbench.scores.io.score_file import ScoreFile
from workbench.scores.io.writing import (
    BINARY_SUFFIXES,
    check_one_score_per_trial,
    get_id_column,
    write_kaldi,
    write_table,
)
from workbench.scores.scores import Scores
from workbench.scores.table import RESERVED_COLUMNS
from workbench.tables.cells import normalise_name
from workbench.tables.sources import get_suffix
from workbench.tables.text_table import TextTable, convert_dataframe
from workbench.utils.files import PathLike, atomic_write


def _format_numbers(values: np.ndarray, file: ScoreFile, *, is_binary: bool) -> pa.ChunkedArray:
    """Convert numbers to a column: as text with the input's decimal mark, unless `is_binary`."""
    column = pa.chunked_array([values])
    table = file.source_table
    if is_binary or not table.layout:
        return column
    text = column.cast(pa.string())
    score_column = 1 if file.is_matrix else file.column_map.roles["score"][-1]
    has_decimal_commas = any(
        "," in cell and "." not in cell for cell in table.sample_cells(score_column)
    )
    return pc.replace_substring(text, ".", ",") if has_decimal_commas else text


def _build_matrix(file: ScoreFile, values: np.ndarray, *, is_binary: bool) -> TextTable:
    table = file.source_table
    matrix = values.reshape(-1, table.width - 1)
    id_row_count = len(table) - len(matrix)  # 1 if numeric column ids were read as a row
    header = table.header or [table.get_column_name(column) for column in range(table.width)]
    if id_row_count:
        header = [str(cells[0]) for cells in table.columns]
    elif not table.header:
        header = ["", *map(str, file.table.iloc[: table.width - 1]["claimed"])]
    columns = [_format_numbers(scores, file, is_binary=is_binary) for scores in matrix.T]
    return replace(table, header=header, columns=[table.columns[0][id_row_count:], *columns])


def _copy_column(
    file: ScoreFile, column: int, extra_trials: pd.DataFrame, *, is_binary: bool
) -> pa.ChunkedArray:
    """Return an input column, extended by the trials that only other files have."""
    table = file.source_table
    id_roles = {
        index: role
        for role, indices in file.column_map.roles.items()
        for index in indices
        if role in RESERVED_COLUMNS
    }
    cells = table.columns[column]
    is_text = cells.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(cells.type)
    if is_binary and is_text and column not in id_roles and table.is_numeric(column):
        with suppress(WorkbenchError):  # a column that is not all numbers stays text
            cells = pa.chunked_array([table.parse_numbers(column)])
    cells = cells.take(file.table.index.to_numpy())
    if not len(extra_trials):
        return cells
    if id_roles.get(column) in extra_trials:
        cells = cells.cast(pa.string())
        extra_cells = pa.chunked_array([pa.array(extra_trials[id_roles[column]].astype("string"))])
    else:
        extra_cells = pa.chunked_array([pa.nulls(len(extra_trials))])
    return pa.chunked_array([*cells.chunks, *extra_cells.cast(cells.type).chunks], cells.type)


def _build_rows(
    file: ScoreFile, scores: Scores, outputs: Mapping[str, np.ndarray], *, is_binary: bool
) -> TextTable:
    """Return the input's columns and the outputs.

    The first output fills ASVspoof 5's column ``sasv-score``, or else replaces an only system.
    """
    table = file.source_table
    extra_trials = scores.table[len(file.table) :]
    header = table.header.copy() or [table.get_column_name(column) for column in range(table.width)]
    columns = [
        _copy_column(file, column, extra_trials, is_binary=is_binary)
        for column in range(table.width)
    ]
    new_columns = {
        name: _format_numbers(values, file, is_binary=is_binary) for name, values in outputs.items()
    }
    system_name = next(iter(outputs))
    system_column = file.column_map.get_column("system")
    if system_column is not None:
        columns[system_column] = pa.chunked_array([pa.repeat(system_name, len(scores))])
    score_columns = file.column_map.roles["score"]
    normalised_header = list(map(normalise_name, header))
    if normalise_name(SASV_SCORE) in normalised_header:
        columns[normalised_header.index(normalise_name(SASV_SCORE))] = new_columns.pop(system_name)
    elif len(score_columns) == 1:
        columns[score_columns[0]] = new_columns.pop(system_name)
        name = header[score_columns[0]]
        if not is_generic_score_name(name) and name != CM_SCORE:
            header[score_columns[0]] = system_name
    for name, cells in new_columns.items():
        if name in header:  # from an earlier run
            columns[header.index(name)] = cells
        else:
            header.append(name)
            columns.append(cells)
    return replace(table, header=header, columns=columns)


def _write_saved_table(scores: Scores, outputs: Mapping[str, np.ndarray], path: PathLike) -> None:
    """Write a saved table with `outputs` added or, for any other suffix, Kaldi's columns."""
    system_name, fused = next(iter(outputs.items()))
    scores = scores.with_system(system_name, fused)
    scores = replace(scores, table=scores.table.assign(**outputs))
    if str(path).lower().endswith(native.SUFFIXES):
        scores.save(path)
        return
    try:
        ids = [get_id_column(scores, "model"), get_id_column(scores, "probe")]
        check_one_score_per_trial(pd.concat(ids, axis=1), fused)
    except WorkbenchError as error:
        raise WorkbenchError(f"{path}: cannot write 'model probe score': {error}") from None
    write_kaldi(replace(scores, systems=tuple(outputs)), path)


def write_submission(
    file: ScoreFile, scores: Scores, outputs: Mapping[str, np.ndarray], path: PathLike
) -> None:
    """Write `outputs`, the first of which is the fused score, in the layout of `file`.

    `scores` has the rows of `file`, followed by the trials that only other files have.
    """
    fused = next(iter(outputs.values()))
    suffix = get_suffix(path)
    is_binary = suffix in BINARY_SUFFIXES
    if suffix == ".npy":
        if len(outputs) > 1:
            raise WorkbenchError(f"{path}: an .npy file cannot store decisions; use .npz")
        buffer = BytesIO()
        np.save(buffer, fused)  # when it writes to a file, it ignores a failed final write
        with atomic_write(path) as temporary_path:
            temporary_path.write_bytes(buffer.getbuffer())
    elif file.is_saved:
        _write_saved_table(scores, outputs, path)
    elif not file.is_matrix:
        table = _build_rows(file, scores, outputs, is_binary=is_binary)
        write_table(table, path, write_header=bool(file.source_table.header))
    elif len(outputs) == 1 and len(scores) == len(file.table):
        write_table(_build_matrix(file, fused, is_binary=is_binary), path, write_header=True)
    else:  # a matrix cannot store decisions or additional trials
        frame = scores.table[["claimed", "person"]].reset_index(drop=True).assign(**outputs)
        write_table(convert_dataframe(frame), path, write_header=True)
