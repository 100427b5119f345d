import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss, roc_curve, top_k_accuracy_score

import workbench as wb
from workbench.metrics import Cost, cmc, det_curve

TIED_SCORES = st.lists(st.integers(-4, 4), min_size=1, max_size=30)


def compute_reference_roc(genuine, impostor):
    labels = np.repeat([1, 0], [len(genuine), len(impostor)])
    fa, true_acceptance, _ = roc_curve(labels, genuine + impostor, drop_intermediate=False)
    return labels, fa, 1 - true_acceptance


@given(TIED_SCORES, TIED_SCORES)
def test_rates_agree_with_scikit_learn(genuine, impostor):
    curve = det_curve(genuine=genuine, impostor=impostor)
    _, fa, fr = compute_reference_roc(genuine, impostor)
    assert curve.eer == pytest.approx(np.interp(0, fa - fr, fa))
    gap = abs(np.subtract(*curve.rates(curve.eer_threshold)))
    assert gap == pytest.approx(np.abs(fa - fr).min())
    for limit in (0, 0.1, 0.5, 1):
        assert curve.fr_at(fa=limit) == pytest.approx(fr[fa <= limit].min())
    assert curve.min_dcf(Cost(0.2, 10, 1)) == pytest.approx((2 * fr + 0.8 * fa).min() / 0.8)


@given(TIED_SCORES, TIED_SCORES)
def test_hull_agrees_with_isotonic_regression_and_minimax(genuine, impostor):
    curve = det_curve(genuine=genuine, impostor=impostor)
    labels, fa, fr = compute_reference_roc(genuine, impostor)
    weights = np.where(labels, 1 / len(genuine), 1 / len(impostor))
    posterior = IsotonicRegression().fit_transform(
        genuine + impostor, labels, sample_weight=weights
    )
    bits = log_loss(labels, posterior.clip(0, 1), sample_weight=weights) / np.log(2)
    assert curve.min_cllr == pytest.approx(bits, abs=1e-9)
    prior = np.linspace(0, 1, 5001)[:, None]
    assert curve.rocch_eer == pytest.approx((prior * fr + (1 - prior) * fa).min(1).max(), abs=2e-4)


def test_gaussian_likelihood_ratios_match_closed_forms():
    z = norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    curve = det_curve(genuine=3 * z + 4.5, impostor=3 * z - 4.5)
    assert curve.eer == pytest.approx(norm.cdf(-1.5), abs=1e-4)
    assert curve.cllr == pytest.approx(curve.min_cllr, abs=1e-3)
    expected = norm.cdf(np.log(99), 4.5, 3) + 99 * norm.sf(np.log(99), -4.5, 3)
    assert curve.actual_dcf() == pytest.approx(expected, abs=5e-3)


def test_tied_scores_give_chance_performance():
    curve = det_curve(genuine=[0] * 3, impostor=[0] * 7)
    assert (curve.eer, curve.rocch_eer, curve.min_dcf()) == (0.5, 0.5, 1)
    assert (curve.cllr, curve.min_cllr) == pytest.approx((1, 1))


@pytest.mark.parametrize("pair", [(np.inf, -np.inf), (1, -np.inf), (np.nextafter(1, 2), 1)])
def test_eer_threshold_separates_extreme_scores(pair):
    curve = det_curve(genuine=[pair[0], np.nan], impostor=[pair[1]])
    assert (curve.eer, *curve.rates(curve.eer_threshold), curve.n_missing) == (0, 0, 0, 1)


def test_det_curve_raises_without_valid_genuine_scores():
    with pytest.raises(wb.WorkbenchError, match="no genuine"):
        det_curve(genuine=[np.nan], impostor=[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"p_target": 1}, r"prior p_target must be in \(0, 1\), got 1"),
        ({"c_miss": 0}, "c_miss must be positive and finite, got 0"),
        ({"c_fa": np.inf}, "c_fa must be positive and finite, got inf"),
    ],
)
def test_cost_raises_for_out_of_range_parameter(arguments, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        Cost(**arguments)


def test_cmc_agrees_with_top_k_accuracy_and_splits_ties():
    matrix = np.random.default_rng(0).normal(size=(60, 6))
    truth = np.arange(60) % 6
    probe = np.repeat(np.arange(60), 6)
    genuine = (truth[:, None] == np.arange(6)).ravel()
    expected = [top_k_accuracy_score(truth, matrix, k=k) for k in range(1, 6)]
    assert cmc(matrix.ravel(), genuine=genuine, probe=probe) == pytest.approx([*expected, 1])
    assert cmc(np.ones(360), genuine=genuine, probe=probe) == pytest.approx(np.arange(1, 7) / 6)


def test_summary_matches_official_scorer_values(shared):
    for name, expected in json.loads((shared / "scores/expected.json").read_text()).items():
        summary = wb.read_scores(shared / "scores" / name).summary().iloc[0]
        assert summary[list(expected)].to_dict() == pytest.approx(expected, abs=6e-6), name


def test_metrics_match_bob_reference_values(shared):
    directory = shared / "scores/bob-measure"
    expected = json.loads((directory / "expected.json").read_text())
    separable, overlapping = (
        wb.read_scores(
            genuine=directory / f"{name}-positives.txt",
            impostor=directory / f"{name}-negatives.txt",
        ).det("score")
        for name in ("linsep", "nonsep")
    )
    assert [separable.eer_threshold, separable.rocch_eer] == pytest.approx(
        [*expected["linsep"].values()]
    )
    for name in ("rocch_eer", "cllr"):
        assert getattr(overlapping, name) == pytest.approx(expected["nonsep"][name], abs=1e-5)
    # Bob's min Cllr ranks a genuine trial above the impostors that it ties with; no threshold can.
    untied = det_curve(genuine=overlapping.genuine + 1e-9, impostor=overlapping.impostor)
    assert untied.min_cllr == pytest.approx(expected["nonsep"]["min_cllr"], abs=1e-5)
    # Bob's reference calls FA "pmiss": at the lowest genuine score, FA is 68%.
    assert np.mean(overlapping.impostor >= overlapping.genuine[0]) == 0.68
    assert overlapping.hull[0] == pytest.approx(expected["nonsep"]["rocch_pmiss"])
    assert overlapping.hull[1] == pytest.approx(expected["nonsep"]["rocch_pfa"])
    scores = wb.read_scores(directory / "test-1.txt", dev=directory / "dev-1.txt")
    assert scores.hter("test-1") == pytest.approx((27 / 479 + 29 / 473) / 2)
