"""`TextTable`: the cells of a user-supplied table, stored as text until parsed as numbers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import WorkbenchError
from workbench.tables.cells import (
    MISSING_VALUES,
    NUMBER_PATTERN,
    THOUSANDS_PATTERN,
    is_number,
    normalise_name,
    normalise_numbers,
)
from workbench.tables.layout import TextLayout, iter_data_rows

DATAFRAME_NAME = "the DataFrame"
_SAMPLE_SIZE = 500
_SCAN_BLOCK_SIZE = 10_000
_SCAN_CELL_COUNT = 50
_DECIMAL_FRACTION = re.compile(r"[-+]?\d+(\W\d{3})*[.,]\d\d+")  # at least two decimal places


@dataclass(frozen=True, eq=False)
class TextTable:
    """Cells by column index. `header` is empty if the source has no header row."""

    source: str
    header: list[str]
    columns: list[pa.ChunkedArray]
    layout: TextLayout | None = None  # None unless the source is a text file
    recorded_line_numbers: np.ndarray | None = None  # one per row, if the reader recorded them
    _sample_cache: dict[int, list[str]] = field(default_factory=dict, init=False)
    _text_cache: dict[int, pd.Categorical] = field(default_factory=dict, init=False)
    _is_numeric_cache: dict[int, bool] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def _columns_by_name(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for column in range(self.width):
            columns[normalise_name(self.get_column_name(column))].append(column)
        return dict(columns)

    def find_columns(self, name: str) -> list[int]:
        """Return the columns named `name`, ignoring letter case and punctuation.

        An unnamed column is addressed by its 1-based number: ``column 3``, or ``3``.
        """
        key = normalise_name(name)
        if key.isdecimal() and key not in self._columns_by_name:
            key = f"column{key}"
        return self._columns_by_name.get(key, [])

    def find_column(self, name: str) -> int | None:
        """Return the only column named `name`, or None. An exact match takes precedence."""
        columns = self.find_columns(name)
        columns = [column for column in columns if self.get_column_name(column) == name] or columns
        if len(columns) > 1:
            duplicate_name = self.get_column_name(columns[0])
            raise WorkbenchError(
                f"{self.source}: two columns are named {duplicate_name!r}; expected unique names"
            )
        return columns[0] if columns else None

    def require_column(self, name: str) -> int:
        """Return the only column named `name`, or raise an error that lists the header."""
        column = self.find_column(name)
        if column is None:
            header_description = self.describe_header()
            raise WorkbenchError(
                f"{self.source}: no column is named {name!r}; {header_description}"
            )
        return column

    def drop_cells(self) -> TextTable:
        """Return the table without its rows. It can still name columns and locate errors."""
        return replace(self, columns=[pa.chunked_array([], pa.string())] * self.width)

    def describe_header(self) -> str:
        """Return a clause that lists the column names, for error messages."""
        if self.header:
            return f"the header has {', '.join(self.header[:20])}"
        return f"it has no header, and its columns are numbered 1 to {self.width}"

    def get_column_name(self, column: int) -> str:
        """Return the header name of `column`, or else its 1-based number, as in ``column 3``."""
        header_name = self.header[column] if self.header else ""
        return header_name or f"column {column + 1}"

    @cached_property
    def line_numbers(self) -> np.ndarray:
        """The 1-based line number of each row. For a text file, this reads the file again."""
        if self.recorded_line_numbers is not None:
            return self.recorded_line_numbers
        if self.layout is None:
            return np.arange(1, len(self) + 1)
        rows = iter_data_rows(Path(self.source), self.layout)
        return np.fromiter((line_number for line_number, _ in rows), np.int64)

    def locate_row(self, row: int) -> str:
        """Return the source and the line or row number of `row`, for error messages."""
        if self.layout:
            return f"{self.source}, line {self.line_numbers[row]}"
        row_number = row + 1 if self.recorded_line_numbers is None else self.line_numbers[row]
        return f"{self.source}, row {row_number}"

    def create_row_error(self, row: int, reason: str) -> WorkbenchError:
        """Return an error whose message is `reason`, prefixed with the location of `row`."""
        return WorkbenchError(f"{self.locate_row(row)}: {reason}")

    def get_text(self, column: int, *, strip: bool = True) -> pd.Categorical:
        """Return `column` as text, which preserves ``007`` and ``NA``. An empty cell is missing."""
        if not strip:
            return self._encode_text(column, strip=False)
        if column not in self._text_cache:
            self._text_cache[column] = self._encode_text(column, strip=True)
        return self._text_cache[column]

    def _encode_text(self, column: int, *, strip: bool) -> pd.Categorical:
        """Return `column` with sorted categories, processing each distinct value only once."""
        cells = self.columns[column]
        if not pa.types.is_dictionary(cells.type):
            cells = cells.cast(pa.string()).dictionary_encode()
        encoded = cells.unify_dictionaries().combine_chunks()
        values = encoded.dictionary.cast(pa.string())
        if strip:
            values = pc.utf8_trim_whitespace(values)
        values = pc.if_else(pc.equal(values, ""), None, values)
        ranks = pc.rank(values, tiebreaker="dense").cast(pa.int32()).to_numpy()  # nulls rank last
        # The last element of both arrays represents a missing value, whose index and code are -1.
        code_by_index = np.append(np.where(values.is_valid(), ranks - 1, -1), np.int32(-1))
        index_by_code = np.empty(2 + code_by_index.max(), np.intp)
        index_by_code[code_by_index] = np.arange(len(code_by_index))
        categories = pd.Index(values.take(index_by_code[:-1]).to_pandas())
        codes = code_by_index[encoded.indices.fill_null(-1).to_numpy()]
        return pd.Categorical.from_codes(codes, categories)

    def sample_cells(self, column: int) -> list[str]:
        """Return a reproducible random sample of the stripped cells of `column`, in row order."""
        if column not in self._sample_cache:
            cells = self.columns[column]
            if len(self) > _SAMPLE_SIZE:
                rows = np.unique(np.random.default_rng(0).integers(len(self), size=_SAMPLE_SIZE))
                values = [cells[row].as_py() for row in rows]  # `take` would concatenate all chunks
            else:
                values = cells.to_pylist()
            self._sample_cache[column] = [
                "" if value is None else str(value).strip() for value in values
            ]
        return self._sample_cache[column]

    def is_numeric(self, column: int) -> bool:
        """Return whether half the non-missing cells are numbers, or any is a decimal fraction."""
        if column not in self._is_numeric_cache:
            self._is_numeric_cache[column] = self._has_mostly_numbers(column)
        return self._is_numeric_cache[column]

    def _has_mostly_numbers(self, column: int) -> bool:
        cells = [cell for cell in self.sample_cells(column) if cell.lower() not in MISSING_VALUES]
        cells = cells or self._find_non_missing_cells(column)
        if any(map(_DECIMAL_FRACTION.fullmatch, cells)):
            return True
        return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)

    def _find_non_missing_cells(self, column: int) -> list[str]:
        """Scan `column` for its first non-missing cells, which a random sample can omit."""
        for chunk in self.columns[column].chunks:
            for start in range(0, len(chunk), _SCAN_BLOCK_SIZE):
                block = chunk.slice(start, _SCAN_BLOCK_SIZE).cast(pa.string())
                cells = normalise_numbers(block).drop_null()
                if len(cells):
                    return cells[:_SCAN_CELL_COUNT].to_pylist()
        return []

    def parse_numbers(self, column: int) -> np.ndarray:
        """Parse `column` as float64. A missing value, such as an empty cell or NA, gives NaN."""
        values = np.empty(len(self))
        offset = 0
        for chunk in self.columns[column].chunks:
            try:
                parsed = chunk.cast(pa.float64(), safe=False)
            except pa.ArrowException:
                parsed = self._parse_chunk(column, chunk.cast(pa.string()), offset)
            values[offset : offset + len(chunk)] = parsed.to_numpy(zero_copy_only=False)
            offset += len(chunk)
        return values

    def _parse_chunk(self, column: int, cells: pa.Array, first_row: int) -> pa.Array:
        """Parse `cells`, which Arrow cannot cast directly, by the full number grammar."""

        def create_cell_error(is_invalid: pa.Array, reason: str) -> WorkbenchError:
            row = pc.index(is_invalid, True).as_py()
            cell = cells[row].as_py()[:40]
            return self.create_row_error(
                first_row + row, f"{cell!r} in {self.get_column_name(column)} {reason}"
            )

        text = normalise_numbers(cells)
        has_comma = pc.match_substring(text, ",")
        if pc.any(has_comma).as_py():
            if _may_have_thousands_separators(text, has_comma):
                reason = "may contain a thousands separator; save the numbers without separators"
                raise create_cell_error(has_comma, reason)
            text = pc.replace_substring(text, ",", ".")
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            is_invalid = pc.invert(pc.match_substring_regex(text, f"^{NUMBER_PATTERN}$"))
            raise create_cell_error(is_invalid, "is not a number") from None


def _may_have_thousands_separators(text: pa.Array, has_comma: pa.Array) -> bool:
    """Return whether the commas in `text` could be thousands separators, not decimal marks.

    They could if a cell has a decimal point, or if all commas occur as in 1,234 and some cells
    have none.
    """
    is_grouped = pc.match_substring_regex(text, f"^{THOUSANDS_PATTERN}$")
    if pc.all(pc.equal(is_grouped, has_comma)).as_py() and not pc.all(has_comma).as_py():
        return True
    return bool(pc.any(pc.match_substring(text, ".")).as_py())


def convert_dataframe(frame: pd.DataFrame, source: str = DATAFRAME_NAME) -> TextTable:
    """Convert `frame` to a `TextTable`. An index other than row numbers becomes a column."""
    has_labelled_index = any(frame.index.names) or frame.index.equals(frame.columns)
    if has_labelled_index or not pd.api.types.is_integer_dtype(frame.index):
        index_names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=index_names, allow_duplicates=True)
    columns = []
    for _, values in frame.items():
        has_arrow_dtype = values.dtype.kind in "biuf" or values.dtype == "category"
        cells = pa.array(values if has_arrow_dtype else values.astype("string"))
        columns.append(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))
    return TextTable(source, [str(name).strip() for name in frame.columns], columns)
