"""The trade-off between false acceptance (FA) and false rejection (FR).

A trial is accepted when ``score >= threshold``, so tied scores form one operating point.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError
from workbench.metrics.cost import DEFAULT_COST, Cost
from workbench.metrics.inputs import split_scores_by_class
from workbench.utils.type_checks import report_wrong_method_types, report_wrong_types

# As in `np.searchsorted`: "left" accepts a score equal to the threshold, and "right" rejects it.
type Side = Literal["left", "right"]


@report_wrong_method_types
@dataclass(frozen=True, eq=False, repr=False)
class DetCurve:
    """A detection error trade-off (DET) curve, as returned by `det_curve`.

    A trial is accepted when ``score >= threshold``. False acceptance (FA) is also called FMR, and
    false rejection (FR) FNMR. All rates are fractions.

    Parameters
    ----------
    genuine, impostor : ndarray of shape (trials,)
        The scores of each class, in ascending order.
    n_missing : int
        The number of trials without a score.
    """

    genuine: np.ndarray
    impostor: np.ndarray
    n_missing: int = 0

    def __repr__(self) -> str:
        return (
            f"DetCurve(eer={self.eer:.2%}, n_genuine={self.n_genuine}, "
            f"n_impostor={self.n_impostor}, n_missing={self.n_missing})"
        )

    @property
    def n_genuine(self) -> int:
        """The number of genuine trials with a score."""
        return len(self.genuine)

    @property
    def n_impostor(self) -> int:
        """The number of impostor trials with a score."""
        return len(self.impostor)

    def rates(self, threshold: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the error rates at one or more thresholds.

        Parameters
        ----------
        threshold : float or array_like
            The lowest score that is accepted.

        Returns
        -------
        fa, fr : ndarray
            Fractions, in the shape of `threshold`.
        """
        return self._compute_rates(np.asarray(threshold), "left")

    def _compute_rates(self, threshold: np.ndarray, side: Side) -> tuple[np.ndarray, np.ndarray]:
        """Return (FA, FR) at `threshold`, or just above it if `side` is "right"."""
        accepted = self.n_impostor - self.impostor.searchsorted(threshold, side)
        rejected = self.genuine.searchsorted(threshold, side)
        return accepted / self.n_impostor, rejected / self.n_genuine

    @cached_property
    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """(FA, FR) from (1, 0) to (0, 1), with every point at which the curve turns."""
        unique_scores = self.genuine[mark_run_starts(self.genuine)]
        left_fa, left_fr = self._compute_rates(unique_scores, "left")
        right_fa, right_fr = self._compute_rates(unique_scores, "right")
        fa = np.column_stack([left_fa, right_fa]).ravel()
        fr = np.column_stack([left_fr, right_fr]).ravel()
        return np.concatenate([[1.0], fa, [0.0]]), np.concatenate([[0.0], fr, [1.0]])

    def _find_crossing_score(self) -> np.ndarray:
        """Return the highest score at which FR is still below FA."""

        def has_crossed(threshold: np.ndarray) -> bool:
            fa, fr = self._compute_rates(threshold, "left")
            return bool(fr >= fa)

        candidates = []
        for scores in self.genuine, self.impostor:
            index = bisect_left(scores, True, key=has_crossed)
            if index > 0:
                candidates.append(scores[index - 1])
        return max(candidates)

    @cached_property
    def eer(self) -> float:
        """The equal error rate, interpolated between the two points around FA = FR."""
        return compute_sorted_eer(self.genuine, self.impostor, self.n_genuine, self.n_impostor)

    @cached_property
    def eer_threshold(self) -> float:
        """A threshold for the point nearest FA = FR, midway between two neighbouring scores."""
        score = self._find_crossing_score()
        gap_if_accepted = abs(np.subtract(*self._compute_rates(score, "left")))
        gap_if_rejected = abs(np.subtract(*self._compute_rates(score, "right")))
        if gap_if_accepted > gap_if_rejected:
            return self._get_threshold_above(float(score))
        lower_scores = []
        for scores in self.genuine, self.impostor:
            index = scores.searchsorted(score)
            if index > 0:
                lower_scores.append(scores[index - 1])
        if not lower_scores:
            return float(score)
        return self._get_threshold_above(float(max(lower_scores)))

    def _get_threshold_above(self, score: float) -> float:
        """Return a threshold that rejects `score` and accepts the next higher score.

        It is their midpoint, unless they are adjacent floats.
        """
        higher_scores = []
        for scores in self.genuine, self.impostor:
            index = scores.searchsorted(score, "right")
            if index < len(scores):
                higher_scores.append(float(scores[index]))
        next_score = min(higher_scores, default=float(np.nextafter(score, np.inf)))
        midpoint = score / 2 + next_score / 2
        return midpoint if midpoint > score else next_score

    def threshold_at(self, *, fa: float) -> float:
        """Return the threshold with the lowest FR at which FA is at most `fa`.

        Parameters
        ----------
        fa : float
            A false acceptance rate, from 0 to 1.

        Returns
        -------
        float
            Midway between two neighbouring scores.
        """
        check_fa(fa)
        rejected_count = self.n_impostor - int(fa * self.n_impostor + 1e-9)
        if rejected_count == 0:
            return -np.inf
        return self._get_threshold_above(float(self.impostor[rejected_count - 1]))

    def fr_at(self, *, fa: float) -> float:
        """Return the lowest FR at which FA is at most `fa`.

        Parameters
        ----------
        fa : float
            A false acceptance rate, from 0 to 1.

        Returns
        -------
        float
        """
        return float(self.rates(self.threshold_at(fa=fa))[1])

    @cached_property
    def hull(self) -> tuple[np.ndarray, np.ndarray]:
        """(FA, FR) at the vertices of the ROC's convex hull, from (1, 0) to (0, 1)."""
        rejected = np.flatnonzero(mark_run_starts(self.genuine))
        accepted = self.n_impostor - self.impostor.searchsorted(self.genuine[rejected])
        accepted = np.concatenate([[self.n_impostor], accepted, [0]])
        rejected = np.concatenate([[0], rejected, [self.n_genuine]])
        is_corner = mark_run_starts(accepted)  # among equal FAs, the lowest FR
        is_corner[-1] = True
        accepted = accepted[is_corner]
        rejected = rejected[is_corner]
        vertices = _find_lower_hull(accepted, rejected)
        return accepted[vertices] / self.n_impostor, rejected[vertices] / self.n_genuine

    @property
    def rocch_eer(self) -> float:
        """The EER on the convex hull, which is never above `eer`."""
        fa, fr = self.hull
        end = int(np.argmax(fr >= fa))
        return float(crossing_rate(fa[end - 1], fr[end - 1], fa[end], fr[end]))

    def min_dcf(self, cost: Cost = DEFAULT_COST) -> float:
        """Return the normalised detection cost at the best threshold.

        Parameters
        ----------
        cost : Cost
            The prior and the costs. By default, a prior of 0.01 and equal costs.

        Returns
        -------
        float
            1 is the lower cost of accepting or rejecting all trials.
        """
        return float(cost(*self.hull).min())

    def actual_dcf(self, cost: Cost = DEFAULT_COST) -> float:
        """Return the normalised detection cost, treating the scores as log-likelihood ratios.

        Parameters
        ----------
        cost : Cost
            The prior and the costs. By default, a prior of 0.01 and equal costs.

        Returns
        -------
        float
            At least `min_dcf`. The excess is the calibration loss.
        """
        return float(cost(*self.rates(cost.threshold)))

    @property
    def cllr(self) -> float:
        """The cost in bits of treating the scores as natural-log likelihood ratios."""
        nats = np.logaddexp(0, -self.genuine).mean() + np.logaddexp(0, self.impostor).mean()
        return float(nats / (2 * np.log(2)))

    @property
    def min_cllr(self) -> float:
        """`cllr` after the optimal monotonic calibration."""
        # The slope of a hull segment is the likelihood ratio of the trials on it.
        class_fractions = np.abs(np.diff(self.hull))
        is_occupied = class_fractions > 0
        totals = np.broadcast_to(class_fractions.sum(0), class_fractions.shape)[is_occupied]
        fractions = class_fractions[is_occupied]
        return float(fractions @ np.log2(totals / fractions) / 2)


