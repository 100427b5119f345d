"""Fit rules without leakage: on each split's development trials, or by cross-validation."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Concatenate, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike

from workbench import metrics
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.fusion.array_inputs import tabulate_training_arrays
from workbench.fusion.fitted_rule import FittedRule, Rule, record_columns
from workbench.fusion.folds import (
    assign_row_folds,
    assign_subject_folds,
    get_trial_folds,
    mark_as_dev,
)
from workbench.fusion.normalisers import Normaliser, fit_sigmoid
from workbench.scores.outliers import find_leaking_qualities, find_unusable_systems
from workbench.scores.scores import Scores
from workbench.scores.table import check_columns, relabel_countermeasure_trials
from workbench.utils.arrays import as_list
from workbench.utils.parallel import lock_user_code, parallel_map
from workbench.utils.type_checks import check_types, report_wrong_types

FitFunction = Callable[[Scores], Rule]

FOLD_COUNT = 5
_COMPARISON_SAMPLE_SIZE = 200


class PerSplitFit[**Options](Protocol):
    """A fit function as `per_split` returns it."""

    @overload
    def __call__(
        self, dev: Scores, /, *args: Options.args, **kwargs: Options.kwargs
    ) -> FittedRule: ...

    @overload
    def __call__(
        self, X: ArrayLike, y: ArrayLike, /, *args: Options.args, **kwargs: Options.kwargs
    ) -> FittedRule: ...


class ExcludedColumnWarning(WorkbenchWarning):
    """A system or quality was excluded from a fit, because it is constant or leaks the label."""


class TooFewSystemsError(WorkbenchError):
    """Fewer than two systems are available to fuse."""


@dataclass(frozen=True)
class SingleSystem:
    """The fallback rule when only one system is usable: that system's normalised score."""

    system: str
    normaliser: Normaliser

    def __call__(self, scores: Scores) -> np.ndarray:
        return self.normaliser(scores[self.system])


def compute_eer_threshold(rule: Rule, trials: Scores) -> float:
    """Return the EER threshold of the fused scores of `trials`."""
    fused = np.asarray(rule(trials))
    genuine = trials.genuine
    curve = metrics.det_curve(genuine=fused.compress(genuine), impostor=fused.compress(~genuine))
    return curve.eer_threshold


