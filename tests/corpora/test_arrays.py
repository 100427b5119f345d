"""Samples that hold arrays behave as those that hold the same content in files."""

import gc
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from PIL import Image

import workbench as wb
from tests.recordings import make_random_frames, make_white_noise, write_audio, write_image
from workbench.cache.keys import compute_digest

STEREO = np.column_stack([make_white_noise(0), make_white_noise(1)])
RGB = np.moveaxis(make_random_frames(0, 3), 0, -1)


@pytest.mark.parametrize(
    "audio", [STEREO, STEREO.T, STEREO / 32768, STEREO.astype(np.int32) << 16, STEREO.astype(">i2")]
)
@pytest.mark.parametrize("condition", [wb.Condition(), wb.Condition(snr_db=5, channel="telephone")])
def test_audio_array_reads_as_its_file(tmp_path, audio, condition):
    from_file = wb.Sample("a", audio_path=str(write_audio(tmp_path / "a.wav", STEREO)))
    from_array = wb.Sample("a", audio=audio, rate_hz=8000)
    np.testing.assert_allclose(
        from_array.under(condition).audio(rate_hz=16000),
        from_file.under(condition).audio(rate_hz=16000),
        atol=1e-6,
    )


def test_audio_array_supports_channel_and_span():
    sample = wb.Sample(audio=STEREO, rate_hz=8000, audio_channel=1, span_s=(0.25, 0.5))
    np.testing.assert_array_equal(sample.audio(rate_hz=8000), STEREO[2000:, 1] / 32768)


@pytest.mark.parametrize("image", [RGB, RGB / 255, RGB.tolist(), Image.fromarray(RGB)])
@pytest.mark.parametrize("colour", [False, True])
def test_image_array_reads_as_its_file(tmp_path, image, colour):
    from_file = wb.Sample(frame_paths=write_image(tmp_path / "a.png", RGB))
    np.testing.assert_array_equal(
        wb.Sample(image=image).frames(colour=colour).images, from_file.frames(colour=colour).images
    )


def test_frames_degrade_as_their_video(demo):
    from_file = demo[0]
    from_array = wb.Sample(from_file.id, frames=from_file.frames().images, fps=25)
    condition = wb.Condition(image="blur:5")
    np.testing.assert_array_equal(
        from_array.under(condition).frames(limit=2).images,
        from_file.under(condition).frames(limit=2).images,
    )


def test_frames_are_timed_by_fps():
    sample = wb.Sample(frames=make_random_frames(0, 6), fps=10)
    assert sample.frames(first=4, limit=2).times_s.tolist() == [0.1, 0.3]


def test_sample_copies_its_array():
    buffer = STEREO[:, 0] / np.float32(32768)
    sample = wb.Sample(audio=buffer, rate_hz=8000)
    buffer[:] = 0
    assert sample.audio(rate_hz=8000).any()


@pytest.mark.parametrize(("audio", "rate_hz"), [(STEREO[::-1], 8000), (STEREO, 16000)])
def test_caches_distinguish_arrays_with_one_id(audio, rate_hz):
    first = wb.Sample("a", audio=STEREO, rate_hz=8000)
    second = wb.Sample("a", audio=audio, rate_hz=rate_hz)
    assert compute_digest(first) != compute_digest(second)
    assert not np.array_equal(first.audio(rate_hz=8000), second.audio(rate_hz=8000))


def test_memory_cache_releases_the_array():
    sample = wb.Sample(audio=STEREO, rate_hz=8000, condition=wb.Condition(channel="telephone"))
    sample.audio(rate_hz=8000)
    reference = weakref.ref(sample.audio_path)
    del sample
    gc.collect()
    assert reference() is None


def test_sample_survives_pickling():
    sample = wb.Sample(audio=STEREO, rate_hz=8000, image=RGB)
    assert pickle.loads(pickle.dumps(sample)) == sample


@pytest.mark.integration
def test_run_scores_arrays_as_their_files(voices):
    samples = tuple(
        replace(sample, audio_path=None, audio=soundfile.read(sample.audio_path)[0], rate_hz=8000)
        for sample in voices.samples
    )
    experts = {"speech": wb.experts.speech_gmm(n_mixtures=2)}
    from_arrays = wb.run(wb.Corpus("voices", samples), experts, snr_db=[10])
    from_files = wb.run(voices, experts, snr_db=[10])
    np.testing.assert_array_equal(from_arrays["speech"], from_files["speech"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"audio": STEREO}, "rate_hz must be an integer of at least 1000, got None"),
        ({"audio": STEREO, "rate_hz": 16}, "got 16"),
        ({"audio": STEREO.astype(float), "rate_hz": 8000}, "got float64 with a peak"),
        ({"audio": STEREO.astype(np.int32), "rate_hz": 8000}, "got int32 with a peak"),
        ({"audio": STEREO.tolist(), "rate_hz": 8000}, "got int64"),
        ({"audio": np.zeros((4, 800)), "rate_hz": 8000}, r"2 channels, got \(4, 800\)"),
        ({"audio": [0, np.nan], "rate_hz": 8000}, "not finite"),
        ({"audio": [], "rate_hz": 8000}, "empty"),
        ({"audio": "a.wav"}, "pass it as audio_path"),
        ({"audio": STEREO, "audio_path": "a.wav"}, "got both"),
        ({"audio_path": STEREO}, "audio_path must be a file path, got ndarray"),
        ({"audio_path": "a.wav", "rate_hz": 8000}, "applies to an audio array"),
        ({"image": RGB.T}, r"got \(3, 48, 32\)"),
        ({"image": RGB / 127.5 - 1}, "got float64 from -1"),
        ({"frames": [RGB]}, "fps must be positive, got None"),
        ({"image": RGB, "frames": [RGB]}, "got several"),
        ({"id": STEREO}, "id must be a str, got ndarray"),
    ],
)
def test_sample_raises_for_invalid_media(arguments, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.Sample(**arguments)
