"""Read one score file, key or trial list, in any format, into a `ScoreFile`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.scores.columns import INTEGER_ROLES
from workbench.scores.io import labels, measures, trial_schema
from workbench.scores.io.formats import lfw, native, numpy_arrays
from workbench.scores.io.formats.matrix import read_matrix
from workbench.scores.scores import Scores
from workbench.scores.table import CONDITION_COLUMNS, RESERVED_COLUMNS, TrialTable
from workbench.tables import column_types
from workbench.tables.cells import normalise_name
from workbench.tables.ids import compare_ids
from workbench.tables.options import OptionRequiredError, Suggestion, TableOptions
from workbench.tables.resolver import ColumnMap, Schema
from workbench.tables.sources import (
    PARQUET_SUFFIXES,
    get_source_name,
    get_suffix,
    is_text_file,
    open_table,
)
from workbench.tables.text_table import TextTable, convert_dataframe
from workbench.utils.files import PathLike
from workbench.utils.parallel import parallel_imap

type Source = PathLike | pd.DataFrame | Scores

LABEL_ROLES = ("genuine", "attack")
_DECIMAL_NUMBER = re.compile(r"(?<![\w./])\d+[.,]\d+(?![./])")


@dataclass(frozen=True, eq=False)
class ScoreFile:
    """The trials of one input. The index of their table counts the rows of `source_table`.

    Attributes
    ----------
    scores : Scores
        Labels are added later, once it is known whether there is a key.
    column_map : ColumnMap
        The roles of the input's columns. It has none for a saved table or a matrix.
    source_name, keyword : str
        The input's path, and the system name given for it, if any.
    measure_columns : dict of str to int
        The input's column for each system and quality.
    is_saved : bool
        Whether it is a `Scores`, or was saved from one, and so is read without inference.
    is_matrix : bool
        Whether it has a row per probe and a column per model.
    is_key : bool
        Whether it has labels or trials, but no scores.
    joins_by_order : bool
        Whether it is NumPy arrays without ids.
    """

    scores: Scores
    column_map: ColumnMap
    source_name: str
    keyword: str = ""
    measure_columns: frozendict[str, int] = frozendict()
    is_saved: bool = False
    is_matrix: bool = False
    is_key: bool = False
    joins_by_order: bool = False

    @property
    def table(self) -> pd.DataFrame:
        return self.scores.table

    @property
    def source_table(self) -> TextTable:
        return self.column_map.table

    def with_table(self, table: pd.DataFrame) -> ScoreFile:
        return replace(self, scores=replace(self.scores, table=table))

    def with_notes(self, *notes: str) -> ScoreFile:
        return replace(self, scores=replace(self.scores, notes=(*self.scores.notes, *notes)))

    def get_header_name(self, measure: str) -> str:
        """Return the input's header name for a system or quality."""
        column = self.measure_columns.get(measure)
        return measure if column is None else self.source_table.get_column_name(column)

    def create_no_scores_error(self) -> OptionRequiredError:
        """Return the error for a file without systems, which offers its numeric columns."""
        column_map = self.column_map
        columns = sorted([*column_map.unassigned, *column_map.ignored])
        suggestions = [
            Suggestion("systems", [column_map.get_reference(column)])
            for column in columns
            if self.source_table.is_numeric(column)
        ]
        reason = f"{self.source_name}: no column is recognised as scores"
        if column_map.format_name:
            reason += f"; it has the format {column_map.format_name}"
        advice = column_map.options.format_advice(suggestions) if suggestions else ""
        return OptionRequiredError(reason, advice, self.source_name, suggestions)

    def describe(self) -> str:
        if self.is_saved:
            return f"{self.source_name} (saved score table)\n  {', '.join(self.scores.systems)}"
        if self.is_matrix:
            return f"{self.source_name} (format matrix)\n  one row per probe, one column per model"
        return self.column_map.describe()


def _reclassify_header_as_title(table: TextTable) -> TextTable:
    """Treat the header as a title if it is words between spaces, with "scores" above text."""
    layout = table.layout
    if not layout or not layout.splits_on_whitespace:
        return table
    score_columns = [
        column for column, name in enumerate(table.header) if measures.is_generic_score_name(name)
    ]
    if all(map(table.is_numeric, score_columns)):
        return table
    layout = replace(layout, header=[], preamble=[*layout.preamble, table.header])
    return replace(table, header=[], layout=layout)


