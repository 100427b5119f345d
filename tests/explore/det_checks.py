"""Helpers for tests of plotted DET curves."""

import re

import numpy as np
import pytest

from tests.plots.test_det_crossing import ROUNDING_TOLERANCE, find_crossing
from workbench.explore.fusion_explorer.panels.det import DetPanel


def find_det_axes(figure):
    return [
        ax
        for ax in figure.axes
        if (ax.get_xlabel(), ax.get_ylabel()) == ("False acceptance (%)", "False rejection (%)")
    ]


def assert_fusion_curves_cross_at_reported_eers(explorer):
    """Check that each DET line is monotonic, and crosses the diagonal at the readout's EER."""
    eer_text = explorer.text.partition(". At the")[0]
    reported_eers = dict(re.findall(r"(\S+) ([\d.]+)%", eer_text))
    (panel,) = (panel for panel in explorer.fusion_figure.panels if isinstance(panel, DetPanel))
    assert reported_eers.keys() == panel.lines.keys()
    for name, line in panel.lines.items():
        x, y = line.get_data()
        assert find_crossing(x, y) == pytest.approx(
            float(reported_eers[name]) / 100, abs=ROUNDING_TOLERANCE
        )
        assert (np.diff(x) <= 1e-9).all()
        assert (np.diff(y) >= -1e-9).all()
