"""The panel of DET curves."""

from typing import Any

import numpy as np

from workbench.explore.fusion_explorer.model import FUSED
from workbench.explore.fusion_explorer.panels.base import Panel
from workbench.explore.fusion_explorer.state import PINNED, FusionState
from workbench.explore.fusion_explorer.trials import SystemMetrics, TrialSelection
from workbench.metrics import DetCurve, average_curves
from workbench.plots import style
from workbench.plots.curves import compute_det_limits, compute_det_line
from workbench.utils.arrays import select_evenly_spaced_indices

# Distances of successive labels from the diagonal, as fractions of the axes.
_LABEL_OFFSETS = (0.1, 0.42, -0.25, -0.45)


def compute_rate_limits(trials: TrialSelection) -> tuple[float, float]:
    """Return the lowest and highest rate on DET axes that suit every expert at every level."""
    low, high = compute_det_limits(
        metrics.get_curve(level)
        for metrics in trials.expert_metrics.values()
        for level in trials.level_indices
    )
    return max(low / 2, 1e-6), high


def _subsample_curve(curve: DetCurve, min_rate: float) -> DetCurve:
    """Retain evenly spaced scores, of which ten are beyond `min_rate`."""

    def subsample_scores(scores: np.ndarray) -> np.ndarray:
        stride = 1 + int(len(scores) * min_rate / 10)
        return scores[stride // 2 :: stride]

    return DetCurve(subsample_scores(curve.genuine), subsample_scores(curve.impostor))


def compute_display_line(
    metrics: SystemMetrics, level: Any, *, min_rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the DET line of subsampled scores, through the EER of all the scores.

    `min_rate` is the lowest rate on the axes.
    """
    curves = [_subsample_curve(curve, min_rate) for curve in metrics.split_curves[level]]
    x, y = compute_det_line(average_curves(curves))
    crossing = style.probit(metrics.eers[level])
    side = np.sign(y - x)  # of the diagonal
    return (
        crossing - side * np.maximum(side * (crossing - x), 0),
        crossing + side * np.maximum(side * (y - crossing), 0),
    )


class DetPanel(Panel):
    """Each system's DET curve, with a marker at the fused operating point."""

    def create_artists(self, state: FusionState) -> None:
        self.set_titles("DET curves. Drag the ring", "DET curves (ring: threshold)")
        expert_metrics = self.trials.expert_metrics
        self._rate_limits = compute_rate_limits(self.trials)
        style.format_probit_axes(self.ax, *self._rate_limits, n_ticks=7)
        names = [*expert_metrics, *reversed(state.results)]
        self.lines = {name: self.add_system_line(name) for name in names}
        self._labels = {name: self.add_label(name, self.colours[name]) for name in self.lines}
        self._marker = self.add_ring_marker()
        self._fused_curve: Any = None

    def update_static_artists(self, state: FusionState) -> None:
        for name, metrics in self.trials.expert_metrics.items():
            self.lines[name].set_data(*self._compute_line(metrics, state.level))
        if state.pinned:
            self.lines[PINNED].set_data(*self._compute_line(state.pinned.metrics, state.level))

    def update_artists(self, state: FusionState) -> None:
        curve = state.current.metrics.get_curve(state.level)
        if curve is not self._fused_curve:
            self._fused_curve = curve
            self.lines[FUSED].set_data(*self._compute_line(state.current.metrics, state.level))
        self._marker.set_data(*self._compute_operating_points([state.threshold]))

    def update_deferred_artists(self, state: FusionState) -> None:
        fused_metrics = {name: result.metrics for name, result in state.results.items()}
        all_metrics = self.trials.expert_metrics | fused_metrics
        best_system = min(all_metrics, key=lambda name: all_metrics[name].eers[state.level])
        for index, name in enumerate(self.lines):
            if name == best_system:
                self._position_label(name, -0.1, is_below=True)
            else:
                offset = _LABEL_OFFSETS[index % len(_LABEL_OFFSETS)]
                self._position_label(name, offset, is_below=False)

    def handle_pointer(self, x: float, y: float) -> None:
        """Select the threshold whose operating point is nearest to the pointer."""
        curve = self._fused_curve
        # The highest impostor scores are added because the probit scale stretches that tail.
        score_sets = curve.genuine, curve.impostor, curve.impostor[-200:]
        thresholds = np.concatenate(
            [scores[select_evenly_spaced_indices(len(scores), 1000)] for scores in score_sets]
        )
        thresholds = thresholds[np.isfinite(thresholds)]
        points_x, points_y = self._compute_operating_points(thresholds)
        nearest_index = np.hypot(points_x - x, points_y - y).argmin()
        self.on_pointer(threshold=float(thresholds[nearest_index]))

    def _compute_operating_points(self, thresholds: Any) -> np.ndarray:
        """Return the (2, thresholds) probit coordinates on the fused curve, clipped to the axes."""
        return style.probit(np.clip(self._fused_curve.rates(thresholds), *self._rate_limits))

    def _compute_line(self, metrics: SystemMetrics, level: Any) -> tuple[np.ndarray, np.ndarray]:
        return compute_display_line(metrics, level, min_rate=self._rate_limits[0])

    def _position_label(self, name: str, offset: float, *, is_below: bool) -> None:
        """Move a label to the point of its curve that is `offset` from the diagonal."""
        low, high = style.probit(np.array(self._rate_limits))
        x, y = np.asarray(self.lines[name].get_xydata()).T
        point = np.array([np.interp((high - low) * offset, y - x, values) for values in (x, y)])
        axes_point = (point - low) / (high - low)
        if is_below:
            position = np.clip(axes_point - 0.02, (0.2, 0.08), 1)
            alignment = {"ha": "right", "va": "top"}
        else:
            position = np.clip(axes_point + 0.02, 0.02, (0.82, 0.9))
            alignment = {"ha": "left", "va": "bottom"}
        self._labels[name].set(position=tuple(position), transform=self.ax.transAxes, **alignment)
