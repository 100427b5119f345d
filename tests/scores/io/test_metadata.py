"""Subjects are found in sample ids, and matched to a table of metadata."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.helpers import get_suggested_options

SUBJECT_IDS = [str(number) for number in range(20, 32)]
GENDERS = ["f", "m", "m"] * 4


pytestmark = pytest.mark.usefixtures("working_directory")


def make_pairs(subjects, id_format="{subject}/{index}.wav"):
    """Return a pair list in which no file repeats, with the subjects in two extra columns."""
    rows = [
        (subject, subjects[(position + offset) % len(subjects)])
        for position, subject in enumerate(subjects)
        for offset in (0, 0, 1, 2)
    ]
    table = pd.DataFrame(rows, columns=["model_subject", "probe_subject"])
    for column, side, start in (("enrol", "model_subject", 1000), ("test", "probe_subject", 2000)):
        ids = enumerate(table[side], start)
        table[column] = [id_format.format(subject=subject, index=index) for index, subject in ids]
    table["label"] = (table["model_subject"] == table["probe_subject"]) * 1
    table["score"] = np.random.default_rng(0).normal(3.0 * table["label"])
    return table


def assert_has_genders(scores, subjects, column="gender"):
    pairs = make_pairs(subjects)
    gender = dict(zip(subjects, GENDERS, strict=True))
    assert list(scores[column]) == list(pairs["model_subject"].map(gender))
    assert list(scores[f"probe_{column}"]) == list(pairs["probe_subject"].map(gender))


def read_pairs(subjects, id_format="{subject}/{index}.wav", **options):
    return wb.read_scores(
        make_pairs(subjects, id_format).drop(columns=["model_subject", "probe_subject"]), **options
    )


@pytest.mark.parametrize(
    ("subject_format", "id_format"),
    [
        ("id{}", "{subject}/{index}/1.wav"),
        ("id{}", "voxceleb1/{subject}/{index}/1.wav"),
        ("id{}", "C:\\data\\{index}\\{subject}\\1.wav"),
        ("id{}", "{subject}-{index}-h_8-00001"),
        ("{}", "{subject}-{index}-0001.flac"),
        ("Ann_Lee{}", "lfw/{subject}/{subject}_{index}.jpg"),
        ("Ann-Marie_Lee{}", "lfw/{subject}_{index}.jpg"),
    ],
)
def test_read_scores_matches_metadata_to_subjects_in_sample_ids(subject_format, id_format):
    subjects = list(map(subject_format.format, SUBJECT_IDS))
    metadata = pd.DataFrame({"name": subjects, "gender": GENDERS})

    scores = read_pairs(subjects, id_format, people=metadata)

    assert list(scores["claimed"]) == list(make_pairs(subjects)["model_subject"])
    assert_has_genders(scores, subjects)


def test_read_scores_matches_metadata_despite_mislabelled_trial():
    pairs = make_pairs(SUBJECT_IDS).drop(columns=["model_subject", "probe_subject"])
    pairs.loc[0, "label"] = 0

    scores = wb.read_scores(pairs, people=pd.DataFrame({"id": SUBJECT_IDS, "gender": GENDERS}))

    assert_has_genders(scores, SUBJECT_IDS)


@pytest.mark.parametrize("index_name", [None, "index", "No"])
@pytest.mark.parametrize("id_name", ["speaker_id", "ID", "Sprecher"])
def test_read_scores_does_not_use_row_index_as_subject_id(index_name, id_name):
    subjects = [str(number) for number in range(1, 13)]
    pd.DataFrame({id_name: subjects, "gender": GENDERS}).to_csv("m.csv", index_label=index_name)

    assert_has_genders(read_pairs(subjects, people="m.csv"), subjects)


def test_read_scores_rejects_ambiguous_subject_column():
    metadata = pd.DataFrame({"id": SUBJECT_IDS[::-1], "code": SUBJECT_IDS, "gender": GENDERS})

    options = get_suggested_options(read_pairs, SUBJECT_IDS, people=metadata)

    assert options == [{"columns": {"subject": "id"}}, {"columns": {"subject": "code"}}]
    assert_has_genders(read_pairs(SUBJECT_IDS, people=metadata, **options[1]), SUBJECT_IDS)


def test_read_scores_does_not_match_unlisted_subject_by_prefix():
    subjects = ["ab", "ab-cd", *SUBJECT_IDS[2:]]
    metadata = pd.DataFrame({"name": subjects, "gender": GENDERS}).drop(index=1)

    scores = read_pairs(subjects, people=metadata)

    assert scores.where(claimed="ab-cd").table["gender"].isna().all()
    assert "1 claimed subjects are not listed, such as ab-cd" in scores.notes[-1]


def test_read_scores_reads_librispeech_speaker_table():
    rows = [
        f"{number:<4} | {gender} | dev-clean | 25.00 | |A|B, {number}"
        for number, gender in zip(SUBJECT_IDS, GENDERS, strict=True)
    ]
    comments = ["; Some pipe(|) separated metadata", *[";"] * 8, ";ID  |SEX| SUBSET |MINUTES| NAME"]
    Path("SPEAKERS.TXT").write_text("\n".join(comments + rows))

    scores = read_pairs(SUBJECT_IDS, people="SPEAKERS.TXT")

    assert_has_genders(scores, SUBJECT_IDS, "SEX")
    assert scores["NAME"][0] == "|A|B, 20"


@pytest.mark.parametrize(("prefix", "last_names"), [("", "REGION"), ("p", "REGION COMMENTS")])
def test_read_scores_reads_vctk_speaker_table(prefix, last_names):
    regions = ["Southern  England", "", "Fife (mic2 unavailable)"] * 4
    cells = zip(SUBJECT_IDS, GENDERS, regions, strict=True)
    rows = [
        f"{prefix}{number}  23  {gender}    English    {region}" for number, gender, region in cells
    ]
    Path("speaker-info.txt").write_text(
        "\n".join([f"ID  AGE  GENDER  ACCENTS  {last_names}", *rows])
    )
    subjects = [f"p{number}" for number in SUBJECT_IDS]

    scores = read_pairs(subjects, "{subject}_{index}_mic1.flac", people="speaker-info.txt")

    assert_has_genders(scores, subjects, "GENDER")
    assert scores["REGION"][0] == "Southern  England"


@pytest.mark.parametrize("name", ["Group", "GENUINE", "Face", "claimed", "Probe", "site", "Site"])
def test_with_details_does_not_overwrite_columns(make_scores, name):
    scores = wb.fusion.divide(make_scores(12, 2))
    scores = wb.Scores(scores.table.assign(site="lab"), scores.systems)
    metadata = pd.DataFrame({"id": [f"p{index:03}" for index in range(12)], name: GENDERS})

    extended = scores.with_details(metadata)

    pd.testing.assert_frame_equal(extended.table[list(scores.table)], scores.table)
    assert set(extended[f"{name} column"]) == {"f", "m"}


def test_with_details_adds_only_probe_column_if_attribute_exists(make_scores):
    metadata = pd.DataFrame({"id": [f"p{index:03}" for index in range(12)], "sex": GENDERS})
    expected = make_scores(12, 2).with_details(metadata)

    actual = expected.without("probe_sex").with_details(metadata.rename(columns={"sex": "SEX"}))

    pd.testing.assert_frame_equal(actual.table, expected.table)


def test_read_scores_does_not_merge_subjects_by_prefix():
    subjects = [f"{site}-{number}" for site, number in zip("ab" * 6, SUBJECT_IDS, strict=True)]

    with pytest.raises(wb.WorkbenchError, match="no id column lists the subjects"):
        read_pairs(subjects, people=pd.DataFrame({"name": ["a", "b"], "gender": ["f", "m"]}))


def test_read_scores_reads_libritts_speaker_table():
    rows = [
        f"{number}\t{gender}\tdev-clean\tA Reader"
        for number, gender in zip(SUBJECT_IDS, GENDERS, strict=True)
    ]
    Path("speakers.tsv").write_text("\n".join(["READER\tGENDER\tSUBSET NAME", *rows]))

    assert_has_genders(read_pairs(SUBJECT_IDS, people="speakers.tsv"), SUBJECT_IDS, "GENDER")


def test_read_scores_uses_unnamed_text_index_as_subject_id():
    subjects = [f"id{number}" for number in SUBJECT_IDS]
    pd.DataFrame({"gender": GENDERS}, subjects).to_csv("m.csv")

    assert_has_genders(read_pairs(subjects, people="m.csv"), subjects)
