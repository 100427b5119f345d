"""The committed demo corpus has the properties that data/README.md specifies."""

import shutil
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest
import soundfile

ROOT = Path(__file__).parents[1]
DEMO_DIRECTORY = ROOT / "data/demo"
MANIFEST = pd.read_csv(DEMO_DIRECTORY / "manifest.csv")
LOGINS = MANIFEST[MANIFEST.file.str.contains("login")]
LOGIN_PER_SUBJECT = LOGINS[LOGINS.file.str.endswith("2/login1.mp4")]

RATE_HZ = 16_000
FRAME_RATE_HZ = 25
SAMPLES_PER_FRAME = RATE_HZ // FRAME_RATE_HZ
DETECTION_FRAME_INDEX = 25
MIN_FACE_SIZE = (60, 60)


def read_audio(file):
    with av.open(str(DEMO_DIRECTORY / file)) as clip:
        return np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])


def read_frames(file):
    with av.open(str(DEMO_DIRECTORY / file)) as clip:
        return np.stack([frame.to_ndarray(format="gray") for frame in clip.decode(video=0)])


def load_cascade(name):
    return cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")


@pytest.fixture(scope="module")
def login_videos():
    """The frames and the single detected face box of one login per subject, by file name."""
    detector = load_cascade("frontalface_alt2")
    videos = {}
    for file in LOGIN_PER_SUBJECT.file:
        frames = read_frames(file)
        (face_box,) = detector.detectMultiScale(
            frames[DETECTION_FRAME_INDEX], minSize=MIN_FACE_SIZE
        )
        videos[file] = frames, face_box
    return videos


def test_manifest_lists_every_clip_once():
    clip_paths = DEMO_DIRECTORY.rglob("*.mp4")
    expected_files = [path.relative_to(DEMO_DIRECTORY).as_posix() for path in clip_paths]

    assert list(MANIFEST) == ["person", "session", "file", "sex", "text"]
    assert sorted(MANIFEST.file) == sorted(expected_files)


def test_corpus_size_is_below_10_mb():
    assert sum(path.stat().st_size for path in DEMO_DIRECTORY.rglob("*.*")) < 10_000_000


def test_manifest_has_balanced_sexes_and_sessions():
    assert MANIFEST.groupby("sex").person.nunique().to_dict() == {"f": 10, "m": 10}
    assert (pd.crosstab(MANIFEST.person, MANIFEST.session) == [8, 3, 3]).all(axis=None)
    assert (pd.crosstab(LOGINS.person, LOGINS.session) == [4, 2, 2]).all(axis=None)


def test_manifest_texts_are_pass_phrase_or_name_with_numbers():
    assert MANIFEST.drop(LOGINS.index).text.nunique() == 1
    assert LOGINS.text.str.fullmatch(r"[a-z]+( [a-z]+ty [a-z]+){3}").all()
    assert (LOGINS.text.str.split().str[0] == LOGINS.person).all()


@pytest.mark.integration
def test_clips_have_expected_format_and_leading_background_noise():
    for file in MANIFEST.file:
        with av.open(str(DEMO_DIRECTORY / file)) as clip:
            video_stream = clip.streams.video[0]
            video_codec = video_stream.codec_context
            audio_codec = clip.streams.audio[0].codec_context
            assert video_stream.name == "h264", file
            assert video_stream.average_rate == FRAME_RATE_HZ, file
            assert (video_codec.width, video_codec.height) == (160, 192), file
            assert audio_codec.rate == RATE_HZ, file
            assert audio_codec.channels == 1, file
            video_s = video_stream.frames / FRAME_RATE_HZ
        audio = read_audio(file)
        assert video_s >= 2, file
        assert video_s <= audio.size / RATE_HZ < min(video_s + 0.064, 3.5), file
        assert np.abs(audio).max() < 1, file
        levels_db = 20 * np.log10(audio.reshape(-1, 256).std(axis=1) / audio.std())
        assert levels_db.min() > -50, file
        assert levels_db[:22].max() < -22, file  # the first 0.35 s


