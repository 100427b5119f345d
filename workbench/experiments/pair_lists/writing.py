"""Write a pair list so that the readers of trial lists recover every id unchanged."""

from pathlib import Path

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.scores.io.formats import native
from workbench.scores.io.writing import write_table
from workbench.scores.table import TrialTable
from workbench.tables.sources import is_text_file
from workbench.tables.text_table import convert_dataframe
from workbench.utils.files import atomic_write

_ID_COLUMNS = ["model", "probe", "claimed", "person"]
# A spreadsheet would read such a cell as a formula, or a reader as a comment, padding or a score.
_UNSAFE_CELL_PATTERN = r"^[-=+@#\s]|\s$|^\d*[.,]\d+$"
_SEPARATOR_PATTERN = r"[\s,;|]"


def check_suffix(path: Path) -> None:
    is_key_file = is_text_file(path) and path.suffix.lower() not in (".gz", ".npy", ".npz")
    if not (is_key_file or path.name.lower().endswith(native.SUFFIXES)):
        raise WorkbenchError(
            f"{path}: a trial list must be a .csv, .csv.gz, .parquet or plain text file"
        )


def _find_matching_ids(ids: pd.DataFrame, pattern: str) -> pd.Series:
    cells = pd.concat([ids[column] for column in ids])
    return cells[cells.str.contains(pattern)]


def _write_kaldi_key(trials: pd.DataFrame, path: Path) -> None:
    """Write ``model probe target`` or ``nontarget`` per line. Tabs separate ids with spaces."""
    ids = trials[["model", "probe"]]
    unsupported_ids = _find_matching_ids(ids, rf'{_UNSAFE_CELL_PATTERN}|["\t\r\n]')
    if len(unsupported_ids):
        raise WorkbenchError(
            f"{path}: plain text cannot hold the id {unsupported_ids.iloc[0]!r}; write a .csv or "
            ".parquet file"
        )
    has_separators = len(_find_matching_ids(ids, _SEPARATOR_PATTERN)) > 0
    separator = "\t" if has_separators or path.suffix.lower() == ".tsv" else " "
    key = ids.assign(label=trials["genuine"].map({True: "target", False: "nontarget"}))
    with atomic_write(path) as temporary_path:
        key.to_csv(temporary_path, sep=separator, header=False, index=False, lineterminator="\n")


def write_trials(trials: pd.DataFrame, path: Path) -> None:
    """Write the result of `make_trials` as a table or as a Kaldi key, by the suffix of `path`."""
    check_suffix(path)
    if not path.name.lower().endswith(native.SUFFIXES):
        _write_kaldi_key(trials, path)
    elif len(_find_matching_ids(trials[_ID_COLUMNS], _UNSAFE_CELL_PATTERN)):
        native.save_scores(TrialTable(trials, ()), path)  # this format escapes such cells
    else:
        write_table(convert_dataframe(trials), path, write_header=True)
