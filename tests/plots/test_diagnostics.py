import numpy as np
import pytest
from scipy.special import ndtr

import workbench as wb
from workbench.plots import style


@pytest.fixture
def ax():
    return style.create_figure().add_subplot()


@pytest.mark.parametrize(
    "plot_name", ["det", "histograms", "epc", "bayes_error", "cmc", "person_errors"]
)
def test_plot_states_trial_counts_and_escapes_system_name(make_scores, ax, plot_name):
    scores = wb.fusion.divide(make_scores(gaps={r"_$\bad$": 2}))

    getattr(wb.plots, plot_name)(scores, ax=ax)
    ax.figure.draw_without_rendering()  # raises if the name is parsed as mathtext

    assert ax.get_title("left").startswith("simulated: 30 genuine and 270 impostor trials")
    assert ax.get_legend().get_texts()


def test_det_draws_eer_marker_and_confidence_band(make_scores, ax):
    scores = make_scores()

    wb.plots.det(scores, ["face"], ax=ax)

    marker_rates = ndtr(ax.lines[1].get_xydata()[0])
    assert marker_rates == pytest.approx([scores.eer("face")] * 2)
    assert len(ax.patches) == 1


def test_histograms_count_all_scores_including_infinity(make_scores, ax):
    scores = make_scores()
    scores = scores.with_system("face", np.append(np.inf, scores["face"][1:]))

    wb.plots.histograms(scores, "face", ax=ax)

    total_percentages = [histogram.get_data().values.sum() for histogram in ax.patches]
    assert total_percentages == pytest.approx([100, 100])
