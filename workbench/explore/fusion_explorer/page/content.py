"""The data of the page: its labels, sliders, axes and lookup tables, as JSON values."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from workbench.explore.fusion_explorer import readout
from workbench.explore.fusion_explorer.model import DEFAULT_SIGMOID_SHAPE, FUSED
from workbench.explore.fusion_explorer.page.grid import (
    WEIGHTED_SUM_THRESHOLDS,
    RuleGrid,
    create_grid,
    get_displayed_weight,
)
from workbench.explore.fusion_explorer.page.tables import BYTES_PER_CURVE, compute_tables
from workbench.explore.fusion_explorer.panels.base import compute_percent_axis
from workbench.explore.fusion_explorer.panels.det import compute_rate_limits
from workbench.explore.fusion_explorer.panels.weights import MAP_COLOURS, create_map_scale
from workbench.explore.fusion_explorer.settings import FusionSettings, format_weighted_sum
from workbench.explore.fusion_explorer.state import (
    GENUINE_COLOUR,
    IMPOSTOR_COLOUR,
    LOSS_COLOUR,
    PINNED,
    FusionState,
    assign_colours,
)
from workbench.explore.fusion_explorer.trials import WEIGHT_GRID, TrialSelection
from workbench.plots import style
from workbench.scores.table import AXIS_LABELS

# The directories of a path that starts at a root, a drive or "~", or that ends in a file suffix.
_DIRECTORY_PATTERN = re.compile(
    r"(?<![\w<./\\])(?:[A-Za-z]:|~|\.\.?)?[/\\]+(?:[^\s/\\<>;,][^/\\<>;,]*[/\\])+"
    r"|(?<![\w.-])(?:[\w.-]+[/\\])+(?=[\w.-]+\.[A-Za-z]\w{1,6}\b)"
)


def _remove_directories(text: str) -> str:
    """Reduce each path in a label, such as a noise file's, to its last component."""
    return _DIRECTORY_PATTERN.sub("", text)


def _format_level_caption(state: FusionState, level: Any) -> str:
    trials = state.trials
    items = [readout.format_trial_caption(replace(state, level=level), is_anonymous=True)]
    for name, metrics in trials.expert_metrics.items():
        if missing_count := metrics.is_missing[trials.level_indices[level]].sum():
            items.append(f"{name}: {missing_count:,} unscored, counted as rejected")
    if (split_count := len(trials.split_indices[level])) > 1:
        items.append(f"curves average {split_count} splits, the ring pools them")
    return _remove_directories("; ".join(items))


def _describe_levels(state: FusionState) -> dict[str, Any]:
    trials = state.trials
    column = trials.model.axis_column
    levels = list(trials.level_indices)
    texts = [_remove_directories(trials.format_level(level)) for level in levels]
    is_snr = column == "snr_db"
    label = AXIS_LABELS[column] if column else ""
    return {
        "label": label,
        "axisLabel": f"{label} (dB)" if is_snr else label,
        "title": "EER by SNR" if is_snr else "EER by condition",
        "texts": texts,
        "tickTexts": [text.removesuffix(" dB")[:12] for text in texts],
        "captions": [_format_level_caption(state, level) for level in levels],
        "index": levels.index(state.level),
    }


def _describe_parameters(settings: FusionSettings, grid: RuleGrid) -> dict[str, Any]:
    """Return the label, values and initial index of each parameter slider that applies."""
    sliders: dict[str, Any] = {}
    if grid.weights:
        systems = settings.model.systems
        sums = [format_weighted_sum(systems, weights) for weights in grid.weight_vectors]
        sliders["weight"] = {
            "label": _remove_directories(f"Weight of {settings.model.adaptive_system}"),
            "values": grid.weights,
            "texts": [f"{weight:.2f}" for weight in grid.weights],
            "sums": list(map(_remove_directories, sums)),
            "index": grid.weights.index(get_displayed_weight(settings)),
        }
    for name, values in {"b": grid.midpoints, "a": grid.slopes}.items():
        if values:
            slider = settings.get_slider(name)
            sliders[name] = {
                "label": slider.description,
                "texts": list(map(str, values)),
                "index": int(np.abs(np.subtract(values, slider.value)).argmin()),
            }
    return sliders


