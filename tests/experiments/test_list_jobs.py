import tempfile
from collections import Counter

import joblib
import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.recordings import write_audio
from workbench.cache import memory
from workbench.corpora.media import audio
from workbench.experiments import list_jobs, shards
from workbench.experts.background import BackgroundPipeline


def embed_spectrum(signal):
    return np.abs(np.fft.rfft(signal[:8000].reshape(-1, 16))).mean(axis=0)


SPECTRUM_EXPERT = wb.experts.audio_embedding(embed_spectrum, rate_hz=16000)
GMM_EXPERT = wb.experts.speech_gmm("mfcc", n_mixtures=2)


class NumberExpert:
    """An expert that is not a pipeline. Its score identifies the pair of samples."""

    senses = ("audio",)

    def __init__(self, samples=()):
        self.people = tuple({sample.person for sample in samples})
        self.total = sum(map(parse_sample_number, samples))

    def enrol(self, samples):
        return NumberExpert(samples)

    def score(self, probes):
        return [[100 * self.total + parse_sample_number(probe)] for probe in probes]

    def qualities(self, probes):
        return {"number": list(map(parse_sample_number, probes))}


class CentredExpert:
    """An expert that is not a pipeline, and subtracts each probe's mean score across `people`."""

    senses = ("audio",)

    def __init__(self, samples=()):
        self.people = tuple(sorted({sample.person for sample in samples}))

    def enrol(self, samples):
        return CentredExpert(samples)

    def score(self, probes):
        scores = np.tile(np.arange(len(self.people)), (len(probes), 1))
        return scores - scores.mean(axis=1, keepdims=True)


def parse_sample_number(sample):
    return int(sample.id.replace("/", "").removeprefix("p"))


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_SAMPLE_COUNT", 4)


@pytest.fixture
def background(voices):
    return voices.with_people(["p4", "p5", "p6", "p7"])


@pytest.fixture
def pairs(voices):
    """60 distinct pairs of the first 20 samples, in random order."""
    ids = np.array([sample.id for sample in voices.samples[:20]])
    models, probes = np.nonzero(~np.eye(20, dtype=bool))
    rows = np.random.default_rng(0).permutation(len(models))[:60]
    return pd.DataFrame({"model": ids[models[rows]], "probe": ids[probes[rows]]}).assign(
        label=lambda table: (table["model"].str[:2] == table["probe"].str[:2]).astype(int)
    )


@pytest.fixture
def list_corpus(voices, pairs):
    return wb.load_corpus(voices, trials=pairs)


def test_run_gives_row_per_listed_trial_in_each_condition(list_corpus, pairs):
    scores = wb.run(list_corpus, {"spectrum": SPECTRUM_EXPERT}, snr_db=[10])
    assert list(scores["model"]) == 2 * list(pairs["model"])
    assert list(scores["probe"]) == 2 * list(pairs["probe"])
    assert list(scores["snr_db"]) == [np.inf] * 60 + [10] * 60
    assert scores.clean["q"].mean() > scores.where(snr_db=10)["q"].mean()


def test_run_matches_cosine_of_each_pair(list_corpus, pairs):
    condition = wb.Condition("white", 5)

    def embed_sample(sample):
        vector = embed_spectrum(sample.audio(rate_hz=16000))
        return vector / np.linalg.norm(vector)

    expected = [
        embed_sample(list_corpus[model]) @ embed_sample(list_corpus[probe].under(condition))
        for model, probe in zip(pairs["model"], pairs["probe"], strict=True)
    ]
    scores = wb.run(
        list_corpus, {"spectrum": SPECTRUM_EXPERT}, conditions=[condition], qualities={}
    )
    np.testing.assert_allclose(scores["spectrum"], expected, rtol=1e-6)


