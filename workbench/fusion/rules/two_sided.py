"""Quality-aware fusion in which any system may be the one that degrades.

Each system's quality measures predict its reliability r, in [0, 1]. Its score and r give a
log-likelihood ratio, which shrinks towards 0 with r, and the systems' ratios are then combined.
The meaning of an intermediate r holds only in conditions like those of training: a system may cope
with white noise and fail in cafe noise of the same measured quality. So the ratio of a probe with
novel quality measures is discounted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.fusion.fitting import check_is_fused, per_split
from workbench.fusion.formulas import LogOdds
from workbench.fusion.normalisers import Linear, Normaliser, compute_mean_and_std, fit_robust
from workbench.fusion.rules.classifiers import Classifier, LazyGmm, fit_subsets
from workbench.fusion.rules.piecewise import (
    MAX_TRIALS_PER_CLASS,
    fit_monotonic_logistic,
    fit_piecewise,
)
from workbench.fusion.sampling import argsort_trials, subsample_by_class
from workbench.scores.scores import Scores
from workbench.utils.arrays import select_evenly_spaced_indices
lazy from workbench.models.gmm import Gmm, fit_gmm

_RIDGE_PENALTY = 0.05
_MAX_QUALITY_Z_SCORE = 5.0
_MAX_GMM_PROBES = 5000
_PROBES_PER_MIXTURE = 20
_MAX_MIXTURES = 8
_NOVELTY_RANGE_NATS = 2.0  # a probe this far below the log density threshold is fully novel
# A fully novel probe's discount factor, interpolated between two reliabilities.
_NOVEL_RELIABILITIES = 0.325, 0.8
_NOVEL_FACTORS = 0.05, 1.0
_SEGMENT_COUNT = 4


@dataclass(frozen=True)
class Reliability:
    """r = `intercept` + Σ weight x standardised quality, clipped to [0, 1].

    r is the expected margin of a genuine score over the impostor mean, as a fraction of that margin
    on the best probes. A missing quality is imputed with its mean. `quality_minima` holds each
    quality's minimum on the development trials. `quality_gmm` is a GMM of their standardised
    qualities, under which 90% of the probes have a log density above `log_density_threshold`.
    """

    qualities: dict[str, Linear]
    weights: tuple[float, ...]
    intercept: float
    quality_minima: tuple[float, ...]
    quality_gmm: LazyGmm | None = None
    log_density_threshold: float = 0.0

    def __call__(self, scores: Scores) -> np.ndarray:
        features = _standardise_qualities(scores, self.qualities)
        terms = map(np.multiply, self.weights, features, strict=True)
        return np.clip(sum(terms, np.full(len(scores), self.intercept)), 0, 1)

    def compute_novelty_discount(self, scores: Scores) -> np.ndarray:
        """Return the factor on each probe's ratio: 1 if its qualities resemble the training's."""
        shortfall = np.zeros(len(scores))  # standard deviations below the training minimum
        for (name, scaler), minimum in zip(
            self.qualities.items(), self.quality_minima, strict=True
        ):
            shortfall = np.fmax(shortfall, (minimum - scores[name]) / scaler.unit)
        if self.quality_gmm is None or not len(scores):
            return 1 / (1 + shortfall)
        log_density = self.quality_gmm.compute_log_likelihoods(
            _standardise_qualities(scores, self.qualities).T
        )
        novelty = np.clip((self.log_density_threshold - log_density) / _NOVELTY_RANGE_NATS, 0, 1)
        novel_factor = np.interp(self(scores), _NOVEL_RELIABILITIES, _NOVEL_FACTORS)
        return (1 - novelty * (1 - novel_factor)) / (1 + shortfall)


def _standardise_qualities(scores: Scores, scalers: Mapping[str, Linear]) -> np.ndarray:
    """Return the (qualities, trials) standardised qualities, with 0 for NaN."""
    columns = [scaler(scores[name].astype(float)) for name, scaler in scalers.items()]
    return np.nan_to_num(np.reshape(columns, (len(columns), len(scores))))


def _fit_quality_gmm(features: np.ndarray) -> tuple[Gmm, float]:
    """Return a GMM of the distinct columns of `features`, and its 10th percentile log density."""
    probes = np.unique(features.T, axis=0)
    probes = probes[
        argsort_trials(probes.T)[select_evenly_spaced_indices(len(probes), _MAX_GMM_PROBES)]
    ]
    mixture_count = int(np.clip(len(probes) // _PROBES_PER_MIXTURE, 1, _MAX_MIXTURES))
    gmm = fit_gmm(probes, n_mixtures=mixture_count, variance_floor=0.02)
    return gmm, float(np.quantile(gmm.compute_log_likelihoods(probes), 0.1))


def _fit_reliability(dev: Scores, scores: np.ndarray, qualities: Sequence[str]) -> Reliability:
    """Fit a ridge regression of the genuine margins of `scores` on the qualities that vary."""
    is_scored = ~np.isnan(scores)
    genuine_trials = dev.rows(dev.genuine & is_scored)
    margins = scores[dev.genuine & is_scored] - scores[~dev.genuine & is_scored].mean()
    scalers = {}
    for name in qualities:
        values = genuine_trials[name][np.isfinite(genuine_trials[name])]
        if len(values) and np.ptp(values) > 0:
            scalers[name] = Linear(*compute_mean_and_std(values), limit=_MAX_QUALITY_Z_SCORE)
    features = _standardise_qualities(genuine_trials, scalers)
    penalty = _RIDGE_PENALTY * len(margins) * np.eye(len(features))
    weights = np.linalg.solve(features @ features.T + penalty, features @ margins)
    best_margin = max(float(np.quantile(margins.mean() + weights @ features, 0.95)), 1e-6)
    quality_gmm, log_density_threshold = _fit_quality_gmm(features) if scalers else (None, 0.0)
    return Reliability(
        qualities=scalers,
        weights=tuple((weights / best_margin).tolist()),
        intercept=float(margins.mean() / best_margin),
        quality_minima=tuple(float(dev[name][np.isfinite(dev[name])].min()) for name in scalers),
        quality_gmm=quality_gmm,
        log_density_threshold=log_density_threshold,
    )


def _compute_llr_features(scores: np.ndarray, reliabilities: np.ndarray) -> np.ndarray:
    """Return the features of a(r) x score + b(r), where a and b are linear in each quarter of r.

    The features of a come first. Their weights are never negative, so a increases with r.
    """
    segment_starts = np.arange(_SEGMENT_COUNT)[:, None] / _SEGMENT_COUNT
    ramps = np.clip(reliabilities - segment_starts, 0, 1 / _SEGMENT_COUNT)
    return np.vstack([scores, scores * ramps, ramps])


@dataclass(frozen=True)
class QualityLlr:
    """One system's log-likelihood ratio, given its reliability on each probe."""

    system: str
    normaliser: Normaliser
    reliability: Reliability
    log_odds: LogOdds

    def __call__(self, scores: Scores) -> np.ndarray:
        llrs = self.compute_undiscounted_llrs(scores)
        return llrs * self.reliability.compute_novelty_discount(scores)

    def compute_undiscounted_llrs(self, scores: Scores) -> np.ndarray:
        """Return the ratios before the novelty discount."""
        normalised_scores = self.normaliser(scores[self.system])
        return self.log_odds(_compute_llr_features(normalised_scores, self.reliability(scores)))