def _describe_axes(trials: TrialSelection) -> dict[str, Any]:
    """Return the limits and the (position, label) ticks of the EER axis and the DET axes."""
    max_eer = max(max(metrics.eers.values()) for metrics in trials.expert_metrics.values())
    upper_limit, percent_ticks = compute_percent_axis(max_eer)
    ax = style.create_figure().add_subplot()
    style.format_probit_axes(ax, *compute_rate_limits(trials), n_ticks=9)
    return {
        "eer": {
            "limits": [0, upper_limit**0.5],
            "ticks": [(tick**0.5, f"{tick:g}") for tick in percent_ticks],
        },
        "det": {
            "limits": ax.get_xlim(),
            "ticks": [(text.get_position()[0], text.get_text()) for text in ax.get_xticklabels()],
        },
    }


def _describe_weight_map(state: FusionState) -> dict[str, Any]:
    """Return the (levels, weights) colours of the map, and the first level's EER by weight."""
    trials = state.trials
    eers = trials.compute_eer_by_weight(state.sigmoid_shape, state.weights)
    differences = 100 * (eers - trials.best_expert_eers[:, None])
    norm, ticks = create_map_scale(trials)
    return {
        "weights": WEIGHT_GRID.round(2).tolist(),
        "colours": [to_hex(colour) for colour in MAP_COLOURS(norm(differences.ravel()))],
        "legend": [(to_hex(MAP_COLOURS(norm(tick))), text) for tick, text in ticks.items()],
        "heights": np.sqrt(100 * eers[0]).round(3).tolist(),
    }


def _describe_rules(settings: FusionSettings, state: FusionState) -> dict[str, Any]:
    notes = [f"{reason}." for reason in settings.model.exclusion_reasons.values()]
    shape = state.sigmoid_shape
    if shape != DEFAULT_SIGMOID_SHAPE:
        notes.append(f"Sigmoid shift {shape.shift:g}, scale {shape.scale:g}.")
    if settings.pinned:
        notes.append(f"Pinned: {settings.pinned.description}.")
    manual_note = "Tuned manually on these trials, so optimistically biased."
    fitted_note = readout.describe_fitting(state, is_manual=False)
    saved_note = manual_note if settings.is_manual else fitted_note
    return {
        "savedName": settings.rule_name,
        "savedLabel": f"{settings.rule_name}, {'as saved' if settings.is_manual else 'fitted'}",
        "savedDescription": _remove_directories(settings.describe_rule()),
        "savedNote": _remove_directories(" ".join([saved_note, *notes])),
        "manualNote": _remove_directories(" ".join([manual_note, *notes])),
    }


def create_content(settings: FusionSettings, max_table_bytes: int) -> dict[str, Any]:
    """Return the data of ``page.js``, with lookup tables of at most `max_table_bytes`."""
    state = settings.create_state()
    trials = state.trials
    grid = create_grid(settings, max_table_bytes // BYTES_PER_CURVE)
    rules = grid.create_rules(settings)
    baselines = list(trials.expert_metrics.items())
    if state.pinned:
        baselines.append((PINNED, state.pinned.metrics))
    colours = assign_colours(trials.systems)
    return {
        "corpus": _remove_directories(settings.model.scores.corpus),
        "colours": {
            "fused": colours[FUSED],
            "fa": IMPOSTOR_COLOUR,
            "fr": GENUINE_COLOUR,
            "loss": LOSS_COLOUR,
        },
        "baselines": [
            {
                "name": _remove_directories(name),
                "colour": colours[name],
                "isExpert": name in trials.expert_metrics,
            }
            for name, _ in baselines
        ],
        "bestExpertHeights": np.sqrt(100 * trials.best_expert_eers).round(3).tolist(),
        "levels": _describe_levels(state),
        "parameters": _describe_parameters(settings, grid),
        "rules": _describe_rules(settings, state),
        "thresholds": {
            "saved": rules[0].thresholds,
            "manual": WEIGHTED_SUM_THRESHOLDS,
            "defaults": [rule.default_threshold for rule in rules],
        },
        "axes": _describe_axes(trials),
        "weightMap": _describe_weight_map(state) if grid.weights else None,
        "tables": compute_tables(trials, rules, [metrics for _, metrics in baselines]),
    }
