"""The robustness, vision and login explorers, in one notebook with small inputs."""

import pytest

import workbench as wb
from tests.browser.explorer_page import (
    assert_readout_matches,
    click_figure,
    expect,
    wait_for_explorer,
)
from tests.browser.servers import run_all_cells, scroll_to_cell, write_notebook

ROBUSTNESS_CELL = """import workbench as wb
grid = wb.fusion.robustness(wb.load_degraded_scores(), ["adaptive", "sum"])
wb.explore.robustness(grid).set(cell="clean, image: blur:30", system="sum")"""
CORPUS_CELL = """demo = wb.load_corpus("demo")
corpus = demo.with_people(list(demo.people)[:5]).with_protocol("fixed")"""
SLIDER_EXPLORER_CELLS = {
    "eigenfaces": "wb.explore.eigenfaces(corpus, sizes=(1, 2, 5))",
    "detection": "wb.explore.detection(corpus)",
    "eigenlips": "wb.explore.eigenlips(corpus, sizes=(1, 2, 5))",
    "audio_weight": "wb.explore.audio_weight(corpus).set(weight=0)",
    "login": "wb.explore.login(wb.login(corpus))",
}
ACTIVATE_CELL_JS = """source => {
    const notebook = jupyterapp.shell.currentWidget.content;
    const index = notebook.widgets.findIndex(cell => cell.model.sharedModel.source === source);
    notebook.activeCellIndex = index;
    return notebook.scrollToItem(index, 'start');
}"""


@pytest.fixture(scope="module")
def notebook_page(module_page, lab_server):
    name = write_notebook(
        lab_server.course_directory / "small-explorers.ipynb",
        ROBUSTNESS_CELL,
        CORPUS_CELL,
        *SLIDER_EXPLORER_CELLS.values(),
    )
    run_all_cells(module_page, lab_server.address, lab_server.token, name)
    return module_page


def test_robustness_map_click_and_menu_update_readout(notebook_page):
    grid = wb.fusion.robustness(wb.load_degraded_scores(), ["adaptive", "sum"])
    reference = wb.explore.robustness(grid).set(cell="clean, image: blur:30", system="sum")
    scroll_to_cell(notebook_page, 0)
    explorer = wait_for_explorer(notebook_page)
    assert_readout_matches(explorer, reference)

    click_figure(explorer, reference, axes_index=0, x=2, y=2)
    assert_readout_matches(explorer, reference.set(cell="white noise at 8 dB, image: blur:30"))

    explorer.get_by_label("System").select_option("adaptive")
    assert_readout_matches(explorer, reference.set(system="adaptive"))


@pytest.mark.parametrize("name", SLIDER_EXPLORER_CELLS)
def test_slider_updates_readout_and_figure(notebook_page, name):
    notebook_page.evaluate(ACTIVATE_CELL_JS, SLIDER_EXPLORER_CELLS[name])
    cell = notebook_page.locator(".jp-CodeCell.jp-mod-active")
    readout = cell.locator(".workbench-readout")
    figure = cell.locator(".workbench-figure")
    expect(readout).not_to_be_empty()
    initial_text = readout.inner_text()
    initial_url = figure.get_attribute("src")

    cell.locator(".noUi-handle").first.press("End")

    expect(readout).not_to_have_text(initial_text, use_inner_text=True)
    expect(readout).not_to_contain_text("Error:")
    expect(figure).not_to_have_attribute("src", initial_url)
