"""Locate the header and the first data row among the first rows of a table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from workbench.tables.cells import MISSING_VALUES, is_integer, is_number, normalise_name
from workbench.tables.options import OptionRequiredError, Suggestion, TableOptions

type Row = tuple[int, list[str]]  # line number and cells

SAMPLE_ROW_COUNT = 200
_MAX_TITLE_ROWS = 3
_MIN_NUMBERED_COLUMNS = 5  # no data row counts 0, 1, 2, 3, 4 by chance


class AmbiguousHeaderError(OptionRequiredError):
    """The first row can be read both as a header and as data."""


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not cells[0][1:2].isdecimal()


def count_non_empty(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def get_modal_width(rows: Sequence[Row]) -> tuple[int, int]:
    """Return the most frequent cell count and its frequency. Later rows win a tie."""
    widths = [len(cells) for _, cells in reversed(rows) if not is_comment(cells)]
    return Counter(widths or [len(rows[-1][1])]).most_common(1)[0]


def parse_header(cells: list[str], width: int) -> list[str]:
    """Convert a row to at least `width` column names, removing NumPy's comment marker."""
    has_separate_marker = cells[0] == "#" and len(cells) > width
    names = [cell.strip() for cell in cells[has_separate_marker:]] or [""]
    names[0] = names[0].lstrip("# ")
    while len(names) > width and not names[-1]:
        names.pop()
    return names + [""] * (width - len(names))


def _mask_digits(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip())


@dataclass(frozen=True)
class TableStart:
    """`index` is the first row below any titles: the header if `has_header`, else data."""

    index: int
    has_header: bool


