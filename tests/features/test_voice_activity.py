import numpy as np
import pytest
from scipy.stats import multivariate_normal

from workbench.features.voice_activity import (
    select_background_frames,
    select_speech_frames,
    squared_z,
)

NOISE_SPEECH_NOISE_POWER = np.repeat([1.1, 50.0, 1.0], [40, 100, 40])


def test_select_speech_frames_thresholds_gaussian_log_likelihood():
    features = np.random.default_rng(0).standard_normal((200, 6)).astype(np.float32)
    features[80:180] += 2
    noise_model = multivariate_normal(features[:30].mean(axis=0), features[:30].var(axis=0))
    threshold = noise_model.logpdf(noise_model.mean) - 1.5 * 6 / 2
    expected = noise_model.logpdf(features) <= threshold

    is_speech = select_speech_frames(squared_z(features, np.arange(30)).mean(axis=1))

    np.testing.assert_array_equal(is_speech, expected)
    assert is_speech[80:180].all()


def test_select_speech_frames_retains_minimum_fraction_of_nonsilent_frames():
    distances = np.concatenate([np.full(900, -np.inf), np.arange(100.0)])

    is_speech = select_speech_frames(distances, threshold=1e9)

    assert np.flatnonzero(is_speech).tolist() == list(range(970, 1000))


@pytest.mark.parametrize(
    ("power", "expected_indices"),
    [
        pytest.param(NOISE_SPEECH_NOISE_POWER, range(30), id="leading-noise"),
        pytest.param(NOISE_SPEECH_NOISE_POWER[40:], range(100, 130), id="leading-speech"),
        pytest.param(np.pad(NOISE_SPEECH_NOISE_POWER, (9, 0)), range(9, 39), id="leading-silence"),
    ],
)
def test_select_background_frames_returns_leading_noise_or_quietest_frames(power, expected_indices):
    assert select_background_frames(power).tolist() == list(expected_indices)
