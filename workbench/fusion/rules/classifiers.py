"""Rules that classify the vector of normalised scores: the common base, an SVM and a GMM ratio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from sklearn.svm import SVC

from workbench.errors import WorkbenchError
from workbench.fusion.fitting import per_split, resolve_systems
from workbench.fusion.formulas import LogOdds
from workbench.fusion.normalisers import Linear, Normalisers, fit_normalisers, normalised
from workbench.fusion.sampling import argsort_systems, argsort_trials, subsample_by_class
from workbench.scores.scores import Scores
lazy from workbench.models.gmm import Gmm, fit_gmm

type LazyGmm = Gmm  # for fields: a dataclass evaluates their types, and that would import numba

Model = Callable[[np.ndarray], np.ndarray]  # (systems, trials) scores -> (trials,) fused scores
_MAX_MISSING_PATTERNS = 16
_MAX_SYSTEMS = 62  # a subset is a bit mask in one 64-bit integer
_MAX_SVM_TRIALS = 2000  # per class
_MAX_GMM_TRIALS = 20_000  # per class
_TRIALS_PER_MIXTURE = 25


@dataclass(frozen=True)
class Classifier:
    """A rule with one model for each of several subsets of the systems. Call it on `Scores`.

    A trial uses the first model whose systems all scored it, so no missing score is imputed.

    Parameters
    ----------
    normalisers : dict of str to callable
        For each fused system, the function that maps its scores to the common scale.
    subsets : tuple of tuple of int
        System indices, largest subset first.
    models : tuple of callable
        For each subset, a function from (systems, trials) normalised scores to (trials,) scores.
    """

    normalisers: Normalisers
    subsets: tuple[tuple[int, ...], ...]
    models: tuple[Model, ...]

    @property
    def weights(self) -> tuple[float, ...]:
        """A logistic rule's weight on each normalised score, when none is missing."""
        return self.models[0].weights  # type: ignore[attr-defined]

    @property
    def offset(self) -> float:
        """A logistic rule's constant term, on the normalised scores."""
        return self.models[0].offset  # type: ignore[attr-defined]

    def _get_normalised_model(self) -> LogOdds:
        """Return the logistic model with one weight per system, or raise AttributeError."""
        weights = np.zeros(len(self.normalisers))
        weights[list(self.subsets[0])] = self.weights
        return LogOdds(tuple(weights.tolist()), self.offset)

    def _get_raw_model(self) -> LogOdds:
        model = self._get_normalised_model()
        scalers = [scaler for scaler in self.normalisers.values() if isinstance(scaler, Linear)]
        if len(scalers) < len(self.normalisers):
            raise AttributeError("a rule with non-linear normalisers has no raw coefficients")
        coefficients = np.divide(model.weights, [scaler.unit for scaler in scalers])
        intercept = model.offset - coefficients @ [scaler.origin for scaler in scalers]
        return LogOdds(tuple(coefficients.tolist()), float(intercept))

    @property
    def coefficients(self) -> tuple[float, ...]:
        """A logistic rule's factor on each system's raw score, except for clipped outliers."""
        return self._get_raw_model().weights

    @property
    def intercept(self) -> float:
        """A logistic rule's constant term, added to the raw scores times `coefficients`."""
        return self._get_raw_model().offset

    def __call__(self, scores: Scores) -> np.ndarray:
        normalised_scores = normalised(scores, self.normalisers)
        is_missing = np.isnan(normalised_scores)
        fused = np.full(len(scores), np.nan)
        is_pending = np.ones(len(scores), bool)
        for subset, model in zip(self.subsets, self.models, strict=True):
            mask = is_pending & ~is_missing[list(subset)].any(0)
            if mask.any():
                fused[mask] = model(normalised_scores.compress(mask, axis=1)[list(subset)])
                is_pending &= ~mask
        return fused


def _select_subsets(is_present: np.ndarray, system_ranks: np.ndarray) -> list[tuple[int, ...]]:
    """Return all systems, all but one, each alone, and the most common other observed subsets.

    `is_present` has shape (systems, trials). Larger subsets come first, and among those of equal
    size, the ones with higher `system_ranks`.
    """
    system_count = len(is_present)
    if system_count > _MAX_SYSTEMS:
        raise WorkbenchError(f"this rule takes at most {_MAX_SYSTEMS} systems, got {system_count}")
    indices = range(system_count)
    full_mask = (1 << system_count) - 1
    observed_masks = (1 << np.array(indices)) @ is_present[:, ~is_present.all(0)]
    common_masks = pd.Series(observed_masks).value_counts().index[:_MAX_MISSING_PATTERNS]
    bit_masks = {full_mask, *common_masks}
    bit_masks |= {mask for i in indices for mask in (1 << i, full_mask - (1 << i))}
    subsets = [tuple(i for i in indices if mask >> i & 1) for mask in bit_masks if mask]
    return sorted(subsets, key=lambda subset: (-len(subset), sorted(-system_ranks[list(subset)])))


