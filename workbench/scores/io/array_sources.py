"""Combine arrays of scores and an array of labels into one table, which is read as any other."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_same_index, check_vector, convert_to_array

LABEL_COLUMN = "genuine"


def is_array_source(source: object) -> bool:
    """Return whether `source` is an array, a Series or a list of numbers."""
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Real | np.bool)
    return hasattr(source, "__array__") and not hasattr(source, "columns")


def _build_score_table(sources: Sequence[tuple[str, Any]]) -> pd.DataFrame:
    """Return one column per array, named after its keyword or its Series."""
    columns = {}
    for keyword, source in sources:
        series_name = getattr(source, "name", None)
        name = keyword or (series_name if isinstance(series_name, str) else "score")
        if name in columns:
            raise WorkbenchError(
                f"two arrays are named {name!r}; pass each by keyword, as in face=array"
            )
        columns[name] = check_vector(name, source).astype(np.float64)
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        raise WorkbenchError(f"the arrays must have equal lengths, got {lengths}")
    return pd.DataFrame(columns)


def tabulate_arrays(
    sources: Sequence[tuple[str, Any]], keys: Sequence[tuple[str, Any]], key_parameter: str
) -> tuple[str, pd.DataFrame] | None:
    """Return `sources` and their labels as one keyword and table, or None if none is an array.

    Arrays have no ids, so they cannot be joined with files.
    """
    if not sources or not any(is_array_source(source) for _, source in [*sources, *keys]):
        return None
    if len(keys) != 1 or not is_array_source(keys[0][1]):
        raise WorkbenchError(
            f"arrays of scores require {key_parameter}= to be an array with one label per trial, "
            f"got {', '.join(type(key).__name__ for _, key in keys) or 'none'}"
        )
    if all(is_array_source(source) for _, source in sources):
        table = _build_score_table(sources)
    elif len(sources) == 1 and isinstance(sources[0][1], pd.DataFrame):
        table = sources[0][1]
    else:
        raise WorkbenchError(
            f"an array in {key_parameter}= has no ids to join on, so the scores must be arrays or "
            f"one DataFrame, got {', '.join(type(source).__name__ for _, source in sources)}"
        )
    key = keys[0][1]
    labels = convert_to_array(key_parameter, key)
    if labels.shape not in ((len(table),), (len(table), 1)):
        raise WorkbenchError(
            f"{key_parameter} must have one label per score, with shape ({len(table)},), "
            f"got {labels.shape}"
        )
    check_same_index({name or "scores": source for name, source in sources} | {key_parameter: key})
    keyword = sources[0][0] if len(sources) == 1 else ""
    return keyword, table.assign(**{LABEL_COLUMN: labels.ravel()})


def declare_array_columns(
    columns: Mapping[Any, Any] | None, table: pd.DataFrame, *, has_only_measures: bool
) -> Mapping[Any, Any]:
    """Return the `columns` option with the roles of `table`, so that none is inferred."""
    roles = {"genuine": LABEL_COLUMN, **(columns or {})}
    if has_only_measures and "score" not in roles:
        other_names = (LABEL_COLUMN, *roles.get("quality", ()))
        roles["score"] = [name for name in table if name not in other_names]
    return roles
