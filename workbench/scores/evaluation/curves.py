"""Curves computed from a score table: the DET confidence band and the expected performance."""

import numpy as np

from workbench import metrics
from workbench.metrics.intervals import compute_crossing_intervals
from workbench.scores.evaluation.bootstrap import bootstrap_eer
from workbench.scores.table import RowIndex, TrialTable

_BAND_POINT_COUNT = 60


def _select_band_thresholds(values: np.ndarray, genuine: np.ndarray) -> np.ndarray:
    """Return thresholds at quantiles of both classes, densest in the tails."""
    curve = metrics.det_curve(genuine=values[genuine], impostor=values[~genuine])
    tail = np.geomspace(1 / len(values), 0.5, _BAND_POINT_COUNT)
    quantiles = np.concatenate([tail, np.linspace(0, 1, _BAND_POINT_COUNT), 1 - tail])
    genuine_scores, impostor_scores = (
        sorted_scores[(quantiles * (len(sorted_scores) - 1)).astype(int)]
        for sorted_scores in (curve.genuine, curve.impostor)
    )
    above_genuine = np.nextafter(genuine_scores, np.inf)
    return np.unique(np.concatenate([genuine_scores, impostor_scores, above_genuine]))


def _resample_crossings(
    trials: TrialTable, system: str, *, rows: RowIndex, directions: np.ndarray
) -> np.ndarray:
    """Return the multiple of each direction at which it crosses each resampled DET curve.

    `directions` has shape (2, directions), and the result (directions, resamples).
    """
    values = trials[system][rows]
    genuine = trials.genuine[rows]
    claimed, probe_subject, subject_count = trials.get_subject_codes()
    fa, fr = metrics.resample_rates(
        values,
        _select_band_thresholds(values, genuine),
        genuine=genuine,
        claimed=claimed[rows],
        person=probe_subject[rows],
        n_people=subject_count,
    )
    is_valid = ~np.isnan(fa[0] + fr[0])
    # Add the operating points that accept every trial and that reject every trial.
    fa = np.pad(fa[:, is_valid], ((1, 1), (0, 0)), constant_values=((1, 0), (0, 0)))
    fr = np.pad(fr[:, is_valid], ((1, 1), (0, 0)), constant_values=((0, 1), (0, 0)))
    resample_indices = np.arange(fa.shape[1])
    crossings = np.full((directions.shape[1], len(is_valid)), np.nan)
    for index, (fa_component, fr_component) in enumerate(directions.T):
        scaled_fa = fa / fa_component
        scaled_fr = fr / fr_component
        crossing_indices = (scaled_fr >= scaled_fa).argmax(0)
        before = crossing_indices - 1, resample_indices
        after = crossing_indices, resample_indices
        points = scaled_fa[before], scaled_fr[before], scaled_fa[after], scaled_fr[after]
        crossings[index, is_valid] = metrics.crossing_rate(*points)
    return crossings


def compute_det_band(
    scores: TrialTable, system: str, eer: metrics.Resampled | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the two edges, each (FA and FR, points), of a pointwise 95% band on the DET curve.

    The band is measured along lines of constant FR / FA, as the splits are averaged. On FA = FR
    it is the interval of `eer`, the bootstrapped EER, which is computed if it is not passed.
    """
    trials = scores.evaluation_trials
    eer = eer or bootstrap_eer(trials, system)
    genuine_count = eer.trial_count
    impostor_count = trials.count_distinct_trials(~trials.genuine & ~np.isnan(trials[system]))
    ratios = np.union1d(np.geomspace(0.1 / genuine_count, impostor_count, _BAND_POINT_COUNT), [1])
    directions = np.array([np.minimum(1 / ratios, 1), np.minimum(ratios, 1)])
    split_crossings = [
        _resample_crossings(trials, system, rows=rows, directions=directions)
        for rows in trials.select_split_rows(system)
    ]
    crossings = np.mean(split_crossings, axis=0)
    crossings[ratios == 1] = eer.resamples
    trial_counts = np.minimum(genuine_count * directions[1], impostor_count * directions[0])
    trial_counts[ratios == 1] = genuine_count
    low, high = compute_crossing_intervals(crossings, trial_counts, eer.effective_subject_count)
    return directions * low, directions * high


def compute_expected_performance(
    scores: TrialTable, system: str, weights: np.ndarray
) -> np.ndarray:
    """Return the test HTER at the development threshold minimising w FA + (1 - w) FR, per w."""
    split_hters = []
    for _, trials in scores.group_by("split"):
        dev_curve = trials.dev.det(system)
        fa, fr = dev_curve.hull
        best_indices = (np.outer(weights, fa) + np.outer(1 - weights, fr)).argmin(1)
        dev_thresholds = [dev_curve.threshold_at(fa=rate) for rate in fa[best_indices]]
        split_hters.append(np.mean(trials.test.det(system).rates(dev_thresholds), axis=0))
    return np.mean(split_hters, axis=0)
