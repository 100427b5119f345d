"""The text that an explorer displays above its figure."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from workbench.explore.framework.widgets import format_html


class Metric(NamedTuple):
    """A formatted value, displayed in large type above its label."""

    value: str
    label: str
    colour: str = "inherit"

    def to_html(self) -> str:
        colour = self.colour.replace("#000000", "inherit")  # black is illegible in a dark theme
        return f'<div style="color:{colour}"><b>{escape(self.value)}</b>{escape(self.label)}</div>'


class Readout(NamedTuple):
    """An explorer's results.

    `text` is the complete plain-text form. The browser displays `metrics`, `summary` (by default
    `text`) and `note` instead. `is_loss` highlights the summary. `is_final` is False for a progress
    report of deferred work.
    """

    text: str
    metrics: Sequence[Metric] = ()
    summary: str | None = None
    note: str = ""
    is_loss: bool = False
    is_final: bool = True

    def to_html(self, *, is_pending: bool) -> str:
        """Return the readout as HTML, with its text dimmed if deferred work `is_pending`."""
        metrics_html = "".join(metric.to_html() for metric in self.metrics)
        summary = self.text if self.summary is None else self.summary
        loss_styles = ["loss"] if self.is_loss else []
        pending_styles = ["pending"] if is_pending and self.is_final else []
        return (
            f'<div class="tex2jax_ignore workbench-metrics">{metrics_html}</div>'
            + format_html(summary, "summary", *loss_styles, *pending_styles)
            + format_html(self.note, "hint", *pending_styles)
        )
