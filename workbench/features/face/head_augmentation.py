"""Synthetic variations of aligned head images, for training the component detector."""

import cv2
import numpy as np

from workbench.features._kernels.warp import warp_affine
from workbench.features.face.alignment import (
    CANONICAL_EYES,
    Window,
    make_face_to_image_matrix,
    transform_points,
)

HEAD_WINDOW = Window(rows=160, columns=160, width=5.0, centre=(0.0, 0.4))
"""The window to which every `head` argument is aligned."""

# Each is (left, top, right, bottom) in face coordinates.
_OCCLUSION_BOXES = (
    (-2, -0.5, 2, 0.3),  # eyes and eyebrows
    (-2, -0.3, 2, 0.3),  # eyes
    (-2, 0.55, 2, 2),  # lower face
    (-2, -1, 0, 2),  # left half
    (0, -1, 2, 2),  # right half
)


def jitter_eyes(rng: np.random.Generator, *, shift_std: float, eye_std: float) -> np.ndarray:
    """Return the eyes of `HEAD_WINDOW` with Gaussian noise, in inter-eye distances.

    `shift_std` applies to a shift of both eyes, and `eye_std` to each eye independently.
    """
    eyes = CANONICAL_EYES + rng.normal(0, shift_std, 2) + rng.normal(0, eye_std, (2, 2))
    return transform_points(eyes, make_face_to_image_matrix(HEAD_WINDOW.eyes))


def mirror_and_stretch(head: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mirror `head` and scale it vertically, to add variety to a small training set."""
    stretch = rng.uniform(0.85, 1.15)
    eye_y = HEAD_WINDOW.eyes[0, 1]
    matrix = np.array([[-1, 0, HEAD_WINDOW.columns - 1], [0, stretch, (1 - stretch) * eye_y]])
    return warp_affine(head, cv2.invertAffineTransform(matrix), head.shape)


def simulate_yaw(head: np.ndarray, degrees: float) -> np.ndarray:
    """Rotate `head` about its vertical axis, as a cylinder 2.5 inter-eye distances wide."""
    radius = 1.25 * HEAD_WINDOW.columns / HEAD_WINDOW.width
    centre_x = (HEAD_WINDOW.columns - 1) / 2
    x = np.arange(HEAD_WINDOW.columns, dtype=np.float32)
    angles = np.arcsin(np.clip((x - centre_x) / radius, -1, 1)) - np.radians(degrees)
    source_x = centre_x + radius * np.sin(angles.clip(-np.pi / 2, np.pi / 2))
    source_x = np.where(np.abs(x - centre_x) < radius, source_x, x).astype(np.float32)
    # Interpolate in 1/32 pixel, as `warp_affine` does.
    left, fraction = np.divmod(np.rint(32 * source_x).astype(np.int16), 32)
    right = np.minimum(left + 1, HEAD_WINDOW.columns - 1)
    interpolated = head[:, left] * (32 - fraction) + head[:, right] * fraction
    return ((interpolated + 16) >> 5).astype(np.uint8)


def _occlude_box(head: np.ndarray, box: tuple[float, ...], rng: np.random.Generator) -> np.ndarray:
    """Return a copy of `head` in which a random texture replaces approximately `box`."""
    corners = np.reshape(box, (2, 2)) + rng.normal(0, 0.05, (2, 2))
    (left, top), (right, bottom) = transform_points(
        corners, make_face_to_image_matrix(HEAD_WINDOW.eyes)
    ).astype(int)

    noise_mean = rng.uniform(20, 235)
    noise_std = rng.uniform(0, 30)
    noise_size = rng.integers(4, 40)
    noise = rng.normal(noise_mean, noise_std, (noise_size, noise_size))
    texture = cv2.resize(noise, head.shape).clip(0, 255)
    if rng.random() < 0.5:  # skin, hair and cloth have edges, which smooth noise lacks
        rotated_head = np.rot90(head, int(rng.integers(4)))
        texture = np.roll(rotated_head, rng.integers(40, 120, 2), axis=(0, 1))

    occluded_head = head.copy()
    occluded_head[top:bottom, left:right] = texture[top:bottom, left:right]
    return occluded_head


def make_negative_example(head: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `head` with a large yaw, with an occlusion, or upside down, at random."""
    variant = rng.integers(len(_OCCLUSION_BOXES) + 2)
    if variant == 0:
        return simulate_yaw(head, rng.choice([-1, 1]) * rng.uniform(40, 60))
    if variant <= len(_OCCLUSION_BOXES):
        return _occlude_box(head, _OCCLUSION_BOXES[variant - 1], rng)
    return cv2.flip(head, 0)
