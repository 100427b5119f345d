"""Normalised cross-correlation with small templates, several times as fast as OpenCV's FFT."""

import numpy as np

from workbench.features._kernels.warp import downscale
from workbench.utils.jit import njit

# With all fastmath flags, rounding would depend on the arrays' memory alignment.
_compile_kernel = njit(nogil=True, fastmath={"contract"}, error_model="numpy")


@_compile_kernel
def _compute_patch_norms(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Return the L2 norm of each mean-subtracted patch, from integral images. The minimum is 1."""
    sums, squared_sums = np.zeros((2, image.shape[0] + 1, image.shape[1] + 1))
    for y in range(image.shape[0]):
        row_sum = 0.0
        row_squared_sum = 0.0
        for x in range(image.shape[1]):
            value = np.float64(image[y, x])
            row_sum += value
            row_squared_sum += value * value
            sums[y + 1, x + 1] = sums[y, x + 1] + row_sum
            squared_sums[y + 1, x + 1] = squared_sums[y, x + 1] + row_squared_sum

    norms = np.empty((image.shape[0] - rows + 1, image.shape[1] - columns + 1), np.float32)
    for top in range(norms.shape[0]):
        for left in range(norms.shape[1]):
            bottom = top + rows
            right = left + columns
            total = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
            squared_total = (
                squared_sums[bottom, right]
                - squared_sums[bottom, left]
                - squared_sums[top, right]
                + squared_sums[top, left]
            )
            norms[top, left] = np.sqrt(max(squared_total - total * total / (rows * columns), 1.0))
    return norms


@_compile_kernel
def correlate_patches(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the dot product of zero-mean float32 `weights` with each standardised image patch.

    The result is indexed by the patch's top-left corner.
    """
    rows, columns = weights.shape
    image_width = image.shape[1]
    result = _compute_patch_norms(image, rows, columns)

    # The flattened image allows one long loop, which vectorises. Each pass applies four weights.
    product_count = (len(result) * image_width + 31) // 32 * 32
    flat_pixels = np.zeros(image.size + image_width + 36, np.float32)
    products = np.zeros(product_count, np.float32)
    padded_weights = np.zeros(columns + 3, np.float32)
    centre_value = image[len(image) // 2, image_width // 2]
    for y in range(len(image)):
        for x in range(image_width):
            flat_pixels[y * image_width + x] = image[y, x] - centre_value
    for row in range(rows):
        for column in range(columns):
            padded_weights[column] = weights[row, column]
        for column in range(0, columns, 4):
            weight_0 = padded_weights[column]
            weight_1 = padded_weights[column + 1]
            weight_2 = padded_weights[column + 2]
            weight_3 = padded_weights[column + 3]
            pixels = flat_pixels[row * image_width + column :]
            for i in range(product_count):
                products[i] += (
                    weight_0 * pixels[i]
                    + weight_1 * pixels[i + 1]
                    + weight_2 * pixels[i + 2]
                    + weight_3 * pixels[i + 3]
                )

    for y in range(result.shape[0]):
        for x in range(result.shape[1]):
            result[y, x] = products[y * image_width + x] / result[y, x]
    return result


@_compile_kernel
def find_peaks(image: np.ndarray, templates: np.ndarray, count: int) -> list[tuple]:
    """Return the `count` best (correlation, x, y) over all `templates`, at least 3 pixels apart."""
    rows, columns = templates.shape[1:]
    correlations = np.full((len(image) - rows + 1, image.shape[1] - columns + 1), -1, np.float32)
    for template in templates:
        centred = template - np.float32(template.mean())
        norm = np.float32(np.sqrt((centred * centred).sum()) + 1e-12)
        np.maximum(correlations, correlate_patches(image, centred / norm), correlations)

    peaks = []
    for _ in range(count):
        y, x = divmod(correlations.argmax(), correlations.shape[1])
        peaks.append((np.float64(correlations[y, x]), x, y))
        correlations[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] = -1  # non-maximum suppression
    return peaks


@njit(nogil=True)
def find_multiscale_peaks(
    image: np.ndarray, templates: np.ndarray, scales: np.ndarray, count: int
) -> list[tuple]:
    """Return `count` peaks (correlation, scale, x, y) of `image` downscaled by each of `scales`."""
    float_image = image.astype(np.float32)
    peaks = []
    for scale in scales:
        for correlation, x, y in find_peaks(downscale(float_image, scale), templates, count):
            peaks.append((correlation, scale, x, y))
    return peaks
