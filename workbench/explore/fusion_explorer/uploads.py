"""The upload form: a front end to `read_scores` that prompts for ambiguous options."""

import filecmp
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.explore.framework.transfer import FileTransfer
from workbench.explore.framework.widgets import create_text, format_html, set_visible
from workbench.explore.fusion_explorer.upload_file import (
    FILE_USES,
    SCORE_USES,
    FileControls,
    create_row,
    describe_suggestion,
)
from workbench.scores.io.conventions import PolarityError, apply_score_conventions, check_polarity
from workbench.scores.io.development import UnpairedSystemsError
from workbench.scores.io.joining import DisjointFilesError, JoinError
from workbench.scores.io.labelling import UnlabelledError
from workbench.scores.io.labels import UnknownLabelError
from workbench.scores.io.reading import read_scores
from workbench.scores.scores import Scores
from workbench.tables.cells import parse_number
from workbench.tables.options import OptionRequiredError, Suggestion

# The form's replacement for an error's advice, by error type. The first match applies.
_ADVICE: dict[type[OptionRequiredError], str] = {
    UnlabelledError: "Add the key, or choose the label below",
    UnknownLabelError: "Declare each label under Labels",
    PolarityError: "Correct its 'distances' box below",
    UnpairedSystemsError: "Give each score file its system name below",
    DisjointFilesError: "Mark the development files and any metadata below, or remove a file",
    JoinError: "Set each file's use below, or its id columns under Columns",
    OptionRequiredError: "Choose below",
}
_MAX_SUGGESTION_COUNT = 8


