"""VidTIMIT: ``<id>/audio/<sentence>.wav`` and ``<id>/video/<sentence>/001``.

Its face-swapped derivative, DeepfakeTIMIT, has ``<id>/<sentence>-video-<other id>.avi`` with
``<id>/<sentence>.wav``, or only ``<id>/<sentence>.mp4``.
"""

import re
from pathlib import Path
from typing import NamedTuple

from workbench.corpora.corpus import Corpus
from workbench.corpora.media.containers import MediaType, guess_media_type
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError

_SUBJECT_PATTERN = re.compile(r"[fm][a-z]{3}\d", re.IGNORECASE)
_SENTENCE_PATTERN = re.compile(r"(s[aix]\d+)(-video-\w+)?", re.IGNORECASE)
_SENTENCE_SESSIONS = "1111112233"  # the session of each of a subject's sentences, sorted by id
_FULL_SUBJECT_COUNT = 43


class _SubjectMedia(NamedTuple):
    """One subject's files, by sentence id."""

    audio_paths: dict[str, Path]
    frame_paths: dict[str, tuple[Path, ...]]
    is_face_swapped: bool


def _find_sentences(directory: Path, media_type: MediaType | None = None) -> dict[str, Path]:
    """Return the entries of `directory` by sentence id, optionally only those of `media_type`."""
    paths = {}
    for path in sorted(directory.glob("*")):
        match = _SENTENCE_PATTERN.fullmatch(path.stem)
        if match and media_type in (None, guess_media_type(path)):
            paths[match[1].lower()] = path
    return paths


def _list_frames(directory: Path) -> tuple[Path, ...]:
    frame_paths = [path for path in directory.glob("*") if path.stem.isdecimal()]
    return tuple(sorted(frame_paths, key=lambda path: int(path.stem)))


def _resolve_root(root: Path) -> Path:
    """Return DeepfakeTIMIT's ``higher_quality`` or ``lower_quality`` directory, or else `root`."""
    variants = [path for path in sorted(root.glob("*er_quality")) if any(path.glob("*/s*-video-*"))]
    if len(variants) > 1:
        names = " and ".join(path.name for path in variants)
        raise WorkbenchError(f"{root}: {names} contain the same subjects; load one of them")
    return variants[0] if variants else root


def _find_subject_media(directory: Path) -> _SubjectMedia:
    audio_paths = _find_sentences(directory / "audio")
    frame_paths = {
        sentence: _list_frames(frame_directory)
        for sentence, frame_directory in _find_sentences(directory / "video").items()
    }
    is_face_swapped = False
    sibling_audio_paths = _find_sentences(directory, "audio")
    for sentence, video_path in _find_sentences(directory, "video").items():
        if sentence not in audio_paths:
            audio_paths[sentence] = sibling_audio_paths.get(sentence, video_path)
            frame_paths[sentence] = (video_path,)
            is_face_swapped = True
    return _SubjectMedia(audio_paths, frame_paths, is_face_swapped)


def read_corpus(root: Path) -> Corpus | None:
    root = _resolve_root(root)
    samples = []
    problems = []
    is_face_swapped = False
    for directory in sorted(
        path for path in root.glob("*") if _SUBJECT_PATTERN.fullmatch(path.name)
    ):
        subject = directory.name.lower()
        media = _find_subject_media(directory)
        is_face_swapped |= media.is_face_swapped
        sentences = sorted(media.audio_paths.keys() | media.frame_paths.keys())
        if sentences and len(sentences) != len(_SENTENCE_SESSIONS):
            problems.append(
                f"{directory}: {len(sentences)} sentences, not 10, so sessions may be wrong"
            )
        for index, sentence in enumerate(sentences):
            sample = Sample(
                id=f"{subject}/{sentence}",
                person=subject,
                session=_SENTENCE_SESSIONS[index * len(_SENTENCE_SESSIONS) // len(sentences)],
                audio_path=media.audio_paths.get(sentence),
                frame_paths=media.frame_paths.get(sentence, ()),
                sex=subject[0],
            )
            samples.append(sample)
    if not samples:
        return None
    is_complete = len({sample.person for sample in samples}) == _FULL_SUBJECT_COUNT
    return Corpus(
        name=root.name if is_face_swapped else "vidtimit",
        samples=tuple(samples),
        plan="fixed" if is_complete else "rotated",
        caveat="face-swapped" if is_face_swapped else "",
        problems=tuple(problems),
    )
