"""Scores and labels are read from .npy and .npz files."""

import json
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.cli import main

IS_GENUINE = np.arange(108) % 6 == 0
SCORES = np.random.default_rng(0).normal(2.0 * IS_GENUINE)


@pytest.fixture(autouse=True)
def write_array_files(working_directory):
    lines = [f"{int(label)} m{row % 6}.wav p{row}.wav\n" for row, label in enumerate(IS_GENUINE)]
    Path("trials.txt").write_text("".join(lines))
    np.save("scores.npy", SCORES)
    np.save("labels.npy", IS_GENUINE)
    np.save("genuine.npy", SCORES[IS_GENUINE])
    np.save("impostor.npy", SCORES[~IS_GENUINE])
    np.save("columns.npy", np.column_stack([IS_GENUINE, SCORES]))
    np.savez("columns.npz", scores=SCORES, labels=IS_GENUINE.astype(int))
    np.savez("lists.npz", impostor_scores=SCORES[~IS_GENUINE], genuine_scores=SCORES[IS_GENUINE])


@pytest.mark.parametrize(
    "arguments",
    [
        ["scores.npy", "--trials", "trials.txt"],
        ["scores.npy", "--trials", "labels.npy"],
        ["columns.npy"],
        ["columns.npz"],
        ["lists.npz"],
        ["--genuine", "genuine.npy", "--impostor", "impostor.npy"],
    ],
    ids=" ".join,
)
def test_evaluate_reads_score_arrays(arguments, capsys):
    assert main(["evaluate", *arguments, "--json"]) == 0

    (row,) = json.loads(capsys.readouterr().out)
    expected = wb.metrics.eer(genuine=SCORES[IS_GENUINE], impostor=SCORES[~IS_GENUINE])
    assert row["eer"] == pytest.approx(expected)


def test_read_scores_rejects_array_shorter_than_trial_list():
    np.save("short.npy", SCORES[1:])

    with pytest.raises(wb.WorkbenchError, match=r"107 values, but trials\.txt has 108"):
        wb.read_scores("short.npy", trials="trials.txt")
