from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from workbench.cli import main

EXPERT_NAME = "gmm_ubm"


@pytest.fixture
def corpus(voices, tmp_path, monkeypatch):
    """The voices as ``manifest.csv`` in the working directory."""
    monkeypatch.chdir(tmp_path)
    rows = [(sample.person, sample.session, sample.audio_path.name) for sample in voices.samples]
    pd.DataFrame(rows, columns=["person", "session", "file"]).to_csv("manifest.csv", index=False)
    return wb.load_corpus("manifest.csv")


def run_command(command_line):
    """Run the command, and return the table that it wrote."""
    assert main(["run", *command_line.split(), "--out", "scores.parquet"]) == 0
    return wb.read_scores("scores.parquet").table


def assert_equal_tables(table, expected_scores):
    expected_scores.save("expected.parquet")
    pd.testing.assert_frame_equal(table, wb.read_scores("expected.parquet").table)


@pytest.mark.integration
def test_run_command_equals_run(corpus, capsys):
    axes = "--snr-db 10 -2.5 --snr-db -5 --noise pink --channel mic:6 --seed 3 --n-enrol 1"

    table = run_command(f". --expert voice={EXPERT_NAME} --protocol fixed --no-cache {axes}")

    expected = wb.run(
        corpus.with_protocol("fixed"),
        {"voice": wb.experts.gmm_ubm()},
        snr_db=[10, -2.5, -5],
        noise="pink",
        channel="mic:6",
        seed=3,
        n_enrol=1,
    )
    assert_equal_tables(table, expected)
    assert expected.eer_table().to_string() in capsys.readouterr().out


@pytest.mark.integration
def test_run_command_scores_trial_lists_with_background(corpus):
    manifest = pd.read_csv("manifest.csv")
    is_background = manifest["person"] >= "p4"
    manifest[is_background].to_csv("background.csv", index=False)
    manifest[~is_background].to_csv("clients.csv", index=False)
    main(["trials", "clients.csv", "--out", "test.txt", "--dev-out", "dev.txt"])
    lists = "--trials test.txt --dev-trials dev.txt"

    table = run_command(f"clients.csv --expert {EXPERT_NAME} {lists} --background background.csv")

    expected = wb.run(
        wb.load_corpus("clients.csv", trials="test.txt", dev_trials="dev.txt"),
        {EXPERT_NAME: wb.experts.gmm_ubm()},
        background=wb.load_corpus("background.csv"),
    )
    assert_equal_tables(table, expected)


@pytest.mark.integration
def test_run_command_uses_saved_background_and_pattern(corpus):
    background = corpus.with_people(["p4", "p5", "p6", "p7"])
    expert = wb.experts.gmm_ubm(n_mixtures=4).fit_background(background.samples)
    wb.save(expert, "trained.npz")
    Path("manifest.csv").unlink()
    Path("pairs.txt").write_text("p0-0 p0-1\np0-0 p1-1\np1-0 p1-2\np1-0 p0-2\n")
    pattern = "{subject}-{session}"

    table = run_command(f". --pattern {pattern} --trials pairs.txt --expert trained.npz")

    listed_corpus = wb.load_corpus(".", pattern=pattern, trials="pairs.txt")
    assert_equal_tables(table, wb.run(listed_corpus, {"trained": expert}))


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("--out scores.txt", "must be .csv, .csv.gz or .parquet"),
        ("--out directory.csv", "got the directory"),
        ("--out trials.csv/scores.csv", "not a writable directory"),
        ("--out trials.csv --trials trials.csv", "is an input"),
        ("--out trials.csv --background trials.csv", "is an input"),
        ("--expert speach", "got 'speach'"),
        ("--noise pink", "requires --snr-db"),
        ("--noise purple --snr-db 0", "purple"),
        ("--snr-db nan", "got nan"),
        ("--channel cave:3", "cave"),
        ("--image smudge:3", "smudge"),
        ("--background model.npz", "to --expert"),
        ("--background-pattern {subject}", "requires --background"),
    ],
)
def test_run_command_checks_arguments_before_reading_corpus(
    tmp_path, monkeypatch, capsys, command_line, expected_message
):
    monkeypatch.chdir(tmp_path)
    Path("directory.csv").mkdir()
    Path("trials.csv").touch()

    status = main(f"run nonexistent --expert {EXPERT_NAME} --out a.csv {command_line}".split())

    assert status == 1
    assert expected_message in capsys.readouterr().err