def fit_subsets(
    dev: Scores,
    normalisers: Normalisers,
    fit_model: Callable[[np.ndarray, np.ndarray], Model],
    *,
    max_trials: int,
    order: np.ndarray | None = None,
) -> Classifier:
    """Fit one model per subset of the systems.

    `fit_model` receives the (systems, trials) normalised scores of genuine and of impostor trials.
    Each class has up to `max_trials`, evenly spaced along `order`: by default, `argsort_trials`.
    """
    normalised_scores = normalised(dev, normalisers)
    is_present = ~np.isnan(normalised_scores)
    if order is None:
        order = argsort_trials(normalised_scores)
    system_ranks = argsort_systems(normalised_scores, dev.genuine).argsort()
    models = {}
    for subset in _select_subsets(is_present, system_ranks):
        indices = list(subset)
        genuine_rows, impostor_rows = subsample_by_class(
            order, genuine=dev.genuine, is_usable=is_present[indices].all(0), max_count=max_trials
        )
        if min(len(genuine_rows), len(impostor_rows)) > len(subset):
            models[subset] = fit_model(
                normalised_scores.take(genuine_rows, axis=1)[indices],
                normalised_scores.take(impostor_rows, axis=1)[indices],
            )
        elif len(subset) == 1:
            system = list(normalisers)[subset[0]]
            raise WorkbenchError(
                f"{system}: fitting requires at least 2 genuine and 2 impostor scores, "
                f"got {len(genuine_rows)} and {len(impostor_rows)}"
            )
    return Classifier(normalisers, tuple(models), tuple(models.values()))


@dataclass(frozen=True, eq=False)
class Quadratic:
    """An SVM with the kernel (1 + a·b)², expanded to x'Ax for x = (1, 2 scores - 1)."""

    matrix: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        features = np.vstack([np.ones(scores.shape[1]), 2 * scores - 1])
        return np.einsum("it,ij,jt->t", features, self.matrix, features)


@per_split
def fit_svm(
    dev: Scores, *, systems: Sequence[str] | None = None, penalty: float = 1.0
) -> Classifier:
    """Fit a second-order polynomial support vector machine on sigmoid-normalised scores.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    penalty : float
        The SVM's regularisation parameter C.

    Returns
    -------
    FittedRule
        Wraps a `Classifier`.
    """

    def fit_quadratic(genuine: np.ndarray, impostor: np.ndarray) -> Quadratic:
        points = 2 * np.hstack([genuine, impostor]).T - 1
        labels = np.arange(len(points)) < genuine.shape[1]
        svm = SVC(C=penalty, kernel="poly", degree=2, gamma=1, coef0=1, class_weight="balanced")
        svm.fit(points, labels)
        support_vectors = np.insert(svm.support_vectors_, 0, 1, axis=1)
        matrix = (support_vectors.T * svm.dual_coef_[0]) @ support_vectors
        matrix[0, 0] += svm.intercept_[0]
        return Quadratic(matrix)

    normalisers = fit_normalisers(dev, resolve_systems(dev, systems))
    return fit_subsets(dev, normalisers, fit_quadratic, max_trials=_MAX_SVM_TRIALS)


@dataclass(frozen=True, eq=False)
class GmmRatio:
    """log p(scores | genuine) - log p(scores | impostor).

    Scores are clipped between the lowest genuine and the highest impostor training score, or the
    class medians if those are further out. Outside that range the wider Gaussian would dominate,
    whichever class it models.
    """

    genuine: LazyGmm
    impostor: LazyGmm
    low: np.ndarray
    high: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        points = np.clip(scores.T, self.low, self.high)
        log_ratios = self.genuine.compute_log_likelihoods(
            points
        ) - self.impostor.compute_log_likelihoods(points)
        return log_ratios.astype(np.float64)


@per_split
def fit_gmm_ratio(
    dev: Scores, *, systems: Sequence[str] | None = None, n_mixtures: int = 4
) -> Classifier:
    """Fit the log-likelihood ratio of two GMMs: one of genuine scores, one of impostor scores.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    n_mixtures : int
        The maximum number of Gaussians per class. There is one per 25 trials.

    Returns
    -------
    FittedRule
        Wraps a `Classifier`.
    """

    def fit_class_gmm(scores: np.ndarray) -> Gmm:
        return fit_gmm(
            scores.T,
            n_mixtures=int(np.clip(scores.shape[1] // _TRIALS_PER_MIXTURE, 1, n_mixtures)),
            n_iterations=30,
            variance_floor=0.01 * scores.var(1) + 1e-4,
        )

    def fit_ratio(genuine: np.ndarray, impostor: np.ndarray) -> GmmRatio:
        low = np.minimum(genuine.min(1), np.median(impostor, axis=1))
        high = np.maximum(impostor.max(1), np.median(genuine, axis=1))
        return GmmRatio(fit_class_gmm(genuine), fit_class_gmm(impostor), low=low, high=high)

    normalisers = fit_normalisers(dev, resolve_systems(dev, systems), "robust")
    return fit_subsets(dev, normalisers, fit_ratio, max_trials=_MAX_GMM_TRIALS)
