import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from workbench import Condition, WorkbenchError
from workbench.corpora.conditions import condition as condition_module
from workbench.corpora.conditions import noise
from workbench.corpora.conditions.condition import NOISE_NAMES

RATE_HZ = 8000
# Half a second of silence, then a tone of amplitude 0.1.
SPEECH = (np.sin(np.arange(8000) * 0.3) * (np.arange(8000) > 4000) * 0.1).astype(np.float32)


def extract_added_noise(condition, utterance="a"):
    return condition.apply(SPEECH, rate_hz=RATE_HZ, utterance=utterance) - SPEECH


def measure_band_level_db(signal, band_hz):
    frequencies_hz, density = welch(signal, RATE_HZ, nperseg=512)
    is_in_band = (frequencies_hz >= band_hz[0]) & (frequencies_hz <= band_hz[1])
    return 10 * np.log10(density[is_in_band].mean())


def generate_noise(name):
    return noise.GENERATORS[name](160_000, RATE_HZ, np.random.default_rng(0))


def measure_attenuation_db(name, passband_hz, stopband_hz):
    signal = generate_noise(name)
    return measure_band_level_db(signal, passband_hz) - measure_band_level_db(signal, stopband_hz)


@given(st.sampled_from(NOISE_NAMES), st.floats(-20, 40), st.integers(0, 9))
def test_condition_adds_noise_at_exact_snr(name, snr_db, seed):
    added_noise = extract_added_noise(Condition(name, snr_db, seed=seed))
    power_ratio = np.mean(SPEECH**2) / np.mean(added_noise**2)
    assert 10 * np.log10(power_ratio) == pytest.approx(snr_db, abs=1e-3)


def test_active_snr_excludes_silence_from_speech_power():
    noise_power = np.mean(extract_added_noise(Condition("white", 0, snr_over="active")) ** 2)
    assert noise_power == pytest.approx(0.1**2 / 2, rel=0.01)


@pytest.mark.parametrize(
    ("name", "low_band_hz", "high_band_hz", "expected_db"),
    [
        ("white", (200, 400), (3000, 3500), pytest.approx(0, abs=0.3)),
        ("pink", (400, 500), (1600, 2000), pytest.approx(6, abs=0.4)),
        ("low-pass", (50, 150), (2950, 3050), pytest.approx(10, abs=0.5)),
    ],
)
def test_broadband_noise_has_expected_roll_off(name, low_band_hz, high_band_hz, expected_db):
    assert measure_attenuation_db(name, low_band_hz, high_band_hz) == expected_db


@pytest.mark.parametrize(
    ("name", "passband_hz", "stopband_hz"),
    [("band-limited", (1200, 1800), (2700, 4000)), ("siren", (700, 1300), (1500, 4000))],
)
def test_narrowband_noise_is_attenuated_outside_band(name, passband_hz, stopband_hz):
    assert measure_attenuation_db(name, passband_hz, stopband_hz) > 40


def test_bursts_have_expected_duty_cycle():
    assert 0.1 < np.mean(generate_noise("bursts") != 0) < 0.35


def test_apply_telephone_band_preserves_passband_and_attenuates_stopband():
    signal = generate_noise("white")
    filtered = noise.apply_telephone_band(signal, rate_hz=RATE_HZ)

    def measure_gain_db(band_hz):
        return measure_band_level_db(filtered, band_hz) - measure_band_level_db(signal, band_hz)

    assert measure_gain_db((500, 2800)) == pytest.approx(0, abs=0.05)
    assert measure_gain_db((30, 200)) < -40


@pytest.mark.parametrize("sample_count", [2000, 50_000])
@pytest.mark.parametrize(("stage", "expected_hz"), [("train", 500), ("test", 2000)])
def test_stages_use_disjoint_halves_of_noise_recording(tmp_path, sample_count, stage, expected_hz):
    path = tmp_path / "street.wav"
    frequencies_hz = np.repeat([500, 2000], sample_count // 2 // 160 * 160)
    recording = 0.5 * np.sin(2 * np.pi * frequencies_hz * np.arange(len(frequencies_hz)) / RATE_HZ)
    soundfile.write(path, np.pad(recording, (0, 16_000)), RATE_HZ)
    # Only a pure tone satisfies x[n + 1] + x[n - 1] = 2 cos(ω) x[n] throughout.
    coefficient = 2 * np.cos(2 * np.pi * expected_hz / RATE_HZ)
    for utterance in "abcdef":
        added_noise = extract_added_noise(Condition(path, 0, stage=stage), utterance)
        np.testing.assert_allclose(
            added_noise[2:] + added_noise[:-2], coefficient * added_noise[1:-1], rtol=0, atol=1e-4
        )


def test_condition_rejects_unknown_noise():
    with pytest.raises(WorkbenchError, match=r"unknown noise 'purple'.*white, pink"):
        Condition("purple", 0)


def test_condition_rejects_nan_snr():
    with pytest.raises(WorkbenchError, match="snr_db must be at least -200, got nan"):
        Condition("white", float("nan"))


def test_silent_noise_recording_raises_error(tmp_path):
    soundfile.write(tmp_path / "zeros.wav", np.zeros(8000), RATE_HZ)
    with pytest.raises(WorkbenchError, match=r"zeros\.wav.*non-silent audio, got 0 ms"):
        extract_added_noise(Condition(tmp_path / "zeros.wav", 0))


def test_noise_pool_over_size_limit_includes_every_recording(tmp_path, monkeypatch):
    for frequency_hz in (1000, 1500):
        signal = 0.5 * np.sin(2 * np.pi * frequency_hz * np.arange(80_000) / RATE_HZ)
        soundfile.write(tmp_path / f"{frequency_hz}.wav", signal, RATE_HZ)
    monkeypatch.setattr(condition_module, "_MAX_NOISE_SAMPLES", 16_000)

    pool = condition_module._load_noise_pool(Condition(tmp_path, 0), RATE_HZ)

    peaks_hz = [np.abs(np.fft.rfft(segment)).argmax() for segment in pool.reshape(2, RATE_HZ)]
    assert peaks_hz == [1000, 1500]
