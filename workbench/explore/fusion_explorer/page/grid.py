"""`RuleGrid`: the slider values, rules and thresholds that the page precomputes."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import WorkbenchError
from workbench.explore.fusion_explorer.settings import FusionSettings
from workbench.fusion.fitted_rule import FittedRule

THRESHOLD_COUNT = 51
_MAX_RULE_COUNT = 800
_MAX_FUSED_SCORE_COUNT = 100_000_000  # rules times trials, which bounds the time of an export
_THRESHOLD_STEP = 0.001  # of the explorer's slider, for a weighted sum


class GridShape(NamedTuple):
    """The number of values on each parameter slider."""

    weight_count: int
    slope_count: int
    midpoint_count: int


_GRID_SHAPES = (
    GridShape(101, 4, 8),
    GridShape(21, 4, 8),
    GridShape(11, 4, 8),
    GridShape(11, 3, 5),
    GridShape(6, 3, 3),
    GridShape(3, 2, 2),
)


class GridRule(NamedTuple):
    """A rule, with its default threshold and the values of its threshold slider."""

    rule: FittedRule
    default_threshold: float
    thresholds: list[float]


@dataclass(frozen=True)
class RuleGrid:
    """The values of the sliders. A slider that does not apply to the scores has none.

    `weights` are those of the adaptive system, and `weight_vectors` those of every system.
    """

    weights: list[float]
    weight_vectors: list[tuple[float, ...]]
    slopes: list[float]
    midpoints: list[float]

    def create_rules(self, settings: FusionSettings) -> list[GridRule]:
        """Return the displayed rule, the fixed rules by weight, and the adaptive rules.

        The adaptive rules are in row-major order of (weight, a, b). ``page.js`` relies on this.
        """
        slider = settings.get_slider("threshold")
        threshold = settings.create_state().threshold
        displayed_thresholds = _list_thresholds(slider.min, slider.max, slider.step)
        rules = [GridRule(settings.rule, threshold, displayed_thresholds)]

        adaptations = [{"a": a, "b": b} for a, b in product(self.slopes, self.midpoints)]
        parameters = [
            *product(self.weight_vectors, [dict[str, float]()]),
            *product(self.weight_vectors, adaptations),
        ]
        for weights, adaptation in parameters:
            rule = settings.model.create_manual_rule(weights, settings.sigmoid_shape, adaptation)
            if not settings.has_manual_threshold:
                eer_threshold = settings.model.compute_eer_threshold(rule)
                threshold = _round_to_step(max(eer_threshold, 0), _THRESHOLD_STEP)
            rules.append(GridRule(rule, threshold, WEIGHTED_SUM_THRESHOLDS))
        return rules


def _round_to_step(value: float, step: float) -> float:
    """Round `value` to a multiple of `step`, which is a power of ten."""
    return round(float(value), -round(math.log10(step))) + 0.0  # turns -0.0 into 0.0


def _list_thresholds(low: float, high: float, step: float) -> list[float]:
    return [_round_to_step(value, step) for value in np.linspace(low, high, THRESHOLD_COUNT)]


WEIGHTED_SUM_THRESHOLDS = _list_thresholds(0, 1, _THRESHOLD_STEP)


def _snap_to_slider(values: np.ndarray, slider: Any) -> list[float]:
    """Return `values` on the steps of `slider`, with the nearest one replaced by its value."""
    values = np.clip(values, slider.min, slider.max)
    values[np.abs(values - slider.value).argmin()] = slider.value
    return sorted({_round_to_step(value, slider.step) for value in values})


def _count_rules(shape: GridShape, *, has_quality: bool) -> int:
    """Return an upper bound, which includes the displayed weight and the displayed rule."""
    adaptation_count = shape.slope_count * shape.midpoint_count if has_quality else 0
    return 1 + (shape.weight_count + 1) * (1 + adaptation_count)


def _select_shape(settings: FusionSettings, max_curve_count: int) -> GridShape:
    """Return the finest shape within the limits of size and time. Only the size is a hard limit."""
    trials = settings.trials
    level_count = len(trials.level_indices)
    baseline_count = len(trials.systems) + 1  # the experts and a pinned rule
    has_quality = bool(settings.model.quality)
    rule_counts = {shape: _count_rules(shape, has_quality=has_quality) for shape in _GRID_SHAPES}
    coarsest_shape = _GRID_SHAPES[-1]
    max_level_count = max_curve_count // (rule_counts[coarsest_shape] + baseline_count)
    if level_count > max_level_count:
        raise WorkbenchError(
            f"the condition {settings.model.axis_column!r} has {level_count} levels; a page of "
            f"these scores holds at most {max_level_count}. Select fewer with scores.where()"
        )
    max_rule_count = min(
        _MAX_RULE_COUNT,
        max_curve_count // level_count - baseline_count,
        _MAX_FUSED_SCORE_COUNT // len(trials.bona_fide),
    )
    shapes = (shape for shape, count in rule_counts.items() if count <= max_rule_count)
    return next(shapes, coarsest_shape)


def _create_weight_vector(settings: FusionSettings, weight: float) -> tuple[float, ...]:
    """Return the weights that a click at `weight` on the explorer's weight map selects."""
    weights = settings.trials.distribute_weights(weight, settings.weights).round(2)
    return tuple((weights / weights.sum()).tolist())


def get_displayed_weight(settings: FusionSettings) -> float:
    """Return the adaptive system's prior weight on the explorer's sliders."""
    model = settings.model
    return round(settings.weights[model.systems.index(model.adaptive_system)], 2)


def create_grid(settings: FusionSettings, max_curve_count: int) -> RuleGrid:
    """Return a grid through the sliders' values, with at most `max_curve_count` DET curves."""
    model = settings.model
    shape = _select_shape(settings, max_curve_count)
    if not model.manual_rule_names:
        return RuleGrid([], [], [], [])
    even_weights = np.linspace(0, 1, shape.weight_count).round(2).tolist()
    weights = sorted({*even_weights, get_displayed_weight(settings)})
    weight_vectors = [_create_weight_vector(settings, weight) for weight in weights]
    if not model.quality:
        return RuleGrid(weights, weight_vectors, [], [])

    slope_slider = settings.get_slider("a")
    slopes = slope_slider.max * np.geomspace(0.03, 0.8, shape.slope_count)
    midpoint_slider = settings.get_slider("b")
    # The ends of that slider are beyond the qualities, where b has little effect.
    midpoints = np.linspace(midpoint_slider.min, midpoint_slider.max, shape.midpoint_count + 2)
    return RuleGrid(
        weights,
        weight_vectors,
        _snap_to_slider(slopes, slope_slider),
        _snap_to_slider(midpoints[1:-1], midpoint_slider),
    )
