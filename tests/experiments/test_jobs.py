"""The caching and scheduling of `run`'s jobs, and user-defined experts."""

import time
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
import soundfile

import workbench as wb
from workbench.cache import disk, keys, memory
from workbench.experiments import fold_jobs
from workbench.utils.files import get_cache_directory

EXPERTS = {"speech": wb.experts.speech_gmm("mfcc+macv", n_mixtures=2)}


@dataclass
class OracleExpert:
    """A user-defined expert that scores `genuine_score` for genuine trials, and otherwise 0."""

    people: tuple = ()
    genuine_score = 1.0

    def enrol(self, samples):
        return OracleExpert(tuple(sorted({sample.person for sample in samples}, reverse=True)))

    def score(self, probes):
        return [
            [self.genuine_score * (probe.person == client) for client in self.people]
            for probe in probes
        ]


class ConcurrencyRecorder:
    """A record of how many threads were inside `record_call` at the same time."""

    def __init__(self):
        self._active_calls = []
        self.thread_counts = set()

    def record_call(self, duration_s):
        self._active_calls.append(None)
        time.sleep(duration_s)
        self.thread_counts.add(len(self._active_calls))
        self._active_calls.pop()


@pytest.fixture
def executed_jobs(monkeypatch):
    """The (expert name, SNR) of each job that was computed instead of loaded from the cache."""
    executed = []
    run_task = fold_jobs._run_task

    def record_and_run_task(task):
        executed.append((task.job.expert_name, task.job.condition.snr_db))
        return run_task(task)

    monkeypatch.setattr(fold_jobs, "_run_task", record_and_run_task)
    return executed


def write_noise(path, seed):
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.5, 0.5, 8000), 8000)


