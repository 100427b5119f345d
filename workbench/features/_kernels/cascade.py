"""Evaluate a cascade of Haar-like features on all windows of an image.

OpenCV evaluates one window at a time. These kernels evaluate one feature at a time, on many windows
whose integral-image values are adjacent in memory, so that the loops vectorise. The integral image
at corner (x, y) of window i is ``sums[offsets[y, x] + i]``.
"""

from typing import NamedTuple

import numpy as np

from workbench.utils.jit import njit

_LANE_MULTIPLE = 32  # loops of such lengths have no scalar remainder
_MIN_STD = 10  # in grey levels: OpenCV rejects windows with less contrast
_COMPACTION_RATIO = 8  # of the windows in memory to those that are still active


class Cascade(NamedTuple):
    """Stages of boosted decision trees, as arrays of nodes. A child precedes its parent.

    A node compares a weighted sum of up to three rectangles' sums with its threshold.
    """

    window_size: int
    stage_stops: np.ndarray
    """(stages,): the index after each stage's last node."""
    stage_thresholds: np.ndarray
    """(stages,): the minimum sum of the trees' outputs."""
    rectangles: np.ndarray
    """(nodes, 3, 5): each rectangle's x, y, width, height and integer weight."""
    node_thresholds: np.ndarray
    node_outputs: np.ndarray
    """(nodes, 2): the outputs below and above the threshold. NaN selects the child's output."""
    is_root: np.ndarray


@njit(nogil=True, inline="always")
def _get_corners(offsets: np.ndarray, rectangle: np.ndarray) -> tuple:
    """Return the offsets of a rectangle's top left, top right, bottom left and bottom right."""
    left = rectangle[0]
    top = rectangle[1]
    right = left + rectangle[2]
    bottom = top + rectangle[3]
    return offsets[top, left], offsets[top, right], offsets[bottom, left], offsets[bottom, right]


@njit(nogil=True, inline="always")
def _sum_rectangle(sums: np.ndarray, corners: tuple, i: np.uint64) -> int:
    return sums[corners[0] + i] - sums[corners[1] + i] - sums[corners[2] + i] + sums[corners[3] + i]


