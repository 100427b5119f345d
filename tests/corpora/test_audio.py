import numpy as np
import pytest

from tests.recordings import (
    make_random_frames,
    make_tone,
    make_white_noise,
    truncate_file,
    write_audio,
    write_streamed_audio,
    write_video,
)
from workbench.corpora.media.audio import read_audio
from workbench.corpora.media.containers import detect_media_type
from workbench.errors import Unusable, WorkbenchError

TONE_STD = 0.3 / 2**0.5


def find_peak_frequency_hz(signal, rate_hz):
    return np.abs(np.fft.rfft(signal)).argmax() * rate_hz / len(signal)


@pytest.mark.parametrize("suffix", [".wav", ".WAV", ".flac", ".ogg", ".mp3", ".aiff"])
@pytest.mark.parametrize("file_rate_hz", [8000, 22050, 48000])
def test_read_audio_preserves_frequency_length_and_level(tmp_path, suffix, file_rate_hz):
    path = write_audio(
        tmp_path / f"a{suffix}", make_tone(440, rate_hz=file_rate_hz), rate_hz=file_rate_hz
    )
    signal = read_audio(path, rate_hz=16000)
    assert signal.dtype == np.float32
    # FFmpeg locates the ends of a single-page Ogg file only to within one block.
    assert len(signal) == pytest.approx(8000, abs=256 if suffix == ".ogg" else 2)
    assert find_peak_frequency_hz(signal, 16000) == pytest.approx(440, abs=2)
    assert signal.std() == pytest.approx(TONE_STD, rel=0.08)


def test_read_audio_decodes_sphere_with_wav_suffix(tmp_path):
    path = write_audio(tmp_path / "SA1.WAV", 1, format="NIST")
    assert path.read_bytes().startswith(b"NIST_1A")
    np.testing.assert_array_equal(read_audio(path, rate_hz=8000), make_white_noise(1) / 32768)


def test_read_audio_decodes_ldc_sphere_identically_to_flac(shared):
    sphere_signal = read_audio(shared / "sphere/SA2.WAV", rate_hz=16000)
    flac_signal = read_audio(shared / "timit-sample/dr3-falk0/sa2.flac", rate_hz=16000)
    np.testing.assert_array_equal(sphere_signal, flac_signal)


def test_read_audio_averages_channels(tmp_path):
    path = write_audio(
        tmp_path / "a.wav", np.column_stack([make_white_noise(1), make_white_noise(2)])
    )
    expected = (make_white_noise(1) / 32768 + make_white_noise(2) / 32768) / 2
    np.testing.assert_allclose(read_audio(path, rate_hz=8000), expected, atol=1e-7)


def test_read_audio_downsamples_without_aliasing(tmp_path):
    path = write_audio(tmp_path / "a.wav", make_tone(6000, rate_hz=16000), rate_hz=16000)
    assert read_audio(path, rate_hz=8000)[200:-200].std() < 1e-3


def test_read_audio_reloads_modified_file(tmp_path):
    read_audio(write_audio(tmp_path / "a.wav", 1), rate_hz=8000)
    assert (
        len(read_audio(write_audio(tmp_path / "a.wav", make_white_noise(1, 99)), rate_hz=8000))
        == 99
    )


@pytest.mark.parametrize(
    ("file_name", "audio_format"),
    [("a.wav", "WAV"), ("a.flac", "FLAC"), ("a.aiff", "AIFF"), ("a.sph", "NIST")],
)
def test_read_audio_rejects_truncated_file(tmp_path, file_name, audio_format):
    path = truncate_file(
        write_audio(tmp_path / file_name, make_white_noise(1, 40000), format=audio_format)
    )
    with pytest.raises(WorkbenchError, match=f"{file_name}: cannot be read as audio"):
        read_audio(path, rate_hz=8000)


