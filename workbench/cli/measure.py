"""Score a corpus with Sanderson & Paliwal's speech and face experts, and save the scores."""

import argparse

lazy from workbench.experiments.bundled_scores import SANDERSON_EXPERIMENT
lazy from workbench.experiments.loading import load_corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--corpus", default="demo", metavar="NAME_OR_PATH", help="corpus to score; default: demo"
    )
    parser.add_argument(
        "--noise", default="white", metavar="NAME_OR_FILE", help="additive noise; default: white"
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="output file: .csv, .csv.gz or .parquet"
    )


def run_command(arguments: argparse.Namespace) -> None:
    scores = SANDERSON_EXPERIMENT.measure(load_corpus(arguments.corpus), noise=arguments.noise)
    scores.save(arguments.out)
    print(f"{scores!r}\nwrote {arguments.out}")
