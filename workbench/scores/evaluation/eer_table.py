"""The table of `Scores.eer_table`: one row per system and one column per condition."""

from collections.abc import Mapping
from typing import Any, Self

import pandas as pd

from workbench.scores.condition_names import format_condition
from workbench.scores.evaluation.metric_columns import MISSING_VALUE
from workbench.scores.table import CONDITION_COLUMNS

INTERVAL_HEADING = "95% interval"
_SINGLE_CONDITION_HEADINGS = {
    "eer": "EER",
    "eer_low": "EER low",
    "eer_high": "EER high",
    "hter": "HTER",
}


def _format_rate(rate: float) -> str:
    return MISSING_VALUE if pd.isna(rate) else f"{rate:.1%}"


class RateText(str):
    """A cell such as ``4.7%``, which keeps the unrounded `row` of `Scores.error_rates`.

    The exports read `row`, so they work after the table is sliced, renamed or transposed. `metric`
    is the key of the displayed rate in `row`, and `heading` is the cell's original column label.
    """

    row: Mapping[Any, Any]
    metric: str
    heading: str

    @classmethod
    def from_row(cls, row: Mapping[Any, Any], metric: str, heading: str) -> Self:
        """Return the cell that displays ``row[metric]``."""
        cell = cls(_format_rate(row[metric]))
        cell.row = row
        cell.metric = metric
        cell.heading = heading
        return cell


def _list_condition_labels(rates: pd.DataFrame) -> list[str]:
    """Return the name of each row's condition, or an empty list if no condition varies."""
    varying_columns = [
        column for column in CONDITION_COLUMNS if column in rates and rates[column].nunique() > 1
    ]
    if not varying_columns:
        return []
    label_columns = [
        column
        for column in CONDITION_COLUMNS
        if column in varying_columns or (column == "snr_db" and "noise" in varying_columns)
    ]
    return [format_condition(row) for row in rates.filter(label_columns).to_dict("records")]


def _pivot_by_condition(values: pd.Series, rates: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """Arrange `values`, one per row of `rates`, by system and condition label."""
    values = values.set_axis(pd.MultiIndex.from_arrays([rates["system"].array, labels]))
    return values[~values.index.duplicated()].unstack(sort=False).rename_axis(columns="EER")


def pivot_eers(rates: pd.DataFrame) -> pd.DataFrame:
    """Pivot `Scores.error_rates` as `format_eer_table` does, keeping the rates as fractions."""
    labels = _list_condition_labels(rates)
    if labels:
        return _pivot_by_condition(rates["eer"], rates, labels)
    table = rates.filter(list(_SINGLE_CONDITION_HEADINGS)).set_axis(rates["system"].array)
    return table.rename(columns=_SINGLE_CONDITION_HEADINGS)


def format_eer_table(rates: pd.DataFrame) -> pd.DataFrame:
    """Pivot `Scores.error_rates` to one row per system and one column per condition, as text.

    With a single condition, the columns are the EER, its interval and the HTER.
    """
    rows = rates.to_dict("records")
    labels = _list_condition_labels(rates)
    if labels:
        cells = [
            RateText.from_row(row, "eer", label) for row, label in zip(rows, labels, strict=True)
        ]
        return _pivot_by_condition(pd.Series(cells, dtype=object), rates, labels)
    columns = {
        "EER": [RateText.from_row(row, "eer", "EER") for row in rows],
        INTERVAL_HEADING: [
            f"{_format_rate(row['eer_low'])} to {_format_rate(row['eer_high'])}" for row in rows
        ],
    }
    if "hter" in rates:
        columns["HTER"] = [RateText.from_row(row, "hter", "HTER") for row in rows]
    return pd.DataFrame(columns, index=rates["system"].array, dtype=object)
