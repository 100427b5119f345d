"""The style that all figures share: colour-blind safe, and legible in greyscale."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from textwrap import fill
from typing import Any, cast

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator
from PIL import Image
lazy from matplotlib import pyplot
lazy from scipy.special import ndtri

from workbench.plots.checks import check_type
from workbench.scores.table import AXIS_LABELS
from workbench.utils.files import PathLike, atomic_write

FIGURE_SIZE = (6.4, 4.2)
GENUINE_COLOUR = "#0072B2"
IMPOSTOR_COLOUR = "#D55E00"
TRUETYPE_SETTINGS: dict[Any, int] = {"pdf.fonttype": 42, "ps.fonttype": 42}
BOTTOM_LEGEND_ID = "legend-beneath"
COUNT_COLUMNS = ("n_genuine", "n_impostor", "n_missing", "n_genuine_distinct")

# Okabe and Ito's colours, each with a marker, a dash pattern and the systems it is reserved for.
_LINE_STYLES: list[tuple[str, str, Any, set[str]]] = [
    ("#0072B2", "o", "--", {"speech", "cms+delta+macv", "baseline-clean"}),
    ("#E69F00", "s", "-.", {"face", "mfcc", "baseline-multi"}),
    ("#009E73", "^", "-", {"adaptive", "cms", "pum"}),
    ("#CC79A7", "D", (0, (5, 1)), {"fixed", "macv"}),
    ("#D55E00", "v", ":", {"wark", "mfcc+delta"}),
    ("#56B4E9", "P", (0, (3, 1, 1, 1, 1, 1)), {"concatenation", "cms+delta"}),
    ("#777777", "X", (0, (1, 1)), {"mfcc+delta+macv"}),
    ("#000000", "*", "-", {"fused", "uc"}),
]
_CAPTION_ID = "caption"
_LEGEND_CHARACTERS = 72  # per row, at the default figure size
_PROBIT_AXES_LABEL = "probit"
_PROBIT_TICK_PERCENTS = [1e-4, 0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80, 90, 95, 99]


def assign_line_styles(systems: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Return each system's line properties: its reserved style, or else the next unused one."""
    names = list(dict.fromkeys(systems))
    style_indices: dict[str, int] = {}
    for index, (*_, reserved_names) in enumerate(_LINE_STYLES):
        matches = [name for name in names if name in reserved_names]
        if matches:
            style_indices[matches[0]] = index

    unused_indices = [i for i in range(len(_LINE_STYLES)) if i not in style_indices.values()]
    unassigned_names = [name for name in names if name not in style_indices]
    for position, name in enumerate(unassigned_names):
        if position < len(unused_indices):
            style_indices[name] = unused_indices[position]
        else:
            style_indices[name] = position % len(_LINE_STYLES)

    line_styles = {}
    for name in names:
        colour, marker, dash_pattern, _ = _LINE_STYLES[style_indices[name]]
        line_styles[name] = {"color": colour, "marker": marker, "linestyle": dash_pattern}
    return line_styles


def escape_label(text: object) -> str:
    """Escape `text` so that matplotlib neither parses it as mathtext nor omits it from a legend."""
    label = str(text).replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def create_figure(
    size: tuple[float, float] = FIGURE_SIZE, *, layout: Any = "constrained"
) -> Figure:
    """Create a figure that pyplot does not manage, so it is never displayed implicitly."""
    return Figure(size, layout=layout)


def encode_png(figure: Figure, *, dpi: int = 90) -> bytes:
    """Encode `figure` as a 256-colour PNG, which is a third of the size of a true-colour one."""
    uncompressed_buffer = BytesIO()
    figure.savefig(uncompressed_buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 0})
    image = Image.open(uncompressed_buffer).convert("RGB")
    # Photographs need many grey levels, and line plots many hues.
    has_images = any(ax.images for ax in figure.axes)
    method = Image.Quantize.MEDIANCUT if has_images else Image.Quantize.MAXCOVERAGE
    output_buffer = BytesIO()
    image.quantize(256, method, dither=Image.Dither.NONE).save(output_buffer, "png")
    return output_buffer.getvalue()


