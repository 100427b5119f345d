"""The package's native, lossless score format: CSV, gzipped CSV or Parquet.

In CSV, the rows that start with ``#`` store the metadata: the format version and the roles and
dtypes of the columns. Text that a spreadsheet would evaluate as a formula is escaped with a
leading apostrophe, which reading removes.
"""

import csv
import gzip
import io
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy from pyarrow import parquet

from workbench.errors import WorkbenchError
from workbench.scores.io.labels import read_label_column
from workbench.scores.table import TrialTable
from workbench.tables import sources
from workbench.tables.reading import check_size
from workbench.tables.text_table import TextTable
from workbench.utils.files import PathLike, atomic_write
from workbench.utils.parallel import parallel_imap

type Metadata = dict[str, list[str]]

FORMAT_NAME = "workbench scores"
FORMAT_VERSION = 1
SUFFIXES = (".csv", ".csv.gz", ".parquet")
_BATCH_CELL_COUNT = 200_000
_TEXT_DTYPE = "text"
_DTYPE_NAMES = {_TEXT_DTYPE, *(np.dtype(code).name for code in "?bBhHiIqQfd")}


def _escape_cell(cell: str) -> str:
    """Prefix an apostrophe if `cell` would be read as a formula, a comment or whitespace."""
    return cell if cell[:1].strip() and cell[0] not in "=+-@'#" else f"'{cell}"


def _unescape_cell(cell: str) -> str:
    return cell.removeprefix("'")


def _get_dtype_name(values: pd.Series) -> str:
    """Return the one of `_DTYPE_NAMES` under which `values` are stored."""
    name = values.dtype.name
    if isinstance(values.dtype, pd.CategoricalDtype) and not values.hasnans:
        name = values.dtype.categories.dtype.name
    return name if name in _DTYPE_NAMES else _TEXT_DTYPE


def check_suffix(path: PathLike) -> None:
    if not str(path).lower().endswith(SUFFIXES):
        raise WorkbenchError(f"{path}: a score table's suffix must be .csv, .csv.gz or .parquet")


def _build_metadata(scores: TrialTable) -> Metadata:
    return {
        FORMAT_NAME: [str(FORMAT_VERSION)],
        "corpus": [scores.corpus] if scores.corpus else [],
        "systems": list(scores.systems),
        "qualities": list(scores.qualities),
        "labels": [] if "genuine" in scores.table else ["none"],
        "notes": list(scores.notes),
        "provenance": [f"{key} = {value}" for key, value in scores.provenance.items()],
        "types": [f"{_get_dtype_name(values)} {name}" for name, values in scores.table.items()],
    }


def _encode_column(values: pd.Series, *, escape_text: bool) -> pa.Array:
    dtype_name = _get_dtype_name(values)
    if dtype_name != _TEXT_DTYPE:
        return pa.array(values.to_numpy(dtype_name), from_pandas=True)
    codes, distinct_values = pd.factorize(values)
    dictionary = list(map(str, distinct_values))
    if escape_text:
        dictionary = list(map(_escape_cell, dictionary))
    return pa.DictionaryArray.from_arrays(
        codes.astype(np.int32), pa.array(dictionary, pa.string()), mask=codes < 0
    )


def save_scores(scores: TrialTable, path: PathLike) -> None:
    """Write `scores` atomically, in the file type that the suffix of `path` names."""
    check_suffix(path)
    # A larger table could not be read back.
    check_size(str(path), row_count=len(scores), column_count=scores.table.shape[1])
    metadata = _build_metadata(scores)
    is_csv = not str(path).lower().endswith(".parquet")
    columns = {
        name: _encode_column(values, escape_text=is_csv) for name, values in scores.table.items()
    }
    write_file = _write_csv if is_csv else _write_parquet
    with atomic_write(path) as temporary_path:
        write_file(pa.table(columns), metadata, temporary_path)


