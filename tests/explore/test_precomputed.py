"""The results on which the lessons' explorers open."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from scripts.precompute_explorers import iter_recipes
from workbench.experiments import precomputed
from workbench.explore import vision_results

RECIPES = {recipe.path.stem: recipe for recipe in iter_recipes()}


def check_eigenimages(shipped, fresh):
    np.testing.assert_allclose(shipped["pca"].variances, fresh["pca"].variances, rtol=0.02)
    np.testing.assert_allclose(shipped["pca"].mean, fresh["pca"].mean, atol=1e-3)
    similarities = np.einsum("ij,ij->i", shipped["pca"].basis, fresh["pca"].basis, dtype=float)
    assert np.abs(similarities[:5]).min() > 0.99  # later components have nearly equal variances
    assert shipped["probes"].keys() == fresh["probes"].keys()
    for subject, vector in shipped["probes"].items():
        np.testing.assert_allclose(vector, fresh["probes"][subject], atol=0.01)


def check_robustness(shipped, fresh):
    pd.testing.assert_frame_equal(
        pd.DataFrame(shipped["table"]), pd.DataFrame(fresh["table"]), atol=1e-3
    )
    assert shipped["fused"].keys() == fresh["fused"].keys()
    for rule, scores in shipped["fused"].items():
        np.testing.assert_allclose(scores, fresh["fused"][rule], atol=0.01)


def check_login(shipped, fresh, probes):
    """Compare loosely, since another processor's rounding leads k-means to another UBM."""
    assert shipped["rule"].weights == pytest.approx(fresh["rule"].weights, abs=0.05)
    assert shipped["threshold"] == pytest.approx(fresh["threshold"], abs=0.2)
    assert shipped["experts"].keys() == fresh["experts"].keys()
    for name, expert in shipped["experts"].items():
        expected = fresh["experts"][name].score(probes)
        assert np.corrcoef(expert.score(probes).ravel(), expected.ravel())[0, 1] > 0.95


def check_rates(shipped, fresh):
    """Compare error rates within 2 points, since another processor may round one trial's score."""
    is_percent = "thresholds" in shipped
    shipped_rates, fresh_rates = (pd.DataFrame(result["rates"]) for result in (shipped, fresh))
    pd.testing.assert_frame_equal(shipped_rates, fresh_rates, atol=2 if is_percent else 0.02)
    assert shipped["caption"] == fresh["caption"]


def test_shipped_files_are_those_of_the_recipes():
    assert {path.stem for path in precomputed.get_directory().iterdir()} == RECIPES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", RECIPES)
def test_shipped_result_matches_fresh_computation(name, demo):
    shipped = wb.load(RECIPES[name].path)
    fresh = RECIPES[name].compute_result()

    assert shipped.keys() == fresh.keys()
    if "pca" in shipped:
        check_eigenimages(shipped, fresh)
    elif "experts" in shipped:
        check_login(shipped, fresh, demo.samples[:5])
    elif "fused" in shipped:
        check_robustness(shipped, fresh)
    else:
        check_rates(shipped, fresh)


@pytest.mark.parametrize(
    "change_corpus",
    [
        lambda demo: demo.with_people(list(demo.people)[1:]),
        lambda demo: demo.with_protocol(demo.protocol.with_enrolment(2)),
        lambda demo: demo.with_protocol(demo.protocol.with_in_set_claims()),
        lambda demo: replace(
            demo, samples=tuple(sample.under(wb.Condition(image="blur:9")) for sample in demo)
        ),
    ],
    ids=["subjects", "enrolment", "claims", "condition"],
)
def test_changed_demo_corpus_has_no_shipped_result(demo, change_corpus):
    assert precomputed.load_result(vision_results.sweep_audio_weight, demo)
    assert precomputed.load_result(vision_results.sweep_audio_weight, change_corpus(demo)) is None


def test_other_options_have_no_shipped_result(demo):
    compute = vision_results.sweep_detection_threshold
    assert precomputed.load_result(compute, demo, image="clean")
    assert precomputed.load_result(compute, demo, image="blur:9") is None
    assert precomputed.load_result(compute, demo, image=lambda image: image) is None


@pytest.mark.integration
def test_robustness_explorer_shows_same_results_as_fresh_computation():
    scores = wb.load_degraded_scores()
    cell = "clean, image: blur:30"

    shipped = wb.explore.robustness(scores).set(cell=cell)
    fresh = wb.explore.robustness(wb.fusion.robustness(scores)).set(cell=cell)

    assert shipped.text == fresh.text


@pytest.mark.integration
def test_eigenfaces_explorer_draws_before_scoring(demo, monkeypatch):
    calls = []

    def measure_eigenface_errors(corpus, *, sizes):
        calls.append(sizes)
        return {"rates": {size: [0.25, 0.2, 0.3] for size in sizes}, "caption": ""}

    monkeypatch.setattr(vision_results, "measure_eigenface_errors", measure_eigenface_errors)

    explorer = wb.explore.eigenfaces(demo, sizes=(2, 80))
    assert explorer.canvas.widget.value
    assert calls == []

    assert explorer.text.endswith("EER: 25.0%")
    explorer.set(components=2)
    assert calls == [(2, 80)]
