"""Match the ids of trial lists to the samples of a corpus, and assign the trials' subjects."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.corpora.trial_list import TrialList
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.scores.io.enrolments import select_enrolments
from workbench.scores.io.score_file import ScoreFile
from workbench.scores.io.subjects import infer_subjects
from workbench.scores.table import CONDITION_COLUMNS, MODEL_COLUMNS, TrialTable
from workbench.tables.ids import IdMatch, match_ids

_LEADING_COLUMNS = ("claimed", "model", "probe", "person", "genuine", "group")


@dataclass(frozen=True)
class ListInputs:
    """The files of a trial list, before their ids are matched.

    Attributes
    ----------
    name : str
        The list's name in summaries.
    files : sequence of ScoreFile
        The development list, if there is one, followed by the test list.
    enrolments : dict of str to list of str, or None
        The sample ids of each model. With None, a model id is a sample id.
    enrolment_source : str
        The name of `enrolments` in messages.
    """

    name: str
    files: Sequence[ScoreFile]
    enrolments: Mapping[str, list[str]] | None
    enrolment_source: str

    def locate_row(self, row: int) -> str:
        """Return the file and line of a row of the concatenated `files`."""
        file = self.files[0]
        if row >= len(file.table):
            row -= len(file.table)
            file = self.files[1]
        return file.source_table.locate_row(row)


def _prepare_table(file: ScoreFile) -> pd.DataFrame:
    """Return the list's columns, with text ids in ``model`` and ``probe``."""
    table = file.table
    if "side" in table and table["side"].nunique() > 1:
        raise WorkbenchError(
            f"{file.source_name}: the column side selects audio channels, which a trial list "
            "cannot do; list one sample per channel in a Kaldi segments file, and use their ids"
        )
    model_column = next(column for column in MODEL_COLUMNS if column in table)
    table = table.assign(model=table[model_column].astype(str), probe=table["probe"].astype(str))
    # `run` adds condition columns of its own.
    return table.rename(columns={name: f"{name} column" for name in CONDITION_COLUMNS})


def _concatenate_lists(files: Sequence[ScoreFile]) -> pd.DataFrame:
    """Return all trials, with a ``group`` column."""
    tables = list(map(_prepare_table, files))
    if len(files) == 1:
        return tables[0].reset_index(drop=True).assign(group=lambda rows: rows.get("group", "test"))
    for file, table, group in zip(files, tables, ("dev", "test"), strict=True):
        if file.scores.has_dev:
            raise WorkbenchError(
                f"{file.source_name}: it has both dev and test trials; omit dev_trials"
            )
        if "genuine" not in table and any("genuine" in other for other in tables):
            raise WorkbenchError(
                f"{file.source_name}: it has no labels; expected labels in both trials and "
                "dev_trials, or in neither"
            )
        table["group"] = group
    trials = pd.concat(tables, ignore_index=True)
    # A column of only one list has no value in the other's rows.
    for column, default in {"attack": False, "split": 0, "fold": 0}.items():
        if column in trials:
            trials[column] = trials[column].fillna(default).astype(type(default))
    return trials


def _iter_sample_names(samples: Sequence[Sample]) -> Iterator[dict[str, Sample]]:
    """Yield the samples by id, by audio path and by image path, where these are unique."""
    yield {sample.id: sample for sample in samples}
    audio_paths = [
        (sample.audio_path, sample) for sample in samples if isinstance(sample.audio_path, Path)
    ]
    image_paths = [
        (paths[0] if len(paths) == 1 else paths[0].parent, sample)
        for sample in samples
        if (paths := [path for path in sample.frame_paths if isinstance(path, Path)])
    ]
    for pairs in (audio_paths, image_paths):
        samples_by_path = {path.as_posix(): sample for path, sample in pairs}
        if pairs and len(samples_by_path) == len(pairs):
            yield samples_by_path


def _match_samples(
    listed_ids: Sequence[str], corpora: Iterable[Corpus]
) -> tuple[Corpus, dict[str, Sample], IdMatch]:
    """Return the first of `corpora` that has the most of `listed_ids`, and the sample of each."""
    candidates = []
    for corpus in corpora:
        for samples_by_name in _iter_sample_names(corpus.samples):
            id_match = match_ids(listed_ids, list(samples_by_name))
            samples = list(samples_by_name.values())
            samples_by_listed_id = {
                listed_id: samples[index]
                for listed_id, index in zip(listed_ids, id_match.indices, strict=True)
                if index >= 0
            }
            if len(samples_by_listed_id) == len(listed_ids):
                return corpus, samples_by_listed_id, id_match
            candidates.append((corpus, samples_by_listed_id, id_match))
    return max(candidates, key=lambda candidate: len(candidate[1]))


