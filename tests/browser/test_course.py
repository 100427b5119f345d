import pytest

from tests.browser.explorer_page import assert_generated_code_matches, expect
from tests.browser.servers import scroll_to_cell
from workbench.utils.files import get_resource_path

NOTEBOOK_NAMES = sorted(path.name for path in get_resource_path("notebooks").glob("*.ipynb"))
FIND_WIDGET_CELLS_JS = """() => jupyterapp.shell.currentWidget.model.toJSON().cells.flatMap(
    (cell, index) => cell.outputs?.some(
        output => output.data?.['application/vnd.jupyter.widget-view+json']) ? [index] : [])"""


def change_first_control(cell):
    """Move the first slider to its other end or, if there is none, change the first menu."""
    handles = cell.locator(".noUi-handle:not([disabled]):visible")
    if handles.count():
        handle = handles.first
        is_at_start = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemin")
        handle.press("End" if is_at_start else "Home")
    else:
        menu = cell.locator("select").first
        menu.select_option(index=0 if menu.evaluate("menu => menu.selectedIndex") else 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOK_NAMES)
def test_course_explorers_redraw_after_control_change(run_notebook, name):
    page = run_notebook(name)
    cell_indices = page.evaluate(FIND_WIDGET_CELLS_JS)
    assert cell_indices, f"{name} must display at least one widget"

    for index in cell_indices:
        scroll_to_cell(page, index)
        cell = page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')
        figure = cell.locator(".workbench-figure").first
        page.wait_for_timeout(1500)  # for the redraw after the initial resize event
        initial_url = figure.get_attribute("src")

        change_first_control(cell)

        expect(figure).not_to_have_attribute("src", initial_url)
        expect(cell.locator(".workbench-readout").first).not_to_contain_text("Error:")
        if cell.get_by_role("button", name="Python").count():
            assert_generated_code_matches(cell.locator(".workbench-explorer"))
