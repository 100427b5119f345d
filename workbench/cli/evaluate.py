"""Print the error rates, with confidence intervals, of the systems in score files."""

import argparse
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

lazy import pandas as pd

from workbench.cli import _outputs, _scores
from workbench.cli._inputs import parse_sources, split_source
from workbench.errors import WorkbenchError, WorkbenchWarning
lazy from workbench.scores.evaluation import groups, selection
lazy from workbench.scores.evaluation.exports import save_table
lazy from workbench.scores.evaluation.formatting import (
    format_summary,
    render_summary,
    replace_control_characters,
)
lazy from workbench.scores.evaluation.identification import build_closed_set, open_set_error
lazy from workbench.scores.io.conventions import apply_score_conventions, check_polarity
lazy from workbench.scores.io.joining import JoinError
lazy from workbench.scores.io.labelling import UnlabelledError
lazy from workbench.scores.io.reading import read_scores
lazy from workbench.scores.io.system_names import get_file_stems, pair_names, rename_measures
lazy from workbench.scores.scores import Scores

_DISCARD_PERCENTAGES = (0, 5, 10, 20, 30)  # of the genuine trials, for --reject
_MAX_TRANSPOSED_SYSTEMS = 4  # up to this many systems are printed as columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="[SYSTEM=]FILE", help="score files, in any supported format"
    )
    _scores.add_score_list_arguments(parser)
    _scores.add_reading_arguments(parser)
    _scores.add_evaluation_arguments(parser)
    _outputs.add_output_arguments(parser)
    parser.add_argument(
        "--fpir",
        type=float,
        default=0.01,
        help="false positive identification rate at which to report the FNIR; default: 0.01",
    )
    parser.add_argument(
        "--reject",
        metavar="QUALITY",
        help="report FR after discarding the trials with the lowest values in this column",
    )
    parser.add_argument(
        "--by-condition",
        action="store_true",
        help="report each condition separately; default: pool the conditions",
    )


def _read_score_sets(arguments: argparse.Namespace) -> list[Scores]:
    """Read the files joined by trial or, if they cannot be joined, separately."""
    try:
        return [_scores.read_score_files(arguments)]
    except JoinError as error:
        if len(arguments.files) < 2 or len(arguments.dev) not in (0, len(arguments.files)):
            raise
        try:
            score_sets = _read_files_separately(arguments)
        except UnlabelledError:
            raise error from None
        message = f"each file is evaluated separately: {error.reason}"
        warnings.warn(message, WorkbenchWarning, stacklevel=1)
        return score_sets


def _get_source_names(arguments: list[str]) -> list[str]:
    """Return the system name or else the file stem of each ``[SYSTEM=]FILE`` argument."""
    systems, paths = zip(*map(split_source, arguments), strict=True)
    return [system or stem for system, stem in zip(systems, get_file_stems(paths), strict=True)]


def _pair_dev_files(arguments: argparse.Namespace) -> list[list[str]]:
    """Return the development file, if any, of each test file."""
    if not arguments.dev:
        return [[] for _ in arguments.files]
    names = _get_source_names(arguments.files)
    dev_files = dict(zip(_get_source_names(arguments.dev), arguments.dev, strict=True))
    pairs = pair_names(names, list(dev_files))
    if pairs is None:
        raise WorkbenchError(
            f"the names of the development files ({', '.join(dev_files)}) do not match those of "
            f"the test files ({', '.join(names)}); name them, as in --dev {names[0]}=FILE"
        )
    dev_by_name = {name: dev_files[dev_name] for dev_name, name in pairs.items()}
    return [[dev_by_name[name]] for name in names]


def _read_raw_scores(arguments: argparse.Namespace, options: dict[str, Any]) -> list[Scores]:
    """Read each test file with its development file, without negating distances."""
    all_paths = {split_source(item)[1] for item in arguments.files + arguments.dev}
    score_sets = []
    for file, dev_files in zip(arguments.files, _pair_dev_files(arguments), strict=True):
        other_paths = all_paths - {split_source(item)[1] for item in [file, *dev_files]}
        file_options: dict[str, Any] = options | {
            name: {key: value for key, value in options[name].items() if key not in other_paths}
            for name in ("columns", "format", "header")
        }
        scores = read_scores(
            parse_sources([file]), dev=parse_sources(dev_files), distance=False, **file_options
        )
        score_sets.append(scores)
    return score_sets


def _rename_duplicate_systems(score_sets: list[Scores], source_names: list[str]) -> list[Scores]:
    """Qualify each system name that occurs in several files with its file's name."""
    name_counts = Counter(system for scores in score_sets for system in scores.systems)
    renamed_sets = []
    for scores, source_name in zip(score_sets, source_names, strict=True):
        new_names = {
            system: f"{source_name} {system}" if len(scores.systems) > 1 else source_name
            for system in scores.systems
            if name_counts[system] > 1
        }
        renamed_sets.append(rename_measures(scores, new_names))
    return renamed_sets


def _check_system_names(flag: str, names: Sequence[str], score_sets: list[Scores]) -> None:
    """Raise `WorkbenchError` if one of the `names` passed to `flag` is in no file."""
    systems = [system for scores in score_sets for system in scores.systems]
    unknown_names = set(names).difference(systems)
    if unknown_names:
        raise WorkbenchError(
            f"{flag}: no file has a system named {min(unknown_names)!r}; "
            f"expected one of {', '.join(systems)}"
        )


