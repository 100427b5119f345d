"""Caching of file system scans within a block, during which the files are assumed not to change."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

_scan_results: ContextVar[dict[Hashable, Any] | None] = ContextVar("scan_results", default=None)


@contextmanager
def directory_scan_scope() -> Iterator[None]:
    """Open a scope in which each directory of noises or impulse responses is scanned only once.

    These directories may be very large. A nested scope shares the results of the enclosing one.
    """
    enclosing_results = _scan_results.get()
    token = _scan_results.set({} if enclosing_results is None else enclosing_results)
    try:
        yield
    finally:
        _scan_results.reset(token)


def cached_per_scope[Result](scan: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Cache `scan`, a function of one hashable argument, within each `directory_scan_scope`."""

    @wraps(scan)
    def scan_with_cache(argument: Hashable) -> Result:
        results = _scan_results.get()
        if results is None:
            return scan(argument)
        key = scan, argument
        if key not in results:
            results[key] = scan(argument)
        return results[key]

    return scan_with_cache
