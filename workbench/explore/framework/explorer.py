"""`Explorer`: the layout and event handling that all explorers share."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import ipywidgets as widgets
from IPython import get_ipython
from IPython.display import DisplayHandle, display
from traitlets import TraitError

from workbench.errors import WorkbenchError
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.readout import Readout
from workbench.explore.framework.widgets import (
    add_style,
    format_html,
    get_control_value,
    is_echo,
    set_control_value,
)
from workbench.plots import style

ControlValues = dict[str, Any]
DrawFunction = Callable[[ControlValues], Readout | str]

_WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
# A notebook reopened without its kernel has no widget model. Only then does this CSS hide the
# widget's output and display the still image.
_STILL_IMAGE_HTML = """<style>
.jp-OutputArea-child:not(:has(.workbench-explorer)):has(+ * .workbench-still) {{display: none}}
.jp-OutputArea-child:not(:has(.workbench-explorer)) + * .workbench-still {{display: block}}
.jp-OutputArea-child:has(.workbench-explorer) + :has(.workbench-still) {{display: none}}
</style><div class="workbench-still" hidden>{}<img alt="" src="data:image/png;base64,{}">
<p><i>This is a static image. Run the cell to make it interactive.</i></p></div>"""


class Explorer:
    """A sidebar of controls, a readout and a figure, displayed on one screen in a notebook.

    `draw` completes before the kernel handles the next event. Meanwhile the browser retains only
    each control's latest value, so stale events are dropped.

    Parameters
    ----------
    canvas : Canvas
        The figure.
    controls : dict of str to widget
        The controls, by the names that `set` and `draw` use.
    draw : callable
        Called with the controls' values after each change. It updates the canvas's figure, and
        returns the results as plain text or a `Readout`.
    extras : sequence of widget
        Displayed below the controls.
    on_idle : callable, optional
        Like `draw`, for slow work that is deferred until the user is idle. The readout's text is
        dimmed until then. If it is a generator of results, events are handled between its steps,
        and a change to a control cancels it.
    on_first_idle : callable, optional
        Slow work that is done once, after the first view is displayed. `draw` follows it.
    on_change : callable, optional
        Called before `draw` with the name of the changed control. It may set other controls.
    """

    def __init__(
        self,
        canvas: Canvas,
        controls: Mapping[str, widgets.ValueWidget],
        draw: DrawFunction,
        *,
        extras: Sequence[widgets.Widget] = (),
        on_idle: DrawFunction | Callable[[ControlValues], Iterator[Readout | str]] | None = None,
        on_first_idle: Callable[[], object] | None = None,
        on_change: Callable[[str], object] | None = None,
    ) -> None:
        self.canvas = canvas
        self._draw = draw
        self._on_idle = on_idle
        self._on_first_idle = on_first_idle
        self._on_change = on_change
        self._text = ""
        self._is_redraw_suppressed = False
        self._deferred_work: Iterator[Readout | str] | None = None
        self._pending_still_image: DisplayHandle | None = None  # updated after the deferred work
        self._readout_widget = add_style(widgets.HTML(), "readout")
        self.sidebar = add_style(widgets.VBox([*controls.values(), *extras]), "sidebar")
        self.main_area = add_style(widgets.VBox([self._readout_widget, canvas.widget]), "main")
        self.widget = add_style(widgets.HBox([self.sidebar, self.main_area]), "explorer")
        canvas.widget.on_msg(lambda _widget, message, _buffers: self._handle_message(message))
        self._register_controls(controls)
        self._initialise_display()

    @property
    def values(self) -> ControlValues:
        """Each control's value, by name."""
        return {name: get_control_value(control) for name, control in self.controls.items()}

    @property
    def text(self) -> str:
        """The results as plain text, after any deferred work has completed."""
        with self.report_errors():
            self._finish_deferred_work()
        return self._text

    def set(self, **values: Any) -> Explorer:
        """Set controls from Python, and redraw once.

        Parameters
        ----------
        **values : object
            A value for each named control.

        Returns
        -------
        Explorer
            This explorer, for chaining.
        """
        self._set_controls(**values)
        self.refresh()
        return self

    def refresh(self) -> None:
        """Redraw the current state, including the deferred work."""
        with self.suppress_redraw():
            result = self._draw(self.values)
            self._deferred_work = self._start_deferred_work() or iter([result])
            self._finish_deferred_work()

    @contextmanager
    def suppress_redraw(self) -> Iterator[None]:
        """Return a context in which changes to the controls do not redraw."""
        was_suppressed = self._is_redraw_suppressed
        self._is_redraw_suppressed = True
        try:
            # Without hold_sync, the browser would later echo each intermediate value.
            with ExitStack() as stack:
                for control in self.controls.values():
                    stack.enter_context(control.hold_sync())
                yield
        finally:
            self._is_redraw_suppressed = was_suppressed

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Display a callback's exception, which ipywidgets would hide, and dim the stale figure."""
        try:
            with self.suppress_redraw():
                yield
        except Exception as error:
            self._text = f"Error: {error}"
            self._deferred_work = None
            self._readout_widget.value = format_html(self._text, "error")
            self.main_area.add_class("workbench-stale")
            if not isinstance(error, WorkbenchError):
                raise

    # Controls and events

    def _register_controls(self, controls: Mapping[str, widgets.ValueWidget]) -> None:
        self.controls = dict(controls)
        for control in self.controls.values():
            control.observe(self._handle_value_event, "value")

    def _set_controls(self, **values: Any) -> None:
        with self.suppress_redraw():
            for name, value in values.items():
                if name not in self.controls:
                    raise WorkbenchError(
                        f"unknown control {name!r}; expected one of {', '.join(self.controls)}"
                    )
                try:
                    set_control_value(self.controls[name], value)
                except TraitError:
                    raise WorkbenchError(
                        f"invalid value {value!r} for the control {name!r}; "
                        f"expected {_describe_valid_values(self.controls[name])}"
                    ) from None
                if self._on_change:
                    self._on_change(name)

    def _handle_value_event(self, change: Any) -> None:
        if self._is_redraw_suppressed or is_echo(change.owner, change.old):
            return
        may_be_slow = isinstance(change.owner, widgets.Dropdown)
        with self.report_errors(), self.show_busy_indicator() if may_be_slow else nullcontext():
            name = next(name for name, control in self.controls.items() if control is change.owner)
            if self._on_change:
                self._on_change(name)
            self._draw_preview()

    def _handle_message(self, message: Mapping[str, Any]) -> None:
        """Handle an event from ``canvas.js``."""
        with self.report_errors():
            match message["type"]:
                case "resize":
                    self.canvas.resize(message["width"], message["height"], message["pixel_ratio"])
                    self.canvas.refresh()
                case "pointer":
                    is_handled = self.canvas.handle_pointer(
                        message["x"], message["y"], is_press=message["is_press"]
                    )
                    if is_handled:
                        self._draw_preview()
                case "idle":
                    self._step_deferred_work()

    @contextmanager
    def show_busy_indicator(self) -> Iterator[None]:
        """Return a context that displays a busy indicator after a short delay."""
        self.main_area.add_class("workbench-busy")
        try:
            yield
        finally:
            self.main_area.remove_class("workbench-busy")

    # Drawing and deferred work

    def _initialise_display(self) -> None:
        with self.suppress_redraw():
            self._draw_preview()

    def _draw_preview(self) -> None:
        """Display the result of `draw`, and defer `on_idle`."""
        result = self._draw(self.values)
        self._deferred_work = self._start_deferred_work()
        self._display_result(result)

    def _start_deferred_work(self) -> Iterator[Readout | str] | None:
        return self._iter_deferred_work() if self._on_idle or self._on_first_idle else None

    def _iter_deferred_work(self) -> Iterator[Readout | str]:
        if self._on_first_idle:
            self._on_first_idle()
            self._on_first_idle = None
        results = (self._on_idle or self._draw)(self.values)
        if isinstance(results, Readout | str):
            yield results
        else:
            yield from results

    def _finish_deferred_work(self) -> None:
        work = self._deferred_work
        self._deferred_work = None
        results = list(work or ())
        if results:
            self._display_result(results[-1])

    def _step_deferred_work(self) -> None:
        """Run one step. The browser requests the next, unless a control changes first."""
        result = next(self._deferred_work, None) if self._deferred_work else None
        if result is None:
            return
        if isinstance(result, str) or result.is_final:
            self._deferred_work = None
            self._display_result(result)
        else:
            self._set_readout(result)
            self.canvas.widget.send({"type": "progress"})

    def _set_readout(self, result: Readout | str) -> None:
        readout = Readout(result) if isinstance(result, str) else result
        self._text = readout.text
        self._readout_widget.value = readout.to_html(is_pending=self._deferred_work is not None)

    def _display_result(self, result: Readout | str) -> None:
        self.canvas.refresh()  # first, so that the browser decodes it while it lays out the text
        self._set_readout(result)
        self.main_area.remove_class("workbench-stale")
        if self._pending_still_image and not self._deferred_work:
            still_image = self._create_still_image(style.encode_png(self.canvas.figure))
            self._pending_still_image.update(still_image, raw=True)
            self._pending_still_image = None

    # Notebook output

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, Any]:
        """Return the widget, and a PNG for readers who have no kernel."""
        return self._create_mime_bundle(self.text)

    def _ipython_display_(self) -> None:
        """Display the explorer: in an interactive session, before the deferred work has run."""
        bundle = self._create_mime_bundle(self._text if _is_interactive() else self.text)
        display(bundle, raw=True)
        self._pending_still_image = display(
            self._create_still_image(bundle["image/png"]),
            raw=True,
            display_id=True if self._deferred_work else None,
        )

    def _create_mime_bundle(self, text: str) -> dict[str, Any]:
        return {
            _WIDGET_MIME_TYPE: self.widget._repr_mimebundle_()[_WIDGET_MIME_TYPE],
            "image/png": style.encode_png(self.canvas.figure),
            "text/plain": text,
        }

    def _create_still_image(self, png: bytes) -> dict[str, str]:
        html = _STILL_IMAGE_HTML.format(format_html(self._text), b64encode(png).decode())
        return {"text/html": html}


def _describe_valid_values(control: widgets.ValueWidget) -> str:
    """Return the values that `control` accepts, for an error message."""
    if not hasattr(control, "options"):
        return control.traits()["value"].info()
    options = control.options
    if isinstance(options, Mapping):
        values = list(options.values())
    else:
        values = [option[1] if isinstance(option, tuple) else option for option in options]
    return f"one of {', '.join(map(repr, values))}"


def _is_interactive() -> bool:
    """Return whether a user ran the cell. Programs that execute notebooks disallow stdin."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("content", {}).get("allow_stdin"))
