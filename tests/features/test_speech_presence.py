import numpy as np
import pytest

import workbench as wb
from workbench.corpora.conditions import noise
from workbench.features.speech_presence import RATE_HZ, has_voice

TIMES_S = np.arange(3 * RATE_HZ) / RATE_HZ
PULSE_ENVELOPE = TIMES_S * 3 % 1 < 0.6


def make_tone(frequency_hz, harmonic_count=1):
    harmonic_numbers = range(1, harmonic_count + 1)
    return sum(np.sin(2 * np.pi * frequency_hz * k * TIMES_S) / k for k in harmonic_numbers)


def detect_voice(sample, condition):
    return has_voice(sample.under(condition).audio(rate_hz=RATE_HZ))


@pytest.mark.parametrize("noise_std", [1e-4, 0.3])
@pytest.mark.parametrize(
    "signal",
    [
        pytest.param(make_tone(440), id="pure-tone"),
        pytest.param(make_tone(50, harmonic_count=20), id="mains-hum"),
        pytest.param(make_tone(700) * PULSE_ENVELOPE, id="pulsed-tone"),
        pytest.param(make_tone(262) + make_tone(330) + make_tone(392), id="chord"),
        pytest.param(np.sin(2 * np.pi * (100 + 400 * TIMES_S) * TIMES_S), id="chirp"),
        *(
            pytest.param(generate_noise(len(TIMES_S), RATE_HZ, np.random.default_rng(0)), id=name)
            for name, generate_noise in noise.GENERATORS.items()
        ),
    ],
)
def test_has_voice_rejects_tones_and_noise(signal, noise_std):
    white_noise = noise_std * np.random.default_rng(1).normal(size=len(signal))

    assert not has_voice(signal + white_noise)


@pytest.mark.parametrize(
    "condition", [wb.Condition(), wb.Condition("siren", -8)], ids=["clean", "siren"]
)
def test_has_voice_accepts_demo_speech(demo, condition):
    assert all(detect_voice(sample, condition) for sample in demo.samples[::25])


@pytest.mark.real
@pytest.mark.parametrize(
    ("condition", "min_recall"),
    [
        pytest.param(wb.Condition(), 1, id="clean"),
        pytest.param(wb.Condition("white", -8, seed=5), 0.98, id="white-noise"),
    ],
)
def test_has_voice_accepts_real_speech(shared, condition, min_recall):
    samples = wb.load_corpus(shared / "vidtimit", check=False).samples[::2]

    assert np.mean([detect_voice(sample, condition) for sample in samples]) >= min_recall
