from dataclasses import replace

import pandas as pd
import pytest

import workbench as wb
from workbench.cache import keys
from workbench.experiments import both_senses
from workbench.papers import extensions
from workbench.papers.recipes import RATE_COLUMNS


@pytest.mark.parametrize("name", ["recommended", "robustness-map"])
def test_figure_raises_for_corpus_without_images(audio_only_corpus, name):
    with pytest.raises(wb.NotPossible, match="has no image"):
        wb.papers.figure(name, audio_only_corpus)


@pytest.mark.integration
def test_recommended_figure_and_robustness_map_report_same_expert_eers(demo, monkeypatch):
    experiment = replace(extensions.DEGRADED_EXPERIMENT, image=("blur:20",))
    monkeypatch.setattr(extensions, "DEGRADED_EXPERIMENT", experiment)
    samples = tuple(
        subject_samples[index]
        for subject_samples in list(demo.people.values())[:6]
        for index in (0, 1, -4, -1)
    )
    corpus = replace(demo, samples=samples, plan="fixed")

    table = wb.papers.figure("recommended", corpus, snr_db=-8).table
    map_table = wb.papers.figure("robustness-map", corpus, snr_db=-8).table

    assert tuple(table.columns) == RATE_COLUMNS
    assert set(table["system"]) == {
        "speech",
        "face",
        "fused",
        "paper-speech",
        "paper-face",
        "paper-fused",
    }
    assert len(map_table) == 6 * 2 * 2  # systems, SNRs, image conditions
    expert_query = "system in ('speech', 'face')"
    map_eers = map_table.query(f"{expert_query} and image == 'clean'")["eer"]
    assert map_eers.tolist() == table.query(expert_query)["eer"].tolist()


@pytest.mark.integration
def test_robustness_map_is_cached_until_scores_or_code_change(demo, monkeypatch):
    scores = wb.load_degraded_scores().where(image="blur:30", split=0)
    scores = scores.rows(scores["snr_db"] > 16)
    original_robustness = wb.fusion.robustness
    computed_grids = []

    def record_robustness(scores):
        computed_grids.append(original_robustness(scores))
        return computed_grids[-1]

    monkeypatch.setattr(wb.fusion, "robustness", record_robustness)
    monkeypatch.setattr(extensions, "score_recommended_experts", lambda *_: scores)

    first_result = wb.papers.figure("robustness-map", demo)
    cached_result = wb.papers.figure("robustness-map", demo)

    (grid,) = computed_grids
    expected_table = grid.table[cached_result.table.columns]
    pd.testing.assert_frame_equal(cached_result.table, expected_table, check_exact=True)
    assert cached_result._repr_png_() == first_result._repr_png_()
    panel_systems = [ax.get_title().split(":")[0] for ax in cached_result.figure.axes]
    assert panel_systems == list(grid.scores.systems)

    scores = scores.with_system("face", scores["face"] + scores.genuine)
    assert not wb.papers.figure("robustness-map", demo).table.equals(first_result.table)

    monkeypatch.setitem(keys.MODULE_DIGESTS, "fusion.new_rule", "edited")
    wb.papers.figure("robustness-map", demo)
    assert len(computed_grids) == 3


@pytest.mark.integration
def test_two_sided_rule_is_non_catastrophic_and_calibrated_on_bundled_scores():
    grid = wb.fusion.robustness(wb.load_degraded_scores(), ["adaptive", "two-sided"])

    max_expert_eers = grid.table.groupby("system")["eer"].max()[["speech", "face"]]
    summary = grid.summary()
    pooled_curve = grid.scores.det("two-sided")
    assert (max_expert_eers > 0.25).all()
    assert summary.loc["two-sided", "n_catastrophic"] == 0
    assert summary.loc["adaptive", "n_catastrophic"] > 0
    assert summary.loc["two-sided", "hter"] < summary.loc["two-sided", "eer"] + 0.01
    assert pooled_curve.cllr < pooled_curve.min_cllr + 0.03
    assert grid.difference("two-sided", "adaptive").verdict == "lower"


@pytest.mark.real
def test_bundled_degraded_scores_match_recomputed_scores(shared):
    corpus = wb.load_corpus(shared / "vidtimit")
    recomputed_scores = both_senses.measure(corpus, snr_db=[-8], image=["jpeg:1"])

    recomputed_trials = recomputed_scores.where(snr_db=-8, image="jpeg:1")
    bundled_trials = wb.load_degraded_scores().where(snr_db=-8, image="jpeg:1")
    for system in recomputed_scores.systems:
        assert recomputed_trials.eer(system) == pytest.approx(bundled_trials.eer(system), abs=0.015)
