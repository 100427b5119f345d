"""Each rule against its equations or a reference, and the properties common to all rules."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.svm import SVC

import workbench as wb
from workbench import fusion
from workbench.fusion.folds import mark_as_dev
from workbench.fusion.rules import gradient
from workbench.fusion.rules.piecewise import fit_monotonic_logistic

RULES_WITHOUT_DEGRADED_TRAINING = sorted(set(fusion.RULES) - {"noise-resistant", "two-sided"})


@pytest.fixture(scope="module")
def dev(make_scores):
    return mark_as_dev(make_scores())


@pytest.fixture(scope="module")
def normalised_scores(dev):
    """The (systems, trials) scores of `dev` after Eqs. 21 and 22."""
    raw_scores = dev.table[list(dev.systems)].to_numpy()
    mean = raw_scores[dev.genuine].mean(0)
    std = raw_scores[dev.genuine].std(0)
    return expit((raw_scores - (mean - 2 * std)) / (2 * std)).T


def add_quality(scores, values):
    return replace(scores, table=scores.table.assign(q=values), qualities=("q",))


@pytest.mark.parametrize(
    ("rule_name", "combine_scores"),
    [
        ("sum", lambda scores: scores.mean(0)),
        ("product", lambda scores: np.sqrt(scores.prod(0))),
        ("min", lambda scores: scores.min(0)),
        ("max", lambda scores: scores.max(0)),
    ],
)
def test_unweighted_rule_matches_definition(dev, normalised_scores, rule_name, combine_scores):
    rule = fusion.RULES[rule_name](dev)

    assert rule(dev) == pytest.approx(combine_scores(normalised_scores))


def test_fit_fixed_minimises_eer_of_eq_23(dev, normalised_scores):
    face, voice = normalised_scores
    grid_eers = [
        dev.with_system("fused", weight * face + (1 - weight) * voice).eer("fused")
        for weight in np.arange(101) / 100
    ]

    rule = fusion.fit_fixed(dev)

    assert rule(dev) == pytest.approx(rule.weights @ normalised_scores)
    assert dev.with_system("fused", rule).eer("fused") == pytest.approx(min(grid_eers))


def test_fit_fixed_fuses_system_with_constant_genuine_scores(make_scores):
    scores = make_scores()
    scores = scores.with_system("face", np.where(scores.genuine, 1, np.minimum(scores["face"], 1)))

    fused = scores.with_system("fused", fusion.fit_fixed(scores))

    assert fused.eer("fused") < min(map(scores.eer, scores.systems))


def test_fit_adaptive_follows_eqs_25_to_27_and_downweights_noisy_system(make_scores):
    scores = make_scores(30, gaps={"speech": 4, "face": 2})
    noisy_table = scores.table.assign(speech=np.random.default_rng(1).normal(2, 3, len(scores)))
    table = pd.concat([scores.table.assign(snr_db=30), noisy_table.assign(snr_db=0)])
    dev = mark_as_dev(add_quality(replace(scores, table=table), table["snr_db"] - 40.0))

    rule = fusion.fit_adaptive(dev)

    speech, face = fusion.normalised(dev, rule.normalisers)
    speech_weights = rule.weights[0] / (1 + np.exp(-rule.a * (dev["q"] - rule.b)))
    assert rule(dev) == pytest.approx(speech_weights * speech + (1 - speech_weights) * face)
    assert speech_weights[0] > 0.9 * rule.weights[0]
    assert speech_weights[-1] < 0.2 * speech_weights[0]


@pytest.mark.parametrize(
    ("qualities", "system", "expected"),
    [
        (["snr"], None, ("voice", "snr")),
        (["voice_quality"], None, ("voice", "voice_quality")),
        (["Q_Face", "snr"], None, ("face", "Q_Face")),
        (["face_q", "voice_q"], "voice", ("voice", "voice_q")),
    ],
)
def test_fit_adaptive_pairs_quality_with_system_by_name(dev, qualities, system, expected):
    table = dev.table.assign(**dict.fromkeys(qualities, np.arange(len(dev)) % 7.0))

    rule = fusion.fit_adaptive(replace(dev, table=table, qualities=tuple(qualities)), system=system)

    assert (rule.system, rule.quality) == expected


def test_fit_wark_follows_eqs_28_to_30(dev, normalised_scores):
    genuine = normalised_scores[:, dev.genuine]
    impostor = normalised_scores[:, ~dev.genuine]
    zeta = np.sqrt(genuine.var(1) / genuine.shape[1] + impostor.var(1) / impostor.shape[1])
    genuine_distance = (normalised_scores.T - genuine.mean(1)) ** 2 / genuine.var(1)
    impostor_distance = (normalised_scores.T - impostor.mean(1)) ** 2 / impostor.var(1)
    kappa = np.abs(genuine_distance - impostor_distance) / genuine.mean(1)
    phi = (zeta[::-1] / zeta.sum() * kappa / kappa.sum(1, keepdims=True)).T

    fused = fusion.fit_wark(dev)(dev)

    assert fused == pytest.approx((phi * normalised_scores).sum(0) / phi.sum(0))


def test_fit_svm_matches_scikit_learn(dev, normalised_scores):
    points = 2 * normalised_scores.T - 1
    svm = SVC(kernel="poly", degree=2, gamma=1, coef0=1, class_weight="balanced")
    expected = svm.fit(points, dev.genuine).decision_function(points)

    assert fusion.fit_svm(dev)(dev) == pytest.approx(expected, abs=0.02)


def test_fit_monotonic_logistic_zeroes_only_constrained_negative_weights():
    genuine, impostor = np.random.default_rng(0).normal(size=(2, 3, 4000))

    model = fit_monotonic_logistic(genuine + np.c_[[1, -1, -1]], impostor, monotonic_count=2)

    assert model.weights == pytest.approx([1, 0, -1], abs=0.1)


@pytest.mark.parametrize("rule_name", ["logistic", "gmm"])
def test_llr_rule_is_calibrated_with_and_without_second_system(make_scores, rule_name):
    test = make_scores(seed=1)
    face_only = test.with_system("voice", np.full(len(test), np.nan))
    face_llrs = 2.5 * (test["face"] - 1.25)
    voice_llrs = 2 * (test["voice"] - 1)

    rule = fusion.RULES[rule_name](mark_as_dev(make_scores(6, 400)))

    for trials, expected in [(test, face_llrs + voice_llrs), (face_only, face_llrs)]:
        assert np.abs(rule(trials) - expected)[np.abs(expected) < 3].mean() < 0.25


@pytest.mark.parametrize("rule_name", ["fixed", "gradient", "logistic"])
def test_rule_approaches_optimal_eer_with_six_systems(make_scores, rule_name):
    separations = dict(zip("abcdef", [2, 1.5, 1, 0.3, 0.2, 0.1], strict=True))
    optimal_eer = norm.cdf(-np.linalg.norm([*separations.values()]) / 2)
    test = make_scores(3, 1500, gaps=separations, seed=1)

    rule = fusion.RULES[rule_name](mark_as_dev(make_scores(5, 200, gaps=separations)))

    assert test.with_system("fused", rule).eer("fused") == pytest.approx(optimal_eer, abs=0.012)


@pytest.mark.parametrize("rule_name", RULES_WITHOUT_DEGRADED_TRAINING)
@pytest.mark.filterwarnings(
    "error", "ignore::workbench.fusion.rules.logistic.UnusedQualitiesWarning"
)
def test_rule_handles_missing_infinite_and_rescaled_scores(make_scores, rule_name):
    rng = np.random.default_rng(0)
    scores = make_scores(gaps={"a": 3, "b": 3, "c": 3})
    scores = add_quality(scores, rng.random(len(scores)))
    scores = scores.with_system("a", 1e6 + 1e3 * scores["a"])
    for system in scores.systems:
        values = np.where(rng.random(len(scores)) < 0.25, np.nan, scores[system])
        values[:2] = np.inf, -np.inf
        scores = scores.with_system(system, values)

    fused = scores.with_system("fused", fusion.fuse(scores, fusion.RULES[rule_name]))

    is_unscored = scores.table[list(scores.systems)].isna().all(axis=1)
    assert np.array_equal(np.isnan(fused["fused"]), is_unscored)
    assert fused.eer("fused") < 0.09


@pytest.mark.parametrize("rule_name", fusion.RULES)
@pytest.mark.parametrize(
    ("separations", "dropped_columns", "is_cross_validated"),
    [
        pytest.param([2, 3], [], True, id="2-systems"),
        pytest.param([2, 3, 1], ["claimed", "person", "probe"], True, id="3-systems-without-ids"),
        pytest.param([2, 3, 1, 2.5, 1.5], [], False, id="5-systems"),
    ],
)
@pytest.mark.filterwarnings("ignore::workbench.fusion.rules.logistic.UnusedQualitiesWarning")
def test_rule_is_invariant_to_table_order_and_scale(
    make_scores, monkeypatch, rule_name, separations, dropped_columns, is_cross_validated
):
    monkeypatch.setattr(gradient, "_MAX_TRIALS_PER_CLASS", 100)  # forces subsampling
    scores = make_scores(10, 6, gaps=dict(zip("abcde", separations, strict=False)))
    scores = scores if is_cross_validated else mark_as_dev(scores)
    snr, blur = np.random.default_rng(1).normal(size=(2, len(scores)))
    table = scores.table.assign(snr=snr, blur=blur).drop(columns=dropped_columns)
    scores = replace(scores, table=table, qualities=("snr", "blur"))
    order = np.random.default_rng(0).permutation(len(table))
    rescaled_table = table.assign(a=table["a"] * 1e200, b=table["b"] * 1e-200, snr=snr * 1e200)
    shuffled_table = rescaled_table.iloc[order, ::-1].reset_index(drop=True)
    shuffled = wb.Scores(shuffled_table, scores.systems[::-1], scores.qualities[::-1])
    fit = fusion.RULES[rule_name]

    expected = fit(scores)(scores)[order]
    actual = fit(shuffled)(shuffled)

    assert actual == pytest.approx(expected, abs=0.01 if rule_name == "svm" else 1e-4)