def _restrict_to_systems(option: Any, scores: Scores) -> Any:
    """Reduce an `option` that names systems to those of `scores`."""
    if isinstance(option, dict):
        return {name: value for name, value in option.items() if name in scores.systems}
    if isinstance(option, list):
        return set(option) & set(scores.systems)
    return option


def _read_files_separately(arguments: argparse.Namespace) -> list[Scores]:
    """Return one score table per test file, with system names that are unique across files."""
    options = _scores.get_reader_options(arguments)
    # These two options refer to the final system names, so they are applied after renaming.
    distance = options.pop("distance")
    missing = options.pop("missing")
    score_sets = _read_raw_scores(arguments, options)
    score_sets = _rename_duplicate_systems(score_sets, _get_source_names(arguments.files))
    _check_system_names("--distance-of", arguments.distance_of, score_sets)
    if isinstance(missing, dict):
        _check_system_names("--missing", list(missing), score_sets)

    for index, file in enumerate(arguments.files):
        scores = score_sets[index]
        file_distance = _restrict_to_systems(distance, scores)
        file_missing = _restrict_to_systems(missing, scores)
        scores = apply_score_conventions(scores, file_distance, file_missing)
        check_polarity(scores, dict.fromkeys(scores.systems, file), file_distance)
        score_sets[index] = _scores.filter_impostors(scores, arguments)
    return score_sets


def _compute_identification_columns(
    scores: Scores, arguments: argparse.Namespace
) -> dict[str, Any]:
    """Return the identification errors per system and condition, where the trials support them."""
    conditions = [
        trials.evaluation_trials
        for _, trials in selection.select_condition_trials(scores, arguments.by_condition)
    ]
    rows = [(trials, system) for system in scores.systems for trials in conditions]
    columns: dict[str, Any] = {}
    with suppress(WorkbenchError):  # raised if the trials do not support identification
        columns["closed_set_error"] = [
            build_closed_set(trials).find_misidentified(trials[system]).mean()
            for trials, system in rows
        ]
        columns["fnir"] = [
            open_set_error(trials, system, fpir=arguments.fpir)["fnir"] for trials, system in rows
        ]
        columns["fpir"] = arguments.fpir
    return columns


def _compute_reject_columns(scores: Scores, arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the FR per system and condition at each of the `_DISCARD_PERCENTAGES`."""
    condition_columns = scores.condition_columns if arguments.by_condition else ()
    conditions = [trials for _, trials in scores.group_by(*condition_columns)]
    fractions = [percentage / 100 for percentage in _DISCARD_PERCENTAGES]
    fa = _scores.get_single_fa(arguments, "--reject")
    rows = [
        trials.error_vs_reject(system, arguments.reject, fa=fa, shares=fractions)
        for system in scores.systems
        for trials in conditions
    ]
    return {
        f"fr_refusing_{percentage}": [rates[index] for rates in rows]
        for index, percentage in enumerate(_DISCARD_PERCENTAGES)
    }


def _summarise_scores(scores: Scores, arguments: argparse.Namespace) -> pd.DataFrame:
    """Return `Scores.summary`, with identification and ``--reject`` rates on its overall rows."""
    options = _scores.get_summary_options(arguments)
    table = scores.summary(**options, by_condition=arguments.by_condition)
    group_columns = [scores.resolve_column(name) for name in arguments.by]
    overall_index = table.index[groups.is_overall_row(table, group_columns)]
    extra_columns = _compute_identification_columns(scores, arguments)
    if arguments.reject:
        extra_columns |= _compute_reject_columns(scores, arguments)
    return table.join(pd.DataFrame(extra_columns, overall_index))


def _print_summary(
    table: pd.DataFrame, score_sets: list[Scores], arguments: argparse.Namespace
) -> None:
    """Print the overall rates, the groups' rates and the notes."""
    group_columns = [scores.resolve_column(name) for scores in score_sets for name in arguments.by]
    overall_rows = table[groups.is_overall_row(table, group_columns)]
    overall_rows = overall_rows.drop(columns=[*group_columns, "threshold"], errors="ignore")
    if len(overall_rows) <= _MAX_TRANSPOSED_SYSTEMS and not arguments.by_condition:
        formatted_table, legend = format_summary(overall_rows)
        print(formatted_table.set_index("system").rename_axis(None).T.to_string())
        print(f"\n{legend}")
    else:
        print(render_summary(overall_rows))
    if "threshold" in table:
        _outputs.print_group_table(table)
    if table["system"].nunique() > 1 and table["n_missing"].any():
        print("Rates exclude missing scores, so compare systems with `workbench fuse`.")
    for scores in score_sets:
        condition_count = len(scores.get_group_indices(*scores.condition_columns))
        if condition_count > 1 and not arguments.by_condition:
            print(f"{condition_count} conditions are pooled; --by-condition shows each.")
        for note in scores.notes:
            print(replace_control_characters(note))


def run_command(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.fpir <= 1:
        raise WorkbenchError(f"--fpir must be in [0, 1], got {arguments.fpir}")
    score_sets = _read_score_sets(arguments)
    summaries = [_summarise_scores(scores, arguments) for scores in score_sets]
    table = pd.concat(summaries).reset_index(drop=True)
    if arguments.plot:
        _outputs.save_det_plot(score_sets, arguments.plot, arguments.by)
    if arguments.table:
        save_table(table, arguments.table)
    _outputs.print_column_roles(score_sets, is_json=arguments.json)
    if arguments.json:
        _outputs.print_json(table, arguments.by)
    else:
        _print_summary(table, score_sets, arguments)
