"""The readers of published corpora, mostly on small synthetic copies of their layouts."""

import csv
from itertools import count

import numpy as np
import pytest

import workbench as wb
from tests.recordings import (
    make_random_frames,
    make_white_noise,
    write_audio,
    write_image,
    write_video,
)
from workbench.utils.files import get_resource_path

SUBJECTS = ["faaa0", "fbbb0", "mccc0", "mddd1"]
SENTENCES = ["sa1", "sa2", "si1279", "si1909", "si649", "sx109", "sx19", "sx199", "sx289", "sx379"]


def test_demo_reader_matches_manifest(demo):
    rows = csv.DictReader(get_resource_path("data/demo/manifest.csv").read_text().splitlines())
    expected = [tuple(map(row.get, ("file", "person", "session", "sex", "text"))) for row in rows]
    actual = [
        (f"{sample.id}.mp4", sample.person, sample.session, sample.sex, sample.text)
        for sample in demo.samples
    ]
    assert actual == expected
    assert demo.label == "demo (synthetic)"
    assert demo.senses == ("audio", "image")
    assert demo.problems == ()


def test_vidtimit_reader_assigns_sessions_sexes_and_frame_times(tmp_path):
    seeds = count()
    for subject in SUBJECTS:
        directory = tmp_path / subject
        write_image(directory / "video/head/001", next(seeds), format="JPEG")
        for sentence in SENTENCES:
            write_audio(directory / f"audio/{sentence}.wav", next(seeds), rate_hz=16000)
            for frame_name in ("001", "010"):
                write_image(directory / "video" / sentence / frame_name, next(seeds), format="JPEG")

    corpus = wb.load_corpus(tmp_path)

    assert corpus.name == "vidtimit"
    assert len(corpus) == 40
    assert corpus.problems == ()
    samples = corpus.people["mccc0"]
    assert [sample.id for sample in samples] == [f"mccc0/{sentence}" for sentence in SENTENCES]
    assert "".join(sample.session for sample in samples) == "1111112233"
    assert samples[0].sex == "m"
    assert samples[0].frames().times_s.tolist() == [0, 9 / 25]


def test_vidtimit_reader_reads_original_distribution(shared):
    corpus = wb.load_corpus(shared / "vidtimit-native")
    sample = corpus["fadg0/sa1"]
    signal = sample.audio(rate_hz=8000)
    converted_corpus = wb.load_corpus(shared / "vidtimit", check=False)
    converted_signal = converted_corpus["fadg0/sa1"].audio(rate_hz=8000)

    expected_ids = [f"fadg0/{sentence}" for sentence in SENTENCES]
    assert [sample.id for sample in corpus.samples] == expected_ids
    assert np.corrcoef(signal, converted_signal[: len(signal)])[0, 1] > 0.99
    assert len(sample.frame_paths) / 25 == pytest.approx(len(signal) / 8000, abs=0.1)


@pytest.mark.parametrize("convert_case", [str.upper, str.lower])
@pytest.mark.parametrize("subdirectory", ["", "test"])
def test_timit_reader_reads_test_partition_in_either_case(tmp_path, convert_case, subdirectory):
    root = tmp_path / convert_case("ntimit")
    seeds = count()
    for subject in SUBJECTS:
        for sentence in SENTENCES:
            path = root / convert_case(f"test/dr1/{subject}/{sentence}.wav")
            write_audio(path, next(seeds), format="NIST")
            path.with_suffix(convert_case(".txt")).write_text("0 4000 Don't stop.\n")
            path.with_suffix(convert_case(".phn")).write_text("0 4000 h#\n")
    write_audio(root / convert_case("train/dr1/fzzz0/sa1.wav"), next(seeds), format="NIST")

    corpus = wb.load_corpus(root / convert_case(subdirectory))

    assert corpus.name == "ntimit"
    assert list(corpus.people) == SUBJECTS
    assert corpus.protocol.name == "ntimit"
    sample = corpus["faaa0/sa1"]
    assert sample.text == "don't stop"
    assert sample.phones_path.name == convert_case("sa1.phn")
    np.testing.assert_array_equal(sample.audio(rate_hz=8000), make_white_noise(0) / 32768)


def test_an4_reader_reads_both_partitions_with_transcripts(tmp_path):
    write_audio(tmp_path / "wav/an4_clstk/fash/an251-fash-b.wav", 1)
    write_audio(tmp_path / "wav/an4test_clstk/mdms2/cen1-mdms2-b.wav", 2)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/an4_train.transcription").write_text("<s> YES </s> (an251-fash-b)\n")
    (tmp_path / "etc/an4_test.transcription").write_text("GO ON (cen1-mdms2-b)\n")

    samples = wb.load_corpus(tmp_path).samples

    assert [(sample.id, sample.sex, sample.text) for sample in samples] == [
        ("fash/an251-fash-b", "f", "yes"),
        ("mdms2/cen1-mdms2-b", "m", "go on"),
    ]


@pytest.mark.integration
def test_pair_corpora_creates_40_subjects_from_an4_and_orl(shared):
    speech = wb.load_corpus(shared / "an4")
    faces = wb.load_corpus(shared / "orl")

    paired = wb.pair_corpora(speech=speech, faces=faces)

    assert len(speech.people) == 74
    assert len(speech) == 948
    assert len(faces.people) == 40
    assert len(faces) == 400
    assert paired.label == "an4+orl (virtual people)"
    assert len(paired.people) == 40


@pytest.mark.parametrize("subdirectory", ["", "higher_quality"])
def test_vidtimit_reader_reads_deepfaketimit_layout(tmp_path, subdirectory):
    directory = tmp_path / "higher_quality/faaa0"
    for seed, sentence in enumerate(SENTENCES):
        write_video(directory / f"{sentence}-video-fbbb0.avi", frames=make_random_frames(seed))
        write_audio(directory / f"{sentence}.wav", seed)

    corpus = wb.load_corpus(tmp_path / subdirectory)

    expected_ids = [f"faaa0/{sentence}" for sentence in SENTENCES]
    assert [sample.id for sample in corpus.samples] == expected_ids
    assert corpus.caveat == "face-swapped"
    assert corpus[0].audio_path.name == "sa1.wav"
    assert corpus[0].frame_paths[0].name == "sa1-video-fbbb0.avi"


def test_vidtimit_reader_rejects_both_deepfaketimit_qualities(tmp_path):
    for seed, quality in enumerate(["higher_quality", "lower_quality"]):
        path = tmp_path / quality / "faaa0/sa1-video-fbbb0.avi"
        write_video(path, frames=make_random_frames(seed))
    with pytest.raises(wb.WorkbenchError, match="load one of them"):
        wb.load_corpus(tmp_path)
