"""Score files and keys are joined by trial, and unmatched trials are reported."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.helpers import assert_has_scores, write_trials


@pytest.mark.parametrize(
    ("score_layout", "key_layout"),
    [
        pytest.param(
            {"columns": "claimed probe face"}, {"columns": "claimed probe text_label"}, id="kaldi"
        ),
        pytest.param(
            {"columns": "face claimed probe"},
            {"columns": "binary_label claimed probe"},
            id="voxceleb",
        ),
        pytest.param(
            {
                "columns": "claimed probe constant face",
                "header": "modelid segmentid side LLR",
                "sep": "\t",
            },
            {
                "columns": "claimed probe constant text_label constant",
                "header": "modelid segmentid side targettype gender",
                "sep": "\t",
            },
            id="nist",
        ),
        pytest.param(
            {"columns": "claimed probe face", "header": "claimed probe score"},
            {"columns": "claimed probe text_label"},
            id="header",
        ),
    ],
)
def test_read_scores_labels_unlabelled_file_only_with_key(trials, score_layout, key_layout):
    write_trials("s.txt", trials, **score_layout)
    write_trials("key", trials, **key_layout)
    expected_subjects = dict(zip(trials["probe"], trials["person"], strict=True))

    for scores in (wb.read_scores("s.txt", trials="key"), wb.read_scores("key", "s.txt")):
        assert_has_scores(scores, trials, s="face")
        assert dict(zip(scores["probe"], scores["person"], strict=True)) == expected_subjects
    with pytest.raises(
        wb.WorkbenchError, match=r"s\.txt: no column is recognised as the label.*--trials"
    ):
        wb.read_scores("s.txt")


def test_read_scores_joins_by_trial_and_warns_of_unmatched_trials(trials):
    write_trials("a.txt", trials[3:], "claimed person probe face")
    write_trials("b.csv", trials[:-2], "probe claimed voice genuine", header=True, sep=",")

    with pytest.warns(wb.WorkbenchWarning) as caught_warnings:
        scores = wb.read_scores(face="a.txt", voice="b.csv")

    assert [str(warning.message)[:8] for warning in caught_warnings] == ["a.txt: 3", "b.csv: 2"]
    assert scores.summary()["n_missing"].tolist() == [3, 2]
    complete_rows = scores.table.dropna().astype({"claimed": str, "probe": str})
    matches = complete_rows.merge(trials, on=["claimed", "probe", "face", "voice", "genuine"])
    assert len(matches) == len(trials) - 5


def test_read_scores_takes_qualities_but_not_scores_from_key(trials):
    key = trials[["claimed", "probe", "genuine"]].assign(face=0.25, quality=trials["voice"])

    scores = wb.read_scores(trials[["claimed", "probe", "face"]][::-1], trials=key)

    assert_has_scores(scores, trials, face="face")
    assert scores["quality"].tolist() == trials["voice"].tolist()


@pytest.mark.parametrize("is_positional", [False, True])
def test_read_scores_takes_only_labels_from_nist_key(trials, is_positional):
    frame = trials.rename(columns={"claimed": "modelid", "probe": "segmentid", "constant": "side"})
    frame = frame.assign(LLR=trials["face"], targettype=trials["text_label"], num_enroll_segs=1)
    id_columns = ["modelid", "segmentid", "side"]
    frame[[*id_columns, "LLR"]].to_csv("out", sep="\t", index=False)
    frame[[*id_columns, "targettype", "num_enroll_segs"]].to_csv("key", sep="\t", index=False)

    scores = wb.read_scores("out", "key") if is_positional else wb.read_scores("out", trials="key")

    assert scores.systems == ("out",)
    assert "title" not in repr(scores)


def test_read_scores_joins_image_pairs_and_ignores_their_attributes(trials):
    pairs = trials[["claimed", "probe", "binary_label"]].set_axis(["img1", "img2", "label"], axis=1)
    pairs = pairs.assign(gender=trials.index % 2, timestamp=1.7e9, probe_duration=trials.index / 7)

    scores = wb.read_scores(pairs.assign(face=trials["face"]), pairs.assign(voice=trials["voice"]))

    assert scores.systems == ("face", "voice")
    assert len(scores) == len(trials)


@pytest.fixture(params=[1, 2], ids=["one-model-per-subject", "two-models-per-subject"])
def sre21_trials(trials, request):
    """Return trials with a voice model and an enrolment image, as in NIST SRE21."""
    trials = pd.concat(
        trials.assign(model=trials["claimed"] + f"_{index}") for index in range(request.param)
    )
    return trials.assign(
        image=trials["claimed"] + ".jpg", voice=trials["voice"] + np.arange(len(trials)) / 1e3
    )


@pytest.mark.filterwarnings("error")
def test_read_scores_joins_sre21_audio_and_visual_scores_through_key(sre21_trials):
    visual_trials = sre21_trials.drop_duplicates(["image", "probe"])
    write_trials(
        "key",
        sre21_trials,
        "model image probe text_label constant",
        header="modelid imageid segmentid targettype gender",
        sep="\t",
    )
    write_trials(
        "audio", sre21_trials, "model probe voice", header="modelid segmentid LLR", sep="\t"
    )
    write_trials(
        "visual", visual_trials, "image probe face", header="imageid segmentid LLR", sep="\t"
    )

    scores = wb.read_scores("audio", "visual", trials="key")

    assert_has_scores(scores, sre21_trials, audio="voice", visual="face")
    assert scores.get_subject_codes()[2] == 8


@pytest.mark.filterwarnings("error")
def test_read_scores_reads_sre21_visual_scores_with_visual_key(sre21_trials):
    trials = sre21_trials.drop_duplicates(["image", "probe"])
    write_trials("visual", trials, "image probe face", header="imageid segmentid LLR", sep="\t")
    write_trials(
        "visual key",
        trials,
        "image probe text_label",
        header="imageid segmentid targettype",
        sep="\t",
    )

    scores = wb.read_scores("visual", trials="visual key")

    assert_has_scores(scores, trials, visual="face")
    assert scores.get_subject_codes()[2] == 8


def test_read_scores_broadcasts_file_without_conditions(trials):
    noisy_trials = pd.concat(
        trials.assign(snr_db=snr_db, voice=trials["voice"] + snr_db) for snr_db in (0, 10)
    )

    scores = wb.read_scores(
        trials[["claimed", "probe", "genuine", "face"]],
        noisy_trials[["claimed", "probe", "snr_db", "voice"]],
    )

    assert_has_scores(scores, noisy_trials, face="face", voice="voice")