def check_fa(fa: float) -> None:
    """Raise `WorkbenchError` unless `fa` is a valid false acceptance rate."""
    if not 0 <= fa <= 1:
        raise WorkbenchError(f"the false acceptance rate fa must be in [0, 1], got {fa}")


def mark_run_starts(values: np.ndarray) -> np.ndarray:
    """Return a mask of the first element of each run of equal `values`."""
    return np.append(True, values[1:] != values[:-1])


def _find_lower_hull(x: np.ndarray, y: np.ndarray) -> list[int]:
    """Return the indices of the convex hull of a path along which `x` falls and `y` rises.

    It runs Quickhull on integers, so the result is exact.
    """
    vertices = [0, len(x) - 1]
    segments = [(0, len(x) - 1)]
    while segments:
        start, end = segments.pop()
        x_offsets = x[start] - x[start:end]
        y_offsets = y[start:end] - y[start]
        distances = x_offsets * (y[end] - y[start]) - y_offsets * (x[start] - x[end])
        farthest = start + int(distances.argmax())
        if distances[farthest - start] > 0:
            vertices.append(farthest)
            segments += [(start, farthest), (farthest, end)]
    return sorted(vertices)


def compute_sorted_eer(
    genuine: np.ndarray, impostor: np.ndarray, n_genuine: int, n_impostor: int
) -> float:
    """Return the EER of scores in ascending order.

    `n_genuine` and `n_impostor` count all trials. The arrays may omit the highest genuine and the
    lowest impostor scores, if those cannot be errors at the EER threshold.
    """

    def compute_rates(threshold: float, side: Side) -> tuple[float, float]:
        accepted = len(impostor) - int(impostor.searchsorted(threshold, side))
        rejected = int(genuine.searchsorted(threshold, side))
        return accepted / n_impostor, rejected / n_genuine

    def has_crossed(threshold: float) -> bool:
        fa, fr = compute_rates(threshold, "left")
        return fa <= fr

    index = bisect_left(genuine, True, key=has_crossed)
    if index == 0:
        return 0.0
    left_fa, left_fr = compute_rates(genuine[index - 1], "left")
    right_fa, right_fr = compute_rates(genuine[index - 1], "right")
    if right_fa > right_fr:
        return right_fr
    return float(crossing_rate(left_fa, left_fr, right_fa, right_fr))


