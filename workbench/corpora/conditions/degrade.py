"""Degradations of face images, the visual counterpart of `noise` and `channels`.

Images are greyscale uint8 (rows, columns), and `eyes` is (2, 2) as in `features.face.alignment`.
Levels are relative to the distance between the eyes, so they are independent of the image size.
"""

from dataclasses import dataclass

import numpy as np
lazy import cv2

from workbench.corpora.conditions.transform_spec import (
    Step,
    TransformSpec,
    format_transforms,
    parse_transforms,
)
from workbench.utils.type_checks import report_wrong_types
lazy from workbench.features._kernels.warp import warp_affine

__all__ = ["KINDS", "DegradationContext", "apply"]

_GAMMA = 2.2
_WHITE_PHOTON_COUNT = 2e6  # from a white square whose side is the eye distance, at full exposure
_READ_NOISE_PHOTONS = 150.0  # over the same square
_JPEG_EYE_DISTANCE_PX = 24
# The face from brows to chin, in eye distances from the midpoint of the eyes.
_FACE_CENTRE_OFFSET = np.array([0.0, 0.45])
_FACE_HALF_SIZE = 1.05
# The (mildest, severest) level of each degradation in `apply_handheld_mix`.
_HANDHELD_LEVEL_RANGES = {
    "occlusion": (10, 45),
    "shadow": (1, 5),
    "blur": (2, 15),
    "dark": (2, 6),
    "jpeg": (40, 5),
}


@dataclass(frozen=True, eq=False)
class DegradationContext:
    """The face geometry and random seeds that a degradation needs in addition to the image.

    Parameters
    ----------
    eyes : ndarray of shape (2, 2)
        Each eye's (x, y) in pixels, which set the scale.
    seed : int
        Seeds the positions of shadows and occluders, which are constant within a clip.
    frame_id : int
        Identifies the frame within its clip. With `seed`, it seeds the sensor noise.
    """

    eyes: np.ndarray
    seed: int = 0
    frame_id: int = 0

    @property
    def eye_distance_px(self) -> float:
        """The distance between the eyes, in pixels."""
        return float(np.hypot(*(self.eyes[1] - self.eyes[0])))

    @property
    def face_centre(self) -> np.ndarray:
        """The centre of the face, as (x, y)."""
        return self.eyes.mean(axis=0) + _FACE_CENTRE_OFFSET * self.eye_distance_px

    def project_pixels(self, shape: tuple[int, ...], angle: float) -> np.ndarray:
        """Return each pixel's signed offset from `face_centre` along an axis, in eye distances.

        Parameters
        ----------
        shape : tuple of int
            The shape of the image.
        angle : float
            The direction of the axis, in radians.

        Returns
        -------
        ndarray
        """
        centre_x, centre_y = self.face_centre
        column_offsets = (np.arange(shape[1]) - centre_x) * np.cos(angle) / self.eye_distance_px
        row_offsets = (np.arange(shape[0]) - centre_y) * np.sin(angle) / self.eye_distance_px
        return column_offsets.astype(np.float32) + row_offsets.astype(np.float32)[:, None]


def _resize_image(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    interpolation = cv2.INTER_AREA if shape[0] < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, shape[::-1], interpolation=interpolation)


def _scale_image(image: np.ndarray, factor: float) -> np.ndarray:
    return _resize_image(image, tuple(max(1, round(length * factor)) for length in image.shape))


def _round_to_uint8(values: np.ndarray) -> np.ndarray:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)


def apply_blur(image: np.ndarray, percent: float, context: DegradationContext) -> np.ndarray:
    """Apply a Gaussian blur whose standard deviation is `percent` of the eye distance."""
    sigma = percent / 100 * context.eye_distance_px
    # A wide blur is as accurate, and much faster, on a downscaled image.
    factor = min(1.0, 3 / max(sigma, 3))
    blurred = cv2.GaussianBlur(_scale_image(image, factor), (0, 0), max(sigma * factor, 1e-3))
    return _resize_image(blurred, image.shape)


def reduce_exposure(image: np.ndarray, stops: float, context: DegradationContext) -> np.ndarray:
    """Underexpose by `stops`, with the shot noise and read noise of a small sensor."""
    white_photons = np.float32(_WHITE_PHOTON_COUNT / context.eye_distance_px**2)
    read_noise = np.float32(_READ_NOISE_PHOTONS / context.eye_distance_px)
    # Lookup tables, indexed by grey level.
    linear_intensities = np.linspace(0, 1, 256) ** _GAMMA
    photon_means = (white_photons * 2.0**-stops * linear_intensities).astype(np.float32)
    photon_stds = np.sqrt(photon_means + read_noise**2)

    rng = np.random.default_rng([context.seed, context.frame_id])
    unit_noise = rng.standard_normal(image.shape, np.float32)
    photon_counts = np.maximum(photon_means[image] + photon_stds[image] * unit_noise, 0)
    return _round_to_uint8(255 * (photon_counts / white_photons) ** (1 / _GAMMA))


def reduce_resolution(
    image: np.ndarray, eye_distance_px: float, context: DegradationContext
) -> np.ndarray:
    """Downscale until the eyes are `eye_distance_px` apart, then restore the original size."""
    factor = min(1.0, eye_distance_px / context.eye_distance_px)
    return _resize_image(_scale_image(image, factor), image.shape)


