"""The two-sided and noise-resistant rules, and their evaluation in each condition."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import workbench as wb
from tests.explore.pointer_events import click_axes
from workbench import fusion
from workbench.plots import maps, style

SPEECH_SEPARATIONS = {np.inf: 3.0, 0.0: 1.5, -10.0: 0.0}  # d′ by SNR
FACE_SEPARATIONS = {"clean": 3.0, "blur:10": 1.5, "blur:30": 0.0}  # d′ by image condition
TRIALS_PER_CONDITION = 1500


@pytest.fixture(scope="module")
def scores():
    """Unit Gaussian scores, with a quality per system that is a noisy copy of its d′."""
    rng = np.random.default_rng(0)
    claimed = rng.integers(30, size=TRIALS_PER_CONDITION)
    genuine = np.arange(TRIALS_PER_CONDITION) % 3 == 0
    tables = []
    for group, snr_db, image in product(("dev", "test"), SPEECH_SEPARATIONS, FACE_SEPARATIONS):
        columns = {"claimed": claimed.astype(str), "genuine": genuine, "group": group}
        columns |= {"snr_db": snr_db, "image": image, "exact_llr": 0.0}
        separations = {"speech": SPEECH_SEPARATIONS[snr_db], "face": FACE_SEPARATIONS[image]}
        for system, separation in separations.items():
            columns[system] = rng.normal(separation * genuine)
            columns[f"{system}_level"] = rng.normal(separation, 0.1, TRIALS_PER_CONDITION)
            columns["exact_llr"] += separation * columns[system] - separation**2 / 2
        tables.append(pd.DataFrame(columns))
    table = pd.concat(tables, ignore_index=True)
    qualities = "speech_level", "face_level"
    return wb.Scores(table, ("speech", "face"), qualities=qualities, corpus="simulated")


@pytest.fixture(scope="module")
def rule(scores):
    return fusion.fit_two_sided(scores)


@pytest.fixture(scope="module")
def robustness(scores):
    return fusion.robustness(scores, ["sum", "logistic", "noise-resistant", "two-sided"])


def assign_columns(scores, **columns):
    return replace(scores, table=scores.table.assign(**columns))


def get_quality_names(rule):
    return [list(expert.reliability.qualities) for expert in rule.experts]


def test_two_sided_rule_recovers_exact_likelihood_ratio(scores, rule):
    test = scores.test

    errors = np.abs(rule(test) - test["exact_llr"])

    assert errors[np.abs(test["exact_llr"]) < 3].mean() < 0.2


@pytest.mark.integration
def test_fit_two_sided_is_insensitive_to_gmm_rounding(monkeypatch):
    scores = wb.load_degraded_scores().where(split=0)
    expected = fusion.fit_two_sided(scores)(scores)
    rng = np.random.default_rng(0)
    compute_exact = wb.models.Gmm.compute_log_likelihoods

    def compute_perturbed(gmm, points):
        return compute_exact(gmm, points) + rng.normal(0, 1e-5, len(points))

    monkeypatch.setattr(wb.models.Gmm, "compute_log_likelihoods", compute_perturbed)

    np.testing.assert_allclose(fusion.fit_two_sided(scores)(scores), expected, atol=1e-3)


@pytest.mark.parametrize("rule_name", ["two-sided", "noise-resistant"])
def test_rule_ignores_test_trials_and_is_monotonic(scores, rule_name):
    fit = fusion.RULES[rule_name]
    test = scores.test
    corrupted = assign_columns(
        scores, face=np.where(scores["group"] == "test", 9.0, scores["face"])
    )

    rule = fit(scores)

    fused = rule(test)
    assert np.array_equal(fit(corrupted)(test), fused)
    for system in scores.systems:
        assert (rule(assign_columns(test, **{system: test[system] + 0.3})) >= fused).all()


@pytest.mark.filterwarnings("error")
def test_two_sided_rule_handles_missing_scores_and_qualities(scores):
    rule = fusion.fit_two_sided(scores)  # fitted here, so that a warning fails the test
    test = scores.test.where(snr_db=0)

    speech_only = rule(assign_columns(test, face=np.nan, face_level=np.nan))
    without_qualities = rule(assign_columns(test, face_level=np.nan, speech_level=np.inf))
    without_scores = rule(assign_columns(test, face=np.nan, speech=np.nan))

    assert np.abs(speech_only - (1.5 * test["speech"] - 1.125)).mean() < 0.25
    assert np.isfinite(without_qualities).all()
    assert np.isnan(without_scores).all()


def test_two_sided_rule_discounts_quality_below_training_range(scores):
    rule = fusion.fit_two_sided(scores.where(image="clean"))
    blurred = scores.test.where(snr_db=np.inf, image="blur:30")

    eer = blurred.with_system("fused", rule).eer("fused")

    assert eer == pytest.approx(norm.cdf(-1.5), abs=0.02)


def test_fit_two_sided_assigns_qualities_by_prefix(rule):
    assert get_quality_names(rule) == [["speech_level"], ["face_level"]]


@pytest.mark.parametrize(
    ("qualities", "expected"), [(None, [["q"], ["face_level"]]), ({"face": []}, [["q"], []])]
)
def test_fit_two_sided_assigns_unprefixed_quality_by_default(scores, qualities, expected):
    scores = assign_columns(scores, q=-scores["speech_level"]).where(image="clean")
    scores = replace(scores, qualities=("q", "face_level"))

    assert get_quality_names(fusion.fit_two_sided(scores, qualities=qualities)) == expected


@pytest.mark.parametrize(
    ("qualities", "message"),
    [({"iris": ["q"]}, "'iris' is not among"), ({"face": ["image"]}, "is not a number")],
)
def test_fit_two_sided_rejects_invalid_qualities(scores, qualities, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        fusion.fit_two_sided(scores, qualities=qualities)


def test_fit_two_sided_requires_quality_column(scores):
    with pytest.raises(wb.WorkbenchError, match="needs a quality column"):
        fusion.fit_two_sided(replace(scores, qualities=()))


def test_two_sided_rule_approaches_optimal_error_in_every_condition(robustness):
    rows = robustness.table.query("system == 'two-sided'")

    separations = np.hypot(
        rows["snr_db"].map(SPEECH_SEPARATIONS), rows["image"].map(FACE_SEPARATIONS)
    )
    optimal_errors = norm.cdf(-separations / 2)
    assert rows["eer"].to_numpy() == pytest.approx(optimal_errors, abs=0.03)
    assert rows["hter"].to_numpy() == pytest.approx(optimal_errors, abs=0.03)
    assert not rows["catastrophic"].any()


def test_robustness_flags_sum_rule_where_one_system_is_uninformative(robustness):
    flagged = robustness.table.query("system == 'sum' and catastrophic")

    flagged_conditions = set(flagged[["snr_db", "image"]].itertuples(index=False))
    assert {(np.inf, "blur:30"), (-10, "clean")} <= flagged_conditions
    assert (np.inf, "clean") not in flagged_conditions
    difference = robustness.scores.where(snr_db=-10, image="clean").difference("sum", "face")
    row = flagged.query("snr_db == -10 and image == 'clean'").iloc[0]
    assert row["change_low"] == pytest.approx(difference.low)


def test_noise_resistant_cllr_is_between_two_sided_and_linear(robustness):
    without_qualities = replace(robustness.scores.only(*robustness.experts), qualities=())
    linear_cllr = fusion.robustness(without_qualities, ["logistic"]).summary()["cllr"]["logistic"]

    cllrs = robustness.summary()["cllr"]

    assert cllrs["two-sided"] < cllrs["noise-resistant"] < linear_cllr


def test_robustness_difference_equals_difference_of_mean_eers(robustness):
    mean_eers = robustness.summary()["eer"]

    difference = robustness.difference("two-sided", "sum")

    assert difference.verdict == "lower"
    assert difference.value == pytest.approx(mean_eers["two-sided"] - mean_eers["sum"])


def test_robustness_counts_missing_scores_as_rejections(scores):
    scores = scores.where(snr_db=np.inf)
    is_dropped = scores.genuine & (scores["face"] < 2)
    scores = assign_columns(scores, face=np.where(is_dropped, np.nan, scores["face"]))

    table = fusion.robustness(scores, ["sum"]).table

    row = table.query("system == 'face' and image == 'clean'").iloc[0]
    assert row["eer"] == pytest.approx(row["n_missing"] / 500)
    assert row["eer"] == pytest.approx(0.16, abs=0.04)


def test_robustness_map_shows_eers_and_outlines_catastrophic_conditions(robustness):
    (ax,) = wb.plots.robustness_map(robustness, ["sum"], figure=style.create_figure()).axes

    rows = robustness.table.query("system == 'sum'")
    labels = {text.get_position(): text.get_text() for text in ax.texts}
    for row in rows.itertuples():
        x = list(SPEECH_SEPARATIONS).index(row.snr_db)
        y = list(FACE_SEPARATIONS).index(row.image)
        assert labels[x, y] == f"{100 * row.eer:.1f}"
    assert sum(not patch.get_fill() for patch in ax.patches) == rows["catastrophic"].sum()


def test_robustness_map_rejects_unknown_system(robustness):
    with pytest.raises(wb.WorkbenchError, match="no system 'iris'"):
        maps.get_system_cells(robustness, "iris")


def test_robustness_explorer_shows_det_curves_of_clicked_condition(robustness):
    explorer = wb.explore.robustness(robustness).set(system="sum")

    click_axes(explorer, explorer.canvas.figure.axes[0], 2, 0)

    trials = robustness.scores.where(snr_db=-10, image="clean")
    assert f"-10 dB, image: clean: sum has an EER of {trials.eer('sum'):.1%}" in explorer.text
    _, labels = explorer.canvas.figure.axes[1].get_legend_handles_labels()
    for label, system in zip(labels, ["speech", "face", "sum"], strict=True):
        assert label.startswith(f"{system}: EER {trials.eer(system):.1%}")
