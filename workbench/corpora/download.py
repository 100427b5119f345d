"""Download published corpora from their publishers."""

import hashlib
import json
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

lazy import pooch
lazy import requests

from workbench import __version__
from workbench.errors import WorkbenchError
from workbench.utils.files import PathLike, make_temporary_name, remove_stale_temporary_files
from workbench.utils.type_checks import report_wrong_types

ZENODO_URL = "https://zenodo.org"
VIDTIMIT_RECORD = 158963
AN4_COMMIT = "b567d132f43304e70a2b2eca6077f22255311812"
ORL_URL = "https://www.cl.cam.ac.uk/research/dtg/attarchive/pub/data/att_faces.zip"
# The publisher provides no checksum. Several public projects record this one for the same file.
ORL_CHECKSUM = "sha256:509d763bd2276aa054d260d7f1000e8be212738134f2f83d8ff13bc2adf1c8ec"

RETRY_COUNT = 11  # pooch's back-off then totals 65 s, and Zenodo's rate limit is per minute
MAX_EXTRACTED_BYTES = 2 << 30
MAX_ARCHIVE_MEMBERS = 100_000


@dataclass(frozen=True)
class _FetchOptions:
    output_directory: Path
    subject_count: int | None
    mirror: str | None

    def resolve_url(self, url: str) -> str:
        """Replace the scheme and host of `url` with `mirror`, if that is set."""
        components = urlsplit(url)
        origin = f"{components.scheme}://{components.netloc}"
        return (self.mirror or origin).rstrip("/") + url.removeprefix(origin)

    def find_missing(self, names: Sequence[str]) -> list[str]:
        """Return the `names` that do not exist in `output_directory`."""
        return [name for name in names if not (self.output_directory / name).exists()]


@contextmanager
def _disable_pooch_logger() -> Iterator[None]:
    logger = pooch.get_logger()
    was_disabled = logger.disabled
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = was_disabled


@contextmanager
def _download_file(
    options: _FetchOptions, url: str, checksum: str | None, *, show_progress: bool
) -> Iterator[Path]:
    """Download `url` into a hidden temporary directory, which is removed on exit."""
    url = options.resolve_url(url)
    # Zenodo rejects the default User-Agent of requests, and asks clients to identify themselves.
    headers = {"User-Agent": f"voice-face-workbench/{__version__}"}
    downloader = pooch.HTTPDownloader(
        progressbar=show_progress, chunk_size=1 << 16, timeout=60, headers=headers
    )
    with tempfile.TemporaryDirectory(
        prefix=make_temporary_name(), dir=options.output_directory
    ) as temporary_directory:
        fetcher = pooch.Pooch(
            temporary_directory,
            base_url="",
            registry={"file": checksum},
            urls={"file": url},
            retry_if_failed=RETRY_COUNT,
        )
        try:
            with _disable_pooch_logger():
                path = Path(fetcher.fetch("file", downloader=downloader))
        except requests.RequestException as error:
            status = getattr(error.response, "status_code", None)
            reason = f"HTTP status {status}" if status else type(error).__name__
            raise WorkbenchError(f"{url}: download failed: {reason}") from None
        except ValueError:
            raise WorkbenchError(
                f"{url}: download failed: checksum mismatch, expected {checksum}"
            ) from None
        yield path


def _check_archive_members(members: Sequence[zipfile.ZipInfo], url: str) -> None:
    if not 0 < len(members) <= MAX_ARCHIVE_MEMBERS:
        raise WorkbenchError(
            f"{url}: the archive must have 1 to {MAX_ARCHIVE_MEMBERS:,} members, "
            f"got {len(members):,}"
        )
    byte_count = sum(member.file_size for member in members)
    if byte_count > MAX_EXTRACTED_BYTES:
        raise WorkbenchError(
            f"{url}: the archive extracts to {byte_count:,} bytes, over the limit of "
            f"{MAX_EXTRACTED_BYTES:,}"
        )
    for member in members:
        name = member.filename
        if name.startswith("/") or ".." in PurePosixPath(name.replace("\\", "/")).parts:
            raise WorkbenchError(f"{url}: member {name!r} points outside the archive")


