"""The record of a background set, which keeps its subjects and recordings out of the trials."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from workbench.corpora.conditions.condition import CLEAN
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.media.arrays import hash_media
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.parallel import parallel_map

BACKGROUND_ADVICE = (
    "pass recordings of other subjects as background= (--background), or to fit_background()"
)
_HASH_RATE_HZ = 16000
_MAX_CHECKED_SUBJECTS = 50


def _hash_to_integer(content: bytes) -> int:
    """Return a 64-bit hash of `content`."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def hash_decoded_content(sample: Sample) -> int:
    """Return a hash of the audio, or else of the first image, that no lossless format changes."""
    sample = sample.under(CLEAN)
    if "audio" in sample.senses:
        return _hash_to_integer(sample.audio(rate_hz=_HASH_RATE_HZ).tobytes())
    return _hash_to_integer(sample.frames(first=1).images[0].tobytes())


def _hash_recordings(sample: Sample) -> list[int]:
    """Return a hash of the audio and of each image file, independent of their names."""
    identities: list[object] = [hash_media(path) for path in sample.frame_paths]
    if sample.audio_path:
        identities.append((hash_media(sample.audio_path), sample.span_s, sample.audio_channel))
    return [_hash_to_integer(repr(identity).encode()) for identity in identities or [sample.id]]


@dataclass(frozen=True, eq=False)
class BackgroundSet:
    """The `subjects` that an expert was trained on, and `recording_hashes` of their files.

    A default background model has neither. It has a `name`, and the `content_hashes` of its
    training corpus, from `hash_decoded_content`.
    """

    subjects: tuple[str, ...] = ()
    recording_hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    name: str = ""
    content_hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def from_samples(cls, samples: Sequence[Sample]) -> Self:
        hashes = [value for values in parallel_map(_hash_recordings, samples) for value in values]
        subjects = tuple(sorted({sample.person for sample in samples}))
        return cls(subjects, np.unique(np.array(hashes, np.uint64)))

    def __str__(self) -> str:
        return self.name or f"{len(self.subjects)} background subjects"

    def find_training_sample(self, samples: Sequence[Sample]) -> Sample | None:
        """Return a sample with one of `content_hashes`, among the first samples of 50 subjects."""
        known_hashes = set(self.content_hashes.tolist())
        if not known_hashes:
            return None
        first_samples = [items[0] for items in group_by_subject(samples).values()]
        for index in select_evenly_spaced_indices(len(first_samples), _MAX_CHECKED_SUBJECTS):
            with suppress(WorkbenchError):  # enrolment reports an unreadable sample
                if hash_decoded_content(first_samples[index]) in known_hashes:
                    return first_samples[index]
        return None

    def check_disjoint(self, samples: Sequence[Sample]) -> None:
        """Raise `WorkbenchError` if one of `samples` has a background subject or recording."""
        if (training_sample := self.find_training_sample(samples)) is not None:
            raise WorkbenchError(
                f"{training_sample.location}: this recording is from the training corpus of the "
                f"default background model ({self.name}); {BACKGROUND_ADVICE}"
            )
        if not self.subjects:
            return
        background_subjects = {subject.casefold() for subject in self.subjects}
        shared_subjects = sorted(
            {sample.person for sample in samples if sample.person.casefold() in background_subjects}
        )
        if shared_subjects:
            raise WorkbenchError(
                f"the background set must share no subject with the trials, got "
                f"{len(shared_subjects)} shared, such as {shared_subjects[0]!r}. If these are "
                "different subjects, give them different ids"
            )
        background_hashes = set(self.recording_hashes.tolist())
        for sample, hashes in zip(samples, parallel_map(_hash_recordings, samples), strict=True):
            if not background_hashes.isdisjoint(hashes):
                raise WorkbenchError(
                    f"{sample.location}: this recording is also in the background set, "
                    "which must share no recording with the trials"
                )
