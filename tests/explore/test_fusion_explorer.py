"""The fusion explorer's controls, pointer events and error rates."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import soundfile
from scipy.stats import norm

import workbench as wb
from tests.explore.code_checks import assert_generated_code_reproduces_readout
from tests.explore.pointer_events import click_axes
from workbench.explore.fusion_explorer.model import DEFAULT_SIGMOID_SHAPE

pytestmark = pytest.mark.integration

WEIGHT_PANEL = 1
DET_PANEL = 2
SCATTER_PANEL = 3
ZERO_DB_INDEX = 8  # among the SNR levels of the VidTIMIT scores


def select_snr_levels(scores, *levels_db):
    """Return the trials at a few SNRs. An explorer's cost is proportional to their number."""
    return scores.rows(scores.table["snr_db"].isin(levels_db))


def click_panel(explorer, panel_index, x, y):
    click_axes(explorer, explorer.canvas.figure.axes[panel_index], x, y)


@pytest.mark.parametrize("snr_db", [np.inf, 0])
@pytest.mark.usefixtures("disable_rendering")
def test_initial_eers_equal_error_rates_table(fusion_explorer, vidtimit_scores, snr_db):
    rule = wb.fusion.fit_adaptive(vidtimit_scores.dev)
    error_rates = vidtimit_scores.with_system("fused", rule).where(snr_db=snr_db).error_rates()

    text = fusion_explorer.set(snr_db=snr_db).text

    for row in error_rates.itertuples():
        assert f"{row.system} {row.eer:.1%}" in text


@pytest.mark.usefixtures("disable_rendering")
def test_cross_validated_results_equal_compare_table(three_system_scores):
    row = wb.fusion.compare(three_system_scores, ["fixed"]).table.iloc[-1]

    text = wb.explore.fusion(three_system_scores).text

    assert f"fused {row.eer:.1%}" in text
    assert f"{100 * row.change_low:+.1f} to {100 * row.change_high:+.1f}" in text


@pytest.mark.parametrize(("weight", "system"), [(1, "speech"), (0, "face")])
@pytest.mark.usefixtures("disable_rendering")
def test_extreme_weight_gives_single_expert_eer(fusion_explorer, vidtimit_scores, weight, system):
    expected_eer = vidtimit_scores.where(snr_db=0).eer(system)

    fusion_explorer.set(rule="fixed", weight=weight, snr_db=0)

    assert f"fused {expected_eer:.1%}" in fusion_explorer.text


@pytest.mark.usefixtures("disable_rendering")
def test_verdict_is_catastrophic_only_for_significant_loss(fusion_explorer, vidtimit_scores):
    explorer = fusion_explorer.set(rule="fixed", weight=0.8)
    differences = {}
    for key, trials in vidtimit_scores.with_system("fused", explorer.rule).group_by("snr_db"):
        expert_bootstraps = [trials.resample_eer(name) for name in vidtimit_scores.systems]
        differences[key["snr_db"]] = trials.resample_eer("fused").compare_to_best(expert_bootstraps)
    expected_levels = [level for level, difference in differences.items() if difference.low > 0]

    assert any(difference.low < 0 < difference.value for difference in differences.values())
    assert expected_levels
    assert explorer.state.loss_levels == expected_levels
    for snr_db in differences:
        assert ("Catastrophic" in explorer.set(snr_db=snr_db).text) == (snr_db in expected_levels)


def test_each_control_updates_output_and_reset_restores_it(vidtimit_scores):
    scores = select_snr_levels(vidtimit_scores, np.inf, 4, 0)
    explorer = wb.explore.fusion(scores).set(snr_db=0, weight=0.6, b=-10)
    explorer._ipython_display_()  # sets the reset point
    initial_text = explorer.text
    initial_values = explorer.values
    changes = {
        "weight": 0.8,
        "a": 1.5,
        "b": 13,
        "shift": 0,
        "scale": 0.3,
        "snr_db": 4,
        "threshold": 0.7,
        "split": 1,
        "group": "dev",
        "rule": "logistic",
        "example": "adapts",
    }

    for name, value in changes.items():
        previous_image = explorer.canvas.widget.value
        explorer.controls[name].value = value
        assert explorer.text.startswith("EER"), name
        assert explorer.text != initial_text, name
        assert explorer.canvas.widget.value != previous_image, name

        explorer.buttons["Reset"].click()
        assert explorer.text == initial_text, name
        assert explorer.values == initial_values, name


