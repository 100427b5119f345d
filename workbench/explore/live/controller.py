"""The live login: enrol by microphone and camera, log in, and degrade that attempt."""

import math
from dataclasses import replace
from pathlib import Path

import ipywidgets as widgets
import pandas as pd

from workbench.corpora.conditions.condition import Condition
from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.framework.widgets import (
    SnrSlider,
    add_style,
    create_buttons,
    create_slider,
    create_text,
    format_html,
    set_control_value,
)
from workbench.explore.live.figure import COLOURS, QUALITY_RANGE, LoginFigure, normalise_scores
from workbench.explore.live.station import ENROL, LOG_IN, Station, set_options
from workbench.plots import style
from workbench.utils.files import iter_numbered_paths
from workbench.verification.classroom import GUEST, Attempt, Classroom, fuse_opinions
from workbench.verification.decision import Decision
from workbench.verification.recordings import disable_caches

_SNR_LEVELS_DB = (math.inf, 30, 20, 15, 10, 5, 0, -5, -10, -15, -20)
_ROOMS = {"none": "direct", **{f"{time_s} s": f"room:{time_s}" for time_s in (0.2, 0.4, 0.8, 1.5)}}
_EXPOSURES = {"none": "clean", **{f"{stops} stops": f"dark:{stops}" for stops in range(2, 11, 2)}}
_UNDEGRADED = {"snr_db": math.inf, "room": "direct", "image": "clean"}
_SAVE_DIRECTORY_NAME = "classroom"


def _create_settings(classroom: Classroom) -> dict[str, widgets.ValueWidget]:
    rule = classroom.rule
    low, high = QUALITY_RANGE
    return {
        "snr_db": SnrSlider(_SNR_LEVELS_DB, description="Noise (SNR)"),
        "room": widgets.SelectionSlider(options=_ROOMS, description="Room"),
        "image": widgets.SelectionSlider(options=_EXPOSURES, description="Dim light"),
        "weight": create_slider("Weight of speech", rule.weights[0], low=0, high=1, step=0.01),
        "a": create_slider("Slope (a)", rule.a, low=0, high=20, step=0.5),
        "b": create_slider("Midpoint (b)", rule.b, low=low, high=high, step=0.05),
        "threshold": create_slider("Threshold", classroom.threshold, low=0, high=1, step=0.01),
    }


