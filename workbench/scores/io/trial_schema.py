"""The roles of the columns of score files, keys and trial lists."""

import re
from dataclasses import replace

from workbench.scores.columns import GENERIC_SCORE_NAMES, INTEGER_ROLES, NAME_TIERS, NAMES
from workbench.scores.io import labels, trial_formats
from workbench.scores.io.trial_formats import FormatBuilder
from workbench.tables import column_types
from workbench.tables.cells import normalise_name
from workbench.tables.options import Suggestion, TableOptions
from workbench.tables.resolver import ColumnMap, ColumnPredicate, Role, Schema, resolve_columns
from workbench.tables.text_table import TextTable
from workbench.utils.suffixes import MEDIA_SUFFIXES

MATRIX_FORMAT = "matrix"
LFW_FORMAT = "lfw-pairs"
SCORE_FORMAT_NAMES = [*(name for name, _ in trial_formats.SCORE_FORMATS), MATRIX_FORMAT]
KEY_FORMAT_NAMES = [
    *(name for name, _ in trial_formats.KEY_FORMATS + trial_formats.LIST_FORMATS),
    LFW_FORMAT,
]
_ROLE_DESCRIPTIONS = {
    "claimed": "claimed subject",
    "model": "enrolment id",
    "probe": "probe id",
    "model_image": "enrolment image id",
    "person": "probe's subject",
    "attack": "attack type",
    "genuine": "label",
    "group": "partition (dev or test)",
    "system": "system name",
    "side": "probe's channel",
    "split": "protocol split",
    "fold": "protocol fold",
    "score": "scores",
    "quality": "quality measure",
}
ROLE_NAMES = [*NAMES, "score", "quality"]
# A name that is also a label, such as "target", or that is short, does not identify a header row.
HEADER_NAMES = {*GENERIC_SCORE_NAMES}.union(*NAMES.values()) - labels.TEXT_LABELS - {"p1", "p2"}
_LABEL_NAME = re.compile(
    r"label|truth|genuine|(?<![a-z])mated|^gt$|^same[\W_]?(speaker|spk|person|subject|id)",
    re.IGNORECASE,
)
_ATTRIBUTE_NAME = re.compile(r"gender|sex|(?<![a-z])age", re.IGNORECASE)
_MAX_CONDITION_COUNT = 100


def _is_id(table: TextTable, column: int) -> bool:
    """Rule out fractional numbers, unless the column is named ``probe``, as no system is.

    Ids may have been saved as floats, such as 5.0.
    """
    return _has_name_in(table, column, ["probe"]) or not column_types.has_fractions(table, column)


def _is_partition(table: TextTable, column: int) -> bool:
    return any(normalise_name(cell) in labels.GROUPS for cell in set(table.sample_cells(column)))


def _is_unsigned_integer(table: TextTable, column: int) -> bool:
    return all(cell.isdigit() for cell in table.sample_cells(column))


