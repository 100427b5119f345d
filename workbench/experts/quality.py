"""No-reference quality measures: they need no clean copy, lead-in or claimed identity.

Each is a pipeline whose back end returns the same value for every client. Higher is better.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from workbench.corpora.sample import Sample
from workbench.experts.back_ends.base import BackEnd, fitted_field
from workbench.experts.base import Examples
from workbench.experts.face_crops import crop_faces_robust
from workbench.experts.speech import MultiStreamFeatures, SpeechFeatures
from workbench.models.gmm import Gmm, fit_gmm, mean_log_likelihoods
from workbench.utils.arrays import l2_normalise, select_evenly_spaced_indices
from workbench.utils.parallel import parallel_map

_NO_DETECTION_CONFIDENCE = -0.15  # of a frame in which the detector has no response at all
_FRAMES_PER_SYLLABLE = 9
_MAX_TRAINING_FRAMES = 20_000
_FRAMES_PER_MIXTURE = 50
_MAX_MIXTURES = 32


def _pool_frames(examples: Examples) -> np.ndarray:
    return np.vstack(list(chain(*examples.values())))


@dataclass(frozen=True)
class Voicing:
    """The standard deviation of periodicity at the syllable rate, which noise reduces."""

    senses = ("audio",)

    def __call__(self, sample: Sample) -> float:
        periodicity = SpeechFeatures("macv", vad_threshold=0)(sample).max(axis=1)
        moving_sums = np.convolve(periodicity, np.ones(_FRAMES_PER_SYLLABLE), "valid")
        return float(moving_sums.std()) / _FRAMES_PER_SYLLABLE


@dataclass(frozen=True)
class Harmonicity:
    """The 80th percentile over frames of a harmonic comb's log strength above the noise floor."""

    senses = ("audio",)

    def __call__(self, sample: Sample) -> float:
        log_comb_strength = MultiStreamFeatures()(sample)[0][:, -1]
        return float(np.quantile(log_comb_strength, 0.8))


@dataclass(frozen=True)
class FaceConfidence:
    """The detector's mean confidence: above 0 for a detected face, about 0.8 for a clear one."""

    senses = ("image",)

    def __call__(self, sample: Sample) -> float:
        confidences = crop_faces_robust(sample, forced=True).confidence
        return float(np.maximum(confidences, _NO_DETECTION_CONFIDENCE).mean())


class QualityBackEnd(BackEnd):
    """A back end with one output per probe, and no models of subjects."""

    requires_background = False

    def fit_subject(self, subject_examples: list[Any]) -> tuple[()]:
        return ()

    def with_models(self, models: Sequence[Any]) -> Self:
        return self


@dataclass(frozen=True)
class PassThroughBackEnd(QualityBackEnd):
    """A back end that returns the front end's scalar output unchanged."""

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        return np.vstack(probes)


@dataclass(frozen=True)
class PooledGmmBackEnd(QualityBackEnd):
    """The mean log likelihood under one GMM of all enrolment frames: λ_noise of Eq. 24."""

    n_mixtures: int = 1
    model: Gmm = fitted_field()

    def fit_background(self, examples: Examples) -> Self:
        return replace(self, model=fit_gmm(_pool_frames(examples), n_mixtures=self.n_mixtures))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        return mean_log_likelihoods([self.model], probes)


@dataclass(frozen=True)
class SpeechLikenessBackEnd(QualityBackEnd):
    """The log likelihood ratio of a GMM of all enrolment speech to a Gaussian fitted to the probe.

    The likelihood alone is unsuitable: noise moves frames towards the mean, where it is highest.
    The score is the arcsinh of the ratio per frame, so that a pure tone is not an outlier.
    """

    model: Gmm = fitted_field()

    def fit_background(self, examples: Examples) -> Self:
        frames = _pool_frames(examples)
        frames = frames[select_evenly_spaced_indices(len(frames), _MAX_TRAINING_FRAMES)]
        mixture_count = int(np.clip(len(frames) // _FRAMES_PER_MIXTURE, 1, _MAX_MIXTURES))
        return replace(self, model=fit_gmm(frames, n_mixtures=mixture_count))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        def score_probe(frames: np.ndarray) -> list[float]:
            variances = frames.var(axis=0) + 1e-10
            gaussian_log_likelihood = -0.5 * np.log(2 * math.pi * math.e * variances).sum()
            log_ratio = self.model.compute_log_likelihoods(frames).mean() - gaussian_log_likelihood
            return [float(np.arcsinh(log_ratio))]

        return np.array(parallel_map(score_probe, probes))


@dataclass(frozen=True)
class FaceLikenessBackEnd(QualityBackEnd):
    """The cosine similarity between a probe's vector and the mean over enrolled subjects."""

    average: np.ndarray = fitted_field()

    def prepare(self, features: Any, sample: Sample) -> np.ndarray:
        return features

    def fit_background(self, examples: Examples) -> Self:
        subject_means = [np.mean(vectors, axis=0) for vectors in examples.values()]
        return replace(self, average=l2_normalise(np.mean(subject_means, axis=0)))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([[l2_normalise(vector) @ self.average] for vector in probes])
