"""Procedural face drawing.

Lengths are in units of the eye distance. The origin is midway between the eyes, and y points down.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from .lips import Articulation

PIXELS_PER_UNIT = 48
GRID_Y, GRID_X = np.mgrid[-110:190, -130:131].astype(np.float32) / PIXELS_PER_UNIT
ABS_X = np.abs(GRID_X)  # mirrors a feature to both sides of the face
EYE_REGION = np.s_[95:125, 85:176]
MOUTH_REGION = np.s_[140:195, 95:166]

LIGHT_SKIN = np.array([0.93, 0.77, 0.67])
DARK_SKIN = np.array([0.56, 0.39, 0.29])
HAIR_COLOURS = np.array(
    [[0.08, 0.07, 0.07], [0.2, 0.13, 0.09], [0.36, 0.19, 0.1], [0.42, 0.33, 0.2]]
)
IRIS_COLOURS = np.array([[0.2, 0.12, 0.07], [0.3, 0.2, 0.1], [0.2, 0.29, 0.36], [0.2, 0.27, 0.17]])
BLACK = np.array([0.05, 0.04, 0.04])
WHITE = np.array([0.88, 0.86, 0.83])


@dataclass(frozen=True)
class Face:
    """The constant facial parameters of a subject. Widths and heights are half-extents."""

    skin_colour: np.ndarray
    hair_colour: np.ndarray
    iris_colour: np.ndarray
    lip_colour: np.ndarray
    complexion: np.ndarray  # smooth shading of the skin, the size of the canvas
    width: float
    chin_y: float
    jaw_taper: float
    hair_length: float
    eye_width: float
    eye_height: float
    eye_slant: float
    socket_depth: float
    brow_y: float
    brow_height: float
    brow_arch: float
    brow_slant: float
    nose_y: float
    nose_width: float
    mouth_y: float
    mouth_width: float
    lip_height: float
    beard: float


@dataclass(frozen=True)
class Appearance:
    """The facial parameters that vary between sessions."""

    shirt_colour: np.ndarray
    fringe_y: float
    parting: float
    hair_volume: float
    brow_lift: float
    smile: float
    stubble: float


def generate_face(sex: str, rng: Generator) -> Face:
    is_female = sex == "f"
    skin = LIGHT_SKIN + rng.uniform() * (DARK_SKIN - LIGHT_SKIN)
    skin_texture = cv2.resize(
        rng.normal(size=(20, 18)), GRID_X.shape[::-1], interpolation=cv2.INTER_CUBIC
    )
    nose_y = rng.uniform(0.58, 0.74)
    return Face(
        skin_colour=skin,
        hair_colour=rng.choice(HAIR_COLOURS) * skin[0],
        iris_colour=rng.choice(IRIS_COLOURS),
        lip_colour=skin * [0.82, 0.56, 0.6] * rng.uniform(0.85, 1.08),
        complexion=1 + 0.025 * (skin_texture + skin_texture[:, ::-1]),
        width=rng.uniform(1.02, 1.16) + (0 if is_female else 0.05),
        chin_y=nose_y + rng.uniform(1.02, 1.2),
        jaw_taper=rng.uniform(0.05, 0.2) if is_female else rng.uniform(-0.08, 0.1),
        hair_length=rng.uniform(1.0, 2.2) if is_female else rng.uniform(0.0, 0.3),
        eye_width=rng.uniform(0.2, 0.25),
        eye_height=rng.uniform(0.08, 0.105),
        eye_slant=rng.uniform(-0.12, 0.06),
        socket_depth=rng.uniform(0.24, 0.36),
        brow_y=rng.uniform(-0.36, -0.25),
        brow_height=rng.uniform(0.03, 0.05) + (0 if is_female else 0.018),
        brow_arch=rng.uniform(0.3, 1.2),
        brow_slant=rng.uniform(-0.15, 0.1),
        nose_y=nose_y,
        nose_width=rng.uniform(0.2, 0.31),
        mouth_y=nose_y + rng.uniform(0.34, 0.45),
        mouth_width=rng.uniform(0.34, 0.47),
        lip_height=rng.uniform(0.065, 0.11) + (0.015 if is_female else 0),
        beard=0 if is_female else rng.uniform(0.05, 0.3),
    )


def generate_appearance(rng: Generator) -> Appearance:
    return Appearance(
        shirt_colour=rng.uniform(0.15, 0.6, 3),
        fringe_y=rng.uniform(-1.05, -0.75),
        parting=rng.uniform(-0.5, 0.5),
        hair_volume=rng.uniform(0.08, 0.22),
        brow_lift=rng.normal(0, 0.008),
        smile=rng.uniform(-0.02, 0.06),
        stubble=rng.uniform(0.7, 1.2),
    )


def perturb_appearance(appearance: Appearance, rng: Generator) -> Appearance:
    """Return `appearance` with the small variation between the clips of one session."""
    return replace(
        appearance,
        fringe_y=appearance.fringe_y + rng.normal(0, 0.05),
        parting=appearance.parting + rng.normal(0, 0.1),
        brow_lift=appearance.brow_lift + rng.normal(0, 0.012),
        smile=appearance.smile + rng.normal(0, 0.015),
    )


def draw_head(face: Face, appearance: Appearance) -> np.ndarray:
    """Return the head and shoulders, without eyes or lips, as a premultiplied RGBA image."""
    canvas = np.zeros((*GRID_X.shape, 4), np.float32)
    hair_mask = _make_hair_mask(face, appearance)
    _blend_colour(canvas, hair_mask, face.hair_colour)
    _draw_body_and_ears(canvas, face, appearance)
    _draw_skin(canvas, face, appearance)
    _draw_nostrils(canvas, face)
    _draw_eyebrows(canvas, face, appearance)
    _draw_fringe(canvas, face, appearance, hair_mask=hair_mask)
    return canvas


def _make_hair_mask(face: Face, appearance: Appearance) -> np.ndarray:
    width = face.width + appearance.hair_volume
    height = 1.25 + appearance.hair_volume
    mask = _make_ellipse_mask(GRID_X, np.minimum(GRID_Y + 0.3, 0), width=width, height=height)
    mask *= _make_step_mask(face.hair_length - 0.2 * GRID_X**2 - GRID_Y + 0.2, 0.1)
    return mask


def _draw_body_and_ears(canvas: np.ndarray, face: Face, appearance: Appearance) -> None:
    neck = _make_step_mask(0.64 - ABS_X) * _make_step_mask(GRID_Y - 1)
    shoulders = _make_ellipse_mask(GRID_X, GRID_Y - 3.7, width=2.4, height=1.6)
    neckline = _make_ellipse_mask(GRID_X, GRID_Y - 2, width=0.62, height=0.55)
    ears = _make_ellipse_mask(ABS_X - face.width, GRID_Y - 0.3, width=0.14, height=0.32)
    _blend_colour(canvas, neck, face.skin_colour * 0.68)
    _blend_colour(canvas, shoulders * (1 - neckline), appearance.shirt_colour)
    _blend_colour(canvas, ears, face.skin_colour * 0.78)


def _draw_skin(canvas: np.ndarray, face: Face, appearance: Appearance) -> None:
    width = face.width * (1 - face.jaw_taper * np.clip(GRID_Y - 0.3, 0, 2) / 1.5)
    height = face.chin_y - 0.2
    face_mask = _make_ellipse_mask(GRID_X, GRID_Y - 0.2, width=width, height=height, power=2.4)
    _blend_colour(canvas, face_mask, face.skin_colour)
    shading = 1 + face_mask * (_compute_shading(face) * face.complexion - 1)
    jaw_mask = _make_step_mask(GRID_Y - face.nose_y - 0.15 + 0.3 * GRID_X**2, 0.2)
    beard_shading = 1 - face.beard * appearance.stubble * jaw_mask * face_mask
    canvas[..., :3] *= (shading * beard_shading)[..., None]


def _draw_nostrils(canvas: np.ndarray, face: Face) -> None:
    x = ABS_X - 0.52 * face.nose_width
    nostrils = _make_ellipse_mask(x, GRID_Y - face.nose_y, width=0.07, height=0.04, edge_width=0.05)
    _blend_colour(canvas, nostrils, face.skin_colour * 0.25)


def _draw_eyebrows(canvas: np.ndarray, face: Face, appearance: Appearance) -> None:
    x = ABS_X - 0.52
    y = GRID_Y - (face.brow_y - appearance.brow_lift + face.brow_arch * x**2 + face.brow_slant * x)
    eyebrows = _make_ellipse_mask(x, y, width=0.32, height=face.brow_height, edge_width=0.06)
    _blend_colour(canvas, 0.9 * eyebrows, face.hair_colour)


def _draw_fringe(
    canvas: np.ndarray, face: Face, appearance: Appearance, *, hair_mask: np.ndarray
) -> None:
    offset_x = GRID_X - appearance.parting
    hairline_y = appearance.fringe_y + 0.2 * np.abs(offset_x) + 0.45 * (GRID_X / face.width) ** 4
    fringe = hair_mask * _make_step_mask(hairline_y - GRID_Y, 0.08)
    _blend_colour(canvas, fringe, face.hair_colour)
    hair_texture = 1 + 0.12 * np.sin(22 * np.arctan2(offset_x, GRID_Y + 1.9))[..., None]
    canvas[..., :3] *= 1 + fringe[..., None] * (hair_texture - 1)


def draw_eyes(canvas: np.ndarray, face: Face, *, openness: float, gaze: float) -> None:
    """Draw both eyes in place. `openness` is in [0, 1], and `gaze` shifts the pupils along x."""
    region = canvas[EYE_REGION]
    x = GRID_X[EYE_REGION]
    y = GRID_Y[EYE_REGION]
    offset_x = np.abs(x) - 0.5
    offset_y = y - face.eye_slant * offset_x
    eyelid_height = face.eye_height * openness * (1 - (offset_x / face.eye_width) ** 2)
    eyelashes = _make_step_mask(eyelid_height + 0.03 - np.abs(offset_y + 0.018))
    eyeballs = _make_step_mask(eyelid_height - np.abs(offset_y))
    pupil_offset_x = np.abs(x - gaze) - 0.5
    irises = _make_ellipse_mask(pupil_offset_x, y, width=0.105, height=0.105)
    pupils = _make_ellipse_mask(pupil_offset_x, y, width=0.05, height=0.05)
    _blend_colour(region, eyelashes, face.skin_colour * 0.18)
    _blend_colour(region, eyeballs, 0.5 * WHITE + 0.3 * face.skin_colour)
    _blend_colour(region, eyeballs * irises, face.iris_colour)
    _blend_colour(region, eyeballs * pupils, BLACK)


def draw_lips(
    canvas: np.ndarray,
    face: Face,
    *,
    appearance: Appearance,
    articulation: Articulation,
    gap: float,
    width: float,
) -> None:
    """Draw the mouth in place. `gap` separates the lips, and `width` scales the mouth's width."""
    region = canvas[MOUTH_REGION]
    x = GRID_X[MOUTH_REGION] / (face.mouth_width * width)
    y = GRID_Y[MOUTH_REGION] - face.mouth_y + appearance.smile * x**2
    lip_profile = np.maximum(1 - x**2, 0)
    opening = gap * lip_profile**0.8 * (1 + articulation.skew * x)
    top = -articulation.upper_lip_fraction * opening
    bottom = (1 - articulation.upper_lip_fraction) * opening
    thickness = face.lip_height * lip_profile**0.7 / width
    upper_thickness = (0.8 - 0.25 * np.exp(-((x / 0.15) ** 2))) * thickness

    mouth = _make_step_mask(1 - np.abs(x), 0.1)
    upper_lip = mouth * _make_step_mask(y - top + upper_thickness) * _make_step_mask(0.01 - y)
    lower_lip = mouth * _make_step_mask(y) * _make_step_mask(bottom + 1.15 * thickness - y)
    cavity = mouth * _make_step_mask(y - top + 0.012) * _make_step_mask(bottom + 0.012 - y)
    teeth = cavity * _make_step_mask(top + 0.05 - y) * _make_step_mask(0.65 - np.abs(x), 0.3)
    _blend_colour(region, upper_lip, face.lip_colour * 0.85)
    _blend_colour(region, lower_lip, face.lip_colour)
    _blend_colour(region, cavity, face.lip_colour * 0.25)
    _blend_colour(region, teeth * min(gap / 0.12, 1), WHITE * 0.85)


