"""A directory tree of recordings, laid out as ``person/[session/]file``.

Files with the same stem form one sample, such as ``1.wav`` and ``1.jpg``. Directories named after a
modality, such as ``audio`` and ``faces``, are neither subjects nor sessions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from workbench.corpora.corpus import MAX_FILES, Corpus
from workbench.corpora.grouping import make_natural_sort_key
from workbench.corpora.media.containers import MediaType, detect_media_type, guess_media_type
from workbench.corpora.media.images import DEFAULT_FPS
from workbench.corpora.pairing import pair_modalities
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError

type PathKey = tuple[str, ...]  # path components below the root, without modality directories
type MediaSource = tuple[Path, ...]  # one media file, or the frames of one clip
type Listing = tuple[PathKey, list[Path]]  # a directory and its files
type SourcesByKey = dict[PathKey, list[MediaSource]]

MODALITY_DIRECTORY_PATTERN = re.compile(
    r"(audio|sound|speech|voice|wav|video|face|image|photo|picture|frame)s?"
    r"|mp4|aac|m4a|flac|mp3|jpe?g|png",
    re.IGNORECASE,
)
_PARTITION_PATTERN = re.compile(
    r"(train(ing)?|enroll?(ment)?|dev|val|eval|test(ing)?|probes?|gallery)(-(clean|other).*)?"
)
_SURROGATE_ESCAPE_PATTERN = re.compile("[\udc80-\udcff]")
_METADATA_SUFFIXES = {".txt", ".md", ".csv", ".tsv", ".json", ".ini", ".db", ".phn", ".wrd"}
_LOSSLESS_SUFFIXES = {".wav", ".flac", ".sph", ".png"}


class LayoutError(WorkbenchError):
    """The directories of a tree do not name its subjects."""


def _list_directory(directory: Path) -> list[Path]:
    """Return the non-hidden entries of `directory` in natural order."""
    paths = [path for path in directory.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    return sorted(paths, key=lambda path: (make_natural_sort_key(path.name.lower()), path.name))


def _get_media_type(path: Path) -> MediaType | None:
    """Return the media type. The file is opened only if its name implies none."""
    if path.suffix.lower() in _METADATA_SUFFIXES:
        return None
    return guess_media_type(path) or detect_media_type(path)


def _is_image_file(path: Path) -> bool:
    return _get_media_type(path) == "image" and (bool(path.suffix) or path.is_file())


def get_media_stem(path: Path) -> str:
    """Return the file name without a media suffix. Other suffixes remain, as in ``s01.happy``."""
    return path.stem if guess_media_type(path) else path.name


def resolve_media_source(path: Path) -> MediaSource:
    """Return the media file `path`, or the frames in that directory with ``f2`` before ``f10``."""
    if not path.exists():
        raise WorkbenchError(f"{path}: no such file")
    source = tuple(filter(_is_image_file, _list_directory(path))) if path.is_dir() else (path,)
    if not source:
        raise WorkbenchError(f"{path}: the directory contains no image files")
    if not _get_media_type(source[0]):
        raise WorkbenchError(f"{path}: unrecognised format; expected an audio, image or video file")
    return source


def _classify_sources(sources: Sequence[MediaSource]) -> dict[MediaType | None, list[MediaSource]]:
    """Group `sources` by media type, in order. Content is inspected only if names are ambiguous."""
    media_types = [_get_media_type(source[0]) for source in sources]
    is_audio_image_pair = len(sources) == 2 and set(media_types) == {"audio", "image"}
    if len(sources) > 1 and not is_audio_image_pair:  # a .webm file may contain only audio
        media_types = [detect_media_type(source[0]) for source in sources]
    sources_by_type = defaultdict(list)
    for source, media_type in zip(sources, media_types, strict=True):
        sources_by_type[media_type].append(source)
    return sources_by_type


def build_sample(
    sample_id: str, subject: str, session: str, sources: Sequence[MediaSource]
) -> tuple[Sample, list[str]]:
    """Build one sample from `sources`, and return it with a problem for each unused source.

    An audio file takes precedence over a video's audio stream, and a video over still images.
    Within a type, longer frame sequences and then lossless formats take precedence.
    """
    sources = sorted(
        sources,
        key=lambda source: (-len(source), source[0].suffix.lower() not in _LOSSLESS_SUFFIXES),
    )
    sources_by_type = _classify_sources(sources)
    audio_source = next(iter(sources_by_type["audio"] + sources_by_type["video"]), ())
    image_source = next(iter(sources_by_type["video"] + sources_by_type["image"]), ())
    sample = Sample(
        id=sample_id,
        person=subject,
        session=session,
        audio_path=audio_source[0] if audio_source else None,
        frame_paths=image_source,
    )
    problems = [
        f"{source[0]}: sample {sample_id} has another file of this modality (excluded)"
        for source in sources
        if source not in (audio_source, image_source)
    ]
    return sample, problems


def _walk_tree(
    directory: Path, key: PathKey, ancestors: tuple[Path, ...] = ()
) -> Iterator[Listing]:
    """Yield each directory's key and files. Symbolic links are followed, except in a cycle."""
    resolved_directory = directory.resolve()
    if resolved_directory in ancestors:
        return
    file_paths = []
    subdirectories = []
    for path in _list_directory(directory):
        if path.is_dir():
            subdirectories.append(path)
        else:
            file_paths.append(path)
    yield key, file_paths
    for path in subdirectories:
        child_key = key if MODALITY_DIRECTORY_PATTERN.fullmatch(path.name) else (*key, path.name)
        yield from _walk_tree(path, child_key, (*ancestors, resolved_directory))


