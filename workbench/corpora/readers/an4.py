"""CMU AN4: ``wav/an4_clstk/<id>/<utterance>``, with transcripts in ``etc``. It has one session."""

import re
from pathlib import Path

from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.utils.suffixes import AUDIO_SUFFIXES

_TRANSCRIPT_PATTERN = re.compile(r"^(?:<s>)?(.*?)(?:</s>)? *\((\S+)\)\s*$", re.MULTILINE)


def read_corpus(root: Path) -> Corpus | None:
    transcripts = {
        utterance_id: transcript.strip().lower()
        for path in root.glob("etc/an4_*.transcription")
        for transcript, utterance_id in _TRANSCRIPT_PATTERN.findall(path.read_text("latin-1"))
    }
    samples = tuple(
        Sample(
            id=f"{path.parent.name}/{path.stem}",
            person=path.parent.name,
            audio_path=path,
            text=transcripts.get(path.stem, ""),
            sex=path.parent.name[0],
        )
        for path in sorted(root.glob("wav/an4*_clstk/*/[!.]*"))
        if path.suffix.lower() in AUDIO_SUFFIXES
    )
    return Corpus("an4", samples, "ntimit") if samples else None
