"""The Jupyter server of ``lab`` and ``app``: bound to loopback, with token authentication."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="server port; default: the first free port")
    parser.add_argument(
        "--no-browser", action="store_true", help="print the URL without opening a browser"
    )


def run_server(module: str, options: Sequence[str], arguments: argparse.Namespace) -> int:
    """Run ``python -m module`` with `options` until it exits, and return its exit status."""
    command = [sys.executable, "-m", module, *options]
    if arguments.port:
        command.append(f"--port={arguments.port}")
    if arguments.no_browser:
        command.append("--no-browser")
    # The kernel's "python" must resolve to this interpreter, even if its environment is not active.
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    with subprocess.Popen(command, env=os.environ | {"PATH": search_path}) as server:
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:  # the server also received SIGINT, and may prompt first
                continue
