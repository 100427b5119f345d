"""The mouth region and its DCT, the input of eigenlip features: Hazen et al., section 4."""

from collections.abc import Sequence

import cv2
import numpy as np
lazy from scipy.fft import dctn, idctn

from workbench.features.face.alignment import Window, align, standardise, transform_points

MOUTH_SHAPE = (32, 48)
DCT_SHAPE = (16, 24)
"""The numbers of vertical and horizontal frequencies retained: twice the paper's largest PCA."""

_LOWER_FACE_WINDOW = Window(rows=44, columns=56, width=1.4, centre=(0.0, 1.12))


def find_mouth(image: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """Return the centre (x, y) of the dark horizontal line below the nose, in face coordinates."""
    crop = align(image, eyes, _LOWER_FACE_WINDOW).astype(np.float32)
    surround = cv2.GaussianBlur(crop, (0, 0), sigmaX=7, sigmaY=5)
    line_response = surround - cv2.GaussianBlur(crop, (0, 0), sigmaX=7, sigmaY=1)
    y, x = np.ogrid[-1 : 1 : crop.shape[0] * 1j, -1 : 1 : crop.shape[1] * 1j]
    position_prior = np.exp(-((y / 0.55) ** 2) - (x / 0.35) ** 2)
    scores = np.maximum(line_response, 1e-3) * position_prior
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    return transform_points(np.array([column, row]), _LOWER_FACE_WINDOW.to_face_matrix)


def extract_mouth_regions(frames: Sequence[np.ndarray], eyes: np.ndarray) -> np.ndarray:
    """Return each frame's mouth region as uint8 (n, 32, 48), given tracked `eyes` (n, 2, 2).

    The region is fixed in face coordinates for the whole clip, so only the lips move within it.
    """
    sampled_indices = range(0, len(frames), max(len(frames) // 12, 1))
    x, y = np.median([find_mouth(frames[i], eyes[i]) for i in sampled_indices], axis=0)
    window = Window(*MOUTH_SHAPE, width=1.3, centre=(x, y))
    return np.stack(
        [align(image, frame_eyes, window) for image, frame_eyes in zip(frames, eyes, strict=True)]
    )


def compute_dct(regions: np.ndarray) -> np.ndarray:
    """Return the (n, 384) lowest orthonormal 2-D DCT coefficients of the standardised `regions`."""
    images = standardise(regions).reshape(regions.shape)
    coefficients = dctn(images, axes=(1, 2), norm="ortho")[:, : DCT_SHAPE[0], : DCT_SHAPE[1]]
    return coefficients.reshape(len(regions), -1)


def compute_inverse_dct(coefficients: np.ndarray) -> np.ndarray:
    """Reconstruct images of shape (n, 32, 48) from `coefficients` of shape (n, 384)."""
    return idctn(coefficients.reshape(-1, *DCT_SHAPE), s=MOUTH_SHAPE, axes=(1, 2), norm="ortho")
