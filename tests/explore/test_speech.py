import re
from io import BytesIO

import numpy as np
import pytest
import soundfile

import workbench as wb

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def shared_feature_explorer(demo):
    return wb.explore.speech_features(demo)


@pytest.fixture
def feature_explorer(shared_feature_explorer):
    return shared_feature_explorer.set(noise="white", channel="direct", feature="mfcc")


@pytest.fixture(scope="module")
def gmm_explorer(demo):
    return wb.explore.gmm(demo)


def parse_decimals(explorer):
    return [float(token) for token in re.findall(r"-?\d+\.\d+", explorer.text)]


def get_player_wav(explorer):
    return BytesIO(explorer.sidebar.children[-1].value)


def test_speech_features_correlation_decreases_with_snr(feature_explorer):
    clean, moderate, severe = (
        parse_decimals(feature_explorer.set(snr_db=snr_db))[0] for snr_db in (np.inf, 16, -8)
    )

    assert clean == 1
    assert clean > moderate > severe


def test_speech_features_player_has_noisy_signal(feature_explorer, demo):
    expected = demo[0].under(wb.Condition("white", -8)).audio(rate_hz=8000)

    signal, _ = soundfile.read(get_player_wav(feature_explorer.set(snr_db=-8)))

    assert np.corrcoef(signal, expected)[0, 1] > 0.999


def test_speech_features_readout_names_selected_feature(feature_explorer):
    assert "macv" in feature_explorer.set(feature="macv", noise="siren", snr_db=-8).text


def test_speech_features_narrowband_codec_shifts_only_wideband_features(feature_explorer, demo):
    narrowband = feature_explorer.set(snr_db=np.inf, channel="g711")
    wideband = wb.explore.speech_features(demo, rate_hz=16000).set(snr_db=np.inf, channel="g711")

    assert parse_decimals(narrowband)[1] < 0.5
    assert parse_decimals(wideband)[1] > 2
    assert soundfile.info(get_player_wav(wideband)).samplerate == 16000
    for feature in wideband.controls["feature"].options:
        assert f"clean {feature} have" in wideband.set(feature=feature).text


def test_gmm_overfits_with_many_mixtures(gmm_explorer):
    training_8, held_out_8 = parse_decimals(gmm_explorer.set(steps=30, mixtures=8))
    training_64, held_out_64 = parse_decimals(gmm_explorer.set(mixtures=64))

    assert training_64 > training_8
    assert held_out_64 < held_out_8


def test_gmm_training_likelihood_increases_monotonically(gmm_explorer):
    log_likelihoods = [
        parse_decimals(gmm_explorer.set(mixtures=4, steps=step))[0] for step in (0, 1, 5, 30)
    ]
    training_curve = gmm_explorer.canvas.figure.axes[1].lines[0].get_ydata()

    assert log_likelihoods == sorted(set(log_likelihoods))
    assert np.diff(training_curve).min() > -1e-5
