"""Seeding, caching, modality selection and user-defined transforms of `Condition`."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
import soundfile

import workbench as wb
from workbench.corpora.conditions.condition import CLEAN
from workbench.corpora.media.images import Frames

RATE_HZ = 8000
SIGNAL = np.random.default_rng(0).standard_normal(RATE_HZ).astype(np.float32) / 10


def apply_condition(condition, utterance="a"):
    return condition.apply(SIGNAL, rate_hz=RATE_HZ, utterance=utterance)


# The pinned values in the next three tests must not be updated: a change in seeding changes every
# stored score table and figure.
@pytest.mark.parametrize(
    ("stage", "stream", "expected"),
    [
        ("train", "channel", 2243385667154059982),
        ("train", "image", 2031915248476257174),
        ("train", "white", 4333189730321698755),
        ("test", "channel", 1257962578235188397),
        ("test", "image", 1339210471795042308),
        ("test", "white", 131089262680477702),
    ],
)
def test_create_rng_matches_pinned_draw(stage, stream, expected):
    assert wb.Condition(stage=stage).create_rng("a", stream).integers(1 << 62) == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        pytest.param(wb.Condition("white", 0), [0.19462, -0.01486, 0.06094], id="test-noise"),
        pytest.param(
            wb.Condition("white", 0, stage="train"), [0.14361, -0.0866, 0.05889], id="train-noise"
        ),
        pytest.param(
            wb.Condition("pink", 0, band_hz=(500, 1500)), [0.18887, 0.05851, 0.05922], id="band"
        ),
        pytest.param(wb.Condition(channel="mic:6"), [0.12066, -0.00333, -0.00445], id="channel"),
    ],
)
def test_apply_matches_pinned_samples(condition, expected):
    np.testing.assert_allclose(apply_condition(condition)[1000:1003], expected, atol=2e-5)


def test_degrade_frames_matches_pinned_pixels():
    frames = Frames((np.full((4, 4), 255, np.uint8),), np.zeros(1))
    eyes = np.array([[0.0, 0.0], [80.0, 0.0]])
    degraded = wb.Condition(image="dark:4").degrade_frames(frames, eyes=eyes, utterance="a")
    assert degraded.images[0][0].tolist() == [70, 66, 62, 76]


def test_noise_realisation_is_independent_of_snr_and_name_case():
    noise_at_0_db = apply_condition(wb.Condition("white", 0)) - SIGNAL
    noise_at_20_db = apply_condition(wb.Condition("WHITE", 20)) - SIGNAL
    np.testing.assert_allclose(noise_at_20_db * 10, noise_at_0_db, atol=1e-6)


SEED_VARIANTS = [
    pytest.param("b", {}, id="utterance"),
    pytest.param("a", {"seed": 1}, id="seed"),
    pytest.param("a", {"stage": "train"}, id="stage"),
]


@pytest.mark.parametrize(("utterance", "options"), SEED_VARIANTS)
def test_noise_realisation_depends_on_utterance_seed_and_stage(utterance, options):
    reference = apply_condition(wb.Condition("white", 0)) - SIGNAL
    variant = apply_condition(wb.Condition("white", 0, **options), utterance) - SIGNAL
    assert abs(np.corrcoef(reference, variant)[0, 1]) < 0.05


def apply_room(utterance="a", **options):
    return apply_condition(wb.Condition(channel="room:0.5", **options).only("audio"), utterance)


def test_room_realisation_is_independent_of_noise_and_image():
    np.testing.assert_array_equal(apply_room(), apply_room(image="blur:5", noise="pink"))


@pytest.mark.parametrize(("utterance", "options"), SEED_VARIANTS)
def test_room_realisation_depends_on_utterance_seed_and_stage(utterance, options):
    assert np.corrcoef(apply_room(), apply_room(utterance, **options))[0, 1] < 0.7


def read_degraded_images(sample, *, limit, seed=0):
    condition = wb.Condition(image="occlusion:30+dark:5", seed=seed)
    return sample.under(condition).frames(limit=limit).images


def test_frame_degradation_is_independent_of_other_frames(demo):
    (middle_frame,) = read_degraded_images(demo[0], limit=1)
    np.testing.assert_array_equal(middle_frame, read_degraded_images(demo[0], limit=3)[1])


def test_frame_degradation_depends_on_seed(demo):
    (reference,) = read_degraded_images(demo[0], limit=1)
    (reseeded,) = read_degraded_images(demo[0], limit=1, seed=1)
    assert not np.array_equal(reference, reseeded)


def test_labels_contain_canonical_degradation():
    condition = wb.Condition("pink", 4, seed=2, image=" Blur: 8.0 + dark:2")
    assert condition.labels == {"noise": "pink", "snr_db": 4, "image": "blur:8+dark:2"}


def test_only_resets_fields_of_other_modality():
    condition = wb.Condition("pink", 4, seed=2, image=" Blur: 8.0 + dark:2")
    assert condition.only("audio") == wb.Condition("pink", 4, seed=2)
    assert condition.only("image") == wb.Condition(seed=2, image="blur:8+dark:2")
    assert condition.only("audio", "image") == condition


def test_only_returns_clean_if_modality_is_unaffected():
    assert wb.Condition(image="blur:8", seed=2).only("audio") == CLEAN


def test_custom_channel_receives_copy_rate_and_rng(demo):
    def amplify_in_place(signal, rate_hz, rng, factor=2):
        signal *= factor
        return signal + rng.random() * (rate_hz == 16000)

    clean = demo[0].audio(rate_hz=16000)

    output = demo[0].under(wb.Condition(channel=amplify_in_place)).audio(rate_hz=16000)

    offset = output - 2 * clean
    assert np.ptp(offset) < 1e-5
    assert offset[0] > 1e-5
    np.testing.assert_array_equal(demo[0].audio(rate_hz=16000), clean)


def test_custom_degradation_output_is_rounded_to_uint8(demo):
    (original,) = demo[0].frames(limit=1).images
    (halved,) = demo[0].under(wb.Condition(image=lambda image: image / 2)).frames(limit=1).images
    np.testing.assert_allclose(halved, original / 2, atol=0.5)


def test_custom_degradation_accepts_compiled_function(demo):
    (equalised,) = demo[0].under(wb.Condition(image=cv2.equalizeHist)).frames(limit=1).images
    assert np.median(equalised) == pytest.approx(128, abs=8)


@pytest.mark.parametrize(
    "channel",
    [
        pytest.param(lambda signal: None, id="none"),
        pytest.param(lambda signal: signal * np.nan, id="nan"),
        pytest.param(lambda signal: signal[:, None], id="two-dimensional"),
    ],
)
def test_custom_channel_with_invalid_output_raises_error(demo, channel):
    message = "transform 'own' must return a 1-dimensional array of finite numbers"
    with pytest.raises(wb.WorkbenchError, match=message):
        demo[0].under(wb.Condition(channel=channel)).audio(rate_hz=16000)


def test_modified_impulse_response_invalidates_memory_cache(demo, tmp_path):
    path = tmp_path / "response.wav"
    outputs = []
    for echo_gain in (0.9, -0.9):
        soundfile.write(path, np.r_[0.99, np.zeros(800), echo_gain], 16000)
        outputs.append(demo[0].under(wb.Condition(channel=path)).audio(rate_hz=8000))
    assert np.corrcoef(outputs)[0, 1] < 0.5


@pytest.mark.integration
def test_run_scans_response_directory_once_and_next_run_detects_change(
    voices, tmp_path, monkeypatch
):
    response_directory = tmp_path / "responses"
    response_directory.mkdir()
    corpus = voices.with_people(list(voices.people)[:4])
    scanned_directories = []
    original_rglob = Path.rglob

    def record_rglob(directory, pattern):
        scanned_directories.append(directory)
        return original_rglob(directory, pattern)

    def run_with_response(seed):
        response = np.random.default_rng(seed).normal(0, 0.2, 800) * 0.99 ** np.arange(800)
        soundfile.write(response_directory / "hall.wav", response, 8000)
        experts = {"speech": wb.experts.speech_gmm(n_mixtures=2)}
        channel = f"room:{response_directory}"
        return wb.run(corpus, experts, channel=channel, snr_db=10, qualities={})["speech"]

    monkeypatch.setattr(Path, "rglob", record_rglob)
    first_scores = run_with_response(seed=0)
    assert scanned_directories.count(response_directory.resolve()) == 1
    assert not np.array_equal(first_scores, run_with_response(seed=1), equal_nan=True)


@dataclass(frozen=True)
class MeanBrightnessExpert:
    people: tuple = ()
    senses = ("image",)

    def enrol(self, samples):
        return MeanBrightnessExpert(tuple(sorted({sample.person for sample in samples})))

    def score(self, probes):
        means = [probe.frames(limit=1).images[0].mean() for probe in probes]
        return np.outer(means, np.ones(len(self.people)))


def test_run_combines_every_snr_with_every_degradation(demo):
    subjects = list(demo.people.values())[:4]
    corpus = wb.Corpus("subset", tuple(sample for samples in subjects for sample in samples[:3]))

    scores = wb.run(corpus, {"brightness": MeanBrightnessExpert()}, snr_db=0, image="dark:4")

    assert set(zip(scores["snr_db"], scores["image"], strict=True)) == {
        (snr_db, image) for snr_db in (np.inf, 0) for image in ("clean", "dark:4")
    }
    dark_scores = scores.where(image="dark:4")["brightness"]
    clean_scores = scores.where(image="clean")["brightness"]
    assert (dark_scores < clean_scores / 3).all()