def save_figure(figure: Figure, path: PathLike, *, dpi: int = 150) -> None:
    """Write `figure` atomically.

    A PDF has no creation date, and embeds TrueType fonts because journals reject Type 3.
    """
    with atomic_write(path) as temporary_path, rc_context(TRUETYPE_SETTINGS):
        options: dict[str, Any] = {}
        if temporary_path.suffix.lower() == ".pdf":
            options["metadata"] = {"CreationDate": None}
        figure.savefig(temporary_path, dpi=dpi, **options)


def prepare_axes(ax: Axes | None, size: tuple[float, float] = FIGURE_SIZE) -> Axes:
    """Apply the shared style to `ax`, or to the axes of a new pyplot figure if it is None."""
    if ax is None:
        ax = cast(Axes, pyplot.figure(figsize=size, layout="constrained").add_subplot())
    check_type("ax", ax, Axes, "a matplotlib Axes")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#E6E6E6", linewidth=0.7)
    ax.set_axisbelow(True)
    return ax


def prepare_figure(figure: Figure | None) -> Figure:
    """Return `figure`, or a new pyplot figure if it is None."""
    if figure is None:
        return pyplot.figure(layout="constrained")
    check_type("figure", figure, Figure, "a matplotlib Figure")
    return figure


def position_legend(
    ax: Axes,
    handles: Sequence[Any],
    labels: Sequence[str],
    *,
    n_columns: int,
    fontsize: float = 9,
    offset_em: float = 4.2,
) -> Legend:
    """Replace the legend of `ax` with one that is centred `offset_em` font sizes below it."""
    legend = ax.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=offset_em,
        ncols=n_columns,
        frameon=False,
        fontsize=fontsize,
        handlelength=3,
    )
    legend.set_gid(BOTTOM_LEGEND_ID)
    return legend


