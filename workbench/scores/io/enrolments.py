"""Read enrolment lists, which give the samples of each model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.scores.columns import NAME_TIERS
from workbench.tables.cells import normalise_name
from workbench.tables.ids import Ids, match_ids
from workbench.tables.options import ReadOptions, TableOptions
from workbench.tables.reading import read_lines
from workbench.tables.resolver import ColumnMap, Field, Format, Role, Schema, resolve_columns
from workbench.tables.sources import TableSource, get_source_name, is_text_file, open_table
from workbench.tables.text_table import TextTable
from workbench.utils.arrays import as_list

type EnrolmentSource = TableSource | Mapping[str, Sequence[str]]

_MODEL_ROLE = "enrolment_model"
_SAMPLE_ROLE = "enrolment_sample"
_RAGGED_FORMAT = "spk2utt"
_MAX_TITLE_LINES = 4
_NUMBERED_SAMPLE_NAME = re.compile(
    r"(enroll?)?(file|utt|wav|segment|sample|img|image|path)(id)?\d+"
)
_MODEL_NAMES = [*NAME_TIERS["model"][:1], *NAME_TIERS["claimed"], *NAME_TIERS["person"]]
_SAMPLE_NAMES = [*NAME_TIERS["probe"][:4], *NAME_TIERS["model"][1:3], ["image_id", "files", "utts"]]
ENROLMENT_SCHEMA = Schema(
    roles={
        _MODEL_ROLE: Role("model", _MODEL_NAMES),
        _SAMPLE_ROLE: Role("enrolment sample", _SAMPLE_NAMES),
    },
    formats=[
        Format(_RAGGED_FORMAT, [Field(_MODEL_ROLE), Field(_SAMPLE_ROLE)]),
        Format("utt2spk", [Field(_SAMPLE_ROLE), Field(_MODEL_ROLE)], lambda table, roles: False),
    ],
)


def _split_ids(text: str) -> list[str]:
    return [cell.strip('"') for cell in re.split(r"[\s,;|]+", text) if cell.strip('"')]


def _normalise_tiers(tiers: Iterable[Sequence[str]]) -> set[str]:
    return {normalise_name(name) for tier in tiers for name in tier}


def _has_header(path: Path) -> bool:
    """Return whether one of the first lines has a name for both the model and the sample."""
    model_names = _normalise_tiers(_MODEL_NAMES)
    sample_names = _normalise_tiers(_SAMPLE_NAMES)
    for _, line in islice(read_lines(path), _MAX_TITLE_LINES):
        names = {*map(normalise_name, [*_split_ids(line), *re.split(r"[\t,;|]", line)])}
        has_sample = names & sample_names or any(map(_NUMBERED_SAMPLE_NAME.fullmatch, names))
        if names & model_names and has_sample:
            return True
    return False


def _is_ragged_list(source: TableSource, options: TableOptions) -> bool:
    if not is_text_file(source) or options.columns or options.header:
        return False
    if options.format or options.header is False:
        return options.format in (None, _RAGGED_FORMAT)
    return not _has_header(Path(str(source)).expanduser())


def _group_samples(rows: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Collect the distinct samples of each model, from rows of a model and its samples."""
    samples: dict[str, dict[str, None]] = defaultdict(dict)
    for model, *row_samples in rows:
        samples[model] |= dict.fromkeys(row_samples)
    return {model: list(ids) for model, ids in samples.items()}


def _resolve_table(table: TextTable, options: TableOptions) -> ColumnMap:
    """Assign the roles. Numbered columns, such as ``file1`` to ``file3``, all hold samples."""
    numbered_names = [
        name for name in table.header if _NUMBERED_SAMPLE_NAME.fullmatch(normalise_name(name))
    ]
    if len(numbered_names) > 1:
        options = replace(options, columns={_SAMPLE_ROLE: numbered_names, **options.columns})
    sample_role = replace(
        ENROLMENT_SCHEMA.roles[_SAMPLE_ROLE], is_multiple=_SAMPLE_ROLE in options.columns
    )
    schema = replace(ENROLMENT_SCHEMA, roles={**ENROLMENT_SCHEMA.roles, _SAMPLE_ROLE: sample_role})
    return resolve_columns(table, schema, options)


def read_enrolments(
    source: EnrolmentSource, read_options: ReadOptions
) -> tuple[dict[str, list[str]], str]:
    """Return the samples of each model, and a description of how `source` was read."""
    if isinstance(source, Mapping):
        samples_by_model = _group_samples(
            [str(model), *map(str, as_list(sample_ids))] for model, sample_ids in source.items()
        )
        return samples_by_model, ""
    options = read_options.get_table_options(
        source, ENROLMENT_SCHEMA.format_names, required_roles=ENROLMENT_SCHEMA.roles
    )
    if _is_ragged_list(source, options):
        lines = read_lines(Path(str(source)).expanduser())
        rows = filter(None, (_split_ids(line) for _, line in lines))
        description = f"{source} (format spk2utt)\n  a model and its samples per line"
        return _group_samples(rows), description
    column_map = _resolve_table(open_table(source, ENROLMENT_SCHEMA.header_names, options), options)
    table = column_map.table
    models = table.get_text(column_map.require_column(_MODEL_ROLE))
    column_map.require_column(_SAMPLE_ROLE)
    sample_columns = [table.get_text(column).tolist() for column in column_map.roles[_SAMPLE_ROLE]]
    table_rows = []
    for row, (model, *cells) in enumerate(zip(models, *sample_columns, strict=True)):
        samples = [name for cell in cells if isinstance(cell, str) for name in _split_ids(cell)]
        if not isinstance(model, str) or not samples:
            raise table.create_row_error(
                row, "expected a model id and at least one sample id, got an empty cell"
            )
        table_rows.append([model, *samples])
    return _group_samples(table_rows), column_map.describe()


def get_enrolment_source_name(source: EnrolmentSource) -> str:
    """Return the name of `source` for messages."""
    return "the enrolments" if isinstance(source, Mapping) else get_source_name(source)


def select_enrolments(
    enrolments: Mapping[str, list[str]], model_ids: Ids, source_name: str
) -> tuple[list[list[str]], str]:
    """Return the samples of each of `model_ids`, and a note if their spelling was normalised."""
    enrolled_models = [name for name, samples in enrolments.items() if samples]
    model_match = match_ids(model_ids, enrolled_models, are_paths=False)
    if model_match.indices.min() < 0:
        model_id = model_ids[int(model_match.indices.argmin())]
        raise WorkbenchError(f"{source_name}: no sample is listed for the model {model_id!r}")
    return [enrolments[enrolled_models[index]] for index in model_match.indices], model_match.note
