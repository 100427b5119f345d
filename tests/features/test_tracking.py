import numpy as np
import pytest

from workbench.errors import Unusable
from workbench.features.face.alignment import transform_points
from workbench.features.face.tracking import track


@pytest.mark.parametrize("detection_interval", [1, 5])
def test_track_recovers_known_motion_with_subpixel_error(
    held_out_images, apply_similarity, detection_interval
):
    transformed = [
        apply_similarity(held_out_images[0], degrees=0.4 * t, shift=(0.7 * t, -0.3 * t))
        for t in range(15)
    ]
    frames, matrices = zip(*transformed, strict=True)

    eyes = track(frames, detection_interval=detection_interval).eyes

    expected_eyes = [transform_points(eyes[0], matrix) for matrix in matrices]
    assert np.abs(eyes - expected_eyes).max() < 0.4


def test_track_marks_and_interpolates_frame_without_face(held_out_images, apply_similarity):
    first_frame = held_out_images[0]
    last_frame, _ = apply_similarity(first_frame, shift=(8, 0))

    face_track = track([first_frame, np.zeros_like(first_frame), last_frame])

    assert face_track.found.tolist() == [True, False, True]
    np.testing.assert_allclose(face_track.eyes[1], face_track.eyes[0] + (4, 0), atol=0.5)


def test_track_raises_if_no_frame_contains_face():
    with pytest.raises(Unusable, match="no face found in any frame"):
        track(np.zeros((2, 192, 160), np.uint8))
