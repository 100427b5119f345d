import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from workbench.features._kernels.correlation import correlate_patches, find_peaks


@given(
    rows=st.integers(2, 26),
    columns=st.integers(2, 26),
    max_y=st.integers(0, 40),
    max_x=st.integers(0, 40),
    seed=st.integers(0, 99),
)
def test_correlate_patches_matches_pearson_correlation(rows, columns, max_y, max_x, seed):
    rng = np.random.default_rng(seed)
    image = rng.uniform(0, 255, (rows + max_y, columns + max_x)).astype(np.float32)
    template = rng.normal(size=(rows, columns))
    weights = (template - template.mean()) / template.std() / np.sqrt(template.size)
    patches = np.lib.stride_tricks.sliding_window_view(image, (rows, columns))

    correlations = correlate_patches(image, weights.astype(np.float32))

    assert correlations.shape == patches.shape[:2]
    for y, x in [(0, 0), (max_y, max_x), (max_y // 2, max_x // 3)]:
        expected = np.corrcoef(patches[y, x].ravel(), template.ravel())[0, 1]
        assert abs(correlations[y, x] - expected) < 1e-4


def test_find_peaks_matches_opencv_template_matching():
    image = np.random.default_rng(0).uniform(0, 255, (60, 80)).astype(np.float32)
    image[40:, :30] = 200
    templates = np.stack([image[5:16, 50:61], image[30:41, 40:51] + 0.3 * image[:11, :11]])
    expected = [
        cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED).max() for template in templates
    ]

    peaks = find_peaks(image, templates, count=2)

    assert [(x, y) for _, x, y in peaks] == [(50, 5), (40, 30)]
    np.testing.assert_allclose([correlation for correlation, _, _ in peaks], expected, atol=1e-4)


def test_find_peaks_returns_zero_correlation_for_constant_image():
    templates = np.random.default_rng(0).uniform(0, 255, (2, 11, 11)).astype(np.float32)

    [(correlation, _, _)] = find_peaks(np.full((20, 30), 200, np.float32), templates, count=1)

    assert correlation == 0
