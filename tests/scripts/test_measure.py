import numpy as np
import pytest

import workbench as wb
from scripts.measure.data import get_data_path
from scripts.measure.rooms import compute_colouration
from scripts.measure.tables import format_differences, format_eer_table, split_by_condition


@pytest.fixture(scope="module")
def scores_by_channel():
    scores = wb.load_channel_scores().only("gmm_ubm", "recommended_speech")
    all_channels = split_by_condition(scores, "condition")
    return {channel: all_channels[channel] for channel in ("direct", "telephone")}


def test_format_eer_table_has_one_row_per_system_and_one_column_per_label(scores_by_channel):
    expected_eers = [f"{100 * scores.eer('gmm_ubm'):.1f}" for scores in scores_by_channel.values()]

    lines = format_eer_table("vidtimit", scores_by_channel).splitlines()

    assert lines[:2] == ["| vidtimit | direct | telephone |", "|---|---|---|"]
    assert lines[2] == f"| `gmm_ubm` | {expected_eers[0]} | {expected_eers[1]} |"
    assert len(lines) == 4


def test_format_differences_subtracts_second_system_from_first(scores_by_channel):
    table = format_differences(scores_by_channel, "recommended_speech", "gmm_ubm")

    telephone_row = table.splitlines()[-1]
    assert telephone_row.startswith("| telephone | -")
    assert telephone_row.endswith("| lower |")


def test_get_data_path_names_missing_corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATA", str(tmp_path))

    with pytest.raises(wb.WorkbenchError, match="has no vidtimit"):
        get_data_path("vidtimit")


def test_compute_colouration_matches_gain_of_first_difference():
    frequencies_hz = np.array([250, 1000, 4000])

    gains = compute_colouration(np.array([1.0, -1.0]), 16000)

    expected_gains = 2 * np.sin(np.pi * frequencies_hz / 16000)
    np.testing.assert_allclose(gains[frequencies_hz], expected_gains, rtol=0.03)
