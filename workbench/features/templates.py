"""Face localisation by template matching: Sanderson & Paliwal, section 6.2."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from workbench.features._kernels.correlation import find_multiscale_peaks
from workbench.features.face.alignment import (
    CANONICAL_EYES,
    Window,
    align,
    make_face_to_image_matrix,
    standardise,
    transform_points,
)
from workbench.features.face.detection import Face, find_eyes
from workbench.features.pca import fit_pca

AnnotatedImage = tuple[np.ndarray, np.ndarray]
"""A greyscale image and the (2, 2) eye positions of the face in it."""

_PROTOTYPE_SIZE = 20
_MAX_PEAKS_PER_SCALE = 3


@cache
def get_template_window(size: int) -> Window:
    """Return the window of a square template of `size` pixels: the eyebrows to below the mouth."""
    return Window(rows=size, columns=size, width=2.3, centre=(0.0, 0.4))


@dataclass(frozen=True, eq=False)
class TemplateLocator:
    """A locator whose confidence is the highest correlation with a prototype minus `threshold`."""

    prototypes: np.ndarray
    """Aligned faces, as float32 of shape (n, size, size)."""
    threshold: float = 0.45

    def __call__(self, image: np.ndarray, near: Face | None = None) -> Face | None:
        face = match_locally(image, self.prototypes, near.eyes) if near else None
        if face is None or face.confidence <= self.threshold:
            coarse_face = match_globally(image, self.prototypes, count=1)[0]
            face = match_locally(image, self.prototypes, coarse_face.eyes)
        return Face(find_eyes(image, face.eyes), face.confidence - self.threshold)


def fit_templates(annotated_images: Sequence[AnnotatedImage], *, count: int = 3) -> TemplateLocator:
    """Fit prototypes as the means of `count` groups of faces, sorted by their first eigenface.

    The prototypes are high-pass filtered, since their low frequencies match any bright region
    between dark ones.
    """
    window = get_template_window(_PROTOTYPE_SIZE)
    crops = np.stack([align(image, eyes, window) for image, eyes in annotated_images])
    vectors = standardise(crops)
    projections = fit_pca(vectors, components=1).project(vectors)[:, 0]
    sorted_crops = crops[np.argsort(projections, kind="stable")]
    groups = np.array_split(sorted_crops, min(count, len(crops)))
    means = [group.mean(axis=0, dtype=np.float32) for group in groups]
    return TemplateLocator(np.stack([mean - cv2.GaussianBlur(mean, (0, 0), 1.5) for mean in means]))


def match_globally(image: np.ndarray, templates: np.ndarray, *, count: int) -> list[Face]:
    """Return the `count` best matches in the whole `image`, best first.

    Face sizes range from the image's shorter side to a seventh of it.
    """
    rows, columns = image.shape
    shorter_side = min(rows, columns)
    # These eyes define coordinates with the image's centre as origin and its shorter side as unit.
    reference_eyes = CANONICAL_EYES * shorter_side + ((columns - 1) / 2, (rows - 1) / 2)
    pixels_per_unit = 7 * templates.shape[1]
    search_rows, search_columns = (
        round(pixels_per_unit * min(length / shorter_side + 0.2, 4)) for length in image.shape
    )
    search_window = Window(
        search_rows, search_columns, width=search_columns / pixels_per_unit, centre=(0.0, 0.0)
    )
    scales = 1.16 ** np.arange(15)
    return _match_templates(
        image, templates, eyes=reference_eyes, window=search_window, scales=scales, count=count
    )


def match_locally(image: np.ndarray, templates: np.ndarray, eyes: np.ndarray) -> Face:
    """Return the best match within 20% of a face's width, and 15% of its scale, of `eyes`."""
    template_window = get_template_window(templates.shape[1])
    size = 3 * template_window.rows
    search_window = Window(
        size, size, width=1.5 * template_window.width, centre=template_window.centre
    )
    scales = 2 * 1.07 ** np.arange(-2, 3)
    matches = _match_templates(
        image, templates, eyes=eyes, window=search_window, scales=scales, count=1
    )
    return matches[0]


def _match_templates(
    image: np.ndarray,
    templates: np.ndarray,
    *,
    eyes: np.ndarray,
    window: Window,
    scales: np.ndarray,
    count: int,
) -> list[Face]:
    """Return the `count` highest correlation peaks in `window`, over `scales` of the templates.

    Downscaling the cropped window is equivalent to upscaling the templates.
    """
    crop = align(image, eyes, window)
    peaks = find_multiscale_peaks(crop, templates, scales, count=min(count, _MAX_PEAKS_PER_SCALE))
    template_eyes = get_template_window(templates.shape[1]).eyes
    crop_to_image = make_face_to_image_matrix(eyes) @ window.to_face_matrix
    faces = []
    for correlation, scale, x, y in sorted(peaks, reverse=True)[:count]:
        crop_eyes = (template_eyes + np.array([x, y]) + 0.5) * scale - 0.5
        faces.append(Face(transform_points(crop_eyes, crop_to_image), correlation))
    return faces
