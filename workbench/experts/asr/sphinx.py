"""The only wrapper of the pocketsphinx English recogniser.

It has few imports, because it is also loaded in worker processes. All audio is 16-bit
little-endian PCM at `RATE_HZ`.
"""

import threading
from collections import defaultdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError

RATE_HZ = 16_000
MISSING_RECOGNISER_MESSAGE = "recognising speech needs pocketsphinx: pip install pocketsphinx"

FrameSegment = tuple[str, int, int]  # a phone, its start frame, and its exclusive end frame


def has_recogniser() -> bool:
    """Return whether pocketsphinx is installed."""
    return find_spec("pocketsphinx") is not None


def _import_pocketsphinx() -> Any:
    try:
        import pocketsphinx
    except ImportError:
        raise WorkbenchError(MISSING_RECOGNISER_MESSAGE) from None
    return pocketsphinx


def _create_decoder(**options: Any) -> Any:
    """Return a decoder without a word language model or logging."""
    return _import_pocketsphinx().Decoder(lm=None, loglevel="FATAL", **options)


def _decode_utterance(decoder: Any, pcm: bytes) -> None:
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()


@cache
def _load_pronunciations() -> dict[str, list[tuple[str, str]]]:
    """Return each word's dictionary entries, as (entry name, phones).

    A decoder that is given only the words of its transcript starts much faster.
    """
    entries_by_word = defaultdict(list)
    path = Path(_import_pocketsphinx().get_model_path("en-us/cmudict-en-us.dict"))
    for line in path.read_text("utf-8").splitlines():
        entry_name, _, phones = line.partition(" ")
        word = entry_name.partition("(")[0]  # alternative pronunciations are named "word(2)"
        entries_by_word[word].append((entry_name, phones))
    return dict(entries_by_word)


def _force_align(pcm: bytes, transcript_words: list[str]) -> list[FrameSegment]:
    """Align the phones of a transcript. Return no segments if the search prunes every path."""
    decoder = _create_decoder(dict=None, bestpath=False)
    for word in dict.fromkeys(transcript_words):
        for entry_name, phones in _load_pronunciations()[word]:
            decoder.add_word(entry_name, phones, False)
    try:
        decoder.set_align_text(" ".join(transcript_words))
        _decode_utterance(decoder, pcm)  # aligns words
        decoder.set_alignment()
        _decode_utterance(decoder, pcm)  # aligns phones
    except RuntimeError:
        return []
    alignment = decoder.get_alignment()
    return [(phone.name, phone.start, phone.start + phone.duration) for phone in alignment.phones()]


def _decode_phone_loop(pcm: bytes) -> list[FrameSegment]:
    """Return the most likely phone sequence, without a transcript."""
    bigram_path = _import_pocketsphinx().get_model_path("en-us/en-us-phone.lm.bin")
    decoder = _create_decoder(allphone=bigram_path, dict=None, lw=2.0, beam=1e-10, pbeam=1e-10)
    _decode_utterance(decoder, pcm)
    segments = decoder.seg() or ()
    return [(segment.word, segment.start_frame, segment.end_frame + 1) for segment in segments]


def decode_phones(pcm: bytes, transcript_words: list[str]) -> list[FrameSegment]:
    """Force-align `transcript_words` if all are in the dictionary, or else use a phone loop."""
    if transcript_words and all(word in _load_pronunciations() for word in transcript_words):
        return _force_align(pcm, transcript_words)
    return _decode_phone_loop(pcm)


class GrammarDecoder:
    """A thread-safe word recogniser that is constrained by a JSGF grammar."""

    def __init__(self) -> None:
        self._decoder = _create_decoder(bestpath=False)
        self._lock = threading.Lock()

    def has_word(self, word: str) -> bool:
        """Return whether `word` is in the pronunciation dictionary."""
        return bool(self._decoder.lookup_word(word))

    def set_grammar(self, jsgf: str) -> None:
        self._decoder.add_jsgf_string("grammar", jsgf)
        self._decoder.activate_search("grammar")

    def transcribe(self, pcm: bytes) -> str:
        """Return the best hypothesis, or an empty string if there is none."""
        with self._lock:
            # Reset the noise and cepstral mean estimates of the previous utterance.
            self._decoder.reinit_feat()
            _decode_utterance(self._decoder, pcm)
            hypothesis = self._decoder.hyp()
            return hypothesis.hypstr if hypothesis else ""
