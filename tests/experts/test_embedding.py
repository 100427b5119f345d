import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

import workbench as wb
from tests.recordings import write_audio
from workbench.features.face.detection import locate


def compute_log_spectrum(signal):
    frames = signal[: len(signal) // 64 * 64].reshape(-1, 64)
    return np.log(np.abs(np.fft.rfft(frames)).mean(0))


@pytest.fixture(scope="module")
def small_corpus(demo):
    return demo.with_people(list(demo.people)[:4])


@pytest.fixture(scope="module")
def small_corpus_vectors(small_corpus):
    return {
        sample.id: np.random.default_rng(seed).normal(size=4)
        for seed, sample in enumerate(small_corpus.samples)
    }


@pytest.fixture
def fileless_corpus():
    samples = (wb.Sample(f"p{i}/{j}", f"p{i}") for i in range(6) for j in range(5))
    return wb.Corpus("fileless", tuple(samples))


@pytest.fixture
def vectors(fileless_corpus):
    """Embeddings of the `fileless_corpus` that cluster by subject."""
    rng = np.random.default_rng(0)
    centres = dict(zip(fileless_corpus.people, rng.normal(size=(6, 8)) + 2, strict=True))
    return {
        sample.id: centres[sample.person] + rng.normal(0, 0.1, 8)
        for sample in fileless_corpus.samples
    }


@pytest.mark.parametrize("centred", [False, True])
def test_precomputed_scores_cosine_to_subject_mean(fileless_corpus, vectors, centred):
    unit_vectors = normalize(list(vectors.values()))
    subject_means = unit_vectors.reshape(6, 5, 8).mean(1)
    centre = subject_means.mean(0) if centred else 0
    expected = cosine_similarity(unit_vectors - centre, subject_means - centre)

    expert = wb.experts.precomputed(vectors, sense=None, centred=centred)
    scores = expert.enrol(fileless_corpus.samples).score(fileless_corpus.samples)

    np.testing.assert_allclose(scores, expected, atol=1e-12)


def test_precomputed_accepts_dict_dataframe_and_npz(fileless_corpus, vectors, tmp_path):
    np.savez(tmp_path / "vectors.npz", **vectors)
    windows_paths = [f"{sample_id}.WAV".replace("/", "\\") for sample_id in vectors]
    dataframe = pd.DataFrame(vectors.values(), windows_paths)
    with np.load(tmp_path / "vectors.npz") as archive:
        sources = {"dict": vectors, "dataframe": dataframe, "archive": archive}
        experts = {
            name: wb.experts.precomputed(source, sense=None) for name, source in sources.items()
        }

    scores = wb.run(fileless_corpus, experts)

    assert scores.eer("dict") == 0
    np.testing.assert_array_equal(scores["dataframe"], scores["dict"])
    np.testing.assert_array_equal(scores["archive"], scores["dict"])


def test_precomputed_ignores_condition_of_other_modality(small_corpus, small_corpus_vectors):
    expert = wb.experts.precomputed(small_corpus_vectors, sense="image")
    scores = wb.run(small_corpus, {"face": expert}, snr_db=0, qualities={})
    np.testing.assert_array_equal(scores.clean["face"], scores.where(snr_db=0)["face"])


def test_precomputed_rejects_condition_of_its_modality(small_corpus, small_corpus_vectors):
    expert = wb.experts.precomputed(small_corpus_vectors, sense="audio")
    with pytest.raises(wb.WorkbenchError, match="precomputed embeddings cannot be degraded"):
        wb.run(small_corpus, {"voice": expert}, snr_db=0, qualities={})


@pytest.mark.parametrize(
    "vector", [None, np.zeros(8), np.full(8, np.nan), []], ids=["absent", "zero", "nan", "empty"]
)
def test_precomputed_treats_missing_vector_as_failure_to_acquire(fileless_corpus, vectors, vector):
    if vector is None:
        del vectors["p0/0"]
    else:
        vectors["p0/0"] = vector
    enrolled = wb.experts.precomputed(vectors, sense=None).enrol(fileless_corpus.samples[1:])

    with pytest.warns(wb.WorkbenchWarning, match="p0/0"):
        scores = enrolled.score(fileless_corpus.samples[:2])

    assert np.isnan(scores).all(1).tolist() == [True, False]


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        (np.ones(3), "same dimension, got 3 and 8"),
        ("text", "must be an array of numbers, got str"),
        (1.0, r"got \(\)"),
        (np.ones((2, 2, 2)), r"got \(2, 2, 2\)"),
    ],
)
def test_precomputed_rejects_malformed_vector(fileless_corpus, vectors, vector, message):
    vectors["p0/0"] = vector
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.experts.precomputed(vectors, sense=None).enrol(fileless_corpus.samples)


