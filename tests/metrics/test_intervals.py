import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm

from scripts.interval_coverage import DESIGNS, Design, measure_coverage
from workbench import metrics
from workbench.metrics.bootstrap import draw_subject_counts
from workbench.metrics.intervals import count_effective_subjects
from workbench.metrics.thresholds import estimate_threshold_interval
from workbench.scores.evaluation.curves import compute_det_band


@given(st.integers(0, 999), st.sampled_from([3, 12, 200]), st.sampled_from([0, 1, 6]))
def test_resample_eer_equals_eer_of_repeated_trials(seed, n_people, digits):
    rng = np.random.default_rng(seed)
    claimed = rng.integers(n_people, size=150)
    person = rng.integers(-1, n_people, size=150)
    genuine = np.arange(150) < 30
    scores = (rng.normal(size=150) + seed % 5 * genuine).round(digits)
    scores[::17] = np.nan
    labels = {"genuine": genuine, "claimed": claimed, "person": person, "n_people": n_people}
    eers = metrics.resample_eer(scores, **labels, n_resamples=12)
    for eer, multiplicities in zip(
        eers, draw_subject_counts(n_people, 12, 0).T.astype(int), strict=True
    ):
        repeats = (
            multiplicities[claimed]
            * np.where(genuine, 1, multiplicities[person])
            * ~np.isnan(scores)
        )
        genuine_scores = np.repeat(scores[genuine], repeats[genuine])
        impostor_scores = np.repeat(scores[~genuine], repeats[~genuine])
        expected = np.nan
        if genuine_scores.size and impostor_scores.size:
            expected = metrics.eer(genuine=genuine_scores, impostor=impostor_scores)
        assert eer == pytest.approx(expected, nan_ok=True)


@pytest.mark.integration
def test_intervals_cover_in_unbalanced_design():
    """A quick version of docs/results/intervals.md: 40 runs resolve only gross failures."""
    coverage = measure_coverage(Design((24, 24, *[2] * 10), 3.0), run_count=40, seed=0)
    assert coverage.min() >= 0.85, coverage
    assert coverage.mean() >= 0.95, coverage


@pytest.mark.real
@pytest.mark.parametrize("design", ["12 x 4", "20 x 1 to 40"])
def test_intervals_cover_at_least_92_percent(design):
    coverage = measure_coverage(DESIGNS[design], run_count=500, seed=0)
    assert coverage.min() >= 0.92, coverage


def test_effective_subject_count_follows_kish():
    assert count_effective_subjects(np.repeat([0, 1, 5, -1], 7)) == 3
    assert count_effective_subjects(np.repeat([0, 1, 2], [8, 1, 1])) == pytest.approx(100 / 66)


def test_proportion_of_independent_trials_gives_clopper_pearson_interval():
    rate = metrics.Resampled(0.25, np.full(10, 0.25), 8, 10**7, is_proportion=True)
    assert rate.interval == pytest.approx(binomtest(2, 8).proportion_ci(), abs=1e-5)


def test_group_with_equal_error_counts_is_no_narrower_than_binomial(make_scores):
    scores = make_scores(12, 4)
    is_first_probe = np.arange(len(scores)) // 12 % 4 == 0
    scores = scores.with_system("voice", np.where(scores.genuine & ~is_first_probe, 1, -1))
    row = scores.summary("voice", threshold=0.0).iloc[0]
    low, high = binomtest(12, 48).proportion_ci()
    assert row["false_rejection_low"] < low
    assert row["false_rejection_high"] > high


def test_difference_of_error_free_systems_spans_one_trial(make_scores):
    difference = make_scores(gaps={"a": 50, "b": 50}).difference("a", "b")
    assert (difference.low, difference.high) == pytest.approx((-1 / 60, 1 / 60))


def test_compare_to_best_corrects_only_for_close_baselines():
    rng = np.random.default_rng(0)
    fused, best, close, poor = (
        metrics.Resampled(value, rng.normal(value, 0.01, 1000), 10**4, 10**4)
        for value in (0.08, 0.05, 0.055, 0.3)
    )
    uncorrected = fused.compare(best)
    corrected = fused.compare_to_best([close, best, poor])
    assert fused.compare_to_best([poor, best]) == uncorrected
    assert corrected.high == uncorrected.high
    widening = (corrected.value - corrected.low) / (uncorrected.value - uncorrected.low)
    assert widening == pytest.approx(norm.isf(0.0125) / norm.isf(0.025), rel=1e-3)


def test_threshold_interval_matches_order_statistics():
    scores = np.linspace(0, 1, 5000)
    interval = estimate_threshold_interval(scores, np.full(5000, -1), 0.1)
    expected = 1 - np.array(binomtest(500, 5000).proportion_ci())[::-1]
    assert interval == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("rate", [0, 0.001])
def test_threshold_interval_extrapolates_past_too_few_scores(rate):
    scores = np.random.default_rng(0).normal(size=100)
    low, high = estimate_threshold_interval(scores, np.arange(100), rate)
    assert low <= scores.max() < high < np.inf


def test_rate_interval_of_independent_trials_is_wilson_interval():
    resamples = np.random.default_rng(0).binomial(200, 0.05, 100_000) / 200
    expected = binomtest(10, 200).proportion_ci(method="wilson")
    assert metrics.rate_interval(resamples, n_people=10**6) == pytest.approx(expected, abs=5e-4)


def test_eer_interval_without_errors_has_positive_upper_bound(make_scores):
    scores = make_scores(gaps={"perfect": 50})
    assert scores.eer_interval("perfect") == pytest.approx((0, 1 - 0.05 ** (1 / 60)))


def test_difference_detects_gain_despite_overlapping_intervals(make_scores):
    scores = make_scores(40, 5)
    scores = scores.with_system("better", scores["voice"] + 0.2 * scores.genuine)
    assert scores.eer_interval("better")[1] > scores.eer_interval("voice")[0]
    assert scores.difference("better", "voice").verdict == "lower"
    assert scores.difference("voice", "better").verdict == "higher"
    assert scores.difference("voice", "voice").p_value == 1


def test_det_band_crosses_diagonal_at_eer_interval(make_scores):
    scores = make_scores(40, 5)
    bounds = [np.interp(0, np.log(fr / fa), fr) for fa, fr in compute_det_band(scores, "voice")]
    assert bounds == pytest.approx(scores.eer_interval("voice"), abs=0.004)
