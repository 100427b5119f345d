"""Read delimited text into a `TextTable`.

The separator, decimal commas, a byte-order mark, CRLF, titles and empty rows do not affect the
result.
"""

import csv
import gzip
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workbench.errors import WorkbenchError
from workbench.tables.cells import may_contain_characters
from workbench.tables.layout import (
    MAX_LINE_BYTES,
    NO_SEPARATOR,
    SEPARATORS,
    TextLayout,
    find_layout,
    iter_data_rows,
    open_text,
)
from workbench.tables.options import OptionRequiredError, TableOptions
from workbench.tables.text_table import TextTable
from workbench.utils.files import PathLike
from workbench.utils.parallel import parallel_imap

MAX_BYTES = 2 << 30
MAX_ROWS = 40_000_000
MAX_CELLS = 200_000_000
_MAX_GZIP_RATIO = 1032  # the highest compression ratio of DEFLATE
_SCAN_BLOCK_BYTES = 1 << 22
_NATIVE_FORMAT_PREFIX = "# workbench"  # starts a saved score table, whose quotes are balanced


class TableTooLargeError(WorkbenchError):
    """The table exceeds `MAX_BYTES`, `MAX_ROWS` or `MAX_CELLS`."""


@contextmanager
def _translate_read_errors(path: Path) -> Iterator[None]:
    check_file(path)
    try:
        yield
    except UnicodeError:
        raise WorkbenchError(
            f"{path}: the file is not UTF-8 text; if it is a table in another encoding, save it "
            "as UTF-8"
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise WorkbenchError(f"{path}: cannot read the file: {error}") from None


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the line number and stripped text of each non-empty line, for ragged formats."""
    with _translate_read_errors(path), open_text(path) as file:
        for line_number, line in enumerate(file, 1):
            if line.strip(SEPARATORS + "\r\n"):
                yield line_number, line.strip()


def read_table(
    path: PathLike,
    *,
    header_names: Collection[str] = (),
    options: TableOptions | None = None,
    separators: str = SEPARATORS,
) -> TextTable:
    """Read delimited UTF-8 text, optionally gzipped. `header_names` identify the header row."""
    path = Path(path).expanduser()
    get_layout = partial(
        find_layout, path, header_names, options or TableOptions(), separators=separators
    )
    with _translate_read_errors(path):
        try:
            return _read_with_layout(path, get_layout())
        except TableTooLargeError, OptionRequiredError:
            raise
        except (WorkbenchError, csv.Error) as error:
            try:  # treat an unbalanced quote as an ordinary character
                return _read_with_layout(path, get_layout(allow_quotes=False))
            except WorkbenchError:
                raise error from None


def _read_with_layout(path: Path, layout: TextLayout) -> TextTable:
    _check_text_size(path, layout.width)
    try:
        table = TextTable(str(path), layout.header, _read_columns(path, layout), layout=layout)
    except pa.ArrowInvalid as error:
        for line_number, cells in iter_data_rows(path, layout):
            if len(cells) != layout.width:
                raise WorkbenchError(
                    f"{path}, line {line_number}: expected {layout.width} cells as in the other "
                    f"rows, got {len(cells)}"
                ) from None
        raise WorkbenchError(f"{path}: cannot read it as a table: {error}") from None
    is_native_format = any(row[0].startswith(_NATIVE_FORMAT_PREFIX) for row in layout.preamble)
    if layout.is_quoted and not is_native_format:
        _check_quotes(table, layout)
    return _drop_trailing_empty_columns(table)


def _iter_multiline_cells(cells: pa.ChunkedArray) -> Iterator[str]:
    for chunk in cells.chunks:
        values = chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
        if may_contain_characters(values, "\n"):
            yield from values.filter(pc.match_substring(values, "\n")).to_pylist()


def _check_quotes(table: TextTable, layout: TextLayout) -> None:
    """Raise an error if a quoted cell spans several lines and has as many separators as a row."""
    for cells in table.columns:
        for cell in _iter_multiline_cells(cells):
            if cell.count(layout.separator) >= layout.width - 1:
                row = pc.index(cells.cast(pa.string()), cell).as_py()
                line_number = table.line_numbers[row] - cell.rstrip("\r\n").count("\n")
                raise WorkbenchError(
                    f"{table.source}, line {line_number}: a quoted cell spans the following rows; "
                    "expected a closing quote on this line"
                )


def _drop_trailing_empty_columns(table: TextTable) -> TextTable:
    """Remove the unnamed, empty columns that result from separators at the ends of lines."""
    width = table.width
    while width > 1 and not any(table.header[width - 1 : width]):
        first_cell = str(table.columns[width - 1][0]).strip()
        if first_cell or len(table.get_text(width - 1).categories):
            break
        width -= 1
    return replace(table, header=table.header[:width], columns=table.columns[:width])


def check_file(path: Path) -> None:
    """Raise an error unless `path` is a regular file of at most `MAX_BYTES`."""
    if not path.is_file():
        reason = "not a regular file" if path.exists() else "no such file"
        raise WorkbenchError(f"{path}: {reason}")
    check_size(path, byte_count=path.stat().st_size)


def check_size(
    path: Path | str, *, byte_count: int = 0, row_count: int = 0, column_count: int = 1
) -> None:
    """Raise `TableTooLargeError` if a table of this size exceeds a limit."""
    for size, limit, limit_text in [
        (byte_count, MAX_BYTES, f"{MAX_BYTES >> 30} GB"),
        (row_count, MAX_ROWS, f"{MAX_ROWS:,} rows"),
        (row_count * column_count, MAX_CELLS, f"{MAX_CELLS:,} cells"),
    ]:
        if size > limit:
            raise TableTooLargeError(f"{path}: the table is larger than the limit of {limit_text}")


def _check_text_size(path: Path, column_count: int) -> None:
    """Count the bytes and rows of a file that could exceed a limit, without loading it."""
    is_gzipped = path.suffix.lower() == ".gz"
    max_text_bytes = path.stat().st_size * (_MAX_GZIP_RATIO if is_gzipped else 1)
    if max_text_bytes <= min(MAX_BYTES, MAX_ROWS * column_count, MAX_CELLS):
        return  # each cell occupies at least one byte
    byte_count = 0
    line_count = 0
    with gzip.open(path) if is_gzipped else path.open("rb") as file:
        while block := file.read(_SCAN_BLOCK_BYTES):
            byte_count += len(block)
            line_count += block.count(b"\n") or block.count(b"\r")
            check_size(
                path, byte_count=byte_count, row_count=line_count - 1, column_count=column_count
            )


def _read_columns(path: Path, layout: TextLayout) -> list[pa.ChunkedArray]:
    """Read the data rows in batches, each of which becomes one chunk of every column."""
    if next(iter_data_rows(path, layout), None) is None:
        raise WorkbenchError(f"{path}: the table has a header but no rows")
    # Arrow cannot split on runs of whitespace, so it then reads each line as one cell.
    cell_count = 1 if layout.splits_on_whitespace else layout.width
    names = [str(column) for column in range(cell_count)]
    read_options = pyarrow.csv.ReadOptions(
        column_names=names, skip_rows=layout.skipped_line_count, block_size=MAX_LINE_BYTES
    )
    parse_options = pyarrow.csv.ParseOptions(
        delimiter=NO_SEPARATOR if layout.splits_on_whitespace else layout.separator,
        quote_char='"' if layout.is_quoted else False,
        newlines_in_values=layout.is_quoted,
        invalid_row_handler=lambda row: "error" if row.text.strip(SEPARATORS) else "skip",
    )
    convert_options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as stream:
        batches = pyarrow.csv.open_csv(
            stream,
            read_options=read_options,
            parse_options=parse_options,
            convert_options=convert_options,
        )
        blocks = list(parallel_imap(partial(_convert_batch, layout=layout), batches))
    return [pa.chunked_array([block[column] for block in blocks]) for column in range(layout.width)]


def _convert_batch(batch: pa.RecordBatch, layout: TextLayout) -> list[pa.Array]:
    """Return the columns of `batch`. Non-numeric ones are dictionary-encoded, to save memory."""
    if layout.splits_on_whitespace:
        raw_columns = _split_on_whitespace(batch[0], layout.width)
    else:
        raw_columns = _drop_empty_rows(batch)
    columns = []
    for cells, is_numeric in zip(raw_columns, layout.is_numeric, strict=True):
        if not layout.is_quoted:
            cells = _unquote_cells(cells)
        columns.append(cells if is_numeric else cells.dictionary_encode())
    return columns


def _unquote_cells(cells: pa.Array) -> pa.Array:
    starts_with_quote = pc.starts_with(cells, '"')
    if not pc.any(starts_with_quote).as_py():
        return cells
    unquoted = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(pc.and_(starts_with_quote, pc.ends_with(cells, '"')), unquoted, cells)


def _drop_empty_rows(batch: pa.RecordBatch) -> list[pa.Array]:
    is_non_empty = pa.repeat(False, len(batch))
    for cells in batch.columns:
        is_non_empty = pc.or_(is_non_empty, pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
        if pc.all(is_non_empty).as_py():
            return batch.columns
    return batch.filter(is_non_empty).columns


def _split_on_whitespace(lines: pa.Array, width: int) -> list[pa.Array]:
    """Split `lines` into `width` columns, skipping empty lines and comments."""
    lines = pc.utf8_trim_whitespace(lines)
    lines = lines.filter(pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "#")))
    rows = pc.utf8_split_whitespace(lines)
    if pc.any(pc.not_equal(pc.list_value_length(rows), width)).as_py():
        raise pa.ArrowInvalid(f"expected {width} cells in each row")
    return [pc.list_element(rows, column) for column in range(width)]
