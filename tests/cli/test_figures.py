from pathlib import Path

import pytest

from workbench.cli import main


def test_figures_does_not_overwrite_default_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    existing_path = Path("figures/demo/sanderson-1.csv")
    existing_path.parent.mkdir(parents=True)
    existing_path.write_text("existing")

    main(["figures", "sanderson-1"])

    assert existing_path.read_text() == "existing"
    assert Path("figures/demo-2/sanderson-1.csv").exists()


@pytest.mark.integration
def test_figures_writes_contact_sheet_for_multiple_figures(tmp_path):
    assert main(["figures", "sanderson-1", "sanderson-2", "--out", str(tmp_path)]) == 0

    assert (tmp_path / "contact-sheet.html").read_text("utf-8").count("<img") == 2
