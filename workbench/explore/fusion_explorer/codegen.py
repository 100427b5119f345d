"""Generation of Python code that reproduces a state of the fusion explorer in any cell."""

import sys
from collections.abc import Mapping
from keyword import iskeyword
from typing import Any

import numpy as np

from workbench.explore.fusion_explorer.examples import ScoreSource
from workbench.explore.fusion_explorer.model import DEFAULT_SIGMOID_SHAPE, FUSED, FusionModel
from workbench.explore.fusion_explorer.state import FusionState
from workbench.fusion.rules.scikit_learn import is_estimator
from workbench.scores.table import has_only_attack_negatives

kept: list[Any] = []
"""The scores and fit functions that generated code needs, and that have no notebook variable."""

# The generated code assigns these, so it cannot use them to refer to its inputs.
_GENERATED_VARIABLES = ("by_hand", "trials", "rule", "shown", "fa", "fr", "eer")


def _format_literal(value: Any) -> str:
    """Return `value` as Python source."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return f'float("{value}")'
    return repr(value)


def _format_keywords(arguments: Mapping[str, Any]) -> list[str]:
    keywords = []
    for name, value in arguments.items():
        if name.isidentifier() and not iskeyword(name):
            keywords.append(f"{name}={_format_literal(value)}")
        else:
            keywords.append(f"**{{{name!r}: {_format_literal(value)}}}")
    return keywords


def _get_reference(value: object) -> str:
    """Return a notebook variable that holds `value`, or else an expression that indexes `kept`."""
    for name, variable in list(vars(sys.modules["__main__"]).items()):
        if variable is value and not name.startswith("_") and name not in _GENERATED_VARIABLES:
            return name
    for index, item in enumerate(kept):
        if item is value:
            return f"wb.explore.kept[{index}]"
    kept.append(value)
    return f"wb.explore.kept[{len(kept) - 1}]"


def _format_scores_expression(source: ScoreSource, model: FusionModel) -> str:
    expression = source.code or _get_reference(source.scores)
    expression += f".only({', '.join(map(repr, model.systems))})"
    for column in ("group", "split"):
        if column in source.scores.table and not source.scores.has_dev:
            expression += f".without({column!r})"
    if has_only_attack_negatives(source.scores):
        expression += ".without('attack')"
    return expression


def _format_manual_rule(state: FusionState) -> list[str]:
    """Return the lines that define a rule with the sliders' parameters."""
    rule = next(iter(state.current.rule.rules.values()))
    parameters = {name: value for name, value in vars(rule).items() if name != "normalisers"}
    lines = [""]
    if state.trials.model.scores.has_dev:
        lines.append("@wb.fusion.per_split")
    lines += [
        "def by_hand(dev):",
        "    sigmoids = wb.fusion.fit_normalisers(dev.clean, dev.systems)",
    ]
    shape = state.sigmoid_shape
    if shape != DEFAULT_SIGMOID_SHAPE:
        sigmoid = f"wb.fusion.Sigmoid(s.mean, s.std, {shape.shift}, {shape.scale})"
        lines.append(f"    sigmoids = {{name: {sigmoid} for name, s in sigmoids.items()}}")
    return [
        *lines,
        f"    return wb.fusion.{type(rule).__name__}(",
        f"        sigmoids, {', '.join(_format_keywords(parameters))}",
        "    )",
        "",
        "rule = by_hand(trials)",
    ]


def _format_fitted_rule(model: FusionModel, rule_name: str, *, is_custom: bool) -> str:
    rule = model.fit_functions[rule_name] if is_custom else rule_name
    if is_estimator(rule):
        return f"rule = wb.fusion.fit_classifier(trials, {_get_reference(rule)})"
    if isinstance(rule, str):
        fit_function = f"wb.fusion.RULES[{rule!r}]"
    else:
        fit_function = f"wb.fusion.per_split({_get_reference(rule)})"
    arguments = ", ".join(["trials", *_format_keywords(model.get_fit_options(rule_name))])
    return f"rule = {fit_function}({arguments})"


def _format_selection_expression(state: FusionState) -> str:
    trials = state.trials
    filters = dict(trials.filters)
    if trials.model.axis_column:
        filters[trials.model.axis_column] = state.level
    expression = "trials"
    if trials.matched_column:
        expression += f".same({trials.matched_column!r})"
    if filters:
        expression += f".where({', '.join(_format_keywords(filters))})"
    return expression


def generate_code(
    state: FusionState, source: ScoreSource, rule_name: str, *, is_manual: bool, is_custom: bool
) -> str:
    """Return code that prints the state's error rates.

    `is_manual` means that the sliders set the rule's parameters, and `is_custom` that `rule_name`
    is a user-defined rule.
    """
    model = state.trials.model
    lines = ["import workbench as wb", "", f"trials = {_format_scores_expression(source, model)}"]
    if is_manual:
        lines += _format_manual_rule(state)
    else:
        lines.append(_format_fitted_rule(model, rule_name, is_custom=is_custom))
    lines += [
        f"shown = {_format_selection_expression(state)}",
        f"shown = shown.with_system({FUSED!r}, rule).failing_as()",
        f"eer, (fa, fr) = shown.eer({FUSED!r}), shown.det({FUSED!r}).rates({state.threshold!r})",
        'print(f"EER {eer:.1%}, FA {fa:.1%}, FR {fr:.1%}")',
    ]
    return "\n".join(lines)
