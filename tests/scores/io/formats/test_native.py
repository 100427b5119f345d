"""The native score format is lossless, and stays readable."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb

SPECIAL_IDS = [
    "007",
    "NA",
    "=1+1",
    "-x",
    "'q",
    " a ",
    "a,b;c",
    'say "hi"',
    "two\nlines",
    "#1",
    "",
    "é",
]


def build_scores(ids, values):
    row_count = len(ids)
    table = pd.DataFrame(
        {
            "claimed": ids,
            "person": pd.Categorical([None, *ids[1:]]),
            "genuine": np.arange(row_count) % 2 == 0,
            "split": np.arange(row_count, dtype=np.int8),
            "snr_db": np.inf,
            "=face, 2": np.resize(values, row_count),
            "Q": np.linspace(0, 1, row_count, dtype=np.float32),
        }
    )
    return wb.Scores(
        table,
        systems=("=face, 2",),
        qualities=("Q",),
        corpus="@corpus",
        notes=("one, two", "line\rbreak\n"),
    )


def assert_scores_equal(actual, expected):
    for field in ("systems", "qualities", "corpus", "notes"):
        assert getattr(actual, field) == getattr(expected, field)
    text_dtypes = {"claimed": object, "person": object}
    pd.testing.assert_frame_equal(
        actual.table.astype(text_dtypes), expected.table.astype(text_dtypes), check_exact=True
    )


@pytest.mark.parametrize("file_name", ["s.csv", "s.csv.gz", "s.parquet"])
def test_save_round_trips_special_ids_and_floats(tmp_path, file_name):
    scores = build_scores(SPECIAL_IDS, [0.1 + 0.2, np.nan, -np.inf, 5e-324, 1e300, -1.0])

    scores.save(tmp_path / file_name)

    assert_scores_equal(wb.read_scores(tmp_path / file_name), scores)


@pytest.mark.integration
@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=2),
    st.lists(st.floats(), min_size=1),
)
def test_save_round_trips_arbitrary_text_and_floats(tmp_path_factory, ids, values):
    path = tmp_path_factory.mktemp("saved") / "s.csv"

    build_scores(ids, values).save(path)

    assert_scores_equal(wb.read_scores(path), build_scores(ids, values))


def test_save_writes_identical_bytes_for_equal_scores(tmp_path):
    for file_name in ("a.csv.gz", "b.csv.gz"):
        build_scores(SPECIAL_IDS, [1.0]).save(tmp_path / file_name)

    assert (tmp_path / "a.csv.gz").read_bytes() == (tmp_path / "b.csv.gz").read_bytes()


def test_save_escapes_spreadsheet_formulas(tmp_path):
    build_scores(SPECIAL_IDS, [1.0]).save(tmp_path / "s.csv.gz")

    with gzip.open(tmp_path / "s.csv.gz", "rt", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == []


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ("scores,1", "scores,2", "version 2"),
        ("genuine", "label", "corrupt: no valid dtype for genuine"),
    ],
)
def test_read_scores_rejects_invalid_metadata(tmp_path, old_text, new_text, message):
    path = tmp_path / "s.csv"
    build_scores(["a", "b"], [1.0]).save(path)
    path.write_text(path.read_text().replace(old_text, new_text))

    with pytest.raises(wb.WorkbenchError, match=message):
        wb.read_scores(path)


def test_save_rejects_unsupported_suffix(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="parquet"):
        build_scores(["a", "b"], [1.0]).save(tmp_path / "s.xlsx")


@pytest.mark.parametrize("file_name", ["version-1.csv", "version-1.parquet"])
def test_read_scores_opens_version_1_file(file_name):
    """These files represent what users have stored: never regenerate them."""
    expected = build_scores(["007", "NA", "=1+1", "é"], [0.1 + 0.2, np.nan, -np.inf, -1.0])

    assert_scores_equal(wb.read_scores(Path(__file__).with_name(file_name)), expected)


def test_save_rejects_table_above_read_limit(make_scores, tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.tables.reading.MAX_CELLS", 1000)

    with pytest.raises(ValueError, match="larger than the limit of 1,000 cells"):
        make_scores().save(tmp_path / "large.parquet")

    assert not list(tmp_path.iterdir())


def test_read_scores_selects_systems_of_saved_table(make_scores, tmp_path):
    make_scores().save(tmp_path / "saved.csv")

    assert wb.read_scores(tmp_path / "saved.csv", systems="voice").systems == ("voice",)


@pytest.mark.parametrize("load_scores", [wb.load_scores, wb.load_degraded_scores])
def test_bundled_scores_loader_reads_saved_table(load_scores, tmp_path):
    clean_scores = load_scores().clean

    clean_scores.save(tmp_path / "saved.csv")

    assert load_scores(tmp_path / "saved.csv").eer("face") == clean_scores.eer("face")
