"""`ModelFile`: a reference to ONNX weights that can be pickled, saved and used by many threads."""

import hashlib
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from cachetools import LRUCache

from workbench.errors import WorkbenchError
from workbench.experts.networks.sources import HUB_PREFIX, resolve_source
from workbench.utils.files import PathLike

MAX_BYTES = 2 << 30  # the limit of a protobuf message

_MAX_LOADED_MODEL_COUNT = 8
# The protobuf encoding of the start of a tensor's `external_data` field.
_EXTERNAL_DATA_PATTERN = re.compile(rb"\x6a.{1,2}\x0a\x08location\x12", re.DOTALL)


@dataclass(frozen=True)
class NetworkType[Network]:
    """A `description` of the expected graph, and how to `create` a network from a file's bytes."""

    description: str
    create: Callable[[np.ndarray], Network]


@dataclass(frozen=True)
class _LoadedModel:
    """A file's bytes, and the networks created from them that no thread is using."""

    contents: np.ndarray
    idle_networks: dict[NetworkType, list[Any]] = field(default_factory=lambda: defaultdict(list))


_models_by_sha256: LRUCache[str, _LoadedModel] = LRUCache(_MAX_LOADED_MODEL_COUNT)
_lock = threading.Lock()  # guards the cache, its idle networks and OpenCV's log level


def _read_model(path: Path) -> tuple[str, _LoadedModel]:
    """Return the SHA-256 and the contents of a file."""
    try:
        byte_count = path.stat().st_size
        if not 0 < byte_count <= MAX_BYTES:
            raise WorkbenchError(f"{path}: expected 1 to {MAX_BYTES:,} bytes, got {byte_count:,}")
        contents = path.read_bytes()
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from None
    if _EXTERNAL_DATA_PATTERN.search(contents):  # the digest would not cover those weights
        raise WorkbenchError(
            f"{path}: the weights are in external data files; expected a single file, as written "
            "by onnx.save(onnx.load(path), new_path)"
        )
    return hashlib.sha256(contents).hexdigest(), _LoadedModel(np.frombuffer(contents, np.uint8))


@contextmanager
def _suppress_opencv_warnings() -> Iterator[None]:
    """OpenCV's face classes always log that they cannot select a target device."""
    log_level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(min(log_level, cv2.utils.logging.LOG_LEVEL_ERROR))
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(log_level)


def _format_opencv_error(error: cv2.error) -> str:
    """Return the message of `error` on one line, without its location in OpenCV's source."""
    message = str(error).split(" error: ", maxsplit=1)[-1]
    return " ".join(message.replace("\n>", " ").split())


@dataclass(frozen=True, repr=False)
class ModelFile:
    """The ONNX file at `source`, whose contents must have the digest `sha256`."""

    source: str
    sha256: str

    @classmethod
    def load(cls, model: PathLike) -> Self:
        """Read a local file, or download one by its Hugging Face id or URI."""
        source, path = resolve_source(model)
        sha256, loaded_model = _read_model(path)
        with _lock:
            _models_by_sha256.setdefault(sha256, loaded_model)
        return cls(source, sha256)

    def __repr__(self) -> str:  # score tables record it, so it omits the local directory
        name = self.source if self.source.startswith(HUB_PREFIX) else Path(self.source).name
        return f"ModelFile({name!r}, sha256={self.sha256!r})"

    def _get_loaded_model(self) -> _LoadedModel:
        """Return the contents, which a new process reads from `source` again."""
        if self.sha256 not in _models_by_sha256:
            _, path = resolve_source(self.source)
            sha256, loaded_model = _read_model(path)
            if sha256 != self.sha256:
                raise WorkbenchError(
                    f"{self.source}: the model file has changed: expected SHA-256 {self.sha256}, "
                    f"got {sha256}; restore the file, or create the expert and enrol again"
                )
            _models_by_sha256[sha256] = loaded_model
        return _models_by_sha256[self.sha256]

    def make_graph_error(self, network_type: NetworkType, reason: str) -> WorkbenchError:
        """Return the error for a file that is corrupt, or is not of `network_type`."""
        return WorkbenchError(
            f"{self.source}: cannot run the model ({reason}); expected {network_type.description}"
        )

    @contextmanager
    def acquire_network[Network](self, network_type: NetworkType[Network]) -> Iterator[Network]:
        """Yield a network for the exclusive use of this thread. OpenCV's are not thread-safe."""
        try:
            with _lock:
                loaded_model = self._get_loaded_model()
                idle_networks = loaded_model.idle_networks[network_type]
                if not idle_networks:
                    with _suppress_opencv_warnings():
                        idle_networks.append(network_type.create(loaded_model.contents))
                network = idle_networks.pop()
            yield network
        except cv2.error as error:
            raise self.make_graph_error(network_type, _format_opencv_error(error)) from None
        with _lock:
            idle_networks.append(network)