def test_audio_embedding_receives_each_noisy_signal_once_per_condition(small_corpus):
    signals = []

    def record_signal(signal):
        signals.append(signal)
        return compute_log_spectrum(signal)

    expert = wb.experts.audio_embedding(record_signal, rate_hz=8000, centred=True)
    scores = wb.run(small_corpus, {"custom": expert}, snr_db=-10, qualities={})

    assert len(signals) == len(small_corpus) + len(small_corpus.protocol.probes)
    assert {(signal.dtype.name, signal.ndim) for signal in signals} == {("float32", 1)}
    assert scores.clean.eer("custom") < scores.where(snr_db=-10).eer("custom")


def test_audio_embedding_rejects_silence_without_calling_function(tmp_path):
    sample = wb.Sample("a", "ann", audio_path=write_audio(tmp_path / "a.wav", np.zeros(8000)))
    with pytest.raises(wb.WorkbenchError, match="silent"):
        wb.experts.audio_embedding(pytest.fail, rate_hz=8000).front_end(sample)


@pytest.mark.parametrize(
    ("options", "shape"), [({}, (112, 112)), ({"colour": True, "size": 32}, (32, 32, 3))]
)
def test_image_embedding_crops_uint8_faces_of_requested_shape(demo, options, shape):
    expert = wb.experts.image_embedding(np.ravel, aligned=True, max_frames=2, **options)
    faces = expert.front_end.load_inputs(demo[0])
    assert [(face.shape, face.dtype) for face in faces] == [(shape, np.uint8)] * 2


def test_image_embedding_aligns_eyes_to_canonical_coordinates(demo):
    expert = wb.experts.image_embedding(np.ravel, aligned=True, max_frames=2)
    face = expert.front_end.load_inputs(demo[0])[0]
    np.testing.assert_allclose(locate(face).eyes, [[38, 52], [73, 52]], atol=5)


def test_image_embedding_degrades_colour_images(demo):
    def compute_max_gradient(image):
        return np.abs(np.diff(image.astype(float), axis=0)).max()

    front_end = wb.experts.image_embedding(np.ravel, colour=True, max_frames=1).front_end
    (sharp,) = front_end.load_inputs(demo[0])
    (blurred,) = front_end.load_inputs(demo[0].under(wb.Condition(image="blur:20")))

    assert blurred.shape == sharp.shape
    assert compute_max_gradient(blurred) < compute_max_gradient(sharp)


def test_image_embedding_averages_usable_frames(make_image_sample):
    outputs_by_grey_level = [None, [[10.0, 0]], [0, 1.0]]
    sample = make_image_sample("clip", [np.full((4, 4), level) for level in range(3)])
    expert = wb.experts.image_embedding(lambda image: outputs_by_grey_level[image[0, 0]])
    np.testing.assert_allclose(expert.enrol([sample]).back_end.models[0], [0.5**0.5] * 2)


def test_image_embedding_requires_face_for_alignment(make_image_sample):
    sample = make_image_sample("clip", [np.full((4, 4), level) for level in range(3)])
    with pytest.raises(wb.WorkbenchError, match="no face found"):
        wb.experts.image_embedding(np.ravel, aligned=True).front_end(sample)
