"""Every DET curve of an explorer or a report crosses the diagonal at its reported EER."""

import re

import numpy as np
import pytest

import workbench as wb
from tests.explore.det_checks import assert_fusion_curves_cross_at_reported_eers, find_det_axes
from tests.plots.test_det_crossing import assert_curves_cross_at_legend_eers
from workbench.plots import style

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("disable_rendering")]


def test_fusion_curves_cross_at_eer_when_splits_differ(degraded_scores):
    table = degraded_scores.table
    is_selected = table["image"].isin(["clean", "blur:30"]) & table["snr_db"].isin([np.inf, 0])
    explorer = (
        wb.explore.fusion(degraded_scores.rows(is_selected), rule="adaptive")
        .set(image="blur:30")
        .pin()
    )

    assert_fusion_curves_cross_at_reported_eers(explorer)
    for values in ({"rule": "logistic"}, {"snr_db": 0}, {"split": 1}, {"group": "dev"}):
        assert_fusion_curves_cross_at_reported_eers(explorer.set(**values))


def test_fusion_curves_cross_at_eer_with_subsampled_and_tied_scores(make_scores):
    scores = make_scores(150, 20, gaps={"face": 1.0, "voice": 0.7})
    scores = scores.with_system("voice", scores["voice"].round())

    assert_fusion_curves_cross_at_reported_eers(wb.explore.fusion(scores))


def test_robustness_curves_cross_at_reported_eer(degraded_scores):
    scores = degraded_scores.rows(degraded_scores.table["image"].isin(["clean", "blur:30"]))
    explorer = wb.explore.robustness(wb.fusion.robustness(scores, ["adaptive"]))
    explorer.set(cell="clean, image: blur:30")
    (ax,) = find_det_axes(explorer.canvas.figure)
    reported_eer = re.search(r"has an EER of (\S+)", explorer.text)[1]

    assert_curves_cross_at_legend_eers(ax)
    assert ax.get_legend().texts[-1].get_text().startswith(f"adaptive: EER {reported_eer}")


def test_threshold_curve_crosses_at_eer_averaged_over_splits(vidtimit_scores):
    explorer = wb.explore.threshold(vidtimit_scores.clean)

    assert_curves_cross_at_legend_eers(*find_det_axes(explorer.canvas.figure))
    assert "mean of 2 splits" in explorer._readout_widget.value


def test_report_curves_cross_at_legend_eers(degraded_scores, tmp_path, monkeypatch):
    det_axes = []

    def collect_det_axes(figure, **_):
        det_axes.extend(find_det_axes(figure))
        return b""

    monkeypatch.setattr(style, "encode_png", collect_det_axes)

    scores = degraded_scores.where(snr_db=np.inf, image="blur:30")
    wb.report(scores, tmp_path / "report.html", by="sex")

    assert len(det_axes) == 3  # systems, fusion and groups
    for ax in det_axes:
        assert_curves_cross_at_legend_eers(ax)
