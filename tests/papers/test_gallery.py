import pandas as pd
import pytest

import workbench as wb


@pytest.fixture
def page(tmp_path):
    """The contact sheet of one figure and one verdict, in a directory named with HTML syntax."""
    directory = tmp_path / "<a>"
    directory.mkdir()
    (directory / "fusion-regimes.png").touch()
    (directory / "fusion-regimes.txt").write_text("EER <5%")
    claim = "Wark's rule is worse than the face below 4 dB, with ubm"
    row = {"claim": claim, "verdict": "holds", "difference": -0.1, "low": -0.2, "high": -0.05}
    pd.DataFrame([row]).to_csv(directory / "claims.csv")
    return wb.papers.contact_sheet(tmp_path).read_text("utf-8")


def test_contact_sheet_escapes_paths_and_captions(page):
    assert 'src="%3Ca%3E/fusion-regimes.png"' in page
    assert "<h2>&lt;a&gt;/" in page
    assert "<small>EER &lt;5%</small>" in page


def test_contact_sheet_lists_claim_with_verdict_and_interval(page):
    assert 'with ubm: <b class="holds">holds</b> <small>-10.0 (-20.0 to -5.0)' in page
