"""Join a table of subject metadata, such as gender and nationality, to trials."""

import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import WorkbenchError
from workbench.scores.io.subjects import SUBJECT_PATTERNS, WHOLE_ID, extract_subjects
from workbench.scores.table import RESERVED_COLUMNS, TrialTable
from workbench.tables import column_types
from workbench.tables.cells import normalise_name
from workbench.tables.header import SAMPLE_ROW_COUNT
from workbench.tables.ids import (
    Ids,
    map_to_common_spelling,
    match_ids,
    normalise_ids,
    remove_suffixes,
    to_arrow_strings,
)
from workbench.tables.options import ReadOptions, TableOptions
from workbench.tables.reading import read_lines
from workbench.tables.resolver import ColumnMap, Role, Schema, resolve_columns
from workbench.tables.sources import TableSource, is_text_file, open_table
from workbench.tables.text_table import TextTable

_SUBJECT_STEMS = ("person", "subject", "speaker", "spk", "client", "identity", "reader")
_SUBJECT_NAMES = [*_SUBJECT_STEMS, *(f"{stem}_id" for stem in _SUBJECT_STEMS)]
_ATTRIBUTE_NAMES = ("gender", "sex", "nationality", "age", "accent", "height", "weight", "year")
_HEADER_NAMES = [*_SUBJECT_NAMES, *_ATTRIBUTE_NAMES, "id", "name"]
SCHEMA = Schema({"subject": Role("subject id", [_SUBJECT_NAMES])})


@dataclass(frozen=True)
class _RaggedFormat:
    """A table with a fixed header, whose last column may be absent or contain the separator."""

    header: list[str]
    separator: str | None
    header_separator: str | None = None

    def split_line(self, line: str) -> list[str]:
        cells = [cell.strip() for cell in line.split(self.separator, len(self.header) - 1)]
        return cells + [""] * (len(self.header) - len(cells))

    def is_header(self, line: str) -> bool:
        names = map(normalise_name, line.split(self.header_separator)[: len(self.header)])
        return list(names) == list(map(normalise_name, self.header))


_RAGGED_FORMATS = {
    "librispeech": _RaggedFormat(["ID", "SEX", "SUBSET", "MINUTES", "NAME"], "|", "|"),
    "libritts": _RaggedFormat(["READER", "GENDER", "SUBSET", "NAME"], "\t"),
    "vctk": _RaggedFormat(["ID", "AGE", "GENDER", "ACCENTS", "REGION"], None),
}
FORMAT_NAMES = list(_RAGGED_FORMATS)


def _read_ragged_table(path: Path, format_name: str | None) -> TextTable | None:
    """Read a file in one of `_RAGGED_FORMATS`, or return None if it has none of their headers."""
    first_lines = list(islice(read_lines(path), SAMPLE_ROW_COUNT))
    for name, ragged_format in _RAGGED_FORMATS.items():
        header_lines = [
            line_number for line_number, line in first_lines if ragged_format.is_header(line)
        ]
        if name != format_name and (format_name or not header_lines):
            continue
        header_line = header_lines[0] if header_lines else 0
        if ragged_format.separator is None and "\t" in dict(first_lines).get(header_line, ""):
            continue  # saved again as an ordinary table
        rows = {
            line_number: ragged_format.split_line(line)
            for line_number, line in read_lines(path)
            if line_number > header_line and not line.startswith(";")
        }
        if not rows:
            raise WorkbenchError(f"{path}: the table has no rows")
        columns = [pa.chunked_array([cells]) for cells in zip(*rows.values(), strict=True)]
        return TextTable(
            str(path), ragged_format.header, columns, recorded_line_numbers=np.array(list(rows))
        )
    return None


def _get_normalised_ids(ids: Ids) -> set[str]:
    return set(normalise_ids(to_arrow_strings(ids)).to_pylist())


class _SubjectIndex:
    """The ids under which the claimed subjects of a table may be listed."""

    def __init__(self, claimed: pd.Categorical) -> None:
        self.ids = to_arrow_strings(claimed.remove_unused_categories().categories)
        has_directory = pc.any(pc.match_substring_regex(self.ids, r"[/\\]")).as_py()
        self._are_paths = has_directory or not remove_suffixes(self.ids).equals(self.ids)
        self._subject_id_cache: dict[str, set[str]] = {}

    def get_subject_ids(self, pattern: str) -> set[str]:
        """Return the normalised subject ids that `pattern` extracts.

        There are none if it would merge subjects. Only ids that are file paths may share one.
        """
        if pattern not in self._subject_id_cache:
            subjects = extract_subjects(self.ids, pattern).drop_null()
            normalised_ids = _get_normalised_ids(subjects)
            is_one_to_one = len(subjects.unique()) == len(subjects)
            is_valid = is_one_to_one or (self._are_paths and len(normalised_ids) > 1)
            self._subject_id_cache[pattern] = normalised_ids if is_valid else set()
        return self._subject_id_cache[pattern]


