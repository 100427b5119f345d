"""The page's lookup tables: the explorer's results for every rule, level and threshold."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.explore.fusion_explorer.page.grid import THRESHOLD_COUNT, GridRule
from workbench.explore.fusion_explorer.panels.det import compute_display_line, compute_rate_limits
from workbench.explore.fusion_explorer.state import FusedResult
from workbench.explore.fusion_explorer.trials import SystemMetrics, TrialSelection
from workbench.plots import style

_DET_POINT_COUNT = 41  # odd, so that one point is the EER
_DET_SCALE = 1000  # integer steps per normal deviate
# Per rule and level: 16-bit FA and FR by threshold, DET points and EER, and a 32-bit mean weight.
BYTES_PER_CURVE = 2 * (2 * (THRESHOLD_COUNT + 1) + _DET_POINT_COUNT + 1) + 4


def _encode_array(values: Any, dtype: str) -> str:
    return b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _index_rates(rates: np.ndarray) -> tuple[dict[str, list[Any]], np.ndarray]:
    """Return a table of the rates' texts and coordinates, and the row of each of `rates`.

    Rates share a row if they have the same text and nearly the same normal deviate. Both are
    monotonic in the rate, so there are at most about 2,200 rows.
    """
    unique_rates, unique_indices = np.unique(rates, return_inverse=True)
    texts = np.array([f"{rate:.1%}" for rate in unique_rates])
    deviates = style.probit(unique_rates).round(2)
    starts_row = np.append(True, (texts[1:] != texts[:-1]) | (deviates[1:] != deviates[:-1]))
    table = {
        "texts": texts[starts_row].tolist(),
        "deviates": deviates[starts_row].tolist(),
        "heights": np.sqrt(100 * unique_rates[starts_row]).round(3).tolist(),
    }
    return table, (np.cumsum(starts_row) - 1)[unique_indices]


def compute_tables(
    trials: TrialSelection, rules: Sequence[GridRule], baselines: Sequence[SystemMetrics]
) -> dict[str, Any]:
    """Return the results of `rules` and `baselines`, as base64 little-endian arrays.

    A series is a rule or a baseline, in that order. The arrays are:

    - ``eers`` (series, levels): rows of ``rates``.
    - ``errors`` (rules, levels, thresholds, 2): the rows of FA and FR. The default threshold is
      last.
    - ``detX`` (series, levels, points): the x coordinates at which y - x is ``detOffsets``.
    - ``meanWeights`` (rules, levels).
    """
    levels = list(trials.level_indices)
    rate_limits = compute_rate_limits(trials)
    det_offsets = np.ptp(style.probit(rate_limits)) * np.linspace(-1, 1, _DET_POINT_COUNT)
    eers = []
    det_x = []
    errors = []
    mean_weights = []

    def append_series(metrics: SystemMetrics) -> None:
        for level in levels:
            x, y = compute_display_line(metrics, level, min_rate=rate_limits[0])
            det_x.append(np.interp(det_offsets, y - x, x))
            eers.append(metrics.eers[level])

    for rule, default_threshold, thresholds in rules:
        result = FusedResult(trials, rule)
        append_series(result.metrics)
        mean_weights.append(result.mean_weights)
        for level in levels:
            curve = result.metrics.get_curve(level)
            errors.append(np.transpose(curve.rates([*thresholds, default_threshold])))
    for metrics in baselines:
        append_series(metrics)

    rate_table, rows = _index_rates(np.append(eers, errors))
    return {
        "rates": rate_table,
        "eers": _encode_array(rows[: len(eers)], "<u2"),
        "errors": _encode_array(rows[len(eers) :], "<u2"),
        "detX": _encode_array(np.round(_DET_SCALE * np.array(det_x)), "<i2"),
        "detScale": _DET_SCALE,
        "detOffsets": det_offsets.round(3).tolist(),
        "meanWeights": _encode_array(mean_weights, "<f4"),
    }
