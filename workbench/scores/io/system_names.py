"""Name systems after their column, file or keyword, and pair the names of two sets of files."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.scores.io.conventions import rename_provenance_systems
from workbench.scores.io.measures import is_generic_score_name
from workbench.scores.io.score_file import ScoreFile
from workbench.scores.scores import Scores
from workbench.scores.table import RESERVED_COLUMNS
from workbench.tables.cells import normalise_name
from workbench.tables.text_table import DATAFRAME_NAME

type Aliases = Mapping[str, Sequence[str]]  # a system's name -> its other names

_PARTITION_TOKEN = re.compile(
    r"(?<![a-z])(dev(el(opment)?)?|train(ing)?|val(id(ation)?)?|eval(uation)?|test(ing)?|new|"
    r"scores?)(?![a-z])"
)


def rename_measures(scores: Scores, names: Mapping[str, str]) -> Scores:
    """Rename systems and qualities. Another column that has one of the new names is dropped."""
    overwritten = [name for name in names.values() if name in scores.table and name not in names]
    scores = scores.only(*(name for name in scores.systems if name not in overwritten))
    return replace(
        scores,
        table=scores.table.drop(columns=overwritten, errors="ignore").rename(columns=names),
        systems=tuple(names.get(name, name) for name in scores.systems),
        qualities=tuple(
            names.get(name, name) for name in scores.qualities if name not in overwritten
        ),
        provenance=rename_provenance_systems(scores.provenance, names),
    )


def _rename_file_measures(file: ScoreFile, names: Mapping[str, str]) -> ScoreFile:
    columns = {names.get(name, name): column for name, column in file.measure_columns.items()}
    scores = rename_measures(file.scores, names)
    return replace(file, scores=scores, measure_columns=frozendict(columns))


def split_by_system(file: ScoreFile) -> list[ScoreFile]:
    """Split a table with a ``system`` column into one file per system."""
    if "system" not in file.column_map.roles:
        return [file]
    system_files = []
    for values, scores in file.scores.group_by("system"):
        system = str(values["system"])
        names = {name: f"{system} {name}" for name in scores.systems + scores.qualities}
        if len(scores.systems) == 1 and system not in RESERVED_COLUMNS:
            names[scores.systems[0]] = system
        system_files.append(
            _rename_file_measures(replace(file, scores=scores.without("system")), names)
        )
    return system_files


def get_file_stems(source_names: Sequence[str]) -> list[str]:
    """Return each file's name without suffixes, after as many directories as make it distinct."""
    paths = [Path("score" if name == DATAFRAME_NAME else name) for name in source_names]
    components = [(*path.parent.parts, Path(path.name.removesuffix(".gz")).stem) for path in paths]
    for depth in range(1, max(map(len, components)) + 1):
        stems = ["/".join(path_components[-depth:]) for path_components in components]
        if len(set(stems)) == len(set(paths)):
            return stems
    return [str(path) for path in paths]


def _count_measure_names(files: Sequence[ScoreFile]) -> Counter[str]:
    return Counter(name for file in files for name in file.scores.systems + file.scores.qualities)


def assign_system_names(files: Sequence[ScoreFile]) -> list[ScoreFile]:
    """Name a file's only system after its keyword or file, and prefix names that files share."""
    name_counts = _count_measure_names(files)
    score_files = [file for file in files if not file.is_key]
    stems = dict(zip(files, get_file_stems([file.source_name for file in files]), strict=True))
    if score_files:  # a key's name must not lengthen those of the systems
        names = [file.source_name for file in score_files]
        stems |= dict(zip(score_files, get_file_stems(names), strict=True))
    renamed_files = []
    for file in files:
        scores = file.scores
        prefix = file.keyword or stems[file]
        duplicate_names = [
            name for name in scores.systems + scores.qualities if name_counts[name] > 1
        ]
        new_names = {name: f"{prefix} {name}" for name in duplicate_names}
        if len(scores.systems) == 1:
            (system,) = scores.systems
            is_only_system_of_source = (
                sum(other_file.column_map is file.column_map for other_file in files) == 1
            )
            is_generic = is_generic_score_name(system) and not file.is_saved
            if system in duplicate_names or (
                is_only_system_of_source and (file.keyword or is_generic)
            ):
                is_taken = prefix in RESERVED_COLUMNS or (
                    prefix != system and prefix in scores.table
                )
                new_names[system] = f"{prefix} score" if is_taken else prefix
        renamed_files.append(_rename_file_measures(file, new_names))
    for name, count in _count_measure_names(renamed_files).items():
        if count > 1:
            raise WorkbenchError(f"two inputs have a system named {name!r}; name them differently")
    return renamed_files


