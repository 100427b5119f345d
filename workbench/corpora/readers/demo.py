"""The bundled synthetic corpus."""

from dataclasses import replace
from pathlib import Path

from workbench.corpora.corpus import Corpus
from workbench.corpora.readers.manifest import read_manifest
from workbench.utils.files import get_resource_path


def read_corpus(root: Path) -> Corpus | None:
    if root != get_resource_path("data/demo").resolve():
        return None
    return replace(read_manifest(root / "manifest.csv"), caveat="synthetic")