@report_wrong_types
def crossing_rate(fa_0: ArrayLike, fr_0: ArrayLike, fa_1: ArrayLike, fr_1: ArrayLike) -> np.ndarray:
    """Return the rate at which a segment from FA > FR to FA <= FR crosses FA = FR.

    Parameters
    ----------
    fa_0, fr_0, fa_1, fr_1 : array_like
        The rates at the first point, and at the second.

    Returns
    -------
    ndarray
    """
    gap_0 = np.subtract(fa_0, fr_0)
    gap_1 = np.subtract(fr_1, fa_1)
    return (gap_0 * fr_1 + gap_1 * fr_0) / (gap_0 + gap_1)


def _sort_scores(name: str, values: ArrayLike) -> tuple[np.ndarray, int]:
    """Return the valid scores of the parameter `name` in ascending order, and the NaN count."""
    try:
        array = np.asarray(values)
        if np.iscomplexobj(array):
            raise TypeError(f"got dtype {array.dtype}")
        scores = np.sort(array.astype(np.float64, copy=False), axis=None)
    except (TypeError, ValueError) as error:
        raise WorkbenchError(f"{name} must be an array of real numbers: {error}") from None
    valid_count = int(scores.searchsorted(np.nan))
    if valid_count == 0:
        raise WorkbenchError(
            f"there are no {name} scores: error rates require both genuine and impostor scores"
        )
    return scores[:valid_count], len(scores) - valid_count


def det_curve(
    y_true: ArrayLike | None = None,
    y_score: ArrayLike | None = None,
    *,
    genuine: ArrayLike | None = None,
    impostor: ArrayLike | None = None,
) -> DetCurve:
    """Compute every operating point of a verification system from its scores.

    Parameters
    ----------
    y_true : array_like of shape (trials,)
        1 or True for a genuine trial, and 0, -1 or False for an impostor trial.
    y_score : array_like of shape (trials,)
        Higher means accept. NaN is a failure to acquire, which is excluded and counted.
    genuine, impostor : array_like
        The scores of each class, in place of `y_true` and `y_score`.

    Returns
    -------
    DetCurve

    Examples
    --------
    >>> curve = wb.metrics.det_curve(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])
    >>> curve.threshold_at(fa=0), curve.fr_at(fa=0)
    (3.5, 0.25)
    """
    genuine, impostor = split_scores_by_class(y_true, y_score, genuine, impostor)
    genuine_scores, missing_genuine_count = _sort_scores("genuine", genuine)
    impostor_scores, missing_impostor_count = _sort_scores("impostor", impostor)
    return DetCurve(genuine_scores, impostor_scores, missing_genuine_count + missing_impostor_count)


def eer(
    y_true: ArrayLike | None = None,
    y_score: ArrayLike | None = None,
    *,
    genuine: ArrayLike | None = None,
    impostor: ArrayLike | None = None,
) -> float:
    """Compute the equal error rate (EER), at which false acceptance equals false rejection.

    Parameters
    ----------
    y_true : array_like of shape (trials,)
        1 or True for a genuine trial, and 0, -1 or False for an impostor trial.
    y_score : array_like of shape (trials,)
        Higher means accept. NaN is a failure to acquire, which is excluded.
    genuine, impostor : array_like
        The scores of each class, in place of `y_true` and `y_score`.

    Returns
    -------
    float
        A fraction, interpolated between the two operating points around it.

    Examples
    --------
    >>> wb.metrics.eer(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])
    0.25
    >>> wb.metrics.eer([1, 1, 1, 1, 0, 0, 0, 0], [2, 4, 5, 6, 0, 1, 1, 3])
    0.25
    """
    return det_curve(y_true, y_score, genuine=genuine, impostor=impostor).eer
