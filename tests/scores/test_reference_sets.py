"""The subjects of a background set or a cohort, in each form that they can take."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.embedding_data import BACKGROUND, BACKGROUND_GROUPS, EVALUATION, SAMPLE_TRIALS

SUBJECT_BY_ID = {sample_id: sample_id.split("/")[0] for sample_id in BACKGROUND}
LABELS = list(SUBJECT_BY_ID.values())
MATRIX = np.array(list(BACKGROUND.values()))
UTT2SPK = "".join(f"{sample_id} {subject}\n" for sample_id, subject in SUBJECT_BY_ID.items())
SPK2UTT = "".join(f"{subject} {' '.join(ids)}\n" for subject, ids in BACKGROUND_GROUPS.items())

pytestmark = pytest.mark.usefixtures("working_directory")


def score_with_cohort(subjects, cohort=BACKGROUND):
    scores = wb.score_trials(EVALUATION, SAMPLE_TRIALS, cohort=cohort, cohort_subjects=subjects)
    return scores["score"]


@pytest.fixture(scope="module")
def expected():
    return score_with_cohort(LABELS, MATRIX)


@pytest.mark.parametrize(
    "subjects",
    [
        BACKGROUND_GROUPS,
        SUBJECT_BY_ID,
        pd.Series(SUBJECT_BY_ID)[::-1],
        pd.Series(LABELS),
        pd.DataFrame({"utt": list(BACKGROUND), "speaker": LABELS}),
        "{subject}/*",
    ],
    ids=["spk2utt", "utt2spk", "series-by-id", "series-by-row", "frame", "pattern"],
)
def test_score_trials_reads_subjects_from_object(subjects, expected):
    np.testing.assert_allclose(score_with_cohort(subjects), expected, atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [UTT2SPK, SPK2UTT, f"utt speaker\n{UTT2SPK}", f"{UTT2SPK}extra b0\n", "\n".join(LABELS)],
    ids=["utt2spk", "spk2utt", "header", "superset", "labels"],
)
def test_score_trials_reads_subjects_from_file(text, expected):
    Path("subjects").write_text(text)

    np.testing.assert_allclose(score_with_cohort("subjects"), expected, atol=1e-5)


def test_score_trials_reads_subjects_from_repeated_ids(expected):
    frame = pd.DataFrame(MATRIX).add_prefix("emb_").assign(speaker=LABELS)

    np.testing.assert_allclose(score_with_cohort("{subject}", frame), expected, atol=1e-5)


def test_score_trials_drops_unusable_reference_rows(expected):
    cohort = np.vstack([np.zeros(6), MATRIX, np.full(6, np.nan)])

    scores = score_with_cohort(["zero", *LABELS, "b0"], cohort)

    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("subjects", "cohort", "message"),
    [
        (LABELS[1:], MATRIX, "a label for each of the 65 rows of cohort, got 64"),
        ([None, *LABELS[1:]], MATRIX, "got 64"),
        (SUBJECT_BY_ID, MATRIX, "the rows have no ids"),
        ("{subject}", BACKGROUND, "'b0/0' does not match"),
        (dict(list(SUBJECT_BY_ID.items())[1:]), BACKGROUND, "1 of 65 have none .* 'b0/0'"),
        ({**BACKGROUND_GROUPS, "b99": ["b0/0"]}, BACKGROUND, "one subject per sample"),
        ({}, BACKGROUND, "65 of 65 have none"),
        ("missing", BACKGROUND, "missing"),
        (None, np.zeros((3, 6)), "zero or not finite"),
    ],
)
def test_score_trials_rejects_invalid_reference_set(subjects, cohort, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        score_with_cohort(subjects, cohort)


@pytest.mark.parametrize("name", ["mean_vec.npy", "mean.vec"])
def test_score_trials_centres_on_stored_mean(name):
    mean = MATRIX.mean(axis=0)
    np.save("mean_vec.npy", mean)
    Path("mean.vec").write_bytes(b"\0BFV \4\6\0\0\0" + mean.astype("<f4").tobytes())

    scores = wb.score_trials(EVALUATION, SAMPLE_TRIALS, centre=name)

    expected = wb.score_trials(EVALUATION, SAMPLE_TRIALS, background=MATRIX)
    np.testing.assert_allclose(scores["score"], expected["score"], atol=1e-5)