def test_run_matches_separate_enrolment_of_each_model(voices, background):
    enrolments = {"A": ["p0/0", "p0/1"], "B": ["p0/1", "p0/2"], "C": ["p1/0"]}
    trials = pd.DataFrame({"model": list("ABCA"), "probe": ["p0/3", "p0/0", "p0/3", "p1/0"]})
    corpus = wb.load_corpus(voices, trials=trials, enrolments=enrolments)
    trained = GMM_EXPERT.fit_background(background.samples)
    expected = [
        trained.enrol([voices[name] for name in enrolments[model]]).score([voices[probe]]).item()
        for model, probe in trials.itertuples(index=False)
    ]
    scores = wb.run(corpus, {"gmm": GMM_EXPERT}, background=background, n_enrol=[1, 2])
    np.testing.assert_allclose(scores.where(n_enrol=2)["gmm"], expected, rtol=1e-5)
    assert scores.where(n_enrol=1)["gmm"][0] != pytest.approx(expected[0])


@pytest.mark.parametrize("snrs_db", [[], [10]])
def test_run_decodes_each_recording_at_most_once_per_condition(list_corpus, monkeypatch, snrs_db):
    decode_counts = Counter()
    decode_blocks = audio._decode_blocks
    store_result = list_jobs._ListRun.store_enrolment_result
    store_scores = list_jobs._ListRun.store_scores

    def count_decoding(path, max_duration_s):
        decode_counts[path] += 1
        return decode_blocks(path, max_duration_s)

    def evict_after(function):
        """Simulate a corpus that is much larger than the memory cache."""
        return lambda *arguments: (function(*arguments), memory.forget())

    monkeypatch.setattr(audio, "_decode_blocks", count_decoding)
    monkeypatch.setattr(list_jobs._ListRun, "store_enrolment_result", evict_after(store_result))
    monkeypatch.setattr(list_jobs._ListRun, "store_scores", evict_after(store_scores))
    wb.run(list_corpus, {"spectrum": SPECTRUM_EXPERT}, snr_db=snrs_db, noise="pink", seed=3)
    assert len(decode_counts) == len(list_corpus)
    assert max(decode_counts.values()) == 1 + len(snrs_db)


def test_run_scores_only_listed_pairs(list_corpus, monkeypatch):
    pair_counts = []
    score_features = BackgroundPipeline.score_features

    def count_pairs(self, features, models):
        pair_counts.append(len(features) * len(models))
        return score_features(self, features, models)

    monkeypatch.setattr(BackgroundPipeline, "score_features", count_pairs)
    wb.run(list_corpus, {"spectrum": SPECTRUM_EXPERT}, qualities={})
    assert sum(pair_counts) == 60


def test_run_caches_scores_by_list(voices, list_corpus, pairs, background, monkeypatch):
    options = {"experts": {"gmm": GMM_EXPERT}, "background": background}
    first = wb.run(list_corpus, **options)
    reordered = wb.run(wb.load_corpus(voices, trials=pairs[::-1]), **options)
    monkeypatch.delattr(list_jobs, "_run_scoring_task")
    pd.testing.assert_frame_equal(wb.run(list_corpus, **options).table, first.table)
    np.testing.assert_allclose(reordered["gmm"], first["gmm"][::-1], rtol=1e-5)


def test_run_reports_failures_to_enrol_and_acquire(list_corpus, pairs):
    write_audio(list_corpus["p1/1"].audio_path, np.zeros(8000))
    with pytest.warns(wb.WorkbenchWarning):
        scores = wb.run(list_corpus, {"spectrum": SPECTRUM_EXPERT})
    has_silent_sample = (pairs[["model", "probe"]] == "p1/1").any(axis=1)
    np.testing.assert_array_equal(np.isnan(scores["spectrum"]), has_silent_sample)
    assert scores.notes == (
        "spectrum: could not enrol p1/1",
        "spectrum: 1 probe(s) lack a score, such as p1/1",
    )