@pytest.mark.usefixtures("disable_rendering")
def test_slider_ignores_browser_rounding_error(fusion_explorer):
    fusion_explorer.controls["shift"].value += 4e-16

    assert not fusion_explorer.settings.is_manual


@pytest.mark.usefixtures("disable_rendering")
def test_manual_threshold_persists_across_rules_until_fit(fusion_explorer):
    fitted_threshold = fusion_explorer.values["threshold"]
    assert fusion_explorer.set(rule="logistic").values["threshold"] != fitted_threshold

    fusion_explorer.set(rule="fixed", threshold=0.437)

    for rule in ("logistic", "wark", "adaptive"):
        assert fusion_explorer.set(rule=rule).values["threshold"] == 0.437
    assert fusion_explorer.fit().values["threshold"] == fitted_threshold


@pytest.mark.usefixtures("disable_rendering")
def test_fit_uses_only_development_trials(vidtimit_scores):
    scores = select_snr_levels(vidtimit_scores, np.inf, 0)
    is_test = (scores.table["group"] == "test").to_numpy()
    speech = scores["speech"]
    corrupted_scores = scores.with_system("speech", np.where(is_test, -speech, speech))
    expected = wb.explore.fusion(scores)

    refitted = wb.explore.fusion(corrupted_scores).set(weight=0.9).fit()

    assert refitted.rule == expected.rule
    assert refitted.values == expected.values


def test_weight_map_click_selects_weight_and_level(fusion_explorer):
    click_panel(fusion_explorer, WEIGHT_PANEL, ZERO_DB_INDEX + 0.2, 0.8)

    assert fusion_explorer.values["rule"] == "fixed"
    assert fusion_explorer.values["weight"] == 0.8
    assert fusion_explorer.values["snr_db"] == 0


@pytest.mark.usefixtures("disable_rendering")
def test_weight_map_cell_is_eer_difference_from_best_expert(fusion_explorer, vidtimit_scores):
    rule = fusion_explorer.set(rule="fixed", weight=0.8).rule
    trials = vidtimit_scores.with_system("fused", rule).where(snr_db=0)
    weight_index = 16  # 0.8, in steps of 0.05

    differences = fusion_explorer.canvas.figure.axes[WEIGHT_PANEL].collections[0].get_array()

    expected = 100 * (trials.eer("fused") - trials.eer("face"))
    assert differences[weight_index, ZERO_DB_INDEX] == pytest.approx(expected)


@pytest.mark.usefixtures("disable_rendering")
def test_higher_b_reduces_mean_weights(fusion_explorer, vidtimit_scores):
    low_b_weights = fusion_explorer.set(weight=0.5, a=1, b=-10).state.current.mean_weights
    high_b_weights = fusion_explorer.set(b=5).state.current.mean_weights
    qualities = vidtimit_scores.test.where(snr_db=0)["q"]
    expected_weight = np.mean(0.5 / (1 + np.exp(5 - qualities)))

    assert (high_b_weights < low_b_weights).all()
    assert high_b_weights[ZERO_DB_INDEX] == pytest.approx(expected_weight, rel=0.02)


def test_det_click_sets_threshold(fusion_explorer):
    curve = fusion_explorer.state.current.metrics.get_curve(np.inf)
    target_rates = curve.rates(0.42)

    click_panel(fusion_explorer, DET_PANEL, *norm.ppf(target_rates))

    selected_rates = curve.rates(fusion_explorer.values["threshold"])
    assert selected_rates == pytest.approx(target_rates, abs=0.005)


