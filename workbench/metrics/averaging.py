"""The DET curve of a protocol with several splits: the splits' curves, averaged radially.

A ray is a line of constant FR / FA through the origin, given by its direction FR / (FA + FR).
Direction 0.5 is the diagonal, so the averaged curve crosses it at the mean of the splits' EERs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.errors import WorkbenchError
from workbench.metrics.cost import DEFAULT_COST, Cost
from workbench.metrics.det import DetCurve, check_fa
from workbench.utils.type_checks import report_wrong_types

type Polyline = tuple[np.ndarray, np.ndarray]  # (FA, FR), from (1, 0) to (0, 1)

# The mean of straight segments is curved, so long ones are also sampled on this grid.
_GRID_DIRECTIONS = 1 / (1 + 2.0 ** (np.arange(-20, 21) / 2))


def _get_directions(polyline: Polyline) -> np.ndarray:
    fa, fr = polyline
    # Rounding merges directions that differ only by floating-point error.
    return np.maximum.accumulate((fr / np.maximum(fa + fr, 1e-300)).round(14))


def intersect_rays(polyline: Polyline, directions: np.ndarray) -> np.ndarray:
    """Return the (FA and FR, directions) points at which rays meet `polyline`.

    A ray along an axis gives the point on that axis that is nearest to the origin.
    """
    fa, fr = polyline
    if not (fa + fr).all():
        return np.zeros((2, len(directions)))
    vertex_directions = _get_directions(polyline)
    end = np.where(
        directions > 0,
        vertex_directions.searchsorted(directions),
        vertex_directions.searchsorted(0, "right"),
    )
    # Signed distances from each ray to the two ends of the segment that it crosses.
    start_distance = fr[end - 1] * (1 - directions) - fa[end - 1] * directions
    end_distance = fr[end] * (1 - directions) - fa[end] * directions
    fraction = np.clip(start_distance / np.minimum(start_distance - end_distance, -1e-300), 0, 1)
    return np.array([rate[end - 1] + fraction * (rate[end] - rate[end - 1]) for rate in polyline])


def _average_polylines(polylines: Sequence[Polyline]) -> Polyline:
    directions = np.unique(np.concatenate([_GRID_DIRECTIONS, *map(_get_directions, polylines)]))
    fa, fr = np.mean([intersect_rays(polyline, directions) for polyline in polylines], axis=0)
    fa = np.concatenate([[1.0], fa, [0.0]])
    fr = np.concatenate([[0.0], fr, [1.0]])
    return np.minimum.accumulate(fa), np.maximum.accumulate(fr)


def _compute_mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))


@dataclass(frozen=True, eq=False, repr=False)
class AveragedDetCurve(DetCurve):
    """The mean of several splits' DET curves, along lines of constant FR / FA.

    Each split has its own threshold at each point. `corners`, `hull` and `fr_at` describe the
    averaged curve, and the EERs, DCFs and Cllrs are means over the splits. `rates`,
    `threshold_at` and `eer_threshold` apply one threshold to the pooled trials.

    Parameters
    ----------
    genuine, impostor : ndarray of shape (trials,)
        The pooled scores of each class, in ascending order.
    n_missing : int
        The number of trials without a score.
    splits : tuple of DetCurve
        Each split's curve.
    """

    splits: tuple[DetCurve, ...] = ()

    @cached_property
    def corners(self) -> Polyline:
        """(FA, FR) along the averaged curve, from (1, 0) to (0, 1)."""
        return _average_polylines([curve.corners for curve in self.splits])

    @cached_property
    def hull(self) -> Polyline:
        """(FA, FR) along the average of the splits' convex hulls."""
        return _average_polylines([curve.hull for curve in self.splits])

    @cached_property
    def eer(self) -> float:
        """The mean of the splits' EERs, which is where `corners` crosses FA = FR."""
        return _compute_mean(curve.eer for curve in self.splits)

    @property
    def rocch_eer(self) -> float:
        """The mean of the splits' convex-hull EERs."""
        return _compute_mean(curve.rocch_eer for curve in self.splits)

    @property
    def cllr(self) -> float:
        """The mean of the splits' Cllr, in bits."""
        return _compute_mean(curve.cllr for curve in self.splits)

    @property
    def min_cllr(self) -> float:
        """The mean of the splits' minimum Cllr, in bits."""
        return _compute_mean(curve.min_cllr for curve in self.splits)

    def fr_at(self, *, fa: float) -> float:
        check_fa(fa)
        curve_fa, curve_fr = self.corners
        end = int(np.argmax(curve_fa <= fa + 1e-12))
        if end == 0:
            return 0.0
        segment = [end, end - 1]
        return float(np.interp(fa, curve_fa[segment], curve_fr[segment]))

    def min_dcf(self, cost: Cost = DEFAULT_COST) -> float:
        return _compute_mean(curve.min_dcf(cost) for curve in self.splits)

    def actual_dcf(self, cost: Cost = DEFAULT_COST) -> float:
        return _compute_mean(curve.actual_dcf(cost) for curve in self.splits)


@report_wrong_types
def average_curves(curves: Iterable[DetCurve]) -> DetCurve:
    """Average the DET curves of a protocol's splits along lines of constant FR / FA.

    Parameters
    ----------
    curves : iterable of DetCurve
        One per split.

    Returns
    -------
    DetCurve
        The curve itself if there is only one, otherwise an `AveragedDetCurve`.

    Examples
    --------
    >>> first = wb.metrics.det_curve(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])
    >>> second = wb.metrics.det_curve(genuine=[12, 13], impostor=[10, 11])
    >>> wb.metrics.average_curves([first, second]).eer
    0.125
    """
    splits = tuple(curves)
    if not splits:
        raise WorkbenchError("curves is empty: at least one DetCurve is required")
    if len(splits) == 1:
        return splits[0]
    return AveragedDetCurve(
        genuine=np.sort(np.concatenate([curve.genuine for curve in splits])),
        impostor=np.sort(np.concatenate([curve.impostor for curve in splits])),
        n_missing=sum(curve.n_missing for curve in splits),
        splits=splits,
    )
