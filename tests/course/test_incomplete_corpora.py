"""Lesson 12, with its exercises, on a user's directory in which some recordings are missing."""

import warnings

import pytest
import soundfile
from PIL import Image

from tests.course.lesson import NOTEBOOK_PATHS, SOLUTION_PATTERN, Lesson

pytestmark = pytest.mark.integration

SUBJECT_COUNT = 8


def write_corpus(demo, directory, *, has_audio, has_image):
    """Write two samples per session. The predicates take the subject, session and take indices."""
    for subject_index, (subject, samples) in enumerate([*demo.people.items()][:SUBJECT_COUNT]):
        for session_index, session in enumerate("123"):
            session_directory = directory / subject / session
            session_directory.mkdir(parents=True)
            session_samples = [sample for sample in samples if sample.session == session]
            for take, sample in enumerate(session_samples[:2]):
                if has_audio(subject_index, session_index, take):
                    signal = sample.audio(rate_hz=8000)
                    soundfile.write(session_directory / f"{take}.wav", signal, 8000)
                if has_image(subject_index, session_index, take):
                    image = Image.fromarray(sample.frames(limit=1).images[0])
                    image.save(session_directory / f"{take}.jpg")


def run_lesson(directory):
    """Return the lesson, and the output of each solution."""
    with warnings.catch_warnings(action="ignore"):
        lesson = Lesson(NOTEBOOK_PATHS[11], directory)
        outputs = [lesson.run_cell(code) for code, _ in SOLUTION_PATTERN.findall(lesson.markdown)]
    assert lesson.explorers[0].text.startswith(("EER", "FA"))
    assert lesson.stdout.count(f" as {lesson.client}: ") == 2
    assert "score none" not in lesson.stdout
    return lesson, outputs


def test_lesson_12_skips_noise_exercise_for_corpus_without_audio(demo, tmp_path):
    write_corpus(demo, tmp_path, has_audio=lambda *_: False, has_image=lambda *_: True)

    lesson, outputs = run_lesson(tmp_path)

    assert list(lesson.experts) == ["face"]
    assert outputs[1].startswith("Skipped: noise affects only audio")


@pytest.mark.parametrize(
    "has_image",
    [
        pytest.param(lambda subject, session, take: subject != 0, id="first-impostor"),
        pytest.param(lambda subject, session, take: subject != 1, id="first-client"),
        pytest.param(lambda subject, session, take: (subject, session) != (1, 0), id="enrolment"),
    ],
)
def test_lesson_12_uses_both_experts_if_one_subject_lacks_images(demo, tmp_path, has_image):
    write_corpus(demo, tmp_path, has_audio=lambda *_: True, has_image=has_image)

    lesson, outputs = run_lesson(tmp_path)

    assert list(lesson.experts) == ["speech", "face"]
    assert "In noise: FA" in outputs[1]


@pytest.mark.parametrize("image_path", ["bravo/1/0.jpg", "bravo/3/photo.jpg", "bravo/photo.jpg"])
def test_lesson_12_omits_face_expert_if_corpus_has_single_image(demo, tmp_path, image_path):
    write_corpus(demo, tmp_path, has_audio=lambda *_: True, has_image=lambda *_: False)
    Image.fromarray(demo[0].frames(limit=1).images[0]).save(tmp_path / image_path)

    lesson, outputs = run_lesson(tmp_path)

    assert list(lesson.experts) == ["speech"]
    assert "No face expert" in lesson.stdout
    assert "In noise: FA" in outputs[1]
