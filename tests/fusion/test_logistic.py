"""Logistic fusion: its coefficients, qualities and attacks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import workbench as wb
from workbench.fusion.folds import mark_as_dev


@pytest.fixture(scope="module")
def scores(make_scores):
    """Gaussian scores whose exact log-likelihood ratio is 0.2 voice + 1.5 face - 23.125."""
    scores = make_scores(40, 30, gaps={"voice": 2.0, "face": 1.5})
    table = scores.table.assign(voice=10 * scores["voice"] + 100, group="dev")
    return replace(scores, table=table)


@pytest.fixture(scope="module")
def duration_scores(make_scores):
    """Scores in which the voice's separation grows with the probe's duration."""
    scores = make_scores(60, 12)
    rng = np.random.default_rng(1)
    duration = np.repeat(2 ** rng.uniform(0, 5, 720), 60)
    voice = rng.normal(size=len(scores)) + np.log2(duration) * (scores.genuine - 0.8)
    return replace(scores, table=scores.table.assign(voice=voice, duration=duration))


@pytest.fixture(scope="module")
def duration_rule(duration_scores):
    return wb.fusion.fit_logistic(duration_scores, qualities=["duration"])


@pytest.fixture(scope="module")
def attack_scores():
    """Scores in which ``asv`` detects only impostors, and ``cm`` only attacks."""
    labels = np.repeat(["genuine", "impostor", "attack"], 1500)
    noise = np.random.default_rng(0).normal(size=(2, len(labels)))
    asv, cm = noise + 5 * np.array([labels != "impostor", labels != "attack"])
    columns = {"genuine": labels == "genuine", "attack": labels == "attack", "asv": asv, "cm": cm}
    return wb.Scores(pd.DataFrame(columns), ("asv", "cm"))


def test_fit_logistic_matches_scikit_learn(make_scores):
    dev = mark_as_dev(make_scores())
    features = dev.table[["face", "voice"]].to_numpy()
    stds = np.sqrt((features[dev.genuine].var(0) + features[~dev.genuine].var(0)) / 2)
    features = features / stds
    reference = LogisticRegression(alpha=0.1, tol=1e-9)
    reference.fit(features, dev.genuine, sample_weight=np.where(dev.genuine, 1, 60 / 1140))

    fused = wb.fusion.fit_logistic(dev)(dev)

    assert fused == pytest.approx(reference.decision_function(features), abs=1e-3)


def test_fit_logistic_accepts_one_system_as_string(make_scores):
    dev = mark_as_dev(make_scores())

    rule = wb.fusion.fit_logistic(dev, systems="face")

    assert rule == wb.fusion.fit_logistic(dev, systems=["face"])


def test_logistic_coefficients_recover_exact_likelihood_ratio(scores):
    rule = wb.fusion.fit_logistic(scores)

    assert rule.coefficients == pytest.approx((0.2, 1.5), rel=0.1)
    assert rule.intercept == pytest.approx(-23.125, rel=0.1)


def test_logistic_rule_prints_coefficients_that_reproduce_its_scores(scores):
    rule = wb.fusion.fit_logistic(scores)

    voice, face = rule.coefficients
    assert rule(scores) == pytest.approx(
        voice * scores["voice"] + face * scores["face"] + rule.intercept
    )
    assert repr(rule).splitlines()[1] == (
        f"coefficient of voice {voice:.3g}, coefficient of face {face:.3g}, "
        f"intercept {rule.intercept:.3g}"
    )


def test_logistic_coefficients_apply_at_mean_quality(scores):
    quality = np.resize([-1.0, 0.0, 1.0], len(scores))
    scores = replace(scores, table=scores.table.assign(q=quality), qualities=("q",))

    rule = wb.fusion.fit_logistic(scores)

    trials = scores.where(q=0)
    expected = np.dot(rule.coefficients, [trials["voice"], trials["face"]]) + rule.intercept
    assert rule(trials) == pytest.approx(expected)


def test_fit_logistic_lowers_cllr_with_quality_and_falls_back_without_it(
    duration_scores, duration_rule
):
    baseline_rule = wb.fusion.fit_logistic(duration_scores, qualities=[])

    baseline_cllr = duration_scores.with_system("fused", baseline_rule).det("fused").cllr
    quality_cllr = duration_scores.with_system("fused", duration_rule).det("fused").cllr
    assert quality_cllr < 0.9 * baseline_cllr
    np.testing.assert_array_equal(
        duration_rule.rule(duration_scores.without("duration")), baseline_rule.rule(duration_scores)
    )


def test_deployed_logistic_rule_reads_and_requires_quality(
    duration_scores, duration_rule, tmp_path
):
    deployed = wb.fusion.deploy(replace(duration_scores, qualities=("duration",)))
    wb.save(deployed, tmp_path / "rule.npz")
    rule = wb.load(tmp_path / "rule.npz")
    duration_scores.table[["face", "voice", "duration"]].to_csv(tmp_path / "new.csv", index=False)

    fused = rule.apply(tmp_path / "new.csv")["fused"]

    np.testing.assert_allclose(fused, duration_rule.rule(duration_scores))
    with pytest.raises(wb.WorkbenchError, match="needs the quality columns duration"):
        rule.apply(duration_scores.table[["face", "voice"]])


def test_fit_logistic_reaches_optimal_eer_against_impostors_and_attacks(attack_scores):
    llrs = -np.logaddexp(-5 * (attack_scores["asv"] - 2.5), -5 * (attack_scores["cm"] - 2.5))
    genuine = attack_scores.genuine
    optimal_eer = wb.metrics.eer(genuine=llrs[genuine], impostor=llrs[~genuine])

    table = wb.fusion.compare(attack_scores, ["logistic", "fixed"]).table

    sasv_eers = table.set_index("system")["sasv_eer"]
    assert sasv_eers["logistic"] == pytest.approx(optimal_eer, abs=0.002)
    assert sasv_eers["fixed"] > 2 * optimal_eer


def test_deploy_limits_acceptance_of_both_impostors_and_attacks(attack_scores):
    rule = wb.fusion.deploy(attack_scores, fa=0.01)

    is_accepted = rule(attack_scores) >= rule.threshold
    is_impostor = ~attack_scores.genuine & ~attack_scores.attack
    assert max(is_accepted[is_impostor].mean(), is_accepted[attack_scores.attack].mean()) == 0.01


@pytest.mark.real
def test_fit_logistic_rejects_impostors_and_attacks_on_asvspoof5(shared):
    labels = {1: "genuine", 2: "impostor", 0: "attack"}
    scores = wb.read_scores(shared / "scores/asvspoof5/dev_scores_label.csv", labels=labels)

    sasv_eers = 100 * wb.fusion.compare(scores, ["logistic"]).table["sasv_eer"]

    np.testing.assert_allclose(sasv_eers[:2], [17.371, 15.992], atol=0.01)
    assert sasv_eers[2] < 1.1
