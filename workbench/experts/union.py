"""Speech and face back ends that use the posterior union model of Hazen et al., section 5."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from workbench.corpora.conditions.condition import CLEAN, Condition
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.experts.back_ends.base import (
    BackEnd,
    SeparateBackEnds,
    check_dimensions,
    check_multiple_subjects,
    fitted_field,
)
from workbench.experts.base import Examples
from workbench.models.cosine import within_whitener
from workbench.models.gmm import Gmm
from workbench.models.hmm import Hmm, fit_hmm
from workbench.models.union import log_posteriors, split_into_streams
from workbench.models.union_speakers import (
    Choices,
    SpeakerModels,
    adapt_speaker_models,
    fit_background_models,
)
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.parallel import parallel_map

# Section 5.3: no corruption, then low-pass white noise from 20 dB SNR down to 4 dB.
LEVELS = (CLEAN, *(Condition("low-pass", snr_db, stage="train") for snr_db in range(20, 3, -2)))
SINGLE_SUBJECT = "subject"  # the name in the models that `fit_subject` returns
_MAX_COMPETITORS = 20
_WHITENING_STRENGTH = 3.0
_VARIANCE_INFLATION = 8.0  # augmented images of one session underestimate a face's variance


class PhraseFeatures(NamedTuple):
    """An utterance's `phrase`, without case or punctuation, and its features.

    `frames_by_level` is (1 + levels, frames, dimensions), starting with the utterance as recorded.
    """

    phrase: str
    frames_by_level: np.ndarray


def _get_features_by_subject(examples: Examples) -> Examples:
    return {
        subject: [utterance.frames_by_level for utterance in utterances]
        for subject, utterances in examples.items()
    }


@dataclass(frozen=True)
class UnionBackEnd(BackEnd):
    """Adapted models of feature streams, with the best number of streams per frame: Eqs. 4-7.

    This is the posterior union model of Hazen et al. or, with `AlignedCopies`, their universal
    compensation. A stream is two adjacent dimensions, or one if the number of dimensions is odd.

    Parameters
    ----------
    use_union : bool
        If False, all streams are always used, which is the paper's baseline.
    pooled : bool
        Whether to train one model on all corruption levels, instead of one per level.
    n_mixtures : int
        The number of Gaussians in a text-independent model.
    relevance : float
        The MAP relevance factor: the frame count at which a mean moves halfway from the background
        model's to the subject's.
    use_hmms : bool
        Whether to train per-subject HMMs of each phrase that at least two subjects have repeated.
    n_examples : int
        The minimum number of repetitions of a phrase for a subject to get an HMM.
    frames_per_state, mixtures_per_state : int
        The size of the HMMs.
    gmms, phrases
        The GMMs of all subjects, and the HMMs by phrase, set by `fit`.
    aligners : dict of str to Hmm
        The HMM that assigns the enrolment frames of each phrase to states, set by `fit_background`.
    """

    use_union: bool = True
    pooled: bool = False
    n_mixtures: int = 32
    relevance: float = 16.0
    use_hmms: bool = True
    n_examples: int = 4
    frames_per_state: int = 5
    mixtures_per_state: int = 1
    gmms: SpeakerModels = fitted_field()
    phrases: dict[str, SpeakerModels] = field(default_factory=dict, repr=False, hash=False)
    aligners: dict[str, Hmm] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        if self.frames_per_state < 1:
            raise WorkbenchError(
                f"frames_per_state must be at least 1, got {self.frames_per_state}"
            )

    def prepare(self, features: Any, sample: Sample) -> PhraseFeatures:
        if getattr(features, "ndim", 2) != 3:
            # Without `AlignedCopies`, the utterance as recorded is the only corruption level.
            frames = super().prepare(features, sample)
            features = np.broadcast_to(frames, (2, *frames.shape))
        phrase = "".join(filter(str.isalnum, sample.text.casefold()))
        return PhraseFeatures(phrase, features)

    def fit_background(self, examples: Examples) -> Self:
        check_multiple_subjects(examples, "a background model")
        features_by_subject = _get_features_by_subject(examples)
        check_dimensions(chain(*features_by_subject.values()))
        aligners = {}
        models_by_phrase = {}
        for phrase, phrase_examples in self._group_repeated_phrases(examples).items():
            if self.use_hmms and len(phrase_examples) >= 2:
                aligners[phrase] = self._fit_aligner(phrase_examples)
                models_by_phrase[phrase] = fit_background_models(
                    phrase_examples,
                    hmm=aligners[phrase],
                    pooled=self.pooled,
                    n_mixtures=self.mixtures_per_state,
                )
        gmms = fit_background_models(
            features_by_subject, pooled=self.pooled, n_mixtures=self.n_mixtures
        )
        return replace(self, gmms=gmms, phrases=models_by_phrase, aligners=aligners)

    def _adapt_models(self, examples: Examples) -> Self:
        """Return a copy of the result of `fit_background` with the models of `examples`."""
        adapt_models = partial(adapt_speaker_models, pooled=self.pooled, relevance=self.relevance)
        models_by_phrase = {}
        for phrase, phrase_examples in self._group_repeated_phrases(examples).items():
            if phrase in self.phrases:
                models_by_phrase[phrase] = adapt_models(
                    self.phrases[phrase], phrase_examples, hmm=self.aligners[phrase]
                )
        gmms = adapt_models(self.gmms, _get_features_by_subject(examples))
        return replace(self, gmms=gmms, phrases=models_by_phrase, aligners={})

    def fit(self, examples: Examples) -> Self:
        return self.fit_background(examples)._adapt_models(examples)

    def fit_subject(self, subject_examples: list[PhraseFeatures]) -> Self:
        # The posterior's denominator then has only this subject and the background model.
        return self._adapt_models({SINGLE_SUBJECT: subject_examples})

    def with_models(self, models: Sequence[BackEnd]) -> BackEnd:
        return SeparateBackEnds(tuple(models))

    def _group_repeated_phrases(self, examples: Examples) -> dict[str, Examples]:
        """Return the features of each phrase, for the subjects who repeat it `n_examples` times."""
        examples_by_phrase: dict[str, Examples] = defaultdict(lambda: defaultdict(list))
        for subject, utterances in examples.items():
            for phrase, frames_by_level in utterances:
                # An utterance with fewer frames than the HMM has states cannot be aligned.
                aligner = self.aligners.get(phrase)
                if not aligner or frames_by_level.shape[1] >= len(aligner.states):
                    examples_by_phrase[phrase][subject].append(frames_by_level)
        repeated_phrases = {}
        for phrase, phrase_examples in examples_by_phrase.items():
            eligible_examples = {
                subject: repetitions
                for subject, repetitions in phrase_examples.items()
                if len(repetitions) >= self.n_examples
            }
            if phrase and eligible_examples:
                repeated_phrases[phrase] = eligible_examples
        return repeated_phrases

    def _fit_aligner(self, examples: Examples) -> Hmm:
        recordings = [frames_by_level[0] for frames_by_level in chain(*examples.values())]
        lengths = [len(frames) for frames in recordings]
        state_count = int(np.clip(np.median(lengths) // self.frames_per_state, 1, min(lengths)))
        return fit_hmm(recordings, n_states=state_count, n_mixtures=self.mixtures_per_state)

    def _select_models(self, probe: PhraseFeatures) -> SpeakerModels:
        """Return the HMMs of the probe's phrase if it has a frame per state, or else the GMMs."""
        models = self.phrases.get(probe.phrase, self.gmms)
        frame_count = probe.frames_by_level.shape[1]
        return models if frame_count >= len(models.self_loop_probabilities) else self.gmms

    def score(self, probes: Sequence[PhraseFeatures]) -> np.ndarray:
        subjects = self.gmms.people
        required_models = {self.gmms, *map(self._select_models, probes)}
        scorers = {
            models: models.make_scorer(use_union=self.use_union) for models in required_models
        }

        def score_probe(probe: PhraseFeatures) -> list[float]:
            models = self._select_models(probe)
            frames = np.array(probe.frames_by_level[0])
            scores = dict(zip(models.people, scorers[models](frames), strict=True))
            if len(scores) < len(subjects):  # subjects without an HMM fall back to their GMM
                gmm_scores = dict(zip(subjects, scorers[self.gmms](frames), strict=True))
                scores = gmm_scores | scores
            return [scores[subject] for subject in subjects]

        return np.array(parallel_map(score_probe, probes))

    def _make_enrolment_probe(
        self, subject_examples: list[PhraseFeatures], max_frames: int | None
    ) -> PhraseFeatures:
        return subject_examples[0]

    def _get_hmm_fraction(self, probe: PhraseFeatures) -> float:
        """Return the fraction of clients for whom an HMM scores `probe`."""
        models = self._select_models(probe)
        return 0.0 if models is self.gmms else len(models.people) / len(self.gmms.people)

    @property
    def qualities(self) -> dict[str, Callable[[PhraseFeatures], float]]:
        return {"hmm": self._get_hmm_fraction}

    def choices(self, probe: PhraseFeatures, person: str) -> Choices:
        """Decode prepared features with a client's model, for `EnrolledPipeline.choices`.

        Parameters
        ----------
        probe : object
            The result of `prepare`.
        person : str
            A client.

        Returns
        -------
        Choices
        """
        models = self._select_models(probe)
        if person not in models.people:
            models = self.gmms
        return models.compute_choices(person, np.array(probe.frames_by_level[0]))


