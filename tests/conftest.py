import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import settings
from scipy.signal import lfilter

import workbench as wb

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark each test that reads the real corpora, so that `make test-all` runs it."""
    for item in items:
        if "shared" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.real)


@pytest.fixture(scope="session")
def demo():
    return wb.load_corpus("demo")


@pytest.fixture(scope="session")
def shared():
    """The directory of real corpora named by WORKBENCH_DATA; tests that need it skip without it."""
    directory = os.environ.get("WORKBENCH_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("set WORKBENCH_DATA to the directory of real corpora")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def make_scores():
    """A factory of all-pairs trials with unit Gaussian scores. `gaps` are the genuine means."""

    def create_scores(n_people=20, n_probes=3, *, gaps=None, seed=0):
        gaps = gaps or {"face": 2.5, "voice": 2.0}
        rng = np.random.default_rng(seed)
        probe, claimed = np.divmod(np.arange(n_people * n_probes * n_people), n_people)
        names = np.array([f"p{number:03}" for number in range(n_people)])
        table = pd.DataFrame({"claimed": names[claimed], "person": names[probe // n_probes]})
        table["probe"] = [f"take{number}" for number in probe]
        table["genuine"] = table["claimed"] == table["person"]
        for system, gap in gaps.items():
            table[system] = rng.normal(size=len(table)) + gap * table["genuine"]
        return wb.Scores(table, tuple(gaps), corpus="simulated")

    return create_scores


@pytest.fixture
def voices(tmp_path, monkeypatch):
    """A corpus of eight synthetic speakers in writable files, with an empty disk cache."""
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)
    samples = []
    for person in range(8):
        resonance = [1, -1.8 * np.cos(0.4 + 0.25 * person), 0.81]
        for index, session in enumerate("11223"):
            pulses = lfilter([1], resonance, np.arange(5000) % (45 + 5 * person + index) == 0)
            signal = np.pad(0.1 * pulses, (3000, 0)) + 0.003 * rng.standard_normal(8000)
            path = tmp_path / f"p{person}-{index}.wav"
            soundfile.write(path, signal, 8000)
            samples.append(wb.Sample(f"p{person}/{index}", f"p{person}", session, path))
    return wb.Corpus("voices", tuple(samples))
