"""Open a table of any supported type: delimited text, a spreadsheet, Parquet or a DataFrame."""

import os
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet
lazy from python_calamine import CalamineError

from workbench.errors import WorkbenchError
from workbench.tables.cells import is_number
from workbench.tables.header import SAMPLE_ROW_COUNT, RowSample, parse_header
from workbench.tables.layout import SEPARATORS
from workbench.tables.options import TableOptions
from workbench.tables.reading import check_file, check_size, read_table
from workbench.tables.text_table import DATAFRAME_NAME, TextTable, convert_dataframe
from workbench.utils.files import PathLike

type TableSource = PathLike | pd.DataFrame

PARQUET_SUFFIXES = (".parquet", ".pq")
SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".7z", ".rar", ".bz2", ".xz")
_NON_TABLE_SUFFIXES = (".pdf", ".doc", ".docx", ".pptx", ".png", ".jpg", ".jpeg", ".wav", ".mp4")


def get_source_name(source: object) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else DATAFRAME_NAME


def get_suffix(source: object) -> str:
    """Return the lower-case suffix of a path, or an empty string for any other source."""
    return Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else ""


def is_text_file(source: object) -> bool:
    """Return whether `open_table` would read `source` as delimited text."""
    other_suffixes = (
        *PARQUET_SUFFIXES,
        *SPREADSHEET_SUFFIXES,
        *_ARCHIVE_SUFFIXES,
        *_NON_TABLE_SUFFIXES,
    )
    is_path = isinstance(source, str | os.PathLike)
    return is_path and not str(source).lower().endswith(other_suffixes)


def read_parquet(path: Path) -> pa.Table:
    """Read a Parquet file, with text columns dictionary-encoded."""
    check_file(path)
    try:
        with parquet.ParquetFile(path) as file:
            check_size(
                path, row_count=file.metadata.num_rows, column_count=file.metadata.num_columns
            )
            text_types = (pa.string(), pa.large_string())
            text_columns = [field.name for field in file.schema_arrow if field.type in text_types]
        return parquet.read_table(path, read_dictionary=text_columns)
    except (pa.ArrowException, OSError) as error:
        raise WorkbenchError(f"{path}: cannot read it as Parquet: {error}") from None


def _is_text_only_sheet(sheet: pd.DataFrame) -> bool:
    """Return whether the sheet is a single column without numbers, such as a page of notes."""
    if sheet.shape[1] != 1:
        return False
    first_cells = sheet.iloc[:SAMPLE_ROW_COUNT, 0].fillna("")
    return not any(map(is_number, first_cells))


def _read_sheet(path: Path) -> pd.DataFrame:
    """Read the one sheet that has a table as text, without empty rows and columns."""
    check_file(path)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path, byte_count=sum(member.file_size for member in archive.infolist()))
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise WorkbenchError(f"{path}: cannot read it as a spreadsheet: {error}") from None
    sheets = {name: sheet for name, sheet in sheets.items() if sheet.size}
    if len(sheets) > 1:
        sheets = {
            name: sheet for name, sheet in sheets.items() if not _is_text_only_sheet(sheet)
        } or sheets
    if len(sheets) != 1:
        names = f" ({', '.join(sheets)})" if sheets else ""
        raise WorkbenchError(
            f"{path}: expected one sheet with a table, found {len(sheets)}{names}; save the "
            "table in a separate file"
        )
    (sheet,) = sheets.values()
    sheet = sheet.fillna("")
    is_non_empty = sheet.apply(lambda column: column.str.strip() != "")
    if not is_non_empty.any(axis=None):
        raise WorkbenchError(f"{path}: the sheet is empty")
    return sheet.loc[is_non_empty.any(axis=1), is_non_empty.any(axis=0)]


def _read_spreadsheet(
    path: Path, header_names: Collection[str], options: TableOptions
) -> TextTable:
    sheet = _read_sheet(path)
    line_numbers = np.asarray(sheet.index) + 1
    first_rows = sheet[:SAMPLE_ROW_COUNT].to_numpy().tolist()
    sample = RowSample(str(path), list(zip(line_numbers.tolist(), first_rows, strict=False)))
    start = sample.locate_start(header_names, options)
    header = parse_header(first_rows[start.index], sample.width) if start.has_header else []
    first_data_row = start.index + start.has_header
    columns = [
        pa.chunked_array([cells.tolist()], pa.string())
        for _, cells in sheet[first_data_row:].items()
    ]
    return TextTable(
        str(path), header, columns, recorded_line_numbers=line_numbers[first_data_row:]
    )


def _open_file(
    path: Path, header_names: Collection[str], options: TableOptions, *, separators: str
) -> TextTable:
    suffix = get_suffix(path)
    if is_text_file(path):
        return read_table(path, header_names=header_names, options=options, separators=separators)
    if suffix in PARQUET_SUFFIXES:
        return convert_dataframe(read_parquet(path).to_pandas(), str(path))
    if suffix in SPREADSHEET_SUFFIXES:
        return _read_spreadsheet(path, header_names, options)
    if suffix in _NON_TABLE_SUFFIXES:
        raise WorkbenchError(
            f"{path}: a {suffix} file is not a table; expected delimited text, .xlsx, .parquet, "
            ".npy or .npz"
        )
    raise WorkbenchError(f"{path}: expected a table, got an archive; extract the table from it")


def open_table(
    source: TableSource,
    header_names: Collection[str],
    options: TableOptions,
    *,
    separators: str = SEPARATORS,
) -> TextTable:
    """Open `source` according to its suffix. `header_names` identify the header row."""
    if isinstance(source, pd.DataFrame):
        table = convert_dataframe(source)
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        table = _open_file(path, header_names, options, separators=separators)
    else:
        raise WorkbenchError(f"expected a file path or a DataFrame, got {type(source).__name__}")
    if not len(table):
        raise WorkbenchError(f"{table.source}: the table has no rows")
    return table
