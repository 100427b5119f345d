"""Format the tables of `Scores.summary` and `Scores.error_rates` as text."""

from math import inf, isfinite
from typing import Any

import pandas as pd

from workbench.metrics.cost import Cost
from workbench.scores.columns import INTEGER_ROLES
from workbench.scores.evaluation.groups import is_overall_row
from workbench.scores.evaluation.metric_columns import EER_COLUMN, MetricColumn, list_metric_columns
from workbench.scores.table import ATTACK_NAME_COLUMN, CONDITION_COLUMNS

_MAX_LINE_WIDTH = 120


def replace_control_characters(text: object) -> str:
    """Replace non-printable characters, which could control a terminal, with ``?``."""
    return "".join(character if character.isprintable() else "?" for character in str(text))


def format_level(column: Any, level: Any, *, standalone: bool = False) -> str:
    """Format a condition's value. With `standalone`, a number gets its unit or column name."""
    if column == "snr_db":
        if not isfinite(level):
            return "clean"
        return f"{level:g} dB" if standalone else f"{level:g}"
    text = "" if level is None else str(level)
    return f"{column}: {text}" if standalone and column in INTEGER_ROLES else text


def get_key_columns(summary: pd.DataFrame) -> list[str]:
    """Return the columns that identify a row: the system, its condition and its group."""
    return list(summary.columns[: list(summary).index("eer")])


def format_key_columns(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `get_key_columns` as text."""
    keys = summary[get_key_columns(summary)].astype(object)
    group_columns = keys.columns.drop(["system", *CONDITION_COLUMNS], errors="ignore")
    if len(group_columns):
        keys.loc[is_overall_row(keys, list(group_columns)), group_columns[0]] = "overall"
    if "snr_db" in keys:
        keys["snr_db"] = [format_level("snr_db", level) for level in keys["snr_db"]]
    return keys.where(keys.notna(), "").map(replace_control_characters)


def _is_countermeasure_summary(summary: pd.DataFrame) -> bool:
    if not {"n_attack", "n_impostor"} <= set(summary):
        return False
    return bool(summary["n_attack"].any() and not summary["n_impostor"].any())


def _format_legend(summary: pd.DataFrame, *, brief: bool) -> str:
    if "threshold" in summary:
        return (
            "All groups share one threshold. Trials are grouped by claimed subject, and "
            "the gap is the group's EER minus the overall EER, paired."
        )
    notes = summary["metrics_note"].dropna().unique() if "metrics_note" in summary else []
    lines = [replace_control_characters(line) for note in notes for line in note.splitlines()]
    if "p_target" in summary:
        cost = Cost(*summary.iloc[0][["p_target", "c_miss", "c_fa"]])
        calibration_metrics = "Cllr treats" if brief else "Actual DCF and Cllr treat"
        lines.append(f"DCF at {cost}. {calibration_metrics} the scores as log-likelihood ratios.")
    if "hter" in summary and not brief:
        lines.append(
            "The threshold is the EER threshold of the development trials; use it to deploy."
        )
    if _is_countermeasure_summary(summary):
        lines.append("There are no impostor trials, so rates are against the attacks.")
    elif "n_attack" in summary and summary["n_attack"].any():
        eer_name = "development EER" if "hter" in summary else "EER"
        subject = "Of the other metrics, only" if "metrics_note" in summary else "Only"
        lines.append(
            f"{subject} the attack columns include attacks; acceptance is at the {eer_name} "
            "threshold."
        )
    return "\n".join(lines)


def select_metric_columns(summary: pd.DataFrame, *, brief: bool) -> list[MetricColumn]:
    """Return the columns to display: those that apply to the trials, and no redundant count."""
    table = summary.drop(columns=get_key_columns(summary))
    if "n_attack" in table and not table["n_attack"].any():
        table = table.drop(columns=table.filter(regex="attack|sasv").columns)
    elif _is_countermeasure_summary(table):
        table = table.drop(columns="sasv_eer", errors="ignore").dropna(axis="columns", how="all")
    if "n_genuine_distinct" in table and table["n_genuine_distinct"].equals(table.get("n_genuine")):
        table = table.drop(columns="n_genuine_distinct")
    columns = list_metric_columns(table, is_grouped="threshold" in table)
    return [column for column in columns if column.is_brief or not brief]


def format_summary(summary: pd.DataFrame, *, brief: bool = False) -> tuple[pd.DataFrame, str]:
    """Return `summary` as text with rates in percent, and a legend that states its priors."""
    text_table = format_key_columns(summary)
    metric_table = summary.drop(columns=get_key_columns(summary))
    rows = metric_table.to_dict("records")
    for column in select_metric_columns(summary, brief=brief):
        heading = f"{column.heading} (95% interval)" if column == EER_COLUMN else column.heading
        text_table[heading] = [column.format_with_interval(row) for row in rows]
    legend = _format_legend(metric_table, brief=brief)
    if {"attack", ATTACK_NAME_COLUMN} & set(get_key_columns(summary)):
        legend += " Each attack type is evaluated against all bona fide trials."
    return text_table, legend


def render_summary(summary: pd.DataFrame, *, brief: bool = False) -> str:
    """Return `format_summary` as plain text. A table with a preset is split into column blocks."""
    text_table, legend = format_summary(summary, brief=brief)
    max_width = _MAX_LINE_WIDTH if "metrics_note" in summary else inf
    key_columns = get_key_columns(summary)
    blocks: list[list[str]] = [[]]
    for heading in text_table.columns.drop(key_columns):
        text = text_table[[*key_columns, *blocks[-1], heading]].to_string(index=False)
        if blocks[-1] and text.index("\n") > max_width:
            blocks.append([])
        blocks[-1].append(heading)
    tables = [text_table[[*key_columns, *block]].to_string(index=False) for block in blocks]
    return "\n\n".join([*tables, legend])
