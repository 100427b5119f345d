"""Channels, seeds and enrolment sizes as condition axes: in `run`, score files and plots."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import workbench as wb
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.protocol import Fold

pytestmark = pytest.mark.integration

EXPERTS = {"a": wb.experts.speech_gmm("mfcc", n_mixtures=4), "b": wb.experts.speech_gmm("macv")}
AXES = ["snr_db", "channel", "n_enrol", "noise_seed"]
CLEAN_LEVELS = {"snr_db": np.inf, "condition": "direct", "n_enrol": 4}
CONDITION_COUNT = 2 * 3 * 2 * 2  # SNRs, channels, seeds, enrolment sizes


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def corpus(demo):
    return demo.with_people(list(demo.people)[:7]).with_protocol("fixed")


@pytest.fixture(scope="module")
def scores(corpus):
    channels = ["room:0.5", "short:1"]
    return wb.run(corpus, EXPERTS, snr_db=6, channel=channels, seed=[0, 1], n_enrol=[4, 1])


@pytest.fixture(scope="module")
def robustness(scores):
    return wb.fusion.robustness(scores, ["sum"])


def test_run_scores_all_combinations_of_axes(scores):
    assert len(scores.get_group_indices(*scores.condition_columns)) == CONDITION_COUNT


def test_run_grid_condition_equals_separate_run(corpus, scores):
    (fold,) = corpus.protocol.folds
    first_samples = tuple(samples[0] for samples in group_by_subject(fold.enrolment).values())
    protocol = replace(corpus.protocol, folds=(Fold(first_samples, fold.trials),))
    condition = wb.Condition("white", 6, channel="room:0.5", seed=1)

    expected = wb.run(
        corpus.with_protocol(protocol), EXPERTS, conditions=[condition], use_cache=False
    )

    trials = scores.where(snr_db=6, condition="room:0.5", n_enrol=1)
    np.testing.assert_array_equal(trials.where(noise_seed=1)["a"], expected["a"])
    assert not np.allclose(trials.where(noise_seed=0)["a"], expected["a"])


def test_clean_selects_undegraded_condition_with_largest_enrolment(scores):
    levels = scores.clean.table[list(CLEAN_LEVELS)].drop_duplicates()

    assert levels.to_dict("records") == [CLEAN_LEVELS]


def test_duration_column_reflects_truncating_channel(scores):
    durations_s = scores.table.groupby("condition", observed=True)["duration"].mean()

    assert 1 < durations_s["short:1"] < 1.8
    assert durations_s["direct"] > 1.8
    assert durations_s["room:0.5"] == durations_s["direct"]


def test_distinct_trial_and_subject_counts_do_not_grow_with_seed_count(scores):
    assert (
        scores.clean.count_genuine_trials_and_subjects()
        == scores.clean.where(noise_seed=0).count_genuine_trials_and_subjects()
    )


@pytest.mark.parametrize(
    "write_csv",
    [
        pytest.param(wb.Scores.save, id="native"),
        pytest.param(lambda scores, path: scores.table.to_csv(path, index=False), id="pandas"),
    ],
)
def test_condition_columns_round_trip_through_csv(scores, tmp_path, write_csv):
    write_csv(scores, tmp_path / "scores.csv")

    loaded = wb.read_scores(tmp_path / "scores.csv", systems=["a", "b"])

    pd.testing.assert_series_equal(loaded.error_rates()["eer"], scores.error_rates()["eer"])


@pytest.mark.parametrize("along", AXES)
def test_eer_vs_plots_along_axis(scores, along):
    column = scores.resolve_axis(along)
    rates = scores.error_rates("a")
    for other_column, level in CLEAN_LEVELS.items():
        if other_column != column:
            rates = rates[rates[other_column] == level]
    expected = rates.groupby(column, observed=True)["eer"].mean()[scores.levels(column)]

    plotted = wb.plots.eer_vs(scores, along, "a").lines[0].get_ydata()

    if along == "snr_db":
        plotted = plotted[::-1]
    np.testing.assert_allclose(plotted, 100 * expected)


@pytest.mark.parametrize("along", AXES)
def test_robustness_map_has_column_per_level(scores, robustness, along):
    level_count = len(scores.levels(scores.resolve_axis(along)))

    ax = wb.plots.robustness_map(robustness, "sum", along=along).axes[0]

    assert len(ax.get_xticks()) == level_count
    assert len(ax.get_yticks()) == CONDITION_COUNT // level_count


@pytest.mark.parametrize("along", AXES)
def test_fusion_explorer_has_control_for_axis(scores, along):
    column = scores.resolve_axis(along)
    levels = scores.levels(column)

    explorer = wb.explore.fusion(scores, along=along)

    assert [level for _, level in explorer.controls[column].options] == levels
    assert "Error" not in explorer.set(**{column: levels[-1]}).text


def test_run_names_channel_functions_and_does_not_cache_them(corpus):
    coefficient = 0.9

    def pre_emphasise(signal):
        return signal[1:] - coefficient * signal[:-1]

    experts = {"a": EXPERTS["a"]}
    first = wb.run(corpus, experts, channel=pre_emphasise, qualities={})
    coefficient = -0.9
    second = wb.run(corpus, experts, channel={"lowpass": pre_emphasise}, qualities={})

    assert not np.allclose(
        first.where(condition="pre_emphasise")["a"], second.where(condition="lowpass")["a"]
    )


def test_run_rejects_n_enrol_above_sample_count(corpus):
    with pytest.raises(wb.WorkbenchError, match=r"in \[1, 8\], got 9"):
        wb.run(corpus, EXPERTS, n_enrol=[2, 9])
