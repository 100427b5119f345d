import numpy as np
import pytest

import workbench as wb
from tests.metrics import brute_force
from workbench.metrics.bootstrap import draw_subject_counts, resample_sum
from workbench.metrics.challenges import assign_lfw_folds
from workbench.metrics.intervals import IntervalTerm, compute_sum_interval
from workbench.metrics.weighted import weight_trials

SEEDS = range(4)


@pytest.mark.parametrize("seed", SEEDS)
def test_min_a_dcf_matches_brute_force(seed):
    scores, genuine, attack, _ = brute_force.simulate_trials(seed)

    expected = brute_force.compute_min_a_dcf(scores, genuine, attack)
    assert wb.metrics.min_a_dcf(genuine, scores, attack=attack) == pytest.approx(expected)


@pytest.mark.parametrize("asv_rates", [(0.02, 0.03, 0.4), (0.3, 0.6, 1.0)])
@pytest.mark.parametrize("seed", SEEDS)
def test_min_t_dcf_matches_cascade(seed, asv_rates):
    scores, bona_fide, _, _ = brute_force.simulate_trials(seed)

    expected = brute_force.compute_min_t_dcf(scores, ~bona_fide, asv_rates)
    assert wb.metrics.min_t_dcf(bona_fide, scores, asv_rates=asv_rates) == pytest.approx(expected)


@pytest.mark.parametrize("minimum", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_primary_cost_matches_brute_force(seed, minimum):
    scores, genuine, _, partitions = brute_force.simulate_trials(seed)

    cost = wb.metrics.primary_cost(genuine, scores, partitions=partitions, minimum=minimum)

    expected = brute_force.compute_primary_cost(scores, genuine, partitions, minimum=minimum)
    assert cost == pytest.approx(expected)


def test_minimum_cost_can_reject_an_infinite_impostor_score():
    assert wb.metrics.primary_cost([1, 0], [1.0, np.inf], minimum=True) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_fold_accuracies_match_brute_force(seed):
    scores, genuine, _, _ = brute_force.simulate_trials(seed)

    expected = brute_force.compute_fold_accuracies(scores, genuine, np.arange(300) // 30)
    assert wb.metrics.fold_accuracies(genuine, scores) == pytest.approx(expected)


def test_assign_lfw_folds_tolerates_excluded_trial():
    genuine = np.tile(np.repeat([True, False], 15), 10)

    assert assign_lfw_folds(genuine[1:]).tolist() == (np.arange(1, 300) // 30).tolist()


def test_assign_lfw_folds_accepts_alternating_labels():
    assert assign_lfw_folds(np.tile([True, False], 20)).tolist() == (np.arange(40) // 4).tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_weighted_eer_matches_eer_of_replicated_trials(seed):
    scores = np.random.default_rng(seed).normal(np.tile([0, 1], 40)).round(1)
    genuine = np.tile([False, True], 40)
    strata = (np.arange(80) >= 60).astype(int)

    eer, _ = weight_trials(scores, genuine, strata).find_eer()

    repeats = 1 + 2 * strata
    assert eer == pytest.approx(wb.metrics.eer(genuine.repeat(repeats), scores.repeat(repeats)))


@pytest.mark.parametrize(
    ("subject_count", "has_impostors"), [(5, True), (400, True), (5, False)], ids=str
)
def test_resample_sum_weights_trials_by_both_subjects(subject_count, has_impostors):
    rng = np.random.default_rng(0)
    values = rng.random(300)
    claimed, impostor = rng.integers(subject_count, size=(2, 300))
    impostor = impostor if has_impostors else np.full(300, -1)

    counts = draw_subject_counts(subject_count, 1000, 0)
    expected = values @ (counts[claimed] * counts[impostor])
    assert resample_sum(values, claimed, impostor, subject_count) == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(
    ("second_resamples", "expected"),
    [([1, 1, -1, -1], (5, 23)), ([1, -1, 1, -1], (3, 27)), ([0, 0, 0, 0], (5, 23))],
    ids=["independent", "correlated", "constant"],
)
def test_sum_interval_combines_distances_by_correlation(second_resamples, expected):
    terms = [
        IntervalTerm(3, 5, np.array([1, -1, 1, -1])),
        IntervalTerm(4, 12, np.array(second_resamples)),
    ]

    assert compute_sum_interval(10, terms) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("min_a_dcf", {"attack": [0, 0, 0, 0]}, "got 0 attacks"),
        ("min_a_dcf", {"attack": [0, 1]}, "attack must have shape"),
        ("min_t_dcf", {"asv_rates": (0.1, 0.1, 40)}, r"asv_rates must be in \[0, 1\]"),
        ("min_t_dcf", {"asv_rates": (0.1, 0.1, 0)}, "accepts some attacks"),
        ("primary_cost", {"partitions": ["a"]}, "partitions must have shape"),
        ("primary_cost", {"priors": [2]}, "p_target must be in"),
        ("fold_accuracies", {}, "ten consecutive folds"),
        ("fold_accuracies", {"folds": [0, 0, 1, 1]}, "at least 2 folds"),
    ],
)
def test_official_metric_rejects_invalid_argument(function, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        getattr(wb.metrics, function)([1, 1, 0, 0], [4.0, 3.0, 2.0, 1.0], **options)


def test_primary_cost_rejects_single_class():
    with pytest.raises(wb.WorkbenchError, match="both classes"):
        wb.metrics.primary_cost([1, 0], [1.0, np.nan])
