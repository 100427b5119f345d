"""The Free Spoken Digit Dataset: ``recordings/<digit>_<speaker>_<take>.wav``, at 8 kHz.

It has no sessions, so they are assigned by take: the first four takes of each digit are for
enrolment, as in Hazen et al., section 5.3, and the rest are split evenly into sessions 2 and 3.
"""

import re
from collections import defaultdict
from pathlib import Path

from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.utils.suffixes import AUDIO_SUFFIXES

_FILE_STEM_PATTERN = re.compile(r"([0-9])_([a-z]+)_([0-9]+)")
_DIGIT_NAMES = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
_ENROLMENT_TAKE_COUNT = 4


def _assign_session(take_index: int, take_count: int) -> str:
    if take_index < _ENROLMENT_TAKE_COUNT:
        return "1"
    return "2" if take_index < (_ENROLMENT_TAKE_COUNT + take_count) // 2 else "3"


def read_corpus(root: Path) -> Corpus | None:
    directory = root / "recordings" if (root / "recordings").is_dir() else root
    paths = [path for path in directory.glob("[!.]*") if path.suffix.lower() in AUDIO_SUFFIXES]
    takes_by_speaker_and_digit = defaultdict(list)
    problems = []
    for path in sorted(paths):
        if match := _FILE_STEM_PATTERN.fullmatch(path.stem.lower()):
            digit_text, speaker, take_text = match.groups()
            takes_by_speaker_and_digit[speaker, int(digit_text)].append((int(take_text), path))
        else:
            problems.append(f"{path}: excluded: not named <digit>_<speaker>_<take>")
    if len(problems) >= len(paths) / 2:
        return None
    samples = []
    for (speaker, digit), takes in sorted(takes_by_speaker_and_digit.items()):
        for take_index, (_, path) in enumerate(sorted(takes)):
            sample = Sample(
                id=f"{speaker}/{path.stem.lower()}",
                person=speaker,
                session=_assign_session(take_index, len(takes)),
                audio_path=path,
                text=_DIGIT_NAMES[digit],
            )
            samples.append(sample)
    return Corpus("fsdd", tuple(samples), problems=tuple(problems))
