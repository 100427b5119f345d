"""Delimited text is written with the quoting rules of the `csv` module."""

import csv

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from workbench.scores.io.writing import write_table
from workbench.tables.text_table import TextTable

TEXT_CELLS = st.text('aé ,\t;"\r\n', max_size=4)
ROWS = st.tuples(TEXT_CELLS, TEXT_CELLS, st.floats(), st.integers(0, 9), st.booleans())
SEPARATORS = {"a.csv": ",", "a.tsv": "\t", "a.txt": " "}


@given(st.lists(ROWS, min_size=1), st.sampled_from(sorted(SEPARATORS)))
def test_write_table_round_trips_through_csv_reader(tmp_path_factory, rows, file_name):
    columns = [pa.chunked_array([list(cells)]) for cells in zip(*rows, strict=True)]
    columns[1] = columns[1].dictionary_encode()
    header = ["a b", 'c,"d', "e", "e", ""]
    path = tmp_path_factory.getbasetemp() / file_name

    write_table(TextTable("", header, columns), path, write_header=True)

    with path.open(encoding="utf-8", newline="") as file:
        actual = list(csv.reader(file, delimiter=SEPARATORS[file_name]))
    assert actual == [header, *([str(cell) for cell in row] for row in rows)]
