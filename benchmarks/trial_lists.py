"""Peak memory and CPU time of `run` on simulated trial lists.

The trees have VoxCeleb's layout. The recordings are filtered noise, so their scores show nothing.
Each case runs in a new process with an empty cache, from `load_corpus` to the score table.
"""

import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.signal import lfilter

import workbench as wb
from benchmarks.harness import call_in_new_process

HEADER = "| Expert | Recordings | Trials scored | CPU time | Peak memory |"

# The size of VoxCeleb1-O.
SUBJECT_COUNT = 40
RECORDING_COUNT = 4874
TRIAL_COUNT = 37_720
RATE_HZ = 16000
_BACKGROUND_SUBJECT_COUNT = 20


class Case(NamedTuple):
    """A list of `scale` times VoxCeleb1-O's size, on recordings of `duration_s`."""

    expert_name: str
    duration_s: float
    scale: int


CASES = [Case("gmm_ubm", 8.0, 1), Case("spectrum", 0.25, 1), Case("spectrum", 0.25, 10)]


def write_tree(
    root: Path, subject_ids: range, recording_count: int, duration_s: float
) -> list[str]:
    """Write recordings of each subject in turn, and return their relative paths."""
    rng = np.random.default_rng(subject_ids.start)
    sample_count = round(duration_s * RATE_HZ)
    noise = rng.normal(0, 0.02, sample_count + recording_count)
    names = []
    for index in range(recording_count):
        subject_id = subject_ids[index % len(subject_ids)]
        resonance = [1, -1.8 * np.cos(0.2 + subject_id % 50 / 20), 0.81]
        name = f"id{subject_id:05}/video{index % 7}/{index:05}.wav"
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        signal = lfilter([1], resonance, noise[index : index + sample_count])
        soundfile.write(root / name, signal / (2 * np.abs(signal).max()), RATE_HZ)
        names.append(name)
    return names


def write_list(path: Path, names: list[str], subject_count: int, trial_count: int) -> None:
    """Write a balanced list in which every recording is a model, and nearly all are probes."""
    rng = np.random.default_rng(0)
    lines = []
    for row in range(trial_count):
        model_index = row * len(names) // trial_count
        is_genuine = row % 2
        probe_index = model_index
        while probe_index == model_index or probe_index >= len(names):
            offset = 0 if is_genuine else rng.integers(1, subject_count)
            subject_index = (model_index + offset) % subject_count
            probe_index = subject_index + subject_count * rng.integers(len(names) // subject_count)
        lines.append(f"{is_genuine} {names[model_index]} {names[probe_index]}\n")
    path.write_text("".join(lines))


def embed_spectrum(signal: np.ndarray) -> np.ndarray:
    """Return a mean spectrum of 256 dimensions, the size of a typical speaker embedding."""
    frames = signal[: len(signal) // 510 * 510].reshape(-1, 510)
    return np.abs(np.fft.rfft(frames)).mean(axis=0)


def run_case(directory: str, expert_name: str) -> list[str]:
    """Score the list in `directory`, and return the last three cells of its table row."""
    root = Path(directory)
    corpus = wb.load_corpus(root / "wav", trials=root / "trials.txt")
    if expert_name == "gmm_ubm":
        background = wb.load_corpus(root / "background")
        scores = wb.run(corpus, {expert_name: wb.experts.gmm_ubm()}, background=background)
    else:
        expert = wb.experts.audio_embedding(embed_spectrum, rate_hz=RATE_HZ)
        scores = wb.run(corpus, {expert_name: expert}, qualities={})
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
    scored_count = np.isfinite(scores[expert_name]).sum()
    return [f"{scored_count:,}", f"{time.process_time():.0f} s", f"{peak_bytes / 1e9:.2f} GB"]


def measure_case(case: Case) -> list[str]:
    """Return the table row of `case`."""
    subject_count = case.scale * SUBJECT_COUNT
    with TemporaryDirectory() as directory:
        root = Path(directory)
        subject_ids = range(subject_count)
        names = write_tree(root / "wav", subject_ids, case.scale * RECORDING_COUNT, case.duration_s)
        write_list(root / "trials.txt", names, subject_count, case.scale * TRIAL_COUNT)
        background_ids = range(subject_count, subject_count + _BACKGROUND_SUBJECT_COUNT)
        write_tree(root / "background", background_ids, 5 * len(background_ids), case.duration_s)
        cells = call_in_new_process(run_case, directory, case.expert_name)
    return [case.expert_name, f"{len(names):,} of {case.duration_s:g} s", *cells]


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    return (measure_case(case) for case in CASES if name_filter in case.expert_name)
