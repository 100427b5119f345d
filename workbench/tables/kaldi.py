"""Kaldi's key-value lists, and the paths in .scp files. A command in one is never run."""

import filecmp
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.tables.reading import read_lines


def read_entries(path: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the location, the key and the value of each line."""
    keys: set[str] = set()
    for line_number, line in read_lines(path):
        location = f"{path}, line {line_number}"
        key, *value = line.split(maxsplit=1)
        if key in keys:
            raise WorkbenchError(f"{location}: {key} is listed twice; expected unique keys")
        keys.add(key)
        yield location, key, "".join(value)


def _list_candidates(paths: list[Path], scp_path: Path) -> list[list[Path]]:
    """Return the candidate resolutions of `paths`: one per base directory, and by file name."""
    directory = scp_path.resolve().parent
    has_relative_path = not all(path.is_absolute() for path in paths)
    base_directories = [directory]
    if has_relative_path:
        base_directories = [Path.cwd(), directory, *directory.parents]
    candidates = [[base / path for path in paths] for base in dict.fromkeys(base_directories)]
    if len({path.name for path in paths}) == len(set(paths)):
        candidates.append([directory / path.name for path in paths])
    return candidates


def resolve_paths(entries: Iterable[tuple[str, str]], scp_path: Path) -> dict[str, Path]:
    """Resolve the paths of an .scp file, whose `entries` are pairs of a location and a path.

    All are resolved from the same base directory: the working directory, the directory of
    `scp_path`, or an ancestor of that. It is an error if two base directories resolve a path to
    files with different contents.
    """
    locations: dict[str, str] = {}
    for location, raw_path in entries:
        locations.setdefault(raw_path, location)
        if raw_path.endswith("|") or raw_path.startswith("|"):
            raise WorkbenchError(
                f"{location}: this is a command, which is never run; expected a file path, got "
                f"{raw_path[:60]!r}"
            )
    raw_paths = list(locations)
    paths = [Path(raw_path.replace("\\", "/")) for raw_path in raw_paths]
    candidates = _list_candidates(paths, scp_path)
    valid_candidates = [candidate for candidate in candidates if all(map(Path.is_file, candidate))]
    if not valid_candidates:
        exists_masks = [list(map(Path.is_file, candidate)) for candidate in candidates]
        missing_path = raw_paths[max(exists_masks, key=sum).index(False)]
        raise WorkbenchError(f"{locations[missing_path]}: {missing_path}: no such file")
    resolved_paths = dict(zip(raw_paths, valid_candidates[0], strict=True))
    for candidate in valid_candidates[1:]:
        for (raw_path, path), other_path in zip(resolved_paths.items(), candidate, strict=True):
            if not path.samefile(other_path) and not filecmp.cmp(path, other_path, shallow=False):
                raise WorkbenchError(
                    f"{locations[raw_path]}: {raw_path} may be {path} or {other_path}; run from "
                    "the directory that the paths are relative to, or correct them in the .scp file"
                )
    return {raw_path: path.resolve() for raw_path, path in resolved_paths.items()}
