"""Write the synthetic demo corpus. Requires the espeak-ng program."""

import argparse
import csv
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from . import camera, faces, lips, prompts, voices
from .encoding import AAC_BLOCK_SIZE, write_audio, write_clip
from .voices import RATE_HZ

SEED = 2004
MIN_DURATION_S = 2.0
MAX_DURATION_S = 3.44
PAUSE_S = 0.14
TRAILING_SILENCE_S = 0.12


def synthesise_utterance(voice: voices.Voice, text: str, rng: Generator) -> np.ndarray:
    """Return dry speech with leading silence, padded to a whole number of video frames.

    The speaking rate is increased until the duration is at most `MAX_DURATION_S`.
    """
    leading_silence = np.zeros(int(rng.uniform(0.38, 0.46) * RATE_HZ))
    pause_length = int(PAUSE_S * RATE_HZ)
    while True:
        phrases = [
            np.pad(voices.synthesise_speech(voice, phrase), (0, pause_length))
            for phrase in text.split(", ")
        ]
        speech = np.concatenate([leading_silence, *phrases])[:-pause_length]
        duration_s = max(speech.size / RATE_HZ + TRAILING_SILENCE_S, MIN_DURATION_S)
        if duration_s <= MAX_DURATION_S:
            sample_count = round(duration_s * lips.FRAME_RATE_HZ) * lips.SAMPLES_PER_FRAME
            return np.pad(speech, (0, sample_count - speech.size))
        voice = replace(voice, words_per_minute=1.04 * voice.words_per_minute)


def synthesise_babble_source(rng: Generator) -> np.ndarray:
    """Return consecutive sentences by speakers outside the corpus, from which babble is mixed."""
    sentences = [
        voices.synthesise_speech(voices.generate_voice("fm"[index % 2], rng), sentence)
        for index, sentence in enumerate(prompts.BABBLE_SENTENCES)
    ]
    audio = np.concatenate(sentences)
    return 0.7 * audio / np.abs(audio).max()


def write_subject_clips(
    output_directory: Path, *, subject: str, sex: str, rng: Generator
) -> Iterator[tuple[str, str, str, str, str]]:
    """Write one subject's clips, and yield their manifest rows."""
    text_rng, audio_rng, video_rng = rng.spawn(3)
    base_voice = voices.generate_voice(sex, audio_rng)
    face = faces.generate_face(sex, video_rng)
    articulation = lips.generate_articulation(video_rng)
    for session in prompts.TAKE_COUNTS:
        session_voice = voices.perturb_voice(base_voice, audio_rng, scale=1)
        room = voices.generate_room(audio_rng)
        appearance = faces.generate_appearance(video_rng)
        scene = camera.generate_scene(video_rng)
        for clip_name, text in prompts.generate_prompts(subject, session, text_rng).items():
            clip_voice = voices.perturb_voice(session_voice, audio_rng, scale=0.8)
            speech = synthesise_utterance(clip_voice, text, audio_rng)
            frames = camera.render_frames(
                face=face,
                appearance=appearance,
                articulation=articulation,
                scene=scene,
                mouth_shapes=lips.compute_mouth_shapes(speech, articulation),
                rng=video_rng.spawn(1)[0],
            )
            padded_speech = np.pad(speech, (0, -speech.size % AAC_BLOCK_SIZE))
            audio = voices.simulate_recording(padded_speech, room, audio_rng)
            relative_path = f"{subject}/{session}/{clip_name}.mp4"
            write_clip(output_directory / relative_path, frames, audio)
            yield subject, str(session), relative_path, sex, text.replace(",", "")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.demo", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "data/demo")
    parser.add_argument("--people", type=int, help="write only the first PEOPLE subjects")
    arguments = parser.parse_args()
    if not shutil.which("espeak-ng"):
        parser.error("the espeak-ng program is required, but it is not on PATH")
    output_directory = arguments.out
    output_directory.mkdir(parents=True, exist_ok=True)

    *subject_rngs, babble_rng = np.random.default_rng(SEED).spawn(len(prompts.SUBJECT_NAMES) + 1)
    subjects = prompts.SUBJECT_NAMES[: arguments.people]
    rows = [("person", "session", "file", "sex", "text")]
    for index, subject in enumerate(tqdm(subjects, unit="person", disable=None)):
        rows += write_subject_clips(
            output_directory, subject=subject, sex=prompts.SEXES[index], rng=subject_rngs[index]
        )
    write_audio(output_directory / "talkers.ogg", synthesise_babble_source(babble_rng))
    with (output_directory / "manifest.csv").open("w", newline="") as manifest:
        csv.writer(manifest, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
