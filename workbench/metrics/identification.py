"""Closed-set identification: the rank of a probe's subject among the enrolled subjects."""

from typing import NamedTuple

import numpy as np

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array, check_indices, check_mask


class _ImpostorCounts(NamedTuple):
    """Per probe, the impostor scores in total, above its genuine score, and equal to it."""

    total: np.ndarray
    higher: np.ndarray
    tied: np.ndarray


def _count_impostors(scores: np.ndarray, genuine: np.ndarray, probe: np.ndarray) -> _ImpostorCounts:
    """Count the impostor scores of each probe that has a genuine trial.

    A genuine trial without a score ranks below all impostor trials.
    """
    scores = check_array("scores", scores, ("trials",))
    genuine = check_mask("genuine", genuine, len(scores))
    probe = check_indices("probe", probe, scores.shape, stop=np.iinfo(np.intp).max)
    probe_count = probe.max() + 1
    best_genuine_scores = np.full(probe_count, np.nan)
    np.fmax.at(best_genuine_scores, probe[genuine], scores[genuine])
    has_genuine = np.bincount(probe[genuine], minlength=probe_count) > 0
    impostor_probes = probe[~genuine]
    impostor_scores = scores[~genuine]
    if not has_genuine[impostor_probes].any():
        raise WorkbenchError(
            "ranking requires a probe with both genuine and impostor trials, got none"
        )

    def count_per_probe(mask: np.ndarray) -> np.ndarray:
        return np.bincount(impostor_probes[mask], minlength=probe_count)[has_genuine]

    total = count_per_probe(~np.isnan(impostor_scores))
    higher = count_per_probe(impostor_scores > best_genuine_scores[impostor_probes])
    tied = count_per_probe(impostor_scores == best_genuine_scores[impostor_probes])
    higher[np.isnan(best_genuine_scores[has_genuine])] = total.max() + 1
    return _ImpostorCounts(total, higher, tied)


def misidentified(scores: np.ndarray, *, genuine: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """Return each probe's closed-set identification error.

    The mean is the closed-set error rate. A probe's highest genuine score is used, and a probe
    without a genuine score is an error.

    Parameters
    ----------
    scores : ndarray of shape (trials,)
        Higher means accept, and NaN is a failure to acquire.
    genuine : boolean ndarray of shape (trials,)
        True for genuine trials.
    probe : integer ndarray of shape (trials,)
        A code for each trial's probe, from 0 up.

    Returns
    -------
    ndarray of shape (probes with a genuine trial,)
        0, 1, or a fraction if the first rank is tied.
    """
    counts = _count_impostors(scores, genuine, probe)
    return 1 - (counts.higher == 0) / (1 + counts.tied)


def cmc(scores: np.ndarray, *, genuine: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """Compute the cumulative match characteristic (CMC). Tied ranks get equal weights.

    Parameters
    ----------
    scores : ndarray of shape (trials,)
        Higher means accept, and NaN is a failure to acquire.
    genuine : boolean ndarray of shape (trials,)
        True for genuine trials.
    probe : integer ndarray of shape (trials,)
        A code for each trial's probe, from 0 up.

    Returns
    -------
    ndarray of shape (ranks,)
        The fraction of probes whose subject is within rank 1, rank 2, and so on.
    """
    counts = _count_impostors(scores, genuine, probe)
    weights = 1 / (counts.tied + 1)
    # Each probe adds its weight to a range of ranks, which a difference array records.
    length = counts.total.max() + 3
    range_starts = np.bincount(counts.higher, weights, length)
    range_stops = np.bincount(counts.higher + counts.tied + 1, weights, length)
    rank_histogram = (range_starts - range_stops).cumsum()
    return np.minimum(rank_histogram.cumsum()[:-2] / len(weights), 1)
