"""The types that the plotting functions accept and reject."""

import inspect

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.special import ndtr

import workbench as wb
from workbench.plots import style

CURVE = wb.metrics.det_curve(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])
OTHER_CURVE = wb.metrics.det_curve(genuine=[2, 4, np.nan], impostor=[3, 5])
REQUIRED_ARGUMENTS = {"by": "sex", "rival": "face", "ylabel": "y", "rate_hz": 8000, "detector": 0}


@pytest.fixture
def ax():
    return style.create_figure().add_subplot()


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_det_of_curve_marks_its_eer_and_states_trial_counts(ax):
    wb.plots.det(CURVE, ax=ax)

    assert ndtr(ax.lines[1].get_xydata()[0]) == pytest.approx([0.25, 0.25])
    assert get_legend_labels(ax) == ["EER 25.0%"]
    assert ax.get_title("left") == "4 genuine and 4 impostor trials"


def test_det_of_curve_draws_same_line_as_its_scores(make_scores, ax):
    scores = make_scores()
    reference_ax = wb.plots.det(scores, ["face"], ax=style.create_figure().add_subplot())

    wb.plots.det(scores.det("face"), ax=ax)

    np.testing.assert_array_equal(ax.lines[0].get_xydata(), reference_ax.lines[0].get_xydata())


def test_det_of_dict_names_each_curve_and_its_trial_counts(ax):
    wb.plots.det({"_$a$": CURVE, "b": OTHER_CURVE}, ax=ax)

    assert get_legend_labels(ax) == [r" _\$a\$: EER 25.0%", "b: EER 50.0%"]
    assert "b: 2 genuine and 2 impostor trials; 1 more" in ax.get_title("left")


def test_det_of_dict_plots_only_selected_systems(ax):
    wb.plots.det({"a": CURVE, "b": OTHER_CURVE}, ["b"], ax=ax)

    assert get_legend_labels(ax) == ["b: EER 50.0%"]


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (np.zeros(3), {}, "DetCurve.*got ndarray"),
        ([CURVE], {}, "dict of them by name, got a list of DetCurve"),
        ({"a": [0.1]}, {}, "got a dict of list"),
        ({}, {}, "got an empty dict"),
        (CURVE, {"bands": True}, "bands=True requires Scores"),
        ({"a": CURVE}, {"systems": ["b"]}, "'a', got 'b'"),
        (CURVE, {"ax": style.create_figure()}, "ax must be a matplotlib Axes, got Figure"),
    ],
)
def test_det_rejects_invalid_argument(scores, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.plots.det(scores, **options)


@pytest.mark.parametrize("name", sorted(set(wb.plots.__all__) - {"filterbank"}))
@pytest.mark.parametrize("value", ["scores.csv", None, [{}]])
def test_plot_rejects_wrong_type_without_opening_figure(name, value):
    plot = getattr(wb.plots, name)
    parameters = inspect.signature(plot).parameters
    arguments = {key: REQUIRED_ARGUMENTS[key] for key in REQUIRED_ARGUMENTS if key in parameters}
    open_figures = pyplot.get_fignums()

    with pytest.raises(wb.WorkbenchError, match=r"must .*got"):
        plot(value, **arguments)

    assert pyplot.get_fignums() == open_figures


def test_robustness_map_stacks_panels_in_one_column():
    scores = wb.load_degraded_scores().where(image="clean", split=0)
    grid = wb.fusion.robustness(scores.rows(scores["snr_db"] > 8), ["sum"])

    figure = wb.plots.robustness_map(grid, n_columns=1, figure=style.create_figure())

    assert figure.axes[0].get_gridspec().get_geometry() == (3, 1)
