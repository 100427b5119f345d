"""`FusionFigure`: the layout, redrawing and export of the fusion explorer's four panels."""

from collections.abc import Callable
from textwrap import fill
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text

from workbench.explore.framework.canvas import Canvas
from workbench.explore.fusion_explorer.panels.base import Panel
from workbench.explore.fusion_explorer.panels.det import DetPanel
from workbench.explore.fusion_explorer.panels.error_rates import (
    EerByLevelPanel,
    ErrorsAtThresholdPanel,
)
from workbench.explore.fusion_explorer.panels.scores import HistogramPanel, ScatterPanel
from workbench.explore.fusion_explorer.panels.weights import (
    EerByWeightPanel,
    WeightByQualityPanel,
    WeightMapPanel,
)
from workbench.explore.fusion_explorer.state import FusionState
from workbench.explore.fusion_explorer.trials import TrialSelection
from workbench.plots import style
from workbench.utils.files import PathLike

_CHARACTERS_PER_INCH = 14
_CAPTION_FONT_SIZES = (7.5, 7, 6.5, 6)
_GRID_SPEC = {
    "left": 0.062,
    "right": 0.915,
    "bottom": 0.135,
    "top": 0.945,
    "wspace": 0.42,
    "hspace": 0.46,
}


class _Layout(NamedTuple):
    """Everything that the axes depend on. `score_range` is None if there is no histogram."""

    trials: TrialSelection
    view: str
    scatter_systems: tuple[str, str]
    score_range: tuple[float, float] | None
    has_pinned_rule: bool


class _Caption(Text):
    """Text drawn in the largest of `_CAPTION_FONT_SIZES` that fits the figure, or the smallest."""

    def draw(self, renderer: RendererBase) -> None:
        for font_size in _CAPTION_FONT_SIZES:
            self.set_fontsize(font_size)
            if self.get_window_extent(renderer).x1 <= self.figure.bbox.x1:
                break
        super().draw(renderer)


class FusionFigure:
    """Four linked panels and two captions. `on_pointer` is as in `Panel`."""

    def __init__(self, canvas: Canvas, on_pointer: Callable[..., None]) -> None:
        self._canvas = canvas
        self._on_pointer = on_pointer
        self.panels: list[Panel] = []
        self._layout: _Layout | None = None
        self._static_artist_key: Any = None

    def draw_state(
        self,
        state: FusionState,
        *,
        view: str,
        scatter_systems: tuple[str, str],
        score_range: tuple[float, float],
    ) -> None:
        """Update the panels, and recreate the axes only if the layout has changed.

        `view` selects the top two panels. `score_range` is the range of the fused scores.
        """
        has_histogram = len(state.trials.level_indices) == 1 or view == "threshold"
        layout = _Layout(
            trials=state.trials,
            view=view,
            scatter_systems=scatter_systems,
            # Without a histogram, a rule with another score range can reuse the axes.
            score_range=score_range if has_histogram else None,
            has_pinned_rule=state.pinned is not None,
        )
        is_new_layout = layout != self._layout
        if is_new_layout:
            self.panels = self._create_panels(state, layout)
            self._trial_caption = self._add_caption(y=0.031)
            self._rule_caption = self._add_caption(y=0.002)
            self._layout = layout
        static_artist_key = state.level, state.sigmoid_shape, state.pinned
        if is_new_layout or static_artist_key != self._static_artist_key:
            self._static_artist_key = static_artist_key
            for panel in self.panels:
                panel.update_static_artists(state)
        for panel in self.panels:
            panel.update_artists(state)
        if is_new_layout:  # new labels would otherwise be misplaced until the first idle event
            for panel in self.panels:
                panel.update_deferred_artists(state)

    def draw_deferred(self, state: FusionState, *, trial_caption: str, rule_caption: str) -> None:
        """Update the artists that are too slow to draw on every event."""
        for panel in self.panels:
            panel.update_deferred_artists(state)
        self._trial_caption.set_text(style.escape_label(trial_caption))
        self._rule_caption.set_text(style.escape_label(rule_caption))

    def export_image(self, path: PathLike, *, header: str) -> None:
        """Write the figure under `header`, with titles that omit the pointer instructions."""
        figure = self._canvas.figure
        line_width = int(_CHARACTERS_PER_INCH * figure.get_figwidth())
        wrapped_header = "\n".join(fill(line, line_width) for line in header.splitlines())
        header_text = figure.text(
            0.005, 1.01, style.escape_label(wrapped_header), fontsize=9, va="bottom"
        )
        try:
            for panel in self.panels:
                panel.show_title(is_exported=True)
            with rc_context({"savefig.bbox": "tight"}):  # the header is above the figure's edge
                style.save_figure(figure, path, dpi=250)
        finally:
            header_text.remove()
            for panel in self.panels:
                panel.show_title(is_exported=False)

    def _add_caption(self, *, y: float) -> Text:
        caption = _Caption(0.005, y, color="#666666", verticalalignment="bottom")
        self._canvas.figure.add_artist(caption)
        return self._canvas.add_animated(caption, is_cached=True)

    def _create_panels(self, state: FusionState, layout: _Layout) -> list[Panel]:
        self._canvas.clear()
        axes = self._canvas.figure.subplots(2, 2, gridspec_kw=dict(_GRID_SPEC))
        top_left, top_right, bottom_left, bottom_right = axes.ravel()
        context: dict[str, Any] = {
            "canvas": self._canvas,
            "state": state,
            "on_pointer": self._on_pointer,
        }
        is_quality_view = layout.view == "quality"
        weight_panel_type: type[Panel]
        top_row: list[Panel]
        if layout.score_range is None:
            weight_panel_type = WeightByQualityPanel if is_quality_view else WeightMapPanel
            top_row = [
                EerByLevelPanel(top_left, **context),
                weight_panel_type(top_right, **context),
            ]
        elif len(state.trials.level_indices) == 1:
            weight_panel_type = WeightByQualityPanel if is_quality_view else EerByWeightPanel
            top_row = [
                HistogramPanel(top_left, score_range=layout.score_range, **context),
                weight_panel_type(top_right, **context),
            ]
        else:
            top_row = [
                ErrorsAtThresholdPanel(top_left, **context),
                HistogramPanel(top_right, score_range=layout.score_range, **context),
            ]
        return [
            *top_row,
            DetPanel(bottom_left, **context),
            ScatterPanel(bottom_right, systems=layout.scatter_systems, **context),
        ]
