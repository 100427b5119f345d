import cv2
import numpy as np
import pytest

from workbench.features import lips

MOUTH_REGION = np.random.default_rng(0).integers(0, 256, lips.MOUTH_SHAPE, dtype=np.uint8)


@pytest.mark.parametrize("mouth_y", [0.95, 1.1, 1.3])
def test_find_mouth_returns_centre_of_dark_ellipse(mouth_y):
    image = np.full((200, 200), 170, np.uint8)
    cv2.ellipse(
        image,
        center=(100, round(60 + 60 * mouth_y)),
        axes=(24, 3),
        angle=0,
        startAngle=0,
        endAngle=360,
        color=60,
        thickness=cv2.FILLED,
    )

    mouth = lips.find_mouth(image, np.array([[70, 60], [130, 60]]))

    np.testing.assert_allclose(mouth, (0, mouth_y), atol=0.04)


def test_dct_matches_opencv():
    centred = MOUTH_REGION - MOUTH_REGION.mean()
    expected = cv2.dct(centred / np.linalg.norm(centred))[:16, :24].ravel()

    np.testing.assert_allclose(lips.compute_dct(MOUTH_REGION[None])[0], expected, atol=1e-6)


def test_inverse_dct_preserves_coefficients():
    coefficients = lips.compute_dct(MOUTH_REGION[None])

    reconstruction = lips.compute_inverse_dct(coefficients)[0]

    np.testing.assert_allclose(
        cv2.dct(reconstruction)[:16, :24].ravel(), coefficients[0], atol=1e-6
    )
