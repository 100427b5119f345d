"""The measured results of the speech experts on real corpora."""

import numpy as np
import pytest

import workbench as wb

pytestmark = pytest.mark.real


def test_posterior_union_halves_eer_in_siren_noise_at_small_clean_cost(shared):
    experts = {"baseline": wb.experts.subband_baseline(), "pum": wb.experts.posterior_union()}
    scores = wb.run(wb.load_corpus(shared / "an4"), experts, noise="siren", snr_db=0, qualities={})
    noisy_scores = scores.where(snr_db=0)
    assert noisy_scores.eer("pum") <= noisy_scores.eer("baseline") / 2
    assert scores.clean.eer("pum") <= scores.clean.eer("baseline") + 0.015


def test_universal_compensation_lowers_eer_in_street_noise(shared):
    experts = {
        "baseline": wb.experts.subband_baseline(),
        "uc": wb.experts.universal_compensation(),
    }
    condition = wb.Condition(str(shared / "noise/ambient/city.ogg"), 5)
    scores = wb.run(wb.load_corpus(shared / "an4"), experts, conditions=[condition], qualities={})
    # The paper's ratio, 0.47, is not reached.
    assert scores.eer("uc") < 0.6 * scores.eer("baseline")


def test_hmms_halve_gmm_eer_on_repeated_digits(shared):
    experts = {
        "gmm": wb.experts.posterior_union(rate_hz=8000, use_hmms=False),
        "hmm": wb.experts.posterior_union(rate_hz=8000, use_hmms=True),
    }
    scores = wb.run(wb.load_corpus(shared / "fsdd"), experts, qualities={}).test.where(split=0)
    assert scores.eer("hmm") < scores.eer("gmm") / 2


def test_recommended_speech_meets_mean_eer_limit_in_noise_on_vidtimit(shared):
    corpus = wb.load_corpus(shared / "vidtimit")
    scores = wb.run(corpus, {"speech": wb.experts.recommended_speech()}, snr_db=range(28, -9, -4))
    assert (
        np.mean([snr_scores.eer("speech") for _, snr_scores in scores.group_by("snr_db")]) < 0.105
    )


def test_recommended_speech_and_cms_meet_eer_limits_across_channels(shared):
    corpus = wb.load_corpus(shared / "vidtimit", protocol="closed-set")
    simulated_channels = ["room:0.8", "mic:6", "slope:6"]
    codec_channels = ["telephone", "g711", "mp3:16"]
    channels = [shared / "rooms/seminar-room.wav", *simulated_channels, *codec_channels]
    experts = {
        "default": wb.experts.recommended_speech(),
        "all copies": wb.experts.recommended_speech(samples_per_condition=6),
        "cms": wb.experts.gmm_ubm(subtract_mean=True),
    }

    scores = wb.run(corpus, experts, channel=channels, qualities={})

    eers = scores.error_rates().pivot(index="condition", columns="system", values="eer")
    eer_increases = eers - eers.loc["direct"]
    assert eers.loc["direct", "default"] < 0.08
    assert eers["default"].max() < 0.105
    assert eers.loc["direct", "all copies"] < 0.06
    assert eers["all copies"].max() < 0.092
    assert eers.loc[["room:seminar-room", *simulated_channels], "all copies"].max() < 0.077
    assert eer_increases.loc[["mic:6", "slope:6"], "cms"].max() < 0.025
