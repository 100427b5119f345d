"""TIMIT and NTIMIT, with upper- or lower-case file names.

The LDC's layout is ``TEST/DR1/FAKS0/SA1.WAV`` (SPHERE); NLTK's is ``dr1-faks0/sa1.wav``. As in
Sanderson & Paliwal, only the test partition is read if both partitions are present.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.utils.suffixes import AUDIO_SUFFIXES

_SPEAKER_PATH_PATTERN = re.compile(r"(?:^|/)dr\d[-/]([fm][a-z]{3}\d)$")
_SUBDIRECTORY_PATTERN = re.compile(r"n?timit|data|test|train|dr\d(-\w+)?|[fm][a-z]{3}\d")


def _find_speakers(directory: Path) -> list[tuple[str, Path]]:
    """Return the id and directory of each speaker under `directory`."""
    if match := _SPEAKER_PATH_PATTERN.search(directory.as_posix().lower()):
        return [(match[1], directory)]
    children = {
        path.name.lower(): path
        for path in directory.glob("*")
        if _SUBDIRECTORY_PATTERN.fullmatch(path.name.lower())
    }
    subdirectories = [children["test"]] if "test" in children else sorted(children.values())
    return [speaker for subdirectory in subdirectories for speaker in _find_speakers(subdirectory)]


def _read_transcript(path: Path | None) -> str:
    """Return the words of a prompt file in lower case, without sample offsets or punctuation."""
    if path is None:
        return ""
    return " ".join(re.findall(r"[a-z']+", path.read_text("latin-1").lower()))


def _iter_speaker_samples(speaker: str, directory: Path) -> Iterator[Sample]:
    paths_by_name = {path.name.lower(): path for path in directory.glob("[!.]*")}
    audio_paths = {
        name.split(".")[0]: path
        for name, path in sorted(paths_by_name.items(), reverse=True)
        if path.suffix.lower() in AUDIO_SUFFIXES
    }
    for sentence, audio_path in sorted(audio_paths.items()):
        yield Sample(
            id=f"{speaker}/{sentence}",
            person=speaker,
            audio_path=audio_path,
            text=_read_transcript(paths_by_name.get(f"{sentence}.txt")),
            sex=speaker[0],
            phones_path=paths_by_name.get(f"{sentence}.phn"),
        )


def read_corpus(root: Path) -> Corpus | None:
    samples: list[Sample] = []
    for speaker, directory in sorted(_find_speakers(root)):
        samples += _iter_speaker_samples(speaker, directory)
    corpus_name = root.parent.name if root.name.lower() in ("test", "train") else root.name
    return Corpus(corpus_name.lower(), tuple(samples), "ntimit") if samples else None
