"""Panels of the adaptive system's weight: its effect on the EER, and its dependence on quality."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, SymLogNorm
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from workbench.explore.fusion_explorer.model import FUSED
from workbench.explore.fusion_explorer.panels.base import LABEL_BACKGROUND, MAX_POINT_COUNT, Panel
from workbench.explore.fusion_explorer.state import PINNED, FusionState
from workbench.explore.fusion_explorer.trials import WEIGHT_GRID, TrialSelection
from workbench.fusion import Adaptive
from workbench.plots import style
from workbench.utils.arrays import select_evenly_spaced_indices

# Without RdBu's dark ends, which hide a black line and which the dark theme inverts to white.
MAP_COLOURS = ListedColormap(colormaps["RdBu_r"](np.linspace(0.2, 0.8, 255)))
_QUALITY_BIN_COUNT = 48


def create_map_scale(trials: TrialSelection) -> tuple[SymLogNorm, dict[float, str]]:
    """Return the weight map's colour norm, in points of EER, and its tick labels by value."""
    scale = max(100 * np.median(trials.best_expert_eers), 0.05)
    norm = SymLogNorm(scale / 2, vmin=-5 * scale, vmax=5 * scale)
    ticks = [float(f"{tick:.1g}") for tick in (-scale / 2, 0, scale / 2, 3 * scale)]
    return norm, {tick: f"{tick:+g}" if tick else "0" for tick in ticks}


class _WeightSweepPanel(Panel):
    """A panel of the EER at every fixed weight.

    That sweep depends only on the sigmoid and on the other systems' relative weights.
    """

    _sweep_key: Any = None

    def update_deferred_artists(self, state: FusionState) -> None:
        relative_weights = self.trials.distribute_weights(0, state.weights).round(6)
        sweep_key = (state.sigmoid_shape, *relative_weights)
        if sweep_key != self._sweep_key:
            self._sweep_key = sweep_key
            self.plot_sweep(self.trials.compute_eer_by_weight(state.sigmoid_shape, state.weights))
            self.canvas.invalidate()

    def plot_sweep(self, eers: np.ndarray) -> None:
        """Plot the (levels, `WEIGHT_GRID`) EERs."""
        raise NotImplementedError


class WeightMapPanel(_WeightSweepPanel):
    """A heat map of the fused EER minus the best expert's, by level and fixed weight."""

    def create_artists(self, state: FusionState) -> None:
        self.set_titles("Weight map. Click to try", "EER change by fixed weight")
        self._positions = self.configure_level_axis()
        system = self.trials.model.adaptive_system
        self.ax.set(ylim=(-0.025, 1.025), ylabel=f"Weight of {system[:16]}")
        self._create_heat_map()
        self._loss_label = self.add_label("", "k", ha="center", bbox=LABEL_BACKGROUND)
        self._gain_label = self.add_label("", "k", ha="center", bbox=LABEL_BACKGROUND)
        self._lines = {name: self.add_system_line(name) for name in reversed(state.results)}
        self._marker = self.add_ring_marker()
        for line in (*self._lines.values(), self._marker):
            line.set_path_effects([withStroke(linewidth=4, foreground="white")])
        self.update_deferred_artists(state)

    def _create_heat_map(self) -> None:
        norm, ticks = create_map_scale(self.trials)
        self._mesh = self.ax.pcolormesh(
            self._positions,
            WEIGHT_GRID,
            np.zeros((len(WEIGHT_GRID), len(self._positions))),
            cmap=MAP_COLOURS,
            norm=norm,
        )
        colorbar = self.ax.figure.colorbar(self._mesh, cax=self.ax.inset_axes((1.025, 0, 0.03, 1)))
        colorbar.set_ticks(list(ticks), labels=list(ticks.values()), fontsize=7.5)
        colorbar.ax.tick_params(length=0, pad=2)
        colorbar.minorticks_off()
        colorbar.outline.set_visible(False)  # type: ignore[operator]
        colorbar.set_label("EER change (points)", fontsize=8, labelpad=0)

    def plot_sweep(self, eers: np.ndarray) -> None:
        differences = 100 * (eers.T - self.trials.best_expert_eers)
        self._mesh.set_array(differences)
        best_experts = set(self.trials.best_experts.values())
        baseline = "the best expert"
        if len(best_experts) == 1:
            baseline = style.escape_label(min(best_experts)[:14])
        self._loss_label.set_text(f"worse than\n{baseline}")
        self._gain_label.set_text("better")
        self._position_region_label(self._loss_label, differences, y_offset=0)
        self._position_region_label(self._gain_label, -differences, y_offset=-0.15)

    def _position_region_label(self, label: Text, values: np.ndarray, *, y_offset: float) -> None:
        """Move `label` to the centroid of the positive `values`, or hide it if there are none."""
        masses = np.maximum(values, 0) ** 2
        label.set_visible(bool(masses.any()))
        if not masses.any():
            return
        centroid_x = masses.sum(0) @ self._positions / masses.sum()
        centroid_y = masses.sum(1) @ WEIGHT_GRID / masses.sum()
        x_limits = np.array([0.18, 0.82]) * len(self._positions) - 0.5
        label.set_position((np.clip(centroid_x, *x_limits), min(centroid_y + y_offset, 0.88)))

    def update_artists(self, state: FusionState) -> None:
        mean_weights = state.current.mean_weights
        self._lines[FUSED].set_data(self._positions, mean_weights)
        level_index = self.levels.index(state.level)
        self._marker.set_data([level_index], [mean_weights[level_index]])

    def update_static_artists(self, state: FusionState) -> None:
        if state.pinned:
            self._lines[PINNED].set_data(self._positions, state.pinned.mean_weights)

    def handle_pointer(self, x: float, y: float) -> None:
        self.on_pointer(level=self.levels[round(x)], weight=float(np.clip(y, 0, 1)))


