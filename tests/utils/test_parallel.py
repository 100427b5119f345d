import os
from functools import partial
from itertools import count, islice

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from workbench.cache.memory import memory_cached
from workbench.utils.parallel import (
    get_core_count,
    limit_blas_threads,
    parallel_imap,
    parallel_map,
    run_in_subprocess,
)


def get_blas_thread_counts(*_):
    """Return the thread counts of the BLAS libraries that `limit_blas_threads` controls."""
    paths = {library["filepath"] for library in limit_blas_threads()._controller.info()}
    return {library["num_threads"] for library in threadpool_info() if library["filepath"] in paths}


def test_parallel_map_preserves_order_when_nested():
    table = parallel_map(
        lambda row: parallel_map(lambda column: row * column, range(50)), range(70)
    )

    np.testing.assert_array_equal(table, np.outer(range(70), range(50)))


def test_parallel_imap_bounds_prefetching():
    stream = count()

    assert list(islice(parallel_imap(abs, stream), 3)) == [0, 1, 2]
    assert next(stream) <= 4 + get_core_count()


def test_parallel_map_and_memory_cache_limit_and_restore_blas_threads():
    parallel_map(abs, [])  # discovers the loaded libraries
    with threadpool_limits(2, "blas"):
        original_counts = get_blas_thread_counts()

        assert set().union(*parallel_map(get_blas_thread_counts, range(4))) <= {1}
        assert memory_cached(get_blas_thread_counts)() <= {1}
        assert get_blas_thread_counts() == original_counts


def test_parallel_map_limits_and_restores_opencv_threads(request):
    request.addfinalizer(partial(cv2.setNumThreads, cv2.getNumThreads()))
    cv2.setNumThreads(2)
    original_count = cv2.getNumThreads()

    assert parallel_map(lambda _: cv2.getNumThreads(), range(4)) == [1] * 4
    assert cv2.getNumThreads() == original_count


def test_run_in_subprocess_calls_directly_outside_parallel_map():
    assert run_in_subprocess(os.getpid) == os.getpid()


@pytest.mark.integration
def test_run_in_subprocess_uses_subprocess_inside_parallel_map():
    process_ids = parallel_map(lambda _: run_in_subprocess(os.getpid), range(4))

    used_subprocess = os.getpid() not in process_ids
    assert used_subprocess == (get_core_count() > 1)
