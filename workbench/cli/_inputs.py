"""The command-line arguments that name input tables and declare their structure."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError


def add_repeatable_option(
    parser: argparse.ArgumentParser, flag: str, *, metavar: str, help: str
) -> None:
    """Add an option whose values accumulate in a list, which is empty by default."""
    parser.add_argument(flag, action="append", default=[], metavar=metavar, help=help)


def add_structure_arguments(parser: argparse.ArgumentParser) -> None:
    add_repeatable_option(
        parser,
        "--column",
        metavar="[FILE:]ROLE=NAME",
        help="assign a role to a column, by name or number, as in claimed=speaker",
    )
    add_repeatable_option(
        parser,
        "--format",
        metavar="[FILE=]NAME",
        help="format of a file without a header, such as kaldi",
    )
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row of the main input files is a header",
    )
    add_repeatable_option(
        parser, "--header-of", metavar="FILE", help="read the first row of FILE as a header"
    )
    add_repeatable_option(
        parser, "--no-header-of", metavar="FILE", help="read the first row of FILE as data"
    )


def add_enrolment_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--enrol",
        "--enroll",
        metavar="F",
        help="enrolment recordings of each model, in spk2utt format",
    )


def add_label_argument(parser: argparse.ArgumentParser) -> None:
    add_repeatable_option(
        parser,
        "--label",
        metavar="VALUE=CLASS",
        help="map a label value to a class: genuine, impostor or attack",
    )


def add_submission_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--submission",
        metavar="NAME",
        help="write --out for the scorer of voxsrc, asvspoof5-track1 or asvspoof5-track2",
    )


def parse_assignments(items: Sequence[str]) -> dict[str, str]:
    """Parse ``[KEY=]VALUE`` items, splitting at the last ``=``. An omitted key is ""."""
    assignments = {}
    for item in items:
        key, _, value = item.rpartition("=")
        assignments[key] = value
    return assignments


def _parse_columns(items: Sequence[str]) -> dict[str, Any]:
    """Parse the values of ``--column`` into the readers' `columns` option."""
    columns: dict[str, Any] = {}
    for item in items:
        target, separator, name = item.rpartition("=")
        if not separator:
            raise WorkbenchError(f"--column takes [FILE:]ROLE=NAME, got {item!r}")
        file, _, role = target.rpartition(":")
        roles = columns.setdefault(file, {}) if file else columns
        roles.setdefault(role, []).append(name)
    return columns


def get_structure_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the readers' `columns`, `format` and `header`. The key "" means no specific file."""
    formats = parse_assignments(arguments.format)
    if len(formats) < len(set(arguments.format)):
        raise WorkbenchError(
            f"--format takes one NAME, or one FILE=NAME per file, got {arguments.format}"
        )
    headers = dict.fromkeys(arguments.header_of, True)
    headers |= dict.fromkeys(arguments.no_header_of, False)
    if arguments.header is not None:
        headers[""] = arguments.header
    return {"columns": _parse_columns(arguments.column), "format": formats, "header": headers}


def split_source(argument: str) -> tuple[str, str]:
    """Split ``SYSTEM=FILE``. An existing path, or one without ``=``, has an empty system name."""
    system, separator, path = argument.partition("=")
    if not separator or Path(argument).expanduser().exists():
        return "", argument
    return system, path


def parse_sources(arguments: Sequence[str]) -> list[str | dict[str, str]]:
    """Convert arguments of the form ``[SYSTEM=]FILE`` to sources for `read_scores`."""
    return [{system: path} if system else path for system, path in map(split_source, arguments)]
