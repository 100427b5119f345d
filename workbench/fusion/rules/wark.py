"""Wark's rule, which weights each system by its confidence: Sanderson & Paliwal, Eqs. 29-33."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.fusion.fitting import per_split, resolve_systems
from workbench.fusion.formulas import compute_wark_weights, weighted_sum
from workbench.fusion.normalisers import Normalisers, fit_normalisers, normalised
from workbench.scores.scores import Scores


@dataclass(frozen=True)
class Wark:
    """Wark's adaptive rule, for any number of systems: Sanderson & Paliwal, Eqs. 29-33.

    Call it on `Scores`. Each tuple has one value per system, measured on normalised scores.

    Parameters
    ----------
    normalisers : dict of str to callable
        For each fused system, the function that maps its scores to the common scale.
    true_mean, true_variance, impostor_mean, impostor_variance : tuple of float
        The statistics of the genuine trials and of the impostor trials.
    zeta : tuple of float
        The standard error of Eq. 29.
    """

    normalisers: Normalisers
    true_mean: tuple[float, ...]
    true_variance: tuple[float, ...]
    impostor_mean: tuple[float, ...]
    impostor_variance: tuple[float, ...]
    zeta: tuple[float, ...]

    def compute_weights(self, opinions: np.ndarray) -> np.ndarray:
        """Return each system's weight per trial. Eq. 30's distances are squared, unlike in print.

        Parameters
        ----------
        opinions : ndarray of shape (systems, trials)
            Normalised scores. NaN is a failure to acquire.

        Returns
        -------
        ndarray of shape (systems, trials)
        """
        return compute_wark_weights(
            opinions,
            genuine_mean=self.true_mean,
            genuine_variance=self.true_variance,
            impostor_mean=self.impostor_mean,
            impostor_variance=self.impostor_variance,
            zeta=self.zeta,
        )

    def __call__(self, scores: Scores) -> np.ndarray:
        normalised_scores = normalised(scores, self.normalisers)
        return weighted_sum(normalised_scores, self.compute_weights(normalised_scores))


def _compute_class_statistics(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each system's mean, variance and count from (systems, trials) scores, ignoring NaN."""
    variances = np.maximum(np.nanvar(scores, axis=1), 1e-12)
    return np.nanmean(scores, axis=1), variances, (~np.isnan(scores)).sum(1)


@per_split
def fit_wark(dev: Scores, *, systems: Sequence[str] | None = None) -> Wark:
    """Fit Wark's rule to the clean scores' statistics: Sanderson & Paliwal, Eqs. 29-33.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.

    Returns
    -------
    FittedRule
        Wraps a `Wark`.
    """
    clean = dev.clean
    normalisers = fit_normalisers(clean, resolve_systems(dev, systems))
    normalised_scores = normalised(clean, normalisers)
    genuine_mean, genuine_variance, genuine_count = _compute_class_statistics(
        normalised_scores.compress(clean.genuine, axis=1)
    )
    impostor_mean, impostor_variance, impostor_count = _compute_class_statistics(
        normalised_scores.compress(~clean.genuine, axis=1)
    )
    zeta = np.sqrt(genuine_variance / genuine_count + impostor_variance / impostor_count)  # Eq. 29
    return Wark(
        normalisers=normalisers,
        true_mean=tuple(genuine_mean.tolist()),
        true_variance=tuple(genuine_variance.tolist()),
        impostor_mean=tuple(impostor_mean.tolist()),
        impostor_variance=tuple(impostor_variance.tolist()),
        zeta=tuple(zeta.tolist()),
    )
