"""Speaker models at several corruption levels, and their scores: Hazen et al., section 5.

An *example* is one utterance of shape (1 + levels, frames, dimensions): the original recording,
then one noisy copy per level. The copies are frame-aligned, so they share one state path.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from workbench.models import union
from workbench.models.adaptation import adapt, fit_background
from workbench.models.gmm import Gmm, make_frame_scorer
from workbench.models.hmm import Hmm, group_frames_by_state, viterbi
from workbench.utils.parallel import parallel_map

_BLOCK_FRAMES = 64


@dataclass(frozen=True, eq=False)
class Choices:
    """The state, corruption level and order that one speaker's model selects for each frame.

    Parameters
    ----------
    states, levels : integer ndarray of shape (frames,)
        The indices of the HMM state and of the corruption level.
    orders : integer ndarray of shape (frames,)
        The order M: the number of streams used.
    trust : ndarray of shape (frames, streams)
        The result of `union.stream_trust`.
    """

    states: np.ndarray
    levels: np.ndarray
    orders: np.ndarray
    trust: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class SpeakerModels:
    """Left-to-right HMMs of one phrase, or text-independent GMMs if there is a single state.

    `gmms` is ordered by speaker (the background model, then `people`), then state, then level.
    `self_loop_probabilities` holds each state's self-loop probability.
    """

    people: tuple[str, ...]
    self_loop_probabilities: np.ndarray
    n_levels: int
    gmms: tuple[Gmm, ...]

    @property
    def stream_width(self) -> int:
        """The dimensions per stream: 2, or 1 if the number of dimensions is odd."""
        dimension_count = self.gmms[0].means.shape[1]
        return 1 if dimension_count % 2 else 2

    @cached_property
    def _gmm_scorer(self) -> Callable[[np.ndarray], np.ndarray]:
        return make_frame_scorer(self.gmms)

    @cached_property
    def _stream_gmms(self) -> union.StreamGmms:
        return union.split_into_streams(self.gmms, width=self.stream_width)

    def make_scorer(self, *, use_union: bool) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from frames to one score per speaker in `people`.

        A score is the speaker's Viterbi log probability minus the background's, per frame.
        """
        compute_emissions = self._make_emission_function(use_union)

        def score_utterance(frames: np.ndarray) -> np.ndarray:
            speaker_emissions = compute_emissions(frames).reshape(
                -1, len(self.self_loop_probabilities), len(frames)
            )
            totals = np.array(
                [
                    viterbi(emissions, self.self_loop_probabilities)[0]
                    for emissions in speaker_emissions
                ]
            )
            return (totals[1:] - totals[0]) / len(frames)

        return score_utterance

    def _make_emission_function(self, use_union: bool) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from frames to log emissions of shape (speakers x states, frames)."""
        if not use_union and self.n_levels == 1:
            return self._gmm_scorer
        stream_gmms = self._stream_gmms
        # The last order alone is the full GMM likelihood.
        order_slice = slice(None) if use_union else slice(-1, None)

        def score_block(frames: np.ndarray) -> np.ndarray:
            log_likelihoods = stream_gmms.compute_log_likelihoods(frames)[:, order_slice]
            return union.compensated(log_likelihoods, n_levels=self.n_levels)

        return lambda frames: np.hstack(parallel_map(score_block, _split_into_blocks(frames)))

    def compute_choices(self, person: str, frames: np.ndarray) -> Choices:
        """Return `person`'s Viterbi path, and the most probable level and order along it."""
        stream_gmms = self._stream_gmms
        gmms_per_speaker = len(self.self_loop_probabilities) * self.n_levels
        first_gmm = gmms_per_speaker * (1 + self.people.index(person))
        speaker_slice = slice(first_gmm, first_gmm + gmms_per_speaker)

        def compute_block_posteriors(block: np.ndarray) -> np.ndarray:
            return union.log_posteriors(stream_gmms.compute_log_likelihoods(block))[
                speaker_slice
            ].copy()

        # The shapes are (states x levels, orders, frames) and (states, levels, frames).
        posteriors = np.dstack(parallel_map(compute_block_posteriors, _split_into_blocks(frames)))
        best_posteriors = posteriors.max(axis=1).reshape(-1, self.n_levels, len(frames))
        t = np.arange(len(frames))
        _, states = viterbi(
            np.logaddexp.reduce(best_posteriors, axis=1), self.self_loop_probabilities
        )
        levels = best_posteriors[states, :, t].argmax(axis=1)
        gmm_indices = states * self.n_levels + levels
        orders = 1 + posteriors[gmm_indices, :, t].argmax(axis=1)

        speaker_gmms = self.gmms[speaker_slice]
        trust = np.empty((len(frames), posteriors.shape[1]))
        for index in np.unique(gmm_indices):
            mask = gmm_indices == index
            trust[mask] = union.stream_trust(
                speaker_gmms[index], frames[mask], orders[mask], width=self.stream_width
            )
        return Choices(states=states, levels=levels, orders=orders, trust=trust)


