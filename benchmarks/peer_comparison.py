"""The speed-up of the workbench over a peer implementation, for each job that has one."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks import peer_jobs, sanderson_baseline, union_kernel, workbench_jobs
from benchmarks.harness import (
    Timing,
    call_in_new_process,
    ensure_peer_environment,
    format_comparison,
    get_data_path,
)

HEADER = "| Job | Peer | Its time | Ours | Ratio |"

_BOB_REQUIREMENTS = "numpy==1.26.*", "setuptools<81", "bob.measure"


class Job(NamedTuple):
    """Two implementations whose results must agree within the absolute `tolerance`."""

    name: str
    peer_name: str
    workbench_function: Callable[[], Timing]
    peer_function: Callable[[], Timing]
    tolerance: float
    required_data: str = ""


JOBS = [
    Job(
        name="MFCC, 1,000 utterances of 3 s",
        peer_name="librosa, best batch size",
        workbench_function=workbench_jobs.time_mfcc,
        peer_function=peer_jobs.time_mfcc,
        tolerance=1e-4,
    ),
    Job(
        name="Fit 168 GMMs (16 mixtures, 1,500 x 37)",
        peer_name="scikit-learn, float32",
        workbench_function=workbench_jobs.time_gmm_fitting,
        peer_function=peer_jobs.time_gmm_fitting,
        tolerance=0.2,
    ),
    Job(
        name="Score 672 utterances on 168 GMMs",
        peer_name="scikit-learn, float32, blocked",
        workbench_function=workbench_jobs.time_gmm_scoring,
        peer_function=peer_jobs.time_gmm_scoring,
        tolerance=1e-3,
    ),
    Job(
        name="EER of a million scores",
        peer_name="bob.measure",
        workbench_function=workbench_jobs.time_eer,
        peer_function=peer_jobs.time_eer,
        tolerance=1e-5,
    ),
    Job(
        name="101 fusion weights on BSSR1",
        peer_name="bob.measure",
        workbench_function=workbench_jobs.time_weight_search,
        peer_function=peer_jobs.time_weight_search,
        tolerance=6e-3,
        required_data="scores/bssr1",
    ),
    Job(
        name="1,000 resamples of people on BSSR1",
        peer_name="bob.measure",
        workbench_function=workbench_jobs.time_bootstrap,
        peer_function=peer_jobs.time_bootstrap,
        tolerance=3e-3,
        required_data="scores/bssr1",
    ),
]


def _run_fastest_of_two(experiment: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    runs = [call_in_new_process(experiment) for _ in range(2)]
    return min(runs, key=lambda run: run["total_s"])


def _compare_sanderson_experiment(name: str) -> Iterator[list[str]]:
    workbench = _run_fastest_of_two(workbench_jobs.time_sanderson_experiment)
    peer = _run_fastest_of_two(sanderson_baseline.time_sanderson_experiment)
    np.testing.assert_allclose(workbench["eers"], peer["eers"], atol=0.03, err_msg=name)
    peer_name = "a librosa, scikit-learn and OpenCV script"
    yield [name, peer_name, *format_comparison(peer["total_s"], workbench["total_s"])]
    speech_cells = format_comparison(peer["speech_s"], workbench["speech_s"])
    yield ["Its speech part", "the same", *speech_cells]


def _compare_job(job: Job) -> list[str]:
    peer_python = sys.executable
    if job.peer_name == "bob.measure":
        peer_python = ensure_peer_environment("bob", *_BOB_REQUIREMENTS)
    workbench_s, actual = call_in_new_process(job.workbench_function, single_threaded=True)
    peer_s, expected = call_in_new_process(
        job.peer_function, python=peer_python, single_threaded=True
    )
    np.testing.assert_allclose(actual, expected, rtol=0, atol=job.tolerance, err_msg=job.name)
    return [job.name, job.peer_name, *format_comparison(peer_s, workbench_s)]


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    name = "The first paper on VidTIMIT, all cores"
    if name_filter in name and get_data_path("vidtimit").is_dir():
        yield from _compare_sanderson_experiment(name)

    for job in JOBS:
        has_data = not job.required_data or get_data_path(job.required_data).is_dir()
        if name_filter in job.name and has_data:
            yield _compare_job(job)

    name = "Union likelihoods, 20 streams"
    if name_filter in name:
        durations_s = call_in_new_process(union_kernel.time_implementations, single_threaded=True)
        yield [name, "log-domain NumPy", *format_comparison(*durations_s)]
