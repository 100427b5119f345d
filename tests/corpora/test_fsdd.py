from collections import Counter

import numpy as np
import pytest
import soundfile

import workbench as wb
from workbench.experts.speech import select_analysis_rate_hz


@pytest.fixture(scope="module", params=["", "recordings"], ids=["root", "recordings"])
def corpus(request, tmp_path_factory):
    """Load 12 takes of one digit by four speakers, and one file with an invalid name."""
    root = tmp_path_factory.mktemp("fsdd")
    (root / "recordings").mkdir()
    rng = np.random.default_rng(0)
    file_names = [f"7_{speaker}_{take}.wav" for speaker in "abcD" for take in range(12)]
    for file_name in [*file_names, "invalid.wav"]:
        soundfile.write(root / "recordings" / file_name, rng.normal(0, 0.1, 4000), 8000)
    return wb.load_corpus(root / request.param)


def test_fsdd_reader_parses_speaker_and_digit_from_file_name(corpus):
    assert corpus.name == "fsdd"
    assert list(corpus.people) == ["a", "b", "c", "d"]
    assert {sample.text for sample in corpus.samples} == {"seven"}


def test_fsdd_reader_assigns_first_four_takes_to_session_1(corpus):
    assert "".join(corpus[f"d/7_d_{take}"].session for take in range(12)) == "111122223333"


def test_fsdd_reader_reports_invalid_file_name(corpus):
    assert any("invalid.wav: excluded" in problem for problem in corpus.problems)


def test_fsdd_is_analysed_at_8_khz(corpus):
    assert select_analysis_rate_hz(corpus.samples) == 8000


def test_fsdd_reader_assigns_expected_session_sizes_on_published_corpus(shared):
    corpus = wb.load_corpus(shared / "fsdd", check=False)
    assert Counter(sample.session for sample in corpus.samples) == {"1": 240, "2": 180, "3": 180}
