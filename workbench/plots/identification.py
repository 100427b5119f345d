"""Measured error rates beside published ones, and identification error against audio weight."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from workbench.plots import style


def _annotate_column(ax: Axes, heading: str, values: np.ndarray, *, offset_points: float) -> None:
    """Print `heading` and one of the `values` per row, `offset_points` to the right of `ax`."""
    texts = [heading, *("" if np.isnan(value) else f"{value:.2f}" for value in values)]
    for y, text in zip([-0.75, *range(len(values))], texts, strict=True):
        ax.annotate(
            text,
            xy=(1, y),
            xytext=(offset_points, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            ha="right",
            va="center",
        )


def plot_paper_comparison(labels: Sequence[str], rates: pd.DataFrame, *, ax: Axes) -> Axes:
    """Plot measured and published rates, with one row per label.

    The columns of `rates` are the measured rate, the lower and upper bounds of its interval, and
    the published rate or NaN.
    """
    ax = style.prepare_axes(ax)
    measured, low, high, published = 100 * rates.to_numpy(float).T
    y = np.arange(len(labels))
    ax.hlines(y, low, high, color=style.GENUINE_COLOUR)
    ax.plot(
        measured, y, "o", color=style.GENUINE_COLOUR, label="ours, with 95% interval", clip_on=False
    )
    ax.plot(
        published, y + 0.22, "D", color=style.IMPOSTOR_COLOUR, fillstyle="none", label="the paper"
    )
    ax.set_yticks(y, map(style.escape_label, labels))
    ax.set(ylim=(len(y) - 0.4, -1.1), xlim=(0, None))
    _annotate_column(ax, "ours", measured, offset_points=42)
    _annotate_column(ax, "paper", published, offset_points=84)
    style.add_legend(ax)
    return ax


def plot_error_vs_weight(
    weights: np.ndarray, rates: np.ndarray, selected_weights: Sequence[float], *, ax: Axes
) -> Axes:
    """Plot the weighted sum's identification error, from lips only (0) to speech only (1).

    `rates` is the result of `WeightSweep.compute_error_rates`.
    """
    ax = style.prepare_axes(ax)
    errors, lower_bounds, upper_bounds = 100 * rates.T
    ax.plot(weights, errors, color="black", label="test error, with 95% interval")
    ax.fill_between(weights, lower_bounds, upper_bounds, color="#E4E4E4")
    for index, weight in enumerate(selected_weights):
        label = "chosen on development probes" if index == 0 else ""
        ax.axvline(weight, color=style.GENUINE_COLOUR, linestyle="--", label=label)
    ax.set(xlim=(0, 1), xlabel="Audio weight", ylabel="Identification error (%)")
    ax.set_ylim(bottom=-0.02 * upper_bounds.max())
    style.add_legend(ax)
    return ax
