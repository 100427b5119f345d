"""Fixtures for a Chromium browser and a JupyterLab server."""

from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.browser.servers import (
    CHROMIUM_FLAGS,
    find_chromium,
    run_all_cells,
    serve_workbench,
    shut_down_kernels,
)


class LabServer(NamedTuple):
    course_directory: Path
    address: str
    token: str


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    executable_path = find_chromium()
    if not executable_path:
        pytest.skip("no Chromium on PATH, and WORKBENCH_BROWSER is not set")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable_path, args=CHROMIUM_FLAGS)


@contextmanager
def open_page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(120_000)
    yield page
    shut_down_kernels(page)
    page.close()


@pytest.fixture
def page(browser):
    with open_page(browser) as page:
        yield page


@pytest.fixture(scope="module")
def module_page(browser):
    """A page that a module's tests share, to start JupyterLab and a kernel only once."""
    with open_page(browser) as page:
        yield page


@pytest.fixture(scope="session")
def lab_server(browser, tmp_path_factory):
    """``workbench lab``, serving a copy of the course."""
    directory = tmp_path_factory.mktemp("lab")
    with serve_workbench(directory, "lab") as (address, token):
        yield LabServer(directory / "workbench-course", address, token)


@pytest.fixture
def run_notebook(page, lab_server):
    """A function that runs a notebook of the course directory and returns the page."""

    def run_by_name(name):
        run_all_cells(page, lab_server.address, lab_server.token, name)
        return page

    return run_by_name
