"""Numeric columns become systems unless they are excluded, and each exclusion is reported."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.helpers import assert_has_scores, get_suggested_options, write_trials

ROW_NUMBERINGS = {
    "one-based": np.arange(1, 129),
    "floats": np.arange(128.0),
    "filtered": np.arange(128) ** 2,
    "shuffled": np.random.default_rng(0).permutation(128),
    "filtered-and-shuffled": np.random.default_rng(0).permutation(3 * 128)[:128],
    "restarting": np.arange(128) % 50,
}


@pytest.mark.parametrize("label_name", ["label", "Treffer"])
@pytest.mark.parametrize("row_numbers", ROW_NUMBERINGS.values(), ids=ROW_NUMBERINGS)
def test_read_scores_ignores_row_numbers_under_any_name(trials, row_numbers, label_name):
    frame = trials[["face", "voice"]].assign(**{label_name: trials["binary_label"]})
    frame.insert(1, "Lfd", row_numbers)

    scores = wb.read_scores(frame, columns={"genuine": label_name})

    assert_has_scores(scores, trials, face="face", voice="voice")
    assert "Lfd (row numbers)" in repr(scores)


def test_read_scores_accepts_sorted_integer_scores(trials):
    trials = trials.assign(finger=(20 * trials["voice"]).round()).sort_values("finger")

    assert wb.read_scores(trials[["genuine", "face", "finger"]]).systems == ("face", "finger")


@pytest.mark.parametrize("flag_values", [(1, 0), (0, 1), (2, 1), (0.9, 0.1)])
@pytest.mark.parametrize(
    ("id_columns", "use_trial_list"),
    [
        pytest.param(["claimed", "person"], False, id="labels-from-ids"),
        pytest.param(["claimed", "probe", "label"], False, id="label-column"),
        pytest.param(["claimed", "probe"], True, id="trial-list"),
    ],
)
def test_read_scores_ignores_label_leaking_column_unless_requested(
    trials, id_columns, use_trial_list, flag_values
):
    trials = trials.assign(
        flag=np.where(trials["genuine"], *flag_values), label=trials["binary_label"]
    )
    frame = trials[[*id_columns, "face", "flag", "voice"]]
    trial_list = trials[["claimed", "probe", "genuine"]] if use_trial_list else ()

    inferred = wb.read_scores(frame, trials=trial_list)
    requested = wb.read_scores(frame, trials=trial_list, systems=["face", "flag"], distance=False)

    assert inferred.systems == ("face", "voice")
    assert "flag (at most two values)" in repr(inferred)
    assert requested.systems == ("face", "flag")


def test_read_scores_ignores_column_constant_per_subject(trials):
    trials = trials.assign(height=trials["claimed"].str[1:].astype(int) * 0.031 + 1.6)

    scores = wb.read_scores(trials[["claimed", "person", "height", "face"]])

    assert scores.systems == ("face",)
    assert "height (constant per subject)" in repr(scores)


@pytest.mark.parametrize("cell_format", ["{:.2f} dB", "[{0:.2f}, {0:.2f}]"])
def test_read_scores_reports_unparsable_score_column(trials, cell_format):
    frame = trials[["genuine", "voice"]].assign(face=trials["face"].map(cell_format.format))

    assert "not used as systems: face (text)" in repr(wb.read_scores(frame))


def test_read_scores_reports_empty_score_column(make_scores):
    scores = wb.read_scores(make_scores().table.assign(voice=np.nan))

    assert scores.systems == ("face",)
    assert "voice (empty)" in repr(scores)


def test_read_scores_detects_system_with_leading_missing_scores(make_scores, tmp_path):
    table = make_scores().table
    table.loc[:700, "voice"] = np.nan
    table.to_csv(tmp_path / "s.csv")

    assert wb.read_scores(tmp_path / "s.csv").systems == ("face", "voice")


@pytest.fixture
def wespeaker_trials(trials):
    """Write WeSpeaker's AS-norm output, which has four columns of statistics, to the file ``s``."""
    names = ["model_norm", "probe_norm", "model_mean", "probe_mean"]
    statistics = np.random.default_rng(0).random((4, len(trials)))
    trials = trials.assign(**dict(zip(names, statistics, strict=True)))
    write_trials("s", trials, f"claimed probe face text_label {' '.join(names)}")
    return trials


def test_read_scores_reads_one_system_from_wespeaker_output(wespeaker_trials):
    assert_has_scores(wb.read_scores("s"), wespeaker_trials, s="face")


@pytest.mark.parametrize("column_name", ["6", "column 6"])
def test_systems_option_selects_column_by_number(wespeaker_trials, column_name):
    scores = wb.read_scores("s", systems=column_name, distance=False)

    assert_has_scores(scores, wespeaker_trials, s="probe_norm")


def test_systems_option_rejects_column_number_out_of_range(wespeaker_trials):
    with pytest.raises(wb.WorkbenchError, match="no column is named '9'"):
        wb.read_scores("s", systems="9")


def test_read_scores_requires_systems_option_for_uninformative_integer_column(trials):
    frame = trials[["genuine", "face", "integer"]].assign(frames=np.arange(len(trials)) * 7 % 23)

    options = get_suggested_options(wb.read_scores, frame)

    assert options[0] == {"systems": ["face", "integer"]}
    assert_has_scores(wb.read_scores(frame, **options[0]), trials, face="face", integer="integer")


def test_read_scores_requires_systems_option_for_uninformative_per_probe_column(trials):
    frame = trials[["claimed", "probe", "genuine", "face"]]
    frame = frame.assign(dauer=pd.factorize(frame["probe"])[0] * 0.31)

    assert get_suggested_options(wb.read_scores, frame)[0] == {"systems": ["face"]}
