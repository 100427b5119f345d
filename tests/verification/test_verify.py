import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from tests.recordings import make_tone, make_white_noise, truncate_file, write_audio, write_image
from workbench.corpora.media.audio import read_channels
from workbench.experts.base import FailureToAcquireWarning

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def corpus(demo):
    corpus = demo.with_people(list(demo.people)[:5]).with_protocol("fixed")
    return corpus.with_protocol(corpus.protocol.with_in_set_claims())


@pytest.fixture(scope="module")
def experts():
    return {
        "speech": wb.experts.speech_gmm(n_mixtures=4),
        "face": wb.experts.image_embedding(
            lambda image: image[::8, ::8].ravel(), max_frames=1, centred=True
        ),
    }


@pytest.fixture(scope="module")
def scores(corpus, experts):
    return wb.run(corpus, experts, snr_db=0)


@pytest.fixture(scope="module")
def rule(scores):
    return wb.fusion.fit_adaptive(scores)


@pytest.fixture(scope="module")
def enrolled(corpus, experts):
    """The enrolled `experts`, and the quality measure that the adaptive `rule` requires."""
    enrolment = corpus.protocol.folds[0].enrolment
    all_experts = experts | {"q": wb.experts.noise_quality()}
    return {name: expert.enrol(enrolment) for name, expert in all_experts.items()}


@pytest.fixture(scope="module")
def probe(corpus):
    """A test sample of the first client."""
    client = corpus.protocol.folds[0].enrolment[0].person
    return corpus.people[client][-1]


@pytest.fixture
def audio_path(probe, tmp_path):
    return write_audio(tmp_path / "voice.wav", probe.audio(rate_hz=8000), subtype="FLOAT")


@pytest.fixture
def image_path(probe, tmp_path):
    return write_image(tmp_path / "face.png", probe.frames(limit=1).images[0])


def test_verify_matches_fused_score_of_run(enrolled, rule, scores, probe):
    fused_scores = scores.clean.test.with_system("fused", rule)
    for claim in enrolled["speech"].people:
        (expected,) = fused_scores.where(probe=probe.id, claimed=claim)["fused"]

        decision = wb.verify(enrolled, claim, str(probe.audio_path), rule=rule, threshold=0.5)

        assert decision.score == pytest.approx(expected, abs=1e-5)
        assert decision.accepted == (expected >= 0.5)
        assert bool(decision) == decision.accepted
    assert repr(decision).startswith(f"{claim}: rejected, score 0.")


def test_verify_combines_separate_image_and_audio_files(
    enrolled, rule, probe, audio_path, image_path
):
    expected = wb.verify(enrolled, probe.person, probe, rule=rule)
    assert wb.verify(enrolled, probe.person, image_path, audio_path, rule=rule) == expected


def test_verify_rejects_missing_modality_by_default(enrolled, rule, probe, audio_path):
    with pytest.warns(wb.WorkbenchWarning, match="no images"):
        decision = wb.verify(enrolled, probe.person, audio_path, rule=rule, threshold=-np.inf)
    assert not decision


def test_verify_fuses_remaining_scores_with_allow_missing(enrolled, rule, probe, audio_path):
    speech_score = wb.verify(enrolled, probe.person, probe, rule=rule).opinions["speech"]

    with pytest.warns(wb.WorkbenchWarning, match="no images"):
        decision = wb.verify(enrolled, probe.person, audio_path, rule=rule, allow_missing=True)

    assert "face none" in repr(decision)
    assert decision.score == pytest.approx(rule.normalisers["speech"](speech_score))


@pytest.mark.parametrize(
    "signal", [make_tone(440, duration_s=3), make_white_noise(1, 24000)], ids=["tone", "noise"]
)
def test_verify_treats_non_speech_as_audio_failure_to_acquire(
    enrolled, rule, probe, image_path, tmp_path, signal
):
    paths = (write_audio(tmp_path / "voice.wav", signal), image_path)

    with pytest.warns(FailureToAcquireWarning, match=r"voice\.wav: excluded: no speech"):
        decision = wb.verify(enrolled, probe.person, *paths, rule=rule, threshold=-np.inf)

    assert not decision
    assert decision.failures == {"speech": "no speech detected", "q": "no speech detected"}
    assert wb.verify(enrolled["face"], probe.person, *paths, threshold=-np.inf)


def test_verify_detects_speech_at_negative_snr(enrolled, rule, probe):
    noisy_probe = probe.under(wb.Condition("white", -8))
    assert wb.verify(enrolled, probe.person, noisy_probe, rule=rule, threshold=-np.inf)


def test_verify_accepts_score_equal_to_threshold(enrolled, probe):
    score = wb.verify(enrolled["speech"], probe.person, probe).score
    assert wb.verify(enrolled["speech"], probe.person, probe, threshold=score)


