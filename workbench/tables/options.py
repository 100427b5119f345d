"""The options that declare a table's structure, and the error that asks for one."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError

type ColumnsOption = Mapping[Any, Any] | None
type FormatOption = str | Mapping[Any, str] | None
type HeaderOption = bool | Mapping[Any, bool] | None

DEFAULT_SCOPE = ""  # in a mapping by file, the key of the value for all other files
_MAX_SUGGESTIONS = 4


@dataclass(frozen=True)
class Suggestion:
    """One value of one option, such as ``Suggestion("columns", {"genuine": "label"})``."""

    option: str
    value: Any

    def format_python(self, scope: str) -> str:
        value = {scope: self.value} if scope and self.option != "systems" else self.value
        return f"{self.option}={value!r}"

    def format_command_line(self, scope: str) -> str:
        arguments = []
        match self.option:
            case "header":
                flag = "--header" if self.value else "--no-header"
                arguments = [f"{flag}-of", scope] if scope else [flag]
            case "format":
                arguments = ["--format", f"{scope}={self.value}" if scope else self.value]
            case "systems":
                for name in self.value:
                    arguments += ["--system", str(name)]
            case "columns":
                prefix = f"{scope}:" if scope else ""
                for role, name in self.value.items():
                    arguments += ["--column", f"{prefix}{role}={'' if name is None else name}"]
        return shlex.join(arguments)


class OptionRequiredError(WorkbenchError):
    """An input can be read only with an option.

    `reason` states the problem without naming options, for interfaces that have none. `source` is
    the file, and `suggestions` are the alternatives, if they can be listed.
    """

    def __init__(
        self,
        reason: str,
        advice: str = "",
        source: str = "",
        suggestions: Sequence[Suggestion] = (),
    ) -> None:
        super().__init__(f"{reason}; {advice}" if advice else reason)
        self.reason = reason
        self.source = source
        self.suggestions = tuple(suggestions)


@dataclass(frozen=True)
class TableOptions:
    """The options for one table.

    Attributes
    ----------
    columns : dict of str to sequence of str
        Columns by role, which must exist. A role with no names is disabled.
    shared_columns : dict of str to sequence of str
        Columns that were given for several tables, and apply only if this one has them.
    format, header : optional
        As in `read_scores`.
    scope : str
        The file name that an option needs in order to apply to this table alone, if any.
    is_scope_required : bool
        Whether even an option that gives a column by name needs `scope`.
    has_command_line : bool
        Whether messages give command-line flags too.
    """

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    shared_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    format: str | None = None
    header: bool | None = None
    scope: str = ""
    is_scope_required: bool = False
    has_command_line: bool = True

    @property
    def column_names(self) -> list[str]:
        """The declared column names, excluding numbers. They help to identify the header row."""
        declared = [*self.columns.values(), *self.shared_columns.values()]
        return [name for names in declared for name in names if not name.isdecimal()]

    def create_error(
        self,
        source: str,
        reason: str,
        suggestions: Sequence[Suggestion],
        *,
        location: str | None = None,
        error_type: type[OptionRequiredError] = OptionRequiredError,
    ) -> OptionRequiredError:
        """Return an error whose message ends with each suggestion as an option to paste."""
        advice = self.format_advice(suggestions)
        return error_type(f"{location or source}: {reason}", advice, source, suggestions)

    def _format_suggestion(self, suggestion: Suggestion) -> str:
        # A column's name applies only to tables that have it, so it needs no file name.
        is_by_name = suggestion.option == "columns" and all(
            isinstance(name, str) for name in suggestion.value.values()
        )
        scope = "" if is_by_name and not self.is_scope_required else self.scope
        python_option = suggestion.format_python(scope)
        if not self.has_command_line:
            return python_option
        return f"{python_option} ({suggestion.format_command_line(scope)})"

    def format_advice(self, suggestions: Sequence[Suggestion]) -> str:
        alternatives = map(self._format_suggestion, suggestions[:_MAX_SUGGESTIONS])
        return f"pass {' or '.join(alternatives)}"


def _to_column_names(value: Any) -> list[str]:
    """Convert a name, a 1-based column number, a list of these or None to a list of strings."""
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item) for item in values if item is not None and item != ""]


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_scope_of(scope: Any, source: object) -> bool:
    """Return whether the mapping key `scope` is the path, or the base name, of `source`."""
    if not isinstance(source, str | os.PathLike) or scope == DEFAULT_SCOPE:
        return False
    path = Path(source).expanduser()
    return str(scope) == path.name or Path(scope).expanduser().absolute() == path.absolute()


def _parse_columns_option(
    columns: ColumnsOption, role_names: Sequence[str]
) -> dict[Any, dict[str, list[str]]]:
    """Validate the `columns` argument, and return its column names by file and role."""
    if not isinstance(columns, Mapping | None):
        raise WorkbenchError(f"columns must be a dict from role to column, got {columns!r:.60}")
    columns_by_file: dict[Any, dict[str, list[str]]] = {DEFAULT_SCOPE: {}}
    for key, value in (columns or {}).items():
        is_scoped = isinstance(value, Mapping)
        scope = key if is_scoped else DEFAULT_SCOPE
        columns_by_role = value if is_scoped else {key: value}
        for role, names in columns_by_role.items():
            if role not in role_names:
                raise WorkbenchError(
                    f"columns: unknown role {role!r}; expected one of {', '.join(role_names)}"
                )
            columns_by_file.setdefault(scope, {})[role] = _to_column_names(names)
    return columns_by_file


@dataclass(frozen=True)
class ReadOptions:
    """The `columns`, `format` and `header` arguments of one call, each as a mapping by file."""

    columns: Mapping[Any, Mapping[str, list[str]]] = field(default_factory=dict)
    formats: Mapping[Any, str] = field(default_factory=dict)
    headers: Mapping[Any, bool] = field(default_factory=dict)
    has_several_main_inputs: bool = False

    @classmethod
    def from_arguments(
        cls,
        columns: ColumnsOption,
        format: FormatOption,
        header: HeaderOption,
        *,
        sources: Iterable[object],
        role_names: Sequence[str],
        format_names: Sequence[str],
        main_input_count: int = 1,
    ) -> ReadOptions:
        """Validate the arguments against the call's `sources` and the roles and formats it has."""
        columns_by_file = _parse_columns_option(columns, role_names)
        formats = dict(format) if isinstance(format, Mapping) else {DEFAULT_SCOPE: format}
        headers = dict(header) if isinstance(header, Mapping) else {DEFAULT_SCOPE: header}
        for name in formats.values():
            if name is not None and name not in format_names:
                raise WorkbenchError(
                    f"format must be one of {', '.join(format_names)}; got {name!r}"
                )
        for value in headers.values():
            if not isinstance(value, bool | None):
                raise WorkbenchError(f"header must be True, False or None; got {value!r:.60}")
        files = list(filter(_is_path, sources))
        for scope in {*columns_by_file, *formats, *headers} - {DEFAULT_SCOPE}:
            if not any(_is_scope_of(scope, file) for file in files):
                raise WorkbenchError(
                    f"columns, format or header names the file {str(scope)!r}, which is not an "
                    "input"
                )
        return cls(
            columns=columns_by_file,
            formats={scope: name for scope, name in formats.items() if name is not None},
            headers={scope: value for scope, value in headers.items() if value is not None},
            has_several_main_inputs=main_input_count > 1,
        )

    @property
    def default_columns(self) -> Mapping[str, list[str]]:
        return self.columns.get(DEFAULT_SCOPE, {})

    def get_table_options(
        self,
        source: object,
        format_names: Sequence[str],
        *,
        required_roles: Iterable[str] = (),
        shared_roles: Iterable[str] = (),
        is_main_input: bool = False,
    ) -> TableOptions:
        """Return the options that apply to `source`.

        Of the options that name no file, the table gets: a format in `format_names`; the columns
        of `required_roles`, which no other table can hold; the columns of `shared_roles`; and, if
        it `is_main_input`, `header` and column numbers of `shared_roles`.
        """

        def get_scoped_value(values: Mapping[Any, Any], default: Any) -> Any:
            matches = (value for scope, value in values.items() if _is_scope_of(scope, source))
            return next(matches, default)

        defaults = self.default_columns
        columns = {role: defaults[role] for role in required_roles if role in defaults}
        shared_columns = {
            role: defaults[role]
            for role in shared_roles
            if role in defaults and (is_main_input or not any(map(str.isdecimal, defaults[role])))
        }
        default_format = self.formats.get(DEFAULT_SCOPE)
        default_header = self.headers.get(DEFAULT_SCOPE)
        needs_scope = _is_path(source) and (self.has_several_main_inputs or not is_main_input)
        return TableOptions(
            columns=columns | dict(get_scoped_value(self.columns, {})),
            shared_columns=shared_columns,
            format=get_scoped_value(
                self.formats, default_format if default_format in format_names else None
            ),
            header=get_scoped_value(self.headers, default_header if is_main_input else None),
            scope=str(source) if needs_scope else "",
        )