def _has_few_levels(table: TextTable, column: int) -> bool:
    limit = min(_MAX_CONDITION_COUNT, len(table) // 4)
    return (
        len(set(table.sample_cells(column))) <= limit
        and len(table.get_text(column).categories) <= limit
    )


def _is_snr(table: TextTable, column: int) -> bool:
    is_numeric = table.is_numeric(column) or "clean" in table.sample_cells(column)
    return is_numeric and _has_few_levels(table, column)


def _is_condition_name(table: TextTable, column: int) -> bool:
    cells = table.sample_cells(column)
    is_text = not table.is_numeric(column) or "clean" in cells
    return is_text and _has_few_levels(table, column)


def _is_image_condition(table: TextTable, column: int) -> bool:
    has_file_names = table.sample_cells(column)[0].lower().endswith(tuple(MEDIA_SUFFIXES))
    return not has_file_names and _is_condition_name(table, column)


_PREDICATES_BY_ROLE: dict[str, ColumnPredicate] = {
    "group": _is_partition,
    "snr_db": _is_snr,
    "noise": _is_condition_name,
    "image": _is_image_condition,
    "side": column_types.accept_any_column,
    "condition": column_types.accept_any_column,
} | dict.fromkeys(INTEGER_ROLES, _is_unsigned_integer)


def _has_name_in(table: TextTable, column: int, names: list[str]) -> bool:
    return normalise_name(table.get_column_name(column)) in map(normalise_name, names)


def has_definite_label_name(table: TextTable, column: int) -> bool:
    """Return whether the header name means ground truth, unlike ``decision`` or ``match``."""
    name = table.get_column_name(column)
    names = [*NAME_TIERS["genuine"][0], "class", "key", "type", "y"]
    return _has_name_in(table, column, names) or bool(_LABEL_NAME.search(name))


def _build_roles(builder: FormatBuilder) -> dict[str, Role]:
    def is_label(table: TextTable, column: int) -> bool:
        if not builder.is_label(table, column):
            return False
        is_constant = column_types.is_constant(table, column)
        return not is_constant or _has_name_in(table, column, NAME_TIERS["genuine"][0])

    def is_label_under_other_name(table: TextTable, column: int) -> bool:
        name = table.get_column_name(column)
        has_label_name = _LABEL_NAME.search(name) and not _ATTRIBUTE_NAME.search(name)
        is_declared = has_label_name or (table.header and labels.has_explicit_labels(table, column))
        return bool(is_declared) and is_label(table, column)

    roles = {
        name: Role(
            _ROLE_DESCRIPTIONS.get(name, "condition"), tiers, _PREDICATES_BY_ROLE.get(name, _is_id)
        )
        for name, tiers in NAME_TIERS.items()
    }
    roles["attack"] = replace(roles["attack"], is_multiple=True)
    roles["genuine"] = replace(
        roles["genuine"],
        accepts=is_label,
        accepts_other=is_label_under_other_name,
        is_multiple=True,
    )
    measures = {
        name: Role(_ROLE_DESCRIPTIONS[name], is_multiple=True) for name in ("score", "quality")
    }
    return roles | measures


def _build_schema(label_map: labels.LabelMap, *, is_key: bool, is_array: bool) -> Schema:
    builder = FormatBuilder(label_map, requires_float_scores=is_key)
    if is_key:
        formats = trial_formats.KEY_FORMATS + trial_formats.LIST_FORMATS
        other_formats = trial_formats.SCORE_FORMATS
    else:
        formats = trial_formats.ARRAY_FORMATS if is_array else trial_formats.SCORE_FORMATS
        other_formats = [] if is_array else trial_formats.KEY_FORMATS
    return Schema(
        roles=_build_roles(builder),
        formats=builder.build_formats(formats),
        other_formats=builder.build_formats(other_formats),
    )


def _resolve_plain_model_column(column_map: ColumnMap) -> None:
    """Handle a column named just ``model`` beside another enrolment id: it may name the system."""
    table = column_map.table
    model = column_map.get_column("model")
    if (
        model is None
        or "model" in column_map.declared_roles
        or not _has_name_in(table, model, ["model"])
    ):
        return
    names = [name for tier in NAME_TIERS["model"][1:3] for name in tier]
    id_columns = [column for column in column_map.unassigned if _has_name_in(table, column, names)]
    if len(id_columns) == 1 and column_types.is_constant(table, model):
        column_map.roles["model"] = id_columns
    elif id_columns:
        name = table.get_column_name(model)
        raise column_map.options.create_error(
            table.source,
            f"beside {column_map.format_column_names(id_columns)}, {name} may be the system or "
            "the enrolment id",
            [
                Suggestion(
                    "columns", {"system": name, "model": table.get_column_name(id_columns[0])}
                ),
                Suggestion("columns", {"model": name}),
            ],
        )


def resolve_trial_columns(
    table: TextTable,
    options: TableOptions,
    label_map: labels.LabelMap,
    *,
    is_key: bool,
    is_array: bool,
) -> ColumnMap:
    """Assign the roles of a score file, key or trial list, except for systems and qualities."""
    schema = _build_schema(label_map, is_key=is_key, is_array=is_array)
    column_map = resolve_columns(table, schema, options)
    roles = column_map.roles

    # ASVspoof's only subject column, spk, is the claimed speaker.
    person = column_map.get_column("person")
    has_claim = {"claimed", "model"} & set(roles) or "person" in column_map.declared_roles
    if person is not None and not has_claim and _has_name_in(table, person, ["spk", "spk_id"]):
        roles["claimed"] = roles.pop("person")

    _resolve_plain_model_column(column_map)

    # A label column with unrecognised values is reported when it is read, not ignored.
    if "genuine" not in {*roles, *column_map.declared_roles} and table.header:
        names = NAME_TIERS["genuine"][0]
        columns = [column for column in column_map.unassigned if _has_name_in(table, column, names)]
        if columns:
            roles["genuine"] = columns[:1]
    return column_map
