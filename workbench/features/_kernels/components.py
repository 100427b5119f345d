"""Kernels of the component-based face detector."""

import numpy as np

from workbench.features._kernels.correlation import correlate_patches
from workbench.utils.jit import njit

SEARCH_RADIUS = 4
"""The maximum displacement of a component from its expected position, in pixels per axis."""
REGION_MARGIN = 24
"""The width in pixels of the replicated border that keeps every patch inside the face region."""

_SEARCH_SIZE = 2 * SEARCH_RADIUS + 1
SEARCH_DISPLACEMENTS = np.indices((_SEARCH_SIZE, _SEARCH_SIZE)) - SEARCH_RADIUS
_SQUARED_DISPLACEMENTS = (SEARCH_DISPLACEMENTS**2).sum(axis=0) / SEARCH_RADIUS**2


@njit(nogil=True)
def equalise_and_pad(image: np.ndarray) -> np.ndarray:
    """Return `cv2.equalizeHist` of `image` as float32, with a border of `REGION_MARGIN`."""
    histogram = np.zeros(256, np.int64)
    for pixel in image.flat:
        histogram[pixel] += 1

    lookup_table = np.full(256, image[0, 0], np.float32)  # a constant image is unchanged
    min_level = int(image.min())
    brighter_count = image.size - histogram[min_level]
    if brighter_count:
        scale = np.float32(255) / np.float32(brighter_count)
        lookup_table[min_level] = 0
        cumulative_count = 0
        for level in range(min_level + 1, 256):
            cumulative_count += histogram[level]
            lookup_table[level] = np.rint(np.float32(cumulative_count) * scale)

    rows, columns = image.shape
    result = np.empty((rows + 2 * REGION_MARGIN, columns + 2 * REGION_MARGIN), np.float32)
    for y in range(len(result)):
        row = image[min(max(y - REGION_MARGIN, 0), rows - 1)]
        for x in range(result.shape[1]):
            result[y, x] = lookup_table[row[min(max(x - REGION_MARGIN, 0), columns - 1)]]
    return result


@njit(nogil=True, fastmath={"contract"})
def extract_patches(region: np.ndarray, centres: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Return standardised patches of `region`, flattened and concatenated.

    `centres` holds subpixel (x, y) positions, and `shapes` holds (rows, columns).
    """
    result = np.empty((shapes[:, 0] * shapes[:, 1]).sum(), np.float32)
    stop = 0
    for k in range(len(centres)):
        rows, columns = shapes[k]
        x = min(max(centres[k, 0] - (columns - 1) / 2, 0), region.shape[1] - columns - 1)
        y = min(max(centres[k, 1] - (rows - 1) / 2, 0), len(region) - rows - 1)
        x_fraction = x - int(x)
        y_fraction = y - int(y)
        source = region[int(y) :, int(x) :]

        start = stop
        total = 0.0
        squared_total = 0.0
        for v in range(rows):
            for u in range(columns):
                upper = source[v, u] + x_fraction * (source[v, u + 1] - source[v, u])
                lower = source[v + 1, u] + x_fraction * (source[v + 1, u + 1] - source[v + 1, u])
                value = upper + y_fraction * (lower - upper)
                result[stop] = value
                stop += 1
                total += value
                squared_total += value * value

        mean = total / (stop - start)
        scale = 1 / np.sqrt(max(squared_total - total * mean, 1e-6))
        for i in range(start, stop):
            result[i] = (result[i] - mean) * scale
    return result


@njit(nogil=True)
def _find_best_displacement(
    responses: np.ndarray, offset: float, stiffness: float
) -> tuple[float, int, int]:
    """Return the maximum of log posterior minus displacement penalty, and its x and y indices."""
    best_score = -np.inf
    best_x = 0
    best_y = 0
    for y in range(_SEARCH_SIZE):
        for x in range(_SEARCH_SIZE):
            log_odds = responses[y, x] + offset
            penalty = stiffness * _SQUARED_DISPLACEMENTS[y, x]
            # min(log_odds, 0) is a cheap upper bound on the log posterior.
            if min(log_odds, 0) - penalty > best_score:
                score = -np.logaddexp(0.0, -log_odds) - penalty
                if score > best_score:
                    best_score = score
                    best_x = x
                    best_y = y
    return best_score, best_x, best_y


@njit(nogil=True)
def search_components(
    region: np.ndarray,
    centres: np.ndarray,
    shapes: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    stiffness: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each component's best subpixel displacement (14, 2), and its evidence (2, 14).

    The evidence is the log posterior and the negated squared displacement.
    """
    displacements = np.empty((len(centres), 2))
    evidence = np.empty((2, len(centres)))
    for k, (rows, columns) in enumerate(shapes):
        left = centres[k, 0] - columns // 2 - SEARCH_RADIUS
        top = centres[k, 1] - rows // 2 - SEARCH_RADIUS
        right = left + columns + 2 * SEARCH_RADIUS
        bottom = top + rows + 2 * SEARCH_RADIUS
        responses = correlate_patches(region[top:bottom, left:right], weights[k, :rows, :columns])
        best_score, best_x, best_y = _find_best_displacement(responses, offsets[k], stiffness[k])
        evidence[0, k] = best_score + stiffness[k] * _SQUARED_DISPLACEMENTS[best_y, best_x]
        evidence[1, k] = -_SQUARED_DISPLACEMENTS[best_y, best_x]

        # The subpixel position is the softmax-weighted centroid of the 3 x 3 neighbourhood.
        weight_sum = 0.0
        x_sum = 0.0
        y_sum = 0.0
        for y in range(max(best_y - 1, 0), min(best_y + 2, _SEARCH_SIZE)):
            for x in range(max(best_x - 1, 0), min(best_x + 2, _SEARCH_SIZE)):
                log_posterior = -np.logaddexp(0.0, -responses[y, x] - offsets[k])
                penalty = stiffness[k] * _SQUARED_DISPLACEMENTS[y, x]
                weight = np.exp(log_posterior - penalty - best_score)
                weight_sum += weight
                x_sum += weight * x
                y_sum += weight * y
        displacements[k, 0] = x_sum / weight_sum - SEARCH_RADIUS
        displacements[k, 1] = y_sum / weight_sum - SEARCH_RADIUS
    return displacements, evidence
