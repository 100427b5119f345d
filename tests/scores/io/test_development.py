"""Development scores are read from separate files, and must not overlap the test scores."""

import pytest

import workbench as wb
from tests.scores.helpers import assert_has_scores, write_trials


def test_read_scores_stacks_development_and_test_files(trials):
    write_trials("dev.txt", trials[:64], "signed_label face")
    write_trials("test.txt", trials[64:], "signed_label face")

    scores = wb.read_scores("test.txt", dev="dev.txt")

    assert_has_scores(scores, trials[64:], test="face")
    assert_has_scores(scores.dev, trials[:64], test="face")


def test_read_scores_detects_development_overlap_without_ids(trials):
    write_trials("dev.txt", trials[:64], "signed_label face")
    write_trials("all.txt", trials, "signed_label face")

    with pytest.raises(wb.WorkbenchError, match="repeat 64 of the test"):
        wb.read_scores("all.txt", dev="dev.txt")


def test_read_scores_detects_single_overlapping_trial_by_id(trials):
    frame = trials[["claimed", "person", "probe", "face"]]

    with pytest.raises(wb.WorkbenchError, match="repeat 1 of the test"):
        wb.read_scores(frame[64:], dev=frame[:65])


def test_read_scores_warns_if_development_scores_lack_condition(make_scores):
    dev_frame = make_scores().table
    test_frame = make_scores(seed=1).table.assign(condition="street")

    with pytest.warns(wb.WorkbenchWarning, match="development scores lack condition"):
        wb.read_scores(test_frame, dev=dev_frame)
