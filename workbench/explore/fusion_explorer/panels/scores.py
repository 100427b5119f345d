"""Panels of score distributions: fused histograms, and a scatter plot of two systems."""

from typing import Any

import numpy as np
from contourpy import ContourGenerator, LineType, contour_generator
from matplotlib.axes import Axes

from workbench.explore.fusion_explorer.model import FUSED
from workbench.explore.fusion_explorer.panels.base import MAX_POINT_COUNT, Panel
from workbench.explore.fusion_explorer.state import (
    GENUINE_COLOUR,
    IMPOSTOR_COLOUR,
    FusedResult,
    FusionState,
)
from workbench.utils.arrays import select_evenly_spaced_indices

_BIN_COUNT = 60
_BOUNDARY_GRID = np.linspace(0.002, 0.998, 40)  # normalised scores


class HistogramPanel(Panel):
    """Histograms of the fused genuine and impostor scores, and the threshold."""

    def __init__(self, ax: Axes, *, score_range: tuple[float, float], **context: Any) -> None:
        self._bin_edges = np.linspace(*score_range, _BIN_COUNT + 1)
        super().__init__(ax, **context)

    def create_artists(self, state: FusionState) -> None:
        self.set_titles("Fused scores. Drag the threshold", "Fused scores and threshold")
        self.ax.set(xlim=self._bin_edges[[0, -1]], ylim=(0, 1.18), yticks=[], xlabel="Fused score")
        self._histograms = []
        for colour in (GENUINE_COLOUR, IMPOSTOR_COLOUR):
            histogram = self.ax.stairs(
                np.zeros(_BIN_COUNT), self._bin_edges, color=colour, fill=True, alpha=0.6
            )
            self._histograms.append(self.canvas.add_animated(histogram))
        self._threshold_line = self.add_system_line(FUSED)
        self._labels = [
            self.add_label("genuine", GENUINE_COLOUR, ha="left"),
            self.add_label("impostor", IMPOSTOR_COLOUR, ha="right"),
        ]

    def update_artists(self, state: FusionState) -> None:
        curve = state.current.metrics.get_curve(state.level)
        self._sorted_scores = curve.genuine, curve.impostor
        for histogram, scores in zip(self._histograms, self._sorted_scores, strict=True):
            counts = np.diff(scores.searchsorted(self._bin_edges))
            histogram.set_data(counts / max(counts.max(), 1))
        self._threshold_line.set_data([state.threshold] * 2, [0, 1.03])

    def update_deferred_artists(self, state: FusionState) -> None:
        x_limits = self._bin_edges[[12, -7]]
        for label, scores in zip(self._labels, self._sorted_scores, strict=True):
            median = scores[len(scores) // 2]
            label.set_position((np.clip(median, *x_limits), 1.1))

    def handle_pointer(self, x: float, y: float) -> None:
        self.on_pointer(threshold=x)


class ScatterPanel(Panel):
    """The normalised scores of two `systems` in each trial, and the decision boundary."""

    def __init__(self, ax: Axes, *, systems: tuple[str, str], **context: Any) -> None:
        self._systems = systems
        super().__init__(ax, **context)

    def create_artists(self, state: FusionState) -> None:
        self.set_titles("Trials. Click one", "Trials and decision boundary")
        xlabel, ylabel = (f"Normalised {name[:16]} score" for name in self._systems)
        self.ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
        marker_style: dict[str, Any] = {"linestyle": "", "marker": "o", "markeredgewidth": 0}
        self._impostor_markers = self.add_line(
            color=IMPOSTOR_COLOUR, markersize=2.5, alpha=0.5, is_cached=True, **marker_style
        )
        self._genuine_markers = self.add_line(
            color=GENUINE_COLOUR, markersize=3.2, is_cached=True, **marker_style
        )
        labels = [
            self.add_label("genuine", GENUINE_COLOUR),
            self.add_label("impostor", IMPOSTOR_COLOUR),
        ]
        self.position_margin_labels(labels, [0.8, 0.15])
        self._boundary_line = self.add_system_line(FUSED)
        self._selection_marker = self.add_ring_marker()
        self._contoured_result: FusedResult | None = None

    def update_static_artists(self, state: FusionState) -> None:
        normalised = self.trials.get_normalised_scores(state.sigmoid_shape)
        self._x, self._y = (normalised[self.trials.systems.index(name)] for name in self._systems)
        genuine_indices, impostor_indices = (
            indices[select_evenly_spaced_indices(len(indices), MAX_POINT_COUNT)]
            for indices in self.trials.class_indices[state.level]
        )
        self._impostor_markers.set_data(self._x[impostor_indices], self._y[impostor_indices])
        self._genuine_markers.set_data(self._x[genuine_indices], self._y[genuine_indices])
        self._plotted_indices = np.concatenate([genuine_indices, impostor_indices])
        grid_x, grid_y = np.meshgrid(_BOUNDARY_GRID, _BOUNDARY_GRID)
        grid_scores = dict(zip(self._systems, (grid_x.ravel(), grid_y.ravel()), strict=True))
        self._grid_trials = self.trials.create_boundary_grid(
            grid_scores, state.sigmoid_shape, state.level
        )
        self._contoured_result = None

    def update_artists(self, state: FusionState) -> None:
        selected_indices = [] if state.trial_index is None else [state.trial_index]
        self._selection_marker.set_data(self._x[selected_indices], self._y[selected_indices])
        if state.current is not self._contoured_result:
            self._contours = self._create_contour_generator(state.current)
            self._contoured_result = state.current
        points: Any = self._contours.lines(state.threshold)[0][0]
        if points is None:
            self._boundary_line.set_data([], [])
        else:
            self._boundary_line.set_data(*points.T)

    def _create_contour_generator(self, result: FusedResult) -> ContourGenerator:
        """Return the contours of the fused score on the grid, averaged over splits."""
        split_scores = [
            result.rule.rules[split](trials) for split, trials in self._grid_trials.items()
        ]
        mean_scores = np.mean(split_scores, 0).reshape(len(_BOUNDARY_GRID), -1)
        return contour_generator(
            _BOUNDARY_GRID, _BOUNDARY_GRID, mean_scores, line_type=LineType.ChunkCombinedNan
        )

    def handle_pointer(self, x: float, y: float) -> None:
        """Select the plotted trial that is nearest to the pointer on the screen."""
        indices = self._plotted_indices
        aspect_ratio = self.ax.bbox.width / self.ax.bbox.height
        distances = np.hypot(aspect_ratio * (self._x[indices] - x), self._y[indices] - y)
        self.on_pointer(trial_index=int(indices[np.nan_to_num(distances, nan=np.inf).argmin()]))
