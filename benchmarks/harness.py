"""Timing helpers, and the execution of a job in a new process with an empty cache."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent

_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


class Timing(NamedTuple):
    """The minimum run time of a function or command, and its return value or standard output."""

    duration_s: float
    result: Any


def get_data_path(name: str) -> Path:
    """Return the path of a corpus or score file under ``WORKBENCH_DATA``."""
    return Path(os.environ.get("WORKBENCH_DATA", ROOT / "data/downloads"), name)


def ensure_peer_environment(name: str, *requirements: str) -> str:
    """Return the interpreter of a peer's virtual environment, creating it on first use.

    The peers pin old library versions, so they cannot share the workbench's environment.
    """
    directory = ROOT / f"benchmarks/.env-{name}"
    python = str(directory / "bin/python")
    marker_path = directory / "ready"
    if not marker_path.exists():
        base_python = os.environ.get("PEER_PYTHON", "python3.11")
        subprocess.check_call([base_python, "-m", "venv", directory])
        subprocess.check_call([python, "-m", "pip", "install", "--quiet", *requirements])
        marker_path.touch()
    return python


def time_command(*command: str, cwd: str | Path, repeat_count: int = 2) -> Timing:
    """Time a process with an empty cache."""
    durations_s = []
    for _ in range(repeat_count):
        with TemporaryDirectory() as cache_directory:
            variables = {"PYTHONPATH": str(ROOT), "WORKBENCH_CACHE": cache_directory}
            environment = os.environ | variables
            start = time.perf_counter()
            process = subprocess.run(
                command, cwd=cwd, env=environment, text=True, capture_output=True, check=True
            )
            durations_s.append(time.perf_counter() - start)
    return Timing(min(durations_s), process.stdout)


def time_call(function: Callable[[], Any]) -> Timing:
    """Time a single call of `function`."""
    start = time.perf_counter()
    result = function()
    return Timing(time.perf_counter() - start, result)


def time_function(function: Callable[[], Any], *, repeat_count: int) -> Timing:
    """Return the minimum time of `repeat_count` calls, and the result of a warm-up call."""
    result = function()
    return Timing(min(time_call(function).duration_s for _ in range(repeat_count)), result)


def format_duration(duration_s: float) -> str:
    """Format a duration with three significant digits, in milliseconds or seconds."""
    return f"{1000 * duration_s:.3g} ms" if duration_s < 0.9995 else f"{duration_s:.3g} s"


def format_comparison(peer_s: float, workbench_s: float) -> list[str]:
    """Return three table cells: both durations and the speed-up."""
    return [format_duration(peer_s), format_duration(workbench_s), f"{peer_s / workbench_s:.1f}x"]


def call_in_new_process(
    function: Callable[..., Any],
    *arguments: Any,
    python: str = sys.executable,
    single_threaded: bool = False,
) -> Any:
    """Call a module-level `function` in a new process with an empty cache.

    The arguments and the result are passed as JSON, so tuples and arrays become lists.
    """
    request = json.dumps([function.__module__, function.__name__, arguments])
    with TemporaryDirectory() as cache_directory:
        variables = {"WORKBENCH_CACHE": cache_directory, "TQDM_DISABLE": "1"}
        if single_threaded:
            variables |= dict.fromkeys(_THREAD_COUNT_VARIABLES, "1")
        command = [python, "-m", __name__, request]
        output = subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True)
    return json.loads(output.splitlines()[-1])


def main() -> None:
    """Run the child's side of `call_in_new_process`."""
    module_name, function_name, arguments = json.loads(sys.argv[1])
    result = getattr(import_module(module_name), function_name)(*arguments)
    print(json.dumps(result, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main()
