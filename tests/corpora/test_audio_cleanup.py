"""Inaudible artefacts affect neither the decoded signal nor any error rate."""

import numpy as np
import pytest

import workbench as wb
from tests.recordings import make_white_noise, write_audio
from workbench.corpora.conditions import noise
from workbench.corpora.media.audio import read_audio

RATE_HZ = 16000
DITHER = np.random.default_rng(0).integers(-1, 2, RATE_HZ) / 32768
ARTEFACTS = {
    "offset": lambda signal: signal + 0.01,
    "large offset": lambda signal: signal - 0.3,
    "drift": lambda signal: signal + np.linspace(0, 0.05, len(signal)),
    "rumble": lambda signal: (
        signal + 0.03 * np.sin(2 * np.pi * 4 * np.arange(len(signal)) / RATE_HZ)
    ),
    "digital silence": lambda signal: np.pad(signal, RATE_HZ),
    "dither": lambda signal: np.r_[DITHER, signal, DITHER],
    "louder dither": lambda signal: np.r_[4 * DITHER[:7001], signal],
    "offset and dither": lambda signal: np.r_[DITHER[:7001], signal + 0.05, DITHER],
    "inverted channel": lambda signal: np.c_[signal, -0.9 * signal],
}


@pytest.fixture(scope="module")
def speech(demo, tmp_path_factory):
    """Return synthetic speech with background noise, after a round trip through a WAV file."""
    signal = demo[0].under(wb.Condition("white", 15)).audio(rate_hz=RATE_HZ)
    path = write_audio(tmp_path_factory.mktemp("speech") / "a.wav", signal / 2, rate_hz=RATE_HZ)
    return read_audio(path, rate_hz=RATE_HZ)


@pytest.mark.parametrize("artefact", ARTEFACTS)
def test_read_audio_removes_inaudible_artefact(speech, tmp_path, artefact):
    path = write_audio(tmp_path / "a.wav", ARTEFACTS[artefact](speech), rate_hz=RATE_HZ)
    cleaned = np.trim_zeros(read_audio(path, rate_hz=RATE_HZ))
    assert len(cleaned) == pytest.approx(len(speech), abs=2)
    assert np.correlate(speech, cleaned[2:-2]).max() == pytest.approx(speech @ speech, rel=0.06)
    assert np.sqrt(np.mean(cleaned**2)) == pytest.approx(speech.std(), rel=0.06)


def measure_snr_db(signal, noisy):
    return 10 * np.log10(signal.var() / (noisy - signal).var())


@pytest.mark.parametrize("snr_over", ["utterance", "active"])
def test_condition_snr_is_independent_of_dc_offset_in_files(tmp_path, snr_over):
    speech_path = write_audio(tmp_path / "a.wav", make_white_noise(1, 16000) + 9000)
    noise_path = write_audio(tmp_path / "street.wav", make_white_noise(2, 40000) - 9000)
    sample = wb.Sample("a", "a", audio_path=speech_path)
    noisy = sample.under(wb.Condition(noise_path, 6, snr_over=snr_over)).audio(rate_hz=8000)
    assert measure_snr_db(sample.audio(rate_hz=8000), noisy) == pytest.approx(6, abs=0.02)


def test_mix_at_snr_is_independent_of_dc_offset():
    signal = make_white_noise(1, 16000) / np.float32(32768) + 1
    noise_signal = make_white_noise(2, 16000) / np.float32(32768) - 2
    noisy = noise.mix_at_snr(signal, noise_signal, snr_db=3)
    assert measure_snr_db(signal, noisy) == pytest.approx(3, abs=0.02)


@pytest.mark.real
@pytest.mark.parametrize(
    "preset", ["speech_gmm", "gmm_ubm", "recommended_speech", "posterior_union"]
)
def test_eer_is_independent_of_inaudible_artefacts(shared, tmp_path, preset):
    subject_samples = wb.load_corpus(shared / "vidtimit", check=False).people.values()
    enrolment = [sample for samples in subject_samples for sample in samples[:6]]
    probes = [sample for samples in subject_samples for sample in samples[6:]]
    enrolled = getattr(wb.experts, preset)().enrol(enrolment)
    is_genuine = np.array(
        [[probe.person == subject for subject in enrolled.people] for probe in probes]
    )

    def measure_eer(add_artefact):
        modified_probes = []
        for index, probe in enumerate(probes):
            signal = add_artefact(probe.audio(rate_hz=RATE_HZ))
            path = write_audio(tmp_path / f"{index}.wav", signal, rate_hz=RATE_HZ)
            modified_probes.append(wb.Sample(probe.id, probe.person, audio_path=path))
        scores = enrolled.score(modified_probes)
        return wb.metrics.eer(genuine=scores[is_genuine], impostor=scores[~is_genuine])

    artefacts = ARTEFACTS | {"small offset": lambda signal: signal + 0.0009}
    baseline_eer = measure_eer(np.copy)
    eers = {name: measure_eer(add_artefact) for name, add_artefact in artefacts.items()}
    assert eers == pytest.approx(dict.fromkeys(artefacts, baseline_eer), abs=0.015)
