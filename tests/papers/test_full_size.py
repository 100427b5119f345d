"""The first paper's fixed protocol on a simulated corpus with the layout and size of VidTIMIT.

The subjects are derived from the demo corpus, so the test shows that the protocol runs, and
supports no claim. With FULL_SIZE=1 the clips also have VidTIMIT's length and resolution.
"""

import os

import cv2
import numpy as np
import pandas as pd
import pytest
import soundfile

import workbench as wb
from workbench.cli import main

IS_FULL_SIZE = bool(os.environ.get("FULL_SIZE"))
FRAME_COUNT = 106 if IS_FULL_SIZE else 28
IMAGE_SIZE = (512, 384) if IS_FULL_SIZE else (256, 192)
SUBJECT_COUNT = 43
FEMALE_COUNT = 19
SENTENCE_IDS = ["sa1", "sa2", "si1", "si2", "si3", "sx1", "sx2", "sx3", "sx4", "sx5"]
# The resampling rate, which shifts the pitch, and the face width of each variant of a subject.
VARIANTS = [(32000, 160), (36000, 136), (28000, 184)]


def write_sentence(subject_directory, sentence_id, *, sample, variant_index):
    """Write a variant of the demo `sample` as one VidTIMIT sentence."""
    rate_hz, face_width = VARIANTS[variant_index]
    signal = np.resize(sample.audio(rate_hz=rate_hz), max(FRAME_COUNT, 60) * 32000 // 25)
    audio_directory = subject_directory / "audio"
    audio_directory.mkdir(parents=True, exist_ok=True)
    soundfile.write(audio_directory / f"{sentence_id}.wav", signal, 32000, subtype="PCM_16")

    frame_directory = subject_directory / "video" / sentence_id
    frame_directory.mkdir(parents=True)
    images = sample.frames(first=FRAME_COUNT).images
    padding = (256 - face_width) // 2
    for index in range(FRAME_COUNT):
        image = cv2.resize(images[index % len(images)], (face_width, 192))
        if variant_index > 0:
            image = image[:, ::-1]
        padded_image = np.pad(image, ((0, 0), (padding, padding)), "edge")
        _, jpeg_bytes = cv2.imencode(".jpg", cv2.resize(padded_image, IMAGE_SIZE))
        (frame_directory / f"{index + 1:03}").write_bytes(jpeg_bytes)


def write_corpus(root, demo):
    demo_subjects = list(demo.people.values())
    for index in range(SUBJECT_COUNT):
        variant_index, source_index = divmod(index, len(demo_subjects))
        sex = "f" if index < FEMALE_COUNT else "m"
        subject_id = f"{sex}s{chr(ord('a') + source_index)}{chr(ord('a') + variant_index)}0"
        source_samples = demo_subjects[source_index]
        samples = source_samples[:6] + source_samples[8:10] + source_samples[11:13]
        for sentence_id, sample in zip(SENTENCE_IDS, samples, strict=True):
            write_sentence(
                root / subject_id, sentence_id, sample=sample, variant_index=variant_index
            )


@pytest.mark.slow
def test_full_size_corpus_yields_published_trial_and_mixture_counts(demo, tmp_path):
    root = tmp_path / "simulated"
    write_corpus(root, demo)
    assert wb.load_corpus(root, check=False).protocol.name == "fixed"
    snr_options = [] if IS_FULL_SIZE else ["--snr-db", "0"]
    names = ["sanderson-9", "sanderson-10", "sanderson-11"]

    status = main(["figures", *names, "--corpus", str(root), "--out", str(tmp_path), *snr_options])

    assert status == 0
    for name in names:
        table = pd.read_csv(tmp_path / f"{name}.csv")
        caption = (tmp_path / f"{name}.txt").read_text()
        assert set(table["n_genuine"]) == {70}
        assert set(table["n_impostor"]) == {560}
        assert table.query("snr_db == inf")["eer"].max() < 0.35
        assert "used every frame" in caption
        assert "model: 16 " in caption
