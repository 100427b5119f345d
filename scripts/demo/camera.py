"""Video rendering of a drawn face: pose, lighting, background and the "synthetic" label."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from . import faces
from .lips import Articulation

WIDTH = 160
HEIGHT = 192
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
POSE_MEAN = np.array([80, 82, 37, 0, 0, 0])  # x, y, eye distance (pixels), roll (rad), yaw, pitch
SESSION_POSE_RANGE = np.array([7, 7, 3.5, 0.07, 0.035, 0.02])
CLIP_POSE_RANGE = np.array([2, 2, 1, 0.03, 0.05, 0.03])
HEAD_MOTION_SCALE = np.array([7, 7, 1.4, 0.07, 0.2, 0.12])


@dataclass(frozen=True)
class Scene:
    """The background, lighting and mean pose of one session."""

    background: np.ndarray  # (HEIGHT, WIDTH, 3)
    colour_gains: np.ndarray  # (3,): the exposure of red, green and blue
    light_gradient: np.ndarray  # (2,): the change in brightness along x and y
    pose: np.ndarray  # the same layout as POSE_MEAN


def generate_scene(rng: Generator) -> Scene:
    background = rng.uniform(0.4, 0.75) + rng.normal(0, 0.05, 3) + rng.normal(0, 0.05, (3, 3, 1))
    return Scene(
        background=cv2.resize(background.astype(np.float32), (WIDTH, HEIGHT)),
        colour_gains=rng.uniform(0.88, 1.0) + rng.normal(0, 0.02, 3),
        light_gradient=rng.uniform(-1, 1, 2) * [0.09, 0.05],
        pose=POSE_MEAN + SESSION_POSE_RANGE * rng.uniform(-1, 1, 6),
    )


def render_frames(
    *,
    face: faces.Face,
    appearance: faces.Appearance,
    articulation: Articulation,
    scene: Scene,
    mouth_shapes: np.ndarray,
    rng: Generator,
) -> Iterator[np.ndarray]:
    """Yield one RGB frame of shape (HEIGHT, WIDTH, 3) for each row of `mouth_shapes`."""
    frame_count = len(mouth_shapes)
    head_motion = gaussian_filter1d(rng.normal(size=(frame_count, 6)), 10, axis=0, mode="wrap")
    poses = scene.pose + CLIP_POSE_RANGE * rng.uniform(-1, 1, 6) + HEAD_MOTION_SCALE * head_motion
    blink_index = rng.integers(2 * frame_count)  # half of the clips contain a blink
    gaze = rng.normal(0, 0.012)
    gradient_x, gradient_y = (scene.light_gradient + rng.normal(0, [0.06, 0.04])).tolist()
    colour_gains = (scene.colour_gains * rng.lognormal(0, 0.05)).astype(np.float32)
    appearance = faces.perturb_appearance(appearance, rng)
    head = faces.draw_head(face, appearance)
    canvas = head.copy()
    for index, (pose, mouth_shape) in enumerate(zip(poses, mouth_shapes, strict=True)):
        gap, width = mouth_shape.tolist()
        for region in (faces.EYE_REGION, faces.MOUTH_REGION):
            canvas[region] = head[region]
        openness = min(0.1 + 0.5 * abs(index - blink_index), 1)
        faces.draw_eyes(canvas, face, openness=openness, gaze=gaze)
        faces.draw_lips(
            canvas, face, appearance=appearance, articulation=articulation, gap=gap, width=width
        )
        x, y = _compute_face_coordinates(pose, jaw_drop=0.5 * gap, mouth_y=face.mouth_y)
        warped = cv2.remap(
            canvas,
            (x - faces.GRID_X[0, 0]) * faces.PIXELS_PER_UNIT,
            (y - faces.GRID_Y[0, 0]) * faces.PIXELS_PER_UNIT,
            interpolation=cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        illumination = 1 + gradient_x * np.tanh(2 * x) + gradient_y * np.tanh(y - 0.4)
        image = warped[..., :3] * illumination[..., None] + (1 - warped[..., 3:]) * scene.background
        frame = cv2.convertScaleAbs(image * colour_gains, alpha=255)
        _draw_label(frame)
        yield frame


def _compute_face_coordinates(
    pose: np.ndarray, *, jaw_drop: float, mouth_y: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y in the face drawing of each pixel of the frame."""
    column, row, eye_distance, roll, yaw, pitch = pose.tolist()
    offset_x = (COLUMNS - column) / eye_distance
    offset_y = (ROWS - row) / eye_distance
    cos_roll = float(np.cos(roll))
    sin_roll = float(np.sin(roll))
    x = cos_roll * offset_x + sin_roll * offset_y
    y = cos_roll * offset_y - sin_roll * offset_x
    # Under yaw and pitch, the points nearest to the camera are displaced most.
    depth = np.exp(-(x**2) - 0.4 * (y - 0.5) ** 2) + np.exp(-12 * x**2 - 6 * (y - 0.55) ** 2)
    jaw_mask = np.exp(-(x**2) - 5 * (y - mouth_y - 0.75) ** 2)
    return x - yaw * depth, y - pitch * depth - jaw_drop * jaw_mask


def _draw_label(frame: np.ndarray) -> None:
    frame[-12:, :52] = 30
    cv2.putText(
        frame,
        "synthetic",
        org=(2, HEIGHT - 4),
        fontFace=cv2.FONT_HERSHEY_SIMPLEX,
        fontScale=0.33,
        color=(255, 255, 255),
        thickness=1,
        lineType=cv2.LINE_AA,
    )
