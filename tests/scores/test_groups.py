"""Error rates by subject group and by quality, and open-set identification."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.cli import main

METADATA = pd.DataFrame(
    {"Speaker": [f"p{index:03}" for index in range(30)], "Gender": ["f", "m"] * 15}
)


@pytest.fixture(scope="module")
def scores(make_scores):
    """Scores whose genuine face scores are two standard deviations lower for female subjects."""
    scores = make_scores(30, 6).with_details(METADATA)
    is_degraded = scores.genuine & (scores["Gender"] == "f")
    return scores.with_system("face", scores["face"] - 2 * is_degraded)


@pytest.fixture(scope="module")
def gender_summary(scores):
    return scores.summary("face", by="gender", threshold=1.0)


def test_group_summary_matches_direct_counts(scores, gender_summary):
    assert list(gender_summary["Gender"]) == [None, "f", "m"]
    for row in gender_summary[1:].itertuples():
        trials = scores.table[scores.table["Gender"] == row.Gender]
        genuine = trials["face"][trials["genuine"]]
        impostor = trials["face"][~trials["genuine"]]
        assert row.eer == pytest.approx(wb.metrics.eer(genuine=genuine, impostor=impostor))
        assert row.false_acceptance == (impostor >= 1).mean()
        assert row.false_rejection == (genuine < 1).mean()
        assert row.false_rejection_low < row.false_rejection < row.false_rejection_high
        assert row.gap == pytest.approx(row.eer - gender_summary["eer"][0])
        assert row.n_people == 15


def test_gap_interval_excludes_zero_for_different_groups(gender_summary):
    assert gender_summary["gap_low"][1] > 0
    assert gender_summary["gap_high"][2] < 0


def test_group_summary_first_row_equals_ungrouped_summary(scores, gender_summary):
    ungrouped = scores.summary("face")

    pd.testing.assert_frame_equal(gender_summary[:1][list(ungrouped)], ungrouped)


@pytest.mark.integration
def test_gap_interval_covers_zero_for_identical_groups(make_scores):
    rows = [
        make_scores(30, 3, seed=seed).with_details(METADATA).summary("voice", by="Gender").iloc[1]
        for seed in range(30)
    ]

    assert np.mean([row["gap_low"] < 0 < row["gap_high"] for row in rows]) >= 0.85


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        pytest.param("a.csv", METADATA.to_csv(index=False), id="csv"),
        pytest.param("a.csv", "The speakers\n\n" + METADATA.to_csv(sep=";").upper(), id="preamble"),
        pytest.param(
            "a.csv",
            METADATA.set_axis(["VoxCeleb1 ID", "GENDER"], axis=1).to_csv(sep="\t", index=False),
            id="voxceleb",
        ),
        pytest.param("spk2gender", METADATA.to_csv(sep=" ", index=False, header=False), id="kaldi"),
    ],
)
def test_evaluate_command_uses_group_column_as_json_key(
    scores, file_name, text, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    scores.table[["claimed", "person", "face"]].to_csv("scores.csv", index=False)
    Path(file_name).write_text(text)

    assert main(["evaluate", "scores.csv", "--people", file_name, "--by", "gender", "--json"]) == 0

    rows = json.loads(capsys.readouterr().out)
    assert [row["gender"] and row["gender"].lower() for row in rows] == [None, "f", "m"]
    assert rows[1]["eer"] == scores.where(Gender="f").eer("face")


def test_group_summary_puts_unlisted_subjects_in_unknown_group(scores):
    scores = scores.without("Gender").without("probe_Gender").with_details(METADATA[4:])

    assert list(scores.summary("face", by="Gender")["Gender"])[-1] == "unknown"
    assert "4 claimed subjects are not listed" in scores.notes[-1]


def test_with_details_rejects_conflicting_rows(scores):
    metadata = pd.concat([METADATA, METADATA[:1].assign(Gender="m")], ignore_index=True)

    with pytest.raises(wb.WorkbenchError, match="p000 is listed again with another Gender"):
        scores.with_details(metadata)


def test_group_summary_bins_quartiles_and_allows_impostor_only_group(scores):
    table = scores.table.assign(
        duration=np.arange(len(scores)) // 30,
        cross_gender=scores["Gender"] != scores["probe_Gender"],
    )
    scores = wb.Scores(table, scores.systems)

    summary = scores.summary("face", by=["duration", "cross_gender"], threshold=1)

    assert summary["duration"].count() == 4
    cross_gender_row = summary.iloc[-1]
    expected_fa = (table["face"][table["cross_gender"]] >= 1).mean()
    assert cross_gender_row["false_acceptance"] == expected_fa
    assert np.isnan(cross_gender_row["eer"])


def test_group_summary_rejects_label_column(scores):
    with pytest.raises(wb.WorkbenchError, match="got the label column 'genuine'"):
        scores.summary("face", by="genuine")


def test_same_sex_impostors_raise_speech_eer():
    clean = wb.load_scores().clean

    assert round(clean.eer("speech"), 2) == 0.15
    assert round(clean.same("sex").eer("speech"), 2) == 0.21


@pytest.mark.integration
def test_fusion_explorer_selects_same_groups_as_scores():
    scores = wb.load_scores()
    explorer = wb.explore.fusion(scores)
    trials_by_selection = {
        ("sex", None): scores.clean.same("sex"),
        ("sex", "f"): scores.clean.where(sex="f"),
    }

    for selection, trials in trials_by_selection.items():
        assert f"speech {trials.eer('speech'):.1%}" in explorer.set(who=selection).text
        namespace = {}
        exec(explorer.python(), namespace)
        assert f"fused {namespace['eer']:.1%}" in explorer.text


@given(
    st.lists(
        st.tuples(st.booleans(), st.integers(0, 99)), min_size=2, unique_by=lambda trial: trial[1]
    )
)
def test_error_vs_reject_is_error_rate_of_highest_quality_trials(trials):
    errors, qualities = np.transpose(trials)
    fractions = np.arange(len(trials)) / len(trials)
    expected = [errors[qualities.argsort()][count:].mean() for count in range(len(trials))]

    curve = wb.metrics.error_vs_reject(errors, qualities, shares=fractions)
    constant_quality_curve = wb.metrics.error_vs_reject(errors, 0 * qualities, shares=fractions)

    np.testing.assert_allclose(curve, expected, atol=1e-9)
    np.testing.assert_allclose(constant_quality_curve, errors.mean())


@pytest.mark.parametrize("unenrolled_count", [0, 10])
def test_open_set_error_matches_brute_force(scores, unenrolled_count):
    matrix = scores["voice"].reshape(180, 30)[:, unenrolled_count:]
    is_genuine = scores.genuine.reshape(180, 30)[:, unenrolled_count:]
    is_mated = is_genuine.any(1)
    top_impostor_scores = np.where(is_genuine, -np.inf, matrix).max(1)
    non_mated_scores = np.sort(top_impostor_scores[~is_mated if unenrolled_count else is_mated])
    highest_rejected = non_mated_scores[-1 - len(non_mated_scores) // 10]
    mated_scores = matrix[is_genuine]
    is_missed = (mated_scores <= highest_rejected) | (mated_scores < top_impostor_scores[is_mated])
    trials = scores.rows(scores["claimed"] >= f"p{unenrolled_count:03}")

    result = wb.open_set_error(trials, "voice", fpir=0.1)

    assert result["fnir"] == pytest.approx(is_missed.mean())
    assert result["n_non_mated"] == len(non_mated_scores)
    assert result["fnir_low"] < result["fnir"] < result["fnir_high"]


@pytest.mark.real
def test_group_summary_matches_published_voxceleb_rates(shared):
    directory = shared / "scores/voxceleb1-h"
    scores = wb.read_scores(directory / "scores.parquet", people=directory / "speakers.csv")
    expected = {
        "f": [2.564, 0.860, 6.133],
        "m": [2.289, 0.472, 6.554],
        "India": [3.769, 2.188, 5.489],
        "Norway": [6.767, 1.162, 18.916],
        "USA": [1.959, 0.381, 6.409],
    }

    table = scores.summary("resnet34v2", by=["gender", "nationality"], threshold=-1.05)

    table.index = [row.gender or row.nationality for row in table.itertuples()]
    percentages = 100 * table.loc[list(expected), ["eer", "false_acceptance", "false_rejection"]]
    np.testing.assert_allclose(percentages, list(expected.values()), atol=0.0011)
