"""The explorers' paired test against the best expert equals that of the tables."""

import pytest

import workbench as wb

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("disable_rendering")]


@pytest.fixture(scope="module")
def low_light_scores(degraded_scores):
    """Scores whose experts have similar EERs at some SNRs, where the choice of the best matters."""
    return degraded_scores.where(image="dark:6")


@pytest.fixture(scope="module")
def robustness(low_light_scores):
    return wb.fusion.robustness(low_light_scores, ["fixed"])


def test_fusion_explorer_reports_intervals_of_robustness_table(low_light_scores, robustness):
    explorer = wb.explore.fusion(low_light_scores, rule="fixed")

    for row in robustness.table.query("system == 'fixed'").itertuples():
        expected_interval = f"{100 * row.change_low:+.1f} to {100 * row.change_high:+.1f}"
        assert expected_interval in explorer.set(snr_db=row.snr_db).text
        assert (row.snr_db in explorer.state.loss_levels) == row.catastrophic


def test_robustness_explorer_reports_intervals_of_robustness_table(robustness):
    explorer = wb.explore.robustness(robustness)
    rows = robustness.table.query("system == 'fixed'").itertuples()

    for cell, row in zip(explorer.controls["cell"].options, rows, strict=True):
        expected_interval = f"{100 * row.change_low:+.2f} to {100 * row.change_high:+.2f}"
        assert expected_interval in explorer.set(cell=cell).text
