from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.errors import WorkbenchError
from workbench.models.hmm import fit_hmm, viterbi


@given(seed=st.integers(0, 999), state_count=st.integers(1, 4), self_loop_count=st.integers(0, 5))
def test_viterbi_matches_exhaustive_search(seed, state_count, self_loop_count):
    rng = np.random.default_rng(seed)
    frame_indices = np.arange(state_count + self_loop_count)
    log_emissions = rng.normal(size=(state_count, len(frame_indices)))
    self_loop_probabilities = rng.uniform(0.1, 0.9, state_count)

    def score_path(path):
        self_loops = self_loop_probabilities[path[:-1]]
        transition_probabilities = np.where(np.diff(path), 1 - self_loops, self_loops)
        return log_emissions[path, frame_indices].sum() + np.log(transition_probabilities).sum()

    all_paths = [
        np.searchsorted(transition_frames, frame_indices, "right")
        for transition_frames in combinations(frame_indices[1:], state_count - 1)
    ]

    score, best_path = viterbi(log_emissions, self_loop_probabilities)

    assert score == pytest.approx(max(map(score_path, all_paths)), abs=1e-5)
    assert score_path(best_path) == pytest.approx(score, abs=1e-5)


def test_viterbi_rejects_fewer_frames_than_states():
    with pytest.raises(WorkbenchError, match="got 2 frames for 3 states"):
        viterbi(np.zeros((3, 2)), np.full(3, 0.5))


def test_fit_hmm_recovers_states_of_unequal_duration():
    rng = np.random.default_rng(0)
    state_means = np.array([[0, 0], [6, 0], [0, 6]])
    paths = [np.repeat([0, 1, 2], rng.poisson([8, 25, 15]) + 1) for _ in range(12)]
    examples = [state_means[path] + rng.normal(size=(len(path), 2)) for path in paths]

    model = fit_hmm(examples, n_states=3)

    np.testing.assert_allclose([state.means[0] for state in model.states], state_means, atol=0.3)
    mean_durations = 1 / (1 - model.self_loop_probabilities)
    np.testing.assert_allclose(mean_durations, [9, 26, 16], rtol=0.25)
    np.testing.assert_array_equal(model.align(examples[0]), paths[0])


def test_fit_hmm_rejects_example_with_fewer_frames_than_states():
    with pytest.raises(WorkbenchError, match=r"n_states must be .* 2 frames, got 3"):
        fit_hmm([np.zeros((9, 1)), np.zeros((2, 1))], n_states=3)
