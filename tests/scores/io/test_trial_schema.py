"""Roles come from options, header names or named formats. An ambiguity is an error."""

import json
from pathlib import Path

import pytest

import workbench as wb
from tests.scores.helpers import (
    assert_has_scores,
    compute_reference_eer,
    get_suggested_flags,
    get_suggested_options,
    write_trials,
)
from workbench.cli import main
from workbench.scores.columns import NAMES
from workbench.scores.io import trial_schema


@pytest.mark.parametrize(
    ("format_name", "columns"),
    [
        ("bob-2", "signed_label face"),
        ("score-label", "face text_label"),
        ("bob-4", "claimed person probe face"),
        ("bob-5", "claimed constant person probe face"),
        ("probe-label-score", "trial text_label face"),
        ("probe-score-label", "trial face binary_label"),
        ("label-probe-score", "binary_label trial face"),
        ("model-probe-score-label", "claimed probe face binary_label"),
        ("model-probe-label-score", "claimed probe text_label face"),
        ("label-model-probe-score", "binary_label claimed probe face"),
        ("wespeaker", "claimed probe face text_label voice voice"),
        ("sasv", "claimed probe source text_label face"),
        ("asvspoof-asv", "source text_label face"),
    ],
)
@pytest.mark.parametrize("is_declared", [False, True])
def test_read_scores_reads_labelled_format_whether_detected_or_declared(
    trials, format_name, columns, is_declared
):
    path = write_trials("s", trials, columns)

    scores = wb.read_scores(path, format=format_name if is_declared else None)

    assert_has_scores(scores, trials, s="face")
    assert scores.columns_read[0].startswith(f"s (format {format_name})")


def test_read_scores_rejects_two_header_names_of_same_tier(trials):
    frame = trials[["claimed", "genuine", "face"]].assign(file=trials["probe"], utt=trials["trial"])

    options = get_suggested_options(wb.read_scores, frame)

    assert options == [{"columns": {"probe": "utt"}}, {"columns": {"probe": "file"}}]
    assert list(wb.read_scores(frame, **options[1])["probe"]) == list(trials["probe"])


def test_evaluate_requires_format_flag_if_two_formats_match(trials, capsys):
    numbers = trials.assign(
        model=trials["claimed"].str[1:].astype(int) + 5, probe=trials["probe"].str[4:].astype(int)
    )
    write_trials("s", numbers, "model probe integer")
    write_trials("key", numbers, "model probe text_label")
    command = ["evaluate", "s", "--trials", "key", "--json"]

    flags = get_suggested_flags(command, capsys)

    assert flags == [["--format", "kaldi"], ["--format", "voxceleb"]]
    assert main(command + flags[0]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert row["eer"] == pytest.approx(compute_reference_eer(trials["genuine"], trials["integer"]))


def test_evaluate_applies_column_numbers_to_named_file_only(trials, capsys):
    write_trials("s", trials, "claimed probe face")
    write_trials("key", trials, "claimed probe text_label voice voice decision")
    command = ["evaluate", "s", "--trials", "key", "--json"]
    flags = ["--column", "key:model=1", "--column", "key:probe=2", "--column", "key:genuine=3"]

    assert main(command + flags) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert row["eer"] == pytest.approx(compute_reference_eer(trials["genuine"], trials["face"]))


def test_read_scores_suggests_columns_for_unknown_headerless_layout(trials):
    write_trials("s", trials, "claimed probe face voice binary_label")

    options = get_suggested_options(wb.read_scores, "s")

    assert options[0] == {"columns": {"model": 1, "probe": 2, "genuine": 5, "score": 3}}
    assert_has_scores(wb.read_scores("s", **options[0]), trials, s="face")


def test_read_scores_treats_ids_that_equal_header_names_as_data(trials):
    renamed = trials.assign(probe=trials["probe"].str.replace("take", "utt"))
    write_trials("s", renamed, "claimed probe face")
    write_trials("key", renamed, "claimed probe text_label")

    assert_has_scores(wb.read_scores("s", trials="key"), trials, s="face")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "kladi"}, "format must be one of .*; got 'kladi'"),
        ({"format": "kaldi"}, "the format kaldi has 3 columns, but the file has 4"),
        ({"header": "yes"}, "header must be True, False or None"),
        ({"columns": {"who": 1}}, "unknown role 'who'"),
        ({"columns": {"claimed": "who"}}, "no column is named 'who'"),
        ({"columns": {"claimed": 1, "probe": 1}}, "column 1 is given as both claimed and probe"),
        ({"header": {"other.txt": True}}, "'other.txt', which is not an input"),
    ],
)
def test_read_scores_rejects_invalid_option(trials, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.read_scores(write_trials("s", trials, "claimed person probe face"), **options)


def test_documentation_lists_every_role_and_format():
    manual = (Path(__file__).parents[3] / "docs/reference/score-files.md").read_text("utf-8")
    names = [*NAMES, *trial_schema.SCORE_FORMAT_NAMES, *trial_schema.KEY_FORMAT_NAMES]

    assert [name for name in names if f"`{name}`" not in manual] == []


def test_read_scores_suggests_system_role_for_ambiguous_model_column(trials):
    pairs = trials.rename(columns={"claimed": "file_x", "probe": "file_y"})
    frame = pairs.melt(["file_x", "file_y", "genuine"], ["face", "voice"], "model", "score")

    options = get_suggested_options(wb.read_scores, frame)

    assert_has_scores(wb.read_scores(frame, **options[0]), trials, face="face", voice="voice")
    assert wb.read_scores(frame[frame["model"] == "face"]).get_subject_codes()[2] == 8


def test_read_scores_requires_header_option_for_key_with_unrecognised_header(trials):
    write_trials("s", trials, "claimed probe face")
    write_trials("key", trials, "claimed probe text_label", header="wer was wahr")

    options = get_suggested_options(wb.read_scores, "s", trials="key")

    assert options == [{"header": {"key": True}}]
    assert_has_scores(wb.read_scores("s", trials="key", **options[0]), trials, s="face")


def test_read_scores_matches_no_format_for_integer_score_beside_float_column(trials):
    with pytest.raises(wb.WorkbenchError, match="match no format"):
        wb.read_scores(write_trials("s", trials, "trial integer face binary_label"))


def test_read_scores_keeps_decimal_probe_ids_as_text(tmp_path):
    (tmp_path / "key.txt").write_text("model probe label\na 1.1 target\na 1.10 nontarget\n")
    (tmp_path / "scores.txt").write_text("model probe score\na 1.10 0.5\na 1.1 2.5\n")

    scores = wb.read_scores(tmp_path / "scores.txt", trials=tmp_path / "key.txt")

    assert dict(zip(scores["probe"], scores.genuine, strict=True)) == {"1.1": True, "1.10": False}
