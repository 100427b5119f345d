import warnings
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
import soundfile
from PIL import Image

import workbench as wb
from workbench.experts.asr import login_grammar, sphinx
from workbench.experts.base import FailureToAcquireWarning
from workbench.experts.face import LowConfidenceError

pytestmark = pytest.mark.integration
requires_recogniser = pytest.mark.skipif(
    not sphinx.has_recogniser(), reason=sphinx.MISSING_RECOGNISER_MESSAGE
)


@pytest.fixture(scope="module")
def corpus(demo):
    return demo.with_people(list(demo.people)[:8])


@pytest.fixture(scope="module")
def gate(corpus):
    return wb.login(corpus)


@pytest.fixture(scope="module")
def client_clips(gate):
    return [clip for clip in gate.unseen if clip.person in gate.names and "login" in clip.id]


@pytest.fixture(scope="module")
def spoken_decisions(gate, client_clips):
    return [
        gate.attempt(clip, prompt=login_grammar.extract_prompt(clip.text)) for clip in client_clips
    ]


def get_failed_checks(decision):
    return [check.name for check in decision.checks if check.passed is False]


@requires_recogniser
def test_attempt_recognises_and_accepts_clients(client_clips, spoken_decisions):
    claims = [decision.claim for decision in spoken_decisions]
    assert claims == [clip.person for clip in client_clips]
    assert np.mean([decision.accepted for decision in spoken_decisions]) > 0.6


@requires_recogniser
def test_attempt_rejects_replay_with_different_prompt(gate, client_clips, spoken_decisions):
    accepted_index = [decision.accepted for decision in spoken_decisions].index(True)

    decision = gate.attempt(client_clips[accepted_index], prompt="99 88 97")

    assert not decision.accepted
    assert get_failed_checks(decision) == ["phrase"]


def test_attempt_rejects_unenrolled_impostors(gate):
    impostor_clips = [clip for clip in gate.unseen if clip.person not in gate.names]
    decisions = [
        gate.attempt(clip, prompt=None, claim=client)
        for clip, client in product(impostor_clips, gate.names)
    ]
    assert np.mean([decision.accepted for decision in decisions]) < 0.1


def test_attempt_rejects_clip_without_face(gate, client_clips, tmp_path):
    Image.new("L", (160, 192), 80).save(tmp_path / "blank.png")
    clip = replace(client_clips[0], frame_paths=(tmp_path / "blank.png",))

    decision = gate.attempt(clip, prompt=None, claim=clip.person)

    assert not decision.accepted
    assert get_failed_checks(decision) == ["face"]


def test_attempt_rejects_silent_clip(gate, client_clips, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    clip = replace(client_clips[0], audio_path=tmp_path / "silence.wav")

    decision = gate.attempt(clip, prompt=None, claim=clip.person)

    assert not decision.accepted
    assert get_failed_checks(decision) == ["speech"]


def test_attempt_rejects_unknown_claim_and_escapes_its_html(gate, client_clips):
    decision = gate.attempt(client_clips[0], prompt=None, claim="<b>eve</b>")
    assert not decision.accepted
    assert "<b>eve" not in decision._repr_html_()


@pytest.fixture
def without_recogniser(monkeypatch):
    monkeypatch.setattr(sphinx, "find_spec", lambda name: None)


def test_attempt_with_prompt_requires_recogniser(gate, client_clips, without_recogniser):
    with pytest.raises(wb.WorkbenchError, match="pocketsphinx"):
        gate.attempt(client_clips[0], prompt="25-86-42", claim=client_clips[0].person)


@dataclass(frozen=True)
class SyntheticFrontEnd:
    """Noisy one-hot vectors of each subject. It raises `error` for the sample `failing_id`."""

    subjects: tuple[str, ...]
    failing_id: str
    error: Exception

    def __call__(self, sample):
        if sample.id == self.failing_id:
            raise self.error
        rng = np.random.default_rng(list(f"{sample.id} {self.error}".encode()))
        return rng.normal(np.equal(self.subjects, sample.person), 0.3)


def test_login_suppresses_only_routine_warnings_of_development_run(corpus):
    fold = corpus.protocol.folds[0]
    dev_probes = next(trials.probes for trials in fold.trials if trials.group == "dev")
    subjects = tuple(corpus.people)
    front_ends = {
        "face": SyntheticFrontEnd(subjects, dev_probes[0].id, LowConfidenceError("low confidence")),
        "speech": SyntheticFrontEnd(subjects, dev_probes[1].id, wb.Unusable("silent")),
    }
    experts = {name: wb.experts.EmbeddingExpert(extract) for name, extract in front_ends.items()}

    with warnings.catch_warnings(record=True, action="always") as records:
        wb.login(corpus, experts=experts)

    assert [record.category for record in records] == [FailureToAcquireWarning]
    assert records[0].message.reason == "silent"


def test_login_propagates_warning_of_custom_expert(corpus):
    def extract_features(sample):
        warnings.warn(f"warning for {sample.id}", wb.WorkbenchWarning, stacklevel=1)
        return np.random.default_rng(list(sample.id.encode())).normal(size=(1, 8))

    expert = wb.experts.EmbeddingExpert(extract_features)
    fold = corpus.protocol.folds[0]
    dev_probes = next(trials.probes for trials in fold.trials if trials.group == "dev")

    with warnings.catch_warnings(record=True, action="always") as records:
        wb.login(corpus, experts={"speech": expert, "face": expert})

    assert f"warning for {dev_probes[0].id}" in [str(record.message) for record in records]


def test_login_explorer_marks_typed_claim_without_recogniser(gate, without_recogniser):
    text = wb.explore.login(gate).text
    assert "typed" in text
    assert "not checked" in text


def test_login_explorer_updates_typed_claim_and_draws_failure(gate):
    explorer = wb.explore.login(gate)
    first_client, second_client, *_ = gate.names
    clip_ids = explorer.controls["clip"].options
    second_clip_id = next(clip_id for clip_id in clip_ids if clip_id.startswith(second_client))

    explorer.set(claim=first_client, clip=second_clip_id)
    assert explorer.values["claim"] == second_client

    explorer.set(image="dark:7")
    annotation = explorer.canvas.figure.axes[1].texts[-1].get_text()
    assert annotation.startswith("No fused score\nface:")


@requires_recogniser
def test_login_explorer_redraws_when_controls_change(gate):
    explorer = wb.explore.login(gate)
    initial_image = explorer.canvas.widget.value
    assert "name passed" in explorer.text

    explorer.set(snr_db=0, clip=explorer.controls["clip"].options[-1])

    assert explorer.text.startswith("Rejected")
    assert explorer.canvas.widget.value != initial_image