@pytest.mark.usefixtures("disable_rendering")
def test_pinned_rule_is_compared_on_same_trials(fusion_explorer, vidtimit_scores):
    pinned_rule = fusion_explorer.set(rule="fixed", weight=0.9).pin().rule
    current_rule = fusion_explorer.set(weight=0.3, snr_db=0).rule
    trials = vidtimit_scores.with_system("pinned", pinned_rule).with_system("current", current_rule)
    trials = trials.where(snr_db=0)
    difference = trials.difference("current", "pinned")
    expected = f"lower, {100 * difference.value:+.1f} points (95% CI {100 * difference.low:+.1f}"

    assert f"pinned {trials.eer('pinned'):.1%}" in fusion_explorer.text
    assert expected in fusion_explorer.text
    assert "pinned" not in fusion_explorer.pin(False).text


def test_scatter_click_opens_trial_card_with_noisy_probe(demo):
    corpus = demo.with_people(list(demo.people)[:8]).with_protocol("fixed")
    experts = {name: wb.experts.speech_gmm(name, n_mixtures=2) for name in ("mfcc", "macv")}
    explorer = wb.explore.fusion(wb.run(corpus, experts, snr_db=0)).set(snr_db=0, threshold=0)
    impostor_trials = explorer.fused_scores().test.where(snr_db=0, genuine=False).table
    worst_trial = impostor_trials.loc[impostor_trials["fused"].idxmax()]
    label, trial_index = explorer.controls["claim"].options[1]
    assert label == f"FA: {worst_trial.person} as {worst_trial.claimed}"

    normalised_scores = explorer.state.trials.get_normalised_scores(DEFAULT_SIGMOID_SHAPE)
    click_panel(explorer, SCATTER_PANEL, *normalised_scores[:, trial_index])

    assert explorer.text.startswith("EER")  # also runs the deferred work, which opens the card
    assert explorer.values["claim"] == trial_index
    _, description, thumbnails, player = explorer.cards.widget.children
    assert "falsely accepted" in description.value
    assert worst_trial.probe in description.value
    assert len(thumbnails.children) == 2
    expected_signal = corpus[worst_trial.probe].under(wb.Condition("white", 0)).audio(rate_hz=16000)
    signal, _ = soundfile.read(BytesIO(player.value))
    assert np.corrcoef(signal, expected_signal)[0, 1] > 0.999
    assert explorer.set(snr_db=np.inf).cards.active_name is None


@pytest.mark.parametrize("correlation", [-0.5, 0, 0.6])
def test_simulated_scores_have_theoretical_fused_eer(correlation):
    scores = wb.simulate_scores([1, 1.5], correlation=correlation)
    fused_d_prime = np.sqrt((1 + 1.5**2 - 2 * correlation * 1.5) / (1 - correlation**2))

    scores = scores.with_system("fused", wb.fusion.fit_logistic(scores))

    eers = [scores.eer(system) for system in scores.systems]
    assert eers == pytest.approx(norm.sf(np.array([1, 1.5, fused_d_prime]) / 2), abs=0.02)


def test_explorer_supports_three_systems_with_markup_in_names(three_system_scores):
    explorer = wb.explore.fusion(three_system_scores)

    assert sum(name.startswith("weight_") for name in explorer.controls) == 3
    assert "unscored" in explorer.set(x="<b>c</b>").text
    assert "<b>c<" not in explorer._readout_widget.value
    click_panel(explorer, WEIGHT_PANEL, 0.7, 5)
    assert explorer.rule.weights[0] == pytest.approx(0.7, abs=0.01)


def test_along_selects_condition_on_horizontal_axis(degraded_scores):
    scores = select_snr_levels(degraded_scores, np.inf, 0)
    explorer = wb.explore.fusion(scores, rule="fixed", along="image").set(snr_db=0)
    expected_eer = degraded_scores.where(snr_db=0, image="blur:30").eer("speech")

    click_panel(explorer, WEIGHT_PANEL, 2, 1)

    assert f"fused {expected_eer:.1%}" in explorer.text
    assert_generated_code_reproduces_readout(explorer)


@pytest.mark.usefixtures("disable_rendering")
def test_rule_menu_omits_quality_rules_without_quality_column(vidtimit_scores):
    explorer = wb.explore.fusion(replace(vidtimit_scores, qualities=()))

    assert not {"adaptive", "two-sided"} & set(explorer.controls["rule"].options)
