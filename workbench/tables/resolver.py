"""Assign roles to the columns of any user-supplied table.

Roles come from explicit options, then from header names, then from named headerless formats. Cell
contents can exclude an assignment. If two assignments remain, `OptionRequiredError` is raised.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from workbench.errors import WorkbenchError
from workbench.tables import column_types
from workbench.tables.options import OptionRequiredError, Suggestion, TableOptions
from workbench.tables.text_table import TextTable

type ColumnPredicate = Callable[[TextTable, int], bool]
type Assignment = dict[str, list[int]]  # role -> column indices

IGNORED = ""  # the role of a field that a format has, but that is not used


@dataclass(frozen=True)
class Role:
    """What a column can be used for.

    Attributes
    ----------
    description : str
        Shown in reports and error messages.
    names : sequence of sequence of str
        Header names in tiers. The first tier that has a usable column supplies the role.
    accepts : callable
        Returns False if the cells rule out a column that has one of those names.
    accepts_other : callable, optional
        The same test for columns with any other name. They form a last tier.
    is_multiple : bool
        Whether the role takes all usable columns of all tiers, not exactly one.
    """

    description: str
    names: Sequence[Sequence[str]] = ()
    accepts: ColumnPredicate = column_types.accept_any_column
    accepts_other: ColumnPredicate | None = None
    is_multiple: bool = False


@dataclass(frozen=True)
class Field:
    """One column of a format's signature or, if `is_repeated`, one or more."""

    role: str
    accepts: ColumnPredicate = column_types.accept_any_column
    is_repeated: bool = False


@dataclass(frozen=True)
class Format:
    """A headerless layout. `accepts` tests relations between its columns."""

    name: str
    fields: Sequence[Field]
    accepts: Callable[[TextTable, Assignment], bool] | None = None

    def expand_fields(self, width: int) -> list[Field] | None:
        """Return one field per column, or None if the format cannot have `width` columns."""
        extra_count = width - len(self.fields)
        fields = []
        for format_field in self.fields:
            repeat_count = 1 + extra_count if format_field.is_repeated else 1
            fields += [format_field] * repeat_count
        return fields if extra_count >= 0 and len(fields) == width else None


@dataclass(frozen=True)
class Schema:
    """The roles and formats of one type of table.

    `other_formats` are recognised too, but belong to another type, so a `format` option that names
    no file does not select them.
    """

    roles: Mapping[str, Role]
    formats: Sequence[Format] = ()
    other_formats: Sequence[Format] = ()

    @property
    def header_names(self) -> list[str]:
        return [name for role in self.roles.values() for tier in role.names for name in tier]

    @property
    def format_names(self) -> list[str]:
        return list(dict.fromkeys(table_format.name for table_format in self.formats))


@dataclass
class ColumnMap:
    """The role of each column of `table`, and the reason for each that is ignored."""

    table: TextTable
    schema: Schema
    options: TableOptions = field(default_factory=TableOptions)
    roles: Assignment = field(default_factory=dict)
    declared_roles: Collection[str] = ()
    format_name: str = ""
    ignored: dict[int, str] = field(default_factory=dict)

    def get_column(self, role: str) -> int | None:
        return next(iter(self.roles.get(role, ())), None)

    @property
    def unassigned(self) -> list[int]:
        assigned = {column for columns in self.roles.values() for column in columns}
        assigned.update(self.ignored)
        return [column for column in range(self.table.width) if column not in assigned]

    def ignore_columns(self, columns: Collection[int], reason: str) -> None:
        self.ignored |= dict.fromkeys(columns, reason)
        remaining = {
            role: [column for column in assigned if column not in self.ignored]
            for role, assigned in self.roles.items()
        }
        self.roles = {role: assigned for role, assigned in remaining.items() if assigned}

    def get_reference(self, column: int) -> str | int:
        """Return the value that selects a column in an option: its name, or else its number."""
        header_name = self.table.header[column] if self.table.header else ""
        return header_name or column + 1

    def format_column_names(self, columns: Sequence[int]) -> str:
        names = [self.table.get_column_name(column) for column in columns]
        if len(names) > 12:
            return f"{names[0]} to {names[-1]} ({len(names):,} columns)"
        return ", ".join(names)

    def create_choice_error(
        self, role: str, reason: str, candidates: Sequence[int]
    ) -> OptionRequiredError:
        """Return an error that offers each of `candidates` for `role`."""
        suggestions = [
            Suggestion("columns", {role: self.get_reference(column)}) for column in candidates
        ]
        return self.options.create_error(self.table.source, reason, suggestions)

    def require_column(self, role: str) -> int:
        """Return the column of `role`, or raise an error that offers the unassigned columns."""
        column = self.get_column(role)
        if column is not None:
            return column
        description = self.schema.roles[role].description
        header_description = self.table.describe_header()
        reason = f"no column is recognised as {role} ({description}); {header_description}"
        candidates = [
            column for column in self.unassigned if not column_types.is_float(self.table, column)
        ]
        if not candidates:
            raise WorkbenchError(f"{self.table.source}: {reason}")
        raise self.create_choice_error(role, reason, candidates)

    def describe(self) -> str:
        """Return the source, then one line per use of its columns."""
        uses = {column: f"ignored ({reason})" for column, reason in self.ignored.items()}
        for role, columns in self.roles.items():
            uses |= dict.fromkeys(columns, self.schema.roles[role].description)
        columns_by_use = defaultdict(list)
        for column in range(self.table.width):
            columns_by_use[uses.get(column, "ignored")].append(column)
        title = self.table.source
        if self.format_name:
            title += f" (format {self.format_name})"
        lines = [
            f"  {self.format_column_names(columns)}: {use}"
            for use, columns in columns_by_use.items()
        ]
        return "\n".join([title, *lines])


