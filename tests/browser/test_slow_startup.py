"""anywidget stops updating a widget whose module takes more than 2 s to load."""

import pytest

import workbench as wb
from tests.browser.explorer_page import assert_readout_matches, expect, wait_for_explorer
from tests.browser.servers import serve_workbench, write_notebook

CELL_SOURCE = "import workbench as wb\nwb.explore.fusion()"
# Blocks the main thread while anywidget loads each of the package's modules.
STALL_MODULE_LOADING_JS = """{
    const createObjectURL = URL.createObjectURL;
    URL.createObjectURL = blob => {
        const end = performance.now() + (blob.type === 'text/javascript' ? 2500 : 0);
        while (performance.now() < end);
        return createObjectURL(blob);
    };
}"""
# A widget requests its state only when it recovers from the timeout.
INTERCEPT_STATE_REQUESTS_JS = """{
    window.stateRequestCount = 0;
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (data) {
        const text = typeof data === 'string' ? data : new TextDecoder().decode(data);
        if (text.includes('"request_state"')) {
            window.stateRequestCount++;
            if (window.rejectStateRequests) throw new Error('rejected by the test');
        }
        return send.call(this, data);
    };
}"""


@pytest.fixture(autouse=True)
def throttle_browser(page):
    page.add_init_script(STALL_MODULE_LOADING_JS)
    page.add_init_script(INTERCEPT_STATE_REQUESTS_JS)
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 2})


def assert_figure_and_download_work(page):
    explorer = wait_for_explorer(page)
    assert page.evaluate("stateRequestCount") > 0
    image = explorer.locator(".workbench-figure")
    initial_url = image.get_attribute("src")
    explorer.get_by_label("Scores", exact=True).select_option("4. A threshold drifts")
    assert_readout_matches(explorer, wb.explore.fusion().set(example="drifts"))
    expect(image).not_to_have_attribute("src", initial_url)
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0

    explorer.get_by_role("button", name="Save…").click()
    with page.expect_download() as download:
        explorer.get_by_role("button", name="Figure (PNG)").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_explorer_recovers_from_timeout_in_lab(run_notebook, lab_server):
    name = write_notebook(lab_server.course_directory / "stall.ipynb", CELL_SOURCE)

    assert_figure_and_download_work(run_notebook(name))


@pytest.mark.slow
def test_explorer_recovers_from_timeout_in_app(page, tmp_path):
    with serve_workbench(tmp_path, "app") as (address, token):
        page.goto(f"{address}/?token={token}")

        assert_figure_and_download_work(page)


@pytest.mark.slow
def test_failed_recovery_replaces_figure_with_warning(page, run_notebook, lab_server):
    page.add_init_script("window.rejectStateRequests = true")
    name = write_notebook(lab_server.course_directory / "failure.ipynb", CELL_SOURCE)

    run_notebook(name)

    expect(page.locator(".workbench-error")).to_contain_text("Run the cell again")
    expect(page.locator(".workbench-figure")).to_have_count(0)
