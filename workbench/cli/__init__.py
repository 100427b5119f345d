"""The ``workbench`` command. Each module in `COMMANDS` implements one subcommand.

A module's docstring is its help text. It defines ``add_arguments(parser)`` and
``run_command(arguments)``, and imports slow modules lazily so that ``--help`` starts quickly.
"""

import argparse
import atexit
import gc
import sys
import warnings
from collections.abc import Sequence

from workbench import __version__
from workbench.cli import (
    app,
    apply,
    cache,
    evaluate,
    fetch,
    figures,
    fuse,
    lab,
    measure,
    report,
    run,
    score,
    trials,
)
from workbench.cli._outputs import check_output_paths
from workbench.errors import WorkbenchError

COMMANDS = (
    lab,
    app,
    figures,
    measure,
    trials,
    run,
    score,
    evaluate,
    fuse,
    apply,
    report,
    fetch,
    cache,
)


def _join_lines(message: object) -> str:
    return " ".join(str(message).splitlines())


def _print_warning(message: object, *_: object, **__: object) -> None:
    print(f"workbench: warning: {_join_lines(message)}", file=sys.stderr)


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="workbench", description="Speaker and face verification under noise."
    )
    parser.add_argument("--version", action="version", version=f"workbench {__version__}")
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        description = module.__doc__ or ""
        first_line = description.partition("\n")[0]
        subparser = subparsers.add_parser(name, help=first_line, description=description)
        module.add_arguments(subparser)
        subparser.set_defaults(run_command=module.run_command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the subcommand in `argv` and return the exit status."""
    arguments = _create_parser().parse_args(argv)
    atexit.register(gc.freeze)  # skips the garbage collection at interpreter shutdown
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            check_output_paths(arguments)
            return arguments.run_command(arguments) or 0
    except WorkbenchError as error:
        print(f"workbench: {_join_lines(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
