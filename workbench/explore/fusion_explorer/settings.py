"""`FusionSettings`: the mapping between the controls and the trials, rule and threshold."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import WorkbenchError
from workbench.explore.framework.widgets import get_control_value, set_control_value
from workbench.explore.fusion_explorer.controls import (
    ADAPTATION_CONTROLS,
    SIGMOID_CONTROLS,
    compute_slider_range,
    hide_unused_controls,
    is_weight_control,
)
from workbench.explore.fusion_explorer.model import (
    DEFAULT_SIGMOID_SHAPE,
    FUSED,
    FusionModel,
    SigmoidShape,
)
from workbench.explore.fusion_explorer.state import PINNED, FusedResult, FusionState
from workbench.explore.fusion_explorer.trials import TrialSelection
from workbench.fusion.fitted_rule import FittedRule


class PinnedRule(NamedTuple):
    rule: FittedRule
    description: str


def format_weighted_sum(systems: Sequence[str], weights: Sequence[float]) -> str:
    terms = zip(systems, weights, strict=True)
    return " + ".join(f"{weight:.2f} {system}" for system, weight in terms)


class FusionSettings:
    """The trials, rule and threshold that `controls` select, with cached results.

    The sliders follow the fitted rule until the user sets them, which `has_manual_parameters` and
    `has_manual_threshold` record.
    """

    def __init__(self, model: FusionModel, controls: Mapping[str, Any]) -> None:
        self._controls = controls
        self.has_manual_parameters = False
        self.has_manual_threshold = False
        self.pinned: PinnedRule | None = None
        self.set_model(model)

    def set_model(self, model: FusionModel) -> None:
        """Use other scores with the same controls, and clear the caches."""
        self.model = model
        self._selection_cache: dict[Any, TrialSelection] = {}
        self._result_cache: dict[str, tuple[Any, FusedResult]] = {}

    # From the controls to the state

    @property
    def rule_name(self) -> str:
        return self._controls["rule"].value

    @property
    def is_manual(self) -> bool:
        """Whether the rule's parameters come from the sliders instead of from fitting."""
        return self.has_manual_parameters and self.rule_name in self.model.manual_rule_names

    @property
    def trials(self) -> TrialSelection:
        """The displayed trials."""
        filters = {}
        for column in ("group", "split", *self.model.varying_columns):
            value = self._get_value(column)
            if column != self.model.axis_column and value is not None:
                filters[column] = value
        subgroup_column, subgroup = self._get_value("who") or ("", None)
        matched_column = ""
        if subgroup is None:
            matched_column = subgroup_column
        else:
            filters[subgroup_column] = subgroup
        key = (*filters.items(), subgroup_column)
        if key not in self._selection_cache:
            self._selection_cache[key] = TrialSelection(self.model, filters, matched_column)
        return self._selection_cache[key]

    @property
    def weights(self) -> tuple[float, ...]:
        """Each system's weight from the sliders, normalised to sum to 1."""
        names = filter(is_weight_control, self._controls)
        weights = np.array([self._get_value(name) for name in names])
        if len(weights) == 1:
            first_weight = float(weights[0])
            return first_weight, round(1 - first_weight, 12)
        if not weights.any():
            weights = np.ones(len(weights))
        return tuple((weights / weights.sum()).tolist())

    @property
    def sigmoid_shape(self) -> SigmoidShape:
        if not self.is_manual:
            return DEFAULT_SIGMOID_SHAPE
        return SigmoidShape(self._get_value("shift"), self._get_value("scale"))

    @property
    def rule(self) -> FittedRule:
        if not self.is_manual:
            return self.model.fit_rule(self.rule_name)
        return self.model.create_manual_rule(
            self.weights, self.sigmoid_shape, self._get_adaptation()
        )

    def describe_rule(self) -> str:
        """Return the rule's name and parameters on one line."""
        items = [f"{self.rule_name} rule"]
        if self.rule_name in self.model.manual_rule_names:
            items.append(format_weighted_sum(self.model.systems, self.weights))
            items += [f"{name} {value:.3g}" for name, value in self._get_adaptation().items()]
            shape = self.sigmoid_shape
            if shape != DEFAULT_SIGMOID_SHAPE:
                items.append(f"shift {shape.shift:g}, scale {shape.scale:g}")
        return ", ".join(items)

    def create_state(self) -> FusionState:
        trials = self.trials
        level = self._get_value(self.model.axis_column) if self.model.axis_column else None
        if level not in trials.level_indices:
            available_levels = ", ".join(map(trials.format_level, trials.level_indices))
            raise WorkbenchError(
                f"no selected trial has {self.model.axis_column}={level!r}; "
                f"available levels: {available_levels}"
            )
        return FusionState(
            current=self._get_result(FUSED, self.rule),
            pinned=self._get_result(PINNED, self.pinned.rule) if self.pinned else None,
            level=level,
            threshold=self._get_value("threshold"),
            sigmoid_shape=self.sigmoid_shape,
            weights=self.weights,
            trial_index=self._get_value("claim"),
        )

    def get_slider(self, name: str) -> Any:
        """Return the slider `name`, for its range, step, value and label."""
        return self._controls[name]

    def _get_value(self, name: str) -> Any:
        """Return the control's value, or None if these scores have no such control."""
        return get_control_value(self._controls[name]) if name in self._controls else None

    def _get_adaptation(self) -> dict[str, float]:
        """Return the sliders' ``a`` and ``b`` under the adaptive rule, and else nothing."""
        if self.rule_name != "adaptive":
            return {}
        return {name: self._get_value(name) for name in ADAPTATION_CONTROLS}

    def _get_result(self, label: str, rule: FittedRule) -> FusedResult:
        """Return the result for `label`, which is cached until the trials or `rule` change."""
        trials = self.trials
        # A manual rule is a new object on every access, so it is compared by value.
        is_compared_by_value = label == FUSED and self.is_manual
        key = trials, list(rule.rules.values()) if is_compared_by_value else id(rule)
        if label not in self._result_cache or self._result_cache[label][0] != key:
            self._result_cache[label] = key, FusedResult(trials, rule)
        return self._result_cache[label][1]

    # From the rule to the controls

    def set_weights(self, weights: Sequence[float]) -> None:
        names = filter(is_weight_control, self._controls)
        for name, weight in zip(names, weights, strict=False):  # two systems have one slider
            set_control_value(self._controls[name], weight)

    def sync_controls(self) -> None:
        """Update the sliders for the selected rule, except for values that the user has set."""
        hide_unused_controls(self._controls, self.model)
        if self.rule_name in self.model.manual_rule_names and not self.has_manual_parameters:
            self._sync_parameters()
        self._sync_threshold_range()

    def sync_threshold(self) -> None:
        """Set the threshold to the current rule's default, unless the user has set it."""
        if self.has_manual_threshold:
            return
        threshold = self._compute_default_threshold()
        if np.isfinite(threshold):
            set_control_value(self._controls["threshold"], threshold)

    def _sync_parameters(self) -> None:
        try:
            rule = self.model.fit_rule(self.rule_name)
        except WorkbenchError:  # too few trials to fit on
            self.has_manual_parameters = True
            return
        self.set_weights(rule.weights)
        for name, value in zip(SIGMOID_CONTROLS, DEFAULT_SIGMOID_SHAPE, strict=True):
            set_control_value(self._controls[name], value)
        if self.rule_name == "adaptive":
            for name in ADAPTATION_CONTROLS:
                set_control_value(self._controls[name], getattr(rule, name))

    def _sync_threshold_range(self) -> None:
        """Fit the threshold slider's range to the fused scores, and set its value."""
        fused_scores = self._get_result(FUSED, self.rule).metrics.scores
        if self.has_manual_threshold:
            threshold = self._get_value("threshold")
        else:
            threshold = self._compute_default_threshold()
        finite_scores = fused_scores[np.isfinite(fused_scores)]
        if finite_scores.min() >= 0 and finite_scores.max() <= 1:
            low, high = 0, 1
        else:
            low, high = np.quantile(finite_scores, [0.001, 1]) + np.array([-0.5, 0.5])
        if not np.isfinite(threshold):
            threshold = low
        slider_range = compute_slider_range(min(low, threshold), max(high, threshold))
        slider = self._controls["threshold"]
        step = slider_range["step"]
        with slider.hold_trait_notifications():
            slider.min = slider_range["low"]
            slider.max = slider_range["high"]
            slider.step = min(step, slider.step) if self.has_manual_threshold else step
            set_control_value(slider, threshold)

    def _compute_default_threshold(self) -> float:
        if self.model.scores.has_dev or self.model.varying_columns or self._get_value("who"):
            return self.model.compute_eer_threshold(self.rule)
        # The displayed trials are the development trials, so their cached curve gives the same.
        return self._get_result(FUSED, self.rule).metrics.get_curve(None).eer_threshold
