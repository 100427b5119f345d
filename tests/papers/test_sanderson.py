import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.cli import figures, main

LEADING_COLUMNS = [
    "system",
    "noise",
    "snr_db",
    "eer",
    "eer_low",
    "eer_high",
    "n_genuine",
    "n_impostor",
]


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "expected_systems"),
    [
        ("sanderson-4", ["mfcc", "cms", "macv"]),
        ("sanderson-5", ["mfcc", "mfcc+delta", "mfcc+delta+macv"]),
        ("sanderson-6", ["cms", "cms+delta", "cms+delta+macv"]),
        ("sanderson-9", ["speech", "face"]),
        ("sanderson-10", ["face", "concatenation", "fixed"]),
        ("sanderson-11", ["face", "wark", "adaptive"]),
    ],
)
def test_error_rate_figure_writes_images_caption_and_rates(
    small_corpus, tmp_path, monkeypatch, name, expected_systems
):
    monkeypatch.setattr(figures, "load_corpus", lambda *_, **__: small_corpus)

    assert main(["figures", name, "--out", str(tmp_path), "--snr-db", "-8"]) == 0

    assert {path.suffix for path in tmp_path.iterdir()} == {".png", ".pdf", ".csv", ".txt"}
    table = pd.read_csv(tmp_path / f"{name}.csv")
    assert list(table)[: len(LEADING_COLUMNS)] == LEADING_COLUMNS
    assert table["system"].unique().tolist() == expected_systems
    assert table["snr_db"].unique().tolist() == [np.inf, -8]
    assert (table["eer_low"] <= table["eer"]).all()
    assert (table["eer"] <= table["eer_high"]).all()
    assert table[table["snr_db"] == np.inf]["eer"].between(0.01, 0.3).all()
    # Each of 4 folds has 6 clients and 2 impostors, with 6 probes per subject.
    assert set(table["n_genuine"]) == {4 * 6 * 6}
    assert set(table["n_impostor"]) == {4 * 2 * 6 * 6}


@pytest.mark.integration
def test_figure_10_caption_weights_match_table(small_corpus):
    result = wb.papers.figure("sanderson-10", small_corpus, snr_db=-8)

    row = result.table.query("system == 'fixed'").iloc[0]
    weights = row["fitted_weight_0"], row["fitted_weight_1"]
    assert f"weight of speech {weights[0]:.2f} and {weights[1]:.2f}" in result.caption
    assert row["speech_weight"] == pytest.approx(np.mean(weights))
