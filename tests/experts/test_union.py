"""The noise-robust speech systems of Hazen et al., section 5, and the GMM-UBM."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soundfile

import workbench as wb
from workbench.cache import keys
from workbench.experts.union import LEVELS
from workbench.features.subband import compute_band_edges_hz

EXPERTS = {
    "ubm": wb.experts.gmm_ubm(n_mixtures=16),
    **wb.experts.robust_systems(),
    "uc-pooled": wb.experts.universal_compensation(pooled=True),
}


@pytest.fixture(scope="module")
def corpus(demo):
    return demo.with_people(list(demo.people)[:4]).with_protocol("closed-set")


@pytest.fixture(scope="module")
def fold(corpus):
    return corpus.protocol.folds[0]


@pytest.fixture(scope="module")
def get_enrolled(fold):
    return cache(lambda name: EXPERTS[name].enrol(fold.enrolment))


def test_corruption_levels_match_paper():
    assert [level.snr_db for level in LEVELS] == [np.inf, 20, 18, 16, 14, 12, 10, 8, 6, 4]


def test_speech_experts_have_distinct_cache_fingerprints():
    experts = [*EXPERTS.values(), wb.experts.phonetic_gmm()]
    assert len({keys.make_disk_key(expert) for expert in experts}) == len(experts)


@pytest.mark.integration
def test_gmm_ubm_has_low_closed_set_identification_error(corpus):
    scores = wb.run(corpus, {"ubm": EXPERTS["ubm"]}, qualities={}, use_cache=False)
    assert wb.identification_error(scores.test, "ubm")["error"] < 0.1


@pytest.mark.integration
@pytest.mark.parametrize("name", EXPERTS)
def test_speech_expert_identifies_subjects_independently_of_batch(get_enrolled, fold, name):
    enrolled = get_enrolled(name)
    # The probes come from later sessions. Only the clean baseline has no compensation for that
    # mismatch, as in the paper's Fig. 4. Chance accuracy is 0.25.
    min_accuracy = 0.75 if name == "baseline-clean" else 0.85

    scores = enrolled.score(fold.probes)

    predicted_subjects = np.array(enrolled.people)[scores.argmax(1)]
    assert np.mean(predicted_subjects == [probe.person for probe in fold.probes]) > min_accuracy
    np.testing.assert_allclose(enrolled.score(fold.probes[3:4]), scores[3:4], atol=1e-6)


@pytest.mark.integration
@pytest.mark.parametrize("name", ["ubm", "baseline-clean", "uc"])
def test_speech_expert_scores_short_and_padded_probes_but_not_silence(
    get_enrolled, fold, tmp_path, name
):
    source = fold.enrolment[0]
    speech = source.audio(rate_hz=16000)
    signals = {
        "silent": np.zeros(8000),
        "short": speech[16000:17800],
        "padded": np.pad(speech, 16000),
    }
    probes = []
    for label, signal in signals.items():
        path = tmp_path / f"{label}.wav"
        soundfile.write(path, signal, 16000)
        probes.append(replace(source, audio_path=path))

    with pytest.warns(wb.WorkbenchWarning, match=r"silent\.wav: excluded: the recording is silent"):
        scores = get_enrolled(name).score(probes)

    assert np.isfinite(scores).all(1).tolist() == [False, True, True]
    assert scores[2].argmax() == 0


@pytest.mark.integration
def test_union_back_end_uses_hmms_only_for_repeated_phrase(get_enrolled, fold):
    is_repeated = np.array([probe.text == fold.enrolment[0].text for probe in fold.probes])
    with_hmms = get_enrolled("pum")
    without_hmms = wb.experts.posterior_union(use_hmms=False).enrol(fold.enrolment)

    is_same_score = without_hmms.score(fold.probes) == with_hmms.score(fold.probes)

    assert np.array_equal(with_hmms.qualities(fold.probes)["hmm"], is_repeated)
    assert np.array_equal(is_same_score.all(1), ~is_repeated)


@pytest.mark.integration
def test_union_back_end_ignores_case_and_punctuation_of_phrase(get_enrolled, fold):
    sample = fold.enrolment[0]
    probe = replace(sample, text=f" {sample.text.title()}.")
    assert get_enrolled("pum").qualities([probe])["hmm"] == 1


@pytest.mark.integration
def test_union_back_end_uses_gmm_for_subject_with_three_repetitions(fold):
    probe, *enrolment = fold.enrolment
    with_hmms = wb.experts.subband_baseline(use_hmms=True).enrol(enrolment)
    without_hmms = wb.experts.subband_baseline(use_hmms=False).enrol(enrolment)

    is_same_score = with_hmms.score([probe]) == without_hmms.score([probe])

    assert is_same_score.tolist() == [[True, False, False, False]]
    assert with_hmms.qualities([probe])["hmm"] == 0.75


@pytest.mark.integration
def test_posterior_union_gives_lowest_trust_to_noisy_band(get_enrolled, fold):
    probe = fold.probes[0].under(wb.Condition("white", 0, band_hz=(2000, 2600)))

    band_index = get_enrolled("pum").choices(probe, probe.person).trust.mean(0).argmin()

    low_hz, high_hz = compute_band_edges_hz(16000)[band_index : band_index + 2]
    assert low_hz < 2900
    assert high_hz > 1700


@pytest.mark.integration
def test_universal_compensation_selects_higher_levels_at_lower_snr(get_enrolled, fold):
    def compute_mean_level(snr_db):
        probe = fold.probes[0].under(wb.Condition("low-pass", snr_db))
        return get_enrolled("uc").choices(probe, probe.person).levels.mean()

    assert compute_mean_level(30) < compute_mean_level(14) < compute_mean_level(4)


@pytest.mark.parametrize(
    ("create_component", "options", "message"),
    [
        (wb.experts.gmm_ubm, {"rate_hz": 16}, r"rate_hz must be in \[8000, 48000\], got 16"),
        (wb.experts.universal_compensation, {"levels": ()}, "at least one corruption level"),
        (wb.experts.SubbandExpert, {"frames_per_state": 0}, "frames_per_state must be at least 1"),
        (
            wb.experts.SubbandFeatures,
            {"keep_fraction": 0},
            r"keep_fraction must be in \(0, 1\], got 0",
        ),
    ],
)
def test_speech_component_rejects_invalid_setting(create_component, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        create_component(**options)


def test_gmm_ubm_rejects_zero_relevance(fold):
    with pytest.raises(wb.WorkbenchError, match="relevance"):
        wb.experts.gmm_ubm(relevance=0).enrol(fold.enrolment[4:12])


@pytest.mark.parametrize("name", ["ubm", "pum"])
def test_background_model_requires_two_subjects(fold, name):
    with pytest.raises(wb.WorkbenchError, match="at least 2 enrolled subjects, got 1"):
        EXPERTS[name].enrol(fold.enrolment[:2])


@pytest.mark.integration
def test_choices_rejects_unenrolled_subject(get_enrolled, fold):
    with pytest.raises(wb.WorkbenchError, match="person='nobody' is not enrolled"):
        get_enrolled("pum").choices(fold.probes[0], "nobody")
