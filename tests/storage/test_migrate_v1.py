"""Models saved in format 1 by the first release must reproduce that release's scores.

The files in ``saved/`` represent users' stored models, and must never be regenerated. If a front
end has to change, increment its version in ``storage/registry.py`` and migrate or reject them.
"""

import numpy as np
import pytest

import workbench as wb
from tests.storage.saved import write_version_1
from workbench.storage import migrate_v1, registry

SAVED_DIRECTORY = write_version_1.OUTPUT_DIRECTORY
USER_FUNCTIONS = write_version_1.USER_FUNCTIONS
SAVED_EXPERTS = wb.load(SAVED_DIRECTORY / "experts-1.npz", functions=USER_FUNCTIONS)
SAVED_RULES = wb.load(SAVED_DIRECTORY / "rules-1.npz")


def assert_scores_close(actual, expected):
    """Compare with a tolerance, since single-precision rounding differs between processors."""
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-3)


@pytest.fixture(scope="module")
def enrolment():
    return write_version_1.load_enrolment()


@pytest.fixture(scope="module")
def probes():
    return write_version_1.load_probes()


@pytest.fixture(scope="module")
def trial_tables():
    return write_version_1.load_trial_tables()


@pytest.mark.parametrize("name", SAVED_EXPERTS["enrolled"])
@pytest.mark.integration
def test_enrolled_expert_reproduces_scores_before_and_after_resaving(name, probes, tmp_path):
    if name == "phonetic_gmm":
        pytest.importorskip("pocketsphinx")
    migrated = SAVED_EXPERTS["enrolled"][name]
    expected_qualities = SAVED_EXPERTS["qualities"].get(name, {})
    functions = {function.__name__: function for function in USER_FUNCTIONS.values()}
    wb.save(migrated, tmp_path / "resaved.npz")
    resaved = wb.load(tmp_path / "resaved.npz", functions=functions)

    for enrolled in (migrated, resaved):
        assert_scores_close(enrolled.score(probes), SAVED_EXPERTS["scores"][name])
        qualities = enrolled.qualities(probes)
        assert qualities.keys() == expected_qualities.keys()
        for key, values in qualities.items():
            assert_scores_close(values, expected_qualities[key])


@pytest.mark.integration
@pytest.mark.parametrize("name", SAVED_EXPERTS["unenrolled"])
def test_unenrolled_expert_reproduces_scores_after_enrolment(name, enrolment, probes, monkeypatch):
    # The pinned scores are of three clients who were their own background set.
    monkeypatch.setattr("workbench.experts.pipeline.MAX_DEFAULT_BACKGROUND_CLIENTS", 0)
    if name == "phonetic_gmm":
        pytest.importorskip("pocketsphinx")
    expected = SAVED_EXPERTS["scores"][name]

    scores = SAVED_EXPERTS["unenrolled"][name].enrol(enrolment).score(probes)

    # Fitting amplifies rounding differences more than scoring does.
    np.testing.assert_allclose(scores, expected, atol=0.02 * np.ptp(expected) + 1e-3)


@pytest.mark.parametrize(("table_name", "rule_name"), SAVED_RULES)
def test_rule_reproduces_fused_scores(table_name, rule_name, trial_tables):
    rule, expected = SAVED_RULES[table_name, rule_name]
    fused_scores = rule(trial_tables[table_name])[:: write_version_1.TRIAL_STRIDE]
    np.testing.assert_allclose(fused_scores, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.integration
def test_saved_experts_and_rule_reproduce_verify_scores(demo):
    system = wb.load(SAVED_DIRECTORY / "door-1.npz")
    for claim, expected in system["scores"].items():
        decision = wb.verify(system["experts"], claim, demo[system["probe"]], rule=system["rule"])
        assert_scores_close(decision.score, expected)


def test_load_rejects_format_1_model_after_front_end_version_changes(monkeypatch):
    class_path = registry.CLASSES["speech-features/1"]
    monkeypatch.setitem(registry.CLASSES, "speech-features/2", class_path)
    monkeypatch.delitem(registry.CLASSES, "speech-features/1")
    with pytest.raises(wb.WorkbenchError, match=r"version 1 of speech-features.*enrol again"):
        wb.load(SAVED_DIRECTORY / "door-1.npz")


def test_format_1_class_names_map_to_registered_names():
    assert set(migrate_v1._UNCHANGED_CLASSES.values()) <= set(registry.CLASSES)
