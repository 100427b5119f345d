"""Read the id, subject, session and sex of each recording from a corpus or a label table."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from workbench.corpora.corpus import Corpus
from workbench.corpora.readers import manifest, manifest_columns
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.scores.io import metadata
from workbench.scores.table import TrialTable
from workbench.tables import column_types
from workbench.tables.cells import normalise_name
from workbench.tables.ids import map_to_common_spelling
from workbench.tables.options import ReadOptions
from workbench.tables.resolver import ColumnMap, Field, Format, Schema, resolve_columns
from workbench.tables.sources import TableSource, open_table
from workbench.tables.text_table import TextTable

_COLUMNS = ["sample", "person", "session", "sex"]
_MANIFEST_SCHEMA = manifest_columns.SCHEMA
_SEX_NAMES = ("sex", "gender")


def _has_repeated_values(table: TextTable, column: int) -> bool:
    return not column_types.is_unique(table, column)


def _has_sample_ids(table: TextTable, column: int) -> bool:
    """Rule out media paths, which the manifest's formats match."""
    is_path = manifest_columns.is_media_path_column(table, column)
    return not is_path and column_types.is_unique(table, column)


def _build_schema() -> Schema:
    """Return a manifest's schema, extended to tables that have ids instead of files."""
    sample_role = _MANIFEST_SCHEMA.roles["sample"]
    sample_names = [*sample_role.names, ["utt", "utt_id"], ["id", "key"]]
    roles = {**_MANIFEST_SCHEMA.roles, "sample": replace(sample_role, names=sample_names)}
    fields = [Field("sample", _has_sample_ids), Field("person", _has_repeated_values)]
    return Schema(roles, [*_MANIFEST_SCHEMA.formats, Format("utt2spk", fields)])


SCHEMA = _build_schema()


@dataclass(frozen=True)
class Recordings:
    """A table with the columns sample, person, session and sex, which is "f", "m" or empty."""

    source_name: str
    table: pd.DataFrame


def list_corpus_recordings(corpus: Corpus) -> Recordings:
    rows = [(sample.id, sample.person, sample.session, sample.sex) for sample in corpus.samples]
    return Recordings(corpus.name, pd.DataFrame(rows, columns=_COLUMNS))


def resolve_label_columns(source: TableSource, read_options: ReadOptions) -> ColumnMap:
    options = read_options.get_table_options(
        source, SCHEMA.format_names, required_roles=SCHEMA.roles, is_main_input=True
    )
    return resolve_columns(open_table(source, SCHEMA.header_names, options), SCHEMA, options)


def has_existing_files(column_map: ColumnMap, root: Path) -> bool:
    """Return whether the table is a manifest: whether its paths name files, relative to `root`."""
    resolve_path = manifest.make_path_resolver(root)
    cells = [
        cell
        for column in column_map.roles.get("file", ())
        for cell in column_map.table.sample_cells(column)
    ]
    return any(resolve_path(cell).exists() for cell in cells if cell)


def _read_required_text(table: TextTable, column: int) -> pd.Series:
    values = table.get_text(column)
    if values.isna().any():
        reason = f"{table.get_column_name(column)} is empty; expected a value in every row"
        raise table.create_row_error(int(values.isna().argmax()), reason)
    return pd.Series(values).astype(str)


def _read_labels(table: TextTable, column: int) -> pd.Series:
    """Read subjects or sessions in one spelling each, whatever the order of the rows."""
    values = _read_required_text(table, column)
    labels = values.map(map_to_common_spelling(values.sort_values().tolist()))
    if (is_respelled := labels != values).any():
        row = int(is_respelled.argmax())
        message = f"{table.locate_row(row)}: {values[row]!r} is read as {labels[row]!r}"
        warnings.warn(message, WorkbenchWarning, stacklevel=1)
    return labels


def _parse_sexes(values: pd.Series) -> pd.Series:
    return values.astype("string").fillna("").map(manifest.parse_sex)


def read_table_recordings(column_map: ColumnMap) -> Recordings:
    """Read one recording per row. Without a sample column, the ids are the paths as written."""
    table = column_map.table
    id_role = "sample" if "sample" in column_map.roles or "file" not in column_map.roles else "file"
    frame = pd.DataFrame(
        {
            "person": _read_labels(table, column_map.require_column("person")),
            "sample": _read_required_text(table, column_map.require_column(id_role)),
            "session": "1",
            "sex": "",
        }
    )
    if (session_column := column_map.get_column("session")) is not None:
        frame["session"] = _read_labels(table, session_column)
    if (sex_column := column_map.get_column("sex")) is not None:
        frame["sex"] = _parse_sexes(pd.Series(table.get_text(sex_column)))

    frame = frame.drop_duplicates()
    conflicting_ids = frame["sample"][frame["sample"].duplicated()]
    if len(conflicting_ids):
        raise table.create_row_error(
            conflicting_ids.index[0],
            f"sample {conflicting_ids.iloc[0]!r} is listed again with another subject, session "
            "or sex",
        )
    return Recordings(table.source, frame[_COLUMNS])


def assign_sexes(recordings: Recordings, people: TableSource, options: ReadOptions) -> Recordings:
    """Replace the sexes with those in `people`, a table of subject metadata."""
    subjects = pd.DataFrame({"claimed": recordings.table["person"].unique()})
    attributes = metadata.add_metadata(TrialTable(subjects, ()), people, options).table
    attributes = attributes.set_index("claimed")
    sex_columns = [name for name in attributes if normalise_name(name) in _SEX_NAMES]
    if len(sex_columns) != 1:
        raise WorkbenchError(
            "people must have one column named sex or gender, got the attributes "
            f"{list(attributes)}"
        )
    sexes = recordings.table["person"].map(_parse_sexes(attributes[sex_columns[0]]))
    return replace(recordings, table=recordings.table.assign(sex=sexes))
