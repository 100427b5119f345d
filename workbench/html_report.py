"""`report`: a self-contained HTML evaluation of a score table."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from workbench import __version__, fusion, plots
from workbench.errors import WorkbenchError
from workbench.metrics.cost import Cost
from workbench.plots import curves, style
from workbench.plots.grouped import draw_groups
from workbench.scores.evaluation import diagnostics
from workbench.scores.evaluation.exports import to_latex, to_markdown
from workbench.scores.evaluation.formatting import format_summary
from workbench.scores.evaluation.groups import is_overall_row
from workbench.scores.evaluation.identification import identification_error, open_set_error
from workbench.scores.evaluation.metric_columns import list_preset_columns
from workbench.scores.scores import Scores
from workbench.scores.table import (
    ATTACK_NAME_COLUMN,
    has_only_attack_negatives,
    relabel_countermeasure_trials,
)
from workbench.utils.arrays import as_list
from workbench.utils.files import PathLike, atomic_write
from workbench.utils.type_checks import report_wrong_types

_DEFAULT_RULES = ("logistic", "sum")
_WORST_TRIAL_COUNT = 10
_MAX_CURVES = 8
_MAX_NAMED_GROUPS = 3
_PAGE_HEADER = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta http-equiv="Content-Security-Policy"
content="default-src 'none'; img-src data:; style-src 'unsafe-inline'"><style>
body {font: 15px/1.5 system-ui, sans-serif; max-width: 80em; margin: 1.5em auto; padding: 0 1em;
  color: #222; background: white; overflow-wrap: break-word}
h1 {font-size: 1.5em; margin: 0} h2 {font-size: 1.2em; margin: 1.6em 0 .4em}
nav a {margin-right: 1em}
.verdict {font-size: 1.15em; border-left: 4px solid #0072B2; padding: .4em .8em;
  background: #F2F7FB}
.table, pre {overflow-x: auto} pre {font-size: 13px; background: #F6F6F6; padding: .6em}
table {border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums}
th, td {padding: .2em .6em; text-align: right; border-bottom: 1px solid #DDD}
td {white-space: nowrap}
th:first-child, td:first-child {text-align: left} img {max-width: 100%; vertical-align: top}
.note, summary {color: #555; font-size: 13px; margin: .3em 0} details {margin-bottom: .6em}
</style>"""


def _render_paragraph(text: str, css_class: str = "") -> str:
    """Return `text` as an escaped paragraph, or "" if it is empty."""
    return f'<p class="{css_class}">{escape(text)}</p>' if text else ""


