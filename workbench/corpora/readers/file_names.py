"""Recordings whose subjects are not directories: they are in the file names, or unknown."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

from workbench.corpora.corpus import Corpus
from workbench.corpora.media.containers import strip_media_suffix
from workbench.corpora.pairing import pair_modalities
from workbench.corpora.readers.directory import read_files
from workbench.corpora.readers.manifest import parse_sex
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError, WorkbenchWarning

_TOKEN_PATTERN = re.compile(r"(\{[^{}]*\}|\*)")
_FIELD_PATTERN = re.compile(r"\{([A-Za-z]\w*)(:d|:[1-9]\d?)?\}")
_FIELD_ALIASES = {"person": "subject", "speaker": "subject", "gender": "sex"}


def _translate_token(token: str, pattern: str, repeat_modifier: str) -> str:
    """Return the regular expression of one field, wildcard or literal of `pattern`."""
    if token == "*":
        return f"[^/]*{repeat_modifier}"
    if not {"{", "}"} & set(token):
        return re.escape(token)
    field = _FIELD_PATTERN.fullmatch(token)
    if not field:
        raise WorkbenchError(
            f"pattern {pattern!r} has the invalid field {token!r}; expected {{name}}, {{name:d}} "
            "for digits, or {name:3} for 3 characters"
        )
    name = _FIELD_ALIASES.get(field[1], field[1])
    match field[2]:
        case None:
            return f"(?P<{name}>[^/]+{repeat_modifier})"
        case ":d":
            return rf"(?P<{name}>\d+{repeat_modifier})"
        case width:
            return f"(?P<{name}>[^/]{{{width[1:]}}})"


def _compile_pattern(pattern: str, *, is_greedy: bool) -> re.Pattern[str]:
    """Compile `pattern` to match the last components of a sample id."""
    tokens = _TOKEN_PATTERN.split(strip_media_suffix(pattern))
    parts = [_translate_token(token, pattern, "" if is_greedy else "?") for token in tokens]
    try:
        expression = re.compile(f"(?:.*/)?{''.join(parts)}")
    except re.PatternError:
        raise WorkbenchError(f"pattern must name each field once, got {pattern!r}") from None
    if "subject" not in expression.groupindex:
        raise WorkbenchError(
            f"pattern must contain {{subject}}, as in '{{subject}}.{{session}}', got {pattern!r}"
        )
    return expression


class NamePattern:
    """A pattern such as ``{subject}.{session}``, which matches the last components of an id."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._greedy_expression = _compile_pattern(pattern, is_greedy=True)
        self._lazy_expression = _compile_pattern(pattern, is_greedy=False)

    def match(self, sample_id: str, *, location: str) -> dict[str, str] | None:
        """Return the fields of `sample_id`, or None. Raise an error if they are ambiguous."""
        greedy_match = self._greedy_expression.fullmatch(sample_id)
        lazy_match = self._lazy_expression.fullmatch(sample_id)
        if not greedy_match or not lazy_match:
            return None
        if greedy_match.groupdict() != lazy_match.groupdict():
            raise WorkbenchError(
                f"{location}: pattern {self._pattern!r} can be read as {lazy_match.groupdict()} "
                f"or {greedy_match.groupdict()}; add the missing separators, or restrict a field "
                "to digits as in {session:d}"
            )
        return greedy_match.groupdict()


def _apply_fields(sample: Sample, fields: dict[str, str]) -> Sample:
    return replace(
        sample,
        person=fields.pop("subject"),
        session=fields.pop("session", "1"),
        sex=parse_sex(fields.pop("sex", "")),
        text=fields.pop("text", ""),
        facts=tuple(fields.items()),
    )


def read_corpus_by_pattern(root: Path, pattern: str) -> Corpus:
    """Read the files under `root` whose names match `pattern`, such as ``{subject}.{session}``."""
    name_pattern = NamePattern(pattern)
    corpus = read_files(root)
    samples = []
    unmatched_ids = []
    for sample in corpus.samples:
        if fields := name_pattern.match(sample.id, location=sample.location):
            samples.append(_apply_fields(sample, fields))
        else:
            unmatched_ids.append(sample.id)
    if not samples:
        raise WorkbenchError(
            f"{root}: pattern {pattern!r} matches no file name, such as {unmatched_ids[0]!r}"
        )
    problems = corpus.problems
    if unmatched_ids:
        problem = (
            f"{len(unmatched_ids)} sample(s) excluded: the name does not match {pattern!r}, such "
            f"as {unmatched_ids[0]}"
        )
        warnings.warn(problem, WorkbenchWarning, stacklevel=1)
        problems = (problem, *problems)
    return pair_modalities(replace(corpus, samples=tuple(samples), problems=problems))
