"""Compare fusion rules with the systems that they fuse, in each test condition."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench import metrics
from workbench.errors import WorkbenchWarning
from workbench.fusion.comparison import add_fused_systems, get_usable_systems
from workbench.fusion.resolution import RuleSpecs
from workbench.scores.evaluation.bootstrap import describe_difference
from workbench.scores.evaluation.summary import compare_to_best_system, compute_error_rates
from workbench.scores.scores import Scores
from workbench.scores.table import relabel_countermeasure_trials
from workbench.utils.type_checks import report_wrong_types

DEFAULT_RULES = ("fixed", "adaptive", "noise-resistant", "two-sided")
RULES_REQUIRING_QUALITY = ("adaptive", "two-sided")


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    """The metrics of rules and fused systems in each condition, as `robustness` returns them.

    A trial without a score counts as rejected, so no system gains by dropping trials.

    Parameters
    ----------
    table : DataFrame
        One row per system and condition. ``change`` is the EER minus that of the condition's
        ``best_expert``, and a rule is ``catastrophic`` where its paired 95% interval is above 0.
        ``hter`` is at one threshold for all conditions.
    scores : Scores
        The trials, with each rule as a system.
    experts : tuple of str
        The systems that were fused.
    """

    table: pd.DataFrame
    scores: Scores
    experts: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """Return each system's mean rates and its number of catastrophic conditions."""
        rate_columns = "eer", "hter", "cllr", "attack_acceptance"
        means = {name: (name, "mean") for name in rate_columns if name in self.table}
        return self.table.groupby("system", sort=False).agg(
            **means, worst_change=("change", "max"), n_catastrophic=("catastrophic", "sum")
        )

    def difference(self, first: str, second: str) -> metrics.Difference:
        """Test whether two systems' mean EERs over the conditions differ, with a paired bootstrap.

        Parameters
        ----------
        first, second : str
            The systems.

        Returns
        -------
        Difference
            The mean EER of `first` minus that of `second`.
        """
        trials = self.scores.evaluation_trials
        changes = [
            condition_trials.resample_eer(first) - condition_trials.resample_eer(second)
            for _, condition_trials in trials.group_by(*trials.condition_columns)
        ]
        description = describe_difference(trials, first, second, aggregation="mean of")
        return metrics.Resampled.mean(changes).difference.with_description(description)

    def __repr__(self) -> str:
        formatters: Any = dict.fromkeys(["eer", "hter", "attack_acceptance"], "{:.1%}".format)
        formatters |= {"cllr": "{:.2f}".format, "worst_change": "{:+.1%}".format}
        text = self.summary().rename_axis(None).to_string(formatters=formatters)
        condition_count = len(self.table) // len(self.scores.systems)
        return f"{self.scores.corpus or 'Scores'}: means over {condition_count} conditions\n{text}"


@report_wrong_types
def robustness(scores: Scores, rules: RuleSpecs | None = None) -> Robustness:
    """Fit each rule once, on all development trials, and test it in every condition.

    Parameters
    ----------
    scores : Scores
        The trials.
    rules : list or dict, optional
        As in `compare`. By default fixed and noise-resistant, and also adaptive and two-sided if
        the scores have a quality column.

    Returns
    -------
    Robustness
    """
    if rules is None:
        rules = [
            name
            for name in DEFAULT_RULES
            if scores.qualities or name not in RULES_REQUIRING_QUALITY
        ]
    fused, exclusion_notes = add_fused_systems(relabel_countermeasure_trials(scores), rules)
    for note in exclusion_notes:
        warnings.warn(note, WorkbenchWarning, stacklevel=3)
    changes = compare_to_best_system(fused, get_usable_systems(scores), by_condition=True)
    filled = fused.failing_as()
    rates = compute_error_rates(filled, filled.systems, with_intervals=False)
    table = rates.assign(**changes.drop(columns="min_cllr"))
    table["catastrophic"] = ~table["system"].isin(scores.systems) & (table["change_low"] > 0)
    return Robustness(table, filled, scores.systems)