def _scan_tree(root: Path) -> list[Listing]:
    listings = []
    entry_count = 0
    for key, paths in _walk_tree(root, ()):
        listings.append((key, paths))
        entry_count += len(paths) + 1
        if entry_count > MAX_FILES:
            raise WorkbenchError(f"{root}: the file count exceeds the limit of {MAX_FILES:,}")
    return listings


def _is_frame_sequence(key: PathKey, paths: Sequence[Path], *, has_audio: bool) -> bool:
    """Return whether a directory's `paths` are the frames of one clip, and not separate images."""
    if len(key) < 2 or not paths or not all(map(_is_image_file, paths)):
        return False
    is_numbered = len({re.sub(r"\d+", "0", path.stem) for path in paths}) == 1
    return has_audio or (is_numbered and (len(key) > 2 or len(paths) >= DEFAULT_FPS))


def _group_sources(listings: Sequence[Listing]) -> tuple[SourcesByKey, Counter[str], int]:
    """Group the media files by sample.

    Returns the groups, the number of non-media files per suffix, and the number of media files
    outside any subject's directory.
    """
    audio_keys = {
        (*key, get_media_stem(path))
        for key, paths in listings
        for path in paths
        if _get_media_type(path) == "audio"
    }
    sources_by_key: SourcesByKey = defaultdict(list)
    ignored_suffix_counts = Counter[str]()
    unassigned_count = 0
    for key, paths in listings:
        media_paths = list(filter(_get_media_type, paths))
        if not key:
            unassigned_count += len(media_paths)
            continue
        ignored_paths = set(paths) - set(media_paths)
        ignored_suffix_counts.update(path.suffix.lower() for path in ignored_paths if path.suffix)
        if _is_frame_sequence(key, media_paths, has_audio=key in audio_keys):
            sources_by_key[key].append(tuple(media_paths))
        else:
            for path in media_paths:
                sources_by_key[*key, get_media_stem(path)].append((path,))
    return sources_by_key, ignored_suffix_counts, unassigned_count


def _create_layout_error(root: Path) -> LayoutError:
    return LayoutError(
        f"{root}: expected one directory per subject, as in person/[session/]file, or a "
        "manifest.csv with the columns person and file; for subjects in file names, pass "
        "pattern= (--pattern), such as '{subject}.{session}'"
    )


def _is_partition_level(keys: Collection[PathKey], depth: int) -> bool:
    """Return whether the component at `depth` of every key is a directory such as ``train``."""
    return all(
        len(key) > depth + 1 and _PARTITION_PATTERN.fullmatch(key[depth].lower()) for key in keys
    )