def get_aliases(files: Sequence[ScoreFile]) -> dict[str, list[str]]:
    """Return the other names of each file's only system: its file's, and its column's if unique."""
    stems = get_file_stems([file.source_name for file in files])
    header_counts = Counter(name for file in files for name in file.source_table.header)
    aliases = {}
    for file, stem in zip(files, stems, strict=True):
        if len(file.scores.systems) == 1 and "system" not in file.column_map.roles:
            (system,) = file.scores.systems
            header_name = file.get_header_name(system)
            aliases[system] = [stem, header_name] if header_counts[header_name] == 1 else [stem]
    return aliases


def _remove_partition_tokens(name: str) -> str:
    """Reduce names such as ``face-dev`` and ``eval/face`` to ``face``."""
    return normalise_name(_PARTITION_TOKEN.sub("", name.lower()))


def pair_names(
    expected: Sequence[str],
    available: Sequence[str],
    expected_aliases: Aliases = frozendict(),
    available_aliases: Aliases = frozendict(),
    *,
    allow_only_pair: bool = True,
) -> dict[str, str] | None:
    """Map an `available` name to each `expected` one, or return None. Order is never used.

    Names are compared exactly, then without case and punctuation, then without words such as
    ``dev`` and ``eval``, and then together with their aliases. With `allow_only_pair`, the
    last two names are paired if one is just a word such as ``score``, or if they are the only
    ones and the available one comes from its file's name.
    """

    def get_alias_keys(name: str, aliases: Aliases) -> Collection[str]:
        names = [alias for alias in aliases.get(name, ()) if not is_generic_score_name(alias)]
        return set(map(_remove_partition_tokens, [name, *names])) - {""}

    comparisons: list[Callable[[str, Aliases], Collection[str]]] = [
        lambda name, _: {name},
        lambda name, _: {normalise_name(name)},
        lambda name, _: {_remove_partition_tokens(name)},
        get_alias_keys,
    ]
    pairs: dict[str, str] = {}
    for get_keys in comparisons:
        keys = {name: set(get_keys(name, available_aliases)) for name in available}
        candidates = {
            name: [
                candidate
                for candidate in available
                if candidate not in pairs
                and not keys[candidate].isdisjoint(get_keys(name, expected_aliases))
            ]
            for name in expected
            if name not in pairs.values()
        }
        match_counts = Counter(
            candidate for matches in candidates.values() for candidate in matches
        )
        for name, matches in candidates.items():
            if len(matches) == 1 and match_counts[matches[0]] == 1:
                pairs[matches[0]] = name
    unpaired = [name for name in expected if name not in pairs.values()]
    unused = [name for name in available if name not in pairs]
    if allow_only_pair and len(unpaired) == len(unused) == 1:
        is_unnamed = any(
            is_generic_score_name(name) or not _remove_partition_tokens(name)
            for name in unpaired + unused
        )
        is_file_name = unused[0] in available_aliases.get(unused[0], ())[:1]
        if is_unnamed or (is_file_name and len(expected) == 1):
            return pairs | {unused[0]: unpaired[0]}
    return None if unpaired else pairs
