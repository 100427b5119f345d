"""File transfer between browser and kernel, in chunks below the WebSocket message limit."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any

import traitlets

from workbench.explore.framework.frontend import RecoverableWidget, read_asset, read_module
from workbench.tables.reading import MAX_BYTES

_CHUNK_BYTES = 4 << 20


class FileTransfer(RecoverableWidget):
    """A drop zone. Uploads go to a temporary directory, which is deleted with the widget.

    After each batch, `on_upload` receives the stored paths and one message per failed file.
    """

    _esm = read_asset("messaging.js") + read_module("transfer.js")
    max_bytes = traitlets.Float(MAX_BYTES).tag(sync=True)
    in_app = traitlets.Bool().tag(sync=True)

    def __init__(self, on_upload: Callable[[list[Path], list[str]], object]) -> None:
        super().__init__()
        self._on_upload = on_upload
        self._temporary_directory = TemporaryDirectory(prefix="workbench-")
        self._batch_errors: dict[Path, str] = {}  # each file of the batch; "" if it was stored
        self._current_path = self.directory
        self.original_names: dict[Path, str] = {}
        self.on_msg(lambda _, message, buffers: self.handle_message(message, buffers))

    @property
    def directory(self) -> Path:
        return Path(self._temporary_directory.name)

    def handle_message(self, message: Mapping[str, Any], buffers: Sequence[Any] = ()) -> None:
        """Store a chunk or finish the batch, and then acknowledge the message."""
        try:
            if message["type"] == "chunk":
                self._write_chunk(
                    buffers[0] if buffers else b"",
                    name=message["name"],
                    size=message["size"],
                    offset=message["offset"],
                )
            else:
                self._finish_batch()
        finally:
            self.send({"type": "ack"})

    def download_file(self, name: str, write_file: Callable[[Path], object]) -> None:
        """Send the browser the file that ``write_file(path)`` creates, as the download `name`."""
        with TemporaryDirectory() as directory:
            path = Path(directory, name)
            write_file(path)
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    self.send({"type": "download", "is_last": False}, [chunk])
        self.send({"type": "download", "name": name, "is_last": True}, [])

    def _finish_batch(self) -> None:
        errors = self._batch_errors
        self._batch_errors = {}
        stored_paths = [path for path, error in errors.items() if not error]
        messages = [f"{path.name}: {error}" for path, error in errors.items() if error]
        self._on_upload(stored_paths, messages)

    def _choose_path(self, name: str) -> Path:
        """Return a path that replaces no earlier upload: ``a.csv``, or else ``a (2).csv``."""
        path = self.directory / name
        suffix = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
        number = 1
        while path.exists() or path in self._batch_errors:
            number += 1
            path = self.directory / f"{name.removesuffix(suffix)} ({number}){suffix}"
        self.original_names[path] = name
        return path

    def _write_chunk(self, chunk: Any, *, name: str, size: int, offset: int) -> None:
        if offset == 0:
            self._current_path = self._choose_path(PureWindowsPath(name).name)
            self._batch_errors[self._current_path] = ""
        path = self._current_path
        if size > self.max_bytes:
            self._batch_errors[path] = (
                f"file size must be at most {self.max_bytes / 2**30:.2g} GB, "
                f"got {size / 2**30:.3g} GB"
            )
            return
        try:
            with path.open("ab" if offset else "wb") as file:
                file.write(chunk)
        except OSError as error:
            self._batch_errors[path] = f"cannot write the uploaded file: {error.strerror}"
