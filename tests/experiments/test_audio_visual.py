"""Linear fusion, identification and conservative detection, on simulated scores."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.experiments import audio_visual
from workbench.fusion.rules.linear import _pair_probes, is_in_set_trial


def simulate_scores(
    client_count=6, *, unenrolled_count=0, take_count=4, seed=0, separations=(1.0, 3.0)
):
    """Return Gaussian speech and face scores. The speech scores are scaled by 100."""
    subjects = range(client_count + unenrolled_count)
    rows = product(["dev", "test"], subjects, range(take_count), range(client_count))
    table = pd.DataFrame(rows, columns=["group", "person", "take", "claimed"])
    probe_fields = zip(table["group"], table["person"], table["take"], strict=True)
    table["probe"] = [f"{group}/{person}/{take}" for group, person, take in probe_fields]
    table["genuine"] = table["person"] == table["claimed"]
    noise = np.random.default_rng(seed).normal(size=(2, len(table)))
    table["speech"] = 100 * (separations[0] * table["genuine"] + noise[0])
    table["face"] = separations[1] * table["genuine"] + noise[1]
    return wb.Scores(table, ("speech", "face"))


@pytest.fixture(scope="module")
def scores():
    return simulate_scores()


def test_fit_linear_finds_optimal_weight_regardless_of_scale():
    rule = wb.fusion.fit_linear(simulate_scores(20, take_count=12, separations=(1.0, 2.0)))

    assert rule.weights[0] == pytest.approx(1 / 3, abs=0.1)


def test_fit_linear_ignores_unenrolled_impostors_and_test_trials():
    scores = simulate_scores(unenrolled_count=3)
    is_ignored = (scores["person"] >= 6) | (scores["group"] == "test")
    modified = scores.with_system("face", np.where(is_ignored, 50, scores["face"]))

    np.testing.assert_array_equal(is_in_set_trial(scores), scores["person"] < 6)
    assert wb.fusion.fit_linear(modified) == wb.fusion.fit_linear(scores)


def test_linear_fusion_pairs_all_trials_with_same_subject_and_claim():
    dev = simulate_scores(3, take_count=3).dev
    rows = np.arange(len(dev))
    identities = list(zip(dev["person"], dev["claimed"], strict=True))
    expected_pairs = [(i, j) for i in rows for j in rows if identities[i] == identities[j]]

    pairs, genuine = _pair_probes(dev, np.stack([rows, rows]))

    assert sorted(map(tuple, pairs.T)) == expected_pairs
    np.testing.assert_array_equal(genuine, dev.genuine[pairs[0]])


@given(seed=st.integers(0, 1000), client_count=st.integers(2, 5))
def test_identification_error_equals_fraction_of_incorrect_top_scores(seed, client_count):
    scores = simulate_scores(client_count, unenrolled_count=1, take_count=2, seed=seed)
    table = scores.test.table
    table = table[table["person"] < client_count]
    top_trials = table.loc[table.groupby("probe")["speech"].idxmax()]

    rate = wb.identification_error(scores, "speech")

    assert rate["error"] == pytest.approx(1 - top_trials["genuine"].mean())
    assert rate["error_low"] <= rate["error"] <= rate["error_high"]
    assert rate["error_high"] > 0


@pytest.mark.parametrize(("score", "expected_error"), [(0.0, 5 / 6), (np.nan, 1)])
def test_identification_error_counts_ties_as_chance_and_nan_as_error(scores, score, expected_error):
    constant = scores.with_system("constant", np.full(len(scores), score))

    assert wb.identification_error(constant, "constant")["error"] == pytest.approx(expected_error)


def test_identification_error_rejects_verification_trials():
    scores = simulate_scores(unenrolled_count=2)
    verification_trials = scores.rows(scores.genuine | ~is_in_set_trial(scores))

    with pytest.raises(wb.WorkbenchError, match="closed-set"):
        wb.identification_error(verification_trials, "face")


@pytest.mark.parametrize(("weight_index", "system"), [(0, "face"), (-1, "speech")])
def test_sweep_weights_matches_single_system_at_endpoint(scores, weight_index, system):
    errors = audio_visual.sweep_weights(scores).probe_errors[weight_index]

    assert errors.mean() == wb.identification_error(scores, system)["error"]


def test_sweep_weights_selects_on_development_probes(scores):
    modified = scores.with_system("face", np.where(scores["group"] == "test", 0, scores["face"]))

    assert (
        audio_visual.sweep_weights(modified).selected_weights
        == audio_visual.sweep_weights(scores).selected_weights
    )


def test_conservative_drops_all_trials_of_rejected_probes(scores):
    scores = scores.with_system("face_confidence", scores["take"] - 0.5)

    accepted, rejected_fraction = audio_visual.conservative(scores)

    assert rejected_fraction == 0.25
    assert set(accepted["take"]) == {1, 2, 3}
