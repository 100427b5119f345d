"""A manifest's ``start`` and ``stop`` columns, which select segments of longer recordings."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from workbench.corpora.media.audio import read_duration_s, read_native_rate_hz
from workbench.errors import WorkbenchError
lazy from workbench.corpora.readers.manifest_columns import TIME_UNITS
lazy from workbench.tables.resolver import ColumnMap

type Span = tuple[float, float] | None

_MAX_SEGMENT_S = 1000  # integers further apart than this are not seconds
_MIN_SEGMENT_S = 1


def _get_declared_unit(column_name: str) -> str | None:
    match = re.search(rf"(?:start|begin|[\W_])({'|'.join(TIME_UNITS)})\W*$", column_name.lower())
    return TIME_UNITS[match[1]] if match else None


def _is_valid_as_milliseconds(stops: np.ndarray, paths: list[Path]) -> bool:
    """Return whether every segment would end within its file if `stops` were milliseconds."""
    get_duration_s = cache(read_duration_s)
    pairs = zip(stops, paths, strict=True)
    return all(stop / 1000 <= get_duration_s(path) + 0.1 for stop, path in pairs)


def read_spans(column_map: ColumnMap, paths: list[Path]) -> list[Span]:
    """Return each row's segment in seconds, or None for its whole file."""
    table = column_map.table
    spans: list[Span] = [None] * len(table)
    if "start" not in column_map.roles:
        return spans
    columns = [column_map.roles[role][0] for role in ("start", "stop")]
    times = np.array([table.parse_numbers(column) for column in columns])
    rows = np.flatnonzero(~np.isnan(times).all(axis=0))
    times = times[:, rows]
    is_invalid = ~((times[0] >= 0) & (times[1] > times[0]))
    if is_invalid.any():
        index = is_invalid.argmax()
        start, stop = times[:, index]
        reason = f"times must satisfy 0 <= start < stop, got {start:g} and {stop:g}"
        raise table.create_row_error(int(rows[index]), reason)

    unit = _get_declared_unit(table.get_column_name(columns[0]))
    if unit is None and ((times % 1).any() or np.median(times[1] - times[0]) < _MAX_SEGMENT_S):
        unit = "s"
    if unit in ("s", "ms"):
        times_s = times / (1000 if unit == "ms" else 1)
    else:
        segment_paths = [paths[row] for row in rows]
        times_s = times / list(map(read_native_rate_hz, segment_paths))
        is_too_short = np.median(times_s[1] - times_s[0]) < _MIN_SEGMENT_S
        if unit is None and (is_too_short or _is_valid_as_milliseconds(times[1], segment_paths)):
            raise WorkbenchError(
                f"{table.source}: the unit of {table.get_column_name(columns[0])} may be "
                "samples or "
                "milliseconds; name the columns start_sample and stop_sample, or start_ms and "
                "stop_ms"
            )
    for row, (start_s, stop_s) in zip(rows, times_s.T.tolist(), strict=True):
        spans[row] = (start_s, stop_s)
    return spans
