"""The `Explorer` base class, with a figure that is fast to draw."""

import ipywidgets as widgets
import pytest

import workbench as wb
from workbench.explore.framework.canvas import Canvas
from workbench.plots import style


@pytest.fixture
def explorer():
    controls = {"colour": widgets.Dropdown(options={"Red": "red", "Blue": "blue"})}
    canvas = Canvas(style.create_figure((1, 1)))
    return wb.explore.Explorer(canvas, controls, lambda values: values["colour"])


def test_set_updates_text(explorer):
    assert explorer.set(colour="blue").text == "blue"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"size": 1}, "unknown control 'size'; expected one of colour"),
        ({"colour": "green"}, "'green' for the control 'colour'; expected one of 'red', 'blue'"),
    ],
)
def test_set_rejects_invalid_name_or_value(explorer, values, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        explorer.set(**values)
