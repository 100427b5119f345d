"""Left-to-right hidden Markov models, whose paths start in the first state and end in the last.

Decoding accepts any (states, frames) log emissions: GMM likelihoods, or the union model's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.errors import WorkbenchError
from workbench.models._kernels.viterbi import find_best_path
from workbench.models.adaptation import fit_background
from workbench.models.gmm import Gmm, frame_log_likelihoods
from workbench.utils.array_checks import check_array, check_matrices


@dataclass(frozen=True, eq=False)
class Hmm:
    """A left-to-right hidden Markov model (HMM) of a phrase: Hazen et al., section 5.3.

    Parameters
    ----------
    states : tuple of Gmm
        Each state's emission model.
    self_loop_probabilities : ndarray of shape (states,)
        Each state's self-loop probability.
    """

    states: tuple[Gmm, ...]
    self_loop_probabilities: np.ndarray

    def align(self, frames: np.ndarray) -> np.ndarray:
        """Return each frame's state index on the Viterbi path.

        Parameters
        ----------
        frames : ndarray of shape (frames, dimensions)
            The feature vectors.

        Returns
        -------
        integer ndarray of shape (frames,)
        """
        _, path = viterbi(frame_log_likelihoods(self.states, frames), self.self_loop_probabilities)
        return path


def viterbi(emissions: np.ndarray, self_loop_probabilities: np.ndarray) -> tuple[float, np.ndarray]:
    """Find the most probable path from the first state to the last, by the Viterbi algorithm.

    The best score of state s at frame t is::

        δ(s, t) = emissions[s, t] + max(δ(s, t-1) + log a[s], δ(s-1, t-1) + log(1 - a[s-1]))

    where a is `self_loop_probabilities`.

    Parameters
    ----------
    emissions : ndarray of shape (states, frames)
        Log likelihoods, from GMMs or from the union model.
    self_loop_probabilities : ndarray of shape (states,)
        Each state's self-loop probability.

    Returns
    -------
    log_probability : float
    path : integer ndarray of shape (frames,)
        Each frame's state index.
    """
    emissions = check_array("emissions", emissions, ("states", "frames"), allow_empty=True)
    state_count, frame_count = emissions.shape
    self_loop_probabilities = check_array(
        "self_loop_probabilities", self_loop_probabilities, (state_count,), "float"
    )
    if frame_count < state_count:
        raise WorkbenchError(
            f"emissions must have at least one frame per state, got {frame_count} frames for "
            f"{state_count} states"
        )
    return find_best_path(np.ascontiguousarray(emissions, np.float32), self_loop_probabilities)


def group_frames_by_state(
    examples: Sequence[np.ndarray], paths: Sequence[np.ndarray], n_states: int
) -> list[np.ndarray]:
    """Return, for each state, the frames of all (frames, ...) `examples` that `paths` assign it."""
    frames = np.vstack(examples)
    frame_states = np.concatenate(paths)
    return [frames[frame_states == state] for state in range(n_states)]


def fit_hmm(
    examples: Sequence[np.ndarray], *, n_states: int, n_mixtures: int = 1, n_iterations: int = 4
) -> Hmm:
    """Fit an `Hmm` by Viterbi training, starting from a uniform segmentation.

    Parameters
    ----------
    examples : sequence of ndarrays of shape (frames, dimensions)
        Utterances of one phrase, each with at least one frame per state.
    n_states, n_mixtures : int
        The number of states, and of Gaussian components per state.
    n_iterations : int
        The number of iterations of alignment and re-estimation.

    Returns
    -------
    Hmm
    """
    examples = check_matrices("examples", examples, ("frames", "dimensions"))
    min_frame_count = min(map(len, examples), default=0)
    if not 1 <= n_states <= min_frame_count:
        raise WorkbenchError(
            f"n_states must be from 1 to the shortest example's {min_frame_count} frames, "
            f"got {n_states}"
        )

    def estimate_model(paths: list[np.ndarray]) -> Hmm:
        state_frames = group_frames_by_state(examples, paths, n_states)
        states = tuple(fit_background([frames], n_mixtures=n_mixtures) for frames in state_frames)
        frame_counts = np.array([len(frames) for frames in state_frames])
        self_loop_counts = frame_counts - len(examples)
        # Add-one smoothing keeps each probability strictly between 0 and 1.
        return Hmm(states, (self_loop_counts + 1) / (frame_counts + 2))

    uniform_paths = [np.arange(len(frames)) * n_states // len(frames) for frames in examples]
    model = estimate_model(uniform_paths)
    for _ in range(n_iterations):
        model = estimate_model([model.align(frames) for frames in examples])
    return model
