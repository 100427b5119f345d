"""The controls for one uploaded file: its use, its system name and its structure."""

import csv
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from workbench.errors import WorkbenchError
from workbench.explore.framework.widgets import add_style, create_text, set_visible
from workbench.scores.io import metadata, trial_schema
from workbench.scores.io.formats import numpy_arrays as arrays
from workbench.scores.io.score_file import open_source
from workbench.tables.layout import find_layout
from workbench.tables.options import Suggestion, TableOptions
from workbench.tables.sources import is_text_file
from workbench.tables.text_table import TextTable

# Each use is an argument of `read_scores`.
FILE_USES = {
    "scores": "sources",
    "key": "trials",
    "development scores": "dev",
    "development key": "dev_trials",
    "subject metadata": "people",
}
SCORE_USES = ("sources", "dev")
ROLE_LABELS = {
    "genuine": "Label",
    "claimed": "Claimed subject",
    "person": "Probe's subject",
    "model": "Enrolment id",
    "probe": "Probe id",
    "subject": "Subject id",
}
_AUTOMATIC = "automatic"
_NO_COLUMN = "no column"
_MAX_COLUMN_COUNT = 100  # a wider file is a matrix, whose columns are subjects


def create_row(*children: widgets.Widget) -> widgets.Box:
    return add_style(widgets.Box(children), "row")


def _format_column(column: int | str | None) -> str:
    """Return the menu text for a value of the `columns` option."""
    return f"column {column}" if isinstance(column, int) else column or _NO_COLUMN


def read_column_names(path: Path, header: bool | None) -> list[str]:
    """Return the names by which options address the file's columns, or none if it is unreadable."""
    options = TableOptions(header=header)
    try:
        if is_text_file(path) and path.suffix.lower() not in arrays.SUFFIXES:
            layout = find_layout(path, trial_schema.HEADER_NAMES, options)  # reads only the start
            table = TextTable(path.name, layout.header, [])
            width = layout.width
        else:
            contents = open_source(path, options, is_key=False)
            if not isinstance(contents, TextTable):
                return list(contents.systems)
            table = contents
            width = contents.width
    except OSError, EOFError, ValueError, zlib.error, csv.Error, WorkbenchError:
        return []  # reading the scores reports the error
    return (
        [table.get_column_name(column) for column in range(width)]
        if width <= _MAX_COLUMN_COUNT
        else []
    )


class FileControls:
    """One file's row of the form, and the structure menus in a collapsible section below it."""

    def __init__(
        self, path: Path, on_change: Callable[[], object], on_remove: Callable[[Path], object]
    ) -> None:
        self.path = path
        self.columns: dict[str, Any] = {}  # this file's `columns` option
        self._on_change = on_change
        self._is_updating = False
        self.use = widgets.Dropdown(options=FILE_USES, layout={"width": "160px"}, tooltip=path.name)
        self.system_name = widgets.Text(
            placeholder="system name", continuous_update=False, layout={"width": "110px"}
        )
        self.format = widgets.Dropdown(description="Format")
        self.header = widgets.Dropdown(
            description="First row", options={_AUTOMATIC: "", "header": True, "data": False}
        )
        self.role_menus = {
            role: widgets.Dropdown(description=text) for role, text in ROLE_LABELS.items()
        }
        menus = [self.format, self.header, *self.role_menus.values()]
        for menu in menus:
            menu.layout.width = "31%"
            menu.style.description_width = "112px"
        structure_row = create_row(*menus)
        set_visible(structure_row, False)
        toggle_button = widgets.ToggleButton(description="Columns", layout={"width": "auto"})
        toggle_button.observe(lambda change: set_visible(structure_row, change.new), "value")
        remove_button = widgets.Button(description="Remove", layout={"width": "auto"})
        remove_button.on_click(lambda _: on_remove(path))
        main_row = create_row(
            self.use, self.system_name, toggle_button, remove_button, create_text(path.name)
        )
        self.widget = widgets.VBox([main_row, structure_row])

        self._update_menus()
        for control in (self.use, self.system_name, self.format, self.header):
            control.observe(lambda _: self._handle_change(), "value")
        for role, menu in self.role_menus.items():
            menu.observe(lambda change, role=role: self._set_role(role, change.new), "value")

    @property
    def has_header(self) -> bool | None:
        return None if self.header.value == "" else self.header.value

    def _update_menus(self) -> None:
        """List the formats, roles and columns that the file's use and header allow."""
        self._is_updating = True
        is_metadata = self.use.value == "people"
        trial_format_names = [*trial_schema.SCORE_FORMAT_NAMES, *trial_schema.KEY_FORMAT_NAMES]
        format_names = metadata.FORMAT_NAMES if is_metadata else trial_format_names
        selected_format = self.format.value if self.format.value in format_names else ""
        self.format.options = [(_AUTOMATIC, ""), *((name, name) for name in format_names)]
        self.format.value = selected_format
        self.column_names = read_column_names(self.path, self.has_header)
        self.columns = {
            role: name for role, name in self.columns.items() if (role == "subject") == is_metadata
        }
        for role, menu in self.role_menus.items():
            selected = _format_column(self.columns.get(role, _AUTOMATIC))
            menu.options = list(
                dict.fromkeys([_AUTOMATIC, _NO_COLUMN, *self.column_names, selected])
            )
            menu.value = selected
            set_visible(menu, (role == "subject") == is_metadata)
        self.system_name.layout.visibility = None if self.use.value in SCORE_USES else "hidden"
        self._is_updating = False

    def _handle_change(self) -> None:
        if not self._is_updating:
            self._update_menus()
            self._on_change()

    def _set_role(self, role: str, name: str) -> None:
        if self._is_updating:
            return
        if name == _AUTOMATIC:
            self.columns.pop(role, None)
        else:
            self.columns[role] = None if name == _NO_COLUMN else name
        self._on_change()

    def apply_suggestion(self, suggestion: Suggestion) -> None:
        """Set the option that an error suggested for this file."""
        match suggestion.option:
            case "format":
                self.format.value = suggestion.value
            case "header":
                self.header.value = suggestion.value
            case "systems":
                self.columns["score"] = suggestion.value
                self._handle_change()
            case "columns":
                self.columns |= suggestion.value
                self._handle_change()


def describe_suggestion(suggestion: Suggestion) -> str:
    """Return the text of the button that applies `suggestion`."""
    match suggestion.option:
        case "format":
            return f"Format: {suggestion.value}"
        case "header":
            return f"The first row is {'a header' if suggestion.value else 'data'}"
        case "systems":
            return f"Scores: {', '.join(map(str, suggestion.value))}"
    return "; ".join(
        f"{ROLE_LABELS.get(role, role.capitalize())}: {_format_column(name)}"
        for role, name in suggestion.value.items()
    )
