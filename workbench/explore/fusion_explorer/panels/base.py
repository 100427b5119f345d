"""`Panel`: the base class of the fusion explorer's plots."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from workbench.explore.framework.canvas import Canvas
from workbench.explore.fusion_explorer.model import FUSED
from workbench.explore.fusion_explorer.state import PINNED, FusionState, assign_colours
from workbench.plots import style
from workbench.scores.table import AXIS_LABELS

MAX_POINT_COUNT = 1200
LABEL_BACKGROUND = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.8}
_LABEL_SPACING = 0.085  # as a fraction of the axes' height
_PERCENT_TICKS = (0.1, 0.5, 2, 5, 10, 20, 50, 100)


def compute_percent_axis(max_rate: float) -> tuple[float, list[float]]:
    """Return the upper limit and the ticks, in percent, of a square-root axis for `max_rate`."""
    upper_limit = max(110 * max_rate, 1)
    ticks = [tick for tick in _PERCENT_TICKS if upper_limit / 70 < tick <= upper_limit]
    return upper_limit, [0, *ticks]


class Panel:
    """One plot in `ax`.

    `on_pointer` sets the controls. It takes the keywords ``level``, ``weight``, ``trial_index``,
    ``b`` and ``threshold``.
    """

    def __init__(
        self, ax: Axes, *, canvas: Canvas, state: FusionState, on_pointer: Callable[..., None]
    ) -> None:
        self.ax = ax
        self.canvas = canvas
        self.on_pointer = on_pointer
        self.trials = state.trials
        self.colours = assign_colours(self.trials.systems)
        self.levels = list(self.trials.level_indices)
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[:].set_color("#999999")
        ax.tick_params(labelsize=8, length=2.5, pad=2, color="#999999")
        self.create_artists(state)
        for axis in (ax.xaxis, ax.yaxis):
            axis.label.set(fontsize=8.5, text=style.escape_label(axis.label.get_text()))
            axis.labelpad = 2
        canvas.connect_pointer(ax, self.handle_pointer)

    # Hooks for subclasses

    def create_artists(self, state: FusionState) -> None:
        """Configure the axes and create the artists."""
        raise NotImplementedError

    def update_artists(self, state: FusionState) -> None:
        """Update the artists that change on every event."""
        raise NotImplementedError

    def update_static_artists(self, state: FusionState) -> None:
        """Update the artists that depend only on the level, the sigmoid or the pinned rule."""

    def update_deferred_artists(self, state: FusionState) -> None:
        """Do slow updates once the user is idle. Text is slow to render, so labels move here."""

    def handle_pointer(self, x: float, y: float) -> None:
        """Handle a click or drag at these data coordinates."""
        self.on_pointer(level=self.levels[round(x)])

    # Helpers for subclasses

    def set_titles(self, interactive: str, exported: str | None = None) -> None:
        """Set the title on the screen, and the title in a saved figure if that differs."""
        self._interactive_title = interactive
        self._exported_title = exported or interactive
        self.show_title(is_exported=False)

    def show_title(self, *, is_exported: bool) -> None:
        title = self._exported_title if is_exported else self._interactive_title
        self.ax.set_title(style.escape_label(title), loc="left", fontsize=9.5, weight="bold", pad=5)

    def add_line(self, *, is_cached: bool = False, **properties: Any) -> Line2D:
        (line,) = self.ax.plot([], [], scalex=False, scaley=False, **properties)
        return self.canvas.add_animated(line, is_cached=is_cached)

    def add_system_line(self, name: str) -> Line2D:
        """Add an empty line in the style of an expert, `FUSED` or `PINNED`."""
        return self.add_line(
            color=self.colours[name],
            linewidth=2 if name == FUSED else 1.5,
            linestyle="--" if name == PINNED else "-",
            is_cached=name != FUSED,
        )

    def add_ring_marker(self) -> Line2D:
        return self.add_line(marker="o", ms=10, mfc="none", mec="k", mew=1.5, clip_on=False)

    def add_label(self, text: str, colour: str, **properties: Any) -> Text:
        text = style.escape_label(text if len(text) < 12 else f"{text[:10]}…")
        label = self.ax.text(0, 0, text, color=colour, fontsize=8.5, va="center", **properties)
        return self.canvas.add_animated(label, is_cached=True)

    def position_margin_labels(self, labels: Sequence[Text], y_values: Sequence[float]) -> None:
        """Position `labels` in the right margin near the data `y_values`, without overlap."""
        data_to_axes = self.ax.transData + self.ax.transAxes.inverted()
        heights = np.clip([data_to_axes.transform((0, y))[1] for y in y_values], 0.03, 0.97)
        order = np.argsort(heights, kind="stable")
        offsets = _LABEL_SPACING * np.arange(len(heights))
        base_heights = np.maximum.accumulate(heights[order] - offsets)
        heights[order] = np.minimum(base_heights, 1 - offsets[-1]) + offsets
        for label, height in zip(labels, heights, strict=True):
            label.set(position=(1.02, height), transform=self.ax.transAxes)

    def configure_level_axis(self) -> np.ndarray:
        """Put the condition's levels on the x axis, and return their x coordinates."""
        column = str(self.trials.model.axis_column)
        level_count = len(self.levels)
        positions = np.arange(level_count)
        tick_labels = [
            style.escape_label(self.trials.format_level(level).removesuffix(" dB")[:12])
            for level in self.levels
        ]
        character_count = level_count * (np.mean(list(map(len, tick_labels))) + 2)
        if column == "snr_db":
            stride = 1 + int(character_count) // 40
            is_rotated = False
            axis_label = f"{AXIS_LABELS[column]} (dB)"
        else:
            stride = 1 + level_count // 13
            is_rotated = bool(character_count > 44)
            axis_label = "" if is_rotated else AXIS_LABELS[column]
        rotation = 30 if is_rotated else 0
        self.ax.set_xticks(positions[::stride], tick_labels[::stride], rotation=rotation)
        if is_rotated:
            for label in self.ax.get_xticklabels():
                label.set(ha="right", rotation_mode="anchor", fontsize=7)
        self.ax.set(xlim=(-0.5, level_count - 0.5), xlabel=axis_label)
        return positions

    def configure_percent_axis(self, max_rate: float, label: str) -> None:
        """Give the y axis a square-root scale, which resolves one point beside an error of 50%."""
        self.ax.set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))
        upper_limit, ticks = compute_percent_axis(max_rate)
        self.ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        self.ax.set(ylim=(0, upper_limit), ylabel=label)
