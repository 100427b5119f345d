"""Plots of the face experts' inputs: aligned windows and detected components."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.experts.face_crops import aligned_faces
from workbench.features.components import (
    COMPONENTS,
    PIXELS_PER_EYE_DISTANCE,
    RECOGNITION_COMPONENTS,
    REGION,
    ComponentDetector,
)
from workbench.features.face.alignment import make_face_to_image_matrix, transform_points
from workbench.features.face.detection import locate
from workbench.plots import style
from workbench.plots.checks import check_type

_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def draw_image(image: np.ndarray, *, ax: Axes | None = None, height_inches: float = 3.2) -> Axes:
    """Draw a greyscale `image` without axis lines. `height_inches` applies to a new figure."""
    aspect_ratio = min(image.shape[1] / image.shape[0], 2.5)
    ax = style.prepare_axes(ax, (height_inches * aspect_ratio, height_inches))
    ax.imshow(image, cmap="gray", vmin=0, vmax=255)
    ax.set_axis_off()
    return ax


def face_windows(samples: Sequence[Sample], *, ax: Axes | None = None) -> Axes:
    """Draw Sanderson & Paliwal's 56 x 64 face window of each sample, side by side.

    Parameters
    ----------
    samples : sequence of Sample
        Still images or video clips.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_type("samples", samples, Sequence, "a sequence of Sample")
    if not samples:
        raise WorkbenchError(f"samples must contain at least one Sample, got {samples!r}")
    windows = []
    for index, sample in enumerate(samples):
        check_type(f"samples[{index}]", sample, Sample, "a Sample")
        try:
            windows.append(aligned_faces(sample).windows[0])
        except Unusable as error:
            raise Unusable(f"{sample.location}: {error}") from None
    ax = style.prepare_axes(ax, (min(1.1 * len(samples), 9), 1.5))
    draw_image(np.hstack(windows), ax=ax)
    for index, sample in enumerate(samples):
        label = style.escape_label(f"{sample.person}\nsession {sample.session}")
        ax.text(64 * index + 32, 59, label, ha="center", va="top", fontsize=8)
    return ax


def components(image: np.ndarray, detector: ComponentDetector, *, ax: Axes | None = None) -> Axes:
    """Draw the face region and the 14 components that `detector` locates in a greyscale image.

    Parameters
    ----------
    image : uint8 ndarray of shape (rows, columns)
        An image of a face.
    detector : ComponentDetector
        The result of `experts.train_detector`.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_type("detector", detector, ComponentDetector, "the result of wb.experts.train_detector")
    face = locate(image, locator=detector, forced=True)
    ax = draw_image(image, ax=ax, height_inches=4)
    to_image = make_face_to_image_matrix(face.eyes)

    def draw_box(
        centre: Sequence[float], size: tuple[int, int], *, colour: str, dash_pattern: str
    ) -> Polygon:
        corners = _UNIT_SQUARE * size / PIXELS_PER_EYE_DISTANCE + centre
        vertices = transform_points(corners, to_image)
        box = Polygon(vertices, fill=False, color=colour, linestyle=dash_pattern)
        ax.add_patch(box)
        return box

    region_size = REGION.columns, REGION.rows
    box = draw_box(REGION.centre, region_size, colour="#56B4E9", dash_pattern="-")
    box.set_label("face region")
    # Each label is popped on first use, so that it has one legend entry.
    labels = {True: "the ten used to identify", False: "used only to detect"}
    centres = detector.locate_components(image, face.eyes)
    for (name, component), centre in zip(COMPONENTS.items(), centres, strict=True):
        is_recognised = name in RECOGNITION_COMPONENTS
        colour, dash_pattern = ("#F0E442", "-") if is_recognised else ("#D55E00", "--")
        size = component.columns, component.rows
        box = draw_box(centre, size, colour=colour, dash_pattern=dash_pattern)
        box.set_label(labels.pop(is_recognised, ""))
    decision = "accepted" if face.confidence > 0 else "rejected"
    style.set_caption(ax, f"confidence {face.confidence:.1f}: {decision}")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), fontsize=8.5, frameon=False)
    return ax
