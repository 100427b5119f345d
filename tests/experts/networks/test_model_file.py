import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest

import workbench as wb
from tests.onnx_models import write_wespeaker_model
from workbench.experts.networks import model_file
from workbench.experts.networks.model_file import ModelFile, NetworkType

NETWORK_TYPE = NetworkType("any graph", cv2.dnn.readNetFromONNX)


@pytest.fixture
def samples(voices):
    return voices.samples[3:7]


@pytest.fixture
def save_enrolled(samples, tmp_path, unload_models):
    """A function that saves an enrolled expert, and returns the path and the expert's scores."""

    def save_expert(model):
        enrolled = wb.experts.wespeaker(model).enrol(samples)
        scores = enrolled.score(samples)
        wb.save(enrolled, tmp_path / "enrolled.npz")
        unload_models()
        return tmp_path / "enrolled.npz", scores

    return save_expert


def test_acquire_network_does_not_share_network_in_use(wespeaker_path):
    model = ModelFile.load(wespeaker_path)
    with model.acquire_network(NETWORK_TYPE) as outer, model.acquire_network(NETWORK_TYPE) as inner:
        assert inner is not outer


def test_acquire_network_reuses_released_network(wespeaker_path):
    model = ModelFile.load(wespeaker_path)
    with model.acquire_network(NETWORK_TYPE) as first:
        pass
    with model.acquire_network(NETWORK_TYPE) as second:
        assert second is first


def test_model_file_gives_serial_result_in_threads(wespeaker_path):
    front_end = wb.experts.wespeaker(wespeaker_path).front_end
    rng = np.random.default_rng(0)
    signals = [rng.normal(0, 0.1, length) for length in rng.integers(4000, 16000, 24)]
    expected = list(map(front_end.embed_input, signals))

    with ThreadPoolExecutor(6) as pool:
        actual = list(pool.map(front_end.embed_input, signals))

    np.testing.assert_array_equal(actual, expected)


@pytest.mark.integration
def test_model_file_gives_same_scores_in_new_process(wespeaker_path, samples):
    enrolled = wb.experts.wespeaker(wespeaker_path).enrol(samples)
    code = (
        "import pickle, sys; expert, probes = pickle.load(sys.stdin.buffer);"
        "pickle.dump(expert.score(probes), sys.stdout.buffer)"
    )

    output = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps((enrolled, samples))
    )

    np.testing.assert_array_equal(pickle.loads(output), enrolled.score(samples))


def test_load_preserves_scores(save_enrolled, wespeaker_path, samples):
    path, expected = save_enrolled(wespeaker_path)
    np.testing.assert_array_equal(wb.load(path).score(samples), expected)


def test_load_downloads_enrolled_commit(save_enrolled, hub, wespeaker_path, samples):
    hub.repositories["lab/voice"] = {"net.onnx": wespeaker_path}
    path, _ = save_enrolled("lab/voice")

    wb.load(path).score(samples)

    assert hub.downloads[1:] == [("lab/voice", "net.onnx", hub.commit)]


def test_load_rejects_changed_model_file(save_enrolled, samples, tmp_path):
    path, _ = save_enrolled(write_wespeaker_model(tmp_path / "net.onnx"))
    write_wespeaker_model(tmp_path / "net.onnx", seed=1)

    with pytest.raises(wb.WorkbenchError, match=r"net\.onnx: the model file has changed"):
        wb.load(path).score(samples)


def test_load_finds_moved_model_file_by_digest(save_enrolled, wespeaker_path, samples, tmp_path):
    path, expected = save_enrolled(wespeaker_path.copy(tmp_path / "old.onnx"))
    new_path = (tmp_path / "old.onnx").rename(tmp_path / "new.onnx")
    with pytest.raises(wb.WorkbenchError, match=r"old\.onnx: no such file"):
        wb.load(path).score(samples)

    wb.experts.wespeaker(new_path)

    np.testing.assert_array_equal(wb.load(path).score(samples), expected)


def test_model_file_repr_omits_directory(wespeaker_path):
    assert repr(ModelFile.load(wespeaker_path)).startswith("ModelFile('wespeaker.onnx', sha256=")


@pytest.mark.parametrize("byte_count", [0, 1, 5000, -1])
def test_model_file_rejects_truncated_file(wespeaker_path, tmp_path, byte_count):
    path = tmp_path / "truncated.onnx"
    path.write_bytes(wespeaker_path.read_bytes()[:byte_count])
    with pytest.raises(wb.WorkbenchError, match=r"truncated\.onnx: [^\n]*expected [^\n]*$"):
        wb.experts.wespeaker(path)


def test_model_file_rejects_oversized_file(wespeaker_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    with pytest.raises(wb.WorkbenchError, match="1,000 bytes"):
        ModelFile.load(wespeaker_path)


def test_model_file_rejects_external_data(wespeaker_path, tmp_path):
    onnx.save(onnx.load(wespeaker_path), tmp_path / "graph.onnx", save_as_external_data=True)
    with pytest.raises(wb.WorkbenchError, match="external data"):
        ModelFile.load(tmp_path / "graph.onnx")
