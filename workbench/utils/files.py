"""Paths of package resources and of the cache, and atomic file writes."""

import errno
import os
import shutil
import stat
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

lazy import platformdirs

from workbench.errors import WorkbenchError

PathLike = str | os.PathLike[str]

TEMPORARY_PREFIX = ".workbench-"
_TEMPORARY_PATTERN = f"{TEMPORARY_PREFIX}{'[0-9a-f]' * 32}*"
_MAX_TEMPORARY_AGE_S = 3600


def get_resource_path(name: str) -> Path:
    """Return the path of a file or directory that ships with the package, such as ``data/demo``.

    Resources are inside the package directory in a wheel, and next to it in a checkout.
    """
    package_directory = Path(__file__).parents[1]
    if (package_directory / name).exists():
        return package_directory / name
    return package_directory.parent / name


def list_default_backgrounds() -> list[Path]:
    """Return the files of the background models that ship with the package."""
    return sorted(get_resource_path("data/backgrounds").glob("*.npz"))


def get_cache_directory() -> Path:
    """Return ``WORKBENCH_CACHE``, or the user's cache directory. It is always safe to delete."""
    directory = os.environ.get("WORKBENCH_CACHE")
    return Path(directory or platformdirs.user_cache_dir("voice-face-workbench")).expanduser()


def get_file_identity(path: PathLike) -> tuple[int, int] | str:
    """Return a value that is equal for all names of a file: links, ``~`` and letter case."""
    real_path = Path(os.path.realpath(Path(path).expanduser()))
    try:
        status = real_path.stat()
    except OSError:
        return os.path.normcase(real_path)
    return status.st_dev, status.st_ino


def make_temporary_name() -> str:
    """Return a unique hidden name that `remove_stale_temporary_files` recognises."""
    return TEMPORARY_PREFIX + uuid.uuid4().hex


def remove_stale_temporary_files(directory: Path) -> None:
    """Delete the temporary files and directories that a killed process left in `directory`."""
    cutoff = time.time() - _MAX_TEMPORARY_AGE_S
    for path in directory.glob(_TEMPORARY_PATTERN):
        with suppress(OSError):  # another process removed it, or another user owns it
            if any(item.lstat().st_mtime >= cutoff for item in (path, *path.rglob("*"))):
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


# Listing a large directory for every write would take quadratic time.
_remove_stale_temporary_files_once = lru_cache(remove_stale_temporary_files)


def _copy_permissions(status: os.stat_result, path: Path) -> None:
    """Copy the mode in `status` to `path`, and the group and owner if that is permitted."""
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, -1, status.st_gid)
            os.chown(path, status.st_uid, -1)
        if path.stat().st_gid != status.st_gid:  # another group gets only what all users had
            mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(PermissionError):  # FAT and some network file systems have no modes
        path.chmod(mode)


@contextmanager
def _replace_file(target: Path, temporary_name: str, *, private: bool) -> Iterator[Path]:
    target = Path(os.path.realpath(target, strict=os.path.ALLOW_MISSING))
    status = target.stat() if target.exists() else None
    if status and not os.access(target, os.W_OK):  # renaming would ignore the write protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_stale_temporary_files_once(target.parent)
    temporary_path = target.with_name(temporary_name)
    temporary_path.touch(0o600 if private or status else 0o666, exist_ok=False)
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file)  # network file systems report a full disk only here
        if status:
            _copy_permissions(status, temporary_path)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def _copy_to_stream(target: Path, temporary_name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, temporary_name)
        yield temporary_path
        with temporary_path.open("rb") as source, target.open("wb") as stream:
            shutil.copyfileobj(source, stream)


@contextmanager
def atomic_write(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`, which replaces `path` once it is complete.

    An existing file keeps its permissions, a symbolic link is followed, and a pipe or a device is
    written to. A new file gets mode 0600 if `private`, and otherwise follows the umask.

    The caller's writer must raise `OSError` on failure. `numpy.save` to a file does not.
    """
    target = Path(path).expanduser()
    temporary_name = make_temporary_name() + "".join(target.suffixes[-2:])
    try:
        if target.exists() and not target.is_file():
            writer = _copy_to_stream(target, temporary_name)
        else:
            writer = _replace_file(target, temporary_name, private=private)
        with writer as temporary_path:
            yield temporary_path
    except OSError as error:
        raise WorkbenchError(f"{target}: cannot write: {error.strerror or error}") from error


def iter_numbered_paths(path: Path) -> Iterator[Path]:
    """Yield `path` and then its numbered variants: ``fused.csv``, ``fused-2.csv``, and so on."""
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def write_to_unused_path(candidate_paths: Iterator[Path], write: Callable[[Path], object]) -> Path:
    """Call `write` on the first of `candidate_paths` that does not exist, and return that path.

    The file is created exclusively, so concurrent processes never select the same path.
    """
    for path in candidate_paths:
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        except OSError as error:
            raise WorkbenchError(f"{path}: cannot write: {error.strerror}") from None
        try:
            write(path)
        except BaseException:
            path.unlink()
            raise
        return path
    raise WorkbenchError("cannot create a new file: all candidate_paths already exist")