def open_source(source: Source, options: TableOptions, *, is_key: bool) -> TrialTable | TextTable:
    """Return the cells of `source`, or its scores if this package saved it."""
    if isinstance(source, Scores):
        return source
    name = get_source_name(source)
    suffix = get_suffix(source)
    if suffix in PARQUET_SUFFIXES:
        contents = native.read_saved_parquet(Path(name).expanduser())
        if isinstance(contents, TrialTable):
            return contents
        return replace(open_table(contents, (), options), source=name)
    if suffix in numpy_arrays.SUFFIXES:
        return numpy_arrays.read_score_table(Path(name).expanduser())
    if is_key and is_text_file(source) and options.format in (None, trial_schema.LFW_FORMAT):
        pairs = lfw.read_pairs(Path(name).expanduser(), is_declared=bool(options.format))
        if pairs is not None:
            return convert_dataframe(pairs, name)
    table = open_table(source, trial_schema.HEADER_NAMES, options)
    restored = native.read_saved_csv(table)
    if restored is not None:
        return restored
    return _reclassify_header_as_title(table) if options.header is None else table


def _read_id_column(table: TextTable, role: str, column: int) -> np.ndarray | pd.Categorical:
    if role == "group":
        return labels.read_groups(table, column)
    cells = table.get_text(column)
    is_empty = cells.isna()
    if role != "person" and is_empty.any():
        if role not in CONDITION_COLUMNS or role in INTEGER_ROLES:
            raise table.create_row_error(
                int(is_empty.argmax()), f"{table.get_column_name(column)} is empty"
            )
        cells = cells.set_categories(cells.categories.union(["clean"])).fillna("clean")
    if role != "snr_db" and role not in INTEGER_ROLES:
        return cells
    texts = ["inf" if normalise_name(cell) == "clean" else cell for cell in cells.categories]
    converted = pa.chunked_array([pa.array(texts).take(cells.codes)])
    values = replace(table, columns=[converted] * table.width).parse_numbers(column)
    return values if role == "snr_db" else values.astype(np.int64)


def _read_id_columns(column_map: ColumnMap) -> pd.DataFrame:
    """Read the columns that identify a trial: all roles but labels, scores and qualities."""
    table = column_map.table
    roles = [role for role in column_map.roles if role not in (*LABEL_ROLES, "score", "quality")]
    values = parallel_imap(
        lambda role: _read_id_column(table, role, column_map.roles[role][0]), roles
    )
    return pd.DataFrame(dict(zip(roles, values, strict=True)), range(len(table)), copy=False)


def _name_columns(column_map: ColumnMap, columns: Sequence[int], suffix: str) -> dict[str, int]:
    """Return `columns` by header name, with `suffix` appended to a reserved name."""
    names = [column_map.table.get_column_name(column) for column in columns]
    for name in names:
        if names.count(name) > 1:
            column_map.table.find_column(name)  # raises an error that names the duplicate
    return {
        f"{name} {suffix}" if name in RESERVED_COLUMNS else name: column
        for name, column in zip(names, columns, strict=True)
    }


def _create_format_error(column_map: ColumnMap, label_map: labels.LabelMap) -> OptionRequiredError:
    """Return the error for a headerless table that matches no format, with an example option."""
    table = column_map.table
    numbers = range(1, table.width + 1)
    label_numbers = [
        number for number in numbers if labels.is_label_column(table, number - 1, label_map)
    ]
    other_numbers = [number for number in numbers if number not in label_numbers]
    score_numbers = [number for number in other_numbers if column_types.is_float(table, number - 1)]
    id_numbers = [number for number in other_numbers if number not in score_numbers]
    roles = ["model", "probe"] if len(id_numbers) > 1 else ["probe"]
    if (
        len(id_numbers) > 2
        and compare_ids(*(table.get_text(number - 1) for number in id_numbers[:2])).any()
    ):
        roles = ["claimed", "person", "probe"]
    example = dict(zip(roles, id_numbers, strict=False))
    if label_numbers:
        example["genuine"] = label_numbers[0]
    if score_numbers:
        example["score"] = score_numbers[0]
    first_row = " ".join(str(cells[0]) for cells in table.columns[:12])
    reason = (
        f"it has no header, and its {table.width} columns ({first_row[:80]!r}) match no format, so "
        "each role needs a column number, which may differ from this example"
    )
    suggestions = [Suggestion("columns", example), Suggestion("header", True)]
    return column_map.options.create_error(table.source, reason, suggestions)


