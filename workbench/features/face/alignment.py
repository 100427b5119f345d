"""Geometric normalisation of a face from its eyes (Sanderson & Paliwal, section 6.2).

Images are greyscale uint8 of shape (rows, columns). Points are (x, y) in pixels. `eyes` has shape
(2, 2), with the eye on the image's left first. *Face coordinates* have their origin midway between
the eyes, x along the eye line, y down the face, and the inter-eye distance as their unit.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from workbench.errors import WorkbenchError
from workbench.features._kernels.warp import warp_antialiased
from workbench.utils.array_checks import check_array

CANONICAL_EYES = np.array([[-0.5, 0.0], [0.5, 0.0]])
"""The eye positions in face coordinates."""


@dataclass(frozen=True)
class Window:
    """A rectangular region of the face, and the resolution at which it is cropped.

    Parameters
    ----------
    rows, columns : int
        The size of the crop in pixels.
    width : float
        The width in inter-eye distances. Pixels are square, so it also determines the height.
    centre : (float, float)
        The centre in inter-eye distances from the eyes' midpoint: along the eye line, then down.
    """

    rows: int
    columns: int
    width: float = 2.0
    centre: tuple[float, float] = (0.0, 0.25)

    @cached_property
    def to_face_matrix(self) -> np.ndarray:
        """The (3, 3) matrix from the window's pixels to face coordinates."""
        pixel_size = self.width / self.columns
        left = self.centre[0] - pixel_size * (self.columns - 1) / 2
        top = self.centre[1] - pixel_size * (self.rows - 1) / 2
        return np.array([[pixel_size, 0, left], [0, pixel_size, top], [0, 0, 1]])

    @cached_property
    def eyes(self) -> np.ndarray:
        """The (2, 2) eye positions in the window's pixels."""
        return transform_points(CANONICAL_EYES, np.linalg.inv(self.to_face_matrix))


EYES_AND_NOSE = Window(rows=56, columns=64, width=1.8, centre=(0.0, 0.15))
"""The window of Sanderson & Paliwal."""
WHOLE_FACE = Window(rows=40, columns=40, width=2.2, centre=(0.0, 0.45))
"""The window of Hazen et al., from the eyebrows to below the mouth."""
FOREHEAD_TO_CHIN = Window(rows=64, columns=56, width=2.2, centre=(0.0, 0.35))
"""A window from neither paper. It excludes the hair, which changes between sessions."""


def make_face_to_image_matrix(eyes: np.ndarray) -> np.ndarray:
    """Return the (3, 3) similarity transform from face coordinates to an image's pixels."""
    (left_x, left_y), (right_x, right_y) = np.asarray(eyes).tolist()
    dx = right_x - left_x
    dy = right_y - left_y
    return np.array([[dx, -dy, left_x + dx / 2], [dy, dx, left_y + dy / 2], [0, 0, 1]])


def transform_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply the (3, 3) affine `matrix` to `points` of shape (..., 2)."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def check_greyscale_image(image: np.ndarray) -> None:
    """Raise a `WorkbenchError` unless `image` is a non-empty 2-D uint8 array."""
    if not isinstance(image, np.ndarray):
        raise WorkbenchError(f"image must be a greyscale uint8 array, got {type(image).__name__}")
    if image.ndim != 2 or image.dtype != np.uint8 or not image.size:
        raise WorkbenchError(
            "image must be a non-empty greyscale uint8 array of shape (rows, columns), "
            f"got {image.dtype} of shape {image.shape}"
        )


def align(image: np.ndarray, eyes: np.ndarray, window: Window = EYES_AND_NOSE) -> np.ndarray:
    """Crop a face, normalised for rotation and scale: Sanderson & Paliwal, section 6.2.

    A large face is low-pass filtered first. Border pixels are replicated outside the image.

    Parameters
    ----------
    image : uint8 ndarray of shape (rows, columns)
        A greyscale image.
    eyes : ndarray of shape (2, 2)
        Each eye's (x, y) in pixels, with the eye on the image's left first.
    window : Window
        The region to crop. The default is the paper's 56 x 64 pixels of eyes and nose.

    Returns
    -------
    uint8 ndarray of shape (window.rows, window.columns)

    Examples
    --------
    >>> image = wb.load_corpus("demo")[0].frames(limit=1).images[0]
    >>> wb.features.align(image, wb.features.locate(image).eyes).shape
    (56, 64)
    """
    if np.ndim(image) == 3:
        return np.dstack([align(channel, eyes, window) for channel in image.transpose(2, 0, 1)])
    check_greyscale_image(image)
    if np.shape(eyes) != (2, 2):
        raise WorkbenchError(f"eyes must have shape (2, 2), got {np.shape(eyes)}")
    window_to_image = make_face_to_image_matrix(eyes) @ window.to_face_matrix
    if not math.isfinite(window_to_image[0, 2] + window_to_image[1, 2]):
        raise WorkbenchError(f"eyes must be finite, got {np.asarray(eyes).tolist()}")
    size = (window.columns, window.rows)
    return warp_antialiased(np.ascontiguousarray(image), window_to_image, size)


def equalise(images: np.ndarray) -> np.ndarray:
    """Apply histogram equalisation to each image.

    Parameters
    ----------
    images : uint8 ndarray of shape (n, rows, columns)
        Greyscale images.

    Returns
    -------
    uint8 ndarray of shape (n, rows, columns)
    """
    images = check_array("images", images, ("n", "rows", "columns"))
    check_greyscale_image(images[0])
    return np.stack([cv2.equalizeHist(image) for image in images])


def standardise(images: np.ndarray) -> np.ndarray:
    """Flatten images to vectors of zero mean and unit length, removing brightness and contrast.

    Parameters
    ----------
    images : ndarray of shape (..., rows, columns)
        Greyscale images.

    Returns
    -------
    float32 ndarray of shape (..., pixels)
        Zeros for a constant image.
    """
    images = check_array("images", images, (..., "rows", "columns"))
    vectors = images.reshape(*images.shape[:-2], -1).astype(np.float32)
    vectors -= vectors.mean(axis=-1, keepdims=True)
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    vectors /= np.maximum(norms, 1e-3)[..., None]
    return vectors
