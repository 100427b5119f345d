import pickle
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import workbench as wb
from tests.onnx_models import draw_marker
from tests.recordings import write_image
from workbench.cache import disk
from workbench.experts.networks import yunet
from workbench.experts.networks.face import SFaceEmbedding


def make_portrait(seed, size=256, marker_positions=((120, 120),)):
    """Return a smooth random RGB image with too little red for any detection but the markers."""
    texture = np.random.default_rng(seed).integers(0, 160, (8, 8, 3), np.uint8)
    image = cv2.resize(texture, (size, size))
    for x, y in marker_positions:
        draw_marker(image, x, y)
    return image


def normalise_vector(vector):
    return vector.ravel() / np.linalg.norm(vector)


@pytest.fixture
def expert(sface_path, yunet_path):
    return wb.experts.sface(sface_path, detector=yunet_path)


@pytest.fixture
def portraits(tmp_path, monkeypatch):
    """A corpus of four subjects with three images each, and an empty disk cache."""
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    samples = []
    for person, session in np.ndindex(4, 3):
        image = make_portrait(person, marker_positions=[(120 + 8 * session, 120)])
        path = write_image(tmp_path / f"p{person}-{session}.png", image)
        samples.append(wb.Sample(path.stem, f"p{person}", str(session + 1), frame_paths=(path,)))
    return wb.Corpus("portraits", tuple(samples))


def test_sface_matches_opencv_recipe(expert, sface_path, yunet_path, make_image_sample):
    sample = make_image_sample("probe", [make_portrait(0)])
    image = cv2.imread(sample.frame_paths[0])
    _, faces = cv2.FaceDetectorYN.create(yunet_path, "", (256, 256)).detect(image)
    recogniser = cv2.FaceRecognizerSF.create(sface_path, "")
    expected = normalise_vector(recogniser.feature(recogniser.alignCrop(image, faces[0])))

    np.testing.assert_allclose(expert.front_end(sample)[0], expected, atol=1e-6)


@pytest.mark.parametrize("is_greyscale", [False, True])
def test_sface_without_detector_embeds_rgb_pixels(sface_path, make_image_sample, is_greyscale):
    image = make_portrait(0, size=112)
    if is_greyscale:
        image = image[..., 0]
    planes = np.broadcast_to(np.atleast_3d(image), (112, 112, 3)).transpose(2, 0, 1)
    (expected,) = ReferenceEvaluator(str(sface_path)).run(None, {"data": np.float32([planes])})

    actual = wb.experts.sface(sface_path, detector=None).front_end(make_image_sample("a", [image]))

    np.testing.assert_allclose(actual[0], normalise_vector(expected), atol=1e-5)


def test_sface_without_detector_rejects_other_size(sface_path, make_image_sample):
    sample = make_image_sample("probe", [make_portrait(0)])
    with pytest.raises(wb.WorkbenchError, match=r"001\.png: .*112 x 112 pixels, got 256 x 256"):
        wb.experts.sface(sface_path, detector=None).enrol([sample])


def test_sface_crop_is_independent_of_resolution(expert, make_image_sample):
    image = make_portrait(0, size=640)
    enlarged = image.repeat(4, axis=0).repeat(4, axis=1).astype(int)
    enlarged[::2, :, 1] += 60  # stripes that would alias
    image[..., 1] += 30

    (expected,) = expert.front_end.load_inputs(make_image_sample("small", [image]))
    (actual,) = expert.front_end.load_inputs(make_image_sample("large", [enlarged]))

    assert np.abs(actual - expected.astype(int)).mean() < 2


def test_sface_fails_to_acquire_image_without_face(expert, portraits, make_image_sample):
    enrolled = expert.enrol([portraits[0]])
    blank = make_image_sample("blank", [make_portrait(0, marker_positions=[])])

    with pytest.warns(wb.WorkbenchWarning, match="no face found"):
        scores = enrolled.score([blank, portraits[0]])

    np.testing.assert_allclose(scores, [[np.nan], [1]])


