import json
import subprocess
import sys
from pathlib import Path

import pytest

from workbench.cli import main

REQUIRED_FIELDS = {
    "system",
    "eer",
    "eer_low",
    "eer_high",
    "rocch_eer",
    "min_dcf",
    "cllr",
    "min_cllr",
    "n_genuine",
    "n_impostor",
    "n_missing",
}


@pytest.mark.parametrize(
    ("command_line", "systems", "plot_names"),
    [
        ("face.txt voice.txt --plot det.png", ["face", "voice"], ["det.png"]),
        ("distances.txt --trials key.txt --distance", ["face"], []),
        ("--genuine genuine.txt --impostor impostor.txt --missing 99", ["face"], []),
        (
            "no_ids.txt voice.txt --distance-of no_ids --plot det.svg",
            ["face", "voice"],
            ["det.svg"],
        ),
    ],
)
def test_evaluate_json_reports_eer_of_each_system(
    written_scores, capsys, command_line, systems, plot_names
):
    assert main(["evaluate", "--json", *command_line.split()]) == 0

    rows = json.loads(capsys.readouterr().out)
    assert [row["eer"] for row in rows] == [written_scores.eer(system) for system in systems]
    assert all(row.keys() >= REQUIRED_FIELDS for row in rows)
    assert [path.name for path in Path().glob("det.*")] == plot_names


def test_evaluate_prefixes_duplicate_system_names_of_unjoinable_files(written_scores, capsys):
    for file_name in ("a.csv", "b.csv"):
        written_scores.table[["genuine", "face", "voice"]].to_csv(file_name)

    main(["evaluate", "a.csv", "b.csv", "--json"])

    output = capsys.readouterr()
    systems = [row["system"] for row in json.loads(output.out)]
    assert systems == ["a face", "a voice", "b face", "b voice"]
    assert "each file is evaluated separately" in output.err


def test_evaluate_prints_target_prior_and_eer(written_scores, capsys):
    main(["evaluate", "face.txt", "--p-target", "0.05"])

    stdout = capsys.readouterr().out
    assert "P(target) = 0.05" in stdout
    assert f"{100 * written_scores.eer('face'):.2f} (" in stdout


def test_evaluate_writes_reject_rates_to_markdown_table(written_scores):
    table = written_scores.only("voice").table
    table.assign(q=table.index // 20).to_csv("scores.csv", index=False)

    status = main(
        ["evaluate", "scores.csv", "--quality", "q", "--table", "rates.md", "--reject", "q"]
    )

    assert status == 0
    assert "FR % after refusing 20%" in Path("rates.md").read_text()


@pytest.mark.parametrize(("dropped_rows", "has_closed_set_error"), [([], True), ([1], False)])
def test_evaluate_reports_closed_set_error_only_for_complete_trial_matrix(
    written_scores, capsys, dropped_rows, has_closed_set_error
):
    written_scores.table.drop(index=dropped_rows).to_csv("scores.csv")

    main(["evaluate", "scores.csv", "--json"])

    assert ("closed_set_error" in capsys.readouterr().out) == has_closed_set_error


@pytest.mark.integration
@pytest.mark.usefixtures("written_scores")
def test_evaluate_does_not_import_slow_libraries():
    code = (
        "import sys\n"
        "from workbench.cli import main\n"
        "main(['evaluate', 'face.txt'])\n"
        "print(*sys.modules)"
    )

    tokens = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert "EER" in tokens
    assert not tokens & {"numba", "sklearn", "matplotlib", "scipy.stats"}
