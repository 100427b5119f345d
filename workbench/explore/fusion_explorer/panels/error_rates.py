"""Panels of error rates against the level of a condition."""

import numpy as np
from matplotlib.collections import PolyCollection

from workbench.explore.fusion_explorer.model import FUSED
from workbench.explore.fusion_explorer.panels.base import LABEL_BACKGROUND, Panel
from workbench.explore.fusion_explorer.state import (
    GENUINE_COLOUR,
    IMPOSTOR_COLOUR,
    LOSS_COLOUR,
    PINNED,
    FusionState,
)

_CURSOR_COLOUR = "#BBBBBB"


class EerByLevelPanel(Panel):
    """Each system's EER by level, shaded where fusion is worse than the best expert."""

    def create_artists(self, state: FusionState) -> None:
        is_snr_axis = self.trials.model.axis_column == "snr_db"
        self.set_titles("EER by SNR" if is_snr_axis else "EER by condition")
        self._positions = self.configure_level_axis()
        expert_metrics = self.trials.expert_metrics
        max_eer = max(max(metrics.eers.values()) for metrics in expert_metrics.values())
        self.configure_percent_axis(max_eer, "EER (%)")
        for name, metrics in expert_metrics.items():
            self.ax.plot(self._positions, metrics.eer_percentages, color=self.colours[name])
        self._loss_area = PolyCollection([], facecolor=LOSS_COLOUR, alpha=0.18, linewidth=0)
        self.canvas.add_animated(self._loss_area)
        self.ax.add_collection(self._loss_area, autolim=False)
        self._cursor = self.add_line(color=_CURSOR_COLOUR, linewidth=1, is_cached=True)
        self._lines = {name: self.add_system_line(name) for name in reversed(state.results)}
        self._loss_markers = self.add_line(linestyle="", marker="o", ms=4.5, color=LOSS_COLOUR)
        self._loss_label = self.add_label(
            "significant", LOSS_COLOUR, ha="right", bbox=LABEL_BACKGROUND
        )
        self._labels = [
            self.add_label(name, self.colours[name]) for name in [*self._lines, *expert_metrics]
        ]

    def update_artists(self, state: FusionState) -> None:
        fused_eers = state.current.metrics.eer_percentages
        self._lines[FUSED].set_data(self._positions, fused_eers)
        self._loss_markers.set_data([], [])
        dense_x = np.linspace(0, self._positions[-1], 8 * len(self._positions))
        lower_edge = np.interp(dense_x, self._positions, 100 * self.trials.best_expert_eers)
        upper_edge = np.maximum(lower_edge, np.interp(dense_x, self._positions, fused_eers))
        outline = np.r_[dense_x, dense_x[::-1]], np.r_[lower_edge, upper_edge[::-1]]
        self._loss_area.set_verts([np.transpose(outline)])

    def update_static_artists(self, state: FusionState) -> None:
        self._cursor.set_data([self.levels.index(state.level)] * 2, [0, 100])
        if state.pinned:
            self._lines[PINNED].set_data(self._positions, state.pinned.metrics.eer_percentages)

    def update_deferred_artists(self, state: FusionState) -> None:
        loss_positions = [self.levels.index(level) for level in state.loss_levels]
        loss_eers = [100 * state.current.metrics.eers[level] for level in state.loss_levels]
        self._loss_markers.set_data(loss_positions, loss_eers)
        label_x = max([*loss_positions, 0.3 * len(self._positions)])
        label_y = 40 * self.trials.best_expert_eers.min() + 0.05
        self._loss_label.set(position=(label_x, label_y), visible=bool(loss_positions))
        line_metrics = [
            *(state.results[name].metrics for name in self._lines),
            *self.trials.expert_metrics.values(),
        ]
        last_eers = [100 * metrics.eers[self.levels[-1]] for metrics in line_metrics]
        self.position_margin_labels(self._labels, last_eers)


class ErrorsAtThresholdPanel(Panel):
    """The FA and FR rates at the current threshold, by level."""

    def create_artists(self, state: FusionState) -> None:
        self.set_titles("FA and FR at the threshold")
        self._positions = self.configure_level_axis()
        self._cursor = self.add_line(color=_CURSOR_COLOUR, linewidth=1)
        self.configure_percent_axis(0.92, "Error rate (%)")
        colours = {"FA": IMPOSTOR_COLOUR, "FR": GENUINE_COLOUR}
        self._lines = [self.add_line(color=colour, linewidth=2) for colour in colours.values()]
        self._labels = [self.add_label(name, colour) for name, colour in colours.items()]

    def update_artists(self, state: FusionState) -> None:
        curves = [state.current.metrics.get_curve(level) for level in self.levels]
        rates = 100 * np.array([curve.rates(state.threshold) for curve in curves])
        for line, line_rates in zip(self._lines, rates.T, strict=True):
            line.set_data(self._positions, line_rates)
        self._cursor.set_data([self.levels.index(state.level)] * 2, [0, 100])
        self._last_rates = rates[-1]

    def update_deferred_artists(self, state: FusionState) -> None:
        self.position_margin_labels(self._labels, self._last_rates)
