"""Explorers of degraded conditions: the robustness map, and image degradations."""

from contextlib import suppress
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle

from workbench import fusion
from workbench.corpora.conditions import degrade
from workbench.corpora.conditions.condition import Condition
from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.errors import Unusable
from workbench.experiments import precomputed
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.framework.widgets import create_slider
from workbench.fusion.comparison import get_usable_systems
from workbench.fusion.condition_evaluation import Robustness
from workbench.plots import curves, maps, style
from workbench.scores.scores import Scores
from workbench.utils.files import get_resource_path
from workbench.utils.type_checks import report_wrong_types
lazy from workbench.experts.face_crops import crop_faces_robust
lazy from workbench.experts.quality import FaceConfidence
lazy from workbench.features.face.alignment import FOREHEAD_TO_CHIN

# Each degradation's level at severity 0 (barely visible) and 1 (face detection fails).
_LEVEL_RANGES = {
    "blur": (1, 100),
    "dark": (1, 9),
    "resolution": (30, 2),
    "jpeg": (50, 1 / 22),
    "shadow": (0.5, 10),
    "occlusion": (5, 80),
    "tilt": (10, 135),
}
# It names the colour, because the selected cell has a black box too.
_MAP_NOTE = (
    "EER in %. A cell boxed in orange is catastrophic: worse than the better expert (paired, 95%)."
)


def summarise_robustness(scores: Scores) -> dict[str, Any]:
    """Return the table and the fused test scores of `fusion.robustness`, as `save` stores them."""
    grid = fusion.robustness(scores)
    trials = grid.scores.evaluation_trials
    rules = [system for system in trials.systems if system not in grid.experts]
    return {
        "table": grid.table.to_dict("list"),
        "fused": {rule: trials[rule].astype(np.float32) for rule in rules},
    }


def _evaluate_rules(scores: Scores) -> Robustness:
    """Return ``fusion.robustness(scores)``, from the shipped summary if there is one."""
    summary = precomputed.load_result(summarise_robustness, scores)
    if summary is None:
        return fusion.robustness(scores)
    trials = scores.evaluation_trials.failing_as()
    for rule, fused_scores in summary["fused"].items():
        trials = trials.with_system(rule, fused_scores.astype(float))
    return Robustness(pd.DataFrame(summary["table"]), trials, scores.systems)


@report_wrong_types
def robustness(scores: Scores | Robustness, *, along: str | None = None) -> Explorer:
    """Explore a rule's robustness map. Clicking a cell displays that condition's DET curves.

    Parameters
    ----------
    scores : Scores or Robustness
        Trials in several conditions, or the result of `fusion.robustness` on them.
    along : str, optional
        The condition on the horizontal axis, as in `Scores.resolve_axis`.

    Returns
    -------
    Explorer
    """
    grid = scores if isinstance(scores, Robustness) else _evaluate_rules(scores)
    systems = grid.scores.systems
    cell_tables = {system: maps.get_system_cells(grid, system, along) for system in systems}
    condition_groups = grid.scores.evaluation_trials.group_by(*grid.scores.condition_columns)
    condition_trials = [trials for _, trials in condition_groups]
    condition_names = [curves.describe_condition(trials) for trials in condition_trials]
    usable_experts = get_usable_systems(grid.scores.only(*grid.experts))
    cell_x = cell_tables[systems[0]]["column"].cat.codes.to_numpy()
    cell_y = cell_tables[systems[0]]["row"].cat.codes.to_numpy()
    controls = {
        "system": widgets.Dropdown(options=systems, value=systems[-1], description="System"),
        "cell": widgets.Dropdown(options=condition_names, description="Condition"),
    }

    def select_nearest_cell(x: float, y: float) -> None:
        controls["cell"].index = int(np.hypot(cell_x - x, cell_y - y).argmin())

    canvas = Canvas(style.create_figure((7.6, 4.8)))
    map_ax, det_ax = canvas.figure.subplots(1, 2)
    canvas.connect_pointer(map_ax, select_nearest_cell)
    canvas.add_animated(det_ax, is_cached=True)
    selection_box = Rectangle((0, 0), 1, 1, fill=False, linewidth=2, transform=map_ax.transData)
    canvas.add_animated(canvas.figure.add_artist(selection_box))
    selection_box.set_in_layout(False)
    drawn_map_key: tuple[str, int] | None = None

    def update_map(system: str) -> None:
        """Redraw the map if `system` or the height of the DET plot's title has changed."""
        nonlocal drawn_map_key
        map_key = system, det_ax.get_title("left").count("\n")
        if map_key == drawn_map_key:
            return
        drawn_map_key = map_key
        map_ax.clear()
        maps.draw_cells(map_ax, cell_tables[system])
        style.set_caption(map_ax, f"{system}: EER (%). Click a cell")
        canvas.invalidate()

    def draw_figure(values: ControlValues) -> Readout:
        system = values["system"]
        index = condition_names.index(values["cell"])
        trials = condition_trials[index]
        plotted_systems = list(dict.fromkeys([*grid.experts, system]))
        selection_box.set_xy((cell_x[index] - 0.5, cell_y[index] - 0.5))
        det_ax.clear()
        curves.det(trials, plotted_systems, bands=False, ax=det_ax)
        style.set_caption(det_ax, curves.format_trial_caption(trials, plotted_systems), width=42)
        style.add_legend(det_ax, n_columns=1)
        update_map(system)

        cell = cell_tables[system].iloc[index]
        line_styles = style.assign_line_styles(plotted_systems)
        bootstraps = {name: trials.resample_eer(name) for name in plotted_systems}
        difference = bootstraps[system].compare_to_best(
            [bootstraps[name] for name in usable_experts]
        )
        summary = f"Against {cell['best_expert']}, the better expert here: {difference}"
        return Readout(
            f"{condition_names[index]}: {system} has an EER of {cell['eer']:.1%}\n{summary}",
            metrics=[
                Metric(f"{trials.eer(name):.1%}", name, line_styles[name]["color"])
                for name in reversed(plotted_systems)
            ],
            summary=summary,
            note=_MAP_NOTE,
            is_loss=bool(cell["catastrophic"]),
        )

    return Explorer(canvas, controls, draw_figure)


