"""Subjects are inferred from ids and labels, and self-comparisons are excluded."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.helpers import assert_has_scores, write_trials


@pytest.mark.parametrize(
    ("columns", "header", "reference_columns"),
    [
        ("constant trial binary_label face", False, "trial binary_label face"),
        ("trial constant face text_label", False, "trial binary_label face"),
        ("constant claimed probe face text_label", False, "claimed probe face text_label"),
        ("claimed probe constant face text_label", False, "claimed probe face text_label"),
        ("constant claimed person probe face", False, "claimed person probe face"),
        ("constant binary_label face", ["speaker", "label", "score"], "binary_label face"),
        (
            "claimed probe constant binary_label face",
            ["claimed", "probe", "speaker", "label", "score"],
            "claimed probe face text_label",
        ),
    ],
)
def test_read_scores_does_not_use_constant_column_as_subject_id(
    trials, columns, header, reference_columns
):
    trials[reference_columns.split()].to_csv("expected", sep=" ", header=False, index=False)
    trials[columns.split()].to_csv("actual", sep=" ", header=header, index=False)

    actual = wb.read_scores(s="actual").eer_interval("s")

    assert actual == wb.read_scores(s="expected").eer_interval("s")


@pytest.mark.parametrize("id_format", ["{}/video/{}.wav", "model{1}of{0}"])
def test_read_scores_infers_subjects_from_sample_ids(trials, id_format):
    trials = pd.concat([trials.assign(session=session) for session in (1, 2)])
    trials["model"] = list(map(id_format.format, trials["claimed"], trials["session"], strict=True))
    trials["probe"] = list(map(id_format.format, trials["person"], trials["probe"], strict=True))
    write_trials("s", trials, "model probe face")
    write_trials("key", trials, "binary_label model probe")

    scores = wb.read_scores("s", trials="key")

    assert scores.get_subject_codes()[2] == 8
    assert np.array_equal(scores["claimed"] == scores["person"], scores.genuine)


def format_decomposed_id(number):
    return unicodedata.normalize("NFD", f"zoë{number}")


@pytest.mark.parametrize(
    ("format_claimed", "format_person", "has_header"),
    [
        pytest.param("{:02}".format, str, True, id="padded"),
        pytest.param("{:02}".format, str, False, id="padded-headerless"),
        # Without a header, 5.0 would be a score.
        pytest.param(str, "{:.1f}".format, True, id="float"),
        pytest.param("s{:03}".format, "S{}".format, True, id="prefixed"),
        pytest.param("s{:03}".format, "S{}".format, False, id="prefixed-headerless"),
        pytest.param("Zoë{}".format, format_decomposed_id, True, id="unicode"),
        pytest.param("Zoë{}".format, format_decomposed_id, False, id="unicode-headerless"),
    ],
)
def test_read_scores_normalises_subject_ids_across_columns_and_files(
    trials, format_claimed, format_person, has_header
):
    numbers = trials[["claimed", "person"]].map(lambda subject_id: int(subject_id[1:]) + 5)
    trials = trials.assign(
        claimed=numbers["claimed"].map(format_claimed), person=numbers["person"].map(format_person)
    )
    header = "claimed person probe score" if has_header else False
    write_trials("s", trials, "claimed person probe face", header=header)
    voice_frame = trials[["claimed", "probe", "voice"]].assign(
        claimed=numbers["claimed"].map(format_person)
    )

    scores = wb.read_scores("s")
    joined = wb.read_scores("s", voice_frame)

    assert_has_scores(scores, trials, s="face")
    assert scores.get_subject_codes()[2] == 8
    assert "ids are matched ignoring" in repr(scores)
    assert_has_scores(joined, trials, s="face", voice="voice")


@pytest.mark.parametrize("columns", [["person"], ["claimed"], ["claimed", "person"]])
def test_read_scores_rejects_mixed_case_ids_within_column(trials, columns):
    frame = trials[["claimed", "person", "probe", "face"]].copy()
    rng = np.random.default_rng(0)
    for column in columns:
        frame[column] = frame[column].mask(rng.random(len(frame)) < 0.5, frame[column].str.upper())

    with pytest.raises(wb.WorkbenchError, match=r"row \d+: .* one subject or two"):
        wb.read_scores(frame)


def test_read_scores_distinguishes_case_variants_scored_against_same_probe(trials):
    frame = trials[["claimed", "person", "probe", "face"]].replace("p001", "P000")

    assert_has_scores(wb.read_scores(frame), trials, face="face")


def test_read_scores_error_shows_mismatched_claimed_and_person_ids(trials):
    frame = trials[["claimed", "person", "face"]].assign(person=trials["person"].str[1:])

    with pytest.raises(wb.WorkbenchError, match=r"claimed \('p000'\) and person \('000'\)"):
        wb.read_scores(frame)


def test_read_scores_excludes_self_comparisons_with_warning(trials):
    pairs = trials.assign(model=trials["claimed"] + "/0")[["model", "probe", "genuine", "face"]]
    copies = pairs[:3].assign(probe=pairs["model"][:3], genuine=True, face=99.0)

    with pytest.warns(wb.WorkbenchWarning, match="3 trials compare a file with itself"):
        scores = wb.read_scores(pd.concat([pairs, copies], ignore_index=True))

    assert_has_scores(scores, trials, face="face")


def test_read_scores_excludes_self_comparisons_with_different_root_directory(trials):
    pairs = trials.assign(model="/data/" + trials["claimed"] + "/0.wav")
    pairs = pairs[["model", "probe", "genuine", "face"]]
    copies = pairs[:3].assign(probe=trials["claimed"][:3] + "/0.wav", genuine=True, face=99.0)

    with pytest.warns(wb.WorkbenchWarning, match="3 trials compare a file with itself"):
        scores = wb.read_scores(pd.concat([pairs, copies], ignore_index=True))

    assert_has_scores(scores, trials, face="face")