@contextmanager
def _download_archive(options: _FetchOptions, url: str, checksum: str | None) -> Iterator[Path]:
    """Download and extract a ZIP archive, and yield the temporary directory of its contents.

    A single top-level directory is skipped. No symbolic link is ever created.
    """
    resolved_url = options.resolve_url(url)
    with _download_file(options, url, checksum, show_progress=True) as archive_path:
        root = archive_path.with_name("contents")
        try:
            with zipfile.ZipFile(archive_path) as archive:
                _check_archive_members(archive.infolist(), resolved_url)
                archive.extractall(root)
        except WorkbenchError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise WorkbenchError(f"{resolved_url}: cannot extract the archive: {error}") from None
        entries = list(root.iterdir())
        yield entries[0] if len(entries) == 1 and entries[0].is_dir() else root


def _download_checksums(
    options: _FetchOptions, url: str, *, list_key: str, name_key: str, checksum_key: str
) -> dict[str, str]:
    """Return the checksum of each file in a JSON API response."""
    with _download_file(options, url, checksum=None, show_progress=False) as path:
        try:
            entries: list[dict[str, Any]] = json.loads(path.read_bytes())[list_key]
            return {str(entry[name_key]): str(entry[checksum_key]) for entry in entries}
        except ValueError, KeyError, TypeError:
            raise WorkbenchError(
                f"{options.resolve_url(url)}: invalid file listing; expected JSON with a "
                f"{list_key!r} list of objects with {name_key!r} and {checksum_key!r}"
            ) from None


def _move_to_output(options: _FetchOptions, source: Path, name: str) -> None:
    """Move `source` atomically, so that a subject's directory is either complete or absent."""
    if not source.exists():
        raise WorkbenchError(f"the downloaded archive does not contain {name!r}")
    destination = options.output_directory / name
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.rename(destination)


def _select_subjects(names: Sequence[str], subject_count: int | None) -> list[str]:
    """Select female and male subjects alternately, so that a larger count selects a superset.

    The last path component of each name starts with ``f`` or ``m``.
    """
    if not names:
        raise WorkbenchError("the publisher's file listing contains no subjects")
    names_by_sex = [
        sorted(name for name in names if PurePosixPath(name).name.startswith(sex)) for sex in "fm"
    ]
    interleaved = filter(None, chain.from_iterable(zip_longest(*names_by_sex)))
    return list(interleaved)[:subject_count]


def _fetch_vidtimit(options: _FetchOptions) -> None:
    listing_url = f"{ZENODO_URL}/api/records/{VIDTIMIT_RECORD}"
    checksums = _download_checksums(
        options, listing_url, list_key="files", name_key="key", checksum_key="checksum"
    )
    all_subjects = [
        name.removesuffix(".zip")
        for name in checksums
        if re.fullmatch(r"[fm][a-z]{3}\d\.zip", name)
    ]
    subjects = options.find_missing(_select_subjects(all_subjects, options.subject_count))
    for number, subject in enumerate(subjects, 1):
        print(f"{subject} ({number} of {len(subjects)})", flush=True)
        checksum = checksums[f"{subject}.zip"]
        if not re.fullmatch(r"md5:[0-9a-f]{32}", checksum):
            raise WorkbenchError(
                f"Zenodo record {VIDTIMIT_RECORD}: expected an MD5 checksum for {subject}.zip, "
                f"got {checksum[:80]!r}"
            )
        url = f"{ZENODO_URL}/records/{VIDTIMIT_RECORD}/files/{subject}.zip?download=1"
        with _download_archive(options, url, checksum) as root:
            _move_to_output(options, root, subject)


