import numpy as np
import pytest

import workbench as wb


def test_dynamic_lip_features_are_differences_of_static_features(demo):
    front_end = wb.experts.eigenlips("both", components=5).front_end
    front_end = front_end.fit([demo["alpha/1/login1"], demo["bravo/1/login1"]])

    static, dynamic = np.hsplit(front_end(demo["alpha/1/login4"]), 2)

    assert static.shape[1] == 5
    np.testing.assert_allclose(dynamic[1:], np.diff(static, axis=0), atol=1e-6)


def test_dynamic_lip_features_require_consecutive_frames(demo, make_image_sample):
    images = demo["alpha/1/login4"].frames(limit=14).images
    sparse_sample = make_image_sample("sparse", images, frame_numbers=range(1, 85, 6))
    other_sample = make_image_sample("other", images[::-1], frame_numbers=range(1, 85, 6))
    with pytest.raises(wb.NotPossible, match="consecutive frames"):
        wb.experts.eigenlips("dynamic").enrol({"a": sparse_sample, "b": other_sample})