def _fit_quality_llr(dev: Scores, system: str, qualities: Sequence[str]) -> QualityLlr:
    normaliser = fit_robust(dev, system)
    normalised_scores = normaliser(dev[system])
    reliability = _fit_reliability(dev, normalised_scores, qualities)
    features = _compute_llr_features(normalised_scores, reliability(dev))
    genuine_rows, impostor_rows = subsample_by_class(
        argsort_trials(features),
        genuine=dev.genuine,
        is_usable=~np.isnan(normalised_scores),
        max_count=MAX_TRIALS_PER_CLASS,
    )
    log_odds = fit_monotonic_logistic(
        features[:, genuine_rows], features[:, impostor_rows], monotonic_count=_SEGMENT_COUNT + 1
    )
    return QualityLlr(
        system=system, normaliser=normaliser, reliability=reliability, log_odds=log_odds
    )


def _convert_to_llrs(scores: Scores, experts: Sequence[QualityLlr]) -> Scores:
    """Return a table of each system's ratios, with the labels if `scores` has them."""
    llrs = {expert.system: expert(scores) for expert in experts}
    labels = {"genuine": scores.genuine} if "genuine" in scores.table else {}
    return replace(scores, table=pd.DataFrame(labels | llrs))


@dataclass(frozen=True)
class TwoSided:
    """Quality-aware fusion into a natural-log likelihood ratio. Call it on `Scores`.

    Parameters
    ----------
    experts : tuple of callable
        For each system, a function from `Scores` to its ratios, given its `reliability`.
    combine : Classifier
        Combines those ratios, accounting for their correlation.
    """

    experts: tuple[QualityLlr, ...]
    combine: Classifier

    def __call__(self, scores: Scores) -> np.ndarray:
        return self.combine(_convert_to_llrs(scores, self.experts))


