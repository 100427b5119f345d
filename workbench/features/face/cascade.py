"""Run OpenCV's Viola-Jones cascades, with the detections of ``detectMultiScale``."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from cv2.data import haarcascades

from workbench.features._kernels.cascade import Cascade, find_accepted_windows

type _Node = tuple[int, float, list[float], bool]

_STAGE_TOLERANCE = np.float32(1e-5)
_STRIPE_WIDTH = 32


def _parse_numbers(element: ElementTree.Element, tag: str) -> list[float]:
    return list(map(float, element.findtext(tag, "").split()))


def _parse_rectangles(feature: ElementTree.Element) -> list[list[float]]:
    """Return a feature's rectangles, padded to three with empty ones."""
    rectangles = [_parse_numbers(rectangle, ".") for rectangle in feature.iterfind("rects/_")]
    return rectangles + [[0.0] * 5] * (3 - len(rectangles))


def _iter_nodes(tree: ElementTree.Element) -> Iterator[_Node]:
    """Yield each node's feature index, threshold, two outputs and whether it is the root.

    A tree has at most two nodes. A branch above 0 leads to the child, and any other to a leaf.
    """
    numbers = _parse_numbers(tree, "internalNodes")
    leaves = _parse_numbers(tree, "leafValues")
    for start in reversed(range(0, len(numbers), 4)):
        *branches, feature_index, threshold = numbers[start : start + 4]
        outputs = [math.nan if branch > 0 else leaves[-int(branch)] for branch in branches]
        yield int(feature_index), threshold, outputs, start == 0


@cache
def _load_cascade(name: str) -> Cascade:
    root = ElementTree.parse(Path(haarcascades, f"haarcascade_{name}.xml")).getroot()[0]
    features = np.array(list(map(_parse_rectangles, root.iterfind("features/_"))), np.int32)
    nodes: list[_Node] = []
    stage_stops = []
    stage_thresholds = []
    for stage in root.iterfind("stages/_"):
        for tree in stage.iterfind("weakClassifiers/_"):
            nodes += _iter_nodes(tree)
        stage_stops.append(len(nodes))
        stage_thresholds += _parse_numbers(stage, "stageThreshold")
    feature_indices, thresholds, outputs, is_root = zip(*nodes, strict=True)
    return Cascade(
        window_size=int(*_parse_numbers(root, "width")),
        stage_stops=np.array(stage_stops),
        stage_thresholds=np.array(stage_thresholds, np.float32) - _STAGE_TOLERANCE,
        rectangles=features[list(feature_indices)],
        node_thresholds=np.array(thresholds, np.float32),
        node_outputs=np.array(outputs, np.float32),
        is_root=np.array(is_root),
    )


def _iter_scales(
    window_size: int, scale_factor: float, min_size: int, max_size: int
) -> Iterator[np.float32]:
    """Yield the powers of `scale_factor` at which a window's size is within the limits."""
    scale = 1.0
    while (size := round(window_size * scale)) <= max_size:
        if size >= min_size:
            yield np.float32(scale)
        scale *= scale_factor


def detect_boxes(
    name: str, image: np.ndarray, *, scale_factor: float, min_size: int, max_size: int
) -> list[tuple[int, int, int]]:
    """Return the left, top and width of every window of `image` that the cascade `name` accepts.

    The window sizes are from `min_size` to `max_size` pixels, in ratios of `scale_factor`.
    """
    cascade = _load_cascade(name)
    window_size = cascade.window_size
    rows, columns = image.shape
    boxes = []
    stripe_count = 0
    for scale in _iter_scales(window_size, scale_factor, min_size, min(max_size, rows, columns)):
        scaled_size = round(columns / scale), round(rows / scale)
        scaled_image = cv2.resize(image, scaled_size, interpolation=cv2.INTER_LINEAR_EXACT)
        x_count, y_count = (length - window_size + 1 for length in scaled_size)
        step = 1 if scale >= 2 else 2
        # OpenCV divides the rows into equal stripes, which may omit the last row.
        stripe_count = stripe_count or math.ceil(x_count / _STRIPE_WIDTH)
        stripe_rows = max(math.ceil(y_count // step / stripe_count), 1)
        row_count = min(math.ceil(y_count / step), stripe_rows * stripe_count)
        corners = find_accepted_windows(cascade, scaled_image, step, row_count)
        if not len(corners):
            continue
        size = round(window_size * scale)
        for left, top in np.rint(corners.astype(np.float32) * scale).astype(int).tolist():
            boxes.append((left, top, min(size, columns - left)))
    return sorted(boxes)
