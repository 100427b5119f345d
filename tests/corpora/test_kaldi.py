"""The reader of Kaldi data directories."""

import numpy as np
import pytest
import soundfile

import workbench as wb

RATE_HZ = 16000


def write_kaldi_directory(root, *, scp_template="{recording} {recording}.wav"):
    """Write ``root/data``, with four segments of one 6 s recording for each of four speakers."""
    scp_lines = []
    segment_lines = []
    utt2spk_lines = []
    for seed, speaker in enumerate("abcd"):
        signal = np.random.default_rng(seed).uniform(-0.3, 0.3, 6 * RATE_HZ)
        soundfile.write(root / f"{speaker}.wav", signal, RATE_HZ)
        scp_lines.append(scp_template.format(recording=speaker) + "\n")
        for take in range(4):
            segment_lines.append(f"{speaker}-{take} {speaker} {1.5 * take} {1.5 * take + 1.25}\n")
            utt2spk_lines.append(f"{speaker}-{take} {speaker}\n")
    directory = root / "data"
    directory.mkdir()
    (directory / "wav.scp").write_text("".join(scp_lines))
    (directory / "segments").write_text("".join(segment_lines))
    (directory / "utt2spk").write_text("".join(utt2spk_lines))
    (directory / "spk2gender").write_text("a f\nb m\nc f\nd m\n")
    return directory


def test_kaldi_reader_reads_segments_speakers_and_sexes(tmp_path):
    corpus = wb.load_corpus(write_kaldi_directory(tmp_path))

    expected_ids = [(f"{speaker}-{take}", speaker) for speaker in "abcd" for take in range(4)]
    assert [(sample.id, sample.person) for sample in corpus.samples] == expected_ids
    recording, _ = soundfile.read(tmp_path / "b.wav")
    sample = corpus["b-1"]
    np.testing.assert_allclose(sample.audio(rate_hz=RATE_HZ), recording[24000:44000], atol=0.02)
    assert sample.duration_s == 1.25
    assert sample.sex == "m"


def test_kaldi_reader_rejects_command_in_wav_scp_without_running_it(tmp_path):
    marker_path = tmp_path / "executed"
    directory = write_kaldi_directory(tmp_path, scp_template=f"{{recording}} touch {marker_path} |")
    with pytest.raises(wb.WorkbenchError, match=r"wav\.scp, line 1: this is a command"):
        wb.load_corpus(directory)
    assert not marker_path.exists()


def write_stereo_kaldi_directory(directory, segments):
    channels = np.random.default_rng(0).uniform(-0.3, 0.3, (2 * RATE_HZ, 2))
    soundfile.write(directory / "call.wav", channels, RATE_HZ, "FLOAT")
    (directory / "wav.scp").write_text("call call.wav\n")
    (directory / "segments").write_text(segments)
    (directory / "utt2spk").write_text("a-1 a\nb-1 b\n")
    return channels


def test_kaldi_reader_reads_channel_of_each_segment(tmp_path):
    channels = write_stereo_kaldi_directory(tmp_path, "a-1 call 1 -1 0\nb-1 call 1 -1 1\n")
    corpus = wb.load_corpus(tmp_path)
    actual = np.transpose([sample.audio(rate_hz=RATE_HZ) for sample in corpus.samples])
    np.testing.assert_allclose(actual, channels[RATE_HZ:], atol=0.02)
    assert corpus["b-1"].location.endswith("call.wav channel 1 from 1 s")


def test_kaldi_reader_parses_times_with_table_number_grammar(tmp_path):
    write_stereo_kaldi_directory(tmp_path, "a-1 call 0,5 1,5 0\nb-1 call 5e-1 1.5 1\n")
    assert [sample.span_s for sample in wb.load_corpus(tmp_path).samples] == [(0.5, 1.5)] * 2


@pytest.mark.parametrize(
    ("segment", "message"),
    [
        ("call 0 1 2", r"call\.wav: the channel index must be in \[0, 1\], got 2"),
        ("call 0 1 B", "the channel must be a non-negative integer, got 'B'"),
        ("call 0 1 -1", "got '-1'"),
        ("call 0 1 0 extra", "got '0 extra'"),
        ("call 0", "expected a recording id, a start time and an end time, got 'call 0'"),
        ("call x 1", "expected a recording id, a start time and an end time, got 'call x 1'"),
        ("call 1 0.5", r"times must satisfy 0 <= start < end, got 1 and 0\.5"),
        ("other 0 1", r"recording 'other' is not in wav\.scp"),
    ],
)
def test_kaldi_reader_reports_line_of_invalid_segment(tmp_path, segment, message):
    write_stereo_kaldi_directory(tmp_path, f"a-1 call 0 1 0\nb-1 {segment}\n")
    with pytest.raises(wb.WorkbenchError, match=f"segments, line 2: .*{message}"):
        wb.load_corpus(tmp_path)
