"""The live login's left column, at which people enrol and attempt to log in."""

from collections.abc import Callable, Sequence

import ipywidgets as widgets

from workbench.corpora.sample import Sample
from workbench.experts.asr import login_grammar, sphinx
from workbench.explore.framework.capture import CaptureWidget
from workbench.explore.framework.widgets import add_style, format_html, set_visible

ENROL = "Enrol"
LOG_IN = "Log in"
_DURATIONS_S = {ENROL: 10, LOG_IN: 5}
_FPS = 1
_ENROLMENT_PROMPT = "Say what you did today, and then count up from 21."
_FREE_SPEECH_PROMPT = "Say any sentence."


def set_options(menu: widgets.Dropdown, options: Sequence[str]) -> None:
    """Replace the options of `menu`. The selection stays if it is among them."""
    if tuple(options) == menu.options:
        return
    previous_value = menu.value
    menu.options = tuple(options)
    menu.value = previous_value if previous_value in options else next(iter(options), None)


class Station:
    """A mode switch, the fields of that mode, the phrase to say, and a capture widget."""

    def __init__(self, on_submit: Callable[[Sample], str], on_ready: Callable[[], object]) -> None:
        self.mode = widgets.ToggleButtons(options=(ENROL, LOG_IN))
        self.name_field = widgets.Text(description="Name")
        self.person_menu = widgets.Dropdown(description="Who is recording")
        self.claim_menu = widgets.Dropdown(description="Claimed identity")
        self.phrase_checkbox = widgets.Checkbox(
            sphinx.has_recogniser(), description="Check the combination", indent=False
        )
        self.capture = CaptureWidget(on_submit, on_ready)
        self.capture.fps = _FPS
        self._prompt_label = widgets.HTML()
        self._combination = login_grammar.generate_prompt()
        fields = self.name_field, self.person_menu, self.claim_menu, self.phrase_checkbox
        self.widget = widgets.VBox([self.mode, *fields, self._prompt_label, self.capture])
        add_style(add_style(self.widget, "sidebar"), "station")
        for control in self.mode, self.phrase_checkbox:
            control.observe(lambda _: self._update_fields(), "value")
        self._update_fields()

    @property
    def prompt(self) -> str | None:
        """The combination on display, if it is to be checked."""
        return self._combination if self.phrase_checkbox.value else None

    def renew_prompt(self) -> None:
        self._combination = login_grammar.generate_prompt()
        self._update_fields()

    def _update_fields(self) -> None:
        is_enrolling = self.mode.value == ENROL
        set_visible(self.name_field, is_enrolling)
        set_visible(self.person_menu, not is_enrolling)
        set_visible(self.claim_menu, not is_enrolling)
        set_visible(self.phrase_checkbox, not is_enrolling and sphinx.has_recogniser())
        self.capture.duration_s = _DURATIONS_S[self.mode.value]
        if is_enrolling:
            self._prompt_label.value = format_html(_ENROLMENT_PROMPT, "prompt")
        elif self.prompt:
            self._prompt_label.value = format_html(
                f"Say only {self.prompt}", "prompt", "combination"
            )
        else:
            self._prompt_label.value = format_html(_FREE_SPEECH_PROMPT, "prompt")
