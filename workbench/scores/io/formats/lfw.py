"""LFW's pairs.txt: ``name 1 4`` is a genuine trial, and ``name 1 other 2`` an impostor trial."""

import re
from itertools import islice
from pathlib import Path

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.tables.reading import read_lines

_SEPARATOR = r"[\s,;]+"
_SUBJECT = r'"?([^\s,;/"]+)"?'
_NUMBER = r'"?(\d+)"?'
_PAIR_PATTERN = re.compile(
    rf"{_SUBJECT}{_SEPARATOR}{_NUMBER}{_SEPARATOR}(?:{_SUBJECT}{_SEPARATOR})?{_NUMBER}[\s,;]*"
)
_FOLD_TITLE_PATTERN = re.compile(rf"{_NUMBER}{_SEPARATOR}{_NUMBER}[\s,;]*")
_MAX_RUN_LENGTH = 5000  # genuine trials come in runs of up to 3,000 lines
_MAX_TITLE_LINES = 4


def _has_pairs_signature(path: Path) -> bool:
    """Return whether the lines below any titles are pairs, of both three and four fields."""
    field_layouts = set()
    for index, (_, line) in enumerate(islice(read_lines(path), _MAX_RUN_LENGTH)):
        pair = _PAIR_PATTERN.fullmatch(line)
        if pair:
            field_layouts.add(bool(pair[3]))
        elif field_layouts or index >= _MAX_TITLE_LINES:
            return False
        if len(field_layouts) == 2:
            return True
    return False


def _format_file_name(subject: str, number: str) -> str:
    return f"{subject}/{subject}_{int(number):04}.jpg"


def read_pairs(path: Path, *, is_declared: bool) -> pd.DataFrame | None:
    """Return the trials, with LFW's file names as ids, or None if the file has another format.

    If a title line such as ``10 300`` accounts for all trials, ``fold`` numbers its folds from 0.
    """
    if not is_declared and not _has_pairs_signature(path):
        return None
    rows = []
    fold_title = None
    for index, (line_number, line) in enumerate(read_lines(path)):
        pair = _PAIR_PATTERN.fullmatch(line)
        if pair:
            claimed, model_number, person, probe_number = pair.groups(default=pair[1])
            model = _format_file_name(claimed, model_number)
            rows.append([claimed, model, _format_file_name(person, probe_number), person])
        elif rows or index >= _MAX_TITLE_LINES:
            raise WorkbenchError(
                f"{path}, line {line_number}: expected 'name 1 2' or 'name 1 other 2', got "
                f"{line[:60]!r}"
            )
        else:
            fold_title = _FOLD_TITLE_PATTERN.fullmatch(line) or fold_title
    if not rows:
        raise WorkbenchError(f"{path}: the table has no rows")
    trials = pd.DataFrame(rows, columns=["claimed", "model", "probe", "person"])
    if fold_title:
        fold_count, class_trial_count = map(int, fold_title.groups())
        if len(trials) == 2 * class_trial_count * fold_count:
            trials["fold"] = trials.index // (2 * class_trial_count)
    return trials
