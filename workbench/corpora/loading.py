"""Detect the layout of a corpus, and read it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from workbench.corpora.corpus import Corpus
from workbench.corpora.readers import an4, demo, directory, fsdd, kaldi, manifest, timit, vidtimit
from workbench.corpora.readers.file_names import read_corpus_by_pattern
from workbench.errors import WorkbenchError
from workbench.utils.files import PathLike, get_resource_path

type Reader = Callable[[Path], Corpus | None]

# The first match wins, so specific corpora precede the generic layouts that would also match them.
READERS: list[Reader] = [
    module.read_corpus for module in (an4, demo, fsdd, manifest, kaldi, timit, vidtimit, directory)
]


def _read_first_match(readers: Sequence[Reader], path: Path, source: PathLike) -> Corpus:
    """Return the result of the first reader that recognises `path`. Errors name `source`."""
    for read_corpus in readers:
        try:
            corpus = read_corpus(path)
        except OSError as error:
            raise WorkbenchError(f"{error.filename or source}: {error.strerror}") from None
        if corpus is not None:
            return corpus
    raise WorkbenchError(
        f"{source}: no recordings found; expected person/[session/]file or a manifest.csv"
    )


def get_demo_path() -> Path:
    """Return the directory of the bundled synthetic corpus."""
    return get_resource_path("data/demo").resolve()


def resolve_source(source: PathLike) -> Path:
    """Return the absolute path of `source`, which may be ``demo``. It must exist."""
    path = get_demo_path() if source == "demo" else Path(source).expanduser().resolve()
    if not path.exists():
        raise WorkbenchError(f"{source}: no such file or directory")
    return path


def read_layout(source: PathLike, *, pattern: str | None = None, **manifest_options: Any) -> Corpus:
    """List the samples at `source`, without validating their files.

    `manifest_options` are the ``columns``, ``format`` and ``header`` of `read_manifest`.
    """
    path = resolve_source(source)
    readers = READERS
    has_manifest_options = any(value not in (None, {}) for value in manifest_options.values())
    if pattern is not None:
        if has_manifest_options or not path.is_dir():
            raise WorkbenchError(f"{source}: pattern applies only to a directory, not a manifest")
        readers = [lambda _: read_corpus_by_pattern(path, pattern)]
    elif has_manifest_options:
        manifest_path = manifest.find_manifest(path)
        if manifest_path is None:
            raise WorkbenchError(f"{source}: columns, format and header apply only to a manifest")
        readers = [lambda _: manifest.read_manifest(manifest_path, **manifest_options)]
    return _read_first_match(readers, path, source)
