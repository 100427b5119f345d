"""Callers cannot modify the arrays that they share through the memory cache."""

import numpy as np
import pytest

import workbench as wb
from workbench.experts.face_crops import get_frames_and_track
from workbench.experts.lips import extract_mouth_features

ARRAY_GETTERS = {
    "face-windows": lambda sample: wb.experts.aligned_faces(sample).windows,
    "mouth-coefficients": lambda sample: extract_mouth_features(sample).coefficients,
    "frames": lambda sample: get_frames_and_track(sample, None)[0].images[0],
    "eyes": lambda sample: get_frames_and_track(sample, None)[1].eyes,
    "speech-features": lambda sample: wb.experts.gmm_ubm().front_end.all_frames(sample)[1],
}


@pytest.mark.parametrize("get_array", ARRAY_GETTERS.values(), ids=ARRAY_GETTERS)
def test_cached_arrays_are_read_only(demo, get_array):
    with pytest.raises(ValueError, match="read-only"):
        get_array(demo[0])[0] = 0


def test_modifying_degraded_frames_does_not_affect_later_reads(demo):
    sample = demo[0].under(wb.Condition(image="handheld:0"))

    sample.frames(limit=1).images[0][:] = 0

    np.testing.assert_array_equal(sample.frames(limit=1).images, demo[0].frames(limit=1).images)
