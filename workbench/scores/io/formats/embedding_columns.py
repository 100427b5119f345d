"""Select the id and the dimensions among the columns of a table of embeddings.

The dimensions are one sequence of numbered columns, one list column, or all numeric columns of a
headerless table.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from workbench.errors import WorkbenchError
from workbench.scores.columns import NAMES
from workbench.tables import column_types
from workbench.tables.cells import is_number
from workbench.tables.options import Suggestion, TableOptions
from workbench.tables.resolver import (
    Assignment,
    ColumnMap,
    Field,
    Format,
    Role,
    Schema,
    resolve_columns,
)
from workbench.tables.text_table import TextTable

_PATH_NAMES = [
    f"{stem}{ending}"
    for stem in ("file", "image", "img", "wav", "audio")
    for ending in ("", "s", "_path", "_name")
]
_ID_NAME_TIERS = [
    ["id", "ids", "key", "keys", "utt", "utts", "utt_id", "utterance", "utterance_id", "sample_id"],
    ["path", "paths", "filenames", *_PATH_NAMES],
    NAMES["probe"],
    ["name", "names"],
]
LIST_PLACEHOLDER = "[]"  # represents an array in a `TextTable`
_LIST_SYNTAX = re.compile(r"\b[a-z_][\w.]*(\(|=[^,)]*)|[][(),;]")
_NUMBERED_NAME = re.compile(r"(.*?)(\d+)\]?")
_GEOMETRY_NAME = re.compile(
    r"box|landmark|lmk|keypoint|kps?(?![a-z])|pose|location|rect|area|^unnamed", re.I
)


def _is_id(table: TextTable, column: int) -> bool:
    return not column_types.is_float(table, column)


def _is_text_id(table: TextTable, column: int) -> bool:
    return column_types.is_text(table, column) and not is_list_column(table, column)


def _find_nonzero_integer_columns(table: TextTable, columns: Sequence[int]) -> list[int]:
    """Return the integer columns, except those of zeros, which are unused dimensions."""
    integer_columns = [
        column for column in columns if column_types.has_integer_values(table, column)
    ]
    return [column for column in integer_columns if table.parse_numbers(column).any()]


def _has_uniform_dimensions(table: TextTable, assignment: Assignment) -> bool:
    """Rule out integer columns, which may be classes, unless all beside a text id are integers."""
    columns = assignment["vector"]
    has_text_id = "id" in assignment and not table.is_numeric(assignment["id"][0])
    is_quantised = has_text_id and all(
        column_types.has_integer_values(table, column) for column in columns
    )
    return len(columns) > 1 and (is_quantised or not _find_nonzero_integer_columns(table, columns))


def _is_headerless_number(table: TextTable, column: int) -> bool:
    return not table.header and table.is_numeric(column)


def _is_leading_id(table: TextTable, column: int) -> bool:
    is_zero = table.is_numeric(column) and len(table) > 1 and not table.parse_numbers(column).any()
    return _is_id(table, column) and not is_zero


_DIMENSIONS = Field("vector", _is_headerless_number, is_repeated=True)
SCHEMA = Schema(
    roles={
        "id": Role("embedding id", _ID_NAME_TIERS, _is_id),
        "vector": Role("embedding dimensions", is_multiple=True),
    },
    formats=[
        Format("vector", [_DIMENSIONS], _has_uniform_dimensions),
        Format("id-vector", [Field("id", _is_leading_id), _DIMENSIONS], _has_uniform_dimensions),
        Format("vector-id", [_DIMENSIONS, Field("id", _is_text_id)], _has_uniform_dimensions),
    ],
)
ID_LIST_SCHEMA = Schema(
    {"id": Role("embedding id", _ID_NAME_TIERS, column_types.is_unique, column_types.is_unique)}
)


def split_list(cell: str) -> list[str]:
    """Split text such as ``[0.1, 0.2]``, ``tensor([0.1, 0.2])`` or ``0.1 0.2`` into its items."""
    return _LIST_SYNTAX.sub(" ", cell).split()


def is_list_column(table: TextTable, column: int) -> bool:
    """Return whether the cells are lists of numbers, which may have been abbreviated by dots."""

    def is_list(cell: str) -> bool:
        items = split_list(cell[:200])[:3]
        has_numbers = len(items) > 1 and all(is_number(item) or item == "nan" for item in items)
        return cell == LIST_PLACEHOLDER or has_numbers

    cells = [cell for cell in table.sample_cells(column) if cell]
    return bool(cells) and all(map(is_list, cells))


def _group_numbered_columns(
    table: TextTable, columns: Collection[int]
) -> dict[str, dict[int, int]]:
    """Group numeric columns named like ``emb_0`` by prefix, each as a map from number to column."""
    groups: dict[str, dict[int, int]] = defaultdict(dict)
    for column in columns:
        match = _NUMBERED_NAME.fullmatch(table.header[column]) if table.header else None
        if match and table.is_numeric(column):
            if int(match[2]) in groups[match[1].lower()]:
                raise WorkbenchError(f"{table.source}: two columns are named {match[0]!r}")
            groups[match[1].lower()][int(match[2])] = column
    return {
        prefix: dict(sorted(group.items())) for prefix, group in groups.items() if len(group) > 1
    }


def _expand_selector(table: TextTable, selector: str) -> list[str]:
    """Expand ``prefix*`` or ``first:last`` to column names."""
    if selector.endswith("*"):
        group = _group_numbered_columns(table, range(table.width)).get(selector[:-1].lower(), {})
        return [table.get_column_name(column) for column in group.values()] or [selector]
    first, colon, last = selector.partition(":")
    if not colon or selector in table.header:
        return [selector]
    columns = range(table.require_column(first), table.require_column(last) + 1)
    return [table.get_column_name(column) for column in columns]


def _expand_vector_option(
    table: TextTable, columns: Mapping[str, Sequence[str]]
) -> dict[str, Sequence[str]]:
    """Return the `columns` option with the selectors of the role ``vector`` expanded."""
    expanded = dict(columns)
    if "vector" in columns:
        expanded["vector"] = [
            name for selector in columns["vector"] for name in _expand_selector(table, selector)
        ]
    return expanded


def _find_vector_candidates(column_map: ColumnMap) -> dict[str, list[int]]:
    """Return each possible set of dimensions under its selector."""
    table = column_map.table
    columns = column_map.unassigned
    candidates = {
        str(column_map.get_reference(column)): [column]
        for column in columns
        if not table.is_numeric(column) and is_list_column(table, column)
    }
    groups = _group_numbered_columns(table, columns)
    if (
        "x" in groups and "y" in groups and len(groups["x"]) == len(groups["y"])
    ):  # image coordinates
        groups = {
            prefix: group for prefix, group in groups.items() if prefix not in ("x", "y", "z")
        }
    candidates |= {f"{prefix}*": list(group.values()) for prefix, group in groups.items()}
    return {name: group for name, group in candidates.items() if not _GEOMETRY_NAME.search(name)}


def _check_consecutive_numbers(table: TextTable, selector: str, columns: list[int]) -> None:
    numbers = list(_group_numbered_columns(table, columns).get(selector[:-1], ()))
    missing = set(range(min(numbers), max(numbers))) - set(numbers) if numbers else ()
    if missing:
        raise WorkbenchError(
            f"{table.source}: the numbered columns {selector} have no numeric column {min(missing)}"
        )


def _create_no_dimensions_error(
    column_map: ColumnMap, integer_columns: Sequence[int] = ()
) -> WorkbenchError:
    table = column_map.table
    numeric_columns = [column for column in column_map.unassigned if table.is_numeric(column)]
    float_columns = [
        column for column in numeric_columns if not column_types.has_integer_values(table, column)
    ]
    if len(numeric_columns) < 2:
        return WorkbenchError(
            f"{table.source}: expected at least two numeric columns of dimensions, got "
            f"{len(numeric_columns)}"
        )
    reason = "expected numbered columns, such as emb_0 and emb_1, or a list column"
    if integer_columns or not table.header:
        ambiguous_columns = integer_columns or [
            column for column in range(table.width) if column not in float_columns
        ]
        reason = (
            f"{column_map.format_column_names(ambiguous_columns)} may be ids, classes or dimensions"
        )
    ranges = [
        f"{column_map.get_reference(columns[0])}:{column_map.get_reference(columns[-1])}"
        for columns in (float_columns, numeric_columns)
        if len(columns) > 1
    ]
    suggestions = [
        Suggestion("columns", {"vector": selector}) for selector in dict.fromkeys(ranges)
    ]
    return column_map.options.create_error(table.source, reason, suggestions)


def _select_dimensions(column_map: ColumnMap) -> None:
    candidates = _find_vector_candidates(column_map)
    if not candidates:
        raise _create_no_dimensions_error(column_map)
    if len(candidates) > 1:
        raise column_map.options.create_error(
            column_map.table.source,
            f"each of {', '.join(candidates)} could be the embedding",
            [Suggestion("columns", {"vector": selector}) for selector in candidates],
        )
    ((selector, columns),) = candidates.items()
    _check_consecutive_numbers(column_map.table, selector, columns)
    if selector == "*" and len(column_map.table) >= column_types.MIN_ROW_COUNT:
        # pandas numbers any unnamed columns, so these names declare nothing.
        integer_columns = _find_nonzero_integer_columns(column_map.table, columns)
        is_mixed = 0 < len(integer_columns) < len(columns)
        if is_mixed and any(
            column_types.has_fractions(column_map.table, column) for column in columns
        ):
            raise _create_no_dimensions_error(column_map, integer_columns)
    column_map.roles["vector"] = columns


def _select_id(column_map: ColumnMap) -> None:
    """Use the index column, or else the one column of text, or else the one of integers."""
    table = column_map.table
    columns = [column for column in column_map.unassigned if _is_id(table, column)]
    text_columns = [column for column in columns if _is_text_id(table, column)]
    index_columns = [column for column in text_columns if table.header and not table.header[column]]
    integer_columns = [column for column in columns if table.is_numeric(column)]
    non_index_columns = [
        column for column in integer_columns if not column_types.is_named_row_index(table, column)
    ]
    candidates = index_columns or text_columns or non_index_columns or integer_columns
    if len(candidates) > 1:
        reason = f"each of {column_map.format_column_names(candidates)} could be the embedding id"
        raise column_map.create_choice_error("id", reason, candidates)
    if candidates:
        column_map.roles["id"] = candidates


def _check_id_is_unambiguous(column_map: ColumnMap) -> None:
    """Raise an error if the id may number rows or subjects, beside a column of distinct text."""
    table = column_map.table
    column = column_map.roles["id"][0]
    if not table.is_numeric(column) and column_types.is_unique(table, column):
        return
    text_columns = [other for other in column_map.unassigned if _is_text_id(table, other)]
    candidates = [
        *(other for other in text_columns if column_types.is_unique(table, other)),
        column,
    ]
    if len(candidates) > 1:
        reason = f"each of {column_map.format_column_names(candidates)} could be the embedding id"
        raise column_map.create_choice_error("id", reason, candidates)


def resolve_embedding_columns(
    table: TextTable, options: TableOptions, *, needs_ids: bool
) -> ColumnMap:
    """Assign the role ``vector``, and ``id`` if the table has it and the caller `needs_ids`."""
    options = replace(
        options,
        columns=_expand_vector_option(table, options.columns),
        shared_columns=_expand_vector_option(table, options.shared_columns),
    )
    schema = SCHEMA
    if not needs_ids:
        schema = replace(SCHEMA, roles={**SCHEMA.roles, "id": Role("embedding id")})
    column_map = resolve_columns(table, schema, options)
    if "vector" not in column_map.roles:
        _select_dimensions(column_map)
    if needs_ids and "id" not in {*column_map.roles, *column_map.declared_roles}:
        _select_id(column_map)
    elif needs_ids and table.header and "id" not in column_map.declared_roles:
        _check_id_is_unambiguous(column_map)
    return column_map