def _get_default_qualities(dev: Scores, system: str) -> list[str]:
    """Return the qualities named ``<system>_...``, or else those that are named after no system."""

    def get_prefix(quality: str) -> str:
        prefixes = (name for name in dev.systems if quality.startswith(f"{name}_"))
        return max(prefixes, key=len, default="")

    system_qualities = [quality for quality in dev.qualities if get_prefix(quality) == system]
    return system_qualities or [quality for quality in dev.qualities if not get_prefix(quality)]


def _resolve_qualities(
    dev: Scores, systems: Sequence[str], requested: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Return each system's quality columns, and check that they are numeric."""
    qualities = {system: _get_default_qualities(dev, system) for system in systems}
    for system, names in requested.items():
        check_is_fused(system, systems)
        qualities[system] = [names] if isinstance(names, str) else list(names)
    for name in chain.from_iterable(qualities.values()):
        if dev[name].dtype.kind not in "biuf":
            raise WorkbenchError(
                f"the quality column {name!r} must be numeric, got dtype {dev[name].dtype}"
            )
    if not any(qualities.values()):
        raise WorkbenchError(
            "the two-sided rule needs a quality column, and these scores have none"
        )
    return qualities


@per_split
def fit_two_sided(
    dev: Scores,
    *,
    systems: Sequence[str] | None = None,
    qualities: Mapping[str, Sequence[str]] | None = None,
) -> TwoSided:
    """Fit quality-aware fusion, in which any system may degrade. A single system is calibrated.

    Fit it on development trials in which each system is sometimes degraded.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    qualities : dict of str to sequence of str, optional
        Each system's quality columns, in which higher is better. By default those that start with
        its name, as `experts.blind_qualities` makes them, or else those, such as ``q``, that start
        with no system's.

    Returns
    -------
    FittedRule
        Wraps a `TwoSided`.
    """
    systems = systems or dev.systems
    system_qualities = _resolve_qualities(dev, systems, qualities or {})
    experts = tuple(
        _fit_quality_llr(dev, system, names) for system, names in system_qualities.items()
    )
    llrs = _convert_to_llrs(dev, experts)
    identities: dict[str, Normaliser] = dict.fromkeys(systems, Linear(0.0, 1.0))
    # The discount is in float32, whose rounding would select other trials on another processor.
    order = argsort_trials(np.array([expert.compute_undiscounted_llrs(dev) for expert in experts]))
    combiner = fit_subsets(
        llrs, identities, fit_piecewise, max_trials=MAX_TRIALS_PER_CLASS, order=order
    )
    return TwoSided(experts, combiner)
