from dataclasses import astuple

import numpy as np
import pytest

import workbench as wb
from workbench.papers.claims import HAZEN_CLAIMS, SANDERSON_CLAIMS, decide_verdict
from workbench.papers.evidence import BootstrapEers


def simulate_difference(value, std):
    resamples = value + std * np.random.default_rng(0).normal(size=999)
    return wb.metrics.Resampled(value, resamples, 1000, 100)


@pytest.mark.parametrize(
    ("values_and_stds", "bound", "expected_verdict", "expected_value"),
    [
        ([(-0.05, 0.01)], 0, "holds", -0.05),
        ([(0.05, 0.01)], 0, "fails", 0.05),
        ([(-0.05, 0.04)], 0, "too few trials to tell", -0.05),
        ([(0.0, 0.0)], 0, "too few trials to tell", 0.0),
        ([(0.005, 0.002)], 0.02, "holds", 0.005),
        ([(-0.2, 0.01), (-0.01, 0.01)], 0, "too few trials to tell", -0.01),
        ([(0.1, 0.2), (0.05, 0.01), (-0.2, 0.01)], 0, "fails", 0.05),
    ],
)
def test_decide_verdict_uses_least_favourable_interval(
    values_and_stds, bound, expected_verdict, expected_value
):
    differences = [simulate_difference(value, std) for value, std in values_and_stds]

    difference, verdict = decide_verdict(differences, bound)

    assert verdict == expected_verdict
    assert difference.value == expected_value


def test_bootstrap_eer_difference_equals_paired_test():
    scores = wb.load_scores()
    expected = scores.where(snr_db=0).difference("face", "speech")

    eer_difference = BootstrapEers(scores).compute_difference("face", "speech", [0])

    assert astuple(eer_difference.difference) == pytest.approx(astuple(expected))


@pytest.mark.integration
def test_claims_figure_evaluates_only_speech_claims_on_audio_only_corpus(audio_only_corpus):
    corpus = wb.Corpus("voices", audio_only_corpus.samples, "fixed", "synthetic")
    expected_claims = [
        claim.text for claim in SANDERSON_CLAIMS + HAZEN_CLAIMS if claim.section.startswith("5")
    ]

    result = wb.papers.figure("claims", corpus)

    assert result.table["claim"].tolist() == expected_claims
    assert (result.table["low"] < result.table["difference"]).all()
    assert "do not test the papers' claims" in result.caption
