import sys

import pytest

import workbench as wb
from tests.explore.code_checks import assert_generated_code_reproduces_readout

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("disable_rendering")]


@pytest.mark.parametrize(
    "values",
    [
        {"rule": "fixed", "weight": 0.6, "split": 1, "scale": 1.0},
        {"rule": "adaptive", "b": 3, "snr_db": 0, "group": "dev"},
        {"rule": "wark", "snr_db": 0},
    ],
    ids=str,
)
def test_generated_code_reproduces_state(fusion_explorer, values):
    assert_generated_code_reproduces_readout(fusion_explorer.set(**values))


def test_generated_code_references_unnamed_scores_and_custom_rule(three_system_scores):
    custom_rules = {"custom": lambda dev: lambda trials: trials["a"]}
    explorer = wb.explore.fusion(three_system_scores, rules=custom_rules)

    assert_generated_code_reproduces_readout(explorer)
    assert_generated_code_reproduces_readout(explorer.set(rule="logistic"))
    assert_generated_code_reproduces_readout(explorer.set(rule="fixed", weight_a=0.9))


def test_code_card_uses_notebook_variable_and_tracks_controls(vidtimit_scores, monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "my_scores", vidtimit_scores, raising=False)
    explorer = wb.explore.fusion(vidtimit_scores)
    explorer.buttons["Python"].click()

    explorer.controls["weight"].value = 0.77

    assert explorer.text.startswith("EER")  # also runs the deferred work, which updates the card
    assert "0.77" in explorer.cards.text_widget.value
    assert "trials = my_scores" in explorer.python()
    assert_generated_code_reproduces_readout(explorer)
