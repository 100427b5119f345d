"""The Viterbi recursion for left-to-right HMMs."""

import numpy as np

from workbench.utils.jit import njit


@njit(nogil=True)
def find_best_path(
    log_emissions: np.ndarray, self_loop_probabilities: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the log probability and the states of the best path from first state to last."""
    state_count, frame_count = log_emissions.shape
    log_self_loop = np.log(self_loop_probabilities)
    log_advance = np.log(1 - self_loop_probabilities)
    has_advanced = np.zeros((frame_count, state_count), np.bool_)
    path_scores = np.full(state_count, -np.inf)
    path_scores[0] = log_emissions[0, 0]
    for t in range(1, frame_count):
        # In descending order, path_scores[state - 1] still holds the previous frame's score.
        for state in range(state_count - 1, -1, -1):
            self_loop_score = path_scores[state] + log_self_loop[state]
            advance_score = path_scores[state - 1] + log_advance[state - 1] if state else -np.inf
            has_advanced[t, state] = advance_score > self_loop_score
            path_scores[state] = max(self_loop_score, advance_score) + log_emissions[state, t]

    path = np.full(frame_count, state_count - 1)
    for t in range(frame_count - 1, 0, -1):
        path[t - 1] = path[t] - has_advanced[t, path[t]]
    return path_scores[-1], path
