"""Relate trials to subjects: labels from subject ids, and subject ids from labels."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import WorkbenchWarning
from workbench.scores.table import TrialTable
from workbench.tables.ids import (
    compare_ids,
    match_ids,
    normalise_ids,
    normalise_slashes,
    remove_suffixes,
    to_arrow_strings,
)
from workbench.tables.options import Suggestion
from workbench.tables.resolver import ColumnMap
from workbench.tables.text_table import TextTable
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.parallel import parallel_imap

_ATTACKER_ID = r"(attack|spoof)([/\\_-].*)?"  # Bob writes this as an attack's subject
_ID_COLUMNS = ("claimed", "model", "model_image", "probe", "person")
_SCREENING_ROW_COUNT = 500  # per class

# Patterns that extract the subject id from a sample id, in order of preference.
WHOLE_ID = ""
SUBJECT_PATTERNS = [
    WHOLE_ID,
    *(rf"^(?:[^/]*/){{{depth}}}(?P<subject>[^/]+)/" for depth in range(12)),  # a directory
    *(rf"(?P<subject>[^/]+)(?:/[^/]*){{{height}}}$" for height in (1, 2, 3)),
    *(rf"(?P<subject>[^/]+)(?:[-_][^-_/]*){{{count}}}$" for count in range(4)),  # name minus tokens
    *(rf"(?:^|/)(?P<subject>(?:[^-_/]+[-_]){{{count}}}[^-_/]+)[^/]*$" for count in (0, 1)),
]


def extract_subjects(ids: pa.Array, pattern: str) -> pa.Array:
    """Return the part of each id that one of `SUBJECT_PATTERNS` selects, or null."""
    if pattern == WHOLE_ID:
        return ids
    paths = normalise_slashes(ids)
    if pattern.endswith("$"):
        paths = remove_suffixes(paths)
    return pc.struct_field(pc.extract_regex(paths, pattern), "subject")


def _check_distinct_spellings(
    frame: pd.DataFrame, claim_column: str, rows: np.ndarray, table: TextTable
) -> None:
    """Raise an error unless a probe is scored against both spellings, proving two subjects."""
    pairs = frame.loc[rows, [claim_column, "person"]].drop_duplicates()
    for row, claimed, person in pairs.itertuples():
        trials = frame[frame["person"] == person]
        probes = [
            trials[trials[claim_column] == name].get("probe", ()) for name in (claimed, person)
        ]
        if set(probes[0]).isdisjoint(probes[1]) or not (frame["person"] == claimed).any():
            raise table.create_row_error(
                row,
                f"{person!a} and {claimed!a} may be one subject or two; use one spelling per "
                "subject, or add a label column",
            )


def _mark_attackers(frame: pd.DataFrame, claim_column: str) -> pd.DataFrame:
    person = frame["person"].array
    attackers = person.categories[person.categories.str.fullmatch(_ATTACKER_ID, case=False)]
    attackers = attackers.difference(frame[claim_column].array.categories)
    if attackers.empty:
        return frame
    is_attack = frame.get("attack", False) | person.isin(attackers)
    return frame.assign(attack=is_attack, person=person.remove_categories(attackers))


def label_by_subject(frame: pd.DataFrame, column_map: ColumnMap) -> tuple[pd.DataFrame, list[str]]:
    """Derive ``genuine`` from the subject ids, or check an existing column against them.

    Returns the new frame, and a note if the two id columns needed normalising.
    """
    table = column_map.table
    has_labels = "genuine" in frame
    claim_column = "claimed" if "claimed" in frame or has_labels else "model"
    if claim_column not in frame or "person" not in frame:
        return frame, []
    frame = _mark_attackers(frame, claim_column)
    claimed = frame[claim_column].array
    person = frame["person"].array
    is_bona_fide = ~np.asarray(frame.get("attack", np.zeros(len(frame), bool)))
    is_equal = compare_ids(claimed, person)
    is_similar = compare_ids(claimed, person, normalise_ids)
    if has_labels and len(person.categories) == 1 and not is_similar.any():
        return frame, []  # a placeholder such as "unknown"

    notes = []
    is_uncertain = is_similar & ~is_equal & is_bona_fide & np.asarray(frame.get("genuine", True))
    if is_uncertain.any():
        match = match_ids(person.categories, claimed.categories, are_paths=False)
        names = np.where(match.indices < 0, person.categories, claimed.categories[match.indices])
        person = person.rename_categories(names)
        frame = frame.assign(person=person)
        is_equal = compare_ids(claimed, person)
        _check_distinct_spellings(frame, claim_column, rows=is_uncertain & ~is_equal, table=table)
        notes = [f"{table.source}: {match.note}"] if match.note else []

    is_missing = person.isna() & is_bona_fide
    if not has_labels:
        if is_missing.any():
            raise table.create_row_error(int(is_missing.argmax()), "the probe's subject is empty")
        return frame.assign(genuine=is_equal & is_bona_fide), notes
    is_conflict = (is_equal != frame["genuine"].to_numpy()) & is_bona_fide & ~is_missing
    if is_conflict.any():
        row = int(is_conflict.argmax())
        label_name = table.get_column_name(column_map.roles["genuine"][0])
        label = "impostor" if is_equal[row] else "genuine"
        raise column_map.options.create_error(
            table.source,
            f"the probe's subject is {person[row]} and the claimed subject {claimed[row]}, but "
            f"the label in {label_name} is {label}",
            [Suggestion("columns", {"genuine": None}), Suggestion("columns", {"person": None})],
            location=table.locate_row(row),
        )
    return frame.assign(genuine=frame["genuine"] & is_bona_fide), notes


def warn_of_label_conflicts(trials: TrialTable) -> None:
    """Warn if the key's labels contradict the subject ids of the score files."""
    if not {"claimed", "person"} <= set(trials.table):
        return
    claimed = _get_id_column(trials, "claimed")
    person = _get_id_column(trials, "person")
    is_conflict = (compare_ids(claimed, person) != trials.genuine) & ~person.isna() & ~trials.attack
    if is_conflict.any() and len(person.categories) > 1:
        message = (
            f"the key contradicts the subject ids in {is_conflict.sum():,} trials; the labels of "
            "the key are used"
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=4)


