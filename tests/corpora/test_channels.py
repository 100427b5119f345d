"""Compare rooms, microphones and codecs with closed forms, SciPy and libsndfile."""

from io import BytesIO

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal as scipy_signal

import workbench as wb
from workbench.corpora.conditions import channels

RATE_HZ = 16000
WHITE_NOISE = np.random.default_rng(0).standard_normal(4 * RATE_HZ).astype(np.float32) / 10
OCTAVES_HZ = 125 * 2.0 ** np.arange(1, 6)
LENGTH_PRESERVING_SPECS = [
    *("room:0.6", "shoebox:0.6", "mic:6", "slope:-3", "telephone", "rate:8000", "clip:20"),
    *("g711", "g711a", "opus:12", "mp3:16"),
]


def apply_channel(spec, signal=WHITE_NOISE, rate_hz=RATE_HZ, seed=0):
    return channels.apply(signal, spec, rate_hz=rate_hz, rng=np.random.default_rng(seed))


def estimate_spectrum(signal):
    return scipy_signal.welch(signal, RATE_HZ, nperseg=1024)


def measure_gains_db(output, frequencies_hz):
    """Return the gain from `WHITE_NOISE` to `output` at `frequencies_hz`."""
    bins_hz, input_density = estimate_spectrum(WHITE_NOISE)
    _, output_density = estimate_spectrum(output)
    return np.interp(frequencies_hz, bins_hz, 10 * np.log10(output_density / input_density))


def measure_snr_db(speech, noisy):
    return 10 * np.log10(speech.var() / (noisy - speech).var())


@pytest.mark.parametrize("rate_hz", [8000, 16000, 44100])
@pytest.mark.parametrize("rt60_s", [0.3, 0.8, 2])
def test_room_response_has_requested_rt60_and_reverberant_ratio(rt60_s, rate_hz):
    """Measure RT60 by Schroeder's backward integration, from -5 to -25 dB."""
    band_filter = scipy_signal.butter(4, (500, 1000), "band", fs=rate_hz, output="sos")
    measured_rt60s = []
    reverberant_ratios = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        tail = channels.generate_room_response(rt60_s, rate_hz=rate_hz, rng=rng)
        tail[0] -= 1
        tail_energy = scipy_signal.sosfilt(band_filter, tail) ** 2
        direct_energy = scipy_signal.sosfilt(band_filter, scipy_signal.unit_impulse(len(tail))) ** 2
        decay_db = 10 * np.log10(np.cumsum(tail_energy[::-1])[::-1] / tail_energy.sum())
        measured_rt60s.append(3 * ((decay_db > -25) & (decay_db < -5)).sum() / rate_hz)
        reverberant_ratios.append(tail_energy.sum() / direct_energy.sum())
    assert np.mean(measured_rt60s) == pytest.approx(rt60_s, rel=0.08)
    assert np.mean(reverberant_ratios) == pytest.approx(rt60_s / 0.3, rel=0.2)


