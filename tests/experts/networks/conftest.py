from pathlib import Path
from unittest.mock import create_autospec

import huggingface_hub
import pytest

from tests import onnx_models
from workbench.experts.networks import model_file


@pytest.fixture(scope="session")
def model_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="session")
def wespeaker_path(model_directory):
    return onnx_models.write_wespeaker_model(model_directory / "wespeaker.onnx")


@pytest.fixture(scope="session")
def sface_path(model_directory):
    return onnx_models.write_sface_model(model_directory / "sface.onnx")


@pytest.fixture(scope="session")
def yunet_path(model_directory):
    return onnx_models.write_yunet_model(model_directory / "yunet.onnx")


@pytest.fixture
def unload_models():
    """A function that discards the loaded models, as in a new process."""
    return model_file._models_by_sha256.clear


class MockHub:
    """Serves `repositories`, a dict of local files by name for each id, in the client's layout."""

    commit = "0123456789abcdef" * 2 + "01234567"

    def __init__(self, cache_directory):
        self.cache_directory = cache_directory
        self.repositories = {}
        self.downloads = []

    def list_files(self, repo_id, revision=None):
        if repo_id not in self.repositories:
            raise huggingface_hub.errors.LocalEntryNotFoundError("404 Not Found.\nDetails.")
        return list(self.repositories[repo_id])

    def download_file(self, repo_id, filename, revision=None):
        if filename not in self.list_files(repo_id):
            raise huggingface_hub.errors.EntryNotFoundError("Entry not found.")
        self.downloads.append((repo_id, filename, revision))
        path = self.cache_directory / repo_id / "snapshots" / self.commit / filename
        path.parent.mkdir(parents=True, exist_ok=True)
        return str(Path(self.repositories[repo_id][filename]).copy(path))


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A mock of Hugging Face, so that no test makes a network request."""
    mock = MockHub(tmp_path / "hub")
    functions = {"list_repo_files": mock.list_files, "hf_hub_download": mock.download_file}
    for name, function in functions.items():
        checked = create_autospec(getattr(huggingface_hub, name), side_effect=function)
        monkeypatch.setattr(huggingface_hub, name, checked)
    return mock
