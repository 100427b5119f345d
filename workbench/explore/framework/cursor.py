"""A cursor that marks a control's value in a figure."""

from matplotlib.axes import Axes

from workbench.explore.framework.canvas import Canvas


class Cursor:
    """A vertical line at the same x in each of `axes`."""

    def __init__(self, canvas: Canvas, *axes: Axes) -> None:
        self._lines = [
            canvas.add_animated(ax.axvline(ax.get_xlim()[0], color="#444444")) for ax in axes
        ]

    def set_position(self, x: float) -> None:
        for line in self._lines:
            line.set_xdata([x, x])
