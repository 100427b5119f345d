"""The fusion explorer's built-in examples."""

import numpy as np
import pytest

from tests.explore.code_checks import assert_generated_code_reproduces_readout
from tests.explore.det_checks import assert_fusion_curves_cross_at_reported_eers
from workbench.explore.fusion_explorer.examples import EXAMPLES

pytestmark = pytest.mark.integration


@pytest.fixture
def explorer(shared_fusion_explorer):
    """Selecting an example replaces all state, so these tests need no reset."""
    return shared_fusion_explorer


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_readout_matches_det_curves_and_generated_code(explorer, example):
    explorer.set(example=example)

    assert_fusion_curves_cross_at_reported_eers(explorer)
    assert_generated_code_reproduces_readout(explorer)


@pytest.mark.usefixtures("disable_rendering")
def test_helps_example_has_significant_gain(explorer):
    assert "Fusion helps" in explorer.set(example="helps").text


@pytest.mark.usefixtures("disable_rendering")
def test_breaks_example_is_catastrophic_only_in_noise(explorer):
    assert "Catastrophic" in explorer.set(example="breaks").text
    assert "Catastrophic" not in explorer.set(snr_db=np.inf).text


@pytest.mark.usefixtures("disable_rendering")
def test_adapts_example_beats_fixed_rule_until_adaptation_is_disabled(explorer):
    assert "(fixed): lower" in explorer.set(example="adapts").text
    assert not explorer.state.loss_levels
    assert "Catastrophic" in explorer.set(b=-50).text


@pytest.mark.usefixtures("disable_rendering")
def test_drifts_example_has_higher_fr_in_noise(explorer):
    state = explorer.set(example="drifts").state

    _, clean_fr = state.current.metrics.get_curve(np.inf).rates(state.threshold)
    _, noisy_fr = state.current.metrics.get_curve(state.level).rates(state.threshold)

    assert noisy_fr > 3 * clean_fr


@pytest.mark.usefixtures("disable_rendering")
def test_simulated_example_loses_gain_with_correlation(explorer):
    assert "Fusion helps" in explorer.set(example="simulated").text
    assert "Too close" in explorer.set(correlation=0.65).text
