"""`FusionModel`: the scores, normalisers and fitted rules behind the fusion explorer."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workbench import fusion, metrics
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.fusion.condition_evaluation import RULES_REQUIRING_QUALITY
from workbench.fusion.fitted_rule import FittedRule
from workbench.fusion.fitting import resolve_systems
from workbench.fusion.formulas import Sigmoid
from workbench.fusion.normalisers import fit_sigmoid
from workbench.fusion.resolution import RuleSpec, resolve_rule
from workbench.fusion.rules.adaptive import resolve_adaptive_columns
from workbench.scores.outliers import find_leaking_qualities, find_unusable_systems
from workbench.scores.scores import Scores
from workbench.scores.table import relabel_countermeasure_trials


class SigmoidShape(NamedTuple):
    """The shift and the scale of Eq. 22."""

    shift: float
    scale: float


FUSED = "fused"
DEFAULT_SIGMOID_SHAPE = SigmoidShape(2.0, 2.0)
_MANUAL_RULE_NAMES = ("fixed", "adaptive")


class FusionModel:
    """Scores prepared for fusion, and the rules that apply to them.

    `quality`, `adapts` and `along` are as in `explore.fusion`.

    Attributes
    ----------
    exclusion_reasons : dict of str to str
        Why each unusable system or quality column is excluded.
    manual_rule_names : tuple of str
        The rules whose parameters the sliders can set.
    adaptive_system : str
        The system whose weight is plotted, and which the adaptive rule adapts.
    axis_column : str or None
        The condition on the horizontal axes, if any condition varies.
    """

    def __init__(
        self,
        scores: Scores,
        custom_rules: Mapping[str, RuleSpec],
        *,
        quality: str | None = None,
        adapts: str | None = None,
        along: str | None = None,
    ) -> None:
        scores = relabel_countermeasure_trials(scores)
        # The name FUSED is reserved for the output of the current rule.
        scores = scores.only(*(name for name in scores.systems if name != FUSED))
        resolve_systems(scores, None)  # raises if there are too few systems
        if not scores.has_dev:
            scores = scores.without("group").without("split")
        self.exclusion_reasons = find_unusable_systems(scores) | find_leaking_qualities(scores)
        qualities = tuple(name for name in scores.qualities if name not in self.exclusion_reasons)
        scores = replace(scores, qualities=qualities)
        self.usable_systems = [
            name for name in scores.systems if name not in self.exclusion_reasons
        ]
        can_fuse = len(self.usable_systems) > 1
        self.scores = scores.only(*self.usable_systems) if can_fuse else scores
        self.systems = self.scores.systems
        self.manual_rule_names = _MANUAL_RULE_NAMES if can_fuse else ()
        self.dev = (self.scores.dev if scores.has_dev else self.scores).bona_fide

        adaptive_system, self.quality = resolve_adaptive_columns(
            self.dev, self.systems, adapts, quality
        )
        if adaptive_system not in self.systems:
            raise WorkbenchError(f"adapts must be one of {', '.join(self.systems)}; got {adapts!r}")
        self.adaptive_system = adaptive_system if self.quality else self.systems[0]
        self.fit_functions: dict[str, RuleSpec] = {
            name: fusion.RULES[name]
            for name in dict.fromkeys([*_MANUAL_RULE_NAMES, "wark", *fusion.RULES])
            if self.quality or name not in RULES_REQUIRING_QUALITY
        }
        self.fit_functions |= custom_rules

        self.varying_columns = scores.varying_conditions
        self.axis_column = scores.resolve_axis(along)
        if self.axis_column not in (None, *self.varying_columns):
            raise WorkbenchError(
                f"along must be a condition that varies, one of {self.varying_columns}; "
                f"got {along!r}"
            )
        self._clean_dev_by_split = {
            key.get("split", 0): trials.clean for key, trials in self.dev.group_by("split")
        }
        self._sigmoids_by_split = {
            split: {name: fit_sigmoid(trials, name) for name in self.systems}
            for split, trials in self._clean_dev_by_split.items()
        }
        self._fitted_rules: dict[str, FittedRule] = {}

    def get_sigmoids(self, shape: SigmoidShape) -> dict[int, dict[str, Sigmoid]]:
        """Return the normalisers with this `shape`, by split and then by system."""
        return {
            split: {
                name: replace(sigmoid, shift=shape.shift, scale=shape.scale)
                for name, sigmoid in sigmoids.items()
            }
            for split, sigmoids in self._sigmoids_by_split.items()
        }

    def get_fit_options(self, rule_name: str) -> dict[str, Any]:
        """Return the keyword arguments of the rule's fit function."""
        if rule_name == "adaptive":
            return {"system": self.adaptive_system, "quality": self.quality}
        return {}

    def fit_rule(self, rule_name: str) -> FittedRule:
        """Return the fitted rule, which is cached."""
        if rule_name not in self._fitted_rules:
            with warnings.catch_warnings(action="ignore", category=WorkbenchWarning):
                fit_function = resolve_rule(self.fit_functions[rule_name])
                rule = fit_function(self.scores, **self.get_fit_options(rule_name))
            self._fitted_rules[rule_name] = rule
        return self._fitted_rules[rule_name]

    def create_manual_rule(
        self, weights: tuple[float, ...], shape: SigmoidShape, adaptation: Mapping[str, float]
    ) -> FittedRule:
        """Return a rule with the same parameters in every split.

        It is the adaptive rule if `adaptation` has its ``a`` and ``b``, and else the fixed rule.
        """
        rules: dict[int, Any] = {}
        for split, sigmoids in self.get_sigmoids(shape).items():
            if adaptation:
                rules[split] = fusion.Adaptive(
                    dict(sigmoids),
                    weights,
                    system=self.adaptive_system,
                    quality=str(self.quality),
                    **adaptation,
                )
            else:
                rules[split] = fusion.Fixed(dict(sigmoids), weights)
        return FittedRule(rules)

    def compute_eer_threshold(self, rule: FittedRule) -> float:
        """Return the EER threshold on clean development trials, averaged over splits."""
        thresholds = []
        for split, trials in self._clean_dev_by_split.items():
            split_rule = rule if rule.held_out else rule.rules[split]
            fused_scores = np.asarray(split_rule(trials))
            genuine = trials.genuine
            curve = metrics.det_curve(
                genuine=fused_scores[genuine], impostor=fused_scores[~genuine]
            )
            thresholds.append(curve.eer_threshold)
        return float(np.mean(thresholds))
