"""`TrialTable`: one row per trial, one column per system. Reports and files are built from it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench import metrics
from workbench.errors import NotPossible, WorkbenchError
from workbench.tables.cells import normalise_name
from workbench.tables.text_table import convert_dataframe

CONDITION_COLUMNS = ("noise", "snr_db", "image", "condition", "n_enrol", "noise_seed")
AXIS_LABELS = {
    "snr_db": "Signal to noise",
    "image": "Image",
    "condition": "Condition",
    "n_enrol": "Enrolment samples",
    "noise": "Noise",
    "noise_seed": "Noise seed",
}
MODEL_COLUMNS = ("model", "model_image", "claimed")  # the enrolled side, most specific first
CLEAN_LEVELS = {"image": "clean", "condition": "direct"}  # each column's level without degradation
TRIAL_COLUMNS = ("claimed", "model", "probe", "person", "genuine", "group", "split", "fold")
PROBE_COLUMNS = ("probe", "side", "group", "split", "fold", *CONDITION_COLUMNS)
RESERVED_COLUMNS = (*TRIAL_COLUMNS, *CONDITION_COLUMNS, "side", "model_image", "attack")
ATTACK_NAME_COLUMN = "attack_name"  # the column that names each attack's type
_MAX_PSEUDO_SUBJECTS = 1000
_MAX_LISTED_VALUES = 20

type RowIndex = np.ndarray | slice


@dataclass(frozen=True, eq=False, repr=False)
class TrialTable:
    """The columns of `Scores`, with trial selection, subject codes and the DET curve."""

    table: pd.DataFrame
    systems: tuple[str, ...]
    qualities: tuple[str, ...] = ()
    corpus: str = ""
    notes: tuple[str, ...] = ()
    columns_read: tuple[str, ...] = ()
    provenance: dict[str, str] = field(default_factory=dict)
    population: tuple[Any, ...] = ()

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> np.ndarray:
        check_columns(self, column)
        return self.table[column].to_numpy()

    @property
    def details(self) -> tuple[str, ...]:
        """The metadata columns, which describe subjects or recordings, such as ``sex``."""
        other_columns = RESERVED_COLUMNS + self.systems + self.qualities
        return tuple(column for column in self.table if column not in other_columns)

    def resolve_column(self, name: str) -> str:
        """Return the table's spelling of a column name, ignoring letter case and punctuation.

        Parameters
        ----------
        name : str
            Such as ``Gender``.

        Returns
        -------
        str
        """
        for candidate in (name, f"{name} column"):
            if candidate in self.table:
                return candidate
        for candidate in self.table:
            if normalise_name(candidate) == normalise_name(name):
                return candidate
        available = ", ".join(self.qualities + self.details) or "none"
        raise WorkbenchError(
            f"the scores have no column {name!r}; quality and metadata columns: {available}"
        )

    def get_numeric_column(self, name: str) -> np.ndarray:
        """Return a column as floats, parsing it if it was read as text.

        Parameters
        ----------
        name : str
            Such as ``duration``.

        Returns
        -------
        ndarray of shape (trials,)
        """
        values = self.table[self.resolve_column(name)]
        if values.dtype.kind in "biuf":
            return values.to_numpy(float)
        return convert_dataframe(
            values.to_frame().reset_index(drop=True), "the scores"
        ).parse_numbers(0)

    @property
    def genuine(self) -> np.ndarray:
        """The mask of genuine trials."""
        return self["genuine"]

    @property
    def _has_attack_column(self) -> bool:
        return "attack" in self.table and self.table["attack"].dtype == bool

    @property
    def attack(self) -> np.ndarray:
        """The mask of presentation attacks, such as replayed or synthetic speech."""
        return self["attack"] if self._has_attack_column else np.zeros(len(self), bool)

    # Selecting trials

    def rows(self, selection: np.ndarray) -> Self:
        """Select trials by a mask or by indices.

        Parameters
        ----------
        selection : ndarray
            A boolean mask of shape (trials,), or integer indices.

        Returns
        -------
        Scores
        """
        return replace(self, table=self.table.iloc[selection])

    def where(self, **values: object) -> Self:
        """Select the trials with these column values, as in ``scores.where(snr_db=0)``.

        Parameters
        ----------
        **values : object
            The required value of each named column.

        Returns
        -------
        Scores
        """
        mask = np.ones(len(self), bool)
        for column, value in values.items():
            if column not in self.table:
                raise WorkbenchError(
                    f"cannot select {column}={value}: the scores have no column {column!r}; "
                    f"available columns: {', '.join(map(str, self.table))}"
                )
            matches = (self.table[column] == value).to_numpy()
            if not matches.any():
                available = ", ".join(map(str, self.table[column].unique()[:_MAX_LISTED_VALUES]))
                raise WorkbenchError(
                    f"{column}={value} matches no trial; available values: {available}"
                )
            mask &= matches
        return self if mask.all() else self.rows(mask)

    def same(self, column: str) -> Self:
        """Keep the genuine trials, and the impostors who match the claimed subject in `column`.

        Parameters
        ----------
        column : str
            A column of subject metadata, such as ``sex``.

        Returns
        -------
        Scores

        Examples
        --------
        >>> scores = wb.load_scores().clean
        >>> scores.same("sex").eer("speech") > scores.eer("speech")
        True
        """
        column = self.resolve_column(column)
        probe_column = f"probe_{column}"
        if probe_column not in self.table:
            raise WorkbenchError(
                f"matching impostors by {column} requires the column {probe_column!r}, "
                "which the scores do not have"
            )
        is_match = self.table[column].astype(object) == self.table[probe_column].astype(object)
        selected = self.rows(is_match.to_numpy() | self.genuine | self.attack)
        label = f"same-{column} impostors"
        return replace(selected, corpus=f"{self.corpus}, {label}" if self.corpus else label)

    @cached_property
    def groups(self) -> set[str]:
        """The subset of ``dev`` and ``test`` that has trials."""
        return set(self.table["group"].unique()) if "group" in self.table else {"test"}

    @property
    def has_dev(self) -> bool:
        """Whether there are both development trials and test trials."""
        return self.groups >= {"dev", "test"}

    @property
    def dev(self) -> Self:
        """The development trials, on which rules and thresholds are fitted."""
        if "dev" not in self.groups:
            raise NotPossible("the scores have no development trials (rows with group='dev')")
        return self.where(group="dev")

    @property
    def test(self) -> Self:
        """The test trials."""
        return self if self.groups == {"test"} else self.where(group="test")

    @property
    def bona_fide(self) -> Self:
        """The trials that are not attacks."""
        return self.rows(~self.attack).without("attack") if self._has_attack_column else self

    @property
    def evaluation_trials(self) -> Self:
        """The trials that error rates are computed on: bona fide, and test trials if marked."""
        return (self.test if self.has_dev else self).bona_fide

    @property
    def clean(self) -> Self:
        """The trials of the best condition: no degradation, highest SNR, largest enrolment."""
        trials = self
        for column, clean_level in CLEAN_LEVELS.items():
            if column in self.table and (trials.table[column] == clean_level).any():
                trials = trials.where(**{column: clean_level})
        for column in ("snr_db", "n_enrol"):
            if column in self.table:
                trials = trials.where(**{column: trials[column].max()})
        return trials

    # Conditions and grouping

    @property
    def condition_columns(self) -> list[str]:
        """The condition columns in the table, such as ``snr_db`` and ``image``."""
        return [column for column in CONDITION_COLUMNS if column in self.table]

    def resolve_axis(self, along: str | None = None) -> str | None:
        """Return the condition column to plot along.

        Parameters
        ----------
        along : str, optional
            A condition column, or ``channel`` for ``condition``. By default the first that varies
            of ``snr_db``, ``image``, ``condition``, ``n_enrol``, ``noise`` and ``noise_seed``.

        Returns
        -------
        str or None
            The column, or None if no condition varies.
        """
        if along is None:
            return next(iter(self.varying_conditions), None)
        column = "condition" if along == "channel" else along
        if column not in self.condition_columns:
            raise WorkbenchError(
                f"the scores have no {along} column to plot along; "
                f"conditions that vary: {', '.join(self.varying_conditions) or 'none'}"
            )
        return column

    @property
    def varying_conditions(self) -> list[str]:
        """The condition columns that hold more than one value."""
        return [
            column
            for column in AXIS_LABELS
            if column in self.table and self.table[column].nunique() > 1
        ]

    def levels(self, column: str) -> list[Any]:
        """Return a condition's values in axis order: SNRs descending, other numbers ascending.

        Parameters
        ----------
        column : str
            One of `condition_columns`.

        Returns
        -------
        list
        """
        values = self.table[column].unique().tolist()
        is_numeric = self.table[column].dtype.kind in "iuf"
        return sorted(values, reverse=column == "snr_db") if is_numeric else values

    def get_group_indices(self, *columns: str) -> dict[tuple[Any, ...], np.ndarray]:
        """Return the row indices of each combination of values, in order of first appearance.

        Parameters
        ----------
        *columns : str
            Column names. Those not in the table are ignored.

        Returns
        -------
        dict of tuple to integer ndarray
        """
        key_columns = [column for column in columns if column in self.table]
        if not key_columns:
            return {(): np.arange(len(self))}
        codes = self.get_group_codes(*key_columns)
        order = codes.astype(np.min_scalar_type(codes.max(initial=0))).argsort(kind="stable")
        group_rows = np.split(order, np.bincount(codes).cumsum()[:-1])[: len(self)]
        first_rows = [rows[0] for rows in group_rows]
        key_values = [self.table[column].array[first_rows].tolist() for column in key_columns]
        keys = zip(*key_values, strict=True)
        return dict(zip(keys, group_rows, strict=True))

    def get_group_codes(self, *columns: str) -> np.ndarray:
        """Return an integer per trial that identifies its combination of values in `columns`.

        Parameters
        ----------
        *columns : str
            Column names. Those not in the table are ignored.

        Returns
        -------
        integer ndarray of shape (trials,)
            The codes count from 0, in order of first appearance.
        """
        group_codes = None
        for column in columns:
            if column not in self.table:
                continue
            values = self.table[column]
            codes = values.array.codes if values.dtype == "category" else pd.factorize(values)[0]
            if group_codes is not None:
                codes = group_codes * (2 + int(codes.max(initial=0))) + codes
            group_codes = pd.factorize(codes)[0]
        return np.zeros(len(self), np.int64) if group_codes is None else group_codes

    def group_by(self, *columns: str) -> Iterator[tuple[dict[str, Any], Self]]:
        """Yield each combination of values in `columns`, with its trials.

        Parameters
        ----------
        *columns : str
            Column names. Those not in the table are ignored.

        Returns
        -------
        iterator of (dict, Scores)
        """
        key_columns = [column for column in columns if column in self.table]
        group_rows = self.get_group_indices(*key_columns)
        for values, rows in group_rows.items():
            trials = self if len(group_rows) == 1 else self.rows(rows)
            yield dict(zip(key_columns, values, strict=True)), trials

    # Selecting and adding columns

    def only(self, *systems: str) -> Self:
        """Keep only these systems, in this order.

        Parameters
        ----------
        *systems : str
            System names.

        Returns
        -------
        Scores
        """
        check_columns(self, *systems)
        dropped = [system for system in self.systems if system not in systems]
        return replace(self, table=self.table.drop(columns=dropped), systems=systems)

    def without(self, column: str) -> Self:
        """Drop a column that describes the trials, if it is present.

        Parameters
        ----------
        column : str
            Such as ``group``.

        Returns
        -------
        Scores
        """
        if column not in self.table:
            return self
        return replace(self, table=self.table.drop(columns=column))

    def with_system(self, name: str, rule: Callable[[Self], ArrayLike] | ArrayLike) -> Self:
        """Add a system, or replace one.

        Parameters
        ----------
        name : str
            The system's name.
        rule : callable, or array_like of shape (trials,)
            A fitted rule, or one score per trial.

        Returns
        -------
        Scores
        """
        used_names = (*self.qualities, "attack") if self._has_attack_column else self.qualities
        check_system_name(name, used_names)
        values = np.asarray(rule(self) if callable(rule) else rule, dtype=np.float64)
        if values.shape != (len(self),):
            raise WorkbenchError(f"{name}: expected {len(self)} scores, got shape {values.shape}")
        table = self.table.copy(deep=False)
        table[name] = values
        return replace(self, table=table, systems=tuple(dict.fromkeys([*self.systems, name])))

    def failing_as(self, score: float = -np.inf) -> Self:
        """Fill each failure to acquire with a score: by default, one that is always rejected.

        Systems are compared on the filled scores, so none gains by dropping its hard trials.

        Parameters
        ----------
        score : float
            The value that replaces NaN.

        Returns
        -------
        Scores
        """
        filled = self
        for system in self.systems:
            is_missing = np.isnan(self[system])
            if is_missing.any():
                filled = filled.with_system(system, np.where(is_missing, score, self[system]))
        return filled

    # The DET curve

    def det(self, system: str) -> metrics.DetCurve:
        """Return the DET curve of the evaluation trials. Select a condition with `where` first.

        Several splits are averaged along lines of constant FR / FA, so the curve crosses FA = FR
        at `eer`. A table with attacks and no impostor trials is evaluated against the attacks.

        Parameters
        ----------
        system : str
            The name of a score column.

        Returns
        -------
        DetCurve
        """
        trials = relabel_countermeasure_trials(self).evaluation_trials
        splits = trials.select_split_rows(system)
        return metrics.average_curves(compute_det_curve(trials, system, rows) for rows in splits)

    def eer(self, system: str) -> float:
        """Return the EER with one threshold for all conditions present, averaged over splits.

        Parameters
        ----------
        system : str
            The name of a score column.

        Returns
        -------
        float
            A fraction.
        """
        return self.det(system).eer

    @cached_property
    def split_rows(self) -> dict[Any, RowIndex]:
        """The row index of each split. The key is None if there is no ``split`` column."""
        rows_by_key = self.get_group_indices("split")
        split_rows: dict[Any, RowIndex] = {
            key[0] if key else None: rows for key, rows in rows_by_key.items()
        }
        if len(split_rows) > 1:
            return split_rows
        return dict.fromkeys(split_rows or [None], slice(None))  # a slice avoids copies

    def select_split_rows(self, system: str) -> list[Any]:
        """Return the row index of each split that error rates are averaged over.

        A split in which a class has no score is excluded. If none remains, they are pooled.

        Parameters
        ----------
        system : str
            The name of a score column.

        Returns
        -------
        list of integer ndarray or slice
        """
        if len(self.split_rows) == 1:
            return [slice(None)]
        is_scored = ~np.isnan(self[system])
        class_masks = is_scored & self.genuine, is_scored & ~self.genuine
        splits = [
            rows
            for rows in self.split_rows.values()
            if all(mask[rows].any() for mask in class_masks)
        ]
        return splits or [slice(None)]

    # Subjects and distinct trials

    @cached_property
    def _subject_ids(self) -> list[pd.Categorical]:
        columns = [column for column in ("claimed", "person") if column in self.table]
        return [pd.Categorical(self.table[column]) for column in columns]

    def with_bootstrap_population(self) -> Self:
        """Set `population` to the subjects present, so that all subsets share their resamples."""
        subjects: set[Any] = set()
        for ids in self._subject_ids:
            trial_counts = np.bincount(ids.codes + 1, minlength=1 + len(ids.categories))[1:]
            subjects.update(ids.categories[trial_counts > 0])
        return replace(self, population=tuple(sorted(subjects, key=str)))

    def get_subject_codes(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Return each trial's claimed and probe subject codes, and the number of subjects.

        An unknown probe subject is -1. Without any subject ids, trials are assigned at random to
        blocks that act as subjects.
        """
        return self._subject_codes

    @cached_property
    def _subject_codes(self) -> tuple[np.ndarray, np.ndarray, int]:
        unknown_codes = np.full(len(self), -1, np.int32)
        if not self._subject_ids:
            block_count = min(len(self), _MAX_PSEUDO_SUBJECTS)
            blocks = np.random.default_rng(0).permutation(len(self)) % block_count
            return blocks, unknown_codes, block_count
        population = self.population or self.with_bootstrap_population().population
        subjects = pd.Index(population, dtype=object, tupleize_cols=False)
        codes = [
            np.append(subjects.get_indexer(ids.categories), -1).astype(np.int32)[ids.codes]
            for ids in self._subject_ids
        ]
        probe_subject_codes = codes[1] if len(codes) == 2 else unknown_codes
        return codes[0], probe_subject_codes, len(subjects)

    def count_distinct_trials(self, mask: np.ndarray) -> int:
        """Count trials, taking one that recurs in several folds, splits or conditions once.

        Parameters
        ----------
        mask : boolean ndarray of shape (trials,)
            The trials to count.

        Returns
        -------
        int
        """
        if "probe" not in self.table or not mask.any() or not np.ptp(self._run_codes[mask]):
            return int(mask.sum())
        # A pair of ids can also recur within one run, if ids do not identify recordings.
        pair_codes = self._pair_codes[mask]
        run_codes = self._run_codes[mask]
        run_count = run_codes.max() + 1
        keys, repeat_counts = np.unique(pair_codes * run_count + run_codes, return_counts=True)
        pair_starts = np.flatnonzero(np.diff(keys // run_count, prepend=-1))
        return int(np.maximum.reduceat(repeat_counts, pair_starts).sum())

    @cached_property
    def _pair_codes(self) -> np.ndarray:
        """A code for each pair of a probe and a model."""
        return self.get_group_codes("probe", "side", *MODEL_COLUMNS)

    @cached_property
    def _run_codes(self) -> np.ndarray:
        """A code for each run: a combination of split, fold and condition."""
        return self.get_group_codes("split", "fold", *CONDITION_COLUMNS)


def compute_det_curve(trials: TrialTable, system: str, rows: RowIndex) -> metrics.DetCurve:
    """Return the DET curve of `system` on `rows`. An error names the system."""
    values = trials[system][rows]
    genuine = trials.genuine[rows]
    try:
        return metrics.det_curve(
            genuine=values.compress(genuine), impostor=values.compress(~genuine)
        )
    except WorkbenchError as error:
        raise WorkbenchError(f"{system}: {error}") from None


def has_only_attack_negatives(trials: TrialTable) -> bool:
    """Return whether there are attacks and every other trial is genuine, as for countermeasures."""
    return bool(trials.attack.any() and (trials.genuine | trials.attack).all())


def relabel_countermeasure_trials[Table: TrialTable](trials: Table) -> Table:
    """Return `trials` with their attacks as impostor trials, if they have no others."""
    return trials.without("attack") if has_only_attack_negatives(trials) else trials


def get_subject_column(trials: TrialTable) -> str | None:
    """Return ``claimed`` or else ``person``, or None if the trials have no subject ids."""
    return next((column for column in ("claimed", "person") if column in trials.table), None)


def check_columns(trials: TrialTable, *columns: str) -> None:
    """Raise a `WorkbenchError` for the first of `columns` that is not in the table."""
    for column in columns:
        if column not in trials.table:
            raise WorkbenchError(
                f"the scores have no column {column!r}; "
                f"systems and qualities: {', '.join(trials.systems + trials.qualities)}"
            )


def make_unreserved_name(name: str, used_names: Collection[str]) -> str:
    """Return `name`, with a suffix if it is reserved or among `used_names`."""
    return f"{name} column" if name in RESERVED_COLUMNS or name in used_names else name


def check_system_name(name: str, used_names: tuple[str, ...] = ()) -> None:
    """Raise a `WorkbenchError` if `name` would overwrite a column that describes the trials."""
    if name in TRIAL_COLUMNS + CONDITION_COLUMNS + used_names:
        raise WorkbenchError(
            f"system name {name!r} already names a column of the trials; choose another name"
        )