def _write_csv(table: pa.Table, metadata: Metadata, path: Path) -> None:
    header_rows = [
        [f"# {key}", *map(_escape_cell, values)] for key, values in metadata.items() if values
    ]
    header_rows.append([_escape_cell(name) for name in table.column_names])
    batches = table.to_batches(1 + _BATCH_CELL_COUNT // table.num_columns)
    with path.open("wb") as raw_file:
        output: io.BufferedIOBase = raw_file
        if path.suffix.lower() == ".gz":  # without a name or a time, so the bytes are reproducible
            output = gzip.GzipFile("", "wb", compresslevel=6, fileobj=raw_file, mtime=0)
        with output:
            output.write("".join(map(_format_csv_row, header_rows)).encode())
            output.writelines(parallel_imap(_format_csv_batch, iter(batches)))


def _format_csv_batch(batch: pa.RecordBatch) -> pa.Buffer:
    stream = pa.BufferOutputStream()
    pyarrow.csv.write_csv(batch, stream, pyarrow.csv.WriteOptions(include_header=False))
    return stream.getvalue()


def _format_csv_row(cells: list[str]) -> str:
    """Return a row that ends in LF. `csv` quotes a lone CR only if its line terminator has one."""
    stream = io.StringIO()
    csv.writer(stream).writerow(cells)
    return stream.getvalue().removesuffix("\r\n") + "\n"


def _write_parquet(table: pa.Table, metadata: Metadata, path: Path) -> None:
    parquet.write_table(table.replace_schema_metadata({FORMAT_NAME: json.dumps(metadata)}), path)


def read_saved_parquet(path: Path) -> TrialTable | pd.DataFrame:
    """Return the saved scores, or a DataFrame if another program wrote the file."""
    arrow_table = sources.read_parquet(path)
    metadata_json = (arrow_table.schema.metadata or {}).get(FORMAT_NAME.encode())
    try:
        if metadata_json is None:
            return arrow_table.to_pandas()
        metadata = json.loads(metadata_json)
    except (pa.ArrowException, json.JSONDecodeError) as error:
        raise WorkbenchError(f"{path}: cannot read it as Parquet: {error}") from None
    table = TextTable(str(path), arrow_table.column_names, arrow_table.columns)
    return _restore_scores(table, metadata)


def read_saved_csv(table: TextTable) -> TrialTable | None:
    """Return the scores in `table` if it is a CSV file in the native format, or else None."""
    preamble = table.layout.preamble if table.layout else []
    metadata = {
        row[0].lstrip("# ").lower(): [_unescape_cell(cell) for cell in row[1:] if cell]
        for row in preamble
    }
    return _restore_scores(table, metadata) if FORMAT_NAME in metadata else None


def _parse_dtype_names(metadata: Metadata, source: str) -> dict[str, str]:
    """Return the dtype name of each column. Systems, qualities and labels must all have one."""
    dtype_names = {}
    for entry in metadata.get("types", []):
        dtype_name, _, column_name = entry.partition(" ")
        dtype_names[column_name] = dtype_name
    required_columns = {*metadata.get("systems", ()), *metadata.get("qualities", ())}
    if not metadata.get("labels"):
        required_columns.add("genuine")
    invalid_columns = required_columns - set(dtype_names)
    invalid_columns |= {name for name, dtype in dtype_names.items() if dtype not in _DTYPE_NAMES}
    if invalid_columns:
        raise WorkbenchError(
            f"{source}: the metadata is corrupt: no valid dtype for "
            f"{', '.join(sorted(invalid_columns))}; delete the rows that start with # to read the "
            "file as a plain table"
        )
    return dtype_names


def _find_column_indices(table: TextTable, saved_names: Iterable[str]) -> dict[str, int]:
    """Return the index of each saved column, then of each named column that was added later."""
    header = list(map(_unescape_cell, table.header)) if table.layout else table.header
    indices = {
        name: header.index(name) if name in header else table.require_column(name)
        for name in saved_names
    }
    added_indices = {
        name: index
        for index, name in enumerate(header)
        if name and index not in indices.values() and name not in indices
    }
    return indices | added_indices


def _restore_scores(table: TextTable, metadata: Metadata) -> TrialTable:
    if metadata[FORMAT_NAME] != [str(FORMAT_VERSION)]:
        raise WorkbenchError(
            f"{table.source}: unsupported score format version {' '.join(metadata[FORMAT_NAME])}; "
            f"expected version {FORMAT_VERSION}"
        )
    dtype_names = _parse_dtype_names(metadata, table.source)
    columns = {
        name: _decode_column(table, index, dtype_names.get(name, _TEXT_DTYPE))
        for name, index in _find_column_indices(table, dtype_names).items()
    }
    provenance = {}
    for entry in metadata.get("provenance", ()):
        key, _, value = entry.partition(" = ")
        provenance[key] = value
    return TrialTable(
        table=pd.DataFrame(columns, copy=False),
        systems=tuple(metadata.get("systems", ())),
        qualities=tuple(metadata.get("qualities", ())),
        corpus="".join(metadata.get("corpus", [])),
        notes=tuple(metadata.get("notes", ())),
        provenance=provenance,
    )


def _decode_column(table: TextTable, column: int, dtype_name: str) -> np.ndarray | pd.Categorical:
    if dtype_name == _TEXT_DTYPE:
        if not table.layout:
            return table.columns[column].to_pandas().array
        return table.get_text(column, strip=False).rename_categories(_unescape_cell)
    if dtype_name.startswith("float"):
        return table.parse_numbers(column).astype(dtype_name, copy=False)
    if dtype_name == "bool":
        return np.asarray(read_label_column(table, column, {}).genuine, bool)
    cells = table.columns[column].cast(pa.string())
    try:
        return pc.utf8_trim_whitespace(cells).cast(dtype_name).to_numpy()
    except pa.ArrowInvalid as error:
        raise WorkbenchError(
            f"{table.source}: cannot parse {table.get_column_name(column)} as {dtype_name}: {error}"
        ) from None
