"""The fusion explorer's toolbar, and the cards (overlays) that it opens above the figure."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Literal, Protocol

import ipywidgets as widgets

import workbench as wb
from workbench.explore.framework.widgets import (
    add_style,
    create_buttons,
    create_text,
    format_html,
    set_visible,
)
from workbench.explore.fusion_explorer.examples import ScoreSource
from workbench.explore.fusion_explorer.model import FusionModel
from workbench.explore.fusion_explorer.state import FusionState
from workbench.explore.fusion_explorer.trial_details import create_media_widgets, describe_trial
from workbench.explore.fusion_explorer.trials import TrialSelection
from workbench.explore.fusion_explorer.uploads import UploadForm
from workbench.fusion.deployment import build_deployed_rule
from workbench.fusion.fitted_rule import FittedRule
from workbench.scores.scores import Scores

CardName = Literal["trial", "code", "downloads", "files"]


class CardHost(Protocol):
    """The members of `FusionExplorer` that `Cards` uses."""

    main_area: widgets.VBox
    source: ScoreSource
    state: FusionState

    @property
    def model(self) -> FusionModel: ...
    @property
    def rule(self) -> FittedRule: ...
    def set(self, **values: Any) -> object: ...
    def fit(self) -> object: ...
    def pin(self, keep: bool) -> object: ...
    def reset(self) -> object: ...
    def save(self, path: Path) -> Path: ...
    def fused_scores(self) -> Scores: ...
    def python(self) -> str: ...
    def open_as_default(self, source: ScoreSource | None) -> None: ...
    def report_errors(self) -> AbstractContextManager[None]: ...
    def show_busy_indicator(self) -> AbstractContextManager[None]: ...


class Cards:
    """The toolbar and its cards, of which at most one is open."""

    def __init__(self, explorer: CardHost) -> None:
        self._explorer = explorer
        self.active_name: CardName | None = None
        self._displayed_trial: tuple[TrialSelection, int] | None = None
        self._has_upload_error = False
        self.upload_form = UploadForm(self._open_uploads)
        self.text_widget = widgets.HTML()
        toolbar_actions: dict[str, Callable[[], object]] = {
            "Fit": explorer.fit,
            "Pin": lambda: explorer.pin(not explorer.state.pinned),
            "Reset": self._reset_explorer,
            "Open…": partial(self._toggle_card, "files"),
            "Save…": partial(self._toggle_card, "downloads"),
            "Python": partial(self._toggle_card, "code"),
        }
        download_file = self.upload_form.transfer.download_file
        download_actions = {
            "Figure (PNG)": partial(download_file, "fusion.png", explorer.save),
            "Page with sliders (HTML)": partial(download_file, "fusion.html", self._save_page),
            "Fused scores (CSV)": partial(download_file, "fused.csv", self._save_scores),
            "Rule and threshold": partial(download_file, "rule.npz", self._save_rule),
        }
        actions = toolbar_actions | download_actions | {"Close": partial(self._toggle_card, None)}
        self.buttons = create_buttons(
            {label: partial(self._run_action, action) for label, action in actions.items()}
        )
        self.toolbar = self._create_button_row(toolbar_actions)
        self._download_row = self._create_button_row(download_actions)
        add_style(self.buttons["Close"], "close")
        self.widget = add_style(widgets.VBox(), "card")
        explorer.main_area.children += (self.widget,)
        self._show_card(None)

    def update_content(self) -> None:
        """Synchronise the open card with the explorer's state."""
        state = self._explorer.state
        trial_index = state.trial_index
        selected_trial = None if trial_index is None else (state.trials, trial_index)
        if selected_trial != self._displayed_trial:
            self._displayed_trial = selected_trial
            if trial_index is not None:
                trial = state.trials.bona_fide.table.iloc[trial_index]
                media_widgets = create_media_widgets(trial, self._explorer.source.corpus)
                self._show_card("trial", [self.text_widget, *media_widgets])
            elif self.active_name == "trial":
                self._show_card(None)
        if self.active_name == "trial" and trial_index is not None:
            title, body = describe_trial(state, trial_index).split("\n", 1)
            self.text_widget.value = format_html(title, tag="b") + format_html(body, "lines")
        elif self.active_name == "code":
            self.text_widget.value = format_html(self._explorer.python(), tag="pre")

    def _create_button_row(self, labels: Iterable[str]) -> widgets.Box:
        return add_style(widgets.Box([self.buttons[label] for label in labels]), "buttons")

    def _run_action(self, action: Callable[[], object]) -> None:
        with self._explorer.report_errors():
            action()

    def _reset_explorer(self) -> None:
        self._show_card(None)
        self._explorer.reset()

    def _save_page(self, path: Path) -> None:
        with self._explorer.show_busy_indicator():
            self._explorer.save(path)

    def _save_scores(self, path: Path) -> None:
        self._explorer.fused_scores().save(path)

    def _save_rule(self, path: Path) -> None:
        threshold = self._explorer.state.threshold
        rule = build_deployed_rule(self._explorer.rule, threshold, self._explorer.model.dev)
        wb.save({"rule": rule, "threshold": threshold}, path)

    def _show_card(self, name: CardName | None, children: Sequence[widgets.Widget] = ()) -> None:
        """Display `children` as the card `name`, or close the card if `name` is None."""
        self.active_name = name
        self.widget.children = (self.buttons["Close"], *children)
        if name == "trial":
            self.widget.add_class("workbench-narrow")
        else:
            self.widget.remove_class("workbench-narrow")
        set_visible(self.widget, name is not None)

    def _toggle_card(self, name: CardName | None) -> None:
        """Open the card `name`, or close it if it is already open."""
        if name is None or name == self.active_name:
            self._show_card(None)
        elif name == "files":
            self._show_card(name, self.upload_form.children)
        elif name == "downloads":
            self._show_card(name, [create_text("Download", "heading"), self._download_row])
        else:
            self._show_card(
                name, [create_text("Equivalent Python code", "heading"), self.text_widget]
            )
        if self._displayed_trial is not None:
            self._explorer.set(claim=None)
        self.update_content()

    def _open_uploads(self, has_new_files: bool) -> None:
        """Display the form's scores. The card closes once they load, unless it is being edited."""
        should_close = has_new_files or self._has_upload_error
        self._has_upload_error = True
        with self._explorer.report_errors():
            self._show_card("files", self.upload_form.children)
            if self.upload_form.is_empty:
                self._explorer.open_as_default(None)
                return
            scores, code = self.upload_form.load_scores()
            # In a notebook the files are on the user's computer, which may not be the kernel's.
            source = ScoreSource(scores, code if self.upload_form.transfer.in_app else None)
            self._explorer.open_as_default(source)
            self._has_upload_error = False
            if should_close:
                self._show_card(None)
