"""Thread-based parallelism for array code. NumPy, OpenCV and the numba kernels release the GIL."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from importlib import import_module
from multiprocessing import parent_process
from typing import Any

from threadpoolctl import ThreadpoolController
lazy from joblib import cpu_count
lazy from joblib.externals.loky import ProcessPoolExecutor

_WORKER_NAME_PREFIX = "workbench-worker"
_PROCESS_IDLE_TIMEOUT_S = 20
_CHUNKS_PER_CORE = 8
_MODULES_WITH_BLAS = ("scipy.linalg", "cv2", "torch")  # each loads a separate BLAS library

_process_submit_lock = threading.Lock()
_user_code_lock = threading.RLock()
_thread_state = threading.local()


@cache
def get_core_count() -> int:
    """Return the number of usable cores, which ``LOKY_MAX_CPU_COUNT`` limits."""
    return cpu_count()


class _BlasThreadLimiter:
    """A reference-counted context manager that limits OpenCV and BLAS to one thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entry_count = 0
        self._restore_stack = ExitStack()
        self._import_flags: list[bool] = []

    def _apply_limits(self) -> None:
        self._restore_stack.enter_context(self._controller.limit(limits=1))
        opencv = sys.modules.get("cv2")
        if opencv and hasattr(opencv, "setNumThreads"):  # it may be partially imported
            self._restore_stack.callback(opencv.setNumThreads, opencv.getNumThreads())
            opencv.setNumThreads(1)

    def __enter__(self) -> None:
        import_module("numpy")
        with self._lock:
            import_flags = [name in sys.modules for name in _MODULES_WITH_BLAS]
            has_new_library = import_flags != self._import_flags
            if has_new_library:
                self._import_flags = import_flags
                self._controller = ThreadpoolController().select(user_api="blas")
            if has_new_library or not self._entry_count:
                self._apply_limits()
            self._entry_count += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._entry_count -= 1
            if not self._entry_count:
                self._restore_stack.close()


_blas_thread_limiter = _BlasThreadLimiter()


def limit_blas_threads() -> AbstractContextManager[None]:
    """Limit OpenCV and all BLAS libraries to one thread while any thread is in this context.

    Their threads would compete with the thread pool, and their count changes how sums are rounded.
    A library that is imported inside the context is limited from the next entry on.
    """
    return _blas_thread_limiter


def _is_in_user_code() -> bool:
    return getattr(_thread_state, "is_in_user_code", False)


@contextmanager
def lock_user_code(component: object) -> Iterator[None]:
    """Hold a global lock if `component` is user-defined, since it may not be thread-safe."""
    if str(getattr(component, "__module__", "")).startswith("workbench."):
        yield
        return
    with _user_code_lock:
        was_in_user_code = _is_in_user_code()
        _thread_state.is_in_user_code = True
        try:
            yield
        finally:
            _thread_state.is_in_user_code = was_in_user_code


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(get_core_count(), _WORKER_NAME_PREFIX)


@cache
def _get_process_pool() -> Executor:
    return ProcessPoolExecutor(get_core_count(), timeout=_PROCESS_IDLE_TIMEOUT_S)


def _is_worker_thread() -> bool:
    return threading.current_thread().name.startswith(_WORKER_NAME_PREFIX)


def run_in_subprocess[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a GIL-bound `function`: in a subprocess under `parallel_map`, otherwise directly."""
    if _is_worker_thread() and get_core_count() > 1 and not parent_process():
        with _process_submit_lock:
            future = _get_process_pool().submit(function, *arguments)
        return future.result()
    return function(*arguments)


def parallel_imap[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map `function` over `items` lazily and in order, on the thread pool.

    An iterator is prefetched by about one item per core. Unlike `parallel_map`, this does not
    limit the BLAS threads.
    """
    if _is_worker_thread() or _is_in_user_code():
        return map(function, items)
    context = copy_context()
    prefetch_count = len(items) if isinstance(items, Sized) else get_core_count()
    return _get_thread_pool().map(
        lambda item: context.copy().run(function, item), items, buffersize=prefetch_count + 1
    )


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on the thread pool.

    A nested call runs in the calling thread, so nesting neither deadlocks nor oversubscribes.
    """

    def map_chunk(chunk: list[Item]) -> list[Result]:
        return [function(item) for item in chunk]

    items = list(items)
    with limit_blas_threads():
        if len(items) < 2:
            return map_chunk(items)
        # Chunking amortises the scheduling overhead of small items.
        chunk_size = 1 + len(items) // (_CHUNKS_PER_CORE * get_core_count())
        chunks = [items[start : start + chunk_size] for start in range(0, len(items), chunk_size)]
        return [result for results in parallel_imap(map_chunk, chunks) for result in results]
