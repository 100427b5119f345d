import shutil
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

import workbench as wb
from workbench.errors import BackgroundWarning, EnrolmentError
from workbench.experts import BackEnd, Pipeline, background

BACK_ENDS = ["gmm", "ubm", "supervector", "svm", "union", "cosine", "plda"]
CLIENT_COUNT = 3


@cache
def extract_mfcc(sample):
    """Return every third frame after the lead-in, which keeps the SVMs fast."""
    return wb.features.mfcc(sample.audio(rate_hz=8000), rate_hz=8000)[30::3]


@pytest.fixture(scope="module")
def subjects(demo):
    return list(demo.people.values())


@pytest.fixture(scope="module")
def background_samples(subjects):
    return [sample for samples in subjects[CLIENT_COUNT:9] for sample in samples[:3]]


@pytest.fixture(scope="module")
def enrolments(subjects):
    return [list(samples[:4]) for samples in subjects[:CLIENT_COUNT]]


@pytest.fixture(scope="module")
def enrolment(enrolments):
    return [sample for samples in enrolments for sample in samples]


@pytest.fixture(scope="module")
def probes(subjects):
    return [samples[4] for samples in subjects[:CLIENT_COUNT]]


@pytest.fixture(scope="module")
def get_fitted(background_samples):
    return cache(lambda name: Pipeline(extract_mfcc, name).fit_background(background_samples))


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_gallery_scores_do_not_depend_on_other_clients(
    get_fitted, enrolments, enrolment, probes, back_end
):
    fitted = get_fitted(back_end)
    separate_scores = np.hstack([fitted.enrol(samples).score(probes) for samples in enrolments])
    np.testing.assert_allclose(fitted.enrol(enrolment).score(probes), separate_scores, atol=1e-4)


# Six background subjects are too few for PLDA, whose accuracy is tested in test_plda.py.
@pytest.mark.parametrize("back_end", sorted(set(BACK_ENDS) - {"plda"}))
def test_gallery_identifies_subjects(get_fitted, enrolment, probes, back_end):
    scores = get_fitted(back_end).enrol(enrolment).score(probes)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_saved_background_gives_same_scores(get_fitted, enrolment, probes, back_end, tmp_path):
    fitted = get_fitted(back_end)
    gallery = fitted.enrol(enrolment)
    wb.save([fitted, gallery], tmp_path / "models.npz")
    loaded_background, loaded_gallery = wb.load(tmp_path / "models.npz", functions=extract_mfcc)
    expected = gallery.score(probes)
    np.testing.assert_array_equal(loaded_background.enrol(enrolment).score(probes), expected)
    np.testing.assert_array_equal(loaded_gallery.score(probes), expected)


@pytest.mark.integration
@pytest.mark.parametrize(
    "expert",
    [
        wb.experts.recommended_speech(n_mixtures=8, training=[wb.Condition("white", 20)]),
        wb.experts.universal_compensation(levels=[wb.Condition(), wb.Condition("low-pass", 10)]),
        wb.experts.recommended_face(training=()),
        wb.experts.face_union(),
        wb.experts.eigenfaces(),
        wb.experts.face_svm("whole"),
    ],
    ids=["supervectors", "union", "hog", "face-union", "eigenfaces", "svm"],
)
def test_preset_enrols_single_subject_with_background(
    expert, background_samples, enrolments, probes, tmp_path
):
    fitted = expert.fit_background(background_samples)
    wb.save(fitted.enrol(enrolments[0]), tmp_path / "gallery.npz")
    single_scores = wb.load(tmp_path / "gallery.npz").score(probes)[:, 0]
    pair_scores = fitted.enrol(enrolments[0] + enrolments[1]).score(probes)[:, 0]
    assert single_scores.argmax() == 0
    np.testing.assert_allclose(single_scores, pair_scores, atol=1e-3)


def stack_frames(samples):
    return np.vstack([extract_mfcc(sample) for sample in samples])


def group_frames(samples):
    subject_ids = sorted({sample.person for sample in samples})
    return [stack_frames(s for s in samples if s.person == subject) for subject in subject_ids]


def score_with_sklearn(gmm, frames):
    mixture = GaussianMixture(len(gmm.weights), covariance_type="diag")
    mixture.weights_ = gmm.weights
    mixture.means_ = gmm.means
    mixture.precisions_cholesky_ = gmm.variances**-0.5
    return mixture.score(frames)


def test_ubm_is_trained_on_background_only(get_fitted, background_samples, enrolments, probes):
    ubm = wb.models.fit_background(group_frames(background_samples), n_mixtures=64)
    client = wb.models.adapt(ubm, stack_frames(enrolments[0]), relevance=8)
    frames = extract_mfcc(probes[1])
    expected = score_with_sklearn(client, frames) - score_with_sklearn(ubm, frames)
    score = get_fitted("ubm").enrol(enrolments[0]).score(probes)[1, 0]
    assert score == pytest.approx(expected, abs=1e-3)