def _open_metadata(
    source: TableSource, options: TableOptions, subjects: _SubjectIndex
) -> TextTable:
    if is_text_file(source):
        table = _read_ragged_table(Path(str(source)).expanduser(), options.format)
        if table is not None:
            # VCTK 0.80 lists the speaker of the directory p225 as 225.
            prefixed_ids = [f"p{cell}" for cell in table.columns[0].to_pylist()]
            if subjects.get_subject_ids(WHOLE_ID) & _get_normalised_ids(prefixed_ids):
                return replace(
                    table, columns=[pa.chunked_array([prefixed_ids]), *table.columns[1:]]
                )
            return table
    table = open_table(source, _HEADER_NAMES, options)
    if table.header or options.header is False:
        return table
    kaldi_name = re.fullmatch(r"spk2(\w+)", Path(table.source).name)
    if kaldi_name:
        return replace(table, header=["speaker", kaldi_name[1], *[""] * (table.width - 2)])
    # A first row that lists no subject of the trials gives the same values read either way.
    first_row = _get_normalised_ids([str(cells[0]) for cells in table.columns])
    if any(subjects.get_subject_ids(pattern) & first_row for pattern in SUBJECT_PATTERNS):
        return table
    return open_table(source, _HEADER_NAMES, replace(options, header=True))


def _may_contain_ids(table: TextTable, column: int) -> bool:
    """Rule out attributes by name, a row index, and measurements."""
    return not (
        normalise_name(table.get_column_name(column)) in _ATTRIBUTE_NAMES
        or column_types.is_named_row_index(table, column)
        or column_types.has_fractions(table, column)
    )


def _build_schema(table: TextTable, match_counts: list[int]) -> Schema:
    """Return `SCHEMA` with tests that use the number of subjects that each column lists."""
    candidates = [
        column
        for column in range(table.width)
        if match_counts[column] and _may_contain_ids(table, column)
    ]
    highest_count = max((match_counts[column] for column in candidates), default=0)

    def may_be_key(table: TextTable, column: int) -> bool:
        # A numeric attribute repeats its values, and equals a few numeric ids by chance.
        is_chance = 2 * match_counts[column] < highest_count
        return column in candidates and (not is_chance or column_types.is_unique(table, column))

    role = replace(
        SCHEMA.roles["subject"],
        accepts=lambda _, column: match_counts[column] > 0,
        accepts_other=may_be_key,
    )
    return Schema({"subject": role})


def _resolve_subject_column(
    table: TextTable, options: TableOptions, subjects: _SubjectIndex
) -> tuple[ColumnMap, str]:
    """Find the column of subject ids, and the pattern that extracts them from the trials' ids."""
    options = replace(options, format=None)
    ids_by_column = [
        _get_normalised_ids(table.get_text(column).categories) for column in range(table.width)
    ]
    for pattern in SUBJECT_PATTERNS:
        match_counts = [
            len(subjects.get_subject_ids(pattern) & column_ids) for column_ids in ids_by_column
        ]
        column_map = resolve_columns(table, _build_schema(table, match_counts), options)
        column = column_map.get_column("subject")
        if column is not None and match_counts[column]:
            return column_map, pattern
    reason = f"no id column lists the subjects of the trials, such as {subjects.ids[0].as_py()!r}"
    candidates = [
        column
        for column in range(table.width)
        if subjects.get_subject_ids(WHOLE_ID) & ids_by_column[column]
    ]
    if candidates and "subject" not in options.columns:
        raise column_map.create_choice_error("subject", reason, candidates)
    raise WorkbenchError(f"{table.source}: {reason}; {table.describe_header()}")


