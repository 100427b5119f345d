"""The spoken login phrase: a name, followed by a prompted combination such as 25-86-42."""

import re
import secrets
from collections.abc import Mapping

import numpy as np

from workbench.errors import WorkbenchError
from workbench.experts.asr.sphinx import GrammarDecoder

_UNITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
# Teens and multiples of ten are excluded, because "fifteen" and "fifty" are easily confused.
_NUMBERS_BY_TEXT = {
    f"{tens_word} {units_word}": 10 * tens_digit + units_digit
    for tens_digit, tens_word in enumerate(_TENS, 2)
    for units_digit, units_word in enumerate(_UNITS, 1)
}
_NUMBERS_PER_PROMPT = 3
_WORDS_PER_PROMPT = 2 * _NUMBERS_PER_PROMPT
_PCM_PEAK = 30_000


def generate_prompt() -> str:
    """Return three cryptographically random two-digit numbers, such as ``25-86-42``."""
    numbers = list(_NUMBERS_BY_TEXT.values())
    return "-".join(str(secrets.choice(numbers)) for _ in range(_NUMBERS_PER_PROMPT))


def normalise_prompt(prompt: str) -> str:
    """Validate a typed `prompt`, and return it in the form ``25-86-42``."""
    numbers = [int(digits) for digits in re.findall(r"\d\d?", prompt)]
    if len(numbers) != _NUMBERS_PER_PROMPT or not set(numbers) <= set(_NUMBERS_BY_TEXT.values()):
        raise WorkbenchError(
            "prompt must be three numbers in [21, 99] that are not multiples of 10, "
            f"such as '25-86-42', got {prompt!r}"
        )
    return "-".join(map(str, numbers))


def extract_prompt(transcript: str) -> str | None:
    """Return the combination that ends `transcript`, as in ``alpha twenty five ...``, or None."""
    tokens = re.findall(r"[a-z]+", transcript.lower())[-_WORDS_PER_PROMPT:]
    numbers = [
        _NUMBERS_BY_TEXT.get(" ".join(tokens[start : start + 2]))
        for start in range(0, _WORDS_PER_PROMPT, 2)
    ]
    return "-".join(map(str, numbers)) if all(numbers) else None


def matches_prompt(prompt: str, recognised_prompt: str | None) -> bool:
    """Return whether at least 5 of the 6 digits agree. A replay has a 1 in 8,000 chance of this."""
    if recognised_prompt is None:
        return False
    digit_pairs = zip(prompt, recognised_prompt, strict=True)
    return sum(expected != actual for expected, actual in digit_pairs) <= 1


def _build_grammar(spoken_names: list[str]) -> str:
    number_rule = f"({'|'.join(_TENS)}) ({'|'.join(_UNITS)})"
    name_rule = f"({'|'.join(spoken_names)})" if spoken_names else ""
    return f"#JSGF V1.0; grammar login; <n> = {number_rule}; public <s> = {name_rule} <n> <n> <n>;"


class LoginRecogniser:
    """A speaker-independent recogniser that is constrained to the login grammar.

    It does not receive the prompt, so it is not biased towards recognising it.
    """

    def __init__(self, names: Mapping[str, str]) -> None:
        """Build the grammar from `names`, which maps each subject to a name in English words."""
        self._decoder = GrammarDecoder()
        self._subjects_by_name: dict[str, str] = {}
        for subject, name in names.items():
            tokens = re.findall(r"[^\W_]+(?:'\w+)?", name.lower())
            if not tokens or not all(map(self._decoder.has_word, tokens)):
                raise WorkbenchError(
                    f"name {name!r} is not in the recogniser's dictionary; expected English "
                    f"words, such as names={{{subject!r}: 'anna smith'}}"
                )
            first_subject = self._subjects_by_name.setdefault(" ".join(tokens), subject)
            if first_subject != subject:
                raise WorkbenchError(
                    f"names must be unique, got {name!r} for both {first_subject!r} and {subject!r}"
                )
        self._decoder.set_grammar(_build_grammar(list(self._subjects_by_name)))

    def recognise(self, signal: np.ndarray) -> tuple[str | None, str | None]:
        """Return the named subject and the combination in 16 kHz speech. Each is None if absent."""
        peak = max(float(np.abs(signal).max(initial=0)), 1e-9)
        pcm = (signal * _PCM_PEAK / peak).astype("<i2").tobytes()
        transcript = self._decoder.transcribe(pcm)
        spoken_name = " ".join(transcript.split()[:-_WORDS_PER_PROMPT])
        return self._subjects_by_name.get(spoken_name), extract_prompt(transcript)
