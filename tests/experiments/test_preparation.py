from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from tests.recordings import write_audio
from workbench.experiments import fold_jobs
from workbench.experts import Pipeline

EXPERT = wb.experts.speech_gmm("mfcc", n_mixtures=2)
EXPERTS = {"gmm": EXPERT}


@pytest.fixture
def corpus(voices):
    return voices.with_people(["p0", "p1", "p2", "p3"])


@pytest.fixture
def background(voices):
    return voices.with_people(["p4", "p5", "p6", "p7"])


def test_run_fits_background_once_for_all_folds_and_sizes(corpus, background, monkeypatch):
    sample_counts = []
    fit_background = Pipeline.fit_background

    def record_fit(self, samples):
        sample_counts.append(len(samples))
        return fit_background(self, samples)

    monkeypatch.setattr(Pipeline, "fit_background", record_fit)
    wb.run(corpus, EXPERTS, background=background, n_enrol=[1, 2], use_cache=False)
    assert sample_counts == [20]


def test_run_with_background_scores_single_client_as_in_larger_gallery(corpus, background):
    gallery = corpus.with_protocol("closed-set")
    all_scores = wb.run(gallery, EXPERTS, background=background).where(claimed="p0", person="p0")
    single_scores = wb.run(gallery.with_people(["p0"]), EXPERTS, background=background.samples)
    assert dict(zip(single_scores["probe"], single_scores["gmm"], strict=True)) == pytest.approx(
        dict(zip(all_scores["probe"], all_scores["gmm"], strict=True))
    )
    assert np.isfinite(single_scores["q"]).all()


def test_run_records_background_in_cache_key_notes_and_provenance(corpus, background):
    first = wb.run(corpus, EXPERTS, background=background)
    write_audio(background[0].audio_path, 0)
    second = wb.run(corpus, EXPERTS, background=background)
    digests = [scores.provenance["sha256 of background audio"] for scores in (first, second)]
    assert first.notes == ("background set: 20 samples of 4 subjects of voices",)
    assert digests[0] != digests[1]
    assert not np.array_equal(first["gmm"], second["gmm"])


@pytest.mark.parametrize("is_trained_earlier", [False, True])
@pytest.mark.parametrize("shared_item", ["subject", "recording"])
def test_run_rejects_background_shared_with_impostor(
    corpus, background, shared_item, is_trained_earlier
):
    corpus = corpus.with_protocol("fixed")  # p0 is never enrolled
    shared_sample = (
        replace(background[0], person="p0")
        if shared_item == "subject"
        else replace(corpus["p0/4"], id="copy", person="p4")
    )
    samples = [*background.samples[1:], shared_sample]
    options = {"experts": EXPERTS, "background": samples}
    if is_trained_earlier:
        options = {"experts": {"gmm": EXPERT.fit_background(samples)}}
    with pytest.raises(wb.WorkbenchError, match=f"share no {shared_item}"):
        wb.run(corpus, **options)


def test_run_rejects_background_for_expert_without_fit_background(corpus, background):
    with pytest.raises(wb.WorkbenchError, match="'custom' has no fit_background"):
        wb.run(corpus, {"custom": SimpleNamespace(enrol=None)}, background=background)


@pytest.mark.parametrize("value", ["an4", [], 3])
def test_run_rejects_background_that_is_not_samples(corpus, value):
    with pytest.raises(wb.WorkbenchError, match="background must be"):
        wb.run(corpus, EXPERTS, background=value)


def test_run_keeps_small_gallery_note_on_cache_hit(corpus, monkeypatch):
    with pytest.warns(wb.WorkbenchWarning, match="background="):
        first = wb.run(corpus, EXPERTS)
    monkeypatch.delattr(fold_jobs, "_run_task")
    (note,) = wb.run(corpus, EXPERTS).notes
    assert first.notes == (note,)
    assert note.startswith("gmm: ")


def test_run_accepts_background_as_files_by_subject(corpus, background):
    files = {
        subject: [sample.audio_path for sample in samples]
        for subject, samples in background.people.items()
    }
    expected = wb.run(corpus, EXPERTS, background=background)["gmm"]
    np.testing.assert_allclose(wb.run(corpus, EXPERTS, background=files)["gmm"], expected)


def test_run_explains_where_to_pass_trained_background(corpus, background):
    with pytest.raises(wb.WorkbenchError, match="pass a result of fit_background in experts"):
        wb.run(corpus, EXPERTS, background=EXPERT.fit_background(background))


def test_run_on_two_subjects_names_protocol_that_applies(corpus):
    with pytest.raises(wb.WorkbenchError, match="got 2; the closed-set protocol"):
        wb.run(corpus.with_people(["p0", "p1"]), EXPERTS)
