"""Helpers that create, style, read and set ipywidgets controls."""

import math
from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any

import ipywidgets as widgets

from workbench.scores.evaluation.formatting import format_level


def format_html(text: str, *styles: str, tag: str = "div") -> str:
    """Return an HTML element that displays `text` literally, without markup or MathJax.

    Each of `styles` is a class of ``explorer.css``, without its ``workbench-`` prefix.
    """
    css_classes = " ".join(f"workbench-{name}" for name in styles)
    return f'<{tag} class="tex2jax_ignore {css_classes}">{escape(text)}</{tag}>'


def create_text(text: str, *styles: str) -> widgets.HTML:
    """Return a widget that displays `text` literally, with `styles` as in `format_html`."""
    return widgets.HTML(format_html(text, *styles))


def add_style(widget: Any, name: str) -> Any:
    """Add the CSS class ``workbench-{name}`` to `widget`, and return the widget."""
    return widget.add_class(f"workbench-{name}")


def set_visible(widget: widgets.DOMWidget, is_visible: bool) -> None:
    widget.layout.display = None if is_visible else "none"


class SnrSlider(widgets.SelectionSlider):
    """A slider that runs from clean speech to the lowest SNR, as the plots' SNR axes do."""

    def __init__(self, levels_db: Iterable[float], **settings: Any) -> None:
        levels = sorted(set(levels_db), reverse=True)
        options = [(format_level("snr_db", level, standalone=True), level) for level in levels]
        settings.setdefault("description", "Signal to noise")
        super().__init__(options=options, **settings)


def _round_value(control: widgets.ValueWidget, value: Any) -> Any:
    """Remove the floating-point error that a browser adds to a slider's value."""
    if not isinstance(control, widgets.FloatSlider):
        return value
    digit_count = 6 - math.floor(math.log10(control.step))
    return round(float(value), digit_count) + 0.0  # adding 0.0 turns -0.0 into 0.0


def set_control_value(control: widgets.ValueWidget, value: Any) -> None:
    """Set `control` to `value`, snapped to a slider's nearest step as a browser would do."""
    if isinstance(control, widgets.FloatSlider):
        value = control.min + round((value - control.min) / control.step) * control.step
    elif isinstance(control, SnrSlider) and isinstance(value, float) and math.isfinite(value):
        value = value if value in dict(control.options).values() else round(value)
    control.value = _round_value(control, value)


def get_control_value(control: widgets.ValueWidget) -> Any:
    return _round_value(control, control.value)


def is_echo(control: widgets.ValueWidget, previous_value: Any) -> bool:
    """Return whether a change event is only the browser echoing `previous_value`."""
    return get_control_value(control) == _round_value(control, previous_value)


def create_slider(
    label: str, value: float, *, low: float, high: float, step: float
) -> widgets.FloatSlider:
    slider = widgets.FloatSlider(min=low, max=high, step=step, description=label)
    set_control_value(slider, value)
    return slider


def create_buttons(actions: Mapping[str, Callable[[], object]]) -> dict[str, widgets.Button]:
    """Return one button per label in `actions`, which calls that action when clicked."""
    buttons = {label: widgets.Button(description=label) for label in actions}
    for label, button in buttons.items():
        button.on_click(lambda _, label=label: actions[label]())
    return buttons
