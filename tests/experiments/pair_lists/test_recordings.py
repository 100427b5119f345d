import pandas as pd
import pytest

import workbench as wb
from tests.recordings import make_white_noise, write_audio

ROWS = [(f"{subject}{index}", subject) for subject in "abcd" for index in range(3)]
LABELS = pd.DataFrame(ROWS, columns=["sample", "person"])


@pytest.fixture
def corpus_directory(tmp_path):
    for seed, (sample_id, subject) in enumerate(ROWS):
        write_audio(tmp_path / "wav" / subject / f"{sample_id}.wav", make_white_noise(seed))
    return tmp_path


@pytest.mark.parametrize(
    ("header", "row_format", "options"),
    [
        ("", "{0} {1}", {}),
        ("Speaker;utt_id\n", "{1};{0}", {}),
        ("id,speaker,duration\n", "{0},{1},1.5", {}),
        ("clip,who\n", "{0},{1}", {"columns": {"sample": "clip", "person": "who"}}),
    ],
)
def test_make_trials_reads_label_table(tmp_path, header, row_format, options):
    path = tmp_path / "labels.txt"
    path.write_text(header + "\n".join(row_format.format(*row) for row in ROWS))

    assert wb.make_trials(path, **options).equals(wb.make_trials(LABELS))


def test_make_trials_uses_paths_as_ids_without_media_files(tmp_path):
    LABELS.assign(file=LABELS["sample"] + ".wav")[["file", "person"]].to_csv(tmp_path / "a.csv")

    trials = wb.make_trials(tmp_path / "a.csv")

    assert list(trials["probe"]) == list(wb.make_trials(LABELS)["probe"] + ".wav")


def test_make_trials_gives_same_list_for_directory_manifest_and_corpus(corpus_directory):
    lines = [f"{subject},wav/{subject}/{sample_id}.wav\n" for sample_id, subject in ROWS]
    manifest_path = corpus_directory / "files.csv"
    manifest_path.write_text("who,file\n" + "".join(reversed(lines)))

    expected = wb.make_trials(wb.load_corpus(corpus_directory))

    assert wb.make_trials(corpus_directory).equals(expected)
    assert wb.make_trials(manifest_path, columns={"person": "who"}).equals(expected)


def test_make_trials_excludes_duplicate_file(corpus_directory):
    (corpus_directory / "wav/a/a0.wav").copy(corpus_directory / "wav/a/a9.wav")

    with pytest.warns(wb.WorkbenchWarning, match="duplicate"):
        trials = wb.make_trials(corpus_directory)

    assert "a/a9" not in {*trials["model"], *trials["probe"]}


def test_make_trials_reads_sexes_from_people():
    people = pd.DataFrame({"Name": list("dcba"), "Gender": ["M", "F", "M", "F"]})
    expected = wb.make_trials(LABELS.assign(sex=list("fffmmmfffmmm")), same_sex=True)

    assert wb.make_trials(LABELS, same_sex=True, people=people).equals(expected)


def test_make_trials_rejects_people_without_sex_column():
    people = pd.DataFrame({"speaker": list("abcd"), "accent": "x"})

    with pytest.raises(wb.WorkbenchError, match=r"sex or gender.*accent"):
        wb.make_trials(LABELS, people=people)


def test_make_trials_ignores_repeated_rows():
    assert wb.make_trials(pd.concat([LABELS, LABELS])).equals(wb.make_trials(LABELS))


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("sample,person\na1,a\na1,b\n", "line 3: sample 'a1' is listed again"),
        ("sample,person\na1,a\na2,\n", "line 3: person is empty"),
        ("sample,person,session\na1,a,1\na2,a,\n", "line 3: session is empty"),
        ("sample,accent\na1,a\na2,a\n", "recognised as person"),
        ("speaker,accent\na,x\nb,y\n", "recognised as sample"),
    ],
)
def test_make_trials_rejects_invalid_label_table(tmp_path, text, expected_message):
    (tmp_path / "labels.csv").write_text(text)

    with pytest.raises(wb.WorkbenchError, match=expected_message):
        wb.make_trials(tmp_path / "labels.csv")


def test_make_trials_takes_sessions_from_pattern(corpus_directory):
    trials = wb.make_trials(corpus_directory, pattern="{subject:1}{session}", cross_session=True)

    assert trials["genuine"].sum() == 12


def test_make_trials_merges_subject_spellings_with_warning():
    labels = LABELS.copy()
    labels.loc[0, "person"] = "A"

    with pytest.warns(wb.WorkbenchWarning, match="'A' is read as 'a'"):
        trials = wb.make_trials(labels)

    assert trials.equals(wb.make_trials(LABELS))
