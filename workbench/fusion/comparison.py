"""Compare fusion rules with the systems that they fuse, in one table."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from html import escape

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.fusion.fitted_rule import FittedRule
from workbench.fusion.fitting import (
    FOLD_COUNT,
    ExcludedColumnWarning,
    resolve_systems,
)
from workbench.fusion.folds import subsample_training_trials
from workbench.fusion.resolution import RuleSpecs, fit_and_apply, resolve_rules
from workbench.metrics.cost import Cost
from workbench.scores.evaluation.formatting import format_summary, render_summary
from workbench.scores.evaluation.preset_summary import add_preset_columns
from workbench.scores.evaluation.presets import resolve_settings
from workbench.scores.evaluation.summary import compare_to_best_system, summarise_systems
from workbench.scores.outliers import find_leaking_qualities, find_unusable_systems
from workbench.scores.scores import Scores
from workbench.scores.table import (
    has_only_attack_negatives,
    relabel_countermeasure_trials,
)
from workbench.utils.parallel import lock_user_code, parallel_map
from workbench.utils.type_checks import report_wrong_types


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The metrics of each rule and each fused system, as `compare` returns them.

    All rates cover the same trials: a failure to acquire counts as a rejection, and ``n_missing``
    is their number.

    Parameters
    ----------
    table : DataFrame
        One row per system and rule. ``change``, ``change_low`` and ``change_high`` are the EER
        minus that of the best system, with its paired 95% interval.
    scores : Scores
        The trials, with each rule as a system.
    notes : tuple of str
        How the rules were fitted, and what was excluded.
    """

    table: pd.DataFrame
    scores: Scores
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([render_summary(self.table, brief=True), *self.notes])

    def _repr_html_(self) -> str:
        text_table, legend = format_summary(self.table, brief=True)
        notes = "<br>".join(map(escape, [legend, *self.notes]))
        return f'<div class="tex2jax_ignore">{text_table.to_html(index=False)}<p>{notes}</p></div>'


def _try_fuse(
    scores: Scores, subsample: Scores, fit: Callable[..., FittedRule]
) -> np.ndarray | WorkbenchError:
    """Return the result of `fuse`, or the error that it raises."""
    try:
        with lock_user_code(fit):
            return fit_and_apply(fit, scores, subsample=subsample)
    except WorkbenchError as error:
        return error


def add_fused_systems(scores: Scores, rules: RuleSpecs | None) -> tuple[Scores, list[str]]:
    """Return `scores` with each rule as a system, and notes on what was excluded.

    If `rules` is None, those that cannot be fitted are skipped. Otherwise a failure is an error.
    """
    trials = relabel_countermeasure_trials(scores)
    notes = [*find_unusable_systems(trials).values(), *find_leaking_qualities(trials).values()]
    if rules is None:
        resolve_systems(scores, None)  # raises if there are fewer than two
    fits = resolve_rules(rules)
    with warnings.catch_warnings(action="ignore", category=ExcludedColumnWarning):  # in `notes`
        results = parallel_map(
            partial(_try_fuse, scores, subsample_training_trials(scores)), fits.values()
        )
    fused = scores
    rules_by_error: dict[str, list[str]] = {}
    for name, result in zip(fits, results, strict=True):
        if not isinstance(result, WorkbenchError):
            fused = fused.with_system(f"{name} rule" if name in scores.table else name, result)
        elif rules is not None:
            raise WorkbenchError(f"{name}: {result}")
        else:
            rules_by_error.setdefault(str(result), []).append(name)
    if fused is scores and rules_by_error:
        most_common_error = max(rules_by_error, key=lambda error: len(rules_by_error[error]))
        raise WorkbenchError(f"no rule could be fitted: {most_common_error}")
    notes += [f"Excluded {', '.join(names)}: {error}" for error, names in rules_by_error.items()]
    return fused, [f"{note}." for note in notes]


def get_usable_systems(scores: Scores) -> list[str]:
    """Return the systems that rules may fuse, and are compared with."""
    unusable_systems = find_unusable_systems(relabel_countermeasure_trials(scores))
    return [system for system in scores.systems if system not in unusable_systems]


def _describe_fitting(scores: Scores) -> str:
    if scores.has_dev:
        return "Rules were fitted on the development trials; rates are for the test trials."
    if "person" in scores.table or "claimed" in scores.table:
        fold_unit = "subject"
    else:
        fold_unit = "probe" if "probe" in scores.table else "trial"
    return f"Rules were cross-validated by {fold_unit}, in up to {FOLD_COUNT} folds."


@report_wrong_types
def compare(
    scores: Scores,
    rules: RuleSpecs | None = None,
    *,
    cost: Cost | None = None,
    fa: float | Sequence[float] = 0.01,
    metrics: str | None = None,
    partitions: str | Sequence[str] = (),
) -> Comparison:
    """Fit several rules, and test each against the best single system.

    Parameters
    ----------
    scores : Scores
        The trials.
    rules : list or dict, optional
        Names from `RULES`, fit functions or scikit-learn classifiers, in a list or by name. By
        default, all of `RULES` that apply.
    cost, fa, metrics, partitions : optional
        As in `Scores.summary`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> result = wb.fusion.compare(wb.load_scores().clean, ["sum", "logistic"])
    >>> list(result.table["system"])
    ['speech', 'face', 'sum', 'logistic']
    """
    settings = resolve_settings(scores, metrics, cost=cost, fa=fa, partitions=partitions)
    fused, exclusion_notes = add_fused_systems(scores, rules)
    trials = relabel_countermeasure_trials(fused)
    changes = compare_to_best_system(trials, get_usable_systems(scores), by_condition=False)
    best_expert = changes.pop("best_expert")[0]
    summary = summarise_systems(
        trials.failing_as(),
        trials.systems,
        cost=settings.cost,
        fa=settings.fa,
        by_condition=False,
        with_intervals=False,  # `changes` has them
    )
    table = summary.assign(**changes)
    if has_only_attack_negatives(scores):
        table["attack_eer"] = table["eer"]  # the column that `Scores.summary` has for these trials
    table = add_preset_columns(table, fused, fused.systems, settings.preset, fill_missing=True)

    fitting_note = _describe_fitting(scores)
    notes = [
        fitting_note,
        f"Change is the EER minus that of {best_expert}, the best expert.",
        *exclusion_notes,
    ]
    if table["n_missing"].any():
        notes.append("A missing score counts as a rejection.")
    if has_only_attack_negatives(scores):
        notes.append("There are no impostor trials, so fits and rates are against the attacks.")
    if table["n_attack"].any():
        notes.append("Of the built-in rules, only logistic and pav are fitted on attack trials.")
    input_notes = [note for note in scores.notes if note != fitting_note]
    fused = replace(fused, notes=(*input_notes, fitting_note))
    return Comparison(table, fused, (*notes, *input_notes))
