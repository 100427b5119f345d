import inspect
import json
import pickle
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.recordings import truncate_file
from workbench.storage import archive, registry

PRETRAINED_PRESETS = ("resemblyzer", "sface", "wespeaker")  # they need third-party weights
PRESET_OPTIONS = {
    "eigenfaces": {"locator": "template"},
    "face_svm": {"features": "whole", "detection": "forced"},
}


def create_built_in_experts():
    """Return the experts of all functions in `wb.experts` that have no required parameter."""
    experts = {}
    for name, create_expert in inspect.getmembers(wb.experts, inspect.isfunction):
        parameters = inspect.signature(create_expert).parameters.values()
        has_required_parameter = any(
            parameter.default is parameter.empty for parameter in parameters
        )
        if has_required_parameter or name in PRETRAINED_PRESETS:
            continue
        result = create_expert(**PRESET_OPTIONS.get(name, {}))
        experts |= result if isinstance(result, dict) else {name: result}
    return experts


EXPERTS = create_built_in_experts()


def save_and_load(model, directory, **options):
    wb.save(model, directory / "model.npz")
    return wb.load(directory / "model.npz", **options)


def replace_in_contents(path, old_text, new_text):
    """Edit the JSON member of the archive at `path`."""
    with np.load(path) as file:
        members = dict(file)
    contents = members["contents"].tobytes().decode()
    assert old_text in contents
    members["contents"] = np.frombuffer(contents.replace(old_text, new_text).encode(), np.uint8)
    np.savez(path, **members)


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "model.npz"


@pytest.fixture(scope="module")
def enrolment(demo):
    """Four samples of each of two subjects, which is the minimum for training HMMs."""
    return [sample for samples in list(demo.people.values())[:2] for sample in samples[:4]]


@pytest.fixture(scope="module")
def get_enrolled(enrolment):
    """A function that enrols each distinct expert once, since some presets return equal experts."""
    return cache(lambda expert: expert.enrol(enrolment))


@pytest.mark.integration
@pytest.mark.parametrize("name", EXPERTS)
def test_round_trip_preserves_expert_scores(name, get_enrolled, demo, tmp_path):
    if name == "phonetic_gmm":
        pytest.importorskip("pocketsphinx")
    enrolled = get_enrolled(EXPERTS[name])
    probes = demo.samples[8:9]
    expected = enrolled.score(probes)

    loaded = save_and_load(enrolled, tmp_path)

    assert loaded.people == enrolled.people
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(loaded.score(probes), expected)


@pytest.mark.real
def test_round_trip_preserves_component_detector(shared, tmp_path):
    samples_by_subject = list(wb.load_corpus(shared / "orl").people.values())[:4]
    enrolment = [sample for samples in samples_by_subject for sample in samples[:3]]
    probes = [samples[-1] for samples in samples_by_subject]
    enrolled = wb.experts.face_svm(detection="forced").enrol(enrolment)

    loaded = save_and_load(enrolled, tmp_path)

    np.testing.assert_array_equal(loaded.score(probes), enrolled.score(probes))


@pytest.fixture(scope="module")
def scores_with_quality(make_scores):
    scores = make_scores(15)
    table = scores.table.assign(q=np.random.default_rng(0).normal(size=len(scores)))
    return wb.fusion.divide(replace(scores, table=table, qualities=("q",)))


@pytest.mark.parametrize("name", wb.fusion.RULES)
def test_round_trip_preserves_fused_scores(name, scores_with_quality, tmp_path):
    rule = wb.fusion.RULES[name](scores_with_quality)
    loaded = save_and_load(rule, tmp_path)
    np.testing.assert_array_equal(loaded(scores_with_quality), rule(scores_with_quality))


def test_round_trip_preserves_per_fold_and_per_split_rules(make_scores, tmp_path):
    scores = make_scores()
    per_fold_rule = wb.fusion.fit_sum(scores)
    per_split_rule = wb.fusion.FittedRule(dict(enumerate(per_fold_rule.held_out)))
    rules = [per_fold_rule, per_split_rule]

    for rule, loaded in zip(rules, save_and_load(rules, tmp_path), strict=True):
        np.testing.assert_array_equal(loaded(scores), rule(scores))


STRINGS = st.text('a"é€')
PLAIN_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | STRINGS,
    lambda items: (
        st.lists(items) | st.tuples(items) | st.dictionaries(STRINGS | st.integers(), items)
    ),
    max_leaves=8,
)


@given(value=PLAIN_VALUES)
def test_round_trip_preserves_plain_values(value, tmp_path_factory):
    assert repr(save_and_load(value, tmp_path_factory.getbasetemp())) == repr(value)


def test_round_trip_preserves_training_conditions(tmp_path):
    expert = wb.experts.gmm_ubm(training=[wb.Condition("pink", 6, (300, 900)), wb.Condition()])
    assert save_and_load(expert, tmp_path) == expert


def test_round_trip_preserves_public_function_identity(tmp_path):
    assert save_and_load(wb.fusion.weighted_sum, tmp_path) is wb.fusion.weighted_sum


def slice_start(signal):
    return signal[2000:2010]


# A named function is stored under its name, and a lambda under its dict key.
USER_FUNCTIONS = {"slice_start": slice_start, "end": lambda signal: signal[-2010:-2000]}


@pytest.fixture(scope="module")
def custom_experts(enrolment):
    return {
        name: wb.experts.audio_embedding(function, rate_hz=8000).enrol(enrolment)
        for name, function in USER_FUNCTIONS.items()
    }


