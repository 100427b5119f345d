"""Score a corpus with experts, clean and under noise, channels and image degradations.

The conditions are all combinations of --snr-db, --noise, --channel, --image and --seed.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.cli import _inputs
from workbench.errors import WorkbenchError
lazy from workbench.cli._experts import create_experts
lazy from workbench.corpora.conditions.condition import Condition
lazy from workbench.corpora.corpus import Corpus
lazy from workbench.experiments.loading import load_corpus
lazy from workbench.experiments.sweep import run
lazy from workbench.scores.evaluation.formatting import replace_control_characters
lazy from workbench.scores.io.formats import native


def _add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS", help="corpus directory, manifest, or demo")
    parser.add_argument("--pattern", help="fields of the file names, such as '{subject}.{session}'")
    parser.add_argument(
        "--protocol", help="rotated, fixed, ntimit or closed-set; default: the corpus's own"
    )
    parser.add_argument("--trials", metavar="F", help="trial list, instead of a protocol")
    parser.add_argument("--dev-trials", metavar="F", help="development trial list")
    _inputs.add_enrolment_argument(parser)
    parser.add_argument(
        "--background", metavar="CORPUS", help="corpus of other subjects to train the experts on"
    )
    parser.add_argument("--background-pattern", metavar="PATTERN", help="its --pattern")
    _inputs.add_structure_arguments(parser)
    _inputs.add_label_argument(parser)


def _add_axis_arguments(parser: argparse.ArgumentParser) -> None:
    def add_axis(flag: str, parse: Callable[[str], object], metavar: str, help: str) -> None:
        parser.add_argument(
            flag, type=parse, nargs="+", action="extend", default=[], metavar=metavar, help=help
        )

    add_axis("--snr-db", float, "DB", "signal-to-noise ratios, such as 10 0 -5")
    add_axis("--noise", str, "NAME_OR_FILE", "noises to add at each SNR; default: white")
    add_axis("--channel", str, "SPEC", "channels, such as room:0.6 or opus:12")
    add_axis("--image", str, "SPEC", "image degradations, such as blur:8")
    add_axis("--seed", int, "N", "seeds of the noise, channels and degradations; default: 0")
    add_axis("--n-enrol", int, "N", "numbers of enrolment samples per model; default: all")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--expert",
        required=True,
        nargs="+",
        action="extend",
        metavar="[SYSTEM=]NAME",
        help="presets such as recommended_speech, recommended_face, wespeaker or sface, "
        "or files written by wb.save",
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="F", help="a .csv, .csv.gz or .parquet file"
    )
    _add_axis_arguments(parser)
    _add_corpus_arguments(parser)
    parser.add_argument(
        "--no-cache",
        dest="use_cache",
        action="store_false",
        help="do not read or write the disk cache",
    )


def _check_writable(path: Path) -> None:
    """Raise `WorkbenchError` unless `atomic_write` can create or replace `path`."""
    target = Path(os.path.realpath(path.expanduser()))
    directory = next(parent for parent in target.parents if parent.exists())
    if target.is_dir():
        raise WorkbenchError(f"--out must be a file, got the directory {path}")
    if not (directory.is_dir() and os.access(directory, os.W_OK)):
        raise WorkbenchError(f"{path}: cannot write: {directory} is not a writable directory")
    if target.exists() and not os.access(target, os.W_OK):
        raise WorkbenchError(f"{path}: cannot write: the file is read-only")


def _check_arguments(arguments: argparse.Namespace) -> None:
    """Raise `WorkbenchError` for invalid arguments, before any recording is read."""
    native.check_suffix(arguments.out)
    _check_writable(arguments.out)
    if arguments.noise and not arguments.snr_db:
        raise WorkbenchError(f"--noise {arguments.noise[0]} requires --snr-db")
    if arguments.background_pattern and not arguments.background:
        raise WorkbenchError("--background-pattern requires --background")
    if arguments.background and arguments.background.lower().endswith(".npz"):
        raise WorkbenchError(
            f"--background must be a corpus, got {arguments.background}; pass a saved background "
            "model to --expert"
        )
    for field in ("snr_db", "noise", "channel", "image", "seed"):
        for value in getattr(arguments, field):
            Condition(**{field: value})  # the constructor validates it


def _get_table_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the structure options. `load_corpus` applies only plain values to a manifest."""
    return {
        name: values[""] if list(values) == [""] else values or None
        for name, values in _inputs.get_structure_options(arguments).items()
    }


def _load_background(arguments: argparse.Namespace) -> Corpus | None:
    if arguments.background is None:
        return None
    return load_corpus(arguments.background, pattern=arguments.background_pattern)


def _print_lines(text: str) -> None:
    print(*map(replace_control_characters, text.splitlines()), sep="\n", flush=True)


def run_command(arguments: argparse.Namespace) -> None:
    _check_arguments(arguments)
    experts = create_experts(arguments.expert)
    corpus = load_corpus(
        arguments.corpus,
        protocol=arguments.protocol,
        trials=arguments.trials,
        dev_trials=arguments.dev_trials,
        enrolments=arguments.enrol,
        pattern=arguments.pattern,
        labels=_inputs.parse_assignments(arguments.label) or None,
        **_get_table_options(arguments),
    )
    _print_lines(repr(corpus))
    scores = run(
        corpus,
        experts,
        background=_load_background(arguments),
        snr_db=arguments.snr_db,
        noise=arguments.noise or "white",
        channel=arguments.channel,
        image=arguments.image,
        seed=arguments.seed,
        n_enrol=arguments.n_enrol,
        use_cache=arguments.use_cache,
    )
    scores.save(arguments.out)
    _print_lines(f"\nwrote {arguments.out}: {len(scores):,} trials")
    for note in scores.notes:
        _print_lines(note)
    if "genuine" in scores.table:
        _print_lines(f"\n{scores.eer_table().to_string()}")
