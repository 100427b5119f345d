"""The results of a sweep's jobs, from the disk cache or by running them.

A job scores all trials of a protocol with one expert under one condition.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from workbench.cache import disk, keys
from workbench.corpora.corpus import Corpus
from workbench.experiments.fold_jobs import run_fold_jobs
from workbench.experiments.preparation import ExpertSet
from workbench.experiments.scheduling import Job
lazy from workbench.experiments.list_jobs import run_list_jobs


def _make_job_keys(jobs: Iterable[Job], expert_keys: Mapping[str, str]) -> dict[Job, str]:
    """Return the disk cache key of each job that involves no user-defined code."""
    job_keys = {}
    for job in jobs:
        if job.expert_name in expert_keys:
            with suppress(keys.UncacheableError):
                job_keys[job] = keys.compute_digest(expert_keys[job.expert_name], job.condition)
    return job_keys


def run_jobs(
    jobs: Sequence[Job], corpus: Corpus, *, expert_set: ExpertSet, expert_keys: Mapping[str, str]
) -> dict[Job, disk.Entry]:
    """Return the result of each job. Only the experts in `expert_keys` use the caches."""
    job_keys = _make_job_keys(jobs, expert_keys)
    results = {}
    for job, key in job_keys.items():
        if entry := disk.load_entry(key):
            results[job] = entry

    def save_result(job: Job, entry: disk.Entry) -> None:
        results[job] = entry
        if job in job_keys:
            disk.store_entry(job_keys[job], entry)

    pending_jobs = [job for job in jobs if job not in results]
    if pending_jobs and corpus.trial_list:
        run_list_jobs(pending_jobs, corpus, expert_set, save_result)
    elif pending_jobs:
        run_fold_jobs(pending_jobs, corpus, expert_set, save_result, expert_keys=expert_keys)
    return results