def _compute_shading(face: Face) -> np.ndarray:
    """Return the brightness factor that models the three-dimensional shape of the face."""
    nose_y = GRID_Y - face.nose_y
    mouth_y = GRID_Y - face.mouth_y
    nose_width = face.nose_width
    eye_sockets = _make_gaussian_mask(ABS_X - 0.47, GRID_Y + 0.06, size=(0.36, 0.23))
    cheeks = _make_gaussian_mask(ABS_X - 0.58, GRID_Y - 0.48, size=(0.3, 0.22))
    nose_bridge = _make_gaussian_mask(GRID_X, GRID_Y - 0.25, size=(0.12, 0.45))
    nose_sides = _make_gaussian_mask(ABS_X - 0.85 * nose_width, nose_y + 0.25, size=(0.07, 0.3))
    nose_wings = _make_gaussian_mask(ABS_X - 1.1 * nose_width, nose_y + 0.05, size=(0.05, 0.1))
    nose_shadow = _make_gaussian_mask(GRID_X, nose_y - 0.04, size=(1.1 * nose_width, 0.08))
    mouth_corners = _make_gaussian_mask(ABS_X - face.mouth_width, mouth_y, size=(0.12, 0.22))
    lip_shadow = _make_gaussian_mask(GRID_X, mouth_y - 0.24, size=(0.3, 0.08))
    return (
        1
        - 0.28 * np.minimum(ABS_X / face.width, 1) ** 4
        - face.socket_depth * eye_sockets
        + 0.07 * cheeks
        + 0.13 * nose_bridge
        - 0.14 * nose_sides
        - 0.22 * nose_wings
        - 0.28 * nose_shadow
        - 0.1 * mouth_corners
        - 0.14 * lip_shadow
    )


def _blend_colour(canvas: np.ndarray, mask: np.ndarray, colour: np.ndarray) -> None:
    """Alpha-blend `colour` over `canvas` in place, with `mask` as the opacity."""
    canvas += mask[..., None] * (np.array([*colour, 1], np.float32) - canvas)


def _make_step_mask(distance: np.ndarray, edge_width: float = 0.03) -> np.ndarray:
    """Return 1 where `distance` is positive and 0 elsewhere, with a ramp of width `edge_width`."""
    return np.clip(0.5 + distance / edge_width, 0, 1)


def _make_ellipse_mask(
    x: np.ndarray,
    y: np.ndarray,
    *,
    width: float | np.ndarray,
    height: float,
    power: float = 2,
    edge_width: float = 0.03,
) -> np.ndarray:
    """Return a soft mask of a superellipse at the origin, with the given semi-axes."""
    radius = (np.abs(x / width) ** power + np.abs(y / height) ** power) ** (1 / power)
    return _make_step_mask((1 - radius) * np.minimum(width, height), edge_width)


def _make_gaussian_mask(x: np.ndarray, y: np.ndarray, *, size: tuple[float, float]) -> np.ndarray:
    width, height = size
    return np.exp(-((x / width) ** 2) - (y / height) ** 2)
