"""Labels come from the key if there is one, and never from a system's decisions."""

import numpy as np
import pytest

import workbench as wb
from tests.scores.helpers import (
    assert_has_scores,
    compute_reference_eer,
    get_suggested_options,
    write_trials,
)


@pytest.mark.parametrize(
    "score_columns", ["file cm", "file cm flag", "file cm decision", "file attack key cm"]
)
@pytest.mark.parametrize(
    "key_columns",
    [
        "file key",
        "speaker file dash attack key",
        "speaker file codec codec attack key codec subset",
        "speaker file codec dash dash dash dash attack key dash",
    ],
)
def test_read_scores_takes_countermeasure_labels_only_from_key(
    countermeasure, score_columns, key_columns
):
    key = write_trials("key", countermeasure, key_columns)

    scores = wb.read_scores(write_trials("cm", countermeasure, score_columns), trials=key)

    row = scores.summary().iloc[0]
    expected = compute_reference_eer(countermeasure["key"] == "bonafide", countermeasure["cm"])
    assert row["attack_eer"] == pytest.approx(expected)
    assert (row["n_genuine"], row["n_attack"]) == (50, 150)


@pytest.mark.parametrize("is_positional", [False, True])
@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ("claimed probe face decision", False),
        ("claimed probe text_decision face", False),
        ("claimed probe face decision", "model probe score label"),
        ("claimed probe face decision", "model probe score is_spoof"),
    ],
)
def test_key_overrides_labels_in_score_file(trials, columns, header, is_positional):
    path = write_trials("s", trials, columns, header=header)
    key = write_trials("key", trials, "claimed probe text_label")

    scores = wb.read_scores(path, key) if is_positional else wb.read_scores(path, trials=key)

    assert_has_scores(scores, trials, s="face")
    assert "ignored (labels come from the key)" in "".join(scores.columns_read)


def test_key_overrides_attack_names_and_subject_ids(trials):
    frame = trials[["claimed", "person", "probe", "face"]]
    frame = frame.assign(spoof_type=np.where(trials["decision"], "bonafide", "replay"))
    key = trials[["claimed", "probe"]].assign(label=trials["genuine"] | (trials.index == 1))

    with pytest.warns(wb.WorkbenchWarning, match="contradicts the subject ids in 1 trials"):
        scores = wb.read_scores(frame, trials=key)

    assert list(scores.genuine) == list(key["label"])
    assert not scores.attack.any()


@pytest.mark.parametrize("name", ["decision", "match", "target", "system_label"])
def test_read_scores_suggests_each_of_conflicting_label_columns(trials, name):
    frame = trials[["binary_label", "decision", "face"]].set_axis(["label", name, "face"], axis=1)

    options = get_suggested_options(wb.read_scores, frame)

    assert options == [{"columns": {"genuine": "label"}}, {"columns": {"genuine": name}}]
    assert_has_scores(wb.read_scores(frame, **options[0]), trials, face="face")


@pytest.mark.parametrize("name", ["prediction", "y_pred", "predicted_label", "accepted"])
def test_read_scores_uses_prediction_column_as_neither_label_nor_system(trials, name):
    frame = trials[["decision", "face"]].set_axis([name, "face"], axis=1)

    assert_has_scores(
        wb.read_scores(frame.assign(label=trials["binary_label"])), trials, face="face"
    )
    with pytest.raises(wb.WorkbenchError, match="no column is recognised as the label"):
        wb.read_scores(frame)


@pytest.mark.parametrize("header", [False, "file score decision"])
def test_read_scores_rejects_thresholded_scores_as_binary_labels(trials, header):
    with pytest.raises(wb.WorkbenchError, match="may be a decision, not the label"):
        wb.read_scores(write_trials("s", trials, "trial face decision", header=header))


@pytest.mark.parametrize("header", [False, "file score decision", "file score verdict"])
def test_read_scores_rejects_thresholded_scores_as_text_labels(countermeasure, header):
    with pytest.raises(wb.WorkbenchError, match="may be a decision, not the label"):
        wb.read_scores(write_trials("cm", countermeasure, "file cm decision", header=header))


def test_read_scores_suggests_disabling_label_that_contradicts_subject_ids(trials):
    frame = trials[["claimed", "person", "decision", "face"]]

    options = get_suggested_options(wb.read_scores, frame)

    assert_has_scores(wb.read_scores(frame, **options[0]), trials, face="face")


def test_read_scores_requires_option_for_binary_column_with_unrecognised_name(trials):
    write_trials("s", trials, "face binary_label", header="value correct")

    options = get_suggested_options(wb.read_scores, "s")

    assert options == [{"columns": {"genuine": "correct"}}]
    assert_has_scores(wb.read_scores("s", **options[0]), trials, s="face")
