"""The trials that the fusion explorer displays, and their error rates as the tables give them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from workbench import fusion, metrics
from workbench.errors import WorkbenchError
from workbench.explore.fusion_explorer.model import FUSED, FusionModel, SigmoidShape
from workbench.fusion.fitted_rule import FittedRule
from workbench.fusion.formulas import Sigmoid
from workbench.fusion.rules.weighted import compute_trial_weights
from workbench.scores.evaluation.formatting import format_level
from workbench.scores.scores import Scores

WEIGHT_GRID = np.linspace(0, 1, 21)


class ClassIndices(NamedTuple):
    """The row indices of the genuine trials and of the impostor trials."""

    genuine: np.ndarray
    impostor: np.ndarray


class SystemMetrics:
    """One system's error rates on the selected trials. A failure to acquire is a rejection."""

    def __init__(self, trials: TrialSelection, scores: np.ndarray) -> None:
        self.trials = trials
        self.is_missing = np.isnan(scores)
        self.scores = np.where(self.is_missing, -np.inf, scores)
        self.split_curves = {
            level: [self._compute_curve(indices) for indices in splits]
            for level, splits in trials.split_indices.items()
        }
        # Equal to `get_curve(level).eer`, without sorting each level's pooled scores per event.
        self.eers = {
            level: float(np.mean([curve.eer for curve in curves]))
            for level, curves in self.split_curves.items()
        }
        self._averaged_curves: dict[Any, metrics.DetCurve] = {}
        self._bootstraps: dict[Any, metrics.Resampled] = {}

    @property
    def eer_percentages(self) -> np.ndarray:
        """The EER at each level, in percent."""
        return 100 * np.array(list(self.eers.values()))

    def get_curve(self, level: Any) -> metrics.DetCurve:
        """Return the curve that `Scores.det` gives for the trials at `level`."""
        if level not in self._averaged_curves:
            self._averaged_curves[level] = metrics.average_curves(self.split_curves[level])
        return self._averaged_curves[level]

    def get_bootstrap(self, level: Any) -> metrics.Resampled:
        """Return the bootstrap resamples of the EER at `level`."""
        if level not in self._bootstraps:
            level_scores = self.scores[self.trials.level_indices[level]]
            level_trials = self.trials.get_level_trials(level).with_system(FUSED, level_scores)
            self._bootstraps[level] = level_trials.resample_eer(FUSED)
        return self._bootstraps[level]

    def compare_to_system(self, other: SystemMetrics, level: Any) -> metrics.Difference:
        """Return this system's EER minus that of `other` at `level`, with its paired interval."""
        return self.get_bootstrap(level).compare(other.get_bootstrap(level))

    def compare_to_best_expert(self, level: Any) -> metrics.Difference:
        """Return the paired test of `fusion.compare` and `fusion.robustness` at `level`."""
        expert_bootstraps = [
            self.trials.expert_metrics[name].get_bootstrap(level)
            for name in self.trials.model.usable_systems
        ]
        return self.get_bootstrap(level).compare_to_best(expert_bootstraps)

    def _compute_curve(self, indices: ClassIndices) -> metrics.DetCurve:
        return metrics.det_curve(
            genuine=self.scores[indices.genuine], impostor=self.scores[indices.impostor]
        )


