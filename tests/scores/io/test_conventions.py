"""Distances are negated, failure sentinels become NaN, and both are recorded."""

import numpy as np
import pytest

import workbench as wb
from workbench.scores.io.conventions import rename_provenance_systems


@pytest.fixture
def distance_frame(trials):
    """Return face distances with two -1 sentinels, and voice scores with three NaNs."""
    frame = trials[["genuine", "face", "voice"]].assign(face=10 - trials["face"])
    frame.loc[:1, "face"] = -1
    frame.loc[2:4, "voice"] = np.nan
    return frame


@pytest.mark.parametrize(
    ("distance", "message"),
    [(None, r"face looks like distances.*--distance"), (True, "voice is not a distance")],
)
def test_read_scores_rejects_inverted_polarity(distance_frame, distance, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.read_scores(distance_frame, distance=distance)


def test_read_scores_negates_distances_and_replaces_sentinels(distance_frame):
    scores = wb.read_scores(distance_frame, distance="face", missing={"face": -1})

    assert scores.summary()["n_missing"].tolist() == [2, 3]
    assert scores["face"][2:].tolist() == (-distance_frame["face"][2:]).tolist()


def test_read_scores_accepts_inverted_polarity_if_distance_is_false(distance_frame):
    assert wb.read_scores(distance_frame, distance=False).eer("face") > 0.5


def test_read_scores_records_conventions_under_stored_keys(distance_frame):
    """Saved tables contain these keys, so their text must not change."""
    scores = wb.read_scores(distance_frame, distance="face", missing={"face": -1})

    assert scores.provenance == {"failure mark of face": "-1.0", "distances of face": "negated"}


def test_rename_provenance_systems_preserves_checksums_and_global_keys():
    provenance = {"distances of face": "negated", "sha256 of face": "0f", "face": "text"}

    renamed = rename_provenance_systems(provenance, {"face": "lips"})

    assert list(renamed) == ["distances of lips", "sha256 of face", "face"]
