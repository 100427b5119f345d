"""Any scikit-learn classifier as a fusion rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
lazy from sklearn.base import clone

from workbench.errors import WorkbenchError
from workbench.fusion.fitting import per_split
from workbench.fusion.normalisers import fit_normalisers
from workbench.fusion.rules.classifiers import Classifier, fit_subsets
from workbench.scores.scores import Scores
from workbench.utils.parallel import lock_user_code

_MIN_PROBABILITY = 1e-12


def is_estimator(value: object) -> bool:
    """Return whether `value` is a scikit-learn estimator or its class, without importing one."""
    return hasattr(type(value), "get_params") or (
        isinstance(value, type) and hasattr(value, "get_params")
    )


def _check_classifier(classifier: Any) -> None:
    if isinstance(classifier, type):
        raise WorkbenchError(
            f"classifier must be an instance, such as {classifier.__name__}(), got the class"
        )
    has_scores = hasattr(classifier, "decision_function") or hasattr(classifier, "predict_proba")
    is_supervised = hasattr(classifier, "__sklearn_tags__") and (
        classifier.__sklearn_tags__().estimator_type == "classifier"
    )
    if not (is_supervised and has_scores):
        raise WorkbenchError(
            "classifier must be a scikit-learn classifier with decision_function or "
            f"predict_proba, got {type(classifier).__name__}"
        )


def _clone_with_seed(classifier: Any) -> Any:
    """Return an unfitted copy in which each unset ``random_state`` is 0."""
    copy = clone(classifier)
    unset_seeds = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset_seeds, 0))


@dataclass(frozen=True, eq=False)
class ScikitLearnClassifier:
    """A copy of `template`, trained on (systems, trials) scores on first use.

    Most subsets of the systems are never used, because few scores are missing.
    """

    template: Any
    genuine: np.ndarray
    impostor: np.ndarray

    @cached_property
    def estimator(self) -> Any:
        """The fitted classifier."""
        features = np.hstack([self.genuine, self.impostor]).T
        # The trials are sorted by score, which would bias a classifier's own validation folds.
        order = np.random.default_rng(0).permutation(len(features))
        labels = (order < self.genuine.shape[1]).astype(int)
        try:
            return _clone_with_seed(self.template).fit(features[order], labels)
        except ValueError as error:
            raise WorkbenchError(
                f"{type(self.template).__name__} cannot be fitted on {features.shape[1]} "
                f"system(s): {' '.join(str(error).split())}"
            ) from error

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        with lock_user_code(self.template):
            if hasattr(self.estimator, "decision_function"):
                return self.estimator.decision_function(scores.T)
            probabilities = self.estimator.predict_proba(scores.T).astype(np.float64)
        impostor_logs, genuine_logs = np.log(probabilities.clip(_MIN_PROBABILITY)).T
        return genuine_logs - impostor_logs


@per_split
def fit_classifier(
    dev: Scores,
    classifier: Any,
    *,
    systems: Sequence[str] | None = None,
    normaliser: str = "robust",
) -> Classifier:
    """Fit a scikit-learn classifier on normalised scores.

    The fused score is its ``decision_function``, or else the log-odds of ``predict_proba``.
    `save` refuses the rule, because it never pickles.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    classifier : scikit-learn classifier
        It is cloned, and an unset ``random_state`` becomes 0.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    normaliser : str
        One of `NORMALISERS`.

    Returns
    -------
    FittedRule
        Wraps a `Classifier`, whose ``models[0].estimator`` is the fitted clone.
    """
    _check_classifier(classifier)
    normalisers = fit_normalisers(dev, systems or dev.systems, normaliser)
    create_model = partial(ScikitLearnClassifier, clone(classifier))
    rule = fit_subsets(dev, normalisers, create_model, max_trials=len(dev))
    rule.models[0](np.zeros((len(rule.subsets[0]), 1)))  # trains it, so that errors arise here
    return rule
