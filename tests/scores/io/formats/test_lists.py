"""One system's scores are read from a genuine and an impostor list."""

import json
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from tests.scores.helpers import assert_has_scores, get_suggested_flags, write_trials
from workbench.cli import main


def write_and_read_lists(trials, write_list):
    """Write each class's face scores with ``write_list(values, file_name)``, and read both."""
    for file_name, is_genuine in (("g", True), ("i", False)):
        write_list(trials["face"][trials["genuine"] == is_genuine].rename(None), file_name)
    return wb.read_scores(genuine="g", impostor="i")


def quantise_scores(trials, scale, offset=0):
    return trials.assign(face=(scale * (trials["face"] + offset)).round().astype(int))


@pytest.mark.parametrize(
    ("columns", "options"),
    [("face", {}), ("face", {"decimal": ",", "header": "score"}), ("probe face", {"sep": ","})],
)
def test_read_scores_reads_genuine_and_impostor_lists(trials, columns, options):
    write_trials("g", trials[trials["genuine"]], columns, **options)
    write_trials("i", trials[~trials["genuine"]], columns, **options)

    assert_has_scores(wb.read_scores(genuine="g", impostor="i"), trials, score="face")


@pytest.mark.parametrize("options", [{"index": False}, {}, {"sep": ";", "decimal": ","}])
def test_read_scores_reads_float_lists_written_by_pandas(trials, options):
    scores = write_and_read_lists(trials, lambda values, path: values.to_csv(path, **options))

    assert_has_scores(scores, trials, score="face")


@pytest.mark.parametrize(
    ("scale", "offset", "header"), [(1000, 0, True), (100, 5, ["score"]), (100, 5, False)]
)
def test_read_scores_reads_integer_lists_with_row_index(trials, scale, offset, header):
    trials = quantise_scores(trials, scale, offset)

    scores = write_and_read_lists(trials, lambda values, path: values.to_csv(path, header=header))

    assert_has_scores(scores, trials, score="face")


def test_read_scores_reads_lists_written_as_one_row(trials):
    scores = write_and_read_lists(trials, lambda values, path: np.savetxt(path, [values]))

    assert_has_scores(scores, trials, score="face")


def test_read_scores_rejects_integer_list_with_ambiguous_header(trials):
    trials = quantise_scores(trials, 1000)

    with pytest.raises(wb.WorkbenchError, match="g, line 1: '0' may be data or a header"):
        write_and_read_lists(trials, lambda values, path: values.to_csv(path, index=False))


@pytest.mark.parametrize("is_integer", [False, True])
def test_read_scores_rejects_list_with_several_score_columns(trials, is_integer):
    if is_integer:
        trials = quantise_scores(trials, 9)

    def write_four_rows(values, path):
        np.savetxt(path, values.to_numpy().reshape(4, -1), "%d" if is_integer else "%.18e")

    with pytest.raises(wb.WorkbenchError, match=r"g: each of .* column 4 could be"):
        write_and_read_lists(trials, write_four_rows)


def test_read_scores_rejects_list_with_thousands_separators(trials):
    trials = quantise_scores(trials, 1000)
    trials["face"] = trials["face"] % 900 + 1000 * trials["binary_label"]

    def write_with_separators(values, path):
        Path(path).write_text("".join(f"{value:,}\n" for value in values))

    with pytest.raises(wb.WorkbenchError, match="thousands"):
        write_and_read_lists(trials, write_with_separators)


@pytest.mark.parametrize(("flag", "impostor_count"), [("--no-header", 4), ("--header", 3)])
def test_evaluate_requires_header_flag_for_integer_list_starting_with_zero(
    trials, capsys, flag, impostor_count
):
    Path("g").write_text("7\n9\n8\n3\n")
    Path("i").write_text("0\n4\n0\n1\n")
    command = ["evaluate", "--genuine", "g", "--impostor", "i", "--json"]

    assert [flag] in get_suggested_flags(command, capsys)
    assert main([*command, flag]) == 0
    assert json.loads(capsys.readouterr().out)[0]["n_impostor"] == impostor_count
