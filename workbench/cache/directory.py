"""The files of the disk cache: their names, their sizes and their eviction.

``WORKBENCH_CACHE`` may name a directory that contains other files too. Those are never modified.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from workbench.errors import WorkbenchError
from workbench.utils.files import (
    TEMPORARY_PREFIX,
    get_cache_directory,
    remove_stale_temporary_files,
)

Category = Literal["scores", "tracks", "embeddings"]

MAX_BYTES = 1 << 30
MAX_AGE_DAYS = 90

_SECONDS_PER_DAY = 86400
_KEY_PATTERN = "[0-9a-f]{64}"
# Earlier releases' files. They contain biometric data: face crops and embeddings.
_OBSOLETE_PATTERNS = (
    rf"{_KEY_PATTERN}\.npz",
    rf"(embeddings-)?{_KEY_PATTERN}\.sqlite(-journal)?",
    r"\.[0-9a-f]{32}\.npz",
)
_PATTERNS_BY_CATEGORY = {
    **{category: rf"{category}-{_KEY_PATTERN}\.npz" for category in get_args(Category)},
    "temporary": rf"{re.escape(TEMPORARY_PREFIX)}[0-9a-f]{{32}}\.npz",
    "obsolete": "|".join(_OBSOLETE_PATTERNS),
}
_FILE_NAME_PATTERN = re.compile(
    "|".join(f"(?P<{category}>{pattern})" for category, pattern in _PATTERNS_BY_CATEGORY.items())
)


class CacheFile(NamedTuple):
    """A file in the cache directory. `last_used` is a POSIX timestamp."""

    path: Path
    category: str
    byte_count: int
    last_used: float


def get_entry_path(category: Category, key: str) -> Path:
    """Return the path of an entry, whether or not it exists."""
    return get_cache_directory() / f"{category}-{key}.npz"


def create_directory() -> None:
    """Create the cache directory, accessible to its owner only, unless it exists."""
    get_cache_directory().mkdir(0o700, parents=True, exist_ok=True)


def _match_file_names(directory: Path) -> list[re.Match[str]]:
    """Return a match for each cache file in `directory`. Its `lastgroup` is the category."""
    try:
        names = os.listdir(directory)  # noqa: PTH208
    except FileNotFoundError:
        return []
    except OSError as error:
        raise WorkbenchError(f"{directory}: cannot be read: {error.strerror}") from None
    return list(filter(None, map(_FILE_NAME_PATTERN.fullmatch, names)))


def list_keys(category: Category) -> list[str]:
    """Return the keys of the entries in `category`. An unreadable directory has none."""
    try:
        matches = _match_file_names(get_cache_directory())
    except WorkbenchError:
        return []
    names = (match.string for match in matches if match.lastgroup == category)
    return [name.removeprefix(f"{category}-").removesuffix(".npz") for name in names]


def list_files() -> list[CacheFile]:
    """Return the files that the workbench wrote, most recently used first."""
    directory = get_cache_directory()
    files = []
    for match in _match_file_names(directory):
        path = directory / match.string
        with suppress(FileNotFoundError):  # another process deleted it
            status = path.lstat()
            category = str(match.lastgroup)
            files.append(
                CacheFile(path, category, byte_count=status.st_size, last_used=status.st_mtime)
            )
    return sorted(files, key=lambda file: file.last_used, reverse=True)


def evict_files() -> None:
    """Delete obsolete files, stale temporary files, and entries beyond the age and size limits."""
    remove_stale_temporary_files(get_cache_directory())
    try:
        files = list_files()
    except WorkbenchError:  # an unusable cache must not fail a run
        return
    cutoff = time.time() - MAX_AGE_DAYS * _SECONDS_PER_DAY
    byte_count = 0
    for file in files:
        if file.category == "temporary":  # another process is writing it
            continue
        if file.category != "obsolete":
            byte_count += file.byte_count
        if file.category == "obsolete" or byte_count > MAX_BYTES or file.last_used < cutoff:
            with suppress(OSError):
                file.path.unlink()


def delete_files() -> list[CacheFile]:
    """Delete all files of `list_files`, and return them."""
    files = list_files()
    for file in files:
        try:
            file.path.unlink(missing_ok=True)
        except OSError as error:
            raise WorkbenchError(f"{file.path}: cannot be deleted: {error.strerror}") from None
    return files
