import pickle

import pytest

import workbench as wb
from workbench.experts.base import (
    FailureToAcquireWarning,
    SampleWarning,
    add_sample_warning,
    extract_features,
)

SAMPLES = [wb.Sample(sample_id, "ann") for sample_id in ("a", "b", "c")]


def test_feature_extraction_groups_failures_by_reason():
    def reject_all_but_last(sample):
        if sample.id != "c":
            raise wb.Unusable("low contrast")
        return 1.0

    with pytest.warns(FailureToAcquireWarning) as records:
        features = extract_features(reject_all_but_last, SAMPLES)

    (warning,) = [record.message for record in records]
    assert features == [None, None, 1.0]
    assert warning.location == "a and 1 more"
    assert warning.reason == "low contrast"
    assert str(warning) == "a and 1 more: excluded: low contrast"


def test_add_sample_warning_does_not_exclude_sample():
    def extract_with_warning(sample):
        add_sample_warning("clipped")
        return 1.0

    with pytest.warns(SampleWarning, match="^a: clipped$"):
        assert extract_features(extract_with_warning, SAMPLES[:1]) == [1.0]


def test_failure_to_acquire_warning_survives_pickling():
    warning = pickle.loads(pickle.dumps(FailureToAcquireWarning("a.wav", "silent")))
    assert (warning.location, warning.reason) == ("a.wav", "silent")
