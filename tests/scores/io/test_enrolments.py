"""Enrolment lists, and overlaps between the models and the probes of a trial list."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.embedding_data import EMBEDDINGS, IDS, UNIT_VECTORS

pytestmark = pytest.mark.usefixtures("working_directory")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("modelid\tsegmentid\tside\nm\t{0}\ta\nm\t{1}\ta", {}),
        ("Enrolment list\n\nFile,Speaker ID\n{0},m\n{1},m", {}),
        ("speaker,utt1,utt2,utt3\nm,{0},{1},", {}),
        ("model,files\nm,{0};{1}", {}),
        ("{0} m\n{1} m", {"format": "utt2spk"}),
        (
            "clip;who\n{0};m\n{1};m",
            {"columns": {"enrolment_model": "who", "enrolment_sample": "clip"}},
        ),
    ],
)
def test_score_trials_averages_samples_of_enrolment_table(text, options):
    Path("enrol.txt").write_text(text.format(*IDS))
    trials = pd.DataFrame({"model": "m", "probe": IDS[2:]})

    scores = wb.score_trials(EMBEDDINGS, trials, enrolments="enrol.txt", **options)

    model = UNIT_VECTORS[:2].sum(axis=0)
    expected = UNIT_VECTORS[2:] @ model / np.linalg.norm(model)
    np.testing.assert_allclose(scores["score"], expected, atol=1e-6)


def test_score_trials_rejects_probe_enrolled_in_claimed_model():
    trials = pd.DataFrame({"model": "m", "probe": IDS[1:]})

    with pytest.raises(
        wb.WorkbenchError, match=r"row 1: the probe 's0/1\.jpg' is in the enrolment"
    ):
        wb.score_trials(EMBEDDINGS, trials, enrolments={"m": IDS[:2]})


def test_score_trials_rejects_model_and_probe_with_same_normalised_id():
    trials = pd.DataFrame({"model": [f"enrol/{name}" for name in IDS]})
    trials["probe"] = [f"test/{name}" for name in IDS]

    with pytest.raises(wb.WorkbenchError, match="ignoring leading directories would merge"):
        wb.score_trials(EMBEDDINGS, trials)


def test_score_trials_excludes_labelled_self_comparison():
    trials = pd.DataFrame({"model": IDS[0], "probe": IDS, "label": np.arange(12) < 3})

    with pytest.warns(wb.WorkbenchWarning, match="1 trials compare a file with itself"):
        scores = wb.score_trials(EMBEDDINGS, trials)

    np.testing.assert_allclose(scores["score"], UNIT_VECTORS[1:] @ UNIT_VECTORS[0], atol=1e-6)
