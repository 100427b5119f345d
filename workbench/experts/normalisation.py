"""Score normalisation of a pipeline, relative to the same probe's scores for other subjects.

Those subjects are the other clients or, with a background set, the background cohort.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from workbench.errors import WorkbenchError
from workbench.models.cohorts import (
    MIN_MODEL_DISTANCE,
    compute_model_distances,
    opinions,
    select_cohort,
    select_cohorts,
    t_norm,
)

# Returns the (people, people) scores of each subject's enrolment data against each model. The
# argument is the approximate number of frames to use per subject, or None for all frames.
EnrolmentScorer = Callable[[int | None], np.ndarray]

ENROLMENT_PROBE_FRAMES = 1000  # per subject, to select cohorts from a background set
_STD_ESTIMATION_FRAMES = 200


class Normalisation(Protocol):
    """A transform of (probes, people) scores that is fitted to the enrolment data."""

    def fit(self, score_enrolment: EnrolmentScorer) -> Normalisation: ...

    def __call__(self, scores: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Cohorts:
    """Cohort normalisation: Sanderson & Paliwal, Eqs. 18-20.

    It subtracts the log of the mean likelihood of a cohort of close and far clients.

    Parameters
    ----------
    n_close, n_far : int
        The numbers of most similar and least similar clients that represent impostors.
    members : ndarray of shape (people, cohort), optional
        The indices of each client's cohort, set by `fit`.
    pool_size : int, optional
        The number of candidates for each half of the cohort: see `models.select_cohorts`.
    """

    n_close: int = 5
    n_far: int = 5
    members: np.ndarray | None = field(default=None, repr=False)
    pool_size: int | None = None

    def fit(self, score_enrolment: EnrolmentScorer) -> Cohorts:
        """Return a copy with each client's cohort.

        Parameters
        ----------
        score_enrolment : callable
            `BackEnd.score_enrolment`, with its `examples` bound.

        Returns
        -------
        Cohorts
        """
        members = select_cohorts(
            score_enrolment(None), n_close=self.n_close, n_far=self.n_far, pool_size=self.pool_size
        )
        return replace(self, members=members)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        assert self.members is not None
        return opinions(scores, self.members)


@dataclass(frozen=True, eq=False)
class BackgroundCohorts:
    """`Cohorts` whose members are background subjects, with the `distances` between those."""

    settings: Cohorts
    distances: np.ndarray = field(repr=False)

    @classmethod
    def fit(cls, settings: Cohorts, score_enrolment: EnrolmentScorer) -> BackgroundCohorts:
        return cls(settings, compute_model_distances(score_enrolment(ENROLMENT_PROBE_FRAMES)))

    def select_members(self, genuine_score: float, cohort_scores: np.ndarray) -> np.ndarray:
        """Return a subject's cohort, from the scores of their enrolment data under each model."""
        # The background recordings are not retained, so the distance is assumed to be symmetric.
        subject_distances = np.maximum(2 * (genuine_score - cohort_scores), MIN_MODEL_DISTANCE)
        members = select_cohort(
            np.argsort(subject_distances, kind="stable"),
            subject_distances=subject_distances,
            distances=self.distances,
            n_close=self.settings.n_close,
            n_far=self.settings.n_far,
            pool_size=self.settings.pool_size,
        )
        return np.array(members)


@dataclass(frozen=True)
class TNorm:
    """Test normalisation: each score's z-score among the probe's scores for all other clients.

    Parameters
    ----------
    prior_std : float, optional
        The prior standard deviation of those scores, which stabilises the estimate when there are
        few clients. By default it is estimated from the enrolment data.
    """

    prior_std: float | None = None

    def fit(self, score_enrolment: EnrolmentScorer) -> TNorm:
        """Return a copy with the prior standard deviation estimated, unless it is already set.

        Parameters
        ----------
        score_enrolment : callable
            `BackEnd.score_enrolment`, with its `examples` bound.

        Returns
        -------
        TNorm
        """
        if self.prior_std is not None:
            return self
        scores = score_enrolment(_STD_ESTIMATION_FRAMES)
        subject_count = len(scores)
        if subject_count < 2:
            raise WorkbenchError(
                f"T-norm requires at least 2 enrolled subjects, got {subject_count}"
            )
        impostor_scores = scores[~np.eye(subject_count, dtype=bool)]
        if subject_count > 2:
            prior_std = impostor_scores.std()
        else:
            # The two impostor scores of two subjects are almost equal, so use their RMS.
            prior_std = np.sqrt(np.square(impostor_scores).mean())
        return replace(self, prior_std=float(prior_std) + 1e-6)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return t_norm(scores, spread=self.prior_std or 0.0)


@dataclass(frozen=True)
class ScaleNorm(TNorm):
    """Division by the prior standard deviation only, so that uninformative scores stay small."""

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return scores / (self.prior_std or 1.0)


@dataclass(frozen=True)
class MeanNorm:
    """Subtraction of the probe's mean score over all clients, which preserves their ranking."""

    def fit(self, score_enrolment: EnrolmentScorer) -> MeanNorm:
        """Return this normalisation unchanged, since it has no parameters.

        Parameters
        ----------
        score_enrolment : callable
            Ignored.

        Returns
        -------
        MeanNorm
        """
        return self

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return scores - scores.mean(axis=1, keepdims=True)
