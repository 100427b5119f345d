"""The feature streams of the recommended speech expert."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.features import multistream

RATE_HZ = 16_000


def synthesise_vowel(pitch_hz, snr_db, seed=0):
    """Return 1 s of harmonics with 0.5 s of padding on each side, in white noise."""
    times_s = np.arange(RATE_HZ) / RATE_HZ
    harmonics = sum(np.sin(2 * np.pi * k * pitch_hz * times_s) / k for k in range(1, 15))
    signal = np.pad(harmonics, RATE_HZ // 2).astype(np.float32)
    return wb.Condition("white", snr_db, seed=seed).apply(signal, rate_hz=RATE_HZ, utterance="")


@given(pitch_hz=st.floats(80, 330), snr_db=st.sampled_from([20, -5]), seed=st.integers(0, 9))
def test_pitch_estimate_is_accurate_at_positive_and_negative_snr(pitch_hz, snr_db, seed):
    spectrum = multistream.compute_low_band_spectrum(synthesise_vowel(pitch_hz, snr_db, seed))
    estimates_hz, _ = multistream.estimate_pitch(spectrum)
    assert np.median(estimates_hz[60:140]) == pytest.approx(pitch_hz, rel=0.02)


def test_streams_contain_only_voiced_frames():
    *spectral_streams, pitch_stream = multistream.extract_streams(synthesise_vowel(150, snr_db=0))
    assert [stream.shape[1] for stream in spectral_streams] == [51, 51, 63, 40]
    assert all(95 <= len(stream) <= 112 for stream in spectral_streams)
    assert np.exp(np.median(pitch_stream[:, 0])) == pytest.approx(150, rel=0.02)


def test_denoise_preserves_speech_and_attenuates_noise():
    energies = np.repeat([[1.0], [101.0]], 50, axis=0)
    assert multistream.apply_wiener_filter(energies)[[10, 90], 0] == pytest.approx(
        [0.2**2, 100**2 / 101]
    )


@given(sample_count=st.integers(1600, 4000), padding=st.integers(0, 3000))
@pytest.mark.integration
def test_streams_are_finite_for_short_or_padded_signal(sample_count, padding):
    signal = np.pad(synthesise_vowel(200, snr_db=10)[9000:][:sample_count], padding)
    for stream in multistream.extract_streams(signal):
        assert len(stream) > 0
        assert np.isfinite(stream).all()
