"""`FusionClassifier`: a fusion rule as a scikit-learn estimator."""

import inspect
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench.errors import WorkbenchError
from workbench.fusion.array_inputs import make_column_names, tabulate_training_arrays
from workbench.fusion.fitted_rule import record_columns
from workbench.fusion.fitting import FitFunction, TooFewSystemsError, compute_eer_threshold
from workbench.fusion.resolution import resolve_rule
from workbench.fusion.rules.registry import LLR_RULES
from workbench.scores.io.labels import BONA_FIDE, GENUINE, classify_label
from workbench.utils.arrays import as_list

_POLARITY_LEARNING_RULES = ("gmm", "logistic", "pav", "svm")
_VALIDATION_OPTIONS: Mapping[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


def _gives_llrs(estimator: FusionClassifier) -> bool:
    return isinstance(estimator.rule, str) and estimator.rule in LLR_RULES


def _find_genuine_index(classes: np.ndarray) -> int:
    """Return 0 if only the first class is a word for genuine trials, and otherwise 1."""
    is_genuine = [
        isinstance(label, str) and classify_label(label, {}) in (GENUINE, BONA_FIDE)
        for label in classes
    ]
    return 0 if is_genuine == [True, False] else 1


class FusionClassifier(ClassifierMixin, BaseEstimator):
    """A fusion rule as a binary scikit-learn classifier.

    ``X`` has one column per system or quality, with NaN for a failure to acquire. The genuine
    class is the greater label, unless the other is a word such as ``genuine`` or ``bonafide``.
    Trials share subjects, so cross-validate with ``GroupKFold`` or use `compare`.

    Parameters
    ----------
    rule : str or callable
        A name from `RULES`, or a fit function.
    qualities : sequence of str or int
        The columns of ``X`` that are quality measures, by name or index.
    options : dict, optional
        Keyword arguments of the fit function, such as ``{"normaliser": "z"}``.

    Attributes
    ----------
    rule_ : FittedRule
        The fitted rule, which `save` can store.
    threshold_ : float
        The fused score at the decision boundary: 0 for a rule that gives log-likelihood ratios,
        and otherwise the EER threshold of the training trials.

    Examples
    --------
    >>> scores = wb.load_scores().clean.where(split=0)
    >>> dev, test = scores.dev.table, scores.test.table
    >>> model = wb.fusion.FusionClassifier().fit(dev[["speech", "face"]], dev["genuine"])
    >>> wb.metrics.eer(test["genuine"], model.decision_function(test[["speech", "face"]])) < 0.1
    True
    """

    def __init__(
        self,
        rule: str | FitFunction = "logistic",
        *,
        qualities: Sequence[str | int] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.rule = rule
        self.qualities = qualities
        self.options = options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # The other rules assume that higher means accept, which arbitrary features contradict.
        tags.classifier_tags.poor_score = self.rule not in _POLARITY_LEARNING_RULES
        tags.input_tags.allow_nan = True
        return tags

    def _get_column_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", make_column_names(self.n_features_in_)))

    def _resolve_qualities(self) -> list[str]:
        names = self._get_column_names()
        qualities = []
        for quality in as_list(self.qualities):
            if isinstance(quality, Integral) and -len(names) <= int(quality) < len(names):
                qualities.append(names[int(quality)])
            elif quality in names:
                qualities.append(quality)
            else:
                raise WorkbenchError(
                    f"qualities must be names or indices of the columns {names}, got {quality!r}"
                )
        return qualities

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the rule on all the trials.

        Parameters
        ----------
        X : array_like of shape (trials, columns)
            The scores and qualities.
        y : array_like of shape (trials,)
            The labels, of two classes.

        Returns
        -------
        FusionClassifier
        """
        features, labels = validate_data(self, X, y, **_VALIDATION_OPTIONS)
        check_classification_targets(labels)
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise WorkbenchError(
                "Only binary classification is supported. "
                f"y must have 2 classes, got {len(self.classes_)} class(es)"
            )
        fit = resolve_rule(self.rule)
        options = self.options or {}
        try:
            inspect.signature(fit).bind(None, **options)
        except TypeError as error:
            raise WorkbenchError(f"options={options!r} are invalid for the rule: {error}") from None
        dev, columns = tabulate_training_arrays(
            pd.DataFrame(features, columns=self._get_column_names()),
            class_indices == _find_genuine_index(self.classes_),
            self._resolve_qualities(),
        )
        try:
            self.rule_ = record_columns(fit(dev, **options), columns, dev.qualities)
        except TooFewSystemsError as error:
            raise WorkbenchError(f"X has {self.n_features_in_} feature(s): {error}") from None
        self.threshold_ = 0.0 if _gives_llrs(self) else compute_eer_threshold(self.rule_, dev)
        return self

    def _compute_margins(self, X: ArrayLike) -> np.ndarray:
        """Return the fused scores minus `threshold_`."""
        check_is_fitted(self, "rule_")
        features = validate_data(self, X, reset=False, **_VALIDATION_OPTIONS)
        return self.rule_(features) - self.threshold_

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the fused scores minus `threshold_`, with positive values for ``classes_[1]``.

        Parameters
        ----------
        X : array_like of shape (trials, columns)
            The scores and qualities.

        Returns
        -------
        ndarray of shape (trials,)
            NaN for a trial that no system scored.
        """
        margins = self._compute_margins(X)
        return margins if _find_genuine_index(self.classes_) else -margins

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each trial's class. A trial that no system scored is rejected.

        Parameters
        ----------
        X : array_like of shape (trials, columns)
            The scores and qualities.

        Returns
        -------
        ndarray of shape (trials,)
        """
        is_accepted = self._compute_margins(X) > 0
        genuine_index = _find_genuine_index(self.classes_)
        return self.classes_[np.where(is_accepted, genuine_index, 1 - genuine_index)]

    @available_if(_gives_llrs)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the posteriors at equal priors, for a rule that gives log-likelihood ratios.

        Parameters
        ----------
        X : array_like of shape (trials, columns)
            The scores and qualities.

        Returns
        -------
        ndarray of shape (trials, 2)
            In the order of ``classes_``.
        """
        log_odds = self.decision_function(X)
        return expit(np.column_stack([-log_odds, log_odds]))
