import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Run the test in an empty temporary directory."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trials(make_scores, working_directory):
    """Return 128 trials of 8 subjects, with the columns that other programs' files can have."""
    table = make_scores(8, 2).table
    binary_label = table["genuine"].astype(int)
    decision = (table["face"] > 1).astype(int)
    return table.assign(
        text_label=np.where(table["genuine"], "target", "nontarget"),
        binary_label=binary_label,
        signed_label=2 * binary_label - 1,
        decision=decision,
        text_decision=np.where(decision, "target", "nontarget"),
        trial="T" + table.index.astype(str),
        integer=(20 * table["voice"] + 100).round().astype(int),
        constant="a",
        dash="-",
        source="bonafide",
    )


@pytest.fixture
def countermeasure(working_directory):
    """Return a countermeasure's trials, with three types of attack."""
    attack = np.resize(["-", "A01", "A02", "A03"], 200)
    offsets = pd.Series(attack).map({"-": 3, "A01": 0, "A02": 1, "A03": 2})
    table = pd.DataFrame({"attack": attack, "file": [f"LA_E_{index}" for index in range(200)]})
    table["cm"] = np.random.default_rng(0).normal(offsets).round(5)
    return table.assign(
        speaker=[f"LA_{index % 9:04}" for index in range(200)],
        key=np.where(attack == "-", "bonafide", "spoof"),
        decision=np.where(table["cm"] > 2, "bonafide", "spoof"),
        flag=(table["cm"] > 2).astype(int),
        codec=np.resize(["alaw", "gsm", "none"], 200),
        dash="-",
        subset="eval",
    )