def test_load_lists_required_user_functions(custom_experts, tmp_path):
    message = r"functions={'slice_start': \.\.\., 'end': \.\.\.}"
    with pytest.raises(wb.WorkbenchError, match=message):
        save_and_load(custom_experts, tmp_path, functions=slice_start)


def test_load_restores_user_functions_by_name(custom_experts, enrolment, tmp_path):
    loaded_experts = save_and_load(custom_experts, tmp_path, functions=USER_FUNCTIONS)
    for name, expert in custom_experts.items():
        scores = loaded_experts[name].score(enrolment)
        np.testing.assert_array_equal(scores, expert.score(enrolment))


def test_load_accepts_single_user_function_without_name(custom_experts, tmp_path):
    loaded = save_and_load(custom_experts["slice_start"], tmp_path, functions=slice_start)
    assert loaded.front_end.function is slice_start


@pytest.mark.parametrize("model", [wb.fusion.FittedRule({0: len}), np.array([None]), {1}])
def test_save_rejects_unsupported_value_and_preserves_existing_file(model, model_path):
    wb.save("previous", model_path)
    with pytest.raises(wb.WorkbenchError, match=r"model\.npz: cannot save"):
        wb.save(model, model_path)
    assert wb.load(model_path) == "previous"


def test_save_omits_python_module_and_class_names(model_path):
    wb.save(wb.fusion.Sigmoid(1.0, 2.0), model_path)
    assert wb.fusion.Sigmoid.__module__.rpartition(".")[2].encode() not in model_path.read_bytes()
    assert b"Sigmoid" not in model_path.read_bytes()


def test_load_uses_default_for_missing_field(model_path):
    wb.save(wb.fusion.Sigmoid(1.0, 2.0), model_path)
    replace_in_contents(model_path, ', "scale": 2.0', "")
    assert wb.load(model_path) == wb.fusion.Sigmoid(1.0, 2.0)


def test_registry_maps_stored_names_and_classes_bijectively():
    for name in registry.CLASSES:
        assert registry.get_stored_name(registry.get_class(name)) == name


def test_load_rejects_other_front_end_version(model_path):
    wb.save(wb.experts.speech_gmm(), model_path)
    replace_in_contents(model_path, "speech-features/1", "speech-features/0")
    with pytest.raises(wb.WorkbenchError, match=r"version 0 of speech-features.*enrol again"):
        wb.load(model_path)


@pytest.mark.parametrize(
    "node",
    [
        {"function": "this.s"},
        {"function": "os.getcwd"},
        {"function": "experiments.storage.save"},
        {"function": "experts.base.warnings"},
        {"function": "experts.gmm.each"},
        {"function": "fusion.normalisers.Sigmoid"},
        {"class": "fusion.normalisers.sigmoid", "fields": {"x": 1}},
        {"class": "experts.gmm.partial", "fields": {}},
        {"class": "tanh", "fields": {"mean": 0, "std": 1, "__class__": 1}},
        {"class": "sample.Sample", "fields": {"id": "a", "person": "a"}},
        {"class": "fusion.normalisers.Tanh", "fields": {"mean": 0, "std": 1, "__class__": 1}},
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_load_rejects_unregistered_name_without_importing_it(node, version, model_path):
    wb.save("placeholder", model_path)
    replace_in_contents(model_path, '"version": 2', f'"version": {version}')
    replace_in_contents(model_path, '"placeholder"', json.dumps(node))

    with pytest.raises(wb.WorkbenchError, match="is not supported by this release"):
        wb.load(model_path)

    assert "this" not in sys.modules


class UnpicklingDetector:
    """An object that creates the file at `marker_path` if it is unpickled."""

    def __init__(self, marker_path):
        self.marker_path = marker_path

    def __reduce__(self):
        return Path.touch, (self.marker_path,)


def test_load_does_not_unpickle_file(model_path, tmp_path):
    marker_path = tmp_path / "unpickled"
    model_path.write_bytes(pickle.dumps(UnpicklingDetector(marker_path)))

    with pytest.raises(wb.WorkbenchError, match="not a saved model"):
        wb.load(model_path)

    assert not marker_path.exists()


def test_load_does_not_unpickle_object_array(model_path, tmp_path):
    marker_path = tmp_path / "unpickled"
    wb.save(np.zeros(1), model_path)
    with np.load(model_path) as file:
        contents = file["contents"]
    np.savez(model_path, contents=contents, a0=np.array([UnpicklingDetector(marker_path)]))

    with pytest.raises(wb.WorkbenchError, match="not a saved model"):
        wb.load(model_path)

    assert not marker_path.exists()


def increment_version(path):
    replace_in_contents(path, '"version": 2', '"version": 3')


def nest_json_deeply(path):
    replace_in_contents(path, '{"array": "a0"}', '{"list": [' * 9999)


def flip_one_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("modify_file", "message"),
    [
        (increment_version, "at most 2, got 3: update"),
        (nest_json_deeply, "corrupt"),
        (truncate_file, "corrupt"),
        (flip_one_bit, "corrupt"),
        (Path.unlink, "no such file"),
    ],
)
def test_load_rejects_newer_corrupt_or_missing_file(model_path, modify_file, message):
    wb.save(np.zeros(1000), model_path)
    modify_file(model_path)
    with pytest.raises(wb.WorkbenchError, match=rf"model\.npz: .*{message}"):
        wb.load(model_path)


def test_load_rejects_oversized_file(model_path, monkeypatch):
    wb.save(np.zeros(1000), model_path)
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    with pytest.raises(wb.WorkbenchError, match=r"model\.npz: .*size must be at most 100 bytes"):
        wb.load(model_path)
