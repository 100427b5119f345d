"""Group samples by subject and by session."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from workbench.corpora.sample import Sample


def make_natural_sort_key(name: str) -> list[int | str]:
    """Return a sort key under which ``session2`` precedes ``session10``."""
    tokens = re.split(r"(\d+)", name)  # digits are at the odd indices
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)]


def group_by_subject(samples: Iterable[Sample]) -> dict[str, tuple[Sample, ...]]:
    """Return each subject's samples in their original order, with subjects sorted by id."""
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.person].append(sample)
    return {subject: tuple(groups[subject]) for subject in sorted(groups)}


def group_by_session(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Return each session's samples in their original order, with sessions in natural order."""
    sessions = sorted({sample.session for sample in samples}, key=make_natural_sort_key)
    return [[sample for sample in samples if sample.session == session] for session in sessions]


def count_sessions(samples: Iterable[Sample]) -> int:
    return len({sample.session for sample in samples})
