"""Sample a balanced list of genuine and impostor pairs from labelled recordings."""

import argparse
from pathlib import Path

lazy import pandas as pd

from workbench.cli import _inputs
from workbench.errors import WorkbenchError
lazy from workbench.experiments.pair_lists import writing
lazy from workbench.experiments.pair_lists.generation import make_trials
lazy from workbench.scores.evaluation.formatting import replace_control_characters

_DEFAULT_DEV_FRACTION = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        metavar="SOURCE",
        help="corpus directory, manifest, or table of sample and subject ids such as utt2spk",
    )
    parser.add_argument(
        "--n-trials",
        type=int,
        metavar="N",
        help="even number of trials per list; default: 10000, or as many as are possible",
    )
    parser.add_argument(
        "--same-sex", action="store_true", help="pair only impostors of the same sex"
    )
    parser.add_argument(
        "--cross-session", action="store_true", help="take genuine pairs from different sessions"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="random seed; default: 0")
    parser.add_argument("--pattern", help="fields of the file names, such as '{subject}.{session}'")
    parser.add_argument("--people", metavar="F", help="subject metadata with a sex column")
    parser.add_argument(
        "--no-check",
        dest="check",
        action="store_false",
        help="do not decode the recordings to exclude unreadable and duplicate files",
    )
    _inputs.add_structure_arguments(parser)
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="F",
        help="output file; .csv, .csv.gz and .parquet include the subjects, "
        "and a plain text file has the columns model, probe, target or nontarget",
    )
    parser.add_argument(
        "--dev-out", type=Path, metavar="F", help="also write a development list of other subjects"
    )
    parser.add_argument(
        "--dev-fraction",
        type=float,
        metavar="X",
        help=f"fraction of the subjects in the development list; default: {_DEFAULT_DEV_FRACTION}",
    )


def _get_dev_fraction(arguments: argparse.Namespace) -> float:
    dev_fraction: float | None = arguments.dev_fraction
    if dev_fraction is None:
        return _DEFAULT_DEV_FRACTION if arguments.dev_out else 0.0
    if not arguments.dev_out:
        raise WorkbenchError(f"--dev-fraction {dev_fraction} requires --dev-out")
    if not 0 < dev_fraction < 1:
        raise WorkbenchError(f"--dev-fraction must be in (0, 1), got {dev_fraction}")
    return dev_fraction


def _describe_trials(trials: pd.DataFrame) -> str:
    genuine_count = trials["genuine"].sum()
    recording_count = pd.concat([trials["model"], trials["probe"]]).nunique()
    subject_count = pd.concat([trials["claimed"], trials["person"]]).nunique()
    return (
        f"{genuine_count:,} genuine and {len(trials) - genuine_count:,} impostor trials on "
        f"{recording_count:,} recordings of {subject_count:,} subjects"
    )


def run_command(arguments: argparse.Namespace) -> None:
    for path in filter(None, (arguments.out, arguments.dev_out)):
        writing.check_suffix(path)
    trials = make_trials(
        arguments.corpus,
        arguments.n_trials,
        same_sex=arguments.same_sex,
        cross_session=arguments.cross_session,
        dev_fraction=_get_dev_fraction(arguments),
        seed=arguments.seed,
        people=arguments.people,
        pattern=arguments.pattern,
        check=arguments.check,
        **_inputs.get_structure_options(arguments),
    )
    trials_by_path = {arguments.out: trials}
    if arguments.dev_out:
        is_dev = trials.pop("group") == "dev"
        trials_by_path = {arguments.out: trials[~is_dev], arguments.dev_out: trials[is_dev]}
    for path, partition in trials_by_path.items():
        writing.write_trials(partition, path)
        print(replace_control_characters(f"wrote {path}: {_describe_trials(partition)}"))
