"""Refuse a background set or a cohort that shares embeddings, samples or subjects with trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import WorkbenchError
from workbench.models.cosine import make_block_slices
from workbench.models.embedding_scorer import find_usable_rows
from workbench.scores.io.subjects import SUBJECT_PATTERNS, extract_subjects
from workbench.scores.reference_sets import ReferenceSet
from workbench.tables.ids import remove_suffixes, to_arrow_strings
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.parallel import parallel_map

# Distances between unit vectors. Rounding 512 dimensions to two decimals moves one by 0.065.
_MAX_ROUNDING_DISTANCE = 0.07
_FLOAT32_DISTANCE = 1e-6
MIN_COPY_COSINE = 1 - _MAX_ROUNDING_DISTANCE**2 / 2
_SAMPLE_SIZE = 200
_MAX_COMPARISONS = 100_000_000  # in the search for rounded copies


def _normalise_to_float64(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float64)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _find_nearest_distances(
    vectors: np.ndarray, references: np.ndarray, *, skips_copies: bool = False
) -> np.ndarray:
    """Return the distance from each of `vectors` to the nearest of `references`, at unit length."""
    unit_vectors = _normalise_to_float64(vectors)

    def find_max_cosines(block: slice) -> np.ndarray:
        cosines = unit_vectors @ _normalise_to_float64(references[block]).T
        if skips_copies:
            cosines[cosines > 1 - _FLOAT32_DISTANCE**2 / 2] = -1
        return cosines.max(axis=1)

    blocks = make_block_slices(len(references), elements_per_row=max(vectors.shape))
    max_cosines = np.max(parallel_map(find_max_cosines, blocks), axis=0)
    return np.sqrt(np.maximum(2 - 2 * max_cosines, 0))


def _estimate_copy_distance(references: np.ndarray) -> float:
    """Return the distance below which a vector is a rounded copy of one of `references`.

    It is a small fraction of their median nearest-neighbour distance, since uncentred embeddings
    can all be close together. In few dimensions, distinct vectors are closer by chance.
    """
    sample = references[select_evenly_spaced_indices(len(references), _SAMPLE_SIZE)]
    spacing = np.median(_find_nearest_distances(sample, references, skips_copies=True))
    fraction = min(0.15, 1e-7 ** (1 / max(references.shape[1] - 1, 1)))
    return float(np.clip(fraction * spacing, _FLOAT32_DISTANCE, _MAX_ROUNDING_DISTANCE))


def _hash_rows(vectors: np.ndarray) -> np.ndarray:
    return np.fromiter((hash(row.tobytes()) for row in vectors), np.int64, len(vectors))


def check_disjoint_embeddings(
    reference: ReferenceSet, vectors: np.ndarray, rows: np.ndarray
) -> None:
    """Raise an error if `reference` contains one of the `rows` of `vectors`.

    Every row is checked for an exact copy. Rounded and rescaled copies are sought for evenly spaced
    rows, as many as `_MAX_COMPARISONS` allows.
    """
    rows = rows[find_usable_rows(vectors)[rows]]
    if not len(rows):
        return
    is_copy = np.isin(_hash_rows(vectors)[rows], _hash_rows(reference.vectors))
    if len(reference.vectors) > 1:  # a single vector is a mean, which is near uncentred embeddings
        max_count = max(_SAMPLE_SIZE, _MAX_COMPARISONS // len(reference.vectors))
        indices = select_evenly_spaced_indices(len(rows), max_count)
        distances = _find_nearest_distances(vectors[rows[indices]], reference.vectors)
        if distances.min() <= _MAX_ROUNDING_DISTANCE:
            is_copy[indices] |= distances <= _estimate_copy_distance(reference.vectors)
    if is_copy.any():
        raise WorkbenchError(
            f"{reference.source}: the {reference.role} contains {is_copy.sum():,} of the trial "
            "embeddings, exactly or after rounding; expected embeddings of other subjects"
        )


def _find_subject_pattern(ids: pd.Index | pd.Series, subjects: np.ndarray) -> str | None:
    """Return the first pattern that extracts `subjects` from a sample of `ids`, if there is one."""
    indices = select_evenly_spaced_indices(len(ids), _SAMPLE_SIZE)
    id_sample = to_arrow_strings(ids.take(indices).tolist())
    expected = subjects[indices].tolist()
    for pattern in SUBJECT_PATTERNS:
        if expected and extract_subjects(id_sample, pattern).to_pylist() == expected:
            return pattern
    return None


def _find_common_names(first: pa.Array, second: pa.Array) -> list[str]:
    names = pc.unique(first).drop_null()
    return sorted(names.filter(pc.is_in(names, second)).to_pylist())


def _remove_row_numbers(ids: pa.Array) -> pa.Array:
    return ids.filter(pc.invert(pc.utf8_is_decimal(ids)))


def _list_reference_subjects(reference: ReferenceSet, trials: pd.DataFrame) -> pa.Array:
    """Return the declared subjects, or else those that the ids name in the way the probes' do."""
    if reference.subjects or reference.ids is None:
        return pa.array(reference.subjects, pa.string())
    ids = to_arrow_strings(reference.ids)
    subjects = [_remove_row_numbers(ids)]  # a file of subject means has the subjects as its ids
    if {"probe", "person"} <= set(trials):
        labelled = trials[["probe", "person"]].dropna()
        pattern = _find_subject_pattern(labelled["probe"], labelled["person"].to_numpy())
        if pattern:
            subjects.append(extract_subjects(ids, pattern))
    return pa.concat_arrays(subjects)


def _list_trial_subjects(
    reference: ReferenceSet, trials: pd.DataFrame, sample_ids: pa.Array
) -> pa.Array:
    """Return the trials' subjects, and those that their ids name in the way the reference's do."""
    columns = [name for name in ("claimed", "person") if name in trials]
    if not columns and "model" in trials:
        columns = ["model"]
    subjects = [to_arrow_strings(trials[name].dropna().unique().tolist()) for name in columns]
    if reference.ids is not None and reference.codes is not None:
        labels = np.array(reference.subjects, object)[reference.codes]
        pattern = _find_subject_pattern(reference.ids, labels)
        if pattern:
            subjects.append(extract_subjects(sample_ids, pattern))
    return pa.concat_arrays([pa.array([], pa.string()), *subjects])


def check_disjoint_ids(
    reference: ReferenceSet, trials: pd.DataFrame, ids: Sequence[str], rows: np.ndarray
) -> None:
    """Raise an error if `reference` shares a subject with `trials`, or an id with `ids[rows]`."""
    if reference.ids is None and not reference.subjects:
        return
    sample_ids = to_arrow_strings(ids).take(rows)
    shared = {
        "subject": _find_common_names(
            _list_reference_subjects(reference, trials),
            _list_trial_subjects(reference, trials, sample_ids),
        )
    }
    if reference.ids is not None:
        shared["sample"] = _find_common_names(
            _remove_row_numbers(remove_suffixes(sample_ids)),
            remove_suffixes(to_arrow_strings(reference.ids)),
        )
    for noun, names in shared.items():
        if names:
            raise WorkbenchError(
                f"{reference.source}: the {reference.role} shares {len(names):,} {noun} id(s) with "
                f"the trials, such as {names[0]!r}; expected other subjects, with other ids"
            )
