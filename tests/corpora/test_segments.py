"""Manifests whose start and stop columns select segments of longer recordings."""

from itertools import product

import numpy as np
import pytest
import soundfile

import workbench as wb

RATE_HZ = 16000
ACCENTS = {"a": "x", "b": "x", "c": "y", "d": "y"}  # by speaker
TAKES = range(4)


def write_recording(path, seed):
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.3, 0.3, 6 * RATE_HZ), RATE_HZ)


def write_manifest(directory, time_header="start,stop", units_per_second=1):
    """Write one recording per speaker, and a manifest of four 1.25 s segments of each."""
    lines = [f"ID,wav,{time_header},spk_id,accent,condition"]
    for seed, (speaker, accent) in enumerate(ACCENTS.items()):
        write_recording(directory / f"{speaker}.wav", seed)
        for take in TAKES:
            start = 1.5 * take * units_per_second
            stop = start + 1.25 * units_per_second
            lines.append(
                f"{speaker}-{take},{speaker}.wav,{start:g},{stop:g},{speaker},{accent},{take}"
            )
    path = directory / "segments.csv"
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("time_header", "units_per_second"),
    [
        pytest.param("start,stop", 1, id="seconds"),
        pytest.param("start,stop", RATE_HZ, id="samples"),
        pytest.param("start_ms,end_ms", 1000, id="milliseconds"),
    ],
)
def test_manifest_time_unit_is_inferred_or_declared(tmp_path, time_header, units_per_second):
    corpus = wb.load_corpus(write_manifest(tmp_path, time_header, units_per_second))

    expected_ids = [(f"{speaker}-{take}", speaker) for speaker, take in product(ACCENTS, TAKES)]
    assert [(sample.id, sample.person) for sample in corpus.samples] == expected_ids
    recording, _ = soundfile.read(tmp_path / "b.wav")
    sample = corpus["b-1"]
    np.testing.assert_allclose(sample.audio(rate_hz=RATE_HZ), recording[24000:44000], atol=0.02)
    assert sample.duration_s == 1.25


def test_manifest_with_undeclared_milliseconds_raises_error(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="samples or milliseconds"):
        wb.load_corpus(write_manifest(tmp_path, units_per_second=1000))


def test_manifest_with_times_valid_as_milliseconds_and_samples_raises_error(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, 160_000), 8000)
    (tmp_path / "segments.csv").write_text("person,file,start,stop\na,a.wav,0,19000\n")

    with pytest.raises(wb.WorkbenchError, match="samples or milliseconds"):
        wb.load_corpus(tmp_path / "segments.csv")


def test_manifest_with_stop_before_start_raises_error(tmp_path):
    write_recording(tmp_path / "a.wav", seed=0)
    (tmp_path / "segments.csv").write_text("person,file,start,stop\na,a.wav,0,1\na,a.wav,3,2.5\n")

    with pytest.raises(wb.WorkbenchError, match=r"line 3: .*0 <= start < stop, got 3 and 2\.5"):
        wb.load_corpus(tmp_path / "segments.csv")


def run_custom_expert(corpus, **options):
    experts = {"custom": wb.experts.audio_embedding(lambda signal: signal[:9], rate_hz=8000)}
    return wb.run(corpus, experts, qualities={}, **options)


@pytest.fixture(scope="module")
def reloaded_scores(tmp_path_factory):
    directory = tmp_path_factory.mktemp("segments")
    corpus = wb.load_corpus(write_manifest(directory))
    run_custom_expert(corpus, snr_db=5, seed=7).save(directory / "scores.csv")
    return wb.read_scores(directory / "scores.csv")


@pytest.mark.parametrize(
    ("subject_column", "accent_column"), [("claimed", "accent"), ("person", "probe_accent")]
)
def test_saved_scores_contain_subject_metadata(reloaded_scores, subject_column, accent_column):
    expected = [ACCENTS[speaker] for speaker in reloaded_scores[subject_column]]
    assert list(reloaded_scores[accent_column]) == expected


def test_saved_scores_contain_probe_metadata_and_segment_duration(reloaded_scores):
    takes = [probe_id[-1] for probe_id in reloaded_scores["probe"]]
    assert list(reloaded_scores["condition column"]) == takes
    assert set(reloaded_scores["duration"]) == {1.25}


def test_saved_scores_contain_provenance(reloaded_scores):
    provenance = reloaded_scores.provenance
    assert provenance["workbench"] == wb.__version__
    assert provenance["seeds"] == "7"
    assert "rate_hz=8000" in provenance["parameters of custom"]
    assert "0x" not in provenance["parameters of custom"]


def test_modified_recording_changes_audio_hash_but_not_protocol_hash(reloaded_scores, tmp_path):
    corpus = wb.load_corpus(write_manifest(tmp_path))
    original = run_custom_expert(corpus).provenance
    write_recording(tmp_path / "a.wav", seed=9)

    modified = run_custom_expert(corpus).provenance

    assert modified["sha256 of audio"] != original["sha256 of audio"]
    assert modified["sha256 of protocol"] == original["sha256 of protocol"]
    assert modified["sha256 of protocol"] == reloaded_scores.provenance["sha256 of protocol"]
