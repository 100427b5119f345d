import warnings

import numpy as np
import pytest
from PIL import Image

import workbench as wb
from workbench.experts.face_crops import crop_faces_robust
from workbench.features.face.robust_tracking import track_robustly
from workbench.features.face.tracking import track

BACKGROUND_LEVEL = 120


def load_first_frame(corpus, subject):
    return corpus.people[subject][0].frames(limit=1).images[0]


def resize_image(image, *, width, height):
    return np.array(Image.fromarray(image).resize((width, height)))


def compute_mean_window(sample):
    return crop_faces_robust(sample, forced=False).windows.mean(0).ravel()


def test_aligned_faces_excludes_frames_without_face(demo, make_image_sample):
    face = load_first_frame(demo, "alpha")
    sample = make_image_sample("with-blank", [face, face, np.zeros_like(face)])
    np.testing.assert_allclose(wb.experts.aligned_faces(sample).times_s, [0, 0.04])


def test_aligned_faces_raises_unusable_without_any_face(make_image_sample):
    with pytest.raises(wb.Unusable):
        wb.experts.aligned_faces(make_image_sample("blank", [np.zeros((192, 160))]))


@pytest.mark.parametrize("roll_degrees", [20, -45, 90, -90, 180])
@pytest.mark.parametrize("subject", ["alpha", "bravo", "cobalt"])
def test_robust_cropping_corrects_roll(demo, subject, roll_degrees):
    upright = demo.people[subject][0]
    rotated = upright.under(wb.Condition(image=f"tilt:{roll_degrees}"))
    assert np.corrcoef(compute_mean_window(upright), compute_mean_window(rotated))[0, 1] > 0.8


def test_robust_tracking_finds_face_of_a_tenth_of_the_image(demo):
    face_image = load_first_frame(demo, next(iter(demo.people)))
    image = np.pad(face_image, ((300, 400), (600, 200)), "edge")

    eye_track, _ = track_robustly([image] * 3)

    assert eye_track.found.all()
    expected_eyes = wb.features.locate(face_image).eyes + np.array([600, 300])
    np.testing.assert_allclose(eye_track.eyes[0], expected_eyes, atol=4)


def test_robust_tracking_finds_face_that_is_absent_from_middle_frame(demo):
    face_image = load_first_frame(demo, next(iter(demo.people)))

    eye_track, _ = track_robustly([face_image, np.zeros_like(face_image), face_image])

    assert eye_track.found.tolist() == [True, False, True]


def test_track_keeps_same_face_through_occlusion_and_displacement(demo):
    main_face = load_first_frame(demo, "alpha")
    small_face = resize_image(load_first_frame(demo, "bravo"), width=128, height=154)
    small_face = np.pad(small_face, ((19, 19), (16, 16)), "edge")
    background = np.full_like(main_face, BACKGROUND_LEVEL)
    both_faces = np.hstack([main_face, background, small_face])
    occluded = np.hstack([background, background, small_face])
    displaced = occluded.copy()
    displaced[:, 110:270] = main_face

    eye_track = track([both_faces, occluded, both_faces.copy(), displaced])

    assert eye_track.found.tolist() == [True, False, True, True]
    centre_columns = eye_track.eyes[:, :, 0].mean(1)
    np.testing.assert_allclose(centre_columns[2:] - centre_columns[0], [0, 110], atol=4)


@pytest.mark.integration
def test_robust_cropping_warns_of_several_faces_and_selects_largest(demo, tmp_path):
    subjects = list(demo.people)[:4]
    enrolment = [demo.people[subject][1] for subject in subjects]
    enrolled = wb.experts.recommended_face().enrol(enrolment)
    small_face = resize_image(load_first_frame(demo, subjects[1]), width=120, height=144)
    small_face = np.pad(small_face, ((24, 24), (0, 0)), "edge")
    path = tmp_path / "two.png"
    Image.fromarray(np.hstack([small_face, load_first_frame(demo, subjects[2])])).save(path)

    for _ in range(2):  # the second pass reads cached crops
        with pytest.warns(wb.WorkbenchWarning, match=r"two\.png: several faces detected"):
            scores = [wb.verify(enrolled, subject, path).score for subject in subjects]

    assert np.argmax(scores) == 2
    with warnings.catch_warnings(action="error"):
        enrolled.score([demo.people[subject][-1] for subject in subjects])