@pytest.mark.parametrize("file_rate_hz", [16000, 48000])
def test_room_convolves_with_measured_response_and_removes_delay(tmp_path, file_rate_hz):
    response = np.zeros((file_rate_hz // 2, 2))
    response[[file_rate_hz // 10, file_rate_hz // 5], 0] = 0.5, -0.25
    path = tmp_path / "Hall A+B.wav"
    soundfile.write(path, response, file_rate_hz, "FLOAT")
    source = scipy_signal.lfilter(*scipy_signal.butter(8, 0.7), WHITE_NOISE).astype(np.float32)
    expected = source - 0.5 * np.r_[np.zeros(RATE_HZ // 10), source[: -RATE_HZ // 10]]
    for channel in path, str(path), f"Room: {path}", f"room:{tmp_path}":
        output = wb.Condition(channel=channel).apply(source, rate_hz=RATE_HZ, utterance="a")
        assert np.corrcoef(output, expected)[0, 1] > 0.999


def test_channel_label_omits_directories_and_retains_plus_in_file_name(tmp_path):
    path = tmp_path / "Hall A+B.wav"
    path.touch()
    assert wb.Condition(channel=f"room:{path}+G.711").labels["condition"] == "room:Hall A+B+g711"


def test_slope_applies_requested_gain_per_octave():
    gains_db = measure_gains_db(apply_channel("slope:6"), OCTAVES_HZ)
    np.testing.assert_allclose(np.diff(gains_db), 6, atol=0.3)


def test_mic_gains_have_requested_standard_deviation():
    outputs = (apply_channel("mic:6", seed=seed) for seed in range(40))
    gains_db = np.array([measure_gains_db(output, OCTAVES_HZ) for output in outputs])
    assert np.sqrt(gains_db.var(1, ddof=1).mean()) == pytest.approx(6.4, abs=0.8)


@pytest.mark.parametrize("spec", ["rate:8000", "g711", "telephone", "opus:6"])
def test_narrowband_channel_attenuates_high_frequencies(spec):
    passband_db, stopband_db = measure_gains_db(apply_channel(spec), [1500, 6000])
    assert passband_db - stopband_db > 30


@pytest.mark.parametrize(("spec", "subtype"), [("g711", "ULAW"), ("g711a", "ALAW")])
def test_g711_matches_libsndfile(spec, subtype):
    signal = 0.7 * WHITE_NOISE / np.abs(WHITE_NOISE).max()
    buffer = BytesIO()
    soundfile.write(buffer, signal, 8000, subtype=subtype, format="WAV")
    expected, _ = soundfile.read(BytesIO(buffer.getvalue()))

    actual = apply_channel(spec, signal, rate_hz=8000)

    expected_snr_db = measure_snr_db(signal, expected)
    assert measure_snr_db(signal, actual) == pytest.approx(expected_snr_db, abs=0.5)
    assert np.median(np.abs(actual - expected)) < 1e-4


@pytest.mark.parametrize("codec", ["opus", "mp3"])
def test_codec_preserves_alignment_and_snr_increases_with_bit_rate(demo, codec):
    speech = demo[0].audio(rate_hz=RATE_HZ)
    low_rate_snr_db = measure_snr_db(speech, apply_channel(f"{codec}:16", speech))
    high_rate_snr_db = measure_snr_db(speech, apply_channel(f"{codec}:64", speech))
    assert low_rate_snr_db > 3
    assert high_rate_snr_db > low_rate_snr_db + 3
    assert high_rate_snr_db < 63


def test_clip_saturates_samples_above_requested_level():
    input_magnitude = np.abs(WHITE_NOISE)
    expected_fraction = np.mean(input_magnitude >= input_magnitude.max() * 10 ** (-12 / 20))
    output_magnitude = np.abs(apply_channel("clip:12"))
    assert np.mean(output_magnitude == output_magnitude.max()) == pytest.approx(expected_fraction)


def test_short_truncates_relative_to_speech_onset():
    signal = np.r_[WHITE_NOISE[:RATE_HZ] / 100, WHITE_NOISE]
    output = apply_channel("short:1.5", signal)
    assert len(output) / RATE_HZ == pytest.approx(2.5, abs=0.05)
    np.testing.assert_array_equal(output, signal[: len(output)])


@given(
    st.sampled_from(LENGTH_PRESERVING_SPECS),
    st.integers(1, 3000),
    st.sampled_from([8000, 11025, 16000, 44100]),
)
def test_apply_returns_finite_float32_of_same_length(spec, sample_count, rate_hz):
    output = apply_channel(spec, WHITE_NOISE[:sample_count], rate_hz)
    assert output.shape == (sample_count,)
    assert output.dtype == np.float32
    assert np.isfinite(output).all()


@pytest.mark.parametrize("spec", LENGTH_PRESERVING_SPECS)
def test_apply_preserves_silence(spec):
    assert not apply_channel(spec, np.zeros(3000, np.float32)).any()


@pytest.mark.parametrize("rate_hz", [8000, RATE_HZ])
@pytest.mark.parametrize(
    "channel", [*LENGTH_PRESERVING_SPECS, "short:1", lambda signal: signal[::2] ** 3]
)
def test_snr_is_exact_after_channel(demo, channel, rate_hz):
    clean = demo[0].under(wb.Condition("pink", np.inf, channel=channel)).audio(rate_hz=rate_hz)
    noisy = demo[0].under(wb.Condition("pink", 5, channel=channel)).audio(rate_hz=rate_hz)
    assert measure_snr_db(clean, noisy) == pytest.approx(5, abs=0.02)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gsm", "unknown channel 'gsm'; expected direct or one of room:LEVEL"),
        ("room:0.5+gsm", "unknown channel 'gsm'"),
        ("opus", r"expected opus:LEVEL with LEVEL in \[6, 128\]"),
        ("room:600", r"in \[0.05, 10\]"),
        ("room:0,6", "must be a reverberation time in seconds.*got '0,6'"),
        ("nowhere.wav", r"room must be a reverberation time.*got 'nowhere\.wav'"),
        ("g711:64", "g711 takes no level"),
    ],
)
def test_condition_rejects_invalid_channel(spec, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.Condition(channel=spec)
