from pathlib import Path

import pytest

import workbench as wb
from workbench.experts.networks.sources import resolve_source


def test_presets_download_makers_files_by_default(hub, wespeaker_path, sface_path, yunet_path):
    expected = [
        ("Wespeaker/wespeaker-voxceleb-resnet34-LM", "voxceleb_resnet34_LM.onnx", None),
        ("opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx", None),
        ("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx", None),
    ]
    paths = (wespeaker_path, sface_path, yunet_path)
    for (repository_id, file_name, _), path in zip(expected, paths, strict=True):
        hub.repositories[repository_id] = {"int8.onnx": path, file_name: path}

    wb.experts.wespeaker()
    wb.experts.sface()

    assert hub.downloads == expected


@pytest.mark.parametrize(
    ("model", "revision"),
    [
        ("lab/voice", None),
        ("lab/voice@v1.2", "v1.2"),
        ("hf://lab/voice", None),
        ("hf://lab/voice@v2/onnx/net.onnx", "v2"),
    ],
)
def test_resolve_source_pins_commit(hub, wespeaker_path, model, revision):
    hub.repositories["lab/voice"] = dict.fromkeys(["README.md", "onnx/net.onnx"], wespeaker_path)

    source, _ = resolve_source(model)

    assert source == f"hf://lab/voice@{hub.commit}/onnx/net.onnx"
    assert hub.downloads == [("lab/voice", "onnx/net.onnx", revision)]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("lab/missing", r"^hf://lab/missing: cannot download the model \(404 Not Found\);.*local"),
        ("lab/several", r"\['a.onnx', 'b.onnx'\].*hf://lab/several/a.onnx"),
        ("lab/torch", r"1 .onnx file, got \[\]"),
        ("hf://lab/torch/model.pt", "expected an .onnx file, got 'model.pt'"),
        ("hf://lab/several/c.onnx", "c.onnx: cannot download"),
        ("hf://datasets/lab/several/a.onnx", "expected a model repository"),
        ("hf://", "^hf://: "),
        (None, "got None"),
    ],
)
def test_resolve_source_rejects_unavailable_model(hub, wespeaker_path, model, message):
    hub.repositories["lab/several"] = dict.fromkeys(["a.onnx", "b.onnx"], wespeaker_path)
    hub.repositories["lab/torch"] = {"model.pt": wespeaker_path}
    with pytest.raises(wb.WorkbenchError, match=message):
        resolve_source(model)


@pytest.mark.parametrize(
    "model", ["models/typo.onnx", "a/b/typo.ONNX", "./typo", "typo", "", Path("lab/voice")]
)
def test_resolve_source_does_not_download_missing_path(model):
    with pytest.raises(wb.WorkbenchError, match="no such file"):
        resolve_source(model)


def test_resolve_source_returns_absolute_path(wespeaker_path, monkeypatch):
    monkeypatch.chdir(wespeaker_path.parent)
    assert resolve_source(wespeaker_path.name) == (str(wespeaker_path), wespeaker_path)
