from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from tests.recordings import write_audio, write_image
from workbench.corpora.sample_inputs import as_probes, as_samples


@pytest.fixture(autouse=True)
def media_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["1.wav", "1.flac", "2.wav", "other/1.wav"]):
        write_audio(Path(name), seed)
    write_image(Path("1.png"), 0)


def test_as_samples_labels_files_and_joins_those_with_one_stem():
    samples = as_samples({"a": ["1.wav", "other/1.wav", Path("1.png")], "b": "2.wav"})
    assert [(sample.id, sample.person, sample.senses) for sample in samples] == [
        ("1", "a", ("audio", "image")),
        ("other/1", "a", ("audio",)),
        ("2", "b", ("audio",)),
    ]


def test_as_samples_labels_samples_by_key():
    (sample,) = as_samples({"a": wb.Sample(audio=np.zeros(800), rate_hz=8000)})
    assert sample.person == "a"


def test_as_samples_lists_a_corpus_or_an_iterator(demo):
    assert as_samples(demo) == list(demo.samples)
    assert as_samples(iter(demo.samples)) == list(demo.samples)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (["1.wav"], "a dict from each subject.*got str"),
        (None, "got NoneType"),
        ([wb.Sample("probe")], "requires a subject"),
        ({1: "1.wav"}, "non-empty strings, got 1"),
        ({"a": []}, r"samples\['a'\] is empty"),
        ({"a": np.zeros(800)}, "got ndarray; wrap an array"),
        ({"a": "other"}, "got the directory other"),
        ({"a": "3.wav"}, "3.wav: no such file"),
        ({"a": ["1.wav", "1.flac"]}, "one file per modality"),
        ({"a": "1.wav", "b": "1.wav"}, "got 'a' and 'b'"),
    ],
)
def test_as_samples_raises_for_invalid_value(value, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        as_samples(value)


def test_as_probes_returns_one_sample_per_item():
    probes = as_probes(["1.png", wb.Sample("probe"), "1.wav"])
    assert [probe.senses for probe in probes] == [("image",), (), ("audio",)]
