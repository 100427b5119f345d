"""Temporary storage of models and features, so that memory does not grow with the corpus."""

import os
import pickle
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, Self

from workbench.errors import WorkbenchError


class SpillFile:
    """A key-value store in a temporary file that only this process can open.

    The operating system deletes the file when it is closed, even if the process is killed.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed in __exit__)
        self._offsets: dict[Hashable, int] = {}
        self._values_in_memory: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        with suppress(OSError):  # closing retries a failed write
            self._file.close()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._offsets or key in self._values_in_memory

    def store(self, key: Hashable, value: Any, *, in_memory: bool = False) -> None:
        """Store `value`. It stays in memory if that is requested, or if it cannot be pickled."""
        content = None
        if not in_memory:
            with suppress(pickle.PicklingError, TypeError, AttributeError):
                content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if content is None:
            self._values_in_memory[key] = value
            return
        with self._lock:
            try:
                self._offsets[key] = self._file.seek(0, os.SEEK_END)
                self._file.write(content)
                self._file.flush()
            except OSError as error:
                raise WorkbenchError(
                    f"{tempfile.gettempdir()}: cannot write the enrolled models: {error.strerror}; "
                    "set TMPDIR to a directory with more free space"
                ) from None

    def load(self, key: Hashable) -> Any:
        """Return the value that was stored under `key`."""
        if key in self._values_in_memory:
            return self._values_in_memory[key]
        with self._lock:
            self._file.seek(self._offsets[key])
            return pickle.load(self._file)
