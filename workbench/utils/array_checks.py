"""Shape and dtype validation for the arguments of public array functions."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from numbers import Real
from types import EllipsisType
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from workbench.errors import WorkbenchError

type Shape = tuple[str | int | EllipsisType, ...]
type ElementType = Literal["real", "float", "integer", "boolean"]

_DTYPE_KINDS = {"real": "fiub", "float": "fiub", "integer": "iu", "boolean": "b"}
_MAX_LISTED_LABELS = 4


def _matches_shape(actual: tuple[int, ...], expected: Shape) -> bool:
    if expected[0] is ...:
        expected = expected[1:]
        actual = actual[-len(expected) :]
    elif expected[-1] is ...:
        expected = expected[:-1]
        actual = actual[: len(expected)]
    return len(actual) == len(expected) and all(
        isinstance(axis, str) or axis == size for size, axis in zip(actual, expected, strict=True)
    )


def _format_shape(shape: Shape) -> str:
    axes = ", ".join("..." if axis is ... else str(axis) for axis in shape)
    return f"({axes},)" if len(shape) == 1 else f"({axes})"


def check_array(
    name: str,
    values: ArrayLike,
    shape: Shape,
    dtype: ElementType = "real",
    *,
    finite: bool = False,
    allow_empty: bool = False,
) -> np.ndarray:
    """Return `values` as an array, or raise a `WorkbenchError` that names the parameter `name`.

    In `shape`, a string names an axis of any size, an integer is an exact size, and a leading or
    trailing ``...`` matches any further axes. ``"float"`` converts integers to float64.
    """
    try:
        array = np.asarray(values)
    except ValueError:
        raise WorkbenchError(
            f"{name} must have shape {_format_shape(shape)}, got rows of unequal length"
        ) from None
    if not _matches_shape(array.shape, shape):
        raise WorkbenchError(f"{name} must have shape {_format_shape(shape)}, got {array.shape}")
    if array.dtype.kind not in _DTYPE_KINDS[dtype]:
        expected = "real" if dtype == "float" else dtype
        raise WorkbenchError(f"{name} must contain {expected} values, got dtype {array.dtype}")
    if not array.size and not allow_empty:
        raise WorkbenchError(
            f"{name} is empty: expected at least one element, got shape {array.shape}"
        )
    if finite and not np.isfinite(array).all():
        invalid_count = np.count_nonzero(~np.isfinite(array))
        raise WorkbenchError(
            f"{name} contains {invalid_count} value(s) that are not finite; "
            "expected no NaN or infinity"
        )
    if dtype == "float" and array.dtype.kind != "f":
        return array.astype(np.float64)
    return array


def check_indices(
    name: str, values: ArrayLike, shape: Shape, *, stop: int, start: int = 0
) -> np.ndarray:
    """Return `values` as an integer array whose elements are in ``range(start, stop)``."""
    indices = check_array(name, values, shape, "integer", allow_empty=True)
    if indices.size and not start <= indices.min() <= indices.max() < stop:
        raise WorkbenchError(
            f"{name} must be in [{start}, {stop - 1}], "
            f"got values from {indices.min()} to {indices.max()}"
        )
    return indices


def check_mask(name: str, values: ArrayLike, size: int) -> np.ndarray:
    """Return `values` as a boolean array of shape (`size`,). Zeros and ones are converted."""
    mask = check_array(name, values, (size,), allow_empty=True)
    if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
        invalid_value = mask[~np.isin(mask, (0, 1))][0]
        raise WorkbenchError(f"{name} must contain booleans or 0 and 1, got {invalid_value}")
    return mask.astype(bool, copy=False)


def convert_to_array(name: str, values: object) -> np.ndarray:
    """Convert a list, Series or other array-like. Masked, None and NA elements become NaN."""
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "fiub":
        return np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise WorkbenchError(f"{name} cannot be converted to an array: {error}") from None
    if not array.ndim:
        raise WorkbenchError(f"{name} must be an array or a list, got {type(values).__name__}")
    if array.dtype != object:
        return array
    numbers = np.where(pd.isna(array), np.nan, array)
    is_numeric = all(isinstance(value, Real | np.bool) for value in numbers.flat)
    return numbers.astype(np.float64) if is_numeric else array


def _flatten_column(array: np.ndarray) -> np.ndarray:
    return array[:, 0] if array.shape[1:] == (1,) else array


def check_vector(name: str, values: object) -> np.ndarray:
    """Return one real number per trial, with shape (trials,). A single column is accepted."""
    return check_array(name, _flatten_column(convert_to_array(name, values)), ("trials",))


def is_binary(values: np.ndarray) -> bool:
    """Return whether `values` are all booleans, all 0 or 1, or all -1 or 1."""
    if values.dtype.kind not in "fiub":
        return False
    others = values[values != 1]
    return bool((others == 0).all() or (others == -1).all())


def check_labels(name: str, values: object) -> np.ndarray:
    """Return the mask of genuine trials, from labels that are booleans, 0 and 1, or -1 and 1."""
    labels = _flatten_column(convert_to_array(name, values))
    if not is_binary(labels):
        distinct_labels = pd.unique(labels.ravel().astype(str)).tolist()
        listed_labels = ", ".join(distinct_labels[:_MAX_LISTED_LABELS])
        ellipsis = ", ..." if len(distinct_labels) > _MAX_LISTED_LABELS else ""
        raise WorkbenchError(
            f"{name} must contain 1 or True for genuine trials, and one of 0, -1 or False for "
            f"impostor trials, got {listed_labels}{ellipsis}; convert other labels with a "
            "comparison, such as labels == 'target'"
        )
    return check_array(name, labels, ("trials",)) == 1


def check_same_index(arguments: Mapping[str, object]) -> None:
    """Raise an error if two pandas arguments have the same index labels in different orders.

    Their rows could then be paired by position or by label.
    """
    indices = {
        name: value.index
        for name, value in arguments.items()
        if isinstance(value, pd.Series | pd.DataFrame)
    }
    for (first_name, first), (second_name, second) in pairwise(indices.items()):
        if not first.equals(second) and set(first) == set(second):
            raise WorkbenchError(
                f"{first_name} and {second_name} have the same index in different orders; align "
                "them with reindex, or pair them by position with to_numpy"
            )


def check_matrices(
    name: str, matrices: Iterable[ArrayLike], shape: tuple[str, str | int]
) -> list[np.ndarray]:
    """Return `matrices` as a list of 2-D arrays with equal column counts."""
    arrays: list[np.ndarray] = []
    for index, matrix in enumerate(matrices):
        expected = (shape[0], arrays[0].shape[1]) if arrays else shape
        arrays.append(check_array(f"{name}[{index}]", matrix, expected, allow_empty=True))
    return arrays


def check_signal(signal: ArrayLike) -> np.ndarray:
    """Return mono audio as an array of shape (samples,). A single column is accepted."""
    samples = check_array("signal", signal, ("samples", ...), allow_empty=True)
    if samples.shape[1:] not in ((), (1,)):
        raise WorkbenchError(
            f"signal must be mono, of shape (samples,), got {samples.shape}: "
            "select one channel or average the channels"
        )
    return samples.reshape(len(samples))


def check_positive(**values: float) -> None:
    """Raise a `WorkbenchError` for the first keyword argument that is not positive."""
    for name, value in values.items():
        if not value > 0:
            raise WorkbenchError(f"{name} must be positive, got {value}")
