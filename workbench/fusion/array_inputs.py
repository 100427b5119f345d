"""Convert scikit-learn's ``X`` and ``y`` to `Scores`, so that rules also take arrays."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.fusion.folds import mark_as_dev
from workbench.scores.scores import Scores
from workbench.scores.table import check_system_name
from workbench.utils.array_checks import (
    check_array,
    check_labels,
    check_same_index,
    check_vector,
    convert_to_array,
)


def make_column_names(column_count: int) -> list[str]:
    """Return scikit-learn's names for the columns of an array."""
    return [f"x{index}" for index in range(column_count)]


def _get_column_names(features: object) -> list[str]:
    """Return the names of a DataFrame's columns. Integer labels do not count as names."""
    if not isinstance(features, pd.DataFrame):
        return []
    if not all(isinstance(name, str) for name in features.columns):
        return []
    for name, count in Counter(features.columns).items():
        if count > 1:
            raise WorkbenchError(f"the columns of X must be unique, got {name!r} {count} times")
    return list(features.columns)


def _check_matrix(features: object) -> np.ndarray:
    """Return (trials, columns) floats. A 1-D array is one column."""
    try:
        values = convert_to_array("X", features)
    except WorkbenchError as error:
        raise WorkbenchError(
            f"expected Scores, a DataFrame, or an array X of shape (trials, systems): {error}"
        ) from None
    matrix = values[:, None] if values.ndim == 1 else values
    return check_array("X", matrix, ("trials", "systems")).astype(np.float64, copy=False)


def _get_numeric_columns(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, np.ndarray]:
    return {name: check_vector(f"X[{name!r}]", frame[name]).astype(np.float64) for name in names}


def _create_scores(
    table: pd.DataFrame, columns: Sequence[str], qualities: Collection[str]
) -> Scores:
    systems = tuple(name for name in columns if name not in qualities)
    return Scores(table, systems, tuple(name for name in columns if name in qualities))


def tabulate_training_arrays(
    features: object, labels: object, qualities: Collection[str]
) -> tuple[Scores, tuple[str, ...]]:
    """Return development trials and the names of their columns. All but `qualities` are systems."""
    if labels is None:
        raise WorkbenchError(
            f"expected Scores, or X with its labels y, got only a {type(features).__name__}; "
            "read score files with read_scores"
        )
    if names := _get_column_names(features):
        table = pd.DataFrame(_get_numeric_columns(features, names))
    else:
        matrix = _check_matrix(features)
        names = make_column_names(matrix.shape[1])
        table = pd.DataFrame(matrix, columns=names)
    for name in names:
        check_system_name(name)
    is_genuine = check_labels("y", labels)
    if len(is_genuine) != len(table):
        raise WorkbenchError(
            f"X must have one row per label in y, got {len(table):,} rows and "
            f"{len(is_genuine):,} labels"
        )
    if is_genuine.all() or not is_genuine.any():
        raise WorkbenchError("y must contain genuine and impostor trials, got 1 class")
    check_same_index({"X": features, "y": labels})
    scores = _create_scores(table.assign(genuine=is_genuine), names, qualities)
    return mark_as_dev(scores), tuple(names)


def _select_columns(width: int, columns: Sequence[str], qualities: Collection[str]) -> list[str]:
    """Return the names for an array with `width` columns: all, or only the systems."""
    systems = [name for name in columns if name not in qualities]
    if width not in (len(columns), len(systems)):
        raise WorkbenchError(
            f"X must have {len(columns)} column(s), for {', '.join(columns)}, got {width}"
        )
    return systems if width == len(systems) else list(columns)


def tabulate_features(
    features: object, columns: Sequence[str], qualities: Collection[str]
) -> Scores:
    """Return unlabelled trials for a rule that was fitted on `columns`.

    Columns are paired by name if both sides have names, and otherwise by position.
    """
    if not columns:
        raise WorkbenchError(
            "this rule does not record its columns, so it requires Scores, "
            f"got {type(features).__name__}"
        )
    names = _get_column_names(features)
    is_positional = list(columns) == make_column_names(len(columns))
    if not names or (is_positional and set(names).isdisjoint(columns)):
        matrix = _check_matrix(features)
        columns = _select_columns(matrix.shape[1], columns, qualities)
        table = pd.DataFrame(matrix, columns=columns)
    else:
        missing_systems = [name for name in columns if name not in (*names, *qualities)]
        if missing_systems:
            raise WorkbenchError(
                f"X must have the column {missing_systems[0]!r}, got {', '.join(names)}"
            )
        columns = [name for name in columns if name in names]
        table = pd.DataFrame(features).assign(**_get_numeric_columns(features, columns))
    return _create_scores(table.assign(genuine=False), columns, qualities)
