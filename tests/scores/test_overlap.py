"""A background set or a cohort must share no embedding, sample or subject with the trials."""

import numpy as np
import pytest

import workbench as wb
from tests.scores.embedding_data import (
    BACKGROUND,
    EMBEDDINGS,
    EVALUATION,
    IDS,
    PAIRS,
    SAMPLE_TRIALS,
    UNIT_VECTORS,
    VECTORS,
)
from workbench.scores import overlap

ROLES = ["background", "centre", "cohort"]
LABELLED_TRIALS = SAMPLE_TRIALS.assign(
    label=SAMPLE_TRIALS["model"].str[:2] == SAMPLE_TRIALS["probe"].str[:2]
)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    "copies",
    [VECTORS.astype(np.float16), UNIT_VECTORS.round(2), (127 * UNIT_VECTORS).astype(np.int8)],
    ids=["float16", "two-decimals", "int8"],
)
def test_score_trials_rejects_rounded_trial_embeddings(copies, role):
    vectors = np.vstack([np.random.default_rng(1).normal(size=(50, 16)), copies[:2]])

    with pytest.raises(wb.WorkbenchError, match="contains 2 of the trial embeddings"):
        wb.score_trials(EMBEDDINGS, PAIRS, **{role: vectors})


def test_score_trials_accepts_cohort_of_uncentred_embeddings():
    cohort = 100 + np.random.default_rng(1).normal(size=(50, 16))

    scores = wb.score_trials(100 + VECTORS, PAIRS, ids=IDS, cohort=cohort)

    assert np.isfinite(scores["score"]).all()


def test_score_trials_rejects_exact_copy_outside_the_sampled_rows(monkeypatch):
    monkeypatch.setattr(overlap, "_MAX_COMPARISONS", 1)
    monkeypatch.setattr(overlap, "_SAMPLE_SIZE", 1)
    background = np.array([*BACKGROUND.values(), EVALUATION["e0/0"]])

    with pytest.raises(wb.WorkbenchError, match="contains 1 of the trial embeddings"):
        wb.score_trials(EVALUATION, SAMPLE_TRIALS, background=background)


def test_score_trials_rejects_trial_embedding_inside_subject_mean():
    cohort = {**BACKGROUND, "b0/9": EVALUATION["e0/3"]}

    with pytest.raises(wb.WorkbenchError, match="contains 1 of the trial embeddings"):
        wb.score_trials(EVALUATION, SAMPLE_TRIALS, cohort=cohort, cohort_subjects="{subject}/*")


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("sample_id", ["e1/9", "e1"])
def test_score_trials_rejects_subject_of_labelled_trials(role, sample_id):
    vectors = {**BACKGROUND, sample_id: np.ones(6)}

    with pytest.raises(wb.WorkbenchError, match=r"shares 1 subject id.* 'e1'"):
        wb.score_trials(EVALUATION, LABELLED_TRIALS, **{role: vectors})


def test_score_trials_rejects_declared_subject_of_unlabelled_trials():
    cohort = {**BACKGROUND, "e1/9": np.ones(6)}

    with pytest.raises(wb.WorkbenchError, match=r"shares 1 subject id.* 'e1'"):
        wb.score_trials(EVALUATION, SAMPLE_TRIALS, cohort=cohort, cohort_subjects="{subject}/*")


def test_score_trials_rejects_other_embedding_of_trial_sample():
    background = {**BACKGROUND, "e1/3.wav": np.ones(6)}

    with pytest.raises(wb.WorkbenchError, match=r"shares 1 sample id.* 'e1/3'"):
        wb.score_trials(EVALUATION, SAMPLE_TRIALS, background=background)


def test_score_trials_accepts_row_numbers_as_ids_of_both_sets():
    numbers = dict(zip(EVALUATION, map(str, range(15)), strict=True))
    embeddings = dict(enumerate(EVALUATION.values()))
    cohort = dict(enumerate(BACKGROUND.values()))

    scores = wb.score_trials(embeddings, LABELLED_TRIALS.replace(numbers), cohort=cohort)

    assert np.isfinite(scores["score"]).all()
