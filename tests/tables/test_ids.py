"""Ids are matched exactly, or after one normalisation that keeps them distinct."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.tables.ids import map_to_common_spelling, match_ids

ID_LISTS = st.lists(
    st.tuples(
        st.sampled_from(["", "root/", "root/x/", "x\\"]),
        st.sampled_from(["a", "A", "a-1", "a/1", "a_01", "b"]),
        st.sampled_from(["", ".wav", ".jpg"]),
    ).map("".join),
    min_size=1,
    unique=True,
)


@pytest.mark.parametrize(
    ("requested", "available", "ignored"),
    [
        (["a/1", "b/2"], ["b/2", "a/1"], ""),
        (["a/1.wav", "b/2.wav"], ["b/2", "a/1"], "file suffixes"),
        (["a/1.wav", "b/2.wav"], ["b/2.JPG", "a/1.jpg"], "file suffixes"),
        (["a\\1", "b\\2"], ["b/2", "a/1"], "separators"),
        (["a/1.wav", "b/2.wav"], ["b-2", "a-1"], "file suffixes and separators"),
        (["/data/wav/a/1", "/data/wav/b/2"], ["b/2", "a/1"], "leading directories"),
        (["/data/a/1", "/data/b/2"], ["/mnt/x/b/2", "/mnt/x/a/1"], "leading directories"),
        (["vox/a/1", "vox/b/2"], ["b-2", "a-1"], "leading directories and separators"),
        (["a-enroll", "test/b.wav"], ["b", "a-enroll"], "leading directories and file suffixes"),
        (["a", "test/b"], ["test/b", "enroll/a"], "leading directories"),
        (["S01", "S02"], ["s2", "s1"], "letter case and zero padding"),
        (["1e+05", "7.0"], ["7", "100000"], "letter case and zero padding"),
    ],
)
def test_match_ids_applies_and_reports_one_normalisation(requested, available, ignored):
    match = match_ids(requested, available)

    assert match.indices.tolist() == [1, 0]
    assert match.note.partition(":")[0] == (
        f"ids are matched ignoring {ignored}" if ignored else ""
    )


@pytest.mark.parametrize(
    ("requested", "available", "expected"),
    [
        pytest.param(["enrol/s1", "test/s1"], ["s1", "s2"], [-1, -1], id="merges-requested"),
        pytest.param(["a", "b"], ["a.wav", "a.jpg"], [-1, -1], id="merges-available"),
        pytest.param(["dev/1", "dev/2"], ["eval/1", "eval/2"], [-1, -1], id="other-partition"),
        pytest.param(["ab", "ab-cd"], ["ab", "ef"], [0, -1], id="prefix"),
        pytest.param(["jo.doe", "al"], ["jo", "al"], [-1, 1], id="unknown-suffix"),
        pytest.param(["a", "a.wav"], ["a", "b"], [0, -1], id="exact-match-wins"),
    ],
)
def test_match_ids_leaves_unsafe_matches_unmatched(requested, available, expected):
    assert match_ids(requested, available).indices.tolist() == expected


@given(ID_LISTS, ID_LISTS)
def test_match_ids_is_one_to_one_and_independent_of_order(requested, available):
    indices = match_ids(requested, available).indices
    reversed_indices = match_ids(requested[::-1], available[::-1]).indices[::-1]

    matched = indices[indices >= 0]
    assert len(set(matched)) == len(matched)
    assert np.array_equal(indices, np.where(indices < 0, -1, len(available) - 1 - reversed_indices))
    for sample_id, index in zip(requested, indices, strict=True):
        assert sample_id not in available or available[index] == sample_id


@pytest.mark.parametrize(
    ("first", "second", "is_same_id"),
    [
        ("Ann Lee", "ANN  lee", True),
        ("Zoë", "Zoe\u0308", True),
        ("Νικος", "ΝΙΚΟΣ", True),
        ("7", "7.0", True),
        ("Weiß", "Weiss", False),
    ],
)
def test_id_equality_is_same_within_column_and_between_lists(first, second, is_same_id):
    spellings = map_to_common_spelling([first, first, second])
    indices = match_ids([second], [first], are_paths=False).indices

    assert (spellings[second] == first) == is_same_id
    assert (indices[0] == 0) == is_same_id


def test_map_to_common_spelling_preserves_zeros():
    values = ["1.05", "1.5", "01", "1"]

    assert list(map_to_common_spelling(values).values()) == values
