"""The arguments that subcommands share for reading and evaluating score files."""

import argparse
from functools import partial
from typing import Any

from workbench.cli._inputs import (
    add_label_argument,
    add_repeatable_option,
    add_structure_arguments,
    get_structure_options,
    parse_assignments,
    parse_sources,
)
from workbench.errors import WorkbenchError
lazy from workbench.metrics.cost import Cost
lazy from workbench.scores.io.reading import read_scores
lazy from workbench.scores.scores import Scores

_DEFAULT_FA = 0.01


def add_score_list_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--genuine", metavar="F", help="file of genuine scores, without ids")
    parser.add_argument("--impostor", metavar="F", help="file of impostor scores, without ids")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add_option = partial(add_repeatable_option, parser)
    add_option("--trials", metavar="F", help="trial list or key, for unlabelled scores")
    add_option(
        "--dev",
        metavar="[SYSTEM=]F",
        help="development scores, paired with the test scores by system name",
    )
    add_option("--dev-trials", metavar="F", help="trial list of the development scores")
    parser.add_argument(
        "--distance", action="store_true", help="scores are distances: lower means accept"
    )
    add_option("--distance-of", metavar="SYSTEM", help="the scores of SYSTEM are distances")
    parser.add_argument(
        "--similarity",
        action="store_true",
        help="scores are similarities: higher means accept; disables the polarity check",
    )
    add_option(
        "--missing",
        metavar="[SYSTEM=]X",
        help="sentinel score, such as -1, that marks a failure to acquire",
    )
    add_option("--system", metavar="NAME", help="score column; default: the numeric columns")
    add_option("--quality", metavar="NAME", help="quality measure column, such as duration")
    add_structure_arguments(parser)
    add_label_argument(parser)
    parser.add_argument("--people", metavar="F", help="subject metadata, one row per subject")
    add_option(
        "--same",
        metavar="COLUMN",
        help="keep only impostors that match the claimed subject in COLUMN, as in --same gender",
    )


def _parse_threshold(text: str) -> float | str:
    if text.lower() == "fa":
        return "fa"
    try:
        return float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or fa, got {text!r}") from None


def _parse_rates(text: str) -> list[float]:
    """Parse a comma-separated list. A decimal comma, as in ``0,01``, is an error."""
    try:
        rates = [float(item) for item in text.split(",")]
    except ValueError:
        rates = []
    if not rates or (len(rates) > 1 and 0 in rates):
        raise argparse.ArgumentTypeError(
            f"expected a rate, or positive rates such as 0.01,1e-3, got {text!r}"
        )
    return rates


def add_evaluation_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--p-target",
        type=float,
        metavar="P",
        help="prior probability of a genuine trial in the DCF; default: 0.01",
    )
    parser.add_argument(
        "--c-miss",
        type=float,
        metavar="C",
        help="cost of a false rejection in the DCF; default: 1",
    )
    parser.add_argument(
        "--c-fa",
        type=float,
        metavar="C",
        help="cost of a false acceptance in the DCF; default: 1",
    )
    parser.add_argument(
        "--fa",
        type=_parse_rates,
        action="extend",
        default=[],
        metavar="RATE[,RATE...]",
        help="target false acceptance rate; several give the true acceptance rate at each; "
        f"default: {_DEFAULT_FA}",
    )
    parser.add_argument(
        "--metrics",
        metavar="NAME",
        help="add the official metrics of asvspoof5, ijb, lfw, sre or voxsrc",
    )
    add_repeatable_option(
        parser,
        "--partition",
        metavar="COLUMN",
        help="column whose values --metrics sre weights equally; default: those of NIST's keys",
    )
    add_repeatable_option(
        parser,
        "--by",
        metavar="COLUMN",
        help="also report error rates per group, as in --by gender",
    )
    parser.add_argument(
        "--threshold",
        type=_parse_threshold,
        metavar="T",
        help="threshold for all groups: a score, or fa for the threshold that gives --fa; "
        "default: the EER threshold",
    )


def _parse_sentinels(items: list[str]) -> float | dict[str, float] | None:
    """Parse the values of ``--missing`` into the `missing` option of `read_scores`."""
    try:
        sentinels = {system: float(value) for system, value in parse_assignments(items).items()}
    except ValueError:
        raise WorkbenchError(f"--missing takes a number or SYSTEM=NUMBER, got {items}") from None
    if len(sentinels) < len(items) or ("" in sentinels and len(sentinels) > 1):
        raise WorkbenchError(
            f"--missing takes one number for all systems, or one per system, got {items}"
        )
    return sentinels.get("", sentinels or None)


def get_single_fa(arguments: argparse.Namespace, option: str) -> float:
    """Return the ``--fa`` at which `option` sets a threshold. Several values are an error."""
    if len(arguments.fa) > 1:
        raise WorkbenchError(f"{option} takes one --fa, got {arguments.fa}")
    return float(arguments.fa[0]) if arguments.fa else _DEFAULT_FA


def get_metric_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments that select the metrics of `Scores.summary` and `compare`."""
    terms = {name: getattr(arguments, name) for name in ("p_target", "c_miss", "c_fa")}
    given_terms = {name: value for name, value in terms.items() if value is not None}
    return {
        "cost": Cost(**given_terms) if given_terms else None,
        "fa": arguments.fa or _DEFAULT_FA,
        "metrics": arguments.metrics,
        "partitions": arguments.partition,
    }


def get_summary_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `Scores.summary`."""
    return get_metric_options(arguments) | {"by": arguments.by, "threshold": arguments.threshold}


def get_reader_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `read_scores`, except the score files."""
    default_distance = False if arguments.similarity else None
    return {
        "trials": arguments.trials,
        "dev_trials": arguments.dev_trials,
        "distance": arguments.distance or arguments.distance_of or default_distance,
        "missing": _parse_sentinels(arguments.missing),
        "systems": arguments.system,
        "qualities": arguments.quality,
        "people": arguments.people,
        "labels": parse_assignments(arguments.label),
    } | get_structure_options(arguments)


def read_score_files(arguments: argparse.Namespace) -> Scores:
    """Read the score files that `arguments` names, joined by trial."""
    scores = read_scores(
        parse_sources(arguments.files),
        dev=parse_sources(arguments.dev),
        genuine=getattr(arguments, "genuine", None),
        impostor=getattr(arguments, "impostor", None),
        **get_reader_options(arguments),
    )
    return filter_impostors(scores, arguments)


def filter_impostors(scores: Scores, arguments: argparse.Namespace) -> Scores:
    """Keep the impostors that match the claimed subject in every ``--same`` column."""
    for column in arguments.same:
        scores = scores.same(column)
    return scores
