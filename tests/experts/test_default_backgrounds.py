import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from scripts import default_backgrounds as script
from scripts.measure.galleries import run_galleries
from workbench.errors import BackgroundWarning
from workbench.experts import default_backgrounds
from workbench.experts.overlap import hash_decoded_content
from workbench.utils.files import list_default_backgrounds

PRESET_NAMES = ["gmm_ubm", "recommended_face", "recommended_speech"]


def create_preset(name):
    return getattr(wb.experts, name)()


@pytest.fixture(scope="module")
def subjects(demo):
    return list(demo.people.values())[:3]


@pytest.mark.integration
@pytest.mark.parametrize("name", PRESET_NAMES)
def test_single_subject_enrols_with_default_background(subjects, name):
    with pytest.warns(BackgroundWarning, match=r"default background model \(\d+ \w+ of (AN4|ORL)"):
        enrolled = create_preset(name).enrol(subjects[0][:2])
    scores = enrolled.score([samples[-1] for samples in subjects])
    assert scores.argmax() == 0


def test_run_reports_default_background_also_from_cache(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    corpus = demo.with_people(["alpha", "bravo"]).with_protocol("closed-set")
    for _ in range(2):
        with pytest.warns(BackgroundWarning, match="^speech: .*default background") as records:
            scores = wb.run(corpus, {"speech": wb.experts.gmm_ubm()}, qualities={})
        assert scores.notes == (str(records[0].message),)


@pytest.mark.filterwarnings("error")
def test_large_gallery_does_not_use_default_background(demo):
    samples = [samples[0] for samples in demo.people.values()][:8]
    assert wb.experts.gmm_ubm().enrol(samples).notes == ()


def test_other_settings_have_no_default_background(subjects):
    with pytest.raises(wb.WorkbenchError, match="background="):
        wb.experts.gmm_ubm(n_mixtures=32).enrol(subjects[0][:2])


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_default_background_keeps_probe_and_enrolment_settings(subjects):
    expert = wb.experts.recommended_face(training=(), forced=False)
    background = expert.for_independent_enrolment(subjects[0][:1])
    assert background.front_end == expert.front_end
    assert background.augmentation == expert.augmentation


def test_default_backgrounds_are_one_file_per_preset():
    assert [path.stem for path in list_default_backgrounds()] == PRESET_NAMES


@pytest.mark.parametrize("path", list_default_backgrounds(), ids=lambda path: path.stem)
def test_default_background_has_no_subject_ids_or_templates(path):
    background = wb.load(path)["background"]
    with np.load(path) as archive:
        description = json.dumps(json.loads(archive["contents"].tobytes()))
    assert background.background_set.subjects == ()
    assert len(background.cohort) == script.COHORT_SIZE
    assert "subject-model" not in description


@given(seed=st.integers(0, 1000), count=st.integers(3, script.COHORT_SIZE))
def test_artificial_cohort_has_same_score_mean_and_variance(seed, count):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(1, 1, (count, 50))
    probe = rng.normal(size=50)
    scores = script.make_artificial_vectors(vectors) @ probe
    assert scores.mean() == pytest.approx(np.mean(vectors @ probe), abs=1e-4)
    assert scores.std() == pytest.approx(np.std(vectors @ probe), abs=1e-4)


@pytest.mark.real
def test_an4_in_another_format_never_uses_default_background(shared, tmp_path):
    sample = wb.load_corpus(shared / "an4", check=False)[5]
    path = tmp_path / "renamed.wav"
    soundfile.write(path, soundfile.read(sample.audio_path, dtype="int16")[0], 16000)
    for name in ("gmm_ubm", "recommended_speech"):
        with pytest.raises(wb.WorkbenchError, match="background="):
            create_preset(name).enrol({"other": path})


@pytest.mark.real
def test_orl_never_uses_default_background(shared):
    sample = replace(wb.load_corpus(shared / "orl", check=False)[17], person="other")
    with pytest.raises(wb.WorkbenchError, match="background="):
        wb.experts.recommended_face().enrol([sample])


@pytest.mark.real
@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_default_face_cohort_resembles_no_orl_subject(shared, subjects):
    background = wb.experts.recommended_face().for_independent_enrolment(subjects[0][:1])
    models = background.fit_models(wb.load_corpus(shared / "orl", check=False).samples)
    templates = np.array([model.parameters for model in models.values()])
    cohort = np.array(background.cohort)
    similarities = templates @ (cohort / np.linalg.norm(cohort, axis=1, keepdims=True)).T
    assert similarities.max() < 0.7


@pytest.mark.real
def test_vidtimit_gallery_of_one_is_close_to_twelve(shared):
    corpus = wb.load_corpus(shared / "vidtimit")
    experts = {name: create_preset(name) for name in PRESET_NAMES}
    single_scores = run_galleries(corpus, experts, 1)
    twelve_scores = run_galleries(corpus, experts, 12)
    losses = {name: single_scores.eer(name) - twelve_scores.eer(name) for name in experts}
    assert losses["gmm_ubm"] <= 0.03
    assert losses["recommended_face"] <= 0.03
    assert losses["recommended_speech"] <= 0.06
    assert single_scores.eer("recommended_speech") <= 0.145


@pytest.fixture
def mark_as_training_sample(monkeypatch):
    """Return a function that adds a sample to the training corpus of every default background."""
    load_contents = default_backgrounds._load_default_background

    def mark_sample(sample):
        hashes = np.array([hash_decoded_content(sample)], np.uint64)
        monkeypatch.setattr(
            default_backgrounds,
            "_load_default_background",
            lambda path: load_contents(path) | {"content_hashes": hashes},
        )

    return mark_sample


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
def test_saved_gallery_rejects_training_corpus(subjects, mark_as_training_sample, tmp_path):
    mark_as_training_sample(subjects[1][0])
    wb.save(wb.experts.gmm_ubm().enrol(subjects[0][:1]), tmp_path / "gallery.npz")
    with pytest.raises(wb.WorkbenchError, match="training corpus of the default background"):
        wb.load(tmp_path / "gallery.npz").with_enrolled(subjects[1][:1])


@pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
@pytest.mark.parametrize("is_selected_earlier", [False, True])
def test_run_rejects_listed_probe_from_training_corpus(
    demo, subjects, mark_as_training_sample, is_selected_earlier
):
    model, genuine_probe, impostor_probe = *subjects[0][:2], subjects[1][0]
    mark_as_training_sample(impostor_probe)
    trials = pd.DataFrame({"model": model.id, "probe": [genuine_probe.id, impostor_probe.id]})
    expert = wb.experts.gmm_ubm()
    if is_selected_earlier:
        expert = expert.for_independent_enrolment([])
    with pytest.raises(wb.WorkbenchError, match=r"'speech': .*training corpus"):
        wb.run(wb.load_corpus(demo, trials=trials), {"speech": expert}, use_cache=False)


def test_run_rejects_impostor_from_training_corpus(demo, mark_as_training_sample):
    corpus = demo.with_people(list(demo.people)[:4]).with_protocol("fixed")
    clients = corpus.protocol.folds[0].clients
    mark_as_training_sample(next(p for p in corpus.protocol.probes if p.person not in clients))
    with pytest.raises(wb.WorkbenchError, match=r"'speech': .*training corpus"):
        wb.run(corpus, {"speech": wb.experts.gmm_ubm()}, qualities={}, use_cache=False)


def test_two_clients_from_training_corpus_are_trained_jointly(subjects, mark_as_training_sample):
    mark_as_training_sample(subjects[1][0])
    with pytest.warns(BackgroundWarning, match="trained on only 2 clients"):
        wb.experts.gmm_ubm().enrol([subjects[0][0], subjects[1][0]])


@pytest.mark.parametrize("method_name", ["enrol", "for_independent_enrolment"])
def test_default_background_warning_names_calling_file(subjects, method_name):
    with pytest.warns(BackgroundWarning) as records:
        getattr(wb.experts.gmm_ubm(), method_name)({"ann": subjects[0][:1]})
    assert records[0].filename == __file__
