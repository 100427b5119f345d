"""Diagnostic plots of one score table, other than the DET curve."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from workbench.errors import WorkbenchError
from workbench.metrics.cost import Cost
from workbench.metrics.det import DetCurve
from workbench.plots import style
from workbench.plots.checks import check_scores
from workbench.plots.curves import format_snr_caption, format_trial_caption
from workbench.scores.evaluation import curves, diagnostics
from workbench.scores.scores import Scores
from workbench.utils.arrays import as_list


def _add_caption_and_legend(
    ax: Axes, scores: Scores, systems: Sequence[str], *, note: str = ""
) -> None:
    style.set_caption(ax, "\n".join(filter(None, [format_trial_caption(scores, systems), note])))
    style.add_legend(ax)


def _resolve_system(scores: Scores, system: str | None) -> str:
    """Return `system`, or the only system of `scores` if it is None."""
    if system is None and len(scores.systems) > 1:
        raise WorkbenchError(f"system must be one of {', '.join(scores.systems)}, got None")
    return system or scores.systems[0]


def _trim_tails(sorted_scores: np.ndarray) -> np.ndarray:
    """Drop the lowest and the highest 0.5% of `sorted_scores`."""
    tail_length = len(sorted_scores) // 200
    return sorted_scores[tail_length : len(sorted_scores) - tail_length]


def _compute_bin_edges(curve: DetCurve) -> np.ndarray:
    """Return histogram bin edges that span both classes, excluding their tails."""
    values = np.concatenate([_trim_tails(curve.impostor), _trim_tails(curve.genuine)])
    values = values[np.isfinite(values)]
    bin_count = int(np.clip(2.5 * curve.n_genuine**0.5, 15, 60))
    edges = np.histogram_bin_edges(values, bin_count)
    if values.size and (values == values.round()).all():  # integer scores need integer bin widths
        bin_width = np.ceil(edges[1] - edges[0])
        edges = np.arange(values.min() - 0.5, values.max() + bin_width, bin_width)
    return edges


def histograms(
    scores: Scores,
    system: str | None = None,
    *,
    mark_eer: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot genuine and impostor score histograms, normalised per class, and the EER threshold.

    The outermost bins also count the most extreme 0.5% of each class.

    Parameters
    ----------
    scores : Scores
        The trials.
    system : str, optional
        The system to plot. Required if there are several.
    mark_eer : bool
        Whether to mark the EER threshold.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    system = _resolve_system(scores, system)
    curve = scores.det(system)
    ax = style.prepare_axes(ax)
    edges = _compute_bin_edges(curve)
    for class_scores, label, colour, hatch in (
        (curve.impostor, "impostor trials", style.IMPOSTOR_COLOUR, "////"),
        (curve.genuine, "genuine trials", style.GENUINE_COLOUR, None),
    ):
        bin_counts = np.diff([0, *class_scores.searchsorted(edges[1:-1]), len(class_scores)])
        percentages = 100 * bin_counts / len(class_scores)
        ax.stairs(percentages, edges, fill=True, alpha=0.45, color=colour, hatch=hatch, label=label)
    if mark_eer:
        fa, fr = curve.rates(curve.eer_threshold)
        label = f"threshold {curve.eer_threshold:.3g}: FA {fa:.1%}, FR {fr:.1%}"
        ax.axvline(curve.eer_threshold, color="black", linewidth=1.2, label=label)
    ax.set(xlabel=style.escape_label(f"Score of {system}"), ylabel="Trials in class (%)")
    _add_caption_and_legend(ax, scores, [system])
    return ax


def opinions_vs_snr(scores: Scores, system: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot the mean and standard deviation of genuine and impostor scores against the SNR.

    An expert whose score variance falls in noise loses influence in a fusion. One whose variance
    rises dominates the other experts.

    Parameters
    ----------
    scores : Scores
        The trials.
    system : str, optional
        The system to plot. Required if there are several.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    system = _resolve_system(scores, system)
    trial_counts = format_snr_caption(scores.only(system))
    ax = style.prepare_axes(ax)
    statistics = diagnostics.compute_score_statistics(scores, system).sort_values("snr_db")
    x = statistics["snr_db"].map(style.format_snr_axis(ax, statistics["snr_db"]))
    for class_name, label, colour, dash_pattern in (
        ("genuine", "genuine trials", style.GENUINE_COLOUR, "-"),
        ("impostor", "impostor trials", style.IMPOSTOR_COLOUR, "--"),
    ):
        mean = statistics[f"{class_name}_mean"]
        std = statistics[f"{class_name}_std"]
        ax.plot(x, mean, dash_pattern, color=colour, label=label)
        ax.fill_between(x, mean - std, mean + std, color=colour, alpha=0.2, linewidth=0)
    ax.set_ylabel(style.escape_label(f"Score of {system}"))
    style.set_caption(ax, f"{trial_counts}\nbands are ± one standard deviation")
    style.add_legend(ax)
    return ax


def epc(scores: Scores, systems: Sequence[str] | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot the expected performance curve: test HTER at thresholds set on development trials.

    Parameters
    ----------
    scores : Scores
        The trials.
    systems : sequence of str, optional
        The systems to plot. By default, all.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    if not scores.has_dev:
        raise WorkbenchError(
            "epc requires development trials, but scores has none; "
            "create a development set with wb.fusion.divide(scores)"
        )
    systems = as_list(systems) or scores.systems
    ax = style.prepare_axes(ax)
    fa_weights = np.linspace(0.01, 0.99, 99)
    for system, line_style in style.assign_line_styles(systems).items():
        hter = 100 * curves.compute_expected_performance(scores, system, fa_weights)
        label = style.escape_label(system)
        ax.plot(fa_weights, hter, label=label, markevery=14, markersize=5, **line_style)
    ax.set(xlim=(0, 1), ylim=(0, None), ylabel="Test HTER (%)")
    ax.set_xlabel("Weight of false acceptance in choosing the threshold")
    _add_caption_and_legend(ax, scores, systems)
    return ax


def bayes_error(
    scores: Scores, systems: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot the actual and minimum DCF against the prior. Their difference is the calibration loss.

    Parameters
    ----------
    scores : Scores
        The trials.
    systems : sequence of str, optional
        The systems to plot. By default, all.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    systems = as_list(systems) or scores.systems
    ax = style.prepare_axes(ax)
    log_odds = np.linspace(-7, 7, 141)
    costs = [Cost(prior) for prior in 1 / (1 + np.exp(-log_odds))]
    for system, line_style in style.assign_line_styles(systems).items():
        curve = scores.det(system)
        actual_dcfs = [curve.actual_dcf(cost) for cost in costs]
        min_dcfs = [curve.min_dcf(cost) for cost in costs]
        label = style.escape_label(
            f"{system}: Cllr {curve.cllr:.3f}, min Cllr {curve.min_cllr:.3f}"
        )
        ax.plot(log_odds, actual_dcfs, label=label, markevery=20, markersize=5, **line_style)
        ax.plot(log_odds, min_dcfs, color=line_style["color"], linewidth=3, alpha=0.3)
    ax.axhline(1, color="#999999", linewidth=0.8, zorder=1)
    ax.set(xlim=(-7, 7), ylim=(0, 1.2), xlabel="Prior log odds of a genuine trial")
    ax.set_ylabel("Normalised Bayes error")
    note = "pale lines: minimum over thresholds; 1: prior alone"
    _add_caption_and_legend(ax, scores, systems, note=note)
    return ax


def error_vs_reject(
    scores: Scores,
    system: str | None = None,
    qualities: Sequence[str] | None = None,
    *,
    fa: float = 0.01,
    ax: Axes | None = None,
) -> Axes:
    """Plot the error-versus-reject curve: FR as the lowest-quality genuine trials are discarded.

    Parameters
    ----------
    scores : Scores
        The trials.
    system : str, optional
        The system to plot. Required if there are several.
    qualities : sequence of str, optional
        Numeric columns in which higher is better. By default, ``scores.qualities``.
    fa : float
        The false acceptance rate that fixes the threshold, before any trial is discarded.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    system = _resolve_system(scores, system)
    qualities = as_list(qualities) or scores.qualities
    if not qualities:
        raise WorkbenchError(
            "scores has no quality column; pass a numeric column, as in qualities=['duration']"
        )
    ax = style.prepare_axes(ax)
    fractions = np.linspace(0, 0.5, 101)
    for quality, line_style in style.assign_line_styles([*qualities, system]).items():
        rates = 100 * scores.error_vs_reject(system, quality, fa=fa, shares=fractions)
        if quality == system:  # the score itself is the optimal predictor of a false rejection
            ax.plot(100 * fractions, rates, color="#999999", label="ideal quality measure")
        else:
            ax.plot(
                100 * fractions,
                rates,
                label=style.escape_label(quality),
                markevery=10,
                **line_style,
            )
    ax.set(xlim=(0, 50), ylim=(0, None), ylabel="FR of retained trials (%)")
    ax.set_xlabel("Genuine trials discarded, lowest quality first (%)")
    note = f"{system} at {100 * fa:g}% FA; an uninformative measure is flat"
    _add_caption_and_legend(ax, scores, [system], note=note)
    return ax