def _make_spherical_gaussian(mean: np.ndarray, variance: float) -> Gmm:
    return Gmm(np.ones(1), mean[None], np.full((1, len(mean)), _VARIANCE_INFLATION * variance))


@dataclass(frozen=True)
class ComponentUnionBackEnd(BackEnd):
    """The union model with face components as its streams, as the paper's conclusion proposes.

    Features are (components, dimensions), and each component is whitened separately. `models` holds
    one Gaussian per subject, then those of `competitor_count` background subjects, then the
    background Gaussian. Without competitors, a single subject's posterior would always be near 1.
    """

    use_union: bool = True
    whiteners: np.ndarray = fitted_field()
    models: tuple[Gmm, ...] = fitted_field(())
    within_variance: float = fitted_field()
    competitor_count: int = fitted_field(0)

    def _whiten_components(self, features: np.ndarray) -> np.ndarray:
        """Whiten (n, components, dimensions), and flatten it to (n, components x dimensions)."""
        return np.hstack(features.swapaxes(0, 1) @ self.whiteners)

    def _fit_shared_parameters(self, examples: Examples) -> Self:
        """Return a copy with the whiteners and the background Gaussian."""
        features_by_subject = list(map(np.array, examples.values()))
        features_by_component = zip(
            *(features.swapaxes(0, 1) for features in features_by_subject), strict=True
        )
        whiteners = [
            within_whitener(component_features, strength=_WHITENING_STRENGTH)
            for component_features in features_by_component
        ]
        back_end = replace(self, whiteners=np.array(whiteners))
        vectors_by_subject = list(map(back_end._whiten_components, features_by_subject))
        means = np.array([vectors.mean(axis=0) for vectors in vectors_by_subject])
        within_variance = np.mean([vectors.var(axis=0) for vectors in vectors_by_subject]) + 1e-9
        total_variance = within_variance + means.var(axis=0).mean()
        background = _make_spherical_gaussian(means.mean(axis=0), total_variance)
        return replace(back_end, models=(background,), within_variance=float(within_variance))

    def _add_subjects(self, examples: Iterable[list[np.ndarray]]) -> Self:
        """Return a copy with a Gaussian of each subject before the existing `models`."""
        means = [self._whiten_components(np.array(items)).mean(axis=0) for items in examples]
        models = [_make_spherical_gaussian(mean, self.within_variance) for mean in means]
        return replace(self, models=(*models, *self.models))

    def fit(self, examples: Examples) -> Self:
        return self._fit_shared_parameters(examples)._add_subjects(examples.values())

    def fit_background(self, examples: Examples) -> Self:
        all_examples = list(examples.values())
        indices = select_evenly_spaced_indices(len(all_examples), _MAX_COMPETITORS)
        back_end = self._fit_shared_parameters(examples)
        back_end = back_end._add_subjects(all_examples[index] for index in indices)
        return replace(back_end, competitor_count=len(indices))

    def fit_subject(self, subject_examples: list[np.ndarray]) -> Self:
        return self._add_subjects([subject_examples])

    def with_models(self, models: Sequence[BackEnd]) -> BackEnd:
        return SeparateBackEnds(tuple(models))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        stream_models = split_into_streams(self.models, width=self.whiteners.shape[-1])
        subject_count = len(self.models) - self.competitor_count - 1

        def score_probe(features: np.ndarray) -> np.ndarray:
            log_likelihoods = stream_models.compute_log_likelihoods(
                self._whiten_components(features[None])
            )
            scores_by_order = log_posteriors(log_likelihoods)[:subject_count, :, 0]
            return scores_by_order.max(axis=1) if self.use_union else scores_by_order[:, -1]

        return np.array(parallel_map(score_probe, probes))
