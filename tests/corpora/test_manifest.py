import pytest

import workbench as wb
from tests.recordings import write_audio, write_image

MANIFEST = """person,session,file,sex,text
007,1,007/a.wav,f,go on
007,2,007/b.wav,f,stop
NA,1,NA/a.wav,m,go on
NA,2,NA/b.wav,m,stop
"""


@pytest.fixture
def load_manifest(tmp_path):
    """Write the media files, and return a function that writes a manifest and loads it."""
    for seed, stem in enumerate(["007/a", "007/b", "NA/a", "NA/b"]):
        write_audio(tmp_path / f"{stem}.wav", seed)
        write_image(tmp_path / f"faces/{stem}.png", seed)

    def write_and_load(text, file_name="list.csv", **options):
        (tmp_path / file_name).write_bytes(text.encode())
        return wb.load_corpus(tmp_path / file_name, **options)

    return write_and_load


def test_manifest_rows_become_samples(load_manifest, tmp_path):
    corpus = load_manifest(MANIFEST)
    assert corpus.name == "list"
    assert corpus[3] == wb.Sample(
        id="NA/b", person="NA", session="2", audio_path=tmp_path / "NA/b.wav", text="stop", sex="m"
    )
    assert list(corpus.people) == ["007", "NA"]


FORMAT_VARIANTS = {
    "semicolons": MANIFEST.replace(",", ";"),
    "tabs": MANIFEST.replace(",", "\t"),
    "padded-cells": MANIFEST.replace(",", " , "),
    "bom-and-crlf": "\ufeff" + MANIFEST.replace("\n", "\r\n"),
    "title-row": "Our recordings, spring\n\n" + MANIFEST,
    "spreadsheet-export": "\ufeffOur recordings;;;;\r\n"
    + MANIFEST.replace(",", ";").replace("\n", "\r\n;;;;\r\n"),
    "blank-lines": MANIFEST.replace("\n", "\n\n"),
    "column-synonyms": MANIFEST.replace(
        "person,session,file,sex,text", "Speaker_ID,SESSION,File Name,Gender,Phrase"
    ),
    "backslashes": MANIFEST.replace("/", "\\"),
    "path-case": MANIFEST.replace("a.wav", "A.WAV").replace("NA/", "na/"),
    "value-case": MANIFEST.replace("NA,2", "na,2").replace(",f,", ",Female,"),
    "dot-prefix": MANIFEST.replace(",007/", ",./007/"),
}


@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_manifest_format_variants_produce_same_samples(load_manifest, variant):
    assert load_manifest(FORMAT_VARIANTS[variant]).samples == load_manifest(MANIFEST).samples


def test_manifest_accepts_decimal_commas_in_metadata_column(load_manifest):
    corpus = load_manifest("person;file;seconds\n007;007/a.wav;0,5\nNA;NA/a.wav;0,5\n")
    assert [sample.id for sample in corpus.samples] == ["007/a", "NA/a"]
    assert "columns read as sample metadata: seconds" in corpus.problems


def test_load_corpus_uses_manifest_in_directory(load_manifest, tmp_path):
    expected = load_manifest(MANIFEST, "Manifest.CSV").samples
    assert wb.load_corpus(tmp_path).samples == expected


def test_manifest_sample_ids_are_independent_of_corpus_location(load_manifest, tmp_path):
    (tmp_path / "lists").mkdir()
    text = MANIFEST.replace(",007/", f",{tmp_path}/007/").replace(",NA/", ",../NA/")
    sample_ids = [sample.id for sample in load_manifest(text, "lists/list.csv").samples]
    assert sample_ids == ["007/a", "007/b", "NA/a", "NA/b"]


def test_manifest_merges_modalities_from_columns_or_rows(load_manifest):
    wide = load_manifest("person,audio,face\nNA,NA/a.wav,faces/NA/a.png\nNA,,faces/NA/b.png\n")
    long = load_manifest("person,file\nNA,NA/a.wav\nNA,faces/NA/b.png\nNA,faces/NA/a.png\n")
    assert wide.samples == long.samples
    assert [sample.senses for sample in wide.samples] == [("audio", "image"), ("image",)]


def test_manifest_accepts_frame_directory_and_explicit_id(load_manifest):
    (sample,) = load_manifest("sample,person,frames\nfirst,NA,faces/NA\n").samples
    assert sample.id == "first"
    assert [path.name for path in sample.frame_paths] == ["a.png", "b.png"]


def test_manifest_normalises_and_reports_equivalent_ids(load_manifest):
    corpus = load_manifest(
        "person,session,file\nANN,1,007/a.wav\nAnn,1.0,007/b.wav\nAnn,1,NA/a.wav\n"
    )
    assert {(sample.person, sample.session) for sample in corpus.samples} == {("Ann", "1")}
    assert "person 'ANN' is read as 'Ann'" in corpus.problems


def test_manifest_prefers_speaker_id_column_to_label_column(load_manifest):
    assert list(load_manifest("label,speaker_id,file\nyes,ann,007/a.wav\n").people) == ["ann"]


def test_manifest_deduplicates_and_reports_repeated_row(load_manifest):
    corpus = load_manifest(MANIFEST + "NA,2,NA/b.wav,m,stop\n")
    assert len(corpus) == 4
    assert "line 6: NA/b is listed twice" in repr(corpus)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MANIFEST.replace("NA/b", "NA/c"), r"line 5: .*c\.wav: no such file"),
        (MANIFEST.replace("NA/b.wav", "list.csv"), "line 5: .*unrecognised format"),
        (MANIFEST.replace("NA/b.wav", ""), "line 5: the file column is empty"),
        (MANIFEST.replace("NA/b.wav", "NA"), "line 5: .*contains no image files"),
        (MANIFEST.replace("NA,2", ",2"), "line 5: the person column is empty"),
        (MANIFEST.replace("NA,2", "NA,"), "line 5: the session column is empty"),
        (MANIFEST.replace("NA/b", "007/a"), "line 5: sample '007/a' is also on line 2"),
        (MANIFEST.replace("person", "who"), "no column is recognised as person"),
        (MANIFEST.replace("file", "where"), "no column is recognised as file"),
        ("person,file\n", "no rows"),
        ("", "empty"),
    ],
)
def test_invalid_manifest_raises_error_with_location(load_manifest, text, message):
    with pytest.raises(wb.WorkbenchError, match=rf"list\.csv.*{message}"):
        load_manifest(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("who,clip\nann,007/a.wav\n", {"columns": {"person": "who", "file": "clip"}}),
        ("speaker,subject,file\nann,maths,007/a.wav\n", {"columns": {"person": "speaker"}}),
        ("speaker_name,path,label,frames\nann,007/a.wav,spoof,24000\n", {}),
        ("ann,007/a.wav\n", {}),
        ("007/a.wav,ann\n", {}),
        ("x,007/a.wav,ann\n", {"columns": {"person": 3, "file": 2}, "header": False}),
    ],
)
def test_manifest_roles_are_resolved_from_options_or_format(load_manifest, text, options):
    (sample,) = load_manifest(text, **options).samples
    assert sample.person == "ann"
    assert sample.id == "007/a"


def test_manifest_with_two_subject_columns_raises_error(load_manifest):
    with pytest.raises(wb.WorkbenchError, match="each of speaker, subject could be the subject id"):
        load_manifest("speaker,subject,file\nann,maths,007/a.wav\n")
