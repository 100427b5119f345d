import threading
import time
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import workbench as wb
from workbench.experts import Pipeline
from workbench.experts.enrolled import Folds

BACK_ENDS = ["gmm", "ubm", "svm", "union", "cosine"]


@cache
def extract_mfcc(sample):
    """Return every third frame after the lead-in, which keeps the SVMs fast."""
    return wb.features.mfcc(sample.audio(rate_hz=8000), rate_hz=8000)[30::3]


def extract_inconsistent_features(sample):
    return np.ones((99, len(sample.person)))


@pytest.fixture(scope="module")
def samples_by_subject(demo):
    return list(demo.people.values())[:5]


@pytest.fixture(scope="module")
def enrolment(samples_by_subject):
    return [sample for samples in samples_by_subject for sample in samples[:4]]


@pytest.fixture(scope="module")
def probes(samples_by_subject):
    return [samples[4] for samples in samples_by_subject]


@pytest.fixture(scope="module")
def get_enrolled(enrolment):
    return cache(lambda back_end: Pipeline(extract_mfcc, back_end).enrol(enrolment))


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_pipeline_identifies_subjects_with_custom_front_end(get_enrolled, probes, back_end):
    scores = get_enrolled(back_end).score(probes)
    assert np.sum(scores.argmax(1) == range(5)) >= 4


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_pipeline_scores_are_unchanged_by_save_and_load(get_enrolled, probes, back_end, tmp_path):
    enrolled = get_enrolled(back_end)
    wb.save(enrolled, tmp_path / "expert.npz")
    loaded = wb.load(tmp_path / "expert.npz", functions=extract_mfcc)
    np.testing.assert_array_equal(loaded.score(probes), enrolled.score(probes))


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_pipeline_scores_only_unusable_probe_as_nan(get_enrolled, enrolment, probes, back_end):
    def reject_second_probe(sample):
        if sample.id == probes[1].id:
            raise wb.Unusable("low SNR")
        return extract_mfcc(sample)

    expected = get_enrolled(back_end).score(probes)
    expected[1] = np.nan

    with pytest.warns(wb.WorkbenchWarning, match="excluded: low SNR"):
        scores = Pipeline(reject_second_probe, back_end).enrol(enrolment).score(probes)

    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_enrol_folds_matches_separate_enrolments(enrolment, probes, back_end):
    expert = Pipeline(extract_mfcc, back_end)
    fold_enrolments = [enrolment[:16], enrolment[4:]]

    fold_scores = expert.enrol_folds(fold_enrolments).score(probes)

    for scores, samples in zip(fold_scores, fold_enrolments, strict=True):
        np.testing.assert_allclose(scores, expert.enrol(samples).score(probes), atol=1e-4)


def test_folds_scores_user_defined_experts_separately():
    first = SimpleNamespace(people=("ann",), score=lambda probes: np.zeros((len(probes), 1)))
    second = SimpleNamespace(people=("bob",), score=lambda probes: np.ones((len(probes), 1)))
    fold_scores = Folds((first, second)).score([wb.Sample("a", "ann")])
    np.testing.assert_array_equal(fold_scores, [[[0]], [[1]]])


def test_gmm_back_end_matches_core_functions(samples_by_subject, enrolment, probes):
    frames = [np.vstack(list(map(extract_mfcc, samples[:4]))) for samples in samples_by_subject]
    models = list(map(wb.models.fit_gmm, frames))
    cohorts = wb.models.select_cohorts(wb.models.mean_log_likelihoods(models, frames))
    log_likelihoods = wb.models.mean_log_likelihoods(models, [extract_mfcc(probes[0])])

    scores = Pipeline(extract_mfcc).enrol(enrolment).score(probes[:1])

    np.testing.assert_allclose(scores, wb.models.opinions(log_likelihoods, cohorts), atol=1e-4)


def test_cosine_back_end_matches_scikit_learn(samples_by_subject, probes):
    enrolment = [samples[0] for samples in samples_by_subject]
    expected = cosine_similarity(
        [extract_mfcc(sample).mean(0) for sample in probes],
        [extract_mfcc(sample).mean(0) for sample in enrolment],
    )
    scores = Pipeline(extract_mfcc, "cosine").enrol(enrolment).score(probes)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_pipeline_enrols_one_copy_per_augmentation_condition(enrolment):
    snrs_db = []

    def record_snr(sample):
        snrs_db.append(sample.condition.snr_db)
        return extract_mfcc(sample)

    conditions = [wb.Condition(), wb.Condition("pink", 6)]
    expert = Pipeline(
        record_snr, "cosine", augmentation=conditions, normalisation=wb.experts.TNorm()
    )
    expert.enrol(enrolment)

    assert sorted(snrs_db) == [6] * 20 + [np.inf] * 20


def test_pipeline_serialises_calls_to_custom_front_end(enrolment):
    lock = threading.Lock()

    def extract_exclusively(sample):
        assert lock.acquire(blocking=False)
        time.sleep(0.002)
        lock.release()
        return [1.0, len(sample.id)]

    scores = Pipeline(extract_exclusively, "cosine").enrol(enrolment).score(enrolment)

    assert scores.shape == (20, 5)


def test_pipeline_rejects_unknown_back_end():
    with pytest.raises(wb.WorkbenchError, match=r"must be one of gmm, ubm.*got 'forest'"):
        Pipeline(extract_mfcc, "forest")


@pytest.mark.parametrize(
    ("features", "back_end", "message"),
    [
        ("text", "gmm", "must be an array of numbers, got str"),
        (np.ones((2, 3, 4)), "ubm", r"got \(2, 3, 4\)"),
    ],
)
def test_enrol_rejects_malformed_features(enrolment, features, back_end, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        Pipeline(lambda sample: features, back_end).enrol(enrolment)


@pytest.mark.parametrize("back_end", ["gmm", "ubm", "svm", "union"])
def test_enrol_rejects_inconsistent_feature_dimensions(enrolment, back_end):
    with pytest.raises(wb.WorkbenchError, match="must all have the same dimension"):
        Pipeline(extract_inconsistent_features, back_end).enrol(enrolment)


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_enrol_rejects_subject_with_only_nan_features(enrolment, back_end):
    with pytest.raises(wb.WorkbenchError, match="no usable"):
        Pipeline(lambda sample: np.full((99, 3), np.nan), back_end).enrol(enrolment)


@pytest.mark.parametrize("value", [None, 3, "a.wav", [], [3], [["a.wav"]], {"ann": "a.wav"}])
def test_enrol_folds_rejects_wrong_type(value):
    with pytest.raises(wb.WorkbenchError, match=r"^enrolments(\[0\])? must be"):
        wb.experts.gmm_ubm().enrol_folds(value)


@pytest.mark.parametrize("value", [None, 3, "a.wav", ["a.wav"]])
def test_for_independent_enrolment_rejects_wrong_type(value):
    with pytest.raises(wb.WorkbenchError, match=r"^samples must be"):
        wb.experts.gmm_ubm().for_independent_enrolment(value)
