"""Register a face in one frame to another, by inverse-compositional Lucas-Kanade alignment."""

import cv2
import numpy as np

from workbench.features.face.alignment import (
    CANONICAL_EYES,
    Window,
    align,
    make_face_to_image_matrix,
    standardise,
    transform_points,
)

# The region from the eyebrows to the nose, which speech does not deform.
_RIGID_WINDOW = Window(rows=24, columns=40, width=2.0, centre=(0.0, 0.1))
_MAX_ITERATIONS = 8
_MAX_STEP = 0.3  # in inter-eye distances
_CONVERGENCE_TOLERANCE = 0.005  # in inter-eye distances
_MIN_CORRELATION = 0.8  # between two registered frames of the same face


def _extract_rigid_vector(frame: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    return standardise(cv2.GaussianBlur(align(frame, eyes, _RIGID_WINDOW), (3, 3), 0))


class ReferenceFace:
    """The face in one frame, to which other frames are registered."""

    def __init__(self, frame: np.ndarray, eyes: np.ndarray) -> None:
        self.pixels = _extract_rigid_vector(frame, eyes)
        shape = (_RIGID_WINDOW.rows, _RIGID_WINDOW.columns)
        rows, columns = np.indices(shape).reshape(2, -1)
        x, y = transform_points(np.stack([columns, rows], axis=1), _RIGID_WINDOW.to_face_matrix).T
        pixel_size = _RIGID_WINDOW.width / _RIGID_WINDOW.columns
        gradients = np.gradient(self.pixels.reshape(shape), pixel_size)
        dy, dx = (gradient.ravel() for gradient in gradients)

        # The derivatives of the pixels with respect to each eye's x and y.
        motion_derivatives = []
        for parallel, perpendicular in ((0.5 - x, -y), (0.5 + x, y)):
            motion_derivatives.append(dx * parallel + dy * perpendicular)
            motion_derivatives.append(dy * parallel - dx * perpendicular)
        # Those with respect to contrast, brightness and a linear illumination gradient.
        lighting_derivatives = [self.pixels, np.ones_like(x), x, y]
        jacobian = np.stack([*motion_derivatives, *lighting_derivatives])
        pseudoinverse = np.linalg.pinv(jacobian @ jacobian.T) @ jacobian
        self.update_matrix = pseudoinverse[: len(motion_derivatives)]

    def register(self, frame: np.ndarray, initial_eyes: np.ndarray) -> np.ndarray | None:
        """Return the eyes near `initial_eyes` that best align `frame`, or None if none match."""
        eyes = initial_eyes
        for _ in range(_MAX_ITERATIONS):
            pixels = _extract_rigid_vector(frame, eyes)
            step = (self.update_matrix @ pixels).reshape(2, 2)
            step_size = np.abs(step).max()
            if step_size > _MAX_STEP:
                return None
            eyes = transform_points(CANONICAL_EYES - step, make_face_to_image_matrix(eyes))
            if step_size < _CONVERGENCE_TOLERANCE:
                break
        return eyes if pixels @ self.pixels > _MIN_CORRELATION else None
