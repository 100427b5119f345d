from operator import mul, truediv

import numpy as np
import pytest

from workbench.models.cohorts import opinions, select_cohorts


@pytest.mark.parametrize("subject_count", [13, 50])
def test_select_cohorts_matches_reference_implementation(subject_count):
    log_likelihoods = np.random.default_rng(subject_count).normal(size=(subject_count,) * 2)
    log_likelihoods += 9 * np.eye(subject_count)
    pool_size = min(20, max(5, (subject_count - 1) // 2))

    def compute_distance(i, j):
        forward_ratio = log_likelihoods[i, i] - log_likelihoods[i, j]
        return forward_ratio + log_likelihoods[j, j] - log_likelihoods[j, i]

    def select_five_members(subject, pool, combine_distances):
        members = pool[:1]

        def score_candidate(candidate):
            subject_distance = compute_distance(subject, candidate)
            member_distances = np.array([compute_distance(member, candidate) for member in members])
            return combine_distances(member_distances, subject_distance).mean()

        while len(members) < 5:
            candidates = [candidate for candidate in pool if candidate not in members]
            members.append(max(candidates, key=score_candidate))
        return members

    for subject, cohort in enumerate(select_cohorts(log_likelihoods)):
        other_subjects = set(range(subject_count)) - {subject}
        neighbours = sorted(other_subjects, key=lambda j: compute_distance(subject, j))
        close_members = select_five_members(subject, neighbours[:pool_size], truediv)
        far_pool = [j for j in neighbours[::-1][:pool_size] if j not in close_members]
        far_members = select_five_members(subject, far_pool, mul)

        assert cohort.tolist() == close_members + far_members
        assert max(map(neighbours.index, close_members)) < min(map(neighbours.index, far_members))


def test_select_cohorts_returns_all_other_subjects_for_small_population():
    assert np.sort(select_cohorts(np.eye(3))).tolist() == [[1, 2], [0, 2], [0, 1]]


def test_opinions_match_log_of_equation_19():
    likelihoods = np.array([[0.5, 0.1, 0.3]])

    scores = opinions(np.log(likelihoods), cohorts=np.array([[1, 2], [0, 2], [0, 1]]))

    np.testing.assert_allclose(np.exp(scores), [[0.5 / 0.2, 0.1 / 0.4, 0.3 / 0.3]])
