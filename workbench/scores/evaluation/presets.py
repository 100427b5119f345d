"""The presets of ``metrics=``: which trials each official metric weights, and its parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real

import numpy as np

from workbench.errors import WorkbenchError
from workbench.metrics import challenges
from workbench.metrics.cost import DEFAULT_COST, Cost
from workbench.metrics.det import check_fa
from workbench.metrics.weighted import CostMetric, WeightedTrials, weight_trials
from workbench.scores.evaluation.estimates import MIN_EXPECTED_FALSE_ACCEPTS, Estimate, Estimator
from workbench.scores.evaluation.selection import select_test_trials
from workbench.scores.table import CONDITION_COLUMNS, TrialTable
from workbench.tables.cells import normalise_name
from workbench.utils.arrays import as_list

_IJB_FARS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_SRE_PARTITIONS = (
    "gender",
    "num_enroll_segs",
    "phone_num_match",
    "source_type",
    "source_type_match",
    "language_match",
)

type Weighting = Callable[[TrialTable, np.ndarray], WeightedTrials | None]


@dataclass(frozen=True)
class Metric:
    """A summary column: how the trials are weighted, and what is estimated from them.

    `failure_score` replaces a missing score when systems are compared on all trials.
    """

    name: str
    weighting: Weighting
    estimate: Callable[[Estimator], Estimate | None]
    failure_score: float = -np.inf


@dataclass(frozen=True)
class Preset:
    """The metrics that are added to a summary of one table, with a note on their parameters.

    `cost` is None unless the preset fixes the summary's DCF. `columns` are added to the test trials
    before they are grouped.
    """

    metrics: Sequence[Metric] = ()
    note: str = ""
    cost: Cost | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)


def _weight_bona_fide(trials: TrialTable, values: np.ndarray) -> WeightedTrials:
    """Genuine against impostor trials."""
    return weight_trials(np.where(trials.attack, np.nan, values), trials.genuine)


def _weight_countermeasure(trials: TrialTable, values: np.ndarray) -> WeightedTrials:
    """Bona fide trials, including impostors, against attacks."""
    return weight_trials(values, ~trials.attack)


def _weight_sasv(trials: TrialTable, values: np.ndarray) -> WeightedTrials | None:
    """Genuine trials against impostors and attacks."""
    return challenges.weight_sasv_trials(values, trials.genuine, trials.attack)


def _define_cost(name: str, weighting: Weighting, metric: CostMetric) -> Metric:
    return Metric(name, weighting, partial(Estimator.estimate_cost, metric=metric))


def _define_asvspoof5(trials: TrialTable) -> Preset:
    if not trials.attack.any():
        raise WorkbenchError(
            "metrics='asvspoof5' requires attack trials, got none; label them spoof, or map "
            "their label with labels= (--label VALUE=attack)"
        )
    cost = challenges.COUNTERMEASURE_COST
    has_impostors = (~trials.genuine & ~trials.attack).any()
    prefix = "cm_" if has_impostors else ""  # without impostors, this is the only DCF and Cllr
    weighting = _weight_countermeasure
    metrics = [
        _define_cost(f"{prefix}min_dcf", weighting, CostMetric((cost,))),
        _define_cost(f"{prefix}actual_dcf", weighting, CostMetric((cost,), is_minimum=False)),
        Metric(f"{prefix}cllr", weighting, Estimator.estimate_cllr, failure_score=0.0),
        Metric("cm_eer", weighting, Estimator.estimate_eer),
        _define_cost("min_t_dcf", weighting, challenges.define_min_t_dcf()),
    ]
    tandem_note = "The t-DCF is in tandem with the organisers' ASV system."
    if not has_impostors:
        return Preset(metrics, f"ASVspoof 5, bona fide against attacks. {tandem_note}", cost)
    note = (
        "ASVspoof 5: a-DCF at priors 0.9405, 0.0095, 0.05 and costs 1, 10, 10.\n"
        f"CM metrics are of bona fide trials against attacks, at {cost}.\n{tandem_note}"
    )
    return Preset([_define_cost("min_a_dcf", _weight_sasv, challenges.MIN_A_DCF), *metrics], note)


def _define_voxsrc(_: TrialTable) -> Preset:
    cost = challenges.VOXSRC_COST
    metric = _define_cost("min_dcf", _weight_bona_fide, CostMetric((cost,)))
    return Preset([metric], "VoxSRC ranks systems by min DCF.", cost)


def _define_tar(far: float) -> Metric:
    name = f"tar_at_far_{np.format_float_scientific(far, trim='-', exp_digits=1)}"
    return Metric(name, _weight_bona_fide, partial(Estimator.estimate_tar, far=far))


def _assign_folds(trials: TrialTable) -> np.ndarray:
    """Return each trial's fold, from the row order within its condition and split."""
    folds = np.zeros(len(trials), int)
    for rows in trials.get_group_indices("split", *CONDITION_COLUMNS).values():
        bona_fide_rows = rows[~trials.attack[rows]]
        genuine = trials.genuine[bona_fide_rows]
        row_folds = challenges.assign_lfw_folds(genuine)
        if row_folds is None:
            raise WorkbenchError(
                "metrics='lfw' requires ten consecutive folds, each half genuine, got "
                f"{genuine.sum():,} genuine and {(~genuine).sum():,} impostor trials that do not "
                "form them; pass pairs.txt with trials= (--trials), or add a column named fold"
            )
        folds[bona_fide_rows] = row_folds
    return folds


