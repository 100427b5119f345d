"""Phonetic scoring with back-off to the text-independent GMM: Hazen et al., Eqs. 2 and 3."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import numpy as np

from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.experts.asr.phone_labels import label_frames, read_phones, recognise_phones
from workbench.experts.back_ends.base import BackEnd
from workbench.experts.back_ends.gmm import UbmBackEnd
from workbench.experts.base import Examples
from workbench.experts.speech import WidebandFeatures
from workbench.models.adaptation import adapt, fit_background
from workbench.models.gmm import Gmm, make_frame_scorer
from workbench.utils.parallel import parallel_map

_FRAMES_PER_MIXTURE = 50

# The text-independent GMM, the GMM of each phone, and the number of occurrences of each phone.
type _SubjectModel = tuple[Gmm, dict[str, Gmm], dict[str, int]]


def interpolation_factor(counts: np.ndarray, *, k: float = 5) -> np.ndarray:
    """Compute λ of Eq. 3 from the number of occurrences of a phone in the enrolment data."""
    return counts / (counts + k)


def interpolate(by_phone: np.ndarray, overall: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Compute one term of Eq. 2 from its two log likelihood ratios and the `factor` λ."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log(factor) + by_phone, np.log1p(-factor) + overall)


def _subtract_background(log_likelihoods: np.ndarray) -> np.ndarray:
    """Return log likelihood ratios, given that the first row is the background model's."""
    return log_likelihoods[1:] - log_likelihoods[0]


@dataclass(frozen=True, eq=False)
class PhoneLabelledFrames:
    """Feature `frames` (frames, dimensions), their phone `labels`, and the `phone_sequence`."""

    frames: np.ndarray
    labels: np.ndarray
    phone_sequence: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PhoneModels:
    """The models of one phone u: p(x | u), and each subject's p(x | u, S) and λ."""

    background: Gmm
    models: tuple[Gmm, ...]
    factors: np.ndarray


@dataclass(frozen=True)
class PhoneFeatures:
    """Cepstra with phone labels, from the corpus where available and otherwise the recogniser."""

    cepstra: WidebandFeatures
    use_corpus_labels: bool = True
    senses = ("audio",)

    def __call__(self, sample: Sample) -> PhoneLabelledFrames:
        features, has_signal = self.cepstra.all_frames(sample)
        if self.use_corpus_labels and sample.phones_path:
            segments = read_phones(sample.phones_path)
        else:
            segments = recognise_phones(sample.only("audio"))
        labels = label_frames(segments, len(features))
        phone_sequence = tuple(segment.phone for segment in segments)
        return PhoneLabelledFrames(features[has_signal], labels[has_signal], phone_sequence)


def _concatenate_utterances(utterances: Sequence[PhoneLabelledFrames]) -> PhoneLabelledFrames:
    return PhoneLabelledFrames(
        frames=np.vstack([utterance.frames for utterance in utterances]),
        labels=np.concatenate([utterance.labels for utterance in utterances]),
        phone_sequence=tuple(chain(*(utterance.phone_sequence for utterance in utterances))),
    )


@dataclass(frozen=True)
class PhoneticBackEnd(BackEnd):
    """The text-independent GMM-UBM `overall`, plus one per phone with 0.5 s of enrolment speech."""

    k: float = 5.0
    mixtures_per_phone: int = 8
    overall: UbmBackEnd = field(default_factory=UbmBackEnd)
    by_phone: dict[str, PhoneModels] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        if not self.k > 0:
            raise WorkbenchError(f"k must be positive, got {self.k}")

    def prepare(self, features: PhoneLabelledFrames, sample: Sample) -> PhoneLabelledFrames:
        return features

    def fit_background(self, examples: Examples) -> Self:
        enrolments = list(map(_concatenate_utterances, examples.values()))

        def fit_phone(phone: str) -> PhoneModels | None:
            """Fit the background model of `phone`, or return None if it has too few frames."""
            frames = [enrolment.frames[enrolment.labels == phone] for enrolment in enrolments]
            frame_count = sum(map(len, frames))
            mixture_count = min(self.mixtures_per_phone, frame_count // _FRAMES_PER_MIXTURE)
            if not mixture_count:
                return None
            return PhoneModels(fit_background(frames, n_mixtures=mixture_count), (), np.empty(0))

        phones = sorted({phone for enrolment in enrolments for phone in enrolment.phone_sequence})
        models_by_phone = {
            phone: models
            for phone, models in zip(phones, parallel_map(fit_phone, phones), strict=True)
            if models is not None
        }
        frame_examples = {
            subject: [enrolment.frames]
            for subject, enrolment in zip(examples, enrolments, strict=True)
        }
        overall = self.overall.fit_background(frame_examples)
        return replace(self, overall=overall, by_phone=models_by_phone)

    def fit_subject(self, subject_examples: list[PhoneLabelledFrames]) -> _SubjectModel:
        enrolment = _concatenate_utterances(subject_examples)
        gmms_by_phone = {}
        for phone, phone_models in self.by_phone.items():
            frames = enrolment.frames[enrolment.labels == phone]
            gmm = phone_models.background
            if len(frames):
                gmm = adapt(gmm, frames, relevance=self.overall.relevance)
            gmms_by_phone[phone] = gmm
        overall_gmm = self.overall.fit_subject([enrolment.frames])
        return overall_gmm, gmms_by_phone, dict(Counter(enrolment.phone_sequence))

    def with_models(self, models: Sequence[_SubjectModel]) -> Self:
        overall_gmms, phone_gmms, phone_counts = zip(*models, strict=True)
        models_by_phone = {}
        for phone, phone_models in self.by_phone.items():
            occurrence_counts = np.array([counts.get(phone, 0) for counts in phone_counts])
            models_by_phone[phone] = PhoneModels(
                background=phone_models.background,
                models=tuple(gmms[phone] for gmms in phone_gmms),
                factors=interpolation_factor(occurrence_counts, k=self.k),
            )
        overall = self.overall.with_models(overall_gmms)
        return replace(self, overall=overall, by_phone=models_by_phone)

    def score(self, probes: Sequence[PhoneLabelledFrames]) -> np.ndarray:
        overall_scorer = make_frame_scorer(self.overall.models)
        phone_scorers = {
            phone: make_frame_scorer([phone_models.background, *phone_models.models])
            for phone, phone_models in self.by_phone.items()
        }

        def score_probe(probe: PhoneLabelledFrames) -> np.ndarray:
            """Compute Eq. 2 per frame. A frame without a label or a phone model has λ = 0."""
            log_ratios = _subtract_background(overall_scorer(probe.frames))
            for phone in phone_scorers.keys() & set(probe.labels):
                is_phone = probe.labels == phone
                phone_ratios = _subtract_background(phone_scorers[phone](probe.frames[is_phone]))
                factors = self.by_phone[phone].factors[:, None]
                log_ratios[:, is_phone] = interpolate(
                    phone_ratios, log_ratios[:, is_phone], factors
                )
            return log_ratios.mean(1, dtype=np.float64)

        return np.array(parallel_map(score_probe, probes))

    def _is_backed_off(self, probe: PhoneLabelledFrames) -> bool:
        """Return whether no frame has a phone model, so that the score equals that of Eq. 1."""
        return self.by_phone.keys().isdisjoint(probe.labels)

    @property
    def qualities(self) -> dict[str, Callable[[PhoneLabelledFrames], float]]:
        return {"backed_off": self._is_backed_off}
