"""The fusion explorer in JupyterLab and in ``workbench app``."""

import json
import os
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import numpy as np
import pytest
from PIL import Image

import workbench as wb
from tests.browser.explorer_page import (
    assert_generated_code_matches,
    assert_readout_matches,
    click_button,
    click_figure,
    expect,
    format_expected_output,
    get_slider,
    read_generated_code,
    to_page_position,
    wait_for_explorer,
    wait_until,
)
from tests.browser.servers import (
    open_notebook,
    serve_workbench,
    shut_down_kernels,
    start_server_process,
    write_notebook,
)

IS_DOUBLE_RESOLUTION_JS = "image => Math.abs(image.naturalWidth / image.width - 2) < 0.01"


@pytest.fixture
def score_paths(tmp_path):
    rng = np.random.default_rng(0)
    paths = [tmp_path / "iris.txt", tmp_path / "gait.txt"]
    pairs = [(i, j) for i in range(40) for j in range(40)]
    for path in paths:
        path.write_text("\n".join(f"p{i} p{j} p{j}/1 {rng.normal(2 * (i == j))}" for i, j in pairs))
    return paths


def check_keyboard_input(explorer, reference):
    get_slider(explorer, "Weight of speech").locator(".noUi-handle").press("End")
    assert_readout_matches(explorer, reference.set(weight=1))
    assert_generated_code_matches(explorer)
    click_button(explorer, "Close")
    click_button(explorer, "Fit")
    assert_readout_matches(explorer, reference.fit())


def check_weight_map_click(explorer, reference):
    click_figure(explorer, reference, axes_index=1, x=8, y=0.8)
    assert_readout_matches(explorer, reference.set(rule="fixed", weight=0.8, snr_db=0))


def check_threshold_drag(explorer, reference):
    explorer.get_by_label("Scores", exact=True).select_option("4. A threshold drifts")
    assert_readout_matches(explorer, reference.set(example="drifts"))
    start = to_page_position(explorer, reference, axes_index=1, x=0.5, y=0.5)
    end = to_page_position(explorer, reference, axes_index=1, x=0.3, y=0.5)
    mouse = explorer.page.mouse
    mouse.move(*start)
    mouse.down()
    mouse.move(*end, steps=8)
    mouse.up()
    slider_value = get_slider(explorer, "Threshold").locator(".widget-readout")
    wait_until(lambda: abs(float(slider_value.inner_text()) - 0.3) < 0.01)
    assert_readout_matches(explorer, reference.set(threshold=float(slider_value.inner_text())))


def check_upload_and_reset(explorer, score_paths):
    reference = wb.explore.fusion(wb.read_scores(*score_paths))
    click_button(explorer, "Open…")
    explorer.locator("input[type=file]").set_input_files(score_paths)
    assert_readout_matches(explorer, reference)
    assert_generated_code_matches(explorer)
    click_button(explorer, "Reset")
    assert_readout_matches(explorer, reference)


def test_lab_explorer_fits_viewport_and_handles_input(run_notebook, score_paths):
    reference = wb.explore.fusion()
    explorer = wait_for_explorer(run_notebook("01-start-here.ipynb"))

    box = explorer.bounding_box()
    assert box["width"] <= 920
    assert box["height"] <= 560
    assert_readout_matches(explorer, reference)
    assert_generated_code_matches(explorer)
    check_keyboard_input(explorer, reference)
    check_weight_map_click(explorer, reference)
    check_threshold_drag(explorer, reference)
    check_upload_and_reset(explorer, score_paths)


def test_notebook_reopened_without_kernel_displays_still_image(run_notebook, lab_server):
    code = "import workbench as wb\nwb.explore.fusion()"
    name = write_notebook(lab_server.course_directory / "reopened.ipynb", code)
    page = run_notebook(name)
    wait_for_explorer(page)
    expect(page.locator(".workbench-still")).to_be_hidden()

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    shut_down_kernels(page)
    open_notebook(page, lab_server.address, lab_server.token, name)

    expect(page.locator(".workbench-still img")).to_be_visible()
    expect(page.get_by_text("model not found")).to_be_hidden()


def test_lab_rejects_request_without_token(lab_server):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{lab_server.address}/api/contents")


