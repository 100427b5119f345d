"""The reader of ``person/[session/]file`` directory trees."""

import os
import sys
from itertools import count, product

import pytest

import workbench as wb
from tests.recordings import (
    make_random_frames,
    make_tone,
    write_audio,
    write_image,
    write_streamed_audio,
    write_video,
)

SUBJECTS = ("ann", "bo", "cy", "di")


def test_load_corpus_merges_files_by_stem_and_ignores_hidden_and_text_files(corpus_root):
    for relative_path in ("ann/.DS_Store", "ann/day1/._take.wav", "ann/day1/take.txt"):
        (corpus_root / relative_path).write_text("x")

    corpus = wb.load_corpus(corpus_root)

    sample_ids = [sample.id for sample in corpus.people["ann"]]
    assert sample_ids == ["ann/day1/take", "ann/day2/take", "ann/day10/take"]
    assert {sample.senses for sample in corpus.samples} == {("audio", "image")}
    assert corpus.problems == ()


def test_default_protocol_enrols_first_session_in_natural_order(corpus_root):
    for fold in wb.load_corpus(corpus_root).protocol.folds:
        assert {sample.session for sample in fold.enrolment} == {"day1"}
        assert {sample.session for sample in fold.probes} == {"day2", "day10"}


@pytest.mark.parametrize("layout", ["{modality}/{subject}/{take}", "{subject}/{modality}/{take}"])
def test_load_corpus_omits_modality_directories_from_ids(tmp_path, layout):
    for seed, (subject, take) in enumerate(product(SUBJECTS, (1, 2))):
        audio_stem = layout.format(modality="Audio", subject=subject, take=take)
        image_stem = layout.format(modality="faces", subject=subject, take=take)
        write_audio(tmp_path / f"{audio_stem}.wav", seed)
        write_image(tmp_path / f"{image_stem}.jpg", seed)

    samples = wb.load_corpus(tmp_path).samples

    expected_ids = [f"{subject}/{take}" for subject, take in product(SUBJECTS, (1, 2))]
    assert [sample.id for sample in samples] == expected_ids
    assert {sample.session for sample in samples} == {"1"}
    assert {sample.senses for sample in samples} == {("audio", "image")}


def test_load_corpus_distinguishes_frame_sequences_from_separate_images(tmp_path):
    seeds = count()
    image_counts = {
        "flat": 30,
        "stills/day1": 3,
        "long/clip": 25,
        "nested/day1/clip": 3,
        "with_audio/clip": 3,
    }
    for directory, image_count in image_counts.items():
        for number in range(1, image_count + 1):
            write_image(tmp_path / directory / f"f{number}.png", next(seeds))
    write_audio(tmp_path / "with_audio/clip.wav", 1)

    samples_by_subject = wb.load_corpus(tmp_path).people

    frame_counts = {
        subject: [len(sample.frame_paths) for sample in samples]
        for subject, samples in samples_by_subject.items()
    }
    assert frame_counts == {
        "flat": [1] * 30,
        "stills": [1] * 3,
        "long": [25],
        "nested": [3],
        "with_audio": [3],
    }
    frame_stems = [path.stem for path in samples_by_subject["long"][0].frame_paths]
    assert frame_stems == [f"f{number}" for number in range(1, 26)]
    assert samples_by_subject["with_audio"][0].senses == ("audio", "image")


def test_load_corpus_derives_modalities_from_video_streams_and_prefers_audio_file(tmp_path):
    directory = tmp_path / "ann"
    write_video(
        directory / "both.mp4", frames=make_random_frames(1), samples=make_tone(300, duration_s=1)
    )
    write_video(directory / "mute.mp4", frames=make_random_frames(2))
    write_video(
        directory / "dubbed.mp4", frames=make_random_frames(3), samples=make_tone(400, duration_s=1)
    )
    write_audio(directory / "dubbed.wav", 1)

    corpus = wb.load_corpus(tmp_path)

    assert [sample.senses for sample in corpus.samples] == [("audio", "image")] * 2 + [("image",)]
    assert corpus["ann/dubbed"].audio_path.suffix == ".wav"
    assert "ann: no audio in 1 of 3 samples, such as ann/mute" in corpus.problems


