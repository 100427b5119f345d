import nbformat
import pytest

from workbench.cli import _jupyter, main


@pytest.mark.integration
@pytest.mark.usefixtures("written_scores")
@pytest.mark.parametrize("options", [["face.txt", "voice.txt"], ["--login"]])
def test_app_serves_notebook_that_runs_without_error(monkeypatch, options):
    executed_cells = []

    def execute_notebook(module, options, arguments):
        for cell in nbformat.read(options[0], 4).cells:
            exec(cell.source, {})
            executed_cells.append(cell)
        return 0

    monkeypatch.setattr(_jupyter, "run_server", execute_notebook)

    assert main(["app", *options]) == 0
    assert len(executed_cells) == 1


def test_app_refuses_score_files_with_login(capsys):
    assert main(["app", "--login", "face.txt"]) != 0
    assert "face.txt" in capsys.readouterr().err
