"""Write an HTML report on score files: error rates, fusion, groups and the worst trials."""

import argparse
from pathlib import Path

from workbench.cli import _scores
from workbench.errors import WorkbenchError
from workbench.utils.files import iter_numbered_paths, write_to_unused_path
lazy from workbench.html_report import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="[SYSTEM=]FILE", help="score files, in any supported format"
    )
    _scores.add_score_list_arguments(parser)
    _scores.add_reading_arguments(parser)
    _scores.add_evaluation_arguments(parser)
    parser.add_argument(
        "--rule",
        action="append",
        metavar="NAME",
        help="fusion rule, repeatable; default: logistic and sum",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="F",
        help="output file; default: report.html, or report-2.html if that exists",
    )


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.out and arguments.out.suffix.lower() not in (".html", ".htm"):
        raise WorkbenchError(f"--out must be an .html or .htm file, got {arguments.out}")
    scores = _scores.read_score_files(arguments)
    summary_options = _scores.get_summary_options(arguments)

    def write_report(path: Path) -> Path:
        return report(scores, path, rules=arguments.rule, **summary_options)

    if arguments.out:
        output_path = write_report(arguments.out)
    else:
        output_path = write_to_unused_path(iter_numbered_paths(Path("report.html")), write_report)
    print(f"wrote {output_path}")
