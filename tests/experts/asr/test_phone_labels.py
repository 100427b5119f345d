import sys
from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench.experts.asr.phone_labels import label_frames, read_phones, recognise_phones

SEGMENTS = (("sil", 0, 0.025), ("t", 0.025, 0.055), ("ih", 0.055, 0.075))


def test_read_phones_folds_and_merges_timit_labels(tmp_path):
    path = tmp_path / "sa1.phn"
    path.write_text("\ufeff0 400 H#\r\n\r\n400\t720 tcl\r\n720 880 t \r\n880 1200 ix\r\n", "utf-8")
    assert read_phones(path) == SEGMENTS


def test_label_frames_uses_frame_centres():
    assert label_frames(SEGMENTS, 8).tolist() == ["sil", "sil", "t", "t", "t", "ih", "ih", ""]


@pytest.mark.parametrize("line", ["0.1 0.2 aa", "9 3 aa", "1 2"])
def test_read_phones_reports_location_of_invalid_line(tmp_path, line):
    path = tmp_path / "sa1.phn"
    path.write_text(f"0 1 h#\n{line}\n")
    with pytest.raises(wb.WorkbenchError, match=rf"sa1\.phn, line 2: .*got '{line}'"):
        read_phones(path)


def test_recognise_phones_reports_missing_pocketsphinx(demo, monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    with pytest.raises(wb.WorkbenchError, match="pip install pocketsphinx"):
        recognise_phones(replace(demo[0], id="not in the memory cache"))


def test_recognise_phones_aligns_transcript(demo):
    pytest.importorskip("pocketsphinx")
    phones = [segment.phone for segment in recognise_phones(demo[0]) if segment.phone != "sil"]
    assert phones[:9] == ["m", "ay", "y", "eh", "l", "ow", "b", "ow", "t"]


def test_recognise_phones_uses_phone_loop_without_alignable_transcript(demo):
    pytest.importorskip("pocketsphinx")
    without_transcript = recognise_phones(replace(demo[0], text=""))
    with_unknown_word = recognise_phones(replace(demo[0], text="my xqzzy boat"))
    assert len(without_transcript) > 10
    assert with_unknown_word == without_transcript


@pytest.mark.integration
def test_recognise_phones_agrees_with_timit_labels(shared):
    pytest.importorskip("pocketsphinx")
    samples = wb.load_corpus(shared / "timit-sample", check=False).samples[::19]
    recognised = np.array([label_frames(recognise_phones(sample), 150) for sample in samples])
    reference = np.array([label_frames(read_phones(sample.phones_path), 150) for sample in samples])
    assert np.mean(recognised == reference) > 0.65