def _has_disjoint_subjects(keys: Collection[PathKey], depth: int) -> bool:
    """Return whether the partitions at `depth` contain subject directories, none of them shared."""
    if not all(len(key) > depth + 2 for key in keys):
        return False
    partition_subject_pairs = {key[depth : depth + 2] for key in keys}
    subjects = {subject for _, subject in partition_subject_pairs}
    return len(subjects) == len(partition_subject_pairs)


def _strip_partitions(root: Path, sources_by_key: SourcesByKey) -> SourcesByKey:
    """Remove partitions such as LibriSpeech's ``dev-clean`` from the keys, if they are disjoint."""
    if not sources_by_key:
        return sources_by_key
    # An archive may have been extracted into a single top-level directory.
    has_single_top_level = len({key[0] for key in sources_by_key}) == 1
    depths = (0, 1) if has_single_top_level else (0,)
    for depth in depths:
        if not _is_partition_level(sources_by_key, depth):
            continue
        if _has_disjoint_subjects(sources_by_key, depth):
            return {key[depth + 1 :]: sources for key, sources in sources_by_key.items()}
        if depth == 0:
            raise _create_layout_error(root)
    return sources_by_key


def _build_samples(sources_by_key: SourcesByKey) -> tuple[list[Sample], list[str]]:
    """Return the samples in natural order, and a problem for each unused source."""
    samples = []
    problems = []
    for key in sorted(sources_by_key, key=lambda key: list(map(make_natural_sort_key, key))):
        sources = sources_by_key[key]
        path_text = str(sources[0][0])
        if _SURROGATE_ESCAPE_PATTERN.search(path_text):
            raise WorkbenchError(f"{path_text!a}: the path is not valid UTF-8; rename it")
        session = key[1] if len(key) > 2 else "1"
        sample, sample_problems = build_sample(
            "/".join(key), subject=key[0], session=session, sources=sources
        )
        samples.append(sample)
        problems += sample_problems
    return samples, problems


def read_files(root: Path) -> Corpus:
    """Read the media files under `root` as one sample per stem, with an empty subject id."""
    sources_by_key: SourcesByKey = defaultdict(list)
    for key, paths in _scan_tree(root):
        for path in filter(_get_media_type, paths):
            sources_by_key[*key, get_media_stem(path)].append((path,))
    if not sources_by_key:
        raise WorkbenchError(f"{root}: no recordings found; expected audio, image or video files")
    samples, problems = _build_samples(sources_by_key)
    unlabelled_samples = tuple(replace(sample, person="", session="1") for sample in samples)
    return Corpus(root.name, unlabelled_samples, problems=tuple(problems))


def read_corpus(root: Path) -> Corpus | None:
    if not root.is_dir():
        return None
    sources_by_key, ignored_suffix_counts, unassigned_count = _group_sources(_scan_tree(root))
    if unassigned_count and not sources_by_key:
        raise _create_layout_error(root)
    sources_by_key = _strip_partitions(root, sources_by_key)
    samples, problems = _build_samples(sources_by_key)
    if not samples:
        return None

    clip_ids = [sample.id for sample in samples if len(sample.frame_paths) > 1]
    if clip_ids:
        problems.append(
            f"{len(clip_ids)} clip(s) read from a directory of frames, such as {clip_ids[0]}"
        )
    subjects = {sample.person for sample in samples}
    if len(subjects) == 1 and any(len(key) > 2 for key in sources_by_key):
        problems.append(
            f"{min(subjects)} is read as one subject: load it directly if it holds the subjects"
        )
    for suffix, file_count in sorted(ignored_suffix_counts.items()):
        if suffix not in _METADATA_SUFFIXES:
            problems.append(f"{file_count} {suffix} file(s) excluded: unsupported format")
    if unassigned_count:
        problems.append(f"{unassigned_count} file(s) excluded: not in a subject directory")
    return pair_modalities(Corpus(root.name, tuple(samples), problems=tuple(problems)))
