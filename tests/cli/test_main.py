"""Behaviour that the subcommands share."""

import pytest

from workbench.cli import COMMANDS, main


@pytest.mark.parametrize("name", [module.__name__.rpartition(".")[2] for module in COMMANDS])
def test_subcommand_help_prints_usage(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])

    assert f"workbench {name}" in capsys.readouterr().out


@pytest.mark.usefixtures("written_scores")
@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("evaluate", "expected either score files"),
        ("evaluate nonexistent.txt", "no such file"),
        ("evaluate .", "not a regular file"),
        ("evaluate --genuine genuine.txt", "both a genuine and an impostor list"),
        ("evaluate no_ids.txt", "--distance"),
        ("evaluate distances.txt", "--trials"),
        ("evaluate face.txt --missing x", "--missing takes a number"),
        ("evaluate face.txt --fa 0.1,0.01 --reject q", "--reject takes one --fa"),
        ("evaluate face.txt --fa 5", "fa must be in [0, 1], got 5"),
        ("evaluate face.txt --plot det.doc", "--plot must be a .png"),
        ("evaluate face.txt no_ids.txt --distance-of no_ids --distance-of x", "named 'x'"),
        ("fuse face.txt", "two systems"),
        ("fuse face.txt no_ids.txt", "row order"),
        ("fuse a.csv face.txt --out a.csv", "is an input"),
        ("figures sanderson-3", "unknown figure"),
        ("figures --corpus nonexistent", "nonexistent: no such file or directory"),
        ("figures --noise purple", "purple"),
    ],
)
def test_invalid_input_exits_with_single_line_error(capsys, command_line, expected_message):
    assert main(command_line.split()) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert expected_message in line


@pytest.mark.parametrize(
    "command", [["evaluate"], ["fuse", "--rule", "sum"]], ids=["evaluate", "fuse"]
)
def test_output_starts_with_column_roles(written_scores, capsys, command):
    written_scores.table.assign(note="x").to_csv("scores.csv", index_label="Nr")

    main([*command, "scores.csv"])

    assert capsys.readouterr().out.splitlines()[:8] == [
        "scores.csv",
        "  Nr: ignored (row numbers)",
        "  claimed: claimed subject",
        "  person: probe's subject",
        "  probe: probe id",
        "  genuine: label",
        "  face, voice: scores",
        "  note: ignored",
    ]


def test_fa_rejects_a_decimal_comma(capsys):
    with pytest.raises(SystemExit):
        main(["evaluate", "face.txt", "--fa", "0,01"])

    assert "'0,01'" in capsys.readouterr().err
