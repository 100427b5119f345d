"""Copy the course to a directory, without overwriting any file, and open it in JupyterLab."""

import argparse
import os
import shutil
from pathlib import Path

from workbench.cli import _jupyter
from workbench.utils.files import atomic_write, get_resource_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory",
        nargs="?",
        type=Path,
        default="workbench-course",
        metavar="FOLDER",
        help="destination directory; default: %(default)s",
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    _jupyter.add_server_arguments(parser)


def copy_course(directory: Path) -> list[Path]:
    """Copy the course files that are missing from `directory`; return its notebooks in order."""
    notebook_paths = sorted(get_resource_path("notebooks").glob("*.ipynb"))
    for source_path in [*notebook_paths, get_resource_path("notebooks/README.md")]:
        destination_path = directory / source_path.name
        if not os.path.lexists(destination_path):
            with atomic_write(destination_path) as temporary_path:
                shutil.copyfile(source_path, temporary_path)
    return [directory / path.name for path in notebook_paths]


def run_command(arguments: argparse.Namespace) -> int:
    directory = arguments.directory.expanduser().resolve()
    first_notebook = copy_course(directory)[0]
    print(f"The course is in {directory}. Delete a notebook to get a fresh copy.", flush=True)
    if arguments.copy_only:
        return 0
    options = [
        "--ip=127.0.0.1",
        "--allow-root",  # containers often run as root
        f"--ServerApp.root_dir={directory}",
        f"--LabApp.default_url=/lab/tree/{first_notebook.name}",
    ]
    return _jupyter.run_server("jupyterlab", options, arguments)
