"""Time the workbench and its peers on equal inputs and thread counts, and compare their results.

Jobs on VidTIMIT and score files require WORKBENCH_DATA. bob.measure and bt4vt are installed on
first use into separate virtual environments, with python3.11 or PEER_PYTHON. Run this on an
otherwise idle machine.
"""

import argparse
import os
from types import ModuleType

from benchmarks import (
    embedding_scoring,
    end_to_end,
    explorer_latency,
    library_comparison,
    peer_comparison,
    scaling,
    score_file_commands,
    slider_latency,
    trial_lists,
)

# Each module has a Markdown `HEADER` and a function `iter_rows(name_filter)`.
SUITES = {
    "peers": peer_comparison,
    "score-files": score_file_commands,
    "embeddings": embedding_scoring,
    "libraries": library_comparison,
    "sliders": slider_latency,
    "controls": explorer_latency,
    "everyday": end_to_end,
    "scale": scaling,
    "trial-lists": trial_lists,
}


def print_table(suite: ModuleType, name_filter: str) -> None:
    column_count = suite.HEADER.count("|") - 1
    print(f"\n{suite.HEADER}")
    print("|---" * column_count + "|")
    for row in suite.iter_rows(name_filter):
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    suite_names = ", ".join(SUITES)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of {suite_names}; default: all"
    )
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="run only the jobs whose name contains TEXT"
    )
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in SUITES:
            parser.error(f"SUITE must be one of {suite_names}, got {name!r}")
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # let OpenBLAS select its kernels
        os.environ.pop(variable, None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages have cached bytecode
    for name in arguments.suites or SUITES:
        print_table(SUITES[name], arguments.only)


if __name__ == "__main__":
    main()
