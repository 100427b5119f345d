"""Resample greyscale uint8 images in fixed point, to 1/32 pixel, bit-identically to OpenCV 4.

OpenCV's rounding changes between releases, which would change the scores of saved face models.
These kernels also crop a window in one call, where threads would contend for the GIL between
several OpenCV calls.
"""

import numpy as np

from workbench.utils.jit import njit


@njit(nogil=True)
def warp_affine(image: np.ndarray, to_source: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Return an affine warp of `image` with `size` (columns, rows), by bilinear interpolation.

    The matrix `to_source` maps output pixels to pixels of `image`. Border pixels are replicated.
    """
    result = np.empty((size[1], size[0]), np.uint8)
    last_row = len(image) - 1
    last_column = image.shape[1] - 1
    # Offsets are in 1/1024 pixel. Adding 16 and dropping five bits rounds a sum to 1/32 pixel.
    column_offsets = np.empty((2, size[0]), np.int64)
    for axis in range(2):
        for u in range(size[0]):
            column_offsets[axis, u] = np.rint(1024 * to_source[axis, 0] * u)
    for v in range(size[1]):
        row_x = np.int64(np.rint(1024 * (to_source[0, 1] * v + to_source[0, 2]))) + 16
        row_y = np.int64(np.rint(1024 * (to_source[1, 1] * v + to_source[1, 2]))) + 16
        for u in range(size[0]):
            x = min(max((column_offsets[0, u] + row_x) >> 5, 0), last_column << 5)
            y = min(max((column_offsets[1, u] + row_y) >> 5, 0), last_row << 5)
            left = np.uint64(x >> 5)
            right = np.uint64((x + 31) >> 5)
            top = np.uint64(y >> 5)
            bottom = np.uint64((y + 31) >> 5)
            x_fraction = x & 31
            y_fraction = y & 31
            upper = (32 - x_fraction) * image[top, left] + x_fraction * image[top, right]
            lower = (32 - x_fraction) * image[bottom, left] + x_fraction * image[bottom, right]
            result[v, u] = ((32 - y_fraction) * upper + y_fraction * lower + 512) >> 10
    return result


@njit(nogil=True)
def _reflect_index(index: int, length: int) -> int:
    return abs(length - 1 - abs(length - 1 - abs(index))) % length


@njit(nogil=True)
def _halve_region(image: np.ndarray, left: int, top: int, columns: int, rows: int) -> np.ndarray:
    """Apply a binomial filter to a region of `image` and decimate it by 2, like `cv2.pyrDown`."""
    result = np.empty(((rows + 1) // 2, (columns + 1) // 2), np.uint8)
    line = np.empty(columns + 4, np.uint16)  # one vertically filtered row, with a border of 2
    for v in range(len(result)):
        row_0 = image[top + _reflect_index(2 * v - 2, rows), left:]
        row_1 = image[top + _reflect_index(2 * v - 1, rows), left:]
        row_2 = image[top + 2 * v, left:]
        row_3 = image[top + _reflect_index(2 * v + 1, rows), left:]
        row_4 = image[top + _reflect_index(2 * v + 2, rows), left:]
        for x in range(columns):
            line[x + 2] = row_0[x] + 4 * (row_1[x] + row_3[x]) + 6 * row_2[x] + row_4[x]
        for x in (-2, -1, columns, columns + 1):
            line[x + 2] = line[2 + _reflect_index(x, columns)]
        for u in range(result.shape[1]):
            x = 2 * u
            total = line[x] + 4 * (line[x + 1] + line[x + 3]) + 6 * line[x + 2] + line[x + 4]
            result[v, u] = np.uint16(total + 128) >> 8
    return result


@njit(nogil=True)
def _find_source_bounds(
    image: np.ndarray, to_source: np.ndarray, size: tuple[int, ...]
) -> tuple[int, int, int, int]:
    """Return the (left, top, right, bottom) of the region that a warp reads, with a margin.

    If the warp lies entirely outside `image`, the region is the whole image.
    """
    rows, columns = image.shape
    left, top, right, bottom = columns, rows, 0, 0
    for u in (-2, size[0] + 2):
        for v in (-2, size[1] + 2):
            x = int(to_source[0, 0] * u + to_source[0, 1] * v + to_source[0, 2])
            y = int(to_source[1, 0] * u + to_source[1, 1] * v + to_source[1, 2])
            x = min(max(x, 0), columns)
            y = min(max(y, 0), rows)
            left = min(left, x)
            top = min(top, y)
            right = max(right, x)
            bottom = max(bottom, y)
    if left == right or top == bottom:
        return 0, 0, columns, rows
    return left, top, right, bottom


@njit(nogil=True)
def warp_antialiased(image: np.ndarray, to_source: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Apply `warp_affine`, after low-pass filtering if it downscales `image` by 2 or more."""
    left, top, right, bottom = _find_source_bounds(image, to_source, size)
    scale = np.hypot(to_source[0, 0], to_source[1, 0])
    to_source = to_source.copy()
    while scale >= 2:
        image = _halve_region(image, left=left, top=top, columns=right - left, rows=bottom - top)
        scale /= 2
        to_source[0, 2] -= left
        to_source[1, 2] -= top
        for row in range(2):
            for column in range(3):
                to_source[row, column] /= 2
        left, top, right, bottom = 0, 0, image.shape[1], len(image)
    return warp_affine(image, to_source, size)


@njit(nogil=True)
def _downscale_rows(image: np.ndarray, factor: float) -> np.ndarray:
    """Average each run of `factor` rows, which may be fractional, and transpose the result."""
    result = np.zeros((round(len(image) / factor), image.shape[1]), np.float32)
    for v in range(len(result)):
        start = v * factor
        stop = min((v + 1) * factor, len(image))
        for y in range(int(start), int(np.ceil(stop))):
            weight = np.float32((min(y + 1, stop) - max(y, start)) / (stop - start))
            for x in range(image.shape[1]):
                result[v, x] += weight * image[y, x]
    return result.T.copy()


@njit(nogil=True)
def downscale(image: np.ndarray, factor: float) -> np.ndarray:
    """Downscale a float32 `image` by `factor`, by area averaging."""
    return _downscale_rows(_downscale_rows(image, factor), factor)
