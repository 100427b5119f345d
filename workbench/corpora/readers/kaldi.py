"""A Kaldi data directory: ``wav.scp``, ``utt2spk``, and optional ``segments``, ``text`` and
``spk2gender``.
"""

import math
from pathlib import Path
from typing import NamedTuple

from workbench.corpora.corpus import Corpus
from workbench.corpora.media.audio import check_channel, count_channels
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.tables import kaldi
from workbench.tables.cells import parse_number


class _Segment(NamedTuple):
    location: str
    recording_id: str
    span_s: tuple[float, float] | None = None
    channel: int | None = None


def _read_optional_map(path: Path) -> dict[str, str]:
    return {key: value for _, key, value in kaldi.read_entries(path)} if path.is_file() else {}


def _parse_segment(location: str, text: str) -> _Segment:
    """Parse ``recording start end [channel]``, as Kaldi's ``extract-segments`` does.

    Times are in seconds, an end of -1 is the end of the file, and channels are numbered from 0.
    """
    fields = text.split()
    times_s = [time_s for time_s in map(parse_number, fields[1:3]) if time_s is not None]
    if len(times_s) < 2:
        raise WorkbenchError(
            f"{location}: expected a recording id, a start time and an end time, got {text!r}"
        )
    recording_id, start_text, end_text, *channel_fields = fields
    start_s, end_s = times_s
    if end_s == -1:
        end_s = math.inf
    if not 0 <= start_s < end_s:
        raise WorkbenchError(
            f"{location}: times must satisfy 0 <= start < end, got {start_text} and {end_text}"
        )
    channel_text = " ".join(channel_fields)
    if channel_text and not channel_text.isdecimal():
        raise WorkbenchError(
            f"{location}: the channel must be a non-negative integer, got {channel_text!r}"
        )
    channel = int(channel_text) if channel_text else None
    return _Segment(location, recording_id, (start_s, end_s), channel)


def _check_segment_channel(segment: _Segment, audio_path: Path) -> None:
    if not segment.channel:
        return
    try:
        count_channels(audio_path)
    except WorkbenchError:
        return  # `validate_corpus` reports and excludes an unreadable recording
    try:
        check_channel(audio_path, segment.channel)
    except WorkbenchError as error:
        raise WorkbenchError(f"{segment.location}: {error}") from None


def read_corpus(root: Path) -> Corpus | None:
    scp_path = root / "wav.scp"
    if not scp_path.is_file():
        return None
    entries = list(kaldi.read_entries(scp_path))
    paths = kaldi.resolve_paths([(location, text) for location, _, text in entries], scp_path)
    audio_paths = {recording_id: paths[text] for _, recording_id, text in entries}
    segments = None
    if (root / "segments").is_file():
        segments = {
            utterance_id: _parse_segment(location, text)
            for location, utterance_id, text in kaldi.read_entries(root / "segments")
        }
    transcripts = _read_optional_map(root / "text")
    sexes = _read_optional_map(root / "spk2gender")
    samples = []
    for location, utterance_id, speaker_id in kaldi.read_entries(root / "utt2spk"):
        if not speaker_id:
            raise WorkbenchError(f"{location}: utterance {utterance_id!r} has no speaker id")
        if segments is not None and utterance_id not in segments:
            raise WorkbenchError(f"{location}: utterance {utterance_id!r} is not in segments")
        segment = segments[utterance_id] if segments else _Segment(location, utterance_id)
        if segment.recording_id not in audio_paths:
            raise WorkbenchError(
                f"{segment.location}: recording {segment.recording_id!r} is not in wav.scp"
            )
        _check_segment_channel(segment, audio_paths[segment.recording_id])
        sample = Sample(
            id=utterance_id,
            person=speaker_id,
            # Segments of one recording share a session, so it is never both enrolled and tested.
            session=segment.recording_id if segment.span_s else "1",
            audio_path=audio_paths[segment.recording_id],
            text=transcripts.get(utterance_id, ""),
            sex=sexes.get(speaker_id, "").lower()[:1],
            span_s=segment.span_s,
            audio_channel=segment.channel,
        )
        samples.append(sample)
    return Corpus(root.name, tuple(samples))
