import copy
import gc
import tempfile
import weakref
from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench.cache import disk, memory
from workbench.experts.asr import login_grammar, sphinx
from workbench.experts.background import BackgroundPipeline
from workbench.verification import classroom as classroom_module
from workbench.verification.classroom import fuse_opinions

pytestmark = pytest.mark.integration


def copy_to_arrays(sample, **media):
    audio = sample.audio(rate_hz=16000)
    image = sample.frames(limit=1, colour=True).images[0]
    return wb.Sample(**{"audio": audio, "rate_hz": 16000, "image": image} | media)


@pytest.fixture(scope="module")
def shared_classroom(demo):
    classroom = wb.Classroom()
    for person in "alpha", "bravo":
        classroom.enrol(person, demo.people[person][:2])
        classroom.attempt(demo.people[person][8], person=person)
    return classroom


@pytest.fixture
def classroom(shared_classroom):
    """Two people with one attempt each. Copying is faster than enrolling."""
    experts = shared_classroom._experts
    return copy.deepcopy(shared_classroom, {id(experts): experts})


def test_decide_accepts_genuine_claim_and_rejects_impostor_claim(classroom):
    attempt = classroom.attempts[0]

    assert classroom.decide(attempt, "alpha").accepted
    assert not classroom.decide(attempt, "bravo").accepted


def test_decide_matches_closed_form(classroom):
    decision = classroom.decide(classroom.attempts[0], "alpha")

    rule, opinions = classroom.rule, decision.opinions
    speech, face = (
        1 / (1 + np.exp((sigmoid.mean - opinions[name]) / sigmoid.std))
        for name, sigmoid in rule.normalisers.items()
    )
    weight = rule.weights[0] / (1 + np.exp(-rule.a * (opinions["speech_quality"] - rule.b)))
    assert decision.score == pytest.approx(weight * speech + (1 - weight) * face)


def test_decide_accepts_by_face_when_speech_fails_in_noise(classroom):
    attempt = classroom.attempts[0]
    noise = wb.Condition("white", -15)

    assert classroom.decide(attempt, "alpha", condition=noise).accepted
    classroom.rule = replace(classroom.rule, weights=(1, 0), b=-10)
    assert not classroom.decide(attempt, "alpha", condition=noise).accepted


def test_decide_reuses_features_after_rule_change(classroom, monkeypatch):
    monkeypatch.delattr(BackgroundPipeline, "extract_probe_features")
    classroom.threshold = 1

    assert not classroom.decide(classroom.attempts[0], "alpha").accepted


def test_scores_give_the_fused_scores_of_decide(classroom):
    expected = [
        classroom.decide(attempt, claim).score
        for attempt in classroom.attempts
        for claim in classroom.people
    ]

    np.testing.assert_allclose(classroom.rule(classroom.scores), expected, rtol=1e-5)
    np.testing.assert_allclose(fuse_opinions(classroom.rule, classroom.trials), expected, rtol=1e-5)
    assert classroom.scores.genuine.tolist() == [True, False, False, True]


def test_remove_leaves_scores_of_single_remaining_person_unchanged(classroom):
    expected_score = classroom.decide(classroom.attempts[0], "alpha").score

    classroom.remove("BRAVO")

    assert classroom.decide(classroom.attempts[0], "alpha").score == expected_score
    assert classroom.trials[["claimed", "person"]].to_numpy().tolist() == [["alpha", "alpha"]]


def test_remove_frees_recordings_and_models(classroom):
    samples = [sample for sample in classroom.recordings if sample.person == "bravo"]
    media = [source for sample in samples for source in (sample.audio_path, *sample.frame_paths)]
    objects = [*media, *classroom._models["bravo"].values(), classroom.attempts[1]]
    references = list(map(weakref.ref, objects))
    del samples, media, objects

    classroom.remove("bravo")

    gc.collect()
    assert [reference() for reference in references] == [None] * len(references)


def test_classroom_writes_to_no_cache_and_no_temporary_file(classroom, demo, tmp_path, monkeypatch):
    take = copy_to_arrays(demo.people["cobalt"][0])
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))  # so that any use raises
    monkeypatch.chdir(tmp_path)
    cached_keys = set(memory._results)

    with disk.set_enabled(True):
        classroom.enrol("cobalt", take)
        attempt = classroom.attempt(take)
        condition = wb.Condition("white", 0, channel="room:0.4", image="dark:4")
        classroom.decide(attempt, "cobalt", condition=condition)

    assert set(memory._results) == cached_keys
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("media", "message"),
    [
        ({"audio": np.zeros(32000)}, "silent"),
        ({"audio": np.random.default_rng(0).normal(0, 0.01, 32000)}, "no speech"),
        ({"audio": np.zeros(31 * 16000)}, "at most 30 s"),
        ({"image": np.full((240, 320), 90, np.uint8)}, "no face"),
        ({"image": None}, "only audio"),
    ],
)
def test_enrol_and_attempt_refuse_unusable_recording(classroom, demo, media, message):
    take = copy_to_arrays(demo.people["cobalt"][0], **media)

    with pytest.raises(wb.WorkbenchError, match=message):
        classroom.enrol("cobalt", take)
    with pytest.raises(wb.WorkbenchError, match=message):
        classroom.attempt(take)
    assert repr(classroom) == "Classroom (enrolled: 2, attempts: 2)"


@pytest.mark.parametrize(
    ("name", "message"), [("", "name must"), (" ALPHA", "already enrolled"), ("Guest", "reserved")]
)
def test_enrol_refuses_unavailable_name(classroom, demo, name, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        classroom.enrol(name, demo[0])


def test_attempt_refuses_empty_classroom(demo):
    with pytest.raises(wb.WorkbenchError, match="at least 1 enrolled"):
        wb.Classroom().attempt(demo[0])


def test_attempt_refuses_recording_over_limit(classroom, demo, monkeypatch):
    monkeypatch.setattr(classroom_module, "MAX_RECORDING_COUNT", len(classroom.recordings))

    with pytest.raises(wb.WorkbenchError, match="at most 6 recordings"):
        classroom.attempt(demo[0])


@pytest.mark.skipif(not sphinx.has_recogniser(), reason="requires pocketsphinx")
def test_attempt_rejects_replay_under_new_prompt(classroom, demo):
    clip = replace(demo.people["alpha"][9], span_s=(0.85, 10))  # without the spoken name

    spoken = classroom.attempt(clip, prompt=login_grammar.extract_prompt(clip.text))
    replayed = classroom.attempt(clip, prompt="21-21-21")

    assert classroom.decide(spoken, "alpha").accepted
    assert not classroom.decide(replayed, "alpha").accepted


def test_save_writes_corpus_with_enrolment_and_attempt_sessions(classroom, tmp_path):
    corpus = wb.load_corpus(classroom.save(tmp_path / "class"))

    assert [sample.session for sample in corpus.people["bravo"]] == ["1", "1", "2"]
    assert corpus.senses == ("audio", "image")
