"""Compare fusion rules on score files, and write the fused scores.

Rules are fitted on the development trials or, if there are none, cross-validated by subject.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

lazy import pandas as pd

from workbench.cli import _outputs, _scores
from workbench.errors import WorkbenchError
from workbench.utils.files import iter_numbered_paths, write_to_unused_path
lazy from workbench import fusion
lazy from workbench.scores.evaluation.exports import save_table
lazy from workbench.scores.evaluation.formatting import replace_control_characters
lazy from workbench.scores.evaluation.groups import is_overall_row
lazy from workbench.scores.io.formats.native import check_suffix
lazy from workbench.scores.scores import Scores
lazy from workbench.storage.archive import save


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="[SYSTEM=]FILE", help="score files, in any supported format"
    )
    _scores.add_reading_arguments(parser)
    _scores.add_evaluation_arguments(parser)
    _outputs.add_output_arguments(parser)
    parser.add_argument(
        "--rule",
        action="append",
        metavar="NAME",
        help="fusion rule, repeatable; default: all applicable rules",
    )
    parser.add_argument(
        "--cohort-norm",
        choices=["z", "t", "s"],
        help="apply Z-norm, T-norm or S-norm before fusion",
    )
    parser.add_argument(
        "--save-rule",
        type=Path,
        metavar="F",
        help="save the --rule (default: logistic) and its threshold at --fa, for `workbench apply`",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="F",
        help="output file: .csv, .csv.gz or .parquet; "
        "default: fused.csv, or fused-2.csv if that exists",
    )


def _check_arguments(arguments: argparse.Namespace) -> None:
    if arguments.out:
        check_suffix(arguments.out)
    if not arguments.save_rule:
        return
    if len(arguments.rule or ()) > 1:
        raise WorkbenchError(f"--save-rule takes one --rule, got {', '.join(arguments.rule)}")
    if arguments.cohort_norm:
        raise WorkbenchError(
            f"--save-rule cannot be combined with --cohort-norm {arguments.cohort_norm}, "
            "which requires labelled trials"
        )


def _add_group_rows(comparison: fusion.Comparison, summary_options: dict[str, Any]) -> pd.DataFrame:
    """Return the table of `comparison`, with each system's group rows after its overall row."""
    table = comparison.scores.failing_as().summary(**summary_options)
    group_columns = [comparison.scores.resolve_column(name) for name in summary_options["by"]]
    overall_rows = comparison.table.set_index(table.index[is_overall_row(table, group_columns)])
    table.update(overall_rows)
    return table.join(overall_rows[overall_rows.columns.difference(table.columns, sort=False)])


def _save_fused_scores(scores: Scores, path: Path | None) -> Path:
    """Write `scores` to `path`, or to the first unused default path; return the path written."""
    if path is None:
        return write_to_unused_path(iter_numbered_paths(Path("fused.csv")), scores.save)
    scores.save(path)
    return path


def _save_fusion_plot(scores: Scores, fused_scores: Scores, arguments: argparse.Namespace) -> None:
    """Write DET curves of the input systems and of the requested rules, or else of logistic."""
    rules = fused_scores.systems[len(scores.systems) :]
    if not arguments.rule:
        # The default is fixed in advance: selecting the best rule would bias its curve.
        rules = tuple(name for name in rules if name.startswith("logistic"))
    plotted_scores = fused_scores.only(*scores.systems, *rules)
    _outputs.save_det_plot([plotted_scores], arguments.plot, arguments.by)


def run_command(arguments: argparse.Namespace) -> None:
    _check_arguments(arguments)
    deployment_fa = _scores.get_single_fa(arguments, "--save-rule") if arguments.save_rule else None
    summary_options = _scores.get_summary_options(arguments)
    scores = _scores.read_score_files(arguments)
    _outputs.print_column_roles([scores], is_json=arguments.json)
    if arguments.cohort_norm:
        scores = fusion.cohort_normalise(scores, arguments.cohort_norm)
    comparison = fusion.compare(scores, arguments.rule, **_scores.get_metric_options(arguments))
    is_grouped = arguments.by or arguments.threshold is not None
    table = _add_group_rows(comparison, summary_options) if is_grouped else comparison.table

    status_lines = []
    if deployment_fa is not None:
        deployed_rule = fusion.deploy(scores, *arguments.rule or (), fa=deployment_fa)
        save(deployed_rule, arguments.save_rule)
        status_lines.append(f"wrote {arguments.save_rule}. {deployed_rule!r}.")
    output_path = _save_fused_scores(comparison.scores, arguments.out)
    status_lines.append(f"wrote {output_path}")
    if arguments.plot:
        _save_fusion_plot(scores, comparison.scores, arguments)
    if arguments.table:
        save_table(table, arguments.table)

    if arguments.json:
        _outputs.print_json(table, arguments.by)
    else:
        print("\n".join(map(replace_control_characters, repr(comparison).splitlines())))
        if is_grouped:
            _outputs.print_group_table(table)
    for line in status_lines:
        print(replace_control_characters(line), file=sys.stderr if arguments.json else sys.stdout)
