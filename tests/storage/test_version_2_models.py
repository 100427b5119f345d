"""Models that release 0.2.0 saved in format 2 give the scores that they gave then."""

import dataclasses
import json

import numpy as np
import pytest

import workbench as wb
from tests.storage.saved import write_version_2
from workbench.storage import registry

EXPERTS = wb.load(write_version_2.DIRECTORY / "experts-2.npz", functions=write_version_2.FUNCTIONS)
RULES = wb.load(write_version_2.DIRECTORY / "rules-2.npz")
STORED_FIELDS = json.loads((write_version_2.DIRECTORY / "fields-2.json").read_text("utf-8"))
FLOAT32_TOLERANCE = {"rtol": 1e-3, "atol": 1e-3}  # processors round single precision differently


@pytest.fixture(scope="module")
def probes():
    return write_version_2.load_samples()[1]


@pytest.fixture(scope="module")
def trials():
    return write_version_2.load_trials()


@pytest.mark.integration
@pytest.mark.parametrize("name", EXPERTS)
def test_loaded_expert_reproduces_pinned_scores_and_qualities(name, probes):
    if name == "phonetic_gmm":
        pytest.importorskip("pocketsphinx")
    enrolled, expected_scores, expected_qualities = EXPERTS[name]

    qualities = enrolled.qualities(probes)

    np.testing.assert_allclose(enrolled.score(probes), expected_scores, **FLOAT32_TOLERANCE)
    assert qualities.keys() == expected_qualities.keys()
    for column, values in qualities.items():
        np.testing.assert_allclose(values, expected_qualities[column], **FLOAT32_TOLERANCE)


@pytest.mark.parametrize(("table_name", "rule_name"), RULES)
def test_loaded_rule_reproduces_pinned_scores(table_name, rule_name, trials):
    rule, expected = RULES[table_name, rule_name]
    fused = rule(trials[table_name])[:: write_version_2.TRIAL_STEP]
    np.testing.assert_allclose(fused, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("stored_name", STORED_FIELDS)
def test_stored_class_keeps_all_version_2_field_names(stored_name):
    cls = registry.get_class(stored_name)
    instance = object.__new__(cls)  # without validation, since only the names matter
    for field in dataclasses.fields(cls):
        object.__setattr__(instance, field.name, None)

    stored_fields = registry.get_stored_fields(stored_name, instance)

    assert set(STORED_FIELDS[stored_name]) <= stored_fields.keys()
