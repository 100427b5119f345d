"""Write a `TextTable` as delimited text, Parquet or NumPy arrays."""

import gzip
import zipfile
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import parquet

from workbench.errors import WorkbenchError
from workbench.scores.scores import Scores
from workbench.scores.table import MODEL_COLUMNS
from workbench.tables.cells import may_contain_characters
from workbench.tables.sources import PARQUET_SUFFIXES, SPREADSHEET_SUFFIXES, get_suffix
from workbench.tables.text_table import TextTable, convert_dataframe
from workbench.utils.files import PathLike, atomic_write
from workbench.utils.parallel import parallel_imap

BINARY_SUFFIXES = (*PARQUET_SUFFIXES, ".npz")
_BATCH_ROW_COUNT = 50_000
_SEPARATORS = {".csv": ",", ".gz": ",", ".tsv": "\t"}


def _format_rows(batch: pa.RecordBatch, separator: str) -> pa.Buffer:
    """Format rows as `csv` does. Arrow's own writer quotes either all text or none."""
    special_characters = f'{separator}"\r\n'
    columns = []
    for cells in batch.columns:
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if cells.type not in (pa.string(), pa.large_string()):
            cells = pa.array(cells.to_numpy(zero_copy_only=False).astype(str))
        cells = cells.cast(pa.string()).fill_null("-" if separator == " " else "")
        if may_contain_characters(cells, special_characters):
            escaped = pc.replace_substring(cells, '"', '""')
            quoted = pc.binary_join_element_wise('"', escaped, '"', "")
            needs_quotes = pc.match_substring_regex(cells, f"[{special_characters}]")
            cells = pc.if_else(needs_quotes, quoted, cells)
        columns.append(cells)
    rows = pc.binary_join_element_wise(pc.binary_join_element_wise(*columns, separator), "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()


def _to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Convert a column to an array that needs no pickle."""
    values = pd.Series(column.to_pandas())
    if values.dtype.kind in "biuf":
        return values.to_numpy()
    return values.astype(object).fillna("").to_numpy(str)


def _write_npz(table: TextTable, path: Path) -> None:
    """Write one array per column. `numpy.savez` cannot take a column named ``file``."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, column in zip(table.header, table.columns, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, _to_numpy(column), allow_pickle=False)


def _write_text(
    table: TextTable, path: Path, *, suffix: str, write_header: bool, separator: str
) -> None:
    opener = gzip.open if suffix == ".gz" else open
    if not separator:
        separator = table.layout.separator if table.layout else _SEPARATORS.get(suffix, " ")
    batches = pa.table(table.columns, table.header).to_batches(_BATCH_ROW_COUNT)
    if write_header:
        batches.insert(0, pa.record_batch([[name] for name in table.header], table.header))
    with opener(path, "wb") as file:
        format_rows = partial(_format_rows, separator=separator)
        file.writelines(parallel_imap(format_rows, iter(batches)))


def write_table(
    table: TextTable, path: PathLike, *, write_header: bool, separator: str = ""
) -> None:
    """Write `table` in the file type that the suffix names, or else as delimited text.

    The default `separator` is that of the table's source, or else follows from the suffix.
    """
    suffix = get_suffix(path)
    if suffix in SPREADSHEET_SUFFIXES:
        raise WorkbenchError(f"{path}: cannot write a spreadsheet; expected .csv, .parquet or .npz")
    with atomic_write(path) as temporary_path:
        if suffix in PARQUET_SUFFIXES:
            parquet.write_table(pa.table(table.columns, table.header), temporary_path)
        elif suffix == ".npz":
            _write_npz(table, temporary_path)
        else:
            _write_text(
                table, temporary_path, suffix=suffix, write_header=write_header, separator=separator
            )


def get_id_column(scores: Scores, role: Literal["model", "probe"]) -> pd.Series:
    """Return the most specific ids of one side of the trials, with a default index."""
    roles = MODEL_COLUMNS if role == "model" else (role,)
    # A constant id column has the suffix "column".
    for name in (name for role in roles for name in (role, f"{role} column")):
        if name in scores.table:
            return scores.table[name].reset_index(drop=True)
    raise WorkbenchError(
        f"the trials have no {role} ids; their columns are {', '.join(map(str, scores.table))}"
    )


def check_one_score_per_trial(ids: pd.DataFrame, values: np.ndarray) -> None:
    """Raise `WorkbenchError` if rows with equal `ids` have different `values`."""
    is_ambiguous = ids.duplicated() & ~ids.assign(score=values).duplicated()
    if is_ambiguous.any():
        trial = " ".join(map(str, ids[is_ambiguous].iloc[0]))
        raise WorkbenchError(
            f"expected one score per trial, got several for {trial!r}; select one condition "
            "and split, or write .csv"
        )


def write_kaldi(scores: Scores, path: PathLike) -> None:
    """Write ``model probe score`` per line, as Kaldi expects. Further systems are appended."""
    ids = [get_id_column(scores, "model"), get_id_column(scores, "probe")]
    frame = pd.concat([*ids, scores.table[list(scores.systems)].reset_index(drop=True)], axis=1)
    columns = convert_dataframe(frame).columns
    if get_suffix(path) not in BINARY_SUFFIXES:
        columns = [column.cast(pa.string()).fill_null("nan") for column in columns]
    write_table(TextTable("", list(frame), columns), Path(path), write_header=False)
