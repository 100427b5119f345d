"""Test conditions as text."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

_MAX_LISTED_LEVELS = 4


def _format_noise(noise: str, snr_db: float) -> str:
    if not isfinite(snr_db):
        return "clean"
    return f"{noise} noise at {snr_db:g} dB" if noise else f"{snr_db:g} dB"


def format_condition(condition: Mapping[str, Any]) -> str:
    """Format condition column values as text such as ``white noise at 8 dB, image: blur:15``."""
    values = dict(condition)
    labels = []
    snr_db = values.pop("snr_db", None)
    if snr_db is not None:
        labels.append(_format_noise(values.pop("noise", ""), snr_db))
    labels += [f"{column}: {value}" for column, value in values.items()]
    return ", ".join(labels)


def describe_levels(column: str, levels: Sequence[Any]) -> str:
    """Return text such as ``snr_db: clean, 28, ..., -8``."""
    names = [str(level) for level in levels]
    if column == "snr_db":
        names = [f"{level:g}" if isfinite(level) else "clean" for level in levels]
    if len(names) > _MAX_LISTED_LEVELS:
        names = [*names[:2], "...", names[-1]]
    return f"{column}: {', '.join(names)}"
