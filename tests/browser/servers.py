"""Start ``workbench lab`` and ``workbench app`` on loopback, and run notebooks from a browser."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
IS_KERNEL_IDLE_JS = """() => window.jupyterapp?.shell.currentWidget?.sessionContext
    ?.session?.kernel?.status === 'idle'"""
_STARTUP_TIMEOUT_S = 120
_URL_PATTERN = re.compile(r"(http://127.0.0.1:\d+)\S*token=(\w+)")


def find_chromium():
    paths = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    return os.environ.get("WORKBENCH_BROWSER") or next(filter(None, paths), None)


def _find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _write_jupyter_config(config_directory):
    """Write an offline configuration, and return the environment variables that select it."""
    settings_directory = config_directory / "lab/user-settings/@jupyterlab/apputils-extension"
    settings_directory.mkdir(parents=True)
    (settings_directory / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    (config_directory / "jupyter_lab_config.py").write_text(
        "c.LabApp.expose_app_in_browser = True\n"
        "c.LabApp.news_url = None\n"
        "c.LabApp.extension_manager = 'readonly'\n"
        "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n"
    )
    return {f"JUPYTER_{name}_DIR": str(config_directory) for name in ("CONFIG", "DATA", "RUNTIME")}


def _wait_for_url(process, log_path):
    """Return the address and the token that the server logs."""
    deadline = time.monotonic() + _STARTUP_TIMEOUT_S
    while not (match := _URL_PATTERN.search(log_path.read_text())):
        assert process.poll() is None, log_path.read_text()
        assert time.monotonic() < deadline, log_path.read_text()
        time.sleep(0.2)
    return match.groups()


@contextmanager
def start_server_process(directory, *arguments, **environment):
    """Run ``workbench ARGUMENTS`` in `directory`, and yield the process, address and token."""
    jupyter_environment = _write_jupyter_config(directory / "config")
    port_option = f"--port={_find_free_port()}"
    log_path = directory / "server.log"
    with log_path.open("w") as log_file:
        process = subprocess.Popen(
            [sys.executable, "-m", "workbench", *arguments, "--no-browser", port_option],
            cwd=directory,
            env=os.environ | jupyter_environment | environment,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )
    try:
        yield process, *_wait_for_url(process, log_path)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


@contextmanager
def serve_workbench(directory, *arguments):
    """Run ``workbench ARGUMENTS`` in `directory`, and yield its address and token."""
    with start_server_process(directory, *arguments) as (_, address, token):
        yield address, token


def write_notebook(path, *cell_sources):
    """Write a notebook of code cells, and return its name."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cell_sources)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)
    return path.name


def open_notebook(page, address, token, name):
    page.goto(f"{address}/lab/tree/{name}?token={token}&reset")
    page.wait_for_function(IS_KERNEL_IDLE_JS)


def run_all_cells(page, address, token, name):
    """Open the notebook `name`, run it, and check that no cell raises."""
    open_notebook(page, address, token, name)
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    page.wait_for_function(IS_KERNEL_IDLE_JS)
    outputs = page.evaluate(
        "jupyterapp.shell.currentWidget.model.toJSON().cells.flatMap(cell => cell.outputs ?? [])"
    )
    errors = [output["evalue"] for output in outputs if output["output_type"] == "error"]
    assert not errors, errors
    scroll_to_cell(page, 0)


def scroll_to_cell(page, index):
    page.evaluate("index => jupyterapp.shell.currentWidget.content.scrollToItem(index)", index)


def shut_down_kernels(page):
    page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")
