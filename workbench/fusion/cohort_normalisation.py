"""Z-, T- and S-norm: standardise a score by the impostor scores of its model, its probe or both.

A trial's cohort excludes the claimed subject and the probe's subject. Those are two subjects for
an impostor trial and one for a genuine trial. So that the cohort size does not leak the label, one
more member, selected by hash, is dropped from a genuine trial's cohort.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.models.cohorts import normalise_by_cohort
from workbench.scores.evaluation.identification import get_probe_codes
from workbench.scores.io.conventions import METHOD_KEY, add_provenance
from workbench.scores.outliers import estimate_interquartile_span, is_inlier
from workbench.scores.scores import Scores
from workbench.utils.type_checks import report_wrong_types

_MIN_COHORT_SIZE = 3


@dataclass(frozen=True, eq=False)
class _Cohorts:
    """Per trial: its cohort, the cohort member it belongs to, and whether its score may be used."""

    cohort_codes: np.ndarray
    member_hashes: np.ndarray
    is_usable: np.ndarray


def _hash_columns(scores: Scores, *columns: str) -> np.ndarray:
    """Return a hash of each trial's values in `columns`, independent of the row order."""
    present_columns = [column for column in columns if column in scores.table]
    return pd.util.hash_pandas_object(scores.table[present_columns], index=False).to_numpy()


def _build_z_cohorts(scores: Scores) -> _Cohorts:
    """Group impostor trials by model: development trials only, if every model has some."""
    is_impostor = ~scores.genuine & ~scores.attack
    model_codes = scores.get_group_codes("claimed", "model", "model_image", "split", "fold")
    member_hashes = _hash_columns(scores, "person" if "person" in scores.table else "probe")
    if "person" in scores.table and "probe" in scores.table:
        is_anonymous = scores.table["person"].isna()
        member_hashes = np.where(is_anonymous, _hash_columns(scores, "probe"), member_hashes)
    if not scores.has_dev:
        return _Cohorts(2 * model_codes, member_hashes, is_impostor)
    is_dev = (scores.table["group"] == "dev").to_numpy()
    if np.isin(model_codes, model_codes[is_dev & is_impostor]).all():
        return _Cohorts(model_codes, member_hashes, is_impostor & is_dev)
    return _Cohorts(2 * model_codes + is_dev, member_hashes, is_impostor)


def _build_t_cohorts(scores: Scores) -> _Cohorts:
    """Group non-genuine trials by probe."""
    return _Cohorts(get_probe_codes(scores), _hash_columns(scores, "claimed"), ~scores.genuine)


def _find_usable_scores(values: np.ndarray, genuine: np.ndarray, cohorts: _Cohorts) -> np.ndarray:
    """Exclude non-finite scores, and outliers unless they are the majority of their cohort."""
    cohort_codes = cohorts.cohort_codes
    is_usable = cohorts.is_usable & np.isfinite(values)
    is_outlier = is_usable & ~is_inlier(values, genuine)
    outlier_counts = np.bincount(cohort_codes, is_outlier)
    is_mostly_outliers = 2 * outlier_counts > np.bincount(cohort_codes, is_usable)
    return is_usable & (~is_outlier | is_mostly_outliers[cohort_codes])


