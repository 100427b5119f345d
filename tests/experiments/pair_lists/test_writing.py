from itertools import product

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.recordings import make_white_noise, write_audio
from workbench.experiments.pair_lists.writing import write_trials

PLAIN_ID_FORMATS = ["s{}/{}", "Speaker {}/take {}", "é, {};{}", "0{}{}"]
UNSAFE_ID_FORMATS = ["={}/{}", "#{}/{}", "{}.{}"]


def make_list(id_format):
    rows = [(id_format.format(subject, index), subject) for subject in "123" for index in "1234"]
    return wb.make_trials(pd.DataFrame(rows, columns=["sample", "person"]))


@pytest.mark.parametrize(
    ("id_format", "suffix"),
    [
        *((text, suffix) for text in PLAIN_ID_FORMATS for suffix in (".txt", ".csv")),
        *((text, suffix) for text in UNSAFE_ID_FORMATS for suffix in (".csv", ".parquet")),
        ('a"{}/{}', ".csv.gz"),
        ("s{}/{}", ".tsv"),
    ],
)
def test_write_trials_is_read_back_unchanged(tmp_path, id_format, suffix):
    trials = make_list(id_format)
    sample_ids = sorted({*trials["model"], *trials["probe"]})
    embeddings = dict(zip(sample_ids, np.eye(len(sample_ids)), strict=True))

    write_trials(trials, tmp_path / f"trials{suffix}")

    table = wb.score_trials(embeddings, tmp_path / f"trials{suffix}").table
    columns = ["model", "probe", "genuine"]
    assert table[columns].to_dict("list") == trials[columns].to_dict("list")


def test_write_trials_csv_is_plain_table(tmp_path):
    trials = make_list("s{}/{}")

    write_trials(trials, tmp_path / "trials.csv")

    assert list(pd.read_csv(tmp_path / "trials.csv")["probe"]) == list(trials["probe"])


def test_write_trials_csv_escapes_formulas(tmp_path):
    write_trials(make_list("={}+{}"), tmp_path / "trials.csv")

    assert "'=1+1" in (tmp_path / "trials.csv").read_text()


@pytest.mark.parametrize("id_format", UNSAFE_ID_FORMATS)
def test_write_trials_text_rejects_ambiguous_id(tmp_path, id_format):
    with pytest.raises(wb.WorkbenchError, match="cannot hold the id"):
        write_trials(make_list(id_format), tmp_path / "trials.txt")


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".parquet"])
def test_write_trials_is_read_back_by_load_corpus(tmp_path, suffix):
    for seed, (subject, index) in enumerate(product("abc", "123")):
        path = tmp_path / "corpus" / f"speaker {subject}" / f"take {index}.wav"
        write_audio(path, make_white_noise(seed))
    trials = wb.make_trials(tmp_path / "corpus")

    write_trials(trials, tmp_path / f"trials{suffix}")

    corpus = wb.load_corpus(tmp_path / "corpus", trials=tmp_path / f"trials{suffix}")
    assert corpus.plan.table[list(trials)].to_dict("list") == trials.to_dict("list")
