"""An in-memory LRU cache, through which folds, conditions and experts share their features."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import numpy as np
from cachetools import LRUCache

from workbench.cache import keys
from workbench.utils.parallel import limit_blas_threads

MAX_BYTES = 1 << 30

_ENTRY_OVERHEAD_BYTES = 1024
_NON_ARRAY_BYTES = 64
_MISSING = object()


def _iter_leaves(value: Any) -> Iterator[Any]:
    """Yield the values inside nested dataclasses, dicts, tuples and lists."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple | list):
        for item in value:
            yield from _iter_leaves(item)
    else:
        yield value


def estimate_byte_count(value: Any) -> int:
    """Return the approximate size of the arrays in nested dataclasses and containers."""
    return _ENTRY_OVERHEAD_BYTES + sum(
        leaf.nbytes if isinstance(leaf, np.ndarray) else _NON_ARRAY_BYTES
        for leaf in _iter_leaves(value)
    )


def _set_read_only(value: Any) -> None:
    for leaf in _iter_leaves(value):
        if isinstance(leaf, np.ndarray):
            leaf.flags.writeable = False


_results: LRUCache = LRUCache(MAX_BYTES, getsizeof=estimate_byte_count)
_isolated_results: ContextVar[LRUCache] = ContextVar("isolated_results")
_lock = threading.Lock()


@contextmanager
def isolate_cache(max_bytes: int = MAX_BYTES) -> Iterator[None]:
    """Use an empty cache within a block, and discard it afterwards, so that no result remains."""
    results: LRUCache = LRUCache(max_bytes, getsizeof=estimate_byte_count)
    token = _isolated_results.set(results)
    try:
        yield
    finally:
        _isolated_results.reset(token)
        with _lock:
            results.clear()


def memory_cached[**Arguments, Result](
    function: Callable[Arguments, Result], *, read_only: bool = True
) -> Callable[Arguments, Result]:
    """Cache the results of a pure function of hashable arguments.

    Callers share a result, so its arrays are made read-only. Pass ``read_only=False`` only for a
    result that never leaves the calling module.
    """

    @wraps(function)
    def call_with_cache(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        key = function, keys.make_memory_key(args), keys.make_memory_key(tuple(kwargs.items()))
        results = _isolated_results.get(_results)
        with _lock:
            result: Any = results.get(key, _MISSING)
        if result is not _MISSING:
            return result
        with limit_blas_threads():  # so that the rounding does not depend on the first caller
            result = function(*args, **kwargs)
        if read_only:
            _set_read_only(result)
        if estimate_byte_count(result) > results.maxsize:
            return result
        with _lock:
            return results.setdefault(key, result)

    return call_with_cache


def forget() -> None:
    """Clear the memory cache."""
    with _lock:
        _results.clear()
    keys.clear_file_digests()
