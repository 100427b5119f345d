"""A saved rule applied to new files writes its output in the layout of the input."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.cli import main


def write_kaldi_file(table, path, value_column):
    table[["claimed", "probe", value_column]].to_csv(path, sep=" ", header=False, index=False)


@pytest.fixture(scope="module")
def eval_table(make_scores):
    return make_scores(30, 5, seed=1).table


@pytest.fixture(scope="module")
def input_directory(make_scores, eval_table, tmp_path_factory):
    """Kaldi score files and a rule. The voice scores are distances, in reverse row order."""
    directory = tmp_path_factory.mktemp("deployment")
    dev_table = make_scores(30, 5).table
    for group, table in {"dev": dev_table, "eval": eval_table}.items():
        write_kaldi_file(table, directory / f"face-{group}.txt", "face")
        distances = table.assign(distance=50 - table["voice"])[::-1]
        write_kaldi_file(distances, directory / f"voice-{group}.txt", "distance")
    labels = np.where(dev_table["genuine"], "target", "nontarget")
    write_kaldi_file(dev_table.assign(label=labels), directory / "key", "label")
    command = (
        "fuse face-dev.txt voice-dev.txt --trials key --distance-of voice-dev --rule logistic "
        "--fa 0.02 --save-rule rule.npz"
    )
    with chdir(directory):
        assert main(command.split()) == 0
    return directory


@pytest.fixture(autouse=True)
def use_copy_of_inputs(input_directory, tmp_path, monkeypatch):
    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def expected_scores(input_directory, eval_table):
    """The rule called directly on the evaluation scores, converted as in training."""
    columns = {"face-dev": eval_table["face"], "voice-dev": eval_table["voice"] - 50}
    rule = wb.load(input_directory / "rule.npz")
    return rule(wb.Scores(eval_table.assign(**columns), tuple(columns)))


@pytest.mark.parametrize(
    ("files", "row_step"),
    [(["face-eval.txt", "voice-eval.txt"], 1), (["voice-eval.txt", "face-eval.txt"], -1)],
)
def test_apply_keeps_row_order_and_layout_of_first_file(
    eval_table, expected_scores, files, row_step
):
    assert main(["apply", "rule.npz", *files, "--out", "out.txt", "--decisions"]) == 0

    output = pd.read_csv("out.txt", sep=" ", header=None)[::row_step]
    expected_ids = eval_table[["claimed", "probe"]].to_numpy().tolist()
    assert output[[0, 1]].to_numpy().tolist() == expected_ids
    np.testing.assert_allclose(output[2], expected_scores, atol=1e-9)
    assert output[3].to_numpy()[~eval_table["genuine"]].mean() == pytest.approx(0.02, abs=0.008)


def test_apply_keeps_header_separator_and_duplicate_rows(eval_table, expected_scores):
    table = eval_table.assign(voice=50 - eval_table["voice"], note="a;b").iloc[[3, 3, *range(20)]]
    table[["note", "voice", "face"]].to_csv("new.csv", sep=";", decimal=",", index=False)

    assert main(["apply", "rule.npz", "new.csv", "--out", "out.csv"]) == 0

    input_lines = Path("new.csv").read_text().splitlines()
    output_lines = Path("out.csv").read_text().splitlines()
    assert [line.rpartition(";")[0] for line in output_lines] == input_lines
    fused = pd.read_csv("out.csv", sep=";", decimal=",")["fused"]
    np.testing.assert_allclose(fused, expected_scores[table.index], atol=1e-9)


def test_apply_writes_npz_for_npz_input(eval_table, expected_scores):
    np.savez("new", face=eval_table["face"], voice=50 - eval_table["voice"])

    wb.load("rule.npz").apply("new.npz", out="out.npz")

    np.testing.assert_allclose(np.load("out.npz")["fused"], expected_scores, atol=1e-9)


def test_apply_writes_matrix_for_matrix_input(make_scores):
    scores = make_scores(12, 1).only("face")
    rule = wb.fusion.deploy(scores, fa=0.1)
    scores.table.pivot(index="person", columns="claimed", values="face").to_csv("matrix.csv")

    rule.apply("matrix.csv", out="out.csv")

    np.testing.assert_allclose(pd.read_csv("out.csv", index_col=0).to_numpy().ravel(), rule(scores))


def test_apply_writes_saved_table_for_scores_input(make_scores):
    scores = make_scores(12, 1).only("face")
    rule = wb.fusion.deploy(scores, fa=0.1)

    rule.apply(scores, out="out.parquet")

    np.testing.assert_allclose(wb.read_scores("out.parquet")["fused"], rule(scores))


@pytest.mark.parametrize(
    ("arguments", "output_path", "message"),
    [
        (["rule.npz", "face-eval.txt"], "out", "the rule takes face-dev, voice-dev"),
        (["rule.npz", "a.txt", "b.txt"], "out", "never paired by order"),
        (["rule.npz", "face=b.txt", "voice=a.txt"], "out", "far outside"),
        (["rule.npz", "face-eval.txt", "voice-eval.txt"], "rule.npz", "this is an input"),
        (["key", "face-eval.txt"], "out", "not a saved model"),
    ],
)
def test_apply_command_fails_on_mismatch_without_writing(arguments, output_path, message, capsys):
    shutil.copy("face-eval.txt", "a.txt")
    shutil.copy("voice-eval.txt", "b.txt")

    assert main(["apply", *arguments, "--out", output_path]) == 1

    assert message in capsys.readouterr().err
    assert not Path("out").exists()
