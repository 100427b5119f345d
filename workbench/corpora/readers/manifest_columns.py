"""The roles of a manifest's columns."""

from dataclasses import replace
from pathlib import Path

from workbench.tables import column_types
from workbench.tables.cells import normalise_name
from workbench.tables.options import ColumnsOption, ReadOptions
from workbench.tables.resolver import ColumnMap, Field, Format, Role, Schema, resolve_columns
from workbench.tables.sources import open_table
from workbench.tables.text_table import TextTable
from workbench.utils.suffixes import MEDIA_SUFFIXES

TIME_UNITS = {
    "s": "s",
    "sec": "s",
    "seconds": "s",
    "ms": "ms",
    "sample": "samples",
    "samples": "samples",
}
_SUBJECT_COLUMN_NAMES = ("speaker", "subject", "client", "identity", "spk")
_MEDIA_NAMES = (
    *("audio", "sound", "speech", "voice", "wav", "video"),
    *("image", "picture", "photo", "face"),
)
_CLASS_LABELS = {"bonafide", "spoof", "genuine", "real", "fake", "live", "attack"}
_FILE_COLUMN_NAMES = [
    *("file", "path", "file_name", "file_path", "recording", "frames"),
    *(f"{name}{suffix}" for name in _MEDIA_NAMES for suffix in ("", "_file", "_path")),
]


def _make_time_column_names(*prefixes: str) -> list[list[str]]:
    """Return one tier of names per suffix, so that a column with a unit takes precedence."""
    return [[f"{prefix}_{suffix}" for prefix in prefixes] for suffix in (*TIME_UNITS, "time", "")]


def is_media_path_column(table: TextTable, column: int) -> bool:
    suffixes = tuple(MEDIA_SUFFIXES)
    return not table.header and all(
        cell.lower().endswith(suffixes) for cell in table.sample_cells(column)
    )


def _is_subject_column(table: TextTable, column: int) -> bool:
    return not is_media_path_column(table, column) and not column_types.is_float(table, column)


def _can_hold_subject_ids(table: TextTable, column: int) -> bool:
    """Rule out class labels, such as ``bonafide`` and ``spoof``."""
    return not set(map(normalise_name, table.sample_cells(column))) <= _CLASS_LABELS


def _can_hold_paths(table: TextTable, column: int) -> bool:
    """Rule out numbers, such as a count of frames."""
    return not table.is_numeric(column)


_FILE_FIELD = Field("file", is_media_path_column)
_PERSON_FIELD = Field("person", _is_subject_column)
SCHEMA = Schema(
    roles={
        "person": Role(
            "subject id",
            [
                ["person"],
                _SUBJECT_COLUMN_NAMES,
                [f"{name}_id" for name in ("person", *_SUBJECT_COLUMN_NAMES)],
                [f"{name}_name" for name in ("person", *_SUBJECT_COLUMN_NAMES)],
                ["label", "name"],
            ],
            _can_hold_subject_ids,
        ),
        "file": Role("media file", [_FILE_COLUMN_NAMES], _can_hold_paths, is_multiple=True),
        "session": Role("session", [["session"], ["session_id"]]),
        "sample": Role("sample id", [["sample", "utterance"], ["sample_id", "utterance_id"]]),
        "sex": Role("sex", [["sex"], ["gender"]]),
        "text": Role("transcript", [["text"], ["transcript"], ["phrase"]]),
        "start": Role("start time", _make_time_column_names("start", "begin")),
        "stop": Role("stop time", _make_time_column_names("stop", "end"), TextTable.is_numeric),
    },
    formats=[
        Format("person-file", [_PERSON_FIELD, _FILE_FIELD]),
        Format("file-person", [_FILE_FIELD, _PERSON_FIELD]),
    ],
)


def read_manifest_columns(
    path: Path, *, columns: ColumnsOption, format: str | None, header: bool | None
) -> ColumnMap:
    """Open a manifest and assign its roles, of which ``person`` and ``file`` are required."""
    read_options = ReadOptions.from_arguments(
        columns,
        format,
        header,
        sources=[path],
        role_names=list(SCHEMA.roles),
        format_names=SCHEMA.format_names,
    )
    options = read_options.get_table_options(
        path, SCHEMA.format_names, required_roles=SCHEMA.roles, is_main_input=True
    )
    options = replace(options, has_command_line=False)
    column_map = resolve_columns(open_table(path, SCHEMA.header_names, options), SCHEMA, options)
    if not {"start", "stop"} <= set(column_map.roles):
        column_map.roles.pop("start", None)
        column_map.roles.pop("stop", None)
    column_map.require_column("person")
    column_map.require_column("file")
    return column_map
