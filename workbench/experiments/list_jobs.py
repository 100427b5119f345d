"""The execution of jobs on a trial list, in two passes over shards of recordings.

The first pass enrols every model, and the second scores every probe. A task runs all experts and
conditions on its shard, so they share the decoded recordings through the memory cache. A recording
that is both enrolled and a clean probe is analysed as that probe in the first pass. Models and
those features wait in a `SpillFile`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from workbench.cache import disk
from workbench.cache.scan_scope import directory_scan_scope
from workbench.corpora.conditions.condition import CLEAN
from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.corpora.trial_list import TrialList
from workbench.experiments.pair_scorers import Enrolment, Pairs, PairScorer, create_scorer
from workbench.experiments.preparation import ExpertSet, get_modalities
from workbench.experiments.scheduling import (
    Job,
    ResultCallback,
    has_process_backend,
    map_on_backend,
)
from workbench.experiments.shards import iter_trial_shards, shard_models
from workbench.experiments.spill import SpillFile
from workbench.utils.parallel import limit_blas_threads
from workbench.utils.progress import create_progress_bar


@dataclass(frozen=True)
class _Context:
    """What every task of a run needs."""

    jobs: Sequence[Job]
    scorers: Mapping[str, PairScorer]
    modalities: Mapping[str, tuple[str, ...]]
    use_cache: bool

    def select_modalities(self, expert_name: str, samples: Iterable[Sample]) -> tuple[Sample, ...]:
        return tuple(sample.only(*self.modalities[expert_name]) for sample in samples)

    def analyse_probes(self, job: Job, probes: Sequence[Sample]) -> dict[str, Any]:
        """Return the result of `analyse_probes` for each of `probes` under `job`, by id."""
        if not probes:
            return {}
        degraded = [probe.under(job.condition) for probe in probes]
        samples = self.select_modalities(job.expert_name, degraded)
        analyses = self.scorers[job.expert_name].analyse_probes(samples)
        return {probe.id: analysis for probe, analysis in zip(probes, analyses, strict=True)}


class _EnrolmentTask(NamedTuple):
    """The enrolments of a shard by model index, and those of their samples that are probes."""

    context: _Context
    enrolments: dict[int, Enrolment]
    probes: list[Sample]


class _EnrolmentResult(NamedTuple):
    """By expert: the models by index, and the analyses of the clean probes by id."""

    models: dict[str, dict[int, Any]]
    clean_analyses: dict[str, dict[str, Any]]


class _ScoringTask(NamedTuple):
    """The table `rows` of a shard. `pairs` index `probes`, and each expert's list of `models`."""

    context: _Context
    rows: np.ndarray
    pairs: Pairs
    probes: list[Sample]
    models: dict[str, list[Any]]
    clean_analyses: dict[str, dict[str, Any]]


@directory_scan_scope()
def _run_enrolment_task(task: _EnrolmentTask) -> _EnrolmentResult:
    context = task.context
    result = _EnrolmentResult({}, {})
    # A worker process does not inherit the caller's context variables.
    with disk.set_enabled(context.use_cache), limit_blas_threads():
        for name, scorer in context.scorers.items():
            enrolments = [
                context.select_modalities(name, samples) for samples in task.enrolments.values()
            ]
            models = scorer.fit_models(enrolments)
            result.models[name] = dict(zip(task.enrolments, models, strict=True))
            if Job(name, CLEAN) in context.jobs:
                result.clean_analyses[name] = context.analyse_probes(Job(name, CLEAN), task.probes)
    return result


@directory_scan_scope()
def _run_scoring_task(task: _ScoringTask) -> tuple[np.ndarray, dict[Job, disk.Entry]]:
    """Return the task's rows, and each job's values for them."""
    context = task.context
    entries = {}
    with disk.set_enabled(context.use_cache), limit_blas_threads():
        for job in context.jobs:
            name = job.expert_name
            analyses = task.clean_analyses[name] if job.condition == CLEAN else {}
            new_probes = [probe for probe in task.probes if probe.id not in analyses]
            analyses = analyses | context.analyse_probes(job, new_probes)
            probes = [analyses[probe.id] for probe in task.probes]
            entries[job] = context.scorers[name].score_pairs(probes, task.models[name], task.pairs)
    return task.rows, entries