def _standardise_scores(
    scores: Scores, system: str, *, cohorts: _Cohorts, trial_hashes: np.ndarray
) -> np.ndarray:
    """Standardise each score by the usable scores of its cohort, excluding one member's."""
    values = scores[system]
    cohort_codes = cohorts.cohort_codes
    cohort_count = cohort_codes.max() + 1
    is_usable = _find_usable_scores(values, scores.genuine, cohorts)

    # Number the members consecutively, cohort by cohort.
    hash_ranks = pd.factorize(cohorts.member_hashes, sort=True)[0]
    rank_count = hash_ranks.max() + 1
    member_keys, member_codes = np.unique(
        cohort_codes * rank_count + hash_ranks, return_inverse=True
    )
    member_cohorts = member_keys // rank_count

    def select_members(hashes: np.ndarray, is_usable: np.ndarray) -> np.ndarray:
        """Select by hash, for each trial, a member of its cohort with usable scores, if any."""
        usable_members = np.flatnonzero(np.bincount(member_codes, is_usable))
        sizes = np.bincount(member_cohorts[usable_members], minlength=cohort_count)
        starts = sizes.cumsum() - sizes
        offsets = (hashes % np.maximum(sizes, 1)[cohort_codes].astype(np.uint64)).astype(int)
        selected = np.append(usable_members, 0)[starts[cohort_codes] + offsets]
        return np.where(sizes[cohort_codes] > 0, selected, member_codes)

    # A cohort without a genuine trial has one extra member, because no candidate is its subject.
    has_genuine = np.bincount(cohort_codes, scores.genuine) > 0
    if has_genuine.any():
        cohort_hashes = np.full(cohort_count, np.iinfo(np.uint64).max)
        np.minimum.at(cohort_hashes, cohort_codes, trial_hashes)
        dropped_members = select_members(cohort_hashes[cohort_codes], is_usable)
        is_usable &= has_genuine[cohort_codes] | (member_codes != dropped_members)
    is_in_cohort = np.bincount(member_codes, is_usable)[member_codes] > 0
    excluded_members = np.where(is_in_cohort, member_codes, select_members(trial_hashes, is_usable))

    _, width = estimate_interquartile_span(values, scores.genuine)
    with np.errstate(over="ignore"):
        scaled = np.clip(values / (width or 1), -1e150, 1e150)
    standardised, cohort_sizes = normalise_by_cohort(
        scaled,
        cohort_codes=cohort_codes,
        member_codes=member_codes,
        excluded_member_codes=excluded_members,
        is_usable=is_usable,
    )
    is_too_small = (cohort_sizes < _MIN_COHORT_SIZE) & ~np.isnan(values)
    if is_too_small.any():
        raise WorkbenchError(
            f"{is_too_small.sum():,} trials have a cohort of fewer than {_MIN_COHORT_SIZE} "
            "impostor scores"
        )
    return standardised


@report_wrong_types
def cohort_normalise(scores: Scores, kind: str = "s") -> Scores:
    """Apply Z-, T- or S-norm to every system, using the impostor scores in the same table.

    T-norm uses the probe's scores against other subjects' models. Z-norm uses the model's scores
    against other subjects' probes: only development probes, if every model has some.

    Parameters
    ----------
    scores : Scores
        Trials with the column ``claimed``, and ``probe`` or ``person``.
    kind : {"s", "z", "t"}
        S-norm is the mean of the other two.

    Returns
    -------
    Scores
    """
    if kind.lower() not in ("z", "t", "s"):
        raise WorkbenchError(f"kind must be 'z', 't' or 's', got {kind!r}")
    if "claimed" not in scores.table or not {"person", "probe"} & set(scores.table):
        raise WorkbenchError(
            "cohort normalisation requires the column 'claimed', and 'probe' or 'person', "
            f"got {', '.join(map(str, scores.table))}"
        )
    norm_name = f"{kind.upper()}-norm"
    cohort_sets = []
    if kind.lower() != "t":
        cohort_sets.append(_build_z_cohorts(scores))
    if kind.lower() != "z":
        cohort_sets.append(_build_t_cohorts(scores))
    trial_hashes = _hash_columns(scores, "claimed", "model", "probe", "person")
    for system in scores.systems:
        try:
            standardised = [
                _standardise_scores(scores, system, cohorts=cohorts, trial_hashes=trial_hashes)
                for cohorts in cohort_sets
            ]
        except WorkbenchError as error:
            raise WorkbenchError(f"{system}: cannot apply {norm_name}: {error}") from None
        scores = scores.with_system(system, np.mean(standardised, axis=0))
        method_key = METHOD_KEY.format(system)
        method = f"{scores.provenance.get(method_key, 'scores')}, after {norm_name}"
        scores = add_provenance(scores, method_key, method)
    return replace(scores, notes=(*scores.notes, f"All scores are normalised with {norm_name}."))
