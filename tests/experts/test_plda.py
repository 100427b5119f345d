import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.embedding_data import BACKGROUND, ENROLMENTS, EVALUATION, MODEL_TRIALS, PROBES

VECTORS = {**BACKGROUND, **EVALUATION}


def create_samples(sample_ids):
    return [wb.Sample(sample_id, sample_id.split("/")[0]) for sample_id in sample_ids]


ENROLMENT_SAMPLES = create_samples(key for ids in ENROLMENTS.values() for key in ids)


@pytest.fixture(scope="module")
def expert():
    return wb.experts.precomputed(VECTORS, sense=None, method="plda")


@pytest.fixture(scope="module")
def fitted(expert):
    return expert.fit_background(create_samples(BACKGROUND))


@pytest.fixture(scope="module")
def scores(fitted):
    return fitted.enrol(ENROLMENT_SAMPLES).score(create_samples(PROBES))


def test_plda_back_end_equals_score_trials_on_unit_vectors(scores):
    unit_vectors = pd.DataFrame({key: row / np.linalg.norm(row) for key, row in VECTORS.items()}).T

    expected = wb.score_trials(
        unit_vectors.loc[list(EVALUATION)],
        MODEL_TRIALS,
        enrolments=ENROLMENTS,
        method="plda",
        background=unit_vectors.loc[list(BACKGROUND)],
        background_subjects="{subject}/*",
    )

    np.testing.assert_allclose(scores.T.ravel(), expected["score"], atol=1e-3)


def test_plda_back_end_score_is_independent_of_other_models_and_probes(fitted, scores):
    enrolled = fitted.enrol(create_samples(ENROLMENTS["e1"]))

    assert enrolled.score(create_samples(PROBES[2:3])) == scores[2, 1]


def test_plda_back_end_gives_same_scores_after_saving(fitted, scores, tmp_path):
    wb.save(fitted, tmp_path / "background.npz")

    enrolled = wb.load(tmp_path / "background.npz").enrol(ENROLMENT_SAMPLES)

    np.testing.assert_array_equal(enrolled.score(create_samples(PROBES)), scores)


def test_plda_back_end_trains_on_clients_without_background(expert):
    samples = create_samples(BACKGROUND)

    enrolled = wb.experts.Pipeline(expert.front_end, "plda").enrol(samples)

    best_subjects = np.array(enrolled.people)[enrolled.score(samples).argmax(axis=1)]
    assert np.mean(best_subjects == [sample.person for sample in samples]) > 0.5


def test_plda_back_end_rejects_background_without_repeated_subject(expert):
    with pytest.raises(wb.WorkbenchError, match="subject with at least 2 vectors"):
        expert.fit_background(create_samples(f"b{index}/0" for index in range(20)))


def test_plda_back_end_rejects_invalid_shrinkage():
    with pytest.raises(wb.WorkbenchError, match="shrinkage must be"):
        wb.experts.PldaBackEnd(shrinkage=-1)


def test_precomputed_rejects_unknown_method():
    with pytest.raises(wb.WorkbenchError, match="method must be 'cosine' or 'plda'"):
        wb.experts.precomputed(VECTORS, sense=None, method="lda")
