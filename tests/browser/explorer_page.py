"""Actions on, and assertions about, an explorer in the browser.

`explorer` is a Playwright locator. `reference` is an equivalent `Explorer` in the test process.
"""

import re
import time
from html import unescape

import pytest

from tests.explore.pointer_events import to_canvas_position

expect = pytest.importorskip("playwright.sync_api").expect

_EXECUTE_IN_KERNEL_JS = """async code => {
    let output = '';
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const future = kernel.requestExecute({code});
    future.onIOPub = ({content}) => (output += content.text ?? content.evalue ?? '');
    await future.done;
    return output;
}"""
_FIND_OBSCURED_ELEMENTS_JS = """explorer =>
    [...explorer.querySelectorAll('select, button, .noUi-handle, img, b')].filter(element => {
        const box = element.getBoundingClientRect();
        const getTopElement = y => document.elementFromPoint(box.left + box.width / 2, y);
        const isVisibleAt = y => element.parentNode.contains(getTopElement(y));
        return box.width && !(isVisibleAt(box.top + 3) && isVisibleAt(box.bottom - 3));
    }).map(element => element.outerHTML.slice(0, 80))"""


def wait_until(predicate, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not predicate():
        assert time.monotonic() < deadline, f"predicate was still false after {timeout_s} s"
        time.sleep(0.2)


def wait_for_explorer(page):
    """Return the page's first explorer, after checking that all of it fits in the viewport."""
    explorer = page.locator(".workbench-explorer").first
    explorer.locator(".workbench-figure").wait_for()
    page.wait_for_timeout(1000)
    explorer.evaluate("explorer => explorer.scrollIntoView({block: 'center'})")
    page.wait_for_timeout(500)
    assert explorer.evaluate(_FIND_OBSCURED_ELEMENTS_JS) == []
    return explorer


def assert_readout_matches(explorer, reference):
    expected_text = unescape(re.sub("<.*?>", "", reference._readout_widget.value))
    expect(explorer.locator(".workbench-readout")).to_have_text(expected_text)
    expect(explorer.locator(".workbench-pending")).to_have_count(0)


def get_slider(explorer, label):
    return explorer.locator(".widget-slider", has_text=label)


def click_button(explorer, name):
    explorer.get_by_role("button", name=name, exact=True).click()


def to_page_position(explorer, reference, *, axes_index, x, y):
    """Convert the data coordinates of one of the figure's axes to page pixels."""
    expect(explorer.locator(".workbench-card:visible")).to_have_count(0)
    box = explorer.locator(".workbench-canvas").bounding_box()
    reference.canvas.resize(box["width"], box["height"], 1)
    reference.canvas.refresh()
    ax = reference.canvas.figure.axes[axes_index]
    canvas_x, canvas_y = to_canvas_position(reference, ax, x, y)
    return box["x"] + canvas_x * box["width"], box["y"] + canvas_y * box["height"]


def click_figure(explorer, reference, *, axes_index, x, y):
    position = to_page_position(explorer, reference, axes_index=axes_index, x=x, y=y)
    explorer.page.mouse.click(*position)


def read_generated_code(explorer):
    """Open the Python card if necessary, and return its code."""
    code_block = explorer.locator("pre", has_text="import workbench")
    if not code_block.is_visible():
        explorer.get_by_role("button", name="Python").click()
    expect(code_block).to_be_visible()
    expect(explorer.locator(".workbench-pending")).to_have_count(0)
    return explorer.locator("pre").inner_text()


def format_expected_output(explorer):
    """Return the displayed error rates in the format that the generated code prints."""
    eer, *_, fa, fr = explorer.locator(".workbench-metrics b").all_inner_texts()
    return f"EER {eer}, FA {fa}, FR {fr}\n"


def assert_generated_code_matches(explorer):
    """Check that the generated code prints the displayed error rates in the notebook's kernel."""
    output = explorer.page.evaluate(_EXECUTE_IN_KERNEL_JS, read_generated_code(explorer))
    assert output == format_expected_output(explorer)
