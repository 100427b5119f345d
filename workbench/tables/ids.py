"""Match ids between two inputs: exactly, or else after one normalisation of all of them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.utils.suffixes import MEDIA_SUFFIXES

type Ids = Sequence[str] | pd.Index | pa.Array
type Transform = Callable[[pa.Array], pa.Array]

_SUFFIX_PATTERN = rf"(?i)(.)({'|'.join(map(re.escape, sorted({*MEDIA_SUFFIXES, '.npy'})))})$"
_PARTITION_NAME = re.compile(r"(?<![a-z])(train|dev|val|eval|test|enrol|probe|gallery)", re.I)


def to_arrow_strings(ids: Ids) -> pa.Array:
    array = ids if isinstance(ids, pa.Array) else pa.array(pd.Index(ids).astype(str))
    array = array.cast(pa.string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def remove_suffixes(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, _SUFFIX_PATTERN, r"\1")


def normalise_slashes(ids: pa.Array) -> pa.Array:
    return pc.replace_substring(ids, "\\", "/")


def _unify_separators(ids: pa.Array) -> pa.Array:
    for separator in "/\\_":
        ids = pc.replace_substring(ids, separator, "-")
    return ids


def _normalise_text(ids: pa.Array) -> pa.Array:
    """Remove differences in letter case, Unicode form and spacing. All id comparisons use this."""
    ids = pc.utf8_lower(pc.utf8_normalize(ids, "NFKC"))
    ids = pc.replace_substring(ids, "ς", "σ")  # the two lower-case forms of Σ
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(ids, r"\s+", " "))


def normalise_ids(ids: pa.Array) -> pa.Array:
    """Remove differences in letter case, Unicode form, spacing and number format (01, 1, 1.0)."""
    ids = _normalise_text(ids)
    is_scientific = pc.match_substring_regex(ids, r"^\d(\.\d+)?e\+\d\d?$")  # R's 1e+05
    if pc.any(is_scientific).as_py():
        integers = [f"{float(text):.0f}" for text in ids.filter(is_scientific).to_pylist()]
        ids = pc.replace_with_mask(ids, is_scientific, pa.array(integers))
    ids = pc.replace_substring_regex(ids, r"(\d)\.0+$", r"\1")
    return pc.replace_substring_regex(ids, r"(^|\D)0+(\d)", r"\1\2")


_TEXT_TRANSFORMS: dict[str, Transform] = {
    "file suffixes": remove_suffixes,
    "separators": _unify_separators,
    "letter case and zero padding": normalise_ids,
}


def find_common_root(ids: pa.Array) -> list[str]:
    """Return the leading directories that all `ids` have in common."""
    extremes = pc.min_max(normalise_slashes(ids)).as_py()
    first_directories = extremes["min"].split("/")[:-1]
    last_directories = extremes["max"].split("/")[:-1]
    pairs = zip(first_directories, last_directories, strict=False)
    return [name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def remove_leading_directories(ids: pa.Array, count: int) -> pa.Array:
    return pc.replace_substring_regex(normalise_slashes(ids), rf"^([^/]*/){{{count}}}(.*)$", r"\2")


def _keep_last_components(ids: pa.Array, count: int) -> pa.Array:
    pattern = rf"^.*/((?:[^/]*/){{{count - 1}}}[^/]*)$"
    return pc.replace_substring_regex(normalise_slashes(ids), pattern, r"\1")


def _get_depth_range(ids: pa.Array) -> tuple[int, int]:
    """Return the smallest and the largest number of path components."""
    counts = pc.min_max(pc.count_substring(normalise_slashes(ids), "/")).as_py()
    return 1 + counts["min"], 1 + counts["max"]


def _iter_directory_transforms(
    requested: pa.Array, available: pa.Array
) -> Iterator[tuple[Transform, Transform]]:
    """Yield the ways to remove leading directories, as one transform for each input."""
    roots = [find_common_root(ids) for ids in (requested, available)]
    counts = [(count, 0) for count in range(1, len(roots[0]) + 1)]
    counts += [(0, count) for count in range(1, len(roots[1]) + 1)]
    partitions = [set(_PARTITION_NAME.findall("/".join(root).lower())) for root in roots]
    # dev/001.wav and eval/001.wav are different recordings.
    if all(roots) and not (all(partitions) and partitions[0] != partitions[1]):
        counts.append((len(roots[0]), len(roots[1])))
    for requested_count, available_count in counts:
        yield (
            partial(remove_leading_directories, count=requested_count),
            partial(remove_leading_directories, count=available_count),
        )
    depth_pairs = list(zip(_get_depth_range(requested), _get_depth_range(available), strict=True))
    for depth in sorted({min(pair) for pair in depth_pairs if pair[0] != pair[1]}, reverse=True):
        truncate = partial(_keep_last_components, count=depth)
        yield truncate, truncate


@dataclass(frozen=True)
class IdMatch:
    """The result of `match_ids`.

    Attributes
    ----------
    indices : ndarray
        For each requested id, its index among the available ids, or -1.
    note : str
        The normalisation that was applied, with an example. Empty for an exact match.
    conflict : str
        Why a normalisation that matches more ids was rejected, if one was.
    """

    indices: np.ndarray
    note: str = ""
    conflict: str = ""


def _find_indices(requested: pa.Array, available: pa.Array) -> np.ndarray:
    return pc.index_in(requested, available).fill_null(-1).to_numpy().astype(np.int64)


def _find_collision(original: pa.Array, normalised: pa.Array) -> tuple[str, str] | None:
    """Return two ids that are equal only after normalisation, if there are any."""
    first_indices = _find_indices(normalised, normalised)
    duplicates = np.flatnonzero(first_indices != np.arange(len(normalised)))
    if not duplicates.size:
        return None
    return original[first_indices[duplicates[0]]].as_py(), original[duplicates[0]].as_py()


def _apply_transforms(ids: pa.Array, names: Iterable[str]) -> pa.Array:
    for name in names:
        ids = _TEXT_TRANSFORMS[name](ids)
    return ids


def _iter_normalisations(
    requested: pa.Array, available: pa.Array, exact_indices: np.ndarray, *, are_paths: bool
) -> Iterator[tuple[list[str], pa.Array, pa.Array]]:
    """Yield, strictest first, what each normalisation ignores and both normalised inputs."""
    transform_names = list(_TEXT_TRANSFORMS) if are_paths else list(_TEXT_TRANSFORMS)[-1:]
    is_unused = np.ones(len(available), bool)
    is_unused[exact_indices[exact_indices >= 0]] = False
    unmatched = (requested.filter(exact_indices < 0), available.filter(is_unused))

    def iter_directory_options() -> Iterator[tuple[list[str], Transform, Transform]]:
        yield [], to_arrow_strings, to_arrow_strings
        if are_paths:
            for transforms in _iter_directory_transforms(requested, available):
                yield ["leading directories"], *transforms

    for ignored, transform_requested, transform_available in iter_directory_options():
        # Skip the option if even all transforms together match nothing new.
        normalised_requested = _apply_transforms(transform_requested(unmatched[0]), transform_names)
        normalised_available = _apply_transforms(transform_available(unmatched[1]), transform_names)
        if not pc.any(pc.is_in(normalised_requested, normalised_available)).as_py():
            continue
        inputs = (transform_requested(requested), transform_available(available))
        for count in range(0 if ignored else 1, len(transform_names) + 1):
            for subset in combinations(transform_names, count):
                yield (
                    [*ignored, *subset],
                    _apply_transforms(inputs[0], subset),
                    _apply_transforms(inputs[1], subset),
                )


def match_ids(requested_ids: Ids, available_ids: Ids, *, are_paths: bool = True) -> IdMatch:
    """Match two lists of distinct ids.

    If exact matching leaves ids unmatched in both lists, the strictest normalisation that matches
    the most is applied to all ids. It is accepted only if it keeps the ids of each list distinct.
    Suffixes, separators and directories are normalised only if the ids `are_paths`.
    """
    requested = to_arrow_strings(requested_ids)
    available = to_arrow_strings(available_ids)
    exact_indices = _find_indices(requested, available)
    indices = exact_indices
    note = ""
    conflict = ""
    conflict_count = 0
    max_count = min(len(requested), len(available))
    if np.sum(exact_indices >= 0) == max_count:
        return IdMatch(exact_indices)
    normalisations = _iter_normalisations(requested, available, exact_indices, are_paths=are_paths)
    for ignored, normalised_requested, normalised_available in normalisations:
        candidate_indices = _find_indices(normalised_requested, normalised_available)
        match_count = int(np.sum(candidate_indices >= 0))
        if match_count <= np.sum(indices >= 0):
            continue
        description = " and ".join(ignored)
        collision = _find_collision(requested, normalised_requested)
        collision = collision or _find_collision(available, normalised_available)
        if collision is None:
            example_index = int(
                np.argmax((candidate_indices >= 0) & (candidate_indices != exact_indices))
            )
            indices = candidate_indices
            note = (
                f"ids are matched ignoring {description}: {requested[example_index].as_py()!r} is "
                f"{available[candidate_indices[example_index]].as_py()!r}"
            )
            if match_count == max_count:
                break
        elif match_count > conflict_count:
            conflict_count = match_count
            conflict = f"ignoring {description} would merge {collision[0]!r} and {collision[1]!r}"
    if conflict_count <= np.sum(indices >= 0):
        conflict = ""
    return IdMatch(indices, note, conflict)


def compare_ids(
    first: pd.Categorical, second: pd.Categorical, transform: Transform | None = None
) -> np.ndarray:
    """Return a mask of the rows in which both columns hold the same id after `transform`."""
    first_ids = to_arrow_strings(first.categories)
    second_ids = to_arrow_strings(second.categories)
    first_indices = np.arange(len(first_ids))
    if transform:
        first_ids = transform(first_ids)
        second_ids = transform(second_ids)
        first_indices = _find_indices(first_ids, first_ids)
    # A missing id has the code -1, and so takes the appended value, which matches nothing.
    first_codes = np.append(first_indices, -2).astype(np.int32)
    second_codes = np.append(_find_indices(second_ids, first_ids), -1).astype(np.int32)
    return first_codes[first.codes] == second_codes[second.codes]


def map_to_common_spelling(values: Iterable[str]) -> dict[str, str]:
    """Map each value to its most frequent spelling within one column, as in ``ANN`` to ``Ann``.

    Unlike in `normalise_ids`, zeros are significant: no second list can reveal a false merge, and
    the values may be measurements such as 1.05 and 1.5.
    """
    values_by_frequency = [value for value, _ in Counter(values).most_common()]
    keys = _normalise_text(pa.array(values_by_frequency, pa.string())).to_pylist()
    spelling_by_key: dict[str, str] = {}
    spellings = {}
    for value, key in zip(values_by_frequency, keys, strict=True):
        spellings[value] = spelling_by_key.setdefault(key.removesuffix(".0").rstrip("."), value)
    return spellings
