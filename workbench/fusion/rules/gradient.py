"""Fixed weights by gradient descent on a smoothed error count, for many systems."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.special import expit

from workbench.fusion.fitting import per_split, resolve_systems
from workbench.fusion.formulas import weighted_sum
from workbench.fusion.normalisers import fit_normalisers, normalised
from workbench.fusion.rules.fixed import Fixed
from workbench.fusion.sampling import argsort_trials, subsample_by_class
from workbench.scores.scores import Scores

_MAX_TRIALS_PER_CLASS = 10_000
# The learning rate and the temperature decay geometrically. The temperature is the width of the
# smoothed error, relative to the distance between the class means.
_INITIAL_SCHEDULE = 1, 0.1
_FINAL_SCHEDULE = 0.2, 0.03


def _impute_missing_scores(scores: np.ndarray) -> np.ndarray:
    """Replace NaN in (systems, trials) `scores` with the mean of the trial's other scores."""
    equal_weights = np.full((len(scores), 1), 1 / len(scores))
    return np.where(np.isnan(scores), weighted_sum(scores, equal_weights), scores)


def _optimise_weights(genuine: np.ndarray, impostor: np.ndarray, step_count: int) -> np.ndarray:
    """Run exponentiated gradient descent from equal weights, on (systems, trials) scores."""
    impostor_means = impostor.mean(1)
    separations = genuine.mean(1) - impostor_means
    classes = [(-1, genuine - impostor_means[:, None]), (1, impostor - impostor_means[:, None])]
    weights = np.full(len(genuine), 1 / len(genuine))
    threshold = 0.5
    for learning_rate, temperature in np.geomspace(_INITIAL_SCHEDULE, _FINAL_SCHEDULE, step_count):
        fused_separation = max(weights @ separations, 1e-9)
        gradient = np.zeros(len(weights))
        threshold_gradient = 0.0
        for sign, centred in classes:
            fused = weights @ centred / fused_separation  # impostor mean 0, genuine mean 1
            errors = expit(sign * (fused - threshold) / temperature)
            slopes = sign * errors * (1 - errors) / len(errors)
            gradient += (centred @ slopes - separations * (fused @ slopes)) / fused_separation
            threshold_gradient -= slopes.sum()
        gradient_scale = np.abs(gradient).max() + 1e-300
        weights = weights * np.exp(-0.1 * learning_rate * gradient / gradient_scale)
        weights /= weights.sum()
        threshold -= 0.01 * learning_rate * np.sign(threshold_gradient)
    return weights


@per_split
def fit_gradient(
    dev: Scores,
    *,
    systems: Sequence[str] | None = None,
    normaliser: str = "sigmoid",
    n_steps: int = 200,
) -> Fixed:
    """Fit fixed weights by gradient descent on a smoothed clean error count, for many systems.

    Updates are multiplicative, so the weights stay positive and sum to 1. The threshold is
    optimised with them.

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.
    normaliser : {"sigmoid", "z", "min-max", "tanh", "robust"}
        The method of score normalisation.
    n_steps : int
        The number of steps, starting from equal weights.

    Returns
    -------
    FittedRule
        Wraps a `Fixed`.
    """
    clean = dev.clean
    normalisers = fit_normalisers(clean, resolve_systems(dev, systems), normaliser)
    for system in normalisers:
        clean.det(system)  # raises if a class has no scores
    normalised_scores = normalised(clean, normalisers)
    class_rows = subsample_by_class(
        argsort_trials(normalised_scores),
        genuine=clean.genuine,
        is_usable=~np.isnan(normalised_scores).all(0),
        max_count=_MAX_TRIALS_PER_CLASS,
    )
    genuine, impostor = (
        _impute_missing_scores(normalised_scores.take(rows, axis=1)) for rows in class_rows
    )
    weights = _optimise_weights(genuine, impostor, n_steps)
    return Fixed(normalisers, tuple(weights.tolist()))
