import shutil

import numpy as np
import pytest
import soundfile

import workbench as wb
from tests.recordings import (
    make_random_frames,
    make_tone,
    make_white_noise,
    truncate_file,
    write_audio,
    write_video,
)
from workbench.errors import WorkbenchWarning


@pytest.mark.parametrize(
    ("samples", "expected_problem"),
    [
        (np.zeros(0), "empty"),
        (np.full(4000, 0.1), "silent"),
        (make_white_noise(99, 400), "too short (0.05 s)"),
        (np.clip(5 * make_tone(200), -1, 1), "clipped"),
        (np.clip(make_tone(200), -0.1, 0.1), "clipped"),
    ],
)
def test_validation_reports_and_retains_low_quality_audio(corpus_root, samples, expected_problem):
    path = write_audio(corpus_root / "bo/day2/take.wav", samples)
    corpus = wb.load_corpus(corpus_root)
    (problem,) = corpus.problems
    assert problem.startswith(f"{path.relative_to(corpus_root)}: {expected_problem}")
    assert corpus["bo/day2/take"].audio_path == path


@pytest.fixture
def corrupt_corpus_root(corpus_root):
    """Corrupt both files of bo/day2/take, and the image of cy/day2/take."""
    truncate_file(corpus_root / "bo/day2/take.wav")
    (corpus_root / "bo/day2/take.PNG").write_bytes(b"")
    truncate_file(corpus_root / "cy/day2/take.PNG")
    return corpus_root


def test_validation_excludes_unreadable_files_with_warning(corrupt_corpus_root):
    with pytest.warns(WorkbenchWarning, match="truncated.*lists 2 more") as caught_warnings:
        corpus = wb.load_corpus(corrupt_corpus_root)
    assert caught_warnings.pop(WorkbenchWarning).filename == __file__
    assert len(corpus) == 11
    assert corpus["cy/day2/take"].senses == ("audio",)
    assert "bo: too few samples (2)" in repr(corpus)


def test_load_corpus_without_check_retains_unreadable_files(corrupt_corpus_root):
    assert len(wb.load_corpus(corrupt_corpus_root, check=False)) == 12


def test_validation_excludes_later_duplicate_in_any_lossless_format(corpus_root):
    original_samples, _ = soundfile.read(corpus_root / "ann/day1/take.wav")
    write_audio(corpus_root / "ann/day2/duplicate.flac", original_samples)
    shutil.copy(corpus_root / "bo/day1/take.PNG", corpus_root / "bo/day10/take.PNG")

    with pytest.warns(WorkbenchWarning, match="the audio is a duplicate of ann/day1/take"):
        corpus = wb.load_corpus(corpus_root)

    assert len(corpus) == 12
    modalities = [sample.senses for sample in corpus.people["bo"]]
    assert modalities == [("audio", "image"), ("audio", "image"), ("audio",)]


def test_validation_excludes_both_duplicates_of_different_subjects(corpus_root):
    path = write_video(
        corpus_root / "ann/day1/clip.mp4",
        frames=make_random_frames(1),
        samples=make_tone(300, duration_s=1),
    )
    shutil.copy(path, corpus_root / "bo/day2/clip.mp4")
    with pytest.warns(WorkbenchWarning, match="belongs to another subject"):
        corpus = wb.load_corpus(corpus_root)
    assert len(corpus) == 12


def test_validation_reports_mixed_sampling_rates(corpus_root):
    write_audio(corpus_root / "bo/day2/take.wav", 99, rate_hz=16000)
    assert wb.load_corpus(corpus_root).problems == (
        "the sample rates differ: 11 at 8000 Hz, such as ann/day1/take; "
        "1 at 16000 Hz, such as bo/day2/take",
    )


def test_run_scores_nan_for_subject_without_images(corpus_root):
    for path in corpus_root.glob("bo/*/take.PNG"):
        path.unlink()
    experts = {"face": wb.experts.image_embedding(np.ravel)}

    with pytest.warns(WorkbenchWarning) as caught_warnings:
        scores = wb.run(wb.load_corpus(corpus_root), experts)

    assert len(caught_warnings) < 6
    assert "face: could not enrol bo" in scores.notes
    involves_subject = (scores["claimed"] == "bo") | (scores["person"] == "bo")
    np.testing.assert_array_equal(np.isnan(scores["face"]), involves_subject)