def _collect_notes(column_map: ColumnMap) -> list[str]:
    """Report skipped lines, and ignored columns that may have been meant as scores."""
    table = column_map.table
    has_named_scores = bool(table.header) and "score" in column_map.roles
    for column in column_map.unassigned if has_named_scores else ():
        cells = table.sample_cells(column)
        if table.is_numeric(column):
            continue
        if table.get_text(column).categories.empty:
            column_map.ignore_columns([column], "empty")
        elif any(map(_DECIMAL_NUMBER.search, cells)):
            column_map.ignore_columns([column], "text")
    notes = []
    if column_map.ignored and "score" in column_map.roles:
        reasons = [
            f"{table.get_column_name(column)} ({reason})"
            for column, reason in sorted(column_map.ignored.items())
        ]
        notes.append(f"{table.source}: not used as systems: {', '.join(reasons)}")
    if table.layout and column_map.format_name:
        rows = [row for row in [*table.layout.preamble, table.header] if row]
        titles = [" ".join(row).strip() for row in rows if not row[0].startswith("#")]
        notes += [f"{table.source}: the line {title[:60]!r} is skipped" for title in titles[-1:]]
    return notes


def _parse_trial_rows(
    table: TextTable, options: TableOptions, label_map: labels.LabelMap, *, is_key: bool
) -> ScoreFile:
    is_array = get_suffix(table.source) in numpy_arrays.SUFFIXES
    column_map = trial_schema.resolve_trial_columns(
        table, options, label_map, is_key=is_key, is_array=is_array
    )
    has_declared_ids = set(column_map.declared_roles) - {"score", "quality"}
    is_resolved = table.header or column_map.format_name or has_declared_ids
    if not is_resolved and column_map.unassigned:
        raise _create_format_error(column_map, label_map)
    frame = _read_id_columns(column_map)
    measures.select_measures(column_map, TrialTable(frame, ()), is_key=is_key)

    systems = _name_columns(column_map, column_map.roles.get("score", ()), "score")
    has_header_name = table.header and "score" in column_map.declared_roles
    if len(systems) == 1 and not has_header_name and (column_map.format_name or not table.header):
        systems = {"score": column_map.roles["score"][0]}
    qualities = _name_columns(column_map, sorted(column_map.roles.get("quality", ())), "quality")
    notes = _collect_notes(column_map)
    other_columns = sorted([*column_map.unassigned, *column_map.ignored])
    has_names = bool(table.header) and not column_map.format_name
    attributes = _name_columns(
        column_map,
        [column for column in other_columns if has_names and table.header[column]],
        "column",
    )
    cells: dict[str, Any] = {
        name: table.parse_numbers(column) for name, column in (systems | qualities).items()
    }
    cells |= {name: table.get_text(column) for name, column in attributes.items()}
    frame = pd.DataFrame({**frame, **cells}, frame.index, copy=False)
    return ScoreFile(
        scores=Scores(frame, tuple(systems), tuple(qualities), notes=tuple(notes)),
        column_map=column_map,
        source_name=table.source,
        measure_columns=frozendict(systems | qualities),
        is_key=not systems,
        joins_by_order=is_array and not {"probe", "person"} & set(frame),
    )


def _wrap_saved_scores(
    trials: TrialTable, name: str, options: TableOptions, *, is_key: bool
) -> ScoreFile:
    requested = [*options.columns.get("score", ()), *options.shared_columns.get("score", ())]
    selected = [system for system in requested if system in trials.systems]
    if selected or is_key:
        trials = trials.only(*([] if is_key else selected))
    scores = Scores(**{field.name: getattr(trials, field.name) for field in fields(trials)})
    column_map = ColumnMap(TextTable(name, [], []), Schema({}), options)
    return ScoreFile(scores, column_map, name, is_saved=True, is_key=not scores.systems)


def read_score_file(
    source: Source, options: TableOptions, label_map: labels.LabelMap, *, is_key: bool = False
) -> ScoreFile:
    """Read the ids, scores and qualities of `source`. If it `is_key`, its scores are ignored."""
    contents = open_source(source, options, is_key=is_key)
    if isinstance(contents, TrialTable):
        return _wrap_saved_scores(contents, get_source_name(source), options, is_key=is_key)
    if options.format == trial_schema.LFW_FORMAT:
        options = replace(options, format=None)
    if not is_key and options.format in (None, trial_schema.MATRIX_FORMAT) and not options.columns:
        matrix = read_matrix(contents, is_declared=bool(options.format))
        if matrix is not None:
            column_map = ColumnMap(contents, Schema({}), options)
            return ScoreFile(matrix, column_map, contents.source, is_matrix=True)
    return _parse_trial_rows(contents, options, label_map, is_key=is_key)