def add_legend(ax: Axes, *, n_columns: int | None = None) -> None:
    """Add a legend below `ax`, where it covers no curve, by default with the columns that fit."""
    handles, labels = ax.get_legend_handles_labels()
    max_label_length = max(map(len, labels), default=0)
    default_column_count = max(1, min(len(labels), _LEGEND_CHARACTERS // (max_label_length + 8)))
    position_legend(ax, handles, labels, n_columns=n_columns or default_column_count)


def _style_caption(text: Text, unwrapped: str, *, fontsize: float = 8.5) -> None:
    text.set(label=unwrapped, gid=_CAPTION_ID, fontsize=fontsize, color="#444444")


def set_caption(ax: Axes, text: str, *, width: int = 88, fontsize: float = 8.5) -> None:
    """Set `text` as a small title above `ax`, wrapped to `width` characters."""
    lines = [fill(line, width) for line in text.splitlines()]
    title = ax.set_title(escape_label("\n".join(lines)), loc="left")
    _style_caption(title, escape_label(text), fontsize=fontsize)


def find_caption_artist(ax: Axes) -> Text:
    """Return the left title of `ax`, for which matplotlib has no public accessor."""
    texts = (child for child in ax.get_children() if isinstance(child, Text))
    return next(text for text in texts if text.get_text() == ax.get_title("left"))


def get_unwrapped_text(text: Text) -> str:
    """Return `text` before wrapping, which its label stores unless the text was replaced since."""
    label = str(text.get_label())
    is_current = "".join(label.split()) == "".join(text.get_text().split())
    return label if is_current else text.get_text()


def remove_captions(figure: Figure) -> None:
    """Clear the text of `set_caption`, `add_footnote` and `add_heading`."""
    for text in figure.findobj(Text):
        if text.get_gid() == _CAPTION_ID and text.get_label() == get_unwrapped_text(text):
            text.set(text="", label="")


def get_caption(ax: Axes) -> str:
    """Return the text that was passed to `set_caption`, before wrapping."""
    return str(find_caption_artist(ax).get_label()).replace(r"\$", "$")


def add_footnote(figure: Figure, text: str) -> None:
    """Add `text` in the caption's style below a multi-panel figure."""
    _style_caption(figure.supxlabel(escape_label(text)), escape_label(text))


def add_heading(figure: Figure, text: str) -> None:
    """Add `text` in the caption's style above a multi-panel figure."""
    _style_caption(figure.suptitle(escape_label(text), wrap=True), escape_label(text))


def format_trial_counts(
    corpus: str,
    n_genuine: int,
    n_impostor: int,
    n_missing: int = 0,
    n_genuine_distinct: int | None = None,
) -> str:
    """Format the corpus name and trial counts, which every figure of error rates states."""
    text = f"{n_genuine:,} genuine"
    if n_genuine_distinct not in (None, n_genuine):
        text += f" ({n_genuine_distinct:,} distinct)"
    text += f" and {n_impostor:,} impostor trials"
    if n_missing:
        text += f"; {n_missing:,} more have no score"
    return f"{corpus}: {text}" if corpus else text


def probit(rate: Any) -> np.ndarray:
    """Convert rates to normal deviates. Rates of 0 and 1 map to finite values off the axes."""
    return ndtri(np.clip(rate, 1e-9, 1 - 1e-9))


def format_probit_axes(ax: Axes, low: float, high: float, *, n_ticks: int = 13) -> None:
    """Label both axes in percent, for `probit`-transformed rates from `low` to `high`."""
    limits = probit(low).item(), probit(high).item()
    min_spacing = (limits[1] - limits[0]) / n_ticks
    ticks: list[float] = []
    for percent in reversed(_PROBIT_TICK_PERCENTS):
        spacing = probit(ticks[-1] / 100) - probit(percent / 100) if ticks else np.inf
        if low <= percent / 100 <= high and spacing > min_spacing:
            ticks.append(percent)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(FixedLocator(probit(np.array(ticks) / 100).tolist()))
        axis.set_major_formatter(FixedFormatter([f"{tick:g}" for tick in ticks]))
        axis.set_minor_locator(NullLocator())
    ax.plot(limits, limits, color="#BBBBBB", linewidth=0.7, zorder=1)
    ax.set(xlim=limits, ylim=limits, xlabel="False acceptance (%)", ylabel="False rejection (%)")
    ax.set_label(_PROBIT_AXES_LABEL)


def has_probit_axes(ax: Axes) -> bool:
    """Return whether `format_probit_axes` was applied to `ax`."""
    return ax.get_label() == _PROBIT_AXES_LABEL


def format_snr_axis(ax: Axes, snr_db: Iterable[float]) -> dict[float, float]:
    """Set the x axis from clean speech down to the lowest SNR; return each SNR's x coordinate."""
    levels = sorted(set(snr_db), reverse=True)
    finite_levels = [level for level in levels if np.isfinite(level)] or [0.0]
    step_db = 4.0
    if len(finite_levels) > 1:
        step_db = (finite_levels[0] - finite_levels[-1]) / (len(finite_levels) - 1)
    clean_position = finite_levels[0] + 1.25 * step_db
    positions = {level: min(level, clean_position) for level in levels}
    tick_levels = levels[:: 1 + len(levels) // 14]
    ax.set_xticks(
        [positions[level] for level in tick_levels],
        [f"{level:g}" if np.isfinite(level) else "clean" for level in tick_levels],
    )
    limits = positions[levels[0]] + step_db / 2, positions[levels[-1]] - step_db / 2
    ax.set(xlim=limits, xlabel="SNR (dB)")
    return positions


def format_level_axis(
    ax: Axes, column: str, labels: Sequence[str], *, max_label_length: float, fontsize: float = 9
) -> None:
    """Label x = 0, 1, ... with the levels of the condition `column`.

    The `labels` are rotated if one is longer than `max_label_length` characters.
    """
    is_rotated = max(map(len, labels)) > max_label_length
    text_properties: dict[str, Any] = {}
    if is_rotated:
        text_properties = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(
        range(len(labels)), map(escape_label, labels), fontsize=fontsize, **text_properties
    )
    if column == "snr_db":
        axis_label = "SNR (dB)"
    elif is_rotated:
        axis_label = ""
    else:
        axis_label = AXIS_LABELS[column]
    ax.set_xlabel(axis_label, fontsize=fontsize + 0.5)