def test_sface_min_confidence_sets_threshold(expert, sface_path, yunet_path, make_image_sample):
    faint = make_image_sample("faint", [draw_marker(make_portrait(0), 120, 120, red=204)])
    lenient = wb.experts.sface(sface_path, detector=yunet_path, min_confidence=0.75)

    assert lenient.front_end(faint).shape == (1, 128)
    with pytest.raises(wb.Unusable):
        expert.front_end(faint)


def test_sface_embeds_sampled_frames_with_face(sface_path, yunet_path, make_image_sample):
    frames = [make_portrait(0, marker_positions=[]), *map(make_portrait, range(4))]
    expert = wb.experts.sface(sface_path, detector=yunet_path, max_frames=5)
    assert expert.front_end(make_image_sample("clip", frames)).shape == (4, 128)


@pytest.mark.parametrize("use_cache", [False, True])
def test_sface_warns_of_several_faces(expert, portraits, make_image_sample, use_cache):
    image = make_portrait(0, marker_positions=[(16, 16), (120, 120)])
    enrolled = expert.enrol([portraits[0]])

    with disk.set_enabled(use_cache), pytest.warns(wb.WorkbenchWarning, match="several faces"):
        scores = enrolled.score([make_image_sample("group", [image])])

    assert scores.item() == pytest.approx(1)


def test_sface_reads_detections_and_embeddings_from_cache(expert, portraits):
    enrolled = expert.enrol([portraits[0]])
    with disk.set_enabled(True):
        expected = enrolled.score(portraits.samples)
        with (
            patch.object(yunet, "detect_faces") as detect_spy,
            patch.object(
                SFaceEmbedding, "embed_input", autospec=True, side_effect=SFaceEmbedding.embed_input
            ) as embed_spy,
        ):
            actual = enrolled.score(portraits.samples)

    np.testing.assert_array_equal(actual, expected)
    assert detect_spy.call_count == 0
    assert embed_spy.call_count == 1  # the test input


@pytest.mark.integration
def test_sface_run_scores_degraded_images(sface_path, yunet_path, portraits):
    expert = wb.experts.sface(sface_path, detector=yunet_path, min_confidence=0.7)

    table = wb.run(portraits, {"face": expert}, image="shadow:0.2").table
    clean, degraded = (scores.to_numpy() for _, scores in table.groupby("image")["face"])

    assert np.isfinite(degraded).all()
    assert (degraded != clean).all()


def test_sface_round_trips_preserve_scores(expert, portraits, tmp_path, unload_models):
    enrolled = expert.enrol(portraits.samples[::3])
    expected = enrolled.score(portraits.samples[1:2])
    wb.save(enrolled, tmp_path / "enrolled.npz")
    unload_models()

    for restored in (wb.load(tmp_path / "enrolled.npz"), pickle.loads(pickle.dumps(enrolled))):
        np.testing.assert_array_equal(restored.score(portraits.samples[1:2]), expected)


def test_sface_verifies_claim(expert, portraits):
    enrolled = expert.enrol(portraits.samples[::3])
    path = portraits[0].frame_paths[0]
    decisions = [wb.verify(enrolled, claim, path, threshold=0.99) for claim in enrolled.people]
    assert list(map(bool, decisions)) == [True, False, False, False]


def test_sface_does_not_log_to_stderr(sface_path, yunet_path, portraits, unload_models, capfd):
    unload_models()
    wb.experts.sface(sface_path, detector=yunet_path).enrol([portraits[0]])
    assert capfd.readouterr().err == ""


def test_sface_rejects_speaker_model(wespeaker_path):
    with pytest.raises(wb.WorkbenchError, match=r"wespeaker\.onnx: .*expected an SFace"):
        wb.experts.sface(wespeaker_path, detector=None)


@pytest.mark.parametrize(
    ("name", "value"),
    [("min_confidence", 0), ("min_confidence", 90), ("max_frames", 0), ("max_frames", 2.5)],
)
def test_sface_rejects_invalid_option(name, value):
    with pytest.raises(wb.WorkbenchError, match=f"{name}.*got {value}"):
        wb.experts.sface(**{name: value})
