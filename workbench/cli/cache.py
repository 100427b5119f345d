"""List or delete the contents of the disk cache, or compile the numba kernels.

The cache stores scores, face coordinates and the embeddings of named models. Deleted entries are
recomputed on demand.
"""

import argparse
from collections.abc import Sequence

from workbench.cache import directory as cache_directory
from workbench.utils.files import get_cache_directory
lazy from workbench.experiments.warm_up import compile_kernels

_CATEGORY_DESCRIPTIONS = {
    "scores": "scores and error rates",
    "tracks": "eye coordinates, without pixels",
    "embeddings": "outputs of named models: biometric data",
    "temporary": "unfinished writes",
    "obsolete": "from an earlier release, may hold face images; the next run deletes them",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=["info", "clear", "compile"],
        help="info: print the cache's location and size; clear: delete its files; "
        "compile: compile the kernels now, instead of on first use",
    )


def _format_size(files: Sequence[cache_directory.CacheFile]) -> str:
    byte_count = sum(file.byte_count for file in files)
    return f"{len(files):,} file(s), {byte_count / 2**20:.1f} MB"


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.action == "compile":
        print("compiling the numba kernels, which takes up to a minute", flush=True)
        compile_kernels()
        return
    if arguments.action == "clear":
        deleted_files = cache_directory.delete_files()
        print(f"deleted {_format_size(deleted_files)} from {get_cache_directory()}")
        return
    files = cache_directory.list_files()
    print(f"{get_cache_directory()}: {_format_size(files)}")
    for category, description in _CATEGORY_DESCRIPTIONS.items():
        category_files = [file for file in files if file.category == category]
        if category_files:
            print(f"  {category}: {_format_size(category_files)} ({description})")
    print(
        f"Files are deleted after {cache_directory.MAX_AGE_DAYS} days unused, or least recently "
        f"used first beyond {cache_directory.MAX_BYTES / 2**30:g} GB."
    )
