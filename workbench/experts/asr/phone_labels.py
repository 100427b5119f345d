"""Phone labels, from a corpus's label files or from the pocketsphinx English recogniser."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.cache.memory import memory_cached
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.experts.asr import sphinx
from workbench.experts.speech import load_usable_audio
from workbench.features.speech import FRAME_S, FRAMES_PER_S
from workbench.utils.parallel import run_in_subprocess

SILENCE = "sil"
_TIMIT_RATE_HZ = 16_000  # of the sample indices in a label file
_PCM_PEAK = 16_000

# Maps TIMIT's labels to the recogniser's 39 phones. A closure is merged with its stop.
_PHONE_FOLDING = {
    **dict.fromkeys(["h#", "pau", "epi", "q", "+nsn+", "+spn+"], SILENCE),
    **{f"{stop}cl": stop for stop in "bdgptk"},
    **{"ax": "ah", "ax-h": "ah", "axr": "er", "ix": "ih", "ux": "uw", "dx": "d", "hv": "hh"},
    **{"el": "l", "em": "m", "en": "n", "nx": "n", "eng": "ng"},
}
_LABEL_LINE_PATTERN = re.compile(
    r"\s*(?P<start>[0-9]{1,12})[\s,;]+(?P<end>[0-9]{1,12})[\s,;]+(?P<phone>[^\s,;]+)\s*"
)


class PhoneSegment(NamedTuple):
    """One occurrence of a phone, with its start and end in seconds."""

    phone: str
    start_s: float
    end_s: float


def _fold_and_merge(segments: list[PhoneSegment]) -> tuple[PhoneSegment, ...]:
    """Map labels to the 39-phone set, and merge adjacent segments of the same phone."""
    merged: list[PhoneSegment] = []
    for label, start_s, end_s in segments:
        phone = _PHONE_FOLDING.get(label.lower(), label.lower())
        if merged and merged[-1].phone == phone and merged[-1].end_s >= start_s:
            start_s = merged.pop().start_s
        merged.append(PhoneSegment(phone, start_s, end_s))
    return tuple(merged)


def read_phones(path: Path) -> tuple[PhoneSegment, ...]:
    """Read a TIMIT ``.phn`` file: one phone per line, with its first and last sample at 16 kHz."""
    try:
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from None
    segments = []
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        match = _LABEL_LINE_PATTERN.fullmatch(line)
        if not match or int(match["start"]) > int(match["end"]):
            raise WorkbenchError(
                f"{path}, line {line_number}: expected 'start_sample end_sample phone' with "
                f"integers start_sample <= end_sample, got {line[:60]!r}"
            )
        start_s = int(match["start"]) / _TIMIT_RATE_HZ
        end_s = int(match["end"]) / _TIMIT_RATE_HZ
        segments.append(PhoneSegment(match["phone"], start_s, end_s))
    return _fold_and_merge(sorted(segments, key=lambda segment: segment.start_s))


@memory_cached
def recognise_phones(sample: Sample) -> tuple[PhoneSegment, ...]:
    """Force-align the sample's text if all its words are in the dictionary, or use a phone loop.

    Return no segments if recognition fails. Each sample gets a new decoder, because a reused one's
    noise estimate would make the result depend on earlier samples.
    """
    signal = load_usable_audio(sample, rate_hz=sphinx.RATE_HZ)
    pcm = (signal * (_PCM_PEAK / np.abs(signal).max())).astype("<i2").tobytes()
    transcript_words = re.findall(r"[\w']+", sample.text.lower())
    raw_segments = [
        PhoneSegment(phone, start_frame / FRAMES_PER_S, end_frame / FRAMES_PER_S)
        for phone, start_frame, end_frame in run_in_subprocess(
            sphinx.decode_phones, pcm, transcript_words
        )
    ]
    segments = _fold_and_merge(raw_segments)
    return segments if any(segment.phone != SILENCE for segment in segments) else ()


def label_frames(segments: tuple[PhoneSegment, ...], frame_count: int) -> np.ndarray:
    """Return the phone at the centre of each frame, or an empty string outside `segments`."""
    centres_s = np.arange(frame_count) / FRAMES_PER_S + FRAME_S / 2
    labels = np.full(frame_count, "", object)
    for phone, start_s, end_s in segments:
        start_frame, end_frame = np.searchsorted(centres_s, [start_s, end_s])
        labels[start_frame:end_frame] = phone
    return labels.astype(str)