def _find_declared_columns(table: TextTable, schema: Schema, options: TableOptions) -> Assignment:
    declared: Assignment = {}
    for role, names in options.shared_columns.items():
        columns = [column for column in map(table.find_column, names) if column is not None]
        if columns or not names:
            declared[role] = columns
    for role, names in options.columns.items():
        if role not in schema.roles:
            raise WorkbenchError(
                f"{table.source}: this table has no role {role!r}; expected one of "
                f"{', '.join(schema.roles)}"
            )
        declared[role] = list(map(table.require_column, names))
    roles_by_column: dict[int, str] = {}
    for role, columns in declared.items():
        if len(columns) > 1 and not schema.roles[role].is_multiple:
            raise WorkbenchError(f"{table.source}: {role} takes one column, got {len(columns)}")
        for column in columns:
            if roles_by_column.setdefault(column, role) != role:
                raise WorkbenchError(
                    f"{table.source}: {table.get_column_name(column)} is given as both "
                    f"{roles_by_column[column]} and {role}"
                )
    return declared


def _assign_role(column_map: ColumnMap, name: str, tiers: Sequence[Sequence[int]]) -> None:
    """Assign to a role its first non-empty tier of columns, or all tiers if it `is_multiple`."""
    role = column_map.schema.roles[name]
    if role.is_multiple:
        candidates = [
            *column_map.roles.get(name, ()),
            *(column for tier in tiers for column in tier),
        ]
    else:
        candidates = list(next(filter(None, tiers), ()))
    candidates = list(dict.fromkeys(candidates))
    if len(candidates) > 1 and not role.is_multiple:
        cells = [column_map.table.columns[column] for column in candidates]
        if not all(other_cells.equals(cells[0]) for other_cells in cells[1:]):
            candidate_names = column_map.format_column_names(candidates)
            reason = f"each of {candidate_names} could be the {role.description}"
            raise column_map.create_choice_error(name, reason, candidates)
        del candidates[1:]
    if candidates:
        column_map.roles[name] = candidates


def _assign_by_name(column_map: ColumnMap) -> None:
    table = column_map.table
    for name, role in column_map.schema.roles.items():
        if name in column_map.declared_roles:
            continue
        unassigned = set(column_map.unassigned)
        tiers = []
        for names in role.names:
            columns = [
                column for header_name in names for column in table.find_columns(header_name)
            ]
            tiers.append(
                [
                    column
                    for column in columns
                    if column in unassigned and role.accepts(table, column)
                ]
            )
        _assign_role(column_map, name, tiers)


def _assign_other_columns(column_map: ColumnMap) -> None:
    """Apply each role's `accepts_other` to the columns that no name or format has claimed."""
    for name, role in column_map.schema.roles.items():
        accepts_more = role.is_multiple or name not in column_map.roles
        if role.accepts_other and accepts_more and name not in column_map.declared_roles:
            columns = [
                column
                for column in column_map.unassigned
                if role.accepts_other(column_map.table, column)
            ]
            _assign_role(column_map, name, [columns])


def _assign_fields(fields: Sequence[Field], columns: Sequence[int]) -> Assignment:
    assignment = defaultdict(list)
    for format_field, column in zip(fields, columns, strict=True):
        assignment[format_field.role].append(column)
    return dict(assignment)


