"""DET curves, and EER as a function of a condition."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import floor, log10
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from workbench.errors import WorkbenchError
from workbench.metrics.det import DetCurve
from workbench.plots import style
from workbench.plots.checks import check_scores, check_type
from workbench.scores.condition_names import format_condition
from workbench.scores.evaluation import curves, summary
from workbench.scores.evaluation.formatting import format_level
from workbench.scores.scores import Scores
from workbench.scores.table import (
    CONDITION_COLUMNS,
    has_only_attack_negatives,
    relabel_countermeasure_trials,
)
from workbench.utils.arrays import as_list

_MAX_CURVES_WITH_BANDS = 4
_DET_FIGURE_SIZE = (5.6, 5.6)


def compute_det_line(curve: DetCurve) -> tuple[np.ndarray, np.ndarray]:
    """Return the probit coordinates of `curve`, decimated to the display resolution.

    Tied scores give a segment that is linear in the rates and so curved on probit axes; such
    segments are interpolated. The EER point is always included.
    """
    fa, fr = curve.corners
    x_steps = np.abs(np.diff(style.probit(fa)))
    y_steps = np.diff(style.probit(fr))
    diagonal_segments = np.flatnonzero(np.minimum(x_steps, y_steps) > 0.05)
    if diagonal_segments.size:
        corner_indices = np.arange(len(fa))
        positions = np.union1d(corner_indices, diagonal_segments[:, None] + np.linspace(0, 1, 33))
        fa = np.interp(positions, corner_indices, fa)
        fr = np.interp(positions, corner_indices, fr)
    x = style.probit(fa)
    y = style.probit(fr)
    retained_indices = np.unique(np.floor((y - x) * 100), return_index=True)[1]
    x = x[retained_indices]
    y = y[retained_indices]
    is_below_diagonal = y < x - 1e-9
    is_above_diagonal = y > x + 1e-9
    eer_point = [style.probit(curve.eer)]
    return (
        np.concatenate([x[is_below_diagonal], eer_point, x[is_above_diagonal]]),
        np.concatenate([y[is_below_diagonal], eer_point, y[is_above_diagonal]]),
    )


def compute_det_limits(curves: Iterable[DetCurve]) -> tuple[float, float]:
    """Return axis limits, as rates: from the trial counts' resolution to above the highest EER."""
    curves = list(curves)
    resolution = 1 / min(min(curve.n_genuine, curve.n_impostor) for curve in curves)
    min_eer = min(curve.eer for curve in curves)
    max_eer = max(curve.eer for curve in curves)
    lower_limit = min(max(resolution / 2, min_eer / 20), max(min_eer / 2, resolution / 10), 0.02)
    upper_limit = np.clip(
        4 * max_eer, min(20 * resolution, 0.45), max(0.65, min(max_eer + 0.25, 0.99))
    )
    return lower_limit, float(upper_limit)


def describe_condition(scores: Scores) -> str:
    """Return the name of the condition of `scores`, or the number of pooled conditions."""
    conditions = list(scores.get_group_indices(*CONDITION_COLUMNS))
    if len(conditions) > 1:
        return f"{len(conditions)} conditions pooled"
    return format_condition(dict(zip(scores.condition_columns, conditions[0], strict=True)))


def format_trial_caption(scores: Scores, systems: Iterable[str]) -> str:
    """Format the corpus, condition and trial counts of the system with most missing scores."""
    trials = scores.evaluation_trials
    system_counts = (summary.count_trials(trials, system) for system in systems)
    trial_counts = max(system_counts, key=itemgetter("n_missing"))
    return "; ".join(
        filter(
            None,
            [style.format_trial_counts(scores.corpus, **trial_counts), describe_condition(trials)],
        )
    )


def format_interval_note(*, has_bands: bool) -> str:
    """Return the part of a DET caption that explains the confidence intervals."""
    return "bands and brackets are 95% intervals" if has_bands else "brackets are 95% intervals"


