"""Closed-set and open-set identification error rates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench import metrics
from workbench.errors import WorkbenchError
from workbench.metrics.bootstrap import RESAMPLE_COUNT, draw_subject_counts
from workbench.metrics.intervals import count_effective_subjects
from workbench.metrics.thresholds import estimate_threshold_interval
from workbench.scores.table import MODEL_COLUMNS, TrialTable
from workbench.utils.type_checks import report_wrong_types


def get_probe_codes(scores: TrialTable) -> np.ndarray:
    """Return a code per trial, shared by all trials of one recording in one condition."""
    probe_columns = [column for column in ("probe", "side", "person") if column in scores.table]
    model_columns = [column for column in MODEL_COLUMNS if column in scores.table]
    if not probe_columns or not model_columns:
        raise WorkbenchError(
            "the scores must have a 'probe' or 'person' column and a 'claimed' or 'model' column, "
            f"got {', '.join(map(str, scores.table))}"
        )
    protocol_columns = [column for column in ("group", "split", "fold") if column in scores.table]
    key_columns = probe_columns + protocol_columns + scores.condition_columns
    duplicate_count = scores.table.duplicated(key_columns + model_columns).sum()
    if duplicate_count:
        raise WorkbenchError(
            f"each probe must have a unique id in the column 'probe', but {duplicate_count:,} "
            f"trials share their {', '.join(probe_columns + model_columns)} with an earlier trial"
        )
    return scores.get_group_codes(*key_columns)


@dataclass(frozen=True, eq=False)
class ClosedSet:
    """Trials in which each mated probe is scored against every enrolled subject.

    A probe is *mated* if its subject is enrolled. A *pair* is a probe and an enrolled subject, who
    is ranked by the best score among their models.

    Attributes
    ----------
    trial_pairs : ndarray of shape (trials,)
        Each trial's pair code.
    is_genuine_pair, pair_probes : ndarray of shape (pairs,)
        Each pair's label and probe code.
    mated_subjects : ndarray of shape (mated probes,)
        The subject of each mated probe, coded consecutively from 0.
    has_full_gallery : ndarray of shape (probes,)
        Whether the probe is scored against every enrolled subject.
    probe_subjects : ndarray of shape (probes,)
        Each probe's subject code in the score table, or -1 if it is unknown.
    """

    trial_pairs: np.ndarray
    is_genuine_pair: np.ndarray
    pair_probes: np.ndarray
    mated_subjects: np.ndarray
    has_full_gallery: np.ndarray
    probe_subjects: np.ndarray

    def _compute_pair_scores(self, trial_scores: np.ndarray) -> np.ndarray:
        pair_scores = np.full(len(self.pair_probes), np.nan)
        np.fmax.at(pair_scores, self.trial_pairs, trial_scores)
        return pair_scores

    def compute_top_scores(self, trial_scores: np.ndarray, *, genuine: bool) -> np.ndarray:
        """Return each probe's highest genuine or impostor score, or -inf if it has none."""
        top_scores = np.full(len(self.has_full_gallery), -np.inf)
        mask = self.is_genuine_pair == genuine
        pair_scores = self._compute_pair_scores(trial_scores)
        np.fmax.at(top_scores, self.pair_probes[mask], pair_scores[mask])
        return top_scores

    def find_misidentified(self, trial_scores: np.ndarray) -> np.ndarray:
        """Return `metrics.misidentified` for each mated probe, from one score per trial."""
        pair_scores = self._compute_pair_scores(trial_scores)
        return metrics.misidentified(
            pair_scores, genuine=self.is_genuine_pair, probe=self.pair_probes
        )

    def compute_cmc(self, trial_scores: np.ndarray) -> np.ndarray:
        """Return `metrics.cmc`, from one score per trial."""
        pair_scores = self._compute_pair_scores(trial_scores)
        return metrics.cmc(pair_scores, genuine=self.is_genuine_pair, probe=self.pair_probes)

    def resample_error(self, probe_errors: np.ndarray) -> metrics.Resampled:
        """Bootstrap by subject the mean of `probe_errors`, of shape (mated probes,)."""
        probe_counts = np.bincount(self.mated_subjects)
        error_counts = np.bincount(self.mated_subjects, probe_errors)
        subject_weights = draw_subject_counts(len(probe_counts), RESAMPLE_COUNT, 0)[:-1].T
        resamples = subject_weights @ error_counts / (subject_weights @ probe_counts)
        return metrics.Resampled(
            float(probe_errors.mean()),
            resamples,
            trial_count=len(probe_errors),
            n_people=len(probe_counts),
            effective_subject_count=count_effective_subjects(self.mated_subjects),
            is_proportion=True,
        )

    def summarise_error(self, probe_errors: np.ndarray) -> dict[str, float]:
        """Return the mean of `probe_errors` with its 95% bootstrap interval and the probe count."""
        error = self.resample_error(probe_errors)
        low, high = error.interval
        return {
            "error": error.value,
            "error_low": low,
            "error_high": high,
            "n_probes": len(probe_errors),
        }


def _check_full_gallery(is_incomplete: np.ndarray) -> None:
    """Raise an error if any genuine trial's probe is scored against only part of the gallery."""
    if is_incomplete.any():
        raise WorkbenchError(
            "identification needs each probe scored against every client, as in the closed-set "
            f"protocol, but the probes of {is_incomplete.sum():,} genuine trials are not"
        )


