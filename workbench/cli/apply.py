"""Fuse new scores, labelled or not, with a rule saved by ``fuse --save-rule``.

All trials are written, in the format of the first FILE or of --submission.
"""

import argparse
from pathlib import Path

from workbench.cli import _inputs, _outputs
from workbench.errors import WorkbenchError
lazy from workbench.fusion import Deployed
lazy from workbench.scores.evaluation.formatting import replace_control_characters
lazy from workbench.storage.archive import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE", help="saved rule, an .npz file")
    parser.add_argument(
        "files", nargs="+", metavar="[SYSTEM=]FILE", help="score files of the rule's systems"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="F", help="output file")
    parser.add_argument(
        "--decisions", action="store_true", help="add a decision column: 1 for accept, 0 for reject"
    )
    _inputs.add_submission_argument(parser)
    _inputs.add_structure_arguments(parser)
    _inputs.add_repeatable_option(
        parser,
        "--system",
        metavar="NAME",
        help="score column; default: the columns that the rule was fitted on",
    )


def _load_rule(path: str) -> Deployed:
    rule = load(path)
    if isinstance(rule, dict):  # the explorer saves the rule in a dictionary
        rule = rule.get("rule")
    if not isinstance(rule, Deployed):
        raise WorkbenchError(
            f"{path}: expected a deployed rule with a threshold and system names, got "
            f"{type(rule).__name__}; create one with `fuse --save-rule` or wb.fusion.deploy"
        )
    return rule


def run_command(arguments: argparse.Namespace) -> None:
    rule = _load_rule(arguments.rule)
    scores = rule.apply(
        _inputs.parse_sources(arguments.files),
        out=arguments.out,
        decisions=arguments.decisions,
        submission=arguments.submission,
        systems=arguments.system,
        **_inputs.get_structure_options(arguments),
    )
    _outputs.print_column_roles([scores])
    acceptance_note = f"Accepted {scores['accepted'].sum():,} of {len(scores):,} trials."
    for line in (f"{rule!r}.", *scores.notes, acceptance_note, f"wrote {arguments.out}"):
        print(replace_control_characters(line))