def format_eer(eer: float, interval: tuple[float, float] | None = None) -> str:
    """Format a legend's EER in percent, with one decimal, or more for two significant digits."""
    decimals = max(1, -1 - floor(log10(eer))) if eer > 0 else 1
    text = f"EER {eer:.{decimals}%}"
    if interval is None:
        return text
    low, high = interval
    return f"{text} ({100 * low:.{decimals}f} to {100 * high:.{decimals}f})"


def _draw_det_curve(ax: Axes, curve: DetCurve, *, label: str, line_style: dict[str, Any]) -> None:
    """Draw `curve` and its EER marker, which carries the legend entry."""
    ax.plot(*compute_det_line(curve), color=line_style["color"], linestyle=line_style["linestyle"])
    eer_probit = style.probit(curve.eer)
    ax.plot(eer_probit, eer_probit, label=style.escape_label(label), **line_style)


def _draw_system(
    ax: Axes,
    trials: Scores,
    system: str,
    *,
    name: str,
    line_style: dict[str, Any],
    has_band: bool,
) -> DetCurve:
    """Draw one system's curve, with its EER interval and optionally its band; return the curve."""
    curve = trials.det(system)
    bootstrap_eer = trials.resample_eer(system)
    label = f"{name}: {format_eer(curve.eer, bootstrap_eer.interval)}"
    _draw_det_curve(ax, curve, label=label, line_style=line_style)
    if has_band:
        inner_edge, outer_edge = curves.compute_det_band(trials, system, bootstrap_eer)
        outline = style.probit(np.hstack([inner_edge, outer_edge[:, ::-1]]))
        ax.fill(*outline, color=line_style["color"], alpha=0.13, linewidth=0)
    return curve


def _draw_score_sets(
    ax: Axes, score_sets: Sequence[Scores], systems: Sequence[str], *, bands: bool | None
) -> tuple[list[DetCurve], list[str]]:
    """Draw the `systems` of each table; return their curves and the lines of the caption."""
    has_countermeasures = any(map(has_only_attack_negatives, score_sets))
    score_sets = [relabel_countermeasure_trials(score_set) for score_set in score_sets]
    series = []
    numbered_names = []
    for number, score_set in enumerate(score_sets, 1):
        trials = score_set.evaluation_trials
        for system in systems or trials.systems:
            series.append((trials, system))
            numbered_names.append(f"{system} ({number})")
    names = [system for _, system in series]
    if len(set(names)) < len(names):
        names = numbered_names
    if bands is None:
        bands = len(series) <= _MAX_CURVES_WITH_BANDS

    line_styles = style.assign_line_styles(names)
    det_curves = [
        _draw_system(ax, trials, system, name=name, line_style=line_style, has_band=bands)
        for (trials, system), (name, line_style) in zip(series, line_styles.items(), strict=True)
    ]
    caption_lines = [
        format_trial_caption(score_set, systems or score_set.systems) for score_set in score_sets
    ]
    if has_countermeasures:
        caption_lines.append("attacks count as impostor trials, as there are no others")
    return det_curves, [*caption_lines, format_interval_note(has_bands=bands)]


def _draw_named_curves(
    ax: Axes, named_curves: Mapping[str, DetCurve], names: Sequence[str]
) -> tuple[list[DetCurve], list[str]]:
    """Draw the curves in `names`, or else all; return them and the lines of the caption."""
    det_curves = []
    trial_counts = {}
    for name, line_style in style.assign_line_styles(names or named_curves).items():
        if name not in named_curves:
            expected = ", ".join(map(repr, named_curves))
            raise WorkbenchError(
                f"systems must be among the curves' names {expected}, got {name!r}"
            )
        curve = named_curves[name]
        prefix = "" if name == "" else f"{name}: "
        _draw_det_curve(ax, curve, label=prefix + format_eer(curve.eer), line_style=line_style)
        det_curves.append(curve)
        trial_counts[name] = style.format_trial_counts(
            "", curve.n_genuine, curve.n_impostor, curve.n_missing
        )
    if len(set(trial_counts.values())) == 1:
        return det_curves, [*set(trial_counts.values())]
    return det_curves, [f"{name}: {counts}" for name, counts in trial_counts.items()]


