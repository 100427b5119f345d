import numpy as np
import pytest

import workbench as wb
from workbench.cache import directory, disk

KEY = "a" * 64


@pytest.fixture(autouse=True)
def use_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))


def test_load_reads_only_requested_arrays():
    disk.store_entry(KEY, {"first": np.zeros(2), "second": np.ones(3)})

    entry = disk.load_entry(KEY, names=["second"])

    assert list(entry) == ["second"]
    np.testing.assert_array_equal(entry["second"], np.ones(3))


def test_read_array_names_returns_none_for_missing_entry():
    assert disk.read_array_names(KEY, category="embeddings") is None


def test_store_warns_if_cache_directory_is_not_writable(tmp_path):
    (tmp_path / "cache").touch()

    with pytest.warns(wb.WorkbenchWarning, match="cannot write to the cache directory"):
        disk.store_entry(KEY, {"values": np.zeros(1)})

    assert disk.load_entry(KEY) is None
    assert directory.list_keys("scores") == []