def exclude_trials[Trials: TrialTable](trials: Trials, is_self_comparison: np.ndarray) -> Trials:
    """Remove the trials that compare a file with itself, with a warning and a note."""
    if not is_self_comparison.any():
        return trials
    example = trials.table["probe"].iloc[int(is_self_comparison.argmax())]
    note = (
        f"{is_self_comparison.sum():,} trials compare a file with itself, such as {example!r}, "
        "and are excluded"
    )
    warnings.warn(note, WorkbenchWarning, stacklevel=1)
    table = trials.table[~is_self_comparison].reset_index(drop=True)
    return replace(trials, table=table, notes=(*trials.notes, note))


def are_ranges_disjoint(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether both arrays are non-empty, and one threshold separates them."""
    if not len(first) or not len(second):
        return False
    return bool(first.min() > second.max() or first.max() < second.min())


def _get_id_column(trials: TrialTable, name: str) -> pd.Categorical:
    return trials.table[name].astype("category").array


def _find_normalised_self_comparisons(
    trials: TrialTable, model: pd.Categorical, probe: pd.Categorical
) -> np.ndarray:
    """Return a mask of the trials whose two ids match after normalisation, if scores confirm it.

    A file compared with itself has a more extreme score than any other genuine trial.
    """
    empty_mask = np.zeros(len(trials), bool)
    sample_indices = select_evenly_spaced_indices(len(model.categories), _SCREENING_ROW_COUNT)
    model_sample = to_arrow_strings(model.categories[sample_indices])
    if pc.any(pc.is_in(to_arrow_strings(probe.categories), model_sample)).as_py():
        return empty_mask  # models and probes use the same id format
    probe_codes = np.append(match_ids(model.categories, probe.categories).indices, -1)
    is_equal = (probe_codes[model.codes] == probe.codes) & (probe.codes >= 0)
    values = trials[trials.systems[0]]
    is_scored = ~np.isnan(values)
    matched_scores = values[is_equal & is_scored]
    other_scores = values[trials.genuine & ~is_equal & is_scored]
    return is_equal if are_ranges_disjoint(matched_scores, other_scores) else empty_mask


def exclude_self_comparisons[Trials: TrialTable](trials: Trials) -> Trials:
    """Remove the genuine trials whose model and probe are the same file.

    Equal ids do not mean one file if all genuine trials have them, since they then name subjects,
    or if an impostor trial has them, since models and probes are then numbered separately.
    """
    if not {"model", "probe"} <= set(trials.table):
        return trials
    model = _get_id_column(trials, "model")
    probe = _get_id_column(trials, "probe")
    is_equal = compare_ids(model, probe)
    if not is_equal.any():
        is_equal = _find_normalised_self_comparisons(trials, model, probe)
    if np.array_equal(is_equal, trials.genuine) or (is_equal & ~trials.genuine).any():
        return trials
    return exclude_trials(trials, is_equal)


def _extract_by_pattern(ids: pa.Array, patterns: list[str]) -> dict[str, pa.Array]:
    return {pattern: extract_subjects(ids, pattern) for pattern in patterns}


def _find_subjects_in_ids(
    model: pd.Categorical, probe: pd.Categorical, trials: TrialTable, *, model_patterns: list[str]
) -> tuple[pd.Categorical, pd.Categorical] | None:
    """Extract the claimed and the probe's subject by the first patterns that give every label."""
    is_bona_fide = ~trials.attack
    genuine = trials.genuine
    class_rows = [np.flatnonzero(mask) for mask in (genuine, ~genuine & is_bona_fide)]
    if not all(map(len, class_rows)) or model.isna().any() or probe.isna().any():
        return None
    # Each pair of patterns is screened on a sample of trials before it is applied to all ids.
    rows = np.concatenate(
        [
            indices[select_evenly_spaced_indices(len(indices), _SCREENING_ROW_COUNT)]
            for indices in class_rows
        ]
    )
    model_ids = to_arrow_strings(model.categories)
    probe_ids = to_arrow_strings(probe.categories)
    model_sample = _extract_by_pattern(model_ids.take(model.codes[rows]), model_patterns)
    probe_sample = _extract_by_pattern(probe_ids.take(probe.codes[rows]), SUBJECT_PATTERNS)
    expected = pa.array(genuine[rows])
    pattern_pairs = sorted(product(model_sample, probe_sample), key=lambda pair: pair[0] != pair[1])
    for model_pattern, probe_pattern in pattern_pairs:
        if not pc.equal(model_sample[model_pattern], probe_sample[probe_pattern]).equals(expected):
            continue
        jobs = [(model_ids, model_pattern), (probe_ids, probe_pattern)]
        model_subjects, probe_subjects = parallel_imap(lambda job: extract_subjects(*job), jobs)
        subjects = pc.unique(pa.chunked_array([model_subjects, probe_subjects])).drop_null().sort()
        claimed = pc.index_in(model_subjects, subjects).fill_null(-1).to_numpy()[model.codes]
        person = pc.index_in(probe_subjects, subjects).fill_null(-1).to_numpy()[probe.codes]
        person = np.where(is_bona_fide, person, -1)
        if claimed.min() >= 0 and np.array_equal(claimed == person, genuine):
            dtype = pd.CategoricalDtype(subjects.to_pylist())
            return (
                pd.Categorical.from_codes(claimed, dtype=dtype),
                pd.Categorical.from_codes(person, dtype=dtype),
            )
    return None


def _group_models(
    model: pd.Categorical, link: pd.Categorical, genuine: np.ndarray
) -> pd.Categorical:
    """Merge the models that share a genuine probe or subject, each group under its first id."""
    is_linked = genuine & (link.codes >= 0)
    model_codes = model.codes[is_linked]
    link_codes = link.codes[is_linked]
    roots = np.arange(len(model.categories))
    while True:
        link_roots = np.full(len(link.categories), len(roots))
        np.minimum.at(link_roots, link_codes, roots[model_codes])
        if np.array_equal(link_roots[link_codes], roots[model_codes]):
            return pd.Categorical.from_codes(roots[model.codes], model.categories)
        np.minimum.at(roots, model_codes, link_roots[link_codes])
        roots = roots[roots]


def _find_probe_subjects(table: pd.DataFrame, genuine: np.ndarray) -> pd.Categorical:
    """Give each probe the claimed subject of its genuine trials, if it has any."""
    claimed = table["claimed"].array
    probe = table["probe"].array
    subject_codes = np.full(len(probe.categories), -1, np.int32)
    subject_codes[probe.codes[genuine]] = claimed.codes[genuine]
    return pd.Categorical.from_codes(subject_codes[probe.codes], claimed.categories)


def _rename_placeholder_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Rename constant id columns, except the one claimed subject of several probe subjects."""
    id_columns = [name for name in _ID_COLUMNS if name in table]
    table = table.astype(dict.fromkeys(id_columns, "category"))
    constant_columns = [name for name in id_columns if len(table[name].array.categories) == 1]
    if "person" in id_columns and "person" not in constant_columns:
        constant_columns = [name for name in constant_columns if name not in ("claimed", "model")]
    if "probe" in constant_columns and "model" in table and table["model"].is_unique:
        constant_columns.append("model")  # it only numbers the trials
    return table.rename(columns={name: f"{name} column" for name in constant_columns})


def infer_subjects[Trials: TrialTable](trials: Trials) -> Trials:
    """Add the columns ``claimed`` and ``person``, which intervals and cross-validation need.

    They come from the part of the ids that reproduces the labels, or else from the genuine trials.
    """
    table = _rename_placeholder_columns(trials.table)
    genuine = trials.genuine
    model_column = next(
        (name for name in ("claimed", "model", "model_image") if name in table), None
    )
    if model_column is None:
        return replace(trials, table=table)
    model = table[model_column].array
    needs_person = "person" not in table and "probe" in table
    subjects = None
    if needs_person:
        patterns = [WHOLE_ID] if model_column == "claimed" else SUBJECT_PATTERNS
        subjects = _find_subjects_in_ids(
            model, table["probe"].array, trials, model_patterns=patterns
        )
    if subjects:
        table = table.assign(claimed=subjects[0], person=subjects[1])
    elif model_column != "claimed":
        link = next((table[name].array for name in ("person", "probe") if name in table), None)
        table = table.assign(claimed=model if link is None else _group_models(model, link, genuine))
    if needs_person and not subjects:
        person = _find_probe_subjects(table, genuine)
        if np.array_equal((person.codes == table["claimed"].array.codes) & ~trials.attack, genuine):
            table = table.assign(person=person)
    if model_column == "model" and compare_ids(table["claimed"].array, model).all():
        table = table.drop(columns="model")
    return replace(trials, table=table)
