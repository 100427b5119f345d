from tests.browser.explorer_page import expect
from tests.browser.servers import open_notebook, write_notebook


def test_workbench_error_is_displayed_without_traceback(page, lab_server):
    code = "import workbench as wb\nwb.read_scores('<b>.csv')"
    name = write_notebook(lab_server.course_directory / "error.ipynb", code)
    open_notebook(page, lab_server.address, lab_server.token, name)

    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

    output = page.locator(".jp-OutputArea-output")
    expect(output).to_contain_text("WorkbenchError: <b>.csv")
    expect(output).to_be_in_viewport(ratio=0.9)
    assert len(output.inner_text().strip().splitlines()) == 1