def check_dark_high_resolution_layout(explorer):
    assert explorer.page.evaluate("scrollY") == 0
    expect(explorer.page.get_by_role("heading", name="Fusion explorer")).to_be_in_viewport()
    figure = explorer.locator(".workbench-figure")
    wait_until(lambda: figure.evaluate(IS_DOUBLE_RESOLUTION_JS))
    assert "invert" in figure.evaluate("image => getComputedStyle(image).filter")


def upload_file(explorer, path):
    explorer.page.locator("input[type=file]").first.set_input_files(path)


def check_oversized_upload(explorer, path):
    with path.open("wb") as file:
        file.truncate(3 << 30)
    upload_file(explorer, path)
    expect(explorer.locator(".workbench-error")).to_contain_text(
        f"{path.name}: file size must be at most 2 GB, got 3 GB"
    )


def check_sequential_uploads(explorer, reference, score_paths):
    first_path, second_path = score_paths
    comment_lines = f"\n#{' ' * 999}" * 12_000  # over the 10 MB WebSocket message limit
    first_path.write_text(first_path.read_text() + comment_lines)
    upload_file(explorer, first_path)
    expect(explorer.locator(".workbench-error")).to_contain_text("got only 'iris'")
    expect(explorer.locator(".workbench-canvas")).to_have_css("opacity", "0.2")
    upload_file(explorer, second_path)
    assert_readout_matches(explorer, reference)
    expect(explorer.locator(".workbench-card")).to_be_hidden()


def check_generated_script(explorer, working_directory):
    command = [sys.executable, "-c", read_generated_code(explorer)]
    output = subprocess.check_output(command, cwd=working_directory, text=True)
    assert output == format_expected_output(explorer)


def check_downloads(explorer, reference, download_directory):
    click_button(explorer, "Save…")
    for name in ("Figure (PNG)", "Fused scores (CSV)", "Rule and threshold"):
        with explorer.page.expect_download() as download:
            click_button(explorer, name)
        download.value.save_as(download_directory / download.value.suggested_filename)
    fused_scores = wb.read_scores(download_directory / "fused.csv")
    saved = wb.load(download_directory / "rule.npz")

    assert Image.open(download_directory / "fusion.png").width > 1500
    assert f"fused {fused_scores.eer('fused'):.1%}" in reference.text
    np.testing.assert_allclose(saved["rule"](fused_scores), fused_scores["fused"])
    assert saved["threshold"] == reference.values["threshold"]


def test_app_accepts_uploads_and_serves_downloads(browser, score_paths, tmp_path):
    reference = wb.explore.fusion(wb.read_scores(*score_paths))
    with (
        serve_workbench(tmp_path, "app", "--dark") as (address, token),
        browser.new_page(viewport={"width": 1280, "height": 720}, device_scale_factor=2) as page,
    ):
        page.goto(address)
        assert "login" in page.url
        page.goto(f"{address}/?token={token}")
        explorer = wait_for_explorer(page)

        check_dark_high_resolution_layout(explorer)
        check_oversized_upload(explorer, tmp_path / "oversized.csv")
        check_sequential_uploads(explorer, reference, score_paths)
        click_figure(explorer, reference, axes_index=1, x=0.8, y=5)
        assert_readout_matches(explorer, reference.set(weight=0.8))
        check_generated_script(explorer, tmp_path)
        check_downloads(explorer, reference, tmp_path / "downloads")


def is_port_open(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_app_stops_kernel_on_reload_and_all_processes_on_sigterm(page, tmp_path):
    temporary_directory = tmp_path / "tmp"
    temporary_directory.mkdir()

    def find_connection_files():
        return list(temporary_directory.glob("voila_*/kernel-*.json"))

    server = start_server_process(tmp_path, "app", TMPDIR=str(temporary_directory))
    with server as (process, address, token):
        page.goto(f"{address}/?token={token}")
        wait_for_explorer(page)
        (first_connection_file,) = find_connection_files()

        page.reload()
        wait_for_explorer(page)
        wait_until(lambda: not first_connection_file.exists())
        (second_connection_file,) = find_connection_files()
        server_port = int(address.rpartition(":")[2])
        kernel_port = json.loads(second_connection_file.read_text())["shell_port"]

        os.kill(process.pid, signal.SIGTERM)
        process.wait(60)
        assert not is_port_open(server_port)
        assert not is_port_open(kernel_port)