def apply_jpeg(image: np.ndarray, quality: float, context: DegradationContext) -> np.ndarray:
    """Compress at JPEG `quality`, at the scale where the eyes are three 8-pixel blocks apart."""
    scaled = _scale_image(image, min(2.0, _JPEG_EYE_DISTANCE_PX / context.eye_distance_px))
    _, encoded = cv2.imencode(".jpg", scaled, [cv2.IMWRITE_JPEG_QUALITY, round(quality)])
    return _resize_image(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)), image.shape)


def add_shadow(image: np.ndarray, stops: float, context: DegradationContext) -> np.ndarray:
    """Darken by `stops` on one side of a soft edge that crosses the face at a random angle."""
    rng = np.random.default_rng(context.seed)
    angle = rng.uniform(0, 2 * np.pi)
    edge_offset = rng.uniform(-0.3, 0.3)
    edge_distance = context.project_pixels(image.shape, angle) - edge_offset
    opacity = np.clip(0.5 + edge_distance / 0.2, 0, 1)
    return _round_to_uint8(image * (1 - opacity * (1 - 2 ** (-stops / _GAMMA))))


def add_occlusion(image: np.ndarray, percent: float, context: DegradationContext) -> np.ndarray:
    """Cover `percent` of the face with a textured rectangle, from one of the four sides."""
    rng = np.random.default_rng(context.seed)
    angle = rng.integers(4) * np.pi / 2
    axial_offset = context.project_pixels(image.shape, angle)
    lateral_offset = context.project_pixels(image.shape, angle + np.pi / 2)
    inner_edge = _FACE_HALF_SIZE * (1 - percent / 50)
    outer_edge = 1.1 * _FACE_HALF_SIZE
    is_occluded = (
        (axial_offset > inner_edge)
        & (axial_offset < outer_edge)
        & (np.abs(lateral_offset) < outer_edge)
        & (percent > 0)
    )
    texture_shape = tuple(
        max(1, min(length, round(5 * length / context.eye_distance_px))) for length in image.shape
    )
    texture = _round_to_uint8(rng.normal(rng.uniform(60, 190), 25, texture_shape))
    return np.where(is_occluded, _resize_image(texture, image.shape), image)


def rotate_image(image: np.ndarray, degrees: float, context: DegradationContext) -> np.ndarray:
    """Rotate anticlockwise about the face centre, replicating border pixels into the corners."""
    rotation = cv2.getRotationMatrix2D(context.face_centre.tolist(), degrees, 1)
    return warp_affine(image, cv2.invertAffineTransform(rotation), image.shape[::-1])


def apply_handheld_mix(
    image: np.ndarray, percent: float, context: DegradationContext
) -> np.ndarray:
    """Apply each of five degradations to `percent` of clips, at a uniformly random level."""
    rng = np.random.default_rng([context.seed, 0, 1])
    for name, (mildest_level, severest_level) in _HANDHELD_LEVEL_RANGES.items():
        selection_draw, severity = rng.random(2)
        if 100 * selection_draw < percent:
            level = mildest_level + severity * (severest_level - mildest_level)
            image = KINDS[name].apply(image, level, context)
    return image


KINDS = {
    "blur": TransformSpec(apply_blur, "percent of the eye distance", low=0, high=100),
    "dark": TransformSpec(reduce_exposure, "stops", low=0, high=20),
    "resolution": TransformSpec(reduce_resolution, "pixels between the eyes", low=1, high=1000),
    "jpeg": TransformSpec(apply_jpeg, "JPEG quality", low=1, high=100),
    "shadow": TransformSpec(add_shadow, "stops", low=0, high=20),
    "occlusion": TransformSpec(add_occlusion, "percent of the face", low=0, high=100),
    "tilt": TransformSpec(rotate_image, "degrees anticlockwise", low=-180, high=180),
    "handheld": TransformSpec(
        apply_handheld_mix, "percent of clips per degradation, of five", low=0, high=100
    ),
}


def parse_spec(spec: str) -> tuple[Step, ...]:
    """Parse a string such as ``blur:8+dark:6`` into (name, level) steps. ``clean`` has none."""
    return parse_transforms(spec, KINDS, identity_name="clean", category="image degradation")


def normalise_spec(spec: str) -> str:
    """Return the canonical form of `spec`, which score tables use."""
    return format_transforms(parse_spec(spec)) or "clean"


@report_wrong_types
def apply(image: np.ndarray, spec: str, context: DegradationContext) -> np.ndarray:
    """Degrade an image.

    Parameters
    ----------
    image : uint8 ndarray
        Greyscale or RGB.
    spec : str
        Steps from `KINDS` with their levels, such as ``blur:8+dark:6``.
    context : `DegradationContext`
        The position of the face, and the random seeds.

    Returns
    -------
    uint8 ndarray
        With the shape of `image`.
    """
    if image.ndim == 3:
        return np.dstack([apply(plane.copy(), spec, context) for plane in image.transpose(2, 0, 1)])
    for name, level in parse_spec(spec):
        image = KINDS[name].apply(image, level, context)
    return image