def _render_table(table: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", None):
        return f'<div class="table">{table.to_html(index=False, border=0)}</div>'


def _render_sources(table: pd.DataFrame, columns: Sequence[str] | None = None) -> str:
    """Return the LaTeX and Markdown sources of `table` in a collapsed element."""
    sources = escape(f"{to_latex(table, columns=columns)}\n\n{to_markdown(table, columns=columns)}")
    return f"<details><summary>As LaTeX and Markdown</summary><pre>{sources}</pre></details>"


def _render_rate_table(table: pd.DataFrame, *, brief: bool = False) -> str:
    """Return a table of error rates, with its legend and its LaTeX and Markdown sources."""
    formatted_table, legend = format_summary(table, brief=brief)
    return (
        _render_table(formatted_table) + _render_paragraph(legend, "note") + _render_sources(table)
    )


def _drop_preset_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` without the columns that the section "Official metrics" displays."""
    names = [column.name for column in list_preset_columns(table)]
    return table.drop(columns=[*names, "metrics_note"], errors="ignore")


def _render_figure(figure: Figure, *, alt_text: str) -> str:
    """Return an image element that embeds `figure` as a data URL."""
    data = b64encode(style.encode_png(figure, dpi=150)).decode()
    width = 92 * figure.get_figwidth()
    return f'<img alt="{escape(alt_text)}" width="{width:.0f}" src="data:image/png;base64,{data}">'


def _render_plot(
    draw_plot: Callable[..., object], *, alt_text: str, size: tuple[float, float] = (5.6, 4.8)
) -> str:
    """Call ``draw_plot(ax=...)`` on a new figure of `size` inches, and return its image element."""
    figure = style.create_figure(size)
    draw_plot(ax=figure.add_subplot())
    return _render_figure(figure, alt_text=alt_text)


def _render_det_plot(scores: Scores, systems: Sequence[str]) -> str:
    return _render_plot(
        partial(plots.det, scores, systems),
        alt_text=f"DET curves of {', '.join(systems)}",
        size=(5.6, 5.4 + 0.2 * len(systems)),
    )


def _format_rate(rates: dict[str, float], name: str) -> str:
    """Format the rate `name` and its interval as percentages."""
    return f"{rates[name]:.2%} ({rates[f'{name}_low']:.2%} to {rates[f'{name}_high']:.2%})"


def _format_gap(row: pd.Series) -> str:
    """Format a group's EER minus the overall EER, with its interval, in percentage points."""
    value, low, high = (100 * row[column] for column in ("gap", "gap_low", "gap_high"))
    return f"{value:+.2f} points (95% interval {low:+.2f} to {high:+.2f})"


def _describe_gaps(rows: pd.DataFrame, column: str) -> str:
    """Name each system's groups whose EER is significantly above that system's overall EER."""
    clauses = []
    systems_without_gap = []
    untested_systems = []
    for system, system_rows in rows.groupby("system", sort=False):
        worse_rows = system_rows[system_rows["gap_low"] > 0].sort_values("gap", ascending=False)
        gaps = [f"{row[column]}, {_format_gap(row)}" for _, row in worse_rows.iterrows()]
        if len(gaps) > _MAX_NAMED_GROUPS:
            gaps[_MAX_NAMED_GROUPS:] = [f"{len(gaps) - _MAX_NAMED_GROUPS} more"]
        if gaps:
            gap_text = ", and for ".join(gaps)
            clauses.append(
                f"the EER of {system} is significantly above the overall EER for {gap_text}"
            )
        elif system_rows["gap_low"].notna().any():
            systems_without_gap.append(str(system))
        else:
            untested_systems.append(str(system))
    if systems_without_gap:
        systems = " or ".join(systems_without_gap)
        clauses.append(f"no group's EER is significantly above the overall EER with {systems}")
    if untested_systems:
        clauses.append(
            f"no group has enough trials for an EER with {' or '.join(untested_systems)}"
        )
    return "; ".join(clauses)


def _describe_worst_attacks(rows: pd.DataFrame, column: str) -> str:
    """Name the attack type against which each system has its highest EER."""
    sorted_rows = rows.dropna(subset="attack_eer").sort_values("attack_eer", ascending=False)
    return "; ".join(
        f"{row['system']} has its highest EER against {row[column]}, {row['attack_eer']:.2%}"
        for _, row in sorted_rows.drop_duplicates("system").iterrows()
    )


def _describe_significance(rule_row: pd.Series) -> str:
    """Describe a rule's EER relative to the best system's, from the paired interval."""
    if rule_row["change_high"] < 0:
        return "significantly lower"
    if rule_row["change_low"] > 0:
        return "significantly higher"
    return "not significantly different"


class _ReportBuilder:
    """The evaluation of a score table, with one ``render_*`` method per section of the report.

    The summary covers the best system and the first of `rules`. That rule is fixed before any
    result is known, so that its selection does not bias its EER.
    """

    def __init__(
        self,
        scores: Scores,
        *,
        rules: Sequence[str],
        by: Sequence[str],
        threshold: float | str | None,
        metric_options: dict[str, Any],
    ) -> None:
        self.scores = scores
        self.group_columns = [scores.resolve_column(name) for name in by]
        self.plotted_systems = scores.systems[:_MAX_CURVES]
        self.rates = scores.summary(**metric_options)
        self.fa = float(self.rates["fa"].iloc[0])
        self.curve_scores = relabel_countermeasure_trials(scores)
        eer_column = "attack_eer" if has_only_attack_negatives(scores) else "eer"
        self.has_curves = bool(self.rates[eer_column].notna().all())
        self.group_rates = None
        if by:
            self.group_rates = scores.summary(
                by=self.group_columns, threshold=threshold, **metric_options
            )

        system_count = len(scores.systems)
        self.comparison = None
        self.fusion_error = ""
        if system_count > 1:
            try:
                self.comparison = fusion.compare(scores, rules, **metric_options)
            except WorkbenchError as error:
                self.fusion_error = f"The systems could not be fused: {error}."
        system_rates = self.comparison.table[:system_count] if self.comparison else self.rates
        self.best_row = system_rates.sort_values(["eer", "attack_eer"], kind="stable").iloc[0]
        self.best_system = self.best_row["system"]

        # The fused score has its own scale, so a numeric `threshold` does not apply to it.
        self.fused_group_rates = None
        if by and self.comparison:
            first_rule = self.comparison.scores.systems[system_count]
            fused_scores = self.comparison.scores.only(first_rule)
            self.fused_group_rates = fused_scores.summary(by=self.group_columns)

    def describe_overall_result(self) -> str:
        """Return the summary sentence on the best system and the first fusion rule."""
        best_row = self.best_row
        if np.isnan(best_row["eer"]):
            return f"{self.best_system} has an EER of {best_row['attack_eer']:.2%} against attacks."
        predicate = "is the best system, with" if len(self.scores.systems) > 1 else "has"
        interval = f"95% interval {best_row['eer_low']:.2%} to {best_row['eer_high']:.2%}"
        text = f"{self.best_system} {predicate} an EER of {best_row['eer']:.2%} ({interval})"
        if self.comparison:
            rule_row = self.comparison.table.iloc[len(self.scores.systems)]
            text += f"; {rule_row['system']} fusion has {rule_row['eer']:.2%}"
            text += f", which is {_describe_significance(rule_row)}"
            if rule_row["n_attack"]:
                text += f", and {rule_row['sasv_eer']:.2%} against impostors and attacks together"
                text += f", where {self.best_system} has {best_row['sasv_eer']:.2%}"
        return f"{text}."

    def describe_groups(self, column: str) -> str:
        """Return the summary sentence on `column`, for every system and the first fusion rule."""
        tables = [self.group_rates]
        if self.fused_group_rates is not None:
            fused_names = self.fused_group_rates["system"] + " fusion"
            tables.append(self.fused_group_rates.assign(system=fused_names))
        rows = pd.concat(tables).dropna(subset=column)
        if column in ("attack", ATTACK_NAME_COLUMN) and rows["attack_eer"].notna().any():
            return f"By {column}, {_describe_worst_attacks(rows, column)}."
        return f"By {column}, {_describe_gaps(rows, column)}."

    def render_inputs(self) -> Iterator[str]:
        yield from map(_render_paragraph, repr(self.scores).splitlines())
        if self.scores.columns_read:
            column_roles = "\n".join(self.scores.columns_read)
            yield f"<pre>{escape(column_roles)}</pre>"
        if self.scores.provenance:
            entries = "".join(
                _render_paragraph(f"{name}: {value}", "note")
                for name, value in self.scores.provenance.items()
            )
            yield f"<details><summary>Provenance</summary>{entries}</details>"

    def render_official_metrics(self) -> Iterator[str]:
        if "metrics_note" not in self.rates:
            return
        table = self.comparison.table if self.comparison else self.rates
        columns = list_preset_columns(table)
        cells = {
            row["system"]: [column.format_with_interval(row) for column in columns]
            for row in table.to_dict("records")
        }
        headings = pd.Index([column.heading for column in columns], name="metric (95% interval)")
        yield _render_table(pd.DataFrame(cells, headings).reset_index(allow_duplicates=True))
        note = table["metrics_note"].iloc[0]
        if self.comparison and table["n_missing"].any():
            note += " A missing score counts as a rejection."
        yield _render_paragraph(note, "note")
        yield _render_sources(table, [column.name for column in columns])

    def render_error_rates(self) -> Iterator[str]:
        yield _render_rate_table(_drop_preset_columns(self.rates))
        if self.has_curves:
            yield _render_det_plot(self.scores, self.plotted_systems)
            yield _render_plot(
                partial(plots.histograms, self.curve_scores, self.best_system),
                alt_text=f"Histograms of the genuine and impostor scores of {self.best_system}",
            )

    def render_conditions(self) -> Iterator[str]:
        if len(self.scores.get_group_indices(*self.scores.condition_columns)) > 1:
            yield _render_paragraph("The other sections pool these conditions.")
            table = self.scores.eer_table().T
            yield _render_table(table.rename_axis("EER").reset_index(allow_duplicates=True))

    def render_calibration(self) -> Iterator[str]:
        if not self.has_curves:
            return
        yield _render_paragraph(
            "Calibration of the scores as log-likelihood ratios. A system is calibrated where its "
            "actual error (thin line) equals its minimum error (pale line). An error above 1 is "
            "worse than deciding by the prior alone."
        )
        all_scores = self.comparison.scores if self.comparison else self.scores
        all_scores = relabel_countermeasure_trials(all_scores)
        rules = all_scores.systems[len(self.scores.systems) :]
        yield _render_plot(
            partial(plots.bayes_error, all_scores, [*self.plotted_systems, *rules[:1]]),
            alt_text="Actual and minimum normalised Bayes error against the prior log odds",
            size=(6.4, 5),
        )

    def render_fusion(self) -> Iterator[str]:
        yield _render_paragraph(self.fusion_error)
        if not self.comparison:
            return
        yield _render_rate_table(_drop_preset_columns(self.comparison.table), brief=True)
        fusion_notes = [note for note in self.comparison.notes if note not in self.scores.notes]
        yield _render_paragraph(" ".join(fusion_notes), "note")
        all_scores = self.comparison.scores.failing_as()
        rules = all_scores.systems[len(self.scores.systems) :]
        yield _render_det_plot(all_scores, [*self.plotted_systems, *rules[:_MAX_CURVES]])

    def render_groups(self) -> Iterator[str]:
        if self.group_rates is None:
            return
        trial_counts = curves.format_trial_caption(self.scores, self.scores.systems)
        for column in self.group_columns:
            other_columns = [name for name in self.group_columns if name != column]
            rows = self.group_rates[is_overall_row(self.group_rates, other_columns)]
            rows = rows.drop(columns=other_columns)
            yield _render_paragraph(self.describe_groups(column))
            yield _render_rate_table(rows)
            figure = draw_groups(style.create_figure(), rows, column, trial_counts=trial_counts)
            yield _render_figure(figure, alt_text=f"EER difference, FA and FR by {column}")
            with suppress(WorkbenchError):  # raised if no group has trials of both classes
                yield _render_plot(
                    partial(plots.det_by_group, self.scores, column, self.best_system),
                    alt_text=f"DET curves of {self.best_system} by {column}",
                    size=(5.6, 6),
                )

    def render_quality(self) -> Iterator[str]:
        if self.scores.qualities and self.has_curves:
            yield _render_plot(
                partial(plots.error_vs_reject, self.curve_scores, self.best_system, fa=self.fa),
                alt_text=f"Error-versus-reject curves of {self.best_system}",
            )

    def render_identification(self) -> Iterator[str]:
        with suppress(WorkbenchError):  # raised if the trials do not support identification
            rows = []
            for system in self.scores.systems:
                closed_set_rates = identification_error(self.scores, system)
                open_set_rates = open_set_error(self.scores, system, fpir=self.fa)
                closed_set_text = _format_rate(closed_set_rates, "error")
                rows.append([system, closed_set_text, _format_rate(open_set_rates, "fnir")])
            columns = ["system", "closed-set error", f"FNIR at an FPIR of {100 * self.fa:g}%"]
            yield _render_table(pd.DataFrame(rows, columns=columns))

    def render_worst_errors(self) -> Iterator[str]:
        tables = diagnostics.find_worst_trials(self.scores, self.best_system, _WORST_TRIAL_COUNT)
        for title, table in tables.items():
            heading = _render_paragraph(f"{title} of {self.best_system}:")
            yield heading + _render_table(table.astype(object).where(table.notna(), ""))

    def render_page(self) -> str:
        """Return the HTML document. Empty sections are omitted."""
        links = []
        sections = []
        for anchor, heading, render_section in (
            ("inputs", "Inputs", self.render_inputs),
            ("official_metrics", "Official metrics", self.render_official_metrics),
            ("error_rates", "Error rates", self.render_error_rates),
            ("conditions", "Conditions", self.render_conditions),
            ("calibration", "Calibration", self.render_calibration),
            ("fusion", "Fusion", self.render_fusion),
            ("by_group", "By group", self.render_groups),
            ("quality", "Quality", self.render_quality),
            ("identification", "Identification", self.render_identification),
            ("worst_errors", "Worst errors", self.render_worst_errors),
        ):
            body = "\n".join(render_section())
            if body:
                links.append(f'<a href="#{anchor}">{heading}</a>')
                sections.append(f'<h2 id="{anchor}">{heading}</h2>\n{body}')

        title = escape(self.scores.corpus or ", ".join(self.scores.systems))
        sentences = [self.describe_overall_result(), *map(self.describe_groups, self.group_columns)]
        verdict = _render_paragraph(" ".join(sentences), "verdict")
        header = f"{_PAGE_HEADER}<title>{title}</title><h1>{title}</h1>{verdict}<nav>"
        footer = _render_paragraph(
            f"Intervals are 95%, from a bootstrap by subject. workbench {__version__}.", "note"
        )
        return "\n".join([header, *links, "</nav>", *sections, footer, "</html>\n"])


@report_wrong_types
def report(
    scores: Scores,
    path: PathLike,
    *,
    by: str | Sequence[str] = (),
    rules: Sequence[str] | None = None,
    threshold: float | str | None = None,
    cost: Cost | None = None,
    fa: float | Sequence[float] = 0.01,
    metrics: str | None = None,
    partitions: str | Sequence[str] = (),
) -> Path:
    """Write a self-contained HTML file with a summary, tables, curves and the worst trials.

    Parameters
    ----------
    scores : Scores
        The trials.
    path : str or Path
        The output file.
    by : str or sequence of str
        Columns that group the subjects. The summary names groups with a significantly higher EER.
    rules : sequence of str, optional
        The fusion rules to evaluate. The summary reports the first. By default, logistic and sum.
    threshold, cost, fa, metrics, partitions : optional
        As in `Scores.summary`.

    Returns
    -------
    Path
    """
    builder = _ReportBuilder(
        scores,
        rules=as_list(rules) or _DEFAULT_RULES,
        by=as_list(by),
        threshold=threshold,
        metric_options={"cost": cost, "fa": fa, "metrics": metrics, "partitions": partitions},
    )
    page = builder.render_page()
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(page, "utf-8")
    return Path(path)
