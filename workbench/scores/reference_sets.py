"""Read the embeddings of subjects who are in no trial, such as a background set or a cohort."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.corpora.media.containers import strip_media_suffix
from workbench.errors import WorkbenchError
from workbench.models.embedding_scorer import find_usable_rows
from workbench.scores.io.enrolments import EnrolmentSource, read_enrolments
from workbench.scores.io.formats.embeddings import Embeddings, EmbeddingSource, read_vectors
from workbench.tables.ids import match_ids
from workbench.tables.options import DEFAULT_SCOPE, ReadOptions
from workbench.tables.reading import read_lines
from workbench.tables.sources import get_source_name
lazy from workbench.corpora.readers.file_names import NamePattern

type SubjectSource = EnrolmentSource | Sequence[str] | np.ndarray | pd.Series

_SUBJECT_FIELD_START = "{subject"  # it may continue with a width, as in {subject:7}


@dataclass(frozen=True)
class ReferenceSet:
    """The usable embeddings of the argument `role`. Row i is of ``subjects[codes[i]]``."""

    role: str
    source: str
    vectors: np.ndarray
    ids: pd.Index | None
    codes: np.ndarray | None = None
    subjects: Sequence[str] = ()


def _require_ids(embeddings: Embeddings, parameter: str) -> list[str]:
    if embeddings.ids is None:
        raise WorkbenchError(
            f"{embeddings.source}: the rows have no ids, so {parameter} must be one label per row"
        )
    return embeddings.ids


def _extract_subjects(embeddings: Embeddings, pattern: str, parameter: str) -> list[str]:
    """Return the field ``{subject}`` of each id. `pattern` must cover all its path components."""
    name_pattern = NamePattern(pattern)
    subjects = []
    for sample_id in _require_ids(embeddings, parameter):
        path = sample_id.replace("\\", "/")
        fields = name_pattern.match(strip_media_suffix(path), location=embeddings.source)
        if not fields or path.count("/") != pattern.count("/"):
            raise WorkbenchError(
                f"{embeddings.source}: the id {sample_id!r} does not match {parameter}="
                f"{pattern!r}; expected a field or * for each path component"
            )
        subjects.append(fields["subject"])
    return subjects


def _look_up_subjects(ids: list[str], groups: Mapping[str, list[str]], source: str) -> np.ndarray:
    """Return the subject of each id. `groups` is spk2utt or utt2spk, whichever lists the ids."""
    keys = np.repeat(np.array(list(groups), object), list(map(len, groups.values())))
    values = np.array([value for group in groups.values() for value in group], object)
    id_codes, distinct_ids = pd.factorize(pd.Index(ids))
    readings = []
    for samples, subjects in ((values, keys), (keys, values)):
        if pd.Index(samples).is_unique:
            indices = match_ids(distinct_ids, pd.Index(samples)).indices
            readings.append((indices, subjects))
    if not readings:
        sample_id = values[pd.Index(values).duplicated()][0]
        raise WorkbenchError(
            f"{source}: expected one subject per sample, but both columns have repeats, such as "
            f"{sample_id!r}"
        )
    complete = [subjects[indices] for indices, subjects in readings if indices.min() >= 0]
    if not complete:
        is_missing = min((indices < 0 for indices, _ in readings), key=np.sum)
        raise WorkbenchError(
            f"{source}: expected exactly one subject for each embedding, but {is_missing.sum():,} "
            f"of {len(is_missing):,} have none or several, such as {distinct_ids[is_missing][0]!r}"
        )
    if not np.array_equal(complete[0], complete[-1]):
        raise WorkbenchError(
            f"{source}: both columns hold the embeddings' ids; expected one of subject ids"
        )
    return complete[0][id_codes]


def _keep_scoped_options(options: ReadOptions) -> ReadOptions:
    """Drop the columns and the format that name no file: they describe the enrolment list."""
    formats = {scope: name for scope, name in options.formats.items() if scope != DEFAULT_SCOPE}
    return replace(options, columns={**options.columns, DEFAULT_SCOPE: {}}, formats=formats)


@dataclass
class ReferenceReader:
    """Reads reference sets of `dimension_count` dimensions, and each file of embeddings once."""

    options: ReadOptions
    dimension_count: int
    descriptions: list[str] = field(default_factory=list)
    _embeddings_by_path: dict[str, Embeddings] = field(default_factory=dict)

    def _read_embeddings(
        self, role: str, source: EmbeddingSource, *, needs_ids: bool
    ) -> Embeddings:
        path = str(source) if isinstance(source, str | os.PathLike) else ""
        if path in self._embeddings_by_path:
            return self._embeddings_by_path[path]
        options = self.options.get_table_options(source, (), shared_roles=["vector"])
        options = replace(options, is_scope_required=True)
        try:
            embeddings = read_vectors(source, options, needs_ids=True)
        except WorkbenchError:  # the ids may be ambiguous, and would serve only the overlap check
            if needs_ids:
                raise
            embeddings = read_vectors(source, options, needs_ids=False)
        if not path:
            embeddings = replace(embeddings, source=role)
        elif embeddings.ids is not None:
            self._embeddings_by_path[path] = embeddings
        self.descriptions.append(embeddings.describe())
        return embeddings

    def _read_subject_list(
        self, subjects: EnrolmentSource, embeddings: Embeddings, parameter: str
    ) -> Sequence[str] | np.ndarray:
        groups, _ = read_enrolments(subjects, _keep_scoped_options(self.options))
        is_file = isinstance(subjects, str | os.PathLike)
        if is_file and not any(groups.values()):  # one label per line
            lines = (line.strip() for _, line in read_lines(Path(str(subjects)).expanduser()))
            return list(filter(None, lines))
        source = get_source_name(subjects) if is_file else parameter
        return _look_up_subjects(_require_ids(embeddings, parameter), groups, source)

    def _read_labels(
        self, subjects: SubjectSource, embeddings: Embeddings, parameter: str
    ) -> np.ndarray:
        """Return the subject of each row of `embeddings`."""
        if isinstance(subjects, pd.Series) and not pd.api.types.is_integer_dtype(subjects.index):
            subjects = subjects.dropna().to_dict()
        labels: Any = subjects
        if isinstance(subjects, str) and _SUBJECT_FIELD_START in subjects:
            labels = _extract_subjects(embeddings, subjects, parameter)
        elif isinstance(subjects, str | os.PathLike | Mapping | pd.DataFrame):
            labels = self._read_subject_list(subjects, embeddings, parameter)
        labels = np.asarray(labels, object)
        row_count = len(embeddings.vectors)
        if labels.shape != (row_count,) or pd.isna(labels).any():
            raise WorkbenchError(
                f"{parameter} must have a label for each of the {row_count:,} rows of "
                f"{embeddings.source}, got {np.sum(pd.notna(labels)):,}"
            )
        return labels

    def read(
        self, role: str, source: EmbeddingSource | None, subjects: SubjectSource | None = None
    ) -> ReferenceSet | None:
        """Read the argument `role`, if given. Rows that are zero or not finite are dropped."""
        if source is None:
            return None
        has_row_labels = isinstance(subjects, list | tuple | np.ndarray)
        embeddings = self._read_embeddings(
            role, source, needs_ids=subjects is not None and not has_row_labels
        )
        if embeddings.vectors.shape[1] != self.dimension_count:
            raise WorkbenchError(
                f"{embeddings.source}: the {role} has {embeddings.vectors.shape[1]} dimensions, "
                f"but the embeddings have {self.dimension_count}"
            )
        is_usable = find_usable_rows(embeddings.vectors)
        if not is_usable.any():
            raise WorkbenchError(
                f"{embeddings.source}: every embedding of the {role} is zero or not finite"
            )
        rows = slice(None) if is_usable.all() else is_usable  # a slice makes no copy
        ids = None if embeddings.ids is None else pd.Index(embeddings.ids)[rows]
        reference = ReferenceSet(role, embeddings.source, embeddings.vectors[rows], ids)
        if subjects is None:
            return reference
        labels = self._read_labels(subjects, embeddings, f"{role}_subjects")
        codes, names = pd.factorize(pd.Index(labels[rows]).astype(str))
        self.descriptions.append(f"subjects of the {role}\n  {len(names):,}, such as {names[0]!r}")
        return replace(reference, codes=codes, subjects=names.tolist())
