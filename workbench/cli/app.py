"""Serve the fusion explorer or the live login as a web page, for use in a lecture."""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import nbformat

from workbench.cli import _jupyter, _scores
from workbench.cli._inputs import parse_sources
from workbench.errors import WorkbenchError
lazy import workbench as wb
lazy from workbench.explore.fusion_explorer.app import create_app_page
lazy from workbench.explore.fusion_explorer.uploads import format_read_call
lazy from workbench.explore.live.app import create_login_page


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="[SYSTEM=]FILE",
        help="score files; default: the bundled VidTIMIT scores",
    )
    _scores.add_reading_arguments(parser)
    parser.add_argument(
        "--corpus", help="corpus that was scored, for playback of each trial's audio and images"
    )
    parser.add_argument(
        "--login", action="store_true", help="serve the live login by microphone and camera"
    )
    parser.add_argument("--dark", action="store_true", help="use the dark theme")
    _jupyter.add_server_arguments(parser)


def _format_read_expression(arguments: argparse.Namespace) -> str:
    """Return the Python expression that reads the score files of `arguments`."""
    options = _scores.get_reader_options(arguments) | {"dev": parse_sources(arguments.dev)}
    explicit_options = {name: value for name, value in options.items() if value or value is False}
    expression = format_read_call(parse_sources(arguments.files), explicit_options, str)
    return expression + "".join(f".same({column!r})" for column in arguments.same)


def _write_notebook(path: Path, create_page: Callable[..., object], argument_code: str) -> None:
    """Write a one-cell notebook that displays ``create_page(ARGUMENT_CODE)``."""
    code = (
        "import os\n"
        "import workbench as wb\n"
        f"from {create_page.__module__} import {create_page.__name__}\n"
        f"os.chdir({str(Path.cwd())!r})\n"
        f"{create_page.__name__}({argument_code})"
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
    nbformat.write(notebook, path)


def _write_fusion_notebook(directory: Path, arguments: argparse.Namespace) -> Path:
    if arguments.files:
        scores = _scores.read_score_files(arguments)
        read_expression = _format_read_expression(arguments)
    else:
        scores = wb.load_scores()
        read_expression = "wb.load_scores()"
    # Build the page once here, so that invalid input is reported before the server starts.
    create_app_page(scores, read_expression, arguments.corpus)
    scores_path = directory / "scores.parquet"
    scores.save(scores_path)
    path = directory / "Fusion explorer.ipynb"
    argument_code = (
        f"wb.read_scores({str(scores_path)!r}), {read_expression!r}, {arguments.corpus!r}"
    )
    _write_notebook(path, create_app_page, argument_code)
    return path


def _write_login_notebook(directory: Path, arguments: argparse.Namespace) -> Path:
    if arguments.files or arguments.corpus:
        value = arguments.corpus or arguments.files[0]
        raise WorkbenchError(f"--login takes no score files and no --corpus, got {value!r}")
    path = directory / "Live login.ipynb"
    _write_notebook(path, create_login_page, "")
    return path


def run_command(arguments: argparse.Namespace) -> int:
    write_notebook = _write_login_notebook if arguments.login else _write_fusion_notebook
    with TemporaryDirectory() as directory:
        notebook_path = write_notebook(Path(directory), arguments)
        options = [str(notebook_path), "--Voila.ip=127.0.0.1", "--token"]
        if arguments.dark:
            options.append("--theme=dark")
        # Closing a page shuts down its kernel. The timeout covers pages that crash.
        options.append("--MappingKernelManager.cull_idle_timeout=600")
        return _jupyter.run_server("voila", options, arguments)
