"""Check the files of a corpus, and exclude those that would break or bias an experiment."""

import hashlib
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from workbench.cache.memory import memory_cached
from workbench.corpora.conditions.condition import MODALITIES
from workbench.corpora.corpus import Corpus
from workbench.corpora.grouping import count_sessions
from workbench.corpora.media.audio import (
    downmix_to_mono,
    format_location,
    read_channels,
    read_native_rate_hz,
    read_segment,
)
from workbench.corpora.media.containers import is_still_image
from workbench.corpora.media.images import DEFAULT_FPS, hash_video, read_image
from workbench.corpora.sample import Sample
from workbench.corpora.trial_list import TrialList
from workbench.errors import Unusable, WorkbenchError, WorkbenchWarning
from workbench.utils.parallel import parallel_map

_EXCERPT_DURATION_S = 30
_MIN_DURATION_S = 0.2
_MIN_PEAK_TO_PEAK = 1e-4  # three quantisation steps at 16 bits
_MAX_CLIPPED_FRACTION = 0.002
_MIN_RATE_HZ = 8000
_MIN_SAMPLES_PER_SUBJECT = 3  # for enrolment, development and testing


@dataclass(frozen=True)
class FileCheck:
    """The result of checking one modality of one sample.

    `digest` is a hash of the content. It is empty for silent, blank or unreadable content.
    """

    digest: bytes = b""
    problem: str = ""
    is_readable: bool = True
    rate_hz: int = 0


def _compute_clipped_fraction(channels: np.ndarray) -> float:
    """Return the fraction of samples at full scale, or in a plateau at the recording's peak."""
    magnitude = np.abs(channels)
    is_near_peak = magnitude[:, 1:] >= 0.999 * magnitude.max()
    is_plateau = is_near_peak & (channels[:, 1:] == channels[:, :-1])
    return float((is_plateau | (magnitude[:, 1:] >= 0.9999)).mean())


def _check_signal(location: str, channels: np.ndarray, rate_hz: int) -> FileCheck:
    signal = downmix_to_mono(channels)
    duration_s = len(signal) / rate_hz
    if not len(signal):
        return FileCheck(problem=f"{location}: empty")
    if np.ptp(signal) < _MIN_PEAK_TO_PEAK:
        if duration_s >= _EXCERPT_DURATION_S:
            return FileCheck(problem=f"{location}: silent for its first {_EXCERPT_DURATION_S} s")
        return FileCheck(problem=f"{location}: silent")
    digest = hashlib.sha256(signal.tobytes()).digest()
    clipped_fraction = _compute_clipped_fraction(channels)
    if duration_s < _MIN_DURATION_S:
        return FileCheck(digest, f"{location}: too short ({duration_s:.2f} s)")
    if clipped_fraction > _MAX_CLIPPED_FRACTION:
        return FileCheck(digest, f"{location}: clipped ({clipped_fraction:.1%} of samples)")
    if rate_hz < _MIN_RATE_HZ:
        return FileCheck(digest, f"{location}: sampled at only {rate_hz} Hz")
    return FileCheck(digest)


def _check_audio_file(
    path: Path, span_s: tuple[float, float] | None, channel: int | None
) -> FileCheck:
    if span_s is None and channel is None:
        channels, rate_hz = read_channels(path, max_duration_s=_EXCERPT_DURATION_S)
    else:
        rate_hz = read_native_rate_hz(path)
        channels = read_segment(path, span_s, rate_hz=rate_hz, channel=channel)[None]
    location = format_location(path, span_s, channel)
    return replace(_check_signal(location, channels, rate_hz), rate_hz=rate_hz)


def _check_image_file(path: Path) -> FileCheck:
    """Check a still image or a video."""
    if not is_still_image(path):
        return FileCheck(hash_video(path, packet_count=round(_EXCERPT_DURATION_S * DEFAULT_FPS)))
    image = read_image(path)
    if image.min() == image.max():
        return FileCheck(problem=f"{path}: blank")
    return FileCheck(hashlib.sha256(image.tobytes()).digest())


@memory_cached
def _check_file(
    path: Path, modality: str, *, span_s: tuple[float, float] | None, channel: int | None
) -> FileCheck:
    try:
        if modality == "audio":
            return _check_audio_file(path, span_s, channel)
        return _check_image_file(path)
    except Unusable:  # a video file with only the other modality
        return FileCheck(is_readable=False)
    except WorkbenchError as error:
        return FileCheck(problem=f"{error} (excluded)", is_readable=False)


