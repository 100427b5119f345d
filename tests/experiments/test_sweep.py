"""The trial table of `run`, and its handling of invalid recordings and arguments."""

import numpy as np
import pytest
import soundfile
import soxr

import workbench as wb

EXPERTS = {"speech": wb.experts.speech_gmm("mfcc+macv", n_mixtures=2)}


def test_run_matches_scoring_each_fold_separately(voices):
    scores = wb.run(voices, EXPERTS, snr_db=[5])

    assert len(scores) == 2 * 4 * 2 * 3 * (6 + 2 * 6)  # SNRs, folds, splits, probes, claims
    for fold_index, fold in enumerate(voices.protocol.folds):
        enrolled = EXPERTS["speech"].enrol(fold.enrolment)
        table = scores.where(fold=fold_index, snr_db=5).table
        for trial in table.iloc[::7].itertuples():
            probe = voices[trial.probe].under(wb.Condition("white", 5))
            expected = enrolled.score([probe])[0, enrolled.people.index(trial.claimed)]
            assert trial.speech == pytest.approx(expected, rel=1e-3, abs=1e-3)
            assert trial.genuine == (probe.person == trial.claimed)
        impostors = set(table["person"][~table["genuine"]])
        assert impostors.isdisjoint(enrolled.people)


def test_run_scores_do_not_depend_on_impostor_enrolment_samples(voices):
    original = wb.run(voices, EXPERTS).where(fold=0)
    soundfile.write(voices["p0/0"].audio_path, np.random.default_rng(0).uniform(-1, 1, 9000), 8000)

    modified = wb.run(voices, EXPERTS).where(fold=0)

    np.testing.assert_allclose(modified["speech"], original["speech"], rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(modified["q"], original["q"])


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        pytest.param([], "too short", id="empty"),
        pytest.param(np.zeros(8000), "silent", id="silent"),
        pytest.param([0.1, -0.1] * 50, "too short", id="short"),
    ],
)
def test_run_warns_of_unusable_probe_and_counts_missing_scores(voices, signal, reason):
    soundfile.write(voices["p1/4"].audio_path, signal, 8000)

    with pytest.warns(wb.WorkbenchWarning) as caught_warnings:
        scores = wb.run(voices, EXPERTS, snr_db=[0])

    messages = [str(warning.message) for warning in caught_warnings]
    assert any(reason in message for message in messages if "p1-4.wav" in message)
    rates = scores.error_rates()
    assert rates["n_missing"].tolist() == [3 + 6] * 2
    assert rates["eer"].notna().all()
    with pytest.warns(wb.WorkbenchWarning, match="p1-4.wav"):
        wb.run(voices, EXPERTS, snr_db=[0])  # a cached result warns too


def test_run_warns_of_failure_to_enrol_and_scores_other_clients(voices):
    for take in (0, 1):
        soundfile.write(voices[f"p2/{take}"].audio_path, np.zeros(8000), 8000)

    with pytest.warns(wb.WorkbenchWarning) as caught_warnings:
        scores = wb.run(voices, EXPERTS)

    messages = [str(warning.message) for warning in caught_warnings]
    assert any("p2-0.wav and 1 more: excluded" in message for message in messages)
    assert "speech: could not enrol p2" in scores.notes
    assert np.array_equal(np.isnan(scores["speech"]), scores["claimed"] == "p2")


def test_run_raises_on_corrupt_file(voices):
    voices["p0/0"].audio_path.write_bytes(b"RIFF and then nothing")

    with pytest.raises(wb.WorkbenchError, match=r"p0-0\.wav: cannot be read"):
        wb.run(voices.with_people(["p0", "p1", "p3", "p4", "p5"]), EXPERTS)


def test_run_scores_resampled_stereo_probe_like_original(voices):
    original = wb.run(voices, EXPERTS).where(probe="p1/4")
    path = voices["p1/4"].audio_path
    upsampled = soxr.resample(soundfile.read(path)[0], 8000, 44_100)
    soundfile.write(path, np.column_stack([upsampled, upsampled]), 44_100)

    converted = wb.run(voices, EXPERTS).where(probe="p1/4")

    assert np.corrcoef(original["speech"], converted["speech"])[0, 1] > 0.98


def test_run_scores_clipped_probe(voices):
    path = voices["p1/4"].audio_path
    upsampled = soxr.resample(soundfile.read(path)[0], 8000, 44_100)
    soundfile.write(path, (20 * upsampled).clip(-1, 1), 44_100)

    assert np.isfinite(wb.run(voices, EXPERTS)["speech"]).all()


def test_noise_quality_decreases_with_snr_and_needs_no_leading_silence(voices):
    quality = wb.experts.noise_quality().enrol(voices.samples[::5])
    sample = voices["p1/4"]
    probes = [sample.under(wb.Condition("siren", snr_db)) for snr_db in (np.inf, 20, 0)]

    clean_quality, quality_20_db, quality_0_db = quality.score(probes)[:, 0]
    soundfile.write(sample.audio_path, soundfile.read(sample.audio_path)[0][::-1], 8000)
    reversed_quality = quality.score([sample])[0, 0]

    assert clean_quality > quality_20_db > quality_0_db
    assert abs(reversed_quality - clean_quality) < (clean_quality - quality_20_db) / 5


@pytest.mark.parametrize(
    ("experts", "message"),
    [
        ({}, "experts must contain at least one expert"),
        ({"face": wb.experts.eigenfaces()}, "'face' requires image data, but corpus 'voices' has"),
        ({"person": EXPERTS["speech"]}, "'person' already names"),
    ],
)
def test_run_rejects_invalid_experts(voices, experts, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.run(voices, experts)


def test_speech_gmm_rejects_unknown_feature():
    with pytest.raises(wb.WorkbenchError, match="unknown feature 'plp'"):
        wb.experts.speech_gmm("plp+delta")