def _create_missing_sample_error(
    missing_ids: Sequence[str], table: pd.DataFrame, inputs: ListInputs, corpus: Corpus
) -> WorkbenchError:
    is_probe_missing = table["probe"].isin(missing_ids).to_numpy()
    is_model_missing = table["model"].isin(missing_ids).to_numpy() & (inputs.enrolments is None)
    row = int((is_probe_missing | is_model_missing).argmax())
    location = inputs.locate_row(row)
    advice = ""
    if is_model_missing[row]:
        missing_id = table["model"].iloc[row]
        if is_model_missing.all() and not is_probe_missing.any():
            advice = "; for models of several samples, pass enrolments= (--enrol)"
    elif is_probe_missing[row]:
        missing_id = table["probe"].iloc[row]
    else:
        missing_id = missing_ids[0]
        location = inputs.enrolment_source
    return WorkbenchError(
        f"{location}: {missing_id!r} is not a sample of {corpus.name}, which lacks "
        f"{len(missing_ids):,} listed id(s); expected an id such as {corpus[0].id!r}{advice}"
    )


def _check_partitions_disjoint(trial_list: TrialList, inputs: ListInputs) -> None:
    """Raise an error if a development trial is also a test trial, in either direction."""
    table = trial_list.table
    pairs = pd.Series(
        [
            (split, frozenset([*trial_list.enrolments[model], probe]))
            for model, probe, split in zip(
                table["model"], table["probe"], table.get("split", [0] * len(table)), strict=True
            )
        ]
    )
    is_dev = table["group"] == "dev"
    is_repeated = (is_dev & pairs.isin(set(pairs[~is_dev]))).to_numpy()
    if is_repeated.any():
        raise WorkbenchError(
            f"{inputs.locate_row(int(is_repeated.argmax()))}: this development trial is also a "
            f"test trial ({is_repeated.sum():,} in all); expected disjoint partitions"
        )


def _exclude_self_comparisons(trial_list: TrialList, inputs: ListInputs) -> TrialList:
    """Remove the trials whose probe is their model's only sample, as `score_trials` does."""
    trials = zip(trial_list.models, trial_list.probes, strict=True)
    is_enrolled = np.array([probe in trial_list.enrolments[model] for model, probe in trials])
    if not is_enrolled.any():
        return trial_list
    row = int(is_enrolled.argmax())
    message = (
        f"{inputs.locate_row(row)}: the probe {trial_list.probes[row]!r} is in the enrolment of "
        f"its model; {is_enrolled.sum():,} of {len(trial_list):,} trials are affected"
    )
    is_genuine = np.asarray(trial_list.table.get("genuine", True))
    if inputs.enrolments is not None or not (is_genuine & ~is_enrolled).any():
        raise WorkbenchError(message)
    note = f"{message}, and are excluded"
    warnings.warn(note, WorkbenchWarning, stacklevel=5)  # the caller of `load_corpus`
    return replace(trial_list.select_trials(~is_enrolled), notes=(*trial_list.notes, note))


def _report_mixed_enrolments(trial_list: TrialList, corpus: Corpus) -> list[str]:
    """Warn of models whose samples have several subjects in `corpus`, and return any such note."""
    mixed_models = [
        model
        for model, sample_ids in trial_list.enrolments.items()
        if len({corpus[sample_id].person for sample_id in sample_ids}) > 1
    ]
    if not mixed_models:
        return []
    note = (
        f"{len(mixed_models):,} model(s) have samples of several subjects, such as "
        f"{mixed_models[0]!r}; each is labelled with the subject of its first sample"
    )
    warnings.warn(note, WorkbenchWarning, stacklevel=6)  # the caller of `load_corpus`
    return [note]


def _assign_corpus_subjects(trial_list: TrialList, corpus: Corpus) -> TrialList | None:
    """Add the corpus's subjects, or return None if they contradict most labels of a class.

    A list without labels takes them from the subjects.
    """
    table = trial_list.table
    model_subjects = [corpus[ids[0]].person for ids in trial_list.enrolments.values()]
    probe_subjects = [corpus[probe_id].person for probe_id in trial_list.probes.categories]
    if not all(model_subjects):
        return None
    subjects = sorted({*model_subjects, *probe_subjects})
    claimed = pd.Categorical(model_subjects, subjects)[trial_list.models.codes]
    person = pd.Categorical(probe_subjects, subjects)[trial_list.probes.codes]
    is_bona_fide = ~np.asarray(table.get("attack", np.zeros(len(table), bool)))
    person[~is_bona_fide] = None
    is_same_subject = claimed == person
    notes = list(trial_list.notes)
    if "genuine" not in table:
        if is_same_subject.all() or not is_same_subject.any():
            return None
        table = table.assign(genuine=is_same_subject)
        notes.append(
            f"the {trial_list.name} has no labels, so they come from the corpus's subjects"
        )
    genuine = table["genuine"].to_numpy()
    is_conflict = genuine != is_same_subject
    class_masks = (genuine, ~genuine & is_bona_fide)
    if any(is_conflict[mask].sum() > mask.sum() / 2 for mask in class_masks):
        return None
    if is_conflict.any():
        row = int(is_conflict.argmax())
        notes.append(
            f"the {trial_list.name} contradicts the corpus's subjects in {is_conflict.sum():,} "
            f"trials, such as {trial_list.models[row]} with {trial_list.probes[row]}; "
            "its labels are used"
        )
        warnings.warn(notes[-1], WorkbenchWarning, stacklevel=5)  # the caller of `load_corpus`
    notes += _report_mixed_enrolments(trial_list, corpus)
    table = table.assign(claimed=claimed, person=person)
    return replace(trial_list, table=table, notes=tuple(notes))


