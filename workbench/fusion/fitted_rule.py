"""`FittedRule`: the result of every fit function, whether per split or cross-validated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError
from workbench.fusion.array_inputs import tabulate_features
from workbench.fusion.folds import SubjectFolds, get_trial_folds
from workbench.scores.scores import Scores

Rule = Callable[[Scores], np.ndarray]
_REPORTED_ATTRIBUTES = "coefficients", "intercept", "weights", "offset", "qualities"


def _average_parameter(values: Sequence[Any]) -> Any:
    """Average one parameter over splits, recursively. Raise TypeError if it has no mean."""
    first = values[0]
    if isinstance(first, float):
        return float(np.mean(values))
    if isinstance(first, tuple):
        return tuple(map(_average_parameter, zip(*values, strict=True)))
    if isinstance(first, dict):
        return {key: _average_parameter([value[key] for value in values]) for key in first}
    if is_dataclass(first) and not isinstance(first, type):
        names = [dataclass_field.name for dataclass_field in fields(first)]
        means = {
            name: _average_parameter([getattr(value, name) for value in values]) for name in names
        }
        return replace(first, **means)
    if isinstance(first, str | int) and len(set(values)) == 1:
        return first
    raise TypeError(f"cannot average values of type {type(first).__name__}")


def get_parameters(rule: Any) -> dict[str, Any]:
    """Return a rule's scalar parameters, and those with one float per system, by display name."""
    systems = list(getattr(rule, "normalisers", ()))
    parameters = dict(getattr(rule, "parameters", {}))
    for name in dict.fromkeys([*_REPORTED_ATTRIBUTES, *getattr(rule, "__dataclass_fields__", ())]):
        value = getattr(rule, name, None)
        if isinstance(value, float | str | bool):
            parameters[name] = value
        elif (
            isinstance(value, tuple) and len(value) == len(systems) and isinstance(value[0], float)
        ):
            label = name.removesuffix("s").replace("_", " ")
            for system, system_value in zip(systems, value, strict=True):
                parameters[f"{label} of {system}"] = system_value
    return parameters


def _format_parameters(rule: Any) -> str:
    """Format `get_parameters`, without the normalised weights if there are raw coefficients."""
    parameters = get_parameters(rule)
    has_raw_coefficients = any(name.startswith("intercept") for name in parameters)
    return ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in parameters.items()
        if not (has_raw_coefficients and name.startswith(("weight of ", "offset")))
    )