def flip_bit(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def test_run_is_independent_of_job_order_backend_and_memory_cache(voices):
    first = wb.run(voices, EXPERTS, snr_db=[10, 0], use_cache=False)
    memory.forget()

    with joblib.parallel_config(backend="sequential"):
        second = wb.run(voices, EXPERTS, snr_db=[0], use_cache=False)

    np.testing.assert_array_equal(first.where(snr_db=0)["speech"], second.where(snr_db=0)["speech"])


def test_run_computes_only_uncached_jobs(voices, executed_jobs):
    first = wb.run(voices, EXPERTS, snr_db=[10])
    executed_jobs.clear()

    pd.testing.assert_frame_equal(wb.run(voices, EXPERTS, snr_db=[10]).table, first.table)
    assert executed_jobs == []

    wb.run(voices, EXPERTS, snr_db=[10, 0])
    assert sorted(executed_jobs) == [("q", 0), ("speech", 0)]


def test_run_reuses_enrolment_until_recording_changes(voices, monkeypatch):
    wb.run(voices, EXPERTS, snr_db=[10])
    enrolled_names = []
    enrol_expert = fold_jobs._enrol_expert

    def record_and_enrol(expert_name, *arguments):
        enrolled_names.append(expert_name)
        return enrol_expert(expert_name, *arguments)

    monkeypatch.setattr(fold_jobs, "_enrol_expert", record_and_enrol)

    wb.run(voices, EXPERTS, snr_db=[0])
    assert enrolled_names == []

    write_noise(voices.protocol.folds[0].enrolment[0].audio_path, seed=0)
    wb.run(voices, EXPERTS, snr_db=[0])
    assert "speech" in enrolled_names


@pytest.mark.parametrize("changed_input", ["probe", "noise", "parameter", "seed", "code"])
def test_run_recomputes_after_input_changes(
    voices, executed_jobs, monkeypatch, tmp_path, changed_input
):
    noise_path = tmp_path / "hum.wav"
    write_noise(noise_path, seed=0)
    arguments = {"experts": EXPERTS, "noise": noise_path, "snr_db": 0}
    original = wb.run(voices, **arguments)
    executed_jobs.clear()

    match changed_input:
        case "probe":
            write_noise(voices["p1/4"].audio_path, seed=1)
        case "noise":
            write_noise(noise_path, seed=1)
        case "parameter":
            arguments["experts"] = {"speech": wb.experts.speech_gmm(n_mixtures=3)}
        case "seed":
            arguments["seed"] = 1
        case "code":
            monkeypatch.setitem(keys.MODULE_DIGESTS, "experts.pipeline", "edited")
    recomputed = wb.run(voices, **arguments)

    assert ("speech", 0) in executed_jobs
    assert np.array_equal(original["speech"], recomputed["speech"]) == (changed_input == "code")


@pytest.mark.parametrize(
    "corrupt_entry",
    [
        pytest.param(lambda data, other_data: data[:-40], id="truncated"),
        pytest.param(lambda data, other_data: flip_bit(data, 2000), id="bit-flip"),
        pytest.param(lambda data, other_data: b"", id="empty"),
        pytest.param(lambda data, other_data: other_data, id="swapped"),
    ],
)
def test_run_recomputes_corrupt_cache_entries(voices, corrupt_entry):
    expected = wb.run(voices, EXPERTS, snr_db=[0])
    paths = sorted(get_cache_directory().glob("*.npz"))
    contents = [path.read_bytes() for path in paths]
    for index, path in enumerate(paths):
        path.write_bytes(corrupt_entry(contents[index], contents[index - 1]))

    actual = wb.run(voices, EXPERTS, snr_db=[0])

    pd.testing.assert_frame_equal(actual.table, expected.table)


def test_run_resumes_after_interrupt(voices, executed_jobs, monkeypatch):
    original_store = disk.store_entry
    stored_keys = []

    def interrupt_after_second_store(key, entry):
        original_store(key, entry)
        stored_keys.append(key)
        if len(stored_keys) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(disk, "store_entry", interrupt_after_second_store)
    with joblib.parallel_config(backend="sequential"):
        with pytest.raises(KeyboardInterrupt):
            wb.run(voices, EXPERTS, snr_db=[10, 0])
        executed_jobs.clear()
        wb.run(voices, EXPERTS, snr_db=[10, 0])

    assert len(executed_jobs) == 4


def test_run_does_not_cache_user_defined_expert(voices, monkeypatch):
    for genuine_score in (1.0, 2.0):
        monkeypatch.setattr(OracleExpert, "genuine_score", genuine_score)
        scores = wb.run(voices, {"oracle": OracleExpert()})
        np.testing.assert_array_equal(scores["oracle"], genuine_score * scores.genuine)


def test_run_rejects_score_matrix_of_wrong_shape(voices, monkeypatch):
    monkeypatch.setattr(OracleExpert, "score", lambda self, probes: np.zeros((1, 2)))

    with pytest.raises(wb.WorkbenchError, match=r"'oracle': score\(\) must return .* got \(1, 2\)"):
        wb.run(voices, {"oracle": OracleExpert()}, qualities={})


def test_run_serialises_calls_to_user_defined_expert(voices, monkeypatch):
    recorder = ConcurrencyRecorder()
    original_score = OracleExpert.score

    def record_and_score(self, probes):
        recorder.record_call(duration_s=0.01)
        return original_score(self, probes)

    monkeypatch.setattr(OracleExpert, "score", record_and_score)

    wb.run(voices, {"oracle": OracleExpert()}, snr_db=[20, 10, 0], qualities={})

    assert recorder.thread_counts == {1}


@pytest.mark.integration
def test_run_serialises_calls_to_user_defined_front_end(voices):
    recorder = ConcurrencyRecorder()

    def extract_features(sample):
        recorder.record_call(duration_s=0.002)
        return sample.audio(rate_hz=8000)[:2000].reshape(-1, 4)

    experts = {
        "gmm": wb.experts.GmmExpert(extract_features, ("audio",), 2),
        "ubm": wb.experts.UbmExpert(extract_features, n_mixtures=2),
        "cosine": wb.experts.EmbeddingExpert(extract_features, ("audio",)),
    }

    wb.run(voices, experts, snr_db=[10, 0], qualities={})

    assert recorder.thread_counts == {1}
