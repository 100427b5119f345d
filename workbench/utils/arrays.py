"""Array and sequence helpers that all layers use."""

from typing import Any

import numpy as np

_MIN_NORM = 1e-9


def select_evenly_spaced_indices(item_count: int, limit: int | None) -> np.ndarray:
    """Return at most `limit` evenly spaced indices in ``range(item_count)``."""
    index_count = min(item_count, limit or item_count)
    return ((np.arange(index_count) + 0.5) * item_count / max(index_count, 1)).astype(int)


def select_order_statistics(values: np.ndarray, *ranks: int) -> list[float]:
    """Return ``np.sort(values)[ranks]``, faster for a few `ranks`. Reorders `values` in place."""
    statistics = []
    for rank in ranks:  # NumPy vectorises `partition` only for a single rank
        values.partition(rank)
        statistics.append(float(values[rank]))
    return statistics


def as_list(value: Any) -> list[Any]:
    """Convert None, a scalar or an iterable to a list. A string counts as a scalar."""
    if value is None:
        return []
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return [value]
    return list(value)


def l2_normalise(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors`, of shape (..., dimensions), to unit L2 norm. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _MIN_NORM)
