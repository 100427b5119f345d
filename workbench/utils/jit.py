"""`numba.njit` with a disk cache that detects edits to other files and needs no writable home.

numba checks only the file that defines a cached kernel, although the machine code includes the
kernels and constants of other files. It also raises on import if no cache directory is writable.
Neither has a public hook, so this module extends `numba.core.caching`.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numba
from numba.core import caching

_KERNEL_PACKAGES = ("features", "models")


def _hash_kernel_sources() -> str:
    root = Path(__file__).parents[1]
    paths = [path for name in _KERNEL_PACKAGES for path in sorted((root / name).rglob("*.py"))]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()


# Computed on import: the files may be edited later, while the process runs the old code.
_SOURCE_DIGEST = _hash_kernel_sources()


class _KernelCache(caching.FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), _SOURCE_DIGEST


@cache
def _get_temporary_directory() -> TemporaryDirectory[str]:
    """Return a private directory that is deleted when the process exits."""
    return TemporaryDirectory(prefix="workbench-numba-")


class _TemporaryCacheLocator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        subpath = self.get_suitable_cache_subpath(self._py_file)
        return str(Path(_get_temporary_directory().name, subpath))


# numba tries it last. It is registered for the process, since librosa has cached kernels too.
caching.CacheImpl._locator_classes.append(_TemporaryCacheLocator)


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like ``numba.njit(cache=True, **options)``, for `_KERNEL_PACKAGES`."""

    def compile_kernel(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(**options)(function)
        with suppress(RuntimeError):  # not even a temporary directory is writable
            dispatcher._cache = _KernelCache(function)
        return dispatcher

    return compile_kernel
