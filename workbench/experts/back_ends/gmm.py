"""Gaussian mixture back ends: independent GMMs, and GMMs adapted from a background model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import numpy as np

from workbench.experts.back_ends.base import (
    BackEnd,
    check_dimensions,
    check_multiple_subjects,
    fitted_field,
    stack_features,
)
from workbench.experts.base import Examples
from workbench.models.adaptation import adapt, fit_background, mean_log_ratios
from workbench.models.gmm import Gmm, fit_gmm, mean_log_likelihoods


@dataclass(frozen=True)
class GmmBackEnd(BackEnd):
    """One GMM per subject, scored by the mean log likelihood: Sanderson & Paliwal, Eqs. 14-17.

    Parameters
    ----------
    n_mixtures : int
        The maximum number of Gaussians per model.
    frames_per_mixture : int
        A subject's model has at most one Gaussian per this many enrolment frames.
    variance_floor : tuple of float, optional
        The minimum variance in each dimension. The default is the front end's, or else `fit_gmm`'s.
    seed : int
        The random seed of k-means.
    models : tuple of Gmm
        One model per subject, set by `fit`.
    """

    n_mixtures: int = 16
    frames_per_mixture: int = 10
    variance_floor: tuple[float, ...] | None = field(default=None, repr=False)
    seed: int = 0
    models: tuple[Gmm, ...] = fitted_field(())

    def with_variance_floor_of(self, front_end: object) -> Self:
        """Return a copy with the variance floor of `front_end`, if that defines one.

        Parameters
        ----------
        front_end : callable
            A fitted front end.

        Returns
        -------
        GmmBackEnd
        """
        variance_floor = getattr(front_end, "variance_floor", self.variance_floor)
        return replace(self, variance_floor=variance_floor)

    def fit_subject(self, subject_examples: list[np.ndarray]) -> Gmm:
        frames = stack_features(subject_examples)
        mixture_count = int(np.clip(len(frames) // self.frames_per_mixture, 1, self.n_mixtures))
        variance_floor = None if self.variance_floor is None else np.array(self.variance_floor)
        return fit_gmm(
            frames, n_mixtures=mixture_count, variance_floor=variance_floor, seed=self.seed
        )

    def with_models(self, models: Sequence[Gmm]) -> Self:
        check_dimensions(model.means for model in models)
        return replace(self, models=tuple(models))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        return mean_log_likelihoods(self.models, probes)


def fit_ubm(examples: Examples, n_mixtures: int, seed: int = 0) -> Gmm:
    """Fit a universal background model to the frames of all subjects."""
    check_multiple_subjects(examples, "a background model")
    check_dimensions(chain(*examples.values()))
    frames_by_subject = list(map(np.vstack, examples.values()))
    return fit_background(frames_by_subject, n_mixtures=n_mixtures, seed=seed)


@dataclass(frozen=True)
class UbmBackEnd(BackEnd):
    """A GMM of all background subjects, MAP-adapted to each client: Hazen et al., Eq. 1.

    Parameters
    ----------
    n_mixtures : int
        The number of Gaussians per model.
    relevance : float
        The MAP relevance factor: the frame count at which a mean moves halfway from the background
        model's to the subject's.
    seed : int
        The random seed of k-means.
    models : tuple of Gmm
        The background model followed by one model per subject, set by `fit`.
    """

    n_mixtures: int = 64
    relevance: float = 8.0
    seed: int = 0
    models: tuple[Gmm, ...] = fitted_field(())

    def fit_background(self, examples: Examples) -> Self:
        return replace(self, models=(fit_ubm(examples, self.n_mixtures, self.seed),))

    def fit_subject(self, subject_examples: list[np.ndarray]) -> Gmm:
        return adapt(self.models[0], stack_features(subject_examples), relevance=self.relevance)

    def with_models(self, models: Sequence[Gmm]) -> Self:
        return replace(self, models=(self.models[0], *models))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        return mean_log_ratios(self.models[0], self.models[1:], probes)
