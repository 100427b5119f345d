"""Rules without weights: the sum, product, minimum and maximum of normalised scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.errors import WorkbenchError
from workbench.fusion.fitting import per_split, resolve_systems
from workbench.fusion.formulas import weighted_sum
from workbench.fusion.normalisers import Normalisers, fit_normalisers, normalised
from workbench.fusion.rules.fixed import Fixed
from workbench.scores.scores import Scores


@dataclass(frozen=True)
class Product:
    """The geometric mean, which ranks like the product but keeps its scale if a score is NaN."""

    normalisers: Normalisers

    def __call__(self, scores: Scores) -> np.ndarray:
        logs = np.log(np.maximum(normalised(scores, self.normalisers), np.finfo(float).tiny))
        return np.exp(weighted_sum(logs, np.full((len(logs), 1), 1 / len(logs))))


@dataclass(frozen=True)
class MinMax:
    """The maximum or the minimum of the normalised scores, ignoring NaN."""

    normalisers: Normalisers
    highest: bool

    def __call__(self, scores: Scores) -> np.ndarray:
        operation = np.fmax if self.highest else np.fmin
        return operation.reduce(normalised(scores, self.normalisers))


def _fit_clean_normalisers(
    dev: Scores, systems: Sequence[str] | None, normaliser: str
) -> Normalisers:
    return fit_normalisers(dev.clean, resolve_systems(dev, systems), normaliser)


@per_split
def fit_sum(
    dev: Scores, *, systems: Sequence[str] | None = None, normaliser: str = "sigmoid"
) -> Fixed:
    """Fit the sum rule: equal weights on normalised scores.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    normaliser : {"sigmoid", "z", "min-max", "tanh", "robust"}
        The method of score normalisation.

    Returns
    -------
    FittedRule
        Wraps a `Fixed`.
    """
    normalisers = _fit_clean_normalisers(dev, systems, normaliser)
    return Fixed(normalisers, (1 / len(normalisers),) * len(normalisers))


@per_split
def fit_product(
    dev: Scores, *, systems: Sequence[str] | None = None, normaliser: str = "sigmoid"
) -> Product:
    """Fit the product rule, as the geometric mean of normalised scores.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    normaliser : {"sigmoid", "min-max", "tanh"}
        The method of score normalisation, which must give positive scores.

    Returns
    -------
    FittedRule
    """
    if normaliser in ("z", "robust"):
        raise WorkbenchError(
            f"the product rule requires positive scores, so normaliser must be sigmoid, min-max or "
            f"tanh, got {normaliser!r}"
        )
    return Product(_fit_clean_normalisers(dev, systems, normaliser))


@per_split
def fit_min(
    dev: Scores, *, systems: Sequence[str] | None = None, normaliser: str = "sigmoid"
) -> MinMax:
    """Fit the minimum rule: accept only if every system would.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    normaliser : {"sigmoid", "z", "min-max", "tanh", "robust"}
        The method of score normalisation.

    Returns
    -------
    FittedRule
    """
    return MinMax(_fit_clean_normalisers(dev, systems, normaliser), highest=False)


@per_split
def fit_max(
    dev: Scores, *, systems: Sequence[str] | None = None, normaliser: str = "sigmoid"
) -> MinMax:
    """Fit the maximum rule: accept if any system would.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    normaliser : {"sigmoid", "z", "min-max", "tanh", "robust"}
        The method of score normalisation.

    Returns
    -------
    FittedRule
    """
    return MinMax(_fit_clean_normalisers(dev, systems, normaliser), highest=True)