def test_verify_rejects_silence_at_any_threshold(enrolled, probe, tmp_path):
    path = write_audio(tmp_path / "a.wav", np.zeros(8000))
    with pytest.warns(wb.WorkbenchWarning, match="silent"):
        decision = wb.verify(enrolled["speech"], probe.person, path, threshold=-np.inf)
    assert not decision


def test_verify_takes_failure_reason_from_warning_field():
    def score_with_warnings(probes):
        warnings.warn("unrelated", wb.WorkbenchWarning, stacklevel=1)
        warnings.warn(FailureToAcquireWarning("a.png", "excluded: twice"), stacklevel=1)
        return np.full((1, 1), np.nan)

    expert = SimpleNamespace(people=("ann",), score=score_with_warnings)

    with pytest.warns(FailureToAcquireWarning):
        decision = wb.verify(expert, "ann", wb.Sample("a", "ann"))

    assert decision.failures == {"expert": "excluded: twice"}


def test_verify_passes_text_to_text_dependent_expert(demo):
    first_samples, second_samples = list(demo.people.values())[:2]
    expert = wb.experts.subband_baseline().enrol([*first_samples[:4], *second_samples[:4]])
    probe = first_samples[8]

    with_text = wb.verify(expert, probe.person, probe.audio_path, text=probe.text)

    assert with_text == wb.verify(expert, probe.person, probe)
    assert with_text != wb.verify(expert, probe.person, probe.audio_path)


def test_decision_truth_value_requires_threshold(enrolled, probe):
    decision = wb.verify(enrolled, probe.person, probe)
    with pytest.raises(wb.WorkbenchError, match=r"requires a threshold.*got threshold=None"):
        bool(decision)


def test_verify_requires_rule_for_threshold_with_several_experts(enrolled, probe):
    with pytest.raises(wb.WorkbenchError, match="requires a rule"):
        wb.verify(enrolled, probe.person, probe, threshold=0)


def test_verify_rejects_unenrolled_claim(enrolled, probe):
    with pytest.raises(wb.WorkbenchError, match="'nobody' is not enrolled"):
        wb.verify(enrolled, "nobody", probe)


def test_verify_rejects_unenrolled_expert(probe):
    with pytest.raises(wb.WorkbenchError, match="call its enrol"):
        wb.verify(wb.experts.speech_gmm(), probe.person, probe)


def test_verify_reports_quality_measure_missing_from_experts(enrolled, rule, probe):
    without_quality = {"speech": enrolled["speech"], "face": enrolled["face"]}
    with pytest.raises(wb.WorkbenchError, match=r"cannot fuse.*'q'"):
        wb.verify(without_quality, probe.person, probe, rule=rule)


def test_verify_requires_recording(enrolled, probe):
    with pytest.raises(wb.WorkbenchError, match=r"or one Sample, got 0 file"):
        wb.verify(enrolled, probe.person)


def test_verify_reports_missing_file(enrolled, probe, tmp_path):
    with pytest.raises(wb.WorkbenchError, match="no such file"):
        wb.verify(enrolled, probe.person, tmp_path / "missing.wav")


def test_verify_rejects_two_audio_files(enrolled, probe, tmp_path):
    paths = (write_audio(tmp_path / "a.wav", 1), write_audio(tmp_path / "b.wav", 2))
    with pytest.raises(wb.WorkbenchError, match="at most one audio file"):
        wb.verify(enrolled, probe.person, *paths)


def test_verify_reports_truncated_file(enrolled, probe, tmp_path):
    with pytest.raises(wb.WorkbenchError, match="truncated"):
        wb.verify(enrolled, probe.person, truncate_file(write_audio(tmp_path / "a.wav", 1)))


def test_verify_scores_arrays_as_their_files(enrolled, probe, tmp_path):
    audio, rate_hz = read_channels(probe.audio_path)
    (image,) = probe.frames(limit=1).images
    audio_path = write_audio(tmp_path / "a.wav", audio.T, rate_hz=rate_hz, subtype="FLOAT")
    image_path = write_image(tmp_path / "a.png", image)
    expected = wb.verify(enrolled, probe.person, audio_path, image_path).opinions

    for recordings in (audio, image), (image_path, audio):
        decision = wb.verify(enrolled, probe.person, *recordings, rate_hz=rate_hz)
        assert decision.opinions == expected


@pytest.mark.parametrize(
    ("recordings", "rate_hz", "message"),
    [
        ([np.zeros(8000)], None, "requires its sampling rate"),
        ([np.zeros((8, 8000))], 8000, "applies to a mono or stereo audio array"),
        ([np.zeros(8000), np.zeros(8000)], 8000, "got audio twice"),
        ([["a.wav", "a.jpg"]], None, "pass files as separate arguments"),
        ([None], None, "got NoneType"),
    ],
)
def test_verify_raises_for_invalid_array(enrolled, probe, recordings, rate_hz, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.verify(enrolled, probe.person, *recordings, rate_hz=rate_hz)
