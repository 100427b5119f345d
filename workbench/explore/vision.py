"""Explorers of fused faces and lips: the detector's threshold, and the audio weight."""

import numpy as np

from workbench.corpora.corpus import Corpus
from workbench.experiments import precomputed
from workbench.explore import vision_results
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.cursor import Cursor
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.framework.widgets import create_slider
from workbench.plots import identification, style
from workbench.scores.scores import Scores
from workbench.utils.type_checks import report_wrong_types


@report_wrong_types
def detection(source: Corpus | Scores, *, image: str = "clean") -> Explorer:
    """Explore each system's EER and the image rejection rate against the detector's threshold.

    Parameters
    ----------
    source : Corpus or Scores
        A corpus, or scores under forced detection with a ``face_confidence`` column.
    image : str
        The degradation of a corpus's probes, such as ``handheld:30``.

    Returns
    -------
    Explorer
    """
    sweep = precomputed.load_or_compute(
        vision_results.sweep_detection_threshold, source, image=image
    )
    # One point per slider position, so the readout is always a point of the curves.
    thresholds = sweep["thresholds"]
    rates = sweep["rates"]
    low, high = thresholds[[0, -1]]
    rejection_curve, *eer_curves = rates.T

    canvas = Canvas(style.create_figure((7.2, 4.4)))
    eer_ax, rejection_ax = (style.prepare_axes(ax) for ax in canvas.figure.subplots(1, 2))
    line_styles = style.assign_line_styles(sweep["systems"])
    for (system, line_style), eer_curve in zip(line_styles.items(), eer_curves, strict=True):
        eer_ax.plot(
            thresholds, eer_curve, label=style.escape_label(system), markevery=0.15, **line_style
        )
    rejection_ax.plot(thresholds, rejection_curve, color="black")
    eer_ax.set(xlim=(low, high), xlabel="Detector threshold", ylabel="EER on retained trials (%)")
    rejection_ax.set(xlim=(low, high), xlabel="Detector threshold", ylabel="Images rejected (%)")
    style.set_caption(eer_ax, sweep["caption"], width=48)
    style.add_legend(eer_ax, n_columns=3)
    cursor = Cursor(canvas, eer_ax, rejection_ax)
    (markers,) = eer_ax.plot([], [], "o", ms=9, mfc="none", mec="black", clip_on=False)
    canvas.add_animated(markers)

    def draw_figure(values: ControlValues) -> Readout:
        threshold = values["threshold"]
        cursor.set_position(threshold)
        rejected_percent, *eers = rates[np.abs(thresholds - threshold).argmin()]
        markers.set_data([threshold] * len(eers), eers)
        rejected_text = f"{rejected_percent:.1f}%"
        if np.isnan(eers).any():
            return Readout(f"{rejected_text} rejected: too few trials are left for an EER")
        eer_texts = {name: f"{eer:.1f}%" for name, eer in zip(sweep["systems"], eers, strict=True)}
        eer_list = ", ".join(f"{name} {eer}" for name, eer in eer_texts.items())
        eer_metrics = [
            Metric(eer, f"EER, {name}", line_styles[name]["color"])
            for name, eer in eer_texts.items()
        ]
        return Readout(
            f"{rejected_text} rejected; EER: {eer_list}",
            metrics=[Metric(rejected_text, "images rejected"), *eer_metrics],
            summary="The EERs exclude the trials of rejected images.",
        )

    slider = create_slider("Detector threshold", 0, low=low, high=high, step=sweep["step"])
    return Explorer(canvas, {"threshold": slider}, draw_figure)


@report_wrong_types
def audio_weight(source: Corpus | Scores) -> Explorer:
    """Explore the identification error against the weight of the audio system relative to the lips.

    Parameters
    ----------
    source : Corpus or Scores
        A corpus, or closed-set scores of two systems, the audio system first.

    Returns
    -------
    Explorer
    """
    sweep = precomputed.load_or_compute(vision_results.sweep_audio_weight, source)
    weights = sweep["weights"]
    error_rates = sweep["rates"][:, 0]
    canvas = Canvas(style.create_figure())
    ax = identification.plot_error_vs_weight(
        weights, sweep["rates"], sweep["selected_weights"], ax=canvas.figure.add_subplot()
    )
    style.set_caption(ax, sweep["caption"])
    cursor = Cursor(canvas, ax)

    def draw_figure(values: ControlValues) -> Readout:
        cursor.set_position(values["weight"])
        error_rate = error_rates[np.abs(weights - values["weight"]).argmin()]
        probe_count = sweep["probe_count"]
        audio_system, visual_system = sweep["systems"]
        return Readout(
            f"Error {error_rate:.1%} ({error_rate * probe_count:g} of {probe_count} probes); "
            f"{audio_system} alone {error_rates[-1]:.1%}, "
            f"{visual_system} alone {error_rates[0]:.1%}",
            metrics=[Metric(f"{error_rate:.1%}", "identification error")],
        )

    slider = create_slider("Audio weight", sweep["selected_weights"][0], low=0, high=1, step=0.01)
    return Explorer(canvas, {"weight": slider}, draw_figure)
