import librosa
import numpy as np
import pytest

from workbench.features import subband

RATE_HZ = 16000
WHITE_NOISE = np.random.default_rng(0).standard_normal(RATE_HZ, np.float32)


def test_mel_edges_match_librosa():
    expected = librosa.mel_frequencies(23, fmin=50, fmax=8000, htk=True)

    np.testing.assert_allclose(subband.compute_mel_edges_hz(21, 50, 8000), expected)


@pytest.mark.parametrize("extract_features", [subband.subband_features, subband.wideband_mfcc])
def test_wideband_features_are_invariant_to_gain(extract_features):
    features = extract_features(WHITE_NOISE, rate_hz=RATE_HZ)
    attenuated_features = extract_features(0.01 * WHITE_NOISE, rate_hz=RATE_HZ)

    np.testing.assert_allclose(features, attenuated_features, atol=1e-4)


def test_subband_features_confine_tone_to_its_band():
    tone_hz = subband.compute_band_edges_hz(RATE_HZ)[6:8].mean()
    tone = 2 * np.sin(2 * np.pi * tone_hz * np.arange(RATE_HZ) / RATE_HZ)

    clean_features = subband.subband_features(WHITE_NOISE, rate_hz=RATE_HZ)
    corrupted_features = subband.subband_features(WHITE_NOISE + tone, rate_hz=RATE_HZ)

    assert clean_features.shape == (99, 40)
    stream_errors = np.abs(corrupted_features - clean_features).reshape(99, 20, 2).mean(axis=(0, 2))
    assert stream_errors[6] > 1
    assert np.delete(stream_errors, [5, 6, 7, 15, 16, 17]).max() < 0.05
