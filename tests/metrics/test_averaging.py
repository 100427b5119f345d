import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

import workbench as wb
from workbench import metrics

SCORE_LISTS = st.lists(st.integers(0, 12), min_size=1, max_size=25)
SPLITS = st.lists(st.tuples(SCORE_LISTS, SCORE_LISTS), min_size=2, max_size=4)


def average_splits(splits):
    return metrics.average_curves(
        metrics.det_curve(genuine=genuine, impostor=impostor) for genuine, impostor in splits
    )


def intersect_roc(genuine, impostor, ratio):
    """Return the (FA, FR) at which scikit-learn's ROC has FR = ratio x FA."""
    labels = np.repeat([1, 0], [len(genuine), len(impostor)])
    fa, accepted, _ = roc_curve(labels, [*genuine, *impostor], drop_intermediate=False)

    def interpolate(position):
        return [np.interp(position, np.arange(len(fa)), rate) for rate in (fa, 1 - accepted)]

    position = brentq(lambda p: np.dot(interpolate(p), [-ratio, 1]), 0, len(fa) - 1, xtol=1e-13)
    return interpolate(position)


@given(SPLITS)
def test_averaged_curve_is_mean_of_reference_curves_on_each_ray(splits):
    curve = average_splits(splits)
    fa, fr = curve.corners

    assert (np.diff(fa) <= 0).all()
    assert (np.diff(fr) >= 0).all()
    for ratio in 1 / 8, 1, 4:
        expected = np.mean([intersect_roc(*split, ratio) for split in splits], axis=0)
        actual = [np.interp(0, fr - ratio * fa, rate) for rate in (fa, fr)]
        assert actual == pytest.approx(expected, abs=1e-9)
    assert curve.eer == pytest.approx(np.interp(0, fr - fa, fr), abs=1e-9)


@given(SPLITS)
def test_averaged_hull_crosses_diagonal_at_rocch_eer(splits):
    curve = average_splits(splits)
    fa, fr = curve.hull
    assert np.interp(0, fr - fa, fr) == pytest.approx(curve.rocch_eer, abs=1e-9)


@pytest.mark.parametrize("fa", [0, 0.01, 0.05, 0.333, 1])
def test_score_offset_between_splits_does_not_change_fr_at_fa(fa):
    rng = np.random.default_rng(0)
    genuine = rng.normal(2, size=50)
    impostor = rng.normal(size=200)
    curve = average_splits([(genuine, impostor), (genuine + 5, impostor + 5)])
    expected = metrics.det_curve(genuine=genuine, impostor=impostor).fr_at(fa=fa)
    assert curve.fr_at(fa=fa) == pytest.approx(expected)


def test_thresholds_apply_to_pooled_trials():
    curve = average_splits([([2, 4], [0, 3]), ([12, np.nan], [10, 11])])
    assert (curve.n_genuine, curve.n_impostor, curve.n_missing) == (3, 4, 1)
    assert curve.rates(3.5) == pytest.approx((2 / 4, 1 / 3))
    assert curve.threshold_at(fa=0) == 11.5


def test_summary_agrees_with_curve():
    scores = wb.load_scores().clean
    curve = scores.det("speech")
    row = scores.summary("speech").iloc[0]
    assert scores.eer("speech") == curve.eer
    assert row["eer"] == curve.eer
    assert row["fr_at_fa"] == curve.fr_at(fa=0.01)
    assert row["min_dcf"] == curve.min_dcf()
    assert row["cllr"] == curve.cllr


def test_split_without_genuine_scores_is_excluded(make_scores):
    scores = make_scores()
    split = np.arange(len(scores)) // 20 % 2
    voice = np.where(scores.genuine & (split == 1), np.nan, scores["voice"])
    scores = wb.Scores(scores.table.assign(split=split, voice=voice), scores.systems)
    expected = scores.where(split=0)
    assert scores.det("voice").eer == expected.eer("voice")
    assert scores.eer_interval("voice") == pytest.approx(expected.eer_interval("voice"), abs=0.01)


def test_attack_eers_average_splits(make_scores):
    table = make_scores().table.assign(split=0)
    table["attack"] = ~table["genuine"] & (table.index % 3 == 0)
    shifted = table.assign(split=1, voice=table["voice"] + 5)
    columns = ["attack_eer", "sasv_eer"]
    one_split, two_splits = (
        wb.Scores(trials, ("voice",)).summary()[columns].to_numpy()
        for trials in (table, pd.concat([table, shifted], ignore_index=True))
    )
    assert two_splits == pytest.approx(one_split)
