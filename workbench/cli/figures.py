"""Write the papers' figures as NAME.png, .pdf and .csv, with the caption in NAME.txt.

For more than one figure, contact-sheet.html shows them beside the papers' claims.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from workbench.errors import NotPossible
from workbench.utils.files import iter_numbered_paths
lazy from workbench.corpora.conditions.condition import Condition
lazy from workbench.experiments.loading import load_corpus
lazy from workbench.papers import catalogue, gallery
lazy from workbench.papers.batch import FigureWriter
lazy from workbench.plots import journal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="figure names; default: all that the corpus supports",
    )
    parser.add_argument(
        "--corpus",
        default="demo",
        metavar="NAME_OR_PATH",
        help="corpus to evaluate on; default: demo",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="output directory; default: figures/<corpus>, or <corpus>-2 to avoid overwriting",
    )
    parser.add_argument(
        "--protocol", help="rotated, fixed or ntimit; default: the corpus's default protocol"
    )
    parser.add_argument(
        "--noise", metavar="NAME_OR_FILE", help="additive noise; the default depends on the figure"
    )
    parser.add_argument(
        "--snr-db",
        type=float,
        action="append",
        metavar="DB",
        help="signal-to-noise ratio, repeatable; the default depends on the figure",
    )
    parser.add_argument(
        "--column-width",
        type=float,
        metavar="INCHES",
        help="resize to a journal's column width, such as 3.5",
    )
    parser.add_argument("--list", action="store_true", help="print the figure names and exit")


def _check_arguments(arguments: argparse.Namespace) -> None:
    """Raise `WorkbenchError` for invalid arguments, before any computation starts."""
    catalogue.check_names(arguments.names)
    if arguments.column_width is not None:
        journal.check_column_width(arguments.column_width)
    for snr_db in arguments.snr_db or [0]:
        Condition(arguments.noise or "white", snr_db)  # the constructor validates both


def _find_unused_directory(corpus_name: str, figure_names: Sequence[str]) -> Path:
    """Return the first of figures/<corpus>, <corpus>-2, ... that has none of the figures."""
    return next(
        directory
        for directory in iter_numbered_paths(Path("figures") / corpus_name)
        if not any(any(directory.glob(f"{name.lower()}.*")) for name in figure_names)
    )


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.list:
        print("\n".join(catalogue.names()))
        return
    _check_arguments(arguments)
    corpus = load_corpus(arguments.corpus, protocol=arguments.protocol)
    print(corpus, flush=True)
    names = arguments.names or catalogue.names()
    output_directory = arguments.out or _find_unused_directory(corpus.name, names)
    writer = FigureWriter(
        corpus,
        output_directory.absolute(),
        noise=arguments.noise,
        snr_db=arguments.snr_db,
        column_width=arguments.column_width,
    )
    for name, skip_reason in writer.write_figures(names):
        if skip_reason is None:
            print(f"wrote {output_directory / name}.png, .pdf, .csv and .txt", flush=True)
        elif arguments.names:
            raise NotPossible(f"{name}: {skip_reason}")
        else:
            print(f"skipped {name}: {skip_reason}", flush=True)
    if len(names) > 1:
        print(f"wrote {gallery.contact_sheet(output_directory)}")