def _define_lfw(trials: TrialTable) -> Preset:
    columns = {} if "fold" in trials.table else {"fold": _assign_folds(trials)}
    fold_count = len(np.unique(columns["fold"] if columns else trials["fold"]))
    if fold_count < 2:
        raise WorkbenchError("metrics='lfw' requires at least 2 values in the column fold, got 1")
    origin = "the row order" if columns else "the column fold"
    note = (
        f"LFW: accuracy is the mean of {fold_count} folds from {origin}, each at the threshold "
        "with the best accuracy on the others."
    )
    metric = Metric("accuracy", _weight_bona_fide, Estimator.estimate_fold_accuracy)
    return Preset([metric], note, columns=columns)


def _find_columns(trials: TrialTable, *names: str) -> list[str]:
    """Return the table's spelling of each of `names` that it has."""
    columns = {normalise_name(column): column for column in trials.table}
    return [columns[name] for name in map(normalise_name, names) if name in columns]


def _mark_value(trials: TrialTable, name: str, value: str) -> np.ndarray:
    """Return a mask of the trials that have `value` in the column `name`, if there is one."""
    for column in _find_columns(trials, name):
        return (trials.table[column] == value).to_numpy(bool)
    return np.zeros(len(trials), bool)


def _mark_excluded_sre_trials(trials: TrialTable) -> np.ndarray:
    """Return the trials outside the CTS cost: VAST, and impostors on the enrolment's phone."""
    is_same_phone_impostor = _mark_value(trials, "phone_num_match", "Y") & ~trials.genuine
    return is_same_phone_impostor | _mark_value(trials, "data_source", "vast")


def _define_sre(trials: TrialTable, partitions: Sequence[str] = ()) -> Preset:
    columns = [trials.resolve_column(name) for name in partitions]
    columns = columns or _find_columns(trials, *_SRE_PARTITIONS)

    def weight_partitions(subset: TrialTable, values: np.ndarray) -> WeightedTrials:
        values = np.where(subset.attack | _mark_excluded_sre_trials(subset), np.nan, values)
        return weight_trials(values, subset.genuine, subset.get_group_codes(*columns))

    priors = " and ".join(map(str, challenges.SRE_PRIORS))
    note = f"NIST SRE: the primary cost is the mean DCF at P(target) = {priors}"
    if columns:
        note += f", with equal weights for the partitions by {', '.join(columns)}."
    else:
        note += ".\nNo column is a known partition, so trials are pooled; see --partition."
    if excluded_count := _mark_excluded_sre_trials(trials).sum():
        note += f"\nIt excludes {excluded_count:,} VAST or same-phone impostor trials."
    metrics = [
        _define_cost(name, weight_partitions, challenges.define_primary_cost(is_minimum=is_minimum))
        for name, is_minimum in (("primary_cost", False), ("min_primary_cost", True))
    ]
    eer = Metric("equalised_eer", weight_partitions, Estimator.estimate_eer)
    return Preset([*metrics, eer], note)


PRESETS: Mapping[str, Callable[[TrialTable], Preset]] = {
    "asvspoof5": _define_asvspoof5,
    "ijb": lambda _: Preset(),  # it has only TARs, which `resolve_settings` adds
    "lfw": _define_lfw,
    "sre": _define_sre,
    "voxsrc": _define_voxsrc,
}


@dataclass(frozen=True)
class SummarySettings:
    """The cost and false acceptance rate of a summary's standard columns, and its other metrics."""

    cost: Cost
    fa: float
    preset: Preset


def _check_fa_values(fa: float | Sequence[float]) -> list[float]:
    values = np.ravel(np.asarray(fa, object)).tolist()
    if not values or not all(isinstance(value, Real) for value in values):
        raise WorkbenchError(f"fa must be a number or a sequence of numbers, got {fa!r}")
    for value in values:
        check_fa(value)
    return values


def _select_preset(scores: TrialTable, name: str | None, partitions: Sequence[str]) -> Preset:
    if name is not None and not (isinstance(name, str) and name in PRESETS):
        raise WorkbenchError(f"metrics must be one of {', '.join(PRESETS)}, got {name!r}")
    if partitions and name != "sre":
        raise WorkbenchError(
            f"partitions={list(partitions)} (--partition) requires metrics='sre', got {name!r}"
        )
    if name is None:
        return Preset()
    trials = select_test_trials(scores)
    return _define_sre(trials, partitions) if partitions else PRESETS[name](trials)


def resolve_settings(
    scores: TrialTable,
    metrics: str | None,
    *,
    cost: Cost | None,
    fa: float | Sequence[float],
    partitions: str | Sequence[str],
) -> SummarySettings:
    """Validate the options of `Scores.summary` that select its metrics, and apply the defaults."""
    fa_values = _check_fa_values(fa)
    preset = _select_preset(scores, metrics, as_list(partitions))
    if cost and preset.cost and cost != preset.cost:
        raise WorkbenchError(f"metrics={metrics!r} fixes the DCF at {preset.cost}, got {cost}")
    if metrics == "ijb" or len(fa_values) > 1:
        fars = {*fa_values, *(_IJB_FARS if metrics == "ijb" else ())}
        note = (
            f"A FAR is unresolved, and has no TAR, with fewer than {MIN_EXPECTED_FALSE_ACCEPTS} / "
            "FAR distinct impostor trials."
        )
        all_metrics = [*preset.metrics, *map(_define_tar, sorted(fars, reverse=True))]
        preset = replace(preset, metrics=all_metrics, note=f"{preset.note}\n{note}".lstrip())
    return SummarySettings(preset.cost or cost or DEFAULT_COST, fa_values[0], preset)
