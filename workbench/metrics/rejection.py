"""The error-against-reject curve, which shows how well a quality measure predicts errors."""

import numpy as np
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array


def error_vs_reject(is_error: np.ndarray, quality: np.ndarray, *, shares: ArrayLike) -> np.ndarray:
    """Return the error rate of the remaining trials as those of lowest quality are discarded.

    Trials of equal quality are discarded proportionally, so a constant measure gives a flat curve.

    Parameters
    ----------
    is_error : boolean ndarray of shape (trials,)
        True for errors at a fixed threshold: usually, the rejected genuine trials.
    quality : ndarray of shape (trials,)
        Higher is better. NaN is discarded first.
    shares : array_like
        The fractions of trials to discard, in [0, 1).

    Returns
    -------
    ndarray
        In the shape of `shares`.

    Examples
    --------
    >>> wb.metrics.error_vs_reject(np.array([1, 0, 0, 0]), np.arange(4), shares=[0, 0.25])
    array([0.25, 0.  ])
    """
    is_error = check_array("is_error", is_error, ("trials",))
    quality = check_array("quality", quality, is_error.shape)
    discarded_counts = len(is_error) * np.asarray(shares, float)
    if not ((discarded_counts >= 0) & (discarded_counts < len(is_error))).all():
        raise WorkbenchError(f"shares must be in [0, 1), got {shares!r}")
    _, quality_ranks = np.unique(np.where(np.isnan(quality), -np.inf, quality), return_inverse=True)
    cumulative_trials = np.append(0, np.bincount(quality_ranks).cumsum())
    cumulative_errors = np.append(0, np.bincount(quality_ranks, is_error).cumsum())
    discarded_errors = np.interp(discarded_counts, cumulative_trials, cumulative_errors)
    return (cumulative_errors[-1] - discarded_errors) / (len(is_error) - discarded_counts)
