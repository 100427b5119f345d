import pytest

import workbench as wb
from workbench.cli._experts import create_experts, list_presets


@pytest.fixture(autouse=True)
def saved_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wb.save(wb.experts.gmm_ubm(n_mixtures=4), "small.npz")
    wb.save({"speech": wb.experts.gmm_ubm(), "face": wb.experts.eigenfaces()}, "both.npz")
    wb.save({"threshold": 0.5}, "other.npz")


def test_list_presets_has_only_experts_without_required_arguments():
    names = set(list_presets())

    assert names >= {"recommended_speech", "recommended_face", "wespeaker", "sface"}
    assert names.isdisjoint({"audio_embedding", "noise_quality", "robust_systems", "Pipeline"})


def test_create_experts_names_systems_in_order():
    experts = create_experts(["gmm_ubm", "b=gmm_ubm", "small.npz", "c=small.npz", "both.npz"])

    assert list(experts) == ["gmm_ubm", "b", "small", "c", "speech", "face"]


def test_create_experts_passes_argument_to_preset():
    experts = create_experts(["speech_gmm:mfcc"])

    assert repr(experts["speech_gmm"]) == repr(wb.experts.speech_gmm("mfcc"))


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["gmm"], "one of .*gmm_ubm.*got 'gmm'"),
        (["gmm_ubm:8"], "takes no argument, got '8'"),
        (["gmm_ubm", "gmm_ubm"], "two systems are named 'gmm_ubm'"),
        (["probe=gmm_ubm"], "probe"),
        (["other.npz"], "expected an expert.*got float"),
        (["a=both.npz"], "must hold 1 expert"),
    ],
)
def test_create_experts_rejects_invalid_argument(arguments, expected_message):
    with pytest.raises(wb.WorkbenchError, match=expected_message):
        create_experts(arguments)