def _compute_git_blob_hash(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _verify_an4_directory(root: Path, directory: str, blob_hashes: dict[str, str]) -> None:
    """Raise unless `directory` has exactly the files and hashes that `blob_hashes` lists."""
    prefix = f"{directory}/"
    actual = {prefix + path.name: _compute_git_blob_hash(path) for path in root.glob(f"{prefix}*")}
    expected = {name: sha for name, sha in blob_hashes.items() if name.startswith(prefix)}
    mismatches = actual.items() ^ expected.items()
    if mismatches:
        name, _ = min(mismatches)
        raise WorkbenchError(
            f"{name}: checksum mismatch with commit {AN4_COMMIT[:7]}: expected "
            f"{expected.get(name, 'no file')}, got {actual.get(name, 'no file')}"
        )


def _fetch_an4(options: _FetchOptions) -> None:
    """Fetch AN4 and verify each recording's blob hash: GitHub archives have no stable checksum."""
    tree_url = f"https://api.github.com/repos/cmusphinx/an4/git/trees/{AN4_COMMIT}?recursive=1"
    blob_hashes = _download_checksums(
        options, tree_url, list_key="tree", name_key="path", checksum_key="sha"
    )
    all_subjects = [
        name for name in blob_hashes if re.fullmatch(r"wav/an4(test)?_clstk/[fm]\w+", name)
    ]
    subjects = options.find_missing(_select_subjects(all_subjects, options.subject_count))
    metadata = options.find_missing([name for name in ("LICENSE", "etc") if name in blob_hashes])
    if not subjects and not metadata:
        return
    archive_url = f"https://github.com/cmusphinx/an4/archive/{AN4_COMMIT}.zip"
    with _download_archive(options, archive_url, checksum=None) as root:
        for directory in subjects:
            _verify_an4_directory(root, directory, blob_hashes)
        for name in subjects + metadata:
            _move_to_output(options, root / name, name)


def _fetch_orl(options: _FetchOptions) -> None:
    subjects = [f"s{number}" for number in range(1, 41)][: options.subject_count]
    missing_names = options.find_missing([*subjects, "README"])
    if not missing_names:
        return
    with _download_archive(options, ORL_URL, ORL_CHECKSUM) as root:
        for name in missing_names:
            _move_to_output(options, root / name, name)


class _Source(NamedTuple):
    fetch_corpus: Callable[[_FetchOptions], None]
    licence_notice: str


SOURCES = {
    "vidtimit": _Source(
        _fetch_vidtimit,
        "VidTIMIT: 43 subjects, voice and face, 3.2 GB. Reported as CC BY-NC-ND 4.0; see the terms "
        "at https://conradsanderson.id.au/vidtimit/. Cite Sanderson & Lovell 2009, LNCS 5558.",
    ),
    "an4": _Source(
        _fetch_an4,
        "AN4: speech. Copyright Carnegie Mellon University, free for any purpose under a "
        "BSD-style licence, which is saved as LICENSE.",
    ),
    "orl": _Source(
        _fetch_orl,
        "ORL: 40 subjects, 10 face images each, 4 MB. No formal licence; give credit to AT&T "
        "(Olivetti) Laboratories Cambridge.",
    ),
}


@report_wrong_types
def fetch(
    name: str,
    folder: PathLike | None = None,
    *,
    n_people: int | None = None,
    mirror: str | None = None,
) -> Path:
    """Print a corpus's licence terms, and download it from its publisher.

    Existing files are neither downloaded again nor modified.

    Parameters
    ----------
    name : {"vidtimit", "an4", "orl"}
        The corpus.
    folder : str or Path, optional
        The output directory. By default, ``data/downloads/NAME``.
    n_people : int, optional
        Fetch only the first `n_people` subjects. This shortens the download if each subject has a
        separate archive.
    mirror : str, optional
        Replaces the scheme and host of every URL.

    Returns
    -------
    Path
        The output directory, for `load_corpus`.
    """
    if name.lower() not in SOURCES:
        raise WorkbenchError(f"name must be one of {', '.join(SOURCES)}, got {name!r}")
    if n_people is not None and n_people < 1:
        raise WorkbenchError(f"n_people= (--people) must be at least 1, got {n_people}")
    source = SOURCES[name.lower()]
    output_directory = Path(folder or f"data/downloads/{name.lower()}").expanduser()
    print(source.licence_notice, flush=True)
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        remove_stale_temporary_files(output_directory)
        source.fetch_corpus(_FetchOptions(output_directory, n_people, mirror))
    except OSError as error:
        raise WorkbenchError(
            f"{output_directory}: cannot write: {error.strerror or error}"
        ) from None
    return output_directory