class EerByWeightPanel(_WeightSweepPanel):
    """The EER against the fixed weight, for scores with a single level."""

    def create_artists(self, state: FusionState) -> None:
        self.set_titles("EER by weight. Click to try", "EER by fixed weight")
        self.ax.set(xlim=(0, 1), xlabel=f"Weight of {self.trials.model.adaptive_system[:30]}")
        expert_eers = {
            name: metrics.eers[state.level] for name, metrics in self.trials.expert_metrics.items()
        }
        self.configure_percent_axis(max(expert_eers.values()), "EER (%)")
        for name, eer in expert_eers.items():
            self.ax.axhline(100 * eer, color=self.colours[name], linewidth=1.2)
        labels = [self.add_label(name, self.colours[name]) for name in expert_eers]
        self.position_margin_labels(labels, [100 * eer for eer in expert_eers.values()])
        (self._line,) = self.ax.plot([], [], color="k", linewidth=2, scalex=False, scaley=False)
        self._markers = {name: self.add_ring_marker() for name in state.results}
        self.update_deferred_artists(state)

    def plot_sweep(self, eers: np.ndarray) -> None:
        self._line.set_data(WEIGHT_GRID, 100 * eers[0])

    def update_artists(self, state: FusionState) -> None:
        for name, result in state.results.items():
            marker = self._markers[name]
            marker.set_data(result.mean_weights, [100 * result.metrics.eers[state.level]])
            marker.set_markeredgecolor(self.colours[name])

    def handle_pointer(self, x: float, y: float) -> None:
        self.on_pointer(weight=x)


class WeightByQualityPanel(Panel):
    """The adaptive system's weight against quality, over each level's quality histogram."""

    def create_artists(self, state: FusionState) -> None:
        self.set_titles("Weight by quality. Drag b", "Weight by quality")
        model = self.trials.model
        self._qualities = self.trials.bona_fide[str(model.quality)]
        finite_qualities = self._qualities[np.isfinite(self._qualities)]
        bin_edges = np.histogram_bin_edges(finite_qualities, _QUALITY_BIN_COUNT)
        self._bar_heights = self._compute_bar_heights(bin_edges)
        for heights in self._bar_heights.values():
            self.ax.stairs(heights, bin_edges, fill=True, color="#999999", alpha=0.15)
        self._level_histogram = self.ax.stairs(
            self._bar_heights[state.level],
            bin_edges,
            fill=True,
            color=self.colours[model.adaptive_system],
            alpha=0.4,
        )
        self.canvas.add_animated(self._level_histogram)
        self._quality_grid = np.linspace(bin_edges[0], bin_edges[-1], 200)
        self.ax.set(
            xlim=bin_edges[[0, -1]],
            ylim=(0, 1.02),
            xlabel=f"Quality {model.quality}, with histograms",
            ylabel=f"Weight of {model.adaptive_system[:16]}",
        )
        self._weight_line = self.add_system_line(FUSED)
        self._trial_markers = self.add_line(color="k", linestyle="", marker=".", markersize=2)

    def _compute_bar_heights(self, bin_edges: np.ndarray) -> dict[Any, np.ndarray]:
        """Return each level's quality histogram, on a common square-root scale."""
        histograms = {
            level: np.histogram(self._qualities[indices], bin_edges)[0]
            for level, indices in self.trials.level_indices.items()
        }
        max_count = max(1, *(int(counts.max()) for counts in histograms.values()))
        return {level: 0.9 * np.sqrt(counts / max_count) for level, counts in histograms.items()}

    def update_artists(self, state: FusionState) -> None:
        """Plot the adaptive rule's weight function or, under another rule, each trial's weight."""
        self._level_histogram.set_data(self._bar_heights[state.level])
        split_rules = state.current.rule.rules.values()
        adaptive_rules = [rule for rule in split_rules if isinstance(rule, Adaptive)]
        if adaptive_rules:
            system_index = self.trials.systems.index(self.trials.model.adaptive_system)
            curves = [
                rule.compute_weights(self._quality_grid)[system_index] for rule in adaptive_rules
            ]
            self._weight_line.set_data(self._quality_grid, np.mean(curves, axis=0))
            self._trial_markers.set_data([], [])
        else:
            indices = self.trials.level_indices[state.level]
            indices = indices[select_evenly_spaced_indices(len(indices), MAX_POINT_COUNT)]
            self._weight_line.set_data([], [])
            self._trial_markers.set_data(
                self._qualities[indices], state.current.trial_weights[indices]
            )

    def handle_pointer(self, x: float, y: float) -> None:
        self.on_pointer(b=x)
