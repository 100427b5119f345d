"""The paths of an .scp file are resolved from one base directory."""

import pytest

import workbench as wb
from workbench.tables.kaldi import resolve_paths


@pytest.fixture
def experiments_directory(tmp_path):
    for system in ("a", "b"):
        (tmp_path / system / "exp").mkdir(parents=True)
        (tmp_path / system / "exp/1.ark").write_text(system)
    return tmp_path


def test_resolve_paths_raises_error_for_different_candidates(experiments_directory, monkeypatch):
    monkeypatch.chdir(experiments_directory / "a")

    with pytest.raises(wb.WorkbenchError, match=r"line 1: exp/1\.ark may be .*a/exp.* or .*b/exp"):
        resolve_paths([("line 1", "exp/1.ark")], experiments_directory / "b/exp/x.scp")


def test_resolve_paths_accepts_identical_candidates(experiments_directory, monkeypatch):
    monkeypatch.chdir(experiments_directory / "a")
    (experiments_directory / "a/exp/1.ark").write_text("b")

    paths = resolve_paths([("line 1", "exp/1.ark")], experiments_directory / "b/exp/x.scp")

    assert paths["exp/1.ark"].read_text() == "b"


def test_resolve_paths_uses_one_base_directory_for_all_entries(experiments_directory, monkeypatch):
    monkeypatch.chdir(experiments_directory / "a")
    (experiments_directory / "a/exp/1.ark").rename(experiments_directory / "a/exp/2.ark")
    entries = [("line 1", "exp/1.ark"), ("line 2", "exp/2.ark")]

    with pytest.raises(wb.WorkbenchError, match="no such file"):
        resolve_paths(entries, experiments_directory / "b/exp/x.scp")
