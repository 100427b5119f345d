"""The live login's figure: one attempt above, and all trials of the class below."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from workbench.explore.framework.canvas import Canvas
from workbench.fusion.rules.adaptive import Adaptive
from workbench.metrics.det import DetCurve, det_curve
from workbench.plots import style
from workbench.verification.classroom import QUALITY, fuse_opinions
from workbench.verification.decision import Decision

QUALITY_RANGE = (0.0, 3.5)
_SYSTEMS = ("speech", "face", "fused")
_LINE_STYLES = style.assign_line_styles(_SYSTEMS)
COLOURS = {system: _LINE_STYLES[system]["color"] for system in _SYSTEMS}
_CLASS_COLOURS = {"genuine": style.GENUINE_COLOUR, "impostor": style.IMPOSTOR_COLOUR}
_BIN_EDGES = np.linspace(0, 1, 26)
_QUALITY_GRID = np.linspace(*QUALITY_RANGE, 200)
_DET_LIMITS = (0.005, 0.6)


def normalise_scores(rule: Adaptive, decision: Decision[float]) -> dict[str, float]:
    """Return each expert's score and the fused score, on the common scale from 0 to 1."""
    scores = {
        name: float(normalise(np.array(decision.opinions[name])))
        for name, normalise in rule.normalisers.items()
    }
    return scores | {"fused": decision.score}


def compute_det_curves(rule: Adaptive, trials: pd.DataFrame) -> dict[str, DetCurve]:
    """Return each system's curve, or no curves unless there are trials of both classes."""
    genuine = trials["genuine"].to_numpy()
    if genuine.all() or not genuine.any():
        return {}
    scores = {name: trials[name].to_numpy(float) for name in rule.normalisers}
    scores["fused"] = fuse_opinions(rule, trials)
    return {
        name: det_curve(genuine=values[genuine], impostor=values[~genuine])
        for name, values in scores.items()
    }


def _clip_to_det_axes(rates: object) -> np.ndarray:
    """Return probit coordinates in which a rate of 0 lies on the axis, and so stays visible."""
    return style.probit(np.clip(np.asarray(rates), *_DET_LIMITS))