@njit(nogil=True)
def _score_stage(
    cascade: Cascade, stage: int, sums: np.ndarray, offsets: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """Return each window's sum of the outputs of one stage's trees."""
    _, stage_stops, _, rectangles, node_thresholds, node_outputs, is_root = cascade
    lane_count = np.uint64(len(scales))
    totals = np.zeros(len(scales))
    outputs = np.zeros(len(scales), np.float32)
    values = np.empty(len(scales), np.int32)
    for node in range(stage_stops[stage - 1] if stage else 0, stage_stops[stage]):
        first = _get_corners(offsets, rectangles[node, 0])
        second = _get_corners(offsets, rectangles[node, 1])
        first_weight = rectangles[node, 0, 4]
        second_weight = rectangles[node, 1, 4]
        for i in range(lane_count):
            first_term = first_weight * _sum_rectangle(sums, first, i)
            values[i] = first_term + second_weight * _sum_rectangle(sums, second, i)
        third_weight = rectangles[node, 2, 4]
        if third_weight:
            third = _get_corners(offsets, rectangles[node, 2])
            for i in range(lane_count):
                values[i] += third_weight * _sum_rectangle(sums, third, i)

        threshold = node_thresholds[node]
        below = node_outputs[node, 0]
        above = node_outputs[node, 1]
        for i in range(lane_count):
            output = below if np.float32(values[i]) * scales[i] < threshold else above
            outputs[i] = outputs[i] if np.isnan(output) else output
        if is_root[node]:
            for i in range(lane_count):
                totals[i] += outputs[i]
    return totals


@njit(nogil=True)
def _round_up_to_lanes(count: int) -> int:
    return (count + _LANE_MULTIPLE - 1) // _LANE_MULTIPLE * _LANE_MULTIPLE


@njit(nogil=True)
def _integrate_by_phase(
    image: np.ndarray, window_size: int, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the flat integrals of `image` and of its squares, and the corners' offsets in them.

    Rows and columns are grouped by their remainder modulo `step`, so that windows are adjacent.
    """
    rows, columns = image.shape
    phase_width = columns // step + 1
    phase_size = (rows // step + 2) * phase_width + _LANE_MULTIPLE
    row_offsets = np.arange(rows + 1)
    row_offsets = row_offsets % step * step * phase_size + row_offsets // step * phase_width
    column_offsets = np.arange(columns + 1)
    column_offsets = column_offsets % step * phase_size + column_offsets // step

    # Both may overflow, but a difference within one window is still exact.
    sums = np.zeros(step * step * phase_size, np.int32)
    squared_sums = np.zeros_like(sums)
    for y in range(rows):
        row_sum = np.int64(0)
        row_squared_sum = np.int64(0)
        for x in range(columns):
            value = np.int64(image[y, x])
            row_sum += value
            row_squared_sum += value * value
            above = np.uint64(row_offsets[y] + column_offsets[x + 1])
            index = np.uint64(row_offsets[y + 1] + column_offsets[x + 1])
            sums[index] = sums[above] + row_sum
            squared_sums[index] = squared_sums[above] + row_squared_sum
    offsets = row_offsets[: window_size + 1].reshape(-1, 1) + column_offsets[: window_size + 1]
    return sums, squared_sums, offsets.astype(np.uint64)


@njit(nogil=True, error_model="numpy")
def _compute_contrast_scales(
    sums: np.ndarray, squared_sums: np.ndarray, offsets: np.ndarray, lane_count: int
) -> np.ndarray:
    """Return 1 / (area x standard deviation) of each window without its one-pixel border."""
    inner_size = len(offsets) - 3
    corners = _get_corners(offsets, np.array([1, 1, inner_size, inner_size]))
    scales = np.empty(lane_count, np.float32)
    for i in range(np.uint64(lane_count)):
        total = np.float64(np.int32(_sum_rectangle(sums, corners, i)))
        squared_total = np.float64(np.int32(_sum_rectangle(squared_sums, corners, i)))
        scales[i] = 1 / np.sqrt(inner_size**2 * squared_total - total * total)
    return scales


@njit(nogil=True)
def _gather_windows(
    sums: np.ndarray, offsets: np.ndarray, scales: np.ndarray, lanes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `sums`, `offsets` and `scales` in which only the windows in `lanes` remain."""
    lane_count = _round_up_to_lanes(len(lanes))
    gathered_sums = np.empty((offsets.size, lane_count), np.int32)
    for corner, offset in enumerate(offsets.flat):
        for i in range(len(lanes)):
            gathered_sums[corner, i] = sums[offset + np.uint64(lanes[i])]
    gathered_offsets = (np.arange(offsets.size) * lane_count).astype(np.uint64)
    gathered_scales = np.zeros(lane_count, np.float32)
    for i in range(len(lanes)):
        gathered_scales[i] = scales[lanes[i]]
    return gathered_sums.ravel(), gathered_offsets.reshape(offsets.shape), gathered_scales


@njit(nogil=True)
def find_accepted_windows(
    cascade: Cascade, image: np.ndarray, step: int, row_count: int
) -> np.ndarray:
    """Return the (n, 2) top left corners, as (x, y), of the windows that pass every stage.

    The windows are `step` pixels apart, in `row_count` rows. As in OpenCV, the window after one
    that fails the first stage is skipped.
    """
    size = cascade.window_size
    phase_width = image.shape[1] // step + 1
    column_count = (image.shape[1] - size) // step + 1
    sums, squared_sums, offsets = _integrate_by_phase(image, size, step)
    lane_count = _round_up_to_lanes(row_count * phase_width)
    scales = _compute_contrast_scales(sums, squared_sums, offsets, lane_count)

    totals = _score_stage(cascade, 0, sums, offsets, scales)
    windows = np.empty(lane_count, np.int64)  # the index of each active window
    active_count = 0
    for row in range(row_count):
        is_skipped = False
        for window in range(row * phase_width, row * phase_width + column_count):
            has_contrast = (size - 2) ** 2 * np.float64(scales[window]) < 1 / _MIN_STD
            is_evaluated = has_contrast & (not is_skipped)
            is_accepted = totals[window] >= cascade.stage_thresholds[0]
            windows[active_count] = window
            active_count += is_evaluated & is_accepted
            is_skipped = bool(is_evaluated & (not is_accepted))

    lanes = windows.copy()  # the index of each active window in `sums` and `scales`
    for stage in range(1, len(cascade.stage_stops)):
        if not active_count:
            break
        if _COMPACTION_RATIO * active_count < len(scales) and len(scales) > _LANE_MULTIPLE:
            sums, offsets, scales = _gather_windows(sums, offsets, scales, lanes[:active_count])
            lanes = np.arange(active_count)
        totals = _score_stage(cascade, stage, sums, offsets, scales)
        accepted_count = 0
        for i in range(active_count):
            windows[accepted_count] = windows[i]
            lanes[accepted_count] = lanes[i]
            accepted_count += totals[lanes[i]] >= cascade.stage_thresholds[stage]
        active_count = accepted_count
    windows = windows[:active_count]
    return np.column_stack((windows % phase_width, windows // phase_width)) * step
