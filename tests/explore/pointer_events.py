"""Pointer events, as a browser sends them to an explorer."""


def to_canvas_position(explorer, ax, x, y):
    """Convert data coordinates to fractions of the canvas size, from its top left."""
    pixel = ax.transData.transform((x, y))
    figure_x, figure_y = explorer.canvas.figure.transFigure.inverted().transform(pixel)
    return figure_x, 1 - figure_y


def click_axes(explorer, ax, x, y):
    """Send the explorer a click at the data coordinates (`x`, `y`) of `ax`."""
    canvas_x, canvas_y = to_canvas_position(explorer, ax, x, y)
    message = {"type": "pointer", "x": canvas_x, "y": canvas_y, "is_press": True}
    explorer.canvas.widget._handle_custom_msg(message, [])
