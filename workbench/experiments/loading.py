"""`load_corpus`: read recordings and any trial list, and validate them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.corpora.corpus import Corpus
from workbench.corpora.loading import get_demo_path, read_layout, resolve_source
from workbench.corpora.readers.directory import LayoutError, read_files
from workbench.corpora.readers.manifest import find_manifest
from workbench.corpora.validation import validate_corpus
from workbench.errors import WorkbenchError
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_types
lazy from workbench.corpora.readers.manifest_columns import SCHEMA as MANIFEST_SCHEMA
lazy from workbench.experiments.list_matching import ListInputs, attach_trial_list
lazy from workbench.scores.io import trial_schema
lazy from workbench.scores.io.enrolments import (
    ENROLMENT_SCHEMA,
    EnrolmentSource,
    get_enrolment_source_name,
    read_enrolments,
)
lazy from workbench.scores.io.score_file import Source
lazy from workbench.scores.io.trial_lists import read_trial_list
lazy from workbench.tables.options import ColumnsOption, FormatOption, HeaderOption, ReadOptions


def _select_manifest_options(path: Path, table_options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of `table_options` that describe a manifest at `path`, and not a trial list."""
    if find_manifest(path) is None:
        return {}
    is_for_manifest = {
        "columns": set(table_options["columns"] or ()) <= set(MANIFEST_SCHEMA.roles),
        "format": table_options["format"] in MANIFEST_SCHEMA.format_names,
        "header": isinstance(table_options["header"], bool),
    }
    return {name: value for name, value in table_options.items() if is_for_manifest[name]}


def _read_lists(
    sources: list[Source],
    enrolments: EnrolmentSource | None,
    labels: Mapping[Any, str] | None,
    table_options: Mapping[str, Any],
) -> ListInputs:
    options = ReadOptions.from_arguments(
        table_options.get("columns"),
        table_options.get("format"),
        table_options.get("header"),
        sources=[*sources, enrolments],
        role_names=[*trial_schema.ROLE_NAMES, *ENROLMENT_SCHEMA.roles],
        format_names=[*trial_schema.KEY_FORMAT_NAMES, *ENROLMENT_SCHEMA.format_names],
    )
    files = [read_trial_list(source, options, labels, is_main_input=True) for source in sources]
    name = "trial list"
    if isinstance(sources[-1], str | os.PathLike):
        name += f" {Path(sources[-1]).name}"
    if enrolments is None:
        return ListInputs(name, files, None, "")
    samples_by_model, _ = read_enrolments(enrolments, options)
    return ListInputs(name, files, samples_by_model, get_enrolment_source_name(enrolments))


def _iter_readings(
    source: PathLike, pattern: str | None, manifest_options: Mapping[str, Any]
) -> Iterator[Corpus]:
    """Yield the corpus in its layout, and then as separate files, which a list may name instead."""
    path = resolve_source(source)
    with suppress(LayoutError):  # the trial list then gives the subjects
        yield read_layout(source, pattern=pattern, **manifest_options)
    if not pattern and find_manifest(path) is None and not (path / "wav.scp").exists():
        yield read_files(path)


@report_wrong_types
def load_corpus(
    source: PathLike | Corpus = "demo",
    *,
    protocol: str | None = None,
    trials: Source | None = None,
    dev_trials: Source | None = None,
    enrolments: EnrolmentSource | None = None,
    pattern: str | None = None,
    check: bool = True,
    columns: ColumnsOption = None,
    format: FormatOption = None,
    header: HeaderOption = None,
    labels: Mapping[Any, str] | None = None,
) -> Corpus:
    """Read a corpus.

    Parameters
    ----------
    source : str, Path or Corpus
        ``demo`` for the bundled synthetic corpus, a manifest, or a directory. A `Corpus` is not
        read or validated again.
    protocol : {"rotated", "fixed", "ntimit", "closed-set"}, optional
        By default, the corpus's standard protocol.
    trials : str, Path or DataFrame, optional
        Pairs of a model and a probe, in any format that `score_trials` reads. They replace
        `protocol`, and the corpus has only the listed samples.
    dev_trials : str, Path or DataFrame, optional
        Development trials, for thresholds and fusion rules.
    enrolments : str, Path, DataFrame or dict, optional
        The samples of each model in `trials` and `dev_trials`. By default a model is a sample.
    pattern : str, optional
        The fields of the file names in a directory, such as ``{subject}.{session}``.
    check : bool
        Whether to validate the files' contents. Unreadable and duplicate files are then excluded,
        and the corpus's summary lists these and other problems.
    columns : dict, optional
        The column of a role in the manifest or a list, by name or 1-based number:
        ``{"person": "who"}``.
    format : str, optional
        The layout of a headerless manifest (``person-file`` or ``file-person``) or list.
    header : bool, optional
        Whether the first row is a header: of the manifest if there is one, else of the lists.
    labels : dict, optional
        The class of each non-standard label in `trials`, as in `read_scores`.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> corpus = wb.load_corpus("demo")
    >>> corpus.label, corpus.senses
    ('demo (synthetic)', ('audio', 'image'))
    """
    if trials is None and any(value is not None for value in (dev_trials, enrolments, labels)):
        raise WorkbenchError("dev_trials, enrolments and labels require trials, got trials=None")
    if trials is not None and protocol:
        raise WorkbenchError(f"protocol must be omitted with trials, got {protocol!r}")
    if isinstance(source, Corpus) and pattern:
        raise WorkbenchError(f"pattern={pattern!r} requires a directory as source, got a Corpus")
    table_options: dict[str, Any] = {"columns": columns, "format": format, "header": header}
    path = None if isinstance(source, Corpus) else resolve_source(source)
    if trials is not None:
        manifest_options = _select_manifest_options(path, table_options) if path else {}
        list_options = {
            name: table_options[name] for name in table_options.keys() - manifest_options
        }
        sources = [trials] if dev_trials is None else [dev_trials, trials]
        inputs = _read_lists(sources, enrolments, labels, list_options)
        readings = (
            [source]
            if isinstance(source, Corpus)
            else _iter_readings(source, pattern, manifest_options)
        )
        corpus = attach_trial_list(readings, inputs)
    elif isinstance(source, Corpus):
        if any(value is not None for value in table_options.values()):
            raise WorkbenchError("columns, format and header require a manifest or trials")
        corpus = source
    else:
        corpus = read_layout(source, pattern=pattern, **table_options)
    if protocol:
        corpus = corpus.with_protocol(protocol)
    if check and path and path != get_demo_path():
        corpus = validate_corpus(corpus, root=path if path.is_dir() else path.parent)
    return corpus
