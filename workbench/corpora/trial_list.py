"""`TrialList`: a protocol that lists each pair of a model and a probe."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd

from workbench.corpora.protocol import check_enrolment_size
from workbench.errors import WorkbenchError


@dataclass(frozen=True, eq=False, repr=False)
class TrialList:
    """The listed trials of a corpus, as read by ``load_corpus(path, trials=...)``.

    Attributes
    ----------
    name : str
        The name in summaries, such as ``trial list veri_test.txt``.
    table : DataFrame
        One row per trial. The categories of ``model`` are the keys of `enrolments`, and those of
        ``probe`` are sample ids. The other columns are copied to the score table.
    enrolments : dict of str to tuple of str
        The sample ids of each model.
    notes : tuple of str
        Remarks on reading the list, for the score table.
    """

    name: str
    table: pd.DataFrame
    enrolments: Mapping[str, tuple[str, ...]]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"{self.name} ({self.describe()})"

    @property
    def models(self) -> pd.Categorical:
        """The model id of each trial."""
        return self.table["model"].array

    @property
    def probes(self) -> pd.Categorical:
        """The sample id of each trial's probe."""
        return self.table["probe"].array

    @property
    def sample_ids(self) -> set[str]:
        """The ids of all enrolment samples and probes."""
        return set(self.probes.categories).union(*self.enrolments.values())

    def describe(self) -> str:
        """Describe the numbers of trials and models."""
        clauses = [f"{len(self):,} trials of {len(self.enrolments):,} models"]
        if "genuine" in self.table:
            clauses.append(f"{self.table['genuine'].sum():,} genuine")
        if dev_count := (self.table["group"] == "dev").sum():
            clauses.append(f"{dev_count:,} for development")
        return "; ".join(clauses)

    def select_trials(self, mask: np.ndarray) -> TrialList:
        """Return the trials in the boolean `mask`, without the models and probes left unused."""
        table = self.table[mask].reset_index(drop=True)
        for column in table.select_dtypes("category"):
            if column != "group":
                table[column] = table[column].cat.remove_unused_categories()
        enrolments = {model: self.enrolments[model] for model in table["model"].cat.categories}
        return replace(self, table=table, enrolments=enrolments)

    def select_samples(self, sample_ids: Collection[str]) -> TrialList:
        """Return the trials whose probe and enrolment samples are all in `sample_ids`."""
        available_ids = set(sample_ids)
        models = [model for model, ids in self.enrolments.items() if available_ids.issuperset(ids)]
        mask = self.models.isin(models) & self.probes.isin(available_ids)
        if not mask.any():
            raise WorkbenchError(
                f"{self.name}: no trial has both its model and its probe among the "
                f"{len(available_ids)} selected samples"
            )
        return self.select_trials(mask)

    def with_enrolment(self, n_samples: int) -> TrialList:
        """Return the same trials, with each model enrolled on its first `n_samples` samples."""
        check_enrolment_size(n_samples, max_count=max(map(len, self.enrolments.values())))
        enrolments = {model: ids[: int(n_samples)] for model, ids in self.enrolments.items()}
        return replace(self, enrolments=enrolments)

    def find_compared_pairs(self, sample_ids: Collection[str]) -> set[tuple[str, str]]:
        """Return the (enrolment sample, probe) id pairs of the trials of probes in `sample_ids`."""
        trials = self.table.loc[self.probes.isin(sample_ids), ["model", "probe"]]
        return {
            (sample_id, probe_id)
            for model, probe_id in trials.itertuples(index=False)
            for sample_id in self.enrolments[model]
        }
