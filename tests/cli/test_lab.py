from workbench.cli import main
from workbench.utils.files import get_resource_path

NOTEBOOK_NAMES = sorted(path.name for path in get_resource_path("notebooks").glob("*.ipynb"))


def test_lab_copies_notebooks_and_readme(tmp_path):
    assert main(["lab", str(tmp_path), "--copy-only"]) == 0

    assert sorted(path.name for path in tmp_path.iterdir()) == [*NOTEBOOK_NAMES, "README.md"]


def test_lab_does_not_overwrite_edited_notebook(tmp_path):
    edited_path = tmp_path / NOTEBOOK_NAMES[0]
    edited_path.write_text("edited")

    assert main(["lab", str(tmp_path), "--copy-only"]) == 0

    assert edited_path.read_text() == "edited"
