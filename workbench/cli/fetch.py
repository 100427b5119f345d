"""Download the vidtimit, an4 or orl corpus from its publisher.

Run the command again to resume a download, or to add subjects.
"""

import argparse

lazy from workbench.corpora.download import fetch
lazy from workbench.experiments.loading import load_corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="corpus name: vidtimit, an4 or orl")
    parser.add_argument(
        "--out", metavar="DIR", help="output directory; default: data/downloads/NAME"
    )
    parser.add_argument(
        "--people", type=int, metavar="N", help="number of subjects to download; default: all"
    )
    parser.add_argument(
        "--mirror",
        metavar="URL",
        help="base URL of a mirror with the same paths as the publisher's server",
    )


def run_command(arguments: argparse.Namespace) -> None:
    directory = fetch(
        arguments.name, arguments.out, n_people=arguments.people, mirror=arguments.mirror
    )
    print(f"{load_corpus(directory)}\nThe corpus is in {directory}")
