"""The output that subcommands share: path validation, text, JSON and DET plots."""

import argparse
import json
import sys
from collections.abc import Sequence
from math import isfinite
from pathlib import Path

lazy import pandas as pd

from workbench.cli._inputs import split_source
from workbench.errors import WorkbenchError
from workbench.utils.files import get_file_identity
lazy from workbench.plots import curves, grouped, style
lazy from workbench.scores.evaluation.formatting import render_summary, replace_control_characters
lazy from workbench.scores.scores import Scores
lazy from workbench.tables.cells import normalise_name

_INPUT_ARGUMENTS = (
    "files",
    "trials",
    "dev",
    "dev_trials",
    "genuine",
    "impostor",
    "people",
    "embeddings",
    "ids",
    "enrol",
    "cohort",
    "rule",
    "corpus",
    "noise",
    "background",
    "expert",
    "channel",
)
_OUTPUT_ARGUMENTS = ("out", "dev_out", "plot", "table", "save_rule")
_VALID_SUFFIXES = {"plot": (".png", ".pdf", ".svg"), "table": (".tex", ".md")}


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print a JSON array with one object per system"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="F", help="write DET curves to a .png, .pdf or .svg file"
    )
    parser.add_argument(
        "--table", type=Path, metavar="F", help="write the table to a .tex or .md file"
    )


def _list_input_files(arguments: argparse.Namespace) -> list[Path]:
    """Return the files that `arguments` names, and the manifests and archives that they imply."""
    paths: list[Path] = []
    for name in _INPUT_ARGUMENTS:
        values = getattr(arguments, name, None) or []
        if not isinstance(values, list):
            values = [values]
        for value in values:
            path = Path(split_source(str(value))[1]).expanduser()
            if path.is_dir():
                paths += path.glob("manifest.*", case_sensitive=False)
            else:
                paths.append(path)
            if path.suffix.lower() == ".scp":
                paths += path.parent.glob("*.ark")
    return paths


def check_output_paths(arguments: argparse.Namespace) -> None:
    """Raise `WorkbenchError` if an output has an invalid suffix, or is another input or output."""
    input_identities = map(get_file_identity, _list_input_files(arguments))
    file_roles = dict.fromkeys(input_identities, "an input")
    for name in _OUTPUT_ARGUMENTS:
        if not getattr(arguments, name, None):
            continue
        path = Path(getattr(arguments, name))
        flag = f"--{name.replace('_', '-')}"
        suffixes = _VALID_SUFFIXES.get(name)
        if suffixes and path.suffix.lower() not in suffixes:
            expected = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
            raise WorkbenchError(f"{flag} must be a {expected} file, got {path}")
        identity = get_file_identity(path)
        if identity in file_roles:
            raise WorkbenchError(f"{path}: this is {file_roles[identity]}; choose another {flag}")
        file_roles[identity] = f"also the output of {flag}"


def print_column_roles(score_sets: Sequence[Scores], *, is_json: bool = False) -> None:
    """Print the role of each input column. If `is_json`, print to stderr, with the notes."""
    texts = [text for scores in score_sets for text in scores.columns_read]
    if is_json:
        texts += [note for scores in score_sets for note in scores.notes]
    lines = [
        replace_control_characters(line)
        for text in dict.fromkeys(texts)
        for line in text.splitlines()
    ]
    print(*lines, "", sep="\n", file=sys.stderr if is_json else sys.stdout)


def _replace_non_finite(value: object) -> object:
    """Return None for NaN and infinities, which JSON cannot represent."""
    return None if isinstance(value, float) and not isfinite(value) else value


def print_json(table: pd.DataFrame, by: Sequence[str]) -> None:
    """Print the rows of `table` as a JSON array. Group columns are named exactly as in `by`."""
    requested_names = {normalise_name(name): name for name in by}
    table = table.rename(columns=lambda name: requested_names.get(normalise_name(name), name))
    rows = [
        {name: _replace_non_finite(value) for name, value in row.items()}
        for row in table.to_dict("records")
    ]
    print(json.dumps(rows, indent=2))


def print_group_table(table: pd.DataFrame) -> None:
    print(f"\n{render_summary(table)}")


def save_det_plot(score_sets: Sequence[Scores], path: Path, by: Sequence[str]) -> None:
    """Write the systems' DET curves or, with `by`, one panel of groups per column and system."""
    system_count = sum(len(scores.systems) for scores in score_sets)
    panels = [
        (scores, column, system)
        for column in by
        for scores in score_sets
        for system in scores.systems
    ]
    if panels:
        figure = style.create_figure((5.6 * system_count, 6.2 * len(by)))
        for number, (scores, column, system) in enumerate(panels, 1):
            ax = figure.add_subplot(len(by), system_count, number)
            grouped.det_by_group(scores, column, system, ax=ax)
    else:
        figure = style.create_figure((5.6, 5.8 + 0.2 * system_count))
        curves.det(score_sets, ax=figure.add_subplot())
    style.save_figure(figure, path)