@pytest.mark.parametrize("file_name", ["a.ogg", "a.mp3"])
def test_read_audio_returns_prefix_of_truncated_stream(tmp_path, file_name):
    full_signal = read_audio(
        write_audio(tmp_path / file_name, make_white_noise(1, 80000)), rate_hz=8000
    )
    prefix = read_audio(truncate_file(tmp_path / file_name), rate_hz=8000)
    assert 20000 < len(prefix) < 45000
    np.testing.assert_allclose(prefix, full_signal[: len(prefix)], atol=1e-4)


@pytest.mark.parametrize("declared_size", [0, 800, 0x7FFFF000, 0xFFFFFFFF - 36])
def test_read_audio_ignores_stale_wav_size(tmp_path, declared_size):
    path = write_audio(tmp_path / "a.wav", 1)
    content = bytearray(path.read_bytes())
    content[4:8] = (declared_size + 36).to_bytes(4, "little")  # the RIFF chunk
    content[40:44] = declared_size.to_bytes(4, "little")  # the data chunk
    path.write_bytes(content)
    assert len(read_audio(path, rate_hz=8000)) == 4000


@pytest.mark.parametrize("file_name", ["a.wav", "a.mp3", "blob"])
@pytest.mark.parametrize(
    ("container_format", "codec", "options"),
    [
        ("mp3", "libmp3lame", {"flags": "+qscale", "global_quality": "472"}),
        ("webm", "libopus", {}),
        ("flac", "flac", {}),
        ("wav", "pcm_s24le", {}),
        ("wav", "pcm_u8", {}),
        ("adts", "aac", {}),
    ],
)
def test_read_audio_decodes_streamed_file_regardless_of_suffix(
    tmp_path, file_name, container_format, codec, options
):
    samples = np.r_[make_white_noise(1, 9000) / 32768, make_tone(440, rate_hz=48000, duration_s=3)]
    path = write_streamed_audio(
        tmp_path / file_name, samples, container_format=container_format, codec=codec, **options
    )
    signal = read_audio(path, rate_hz=48000)
    assert len(signal) == pytest.approx(len(samples), abs=4000)
    assert signal[20000:].std() == pytest.approx(TONE_STD, rel=0.08)
    assert detect_media_type(path) == "audio"


def test_read_audio_skips_tag_inside_mp3_stream(tmp_path):
    path = write_streamed_audio(
        tmp_path / "a.mp3",
        make_tone(440, rate_hz=48000),
        container_format="mp3",
        codec="libmp3lame",
    )
    path.write_bytes(2 * path.read_bytes())
    assert len(read_audio(path, rate_hz=8000)) == pytest.approx(8000, abs=800)


def test_read_audio_reports_time_of_nan_sample(tmp_path):
    samples = make_tone(440)
    samples[2000] = np.nan
    with pytest.raises(WorkbenchError, match=r"at 0\.25 s is not a finite"):
        read_audio(write_audio(tmp_path / "a.wav", samples, subtype="FLOAT"), rate_hz=8000)


def test_read_audio_rejects_duration_over_limit(tmp_path):
    path = write_audio(tmp_path / "a.wav", make_white_noise(1, 8000), rate_hz=1)
    with pytest.raises(WorkbenchError, match="limit of 2 hours"):
        read_audio(path, rate_hz=8000)


@pytest.mark.parametrize(
    ("suffix", "frame_count"), [(".mp4", 10), (".mkv", 10), (".MOV", 10), (".m4a", 0)]
)
def test_read_audio_decodes_audio_stream_of_container(tmp_path, suffix, frame_count):
    frames = make_random_frames(1, frame_count)
    path = write_video(
        tmp_path / f"a{suffix}", frames=frames, samples=make_tone(440, rate_hz=16000)
    )
    signal = read_audio(path, rate_hz=8000)
    assert find_peak_frequency_hz(signal, 8000) == pytest.approx(440, abs=3)


def test_read_audio_raises_unusable_without_audio_stream(tmp_path):
    path = write_video(tmp_path / "a.mp4", frames=make_random_frames(1))
    with pytest.raises(Unusable, match="no audio stream"):
        read_audio(path, rate_hz=8000)