def build_closed_set(scores: TrialTable) -> ClosedSet:
    """Index `scores` for identification.

    Raises `WorkbenchError` if a mated probe is not scored against every enrolled subject, as in a
    list of verification pairs.
    """
    if "claimed" not in scores.table:
        raise WorkbenchError(
            "identification requires the column 'claimed', which the scores do not have"
        )
    claimed, trial_subjects, subject_count = scores.get_subject_codes()
    galleries = scores.get_group_codes("group", "split", "fold")
    gallery_members = pd.unique(galleries * subject_count + claimed)
    gallery_sizes = np.bincount(gallery_members // subject_count)[galleries]
    if "probe" in scores.table:  # a cheap necessary check, which rejects long pair lists early
        probe_ids = scores.get_group_codes("probe")
        _check_full_gallery((np.bincount(probe_ids)[probe_ids] < gallery_sizes)[scores.genuine])

    trial_probes = get_probe_codes(scores)
    trial_pairs, pair_keys = pd.factorize(trial_probes * subject_count + claimed)
    pair_probes, pair_subjects = np.divmod(pair_keys, subject_count)
    is_incomplete = np.bincount(pair_probes)[trial_probes] < gallery_sizes
    _check_full_gallery(is_incomplete[scores.genuine])

    is_genuine_pair = np.bincount(trial_pairs, scores.genuine) > 0
    _, first_pairs = np.unique(pair_probes[is_genuine_pair], return_index=True)
    _, mated_subjects = np.unique(pair_subjects[is_genuine_pair][first_pairs], return_inverse=True)
    has_full_gallery = np.bincount(trial_probes, is_incomplete) == 0
    probe_subjects = np.full(len(has_full_gallery), -1)
    probe_subjects[trial_probes] = trial_subjects
    probe_subjects[trial_probes[scores.genuine]] = claimed[scores.genuine]
    return ClosedSet(
        trial_pairs=trial_pairs,
        is_genuine_pair=is_genuine_pair,
        pair_probes=pair_probes,
        mated_subjects=mated_subjects,
        has_full_gallery=has_full_gallery,
        probe_subjects=probe_subjects,
    )


@report_wrong_types
def identification_error(scores: TrialTable, system: str) -> dict[str, float]:
    """Return the fraction of test probes whose top-scoring enrolled subject is incorrect.

    Parameters
    ----------
    scores : Scores
        Trials in which each enrolled subject's probes are scored against every enrolled subject.
    system : str
        The name of a score column.

    Returns
    -------
    dict
        ``error``, its 95% interval ``error_low`` to ``error_high``, and ``n_probes``.
    """
    trials = scores.evaluation_trials
    probes = build_closed_set(trials)
    return probes.summarise_error(probes.find_misidentified(trials[system]))


@report_wrong_types
def open_set_error(scores: TrialTable, system: str, *, fpir: float = 0.01) -> dict[str, float]:
    """Return the false negative identification rate (FNIR) at a false positive rate (FPIR).

    A mated probe is missed unless its subject ranks first and reaches the threshold. A non-mated
    probe is a false positive if any subject reaches it. If no non-mated probe is scored against
    the whole gallery, the mated probes are used instead, each with its subject removed from the
    gallery.

    Parameters
    ----------
    scores : Scores
        Trials in which each enrolled subject's probes are scored against every enrolled subject.
    system : str
        The name of a score column.
    fpir : float
        The largest allowed fraction of non-mated probes that match any subject.

    Returns
    -------
    dict
        ``fnir``, its 95% interval ``fnir_low`` to ``fnir_high``, the ``threshold``, the ``fpir``
        reached, and the numbers of probes, ``n_mated`` and ``n_non_mated``. The interval includes
        the uncertainty of the threshold.
    """
    trials = scores.evaluation_trials
    probes = build_closed_set(trials)
    values = trials[system]
    is_mated = np.bincount(probes.pair_probes, probes.is_genuine_pair) > 0
    is_unenrolled = ~is_mated & probes.has_full_gallery
    is_non_mated = is_unenrolled if is_unenrolled.any() else is_mated
    mated_scores = probes.compute_top_scores(values, genuine=True)[is_mated]
    non_mated_scores = probes.compute_top_scores(values, genuine=False)[is_non_mated]
    curve = metrics.det_curve(genuine=mated_scores, impostor=non_mated_scores)
    threshold = curve.threshold_at(fa=fpir)
    misidentified = probes.find_misidentified(values)

    def find_misses(threshold: float) -> np.ndarray:
        return np.maximum(misidentified, mated_scores < threshold)

    fnir = probes.resample_error(find_misses(threshold))
    non_mated_subjects = probes.probe_subjects[is_non_mated]
    bounds = estimate_threshold_interval(non_mated_scores, non_mated_subjects, fpir)
    low, _, high = np.sort([*bounds, threshold])
    fnir_at_bounds = np.array([find_misses(low).mean(), find_misses(high).mean()])
    # The mated probes' sampling error and the threshold's add in quadrature, on each side.
    below, above = np.hypot(np.subtract(fnir.interval, fnir.value), fnir_at_bounds - fnir.value)
    return {
        "fnir": fnir.value,
        "fnir_low": max(fnir.value - float(below), 0.0),
        "fnir_high": min(fnir.value + float(above), 1.0),
        "threshold": threshold,
        "fpir": float(curve.rates(threshold)[0]),
        "n_mated": curve.n_genuine,
        "n_non_mated": curve.n_impostor,
    }
