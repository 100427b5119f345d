"""Measure the peak resident memory of `workbench` commands on simulated inputs. Linux only."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from scripts.measure.tables import format_table

SUBJECT_COUNT = 3163  # all pairs give ten million trials
SUBJECT_IDS = [f"p{index:04}" for index in range(SUBJECT_COUNT)]
EMBEDDING_COUNT = 150_000
EMBEDDING_SIZE = 256
PAIR_COUNT = 550_894
COHORT_SIZE = 6000

# Writes input files to a directory, and returns the `workbench` arguments that read them.
InputWriter = Callable[[Path], str]


def simulate_scores(subject_index: int, system_index: int = 0) -> list[str]:
    """Return the formatted scores of one subject's probe against every subject."""
    scores = np.random.default_rng([subject_index, system_index]).standard_normal(SUBJECT_COUNT)
    scores[subject_index] += 3
    return [f"{score:.5f}" for score in scores.tolist()]


def write_labelled_scores(directory: Path) -> str:
    with (directory / "scores.txt").open("w") as file:
        for index, subject in enumerate(SUBJECT_IDS):
            for claimed, score in zip(SUBJECT_IDS, simulate_scores(index), strict=True):
                file.write(f"{1 if claimed == subject else -1} {score}\n")
    return "evaluate scores.txt"


def write_matrix(directory: Path) -> str:
    with (directory / "scores.csv").open("w") as file:
        file.write(f",{','.join(SUBJECT_IDS)}\n")
        for index, subject in enumerate(SUBJECT_IDS):
            file.write(f"{subject},{','.join(simulate_scores(index))}\n")
    return "evaluate scores.csv"


def write_kaldi_scores(directory: Path) -> str:
    with (directory / "scores.txt").open("w") as file:
        for index, subject in enumerate(SUBJECT_IDS):
            for claimed, score in zip(SUBJECT_IDS, simulate_scores(index), strict=True):
                file.write(f"{claimed} {subject}-1 {score}\n")
    with (directory / "trials.txt").open("w") as file:
        for trial_index in np.random.default_rng(0).permutation(SUBJECT_COUNT**2).tolist():
            claimed = SUBJECT_IDS[trial_index % SUBJECT_COUNT]
            subject = SUBJECT_IDS[trial_index // SUBJECT_COUNT]
            file.write(f"{claimed} {subject}-1 {'target' if claimed == subject else 'nontarget'}\n")
    return "evaluate scores.txt --trials trials.txt"


def write_two_system_table(directory: Path) -> str:
    with (directory / "scores.csv").open("w") as file:
        file.write("claimed,person,probe,face,voice\n")
        for index, subject in enumerate(SUBJECT_IDS):
            columns = SUBJECT_IDS, simulate_scores(index, 0), simulate_scores(index, 1)
            for claimed, face_score, voice_score in zip(*columns, strict=True):
                file.write(f"{claimed},{subject},{subject}-1,{face_score},{voice_score}\n")
    return "evaluate scores.csv"


def write_embeddings(directory: Path) -> str:
    rng = np.random.default_rng(0)
    for name, row_count in {"embeddings": EMBEDDING_COUNT, "cohort": COHORT_SIZE}.items():
        np.save(directory / name, rng.standard_normal((row_count, EMBEDDING_SIZE), np.float32))
    sample_ids = [f"sample{index:06}" for index in range(EMBEDDING_COUNT)]
    (directory / "ids.txt").write_text("\n".join(sample_ids))
    with (directory / "trials.txt").open("w") as file:
        for model_index, probe_index in rng.integers(EMBEDDING_COUNT, size=(PAIR_COUNT, 2)):
            file.write(f"{sample_ids[model_index]} {sample_ids[probe_index]}\n")
    return "score embeddings.npy --ids ids.txt --trials trials.txt --cohort cohort.npy --out s.txt"


INPUT_WRITERS: dict[str, InputWriter] = {
    "labels and scores": write_labelled_scores,
    "a 3,163 x 3,163 matrix": write_matrix,
    "Kaldi scores with a shuffled trial list": write_kaldi_scores,
    "a CSV with three id columns and two systems": write_two_system_table,
    "550,894 pairs of 150,000 embeddings": write_embeddings,
}


def measure_peak_bytes(arguments: list[str], directory: Path) -> int:
    """Run `workbench` with `arguments` in `directory`, and return its peak resident set size."""
    command = [sys.executable, "-m", "workbench", *arguments]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL) as process:
        _, wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return 1024 * usage.ru_maxrss


def measure_peak_memory() -> Iterator[str]:
    """Measure the peak memory of `evaluate` on ten million trials, and of `score`."""
    rows = []
    for description, write_input in INPUT_WRITERS.items():
        with TemporaryDirectory() as directory:
            # A child inherits its parent's peak, so the inputs are built in another process.
            with ProcessPoolExecutor(max_workers=1) as executor:
                arguments = executor.submit(write_input, Path(directory)).result().split()
            peak_bytes = measure_peak_bytes(arguments, Path(directory))
        rows.append([f"`{arguments[0]}`", description, f"{peak_bytes / 1e9:.1f} GB"])
    yield format_table(["Command", "Input", "Peak"], rows)
