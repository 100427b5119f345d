"""A snapshot of the fusion explorer, which its panels, readout and generated code display."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from workbench.explore.fusion_explorer.model import FUSED, SigmoidShape
from workbench.explore.fusion_explorer.trials import SystemMetrics, TrialSelection
from workbench.fusion import FittedRule
from workbench.plots import style

PINNED = "pinned"
GENUINE_COLOUR = "#009E73"
IMPOSTOR_COLOUR = "#CC79A7"
LOSS_COLOUR = "#C62828"
_PINNED_COLOUR = "#808080"
# Systems whose default colours resemble the genuine, impostor and pinned colours.
_RESERVED_STYLE_NAMES = ("cms", "macv", "mfcc+delta+macv")


@dataclass(frozen=True, eq=False)
class FusedResult:
    """A rule and its results on the selected trials."""

    trials: TrialSelection
    rule: FittedRule

    @cached_property
    def metrics(self) -> SystemMetrics:
        return SystemMetrics(self.trials, self.trials.apply_rule(self.rule))

    @cached_property
    def trial_weights(self) -> np.ndarray:
        """The adaptive system's weight in each trial."""
        return self.trials.compute_trial_weights(self.rule)

    @cached_property
    def mean_weights(self) -> np.ndarray:
        """The adaptive system's mean weight at each level."""
        level_indices = self.trials.level_indices.values()
        return np.array([self.trial_weights[indices].mean() for indices in level_indices])


@dataclass(kw_only=True)
class FusionState:
    """The state that the panels display.

    `trial_index` is the row of the inspected trial. `loss_levels` are the levels at which fusion
    is significantly worse than the best expert, which the deferred work computes.
    """

    current: FusedResult
    pinned: FusedResult | None
    level: Any
    threshold: float
    sigmoid_shape: SigmoidShape
    weights: tuple[float, ...]
    trial_index: int | None
    loss_levels: list[Any] = field(default_factory=list)

    @property
    def trials(self) -> TrialSelection:
        return self.current.trials

    @property
    def results(self) -> dict[str, FusedResult]:
        """The current result and any pinned result, by label."""
        if self.pinned:
            return {FUSED: self.current, PINNED: self.pinned}
        return {FUSED: self.current}


def assign_colours(systems: Sequence[str]) -> dict[str, str]:
    """Return a colour for each of `systems`, `FUSED` and `PINNED`.

    With fewer than five systems, none gets the green, pink or grey of the genuine trials, the
    impostor trials and the pinned rule.
    """
    reserved_names = []
    if len(systems) < 5:
        reserved_names = [name for name in _RESERVED_STYLE_NAMES if name not in systems]
    line_styles = style.assign_line_styles([FUSED, *reserved_names, *systems])
    colours = {name: line_styles[name]["color"] for name in (FUSED, *systems)}
    return colours | {PINNED: _PINNED_COLOUR}
