"""The numbers of a `DetCurve` as functions of ``(y_true, y_score)``, for ``make_scorer``."""

from numpy.typing import ArrayLike

from workbench.metrics.cost import DEFAULT_COST, Cost
from workbench.metrics.det import det_curve
from workbench.utils.type_checks import report_wrong_types


def rocch_eer(y_true: ArrayLike, y_score: ArrayLike) -> float:
    """Compute the EER on the ROC's convex hull.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.

    Returns
    -------
    float
    """
    return det_curve(y_true, y_score).rocch_eer


@report_wrong_types
def fr_at(y_true: ArrayLike, y_score: ArrayLike, *, fa: float) -> float:
    """Compute the lowest false rejection rate at which FA is at most `fa`.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.
    fa : float
        A false acceptance rate, from 0 to 1.

    Returns
    -------
    float
    """
    return det_curve(y_true, y_score).fr_at(fa=fa)


@report_wrong_types
def min_dcf(y_true: ArrayLike, y_score: ArrayLike, *, cost: Cost = DEFAULT_COST) -> float:
    """Compute the normalised detection cost at the best threshold.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.
    cost : Cost
        The prior and the costs. By default, a prior of 0.01 and equal costs.

    Returns
    -------
    float
    """
    return det_curve(y_true, y_score).min_dcf(cost)


@report_wrong_types
def actual_dcf(y_true: ArrayLike, y_score: ArrayLike, *, cost: Cost = DEFAULT_COST) -> float:
    """Compute the normalised detection cost of natural-log likelihood ratios.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.
    cost : Cost
        The prior and the costs. By default, a prior of 0.01 and equal costs.

    Returns
    -------
    float
    """
    return det_curve(y_true, y_score).actual_dcf(cost)


def cllr(y_true: ArrayLike, y_score: ArrayLike) -> float:
    """Compute the cost in bits of natural-log likelihood ratios.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.

    Returns
    -------
    float
    """
    return det_curve(y_true, y_score).cllr


def min_cllr(y_true: ArrayLike, y_score: ArrayLike) -> float:
    """Compute `cllr` after the optimal monotonic calibration.

    Parameters
    ----------
    y_true, y_score : array_like of shape (trials,)
        As in `eer`.

    Returns
    -------
    float
    """
    return det_curve(y_true, y_score).min_cllr
