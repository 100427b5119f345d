"""Load score files into one joined table, for evaluating, fitting and applying rules."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.scores.io import labelling, labels, measures, trial_schema
from workbench.scores.io.array_sources import is_array_source
from workbench.scores.io.joining import JoinResult, join_files
from workbench.scores.io.score_file import ScoreFile, Source, read_score_file
from workbench.scores.io.system_names import assign_system_names, get_aliases, split_by_system
from workbench.scores.outliers import find_leaking_qualities
from workbench.scores.scores import Scores
from workbench.scores.table import check_system_name
from workbench.tables.cells import normalise_name
from workbench.tables.options import ReadOptions, Suggestion, TableOptions
from workbench.utils.arrays import as_list

type Sources = Source | Sequence[Source] | Mapping[str, Source] | None
type NamedSource = tuple[str, Source]  # the keyword is empty if there is none


def flatten_sources(sources: Any) -> list[NamedSource]:
    """List the sources in nested lists and mappings, each with its keyword."""
    if isinstance(sources, Mapping):
        for name in sources:
            check_system_name(name)
        return list(sources.items())
    if isinstance(sources, list | tuple) and not is_array_source(sources):
        return [pair for source in sources for pair in flatten_sources(source)]
    return [] if sources is None else [("", sources)]


def add_measure_columns(
    columns: Mapping[Any, Any] | None, systems: Any, qualities: Any
) -> Mapping[Any, Any] | None:
    """Return the `columns` option with `systems` and `qualities` as its roles score and quality."""
    if not isinstance(columns, Mapping | None):
        return columns  # rejected with the other options
    roles = {"score": as_list(systems), "quality": as_list(qualities)}
    return {**(columns or {}), **{role: names for role, names in roles.items() if names}}


@dataclass(frozen=True)
class LoadedScores:
    """The joined scores, with the files that they were read from."""

    scores: Scores
    files: list[ScoreFile]
    join_result: JoinResult

    @property
    def aliases(self) -> dict[str, list[str]]:
        return get_aliases([file for file in self.files if not file.is_key])

    @property
    def source_names(self) -> str:
        return " and ".join(
            dict.fromkeys(file.source_name for file in self.files if not file.is_key)
        )

    @property
    def unverified_systems(self) -> dict[str, str]:
        """The file of each system whose polarity is not recorded."""
        files = [file for file in self.files if not file.is_saved]
        return {system: file.source_name for file in files for system in file.scores.systems}


def _check_columns_exist(files: Sequence[ScoreFile], options: ReadOptions) -> None:
    """Require each column that an option names, without a file, to be in some file."""
    saved_names = {normalise_name(name) for file in files if file.is_saved for name in file.table}
    for role in trial_schema.ROLE_NAMES:
        for name in options.default_columns.get(role, ()):
            is_used = any(
                role in file.column_map.declared_roles and file.source_table.find_columns(name)
                for file in files
            )
            if not is_used and normalise_name(name) not in saved_names:
                first_file = files[0]
                columns = (
                    ", ".join(first_file.table)
                    if first_file.is_saved
                    else first_file.source_table.describe_header()
                )
                raise WorkbenchError(
                    f"{first_file.source_name}: no column is named {name!r}; {columns}"
                )


def _is_role_inferred(file: ScoreFile, role: str) -> bool:
    """Return whether the columns of `role` were selected from a header by elimination."""
    column_map = file.column_map
    is_declared = role in column_map.declared_roles or column_map.format_name
    return not (is_declared or file.is_saved or file.is_matrix)


def _find_label_leaks(files: Sequence[ScoreFile], joined: Scores) -> dict[str, str]:
    """Return the inferred systems and qualities that reveal the labels, with the reason."""
    leaking_qualities = find_leaking_qualities(joined)
    leaks: dict[str, str] = {}
    for file in files:
        if _is_role_inferred(file, "score") and len(file.scores.systems) > 1:
            label_copies = [
                system
                for system in file.scores.systems
                if measures.is_copy_of_label(joined, system)
            ]
            leaks |= dict.fromkeys(
                label_copies[: len(file.scores.systems) - 1], "a copy of the label"
            )
        if _is_role_inferred(file, "quality"):
            leaking_names = [name for name in file.scores.qualities if name in leaking_qualities]
            leaks |= dict.fromkeys(leaking_names, "reveals the label")
    return leaks


def _drop_measures(file: ScoreFile, named_file: ScoreFile, reasons: Mapping[str, str]) -> ScoreFile:
    """Drop from `file` the measures that have a reason under their names in `named_file`."""
    scores = file.scores
    final_names = named_file.scores.systems + named_file.scores.qualities
    for name, final_name in zip(scores.systems + scores.qualities, final_names, strict=True):
        if final_name in reasons:
            file.column_map.ignore_columns([file.measure_columns[name]], reasons[final_name])
            note = f"{file.source_name}: not used: {name} ({reasons[final_name]})"
            scores = replace(
                scores.without(name),
                systems=tuple(other for other in scores.systems if other != name),
                qualities=tuple(other for other in scores.qualities if other != name),
                notes=(*scores.notes, note),
            )
    return replace(file, scores=scores)


def _check_systems_are_not_attributes(file: ScoreFile, joined: Scores) -> None:
    """Raise an error if, beside other systems, a column could be scores or an attribute."""
    if not _is_role_inferred(file, "score") or len(file.scores.systems) < 2:
        return
    names = {system: file.get_header_name(system) for system in file.scores.systems}
    ambiguous_names = [
        name
        for system, name in names.items()
        if not measures.has_score_name(name) and measures.may_be_attribute(joined, system)
    ]
    if ambiguous_names:
        other_names = [name for name in names.values() if name not in ambiguous_names]
        choices = (
            [other_names, list(names.values())]
            if other_names
            else [[name] for name in ambiguous_names]
        )
        raise file.column_map.options.create_error(
            file.source_name,
            f"{', '.join(ambiguous_names)} may be scores, or an attribute such as an id or a "
            "duration",
            [Suggestion("systems", choice) for choice in choices],
        )


def _build_loaded_scores(files: list[ScoreFile], join: JoinResult) -> LoadedScores:
    for message in join.warnings:
        warnings.warn(message, WorkbenchWarning, stacklevel=5)
    descriptions = tuple(dict.fromkeys(file.describe() for file in files))
    return LoadedScores(replace(join.scores, columns_read=descriptions), files, join)


def select_options(options: ReadOptions, source: Source, *, is_key: bool) -> TableOptions:
    """Return the options for a score file or, if it `is_key`, for a key."""
    return options.get_table_options(
        source,
        trial_schema.KEY_FORMAT_NAMES if is_key else trial_schema.SCORE_FORMAT_NAMES,
        shared_roles=[role for role in trial_schema.ROLE_NAMES if not is_key or role != "score"],
        is_main_input=not is_key,
    )


def load_labelled(
    sources: Sequence[NamedSource],
    keys: Sequence[NamedSource],
    options: ReadOptions,
    label_map: labels.LabelMap,
    *,
    check_columns: bool = True,
) -> LoadedScores:
    """Read, label, name and join score files and their keys."""
    files = []
    for is_key, named_sources in ((False, sources), (True, keys)):
        for keyword, source in named_sources:
            table_options = select_options(options, source, is_key=is_key)
            file = read_score_file(source, table_options, label_map, is_key=is_key)
            files.append(replace(file, keyword=keyword))
    if check_columns:
        _check_columns_exist(files, options)
    if all(file.is_key for file in files):
        raise files[0].create_no_scores_error()
    files = labelling.label_files(files, label_map)
    for file in files:
        file.column_map.table = file.source_table.drop_cells()
    pa.default_memory_pool().release_unused()

    files = [system_file for file in files for system_file in split_by_system(file)]
    named_files = assign_system_names(files)
    join = join_files(named_files)
    leaks = _find_label_leaks(named_files, join.scores)
    if leaks:
        pairs = zip(files, named_files, strict=True)
        named_files = assign_system_names([_drop_measures(*pair, leaks) for pair in pairs])
        join = join_files(named_files)
    for file in named_files:
        _check_systems_are_not_attributes(file, join.scores)
    return _build_loaded_scores(named_files, join)


def load_unlabelled(
    sources: Sequence[NamedSource], options: ReadOptions, expected: Mapping[str, Sequence[str]]
) -> LoadedScores:
    """Read, name and join score files, ignoring any labels.

    `expected` has the column names that a rule was fitted on, by role. Where a file has them and
    `options` declares no others, they take that role.
    """
    files = []
    for keyword, source in sources:
        table_options = select_options(options, source, is_key=False)
        shared_columns = {role: names for role, names in expected.items() if names}
        table_options = replace(
            table_options, shared_columns=shared_columns | dict(table_options.shared_columns)
        )
        file = read_score_file(source, table_options, {})
        if file.is_key:
            raise file.create_no_scores_error()
        file = file if file.is_saved else labelling.ignore_labels(file, "a label")
        files.append(replace(file, keyword=keyword))
    _check_columns_exist(files, options)
    named_files = assign_system_names(
        [system_file for file in files for system_file in split_by_system(file)]
    )
    return _build_loaded_scores(named_files, join_files(named_files, keep_unlabelled=True))
