"""Read NumPy's .npy and .npz files, without ever unpickling."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.scores.io import labels
from workbench.tables.reading import check_file, check_size
from workbench.tables.text_table import TextTable, convert_dataframe

SUFFIXES = (".npy", ".npz")
UNNAMED_ARRAY = "the array"  # the key of an .npy file's only array
_MAX_COLUMNS = 64
_READ_ERRORS = OSError, EOFError, ValueError, MemoryError, zipfile.BadZipFile, zlib.error


def _iter_npz_members(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the array of each member of an .npz file.

    Parsing a header takes far longer than reading a vector, so a member whose header equals that
    of the previous one reuses its dtype and shape.
    """
    header = b"none"  # matches no .npy header
    array = np.empty(0)
    with zipfile.ZipFile(path) as archive:
        check_size(path, byte_count=sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            contents = archive.read(member)
            if contents.startswith(header) and array.flags.c_contiguous:
                values = np.frombuffer(contents, array.dtype, count=array.size, offset=len(header))
                array = values.reshape(array.shape)
            else:
                array = np.lib.format.read_array(BytesIO(contents), allow_pickle=False)
                header = contents[: len(contents) - array.nbytes]
            yield member.filename.removesuffix(".npy"), array


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return the arrays of an .npy or .npz file by name, with byte strings decoded."""
    check_file(path)
    try:
        if zipfile.is_zipfile(path):
            arrays = dict(_iter_npz_members(path))
        else:
            arrays = {UNNAMED_ARRAY: np.load(path, allow_pickle=False)}
        return {
            name: array.astype(str) if array.dtype.kind == "S" else array
            for name, array in arrays.items()
        }
    except WorkbenchError:
        raise
    except _READ_ERRORS as error:
        if "pickle" in str(error).lower():  # NumPy has no exception type for this
            raise WorkbenchError(
                f"{path}: the file contains a pickle or is not a NumPy file; expected arrays of "
                "numbers or text"
            ) from None
        raise WorkbenchError(f"{path}: cannot read it as NumPy arrays: {error}") from None


def _check_column_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Raise an error unless `arrays` are 1-D, of equal length, and contain numbers or text."""
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) != 1 or len(next(iter(shapes))) != 1:
        shape_list = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:6])
        raise WorkbenchError(
            f"{path}: expected arrays with one value per trial, got {shape_list or 'none'}; pass a "
            "matrix as a table that names its rows and columns, and embeddings to `workbench score`"
        )
    for name, array in arrays.items():
        if array.dtype.kind not in "biufUS":
            raise WorkbenchError(
                f"{path}: {name} must contain real numbers or text, got {array.dtype}"
            )


def read_score_table(path: Path) -> TextTable:
    """Read the columns of an .npy file, or an .npz file's arrays or two lists of scores."""
    arrays = {name: array.squeeze() for name, array in read_arrays(path).items()}
    names = [name.lower().removesuffix("_scores").rstrip("s") for name in arrays]
    classes = sorted(str(labels.classify_label(name, {})) for name in names)
    has_names = True
    if classes == [labels.GENUINE, labels.IMPOSTOR]:
        sizes = [array.size for array in arrays.values()]
        values = np.concatenate([array.ravel() for array in arrays.values()])
        arrays = {"genuine": np.repeat(names, sizes), "score": values}
    elif len(arrays) == 1:
        ((name, array),) = arrays.items()
        if array.dtype.names:
            arrays = {field: array[field] for field in array.dtype.names}
        elif array.ndim == 2 and array.shape[1] <= min(_MAX_COLUMNS, len(array) - 1):
            arrays = {f"column {number}": column for number, column in enumerate(array.T, 1)}
            has_names = False
        else:
            has_names = name != UNNAMED_ARRAY
    _check_column_arrays(path, arrays)
    table = convert_dataframe(pd.DataFrame(arrays), str(path))
    if not len(table):
        raise WorkbenchError(f"{path}: the table has no rows")
    return table if has_names else replace(table, header=[])