def test_cohort_normalisation_uses_background_subjects(
    get_fitted, background_samples, enrolments, probes
):
    # The six background subjects are fewer than a cohort, so all of them are members.
    cohort = [
        wb.models.fit_gmm(frames, n_mixtures=16) for frames in group_frames(background_samples)
    ]
    client = wb.models.fit_gmm(stack_frames(enrolments[0]), n_mixtures=16)
    frames = extract_mfcc(probes[0])
    cohort_scores = [score_with_sklearn(model, frames) for model in cohort]
    expected = score_with_sklearn(client, frames) - logsumexp(cohort_scores) + np.log(len(cohort))
    score = get_fitted("gmm").enrol(enrolments[0]).score(probes)[0, 0]
    assert score == pytest.approx(expected, abs=1e-3)


def test_cohort_has_closest_and_farthest_background_subject(background_samples, enrolments):
    expert = Pipeline(extract_mfcc, "gmm", normalisation=wb.experts.Cohorts(1, 1))
    fitted = expert.fit_background(background_samples)
    scores = [score_with_sklearn(model, stack_frames(enrolments[0])) for model in fitted.cohort]
    (model,) = fitted.enrol(enrolments[0]).models
    assert model.cohort_members.tolist() == [np.argmax(scores), np.argmin(scores)]


def test_t_norm_uses_background_cohort(background_samples, enrolments, probes):
    def embed(samples):
        vectors = np.array([extract_mfcc(sample).mean(axis=0, dtype=float) for sample in samples])
        mean = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).mean(axis=0)
        return mean / np.linalg.norm(mean)

    cohort = np.array([embed(background_samples[i : i + 3]) for i in range(0, 18, 3)])
    probe = embed(probes[:1])
    expected = (embed(enrolments[0]) @ probe - np.mean(cohort @ probe)) / np.std(cohort @ probe)
    expert = Pipeline(extract_mfcc, "cosine", normalisation=wb.experts.TNorm(prior_std=0))
    score = expert.fit_background(background_samples).enrol(enrolments[0]).score(probes)[0, 0]
    assert score == pytest.approx(expected, rel=1e-4)


def test_svm_uses_background_as_negatives(background_samples, enrolments, probes):
    def extract_unit_frames(sample):
        frames = extract_mfcc(sample)[::3].astype(float)
        return frames / np.linalg.norm(frames, axis=1, keepdims=True)

    samples = [*enrolments[0], *background_samples]
    frames = list(map(extract_unit_frames, samples))
    labels = np.repeat([sample.person == "alpha" for sample in samples], list(map(len, frames)))
    machine = SVC(C=10, kernel="poly", degree=2, gamma=1, coef0=1).fit(np.vstack(frames), labels)
    expected = machine.decision_function(extract_unit_frames(probes[0])).mean()
    expert = Pipeline(extract_unit_frames, wb.experts.SvmBackEnd(standardise=False))
    score = expert.fit_background(background_samples).enrol(enrolments[0]).score(probes)[0, 0]
    assert score == pytest.approx(expected, abs=0.01)


def test_union_gallery_uses_hmms_of_background_phrases(subjects, probes):
    def select_passphrases(samples):
        return [sample for sample in samples if "/1/pass" in sample.id]

    background_samples = select_passphrases(subjects[1] + subjects[2])
    fitted = Pipeline(extract_mfcc, "union").fit_background(background_samples)
    gallery = fitted.enrol(select_passphrases(subjects[0]))
    passphrase = next(sample for sample in subjects[0] if sample.id == "alpha/2/pass1")
    login = next(sample for sample in subjects[0] if sample.id == "alpha/2/login1")
    assert gallery.qualities([passphrase, login])["hmm"].tolist() == [1, 0]
    assert gallery.choices(passphrase, "alpha").states.max() > 0


def test_with_enrolled_matches_joint_enrolment(get_fitted, enrolments, enrolment, probes):
    fitted = get_fitted("ubm")
    gallery = fitted.enrol(enrolments[2]).with_enrolled(enrolments[0] + enrolments[1])
    assert gallery.people == ("alpha", "bravo", "cobalt")
    np.testing.assert_array_equal(gallery.score(probes), fitted.enrol(enrolment).score(probes))


def test_with_enrolled_rejects_existing_client(get_fitted, enrolments):
    with pytest.raises(wb.WorkbenchError, match="'alpha' is already enrolled"):
        get_fitted("cosine").enrol(enrolments[0]).with_enrolled(enrolments[0])


def test_without_people_equals_never_enrolling_them(get_fitted, enrolments, enrolment, tmp_path):
    fitted = get_fitted("cosine")
    wb.save(fitted.enrol(enrolment).without_people(["alpha", "cobalt"]), tmp_path / "removed.npz")
    wb.save(fitted.enrol(enrolments[1]), tmp_path / "single.npz")
    with np.load(tmp_path / "removed.npz") as removed, np.load(tmp_path / "single.npz") as single:
        np.testing.assert_equal(dict(removed), dict(single))


