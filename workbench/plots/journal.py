"""Resize a figure to a journal's column width, keeping its text legible."""

import warnings
from copy import deepcopy
from functools import partial
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.plots import style
from workbench.plots.journal_output import save_for_journal
from workbench.plots.text_fitting import find_text_problem, separate_tick_labels, wrap_figure_text

_MIN_FONT_POINTS = 6.0
_MAX_SINGLE_COLUMN_INCHES = 7.0  # a wider figure spans two columns
_GUTTER_INCHES = 0.2
_MIN_PANEL_FRACTION = 0.55  # of the nominal height, which captions and legends may not take
_SPARE_HEIGHT_INCHES = 8.0  # keeps the first layout from collapsing, however much text there is
_LAYOUT_PASSES = 3  # wrapped text changes the panels' size, and so the next wrapping


def _check_range(name: str, value: object, low: float, high: float, unit: str) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise WorkbenchError(f"{name} must be in [{low}, {high}] {unit}, got {value!r}")


def check_column_width(column_width: float) -> None:
    """Raise `WorkbenchError` unless `column_width`, in inches, is in [3, 12]."""
    _check_range("column_width= (--column-width)", column_width, 3, 12, "inches (89 mm is 3.5)")


def _get_figure(plot: object) -> Figure:
    figure = plot.get_figure(root=True) if isinstance(plot, Axes) else plot
    if not isinstance(figure, Figure):
        raise WorkbenchError(f"plot must be a matplotlib Axes or Figure, got {type(plot).__name__}")
    if not figure.axes:
        raise WorkbenchError("plot must be a figure with at least one Axes, got an empty one")
    return figure


def _scale_fonts_and_lines(figure: Figure, font_size: float) -> float:
    """Scale the figure's text and lines so that axis labels have `font_size`; return the factor."""
    labels = [axis.label for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)]
    scale = font_size / max(float(label.get_fontsize()) for label in labels)
    tick_sizes = {
        axis: float(axis.get_major_ticks(1)[0].label1.get_fontsize())
        for ax in figure.axes
        for axis in (ax.xaxis, ax.yaxis)
    }
    for text in set(figure.findobj(Text)):
        text.set_fontsize(max(scale * float(text.get_fontsize()), _MIN_FONT_POINTS))
    for axis, tick_size in tick_sizes.items():  # for the ticks that are created later
        axis.set_tick_params(labelsize=max(scale * tick_size, _MIN_FONT_POINTS))
    for line in set(figure.findobj(Line2D)):
        line.set_linewidth(scale * line.get_linewidth())
        line.set_markersize(scale * line.get_markersize())
    return scale


def _is_unstyled_chart(ax: Axes) -> bool:
    """Return whether `ax` has matplotlib's default frame, and is no image, colour bar or twin."""
    if ax.name != "rectilinear" or not ax.spines["top"].get_visible():
        return False
    has_twin = sum(other.bbox.bounds == ax.bbox.bounds for other in ax.figure.axes) > 1
    return not (has_twin or ax.images or ax.findobj(QuadMesh))


def _ensure_layout_engine(figure: Figure) -> None:
    """Give `figure` a layout engine that makes room for text, if it has none."""
    if figure.get_constrained_layout() or figure.get_tight_layout():
        return
    # A colour bar that was placed without constrained layout is incompatible with it.
    has_colour_bar = any(ax.get_label() == "<colorbar>" for ax in figure.axes)
    figure.set_layout_engine("tight" if has_colour_bar else "constrained")


def _get_allotted_box(ax: Axes) -> Bbox:
    """Return the space that the layout gives `ax`, in inches, before any fixed aspect applies."""
    to_inches = ax.figure.transSubfigure - ax.figure.dpi_scale_trans
    return ax.get_position(original=True).transformed(to_inches)


def _measure_panel_height(figure: Figure) -> float:
    """Return the inches of the figure's height that are covered by at least one Axes."""
    boxes = list(map(_get_allotted_box, figure.axes))
    edges = np.unique([box.intervaly for box in boxes])
    midpoints = (edges[:-1] + edges[1:]) / 2
    is_covered = [any(box.containsy(y) for box in boxes) for y in midpoints]
    return float(np.diff(edges)[is_covered].sum())


def _compute_height(figure: Figure, nominal_height: float) -> float:
    """Return the height at which DET panels are square, or other panels have enough room."""
    panel_height = _measure_panel_height(figure)
    text_height = figure.get_figheight() - panel_height
    det_ax = next(filter(style.has_probit_axes, figure.axes), None)
    if det_ax is None:
        return max(nominal_height, text_height + _MIN_PANEL_FRACTION * nominal_height)
    box = _get_allotted_box(det_ax)
    return text_height + panel_height * det_ax.get_data_ratio() * box.width / box.height


