"""Linear fusion with weights found by grid search: Hazen et al., sections 2.3 and 3.3."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.fusion.fitting import per_split, resolve_systems
from workbench.fusion.formulas import eer_by_weight, select_central_minimum, weight_grid
from workbench.fusion.normalisers import fit_normalisers, normalised
from workbench.fusion.rules.fixed import Fixed
from workbench.fusion.sampling import argsort_systems, argsort_trials
from workbench.scores.scores import Scores

_MAX_PAIRS = 500_000
_MAX_PAIRS_PER_TRIAL = 64


def is_in_set_trial(scores: Scores) -> np.ndarray:
    """Return a mask of the trials whose probe's subject is enrolled in their fold.

    Those are the genuine trials and the in-set impostor trials.
    """
    if "person" not in scores.table or "claimed" not in scores.table:
        return scores.genuine
    claimed, probe_subject, subject_count = scores.get_subject_codes()
    fold_offsets = 0
    if "fold" in scores.table:
        fold_offsets = pd.factorize(scores["fold"])[0] * (subject_count + 1)
    return np.isin(fold_offsets + probe_subject.astype(int), fold_offsets + claimed.astype(int))


def _pair_probes(dev: Scores, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the first system's score on each probe with the other systems' on the same subject's.

    `scores` has shape (systems, trials). Only trials with the same fold, claimed subject and probe
    subject are paired. Returns the (systems, pairs) scores and their mask of genuine pairs.
    """
    max_partner_count = np.clip(_MAX_PAIRS // len(dev), 1, _MAX_PAIRS_PER_TRIAL)
    if max_partner_count == 1 or "person" not in dev.table or "claimed" not in dev.table:
        return scores, dev.genuine
    group_codes = dev.get_group_codes("fold", "claimed", "person", "genuine")
    order = argsort_trials(scores)
    order = order[group_codes[order].argsort(kind="stable")]
    trial_counts = np.bincount(group_codes)
    group_starts = np.repeat(trial_counts.cumsum() - trial_counts, trial_counts)
    group_sizes = np.repeat(trial_counts, trial_counts)

    # Each trial gets partners at evenly spaced cyclic shifts within its group.
    first_indices, partner_ranks = np.nonzero(group_sizes[:, None] > np.arange(max_partner_count))
    starts = group_starts[first_indices]
    sizes = group_sizes[first_indices]
    shifts = partner_ranks * sizes // np.minimum(sizes, partner_ranks.max() + 1)
    partner_indices = starts + (first_indices - starts + shifts) % sizes
    first_rows = order[first_indices]
    paired_scores = np.vstack([scores[:1, first_rows], scores[1:, order[partner_indices]]])
    return paired_scores, dev.genuine[first_rows]


@per_split
def fit_linear(dev: Scores, *, systems: Sequence[str] | None = None) -> Fixed:
    """Weight z-normalised scores for the lowest clean EER: Hazen et al., sections 2.3 and 3.3.

    As in section 3.3, each subject's utterances and faces are combined pairwise, and the impostors
    are the other clients, wherever the protocol has such trials (`Protocol.with_in_set_claims`).

    Parameters
    ----------
    dev : Scores
        The trials to fit on. Only development trials are used. If there are none, the rule is
        cross-validated by subject. Arrays ``X, y`` may replace it, as in scikit-learn.
    systems : sequence of str, optional
        The systems to fuse. By default, all.

    Returns
    -------
    FittedRule
        Wraps a `Fixed`.
    """
    systems = resolve_systems(dev, systems)
    dev = dev.clean
    is_in_set = is_in_set_trial(dev)
    if (is_in_set & ~dev.genuine).any():
        dev = dev.rows(is_in_set)
    normalisers = fit_normalisers(dev, systems, "z")
    normalised_scores = normalised(dev, normalisers)
    order = argsort_systems(normalised_scores, dev.genuine)
    paired_scores, genuine = _pair_probes(dev, normalised_scores[order])
    candidates = weight_grid(len(systems))
    best_index = select_central_minimum(
        candidates, eer_by_weight(paired_scores, genuine, candidates)
    )
    return Fixed(normalisers, tuple(candidates[best_index, order.argsort()].tolist()))
