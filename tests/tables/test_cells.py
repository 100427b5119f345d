"""Single cells and whole columns are parsed by the same number grammar."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.tables.cells import parse_number
from workbench.tables.text_table import convert_dataframe


def parse_as_column(cell):
    return convert_dataframe(pd.DataFrame({"score": [cell]})).parse_numbers(0)[0]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1", 1),
        (" +.5 ", 0.5),
        ("−0,25", -0.25),
        ("1E-3", 0.001),
        ("-Infinity", -np.inf),
        ("50 %", 0.5),
        ("[[2]]", 2),
        ("tensor(0.5, device='cpu')", 0.5),
    ],
)
def test_cell_and_column_parsers_return_same_number(cell, expected):
    assert parse_number(cell) == expected
    assert parse_as_column(cell) == expected


@pytest.mark.parametrize("cell", ["high", "1_000", "0x10", "1 2", "3 dB", "[1, 2]", "1e"])
def test_cell_and_column_parsers_reject_same_text(cell):
    assert parse_number(cell) is None
    with pytest.raises(wb.WorkbenchError, match="is not a number"):
        parse_as_column(cell)