class LiveLogin(Explorer):
    """The explorer of a `Classroom`, whose rule and threshold follow the sliders."""

    def __init__(self, classroom: Classroom) -> None:
        self.classroom = classroom
        self._figure = LoginFigure()
        self._failure = ""  # why the last recording was not scored
        self._playback_key: tuple[str, Condition] | None = None
        self.station = Station(self._submit_take, self._resend_playback)
        self.removal_menu = widgets.Dropdown(description="Person to remove")
        self.buttons = create_buttons({"Remove": self._remove_person, "Save": self._save_corpus})
        self._message_label = widgets.HTML()
        settings = _create_settings(classroom)
        self._update_menus()
        if classroom.attempts:
            self.station.mode.value = LOG_IN
            self._select_person(classroom.attempts[-1].sample.person)
        menus = {"person": self.station.person_menu, "claim": self.station.claim_menu}
        super().__init__(
            self._figure.canvas, settings | menus, self._draw_state, on_change=self._handle_change
        )
        self._arrange_widgets(list(settings.values()))
        for ax in self._figure.score_ax, self._figure.histogram_ax:
            self.canvas.connect_pointer(
                ax, lambda x, _: set_control_value(settings["threshold"], x)
            )

    def _arrange_widgets(self, sliders: list[widgets.ValueWidget]) -> None:
        self.sidebar.children = [
            create_text("Degrade the attempt", "heading"),
            *sliders[: len(_UNDEGRADED)],
            create_text("Fusion", "heading"),
            *sliders[len(_UNDEGRADED) :],
            create_text("Recordings", "heading"),
            self.removal_menu,
            add_style(widgets.HBox(list(self.buttons.values())), "buttons"),
            self._message_label,
        ]
        add_style(self.sidebar, "settings")
        self.widget.children = [self.station.widget, self.sidebar, self.main_area]
        self._show_message("In memory only, until you save.")

    # Actions

    def _submit_take(self, take: Sample) -> str:
        self._failure = ""
        try:
            with self.suppress_redraw():
                is_enrolling = self.station.mode.value == ENROL
                return self._enrol_person(take) if is_enrolling else self._attempt_login(take)
        finally:
            self.refresh()

    def _enrol_person(self, take: Sample) -> str:
        person = self.classroom.enrol(self.station.name_field.value, take)
        self.station.name_field.value = ""
        self._update_menus()
        self._select_person(person)
        return f"Enrolled {person}. Enrol someone else, or choose {LOG_IN}."

    def _attempt_login(self, take: Sample) -> str:
        try:
            self.classroom.attempt(take, person=self.values["person"], prompt=self.station.prompt)
        except Unusable as error:
            self._failure = str(error)
            raise
        self.station.renew_prompt()
        self._set_controls(**_UNDEGRADED)
        self._update_menus()
        return "Move the sliders, and play what the experts receive."

    def _remove_person(self) -> None:
        person = self.removal_menu.value
        if person is None:
            self._show_message("Select a person to remove.")
            return
        with self.report_errors():
            self.classroom.remove(person)
            self._update_menus()
            self._show_message("Removed, with all recordings and scores.")
            self.refresh()

    def _save_corpus(self) -> None:
        paths = iter_numbered_paths(Path(_SAVE_DIRECTORY_NAME))
        unused_path = next(path for path in paths if not path.exists(follow_symlinks=False))
        try:
            self._show_message(f"Saved to {self.classroom.save(unused_path)}")
        except WorkbenchError as error:
            self._show_message(f"Error: {error}")

    # State of the widgets

    def _show_message(self, text: str) -> None:
        self._message_label.value = format_html(text, "hint")

    def _select_person(self, person: str) -> None:
        self.station.person_menu.value = person
        if person in self.classroom.people:
            self.station.claim_menu.value = person

    def _handle_change(self, control_name: str) -> None:
        if control_name == "person":
            self._select_person(self.values["person"])

    def _update_menus(self) -> None:
        people = self.classroom.people
        set_options(self.station.person_menu, (*people, GUEST))
        set_options(self.station.claim_menu, people)
        recorded_people = tuple(dict.fromkeys(item.person for item in self.classroom.recordings))
        if recorded_people != self.removal_menu.options:
            self.removal_menu.options = recorded_people
            self.removal_menu.value = None  # so that a second click removes nobody else

    @property
    def _current_attempt(self) -> Attempt | None:
        attempts = self.classroom.attempts
        return attempts[-1] if attempts and self.classroom.people and not self._failure else None

    @property
    def _condition(self) -> Condition:
        values = self.values
        return Condition(snr_db=values["snr_db"], channel=values["room"], image=values["image"])

    @property
    def _degraded_sample(self) -> Sample | None:
        attempt = self._current_attempt
        return attempt.sample.under(self._condition) if attempt else None

    def _resend_playback(self) -> None:
        with disable_caches():
            self.station.capture.send_playback(self._degraded_sample)

    def _update_playback(self) -> None:
        sample = self._degraded_sample
        key = (sample.id, sample.condition) if sample else None
        if key != self._playback_key:
            self._playback_key = key
            self._resend_playback()

    # Drawing

    def _draw_state(self, values: ControlValues) -> Readout:
        classroom = self.classroom
        weights = (values["weight"], 1 - values["weight"])
        classroom.rule = replace(classroom.rule, weights=weights, a=values["a"], b=values["b"])
        classroom.threshold = values["threshold"]
        self._update_menus()  # the classroom may have been changed from Python
        attempt = self._current_attempt
        decision = None
        if attempt:
            claim = self.station.claim_menu.value
            decision = classroom.decide(attempt, claim, condition=self._condition)
        self._figure.update_attempt(classroom.rule, decision)
        trials = classroom.trials
        self._figure.update_class(classroom.rule, trials, classroom.threshold)
        self._update_playback()
        readout = (
            self._describe_missing_decision()
            if decision is None
            else self._describe_decision(decision)
        )
        return readout._replace(note=self._describe_class(trials))

    def _describe_missing_decision(self) -> Readout:
        if self._failure:
            text = f"Not scored: {self._failure}. Retake the recording."
            return Readout(text, [Metric("Rejected", "not scored", style.IMPOSTOR_COLOUR)])
        metrics = [Metric(str(len(self.classroom.people)), "enrolled")]
        if self.classroom.people:
            return Readout(f"Choose {LOG_IN}, and record an attempt.", metrics)
        return Readout("Type a name, press Start, and record yourself.", metrics)

    def _describe_decision(self, decision: Decision[float]) -> Readout:
        attempt = self.classroom.attempts[-1]
        colour = style.GENUINE_COLOUR if decision else style.IMPOSTOR_COLOUR
        scores = normalise_scores(self.classroom.rule, decision)
        metrics = [
            Metric("Accepted" if decision else "Rejected", f"as {decision.claim}", colour),
            *(Metric(f"{score:.2f}", name, COLOURS[name]) for name, score in scores.items()),
        ]
        trial_class = "Genuine" if attempt.sample.person == decision.claim else "Impostor"
        summary = f"{trial_class} attempt by {attempt.sample.person}."
        phrase_check = attempt.phrase_check
        has_wrong_phrase = phrase_check.passed is False
        phrase_label = "Wrong combination" if has_wrong_phrase else "Combination"
        summary += f" {phrase_label}: {phrase_check.reason}."
        return Readout(repr(decision), metrics, summary, is_loss=has_wrong_phrase)

    def _describe_class(self, trials: pd.DataFrame) -> str:
        """Return the error counts at the threshold, or the note on the background models."""
        classroom = self.classroom
        if trials.empty:
            return classroom.note
        genuine = trials["genuine"].to_numpy()
        is_accepted = fuse_opinions(classroom.rule, trials) >= classroom.threshold
        return (
            f"False rejections: {(genuine & ~is_accepted).sum():,} of {genuine.sum():,}. "
            f"False acceptances: {(~genuine & is_accepted).sum():,} of {(~genuine).sum():,}."
        )


def live_login(classroom: Classroom | None = None) -> Explorer:
    """Enrol people by microphone and camera, and explore each of their attempts to log in.

    The controls are ``snr_db``, ``room`` and ``image``, which degrade the last attempt; ``weight``,
    ``a``, ``b`` and ``threshold``; and ``person`` and ``claim``. No recording is stored in the
    notebook. Save writes them to a new directory ``classroom`` in the working directory.

    Parameters
    ----------
    classroom : Classroom, optional
        The people and their attempts, which the explorer modifies. By default, an empty one.

    Returns
    -------
    Explorer
        Its attribute ``classroom`` holds the recordings and scores.
    """
    if not isinstance(classroom, Classroom | None):
        raise WorkbenchError(f"classroom must be a Classroom, got {type(classroom).__name__}")
    return LiveLogin(classroom or Classroom())
