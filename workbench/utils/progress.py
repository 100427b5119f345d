"""The progress bar of long computations."""

import sys
from multiprocessing import parent_process

from tqdm import tqdm


def create_progress_bar(step_count: int, label: str) -> tqdm:
    """Create a progress bar that appears after two seconds and is removed when it is closed.

    A worker process displays none, since its bar would overwrite those of the others.
    """
    if parent_process():
        return tqdm(disable=True)
    # Jupyter renders stderr with a pink background, which remains after the bar is removed.
    stream = sys.stdout if "ipykernel" in sys.modules else None
    return tqdm(total=step_count, desc=label, file=stream, delay=2, leave=False, mininterval=0.5)