def _get_representative_path(sample: Sample, modality: str) -> Path:
    """Return the file to check for `modality`. For an image sequence, it is the middle frame."""
    sources = [sample.audio_path] if modality == "audio" else sample.frame_paths
    paths = [source for source in sources if isinstance(source, Path)]
    return paths[len(paths) // 2]


def _check_samples(corpus: Corpus, modality: str) -> dict[Sample, FileCheck]:
    """Check every sample that has `modality`, in parallel."""

    def check_sample(sample: Sample) -> FileCheck:
        path = _get_representative_path(sample, modality)
        return _check_file(path, modality, span_s=sample.span_s, channel=sample.audio_channel)

    samples = [sample for sample in corpus.samples if modality in sample.senses]
    return dict(zip(samples, parallel_map(check_sample, samples), strict=True))


def _find_duplicates(checks: dict[Sample, FileCheck]) -> Iterator[tuple[Sample, str]]:
    """Yield each sample to exclude as a duplicate, with a description of its counterpart.

    A duplicate probe could be scored against its own enrolment. The first occurrence is excluded
    too if another subject has the same content, since neither label is then reliable.
    """
    samples_by_digest = defaultdict(list)
    for sample, check in checks.items():
        if check.digest:
            samples_by_digest[check.digest].append(sample)
    for original, *duplicates in samples_by_digest.values():
        conflicting = [sample for sample in duplicates if sample.person != original.person]
        if conflicting:
            yield original, f"{conflicting[0].id}, which belongs to another subject"
        for sample in duplicates:
            yield sample, original.id


def _find_compared_duplicates(
    checks: dict[Sample, FileCheck], trial_list: TrialList
) -> Iterator[tuple[Sample, str]]:
    """Yield each probe that a trial compares with a copy of itself, and the id of that copy.

    Other duplicates cannot bias a listed trial, and published lists contain them.
    """
    digests = {sample.id: check.digest for sample, check in checks.items() if check.digest}
    digest_counts = Counter(digests.values())
    duplicates = {
        sample.id: sample for sample in checks if digest_counts[checks[sample].digest] > 1
    }
    original_ids = {
        probe_id: enrolment_id
        for enrolment_id, probe_id in sorted(trial_list.find_compared_pairs(duplicates.keys()))
        if digests.get(enrolment_id) == digests[probe_id]
    }
    for probe_id, enrolment_id in original_ids.items():
        yield duplicates[probe_id], enrolment_id


def _report_mixed_rates(checks: dict[Sample, FileCheck]) -> Iterator[str]:
    """Yield a problem if sampling rates differ.

    A bandwidth difference is a channel mismatch, and may correlate with identity.
    """
    ids_by_rate = defaultdict(list)
    for sample, check in checks.items():
        if check.rate_hz:
            ids_by_rate[check.rate_hz].append(sample.id)
    if len(ids_by_rate) > 1:
        descriptions = (
            f"{len(sample_ids)} at {rate_hz} Hz, such as {sample_ids[0]}"
            for rate_hz, sample_ids in sorted(ids_by_rate.items())
        )
        yield f"the sample rates differ: {'; '.join(descriptions)}"


def _report_incomplete_subjects(corpus: Corpus) -> Iterator[str]:
    """Yield problems for subjects with too few samples, a missing modality or a single session."""
    for subject, samples in corpus.people.items():
        if len(samples) < _MIN_SAMPLES_PER_SUBJECT:
            yield f"{subject}: too few samples ({len(samples)}) for enrolment, development and test"
        for modality in corpus.senses:
            incomplete_ids = [sample.id for sample in samples if modality not in sample.senses]
            if incomplete_ids:
                yield (
                    f"{subject}: no {modality} in {len(incomplete_ids)} of "
                    f"{len(samples)} samples, such as {incomplete_ids[0]}"
                )
    single_session_count = sum(count_sessions(samples) == 1 for samples in corpus.people.values())
    if single_session_count:
        yield (
            f"{single_session_count} of {len(corpus.people)} subjects have one session, "
            "which biases results optimistically"
        )


def _warn_about_exclusions(exclusions: list[str]) -> None:
    message = exclusions[0]
    if len(exclusions) > 1:
        message += f"; corpus.problems lists {len(exclusions) - 1} more"
    warnings.warn(message, WorkbenchWarning, stacklevel=5)  # the caller of `load_corpus`


def validate_corpus(corpus: Corpus, root: Path) -> Corpus:
    """Return `corpus` without unreadable and duplicate files, and with its `problems` listed.

    Silent and short recordings are retained, so that experiments count them as failures to acquire.
    So are all samples of a trial list, but without their excluded files. Paths in `problems` are
    relative to `root`.
    """
    trial_list = corpus.trial_list
    modalities_by_id = {sample.id: list(sample.senses) for sample in corpus.samples}
    exclusions: list[str] = []
    notes: list[str] = []
    for modality in MODALITIES:
        checks = _check_samples(corpus, modality)
        for sample, check in checks.items():
            if not check.is_readable:
                modalities_by_id[sample.id].remove(modality)
                if check.problem:
                    exclusions.append(check.problem)
            elif check.problem:
                notes.append(check.problem)
        notes += _report_mixed_rates(checks)
        duplicates = (
            _find_compared_duplicates(checks, trial_list)
            if trial_list
            else _find_duplicates(checks)
        )
        for sample, counterpart in duplicates:
            modalities_by_id[sample.id].remove(modality)
            path = _get_representative_path(sample, modality)
            exclusions.append(f"{path}: the {modality} is a duplicate of {counterpart} (excluded)")
    exclusions = list(dict.fromkeys(exclusions))

    usable_samples = tuple(
        sample.only(*modalities_by_id[sample.id])
        for sample in corpus.samples
        if modalities_by_id[sample.id] or trial_list
    )
    if not any(modalities_by_id.values()):
        detail = f": {exclusions[0]}" if exclusions else ""
        raise WorkbenchError(f"corpus {corpus.name} has no usable file{detail}")
    if exclusions:
        _warn_about_exclusions(exclusions)
    corpus = replace(corpus, samples=usable_samples)
    if not trial_list:
        notes += _report_incomplete_subjects(corpus)
    problems = (*exclusions, *corpus.problems, *notes)
    root_prefix = f"{root}{os.sep}"
    return replace(corpus, problems=tuple(text.removeprefix(root_prefix) for text in problems))