def cmc(scores: Scores, systems: Sequence[str] | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot the cumulative match characteristic, up to rank 20.

    Parameters
    ----------
    scores : Scores
        The trials.
    systems : sequence of str, optional
        The systems to plot. By default, all.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    systems = as_list(systems) or scores.systems
    ax = style.prepare_axes(ax)
    for system, line_style in style.assign_line_styles(systems).items():
        rates = scores.cmc(system)[:20]
        ranks = np.arange(len(rates)) + 1
        label = style.escape_label(f"{system}: closed-set error {1 - rates[0]:.1%}")
        ax.plot(ranks, 100 * rates, label=label, markersize=5, **line_style)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Rank", ylabel="Probes identified by this rank (%)")
    _add_caption_and_legend(ax, scores, systems)
    return ax


def person_errors(
    scores: Scores, system: str | None = None, *, n_shown: int = 30, ax: Axes | None = None
) -> Axes:
    """Plot FR and FA per claimed identity, at the system's EER threshold.

    Parameters
    ----------
    scores : Scores
        The trials.
    system : str, optional
        The system to plot. Required if there are several.
    n_shown : int
        The number of subjects to plot, in order of decreasing error.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_scores(scores)
    system = _resolve_system(scores, system)
    all_rates = diagnostics.compute_subject_errors(scores, system)
    ax = style.prepare_axes(ax)
    rates = all_rates[:n_shown]
    x = np.arange(len(rates))
    ax.bar(x, 100 * rates["fr"], color=style.GENUINE_COLOUR, label="false rejection")
    ax.bar(
        x,
        -100 * rates["fa"],
        color=style.IMPOSTOR_COLOUR,
        hatch="////",
        label="false acceptance, by claimed subject",
    )
    ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    labels = [style.escape_label(str(subject)[:8]) for subject in rates.index]
    ax.set_xticks(x, labels, rotation=90, fontsize=7)
    ax.grid(axis="x", visible=False)
    ax.set(xlim=(-1, len(rates)), ylabel="FA (%, down) and FR (%, up)")
    selection = f"the worst {len(rates)} of" if len(rates) < len(all_rates) else "all"
    note = f"{system} at its EER: {selection} {len(all_rates):,} subjects"
    _add_caption_and_legend(ax, scores, [system], note=note)
    return ax