def _assign_list_subjects(trial_list: TrialList) -> TrialList:
    """Add the subjects that the list's ids and labels imply, as `score_trials` does."""
    table = trial_list.table
    inferred = infer_subjects(TrialTable(table, ())).table if "genuine" in table else table
    subject_columns = {"claimed": table["model"]}
    subject_columns |= {name: inferred[name] for name in ("claimed", "person") if name in inferred}
    return replace(trial_list, table=table.assign(**subject_columns))


def _relabel_samples(samples: Sequence[Sample], trial_list: TrialList) -> list[Sample]:
    """Give each sample its subject in `trial_list`, or else its own id as a subject."""
    table = trial_list.table
    subjects_by_id: dict[str, str] = {}
    if "person" in table:
        subjects_by_id |= dict(table[["probe", "person"]].dropna().itertuples(index=False))
    for model, subject in table[["model", "claimed"]].drop_duplicates().itertuples(index=False):
        subjects_by_id |= dict.fromkeys(trial_list.enrolments[model], subject)
    return [replace(sample, person=subjects_by_id.get(sample.id, sample.id)) for sample in samples]


def _build_trial_list(
    table: pd.DataFrame,
    inputs: ListInputs,
    listed_enrolments: Mapping[str, Sequence[str]],
    sample_ids: Mapping[str, str],
) -> TrialList:
    """Replace each listed id by its entry in `sample_ids`."""
    models = table["model"]
    enrolments = {
        model: tuple(sample_ids[listed_id] for listed_id in listed_ids)
        for model, listed_ids in listed_enrolments.items()
    }
    if inputs.enrolments is None:
        models = models.map(sample_ids)
        enrolments = {ids[0]: ids for ids in enrolments.values()}
    table = table.assign(
        model=pd.Categorical(models, list(enrolments)),
        probe=pd.Categorical(table["probe"].map(sample_ids)),
        group=pd.Categorical(table["group"], ["dev", "test"]),
    )
    text_columns = table.select_dtypes(["str", "object"]).columns
    return TrialList(
        name=inputs.name,
        table=table.astype(dict.fromkeys(text_columns, "category")),
        enrolments=enrolments,
        notes=tuple(note for file in inputs.files for note in file.scores.notes),
    )


def attach_trial_list(corpora: Iterable[Corpus], inputs: ListInputs) -> Corpus:
    """Return the listed samples of a corpus, with the trial list as its protocol.

    `corpora` are alternative readings of the same files. The first that has all ids is used.
    """
    table = _concatenate_lists(inputs.files)
    model_ids = sorted(table["model"].unique())
    if inputs.enrolments is None:
        listed_enrolments = {model_id: [model_id] for model_id in model_ids}
    else:
        samples_by_model, _ = select_enrolments(
            inputs.enrolments, model_ids, inputs.enrolment_source
        )
        listed_enrolments = dict(zip(model_ids, samples_by_model, strict=True))
    listed_ids = sorted(set(table["probe"].unique()).union(*listed_enrolments.values()))
    corpus, samples_by_listed_id, id_match = _match_samples(listed_ids, corpora)
    if missing_ids := sorted(set(listed_ids) - set(samples_by_listed_id)):
        error = _create_missing_sample_error(missing_ids, table, inputs, corpus)
        raise WorkbenchError("; ".join(filter(None, [str(error), id_match.conflict])))

    sample_ids = {listed_id: sample.id for listed_id, sample in samples_by_listed_id.items()}
    trial_list = _build_trial_list(table, inputs, listed_enrolments, sample_ids)
    if (table["group"] == "dev").any():
        _check_partitions_disjoint(trial_list, inputs)
    trial_list = _exclude_self_comparisons(trial_list, inputs)
    used_ids = trial_list.sample_ids
    samples = [sample for sample in corpus.samples if sample.id in used_ids]
    problems = [f"{trial_list.name}: {id_match.note}"] if id_match.note else []
    labelled_list = _assign_corpus_subjects(trial_list, corpus)
    if labelled_list is None:
        labelled_list = _assign_list_subjects(trial_list)
        samples = _relabel_samples(samples, labelled_list)
        problems.append(f"the subjects are inferred from the {trial_list.name}")
    table = labelled_list.table
    columns = dict.fromkeys([*(name for name in _LEADING_COLUMNS if name in table), *table])
    return replace(
        corpus,
        samples=tuple(samples),
        plan=replace(labelled_list, table=table[list(columns)]),
        problems=(*labelled_list.notes, *problems, *corpus.problems),
    )