@dataclass(frozen=True, repr=False)
class FittedRule:
    """A fusion rule, fitted per split or per fold to avoid leakage. Call it on `Scores`.

    It also takes a DataFrame, or an array of shape (trials, columns) in the order of `columns`.
    An array has no ids, so it is never scored by `held_out`.

    The underlying rule's parameters, such as ``weights``, are available as attributes. With
    several splits they are the mean over splits, and `parameters` lists each split's.

    Attributes
    ----------
    rules : dict of int to callable
        One rule per split, since one split's development trials are another's test trials.
        Trials without a split get the mean of the rules' scores.
    held_out, folds, offsets : tuple
        Empty unless the rule was cross-validated. Then the subjects in ``folds[i]`` are scored by
        ``held_out[i]``, which was fitted without them, plus ``offsets[i]``, which aligns the folds'
        training thresholds. Other subjects are scored by `rule`, which was fitted on all trials.
    row_folds : ndarray, optional
        The fold assignment of trials that have no subject ids.
    columns, quality_columns : tuple of str
        The input columns, and those among them that are quality measures.

    Examples
    --------
    >>> scores = wb.load_scores()
    >>> rule = wb.fusion.fit_fixed(scores.dev)
    >>> len(rule.weights), list(rule.parameters.index), rule(scores).shape
    (2, [0, 1], (44352,))
    """

    rules: dict[int, Rule]
    held_out: tuple[Rule, ...] = ()
    folds: SubjectFolds = ()
    offsets: tuple[float, ...] = ()
    row_folds: np.ndarray | None = field(default=None, compare=False)
    columns: tuple[str, ...] = ()
    quality_columns: tuple[str, ...] = ()

    @property
    def rule(self) -> Any:
        """The underlying rule, such as a `Fixed`. With several splits, use `rules` instead."""
        if len(self.rules) != 1:
            raise _create_per_split_error("rule")
        return next(iter(self.rules.values()))

    @property
    def parameters(self) -> pd.DataFrame:
        """The fitted parameters, with one row per split."""
        rows = [get_parameters(rule) for rule in self.rules.values()]
        return pd.DataFrame(rows, pd.Index(list(self.rules), name="split"))

    def __call__(self, scores: Scores | ArrayLike) -> np.ndarray:
        if not isinstance(scores, Scores):
            columns = self.columns or tuple(getattr(self, "normalisers", ()))
            rule = self if isinstance(scores, pd.DataFrame) else drop_folds(self)
            return rule(tabulate_features(scores, columns, self.quality_columns))
        if self.held_out:
            trial_folds, _ = get_trial_folds(scores, self.folds, self.row_folds)
            rules = dict(enumerate([self.rule, *self.held_out], start=-1))
            offsets = np.append(self.offsets, 0)  # fold -1 has no offset
            return _apply_rules_by_key(scores, trial_folds, rules) + offsets[trial_folds]
        if len(self.rules) == 1:
            return self.rule(scores)
        if "split" not in scores.table:
            return np.mean([rule(scores) for rule in self.rules.values()], axis=0)
        if unknown_splits := set(pd.unique(scores["split"])) - set(self.rules):
            raise WorkbenchError(
                f"the rule was not fitted on split {min(unknown_splits)}; "
                f"fitted splits: {', '.join(map(str, self.rules))}"
            )
        return _apply_rules_by_key(scores, scores["split"], self.rules)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "rules":
            raise AttributeError(name)
        if name == "rule":  # reached when the property raises AttributeError
            raise _create_per_split_error(name)
        try:
            values = [getattr(rule, name) for rule in self.rules.values()]
            return values[0] if len(values) == 1 else _average_parameter(values)
        except TypeError, ValueError, KeyError:
            raise _create_per_split_error(name) from None

    def __repr__(self) -> str:
        has_splits = len(self.rules) > 1
        if self.held_out:
            method = f"cross-validated in {len(self.folds)} folds"
        elif has_splits:
            method = "fitted on the development trials of each split"
        else:
            method = "fitted on the development trials"
        first_rule = next(iter(self.rules.values()))
        lines = [f"{getattr(first_rule, '__name__', type(first_rule).__name__)} rule, {method}"]
        for split, rule in self.rules.items():
            if parameters := _format_parameters(rule):
                lines.append(f"split {split}: {parameters}" if has_splits else parameters)
        return "\n".join(lines)


def record_columns(
    rule: FittedRule, columns: Sequence[str], qualities: Sequence[str]
) -> FittedRule:
    """Return `rule` with the order of its input `columns`, of which some are `qualities`."""
    return replace(rule, columns=tuple(dict.fromkeys(columns)), quality_columns=tuple(qualities))


def drop_folds(rule: FittedRule) -> FittedRule:
    """Return `rule` without its cross-validation folds, which serve only the training trials."""
    return replace(rule, held_out=(), folds=(), offsets=(), row_folds=None)


def _create_per_split_error(name: str) -> AttributeError:
    return AttributeError(f"{name!r} differs between splits; read it from .rules[split]")


def _apply_rules_by_key(scores: Scores, keys: np.ndarray, rules: dict[int, Rule]) -> np.ndarray:
    """Score each trial with the rule for its value in `keys`, which is a split or a fold."""
    fused = np.empty(len(scores))
    for key, rule in rules.items():
        rows = np.flatnonzero(keys == key)
        if rows.size:
            fused[rows] = rule(scores.rows(rows))
    return fused
