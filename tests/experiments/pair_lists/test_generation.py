from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb


def make_labels(recording_counts, session_count=3):
    rows = [
        (f"s{subject}/{index}", f"s{subject}", str(index % session_count), "fm"[subject % 2])
        for subject, recording_count in enumerate(recording_counts)
        for index in range(recording_count)
    ]
    return pd.DataFrame(rows, columns=["sample", "person", "session", "sex"])


def enumerate_eligible_pairs(labels, *, same_sex, cross_session):
    """Return the genuine and the impostor pairs, by brute force."""
    genuine_pairs, impostor_pairs = set(), set()
    for first, second in combinations(labels.itertuples(), 2):
        pair = frozenset([first.sample, second.sample])
        if first.person == second.person:
            if not cross_session or first.session != second.session:
                genuine_pairs.add(pair)
        elif not same_sex or first.sex == second.sex:
            impostor_pairs.add(pair)
    return genuine_pairs, impostor_pairs


def get_pairs(trials):
    return set(map(frozenset, zip(trials["model"], trials["probe"], strict=True)))


def get_subjects(trials):
    return {*trials["claimed"], *trials["person"]}


def compute_count_range(subjects, labels):
    counts = Counter(subjects)
    return np.ptp([counts[subject] for subject in labels["person"].unique()])


@given(
    recording_counts=st.lists(st.integers(1, 7), min_size=1, max_size=6),
    same_sex=st.booleans(),
    cross_session=st.booleans(),
    fraction=st.sampled_from([0.2, 0.7, 1.0]),
    seed=st.integers(0, 100),
)
def test_make_trials_returns_distinct_eligible_pairs(
    recording_counts, same_sex, cross_session, fraction, seed
):
    labels = make_labels([4, 1, 2, *recording_counts])
    constraints = {"same_sex": same_sex, "cross_session": cross_session}
    genuine_pairs, impostor_pairs = enumerate_eligible_pairs(labels, **constraints)
    pair_count = max(1, int(fraction * min(len(genuine_pairs), len(impostor_pairs))))

    trials = wb.make_trials(labels, 2 * pair_count, seed=seed, **constraints)

    assert len(trials) == 2 * pair_count
    assert len(get_pairs(trials[trials["genuine"]]) & genuine_pairs) == pair_count
    assert len(get_pairs(trials[~trials["genuine"]]) & impostor_pairs) == pair_count


@pytest.mark.parametrize("same_sex", [False, True])
def test_make_trials_can_exhaust_impostor_pairs(same_sex):
    labels = make_labels([30, 1, 2, 1, 1, 2])
    _, impostor_pairs = enumerate_eligible_pairs(labels, same_sex=same_sex, cross_session=False)

    trials = wb.make_trials(labels, same_sex=same_sex)

    assert get_pairs(trials[~trials["genuine"]]) == impostor_pairs


@given(subject_count=st.integers(2, 15), pair_count=st.integers(1, 190), seed=st.integers(0, 100))
def test_make_trials_represents_subjects_equally(subject_count, pair_count, seed):
    labels = make_labels([60] + [20] * (subject_count - 1))

    trials = wb.make_trials(labels, 2 * pair_count, seed=seed)

    impostor_trials = trials[~trials["genuine"]]
    assert compute_count_range(trials["claimed"][trials["genuine"]], labels) <= 1
    assert compute_count_range(impostor_trials[["claimed", "person"]].stack(), labels) <= 2
    assert compute_count_range(impostor_trials["claimed"], labels) <= 2


def test_make_trials_same_sex_is_proportional_to_subjects():
    labels = make_labels([8] * 12)
    labels["sex"] = np.where(labels["person"].isin(["s0", "s1", "s2"]), "female", "Male")

    trials = wb.make_trials(labels, 240, same_sex=True)

    assert set(trials["claimed"][~trials["genuine"]].value_counts()) == {10}


