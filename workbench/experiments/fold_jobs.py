"""The execution of jobs on a protocol of folds: enrolment, scoring and scheduling."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from workbench.cache import disk
from workbench.corpora.corpus import Corpus
from workbench.corpora.protocol import Protocol
from workbench.corpora.sample import Sample
from workbench.errors import EnrolmentError, WorkbenchError
from workbench.experiments.preparation import (
    ExpertSet,
    call_with_cache,
    get_modalities,
    name_expert_in_errors,
)
from workbench.experiments.scheduling import (
    QUALITY_PREFIX,
    Job,
    ResultCallback,
    has_process_backend,
    map_on_backend,
)
from workbench.experts.base import Enrolled, Expert
from workbench.utils.parallel import (
    get_core_count,
    limit_blas_threads,
    lock_user_code,
    parallel_map,
)
from workbench.utils.progress import create_progress_bar
lazy from workbench.experts.background import Gallery
lazy from workbench.experts.pipeline import EnrolledPipeline, Folds

_PROBE_BATCH_SIZE = 512
_MIN_CONDITIONS_PER_CORE = 4


class _Enrolment(NamedTuple):
    """An expert enrolled in each fold, and the subjects that it failed to enrol."""

    enrolled: "Folds"  # noqa: UP037 (NamedTuple would trigger the lazy import)
    failed_subjects: set[str]


@dataclass(frozen=True)
class _Task:
    """A job with all the data that a worker process needs to run it."""

    job: Job
    enrolment: _Enrolment
    probes: Sequence[Sample]
    fold_clients: Sequence[Sequence[str]]
    use_cache: bool


def _enrol_folds(expert: Expert, fold_samples: Sequence[Sequence[Sample]]) -> Folds:
    if hasattr(expert, "enrol_folds"):
        return expert.enrol_folds(fold_samples)
    enrolled_folds: tuple[Any, ...] = tuple(map(expert.enrol, fold_samples))
    return Folds(enrolled_folds)


def _enrol_expert(expert_name: str, expert_set: ExpertSet, protocol: Protocol) -> _Enrolment:
    """Enrol an expert in each fold, retrying without the subjects that fail to enrol."""
    expert = expert_set.get_trained_expert(expert_name)
    has_background = expert_name in expert_set.background_names or hasattr(expert, "fit_models")
    min_subject_count = 1 if has_background else 2
    modalities = get_modalities(expert_set.experts[expert_name])
    fold_samples = [
        [sample.only(*modalities) for sample in fold.enrolment] for fold in protocol.folds
    ]
    failed_subjects: set[str] = set()
    while True:
        try:
            enrolled = _enrol_folds(expert, fold_samples)
            break
        except EnrolmentError as error:
            has_new_failure = not failed_subjects.issuperset(error.people)
            failed_subjects.update(error.people)
            fold_samples = [
                [sample for sample in samples if sample.person not in failed_subjects]
                for samples in fold_samples
            ]
            subject_counts = [len({sample.person for sample in fold}) for fold in fold_samples]
            if not has_new_failure or min(subject_counts) < min_subject_count:
                raise WorkbenchError(
                    f"expert {expert_name!r}: too few subjects can be enrolled, expected at least "
                    f"{min_subject_count} per fold: {error}"
                ) from None
    first_fold = enrolled.folds[0]
    if isinstance(first_fold, Gallery) and not has_background:  # it has a default background model
        with name_expert_in_errors(expert_name):
            first_fold.background.check_disjoint(protocol.probes)
    return _Enrolment(enrolled, failed_subjects)


def _score_folds(enrolled: Folds, probes: Sequence[Sample]) -> list[np.ndarray]:
    """Return a (probes, subjects) array per fold. Only pipelines share features between folds."""
    if all(isinstance(fold, EnrolledPipeline) for fold in enrolled.folds):
        return enrolled.score(probes)
    return [fold.score(probes) for fold in enrolled.folds]


def _align_columns(scores: np.ndarray, fold: Enrolled, clients: Sequence[str]) -> np.ndarray:
    """Reorder the columns of `scores` as `clients`, with NaN for those that are not enrolled."""
    column_indices = {subject: index for index, subject in enumerate(fold.people)}
    padded_scores = np.column_stack([scores, np.full(len(scores), np.nan)])
    return padded_scores[:, [column_indices.get(client, -1) for client in clients]]


def _score_batch(task: _Task, probes: Sequence[Sample]) -> np.ndarray:
    """Return the scores of `probes`, of shape (probes, clients of all folds)."""
    enrolled, failed_subjects = task.enrolment
    fold_scores = _score_folds(enrolled, probes)
    blocks = []
    for fold, scores, clients in zip(enrolled.folds, fold_scores, task.fold_clients, strict=True):
        expected_subjects = set(clients) - failed_subjects
        expected_shape = len(probes), len(expected_subjects)
        if np.shape(scores) != expected_shape:
            raise WorkbenchError(
                f"expert {task.job.expert_name!r}: score() must return shape (probes, people) = "
                f"{expected_shape}, got {np.shape(scores)}"
            )
        if set(fold.people) != expected_subjects:
            mismatches = sorted(expected_subjects.symmetric_difference(fold.people), key=str)
            raise WorkbenchError(
                f"expert {task.job.expert_name!r}: people must list exactly the enrolled subjects, "
                f"but {mismatches[0]!r} is missing or unexpected"
            )
        blocks.append(_align_columns(scores, fold, clients))
    return np.hstack(blocks)


def _measure_qualities(enrolled: Folds, probes: Sequence[Sample]) -> dict[str, np.ndarray]:
    """Return a (probes, folds) array for each quality measure that the expert reports."""
    fold_qualities = [
        fold.qualities(probes) for fold in enrolled.folds if hasattr(fold, "qualities")
    ]
    if not fold_qualities:
        return {}
    return {
        name: np.column_stack([qualities[name] for qualities in fold_qualities]).astype(np.float64)
        for name in fold_qualities[0]
    }


def _run_task(task: _Task) -> tuple[Job, disk.Entry]:
    """Return the job and its result.

    The result has ``scores`` of shape (probes, clients of all folds), a (probes, folds) array for
    each quality measure, ``mixtures``: the distinct mixture counts of the expert's GMMs, and the
    enrolled expert's ``notes``.
    """
    enrolled = task.enrolment.enrolled
    batch_results = defaultdict(list)
    # A worker process does not inherit the caller's context variables.
    with disk.set_enabled(task.use_cache), lock_user_code(enrolled.folds[0]):
        probes = [probe.under(task.job.condition) for probe in task.probes]
        for start in range(0, len(probes), _PROBE_BATCH_SIZE):
            batch = probes[start : start + _PROBE_BATCH_SIZE]
            batch_results["scores"].append(_score_batch(task, batch))
            for name, values in _measure_qualities(enrolled, batch).items():
                batch_results[QUALITY_PREFIX + name].append(values)
        mixture_counts = {
            count for fold in enrolled.folds for count in getattr(fold, "n_mixtures", ())
        }
    entry = {name: np.vstack(batches) for name, batches in batch_results.items()}
    entry["mixtures"] = np.array(list(mixture_counts))
    notes = [note for fold in enrolled.folds for note in getattr(fold, "notes", ())]
    entry["notes"] = np.array(notes, str)
    return task.job, entry


def _run_tasks(tasks: Iterable[_Task], save_result: ResultCallback) -> None:
    """Run `tasks` on joblib's active backend if it uses processes, and otherwise on threads."""

    def run_sequentially(condition_tasks: Iterable[_Task]) -> None:
        for task in condition_tasks:
            save_result(*_run_task(task))

    # The tasks of one condition share cached features, so they run consecutively.
    tasks_by_condition = defaultdict(list)
    for task in tasks:
        tasks_by_condition[task.job.condition].append(task)
    ordered_tasks = chain.from_iterable(tasks_by_condition.values())

    if has_process_backend():
        for job, entry in map_on_backend(_run_task, ordered_tasks):
            save_result(job, entry)
    elif len(tasks_by_condition) >= _MIN_CONDITIONS_PER_CORE * get_core_count():
        parallel_map(run_sequentially, tasks_by_condition.values())  # one core per condition
    else:
        run_sequentially(ordered_tasks)  # each task is parallel internally


