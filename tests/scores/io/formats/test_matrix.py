"""Score matrices have a row per probe and a column per claimed subject."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.helpers import assert_has_scores


@pytest.mark.parametrize(
    "subject_ids", [list("abcdefgh"), list(range(8)), ["007", "NA", *"abcdef"]]
)
@pytest.mark.parametrize(
    "csv_options",
    [
        {},
        {"sep": ";", "decimal": ","},
        {"index_label": "probe"},
        pytest.param(None, id="dataframe"),
    ],
)
def test_read_scores_reads_matrix(trials, subject_ids, csv_options):
    trials = trials.drop_duplicates(["claimed", "person"])
    matrix = trials.pivot(index="person", columns="claimed", values="face")
    source = matrix.set_axis(subject_ids).set_axis(subject_ids, axis=1)
    if csv_options is not None:
        source.iloc[::-1].to_csv("m.csv", **csv_options)
        source = "m.csv"

    assert_has_scores(wb.read_scores(m=source), trials, m="face")


def test_read_scores_requires_key_for_similarity_matrix_of_files(trials):
    ids = [f"p{index // 3}/{index}.jpg" for index in range(12)]
    vectors = np.random.default_rng(0).normal(size=(12, 5))
    pd.DataFrame(vectors @ vectors.T, ids, ids).to_csv("m.csv")
    first, second = np.triu_indices(12, 1)
    key = pd.DataFrame({"model": np.take(ids, first), "probe": np.take(ids, second)})
    key["label"] = first // 3 == second // 3

    with pytest.raises(wb.WorkbenchError, match="compares each file with itself"):
        wb.read_scores("m.csv")
    with pytest.warns(wb.WorkbenchWarning, match="78 trials have no label"):
        scores = wb.read_scores("m.csv", trials=key, distance=False)
    np.testing.assert_allclose(scores["m"], (vectors[first] * vectors[second]).sum(axis=1))


def test_read_scores_counts_empty_matrix_column_as_missing(trials):
    matrix = trials.pivot_table(index="person", columns="claimed", values="face")
    matrix.assign(p003=np.nan).iloc[:5, :5].to_csv("m.csv")

    assert wb.read_scores("m.csv").summary()["n_missing"].tolist() == [5]


def test_read_scores_does_not_treat_indexed_frame_as_matrix(trials):
    pd.DataFrame(zip(trials["binary_label"], trials["face"], strict=True)).to_csv("s.csv")

    assert_has_scores(wb.read_scores("s.csv"), trials, s="face")


def test_read_scores_rejects_matrix_with_attribute_column(trials):
    matrix = trials.pivot_table(index="person", columns="claimed", values="face")

    with pytest.raises(wb.WorkbenchError, match="the column 'duration' is not a subject"):
        wb.read_scores(matrix.assign(duration=2.5))
