"""Resolve the forms in which a rule is specified: a name, a fit function or a classifier."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from workbench import fusion
from workbench.errors import WorkbenchError
from workbench.fusion.fitted_rule import FittedRule
from workbench.fusion.fitting import FitFunction, ensure_per_split, per_split
from workbench.fusion.folds import subsample_training_trials
from workbench.fusion.rules.registry import SUBSAMPLED_FITS
from workbench.fusion.rules.scikit_learn import fit_classifier, is_estimator
from workbench.scores.scores import Scores
from workbench.utils.arrays import as_list
from workbench.utils.type_checks import report_wrong_types


class Estimator(Protocol):
    """A scikit-learn estimator."""

    def get_params(self) -> dict[str, Any]: ...


type RuleSpec = str | FitFunction | Estimator
type RuleSpecs = RuleSpec | Sequence[RuleSpec] | Mapping[str, RuleSpec]


def resolve_rule(rule: RuleSpec) -> Callable[..., FittedRule]:
    """Return the fit function of `rule`, wrapped by `per_split`."""
    if isinstance(rule, str):
        if rule not in fusion.RULES:
            raise WorkbenchError(
                f"there is no rule {rule!r}; available rules: {', '.join(fusion.RULES)}"
            )
        return resolve_rule(fusion.RULES[rule])
    if is_estimator(rule):
        return per_split(lambda dev: fit_classifier(dev, rule))
    if not callable(rule) or isinstance(rule, FittedRule):
        raise WorkbenchError(
            "a rule must be a name from RULES, a fit function or a scikit-learn classifier, "
            f"got {type(rule).__name__}"
        )
    return ensure_per_split(rule)


def _get_rule_name(rule: Any) -> str:
    if isinstance(rule, str):
        return rule
    return getattr(rule, "__name__", type(rule).__name__).removeprefix("fit_")


def name_rules(rules: RuleSpecs) -> dict[str, RuleSpec]:
    """Return `rules` by name. In a list, a function or a classifier supplies its own."""
    if isinstance(rules, Mapping):
        return dict(rules)
    is_single = isinstance(rules, str) or callable(rules) or is_estimator(rules)
    rules_by_name: dict[str, RuleSpec] = {}
    rule: Any
    for rule in [rules] if is_single else as_list(rules):
        name = _get_rule_name(rule)
        if rules_by_name.setdefault(name, rule) != rule:
            raise WorkbenchError(f"two rules are named {name!r}; pass a dict of name to rule")
    return rules_by_name


def resolve_rules(rules: RuleSpecs | None) -> dict[str, Callable[..., FittedRule]]:
    """Return the fit functions by name. None selects all of `RULES`."""
    named_rules = name_rules(fusion.RULES if rules is None else rules)
    return {name: resolve_rule(rule) for name, rule in named_rules.items()}


def fit_and_apply(
    fit: Callable[..., FittedRule], scores: Scores, *, subsample: Scores
) -> np.ndarray:
    """Return the result of `fuse`. Only `SUBSAMPLED_FITS` are fitted on the `subsample`."""
    training = subsample if fit in SUBSAMPLED_FITS else scores
    rule = fit(training if training.has_dev else training.without("group"))
    return rule(scores)


@report_wrong_types
def fuse(scores: Scores, fit: RuleSpec) -> np.ndarray:
    """Return a fused score for every trial, from a rule not fitted on the evaluation trials.

    A built-in rule that is in neither paper is cross-validated on up to 25,000 trials per class.

    Parameters
    ----------
    scores : Scores
        The trials.
    fit : str, callable or scikit-learn classifier
        A name from `RULES`, a classifier as in `fit_classifier`, or a function that maps
        development `Scores` to a rule: a function from `Scores` to one score per trial.

    Returns
    -------
    ndarray of shape (trials,)

    Examples
    --------
    >>> def fit_mean(dev):
    ...     normalisers = wb.fusion.fit_normalisers(dev, dev.systems)
    ...     return lambda trials: wb.fusion.normalised(trials, normalisers).mean(axis=0)
    >>> scores = wb.load_scores()
    >>> scores.with_system("mine", wb.fusion.fuse(scores, fit_mean)).systems
    ('speech', 'face', 'mine')
    """
    return fit_and_apply(resolve_rule(fit), scores, subsample=subsample_training_trials(scores))
