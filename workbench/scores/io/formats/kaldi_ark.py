"""Kaldi's archives of vectors, binary or text, and the .scp files that point into them."""

import math
import mmap
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np

from workbench.errors import WorkbenchError
from workbench.tables import kaldi
from workbench.tables.reading import check_file

_KEY_PATTERN = re.compile(rb"\s*(\S{1,4096})[ \t]")
_BINARY_ARRAY_PATTERN = re.compile(rb"\0B([FD])(?:V \x04(....)|M \x04(....)\x04(....))", re.S)
_TEXT_ARRAY_PATTERN = re.compile(rb"\s*\[([^\]]*)\]")


def _memory_map_file(path: Path, stack: ExitStack) -> mmap.mmap:
    check_file(path)
    try:
        with path.open("rb") as file:
            return stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{path}: cannot read the file: {error}") from None


def _parse_array(archive: mmap.mmap, offset: int, location: str) -> tuple[np.ndarray, int]:
    """Return the vector or matrix at `offset`, and the offset of its end."""
    try:
        if match := _BINARY_ARRAY_PATTERN.match(archive, offset):
            shape = [int.from_bytes(size, "little") for size in match.groups()[1:] if size]
            dtype = np.dtype("<f4" if match[1] == b"F" else "<f8")
            end = match.end() + dtype.itemsize * math.prod(shape)
            return np.frombuffer(archive[match.end() : end], dtype).reshape(shape), end
        if match := _TEXT_ARRAY_PATTERN.match(archive, offset):
            rows = [row.split() for row in match[1].strip().splitlines()]
            return np.array(rows, np.float32), match.end()
    except ValueError, IndexError:
        raise WorkbenchError(f"{location}: the vector is corrupt or truncated") from None
    raise WorkbenchError(
        f"{location}: expected an uncompressed float vector or matrix; a pickle or a compressed "
        "matrix is not supported"
    )


def read_ark(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the key and the array of each entry of an archive."""
    with ExitStack() as stack:
        archive = _memory_map_file(path, stack)
        offset = 0
        while match := _KEY_PATTERN.match(archive, offset):
            key = match[1].decode("utf-8-sig", "replace")
            array, offset = _parse_array(archive, match.end(), f"{path}, key {key[:80]!r}")
            yield key, array
        if archive[offset : offset + 4096].strip():
            raise WorkbenchError(
                f"{path}, byte {offset}: expected a key and a vector, as in a Kaldi archive"
            )


def read_vector(path: Path) -> np.ndarray:
    """Read a file that holds one vector and no key, such as Kaldi's ``mean.vec``."""
    with ExitStack() as stack:
        archive = _memory_map_file(path, stack)
        vector, end = _parse_array(archive, 0, str(path))
        if archive[end : end + 4096].strip():
            raise WorkbenchError(f"{path}, byte {end}: expected one vector, got further data")
        return vector


def _split_offset(text: str) -> tuple[str, int]:
    """Split ``archive.ark:123`` into the path and the byte offset, which defaults to 0."""
    path, colon, offset = text.rpartition(":")
    return (path, int(offset)) if colon and offset.isdecimal() else (text, 0)


def read_scp(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the key of each line of an .scp file, and the array that the line refers to."""
    entries = [
        (location, key, *_split_offset(value)) for location, key, value in kaldi.read_entries(path)
    ]
    references = [(location, raw_path) for location, _, raw_path, _ in entries]
    archive_paths = kaldi.resolve_paths(references, path)
    with ExitStack() as stack:
        open_archive = cache(lambda raw_path: _memory_map_file(archive_paths[raw_path], stack))
        for location, key, raw_path, offset in entries:
            array, _ = _parse_array(open_archive(raw_path), offset, location)
            yield key, array
