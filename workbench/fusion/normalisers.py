"""Fit normalisers, which map different systems' scores to a common scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.errors import WorkbenchError
from workbench.fusion.formulas import Sigmoid
from workbench.scores.outliers import is_inlier
from workbench.scores.scores import Scores
from workbench.scores.table import relabel_countermeasure_trials
from workbench.utils.arrays import select_order_statistics
from workbench.utils.type_checks import report_wrong_types

Normaliser = Callable[[np.ndarray], np.ndarray]
Normalisers = dict[str, Normaliser]


@dataclass(frozen=True)
class Linear:
    """The z, min-max and robust normalisers: (score - origin) / unit. Call it on an array.

    Parameters
    ----------
    origin, unit : float
        The offset and the divisor, on the scale of the scores.
    limit : float
        The result is clipped to [-limit, limit].
    """

    origin: float
    unit: float
    limit: float = 1e6

    def __call__(self, opinions: np.ndarray) -> np.ndarray:
        return np.clip((opinions - self.origin) / self.unit, -self.limit, self.limit)


@dataclass(frozen=True)
class Tanh:
    """The normaliser (1 + tanh(0.01 (score - mean) / std)) / 2. Call it on an array.

    Parameters
    ----------
    mean, std : float
        The mean and standard deviation of the genuine scores.
    """

    mean: float
    std: float

    def __call__(self, opinions: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(0.01 * (opinions - self.mean) / self.std)) / 2


def compute_mean_and_std(values: np.ndarray) -> tuple[float, float]:
    """Return the mean and standard deviation of finite `values`, even if their squares overflow."""
    scale = 2.0 ** (np.frexp(np.abs(values).max())[1] - 1.0)
    scaled = values / scale
    return float(scaled.mean() * scale), float(scaled.std() * scale)


def _select_training_trials(scores: Scores) -> Scores:
    return relabel_countermeasure_trials(scores.dev if scores.has_dev else scores).bona_fide


def _select_inliers(scores: Scores, system: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the training scores without outliers, and their mask of genuine trials."""
    dev = _select_training_trials(scores)
    mask = is_inlier(dev[system], dev.genuine)
    values = dev[system][mask]
    if len(values) < 2 or values.min() == values.max():
        raise WorkbenchError(
            f"{system}: its scores do not vary; normalisation requires at least 2 distinct finite "
            f"scores, got {len(np.unique(values))}"
        )
    return values, dev.genuine[mask]


def _compute_genuine_statistics(scores: Scores, system: str) -> tuple[float, float]:
    """Return the genuine mean and standard deviation. If that is 0, use all trials' instead."""
    values, genuine = _select_inliers(scores, system)
    genuine_scores = values.compress(genuine)
    if not len(genuine_scores):
        raise WorkbenchError(
            f"{system}: normalisation requires at least 1 genuine trial with a finite score, got 0"
        )
    mean, std = compute_mean_and_std(genuine_scores)
    if not np.ptp(genuine_scores):
        _, std = compute_mean_and_std(values)
    return mean, std


def fit_sigmoid(dev: Scores, system: str) -> Sigmoid:
    """Fit Sanderson & Paliwal's Eqs. 21-22 to the genuine scores."""
    return Sigmoid(*_compute_genuine_statistics(dev, system))


def fit_tanh(dev: Scores, system: str) -> Tanh:
    """Fit the tanh normaliser to the genuine scores."""
    return Tanh(*_compute_genuine_statistics(dev, system))


def fit_z_score(dev: Scores, system: str) -> Linear:
    """Map all scores to zero mean and unit standard deviation."""
    values, _ = _select_inliers(dev, system)
    return Linear(*compute_mean_and_std(values))


def fit_min_max(dev: Scores, system: str) -> Linear:
    """Map the range of the scores to [0, 1]."""
    values, _ = _select_inliers(dev, system)
    return Linear(float(values.min()), float(np.ptp(values)))


def fit_robust(dev: Scores, system: str) -> Linear:
    """Map the 5th to 95th percentiles of both classes into [-1, 1], and clip at ±4."""
    values, genuine = _select_inliers(dev, system)
    if genuine.all() or not genuine.any():
        _select_training_trials(dev).det(system)  # raises an error that names the missing class
    percentiles = [
        select_order_statistics(class_scores, len(class_scores) // 20, -1 - len(class_scores) // 20)
        for class_scores in (values.compress(genuine), values.compress(~genuine))
        if len(class_scores)
    ]
    bounds = np.array(percentiles) if np.ptp(percentiles) else values
    half_width = np.ptp(bounds) / 2
    return Linear(origin=float(bounds.min() + half_width), unit=float(half_width), limit=4.0)


NORMALISERS: dict[str, Callable[[Scores, str], Normaliser]] = {
    "sigmoid": fit_sigmoid,
    "z": fit_z_score,
    "min-max": fit_min_max,
    "tanh": fit_tanh,
    "robust": fit_robust,
}


@report_wrong_types
def fit_normalisers(dev: Scores, systems: Sequence[str], kind: str = "sigmoid") -> Normalisers:
    """Fit a normaliser for each system, ignoring outliers.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used, if there are any.
    systems : sequence of str
        The systems to normalise.
    kind : {"sigmoid", "z", "min-max", "tanh", "robust"}
        One of `NORMALISERS`.

    Returns
    -------
    dict of str to callable
    """
    if kind not in NORMALISERS:
        raise WorkbenchError(f"normaliser must be one of {', '.join(NORMALISERS)}, got {kind!r}")
    names = [systems] if isinstance(systems, str) else systems
    return {system: NORMALISERS[kind](dev, system) for system in names}


@report_wrong_types
def normalised(scores: Scores, normalisers: Normalisers) -> np.ndarray:
    """Return several systems' scores on a common scale.

    Parameters
    ----------
    scores : Scores
        The trials.
    normalisers : dict of str to callable
        For each fused system, the function that maps its scores to the common scale.

    Returns
    -------
    ndarray of shape (systems, trials)
        In the order of `normalisers`.
    """
    return np.array([normalise(scores[system]) for system, normalise in normalisers.items()])
