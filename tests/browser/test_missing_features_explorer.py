import re

import pytest

from tests.browser.explorer_page import expect, get_slider
from tests.browser.servers import scroll_to_cell


@pytest.mark.slow
def test_snr_change_updates_figure_audio_and_eers(run_notebook):
    page = run_notebook("08-missing-features.ipynb")
    scroll_to_cell(page, 5)
    readout = page.locator(".workbench-readout")
    figure = page.locator(".workbench-figure")
    player = page.locator("audio")
    expect(readout).to_contain_text("%EER, baseline-clean")
    # The still image is first displayed before the trials are scored, and is updated afterwards.
    expect(page.locator(".workbench-still")).to_contain_text(re.compile(r"EER: baseline-clean \d"))
    initial_text = readout.inner_text()
    initial_figure_url = figure.get_attribute("src")
    initial_audio_url = player.get_attribute("src")

    get_slider(page, "Signal to noise").locator(".noUi-handle").press("Home")

    expect(readout).not_to_have_text(initial_text)
    expect(readout).to_contain_text("%EER, baseline-clean")
    expect(figure).not_to_have_attribute("src", initial_figure_url)
    expect(player).not_to_have_attribute("src", initial_audio_url)
    page.wait_for_function("document.querySelector('audio').duration > 1")