class RowSample:
    """The first non-empty rows of a table, from which its start is located."""

    def __init__(self, source: str, rows: Sequence[Row]) -> None:
        self.source = source
        self.line_numbers = [line_number for line_number, _ in rows]
        self.rows = [cells for _, cells in rows]
        self.width, _ = get_modal_width(rows)
        complete_rows = [row for row in self.rows if len(row) == self.width and not is_comment(row)]
        data_rows = complete_rows[len(complete_rows) // 2 :][:20]
        self.data_columns = list(zip(*data_rows, strict=True)) or [()] * self.width
        self.is_numeric = [
            2 * sum(map(is_number, column)) > count_non_empty(column)
            for column in self.data_columns
        ]

    def locate_start(self, header_names: Collection[str], options: TableOptions) -> TableStart:
        """Locate the start from `options.header`, recognised `header_names` or the cell types."""
        full_rows = [index for index, row in enumerate(self.rows) if self._is_full_row(row)]
        first_full_row = full_rows[0] if full_rows else 0
        first_data_row = next(filter(self._has_numeric_data, full_rows), None)
        text_rows = [
            index for index in full_rows if first_data_row is None or index < first_data_row
        ]
        if options.header is False:
            return TableStart(first_full_row, has_header=False)

        search_end = len(self.rows) if first_data_row is None else first_data_row
        if len(text_rows) > _MAX_TITLE_ROWS + 1:
            search_end = text_rows[_MAX_TITLE_ROWS + 1]
        names = {normalise_name(name) for name in [*header_names, *options.column_names]}
        named_row = self._find_named_row(names, search_end, options)
        if named_row is not None:
            return TableStart(named_row, has_header=True)

        if first_data_row is not None and len(text_rows) <= _MAX_TITLE_ROWS:
            if first_data_row - 1 in text_rows and self._is_matrix_header(first_data_row - 1):
                return TableStart(first_data_row - 1, has_header=True)
            if text_rows and self._has_cell_repeated_below(
                text_rows[-1]
            ):  # data with an invalid number
                return TableStart(first_full_row, has_header=bool(options.header))
            if self._is_numbered_header(first_data_row, options, is_first_row=not text_rows):
                return TableStart(first_data_row, has_header=True)
            if first_data_row - 1 in text_rows:
                return TableStart(first_data_row - 1, has_header=True)
            return TableStart(first_data_row, has_header=bool(options.header))
        return TableStart(first_full_row, has_header=bool(options.header))

    def _is_full_row(self, row: list[str]) -> bool:
        """Return whether `row` has the table's width, and is neither a title nor a comment."""
        is_complete = len(row) == self.width and count_non_empty(row) >= min(self.width, 2)
        return is_complete and not is_comment(row)

    def _get_rows_below(self, index: int) -> list[list[str]]:
        """Return the later rows of full width, excluding copies such as a repeated header."""
        row = self.rows[index]
        return [
            later_row
            for later_row in self.rows[index + 1 :]
            if len(later_row) == len(row) and later_row != row
        ]

    def _is_matrix_header(self, index: int) -> bool:
        """Return whether this row alone has an empty first cell, and no other empty cell."""
        row = self.rows[index]
        if len(row) < 3 or row[0].strip() or not all(row[1:]) or index == len(self.rows) - 1:
            return False
        return sum(not other_row[0].strip() for other_row in self.rows) == 1

    def _has_numeric_data(self, index: int) -> bool:
        row = self.rows[index]
        if len(row) != self.width:
            return False
        cells = [cell for cell, is_numeric in zip(row, self.is_numeric, strict=True) if is_numeric]
        missing_markers = MISSING_VALUES[1:]  # all but the empty cell
        has_value = any(
            is_number(cell) or cell.strip().lower() in missing_markers for cell in cells
        )
        return has_value and not self._is_matrix_header(index)

    def _has_cell_repeated_below(self, index: int) -> bool:
        """Return whether a cell of this row occurs again in its column."""
        return any(
            cell and cell == later_cell
            for row in self._get_rows_below(index)
            for cell, later_cell in zip(self.rows[index], row, strict=True)
        )

    def _find_named_row(self, names: set[str], end: int, options: TableOptions) -> int | None:
        """Return the row before `end` with the most `names`, if any has one."""
        ranks = {}
        for index, row in enumerate(self.rows[:end]):
            columns = [column for column, cell in enumerate(row) if normalise_name(cell) in names]
            has_unnamed_index = len(row) == self.width and not row[0].strip()
            min_count = 1 if has_unnamed_index else 2
            is_mostly_names = len(columns) >= min_count and 2 * len(columns) > count_non_empty(row)
            if not columns or not (self._is_full_row(row) or is_mostly_names):
                continue
            if is_comment(row) and len(parse_header(row, self.width)) != self.width:
                continue
            if self._has_numeric_data(index):
                continue
            if options.header is None and self._is_similar_to_data(index, columns):
                follows_full_row = any(map(self._is_full_row, self.rows[:index]))
                if follows_full_row or self._has_cell_repeated_below(index):
                    continue
                raise self._create_ambiguity_error(index, options)
            ranks[index] = (self._is_full_row(row), len(columns))
        return max(ranks, key=ranks.__getitem__, default=None)

    def _is_similar_to_data(self, index: int, columns: list[int]) -> bool:
        """Return whether these cells, such as ``utt1``, differ from later ones only in digits."""
        rows_below = self._get_rows_below(index)
        return all(
            _mask_digits(self.rows[index][column])
            in {_mask_digits(row[column]) for row in rows_below}
            for column in columns
        )

    def _is_numbered_header(self, index: int, options: TableOptions, *, is_first_row: bool) -> bool:
        """Return whether the row is 0, 1, 2, ..., which pandas writes for unnamed columns."""
        row = [cell.strip() for cell in self.rows[index]]
        columns = [column for column, cell in enumerate(row) if is_number(cell)]
        numbers = [row[column] for column in columns]
        first_number = 1 if len(numbers) > 2 and numbers[0] == "1" else 0
        if numbers != [str(first_number + offset) for offset in range(len(numbers))]:
            return False
        rows_below = self._get_rows_below(index)
        has_no_integers = [
            not any(is_integer(later_row[column]) for later_row in rows_below) for column in columns
        ]
        if not rows_below:
            return False
        if len(columns) < count_non_empty(row):  # beside text, as in "0,1,2,path"
            is_unlike_data = all(has_no_integers) and not self._has_cell_repeated_below(index)
            return len(columns) >= _MIN_NUMBERED_COLUMNS or (len(columns) > 1 and is_unlike_data)
        if not row[0] or any(has_no_integers):
            return True
        if options.header is None and is_first_row:
            raise self._create_ambiguity_error(index, options)
        return False

    def _create_ambiguity_error(self, index: int, options: TableOptions) -> OptionRequiredError:
        return options.create_error(
            self.source,
            f"{' '.join(self.rows[index])[:60]!r} may be data or a header",
            [Suggestion("header", False), Suggestion("header", True)],
            location=f"{self.source}, line {self.line_numbers[index]}",
            error_type=AmbiguousHeaderError,
        )
