from pathlib import Path

from workbench.cli import main


def test_report_does_not_overwrite_default_path(written_scores):
    written_scores.only("voice").save("scores.csv")
    Path("report.html").write_text("existing")

    assert main(["report", "scores.csv"]) == 0

    assert sorted(path.name for path in Path().glob("*.html")) == ["report-2.html", "report.html"]
    assert Path("report.html").read_text() == "existing"
