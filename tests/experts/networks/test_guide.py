import numpy as np
import pytest

from scripts.doc_examples import EXAMPLE_PATTERN, ROOT, run_python
from tests.onnx_models import draw_marker
from tests.recordings import write_image


@pytest.mark.slow
def test_guide_examples_run_on_test_models(
    hub, wespeaker_path, sface_path, yunet_path, tmp_path, monkeypatch
):
    hub.repositories = {
        "Wespeaker/wespeaker-voxceleb-resnet34-LM": {"voxceleb_resnet34_LM.onnx": wespeaker_path},
        "opencv/face_recognition_sface": {"face_recognition_sface_2021dec.onnx": sface_path},
        "opencv/face_detection_yunet": {"face_detection_yunet_2023mar.onnx": yunet_path},
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "models").mkdir()
    wespeaker_path.copy("models/finetuned.onnx")
    yunet_path.copy("models/yunet.onnx")
    image = draw_marker(np.zeros((256, 256, 3), np.uint8), 120, 120, size=16)
    for name in ("enrolment.jpg", "probe.jpg"):
        write_image(tmp_path / name, image, quality=100, subsampling=0)
    page = (ROOT / "docs/guides/pretrained-experts.md").read_text("utf-8")
    namespace = {}
    examples = list(EXAMPLE_PATTERN.finditer(page))

    outputs = [run_python(example["code"], namespace) for example in examples]

    assert outputs == [example["output"] or "" for example in examples]
    assert namespace["decision"].accepted
