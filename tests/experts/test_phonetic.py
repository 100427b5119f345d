from dataclasses import replace

import numpy as np
import pytest

import workbench as wb


@pytest.fixture(scope="module")
def labelled_samples(demo, tmp_path_factory):
    """Four utterances of each of three subjects, all labelled with aa twice and s once."""
    path = tmp_path_factory.mktemp("labels") / "all.phn"
    path.write_text("4000 12000 aa\n12000 20000 s\n20000 28000 aa\n")
    return [
        [replace(sample, phones_path=path) for sample in samples[:4]]
        for samples in list(demo.people.values())[:3]
    ]


@pytest.fixture(scope="module")
def enrolled(labelled_samples):
    first, second, third = labelled_samples
    return wb.experts.phonetic_gmm().enrol([*first[:3], *second[:2], *third[:1]])


@pytest.mark.parametrize(
    ("phone", "expected"), [("aa", [6 / 11, 4 / 9, 2 / 7]), ("s", [3 / 8, 2 / 7, 1 / 6])]
)
def test_interpolation_factors_count_occurrences_per_subject(enrolled, phone, expected):
    np.testing.assert_allclose(enrolled.back_end.by_phone[phone].factors, expected)


def test_phonetic_score_matches_equation_2(enrolled, labelled_samples):
    probe = labelled_samples[1][3]
    features = enrolled.front_end(probe)

    def compute_likelihood_ratios(model, background):
        log_likelihoods = model.compute_log_likelihoods(features.frames).astype(float)
        return np.exp(log_likelihoods - background.compute_log_likelihoods(features.frames))

    background, _, second_model, _ = enrolled.back_end.overall.models
    ratios = compute_likelihood_ratios(second_model, background)
    for phone, factor in {"aa": 4 / 9, "s": 2 / 7}.items():
        phone_models = enrolled.back_end.by_phone[phone]
        phone_ratios = compute_likelihood_ratios(phone_models.models[1], phone_models.background)
        interpolated = factor * phone_ratios + (1 - factor) * ratios
        ratios = np.where(features.labels == phone, interpolated, ratios)

    assert enrolled.score([probe])[0, 1] == pytest.approx(np.log(ratios).mean(), abs=1e-4)
    assert enrolled.qualities([probe])["backed_off"] == 0


@pytest.mark.integration
def test_phonetic_score_backs_off_to_equation_1_when_recognition_fails(enrolled, demo):
    pytest.importorskip("pocketsphinx")
    probes = [demo[0], demo[0].under(wb.Condition("white", -20))]
    probe_frames = [enrolled.front_end(probe).frames for probe in probes]
    ubm_scores = enrolled.back_end.overall.score(probe_frames)

    clean_difference, noisy_difference = np.abs(enrolled.score(probes) - ubm_scores).max(1)

    assert enrolled.qualities(probes)["backed_off"].tolist() == [0, 1]
    assert clean_difference > 1e-3
    assert noisy_difference < 1e-4