def run_fold_jobs(
    jobs: Sequence[Job],
    corpus: Corpus,
    expert_set: ExpertSet,
    save_result: ResultCallback,
    *,
    expert_keys: Mapping[str, str],
) -> None:
    """Run `jobs`, and pass each result to `save_result`. `expert_keys` cache the enrolments."""
    protocol = corpus.protocol
    expert_names = list(dict.fromkeys(job.expert_name for job in jobs))
    fold_clients = [fold.clients for fold in protocol.folds]
    progress = create_progress_bar(len(expert_names) + len(jobs), corpus.label)

    def report_result(job: Job, entry: disk.Entry) -> None:
        save_result(job, entry)
        progress.update()

    with progress, limit_blas_threads():
        enrolments = {}
        probes = {}
        for name in expert_names:
            enrol = partial(_enrol_expert, name, expert_set, protocol)
            enrolments[name] = call_with_cache(expert_keys.get(name), enrol)
            modalities = get_modalities(expert_set.experts[name])
            probes[name] = [probe.only(*modalities) for probe in protocol.probes]
            progress.update()
        tasks = [
            _Task(
                job=job,
                enrolment=enrolments[job.expert_name],
                probes=probes[job.expert_name],
                fold_clients=fold_clients,
                use_cache=disk.is_enabled(),
            )
            for job in jobs
        ]
        _run_tasks(tasks, report_result)
