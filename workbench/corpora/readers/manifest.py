"""A manifest: a table of recordings with at least the columns ``person`` and ``file``."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import filterfalse
from pathlib import Path

from workbench.corpora.corpus import MAX_FILES, Corpus
from workbench.corpora.pairing import pair_modalities
from workbench.corpora.readers.directory import (
    MODALITY_DIRECTORY_PATTERN,
    MediaSource,
    build_sample,
    get_media_stem,
    resolve_media_source,
)
from workbench.corpora.readers.segments import Span, read_spans
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.utils.suffixes import MEDIA_SUFFIXES
lazy from workbench.corpora.readers.manifest_columns import read_manifest_columns
lazy from workbench.tables.ids import map_to_common_spelling
lazy from workbench.tables.options import ColumnsOption
lazy from workbench.tables.resolver import ColumnMap
lazy from workbench.tables.text_table import TextTable

_MANIFEST_FILE_NAMES = ("manifest.csv", "manifest.tsv", "manifest.txt", "manifest.xlsx")
_TEXT_ROLES = ("person", "session", "sample", "sex", "text")
_SEGMENT_ID_COLUMN_NAMES = ("id", "utt_id", "utt")
SEX_BY_INITIAL = {"f": "f", "w": "f", "m": "m"}


@dataclass(frozen=True)
class _ParsedManifest:
    """The columns of a manifest. Every list has one element per row."""

    table: TextTable
    sample_ids: list[str]
    subjects: list[str]
    sessions: list[str]
    sexes: list[str]
    transcripts: list[str]
    spans: list[Span]
    sources: list[dict[Path, MediaSource]]
    metadata: dict[str, list[str]]


def parse_sex(text: str) -> str:
    """Return ``f`` or ``m`` for a word such as ``Female``, or else an empty string."""
    return SEX_BY_INITIAL.get(text[:1].lower(), "")


def find_manifest(path: Path) -> Path | None:
    """Return `path` if it is a table, or the manifest in that directory, or None."""
    if path.is_file():
        return None if path.suffix.lower() in MEDIA_SUFFIXES else path
    manifests = sorted(
        file for file in path.glob("*.*") if file.name.lower() in _MANIFEST_FILE_NAMES
    )
    if len(manifests) > 1:
        raise WorkbenchError(
            f"{path}: expected one manifest, got {manifests[0].name} and {manifests[1].name}; "
            "pass the path of one"
        )
    return manifests[0] if manifests else None


def read_corpus(path: Path) -> Corpus | None:
    manifest_path = find_manifest(path)
    return None if manifest_path is None else read_manifest(manifest_path)


def make_path_resolver(root: Path) -> Callable[[str], Path]:
    """Return a function that resolves a path from `root`, with either slash and in any case."""

    @cache
    def index_directory(directory: Path) -> dict[str, list[Path]]:
        paths_by_folded_name = defaultdict(list)
        for path in directory.glob("*"):
            paths_by_folded_name[path.name.casefold()].append(path)
        return paths_by_folded_name

    def resolve_component(directory: Path, name: str) -> Path:
        if (directory / name).exists():
            return directory / name
        matches = index_directory(directory).get(name.casefold(), [])
        return matches[0] if len(matches) == 1 else directory / name

    def resolve_path(path_text: str) -> Path:
        literal_path = root / os.path.expanduser(path_text.replace("\\", "/"))  # noqa: PTH111
        if literal_path.exists():
            return literal_path
        path = Path(literal_path.anchor)
        for name in literal_path.parts[1:]:
            path = resolve_component(path, name)
        return path

    return resolve_path


def _read_text_column(table: TextTable, column: int | None) -> list[str]:
    """Return a column as strings, which are empty for missing values and if `column` is None."""
    if column is None:
        return [""] * len(table)
    return [value if isinstance(value, str) else "" for value in table.get_text(column).tolist()]


def _resolve_sources(
    table: TextTable, columns: list[int], root: Path
) -> list[dict[Path, MediaSource]]:
    """Return, for each row, the paths in its file `columns` and the media files of each."""
    resolve_path = make_path_resolver(root)
    text_columns = [_read_text_column(table, column) for column in columns]
    sources_by_row = []
    for row, path_texts in enumerate(zip(*text_columns, strict=True)):
        try:
            sources = {
                path: resolve_media_source(path)
                for path in map(resolve_path, filter(None, path_texts))
            }
        except (WorkbenchError, OSError) as error:
            raise table.create_row_error(row, str(error)) from None
        if not sources:
            raise table.create_row_error(row, "the file column is empty")
        sources_by_row.append(sources)
    return sources_by_row


def _derive_sample_ids(paths: list[Path], root: Path) -> list[str]:
    """Derive ids from `paths` as the directory reader does, independent of the corpus location."""
    stem_paths = [
        Path(os.path.normpath(path if path.is_dir() else path.with_name(get_media_stem(path))))
        for path in paths
    ]
    if not all(path.is_relative_to(root) for path in stem_paths):
        root = Path(os.path.commonpath([path.parent for path in stem_paths]))
    sample_ids = []
    for path in stem_paths:
        parent_names = path.parent.parts[len(root.parts) :]
        components = [*filterfalse(MODALITY_DIRECTORY_PATTERN.fullmatch, parent_names), path.name]
        sample_ids.append("/".join(components))
    return sample_ids


def _find_segment_id_column(table: TextTable) -> int | None:
    columns = map(table.find_column, _SEGMENT_ID_COLUMN_NAMES)
    return next((column for column in columns if column is not None), None)


def _derive_segment_id(recording_id: str, span_s: Span) -> str:
    return f"{recording_id}@{span_s[0]:g}" if span_s else recording_id


def _parse_manifest(column_map: ColumnMap, root: Path) -> tuple[_ParsedManifest, list[str]]:
    """Return the parsed columns, and a problem for each id whose spelling was normalised."""
    table = column_map.table
    values = {role: _read_text_column(table, column_map.get_column(role)) for role in _TEXT_ROLES}
    problems = []
    for role in ("person", "session"):
        canonical_ids = map_to_common_spelling(values[role])
        values[role] = [canonical_ids[value] for value in values[role]]
        for value, canonical_id in canonical_ids.items():
            if value != canonical_id:
                problems.append(f"{role} {value!r} is read as {canonical_id!r}")

    sources = _resolve_sources(table, sorted(column_map.roles["file"]), root)
    first_paths = [next(iter(row_sources)) for row_sources in sources]
    default_ids = _derive_sample_ids(first_paths, root)
    spans = read_spans(column_map, first_paths)
    sessions = values["session"]
    metadata_columns = column_map.unassigned
    if "start" in column_map.roles:
        if not any(sessions):
            # Segments of one recording share a session, so it is never both enrolled and tested.
            sessions = default_ids
        id_column = _find_segment_id_column(table)
        metadata_columns = [column for column in metadata_columns if column != id_column]
        segment_ids = _read_text_column(table, id_column)
        default_ids = [
            segment_id or _derive_segment_id(recording_id, span_s)
            for segment_id, recording_id, span_s in zip(
                segment_ids, default_ids, spans, strict=True
            )
        ]

    manifest = _ParsedManifest(
        table=table,
        sample_ids=[
            explicit_id or default_id
            for explicit_id, default_id in zip(values["sample"], default_ids, strict=True)
        ],
        subjects=values["person"],
        sessions=sessions,
        sexes=values["sex"],
        transcripts=values["text"],
        spans=spans,
        sources=sources,
        metadata={
            table.header[column]: _read_text_column(table, column)
            for column in metadata_columns
            if table.header and table.header[column]
        },
    )
    return manifest, problems


def _check_rows_agree(manifest: _ParsedManifest, first_row: int, row: int) -> None:
    """Raise unless two rows with the same sample id have the same span, subject and session."""
    if manifest.spans[row] != manifest.spans[first_row]:
        difference = "start or stop time"
    elif manifest.subjects[row] != manifest.subjects[first_row]:
        difference = "person"
    elif manifest.sessions[row] != manifest.sessions[first_row]:
        difference = "session"
    else:
        return
    raise manifest.table.create_row_error(
        row,
        f"sample {manifest.sample_ids[row]!r} is also on line "
        f"{manifest.table.line_numbers[first_row]}, with a different {difference}",
    )


def _merge_rows(manifest: _ParsedManifest) -> tuple[dict[int, list[MediaSource]], list[str]]:
    """Return each sample's sources, keyed by its first row, and a problem per duplicate row."""
    table = manifest.table
    has_sessions = any(manifest.sessions)
    first_row_by_id: dict[str, int] = {}
    sources_by_first_row: dict[int, list[MediaSource]] = defaultdict(list)
    problems = []
    for row, sample_id in enumerate(manifest.sample_ids):
        if not manifest.subjects[row]:
            raise table.create_row_error(row, "the person column is empty")
        if has_sessions and not manifest.sessions[row]:
            raise table.create_row_error(
                row, "the session column is empty; set it in every row or in none"
            )
        first_row = first_row_by_id.setdefault(sample_id, row)
        _check_rows_agree(manifest, first_row, row)
        sources = sources_by_first_row[first_row]
        new_sources = [source for source in manifest.sources[row].values() if source not in sources]
        if not new_sources:
            problems.append(str(table.create_row_error(row, f"{sample_id} is listed twice")))
        sources.extend(dict.fromkeys(new_sources))
    return sources_by_first_row, problems


