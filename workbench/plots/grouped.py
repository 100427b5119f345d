"""Plots that compare groups of subjects."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.errors import WorkbenchError
from workbench.plots import curves, style
from workbench.plots.checks import check_scores, check_type
from workbench.scores.evaluation import selection, summary
from workbench.scores.evaluation.groups import (
    compute_operating_point,
    is_attack_column,
    split_for_curves,
)
from workbench.scores.scores import Scores

_PANEL_LABELS = {
    "gap": "EER minus overall (points)",
    "false_acceptance": "FA at the threshold (%)",
    "false_rejection": "FR at the threshold (%)",
}
_MAX_CURVES = 8


def _describe_thresholds(thresholds: dict[Any, float]) -> str:
    """Return the caption's note on the markers, or "" if there is no threshold."""
    if np.isnan([*thresholds.values()]).all():  # a countermeasure has no impostor trials to set one
        return ""
    values = ", ".join(f"{threshold:.3g}" for threshold in thresholds.values())
    name = "each split's shared threshold" if len(thresholds) > 1 else "the shared threshold"
    return f"markers are at {name}, {values}"


def det_by_group(
    scores: Scores, by: str, system: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot one DET curve per group, with a marker at its operating point at the global threshold.

    Parameters
    ----------
    scores : Scores
        The trials.
    by : str
        The grouping column. At most the eight groups with the most genuine trials are plotted.
    system : str, optional
        The system to plot. By default, the first.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    check_type("by", by, str, "the name of a column")
    system = system or scores.systems[0]
    by = scores.resolve_column(by)
    group_trials = {
        name: trials
        for name, trials in split_for_curves(scores, by).items()
        if selection.has_curve(trials, system)
    }
    if not group_trials:
        raise WorkbenchError(
            f"by={by!r}: no group has both genuine and impostor trials scored by {system!r}"
        )
    names_by_size = sorted(group_trials, key=lambda name: -group_trials[name].genuine.sum())
    names = sorted(names_by_size[:_MAX_CURVES])

    ax = style.prepare_axes(ax, (5.6, 5.9))
    thresholds = summary.compute_thresholds(scores, system)
    det_curves = [group_trials[name].det(system) for name in names]
    for (name, line_style), curve in zip(
        style.assign_line_styles(names).items(), det_curves, strict=True
    ):
        x, y = curves.compute_det_line(curve)
        ax.plot(x, y, color=line_style["color"], linestyle=line_style["linestyle"])
        label = style.escape_label(f"{name}: {curves.format_eer(curve.eer)}")
        operating_point = compute_operating_point(group_trials[name], system, thresholds)
        ax.plot(*style.probit(operating_point), label=label, markersize=8, **line_style)
    style.format_probit_axes(ax, *curves.compute_det_limits(det_curves))

    trial_counts = curves.format_trial_caption(scores, [system])
    if is_attack_column(scores, by):
        attack_count = scores.attack.sum()
        trial_counts += f"; each curve is of one type of {attack_count:,} attacks, not impostors"
    notes = [f"{system} by {by}"]
    if len(group_trials) > len(names):
        notes.append(f"the {len(names)} largest of {len(group_trials)} groups")
    notes.append(_describe_thresholds(thresholds))
    style.set_caption(ax, f"{trial_counts}\n{'; '.join(filter(None, notes))}", width=72)
    style.add_legend(ax)
    return ax


def draw_groups(figure: Figure, table: pd.DataFrame, by: str, *, trial_counts: str) -> Figure:
    """Draw the panels of `groups` from `table`, the result of ``Scores.summary(by=by)``."""
    overall_rows = table[table["gap"].eq(0) & table[by].isna()]
    group_rows = table[table[by].notna()]
    names = list(dict.fromkeys(group_rows[by]))
    line_styles = style.assign_line_styles(table["system"])
    system_count = len(line_styles)
    figure.set_size_inches(9.5, 1.9 + len(names) * (0.16 + 0.1 * system_count))
    axes = list(map(style.prepare_axes, figure.subplots(1, len(_PANEL_LABELS), sharey=True)))
    for ax, (column, axis_label) in zip(axes, _PANEL_LABELS.items(), strict=True):
        for index, (system, line_style) in enumerate(line_styles.items()):
            rows = group_rows[group_rows["system"] == system]
            colour = line_style["color"]
            y = rows[by].map(names.index) + 0.6 * (index - (system_count - 1) / 2) / system_count
            ax.hlines(y, 100 * rows[f"{column}_low"], 100 * rows[f"{column}_high"], colors=colour)
            label = style.escape_label(system)
            ax.plot(100 * rows[column], y, line_style["marker"], color=colour, label=label)
            for overall_rate in overall_rows.loc[overall_rows["system"] == system, column][:1]:
                ax.axvline(100 * overall_rate, color=colour, linewidth=0.8, linestyle=":")
        ax.set_xlabel(axis_label)

    size_column = "n_people" if "n_people" in group_rows else "n_genuine"
    size_unit = "subjects" if size_column == "n_people" else "genuine trials"
    group_sizes = group_rows.groupby(by)[size_column].max()
    tick_labels = [style.escape_label(f"{name} ({group_sizes[name]:,})") for name in names]
    axes[0].set_yticks(range(len(names)), tick_labels)
    axes[0].set(ylim=(len(names) - 0.5, -0.5), ylabel=style.escape_label(f"{by} ({size_unit})"))
    style.add_legend(axes[1])
    note = "bars are 95% intervals over subjects; dotted lines are overall rates"
    style.add_footnote(figure, f"{trial_counts}\n{note}")
    return figure


def groups(
    scores: Scores, by: str, *, threshold: float | None = None, figure: Figure | None = None
) -> Figure:
    """Plot each group's EER minus the overall EER (paired), and its FA and FR at one threshold.

    Parameters
    ----------
    scores : Scores
        The trials.
    by : str
        The grouping column.
    threshold : float, optional
        The threshold for all groups, as in `Scores.summary`.
    figure : Figure, optional
        The target figure. By default, a new one.

    Returns
    -------
    Figure
    """
    check_scores(scores)
    check_type("by", by, str, "the name of a column")
    figure = style.prepare_figure(figure)
    table = scores.summary(by=by, threshold=threshold)
    trial_counts = curves.format_trial_caption(scores, scores.systems)
    return draw_groups(figure, table, scores.resolve_column(by), trial_counts=trial_counts)
