from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from workbench.cli import main


@pytest.fixture(autouse=True)
def label_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"{subject}{index} {subject}\n" for subject in "abcdef" for index in range(4)]
    Path("utt2spk").write_text("".join(lines))


def test_trials_command_writes_result_of_make_trials(demo):
    command_line = "trials demo --n-trials 60 --same-sex --cross-session --seed 3 --out a.csv"

    main(command_line.split())

    expected = wb.make_trials(demo, 60, same_sex=True, cross_session=True, seed=3)
    assert pd.read_csv("a.csv").equals(expected)


def test_trials_command_writes_kaldi_key(capsys):
    main(["trials", "utt2spk", "--out", "trials"])

    assert Path("trials").read_text().splitlines()[0].split(" ")[2] in ("target", "nontarget")
    assert capsys.readouterr().out == (
        "wrote trials: 36 genuine and 36 impostor trials on 24 recordings of 6 subjects\n"
    )


def test_trials_command_writes_dev_list_of_other_subjects():
    main(["trials", "utt2spk", "--out", "test.csv", "--dev-out", "dev.csv"])

    subjects = [set(pd.read_csv(name)["person"]) for name in ("dev.csv", "test.csv")]
    assert len(subjects[0]) == 3
    assert subjects[1] == set("abcdef") - subjects[0]


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("utt2spk --out utt2spk", "is an input"),
        ("utt2spk --out a.csv --dev-out a.csv", "also the output of --out"),
        ("utt2spk --out a.csv --dev-out b.xlsx", "b.xlsx: a trial list must be"),
        ("utt2spk --out a.csv --dev-fraction 0.3", "requires --dev-out"),
        ("utt2spk --out a.csv --dev-out b.csv --dev-fraction 0", "must be in (0, 1), got 0"),
        ("nonexistent --out a.csv", "nonexistent: no such file"),
    ],
)
def test_trials_command_rejects_invalid_arguments(capsys, command_line, expected_message):
    assert main(["trials", *command_line.split()]) == 1

    assert expected_message in capsys.readouterr().err
    assert not Path("a.csv").exists()
