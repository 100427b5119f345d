"""`workbench score` against `embedding_baseline`, as whole processes, at VoxCeleb1-H's size."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import embedding_baseline
from benchmarks.harness import format_comparison, time_command

HEADER = "| Method | A vectorised WeSpeaker recipe | Ours | Ratio |"

EMBEDDING_COUNT = 150_000
EMBEDDINGS_PER_SPEAKER = 120
DIMENSION_COUNT = 256
TRIAL_COUNT = 550_894
COHORT_SIZE = 6000
BACKGROUND_SAMPLES_PER_SUBJECT = 20

_COMMON_ARGUMENTS = (
    "score embeddings.npy --ids ids.txt --trials trials.txt --recipe wespeaker --out ours.txt"
)
_METHOD_ARGUMENTS = {
    "cosine": "",
    "AS-norm": f"--cohort cohort.npy --top {embedding_baseline.TOP_COUNT}",
    "PLDA": "--method plda --background background.npy --background-subjects subjects.txt",
}


def write_inputs(directory: Path) -> None:
    rng = np.random.default_rng(0)
    for name, row_count in {"embeddings.npy": EMBEDDING_COUNT, "cohort.npy": COHORT_SIZE}.items():
        np.save(directory / name, rng.standard_normal((row_count, DIMENSION_COUNT), np.float32))
    subjects = np.repeat(np.arange(COHORT_SIZE), BACKGROUND_SAMPLES_PER_SUBJECT)
    subject_means = rng.standard_normal((COHORT_SIZE, DIMENSION_COUNT), np.float32)
    residuals = rng.standard_normal((len(subjects), DIMENSION_COUNT), np.float32)
    np.save(directory / "background.npy", subject_means[subjects] + residuals)
    (directory / "subjects.txt").write_text("\n".join(f"other{subject}" for subject in subjects))
    speakers, clips = np.divmod(np.arange(EMBEDDING_COUNT), EMBEDDINGS_PER_SPEAKER)
    ids = np.array(
        [
            f"id{speaker:05}/clip/{clip:05}.wav"
            for speaker, clip in zip(speakers, clips, strict=True)
        ]
    )
    (directory / "ids.txt").write_text("\n".join(ids))
    enrol_indices, test_indices = rng.integers(EMBEDDING_COUNT, size=(2, TRIAL_COUNT))
    # `workbench score` excludes a trial of an embedding against itself.
    test_indices = (test_indices + (test_indices == enrol_indices)) % EMBEDDING_COUNT
    labels = (speakers[enrol_indices] == speakers[test_indices]).astype(int)
    trials = pd.DataFrame({"label": labels, "enrol": ids[enrol_indices], "test": ids[test_indices]})
    trials.to_csv(directory / "trials.txt", sep=" ", header=False, index=False)


def _compare_method(method: str, directory: Path) -> list[str]:
    """Time both implementations, and check that their scores agree."""
    arguments = f"{_COMMON_ARGUMENTS} {_METHOD_ARGUMENTS[method]}".split()
    baseline = time_command(sys.executable, embedding_baseline.__file__, method, cwd=directory)
    ours = time_command(sys.executable, "-m", "workbench", *arguments, cwd=directory)
    actual = np.loadtxt(directory / "ours.txt", usecols=2)
    expected = np.loadtxt(directory / "baseline.txt", usecols=2)
    np.testing.assert_allclose(actual, expected, atol=1e-3, err_msg=method)
    return [method, *format_comparison(baseline.duration_s, ours.duration_s)]


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    with TemporaryDirectory() as directory:
        write_inputs(Path(directory))
        for method in _METHOD_ARGUMENTS:
            if name_filter in method:
                yield _compare_method(method, Path(directory))
