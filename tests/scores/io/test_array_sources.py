import numpy as np
import pandas as pd
import pytest

import workbench as wb

LABELS = np.tile([1, 0, 0, 0], 25)
FACE, VOICE, DURATION = np.random.default_rng(0).normal(size=(3, 100)) + [[2], [1], [0]] * LABELS


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        LABELS.tolist(),
        (LABELS == 1).tolist(),
        2.0 * LABELS - 1,
        pd.Series(LABELS).map({1: "target", 0: "nontarget"}),
    ],
)
def test_read_scores_keeps_arrays_in_order(labels):
    scores = wb.read_scores(face=FACE.tolist(), voice=pd.Series(VOICE), trials=labels)
    assert scores.systems == ("face", "voice")
    np.testing.assert_array_equal(scores["voice"], VOICE)
    np.testing.assert_array_equal(scores.genuine, LABELS)


@pytest.mark.parametrize("name", ["a", "y", "key", "test", "label", "duration", "id"])
def test_read_scores_takes_any_keyword_as_a_system(name):
    assert wb.read_scores(face=FACE, **{name: VOICE}, trials=LABELS).systems == ("face", name)


def test_read_scores_names_an_only_array_after_its_keyword():
    assert wb.read_scores(llr=FACE, trials=LABELS).systems == ("llr",)


def test_read_scores_applies_options_to_arrays():
    scores = wb.read_scores(
        face=-FACE,
        duration=DURATION,
        trials=LABELS + 1,
        labels={2: "genuine", 1: "impostor"},
        distance=["face"],
        qualities=["duration"],
    )
    assert scores.qualities == ("duration",)
    assert scores.eer("face") == wb.metrics.eer(LABELS, FACE)


def test_read_scores_reads_development_arrays():
    scores = wb.read_scores(
        face=FACE[40:], trials=LABELS[40:], dev={"face": FACE[:40]}, dev_trials=LABELS[:40]
    )
    np.testing.assert_array_equal(scores.dev["face"], FACE[:40])


def test_read_scores_labels_a_dataframe_with_an_array():
    scores = wb.read_scores(pd.DataFrame({"face": FACE, "voice": VOICE}), trials=LABELS)
    assert scores.eer("voice") == wb.metrics.eer(LABELS, VOICE)


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([], {"face": FACE}, "require trials= to be an array"),
        ([], {"face": FACE, "voice": VOICE[1:], "trials": LABELS}, "equal lengths"),
        ([], {"face": FACE, "trials": LABELS[1:]}, r"shape \(100,\), got \(99,\)"),
        ([], {"face": -FACE, "trials": LABELS}, "looks like distances"),
        ([], {"face": LABELS, "trials": FACE}, "label"),
        (["a.txt"], {"trials": LABELS}, "no ids to join on"),
        ([FACE, VOICE], {"trials": LABELS}, "pass each by keyword"),
        ([np.ones((100, 2))], {"trials": LABELS}, r"got \(100, 2\)"),
    ],
)
def test_read_scores_raises_for_invalid_arrays(sources, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.read_scores(*sources, **options)
