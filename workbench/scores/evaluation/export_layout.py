"""Arrange summaries, EER tables and differences as headings and cells, for any markup language."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.metrics.intervals import Difference
from workbench.scores.evaluation.eer_table import INTERVAL_HEADING, RateText
from workbench.scores.evaluation.formatting import format_key_columns, select_metric_columns
from workbench.scores.evaluation.metric_columns import (
    EER_COLUMN,
    HTER_COLUMN,
    MISSING_VALUE,
    MetricColumn,
    list_metric_columns,
)
from workbench.scores.table import AXIS_LABELS
from workbench.utils.arrays import as_list

_EXPECTED_TABLE = (
    "table must come from eer_table(), summary(), error_rates(), difference() or fusion.compare()"
)
_KEY_HEADINGS = AXIS_LABELS | {"system": "System", "snr_db": "SNR (dB)"}
_EER_TABLE_COLUMNS = {"eer": EER_COLUMN.with_decimals(1), "hter": HTER_COLUMN.with_decimals(1)}
_DIFFERENCE_COLUMN = MetricColumn("value", "difference in points", "+.2f", best=None)
_MAX_DECIMALS = 10
_MIN_PRINTED_P_VALUE = 0.001


@dataclass(frozen=True)
class Cell:
    """A value as unescaped text, with its interval in parentheses if that is displayed."""

    text: str
    interval: str = ""
    is_best: bool = False


@dataclass(frozen=True)
class TableLayout:
    """A table whose first `key_column_count` columns name the rows.

    `spanner` is a heading that spans the other columns.
    """

    headings: list[str]
    rows: list[list[Cell]]
    key_column_count: int = 1
    spanner: str = ""


@dataclass(frozen=True)
class ExportOptions:
    """The options of `to_latex` and `to_markdown`."""

    columns: str | Sequence[str] | None
    intervals: bool | None
    bold: bool
    decimals: int | None

    def __post_init__(self) -> None:
        is_in_range = isinstance(self.decimals, Integral) and 0 <= self.decimals <= _MAX_DECIMALS
        if self.decimals is not None and not is_in_range:
            raise WorkbenchError(
                f"decimals must be an integer from 0 to {_MAX_DECIMALS}, got {self.decimals!r}"
            )

    def select_columns(self, available: Sequence[Any]) -> list[Any]:
        """Return `columns` as a list, after checking that each is in `available`."""
        names = as_list(self.columns)
        for name in names:
            if name not in available:
                expected = ", ".join(map(str, available))
                raise WorkbenchError(f"columns must be among {expected}, got {name!r}")
        return names


def _format_cells(
    column: MetricColumn, rows: Sequence[Mapping[Any, Any]], options: ExportOptions
) -> list[Cell]:
    """Format `column` in `rows` of competing systems. Values that print alike are equally best."""
    if options.decimals is not None:
        column = column.with_decimals(options.decimals)
    texts = [column.format_number(row[column.name]) for row in rows]
    printed_values = [text for text in texts if text != MISSING_VALUE]
    best_text = None
    if options.bold and column.best and len(printed_values) > 1:
        select_best = min if column.best == "lowest" else max
        best_text = select_best(printed_values, key=float)
    return [
        Cell(text, column.format_interval(row) if options.intervals else "", text == best_text)
        for text, row in zip(texts, rows, strict=True)
    ]


def _format_headings(
    columns: Sequence[MetricColumn], column_cells: Sequence[Sequence[Cell]]
) -> list[str]:
    """Return the capitalised headings. The first that has intervals says what they are."""
    headings = [column.heading[0].upper() + column.heading[1:] for column in columns]
    for index, cells in enumerate(column_cells):
        if any(cell.interval for cell in cells):
            headings[index] += f" ({INTERVAL_HEADING})"
            break
    return headings


def _select_summary_columns(summary: pd.DataFrame, options: ExportOptions) -> list[MetricColumn]:
    if not as_list(options.columns):
        return select_metric_columns(summary, brief=True)
    available = {
        column.name: column
        for is_grouped in (False, True)
        for column in list_metric_columns(summary.select_dtypes("number"), is_grouped=is_grouped)
    }
    return [available[name] for name in options.select_columns(list(available))]


def _lay_out_summary(summary: pd.DataFrame, options: ExportOptions) -> TableLayout:
    """Lay out a table in which systems compete within each condition and group."""
    if options.intervals is None:
        options = replace(options, intervals=True)
    keys = format_key_columns(summary)
    records = summary.to_dict("records")
    competing_indices: dict[tuple[str, ...], list[int]] = {}
    for index, key in enumerate(keys.drop(columns="system").to_numpy()):
        competing_indices.setdefault(tuple(key), []).append(index)

    def format_column(column: MetricColumn) -> list[Cell]:
        cells: dict[int, Cell] = {}
        for indices in competing_indices.values():
            competing_rows = [records[index] for index in indices]
            cells.update(zip(indices, _format_cells(column, competing_rows, options), strict=True))
        return [cells[index] for index in range(len(records))]

    columns = _select_summary_columns(summary, options)
    metric_cells = list(map(format_column, columns))
    key_cells = [list(map(Cell, keys[name])) for name in keys]
    key_headings = [_KEY_HEADINGS.get(name, name) for name in keys.columns]
    return TableLayout(
        key_headings + _format_headings(columns, metric_cells),
        _transpose(key_cells + metric_cells),
        len(key_headings),
    )


def _transpose(cells: Sequence[Sequence[Cell]]) -> list[list[Cell]]:
    return list(map(list, zip(*cells, strict=True)))


def _find_rates(values: Iterable[object]) -> list[RateText]:
    return [value for value in values if isinstance(value, RateText)]


def _has_systems_in_columns(table: pd.DataFrame) -> bool:
    """Return whether `table` is the transpose of an EER table."""
    column_headings = ({rate.heading for rate in _find_rates(table[label])} for label in table)
    return table.index.name == "EER" or any(len(headings) > 1 for headings in column_headings)


def _format_eer_table_column(values: pd.Series, options: ExportOptions) -> list[Cell]:
    """Format one column of an EER table. A value that the user added stays as it is."""
    rates = _find_rates(values)
    rate_cells = []
    if rates:
        column = _EER_TABLE_COLUMNS[rates[0].metric]
        rate_cells = _format_cells(column, [rate.row for rate in rates], options)
    return [
        rate_cells.pop(0)
        if isinstance(value, RateText)
        else Cell(MISSING_VALUE if pd.isna(value) else str(value))
        for value in values
    ]


def _split_condition_name(labels: Sequence[str]) -> tuple[str, list[str]]:
    """Move a prefix that all `labels` share, such as ``image:``, to a heading of its own."""
    for column, heading in AXIS_LABELS.items():
        prefix = f"{column}: "
        if all(label.startswith(prefix) and label.count(": ") == 1 for label in labels):
            return heading, [label.removeprefix(prefix) for label in labels]
    return "", list(labels)


def _lay_out_eer_table(table: pd.DataFrame, options: ExportOptions) -> TableLayout:
    """Lay out the result of `Scores.eer_table`, a part of it, or its transpose."""
    for labels in table.axes:
        if labels.nlevels > 1 or labels.has_duplicates:
            raise WorkbenchError(
                f"table must have one level of unique row and column labels, got {list(labels)}"
            )
    table = table[options.select_columns(list(table)) or list(table)]
    is_transposed = _has_systems_in_columns(table)
    if is_transposed:
        table = table.T
    if options.intervals is None:
        options = replace(options, intervals=INTERVAL_HEADING in table)
    table = table.drop(columns=INTERVAL_HEADING, errors="ignore")
    cells = [_format_eer_table_column(table[label], options) for label in table]

    condition_name, labels = _split_condition_name(list(map(str, table.columns)))
    rates = _find_rates(table.to_numpy().flat)
    is_by_condition = any(rate.heading not in ("EER", "HTER") for rate in rates)
    spanner = "EER %" if is_by_condition else "Error rate %"
    if options.intervals:
        spanner += f" ({INTERVAL_HEADING})"
    systems = list(map(str, table.index))
    if is_transposed:
        rows = _transpose([list(map(Cell, labels)), *_transpose(cells)])
        key_heading = condition_name or ("Condition" if is_by_condition else "Metric")
        return TableLayout([key_heading, *systems], rows, spanner=spanner)
    if condition_name:
        spanner += f" by {condition_name.lower()}"
    rows = _transpose([list(map(Cell, systems)), *cells])
    return TableLayout(["System", *labels], rows, spanner=spanner)


def _format_p_value(p_value: float) -> str:
    if pd.isna(p_value):
        return MISSING_VALUE
    return f"<{_MIN_PRINTED_P_VALUE}" if p_value < _MIN_PRINTED_P_VALUE else f"{p_value:.3f}"


def _lay_out_differences(
    labelled_differences: Sequence[tuple[Any, Any]], options: ExportOptions
) -> TableLayout:
    """Lay out one row per labelled `Difference`. Its description replaces a label of None."""
    if as_list(options.columns):
        raise WorkbenchError(f"columns must be None for differences, got {options.columns!r}")
    if options.intervals is None:
        options = replace(options, intervals=True)
    rows = []
    for label, difference in labelled_differences:
        if not isinstance(difference, Difference):
            raise WorkbenchError(
                f"a list or dict must hold results of difference(), got {type(difference).__name__}"
            )
        numbers = {
            "value": difference.value,
            "value_low": difference.low,
            "value_high": difference.high,
        }
        rows.append(
            [
                Cell(difference.description if label is None else str(label)),
                *_format_cells(_DIFFERENCE_COLUMN, [numbers], options),
                Cell(_format_p_value(difference.p_value)),
                Cell(difference.verdict),
            ]
        )
    (heading,) = _format_headings([_DIFFERENCE_COLUMN], [[row[1] for row in rows]])
    return TableLayout(["Comparison", heading, "p", "Verdict"], rows)


def lay_out_table(table: object, options: ExportOptions) -> TableLayout:
    """Lay out any table that `to_latex` accepts."""
    if isinstance(table, Difference):
        table = [table]
    if isinstance(table, list | tuple) and table:
        return _lay_out_differences([(None, difference) for difference in table], options)
    if isinstance(table, Mapping) and table:
        return _lay_out_differences(list(table.items()), options)

    frame = table if isinstance(table, pd.DataFrame) else getattr(table, "table", None)
    if isinstance(frame, pd.DataFrame) and {"system", "eer"} <= set(frame) and len(frame):
        return _lay_out_summary(frame, options)
    if not isinstance(table, pd.DataFrame):
        raise WorkbenchError(f"{_EXPECTED_TABLE}, got {type(table).__name__}")
    if table.empty:
        raise WorkbenchError(f"{_EXPECTED_TABLE}, got an empty DataFrame")
    if not _find_rates(table.select_dtypes(exclude="number").to_numpy().flat):
        raise WorkbenchError(
            f"{_EXPECTED_TABLE}, got a DataFrame with neither the columns 'system' and 'eer' "
            "nor the text cells of eer_table(numeric=False)"
        )
    return _lay_out_eer_table(table, options)
