"""The heading, number format and best direction of each metric column of a summary."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

MISSING_VALUE = "-"


@dataclass(frozen=True)
class MetricColumn:
    """How one column of a summary is displayed.

    `scale` is 100 for a fraction that is displayed in percent. `best` is None if systems are not
    ranked by the column. A brief table omits the columns for which `is_brief` is False.
    """

    name: str
    heading: str
    number_format: str = ".2f"
    scale: int = 100
    best: Literal["lowest", "highest"] | None = "lowest"
    is_brief: bool = True

    def with_decimals(self, decimals: int) -> MetricColumn:
        """Return a copy that prints percentages with `decimals`, and costs with one more."""
        if not self.number_format.endswith("f"):  # a count or a threshold
            return self
        if self.scale == 1:
            decimals += 1
        sign = self.number_format.partition(".")[0]
        return replace(self, number_format=f"{sign}.{decimals}f")

    def format_number(self, value: float) -> str:
        """Format `value` in the column's unit, or return `MISSING_VALUE`."""
        return MISSING_VALUE if pd.isna(value) else format(self.scale * value, self.number_format)

    def format_interval(self, row: Mapping[Any, Any]) -> str:
        """Return ``(low to high)``, or "" if `row` has no interval for this column."""
        low = row.get(f"{self.name}_low")
        high = row.get(f"{self.name}_high")
        if low is None or high is None or pd.isna(low):
            return ""
        return f"({self.format_number(low)} to {self.format_number(high)})"

    def format_with_interval(self, row: Mapping[Any, Any]) -> str:
        """Return the value in `row`, followed by its interval if it has one."""
        return f"{self.format_number(row[self.name])} {self.format_interval(row)}".rstrip()


def _define_cost(name: str, heading: str, *, is_brief: bool = True) -> MetricColumn:
    return MetricColumn(name, heading, ".3f", scale=1, is_brief=is_brief)


def _define_count(name: str, heading: str) -> MetricColumn:
    return MetricColumn(name, heading, ",", scale=1, best=None)


def _define_threshold(name: str, *, is_brief: bool = True) -> MetricColumn:
    return MetricColumn(name, "threshold", ".5g", scale=1, best=None, is_brief=is_brief)


EER_COLUMN = MetricColumn("eer", "EER %")
HTER_COLUMN = MetricColumn("hter", "HTER %")
_GROUP_COLUMNS = (
    MetricColumn("gap", "gap", "+.2f", best=None),
    _define_threshold("threshold"),
    MetricColumn("false_acceptance", "FA %"),
    MetricColumn("false_rejection", "FR %"),
    _define_count("n_people", "people"),
)
_PRESET_COLUMNS = (
    _define_cost("min_a_dcf", "min a-DCF"),
    _define_cost("cm_min_dcf", "CM min DCF"),
    _define_cost("cm_actual_dcf", "CM actual DCF"),
    _define_cost("cm_cllr", "CM Cllr"),
    MetricColumn("cm_eer", "CM EER %"),
    _define_cost("min_t_dcf", "min t-DCF"),
    _define_cost("primary_cost", "primary cost"),
    _define_cost("min_primary_cost", "min primary cost"),
    MetricColumn("equalised_eer", "equalised EER %"),
    MetricColumn("accuracy", "accuracy %", best="highest"),
    MetricColumn("accuracy_se", "standard error %", best=None),
)
_COUNT_AND_ATTACK_COLUMNS = (
    _define_count("n_genuine", "genuine"),
    _define_count("n_genuine_distinct", "distinct genuine"),
    _define_count("n_impostor", "impostor"),
    _define_count("n_missing", "missing"),
    _define_count("n_attack", "attacks"),
    MetricColumn("attack_acceptance", "attacks accepted %"),
    MetricColumn("attack_eer", "EER against attacks %", is_brief=False),
    MetricColumn("sasv_eer", "EER against both %"),
)


def _format_operating_point(summary: pd.DataFrame, name: str) -> str:
    """Format the rate in the column `name`, such as ``fa``, at which another rate is measured."""
    return f"{100 * summary[name].iloc[0]:g}%" if name in summary else "fixed"


def _list_overall_columns(summary: pd.DataFrame) -> list[MetricColumn]:
    """Return the columns that a table of groups replaces with `_GROUP_COLUMNS`."""
    fa = _format_operating_point(summary, "fa")
    fpir = _format_operating_point(summary, "fpir")
    return [
        HTER_COLUMN,
        _define_threshold("eer_threshold", is_brief=False),
        MetricColumn("rocch_eer", "hull EER %", is_brief=False),
        MetricColumn("fr_at_fa", f"FR % at {fa} FA", is_brief=False),
        _define_cost("min_dcf", "min DCF"),
        _define_cost("actual_dcf", "actual DCF", is_brief=False),
        _define_cost("cllr", "Cllr"),
        _define_cost("min_cllr", "min Cllr"),
        MetricColumn("closed_set_error", "closed-set error %"),
        MetricColumn("fnir", f"FNIR % at {fpir} FPIR"),
    ]


def _list_reject_columns(summary: pd.DataFrame) -> list[MetricColumn]:
    return [
        MetricColumn(name, f"FR % after refusing {name.rpartition('_')[2]}%")
        for name in summary.filter(like="fr_refusing_").columns
    ]


def list_preset_columns(summary: pd.DataFrame) -> list[MetricColumn]:
    """Return the columns of `summary` that come from ``metrics=``, or from several `fa`."""
    standard_columns = [
        replace(column, is_brief=True)
        for column in _list_overall_columns(summary)
        if f"{column.name}_low" in summary
    ]
    tar_columns = [
        MetricColumn(name, f"TAR % at FAR {name.rpartition('_')[2]}", best="highest")
        for name in summary.filter(regex="^tar_at_far_[^_]+$").columns
    ]
    added_columns = [column for column in _PRESET_COLUMNS if column.name in summary]
    return [*standard_columns, *added_columns, *tar_columns]


def list_metric_columns(summary: pd.DataFrame, *, is_grouped: bool) -> list[MetricColumn]:
    """Return the numeric columns of `summary` that can be displayed, in display order."""
    columns = [
        EER_COLUMN,
        MetricColumn("change", "change", "+.2f", best=None),
        *list_preset_columns(summary),
        *(_GROUP_COLUMNS if is_grouped else _list_overall_columns(summary)),
        *_list_reject_columns(summary),
        *_COUNT_AND_ATTACK_COLUMNS,
    ]
    unique_columns: dict[str, MetricColumn] = {}
    for column in columns:
        unique_columns.setdefault(column.name, column)
    return [column for name, column in unique_columns.items() if name in summary]