def _are_equivalent(rule: Rule, other_rules: Sequence[Rule], dev: Scores) -> bool:
    """Return whether all `other_rules` give the same scores as `rule` on a sample of `dev`."""
    sample = dev.rows(np.arange(0, len(dev), 1 + len(dev) // _COMPARISON_SAMPLE_SIZE))
    return all(np.array_equal(other(sample), rule(sample), equal_nan=True) for other in other_rules)


def _cross_validate(scores: Scores, fit: FitFunction) -> FittedRule:
    """Fit one rule on all trials and one without each fold, with offsets that align the folds."""
    dev = mark_as_dev(scores)
    folds = assign_subject_folds(scores, FOLD_COUNT)
    row_folds = assign_row_folds(scores, folds)
    probe_folds, claimed_folds = get_trial_folds(scores, folds, row_folds)

    def fit_without_fold(fold: int | None) -> tuple[Rule, float]:
        if fold is None:
            return fit(dev), np.nan
        training = dev.rows((probe_folds != fold) & (claimed_folds != fold))
        try:
            if training.genuine.all() or not training.genuine.any():
                raise WorkbenchError(
                    "fitting requires genuine and impostor trials, "
                    f"got {training.genuine.sum():,} and {(~training.genuine).sum():,}"
                )
            fold_rule = fit(training)
            return fold_rule, compute_eer_threshold(fold_rule, training)
        except WorkbenchError as error:
            raise WorkbenchError(
                f"too few subjects to cross-validate: in a fold, {error}"
            ) from None

    (rule, _), *fold_results = parallel_map(fit_without_fold, [None, *range(len(folds))])
    held_out = tuple(fold_rule for fold_rule, _ in fold_results)
    thresholds = np.array([threshold for _, threshold in fold_results])
    if _are_equivalent(rule, held_out, dev) or not np.isfinite(thresholds).all():
        thresholds[:] = 0
    offsets = tuple((thresholds.mean() - thresholds).tolist())
    return FittedRule(
        {0: rule}, held_out=held_out, folds=folds, offsets=offsets, row_folds=row_folds
    )


@check_types
def per_split[**Options](
    fit: Callable[Concatenate[Scores, Options], Rule],
) -> PerSplitFit[Options]:
    """Wrap `fit` so that it receives development trials only, one split at a time.

    Without development trials, it is cross-validated by subject. Attacks are removed, unless
    there are no impostor trials. So are constant systems, systems whose missing scores leak the
    label, and qualities that leak it.

    Parameters
    ----------
    fit : callable
        Maps development `Scores` to a rule: a function from `Scores` to one score per trial.

    Returns
    -------
    callable
        The wrapped function, which takes any `Scores` and returns a `FittedRule`. It also takes
        ``X, y`` as in scikit-learn, and then fits on all the rows.
    """
    return _wrap_fit(fit, with_attacks=False)


def per_split_with_attacks[**Options](
    fit: Callable[Concatenate[Scores, Options], Rule],
) -> PerSplitFit[Options]:
    """Wrap `fit` as `per_split` does, but keep the attacks in its trials."""
    return _wrap_fit(fit, with_attacks=True)


def _get_requested_qualities(options: Mapping[str, Any]) -> list[str]:
    """Return the columns that the options `quality` and `qualities` name."""
    requested = options.get("qualities")
    groups = requested.values() if isinstance(requested, Mapping) else [requested]
    return [name for group in [*groups, options.get("quality")] for name in as_list(group)]


def _check_requested_qualities(scores: Scores, options: Mapping[str, Any]) -> None:
    """Raise an error if the option `quality` or `qualities` names a column that leaks labels."""
    names = _get_requested_qualities(options)
    columns = [name for name in names if name in scores.table and name not in scores.systems]
    for reason in find_leaking_qualities(scores, columns).values():
        raise WorkbenchError(reason)


def _fit_without_leakage(
    fit: Callable[..., Rule],
    scores: Scores,
    args: Sequence[Any],
    options: dict[str, Any],
    *,
    with_attacks: bool,
) -> FittedRule:
    """Call ``fit(dev, *args, **options)`` for each split, or for each cross-validation fold."""
    scores = relabel_countermeasure_trials(scores)
    requested_systems = as_list(options.get("systems")) or list(scores.systems)
    check_columns(scores, *requested_systems)
    unusable_systems = find_unusable_systems(replace(scores, systems=tuple(requested_systems)))
    _check_requested_qualities(scores, options)
    leaking_qualities = find_leaking_qualities(scores)
    for message in [*unusable_systems.values(), *leaking_qualities.values()]:
        warnings.warn(message, ExcludedColumnWarning, stacklevel=3)
    usable_systems = tuple(name for name in requested_systems if name not in unusable_systems)
    if as_list(options.get("systems")):
        options = options | {"systems": usable_systems}
    scores = replace(
        scores if with_attacks else scores.bona_fide,
        systems=tuple(name for name in scores.systems if name not in unusable_systems),
        qualities=tuple(name for name in scores.qualities if name not in leaking_qualities),
    )

    def fit_split(dev: Scores) -> Rule:
        try:
            rule = report_wrong_types(fit)(dev, *args, **options)
        except TooFewSystemsError:
            if not unusable_systems:
                raise
            return SingleSystem(usable_systems[0], fit_sigmoid(dev.clean, usable_systems[0]))
        if not callable(rule):
            raise WorkbenchError(
                f"a fit function must return a function of Scores, got {type(rule).__name__}"
            )
        return rule.rule if isinstance(rule, FittedRule) and not rule.held_out else rule

    with lock_user_code(fit):
        if "dev" not in scores.groups:
            return _cross_validate(scores.without("split"), fit_split)
        splits = {int(key.get("split", 0)): trials for key, trials in scores.dev.group_by("split")}
        return FittedRule(dict(zip(splits, parallel_map(fit_split, splits.values()), strict=True)))


def _pop_trials(options: dict[str, Any]) -> Any:
    """Remove and return the trials that were passed by keyword."""
    for name in "dev", "X":
        if name in options:
            return options.pop(name)
    raise WorkbenchError("expected Scores, or X with its labels y, as the first argument, got none")


def _wrap_fit[**Options](
    fit: Callable[Concatenate[Scores, Options], Rule], *, with_attacks: bool
) -> PerSplitFit[Options]:
    @wraps(fit)
    def fit_per_split(*arguments: Any, **options: Any) -> FittedRule:
        trials, *args = arguments or [_pop_trials(options)]
        qualities = _get_requested_qualities(options)
        if isinstance(trials, Scores):
            scores = trials
            qualities = qualities or list(scores.qualities)
            columns = (*(as_list(options.get("systems")) or scores.systems), *qualities)
        else:
            labels, *args = args or [options.pop("y", None)]
            scores, columns = tabulate_training_arrays(trials, labels, qualities)
        rule = _fit_without_leakage(fit, scores, args, options, with_attacks=with_attacks)
        return record_columns(rule, columns, qualities)

    fit_per_split.is_per_split = True  # type: ignore[attr-defined]
    return fit_per_split


def ensure_per_split(fit: FitFunction) -> Callable[..., Any]:
    """Wrap `fit` with `per_split`, unless it is wrapped already."""
    return fit if getattr(fit, "is_per_split", False) else per_split(fit)


def resolve_systems(dev: Scores, systems: Sequence[str] | None) -> Sequence[str]:
    """Return `systems`, or by default all systems of `dev`. There must be at least two."""
    systems = systems or dev.systems
    if len(systems) < 2:
        raise TooFewSystemsError(f"fusion needs two systems or more, got only {', '.join(systems)}")
    return systems


def check_is_fused(system: str, systems: Sequence[str]) -> None:
    """Raise a `WorkbenchError` unless `system` is one of the fused `systems`."""
    if system not in systems:
        raise WorkbenchError(
            f"system {system!r} is not among the fused systems: {', '.join(systems)}"
        )