def _match_rows(
    sides: dict[str, pd.Categorical], pattern: str, metadata_ids: pd.Categorical, source: str
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Return each side's metadata row per trial or -1, and a note on any normalisation."""
    extracted = {
        prefix: extract_subjects(to_arrow_strings(values.categories), pattern).to_pandas()
        for prefix, values in sides.items()
    }
    requested = pd.Index(pd.concat(extracted.values()).dropna().unique())
    match = match_ids(requested, metadata_ids.categories, are_paths=False)
    if match.conflict:
        raise WorkbenchError(f"{source}: the subject ids cannot be matched: {match.conflict}")
    row_by_code = np.full(len(metadata_ids.categories) + 1, -1)
    row_by_code[metadata_ids.codes] = np.arange(len(metadata_ids))
    row_by_code[-1] = -1
    subject_rows = np.append(row_by_code[match.indices], -1)
    rows = {
        prefix: np.append(subject_rows[requested.get_indexer(extracted[prefix])], -1)[values.codes]
        for prefix, values in sides.items()
    }
    return rows, [f"{source}: {match.note}"] if match.note else []


def _read_attribute(table: TextTable, column: int, metadata_ids: pd.Categorical) -> pd.Categorical:
    """Read a column in one spelling per value. A subject listed twice must have the same value."""
    cells = table.get_text(column)
    spellings = map_to_common_spelling(cells.dropna().tolist())
    values = pd.Categorical([spellings.get(cell) for cell in cells])
    first_codes = pd.Series(values.codes).groupby(metadata_ids.codes).transform("first").to_numpy()
    is_different = (values.codes != first_codes) & ~metadata_ids.isna()
    if is_different.any():
        row = int(is_different.argmax())
        reason = f"{metadata_ids[row]} is listed again with another {table.get_column_name(column)}"
        raise table.create_row_error(row, reason)
    return values


def _find_available_column_name(
    name: str, values: dict[str, pd.Categorical], existing: dict[str, pd.Series]
) -> str:
    """Return a name under which the attribute's `values`, by prefix, overwrite nothing.

    If an existing column has the same values and, ignoring case, the same name, its name is used.
    """
    name_by_key = {normalise_name(existing_name): existing_name for existing_name in existing}

    def is_available(prefix: str, candidate: str) -> bool:
        existing_name = name_by_key.get(normalise_name(prefix + candidate))
        if prefix + candidate in RESERVED_COLUMNS or existing_name in RESERVED_COLUMNS:
            return False
        if existing_name is None:
            return True
        existing_values = existing[existing_name].astype(str).reset_index(drop=True)
        return pd.Series(values[prefix]).astype(str).equals(existing_values)

    while not all(is_available(prefix, name) for prefix in values):
        name = f"{name} column"
    return name_by_key.get(normalise_name(name), name)


def add_metadata[Trials: TrialTable](
    trials: Trials, source: TableSource, read_options: ReadOptions
) -> Trials:
    """Add each attribute of the claimed subject, and of the probe's subject as ``probe_...``."""
    if "claimed" not in trials.table:
        raise WorkbenchError(
            "subject metadata requires a 'claimed' column, but the scores have none"
        )
    options = read_options.get_table_options(source, FORMAT_NAMES, required_roles=SCHEMA.roles)
    claimed = trials.table["claimed"].astype("category").array
    subjects = _SubjectIndex(claimed)
    table = _open_metadata(source, options, subjects)
    column_map, pattern = _resolve_subject_column(table, options, subjects)
    metadata_ids = table.get_text(column_map.roles["subject"][0])

    sides = {"": claimed}
    probe_column = "person" if pattern == WHOLE_ID or "probe" not in trials.table else "probe"
    if probe_column in trials.table:
        sides["probe_"] = trials.table[probe_column].astype("category").array
    rows, notes = _match_rows(sides, pattern, metadata_ids, source=table.source)
    unlisted = claimed[rows[""] < 0].unique()
    if len(unlisted):
        notes.append(
            f"{table.source}: {len(unlisted):,} claimed subjects are not listed, such as "
            f"{unlisted[0]}"
        )

    columns = dict(trials.table.items())
    attribute_names = []
    for column in column_map.unassigned:
        if column_types.is_named_row_index(table, column):
            continue
        attribute = _read_attribute(table, column, metadata_ids)
        values = {
            prefix: attribute.take(indices, allow_fill=True) for prefix, indices in rows.items()
        }
        name = _find_available_column_name(table.get_column_name(column), values, columns)
        if normalise_name(name) != normalise_name(table.get_column_name(column)):
            notes.append(f"{table.source}: {table.get_column_name(column)} is added as {name!r}")
        for prefix, side_values in values.items():
            columns.setdefault(prefix + name, pd.Series(side_values, trials.table.index))
        attribute_names.append(name)
    id_column_name = table.get_column_name(column_map.roles["subject"][0])
    description = (
        f"{table.source}\n  {id_column_name}: subject id\n"
        f"  {', '.join(attribute_names)}: subject metadata"
    )
    return replace(
        trials,
        table=pd.DataFrame(columns, copy=False),
        notes=(*trials.notes, *notes),
        columns_read=(*trials.columns_read, description),
    )
