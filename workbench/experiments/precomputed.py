"""Results that ship with the package, so that the lessons' explorers open at once.

They exist only for the bundled data, with the options that the lessons use.
``python -m scripts.precompute_explorers`` writes them, and a test checks that they are current.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.cache.keys import UncacheableError, compute_digest
from workbench.scores.digest import hash_scores
from workbench.scores.scores import Scores
from workbench.storage.archive import load
from workbench.utils.files import get_resource_path
lazy from workbench.corpora.corpus import Corpus
lazy from workbench.experiments.loading import load_corpus

_DIGEST_LENGTH = 12


def get_directory() -> Path:
    return get_resource_path("data/explorers")


def _identify_corpus(corpus: Corpus) -> str | None:
    """Return the name of a built-in protocol if `corpus` is the whole demo corpus under it."""
    if corpus.name != "demo" or corpus.trial_list:
        return None
    demo = load_corpus("demo")
    if (corpus.label, corpus.samples) != (demo.label, demo.samples):
        return None
    for name in ("rotated", "fixed"):
        if corpus.protocol.name == name and corpus.protocol == demo.with_protocol(name).protocol:
            return name
    return None


def get_path(compute: Callable[..., Any], source: Corpus | Scores, **options: Any) -> Path:
    """Return the file that would hold ``compute(source, **options)``."""
    source_key = hash_scores(source) if isinstance(source, Scores) else _identify_corpus(source)
    digest = compute_digest(source_key, options)[:_DIGEST_LENGTH]
    return get_directory() / f"{compute.__name__}-{digest}.npz"


def load_result[Result](
    compute: Callable[..., Result], source: Corpus | Scores, **options: Any
) -> Result | None:
    """Return the shipped result of ``compute(source, **options)``, or None if there is none."""
    try:
        path = get_path(compute, source, **options)
    except UncacheableError:  # an option is user-defined code
        return None
    return load(path) if path.is_file() else None


def load_or_compute[Result](
    compute: Callable[..., Result], source: Corpus | Scores, **options: Any
) -> Result:
    """Return ``compute(source, **options)``, from the shipped results if it is among them."""
    return load_result(compute, source, **options) or compute(source, **options)
