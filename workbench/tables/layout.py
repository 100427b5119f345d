"""Determine the separator, the header and the first data row of a delimited text file."""

import csv
import gzip
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import IO

from workbench.errors import WorkbenchError
from workbench.tables.cells import is_integer, is_number, normalise_name
from workbench.tables.header import (
    SAMPLE_ROW_COUNT,
    Row,
    RowSample,
    count_non_empty,
    get_modal_width,
    is_comment,
    parse_header,
)
from workbench.tables.options import TableOptions

WHITESPACE = " "  # as a separator: any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # absent from text files, so each line is one cell
SEPARATORS = "\t;,|" + WHITESPACE
MAX_LINE_BYTES = 8 << 20


@dataclass(frozen=True)
class TextLayout:
    """The structure of a delimited text file, as inferred from its first lines."""

    separator: str
    is_quoted: bool  # whether quotes may enclose separators and line ends
    preamble: list[list[str]]  # titles and comments
    header: list[str]  # empty if there is none
    skipped_line_count: int
    width: int
    is_numeric: list[bool]  # per column, inferred from the first rows

    @property
    def splits_on_whitespace(self) -> bool:
        return self.separator == WHITESPACE and not self.is_quoted


def open_text(path: Path) -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", newline="")


def _unquote_cell(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"', 1) else cell


def _split_rows(lines: Iterable[str], separator: str, *, is_quoted: bool) -> Iterator[Row]:
    """Split `lines` into cells, skipping empty rows."""
    if is_quoted:
        reader = csv.reader(lines, delimiter=separator)
        rows = ((reader.line_num, cells) for cells in reader)
    else:
        delimiter = None if separator == WHITESPACE else separator
        split_lines = (line.rstrip("\r\n").split(delimiter) for line in lines)
        rows = (
            (line_number, list(map(_unquote_cell, cells)))
            for line_number, cells in enumerate(split_lines, 1)
        )
    return (row for row in rows if "".join(row[1]).strip())


def iter_data_rows(path: Path, layout: TextLayout) -> Iterator[Row]:
    """Yield the data rows with their line numbers. This is slow: use it to locate errors."""
    with open_text(path) as file:
        for line_number, cells in _split_rows(file, layout.separator, is_quoted=layout.is_quoted):
            is_skipped = layout.splits_on_whitespace and cells[0].startswith("#")
            if line_number > layout.skipped_line_count and not is_skipped:
                yield line_number, cells


def _read_first_lines(path: Path) -> list[str]:
    with open_text(path) as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), SAMPLE_ROW_COUNT))
    if any("\0" in line for line in lines):
        raise UnicodeError
    if any(len(line) == MAX_LINE_BYTES for line in lines):
        raise WorkbenchError(
            f"{path}: a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
        )
    while lines and not lines[-1].strip():
        lines.pop()
    if not lines:
        raise WorkbenchError(f"{path}: the file is empty")
    return lines


def _detect_separator(
    lines: list[str], separators: str, allow_quotes: bool
) -> tuple[str, bool, list[Row]]:
    """Return the separator that gives the most rows of equal width, `is_quoted`, and the rows."""
    tokens = [token for line in lines[len(lines) // 2 :] for token in line.split()]
    has_decimal_commas = all(is_number(token) for token in tokens if "," in token)
    if len(lines[-1].split()) > 1 and has_decimal_commas:
        separators = separators.replace(",", "")
    default_separator = WHITESPACE if WHITESPACE in separators else NO_SEPARATOR
    best_result = (
        default_separator,
        False,
        list(_split_rows(lines, default_separator, is_quoted=False)),
    )
    best_row_count = 0
    for separator in separators:
        has_quotes = separator != WHITESPACE or any(token[0] == '"' for token in tokens)
        is_quoted = allow_quotes and has_quotes
        try:
            rows = list(_split_rows(lines, separator, is_quoted=is_quoted))
        except csv.Error:
            continue
        width, row_count = get_modal_width(rows) if rows else (0, 0)
        # Spaces also occur inside names and titles, so whitespace must fit twice as many rows.
        if width > 1 and row_count > best_row_count * (2 if separator == WHITESPACE else 1):
            best_result = (separator, is_quoted, rows)
            best_row_count = row_count
    return best_result


def _repair_row_index_header(
    rows: list[Row], lines: list[str], separator: str, header_names: Collection[str]
) -> None:
    """Repair, in place, a header whose first column is named ``#`` or, as R writes it, omitted."""
    width, _ = get_modal_width(rows)
    complete_rows = [cells for _, cells in rows if len(cells) == width and not is_comment(cells)]
    first_cells = [cells[0] for cells in complete_rows[1:]]
    are_distinct = len(set(first_cells)) == len(first_cells) > 1
    are_quoted = lines[-1].startswith('"')
    are_integers = separator != "," and all(map(is_integer, first_cells))
    has_row_index = are_distinct and (are_quoted or are_integers)
    normalised_names = set(map(normalise_name, header_names))
    for (line_number, cells), (_, next_row) in pairwise(rows):
        if len(next_row) != width or is_comment(next_row) or not any(map(is_number, next_row)):
            continue
        if cells[0].strip() == "#" and len(cells) == width:
            cells[0] = "" if separator != WHITESPACE or has_row_index else "#"
        elif has_row_index and len(cells) == width - 1 and not is_comment(cells):
            recognised_names = set(map(normalise_name, cells)) & normalised_names
            if recognised_names or lines[line_number - 1].startswith('"'):
                cells.insert(0, "")
        return


def find_layout(
    path: Path,
    header_names: Collection[str],
    options: TableOptions,
    *,
    separators: str = SEPARATORS,
    allow_quotes: bool = True,
) -> TextLayout:
    """Determine the layout from the first lines. `header_names` identify the header row."""
    lines = _read_first_lines(path)
    separator, is_quoted, rows = _detect_separator(lines, separators, allow_quotes)
    _repair_row_index_header(rows, lines, separator, header_names)
    sample = RowSample(str(path), rows)
    start = sample.locate_start(header_names, options)
    header = []
    if start.has_header:
        line_number, cells = rows[start.index]
        header = parse_header(cells, sample.width)
        name_count = len(parse_header(cells, 0))
        has_unnamed_data = any(map(count_non_empty, sample.data_columns[name_count:]))
        if len(cells) != sample.width and (name_count > sample.width or has_unnamed_data):
            raise WorkbenchError(
                f"{path}, line {line_number}: the header has {name_count} names, but the rows have "
                f"{sample.width} cells"
            )
    skipped_rows = rows[: start.index + start.has_header]
    return TextLayout(
        separator=separator,
        is_quoted=is_quoted,
        preamble=[cells for _, cells in rows[: start.index]],
        header=header,
        skipped_line_count=skipped_rows[-1][0] if skipped_rows else 0,
        width=sample.width,
        is_numeric=sample.is_numeric,
    )
