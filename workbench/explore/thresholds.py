"""The threshold explorer: one threshold on the score histograms and on the DET curve."""

import numpy as np

from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.framework.widgets import create_slider, set_control_value
from workbench.plots import curves, diagnostics, style
from workbench.scores.scores import Scores
from workbench.utils.type_checks import report_wrong_types


@report_wrong_types
def threshold(scores: Scores, system: str | None = None) -> Explorer:
    """Explore one system's histograms and DET curve, starting at the EER threshold.

    Parameters
    ----------
    scores : Scores
        The trials.
    system : str, optional
        The system to plot. By default, the first.

    Returns
    -------
    Explorer
    """
    system = system or scores.systems[0]
    curve = scores.det(system)
    canvas = Canvas(style.create_figure((7.4, 4.6)))
    histogram_ax, det_ax = canvas.figure.subplots(1, 2, width_ratios=(1.3, 1))
    diagnostics.histograms(scores, system, mark_eer=False, ax=histogram_ax)
    curves.det(scores, [system], ax=det_ax)
    det_ax.set_title("", loc="left")
    style.set_caption(histogram_ax, histogram_ax.get_title("left").replace("\n", " "), width=56)
    style.add_legend(histogram_ax, n_columns=1)
    low, high = histogram_ax.get_xlim()
    style.format_probit_axes(det_ax, curves.compute_det_limits([curve])[0], 0.9, n_ticks=8)
    threshold_line = canvas.add_animated(histogram_ax.axvline(curve.eer_threshold, color="black"))
    (operating_point,) = det_ax.plot([], [], "o", color="black", markersize=9, clip_on=False)
    canvas.add_animated(operating_point)
    split_count = len(scores.evaluation_trials.select_split_rows(system))
    note = ""
    if split_count > 1:
        note = (
            f"The curve is the mean of {split_count} splits, each at its own threshold. "
            "The dot applies one threshold to all, so it can lie off the curve."
        )

    def draw_figure(values: ControlValues) -> Readout:
        fa, fr = curve.rates(values["threshold"])
        threshold_line.set_xdata([values["threshold"]] * 2)
        operating_point.set_data(*np.clip(style.probit([[fa], [fr]]), *det_ax.get_xlim()))
        return Readout(
            f"FA {fa:.1%}: {round(fa * curve.n_impostor):,} of {curve.n_impostor:,} impostor "
            f"trials accepted\nFR {fr:.1%}: {round(fr * curve.n_genuine):,} of "
            f"{curve.n_genuine:,} genuine trials rejected",
            metrics=[
                Metric(f"{fa:.1%}", "false acceptance rate", style.IMPOSTOR_COLOUR),
                Metric(f"{fr:.1%}", "false rejection rate", style.GENUINE_COLOUR),
            ],
            note=note,
        )

    slider = create_slider(
        "Threshold", curve.eer_threshold, low=low, high=high, step=(high - low) / 200
    )
    slider.readout_format = ".4g"
    canvas.connect_pointer(histogram_ax, lambda x, _: set_control_value(slider, x))
    return Explorer(canvas, {"threshold": slider}, draw_figure)
