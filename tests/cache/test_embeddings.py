"""Batching of a user-defined model, and the disk cache of its embeddings."""

import os
import re
import stat

import joblib
import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor

import workbench as wb
from workbench.cache import directory, disk
from workbench.cache.embeddings import EmbeddingCache, make_test_audio
from workbench.utils.files import get_resource_path

SAMPLE_COUNT = 56
PROBE_COUNT = 24
TEST_AUDIO = make_test_audio(8000)


@pytest.fixture(autouse=True)
def cache_path(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def corpus(demo):
    return demo.with_people(list(demo.people)[:4])


@pytest.fixture(scope="module")
def uncached_scores(corpus):
    return score_with_model(corpus, compute_mean_cepstrum, name=None, use_cache=False)


def compute_mean_cepstrum(audio):
    return wb.features.mfcc(audio, rate_hz=8000).mean(axis=0)


def compute_thumbnails(images):
    return [image[::16, ::16].ravel() for image in images]


def is_test_input(audio):
    return np.array_equal(audio, TEST_AUDIO)


def score_with_model(corpus, model, *, name="model", batch_size=None, **run_options):
    expert = wb.experts.audio_embedding(model, rate_hz=8000, name=name, batch_size=batch_size)
    return wb.run(corpus, {"voice": expert}, qualities={}, **run_options)["voice"]


def find_cache_misses(values):
    """Embed an array per value through a new `EmbeddingCache`, and return the computed values."""
    computed_values = []

    def run_model(inputs):
        computed_values.extend(int(array[0]) for array in inputs if array[0] > 0)
        return [2 * array for array in inputs]

    inputs = [np.full(value, value, np.float32) for value in values]
    outputs = EmbeddingCache("model", test_input=-np.ones(1)).load_or_compute(inputs, run_model)
    for model_input, output in zip(inputs, outputs, strict=True):
        np.testing.assert_array_equal(output, 2 * model_input, strict=True)
    return computed_values


def test_embedding_cache_finds_inputs_across_stored_batches():
    assert find_cache_misses([1, 2, 3]) == [1, 2, 3]
    assert find_cache_misses([4, 5]) == [4, 5]
    wb.memory.forget()
    assert find_cache_misses([5, 6, 1, 3, 1]) == [6]
    assert len(directory.list_keys("embeddings")) == 3


@pytest.mark.parametrize("is_new_process", [False, True])
def test_embedding_cache_replaces_corrupt_batch(cache_path, is_new_process):
    find_cache_misses([1, 2])
    assert find_cache_misses([1, 2]) == []
    (path,) = cache_path.iterdir()
    path.write_bytes(b"corrupt" * 999)
    if is_new_process:
        wb.memory.forget()

    assert find_cache_misses([1, 2]) == [1, 2]
    assert find_cache_misses([1, 2]) == []


def test_embedding_cache_recomputes_evicted_batch():
    find_cache_misses([1, 2])
    assert find_cache_misses([1, 2]) == []

    directory.delete_files()

    assert find_cache_misses([1, 2]) == [1, 2]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no POSIX modes")
def test_embedding_cache_writes_private_files(cache_path):
    find_cache_misses([1])

    assert [stat.S_IMODE(path.stat().st_mode) for path in cache_path.iterdir()] == [0o600]


def test_named_model_computes_each_input_once_in_batches(corpus, uncached_scores):
    batch_sizes = []

    def embed_batch(batch):
        if not is_test_input(batch[0]):
            batch_sizes.append(len(batch))
        return np.array(list(map(compute_mean_cepstrum, batch)))

    def count_computed_inputs(**options):
        batch_sizes.clear()
        scores = score_with_model(corpus, embed_batch, batch_size=5, **options)
        np.testing.assert_array_equal(scores[: len(uncached_scores)], uncached_scores)
        return sum(batch_sizes)

    assert count_computed_inputs() == SAMPLE_COUNT
    assert max(batch_sizes) == 5
    assert count_computed_inputs() == 0
    assert count_computed_inputs(snr_db=0) == PROBE_COUNT
    assert count_computed_inputs(use_cache=False) == SAMPLE_COUNT
    assert count_computed_inputs(name="other") == SAMPLE_COUNT


@pytest.mark.parametrize("test_input_result", ["embedding", "none", "exception"])
def test_different_models_with_same_name_share_no_embeddings(corpus, test_input_result):
    calls = []

    def make_model(dimension_count):
        def embed_audio(audio):
            calls.append(dimension_count)
            if is_test_input(audio) and test_input_result == "exception":
                raise RuntimeError("no speech")
            if is_test_input(audio) and test_input_result == "none":
                return None
            return compute_mean_cepstrum(audio)[:dimension_count]

        return embed_audio

    for dimension_count in (4, 8):
        model = make_model(dimension_count)
        expected = score_with_model(corpus, model, name=None)
        np.testing.assert_array_equal(score_with_model(corpus, model), expected)
    calls.clear()

    np.testing.assert_array_equal(score_with_model(corpus, make_model(8)), expected)
    assert len(calls) <= 10  # only the inputs that identify the model


@pytest.mark.parametrize("invalid_output", [None, [], [0.0, 0.0], [np.nan, 1.0]])
def test_failed_embedding_is_not_cached(corpus, invalid_output):
    failing_inputs = [corpus.protocol.probes[0].audio(rate_hz=8000)]

    def embed_audio(audio):
        is_failing = any(np.array_equal(audio, failing_input) for failing_input in failing_inputs)
        return invalid_output if is_failing else compute_mean_cepstrum(audio)

    with pytest.warns(wb.WorkbenchWarning):
        assert np.isnan(score_with_model(corpus, embed_audio)).any()
    failing_inputs.clear()
    assert np.isfinite(score_with_model(corpus, embed_audio)).all()


def test_run_supports_model_that_reuses_output_buffer(corpus, uncached_scores):
    buffer = compute_mean_cepstrum(corpus[0].audio(rate_hz=8000))

    def embed_audio(audio):
        buffer[:] = compute_mean_cepstrum(audio)
        return buffer

    np.testing.assert_array_equal(score_with_model(corpus, embed_audio), uncached_scores)


@pytest.mark.integration
def test_worker_processes_cache_embeddings(corpus):
    def embed_audio(audio):
        return np.abs(np.fft.rfft(audio, 4096))[:64]

    with joblib.parallel_config(backend="loky"):
        score_with_model(corpus, embed_audio)
    get_reusable_executor().shutdown()

    batches = [
        disk.load_entry(key, category="embeddings") for key in directory.list_keys("embeddings")
    ]
    assert sum(map(len, batches)) == SAMPLE_COUNT


@pytest.mark.integration
def test_verify_and_login_write_no_cache_files(demo, cache_path):
    experts = {
        "voice": wb.experts.audio_embedding(compute_mean_cepstrum, rate_hz=8000, name="model"),
        "face": wb.experts.eigenfaces(components=5),
    }
    gate = wb.login(demo.with_people(list(demo.people)[:8]), experts=experts)
    claim = next(iter(gate.names))
    wb.memory.forget()

    with disk.enable_disk_cache():  # as inside a figure's recipe
        gate.attempt(gate.unseen[0], prompt=None, claim=claim)
        wb.verify(gate.experts, claim, gate.unseen[1])

    assert list(cache_path.iterdir()) == []


@pytest.mark.integration
def test_image_embedding_gives_same_scores_with_batching(corpus):
    experts = {
        "single": wb.experts.image_embedding(
            lambda image: compute_thumbnails([image])[0], max_frames=2
        ),
        "batched": wb.experts.image_embedding(
            compute_thumbnails, max_frames=2, batch_size=7, name="thumbnails"
        ),
    }

    scores = wb.run(corpus, experts)

    assert np.array_equal(scores["single"], scores["batched"])


def test_image_embedding_rejects_wrong_output_count(corpus):
    expert = wb.experts.image_embedding(lambda _: [[1, 2]], batch_size=3)

    with pytest.raises(wb.WorkbenchError, match="one embedding per input: expected 3, got 1"):
        wb.run(corpus, {"face": expert})


@pytest.mark.real
def test_documented_hub_model_has_low_eer_on_orl(shared):
    pytest.importorskip("transformers")
    page = get_resource_path("docs/guides/custom-experts.md").read_text("utf-8")
    example_code = re.search(r"```python\n(from transformers.*?)```", page, re.S)[1]
    namespace = {"wb": wb}
    exec(example_code, namespace)

    scores = wb.run(wb.load_corpus(shared / "orl"), {"face": namespace["face"]})

    print(scores.eer_table())
    assert scores.eer("face") < 0.15
