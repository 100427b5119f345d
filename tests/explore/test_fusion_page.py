"""The content and the size of the fusion explorer's saved page."""

import json
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.explore.fusion_explorer.page import document, grid
from workbench.explore.fusion_explorer.page.content import _remove_directories
from workbench.explore.fusion_explorer.page.tables import BYTES_PER_CURVE, _index_rates

pytestmark = pytest.mark.usefixtures("disable_rendering")


@pytest.fixture(autouse=True)
def use_coarsest_grid(monkeypatch):
    monkeypatch.setattr(grid, "_MAX_FUSED_SCORE_COUNT", 1)


def read_content(path):
    return json.loads(re.search(r'id="content">(.*?)</script>', path.read_text("utf-8"))[1])


@pytest.fixture
def named_scores():
    """Scores whose ids, metadata and noise paths all contain ``private``."""
    rng = np.random.default_rng(0)
    claimed, person, noise = (axis.ravel().astype(str) for axis in np.mgrid[:12, :12, :2])
    table = pd.DataFrame(
        {
            "claimed": "private-subject-" + claimed,
            "person": "private-subject-" + person,
            "probe": "private-probe-" + person,
            "name": "private-name-" + claimed,
            "noise": "/home/private/noise-" + noise + ".wav",
            "genuine": claimed == person,
        }
    )
    for system in ("face", "voice"):
        table[system] = rng.normal(2 * table["genuine"])
    return wb.Scores(table, ("face", "voice"), corpus="/data/private/lab")


def test_save_page_omits_ids_and_directories(named_scores, tmp_path):
    explorer = wb.explore.fusion(named_scores).set(who=("name", "private-name-3"))
    content = read_content(explorer.save(tmp_path / "fusion.html"))

    assert "private" not in json.dumps(content)
    assert content["corpus"] == "lab"
    assert content["levels"]["texts"] == ["noise-0.wav", "noise-1.wav"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("room:/a/b c/hall.wav; /d/e.wav", "room:hall.wav; e.wav"),
        (r"C:\Users\a\cafe.wav", "cafe.wav"),
        ("noises/cafe.wav", "cafe.wav"),
        ("~/noises/cafe", "cafe"),
        ("GMM/UBM and <b>a</b> / b / c", "GMM/UBM and <b>a</b> / b / c"),
    ],
)
def test_remove_directories_shortens_only_paths(text, expected):
    assert _remove_directories(text) == expected


def test_index_rates_keeps_each_rates_text():
    rates = np.append(np.random.default_rng(0).random(20_000) ** 4, np.arange(401) / 400)
    table, rows = _index_rates(rates)

    assert [table["texts"][row] for row in rows] == [f"{rate:.1%}" for rate in rates]
    assert len(table["texts"]) < 2300


def test_save_page_tables_fit_their_budget(fusion_explorer, tmp_path):
    content = read_content(fusion_explorer.pin().save(tmp_path / "fusion.HTML"))
    names = "eers", "errors", "detX", "meanWeights"
    byte_count = sum(len(b64decode(content["tables"][name])) for name in names)
    series_count = len(content["thresholds"]["defaults"]) + len(content["baselines"])

    assert byte_count <= series_count * len(content["levels"]["texts"]) * BYTES_PER_CURVE


@pytest.mark.parametrize("max_curve_count", [300, 1000, 3000, 9000])
def test_create_grid_respects_max_curve_count(fusion_explorer, monkeypatch, max_curve_count):
    monkeypatch.undo()
    rule_grid = grid.create_grid(fusion_explorer.settings, max_curve_count)
    rule_count = 1 + len(rule_grid.weights) * (1 + len(rule_grid.slopes) * len(rule_grid.midpoints))

    assert 11 * rule_count <= max_curve_count
    assert fusion_explorer.values["b"] in rule_grid.midpoints


def test_create_grid_rejects_too_many_levels(fusion_explorer):
    with pytest.raises(wb.WorkbenchError, match="11 levels"):
        grid.create_grid(fusion_explorer.settings, 100)


def test_save_page_over_the_limit_keeps_the_existing_file(named_scores, tmp_path):
    explorer = wb.explore.fusion(named_scores)
    explorer.model.scores = replace(explorer.scores, corpus="x " * (document.MAX_PAGE_BYTES // 2))
    path = tmp_path / "fusion.html"
    path.write_text("previous")

    with pytest.raises(wb.WorkbenchError, match="5,000,000"):
        explorer.save(path)
    assert path.read_text() == "previous"


def test_save_menu_downloads_the_page(named_scores, monkeypatch):
    explorer = wb.explore.fusion(named_scores)
    chunks = []
    transfer = explorer.cards.upload_form.transfer
    monkeypatch.setattr(transfer, "send", lambda message, buffers: chunks.extend(buffers))
    explorer.buttons["Page with sliders (HTML)"].click()
    page = b"".join(chunks).decode()

    assert "default-src 'none'" in page
    assert "Copyright (c) Anaconda, Inc., and Bokeh Contributors" in page