def _format_degradation(name: str, severity: float) -> str:
    """Return the `image` option of `Condition` for a `severity` in [0, 1], on a log scale."""
    mildest, harshest = _LEVEL_RANGES[name]
    level = mildest * (harshest / mildest) ** severity
    if name == "jpeg" and level < 1:
        # 1 is the lowest JPEG quality, but a darker image loses more detail at that quality.
        return f"dark:{-2 * np.log2(level):.2g}+jpeg:1"
    rounded_level = float(f"{level:.2g}")
    return f"{name}:{rounded_level:g}"


@report_wrong_types
def degradation(sample: Sample | Corpus) -> Explorer:
    """Explore each image degradation on one sample, beside the face expert's crop of it.

    Parameters
    ----------
    sample : Sample or Corpus
        An image or a video clip, or a corpus whose first such sample is used.

    Returns
    -------
    Explorer
    """
    corpus_label = ""
    if isinstance(sample, Corpus):
        corpus_label = sample.label
        image_samples = (candidate for candidate in sample.samples if candidate.frame_paths)
        sample = next(image_samples, sample[0])
    demo_directory = get_resource_path("data/demo")
    if any(path.is_relative_to(demo_directory) for path in sample.only("image").files):
        corpus_label = "demo (synthetic)"
    canvas = Canvas(style.create_figure((6.4, 4.0)))
    caption = f"{corpus_label or 'your recording'}: {sample.id}"
    canvas.figure.supxlabel(style.escape_label(caption), fontsize=8.5)
    crop_shape = FOREHEAD_TO_CHIN.rows, FOREHEAD_TO_CHIN.columns
    shapes_by_title = {
        "degraded image": sample.frames(limit=1).images[0].shape,
        "face crop": crop_shape,
    }
    images = []
    axes = canvas.figure.subplots(1, 2)
    for ax, (title, shape) in zip(axes, shapes_by_title.items(), strict=True):
        images.append(canvas.add_animated(ax.imshow(np.zeros(shape), "gray", vmin=0, vmax=255)))
        ax.set_title(title, fontsize=10)
        ax.set_axis_off()
    frame_image, crop_image = images

    def draw_figure(values: ControlValues) -> Readout:
        name = values["kind"]
        image_spec = _format_degradation(name, values["severity"])
        degraded = sample.under(Condition(image=image_spec))
        frame_image.set_data(degraded.frames(limit=1).images[0])
        crop = np.zeros(crop_shape)
        confidence = 0.0
        with suppress(Unusable):  # raised for a blank image
            crop = crop_faces_robust(degraded, forced=True).windows[0]
            confidence = FaceConfidence()(degraded)
        crop_image.set_data(crop)
        if confidence > 0:
            confidence_text = f"{confidence:.1f}"
            detection_text = f"confidence {confidence_text}"
        else:
            confidence_text = "no face"
            detection_text = "none found, so its position is assumed"
        return Readout(
            f'image="{image_spec}" ({degrade.KINDS[name].unit}); face: {detection_text}',
            metrics=[Metric(confidence_text, "detector confidence")],
        )

    controls = {
        "kind": widgets.Dropdown(options=list(_LEVEL_RANGES), description="Degradation"),
        "severity": create_slider("Severity", 0.5, low=0, high=1, step=0.05),
    }
    return Explorer(canvas, controls, draw_figure)
