"""Every DET curve crosses the diagonal at the EER that its legend prints."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

import workbench as wb
from workbench.papers import hazen_speech, hazen_vision
from workbench.plots import style

ROUNDING_TOLERANCE = 0.00051  # legends print one decimal of a percentage


def find_crossing(x, y):
    """Return the rate at which a curve in probit coordinates crosses the diagonal."""
    order = np.argsort(y - x, kind="stable")
    return ndtr(np.interp(0, (y - x)[order], x[order]))


def assert_curves_cross_at_legend_eers(ax):
    labels = [text.get_text() for text in ax.get_legend().texts]
    legend_eers = [float(re.search(r"EER ([\d.]+)%", label)[1]) / 100 for label in labels]
    curves = [line.get_data() for line in ax.lines if len(line.get_xdata()) > 2]
    assert legend_eers
    crossings = [find_crossing(x, y) for x, y in curves]
    assert crossings == pytest.approx(legend_eers, abs=ROUNDING_TOLERANCE)
    for x, y in curves:  # inserting the EER point must keep the curve monotonic
        assert (np.diff(x) <= 1e-9).all()
        assert (np.diff(y) >= -1e-9).all()


@pytest.fixture(scope="module")
def degraded_scores():
    """Scores with a rule per split, whose pooled curves differ from the per-split averages."""
    scores = wb.load_degraded_scores()
    return scores.with_system("adaptive", wb.fusion.fit_adaptive(scores.dev))


@pytest.fixture
def ax():
    return style.create_figure().add_subplot()


@pytest.mark.integration
@pytest.mark.parametrize("snr_db", [np.inf, 0, -16])
@pytest.mark.parametrize("image", ["clean", "blur:30", "occlusion:60"])
def test_det_curves_markers_and_bands_match_legend(degraded_scores, ax, snr_db, image):
    trials = degraded_scores.where(snr_db=snr_db, image=image)
    wb.plots.det(trials, ax=ax)

    assert_curves_cross_at_legend_eers(ax)
    markers = ax.get_legend_handles_labels()[0]
    for system, marker, band in zip(trials.systems, markers, ax.patches, strict=True):
        split_eers = [split.eer(system) for _, split in trials.group_by("split")]
        assert ndtr(marker.get_xydata()[0]) == pytest.approx([np.mean(split_eers)] * 2, abs=1e-8)
        edges = np.split(band.get_xy()[:-1], 2)
        crossings = [find_crossing(*edge.T) for edge in edges]
        assert crossings == pytest.approx(trials.eer_interval(system), abs=1e-8)


def test_det_of_tied_scores_matches_legend(degraded_scores, ax):
    trials = degraded_scores.clean
    wb.plots.det(trials.with_system("speech", trials["speech"] > trials["speech"].mean()), ax=ax)
    assert_curves_cross_at_legend_eers(ax)


def test_det_of_several_score_sets_matches_legend(degraded_scores, ax):
    score_sets = [
        degraded_scores.clean.evaluation_trials,
        degraded_scores.evaluation_trials.where(snr_db=0, image="blur:30"),
    ]
    wb.plots.det(score_sets, ["adaptive"], ax=ax)
    assert_curves_cross_at_legend_eers(ax)


def test_det_by_group_matches_legend_and_summary(degraded_scores, ax):
    trials = degraded_scores.where(snr_db=np.inf, image="blur:30")
    trials = replace(trials, table=trials.table.assign(site=trials.table["claimed"].str[0]))
    wb.plots.det_by_group(trials, "site", "adaptive", ax=ax)

    assert_curves_cross_at_legend_eers(ax)
    markers = [marker.get_xydata()[0] for marker in ax.get_legend_handles_labels()[0]]
    expected = trials.summary("adaptive", by="site")[["false_acceptance", "false_rejection"]][1:]
    assert ndtr(markers) == pytest.approx(expected.to_numpy(), abs=1e-8)


def test_hazen_figure_3_curves_match_legend(degraded_scores, monkeypatch):
    trials = degraded_scores.where(snr_db=0, image="blur:30")
    trials = trials.with_system("fused", trials["adaptive"]).only(*hazen_vision.LOGIN_SYSTEMS)
    monkeypatch.setattr(hazen_vision, "compute_login_scores", lambda study: trials)
    monkeypatch.setattr(hazen_vision, "apply_conservative_detection", lambda scores: (scores, 0.0))

    assert_curves_cross_at_legend_eers(wb.papers.figure("hazen-3", snr_db=0).figure.axes[0])


@pytest.mark.integration
def test_hazen_figure_4_curves_match_legend(degraded_scores, monkeypatch):
    trials = degraded_scores.where(snr_db=0, image="blur:30")
    trials = trials.with_system("sum", trials["speech"] + trials["face"])
    trials = replace(trials, table=trials.table.assign(uc_hmm=0.0))
    monkeypatch.setattr(hazen_speech, "compute_robust_scores", lambda study: trials)

    assert_curves_cross_at_legend_eers(wb.papers.figure("hazen-4", snr_db=0).figure.axes[0])


@pytest.mark.parametrize(
    ("trial_count", "expected"), [(50, "EER 2.0%"), (400, "EER 0.25%"), (5000, "EER 0.020%")]
)
def test_det_legend_has_two_significant_digits(trial_count, expected):
    genuine = np.append(-1, np.ones(trial_count - 1))
    curve = wb.metrics.det_curve(genuine=genuine, impostor=-genuine)
    assert wb.plots.det(curve).get_legend().texts[0].get_text() == expected
