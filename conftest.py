"""Run tests and nbval notebooks without progress bars and with a temporary disk cache."""

import os
import tempfile

import matplotlib

if "PYTEST_XDIST_WORKER" not in os.environ:  # the workers inherit it
    _cache = tempfile.TemporaryDirectory()
    os.environ["WORKBENCH_CACHE"] = _cache.name
    # The workers fill the cores already, and these libraries' idle threads busy-wait.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
os.environ["TQDM_DISABLE"] = "1"
matplotlib.use("Agg")


def pytest_collection_modifyitems(items):
    for item in (item for item in items if hasattr(item, "cell")):
        # Each HTML output has a text version, except an explorer's unstored fallback image.
        item.parent.skip_compare = (*{*item.parent.skip_compare, "text/html"},)
        # nbval keeps no history, without which IPython ignores the semicolon that hides a value.
        if item.cell.source.rstrip().endswith(";"):
            item.cell.source += "\npass"
