"""Run notebooks and store their outputs: ``python scripts/run_notebooks.py [NOTEBOOK...]``.

Widgets are stored as static images, so that a git host can display them.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from workbench.utils.files import atomic_write


def remove_widget_outputs(cell: nbformat.NotebookNode) -> None:
    """Remove the live widget views and the HTML fallback images from the outputs of `cell`."""
    for output in list(cell.get("outputs", [])):
        mime_bundle = output.get("data", {})
        mime_bundle.pop("application/vnd.jupyter.widget-view+json", None)
        if "workbench-still" in mime_bundle.get("text/html", ""):
            cell.outputs.remove(output)


def store_outputs(path: Path) -> None:
    """Execute the notebook at `path`, and overwrite it with reproducible metadata and outputs."""
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as working_directory:  # some lessons write files there
        resources = {"metadata": {"path": working_directory}}
        NotebookClient(notebook, resources=resources, record_timing=False).execute()
    kernelspec = {"display_name": "Python 3", "language": "python", "name": "python3"}
    notebook.metadata = {"kernelspec": kernelspec, "language_info": {"name": "python"}}
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        remove_widget_outputs(cell)
    with atomic_write(path) as temporary_path:
        nbformat.write(notebook, temporary_path)
    print(f"{path}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    os.environ.pop("MPLBACKEND", None)
    for name in sys.argv[1:] or sorted(Path("notebooks").glob("*.ipynb")):
        store_outputs(Path(name))