def test_make_trials_short_list_repeats_no_subject():
    trials = wb.make_trials(make_labels([2] * 40), 40)

    assert len(get_subjects(trials[~trials["genuine"]])) == 40


@pytest.mark.parametrize("dev_fraction", [0, 0.5])
def test_make_trials_is_independent_of_row_order(dev_fraction):
    labels = make_labels([5, 9, 3, 4, 6, 7])
    shuffled_labels = labels.sample(frac=1, random_state=0)

    trials = wb.make_trials(shuffled_labels, 20, dev_fraction=dev_fraction)

    assert trials.equals(wb.make_trials(labels, 20, dev_fraction=dev_fraction))


def test_make_trials_depends_on_seed():
    labels = make_labels([9] * 6)

    assert get_pairs(wb.make_trials(labels, 20, seed=1)) != get_pairs(wb.make_trials(labels, 20))


def test_make_trials_dev_subjects_are_disjoint_and_stratified_by_sex():
    labels = make_labels([5] * 16)

    trials = wb.make_trials(labels, 40, dev_fraction=0.25)

    dev_subjects = get_subjects(trials[trials["group"] == "dev"])
    dev_sexes = labels.groupby("person")["sex"].first()[list(dev_subjects)]
    assert trials["group"].value_counts().to_dict() == {"dev": 40, "test": 40}
    assert dev_subjects.isdisjoint(get_subjects(trials[trials["group"] == "test"]))
    assert sorted(dev_sexes) == ["f", "f", "m", "m"]


def test_score_trials_keeps_partitions_of_make_trials():
    labels = make_labels([4] * 8)
    embeddings = dict(zip(labels["sample"], np.eye(len(labels)), strict=True))
    trials = wb.make_trials(labels, dev_fraction=0.5)

    scores = wb.score_trials(embeddings, trials)

    assert get_pairs(scores.dev.table) == get_pairs(trials[trials["group"] == "dev"])


@pytest.mark.slow
def test_make_trials_handles_million_recordings():
    indices = np.arange(1_000_000)
    labels = pd.DataFrame({"sample": indices, "person": indices % 50_000})

    trials = wb.make_trials(labels, 100_000)

    assert len(get_pairs(trials)) == 100_000


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"n_trials": 7}, "n_trials must be an even integer.*got 7"),
        ({"n_trials": 0}, "n_trials must be an even integer.*got 0"),
        ({"n_trials": 4.0}, "n_trials must be an even integer.*got 4.0"),
        ({"n_trials": 26}, "12 genuine and 54 impostor.*at most 24, got 26"),
        ({"seed": -1}, "seed must be.*got -1"),
        ({"dev_fraction": 1}, "dev_fraction must be.*got 1"),
        ({"dev_fraction": 0.25}, "selects 1 of 4 subjects"),
        ({"same_sex": True}, "unknown for 4 of 4 subjects, such as 's0'"),
        ({"cross_session": True}, "at least 2 sessions"),
    ],
)
def test_make_trials_rejects_impossible_request(arguments, expected_message):
    labels = make_labels([3] * 4)[["sample", "person"]]

    with pytest.raises(wb.WorkbenchError, match=expected_message):
        wb.make_trials(labels, **arguments)


@pytest.mark.parametrize("recording_counts", [[5], [1, 1, 1]])
def test_make_trials_requires_both_classes(recording_counts):
    with pytest.raises(wb.NotPossible, match="at least one of each"):
        wb.make_trials(make_labels(recording_counts))


def test_make_trials_same_sex_rejects_subject_with_two_sexes():
    labels = make_labels([3] * 4)
    labels.loc[0, "sex"] = "m"

    with pytest.raises(wb.WorkbenchError, match="'s0' is listed as both"):
        wb.make_trials(labels, same_sex=True)


def test_make_trials_cross_session_rejects_missing_session():
    labels = make_labels([3] * 4)
    labels.loc[1, "session"] = "N/A"

    with pytest.raises(wb.NotPossible, match="got 'N/A' for 's0/1'"):
        wb.make_trials(labels, cross_session=True)
