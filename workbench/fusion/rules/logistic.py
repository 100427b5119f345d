"""Logistic fusion into log-likelihood ratios, optionally using qualities and attack trials."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.errors import WorkbenchWarning
from workbench.fusion.fitted_rule import get_parameters
from workbench.fusion.fitting import per_split_with_attacks
from workbench.fusion.formulas import LogOdds, logistic_regression
from workbench.fusion.normalisers import (
    Linear,
    Normalisers,
    compute_mean_and_std,
    fit_normalisers,
    normalised,
)
from workbench.fusion.rules.classifiers import Classifier, fit_subsets
from workbench.fusion.sampling import argsort_trials, subsample_by_class
from workbench.scores.scores import Scores
from workbench.utils.arrays import as_list

_MAX_TRIALS_PER_CLASS = 50_000
_MIN_ATTACK_COUNT = 10
_MIN_TRIALS_PER_WEIGHT = 5  # in each class
_MAX_LINEAR_RATIO = 4  # of a quality's maximum to its minimum; above it, the logarithm is used
_MAX_QUALITY_Z_SCORE = 3.0


class UnusedQualitiesWarning(WorkbenchWarning):
    """A logistic rule was fitted without its qualities, because too few trials have them."""


@dataclass(frozen=True)
class QualityScaler:
    """Standardises a quality, or its logarithm if it is positive and spans a large ratio."""

    scale: Linear
    is_log: bool

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.scale(np.log(np.maximum(values, 1e-300)) if self.is_log else values)


def _fit_quality_scalers(dev: Scores, qualities: Sequence[str]) -> dict[str, QualityScaler]:
    """Return a scaler for each of `qualities` whose finite values vary."""
    scalers = {}
    for name in qualities:
        values = dev.get_numeric_column(name)
        values = values[np.isfinite(values)]
        if not values.size or not np.ptp(values):
            continue
        is_log = bool(values.min() > 0 and values.max() > _MAX_LINEAR_RATIO * values.min())
        mean, std = compute_mean_and_std(np.log(values) if is_log else values)
        scalers[name] = QualityScaler(Linear(mean, std, limit=_MAX_QUALITY_Z_SCORE), is_log)
    return scalers


def _compute_features(
    scores: Scores, normalisers: Normalisers, scalers: dict[str, QualityScaler]
) -> np.ndarray:
    """Return the normalised scores, the qualities and their products: (features, trials)."""
    normalised_scores = normalised(scores, normalisers)
    qualities = np.array(
        [scaler(scores.get_numeric_column(name)) for name, scaler in scalers.items()]
    )
    interactions = (normalised_scores * quality for quality in qualities)
    return np.vstack([normalised_scores, qualities, *interactions])


@dataclass(frozen=True)
class QualityLogistic(Classifier):
    """A logistic rule whose offset and weights depend on the qualities.

    `coefficients` and `intercept` apply at the mean of each quality. A trial with a missing quality
    or score is fused without qualities, by `weights` and `offset`.
    """

    quality_scalers: dict[str, QualityScaler]
    log_odds: LogOdds

    @property
    def qualities(self) -> str:
        """The names of the quality columns, separated by commas."""
        return ", ".join(self.quality_scalers)

    def _get_normalised_model(self) -> LogOdds:
        return LogOdds(self.log_odds.weights[: len(self.normalisers)], self.log_odds.offset)

    def __call__(self, scores: Scores) -> np.ndarray:
        fallback = super().__call__(scores)
        if not set(self.quality_scalers) <= set(scores.table):
            return fallback
        fused = self.log_odds(_compute_features(scores, self.normalisers, self.quality_scalers))
        return np.where(np.isnan(fused), fallback, fused)


@dataclass(frozen=True)
class SpoofAware:
    """The log-likelihood ratio against an equal mixture of impostors and attacks.

    It combines one ratio against each, and is close to the lower, so a trial must pass both.
    """

    impostors: Classifier
    attacks: Classifier

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters of both classifiers, by display name."""
        classifiers = {"impostors": self.impostors, "attacks": self.attacks}
        return {
            f"{name} against {negative_class}": value
            for negative_class, classifier in classifiers.items()
            for name, value in get_parameters(classifier).items()
        }

    def __call__(self, scores: Scores) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.log(2) - np.logaddexp(-self.impostors(scores), -self.attacks(scores))


def _fit_classifier(dev: Scores, systems: Sequence[str], qualities: Sequence[str]) -> Classifier:
    """Fit genuine against all other trials, using `qualities` if enough trials have them."""
    normalisers = fit_normalisers(dev, systems, "robust")
    fallback = fit_subsets(dev, normalisers, logistic_regression, max_trials=_MAX_TRIALS_PER_CLASS)
    scalers = _fit_quality_scalers(dev, qualities)
    if not scalers:
        return fallback
    features = _compute_features(dev, normalisers, scalers)
    genuine_rows, impostor_rows = subsample_by_class(
        argsort_trials(features),
        genuine=dev.genuine,
        is_usable=~np.isnan(features).any(0),
        max_count=_MAX_TRIALS_PER_CLASS,
    )
    class_size = min(len(genuine_rows), len(impostor_rows))
    min_class_size = _MIN_TRIALS_PER_WEIGHT * len(features)
    if class_size < min_class_size:
        message = (
            f"the qualities are not used: fitting {', '.join(scalers)} requires {min_class_size} "
            f"complete trials in each class, got {class_size}"
        )
        warnings.warn(message, UnusedQualitiesWarning, stacklevel=2)
        return fallback
    return QualityLogistic(
        normalisers=normalisers,
        subsets=fallback.subsets,
        models=fallback.models,
        quality_scalers=scalers,
        log_odds=logistic_regression(features[:, genuine_rows], features[:, impostor_rows]),
    )


@per_split_with_attacks
def fit_logistic(
    dev: Scores, *, systems: Sequence[str] | None = None, qualities: Sequence[str] | None = None
) -> Classifier | SpoofAware:
    """Fit logistic fusion into calibrated log-likelihood ratios. A single system is calibrated.

    With ten or more attack trials, it fits one ratio against impostors and one against attacks,
    and a trial must pass both. To ignore attacks, fit on ``scores.bona_fide``.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    qualities : sequence of str, optional
        Numeric columns, such as ``duration``, that shift the ratio and change each system's
        weight. By default, all of ``dev.qualities``.

    Returns
    -------
    FittedRule
        Wraps a `Classifier`, or two of them: ``impostors`` and ``attacks``.
    """
    systems = systems or dev.systems
    qualities = dev.qualities if qualities is None else as_list(qualities)
    if dev.attack.sum() < _MIN_ATTACK_COUNT:
        return _fit_classifier(dev.bona_fide, systems, qualities)
    genuine_and_attacks = dev.rows(dev.genuine | dev.attack).without("attack")
    attack_classifier = _fit_classifier(genuine_and_attacks, systems, qualities)
    if dev.bona_fide.genuine.all():
        return attack_classifier
    return SpoofAware(_fit_classifier(dev.bona_fide, systems, qualities), attack_classifier)