@pytest.mark.integration
def test_haar_cascades_detect_faces_and_eyes(login_videos):
    face_detector = load_cascade("frontalface_default")
    eye_detector = load_cascade("eye")
    eye_counts = []
    for file, (frames, (x, y, size, _)) in login_videos.items():
        image = frames[DETECTION_FRAME_INDEX]
        assert len(face_detector.detectMultiScale(image, minSize=MIN_FACE_SIZE)), file
        eye_region = image[y : y + size * 3 // 5, x : x + size]
        eye_counts.append(len(eye_detector.detectMultiScale(eye_region)))

    assert np.mean(np.array(eye_counts) >= 2) >= 0.9


@pytest.mark.integration
def test_lip_movement_is_synchronised_with_audio(login_videos):
    lags = np.arange(-4, 5)
    correlations = []
    for file, (frames, (x, y, size, _)) in login_videos.items():
        mouths = frames[:, y + size * 7 // 10 : y + size, x + size // 3 : x + size * 2 // 3]
        audio = read_audio(file)[: len(mouths) * SAMPLES_PER_FRAME]
        amplitudes = audio.reshape(-1, SAMPLES_PER_FRAME).std(axis=1)
        contrasts = mouths.std(axis=(1, 2))  # an open mouth has a dark cavity and bright teeth
        correlations.append(
            [np.corrcoef(amplitudes, np.roll(contrasts, lag))[0, 1] for lag in lags]
        )
    mean_correlations = np.mean(correlations, axis=0)

    assert lags[mean_correlations.argmax()] == 0
    assert mean_correlations.max() > 0.5


@pytest.mark.integration
def test_recogniser_transcribes_most_logins_correctly():
    decoder = pytest.importorskip("pocketsphinx").Decoder(lm=None, loglevel="FATAL")
    decoder.add_jsgf_string(
        "login",
        f"""#JSGF V1.0; grammar login;
        <number> = (twenty | thirty | forty | fifty | sixty | seventy | eighty | ninety)
            (one | two | three | four | five | six | seven | eight | nine);
        public <login> = ({" | ".join(LOGIN_PER_SUBJECT.person)}) <number> <number> <number>;""",
    )
    decoder.activate_search("login")
    is_correct = []
    for login in LOGIN_PER_SUBJECT.itertuples():
        pcm_samples = (32767 * read_audio(login.file)).astype(np.int16)
        decoder.start_utt()
        decoder.process_raw(pcm_samples.tobytes(), full_utt=True)
        decoder.end_utt()
        is_correct.append(decoder.hyp().hypstr == login.text)

    assert np.mean(is_correct) >= 0.75


def test_babble_source_has_expected_format_and_no_long_pauses():
    path = DEMO_DIRECTORY / "talkers.ogg"
    audio, rate_hz = soundfile.read(path)
    half_second_blocks = audio[: audio.size // 8000 * 8000].reshape(-1, 8000)

    assert rate_hz == RATE_HZ
    assert audio.ndim == 1
    assert 55 < audio.size / rate_hz < 65
    assert path.stat().st_size < 250_000
    assert half_second_blocks.std(axis=1).min() > 0.2 * audio.std()


@pytest.mark.integration
@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="the generator requires espeak-ng")
def test_generator_is_deterministic_and_reproduces_manifest(tmp_path):
    command = [sys.executable, "-m", "scripts.demo", "--people", "1", "--out"]
    first_directory = tmp_path / "first"
    second_directory = tmp_path / "second"
    for output_directory in first_directory, second_directory:
        subprocess.run([*command, output_directory], cwd=ROOT, check=True)

    manifest = pd.read_csv(first_directory / "manifest.csv")

    pd.testing.assert_frame_equal(manifest, MANIFEST.head(14))
    for file in [*manifest.file, "talkers.ogg"]:
        assert (first_directory / file).read_bytes() == (second_directory / file).read_bytes(), file
