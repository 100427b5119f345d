"""Where a model comes from: a local file, or a file in a Hugging Face repository.

A *source* is an absolute path, or a URI of the form ``hf://owner/name@commit/file.onnx``.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

lazy import huggingface_hub

from workbench.errors import WorkbenchError
from workbench.utils.files import PathLike

HUB_PREFIX = "hf://"
WESPEAKER_REPOSITORY = "Wespeaker/wespeaker-voxceleb-resnet34-LM"
SFACE_REPOSITORY = "opencv/face_recognition_sface"
YUNET_REPOSITORY = "opencv/face_detection_yunet"

# OpenCV's repositories also hold quantised variants.
_DEFAULT_FILE_NAMES = {
    WESPEAKER_REPOSITORY: "voxceleb_resnet34_LM.onnx",
    SFACE_REPOSITORY: "face_recognition_sface_2021dec.onnx",
    YUNET_REPOSITORY: "face_detection_yunet_2023mar.onnx",
}
_REPOSITORY_ID_PATTERN = re.compile(r"\w[\w.-]*/[\w.-]+(@[\w.-]+)?", re.ASCII)
_SUFFIX = ".onnx"


@contextmanager
def _translate_hub_errors(uri: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client's errors and its HTTP library's share no base class
        reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise WorkbenchError(
            f"{uri}: cannot download the model ({reason}); expected a reachable Hugging Face "
            "repository, or the path of a local .onnx file"
        ) from error


def _select_file_name(uri: str, repository_id: str, revision: str | None) -> str:
    """Return the repository's default or only ONNX file."""
    if repository_id in _DEFAULT_FILE_NAMES:
        return _DEFAULT_FILE_NAMES[repository_id]
    with _translate_hub_errors(uri):
        file_names = huggingface_hub.list_repo_files(repository_id, revision=revision)
    onnx_names = [name for name in file_names if name.lower().endswith(_SUFFIX)]
    if len(onnx_names) != 1:
        hint = f"; select one, as in '{uri}/{onnx_names[0]}'" if onnx_names else ""
        raise WorkbenchError(f"{uri}: expected exactly 1 .onnx file, got {onnx_names}{hint}")
    return onnx_names[0]


def _download_file(uri: str) -> tuple[str, Path]:
    """Return `uri` with its commit and file name, and the file in Hugging Face's cache."""
    with _translate_hub_errors(uri):
        location = huggingface_hub.parse_hf_uri(uri)
    if location.type != "model":
        raise WorkbenchError(f"{uri}: expected a model repository, got a {location.type}")
    file_name = location.path_in_repo or _select_file_name(uri, location.id, location.revision)
    if not file_name.lower().endswith(_SUFFIX):
        raise WorkbenchError(f"{uri}: expected an .onnx file, got {file_name!r}")
    with _translate_hub_errors(uri):
        path = Path(
            huggingface_hub.hf_hub_download(location.id, file_name, revision=location.revision)
        )
    # The cache stores a file as snapshots/<commit>/<file_name>.
    commit = path.parents[len(PurePosixPath(file_name).parts) - 1].name
    return f"{HUB_PREFIX}{location.id}@{commit}/{file_name}", path


def _is_repository_id(model: str) -> bool:
    if model.lower().endswith(_SUFFIX) or Path(model).is_file():
        return False
    return bool(_REPOSITORY_ID_PATTERN.fullmatch(model))


def resolve_source(model: PathLike) -> tuple[str, Path]:
    """Return the source and the local file of a path, a repository id or a URI."""
    if not isinstance(model, str | os.PathLike):
        raise WorkbenchError(f"expected a Hugging Face id or an .onnx path, got {model!r}")
    if isinstance(model, str):
        if model.startswith(HUB_PREFIX):
            return _download_file(model)
        if _is_repository_id(model):
            return _download_file(HUB_PREFIX + model)
    path = Path(model).expanduser().absolute()
    if not path.is_file():
        raise WorkbenchError(
            f"{path}: no such file; expected an .onnx file, or a Hugging Face id as 'owner/name'"
        )
    return str(path), path
