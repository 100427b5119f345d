"""The disk store: one ``.npz`` file of named arrays per key.

An entry is written atomically and has a checksum, so processes can share the directory and a
corrupt entry is a cache miss. Entries contain scores, face coordinates and embeddings, never pixels
or audio. `keys` derives their keys, and `directory` names and evicts their files.
"""

import os
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from typing import Any

import numpy as np

from workbench.cache import directory, keys
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.utils.files import atomic_write, get_cache_directory

Entry = dict[str, np.ndarray]

_EVICTION_INTERVAL = 2000  # in stored entries, so that a long run also stays near the size limit
_MANIFEST_NAME = "contents"  # an array of the entry's key, followed by the names of its arrays
_READ_ERRORS = (
    OSError,
    ValueError,
    KeyError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)

_store_counter = count(1)
_is_enabled = ContextVar("is_disk_cache_enabled", default=False)


@contextmanager
def _open_entry(category: directory.Category, key: str) -> Iterator[tuple[Any, list[str]]]:
    """Yield an entry's archive and array names. Raise one of `_READ_ERRORS` if it is invalid."""
    path = directory.get_entry_path(category, key)
    with path.open("rb") as file, np.load(file) as archive:
        names = [name for name in archive.files if name != _MANIFEST_NAME]
        if archive[_MANIFEST_NAME].tolist() != [key, *names]:
            raise ValueError(f"{path}: the manifest does not match the key and the array names")
        yield archive, names


def read_array_names(key: str, *, category: directory.Category) -> list[str] | None:
    """Return the names of an entry's arrays, or None if the entry is missing or corrupt."""
    try:
        with _open_entry(category, key) as (_, names):
            return names
    except _READ_ERRORS:
        return None


def load_entry(
    key: str, *, category: directory.Category = "scores", names: Iterable[str] | None = None
) -> Entry | None:
    """Return an entry and mark it as used, or return None if it is missing or corrupt.

    If `names` is given, only those arrays are read.
    """
    try:
        with _open_entry(category, key) as (archive, all_names):
            entry = {name: archive[name] for name in (all_names if names is None else names)}
    except _READ_ERRORS:
        return None
    with suppress(OSError):
        os.utime(directory.get_entry_path(category, key))
    return entry


def store_entry(key: str, entry: Entry, *, category: directory.Category = "scores") -> None:
    """Write `entry` atomically with mode 0600. Warn if the cache directory is not writable."""
    if next(_store_counter) % _EVICTION_INTERVAL == 0:
        directory.evict_files()
    arrays: dict[str, Any] = {_MANIFEST_NAME: np.array([key, *entry]), **entry}
    try:
        directory.create_directory()
        with atomic_write(directory.get_entry_path(category, key), private=True) as temporary_path:
            np.savez(temporary_path, **arrays)
    except OSError, WorkbenchError:
        message = (
            f"{get_cache_directory()}: cannot write to the cache directory, so results are not "
            "cached; set WORKBENCH_CACHE to a writable directory"
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=1)


def is_enabled() -> bool:
    """Return whether face tracks and embeddings may be cached on disk. The default is False."""
    return _is_enabled.get()


@contextmanager
def set_enabled(enabled: bool) -> Iterator[None]:
    """Set the result of `is_enabled` within a block, overriding any enclosing block."""
    token = _is_enabled.set(enabled)
    try:
        yield
    finally:
        _is_enabled.reset(token)


@contextmanager
def enable_disk_cache() -> Iterator[None]:
    """Enable the disk cache within a block, and evict old files when the outermost block ends."""
    try:
        with set_enabled(True):
            yield
    finally:
        if not is_enabled():
            directory.evict_files()


def load_or_compute(
    category: directory.Category, key_values: object, compute: Callable[[], Entry]
) -> Entry:
    """Return ``compute()``, through the disk cache if it is enabled.

    `key_values` must determine the result. If they include user-defined code, nothing is cached.
    """
    key = None
    if is_enabled():
        with suppress(keys.UncacheableError):
            key = keys.make_disk_key(key_values)
    if key is None:
        return compute()
    entry = load_entry(key, category=category)
    if entry is None:
        entry = compute()
        store_entry(key, entry, category=category)
    return entry
