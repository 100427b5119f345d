"""Histograms of oriented gradients (HOG), which are robust to lighting and to small shifts."""

import cv2
import numpy as np

from workbench.utils.arrays import l2_normalise

ORIENTATION_COUNT = 12
_SMOOTHING_SIGMA_PIXELS = 0.7


def compute_orientation_maps(image: np.ndarray) -> np.ndarray:
    """Return each pixel's gradient, split between its two nearest bins, as (rows, columns, 12).

    The weight is the square root of the magnitude, so that strong edges do not mask skin texture.
    """
    smoothed = cv2.GaussianBlur(image.astype(np.float32), (0, 0), _SMOOTHING_SIGMA_PIXELS)
    x_gradients = cv2.Sobel(smoothed, ddepth=-1, dx=1, dy=0, ksize=1)
    y_gradients = cv2.Sobel(smoothed, ddepth=-1, dx=0, dy=1, ksize=1)
    magnitudes, angles = cv2.cartToPolar(x_gradients, y_gradients)
    weights = np.sqrt(magnitudes.ravel())
    fractional_bins = angles.ravel() * np.float32(ORIENTATION_COUNT / (2 * np.pi))
    lower_bins = fractional_bins.astype(int)
    upper_weights = weights * (fractional_bins - lower_bins)

    pixel_indices = np.arange(image.size)
    maps = np.zeros((image.size, ORIENTATION_COUNT), np.float32)
    maps[pixel_indices, (lower_bins + 1) % ORIENTATION_COUNT] = upper_weights
    maps[pixel_indices, lower_bins % ORIENTATION_COUNT] = np.maximum(weights - upper_weights, 0)
    return maps.reshape(*image.shape, -1)


def make_pooling_weights(shape: tuple[int, int], centres: np.ndarray, sigma: float) -> np.ndarray:
    """Return (cells, pixels) Gaussian weights around (cells, 2) `centres`, as (x, y) in pixels."""
    rows, columns = shape
    x_weights = np.exp(-0.5 * ((np.arange(columns) - centres[:, :1]) / sigma) ** 2)
    y_weights = np.exp(-0.5 * ((np.arange(rows) - centres[:, 1:]) / sigma) ** 2)
    weights = (y_weights[:, :, None] * x_weights[:, None]).reshape(len(centres), -1)
    weights[weights < 1e-6] = 0  # multiplying denormal numbers is very slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def make_grid_pooling_weights(shape: tuple[int, int], cell_size: int) -> np.ndarray:
    """Return the pooling weights of square cells of `cell_size` pixels, in row-major order."""
    rows, columns = shape
    x = np.arange((cell_size - 1) / 2, columns, cell_size)
    y = np.arange((cell_size - 1) / 2, rows, cell_size)
    centres = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    return make_pooling_weights(shape, centres, sigma=cell_size / 2)


def compute_descriptor(
    image: np.ndarray, weights: np.ndarray, *, block_count: int = 1
) -> np.ndarray:
    """Return the square roots of the pooled histograms, as `block_count` L2-normalised rows.

    Each row holds a block of consecutive cells of `weights`. A constant block gives zeros.
    """
    histograms = weights @ compute_orientation_maps(image).reshape(image.size, -1)
    return l2_normalise(np.sqrt(histograms).reshape(block_count, -1))
