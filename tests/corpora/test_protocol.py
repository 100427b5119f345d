import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench import Sample, WorkbenchError
from workbench.corpora import protocol


def make_samples(female_count, male_count, sessions="1111112233"):
    """Return one sample per subject and character of `sessions`, which is its session."""
    subjects = [f"f{index:03}" for index in range(female_count)]
    subjects += [f"m{index:03}" for index in range(male_count)]
    return [
        Sample(f"{subject}/{take:02}", subject, session, sex=subject[0])
        for subject in subjects
        for take, session in enumerate(sessions)
    ]


def count_trials(evaluation_protocol, fold, trials):
    """Return the numbers of genuine and impostor trials."""
    genuine_count = sum(probe.person in fold.clients for probe in trials.probes)
    return genuine_count, evaluation_protocol.get_claim_mask(
        fold, trials.probes
    ).sum() - genuine_count


def get_impostors(fold):
    return {probe.person for probe in fold.probes} - set(fold.clients)


def get_impostor_sexes(fold):
    return sorted(subject[0] for subject in get_impostors(fold))


def get_sessions(trials):
    return {probe.session for probe in trials.probes}


def test_ntimit_matches_published_trial_counts():
    ntimit = protocol.ntimit(make_samples(56, 112, "1" * 10))
    (fold,) = ntimit.folds
    assert count_trials(ntimit, fold, fold.trials[0]) == (592, 11_840)
    assert get_impostor_sexes(fold) == ["f"] * 10 + ["m"] * 10
    assert {sample.id[-2:] for sample in fold.enrolment} == {"00", "01", "02", "03", "04", "05"}


def test_fixed_matches_published_trial_counts():
    fixed = protocol.fixed(make_samples(19, 24))
    (fold,) = fixed.folds
    assert [count_trials(fixed, fold, trials) for trials in fold.trials] == [(70, 560)] * 2
    sessions = [(trials.group, get_sessions(trials)) for trials in fold.trials]
    assert sessions == [("dev", {"2"}), ("test", {"3"})]
    assert get_impostor_sexes(fold) == ["f"] * 4 + ["m"] * 4


def test_rotated_selects_every_fourth_subject_as_impostor():
    for index, fold in enumerate(protocol.rotated(make_samples(8, 0)).folds):
        assert get_impostors(fold) == {f"f{index:03}", f"f{index + 4:03}"}


def test_rotated_swaps_dev_and_test_sessions_in_second_split():
    for fold in protocol.rotated(make_samples(8, 0)).folds:
        assert {(trials.split, trials.group): get_sessions(trials) for trials in fold.trials} == {
            (0, "dev"): {"2"},
            (0, "test"): {"3"},
            (1, "dev"): {"3"},
            (1, "test"): {"2"},
        }


@given(
    st.sampled_from(sorted(protocol.PROTOCOLS)),
    st.integers(4, 12),
    st.text("12345", min_size=2, max_size=9),
)
def test_protocol_assigns_at_most_one_role_per_sample_and_split(name, subject_count, sessions):
    for fold in protocol.PROTOCOLS[name](make_samples(2, subject_count - 2, sessions)).folds:
        assert fold.enrolment
        assert fold.probes
        for split in (0, 1):
            samples = list(fold.enrolment)
            for trials in fold.trials:
                if trials.split == split:
                    samples += trials.probes
            assert len(samples) == len(set(samples))


def test_rotated_rejects_too_few_subjects():
    with pytest.raises(WorkbenchError, match="at least 4 subjects, got 3"):
        protocol.rotated(make_samples(1, 2))


def test_ntimit_rejects_single_sample_per_subject():
    with pytest.raises(WorkbenchError, match="got 1 sample per subject"):
        protocol.ntimit(make_samples(4, 4, "1"))
