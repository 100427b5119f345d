"""A forest plot of the papers' claims."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from workbench.plots import style

HOLDS = "holds"
FAILS = "fails"
UNDECIDED = "too few trials to tell"
_MARKER_STYLES = {
    HOLDS: (style.GENUINE_COLOUR, "o"),
    FAILS: (style.IMPOSTOR_COLOUR, "X"),
    UNDECIDED: ("#777777", "."),
}


def plot_verdicts(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each claim's paired difference and interval, with its bound as a vertical tick.

    A claim holds if its whole interval is to the left of the bound.
    """
    ax = style.prepare_axes(ax)
    y = np.arange(len(table))
    percentages = 100 * table[["difference", "low", "high", "bound"]]
    for verdict, (colour, marker) in _MARKER_STYLES.items():
        has_verdict = (table["verdict"] == verdict).to_numpy()
        rows = percentages[has_verdict]
        ax.hlines(y[has_verdict], rows["low"], rows["high"], colors=colour)
        label = f"{verdict} ({has_verdict.sum()})"
        ax.plot(rows["difference"], y[has_verdict], marker, color=colour, label=label)
    ax.vlines(percentages["bound"], y - 0.5, y + 0.5, colors="black", linewidth=0.8)
    labels = [f"{row.claim} ({row.paper[0].upper()} {row.section})" for row in table.itertuples()]
    ax.set_yticks(y, labels, fontsize=8.5)
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlabel("Paired difference in points; left of the line is as claimed")
    style.add_legend(ax, n_columns=3)
    return ax