class TrialSelection:
    """The displayed trials, grouped by level of the condition on the horizontal axes.

    `filters` fixes other columns: the group, the split, another condition or subject metadata.
    With `matched_column`, only impostors who match the claimed subject in it are retained.
    If no condition varies, the only level is None.
    """

    def __init__(
        self, model: FusionModel, filters: Mapping[str, Any], matched_column: str = ""
    ) -> None:
        self.model = model
        self.filters = dict(filters)
        self.matched_column = matched_column
        self.systems = model.systems
        selected = model.scores.same(matched_column) if matched_column else model.scores
        selected = selected.where(**filters)
        self.bona_fide = selected.bona_fide
        self.attacks = selected.rows(selected.attack)

        genuine = self.bona_fide.genuine
        has_splits = "split" in selected.table
        self._splits = self.bona_fide["split"] if has_splits else np.zeros(len(genuine), int)
        self.level_indices = self._group_by_level()
        self.class_indices = {
            level: ClassIndices(indices[genuine[indices]], indices[~genuine[indices]])
            for level, indices in self.level_indices.items()
        }
        self.split_indices = {
            level: self._group_by_split(indices) for level, indices in self.class_indices.items()
        }
        self._check_both_classes_are_scored()

        self.expert_metrics = {
            name: SystemMetrics(self, self.bona_fide[name]) for name in self.systems
        }
        self.best_experts = {level: self._find_best_expert(level) for level in self.level_indices}
        self.best_expert_eers = np.array(
            [self.expert_metrics[name].eers[level] for level, name in self.best_experts.items()]
        )
        self._trials_by_split = {
            key.get("split", 0): trials for key, trials in self.bona_fide.group_by("split")
        }
        self._trials_by_level: dict[Any, Scores] = {}
        self._normalised_by_shape: dict[SigmoidShape, np.ndarray] = {}
        self._fixed_rule_normalisers: Any = None
        self._fixed_rule_inputs: Any = None

    def _group_by_level(self) -> dict[Any, np.ndarray]:
        column = self.model.axis_column
        if not column:
            return {None: np.arange(len(self.bona_fide))}
        groups = self.bona_fide.get_group_indices(column)
        return {level: groups[level,] for level in self.bona_fide.levels(column)}

    def _group_by_split(self, indices: ClassIndices) -> list[ClassIndices]:
        genuine_splits = self._splits[indices.genuine]
        impostor_splits = self._splits[indices.impostor]
        return [
            ClassIndices(
                indices.genuine[genuine_splits == split], indices.impostor[impostor_splits == split]
            )
            for split in np.unique(genuine_splits)
        ]

    def _check_both_classes_are_scored(self) -> None:
        for level, class_indices in self.class_indices.items():
            for system in self.systems:
                for class_name, indices in class_indices._asdict().items():
                    if not np.isnan(self.bona_fide[system][indices]).all():
                        continue
                    location = "in the selected trials"
                    if level is not None:
                        location = f"at {self.format_level(level)}"
                    raise WorkbenchError(
                        f"system {system!r} has no {class_name} scores {location}; "
                        "a DET curve requires both genuine and impostor scores"
                    )

    def _find_best_expert(self, level: Any) -> str:
        return min(
            self.model.usable_systems, key=lambda name: self.expert_metrics[name].eers[level]
        )

    def format_level(self, level: Any) -> str:
        column = self.model.axis_column
        return format_level(column, level, standalone=column == "snr_db")

    def get_level_trials(self, level: Any) -> Scores:
        """Return the trials at `level`, without their systems."""
        if level not in self._trials_by_level:
            self._trials_by_level[level] = self.bona_fide.only().rows(self.level_indices[level])
        return self._trials_by_level[level]

    def apply_rule(self, rule: FittedRule) -> np.ndarray:
        """Return ``rule(self.bona_fide)``, using the cached splits and normalised scores."""
        if len(rule.rules) > 1:
            fused_scores = np.empty(len(self.bona_fide))
            for split, trials in self._trials_by_split.items():
                fused_scores[self._splits == split] = rule.rules[split](trials)
            return fused_scores
        if not rule.held_out and type(rule.rule) is fusion.Fixed:
            return self._apply_fixed_rule(rule.rule)
        return np.asarray(rule(self.bona_fide), np.float64)

    def _apply_fixed_rule(self, rule: fusion.Fixed) -> np.ndarray:
        normalisers = list(rule.normalisers.items())
        if normalisers != self._fixed_rule_normalisers:
            self._fixed_rule_inputs = fusion.normalised(self.bona_fide, rule.normalisers)
            self._fixed_rule_normalisers = normalisers
        return fusion.weighted_sum(self._fixed_rule_inputs, np.array(rule.weights)[:, None])

    def get_normalised_scores(self, shape: SigmoidShape) -> np.ndarray:
        """Return the (systems, trials) normalised scores. Only the latest `shape` is cached."""
        if shape not in self._normalised_by_shape:
            normalised = np.empty((len(self.systems), len(self.bona_fide)))
            for split, sigmoids in self.model.get_sigmoids(shape).items():
                in_split = self._splits == split
                normalised[:, in_split] = [
                    sigmoid(self.bona_fide[name][in_split]) for name, sigmoid in sigmoids.items()
                ]
            self._normalised_by_shape = {shape: normalised}
        return self._normalised_by_shape[shape]

    def distribute_weights(self, adaptive_weight: Any, weights: tuple[float, ...]) -> np.ndarray:
        """Return weights that give `adaptive_weight`, a scalar or array, to the adaptive system.

        The other systems divide the remainder in the proportions of `weights`.
        """
        is_adaptive = np.array(self.systems) == self.model.adaptive_system
        other_weights = np.where(is_adaptive, 0, np.array(weights) + 1e-12)
        proportions = other_weights / other_weights.sum()
        adaptive_term = np.multiply.outer(adaptive_weight, is_adaptive)
        return adaptive_term + np.multiply.outer(1 - adaptive_weight, proportions)

    def compute_eer_by_weight(self, shape: SigmoidShape, weights: tuple[float, ...]) -> np.ndarray:
        """Return the (levels, `WEIGHT_GRID`) EERs of fixed weights for the adaptive system."""
        normalised = self.get_normalised_scores(shape).copy()
        normalised[[name not in self.model.usable_systems for name in self.systems]] = np.nan
        normalised[:, np.isnan(normalised).all(0)] = -1  # rejected at any weight
        candidates = self.distribute_weights(WEIGHT_GRID, weights)
        genuine = self.bona_fide.genuine

        def compute_split_eers(class_indices: ClassIndices) -> np.ndarray:
            indices = np.hstack(class_indices)
            return fusion.eer_by_weight(normalised[:, indices], genuine[indices], candidates)

        return np.array(
            [
                np.mean([compute_split_eers(indices) for indices in splits], axis=0)
                for splits in self.split_indices.values()
            ]
        )

    def compute_trial_weights(self, rule: FittedRule) -> np.ndarray:
        """Return the adaptive system's weight in each trial.

        It is NaN unless `rule` is a weighted sum that is comparable with the weight map.
        """
        weights = np.full(len(self.bona_fide), np.nan)
        system_index = self.systems.index(self.model.adaptive_system)
        for split, split_rule in rule.rules.items():
            in_split = self._splits == split
            if isinstance(split_rule, fusion.Adaptive | fusion.Wark):
                weights[in_split] = compute_trial_weights(split_rule, self.bona_fide)[
                    system_index, in_split
                ]
            elif (
                isinstance(split_rule, fusion.Fixed)
                and tuple(split_rule.normalisers) == self.systems
                and isinstance(split_rule.normalisers[self.systems[0]], Sigmoid)
            ):
                weights[in_split] = split_rule.weights[system_index]
        return weights

    def compute_attack_acceptance(
        self, rule: FittedRule, level: Any, threshold: float
    ) -> tuple[int, float]:
        """Return the number of attacks at `level`, and the fraction that `rule` accepts."""
        attacks = self.attacks
        if self.model.axis_column and len(attacks):
            attacks = attacks.rows(attacks[self.model.axis_column] == level)
        if not len(attacks):
            return 0, 0.0
        return len(attacks), float(np.mean(rule(attacks) >= threshold))

    def create_boundary_grid(
        self, normalised_scores: Mapping[str, np.ndarray], shape: SigmoidShape, level: Any
    ) -> dict[int, Scores]:
        """Return synthetic trials, by split, whose scores normalise to `normalised_scores`.

        Other systems normalise to 0.5, and each quality is its median at `level`.
        """
        qualities = self.bona_fide.qualities
        level_qualities = self.bona_fide.table[list(qualities)].iloc[self.level_indices[level]]
        median_qualities = level_qualities.median().to_dict()
        sigmoids_by_split = self.model.get_sigmoids(shape)
        grids = {}
        for split in self._trials_by_split:
            raw_scores = {
                name: _invert_sigmoid(sigmoid, normalised_scores.get(name, 0.5))
                for name, sigmoid in sigmoids_by_split[split].items()
            }
            table = pd.DataFrame({"genuine": False, **median_qualities, **raw_scores})
            grids[split] = Scores(table, self.systems, qualities)
        return grids


def _invert_sigmoid(sigmoid: Sigmoid, normalised: np.ndarray | float) -> np.ndarray:
    return sigmoid.mean + sigmoid.std * (sigmoid.scale * logit(normalised) - sigmoid.shift)
