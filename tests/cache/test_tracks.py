"""The disk cache of face tracks."""

import os
import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench.cache import disk, memory
from workbench.experts import face_crops
from workbench.experts.lips import extract_mouth_features
from workbench.utils.files import get_cache_directory

FRONT_ENDS = {
    "sparse": lambda sample: wb.experts.aligned_faces(sample).windows,
    "robust": lambda sample: face_crops.crop_faces_robust(sample, forced=True).windows,
    "colour": lambda sample: wb.experts.image_embedding(
        np.ravel, aligned=True, colour=True
    ).front_end(sample),
    "mouth": lambda sample: extract_mouth_features(sample).coefficients,
}


@pytest.fixture(autouse=True)
def use_empty_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    memory.forget()


@pytest.fixture(scope="module")
def image_corpus(demo):
    subjects = list(demo.people)[:4]
    samples = [sample.only("image") for sample in demo if sample.person in subjects]
    return wb.Corpus("images", tuple(samples[::3]))


def forbid_face_detection(monkeypatch):
    """Clear the memory cache, and fail the test if a face detector runs."""

    def fail_test(*args, **kwargs):
        pytest.fail("face detection ran, but a cached track was expected")

    memory.forget()
    for detector in (face_crops.follow, face_crops.track, face_crops.track_robustly):
        monkeypatch.setattr(face_crops, detector.__name__, fail_test)


@pytest.mark.parametrize("extract_features", FRONT_ENDS.values(), ids=FRONT_ENDS)
def test_track_cache_stores_coordinates_that_reproduce_crops(demo, extract_features, monkeypatch):
    with disk.enable_disk_cache():
        expected = extract_features(demo[0])
        forbid_face_detection(monkeypatch)
        np.testing.assert_array_equal(extract_features(demo[0]), expected)

    (path,) = get_cache_directory().iterdir()
    with np.load(path) as entry:
        assert set(entry) == {"contents", "eyes", "confidence", "face_count"}
        assert entry["eyes"].shape == (len(entry["confidence"]), 2, 2)


@pytest.mark.integration
def test_track_cache_is_shared_between_experts(image_corpus, monkeypatch):
    experts = {"face": wb.experts.eigenfaces(components=5)}
    expected = wb.run(image_corpus, experts, use_cache=False)["face"]
    memory.forget()
    wb.run(image_corpus, {"face": wb.experts.eigenfaces(components=9)})

    forbid_face_detection(monkeypatch)

    np.testing.assert_array_equal(wb.run(image_corpus, experts)["face"], expected)


@pytest.mark.integration
def test_track_cache_is_not_written_without_use_cache_or_outside_run(image_corpus):
    expert = wb.experts.eigenfaces(components=5)

    with disk.enable_disk_cache():
        wb.run(image_corpus, {"face": expert}, use_cache=False)
    memory.forget()
    expert.enrol(image_corpus.samples).score(image_corpus.samples[:2])

    assert not get_cache_directory().exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no POSIX modes")
def test_track_cache_has_owner_only_permissions(demo):
    with disk.enable_disk_cache():
        wb.experts.aligned_faces(demo[0])

    paths = get_cache_directory(), *get_cache_directory().iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600]


def test_track_cache_is_invalidated_by_file_content(demo, tmp_path):
    clip_path = tmp_path / demo[0].frame_paths[0].name
    for source in demo[0], demo[-1]:
        shutil.copy(source.frame_paths[0], clip_path)
        with disk.enable_disk_cache():
            actual = extract_mouth_features(replace(demo[0], frame_paths=(clip_path,))).coefficients
        np.testing.assert_array_equal(actual, extract_mouth_features(source).coefficients)
