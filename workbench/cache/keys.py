"""Cache keys. A key covers everything that the cached result depends on.

- In memory, `make_memory_key` identifies a file by its path, size and timestamps.
- On disk, `compute_digest` identifies a file by its name and content, and `make_disk_key` adds the
  package's source code and the library versions.
"""

import hashlib
from collections.abc import Hashable
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any
lazy from importlib import metadata

import numpy as np

from workbench.cache.scan_scope import cached_per_scope
from workbench.errors import WorkbenchError
from workbench.utils.files import list_default_backgrounds

# Top-level packages and modules that no expert imports. Editing them cannot change a score.
DOWNSTREAM_PACKAGES = frozenset(
    {
        "__main__",
        "cli",
        "explore",
        "fusion",
        "html_report",
        "metrics",
        "papers",
        "plots",
        "scores",
        "verification",
    }
)
_LIBRARY_NAMES = (
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "soxr",
    "av",
    "pillow",
    "pillow-heif",
    "opencv-contrib-python-headless",
    "opencv-contrib-python",
    "pocketsphinx",
)
_MAX_FILE_DIGEST_COUNT = 1 << 20

# `Condition` cannot be imported here, because its module imports this one.
_CONDITION_CLASS_NAME = "workbench.corpora.conditions.condition.Condition"
# Saved score tables record digests that include this earlier name of the class, so it is fixed.
_CONDITION_DIGEST_NAME = "workbench.corpora.condition.Condition"


class UncacheableError(Exception):
    """A key includes user-defined code, whose result may depend on any state."""


def _hash_modules() -> dict[str, str]:
    """Return the SHA-256 of each source file, by its module name relative to the package."""
    package_directory = Path(__file__).parents[1]
    digests = {}
    for path in sorted(package_directory.rglob("*.py")):
        module_name = ".".join(path.relative_to(package_directory).with_suffix("").parts)
        digests[module_name] = hashlib.sha256(path.read_bytes()).hexdigest()
    return digests


# Computed on import: the files may be edited later, while the process runs the old code.
MODULE_DIGESTS = _hash_modules()


def make_memory_key(value: Any) -> Hashable:
    """Return a hashable key for `value` that changes when a file that it refers to is modified."""
    if isinstance(value, Path):
        try:
            status = value.stat()
        except OSError:
            return value
        return value, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if isinstance(value, tuple):
        return tuple(map(make_memory_key, value))
    if hasattr(value, "_sources"):
        return getattr(value, "_identity", value), make_memory_key(value._sources)
    return value


@lru_cache(_MAX_FILE_DIGEST_COUNT)
def _hash_file(path: Path, memory_key: Hashable) -> str:
    """Return the SHA-256 of a file's content. `memory_key` only invalidates the cached result."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from None


def hash_file(path: Path) -> str:
    """Return the SHA-256 of a file's content, which is cached until the file changes."""
    return _hash_file(path, make_memory_key(path))


def clear_file_digests() -> None:
    """Discard the cached digests of file contents."""
    _hash_file.cache_clear()


@cached_per_scope
def _canonicalise_condition_files(condition: Any) -> Any:
    return _canonicalise(condition.files)


def _canonicalise_dataclass(instance: Any, class_name: str) -> Any:
    field_values = [
        getattr(instance, field.name)
        for field in fields(instance)
        if getattr(instance, field.name) is not None or not field.metadata.get("omit_if_none")
    ]
    if class_name == _CONDITION_CLASS_NAME:
        files = _canonicalise_condition_files(instance)
        return _CONDITION_DIGEST_NAME, _canonicalise(field_values), files
    return class_name, _canonicalise(field_values), None


def _canonicalise(value: Any) -> Any:
    """Convert `value` to nested lists and tuples whose `repr` is the same in every process."""
    if value is None or isinstance(value, str | int | float | range | np.generic):
        return value
    if isinstance(value, Path):
        return value.name, hash_file(value)
    if isinstance(value, tuple | list):
        return [_canonicalise(item) for item in value]
    if isinstance(value, dict):
        return _canonicalise(list(value.items()))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    definition = value if isinstance(value, FunctionType) else type(value)
    qualified_name = f"{definition.__module__}.{definition.__qualname__}"
    # A name with "<" is a lambda or a local definition, which may capture any state.
    if qualified_name.startswith("workbench.") and "<" not in qualified_name:
        if isinstance(value, FunctionType):
            return qualified_name
        if is_dataclass(value):
            return _canonicalise_dataclass(value, qualified_name)
    raise UncacheableError(f"cannot derive a cache key from {qualified_name}")


def compute_digest(*values: object) -> str:
    """Return the SHA-256 of `values`. Raise `UncacheableError` if they include user code."""
    return hashlib.sha256(repr(_canonicalise(values)).encode()).hexdigest()


@cache
def _get_library_versions() -> list[str]:
    return [
        distribution.version
        for name in _LIBRARY_NAMES
        for distribution in metadata.distributions(name=name)
    ]


def make_disk_key(*values: object, downstream: bool = False) -> str:
    """Return the digest of `values`, the package's code and models, and the library versions.

    The code of `DOWNSTREAM_PACKAGES` is included only if `downstream` is true.
    """
    code_digests = "".join(
        digest
        for module_name, digest in MODULE_DIGESTS.items()
        if downstream or module_name.partition(".")[0] not in DOWNSTREAM_PACKAGES
    )
    return compute_digest(values, code_digests, list_default_backgrounds(), _get_library_versions())
