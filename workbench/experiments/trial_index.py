"""The mapping from the results of jobs to the rows of a trial table."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.cache import disk
from workbench.corpora.conditions.condition import CLEAN, Condition
from workbench.corpora.corpus import Corpus
from workbench.corpora.protocol import Protocol
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.scores.table import CLEAN_LEVELS, RESERVED_COLUMNS, make_unreserved_name
from workbench.tables.cells import normalise_name


def _build_condition_labels(
    conditions: Sequence[Condition], enrolment_sizes: Sequence[int]
) -> pd.DataFrame:
    """Return one row per enrolment size and condition, with the seed only if it is needed."""
    labels = pd.DataFrame([condition.labels for condition in conditions]).fillna(CLEAN_LEVELS)
    if labels.duplicated().any():
        labels["noise_seed"] = [condition.seed for condition in conditions]
    if labels.duplicated().any():
        duplicate = labels[labels.duplicated()].iloc[0].drop("noise_seed").to_dict()
        raise WorkbenchError(
            f"conditions must have distinct labels, got two different conditions with {duplicate}"
        )
    return pd.concat([labels.assign(n_enrol=int(size)) for size in enrolment_sizes] or [labels])


def _index_trials(protocol: Protocol) -> np.ndarray:
    """Return an array of shape (5, trials): probe index, client index, fold, split and is-test."""
    index_by_probe_id = {probe.id: index for index, probe in enumerate(protocol.probes)}
    blocks = []
    client_offset = 0
    for fold_index, fold in enumerate(protocol.folds):
        for trials in fold.trials:
            rows, columns = np.nonzero(protocol.get_claim_mask(fold, trials.probes))
            probe_indices = np.array([index_by_probe_id[probe.id] for probe in trials.probes])
            fields = (
                probe_indices[rows],
                columns + client_offset,
                fold_index,
                trials.split,
                trials.group == "test",
            )
            blocks.append(np.array(np.broadcast_arrays(*fields), np.int32))
        client_offset += len(fold.clients)
    return np.hstack(blocks)


def _get_metadata(sample: Sample) -> dict[str, str]:
    return {"sex": sample.sex, "session": sample.session, "text": sample.text} | dict(sample.facts)


class BaseTrialIndex(ABC):
    """The probe and the client of each trial, and their metadata.

    The table repeats the trials for each enrolment size and condition.

    Attributes
    ----------
    probes, enrolment_samples : sequence of Sample
        All samples of the trials.
    clients, client_names : list of str
        The subject of each enrolled model, and its name in messages.
    probe_indices, client_indices : ndarray of shape (trials,)
        Indices into `probes` and `clients`.
    """

    probes: Sequence[Sample]
    enrolment_samples: Sequence[Sample]
    clients: list[str]
    client_names: list[str]
    probe_indices: np.ndarray
    client_indices: np.ndarray

    def __init__(self, conditions: Sequence[Condition], enrolment_sizes: Sequence[int]) -> None:
        self.conditions = list(conditions) * max(len(enrolment_sizes), 1)
        self.condition_labels = _build_condition_labels(conditions, enrolment_sizes)

    @abstractmethod
    def gather_trial_scores(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Return one value per table row, from each condition's scores."""

    @abstractmethod
    def gather_probe_values(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Return one value per table row, from each condition's values of a quality measure."""

    @abstractmethod
    def find_unenrolled(self, entry: disk.Entry) -> np.ndarray:
        """Return a mask of the `clients` that failed to enrol, from a job's result."""

    @abstractmethod
    def _build_trial_columns(self, reserved_names: Collection[str]) -> pd.DataFrame:
        """Return the columns that identify each trial, for one condition."""

    def select_probes(self, row_mask: np.ndarray) -> list[Sample]:
        """Return the distinct probes of the table rows in `row_mask`."""
        trial_mask = row_mask.reshape(len(self.conditions), -1).any(axis=0)
        return [self.probes[index] for index in np.unique(self.probe_indices[trial_mask])]

    def _repeat_per_condition(self, trial_values: np.ndarray) -> np.ndarray:
        return np.tile(trial_values, len(self.conditions))

    def _gather_trial_metadata(self, reserved_names: Collection[str]) -> dict[str, Any]:
        """Return each metadata field that varies between samples, with one value per trial."""
        samples = [*self.probes, *self.enrolment_samples]
        subjects = [sample.person for sample in samples]
        metadata = pd.DataFrame(map(_get_metadata, samples)).fillna("")
        columns = {}
        for field_name, texts in metadata.loc[:, metadata.nunique() > 1].items():
            name = make_unreserved_name(str(field_name), reserved_names)
            values = pd.Categorical(texts.where(texts != ""))
            values_by_subject = pd.Series(values).groupby(subjects)
            if values_by_subject.nunique().max() == 1 and field_name not in ("session", "text"):
                subject_values = values_by_subject.first()
                columns[name] = subject_values[self.clients].array[self.client_indices]
                columns[f"probe_{name}"] = subject_values[subjects].array[self.probe_indices]
            else:
                columns[name] = values[self.probe_indices].remove_unused_categories()
        return columns

    def _measure_durations(self) -> np.ndarray:
        """Return the probe's duration in seconds for each table row. A channel may shorten it."""
        conditions = [
            condition.only("audio") if condition.can_change_duration else CLEAN
            for condition in self.conditions
        ]
        durations_s = {
            condition: np.round([probe.under(condition).duration_s for probe in self.probes], 3)
            for condition in dict.fromkeys(conditions)
        }
        return np.concatenate(
            [durations_s[condition][self.probe_indices] for condition in conditions]
        )

    def build_metadata_columns(
        self, *, has_audio: bool, reserved_names: Collection[str]
    ) -> dict[str, Any]:
        """Return the corpus metadata of each row's probe, and its duration if `has_audio`.

        A field that is constant within each subject, such as ``sex``, describes the claimed
        identity. The value for the probe's subject is then in ``probe_sex``.
        """
        trial_indices = self._repeat_per_condition(np.arange(len(self.probe_indices)))
        columns = {
            name: values[trial_indices]
            for name, values in self._gather_trial_metadata(reserved_names).items()
        }
        if has_audio and "duration" not in {*map(normalise_name, columns), *reserved_names}:
            columns["duration"] = self._measure_durations()
        return columns

    def build_table(self, columns: dict[str, Any]) -> pd.DataFrame:
        """Build the trial table: the trial identifiers, the condition labels and `columns`."""
        trial_indices = self._repeat_per_condition(np.arange(len(self.probe_indices)))
        trial_columns = {
            name: values.array[trial_indices]
            for name, values in self._build_trial_columns(columns).items()
        }
        label_columns = {}
        for name, labels in self.condition_labels.items():
            values = labels.array if labels.dtype.kind in "if" else pd.Categorical(labels)
            label_columns[name] = values.repeat(len(self.probe_indices))
        return pd.DataFrame(trial_columns | label_columns | columns, copy=False)


class TrialIndex(BaseTrialIndex):
    """The trials of a protocol of folds.

    A job's scores have shape (probes, clients of all folds), and its qualities (probes, folds).
    """

    def __init__(
        self,
        protocol: Protocol,
        conditions: Sequence[Condition],
        enrolment_sizes: Sequence[int] = (),
    ) -> None:
        super().__init__(conditions, enrolment_sizes)
        self.probes = protocol.probes
        self.enrolment_samples = [sample for fold in protocol.folds for sample in fold.enrolment]
        self.clients = [client for fold in protocol.folds for client in fold.clients]
        self.client_names = self.clients
        self.probe_indices, self.client_indices, self.fold_indices, self.splits, self.is_test = (
            _index_trials(protocol)
        )

    def gather_trial_scores(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([array[self.probe_indices, self.client_indices] for array in arrays])

    def gather_probe_values(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([array[self.probe_indices, self.fold_indices] for array in arrays])

    def find_unenrolled(self, entry: disk.Entry) -> np.ndarray:
        is_missing = np.isnan(entry["scores"])
        return is_missing.all(axis=0) & ~is_missing.all()  # with no score at all, the probes failed

    def _build_trial_columns(self, reserved_names: Collection[str]) -> pd.DataFrame:
        probe_subjects = [probe.person for probe in self.probes]
        subjects = sorted({*self.clients, *probe_subjects})
        claimed = pd.Categorical(self.clients, subjects)[self.client_indices]
        person = pd.Categorical(probe_subjects, subjects)[self.probe_indices]
        columns = {
            "claimed": claimed,
            "probe": pd.Categorical([probe.id for probe in self.probes])[self.probe_indices],
            "person": person,
            "genuine": claimed == person,
            "group": pd.Categorical.from_codes(self.is_test, ["dev", "test"]),
            "split": self.splits.astype(np.int8),
            "fold": self.fold_indices.astype(np.int16),
        }
        return pd.DataFrame(columns, copy=False)


class ListTrialIndex(BaseTrialIndex):
    """The trials of a corpus's trial list. A job's scores and qualities have shape (trials,)."""

    def __init__(
        self, corpus: Corpus, conditions: Sequence[Condition], enrolment_sizes: Sequence[int] = ()
    ) -> None:
        super().__init__(conditions, enrolment_sizes)
        trial_list = corpus.trial_list
        assert trial_list
        self._table = trial_list.table
        self.probes = [corpus[probe_id] for probe_id in trial_list.probes.categories]
        self.enrolment_samples = [corpus[ids[0]] for ids in trial_list.enrolments.values()]
        self.clients = [sample.person for sample in self.enrolment_samples]
        self.client_names = list(trial_list.enrolments)
        self.probe_indices = trial_list.probes.codes
        self.client_indices = trial_list.models.codes

    def gather_trial_scores(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(arrays)

    def gather_probe_values(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(arrays)

    def find_unenrolled(self, entry: disk.Entry) -> np.ndarray:
        return entry["unenrolled"]

    def _build_trial_columns(self, reserved_names: Collection[str]) -> pd.DataFrame:
        names = [name for name in self._table if name not in RESERVED_COLUMNS]
        new_names = {name: make_unreserved_name(name, reserved_names) for name in names}
        return self._table.rename(columns=new_names)
