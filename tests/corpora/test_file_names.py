import pytest

import workbench as wb
from tests.recordings import write_image


def load_names(root, names, pattern):
    for seed, name in enumerate(names):
        write_image(root / name, seed, format="PNG")
    return wb.load_corpus(root, pattern=pattern)


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        ("subject01.happy", "{subject}.{session}", ("subject01", "happy")),
        ("all/subject01.happy.png", "{subject}.{session}", ("subject01", "happy")),
        ("Ann_Lee_0004.png", "{subject}_{session:d}.png", ("Ann_Lee", "0004")),
        ("day2/007a.png", "{session}/{subject:3}*", ("007", "day2")),
        ("ann-7.png", "{person}-*", ("ann", "1")),
    ],
)
def test_pattern_gives_subject_and_session(tmp_path, name, pattern, expected):
    sample = load_names(tmp_path, [name], pattern)[0]
    assert (sample.person, sample.session) == expected


def test_pattern_keeps_other_fields_as_metadata(tmp_path):
    sample = load_names(tmp_path, ["F_ann_left.png"], "{sex}_{subject}_{pose}")[0]
    assert sample.sex == "f"
    assert sample.facts == (("pose", "left"),)


def test_pattern_warns_of_unmatched_files(tmp_path):
    with pytest.warns(wb.WorkbenchWarning, match=r"1 sample.*excluded.*logo"):
        corpus = load_names(tmp_path, ["ann_1.png", "logo.png"], "{subject}_{session}")
    assert len(corpus) == 1


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{subject}_{session}", "can be read as"),
        ("{subject}-{session}", "matches no file"),
        ("{session}", "must contain"),
        ("{subject}_{subject}", "each field once"),
        ("{subject", "invalid field"),
    ],
)
def test_pattern_rejects_invalid_or_ambiguous_value(tmp_path, pattern, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        load_names(tmp_path, ["ann_lee_1.png"], pattern)