def _build_row_sample(
    manifest: _ParsedManifest, row: int, sources: list[MediaSource]
) -> tuple[Sample, list[str]]:
    """Build the sample whose first row is `row`, and return it with its problems."""
    sample, problems = build_sample(
        manifest.sample_ids[row],
        subject=manifest.subjects[row],
        session=manifest.sessions[row] or "1",
        sources=sources,
    )
    if manifest.spans[row] and sample.audio_path in sample.frame_paths:
        sample = replace(sample, frame_paths=())
        problem = "start and stop apply only to audio, so the video frames are not used"
        problems = [problem, *problems]
    sample = replace(
        sample,
        sex=parse_sex(manifest.sexes[row]),
        text=manifest.transcripts[row],
        span_s=manifest.spans[row],
        facts=tuple(
            (name, values[row]) for name, values in manifest.metadata.items() if values[row]
        ),
    )
    return sample, problems


def read_manifest(
    path: Path,
    *,
    columns: ColumnsOption = None,
    format: str | None = None,
    header: bool | None = None,
) -> Corpus:
    """Read one sample per row, in order. Rows whose files have the same stem are one sample."""
    column_map = read_manifest_columns(path, columns=columns, format=format, header=header)
    row_count = len(column_map.table)
    if row_count > MAX_FILES:
        raise WorkbenchError(f"{path}: expected at most {MAX_FILES:,} rows, got {row_count:,}")
    manifest, problems = _parse_manifest(column_map, path.parent)
    sources_by_first_row, duplicate_problems = _merge_rows(manifest)
    problems += duplicate_problems
    samples = []
    for row, sources in sources_by_first_row.items():
        sample, sample_problems = _build_row_sample(manifest, row, sources)
        samples.append(sample)
        problems += sample_problems
    if manifest.metadata:
        problems.append(f"columns read as sample metadata: {', '.join(manifest.metadata)}")
    corpus_name = path.parent.name if path.name.lower() in _MANIFEST_FILE_NAMES else path.stem
    corpus = Corpus(corpus_name, tuple(samples), problems=tuple(dict.fromkeys(problems)))
    return pair_modalities(corpus)