@pytest.mark.parametrize(
    ("people", "message"), [("alpha", "at least 1 client"), ("x", "not enrolled")]
)
def test_without_people_rejects_invalid_subjects(get_fitted, enrolments, people, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        get_fitted("cosine").enrol(enrolments[0]).without_people(people)


def test_enrol_rejects_background_subject(get_fitted, subjects):
    unseen_sample = replace(subjects[CLIENT_COUNT][-1], person="Delta")
    with pytest.raises(wb.WorkbenchError, match=r"share no subject.*'Delta'"):
        get_fitted("cosine").enrol([unseen_sample])


def test_enrol_rejects_renamed_copy_of_background_recording(
    get_fitted, background_samples, tmp_path
):
    path = shutil.copy(background_samples[0].audio_path, tmp_path / "copy.mp4")
    with pytest.raises(wb.WorkbenchError, match=r"copy\.mp4: this recording is also in the backg"):
        get_fitted("cosine").enrol({"other": path})


def test_fit_background_rejects_single_subject(enrolments):
    with pytest.raises(wb.WorkbenchError, match="at least 2 subjects, got 1"):
        wb.experts.gmm_ubm().fit_background(enrolments[0])


def test_fit_background_rejects_missing_modality(background_samples):
    images = [sample.only("image") for sample in background_samples]
    with pytest.raises(wb.WorkbenchError, match="must have audio data"):
        wb.experts.gmm_ubm().fit_background(images)


def test_fit_background_rejects_features_above_memory_limit(background_samples, monkeypatch):
    monkeypatch.setattr(background, "MAX_FEATURE_BYTES", 10_000)
    with pytest.raises(wb.WorkbenchError, match=r"at most about \d samples, got 18"):
        Pipeline(extract_mfcc, "ubm").fit_background(background_samples)


def reject_subjects(*subject_ids):
    return lambda sample: None if sample.person in subject_ids else extract_mfcc(sample)


def test_fit_background_omits_subject_without_usable_sample(background_samples):
    expert = Pipeline(reject_subjects("delta"), "cosine", normalisation=wb.experts.TNorm())
    with pytest.warns(wb.WorkbenchWarning) as records:
        fitted = expert.fit_background(background_samples)
    assert len(fitted.cohort) == 5
    assert "subject 'delta' has no usable" in str(records[-1].message)


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
@pytest.mark.parametrize("augmentation", [None, [wb.Condition()]])
def test_enrol_reports_every_failed_subject(background_samples, enrolment, augmentation):
    expert = Pipeline(reject_subjects("alpha", "cobalt"), "cosine", augmentation)
    with pytest.raises(EnrolmentError) as error_info:
        expert.fit_background(background_samples).enrol(enrolment)
    assert error_info.value.people == ("alpha", "cobalt")


@dataclass(frozen=True)
class DistanceBackEnd(BackEnd):
    models: tuple = ()

    def fit_subject(self, subject_examples):
        return np.vstack(subject_examples).mean(axis=0)

    def score(self, probes):
        means = np.array([frames.mean(axis=0) for frames in probes])
        return -np.linalg.norm(means[:, None] - np.array(self.models), axis=2)


def test_custom_back_end_with_fit_subject_accepts_background(background_samples, enrolment, probes):
    expert = Pipeline(extract_mfcc, DistanceBackEnd())
    scores = expert.fit_background(background_samples).enrol(enrolment).score(probes)
    np.testing.assert_array_equal(scores, expert.enrol(enrolment).score(probes))


def test_custom_back_end_without_fit_subject_is_rejected(background_samples):
    class JointBackEnd(BackEnd):
        def fit(self, examples):
            return self

    with pytest.raises(wb.WorkbenchError, match="JointBackEnd cannot enrol one subject at a time"):
        Pipeline(extract_mfcc, JointBackEnd()).fit_background(background_samples)


@pytest.mark.parametrize("back_end", ["gmm", "ubm", "svm"])
def test_enrol_single_subject_asks_for_background(enrolments, back_end):
    with pytest.raises(wb.WorkbenchError, match=r"got 1: pass .*background="):
        Pipeline(extract_mfcc, back_end).enrol(enrolments[0])


def test_enrol_small_gallery_warns_and_records_note(enrolment):
    with pytest.warns(BackgroundWarning, match="only 3 clients.*background="):
        enrolled = Pipeline(extract_mfcc, "gmm").enrol(enrolment)
    assert "only 3 clients" in enrolled.notes[0]


@pytest.mark.filterwarnings("error")
def test_enrol_needs_no_background_for_plain_cosine_scoring(enrolments, probes):
    scores = Pipeline(extract_mfcc, "cosine").enrol(enrolments[0]).score(probes)
    assert scores.argmax() == 0
