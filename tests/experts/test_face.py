"""The face and lip experts of the two papers."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import workbench as wb
from workbench.experts.face import frame_weights, get_video_frame_indices

EXPERTS = {
    "eigenfaces": wb.experts.eigenfaces(),
    "eigenfaces-template": wb.experts.eigenfaces(locator="template"),
    "concatenation": wb.experts.concatenation(),
    "svm-whole": wb.experts.face_svm("whole"),
    "svm-components": wb.experts.face_svm(),
    "lips-static": wb.experts.eigenlips("static", components=24),
    "lips-both": wb.experts.eigenlips("both", components=24),
}


@pytest.fixture(scope="module")
def subjects(demo):
    return tuple(demo.people)[:6]


@pytest.fixture(scope="module")
def enrolment(demo, subjects):
    return [demo[f"{subject}/1/login{take}"] for subject in subjects for take in (1, 2, 3)]


@pytest.fixture(scope="module")
def probes(demo, subjects):
    return [demo[f"{subject}/1/login4"] for subject in subjects]


@pytest.fixture(scope="module")
def get_enrolled(enrolment):
    return cache(lambda name: EXPERTS[name].enrol(enrolment))


@pytest.fixture
def blank_probe(make_image_sample, probes):
    sample = make_image_sample("blank", [np.full((192, 160), 90)])
    return replace(sample, audio_path=probes[0].audio_path)


@pytest.mark.integration
@pytest.mark.parametrize("name", EXPERTS)
def test_face_expert_identifies_subjects_and_excludes_blank_image(
    get_enrolled, subjects, probes, blank_probe, name
):
    enrolled = get_enrolled(name)

    with pytest.warns(wb.WorkbenchWarning, match="no .*face"):
        scores = enrolled.score([*probes, blank_probe])

    assert enrolled.people == subjects
    assert (scores[:-1].argmax(axis=1) == range(6)).sum() >= 5
    assert np.isnan(scores[-1]).all()


@pytest.mark.integration
@pytest.mark.parametrize(
    "expert",
    [wb.experts.eigenfaces(forced=True), wb.experts.face_svm(detection="forced")],
    ids=["eigenfaces", "svm"],
)
def test_forced_detection_scores_blank_image(expert, enrolment, blank_probe):
    assert np.isfinite(expert.enrol(enrolment).score([blank_probe])).all()


@pytest.mark.integration
def test_face_svm_ignores_frames_without_face(get_enrolled, probes, make_image_sample):
    face = probes[0].frames(limit=1).images[0]
    face_only = make_image_sample("face-only", [face])
    with_blank = make_image_sample("with-blank", [face, face, np.zeros_like(face)])

    scores = get_enrolled("svm-whole").score([face_only, with_blank])

    np.testing.assert_allclose(scores[0], scores[1], atol=0.08)


def test_frame_weights_are_proportional_to_positive_confidence():
    np.testing.assert_allclose(frame_weights(np.array([3, 1, -2, -np.inf])), [0.75, 0.25, 0, 0])


def test_face_svm_rejects_enrolment_of_subject_without_face(enrolment, make_image_sample):
    faceless_sample = make_image_sample("black", [np.zeros((99, 99))], person="faceless")
    with pytest.raises(wb.WorkbenchError, match="'faceless' has no face"):
        wb.experts.face_svm("whole").enrol([enrolment[0], faceless_sample])


def test_get_video_frame_indices_repeats_25_fps_frames_four_times():
    indices = get_video_frame_indices(np.arange(50) / 25, 200)
    np.testing.assert_array_equal(indices, np.repeat(np.arange(50), 4))


def test_get_video_frame_indices_holds_irregular_frames():
    assert get_video_frame_indices(np.array([0.03, 0.05]), 7).tolist() == [0, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("create_expert", "parameter", "value"),
    [
        (wb.experts.eigenfaces, "locator", "haar"),
        (wb.experts.face_svm, "features", "nose"),
        (wb.experts.face_svm, "detection", "strict"),
        (wb.experts.eigenlips, "kind", "moving"),
    ],
)
def test_face_preset_rejects_unknown_option(create_expert, parameter, value):
    with pytest.raises(wb.WorkbenchError, match=f"{parameter} must be .*, got '{value}'"):
        create_expert(**{parameter: value})
