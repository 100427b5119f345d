"""Delimited text is read regardless of its separator, line endings and titles."""

import gzip

import numpy as np
import pytest

import workbench as wb
from workbench.tables.reading import read_table

CSV_TEXT = "person,file,score\n007,a b.wav,0.5\nNA,c.wav,-1.25\nx,d.wav,\n"
DECIMAL_COMMA_TEXT = CSV_TEXT.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25")


def read_contents(directory, contents):
    path = directory / "t.csv"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return read_table(path, header_names=["person", "file"])


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CSV_TEXT, id="commas"),
        pytest.param(DECIMAL_COMMA_TEXT, id="decimal-commas"),
        pytest.param(CSV_TEXT.replace(",", "\t"), id="tabs"),
        pytest.param(CSV_TEXT.replace(",", ", "), id="padded-cells"),
        pytest.param(CSV_TEXT.replace("\n", ",\n"), id="trailing-separators"),
        pytest.param(CSV_TEXT.replace("\n", "\r"), id="cr"),
        pytest.param(CSV_TEXT.replace("\n", "\n\n,,\n  \n"), id="empty-rows"),
        pytest.param(CSV_TEXT.replace("person,file,score", " Person ,FILE,Score"), id="case"),
        pytest.param("\ufeff" + CSV_TEXT.replace("\n", "\r\n"), id="bom-and-crlf"),
        pytest.param("Results, as of May, final\n\n" + CSV_TEXT, id="title"),
        pytest.param("Person;;\n;;\n" + DECIMAL_COMMA_TEXT, id="padded-title"),
        pytest.param("# " + CSV_TEXT, id="commented-header"),
    ],
)
def test_read_table_returns_same_cells_for_each_dialect(tmp_path, text):
    table = read_contents(tmp_path, text)

    assert list(table.get_text(table.require_column("person"))) == ["007", "NA", "x"]
    assert list(table.get_text(table.require_column("file"))) == ["a b.wav", "c.wav", "d.wav"]
    np.testing.assert_array_equal(
        table.parse_numbers(table.require_column("score")), [0.5, -1.25, np.nan]
    )


def test_read_table_splits_headerless_file_on_whitespace(tmp_path):
    path = tmp_path / "t.txt.gz"
    path.write_bytes(gzip.compress(b"# made today\n a   b 0,5\n\n# more\nc d  1e-3\n"))

    table = read_table(path)

    assert not table.header
    assert table.parse_numbers(2).tolist() == [0.5, 0.001]
    assert table.line_numbers.tolist() == [2, 5]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("Title\n\n" + CSV_TEXT + "\ny,e.wav,high\n", "line 8: 'high' in score is not a number"),
        (CSV_TEXT + "y,e.wav\n", "line 5: expected 3 cells as in the other rows, got 2"),
        (CSV_TEXT + 'y,e.wav,"1,234"\n', "line 5: '1,234' in score may contain a thousands"),
        (CSV_TEXT.replace("file", "score"), "two columns are named"),
        (CSV_TEXT.replace("score", "value"), "no column is named 'score'; the header has person"),
        (CSV_TEXT.encode("utf-16"), "not UTF-8"),
        (CSV_TEXT.encode() + b"y,e,1\n" * 3000 + b"\xe9,f,1\n", "not UTF-8"),
        ("person,file,score\n", "no rows"),
        ("\n \n", "empty"),
    ],
    ids=[
        "invalid-number",
        "short-row",
        "thousands-separator",
        "duplicate-name",
        "missing-column",
        "utf-16",
        "late-latin-1",
        "header-only",
        "empty",
    ],
)
def test_read_table_error_reports_location_and_reason(tmp_path, contents, message):
    with pytest.raises(wb.WorkbenchError, match=f"t.csv.*{message}"):
        table = read_contents(tmp_path, contents)
        table.parse_numbers(table.require_column("score"))


def test_read_table_applies_byte_limit_to_decompressed_size(tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.tables.reading.MAX_BYTES", 10_000)
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"1,0.5\n" * 10_000))

    with pytest.raises(wb.WorkbenchError, match="limit"):
        read_table(path)


@pytest.mark.parametrize("limit_name", ["MAX_BYTES", "MAX_ROWS", "MAX_CELLS"])
def test_read_scores_rejects_oversized_table_before_parsing(tmp_path, monkeypatch, limit_name):
    path = tmp_path / "s.csv.gz"
    path.write_bytes(gzip.compress(b"1,0.5\n0,0.1\n" * 100_000))
    monkeypatch.setattr(f"workbench.tables.reading.{limit_name}", 100_000)
    monkeypatch.delattr("workbench.tables.reading._read_columns")

    with pytest.raises(wb.WorkbenchError, match=r"s\.csv\.gz: the table is larger than the limit"):
        wb.read_scores(path)