def _fit_layout(figure: Figure, *, nominal_height: float, fixed_height: float | None) -> None:
    """Alternately fit the text to the panels, and the height of `figure` to both."""
    probit_axes = list(filter(style.has_probit_axes, figure.axes))
    for ax in probit_axes:
        ax.set_aspect("auto")
    figure.set_figheight(nominal_height + _SPARE_HEIGHT_INCHES)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of interim layouts
        for pass_index in range(_LAYOUT_PASSES):
            figure.draw_without_rendering()
            if pass_index > 0:  # before any wrapping, the panels are narrower than they will be
                for ax in figure.axes:
                    separate_tick_labels(ax)
            wrap_figure_text(figure)
            figure.draw_without_rendering()
            figure.set_figheight(fixed_height or _compute_height(figure, nominal_height))
            for ax in probit_axes:
                ax.set_aspect("equal" if fixed_height else "auto")
    for ax in probit_axes:
        ax.set_aspect("equal")
    figure.draw_without_rendering()


def apply_journal_style(
    plot: Axes | Figure,
    width_inches: float = 3.5,
    *,
    height_inches: float | None = None,
    font_size: float = 7.5,
    captions: bool = True,
) -> Figure:
    """Restyle a finished figure, in place, for print at its final size.

    Text is scaled and wrapped to fit, and a DET plot gets equal axes. The figure's ``savefig`` then
    embeds TrueType fonts, not Type 3, and defaults to 300 dpi. rcParams are unchanged.

    Parameters
    ----------
    plot : Axes or Figure
        The result of a function in `plots`, or any matplotlib figure.
    width_inches : float
        From 2 to 12. One column is commonly 3.5 inches (89 mm), and two are 7.
    height_inches : float, optional
        From 1 to 12. By default, it follows from the figure's shape and its text.
    font_size : float
        The size of axis labels, from 6 to 14 points. Other text is in proportion, and at least 6.
    captions : bool
        Whether to keep the small print that states the corpus and the trial counts.

    Returns
    -------
    Figure

    Warns
    -----
    WorkbenchWarning
        If text overlaps or is cut off at this size.

    Examples
    --------
    >>> curve = wb.metrics.det_curve(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])
    >>> figure = wb.plots.apply_journal_style(wb.plots.det(curve))
    >>> float(figure.get_figwidth())
    3.5
    """
    figure = _get_figure(plot)
    _check_range("width_inches", width_inches, 2, 12, "inches (89 mm is 3.5)")
    _check_range("font_size", font_size, 6, 14, "points")
    if height_inches is not None:
        _check_range("height_inches", height_inches, 1, 12, "inches")

    for ax in filter(_is_unstyled_chart, figure.axes):
        style.prepare_axes(ax)
    if not captions:
        style.remove_captions(figure)
    _ensure_layout_engine(figure)
    scale = _scale_fonts_and_lines(figure, font_size)
    original_width, original_height = figure.get_size_inches()
    # Rows of text shrink with the fonts and curves with the width, so take the geometric mean.
    nominal_height = original_height * (scale * width_inches / original_width) ** 0.5
    figure.set_figwidth(width_inches)
    _fit_layout(figure, nominal_height=nominal_height, fixed_height=height_inches)
    vars(figure)["savefig"] = partial(save_for_journal, figure)

    problem = find_text_problem(figure)
    if problem:
        warnings.warn(
            f"{problem} at {width_inches:g} by {figure.get_figheight():.1f} inches; "
            "use a larger size, or fewer panels, systems or conditions per row",
            WorkbenchWarning,
            stacklevel=2,
        )
    return figure


def resize_to_column(original: Figure, column_width: float, *, caption: str = "") -> Figure:
    """Return a copy of `original` that is `column_width` inches wide, or two columns if it is wide.

    A title that `caption` begins with is hidden.
    """
    check_column_width(column_width)
    figure = deepcopy(original)
    width = column_width
    if original.get_figwidth() > _MAX_SINGLE_COLUMN_INCHES and column_width < 5:
        width = 2 * column_width + _GUTTER_INCHES
    for text in figure.texts:
        if text.get_text() and caption.startswith(text.get_text()):
            text.set(visible=False, in_layout=False)
    return apply_journal_style(figure, width)
