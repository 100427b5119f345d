"""Write the files that the official scorers of VoxSRC and ASVspoof 5 read."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.scores.io.writing import (
    BINARY_SUFFIXES,
    check_one_score_per_trial,
    get_id_column,
    write_table,
)
from workbench.scores.scores import Scores
from workbench.tables.sources import get_suffix
from workbench.tables.text_table import convert_dataframe
from workbench.utils.files import PathLike

CM_SCORE = "cm-score"
ASV_SCORE = "asv-score"
SASV_SCORE = "sasv-score"


def _fill_non_finite(values: np.ndarray) -> np.ndarray:
    """Put NaN and -inf below the finite scores, and +inf above: the scorers need finite scores."""
    finite_values = values[np.isfinite(values)]
    limit = 1 + 2 * np.abs(finite_values).max(initial=0)
    return np.nan_to_num(values, nan=-limit, neginf=-limit, posinf=limit)


def _map_to_unit_interval(values: np.ndarray) -> np.ndarray:
    """Return each score's rank among the distinct scores, scaled to [0, 1].

    A sigmoid or a linear map would round some distinct scores to the same number.
    """
    ranks = np.unique(values, return_inverse=True)[1]
    return ranks / max(int(ranks.max()), 1)


def _build_voxsrc(scores: Scores, values: np.ndarray) -> pd.DataFrame:
    ids = {role: get_id_column(scores, role) for role in ("model", "probe")}
    for column in ids.values():
        for value in column.unique():
            if re.search(r'[\s"]', str(value)):
                raise WorkbenchError(f"ids must have no whitespace or quote, got {value!r}")
    return pd.DataFrame({"score": _map_to_unit_interval(values), **ids})


def _build_countermeasure(scores: Scores, values: np.ndarray) -> pd.DataFrame:
    probes = get_id_column(scores, "probe")
    return pd.DataFrame({"filename": probes, CM_SCORE: values})


def _find_subsystem(scores: Scores, word: str) -> np.ndarray | None:
    """Return the scores of the only system with `word` in its name, such as ``cm`` in cm_score."""
    names = [name for name in scores.systems if word in re.split(r"[\W_]+", name.lower())]
    return _fill_non_finite(scores[names[0]]) if len(names) == 1 else None


def _build_sasv(scores: Scores, values: np.ndarray) -> pd.DataFrame:
    columns = {"spk": get_id_column(scores, "model"), "filename": get_id_column(scores, "probe")}
    subsystems = {
        CM_SCORE: _find_subsystem(scores, "cm"),
        ASV_SCORE: _find_subsystem(scores, "asv"),
    }
    # The scorer needs both subsystems for its tandem metrics, and both columns in any case.
    is_tandem = all(subsystem is not None for subsystem in subsystems.values())
    tandem_columns = subsystems if is_tandem else dict.fromkeys(subsystems, "-")
    return pd.DataFrame({**columns, **tandem_columns, SASV_SCORE: values})


_BUILDERS: dict[str, Callable[[Scores, np.ndarray], pd.DataFrame]] = {
    "voxsrc": _build_voxsrc,
    "asvspoof5-track1": _build_countermeasure,
    "asvspoof5-track2": _build_sasv,
}


def check_submission(submission: str, path: PathLike | None) -> None:
    """Raise `WorkbenchError` unless `submission` is a known format, and `path` a text file."""
    if submission not in list(_BUILDERS):
        raise WorkbenchError(
            f"submission must be one of {', '.join(_BUILDERS)}, got {submission!r}"
        )
    if path is None or get_suffix(path) in BINARY_SUFFIXES or get_suffix(path) == ".npy":
        raise WorkbenchError(f"submission={submission!r} requires a text file as out, got {path}")


def write_challenge_file(
    scores: Scores, values: np.ndarray, submission: str, path: PathLike
) -> None:
    """Write `values`, one per trial of `scores`, in the format named `submission`."""
    check_submission(submission, path)
    try:
        frame = _BUILDERS[submission](scores, _fill_non_finite(values))
        check_one_score_per_trial(frame.filter(["model", "probe", "spk", "filename"]), values)
    except WorkbenchError as error:
        raise WorkbenchError(f"{path}: cannot write submission={submission!r}: {error}") from None
    if missing_count := np.isnan(values).sum():
        message = f"{path}: {missing_count:,} trials have no score, and get the lowest score"
        warnings.warn(message, WorkbenchWarning, stacklevel=3)
    is_voxsrc = submission == "voxsrc"
    separator = " " if is_voxsrc else "\t"
    write_table(convert_dataframe(frame), path, write_header=not is_voxsrc, separator=separator)
