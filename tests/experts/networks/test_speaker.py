from unittest.mock import patch

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import workbench as wb
from tests.kaldi_reference import compute_reference_fbank
from tests.onnx_models import GraphBuilder, write_wespeaker_model
from tests.recordings import make_white_noise, write_audio
from workbench.experts.networks import speaker
from workbench.experts.networks.speaker import WeSpeakerEmbedding


def compute_reference_embedding(path, signal, segment_count=1):
    """Follow WeSpeaker's inference recipe, with independent filterbank and ONNX implementations."""
    features = compute_reference_fbank(signal, rate_hz=16000, window="hamming")
    segments = np.array(np.split(features - features.mean(axis=0), segment_count))
    (embeddings,) = ReferenceEvaluator(str(path)).run(["embs"], {"feats": segments})
    embedding = embeddings.mean(axis=0)
    return embedding / np.linalg.norm(embedding)


def make_audio_sample(path, content):
    return wb.Sample(path.stem, "probe", audio_path=write_audio(path, content, rate_hz=16000))


def count_embedded_inputs(corpus, expert):
    """Return the number of signals that `wb.run` passes to the network."""
    with patch.object(
        WeSpeakerEmbedding, "embed_input", autospec=True, side_effect=WeSpeakerEmbedding.embed_input
    ) as spy:
        wb.run(corpus, {"voice": expert})
    test_input = expert.front_end.make_test_input()
    return sum(not np.array_equal(call.args[1], test_input) for call in spy.call_args_list)


@pytest.fixture
def expert(wespeaker_path):
    return wb.experts.wespeaker(wespeaker_path)


@pytest.mark.parametrize("sample_count", [3200, 8000, 12345])
def test_wespeaker_matches_reference_embedding(expert, wespeaker_path, tmp_path, sample_count):
    sample = make_audio_sample(tmp_path / "probe.wav", make_white_noise(0, sample_count))
    expected = compute_reference_embedding(wespeaker_path, sample.audio(rate_hz=16000))
    np.testing.assert_allclose(expert.front_end(sample)[0], expected, atol=1e-5)


@pytest.mark.real
def test_wespeaker_matches_reference_on_full_size_resnet34(shared, tmp_path):
    path = write_wespeaker_model(tmp_path / "resnet34.onnx", block_counts=(3, 4, 6, 3), width=32)
    sample = wb.load_corpus(shared / "an4")[0]
    expected = compute_reference_embedding(path, sample.audio(rate_hz=16000))
    np.testing.assert_allclose(wb.experts.wespeaker(path).front_end(sample)[0], expected, atol=1e-5)


def test_wespeaker_averages_equal_segments_of_long_audio(
    expert, wespeaker_path, tmp_path, monkeypatch
):
    monkeypatch.setattr(speaker, "MAX_SEGMENT_FRAMES", 40)
    sample = make_audio_sample(tmp_path / "probe.wav", make_white_noise(0, 400 + 89 * 160))
    signal = sample.audio(rate_hz=16000)
    expected = compute_reference_embedding(wespeaker_path, signal, segment_count=3)
    np.testing.assert_allclose(expert.front_end(sample)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("signal", "reason"), [(np.zeros(8000), "silent"), (make_white_noise(0, 3000), "too short")]
)
def test_wespeaker_fails_to_acquire_unusable_audio(expert, voices, tmp_path, signal, reason):
    enrolled = expert.enrol(voices.samples[:1])
    probes = [make_audio_sample(tmp_path / "probe.wav", signal), voices[0]]

    with pytest.warns(wb.WorkbenchWarning, match=reason):
        scores = enrolled.score(probes)

    np.testing.assert_allclose(scores, [[np.nan], [1]])


@pytest.mark.integration
def test_wespeaker_run_gives_same_scores_with_cache(expert, voices):
    uncached = wb.run(voices, {"voice": expert}, snr_db=0, use_cache=False)
    cached = wb.run(voices, {"voice": expert}, snr_db=0)
    np.testing.assert_array_equal(cached.table["voice"], uncached.table["voice"])


def test_wespeaker_needs_no_background(expert, voices):
    enrolment = voices.samples[:1]
    expected = expert.enrol(enrolment).score(voices.samples[5:7])
    enrolled = expert.for_independent_enrolment(enrolment).enrol(enrolment)
    np.testing.assert_allclose(enrolled.score(voices.samples[5:7]), expected)


def test_wespeaker_embeds_added_noise(expert, voices):
    noisy = voices[0].under(wb.Condition("white", 0))
    assert expert.enrol(voices.samples[:1]).score([noisy]).item() < 0.999


@pytest.mark.integration
def test_wespeaker_cache_is_keyed_by_weights(voices, tmp_path):
    path = write_wespeaker_model(tmp_path / "net.onnx")
    initial_count = count_embedded_inputs(voices, wb.experts.wespeaker(path))
    copy_count = count_embedded_inputs(voices, wb.experts.wespeaker(path.copy(tmp_path / "b.onnx")))
    write_wespeaker_model(path, seed=1)
    retrained_count = count_embedded_inputs(voices, wb.experts.wespeaker(path))

    assert initial_count == len(voices.samples)
    assert copy_count == 0
    assert retrained_count == initial_count


@pytest.mark.integration
def test_wespeaker_verifies_claim(expert, demo):
    enrolled = expert.enrol([demo[0]])
    assert wb.verify(enrolled, demo[0].person, demo[0].audio_path).score == pytest.approx(1)


def test_wespeaker_rejects_face_model(sface_path):
    with pytest.raises(wb.WorkbenchError, match=r"sface\.onnx: .*'feats' is not found.*WeSpeaker"):
        wb.experts.wespeaker(sface_path)


def test_wespeaker_rejects_other_filter_count(tmp_path):
    path = write_wespeaker_model(tmp_path / "net.onnx", n_filters=40)
    with pytest.raises(wb.WorkbenchError, match=r"^[^\n]*\(batch, frames, 80\)"):
        wb.experts.wespeaker(path)


def test_wespeaker_rejects_frame_level_output(tmp_path):
    builder = GraphBuilder()
    builder.add_node("Relu", "feats", output="embs")
    shape = ["B", "T", 80]
    path = builder.write_model(tmp_path / "net.onnx", {"feats": shape}, {"embs": shape}, opset=14)
    with pytest.raises(wb.WorkbenchError, match=r"'embs' has shape \(1, \d+, 80\)"):
        wb.experts.wespeaker(path)