def _map_tasks[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """Run `tasks` on a process backend, or else in turn, since each is parallel internally."""
    return map_on_backend(function, tasks) if has_process_backend() else map(function, tasks)


def _build_enrolments(corpus: Corpus, trial_list: TrialList) -> list[Enrolment]:
    """Return the samples of each model, all labelled with the subject of its first sample."""
    return [
        tuple(replace(corpus[sample_id], person=corpus[ids[0]].person) for sample_id in ids)
        for ids in trial_list.enrolments.values()
    ]


class _ListRun:
    """The state of the two passes, in the calling process."""

    def __init__(
        self, context: _Context, corpus: Corpus, trial_list: TrialList, spill_file: SpillFile
    ) -> None:
        self._context = context
        self._trial_list = trial_list
        self._spill_file = spill_file
        self._probes = [corpus[probe_id] for probe_id in trial_list.probes.categories]
        self._is_unenrolled = {
            name: np.zeros(len(trial_list.enrolments), bool) for name in context.scorers
        }
        self._entries: dict[Job, disk.Entry] = {
            job: defaultdict(lambda: np.full(len(trial_list), np.nan)) for job in context.jobs
        }

    def iter_enrolment_tasks(
        self, shards: Iterable[dict[int, Enrolment]]
    ) -> Iterator[_EnrolmentTask]:
        unassigned_probes = {probe.id: probe for probe in self._probes}
        for enrolments in shards:
            probes = [
                unassigned_probes.pop(sample.id)
                for samples in enrolments.values()
                for sample in samples
                if sample.id in unassigned_probes
            ]
            yield _EnrolmentTask(self._context, enrolments, probes)

    def store_enrolment_result(self, result: _EnrolmentResult) -> None:
        for name, scorer in self._context.scorers.items():
            in_memory = not scorer.can_spill
            for index, model in result.models[name].items():
                self._is_unenrolled[name][index] = model is None
                self._spill_file.store(("model", name, index), model, in_memory=in_memory)
            for probe_id, analysis in result.clean_analyses.get(name, {}).items():
                self._spill_file.store(("probe", name, probe_id), analysis, in_memory=in_memory)

    def create_scoring_task(self, rows: np.ndarray) -> _ScoringTask:
        trial_list = self._trial_list
        probe_codes, probe_indices = np.unique(trial_list.probes.codes[rows], return_inverse=True)
        model_codes, model_indices = np.unique(trial_list.models.codes[rows], return_inverse=True)
        probes = [self._probes[code] for code in probe_codes]
        models = {}
        clean_analyses = {}
        for name in self._context.scorers:
            models[name] = [
                self._spill_file.load(("model", name, code)) for code in model_codes.tolist()
            ]
            clean_analyses[name] = {
                probe.id: self._spill_file.load(("probe", name, probe.id))
                for probe in probes
                if ("probe", name, probe.id) in self._spill_file
            }
        pairs = Pairs(probe_indices, model_indices)
        return _ScoringTask(self._context, rows, pairs, probes, models, clean_analyses)

    def store_scores(self, rows: np.ndarray, shard_entries: Mapping[Job, disk.Entry]) -> None:
        for job, entry in shard_entries.items():
            for key, values in entry.items():
                self._entries[job][key][rows] = values

    def build_entry(self, job: Job) -> disk.Entry:
        """Return the result of `job`: its values by trial, and its failures to enrol by model."""
        expert = self._context.scorers[job.expert_name].expert
        entry = self._entries[job]
        return {
            "scores": entry["scores"],
            **dict(sorted(entry.items())),
            "unenrolled": self._is_unenrolled[job.expert_name],
            "mixtures": np.array([]),
            "notes": np.array(getattr(expert, "notes", ()), str),
        }


def run_list_jobs(
    jobs: Sequence[Job], corpus: Corpus, expert_set: ExpertSet, save_result: ResultCallback
) -> None:
    """Run `jobs` on the trial list of `corpus`, and pass each result to `save_result`."""
    trial_list = corpus.trial_list
    assert trial_list
    enrolments = _build_enrolments(corpus, trial_list)
    model_shards = [
        {index: enrolments[index] for index in indices} for indices in shard_models(trial_list)
    ]
    trial_shards = list(iter_trial_shards(trial_list))
    first_samples = [sample for samples in model_shards[0].values() for sample in samples]
    names = list(dict.fromkeys(job.expert_name for job in jobs))
    progress = create_progress_bar(len(model_shards) + len(trial_shards), corpus.label)
    with progress, limit_blas_threads(), SpillFile() as spill_file:
        trained_experts = {name: expert_set.get_trained_expert(name) for name in names}
        context = _Context(
            jobs=jobs,
            scorers={
                name: create_scorer(name, expert, first_samples, corpus.samples)
                for name, expert in trained_experts.items()
            },
            modalities={name: get_modalities(expert_set.experts[name]) for name in names},
            use_cache=disk.is_enabled(),
        )
        list_run = _ListRun(context, corpus, trial_list, spill_file)
        for result in _map_tasks(_run_enrolment_task, list_run.iter_enrolment_tasks(model_shards)):
            list_run.store_enrolment_result(result)
            progress.update()
        scoring_tasks = map(list_run.create_scoring_task, trial_shards)
        for rows, entries in _map_tasks(_run_scoring_task, scoring_tasks):
            list_run.store_scores(rows, entries)
            progress.update()
    for job in jobs:
        save_result(job, list_run.build_entry(job))
