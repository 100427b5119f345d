"""Submission files are read back as the challenges' scorers read them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.cli import main
from workbench.scores.io.formats.challenge_files import write_challenge_file

pytestmark = pytest.mark.usefixtures("working_directory")
SASV_HEADER = ["spk", "filename", "cm-score", "asv-score", "sasv-score"]


@pytest.fixture(scope="module")
def scores(make_scores):
    return make_scores(8, 2, gaps={"asv-score": 2.5, "cm-score": 1.0})


@pytest.fixture(scope="module")
def rule(scores):
    return wb.fusion.deploy(scores, "sum", fa=0.1)


@pytest.fixture
def sasv_table(scores):
    table = scores.table.rename(columns={"claimed": "spk", "probe": "filename"})
    return table[SASV_HEADER[:-1]]


def read_tsv(path):
    return pd.read_csv(path, sep="\t")


def read_voxsrc(path):
    rows = [line.split() for line in Path(path).read_text().splitlines()]
    return np.array([float(score) for score, _, _ in rows]), [row[1:] for row in rows]


def test_voxsrc_submission_has_score_first_and_keeps_row_order(rule, scores, sasv_table):
    wb.save(rule, "rule.npz")
    sasv_table.to_csv("eval.csv", index=False)

    status = main(["apply", "rule.npz", "eval.csv", "--submission", "voxsrc", "--out", "out.csv"])

    values, pairs = read_voxsrc("out.csv")
    assert status == 0
    assert pairs == sasv_table[["spk", "filename"]].to_numpy().tolist()
    assert values.argsort().tolist() == rule(scores).argsort().tolist()


def test_voxsrc_submission_is_in_unit_interval_and_keeps_exactly_the_ties(scores):
    values = np.array([-np.inf, -1e300, -800, 0, 5e-324, 1, 1, 1 + 2e-16, 40, 41, 1e300, np.inf])

    write_challenge_file(scores.rows(np.arange(len(values))), values, "voxsrc", "out.txt")

    written, _ = read_voxsrc("out.txt")
    assert (written.min(), written.max()) == (0, 1)
    assert np.sign(np.diff(written)).tolist() == np.sign(np.diff(values)).tolist()


def test_submission_gives_missing_score_the_lowest_score(scores):
    values = np.array([-3, np.nan, 2])

    with pytest.warns(wb.WorkbenchWarning, match="1 trials have no score"):
        write_challenge_file(scores.rows(np.arange(3)), values, "asvspoof5-track2", "out.tsv")

    assert -np.inf < read_tsv("out.tsv")["sasv-score"][1] < -3


def test_track2_submission_has_the_five_columns(rule, scores, sasv_table):
    rule.apply(sasv_table, out="out.txt", submission="asvspoof5-track2")

    output = read_tsv("out.txt")
    assert list(output) == SASV_HEADER
    assert output[SASV_HEADER[:-1]].to_numpy().tolist() == sasv_table.to_numpy().tolist()
    assert output["sasv-score"].tolist() == rule(scores).tolist()


def test_track2_submission_without_named_subsystems_has_dashes(make_scores):
    scores = make_scores(3, 1)

    write_challenge_file(scores, scores["face"], "asvspoof5-track2", "out.tsv")

    assert set(read_tsv("out.tsv")[["cm-score", "asv-score"]].to_numpy().ravel()) == {"-"}


def test_track1_submission_has_one_row_per_file(scores):
    trials = scores.where(claimed="p000")

    write_challenge_file(trials, trials["cm-score"], "asvspoof5-track1", "out.tsv")

    expected = {"filename": trials["probe"].tolist(), "cm-score": trials["cm-score"].tolist()}
    assert read_tsv("out.tsv").to_dict("list") == expected


@pytest.mark.parametrize("placeholder", ["-", 0.0, "random"])
def test_apply_fills_sasv_score_column_by_default(rule, scores, sasv_table, placeholder):
    if placeholder == "random":
        placeholder = np.random.default_rng(0).normal(size=len(scores))
    sasv_table.assign(**{"sasv-score": placeholder}).to_csv("eval.tsv", sep="\t", index=False)

    rule.apply("eval.tsv", out="out.tsv")

    output = read_tsv("out.tsv")
    assert list(output) == SASV_HEADER
    assert output["sasv-score"].tolist() == rule(scores).tolist()


def test_apply_keeps_cm_score_header_of_only_score_column(rule, sasv_table):
    sources = [sasv_table.drop(columns="asv-score"), sasv_table.drop(columns="cm-score")]

    rule.apply(sources, out="out.tsv")

    assert list(read_tsv("out.tsv")) == ["spk", "filename", "cm-score"]


def test_apply_writes_kaldi_text_from_saved_table(rule, scores):
    scores.save("saved.csv")

    result = rule.apply("saved.csv", out="out.txt", decisions=True)

    output = pd.read_csv("out.txt", sep=" ", header=None)
    assert output[[0, 1]].to_numpy().tolist() == scores.table[["claimed", "probe"]].values.tolist()
    assert output[2].tolist() == rule(scores).tolist()
    assert output[3].tolist() == result["accepted"].astype(int).tolist()


def test_apply_refuses_text_output_of_several_conditions(rule, scores):
    noisy = scores.table.assign(snr_db=0.0, **{"asv-score": scores["asv-score"] - 0.1})
    table = pd.concat([scores.table.assign(snr_db=20.0), noisy], ignore_index=True)

    with pytest.raises(wb.WorkbenchError, match="one score per trial"):
        rule.apply(wb.Scores(table, scores.systems), out="out.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"submission": "nist", "out": "out.txt"}, "must be one of voxsrc"),
        ({"submission": "voxsrc"}, "requires a text file"),
        ({"submission": "voxsrc", "out": "out.parquet"}, "requires a text file"),
        ({"submission": "voxsrc", "out": "out.txt", "decisions": True}, "no column for decisions"),
        ({"submission": "asvspoof5-track1", "out": "out.txt"}, "one score per trial"),
    ],
)
def test_apply_rejects_invalid_submission(rule, sasv_table, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        rule.apply(sasv_table, **options)

    assert list(Path().iterdir()) == []


def test_voxsrc_submission_rejects_id_with_whitespace(rule, sasv_table):
    table = sasv_table.assign(filename=sasv_table["filename"] + " copy.wav")

    with pytest.raises(wb.WorkbenchError, match="no whitespace"):
        rule.apply(table, out="out.txt", submission="voxsrc")


def test_submission_rejects_trials_without_ids(rule, sasv_table):
    with pytest.raises(wb.WorkbenchError, match="no model ids"):
        rule.apply(sasv_table[["cm-score", "asv-score"]], out="out.txt", submission="voxsrc")


@pytest.mark.parametrize("labels", ["", "01010"], ids=["unlabelled", "labelled"])
def test_score_command_writes_one_submission_line_per_trial(labels):
    embeddings = np.random.default_rng(0).normal(size=(3, 4))
    np.savez("voices.npz", **dict(zip(["a.wav", "b.wav", "c.wav"], embeddings, strict=True)))
    trials = ["b.wav c.wav", "a.wav b.wav", "b.wav c.wav", "a.wav a.wav", "c.wav a.wav"]
    lines = map(" ".join, zip(labels, trials, strict=True)) if labels else trials
    Path("trials.txt").write_text("\n".join(lines))

    main(
        ["score", "voices.npz", "--trials", "trials.txt", "--submission", "voxsrc", "--out", "out"]
    )

    assert read_voxsrc("out")[1] == [trial.split() for trial in trials]


def test_apply_keeps_repeated_and_self_comparison_trials(rule, sasv_table):
    table = sasv_table.iloc[[0, *range(len(sasv_table))]].reset_index(drop=True)
    table.loc[5, "filename"] = table.loc[5, "spk"]
    table = table.rename(columns={"spk": "file1", "filename": "file2"})
    sources = [table.drop(columns="asv-score"), table.drop(columns="cm-score")[::-1]]

    with pytest.warns(wb.WorkbenchWarning, match="rows repeat"):
        rule.apply(sources, out="out.txt", submission="voxsrc")

    assert read_voxsrc("out.txt")[1] == table[["file1", "file2"]].to_numpy().tolist()