class UploadForm:
    """The form of the Open button. `on_change` receives whether the change was an upload."""

    def __init__(self, on_change: Callable[[bool], object]) -> None:
        self._on_change = on_change
        self._is_updating = False
        self._transfer_errors = ""
        self._displayed_systems: tuple[str, ...] = ()
        self.transfer = FileTransfer(self._add_files)
        self.files: dict[Path, FileControls] = {}
        self.distance_checkboxes: dict[str, widgets.Checkbox] = {}
        self.failure_value_inputs: dict[str, widgets.Text] = {}
        self.column_selectors = {
            name: self._observe_control(widgets.SelectMultiple(description=text, rows=3))
            for name, text in (("systems", "Scores"), ("qualities", "Qualities"))
        }
        self.label_input = self._observe_control(
            widgets.Text(
                description="Labels",
                placeholder="1=genuine, 2=impostor, 0=attack",
                continuous_update=False,
            )
        )
        for control in self.column_selectors.values():
            control.layout.width = "28%"
        self.label_input.layout.width = "40%"
        self.suggestion_row = create_row()
        self.summary = widgets.HTML()
        self._file_rows = widgets.VBox()
        self._system_rows = widgets.VBox()
        self._options_section = widgets.VBox(
            [
                self._system_rows,
                create_row(*self.column_selectors.values(), self.label_input),
                self.summary,
            ]
        )
        set_visible(self._options_section, False)
        heading = create_text("Your files", "heading")
        self.children = (
            heading,
            self.transfer,
            self.suggestion_row,
            self._file_rows,
            self._options_section,
        )

    @property
    def is_empty(self) -> bool:
        return not self.files and not self._transfer_errors

    def _handle_change(self) -> None:
        if not self._is_updating:
            self._update_column_lists()
            self._on_change(False)

    def _observe_control(self, control: Any) -> Any:
        control.observe(lambda _: self._handle_change(), "value")
        return control

    def _add_files(self, paths: list[Path], errors: list[str]) -> None:
        names = self.transfer.original_names
        for path in paths:
            same_name_paths = [other for other in self.files if names[other] == names[path]]
            if any(filecmp.cmp(path, other, shallow=False) for other in same_name_paths):
                path.unlink()  # a duplicate upload
            else:
                self.files[path] = FileControls(path, self._handle_change, self.remove_file)
        self._transfer_errors = "; ".join(errors)
        self._update_column_lists()
        self._on_change(True)

    def remove_file(self, path: Path) -> None:
        del self.files[path]
        path.unlink()
        self._handle_change()

    def _update_column_lists(self) -> None:
        self._is_updating = True
        score_files = [file for file in self.files.values() if file.use.value in SCORE_USES]
        names = list(dict.fromkeys(name for file in score_files for name in file.column_names))
        for control in self.column_selectors.values():
            if list(control.options) != names:
                selected = [name for name in control.value if name in names]
                control.options = names
                control.value = selected
        self._file_rows.children = [file.widget for file in self.files.values()]
        self.suggestion_row.children = []
        set_visible(self._options_section, bool(self.files))
        self._is_updating = False

    def _show_systems(self, systems: tuple[str, ...]) -> None:
        for name in systems:
            if name not in self.distance_checkboxes:
                checkbox = widgets.Checkbox(description="distances: lower is genuine", indent=False)
                checkbox.layout.width = "230px"
                text_input = widgets.Text(description="Failure value", placeholder="such as -1")
                text_input.continuous_update = False
                text_input.layout.width = "200px"
                text_input.style.description_width = "90px"
                self.distance_checkboxes[name] = self._observe_control(checkbox)
                self.failure_value_inputs[name] = self._observe_control(text_input)
        if systems != self._displayed_systems:
            self._displayed_systems = systems
            rows = [
                create_row(
                    create_text(name, "name"),
                    self.distance_checkboxes[name],
                    self.failure_value_inputs[name],
                )
                for name in systems
            ]
            self._system_rows.children = [create_text("Systems", "heading"), *rows] if rows else []

    def _check_pairing_is_declared(self) -> None:
        """Require system names where only the order of upload would distinguish two files."""
        files = [file for file in self.files.values() if file.use.value in SCORE_USES]
        if all(file.use.value == "sources" for file in files):
            return
        keys = {file: (file.use.value, self.transfer.original_names[file.path]) for file in files}
        counts = Counter(keys.values())
        for file, key in keys.items():
            if counts[key] > 1 and not file.system_name.value.strip():
                raise WorkbenchError(
                    f"several files are named {key[1]}, so development and test files cannot be "
                    f"paired. {_ADVICE[UnpairedSystemsError]}"
                )

    def _parse_labels(self) -> dict[str, str]:
        items = [item for item in re.split("[,;]", self.label_input.value) if item.strip()]
        if not all("=" in item for item in items):
            raise WorkbenchError(
                f"Labels must be VALUE=CLASS pairs, got {self.label_input.value!r}"
            )
        pairs = (item.rpartition("=") for item in items)
        return {label.strip(): name.strip() for label, _, name in pairs}

    def _get_arguments(self) -> dict[str, Any]:
        """Return the arguments of `read_scores` that the form sets."""
        arguments: dict[str, Any] = {use: [] for use in FILE_USES.values()}
        for path, file in self.files.items():
            name = file.system_name.value.strip() if file.use.value in SCORE_USES else ""
            arguments[file.use.value].append({name: path} if name else path)
        if len(arguments["people"]) > 1:
            raise WorkbenchError(
                f"at most one file can be subject metadata, got {len(arguments['people'])}"
            )
        arguments["people"] = next(iter(arguments["people"]), None)
        files = self.files.items()
        arguments["columns"] = {path: file.columns for path, file in files if file.columns}
        arguments["format"] = {path: file.format.value for path, file in files if file.format.value}
        arguments["header"] = {
            path: file.has_header for path, file in files if file.has_header is not None
        }
        arguments |= {name: control.value for name, control in self.column_selectors.items()}
        arguments["labels"] = self._parse_labels()
        return {name: value for name, value in arguments.items() if value}

    def _strip_directory(self, text: str) -> str:
        return text.replace(f"{self.transfer.directory}{os.sep}", "")

    def _apply_suggestion(self, path: Path, suggestion: Suggestion, _: widgets.Button) -> None:
        self.files[path].apply_suggestion(suggestion)

    def _prompt_for_option(self, error: OptionRequiredError) -> WorkbenchError:
        """Display a button per suggestion, and return `error` with advice that fits the form."""
        path = Path(error.source)
        suggestions = error.suggestions[:_MAX_SUGGESTION_COUNT] if path in self.files else ()
        buttons = []
        for suggestion in suggestions:
            button = widgets.Button(
                description=describe_suggestion(suggestion), button_style="primary"
            )
            button.layout.width = "auto"
            button.on_click(partial(self._apply_suggestion, path, suggestion))
            buttons.append(button)
        self.suggestion_row.children = buttons
        advice = next(text for error_type, text in _ADVICE.items() if isinstance(error, error_type))
        return WorkbenchError(f"{self._strip_directory(error.reason)}. {advice}")

    def _parse_failure_values(self, systems: tuple[str, ...]) -> dict[str, float]:
        values = {}
        for name in systems:
            text = self.failure_value_inputs[name].value.strip()
            value = parse_number(text)
            if value is not None:
                values[name] = value
            elif text:
                raise WorkbenchError(f"{name}: the failure value must be a number, got {text!r}")
        return values

    def _read_files(
        self, sources: list[Any], arguments: dict[str, Any]
    ) -> tuple[Scores, dict[str, Any]]:
        """Return the scores, and the `distance` and `missing` options that the form applied."""
        # Each warning is also in `scores.notes`, which the summary displays.
        with warnings.catch_warnings(action="ignore", category=WorkbenchWarning):
            try:
                scores = read_scores(sources, distance=False, **arguments)
            except WorkbenchError:
                self._show_systems(())
                raise
        self._show_systems(scores.systems)
        distances = [name for name in scores.systems if self.distance_checkboxes[name].value]
        missing = self._parse_failure_values(scores.systems)
        scores = apply_score_conventions(scores, distances, missing)
        scores = replace(
            scores,
            notes=tuple(map(self._strip_directory, scores.notes)),
            columns_read=tuple(map(self._strip_directory, scores.columns_read)),
        )
        self.summary.value = format_html("\n".join(scores.columns_read + scores.notes), tag="pre")
        check_polarity(scores, dict.fromkeys(scores.systems, "your files"), distances)
        return scores, {"distance": distances, "missing": missing}

    def load_scores(self) -> tuple[Scores, str]:
        """Return the scores that the form describes, and Python code that reads the same files."""
        transfer_errors = self._transfer_errors
        self._transfer_errors = ""
        self.summary.value = ""
        if transfer_errors:
            raise WorkbenchError(f"{transfer_errors}. Split it, or save it as Parquet")
        self._check_pairing_is_declared()
        arguments = self._get_arguments()
        sources = arguments.pop("sources", None)
        if not sources:
            raise WorkbenchError(
                "expected a file whose use is scores, got none. Add one, or change a file's use"
            )
        try:
            scores, conventions = self._read_files(sources, arguments)
        except OptionRequiredError as error:
            raise self._prompt_for_option(error) from None
        except WorkbenchError as error:
            message = self._strip_directory(str(error))
            raise WorkbenchError(f"{message}. Remove the file, or correct it below") from None
        if len(scores.systems) < 2:
            raise WorkbenchError(
                f"fusion requires at least two systems, got only {scores.systems[0]!r}. Add a file"
            )
        arguments |= {name: value for name, value in conventions.items() if value}
        return scores, format_read_call(sources, arguments, lambda path: path.name)


def format_read_call(
    sources: Any, arguments: Mapping[str, Any], format_path: Callable[[Path], str]
) -> str:
    """Return the call of `read_scores` with these arguments, as Python code."""

    def to_literal(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {to_literal(key): to_literal(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(to_literal, value))
        return format_path(value) if isinstance(value, Path) else value

    keywords = [f"{name}={to_literal(value)!r}" for name, value in arguments.items()]
    return f"wb.read_scores({', '.join([repr(to_literal(sources)), *keywords])})"