class LoginFigure:
    """Four panels with fixed axes, so that every update is blitted."""

    def __init__(self) -> None:
        self.canvas = Canvas(style.create_figure((6.4, 4.6)))
        axes = self.canvas.figure.subplots(2, 2, width_ratios=(1.3, 1), height_ratios=(1, 1.4))
        self.score_ax, weight_ax, self.histogram_ax, det_ax = map(style.prepare_axes, axes.flat)
        self._create_score_panel(self.score_ax)
        self._create_weight_panel(weight_ax)
        self._create_histogram_panel(self.histogram_ax)
        self._create_det_panel(det_ax)
        self._threshold_lines = [
            self._animate(ax.axvline(0, color="black", linestyle="--", linewidth=1.2))
            for ax in (self.score_ax, self.histogram_ax)
        ]

    def update_attempt(self, rule: Adaptive, decision: Decision[float] | None) -> None:
        """Draw the scores and the weight of speech of one attempt, if there is one."""
        scores = normalise_scores(rule, decision) if decision is not None else {}
        for system, bar in zip(_SYSTEMS, self._bars, strict=True):
            bar.set_width(scores.get(system, 0))
        self._weight_curve.set_ydata(rule.compute_weights(_QUALITY_GRID)[0])
        quality = np.array([] if decision is None else [decision.opinions[QUALITY]])
        self._weight_marker.set_data(quality.clip(*QUALITY_RANGE), rule.compute_weights(quality)[0])
        self._attempt_marker.set_data([scores.get("fused", np.nan)], [0])

    def update_class(self, rule: Adaptive, trials: pd.DataFrame, threshold: float) -> None:
        """Draw the histograms and DET curves of `trials`, and the threshold."""
        for line in self._threshold_lines:
            line.set_xdata([threshold] * 2)
        fused_scores = fuse_opinions(rule, trials)
        for label, histogram in self._histograms.items():
            is_in_class = trials["genuine"].to_numpy() == (label == "genuine")
            counts, _ = np.histogram(fused_scores[is_in_class], _BIN_EDGES)
            histogram.set_data(counts / counts.max(initial=1))
            self._count_labels[label].set_text(f"{is_in_class.sum():,} {label}")

        curves = compute_det_curves(rule, trials)
        for system, line in self._det_lines.items():
            corners = curves[system].corners if curves else ([], [])
            line.set_data(*_clip_to_det_axes(corners))
        rates = curves["fused"].rates([threshold]) if curves else ([], [])
        self._operating_point.set_data(*_clip_to_det_axes(rates))
        self._det_placeholder.set_visible(not curves)

    def _animate[ArtistT: Artist](self, artist: ArtistT) -> ArtistT:
        artist.set_in_layout(False)  # an unclipped line without data would collapse the layout
        return self.canvas.add_animated(artist)

    def _add_marker(self, ax: Axes, marker: str, colour: str) -> Line2D:
        (line,) = ax.plot([], [], marker, color=colour, markersize=9, clip_on=False)
        return self._animate(line)

    def _create_score_panel(self, ax: Axes) -> None:
        bars = ax.barh(_SYSTEMS, 0, height=0.6, color=list(COLOURS.values()))
        bars[-1].set_color("#555555")  # the threshold line must be visible over it
        self._bars = list(map(self._animate, bars))
        ax.set(xlim=(0, 1), ylim=(2.6, -0.6), xlabel="Score (dashed: threshold)")
        ax.grid(visible=False, axis="y")
        style.set_caption(ax, "This attempt", fontsize=10)

    def _create_weight_panel(self, ax: Axes) -> None:
        (curve,) = ax.plot(_QUALITY_GRID, np.zeros_like(_QUALITY_GRID), color=COLOURS["speech"])
        self._weight_curve = self._animate(curve)
        self._weight_marker = self._add_marker(ax, "o", COLOURS["speech"])
        ax.set(xlim=QUALITY_RANGE, ylim=(-0.03, 1.03), xlabel="Audio quality")
        style.set_caption(ax, "Weight of speech", fontsize=10)

    def _create_histogram_panel(self, ax: Axes) -> None:
        self._histograms = {}
        self._count_labels = {}
        for (label, colour), x, alignment in zip(
            _CLASS_COLOURS.items(), (0.98, 0.02), ("right", "left"), strict=True
        ):
            heights = np.zeros(len(_BIN_EDGES) - 1)
            histogram = ax.stairs(heights, _BIN_EDGES, fill=True, color=colour, alpha=0.6)
            self._histograms[label] = self._animate(histogram)
            text = ax.text(x, 1.06, "", color=colour, ha=alignment, fontsize=9.5)
            self._count_labels[label] = self._animate(text)
        self._attempt_marker = self._add_marker(ax, "^", "black")
        ax.set(xlim=(0, 1), ylim=(0, 1.2), yticks=[], xlabel="Fused score")
        style.set_caption(ax, "All trials, as recorded", fontsize=10)

    def _create_det_panel(self, ax: Axes) -> None:
        style.format_probit_axes(ax, *_DET_LIMITS, n_ticks=5)
        self._det_lines = {}
        for system, width in zip(_SYSTEMS, (5, 3.5, 1.5), strict=True):  # the curves often coincide
            (line,) = ax.plot([], [], color=COLOURS[system], linewidth=width, clip_on=False)
            self._det_lines[system] = self._animate(line)
        self._operating_point = self._add_marker(ax, "o", "black")
        text = "Needs genuine and\nimpostor trials"
        placeholder = ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center")
        placeholder.set(color="#666666", fontsize=9, backgroundcolor="white")
        self._det_placeholder = self._animate(placeholder)
        style.set_caption(ax, "DET curves", fontsize=10)
