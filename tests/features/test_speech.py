import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.errors import Unusable
from workbench.features import speech

RATE_HZ = 8000
FILTER_EDGES_HZ = [
    *range(200, 1001, 100),
    *(1149, 1320, 1516, 1741, 2000, 2297, 2639, 3031, 3482, 4000),
]


def make_noise(sample_count, seed=0):
    return np.random.default_rng(seed).standard_normal(sample_count).astype(np.float32)


def test_mfcc_matches_equation_1_on_librosa_spectrum():
    signal = make_noise(90_000)  # several blocks of frames
    window = np.pad(np.hamming(160), 48)
    stft = librosa.stft(np.pad(signal, 48), n_fft=256, hop_length=80, window=window, center=False)
    power = np.abs(stft) ** 2
    bins_hz = np.arange(129) * RATE_HZ / 256
    log_energies = []
    for low, centre, high in np.lib.stride_tricks.sliding_window_view(FILTER_EDGES_HZ, 3):
        weights = np.minimum((bins_hz - low) / (centre - low), (high - bins_hz) / (high - centre))
        log_energies.append(np.log(weights.clip(0) @ power))
    expected = [
        sum(log_energies[j - 1] * np.cos(np.pi * i / 17 * (j - 0.5)) for j in range(1, 18)) / 17
        for i in range(1, 17)
    ]

    cepstra = speech.mfcc(signal, rate_hz=RATE_HZ)

    np.testing.assert_allclose(cepstra, np.transpose(expected), atol=2e-5)


@pytest.mark.parametrize("extract_features", [speech.mfcc, speech.macv])
@given(gain=st.floats(1e-3, 1e3), seed=st.integers(0, 99))
def test_speech_features_are_invariant_to_gain(extract_features, gain, seed):
    signal = make_noise(1000, seed)
    expected = extract_features(signal, rate_hz=RATE_HZ)

    features = extract_features(gain * signal, rate_hz=RATE_HZ)

    np.testing.assert_allclose(features, expected, atol=1e-4)


def test_mfcc_of_digital_silence_is_zero():
    np.testing.assert_allclose(speech.mfcc(np.zeros(800), rate_hz=RATE_HZ), 0, atol=1e-5)


def test_mfcc_rejects_signal_shorter_than_frame():
    with pytest.raises(Unusable, match=r"shorter than one frame: .* 160 samples, got 100"):
        speech.mfcc(make_noise(100), rate_hz=RATE_HZ)


def test_cms_removes_linear_channel():
    signal = make_noise(8000)
    cepstra = speech.mfcc(signal, rate_hz=RATE_HZ)
    filtered_cepstra = speech.mfcc(np.convolve(signal, [1, -0.8])[:-1], rate_hz=RATE_HZ)

    assert np.abs(cepstra - filtered_cepstra).max() > 0.3
    assert np.abs(speech.cms(cepstra) - speech.cms(filtered_cepstra)).mean() < 0.01


@given(frame_count=st.integers(7, 40), half_width=st.integers(1, 3))
def test_deltas_match_least_squares_slopes_with_edge_padding(frame_count, half_width):
    features = make_noise(3 * frame_count, seed=frame_count).reshape(frame_count, 3)
    offsets = np.arange(-half_width, half_width + 1)
    centre_indices = np.arange(frame_count).clip(half_width, frame_count - 1 - half_width)
    expected = [np.polyfit(offsets, features[i + offsets], deg=1)[0] for i in centre_indices]

    np.testing.assert_allclose(speech.deltas(features, reach=half_width), expected, atol=1e-5)


def test_deltas_reject_too_few_frames():
    with pytest.raises(Unusable, match=r"at least 5 frames .* got 4"):
        speech.deltas(np.zeros((4, 2)))


def test_macv_matches_direct_autocorrelation():
    signal = make_noise(6000)
    lag_ranges = [(16, 39), (39, 61), (61, 84), (84, 106), (106, 129)]
    expected = []
    for frame_start in range(0, 6000 - 159, 80):
        samples = signal[frame_start : frame_start + 160].astype(float)
        correlations = np.correlate(samples, samples, "full")[159:]
        correlations /= correlations[0]
        expected.append([correlations[start:stop].max() for start, stop in lag_ranges])

    np.testing.assert_allclose(speech.macv(signal, rate_hz=RATE_HZ), expected, atol=1e-5)


def test_macv_peaks_in_lag_range_of_pitch_period():
    impulses = (np.arange(800) % 70 == 0).astype(np.float32)

    assert set(speech.macv(impulses, rate_hz=RATE_HZ).argmax(axis=1)) == {2}


def test_macv_of_digital_silence_is_zero():
    assert not speech.macv(np.zeros(800), rate_hz=RATE_HZ).any()
