"""Convert the forms in which users pass recordings to lists of `Sample`."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.corpora.corpus import Corpus
from workbench.corpora.readers.directory import build_sample, get_media_stem, resolve_media_source
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.utils.files import PathLike

type Recording = PathLike | Sample
type Samples = Corpus | Iterable[Sample] | Mapping[str, Recording | Iterable[Recording]]
type Probes = Samples | Recording | Iterable[Recording]


def _list_recordings(name: str, value: Any) -> list[Path | Sample]:
    """Return one recording, or each of several, as a `Path` or a `Sample`."""
    is_single = isinstance(value, str | bytes | np.ndarray) or not isinstance(value, Iterable)
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        is_single = False
    recordings: list[Path | Sample] = []
    for item in [value] if is_single else value:
        if isinstance(item, Sample):
            recordings.append(item)
        elif isinstance(item, str | os.PathLike):
            recordings.append(Path(item).expanduser())
        else:
            raise WorkbenchError(
                f"{name} must contain file paths or Samples, got {type(item).__name__}; wrap an "
                "array as Sample(audio=array, rate_hz=...) or Sample(image=array)"
            )
    return recordings


def _get_sample_id(path: Path) -> str:
    return (path.parent / get_media_stem(path)).as_posix()


def _read_files(paths: list[Path], subject: str) -> Sample:
    """Return the sample that consists of `paths`, which differ only in their suffix."""
    sources = [resolve_media_source(path) for path in paths]
    sample, problems = build_sample(_get_sample_id(paths[0]), subject, "1", sources)
    if problems or len(set(paths)) < len(paths):
        raise WorkbenchError(
            f"files with one stem form one sample, with at most one file per modality, got "
            f"{', '.join(map(str, paths))}"
        )
    return sample


def _collect_subject_samples(name: str, subject: Any, value: Any) -> list[Sample]:
    if not isinstance(subject, str) or not subject:
        raise WorkbenchError(f"the keys of {name} must be non-empty strings, got {subject!r}")
    recordings = _list_recordings(f"{name}[{subject!r}]", value)
    if not recordings:
        raise WorkbenchError(f"{name}[{subject!r}] is empty: expected at least 1 recording")
    samples = []
    paths_by_id = defaultdict(list)
    for recording in recordings:
        if isinstance(recording, Sample):
            samples.append(replace(recording, person=subject))
        elif recording.is_dir():
            raise WorkbenchError(
                f"{name}[{subject!r}] must contain files, got the directory {recording}; list its "
                "files, or read a tree of subjects with load_corpus"
            )
        else:
            paths_by_id[_get_sample_id(recording)].append(recording)
    return samples + [_read_files(paths, subject) for paths in paths_by_id.values()]


def _flatten_mapping(name: str, recordings_by_subject: Mapping[Any, Any]) -> list[Sample]:
    samples = []
    subject_by_recording: dict[Sample, str] = {}
    for subject, recordings in recordings_by_subject.items():
        for sample in _collect_subject_samples(name, subject, recordings):
            first_subject = subject_by_recording.setdefault(replace(sample, person=""), subject)
            if first_subject != subject:
                raise WorkbenchError(
                    f"{sample.location} must belong to one subject in {name}, "
                    f"got {first_subject!r} and {subject!r}"
                )
            samples.append(sample)
    return samples


def as_samples(value: Samples, name: str = "samples") -> list[Sample]:
    """Return labelled samples, for enrolment or training. Errors call the parameter `name`.

    `value` is a `Corpus`, an iterable of `Sample`, or a mapping from each subject to files or
    samples. Files that differ only in their suffix, such as ``1.wav`` and ``1.jpg``, form one
    sample.
    """
    if isinstance(value, Corpus):
        return list(value.samples)
    if isinstance(value, Mapping):
        return _flatten_mapping(name, value)
    samples = list(value) if isinstance(value, Iterable) else [value]
    for sample in samples:
        if not isinstance(sample, Sample):
            raise WorkbenchError(
                f"{name} must be a Corpus, a sequence of Samples, or a dict from each subject to "
                f"files or Samples, such as {{'a': ['1.wav']}}, got {type(sample).__name__}"
            )
        if not sample.person:
            raise WorkbenchError(
                f"{sample.location}: each of {name} requires a subject, got person=''"
            )
    return samples


def as_probes(value: Probes, name: str = "probes") -> list[Sample]:
    """Return samples to score, whose subjects may be unknown. Each listed file is one sample."""
    if isinstance(value, Corpus | Mapping):
        return as_samples(value, name)
    return [
        recording if isinstance(recording, Sample) else _read_files([recording], "")
        for recording in _list_recordings(name, value)
    ]