def _match_format(
    column_map: ColumnMap, table_format: Format, columns: Sequence[int]
) -> Assignment | None:
    """Return the roles that `table_format` assigns to `columns`, or None if it does not match.

    A declared column must not be a field with another role. A declared role replaces the format's.
    """
    table = column_map.table
    declared_roles = {
        column: role for role, assigned in column_map.roles.items() for column in assigned
    }
    omitted_roles = {role for column, role in declared_roles.items() if column not in columns}
    remaining_fields = [
        format_field
        for format_field in table_format.fields
        if format_field.role not in omitted_roles
    ]
    fields = Format(table_format.name, remaining_fields).expand_fields(len(columns))
    if fields is None:
        return None
    for format_field, column in zip(fields, columns, strict=True):
        if column in declared_roles:
            if format_field.role not in (declared_roles[column], IGNORED):
                return None
        elif not format_field.accepts(table, column):
            return None
    assignment = _assign_fields(fields, columns)
    if table_format.accepts and not table_format.accepts(table, assignment | column_map.roles):
        return None
    return assignment


def _apply_format(column_map: ColumnMap, name: str, assignment: Assignment) -> None:
    unassigned = set(column_map.unassigned)
    for role, columns in assignment.items():
        available = [column for column in columns if column in unassigned]
        if available and role in column_map.schema.roles and role not in column_map.declared_roles:
            column_map.roles[role] = available
    column_map.format_name = name


def _assign_by_declared_format(column_map: ColumnMap, name: str) -> None:
    table = column_map.table
    formats = [*column_map.schema.formats, *column_map.schema.other_formats]
    variants = [table_format for table_format in formats if table_format.name == name]
    if not variants:
        names = ", ".join(dict.fromkeys(table_format.name for table_format in formats))
        raise WorkbenchError(f"{table.source}: format must be one of {names}; got {name!r}")
    for table_format in variants:
        fields = table_format.expand_fields(table.width)
        if fields is not None:
            return _apply_format(column_map, name, _assign_fields(fields, range(table.width)))
    raise WorkbenchError(
        f"{table.source}: the format {name} has {len(variants[0].fields)} columns, but the file "
        f"has {table.width}"
    )


def _assign_by_signature(column_map: ColumnMap) -> None:
    """Apply the one format that matches all columns or, failing that, a subset of them.

    The subsets omit the declared columns, and then those without information: constants and a
    leading row number.
    """
    table = column_map.table
    formats = [*column_map.schema.formats, *column_map.schema.other_formats]

    def get_informative_columns() -> list[int]:
        columns = [
            column
            for column in column_map.unassigned
            if not column_types.is_constant(table, column)
        ]
        return [
            column
            for column in columns
            if column > 0 or not column_types.is_row_number(table, column)
        ]

    column_selectors: list[Callable[[], Sequence[int]]] = [
        lambda: range(table.width),
        lambda: column_map.unassigned,
        get_informative_columns,
    ]
    for select_columns in column_selectors:
        columns = select_columns()
        matches: dict[str, Assignment] = {}
        for table_format in formats:
            assignment = _match_format(column_map, table_format, columns)
            if assignment and assignment not in matches.values():
                matches[table_format.name] = assignment
        if len(matches) > 1:
            descriptions = [f"{name} ({_format_roles(roles)})" for name, roles in matches.items()]
            raise column_map.options.create_error(
                table.source,
                f"the columns match several formats: {' and '.join(descriptions)}",
                [Suggestion("format", name) for name in matches],
            )
        if matches:
            ((name, assignment),) = matches.items()
            return _apply_format(column_map, name, assignment)


def _format_roles(assignment: Assignment) -> str:
    roles = {column: role for role, columns in assignment.items() for column in columns}
    return " ".join(roles[column] or "-" for column in sorted(roles))


def resolve_columns(table: TextTable, schema: Schema, options: TableOptions) -> ColumnMap:
    """Assign the roles of `schema`. Callers check that the roles they need are present."""
    declared = _find_declared_columns(table, schema, options)
    roles = {role: columns for role, columns in declared.items() if columns}
    column_map = ColumnMap(table, schema, options, roles, declared_roles=tuple(declared))
    if options.format:
        _assign_by_declared_format(column_map, options.format)
        return column_map
    if table.header:
        _assign_by_name(column_map)
    has_role_name = table.header and any(map(table.find_columns, schema.header_names))
    if schema.formats and not has_role_name:
        _assign_by_signature(column_map)
    if not column_map.format_name:
        _assign_other_columns(column_map)
    return column_map
