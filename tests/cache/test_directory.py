"""Eviction from the disk cache, and the ``workbench cache`` command."""

import os
import time

import numpy as np
import pytest

from workbench.cache import directory, disk
from workbench.cli import main
from workbench.utils.files import make_temporary_name

OBSOLETE_FILE_NAMES = [
    f"{'a' * 64}.npz",
    f"{'b' * 64}.sqlite",
    f".{'c' * 32}.npz",
    f"embeddings-{'d' * 64}.sqlite",
    f"embeddings-{'d' * 64}.sqlite-journal",
]


@pytest.fixture(autouse=True)
def cache_path(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    return tmp_path


@pytest.fixture
def populated_cache_path(cache_path):
    """A cache with one file of each category, and one unrelated file."""
    disk.store_entry("a" * 64, {"values": np.zeros(2**17)})
    disk.store_entry("b" * 64, {"values": np.zeros(1)}, category="tracks")
    disk.store_entry("c" * 64, {"values": np.zeros(1)}, category="embeddings")
    for name in (f"{'d' * 64}.npz", f"{make_temporary_name()}.npz", "unrelated.npz"):
        (cache_path / name).touch()
    return cache_path


def touch_with_age(path, age_days):
    path.touch()
    timestamp = time.time() - age_days * 86400
    os.utime(path, (timestamp, timestamp))
    return path


def test_evict_files_removes_expired_then_least_recently_used_entries(monkeypatch):
    paths = {}
    for key_digit, age_days in {"a": 100, "b": 3, "c": 2, "d": 1}.items():
        key = key_digit * 64
        disk.store_entry(key, {"values": np.zeros(1000)})
        paths[key_digit] = touch_with_age(directory.get_entry_path("scores", key), age_days)

    def evict_and_list_keys():
        directory.evict_files()
        return [key_digit for key_digit, path in paths.items() if path.exists()]

    assert evict_and_list_keys() == ["b", "c", "d"]
    assert disk.load_entry("b" * 64)
    monkeypatch.setattr(directory, "MAX_BYTES", 20_000)
    assert evict_and_list_keys() == ["b", "d"]


def test_cache_scope_evicts_only_obsolete_and_stale_temporary_files(cache_path):
    for name in OBSOLETE_FILE_NAMES:
        touch_with_age(cache_path / name, 0)
    touch_with_age(cache_path / f"{make_temporary_name()}.npz", 1)
    expected_paths = {
        touch_with_age(cache_path / f"{make_temporary_name()}.npz", 0),
        touch_with_age(cache_path / f"{'d' * 64}.jpg", 100),
        touch_with_age(cache_path / "unrelated.npz", 100),
    }

    with disk.enable_disk_cache():
        pass

    assert set(cache_path.iterdir()) == expected_paths


def test_cache_info_lists_each_category(populated_cache_path, capsys):
    assert main(["cache", "info"]) == 0

    total_line, *category_lines, _ = capsys.readouterr().out.splitlines()
    categories = [line.split(":")[0].strip() for line in category_lines if ": 1 file(s)" in line]
    assert total_line == f"{populated_cache_path}: 5 file(s), 1.0 MB"
    assert categories == ["scores", "tracks", "embeddings", "temporary", "obsolete"]


def test_cache_clear_preserves_unrelated_files(populated_cache_path, capsys):
    assert main(["cache", "clear"]) == 0

    assert "deleted 5 file(s)" in capsys.readouterr().out
    assert [path.name for path in populated_cache_path.iterdir()] == ["unrelated.npz"]


@pytest.mark.parametrize("file_name", OBSOLETE_FILE_NAMES)
def test_cache_clear_deletes_obsolete_file(cache_path, file_name):
    (cache_path / file_name).touch()

    assert main(["cache", "clear"]) == 0

    assert list(cache_path.iterdir()) == []


@pytest.mark.parametrize("action", ["info", "clear"])
def test_cache_command_does_not_create_directory(cache_path, monkeypatch, capsys, action):
    monkeypatch.setenv("WORKBENCH_CACHE", str(cache_path / "missing"))

    assert main(["cache", action]) == 0

    assert "0 file(s)" in capsys.readouterr().out
    assert list(cache_path.iterdir()) == []


def test_cache_directory_expands_tilde(cache_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(cache_path))
    monkeypatch.setenv("WORKBENCH_CACHE", "~/cache")

    disk.store_entry("a" * 64, {"values": np.zeros(1)})

    assert disk.load_entry("a" * 64)
    assert len(list((cache_path / "cache").iterdir())) == 1
