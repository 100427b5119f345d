import numpy as np
import pytest

import workbench as wb

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module", params=[wb.experts.recommended_face, wb.experts.face_union])
def create_face_expert(request):
    return request.param


@pytest.fixture(scope="module")
def enrolled_faces(create_face_expert, small_enrolment):
    return create_face_expert().enrol(small_enrolment)


@pytest.fixture
def ramp_sample(make_image_sample):
    """An image with a gradient but no face."""
    return make_image_sample("ramp", [np.tile(np.arange(100), (100, 1))])


def test_face_expert_identifies_subjects_across_sessions(enrolled_faces, later_probes):
    assert enrolled_faces.score(later_probes).argmax(axis=1).tolist() == list(range(6))


def test_face_expert_scores_are_independent_of_batch(enrolled_faces, later_probes):
    batch_scores = enrolled_faces.score(later_probes)
    assert np.array_equal(enrolled_faces.score(later_probes[2:3]), batch_scores[2:3])


def test_face_expert_scores_are_unchanged_by_save_and_load(enrolled_faces, later_probes, tmp_path):
    wb.save(enrolled_faces, tmp_path / "faces.npz")
    loaded = wb.load(tmp_path / "faces.npz")
    assert np.array_equal(loaded.score(later_probes), enrolled_faces.score(later_probes))


def test_face_expert_forces_detection_except_on_blank_image(
    enrolled_faces, ramp_sample, make_image_sample
):
    blank_sample = make_image_sample("blank", [np.zeros((100, 100))])

    with pytest.warns(wb.WorkbenchWarning, match=r"blank.001\.png: excluded: no face found"):
        ramp_scores, blank_scores = enrolled_faces.score([ramp_sample, blank_sample])

    assert np.isfinite(ramp_scores).all()
    assert np.isnan(blank_scores).all()


def test_unforced_face_expert_excludes_probe_without_face(
    create_face_expert, small_enrolment, ramp_sample
):
    enrolled = create_face_expert(forced=False).enrol(small_enrolment[1:3])
    with pytest.warns(wb.WorkbenchWarning, match=r"ramp.001\.png: excluded: no face found"):
        scores = enrolled.score([ramp_sample])
    assert np.isnan(scores).all()


def test_face_expert_does_not_enrol_forced_detection(
    create_face_expert, small_enrolment, ramp_sample
):
    with pytest.warns(wb.WorkbenchWarning), pytest.raises(wb.WorkbenchError, match="no usable"):
        create_face_expert().enrol([*small_enrolment, ramp_sample])


def test_face_union_requires_two_subjects(small_enrolment):
    with pytest.raises(wb.WorkbenchError, match=r"at least 2 .*subjects.*got 1"):
        wb.experts.face_union().enrol(small_enrolment[:2])


@pytest.mark.parametrize("client_count", [2, 3])
def test_recommended_speech_bounds_scores_without_default_background(
    six_subjects, client_count, monkeypatch
):
    monkeypatch.setattr("workbench.experts.pipeline.MAX_DEFAULT_BACKGROUND_CLIENTS", 0)
    *clients, impostor = six_subjects[: client_count + 1]
    enrolled = wb.experts.recommended_speech().enrol([samples[0] for samples in clients])

    client_scores, impostor_scores = enrolled.score([clients[0][1], impostor[1]])

    assert impostor_scores.max() < client_scores[0]
    assert client_scores[0] < 10


def test_recommended_speech_outperforms_speech_gmm_at_low_snr(demo):
    experts = {
        "recommended": wb.experts.recommended_speech(n_mixtures=8),
        "gmm": wb.experts.speech_gmm(),
    }
    corpus = demo.with_people(list(demo.people)[:10]).with_protocol("fixed")
    scores = wb.run(corpus, experts, conditions=[wb.Condition("white", -8)], qualities={})
    assert scores.eer("recommended") < scores.eer("gmm") - 0.1
