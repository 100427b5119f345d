from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from tests.course.lesson import parse_percentages


@pytest.mark.usefixtures("disable_rendering")
@pytest.mark.parametrize("confidence_scale", [0.4, 30])
def test_detection_readout_matches_curves_at_every_slider_position(make_scores, confidence_scale):
    scores = make_scores()
    confidences = confidence_scale * np.random.default_rng(0).normal(0.5, 1, 60).repeat(20)
    table = scores.table.assign(face_confidence=confidences)
    explorer = wb.explore.detection(replace(scores, table=table, qualities=("face_confidence",)))
    eer_ax, rejection_ax = explorer.canvas.figure.axes
    lines = [rejection_ax.lines[0], *eer_ax.lines[:2]]
    slider = explorer.controls["threshold"]
    assert slider.value == 0

    for threshold in np.arange(slider.min, slider.max, slider.step):
        expected = [np.interp(threshold, *line.get_data()) / 100 for line in lines]
        assert parse_percentages(explorer.set(threshold=threshold)) == pytest.approx(
            expected, abs=0.00051
        )