def _split_into_blocks(frames: np.ndarray) -> list[np.ndarray]:
    return np.split(frames, range(_BLOCK_FRAMES, len(frames), _BLOCK_FRAMES))


def _group_training_frames(
    examples: Sequence[np.ndarray], hmm: Hmm | None, pooled: bool
) -> list[np.ndarray]:
    """Return one speaker's frames for each state and level, or for each state if `pooled`."""
    if hmm:
        state_count = len(hmm.states)
        paths = [hmm.align(example[0]) for example in examples]
    else:
        state_count = 1
        paths = [np.zeros(example.shape[1], int) for example in examples]
    frame_major_examples = [example[1:].swapaxes(0, 1) for example in examples]

    groups = []
    for state_frames in group_frames_by_state(frame_major_examples, paths, state_count):
        level_frames = state_frames.swapaxes(0, 1)
        if pooled:
            groups.append(np.concatenate(level_frames))
        else:
            groups.extend(level_frames)
    return groups


def fit_background_models(
    examples: dict[str, list[np.ndarray]],
    *,
    hmm: Hmm | None = None,
    pooled: bool = False,
    n_mixtures: int,
) -> SpeakerModels:
    """Fit a background GMM for each level and state of `hmm`. The result has no speakers."""
    speaker_groups = [
        _group_training_frames(speaker_examples, hmm, pooled)
        for speaker_examples in examples.values()
    ]
    fit_group = partial(fit_background, n_mixtures=n_mixtures)
    backgrounds = parallel_map(fit_group, zip(*speaker_groups, strict=True))
    self_loop_probabilities = hmm.self_loop_probabilities if hmm else np.array([0.5])
    return SpeakerModels(
        people=(),
        self_loop_probabilities=self_loop_probabilities,
        n_levels=len(backgrounds) // len(self_loop_probabilities),
        gmms=tuple(backgrounds),
    )


def adapt_speaker_models(
    background: SpeakerModels,
    examples: dict[str, list[np.ndarray]],
    *,
    hmm: Hmm | None = None,
    pooled: bool = False,
    relevance: float,
) -> SpeakerModels:
    """Adapt each speaker's GMMs from `background`, which was fitted with `hmm` and `pooled`.

    The means' relevance factor is `relevance`. Variances need more frames, and use twice that.
    """
    if pooled:
        # The noisy copies repeat the same speech, so together they count as one utterance.
        first_example = next(iter(examples.values()))[0]
        relevance *= len(first_example) - 1
    adapted_gmms = []
    for speaker_examples in examples.values():
        groups = _group_training_frames(speaker_examples, hmm, pooled)
        adapted_gmms += [
            adapt(gmm, frames, relevance=relevance, variance_relevance=2 * relevance)
            for gmm, frames in zip(background.gmms, groups, strict=True)
        ]
    return replace(background, people=tuple(examples), gmms=(*background.gmms, *adapted_gmms))