def _check_det_items(items: Collection[object], expected_type: type, container: object) -> None:
    """Raise `WorkbenchError` unless `container` has `items`, which are all of `expected_type`."""
    invalid_types = [type(item).__name__ for item in items if not isinstance(item, expected_type)]
    if items and not invalid_types:
        return
    received = type(container).__name__
    if isinstance(container, Mapping | list | tuple):
        received = f"a {received} of {invalid_types[0]}" if items else f"an empty {received}"
    raise WorkbenchError(
        "scores must be Scores or a list of them, or a DetCurve from wb.metrics.det_curve or a "
        f"dict of them by name, got {received}"
    )


def det(
    scores: Scores | Sequence[Scores] | DetCurve | Mapping[str, DetCurve],
    systems: Sequence[str] | None = None,
    *,
    bands: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot DET curves on probit axes scaled to the data, each with a marker at its EER.

    Parameters
    ----------
    scores : Scores, list of Scores, DetCurve, or dict of str to DetCurve
        The trials, or curves by name. The conditions within one table are pooled: select one with
        `Scores.where`. A `DetCurve` has no subjects to bootstrap, so it gets no interval.
    systems : sequence of str, optional
        The systems to plot. By default, all.
    bands : bool, optional
        Whether to draw pointwise 95% confidence bands, bootstrapped by subject. By default, they
        are drawn for up to four systems of `Scores`.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> wb.plots.det(wb.load_scores().clean).get_legend().texts[0].get_text()[:6]
    'speech'
    >>> curve = wb.metrics.det_curve(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])
    >>> wb.plots.det({"mine": curve}).get_legend().texts[0].get_text()
    'mine: EER 25.0%'
    """
    if isinstance(scores, DetCurve):
        scores = {"": scores}
    if isinstance(scores, Mapping):
        _check_det_items(scores.values(), DetCurve, scores)
        if bands:
            raise WorkbenchError("bands=True requires Scores to bootstrap, got a DetCurve")
        ax = style.prepare_axes(ax, _DET_FIGURE_SIZE)
        det_curves, caption_lines = _draw_named_curves(ax, scores, as_list(systems))
    else:
        score_sets: Sequence[Any] = scores if isinstance(scores, list | tuple) else [scores]
        _check_det_items(score_sets, Scores, scores)
        ax = style.prepare_axes(ax, _DET_FIGURE_SIZE)
        det_curves, caption_lines = _draw_score_sets(ax, score_sets, as_list(systems), bands=bands)
    style.format_probit_axes(ax, *compute_det_limits(det_curves))
    style.set_caption(ax, "\n".join(caption_lines), width=72)
    style.add_legend(ax)
    return ax


def _draw_rate_lines(
    ax: Axes,
    rates: pd.DataFrame,
    column: str,
    *,
    positions: pd.Series,
    names: pd.Series,
    **line_properties: Any,
) -> None:
    """Plot `column` in percent at the x `positions`, with one line per distinct value of `names`.

    Error bars extend from ``<column>_low`` to ``<column>_high``.
    """
    line_styles = style.assign_line_styles(names)
    # A small horizontal offset per line keeps the error bars from overlapping.
    offset_step = min(0.008, 0.04 / len(line_styles)) * np.diff(ax.get_xlim()).item()
    for index, (name, line_style) in enumerate(line_styles.items()):
        offset = offset_step * (index - (len(line_styles) - 1) / 2)
        x = positions[names == name].sort_values() + offset
        rows = rates.loc[x.index]
        properties = line_style | line_properties
        ax.plot(x, 100 * rows[column], label=style.escape_label(name), markersize=5, **properties)
        low = 100 * rows[f"{column}_low"]
        high = 100 * rows[f"{column}_high"]
        ax.vlines(x, low, high, color=line_style["color"], alpha=0.55, linewidth=1)


def _draw_rates_vs_snr(ax: Axes, rates: pd.DataFrame, column: str, *, names: pd.Series) -> None:
    """Plot `column` against the SNR, with one line per distinct value of `names`."""
    positions = rates["snr_db"].map(style.format_snr_axis(ax, rates["snr_db"]))
    _draw_rate_lines(ax, rates, column, positions=positions, names=names)


def _draw_eers_vs_level(
    ax: Axes, rates: pd.DataFrame, axis_column: str, *, levels: Sequence[Any], names: pd.Series
) -> None:
    """Plot the EER at each of the `levels`, joined by lines only if they form a progression."""
    labels = list(map(str, levels))
    style.format_level_axis(ax, axis_column, labels, max_label_length=60 / len(levels))
    ax.set_xlim(-0.5, len(levels) - 0.5)
    transform_names = {label.partition(":")[0] for label in labels[1:]}
    is_progression = axis_column == "n_enrol" or len(transform_names) == 1
    line_properties = {} if is_progression else {"linestyle": "none"}
    positions = pd.Series(map(levels.index, rates[axis_column]))
    _draw_rate_lines(ax, rates, "eer", positions=positions, names=names, **line_properties)


def format_min_trial_counts(scores: Scores, rates: pd.DataFrame) -> str:
    """Format the corpus and the trial counts of the row of `rates` with most missing scores."""
    row = rates.iloc[rates["n_missing"].argmax()]
    return style.format_trial_counts(scores.corpus, **row.filter(style.COUNT_COLUMNS))


def list_noise_notes(rates: pd.DataFrame) -> list[str]:
    """Return a note such as ``["white noise"]`` if exactly one noise was added, else ``[]``."""
    has_noise = "noise" in rates and np.isfinite(rates.get("snr_db", 0)).any()
    if has_noise and rates["noise"].nunique() == 1:
        return [f"{rates['noise'].iloc[0]} noise"]
    return []


def eer_vs(
    scores: Scores,
    along: str | None = None,
    systems: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    rates: pd.DataFrame | None = None,
) -> Axes:
    """Plot the EER against a condition, with 95% confidence intervals.

    Each combination of the other varying conditions has its own line. Noise seeds are averaged,
    unless they are the x axis.

    Parameters
    ----------
    scores : Scores
        The trials.
    along : str, optional
        The condition on the x axis, such as ``channel`` or ``n_enrol``: see `Scores.resolve_axis`.
    systems : sequence of str, optional
        The systems to plot. By default, all.
    ax : Axes, optional
        The target axes. By default, those of a new figure.
    rates : DataFrame, optional
        The result of `Scores.error_rates`, if it is already computed.

    Returns
    -------
    Axes

    Examples
    --------
    >>> wb.plots.eer_vs(wb.load_scores()).get_xlabel()
    'SNR (dB)'
    """
    check_scores(scores, rates=rates)
    ax = style.prepare_axes(ax)
    axis_column = scores.resolve_axis(along) or str(scores.resolve_axis("snr_db"))
    if rates is None:
        rates = scores.error_rates(*as_list(systems) or ())
    trial_counts = format_min_trial_counts(scores, rates)
    notes = list_noise_notes(rates)
    varying_columns = [
        column
        for column in scores.condition_columns
        if column != axis_column and rates[column].nunique() > 1
    ]
    if "noise_seed" in varying_columns:
        varying_columns.remove("noise_seed")
        notes.append(f"mean of {rates['noise_seed'].nunique()} seeds")
    notes.append("bars are 95% intervals over subjects")

    grouped = rates.groupby(["system", axis_column, *varying_columns], observed=True, sort=False)
    mean_rates = grouped[["eer", "eer_low", "eer_high"]].mean().reset_index()
    names = mean_rates["system"].astype(str)
    for column in varying_columns:
        names += [
            f", {format_level(column, level, standalone=True)}" for level in mean_rates[column]
        ]
    if axis_column == "snr_db":
        _draw_rates_vs_snr(ax, mean_rates, "eer", names=names)
    else:
        levels = scores.levels(axis_column)
        _draw_eers_vs_level(ax, mean_rates, axis_column, levels=levels, names=names)
    ax.set(ylim=(0, None), ylabel="EER (%)")
    style.set_caption(ax, f"{trial_counts}\n{'; '.join(notes)}")
    style.add_legend(ax)
    return ax


def eer_vs_snr(
    scores: Scores,
    systems: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    rates: pd.DataFrame | None = None,
) -> Axes:
    """Plot the EER against decreasing SNR with 95% intervals, as Sanderson & Paliwal do.

    Parameters
    ----------
    scores : Scores
        The trials.
    systems : sequence of str, optional
        The systems to plot. By default, all.
    ax : Axes, optional
        The target axes. By default, those of a new figure.
    rates : DataFrame, optional
        The result of `Scores.error_rates`, if it is already computed.

    Returns
    -------
    Axes
    """
    return eer_vs(scores, "snr_db", systems, ax=ax, rates=rates)


def format_snr_caption(scores: Scores) -> str:
    """Format the corpus, trial counts per SNR and noise. Only the SNR may vary in `scores`."""
    snr_count = len(scores.get_group_indices("snr_db")) if "snr_db" in scores.table else 0
    condition_count = len(scores.get_group_indices(*CONDITION_COLUMNS))
    if snr_count < condition_count:
        raise WorkbenchError(
            f"scores must vary in snr_db alone, got {condition_count} condition(s) with "
            f"{snr_count} snr_db value(s); select trials with scores.where"
        )
    text = style.format_trial_counts(
        scores.corpus, **summary.count_trials(scores.clean, scores.systems[0])
    )
    if "noise" in scores.table:
        text += f"; {scores['noise'][0]} noise"
    return text


def plot_baseline_differences(
    ax: Axes, rates: pd.DataFrame, *, baseline: str, column: str = "change"
) -> Axes:
    """Plot each system's paired difference from `baseline`, which is the line at 0, against SNR."""
    rows = rates[(rates["system"] != baseline) & rates[column].notna()]
    _draw_rates_vs_snr(style.prepare_axes(ax), rows, column, names=rows["system"].astype(str))
    line_style = style.assign_line_styles([baseline])[baseline]
    ax.axhline(
        0, color=line_style["color"], linestyle=line_style["linestyle"], label=baseline, zorder=1.5
    )
    return ax


def change_vs_snr(
    scores: Scores, rival: str, systems: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot each system's EER minus a baseline's against the SNR, with paired 95% intervals.

    Both systems are evaluated on the same subjects, so the paired interval is much narrower than
    that of either EER.

    Parameters
    ----------
    scores : Scores
        The trials.
    rival : str
        The baseline system, such as the better expert.
    systems : sequence of str, optional
        The systems to plot. By default, all except the baseline.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    check_type("rival", rival, str, "the name of a system")
    scores = scores.only(*dict.fromkeys([rival, *(as_list(systems) or scores.systems)]))
    trial_counts = format_snr_caption(scores)
    ax = style.prepare_axes(ax)
    differences = summary.compare_to_best_system(scores, [rival], by_condition=True)
    plot_baseline_differences(ax, differences, baseline=rival)
    ax.set_ylabel(style.escape_label(f"EER minus that of {rival} (points)"))
    note = "above zero is worse; bars are paired 95% intervals over subjects"
    style.set_caption(ax, f"{trial_counts}\n{note}")
    style.add_legend(ax)
    return ax
