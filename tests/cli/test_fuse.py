import json
from pathlib import Path

import pytest

import workbench as wb
from workbench.cli import main

pytestmark = pytest.mark.usefixtures("written_scores")


def test_fuse_writes_reported_scores_without_overwriting_default_path(capsys):
    Path("fused.csv").write_text("existing")

    status = main(
        ["fuse", "face.txt", "voice.txt", "--rule", "logistic", "--json", "--plot", "det.pdf"]
    )

    assert status == 0
    face_row, _, fused_row = json.loads(capsys.readouterr().out)
    assert wb.read_scores("fused-2.csv").eer("logistic") == fused_row["eer"]
    assert fused_row["eer"] < face_row["eer"]
    assert Path("fused.csv").read_text() == "existing"


def test_fuse_does_not_overwrite_file_created_during_fitting(monkeypatch):
    original_compare = wb.fusion.compare

    def create_file_and_compare(*args, **kwargs):
        Path("fused.csv").write_text("existing")
        return original_compare(*args, **kwargs)

    monkeypatch.setattr(wb.fusion, "compare", create_file_and_compare)

    main(["fuse", "face.txt", "voice.txt", "--rule", "sum"])

    assert Path("fused.csv").read_text() == "existing"
    assert Path("fused-2.csv").exists()