def test_run_supports_expert_that_is_not_pipeline(list_corpus, pairs):
    scores = wb.run(list_corpus, {"custom": NumberExpert()})
    numbers = pairs[["model", "probe"]].map(lambda name: parse_sample_number(list_corpus[name]))
    np.testing.assert_array_equal(scores["custom"], 100 * numbers["model"] + numbers["probe"])
    np.testing.assert_array_equal(scores["custom_number"], numbers["probe"])


@pytest.mark.integration
def test_run_rejects_expert_that_normalises_across_subjects(list_corpus):
    with pytest.raises(wb.WorkbenchError, match=r"'centred': .* got 0 alone and -0.5 with"):
        wb.run(list_corpus, {"centred": CentredExpert()})


def test_load_corpus_warns_of_model_with_several_subjects(voices):
    trials = pd.DataFrame({"model": "A", "probe": ["p0/3", "p2/3"], "label": [1, 0]})
    with pytest.warns(wb.WorkbenchWarning, match="samples of several subjects, such as 'A'"):
        wb.load_corpus(voices, trials=trials, enrolments={"A": ["p0/0", "p1/0"]})


def test_run_reports_back_end_quality_of_each_model(voices, pairs, background):
    corpus = wb.load_corpus(voices, trials=pairs.head(3))
    expert = wb.experts.universal_compensation().fit_background(background.samples[::5])
    expected = [
        expert.enrol([voices[model]]).qualities([voices[probe]])["hmm"].item()
        for model, probe, _ in pairs.head(3).itertuples(index=False)
    ]
    assert list(wb.run(corpus, {"union": expert})["union_hmm"]) == expected


def test_run_asks_for_background_if_expert_needs_one(list_corpus):
    with pytest.raises(wb.WorkbenchError, match=r"expert 'gmm'.*background="):
        wb.run(list_corpus, {"gmm": GMM_EXPERT})


def test_run_keeps_list_columns_and_survives_saving(voices, pairs, tmp_path):
    trials = pairs.assign(fold=np.arange(60) // 30, spectrum="text")
    scores = wb.run(wb.load_corpus(voices, trials=trials), {"spectrum": SPECTRUM_EXPERT})
    scores.save(tmp_path / "scores.csv")
    restored = wb.read_scores(tmp_path / "scores.csv")
    assert list(restored["fold"]) == [0] * 30 + [1] * 30
    assert set(restored["spectrum column"]) == {"text"}
    assert restored.eer_interval("spectrum") == scores.eer_interval("spectrum")


def test_run_leaves_no_temporary_file(list_corpus, tmp_path, monkeypatch):
    (tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "spill"))
    wb.run(list_corpus, {"spectrum": SPECTRUM_EXPERT})
    assert not list((tmp_path / "spill").iterdir())


def test_trial_shards_partition_rows_within_limits(list_corpus, monkeypatch):
    monkeypatch.setattr(shards, "MAX_SHARD_MODEL_COUNT", 8)
    table = list_corpus.trial_list.table
    shard_tables = [table.iloc[rows] for rows in shards.iter_trial_shards(list_corpus.trial_list)]
    assert sorted(pd.concat(shard_tables).index) == list(range(60))
    assert sum(shard["probe"].nunique() for shard in shard_tables) == table["probe"].nunique()
    assert max(shard["model"].nunique() for shard in shard_tables) <= 8


@pytest.mark.slow
def test_run_on_dask_matches_serial_result(list_corpus, background):
    distributed = pytest.importorskip("distributed")
    options = {"background": background, "snr_db": [5], "use_cache": False}
    expected = wb.run(list_corpus, {"gmm": GMM_EXPERT}, **options)
    client = distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with client, joblib.parallel_config(backend="dask"), distributed.get_task_stream() as stream:
        actual = wb.run(list_corpus, {"gmm": GMM_EXPERT}, **options)
    enrolment_task_count = sum("_run_enrolment_task" in str(task["key"]) for task in stream.data)
    assert enrolment_task_count == len(shards.shard_models(list_corpus.trial_list))
    pd.testing.assert_frame_equal(actual.table, expected.table, check_exact=True)