def test_load_corpus_reports_ignored_files(corpus_root):
    write_audio(corpus_root / "ann/day1/take.mp3", 50)
    write_audio(corpus_root / "unassigned.wav", 51)
    (corpus_root / "ann/day1/photo.xcf").write_text("x")

    corpus = wb.load_corpus(corpus_root)

    assert len(corpus) == 12
    assert corpus[0].audio_path.suffix == ".wav"
    assert "take.mp3: sample ann/day1/take has another file" in repr(corpus)
    assert "1 .xcf file" in repr(corpus)
    assert "not in a subject directory" in repr(corpus)


def test_load_corpus_skips_symlink_cycle(corpus_root):
    (corpus_root / "ann/day1/cycle").symlink_to(corpus_root)
    assert len(wb.load_corpus(corpus_root)) == 12


@pytest.mark.parametrize(
    ("relative_paths", "message"),
    [
        ([], "no recordings found"),
        (["a.wav"], "expected one directory per subject"),
        (["Train/ann/a.wav", "Test/ann/b.wav"], "expected one directory per subject"),
    ],
)
def test_load_corpus_rejects_unsupported_layout(tmp_path, relative_paths, message):
    for seed, relative_path in enumerate(relative_paths):
        write_audio(tmp_path / relative_path, seed)
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.load_corpus(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows non-UTF-8 file names")
def test_load_corpus_rejects_non_utf8_path(corpus_root):
    (corpus_root / "ann").rename(corpus_root / os.fsdecode(b"zo\xeb"))
    with pytest.raises(wb.WorkbenchError, match="not valid UTF-8; rename it"):
        wb.load_corpus(corpus_root)


def test_load_corpus_reports_parent_directory_read_as_single_subject(tmp_path):
    for subject in ("ann", "bo"):
        (tmp_path / "corpus" / subject).mkdir(parents=True)
        (tmp_path / "corpus" / subject / "1.wav").touch()
    assert "corpus is read as one subject" in repr(wb.load_corpus(tmp_path, check=False))


def test_load_corpus_detects_media_type_from_content_if_suffix_is_ambiguous(tmp_path):
    for seed, expression in enumerate(["happy", "sad"]):
        write_image(tmp_path / f"ann/s01.{expression}", seed, format="GIF")
    write_image(tmp_path / "bo/1.jpg", 2)
    write_streamed_audio(
        tmp_path / "bo/1.webm",
        make_tone(300, rate_hz=48000),
        container_format="webm",
        codec="libopus",
    )

    corpus = wb.load_corpus(tmp_path)

    assert [sample.id for sample in corpus.samples] == ["ann/s01.happy", "ann/s01.sad", "bo/1"]
    assert [len(sample.frames().images) for sample in corpus.samples] == [1, 1, 1]
    assert corpus["bo/1"].senses == ("audio", "image")


@pytest.mark.parametrize(
    "layout",
    [
        "mp4/{subject}/{session}/{take}",
        "{partition}/aac/{subject}/{session}/{take}",
        "{partition}-clean/{subject}/{session}/{subject}-{take}",
        "LibriSpeech/{partition}-other-500/{subject}/{session}/{take}",
    ],
)
def test_load_corpus_reads_voxceleb_and_librispeech_layouts(tmp_path, layout):
    for seed, (subject, session, take) in enumerate(product(SUBJECTS, "xy", (1, 2))):
        partition = "dev" if subject in SUBJECTS[:2] else "test"
        stem = layout.format(partition=partition, subject=subject, session=session, take=take)
        write_audio(tmp_path / f"{stem}.flac", seed)

    first_takes = wb.load_corpus(tmp_path).samples[::2]

    actual = [(sample.person, sample.session) for sample in first_takes]
    assert actual == list(product(SUBJECTS, "xy"))
