"""Read embeddings that another program computed: one vector per sample id."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError
from workbench.scores.io.formats import kaldi_ark, numpy_arrays
from workbench.scores.io.formats.embedding_columns import (
    ID_LIST_SCHEMA,
    LIST_PLACEHOLDER,
    SCHEMA,
    is_list_column,
    resolve_embedding_columns,
    split_list,
)
from workbench.tables.cells import normalise_name
from workbench.tables.header import AmbiguousHeaderError
from workbench.tables.options import (
    ColumnsOption,
    FormatOption,
    HeaderOption,
    ReadOptions,
    Suggestion,
    TableOptions,
)
from workbench.tables.reading import check_file
from workbench.tables.resolver import resolve_columns
from workbench.tables.sources import (
    PARQUET_SUFFIXES,
    get_suffix,
    open_table,
    read_parquet,
)
from workbench.tables.text_table import DATAFRAME_NAME, TextTable, convert_dataframe
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_types

type EmbeddingSource = PathLike | pd.DataFrame | Mapping[str, ArrayLike] | np.ndarray
type IdSource = PathLike | Iterable[str] | None

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth")
_ID_LIST_SEPARATORS = "\t;,"  # ids may contain spaces
_TEXT_ARK_START = rb"\s*[^\s,;]+ +\[\s"
_KALDI_VECTOR_START = rb"\0B|\s*\[\s"


@dataclass(frozen=True)
class Embeddings:
    """Float32 `vectors` of shape (samples, dimensions), their ids, and how they were read."""

    source: str
    ids: list[str] | None
    vectors: np.ndarray
    description: str = ""

    def describe(self) -> str:
        sample_count, dimension_count = self.vectors.shape
        title = self.description or self.source
        return f"{title}\n  {sample_count:,} embeddings of {dimension_count} dimensions"


def _stack_vectors(items: Iterable[tuple[Any, Any]], source: str) -> Embeddings:
    """Stack pairs of an id and a vector. A matrix under one id is averaged over its rows."""
    ids: list[str] = []
    rows: list[np.ndarray] = []
    for sample_id, value in items:
        array = np.asarray(value).squeeze()
        if array.dtype.kind not in "iuf" or not array.size or array.ndim not in (1, 2):
            raise WorkbenchError(
                f"{source}: {sample_id!r} must be a vector of numbers, got dtype {array.dtype} "
                f"and shape {array.shape}"
            )
        vector = array if array.ndim == 1 else array.mean(0)
        rows.append(vector.astype(np.float32, copy=False))
        ids.append(str(sample_id))
        if len(rows[-1]) != len(rows[0]):
            raise WorkbenchError(
                f"{source}: {sample_id!r} has {len(rows[-1])} dimensions, but {ids[0]!r} has "
                f"{len(rows[0])}"
            )
    if not rows:
        raise WorkbenchError(f"{source}: there are no embeddings")
    return Embeddings(source, ids, np.array(rows))


def _parse_lists(table: TextTable, column: int) -> Iterable[np.ndarray]:
    for row, cell in enumerate(table.columns[column].to_pylist()):
        try:
            yield np.array(split_list(cell or ""), np.float32)
        except ValueError:
            raise table.create_row_error(
                row, f"{table.get_column_name(column)} is not a list of numbers"
            ) from None


def _read_table(
    table: TextTable, options: TableOptions, array_columns: Mapping[str, Any], *, needs_ids: bool
) -> Embeddings:
    """Read `table`, in which `array_columns` are represented by placeholders."""
    column_map = resolve_embedding_columns(table, options, needs_ids=needs_ids)
    columns = column_map.roles["vector"]
    if len(columns) > 1:
        vectors = np.stack(
            [table.parse_numbers(column).astype(np.float32) for column in columns], axis=1
        )
    elif not is_list_column(table, columns[0]):
        column_name = table.get_column_name(columns[0])
        raise WorkbenchError(f"{table.source}: {column_name} must contain a vector in each row")
    else:
        values = array_columns.get(table.get_column_name(columns[0]))
        if isinstance(values, np.ndarray):
            vectors = values.reshape(len(values), -1).astype(np.float32, copy=False)
        else:
            rows = _parse_lists(table, columns[0]) if values is None else values
            items = ((f"row {number}", row) for number, row in enumerate(rows, 1))
            vectors = _stack_vectors(items, table.source).vectors
    id_column = column_map.get_column("id")
    if id_column is None or not needs_ids:
        return Embeddings(
            table.source, ids=None, vectors=vectors, description=column_map.describe()
        )
    ids = table.get_text(id_column)
    if ids.isna().any():
        raise table.create_row_error(
            int(ids.isna().argmax()), f"the id in {table.get_column_name(id_column)} is empty"
        )
    return Embeddings(table.source, ids.tolist(), vectors, description=column_map.describe())


def _read_frame(
    frame: pd.DataFrame, source: str, options: TableOptions, *, needs_ids: bool
) -> Embeddings:
    if frame.empty:
        raise WorkbenchError(f"{source}: there are no embeddings")
    array_columns = {
        name: values
        for name, values in frame.items()
        if values.dtype == object and np.ndim(values.iloc[0])
    }
    frame = frame.copy(deep=False)
    for name in array_columns:
        frame[name] = LIST_PLACEHOLDER
    if needs_ids and not isinstance(frame.index, pd.RangeIndex) and not any(frame.index.names):
        frame = frame.reset_index(names=[""] * frame.index.nlevels, allow_duplicates=True)
    array_columns = {str(name).strip(): values for name, values in array_columns.items()}
    return _read_table(
        convert_dataframe(frame, source), options, array_columns, needs_ids=needs_ids
    )


def _read_arrays(
    named_arrays: dict[str, np.ndarray], source: str, options: TableOptions, *, needs_ids: bool
) -> Embeddings:
    """Read one matrix, or matrices beside an array of ids, or else one array per sample."""
    matrices = {
        name: array
        for name, array in named_arrays.items()
        if array.ndim >= 2 and array.dtype.kind in "iuf"
    }
    id_names = set(map(normalise_name, SCHEMA.header_names))
    id_arrays = [
        array
        for name, array in named_arrays.items()
        if array.ndim == 1 and (array.dtype.kind == "U" or normalise_name(name) in id_names)
    ]
    if len(matrices) == len(named_arrays) == 1:
        (matrix,) = matrices.values()
        if not matrix.size:
            raise WorkbenchError(f"{source}: there are no embeddings")
        vectors = matrix.reshape(len(matrix), -1).astype(np.float32, copy=False)
        return Embeddings(source, ids=None, vectors=vectors)
    if not matrices or not id_arrays:
        return _stack_vectors(named_arrays.items(), source)
    row_count = max(map(len, id_arrays))
    columns = {
        name: array
        for name, array in named_arrays.items()
        if array.ndim and len(array) == row_count
    }
    if not set(columns) & set(matrices):
        shapes = ", ".join(f"{name} {matrix.shape}" for name, matrix in matrices.items())
        raise WorkbenchError(f"{source}: there are {row_count:,} ids, but the arrays are {shapes}")
    cells = {name: LIST_PLACEHOLDER if array.ndim > 1 else array for name, array in columns.items()}
    return _read_table(
        convert_dataframe(pd.DataFrame(cells), source), options, matrices, needs_ids=needs_ids
    )


def _starts_with(path: Path, pattern: bytes) -> bool:
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(4200)))


def is_embedding_table(source: EmbeddingSource) -> bool:
    """Return whether `source` is delimited text or a spreadsheet, which may have a header row."""
    other_suffixes = (*numpy_arrays.SUFFIXES, *PARQUET_SUFFIXES, ".ark", ".scp")
    is_file = isinstance(source, str | os.PathLike) and Path(source).expanduser().is_file()
    return is_file and get_suffix(source) not in other_suffixes


def _read_file(path: Path, options: TableOptions, *, needs_ids: bool) -> Embeddings:
    source = str(path)
    suffix = get_suffix(path)
    if path.is_dir():
        files = {
            file.relative_to(path).with_suffix("").as_posix(): file for file in path.rglob("*.npy")
        }
        items = ((name, *numpy_arrays.read_arrays(files[name]).values()) for name in sorted(files))
        return _stack_vectors(items, source)  # type: ignore[arg-type]
    check_file(path)
    if suffix in _PICKLE_SUFFIXES:
        raise WorkbenchError(
            f"{path}: a pickle is never loaded; expected an .npz file with one array per id"
        )
    if suffix in numpy_arrays.SUFFIXES:
        return _read_arrays(numpy_arrays.read_arrays(path), source, options, needs_ids=needs_ids)
    if suffix in PARQUET_SUFFIXES:
        return _read_frame(read_parquet(path).to_pandas(), source, options, needs_ids=needs_ids)
    if suffix == ".scp":
        return _stack_vectors(kaldi_ark.read_scp(path), source)
    if suffix == ".vec" and _starts_with(path, _KALDI_VECTOR_START):
        return replace(_stack_vectors([(path.name, kaldi_ark.read_vector(path))], source), ids=None)
    if suffix == ".ark" or _starts_with(path, _TEXT_ARK_START):
        return _stack_vectors(kaldi_ark.read_ark(path), source)
    table = open_table(path, SCHEMA.header_names, options)
    return _read_table(table, options, {}, needs_ids=needs_ids)


def read_vectors(source: EmbeddingSource, options: TableOptions, *, needs_ids: bool) -> Embeddings:
    """Read `source`. Its ids are resolved only if the caller `needs_ids`."""
    if isinstance(source, pd.DataFrame):
        return _read_frame(source, DATAFRAME_NAME, options, needs_ids=needs_ids)
    if isinstance(source, np.ndarray):
        return _read_arrays(
            {numpy_arrays.UNNAMED_ARRAY: source}, "the array", options, needs_ids=needs_ids
        )
    if isinstance(source, Mapping):
        return _stack_vectors(source.items(), "the embeddings")
    if not isinstance(source, str | os.PathLike):
        raise WorkbenchError(
            f"expected embeddings as a path, DataFrame, dict or array; got {type(source).__name__}"
        )
    return _read_file(Path(source).expanduser(), options, needs_ids=needs_ids)


def _read_id_list(path: PathLike, options: TableOptions, row_count: int) -> tuple[list[str], str]:
    """Return the ids in the one column that has no repeats, and a description of the columns."""
    if get_suffix(path) in numpy_arrays.SUFFIXES:
        array = next(iter(numpy_arrays.read_arrays(Path(path).expanduser()).values()))
        return list(map(str, array.ravel())), str(path)

    def open_id_table(options: TableOptions) -> TextTable:
        return open_table(path, SCHEMA.header_names, options, separators=_ID_LIST_SEPARATORS)

    try:
        table = open_id_table(options)
    except AmbiguousHeaderError:  # the number of embeddings resolves the ambiguity
        table = open_id_table(replace(options, header=False))
    if len(table) == row_count + 1 and not table.header:
        reason = (
            f"it has {len(table):,} rows for {row_count:,} embeddings, so line 1 may be a header"
        )
        raise options.create_error(table.source, reason, [Suggestion("header", True)])
    column_map = resolve_columns(table, ID_LIST_SCHEMA, options)
    column = 0 if table.width == 1 else column_map.require_column("id")
    return table.get_text(column).astype(str).tolist(), column_map.describe()


def _check_unique_ids(ids: list[str], source: str) -> None:
    index = pd.Index(ids)
    if index.has_duplicates:
        duplicate_id = index[index.duplicated()][0]
        raise WorkbenchError(
            f"{source}: the id {duplicate_id!r} is listed twice; expected unique ids"
        )


def _average_repeated_ids(embeddings: Embeddings) -> Embeddings:
    codes, ids = pd.factorize(pd.Index(embeddings.ids, dtype=object))
    if len(ids) == len(codes):
        return embeddings
    means = pd.DataFrame(embeddings.vectors).groupby(codes).mean(skipna=False)
    description = (
        f"{embeddings.description or embeddings.source}\n"
        f"  rows with the same id are averaged: {len(codes):,} rows"
    )
    return Embeddings(
        embeddings.source, ids.tolist(), means.to_numpy(np.float32), description=description
    )


def load_embeddings(source: EmbeddingSource, ids: IdSource, options: ReadOptions) -> Embeddings:
    """Read `source` with a distinct id per vector, taken from `ids` if that is given."""
    roles = ["vector", "id"] if ids is None else ["vector"]
    table_options = options.get_table_options(
        source, SCHEMA.format_names, required_roles=roles, is_main_input=True
    )
    embeddings = read_vectors(source, table_options, needs_ids=ids is None)
    row_count = len(embeddings.vectors)
    if isinstance(ids, str | os.PathLike):
        id_list, description = _read_id_list(
            ids, options.get_table_options(ids, (), required_roles=["id"]), row_count
        )
        description = f"{description}\n{embeddings.description or embeddings.source}"
        embeddings = replace(embeddings, ids=id_list, description=description)
    elif ids is not None:
        embeddings = replace(embeddings, ids=list(map(str, ids)))
    if embeddings.ids is None:
        raise WorkbenchError(f"{embeddings.source}: the rows have no ids; pass ids= (--ids)")
    if len(embeddings.ids) != row_count:
        raise WorkbenchError(
            f"{embeddings.source}: there are {row_count:,} rows, but {len(embeddings.ids):,} ids"
        )
    if ids is not None or get_suffix(source) == ".ark":
        id_source = str(ids) if isinstance(ids, str | os.PathLike) else embeddings.source
        _check_unique_ids(embeddings.ids, id_source)
    return _average_repeated_ids(embeddings)


@report_wrong_types
def read_embeddings(
    source: EmbeddingSource,
    *,
    ids: IdSource = None,
    columns: ColumnsOption = None,
    format: FormatOption = None,
    header: HeaderOption = None,
) -> pd.DataFrame:
    """Read embeddings in any format of docs/reference/embeddings.md. No stored code is run.

    Parameters
    ----------
    source : str, Path, DataFrame, dict or ndarray
        An .npz, an .npy or a directory of them, a table, or Kaldi's .ark or .scp. Rows of a table
        that have the same id are averaged.
    ids : str, Path or sequence of str, optional
        The id of each row of `source`.
    columns : dict, optional
        The columns of the roles ``id`` and ``vector``: ``{"id": "path", "vector": "emb_*"}``.
        ``vector`` is a list column, a prefix of numbered columns, or a range such as ``"2:513"``.
    format : {"vector", "id-vector", "vector-id"}, optional
        The layout of a headerless table.
    header : bool, optional
        Whether the first row of the table is a header.

    Returns
    -------
    DataFrame
        Of float32, indexed by id. `experts.precomputed` accepts it.

    Examples
    --------
    >>> wb.read_embeddings(np.eye(2), ids=["ann/1", "bob/1"]).loc["bob/1"].tolist()
    [0.0, 1.0]
    """
    options = ReadOptions.from_arguments(
        columns,
        format,
        header,
        sources=[source, ids],
        role_names=list(SCHEMA.roles),
        format_names=SCHEMA.format_names,
    )
    embeddings = load_embeddings(source, ids, options)
    return pd.DataFrame(embeddings.vectors, pd.Index(embeddings.ids, dtype=object), copy=False)
