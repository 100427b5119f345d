"""Type checks for the arguments of the plotting functions."""

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.scores.scores import Scores


def check_type(name: str, value: object, expected_type: type, expected: str) -> None:
    """Raise `WorkbenchError` unless `value` is an `expected_type`, described by `expected`."""
    if not isinstance(value, expected_type):
        raise WorkbenchError(f"{name} must be {expected}, got {type(value).__name__}")


def check_scores(scores: object, *, rates: object = None) -> None:
    """Raise `WorkbenchError` unless `scores` is `Scores`, and `rates` is None or a DataFrame."""
    check_type("scores", scores, Scores, "Scores, as from wb.read_scores or wb.run")
    if rates is not None:
        check_type("rates", rates, pd.DataFrame, "the DataFrame from Scores.error_rates")
