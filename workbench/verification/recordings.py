"""Recordings of people who are present: their names, their privacy, and saving them."""

import csv
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO, StringIO
from pathlib import Path

import soundfile
lazy from PIL import Image

from workbench.cache import disk, memory
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.media.audio import read_channels
from workbench.corpora.media.images import DEFAULT_FPS
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.tables.ids import map_to_common_spelling
from workbench.utils.files import PathLike, atomic_write, make_temporary_name

MAX_NAME_LENGTH = 40
_PRIVATE_DIRECTORY_MODE = 0o700


@contextmanager
def disable_caches() -> Iterator[None]:
    """Return a context in which no result reaches the disk cache or the shared memory cache."""
    with disk.set_enabled(False), memory.isolate_cache():
        yield


def resolve_name(name: str, known_names: Iterable[str]) -> str:
    """Validate `name`. Return the known name that `load_corpus` would equate with it, or itself.

    A name starts with a letter or a digit, so that no spreadsheet reads it as a formula.
    """
    if not isinstance(name, str):
        raise WorkbenchError(f"name must be a str, got {type(name).__name__}")
    name = " ".join(name.split())
    if not (name[:1].isalnum() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise WorkbenchError(
            f"name must be 1 to {MAX_NAME_LENGTH} printable characters that start with a letter "
            f"or a digit, got {name!r}"
        )
    return map_to_common_spelling([*known_names, name])[name]


def _write_private_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(_PRIVATE_DIRECTORY_MODE, exist_ok=True)
    with atomic_write(path, private=True) as temporary_path:
        temporary_path.write_bytes(content)


def _write_media(sample: Sample, root: Path, stem: str) -> Iterator[str]:
    """Write `sample` losslessly under `root`, and yield each modality's relative path."""
    if sample.audio_path:
        channels, rate_hz = read_channels(sample.audio_path)
        wav = BytesIO()
        soundfile.write(wav, channels.T, rate_hz, "FLOAT", format="wav")
        _write_private_file(root / f"{stem}.wav", wav.getvalue())
        yield f"{stem}.wav"
    if sample.frame_paths:
        frames = sample.frames(colour=True)
        for image, time_s in zip(frames.images, frames.times_s, strict=True):
            png = BytesIO()
            Image.fromarray(image).save(png, "png", compress_level=1)
            frame_number = 1 + round(time_s * DEFAULT_FPS)  # from which the reader infers the time
            _write_private_file(root / stem / f"{frame_number:04}.png", png.getvalue())
        yield stem


def _write_corpus(samples: Sequence[Sample], root: Path) -> None:
    """Write the media under numbered paths, so that names occur only in the manifest."""
    manifest = StringIO()
    writer = csv.writer(manifest, quoting=csv.QUOTE_ALL)
    writer.writerow(["person", "session", "file", "text"])
    for subject_number, subject_samples in enumerate(group_by_subject(samples).values(), 1):
        subject_directory = f"person{subject_number:03}"
        (root / subject_directory).mkdir(_PRIVATE_DIRECTORY_MODE)
        for take_number, sample in enumerate(subject_samples, 1):
            for path in _write_media(sample, root, f"{subject_directory}/take{take_number:03}"):
                writer.writerow([sample.person, sample.session, path, sample.text])
    _write_private_file(root / "manifest.csv", manifest.getvalue().encode())


def save_recordings(samples: Sequence[Sample], directory: PathLike) -> Path:
    """Write `samples` as a corpus that only its owner can read, and return its absolute path.

    `directory` must not exist. It appears complete or not at all.
    """
    target = Path(directory).expanduser().absolute()
    if not samples:
        raise WorkbenchError("expected at least 1 recording to save, got 0")
    if target.exists(follow_symlinks=False):
        raise WorkbenchError(f"{target}: already exists; expected the path of a new directory")
    temporary_directory = target.with_name(make_temporary_name())
    try:
        temporary_directory.mkdir(_PRIVATE_DIRECTORY_MODE, parents=True)
        with disable_caches():
            _write_corpus(samples, temporary_directory)
        temporary_directory.rename(target)  # fails if `target` has gained content meanwhile
    except OSError as error:
        raise WorkbenchError(f"{target}: cannot write: {error.strerror}") from error
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
    return target
