"""The fusion explorer's sliders and menus: their ranges, visibility and layout."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import ipywidgets as widgets
import numpy as np

from workbench.explore.framework.widgets import (
    SnrSlider,
    add_style,
    create_slider,
    create_text,
    set_visible,
)
from workbench.explore.fusion_explorer.model import FusionModel
from workbench.scores.evaluation.formatting import format_level
from workbench.scores.scores import Scores
from workbench.scores.table import AXIS_LABELS

ADAPTATION_CONTROLS = ("a", "b")
SIGMOID_CONTROLS = ("shift", "scale")
SIMULATION_CONTROLS = ("strength_1", "strength_2", "correlation")
NO_TRIAL_OPTION = ("Inspect an error…", None)
_ADVANCED_CONTROLS = (*SIGMOID_CONTROLS, "group", "split", "x", "y")
_SECTION_HEADINGS = {"rule": "Fusion rule", "view": "Analysis"}  # by each section's first control
_MAX_GROUP_COUNT = 40


def compute_slider_range(low: float, high: float) -> dict[str, float]:
    """Return a rounded ``low`` and ``high`` that cover the range, and a ``step``.

    The step is the power of ten nearest to a thousandth of the range.
    """
    digit_count = -round(math.log10((high - low) / 1000))
    step = 10.0**-digit_count
    return {
        "low": round(math.floor(low / step) * step, digit_count),
        "high": round(math.ceil(high / step) * step, digit_count),
        "step": step,
    }


def create_menu(label: str, options: Any, **settings: Any) -> widgets.Dropdown:
    """Return a dropdown whose `label` is visible only to screen readers."""
    return add_style(widgets.Dropdown(options=options, description=label, **settings), "unlabelled")


def is_weight_control(name: str) -> bool:
    return name == "weight" or name.startswith("weight_")


def is_parameter_control(name: str) -> bool:
    """Return whether the control sets a parameter of the fixed or adaptive rule."""
    return is_weight_control(name) or name in ADAPTATION_CONTROLS or name in SIGMOID_CONTROLS


def _list_subgroup_options(scores: Scores) -> list[tuple[str, tuple[str, str | None]]]:
    """Return a menu option for each group of each categorical metadata column.

    An option's value is (column, group), or (column, None) for impostors matched in that column.
    """
    options: list[tuple[str, tuple[str, str | None]]] = []
    for column in scores.details:
        values = scores.table[column]
        if column.startswith("probe_") or values.dtype.kind == "f":
            continue
        groups = sorted(values.dropna().unique(), key=str)
        if not 1 < len(groups) <= _MAX_GROUP_COUNT:
            continue
        options += [(f"{column}: {group}", (column, group)) for group in groups]
        if f"probe_{column}" in scores.table:
            options.append((f"Same-{column} impostors", (column, None)))
    return options


def _create_condition_controls(model: FusionModel) -> dict[str, Any]:
    controls: dict[str, Any] = {}
    for column in model.varying_columns:
        levels = model.scores.levels(column)
        if column == "snr_db":
            controls[column] = SnrSlider(levels)
            continue
        widget_type = widgets.SelectionSlider if column == model.axis_column else widgets.Dropdown
        options = [(format_level(column, level), level) for level in levels]
        controls[column] = widget_type(options=options, description=AXIS_LABELS[column])
    return controls


def _create_simulation_controls(systems: Sequence[str]) -> dict[str, Any]:
    controls = {
        name: create_slider(f"Separation of {system} (d′)", d_prime, low=0, high=5, step=0.1)
        for name, system, d_prime in zip(SIMULATION_CONTROLS, systems, (2.0, 3.0), strict=False)
    }
    controls["correlation"] = create_slider("Score correlation", 0, low=-0.9, high=0.95, step=0.05)
    return controls


def _create_weight_controls(systems: Sequence[str]) -> dict[str, Any]:
    """Return one slider per system or, for two systems, one for the first."""
    if len(systems) == 2:
        systems_by_control = {"weight": systems[0]}
    else:
        systems_by_control = {f"weight_{system}": system for system in systems}
    return {
        name: create_slider(f"Weight of {system}", 0.5, low=0, high=1, step=0.01)
        for name, system in systems_by_control.items()
    }


def _create_adaptation_controls(qualities: np.ndarray) -> dict[str, Any]:
    is_finite = np.isfinite(qualities)
    qualities = qualities[is_finite] if is_finite.any() else np.zeros(1)
    std = float(qualities.std()) or 1.0
    midpoint_range = compute_slider_range(qualities.min() - 2 * std, qualities.max() + std)
    slope_range = compute_slider_range(0, 20 / std)
    return {
        "b": create_slider("Quality midpoint (b)", np.quantile(qualities, 0.3), **midpoint_range),
        "a": create_slider("Slope (a)", 4 / std, **slope_range),
    }


def _create_view_menu(model: FusionModel) -> widgets.Dropdown:
    views = {"EER and weight map": "map"}
    if model.quality:
        views["Weight against quality"] = "quality"
    if model.axis_column:
        views["FA and FR at the threshold"] = "threshold"
    menu = create_menu("Top row view", views)
    set_visible(menu, len(views) > 1)
    return menu


def _create_advanced_controls(model: FusionModel) -> dict[str, Any]:
    controls: dict[str, Any] = {
        "shift": create_slider("Sigmoid shift (Eq. 22)", 2, low=-2, high=6, step=0.1),
        "scale": create_slider("Sigmoid scale (Eq. 22)", 2, low=0.2, high=8, step=0.1),
    }
    if model.scores.has_dev:
        groups = {"test": "test", "development": "dev"}
        controls["group"] = widgets.Dropdown(options=groups, description="Trials")
    split_keys = model.scores.get_group_indices("split")
    if len(split_keys) > 1:
        split_options = [(str(split), int(split)) for (split,) in split_keys]
        controls["split"] = widgets.Dropdown(
            options=[("all, as in the tables", None), *split_options], index=0, description="Split"
        )
    systems = model.systems
    if len(systems) > 2:
        controls["x"] = widgets.Dropdown(
            options=systems, value=systems[0], description="Scatter plot x axis"
        )
        controls["y"] = widgets.Dropdown(
            options=systems, value=systems[1], description="Scatter plot y axis"
        )
    return controls


def create_controls(
    model: FusionModel, rule_name: str, *, is_simulated: bool, has_subgroup_menu: bool
) -> dict[str, Any]:
    """Return the controls by name, in display order."""
    controls = _create_condition_controls(model)
    subgroup_options = _list_subgroup_options(model.scores) if has_subgroup_menu else []
    if subgroup_options:
        options = [("All subjects", None), *subgroup_options]
        controls["who"] = create_menu("Subject group", options, index=0)
    if is_simulated:
        controls |= _create_simulation_controls(model.systems)
    controls["rule"] = create_menu("Rule", list(model.fit_functions), value=rule_name)
    controls |= _create_weight_controls(model.systems)
    if model.quality:
        controls |= _create_adaptation_controls(model.dev[model.quality])
    controls["threshold"] = create_slider("Threshold", 0.5, **compute_slider_range(0, 1))
    for name in controls.keys() & {*ADAPTATION_CONTROLS, "threshold"}:
        controls[name].readout_format = ".3g"
    controls["view"] = _create_view_menu(model)
    controls["claim"] = create_menu("Inspect a trial", [NO_TRIAL_OPTION])
    return controls | _create_advanced_controls(model)


def hide_unused_controls(controls: Mapping[str, Any], model: FusionModel) -> None:
    """Display only those parameter sliders that the selected rule uses."""
    rule_name = controls["rule"].value
    for name in filter(is_parameter_control, controls):
        is_used = name not in ADAPTATION_CONTROLS or rule_name == "adaptive"
        set_visible(controls[name], is_used and rule_name in model.manual_rule_names)


def arrange_controls(controls: Mapping[str, Any]) -> list[widgets.Widget]:
    """Return the controls under their headings, with the advanced ones in a collapsed section."""
    section = widgets.VBox([controls[name] for name in _ADVANCED_CONTROLS if name in controls])
    toggle_button = add_style(widgets.Button(), "toggle")

    def set_expanded(is_expanded: bool) -> None:
        set_visible(section, is_expanded)
        toggle_button.description = f"{'▾' if is_expanded else '▸'} Sigmoid, trials and splits"

    toggle_button.on_click(lambda _: set_expanded(section.layout.display == "none"))
    set_expanded(False)
    children = []
    for name, control in controls.items():
        if name in _SECTION_HEADINGS:
            children.append(create_text(_SECTION_HEADINGS[name], "heading"))
        if name not in _ADVANCED_CONTROLS:
            children.append(control)
    return [*children, toggle_button, section]
