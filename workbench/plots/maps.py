"""Heat maps of error rates over a grid of conditions."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from numbers import Integral

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from workbench.errors import WorkbenchError
from workbench.fusion.condition_evaluation import Robustness
from workbench.plots import curves, style
from workbench.plots.checks import check_scores, check_type
from workbench.scores.evaluation.formatting import format_level
from workbench.scores.scores import Scores
from workbench.utils.array_checks import check_positive
from workbench.utils.arrays import as_list

ROBUSTNESS_LEGEND = (
    "EER in %. A boxed cell is catastrophic: worse than the better expert (paired, 95%)."
)
_COLOUR_MAP = colormaps["Blues"]
_EER_NORM = PowerNorm(0.6, vmin=0, vmax=0.5, clip=True)
_CATASTROPHIC_COLOUR = style.IMPOSTOR_COLOUR
_MAX_LABEL_LENGTH = 6  # longer column labels are rotated


def _get_cell_colours(eer: float) -> tuple[str, str]:
    """Return the background colour and the text colour of a cell."""
    intensity = float(_EER_NORM(eer))
    text_colour = "#FFFFFF" if intensity > 0.6 else "#000000"
    return to_hex(_COLOUR_MAP(intensity)), text_colour


def _add_grid_labels(
    scores: Scores, rates: pd.DataFrame, along: str | None, *, row_columns: Sequence[str] = ()
) -> pd.DataFrame:
    """Return `rates` with the categorical ``row`` and ``column`` labels of each cell.

    The condition `along` defines the columns. `row_columns` and the other varying conditions define
    the rows.
    """
    axis_column = scores.resolve_axis(along) or str(scores.resolve_axis("snr_db"))
    varying_columns = [
        column
        for column in scores.condition_columns
        if column != axis_column and column in scores.varying_conditions
    ]
    row_labels = [
        ", ".join(format_level(column, level, standalone=True) for column, level in record.items())
        for record in rates[[*row_columns, *varying_columns]].to_dict("records")
    ]
    if not row_labels:
        row_labels = [""] * len(rates)
    format_column = partial(format_level, axis_column)
    column_labels = list(map(format_column, rates[axis_column]))
    return rates.assign(
        row=pd.Categorical(row_labels, list(dict.fromkeys(row_labels))),
        column=pd.Categorical(column_labels, list(map(format_column, scores.levels(axis_column)))),
        axis=axis_column,
    )


def get_system_cells(grid: Robustness, system: str, along: str | None = None) -> pd.DataFrame:
    """Return the rows of `grid` for `system`, with their ``row`` and ``column`` labels."""
    available_systems = list(grid.table["system"].unique())
    if system not in available_systems:
        raise WorkbenchError(
            f"grid has no system {system!r}; expected one of {', '.join(available_systems)}"
        )
    return _add_grid_labels(grid.scores, grid.table[grid.table["system"] == system], along)


def draw_cells(ax: Axes, rates: pd.DataFrame) -> None:
    """Draw one heat map from `rates`, a result of `get_system_cells`."""
    rows = rates["row"].cat
    columns = rates["column"].cat
    for x, y, eer, is_catastrophic in zip(
        columns.codes, rows.codes, rates["eer"], rates["catastrophic"], strict=True
    ):
        background_colour, text_colour = _get_cell_colours(eer)
        cell = Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=background_colour, edgecolor="white")
        ax.add_patch(cell)
        ax.text(x, y, f"{100 * eer:.1f}", color=text_colour, ha="center", va="center", fontsize=8)
        if is_catastrophic:
            corner = x - 0.43, y - 0.4
            ax.add_patch(
                Rectangle(corner, 0.86, 0.8, fill=False, color=_CATASTROPHIC_COLOUR, linewidth=2.2)
            )
    style.format_level_axis(
        ax,
        rates["axis"].iloc[0],
        list(columns.categories),
        max_label_length=_MAX_LABEL_LENGTH,
        fontsize=8.5,
    )
    ax.set_yticks(
        range(len(rows.categories)), map(style.escape_label, rows.categories), fontsize=8.5
    )
    ax.set(xlim=(-0.5, len(columns.categories) - 0.5), ylim=(len(rows.categories) - 0.5, -0.5))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def eer_map(
    scores: Scores,
    along: str | None = None,
    *,
    ax: Axes | None = None,
    rates: pd.DataFrame | None = None,
) -> Axes:
    """Plot every system's EER in every condition as a heat map.

    Parameters
    ----------
    scores : Scores
        The trials.
    along : str, optional
        The condition in the columns, as in `Scores.resolve_axis`. Systems and other conditions
        are rows.
    ax : Axes, optional
        The target axes. By default, those of a new figure.
    rates : DataFrame, optional
        The result of `Scores.error_rates`, if it is already computed.

    Returns
    -------
    Axes
    """
    check_scores(scores, rates=rates)
    if rates is None:
        rates = scores.error_rates()
    cell_rates = _add_grid_labels(scores, rates, along, row_columns=["system"])
    row_count, column_count = cell_rates[["row", "column"]].nunique()
    ax = style.prepare_axes(ax, (max(2.2 + 0.55 * column_count, 6.4), 1.1 + 0.27 * row_count))
    ax.grid(False)
    draw_cells(ax, cell_rates.assign(catastrophic=False))
    ax.tick_params(labeltop=True, labelbottom=False)  # like a table's header row
    ax.xaxis.set_label_position("top")
    for label in ax.get_xticklabels():
        label.set(ha="left" if label.get_rotation() else "center", va="bottom")
    trial_counts = curves.format_min_trial_counts(scores, rates)
    style.set_caption(ax, "; ".join([trial_counts, "EER in %", *curves.list_noise_notes(rates)]))
    return ax


def _compute_panel_size(rates: pd.DataFrame) -> tuple[float, float]:
    """Return the width and height, in inches, of the heat map of `rates`."""
    has_rotated_labels = max(map(len, rates["column"])) > _MAX_LABEL_LENGTH
    margin = 1.3 if has_rotated_labels else 0.8
    return 0.3 + 0.5 * rates["column"].nunique(), margin + 0.29 * rates["row"].nunique()


def robustness_map(
    grid: Robustness,
    systems: Sequence[str] | None = None,
    *,
    along: str | None = None,
    n_columns: int = 3,
    figure: Figure | None = None,
) -> Figure:
    """Plot one heat map of EERs per system, with a box around each catastrophic cell.

    Parameters
    ----------
    grid : Robustness
        The result of `fusion.robustness`.
    systems : sequence of str, optional
        The systems to plot. By default, all.
    along : str, optional
        The condition in the columns, as in `Scores.resolve_axis`. Other conditions are rows.
    n_columns : int
        The number of heat maps side by side. One fits a journal's column.
    figure : Figure, optional
        The target figure. By default, a new one.

    Returns
    -------
    Figure
    """
    check_type("grid", grid, Robustness, "the result of wb.fusion.robustness")
    check_type("n_columns", n_columns, Integral, "an integer")
    check_positive(n_columns=n_columns)
    selected_systems = as_list(systems) or grid.table["system"].unique()
    panels = {system: get_system_cells(grid, system, along) for system in selected_systems}
    column_count = min(len(panels), n_columns)
    row_count = ceil(len(panels) / column_count)
    figure = style.prepare_figure(figure)
    width, height = _compute_panel_size(next(iter(panels.values())))
    figure.set_size_inches(max(1.2 + column_count * width, 6.4), 0.6 + row_count * height)
    for index, (system, rates) in enumerate(panels.items()):
        ax = figure.add_subplot(row_count, column_count, index + 1)
        draw_cells(ax, rates)
        ax.tick_params(labelleft=index % column_count == 0)
        ax.set_title(style.escape_label(f"{system}: mean {rates['eer'].mean():.1%}"), fontsize=10)
    trial_counts = curves.format_min_trial_counts(grid.scores, grid.table)
    heading = "; ".join([f"{trial_counts} per cell", *curves.list_noise_notes(grid.table)])
    style.add_heading(figure, f"{heading}\n{ROBUSTNESS_LEGEND}")
    return figure
