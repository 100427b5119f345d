"""Fit a figure's text to the space that it has, by measuring it as drawn."""

import re
from collections.abc import Iterable
from itertools import pairwise
from math import radians, sin
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation

from workbench.plots import style

_MAX_UNBROKEN_CHARACTERS = 20  # a longer word, such as a path, may be split
_MATHTEXT_DELIMITER = re.compile(r"(?<!\\)\$")
_TEXT_GAP_POINTS = 1.5
_TITLE_GAP_INCHES = 0.04
_LEGEND_GAP_EM = 0.3


def _wrap_text(text: Text, max_pixels: float) -> None:
    """Insert line breaks until `text` is at most `max_pixels` long. Mathtext is left as it is."""
    unwrapped = style.get_unwrapped_text(text)
    if _MATHTEXT_DELIMITER.search(unwrapped):
        return
    text.set(text=unwrapped, label=unwrapped)
    lines = unwrapped.splitlines()
    line_length = max(map(len, lines), default=0)
    min_line_length = min(max(map(len, unwrapped.split()), default=0), _MAX_UNBROKEN_CHARACTERS)
    while line_length > min_line_length:
        extent = text.get_window_extent()
        pixels = extent.height if text.get_rotation() == 90 else extent.width
        if pixels <= max_pixels:
            return
        line_length = max(int(line_length * max(max_pixels / pixels, 0.9)), min_line_length)
        text.set_text("\n".join(fill(line, line_length) for line in lines))


def _list_drawn_tick_labels(axis: Axis) -> list[Text]:
    """Return the labels of the major ticks within the limits of `axis`, in display order."""
    if not axis.axes.axison or axis.axes.name != "rectilinear":
        return []
    coordinate = 0 if isinstance(axis, XAxis) else 1
    low, high = sorted(axis.get_view_interval())
    labels = {label.get_position()[coordinate]: label for label in axis.get_ticklabels()}
    return [
        labels[position]
        for position in sorted(labels, reverse=bool(axis.get_inverted()))
        if labels[position].get_text() and low <= position <= high
    ]


def _are_colliding(left: Text, right: Text) -> bool:
    """Return whether two neighbouring x tick labels are too close to be read apart."""
    pixels_per_point = left.figure.dpi / 72
    if not left.get_rotation():
        gap = right.get_window_extent().x0 - left.get_window_extent().x1
        return gap < _TEXT_GAP_POINTS * pixels_per_point
    left_x, right_x = (
        label.get_transform().transform(label.get_position())[0] for label in (left, right)
    )
    baseline_distance = (right_x - left_x) * abs(sin(radians(left.get_rotation())))
    return bool(baseline_distance < float(left.get_fontsize()) * pixels_per_point)


def _has_colliding_tick_labels(ax: Axes) -> bool:
    labels = _list_drawn_tick_labels(ax.xaxis)
    return any(_are_colliding(left, right) for left, right in pairwise(labels))


def _decimate_probit_ticks(ax: Axes) -> None:
    """Remove from both axes each tick whose label collides with that of a higher rate."""
    retained_labels: list[Text] = []
    for label in reversed(_list_drawn_tick_labels(ax.xaxis)):
        if not retained_labels or not _are_colliding(label, retained_labels[-1]):
            retained_labels.append(label)
    positions = [label.get_position()[0] for label in retained_labels]
    texts = [label.get_text() for label in retained_labels]
    ax.set_xticks(positions, texts)
    ax.set_yticks(positions, texts)


def separate_tick_labels(ax: Axes) -> None:
    """Resolve colliding x tick labels: rotate those that name categories, and thin out others."""
    if not _has_colliding_tick_labels(ax):
        return
    locator = ax.xaxis.get_major_locator()
    if style.has_probit_axes(ax):
        _decimate_probit_ticks(ax)
    elif isinstance(locator, MaxNLocator):
        locator.set_params(nbins=max(len(_list_drawn_tick_labels(ax.xaxis)) // 2, 1))
    else:
        ax.tick_params(axis="x", labelrotation=90)
        for tick in ax.xaxis.get_major_ticks():
            tick.label1.set(ha="center", va="top", rotation_mode="default")
            tick.label2.set(ha="center", va="bottom", rotation_mode="default")


def _fit_bottom_legend(ax: Axes) -> None:
    """Rebuild the legend of `style.add_legend` below the x label, and no wider than `ax`."""
    legend = ax.get_legend()
    if not legend or legend.get_gid() != style.BOTTOM_LEGEND_ID or not legend.texts:
        return
    font_size = float(legend.texts[0].get_fontsize())
    axis_extent = ax.xaxis.get_tightbbox() or ax.bbox
    axis_points = max(ax.bbox.y0 - axis_extent.y0, 0) * 72 / ax.figure.dpi
    handles = legend.legend_handles
    labels = list(map(style.get_unwrapped_text, legend.texts))
    for column_count in range(len(labels), 0, -1):
        legend = style.position_legend(
            ax,
            handles,
            labels,
            n_columns=column_count,
            fontsize=font_size,
            offset_em=axis_points / font_size + _LEGEND_GAP_EM,
        )
        excess_pixels = legend.get_window_extent().width - ax.bbox.width
        if excess_pixels <= 0:
            return
    max_text_pixels = max(text.get_window_extent().width for text in legend.texts) - excess_pixels
    for text in legend.texts:
        _wrap_text(text, max_text_pixels)


def _raise_title_above_caption(ax: Axes) -> None:
    """Move a centred title, which matplotlib sets on the caption's baseline, above the caption."""
    if not (ax.get_title() and ax.get_title("left")):
        return
    caption = style.find_caption_artist(ax)
    offset_inches = caption.get_window_extent().height / ax.figure.dpi + _TITLE_GAP_INCHES
    offset = ScaledTranslation(0, offset_inches, ax.figure.dpi_scale_trans)
    ax.title.set_transform(caption.get_transform() + offset)


def _list_headings(figure: Figure) -> list[Text]:
    """Return the figure's own horizontal texts, such as its title and its footnote."""
    return [text for text in figure.texts if not text.get_rotation()]


def wrap_figure_text(figure: Figure) -> None:
    """Wrap the titles, axis labels and bottom legends of a drawn `figure`."""
    for text in _list_headings(figure):
        _wrap_text(text, 0.98 * figure.bbox.width)
    for ax in figure.axes:
        for text in (style.find_caption_artist(ax), ax.title, ax.xaxis.label):
            _wrap_text(text, ax.bbox.width)
        _raise_title_above_caption(ax)
        _wrap_text(ax.yaxis.label, ax.bbox.height)
        _fit_bottom_legend(ax)


def _has_overlaps(texts: Iterable[Text]) -> bool:
    extents = [
        text.get_window_extent().padded(_TEXT_GAP_POINTS / 2 * text.figure.dpi / 72, 0)
        for text in texts
        if text.get_visible() and text.get_text()
    ]
    return any(extent.count_overlaps(extents) > 1 for extent in extents)


def find_text_problem(figure: Figure) -> str | None:
    """Describe text of a drawn `figure` that overlaps or is cut off, or return None."""
    page = Bbox.from_bounds(0, 0, *figure.get_size_inches()).padded(0.01)
    content = figure.get_tightbbox()
    if not (page.contains(*content.min) and page.contains(*content.max)):
        return "text extends beyond the edge"
    for ax in figure.axes:
        if _has_colliding_tick_labels(ax) or _has_overlaps(_list_drawn_tick_labels(ax.yaxis)):
            return "tick labels overlap"
        if _has_overlaps(ax.texts):
            return "annotations overlap"
    return None
