import numpy as np
import pytest

import workbench as wb
from tests.kaldi_reference import compute_reference_fbank
from tests.recordings import make_white_noise
from workbench.features import compute_kaldi_fbank

TOLERANCE = 2e-3  # in log energy; the reference computes its FFT in float32


def assert_matches_reference(signal, **options):
    expected = compute_reference_fbank(signal, **options)
    actual = compute_kaldi_fbank(signal, **options)
    np.testing.assert_allclose(actual, expected, atol=TOLERANCE, rtol=0)


@pytest.mark.parametrize("window", ["povey", "hamming"])
@pytest.mark.parametrize(("rate_hz", "n_filters"), [(16000, 80), (8000, 23), (22050, 40)])
def test_compute_kaldi_fbank_matches_reference_options(rate_hz, n_filters, window):
    signal = make_white_noise(0) / 2**15 + 0.1
    assert_matches_reference(signal, rate_hz=rate_hz, n_filters=n_filters, window=window)


@pytest.mark.parametrize("sample_count", [400, 559, 560, 160_400])
def test_compute_kaldi_fbank_matches_reference_at_frame_boundaries(sample_count):
    assert_matches_reference(make_white_noise(1, sample_count) / 2**15, rate_hz=16000)


def test_compute_kaldi_fbank_matches_reference_on_digital_silence():
    assert_matches_reference(np.zeros(1000), rate_hz=16000)


@pytest.mark.real
@pytest.mark.parametrize("corpus_name", ["vidtimit", "an4"])
def test_compute_kaldi_fbank_matches_reference_on_real_speech(shared, corpus_name):
    for sample in wb.load_corpus(shared / corpus_name).samples[::40]:
        assert_matches_reference(sample.audio(rate_hz=16000), rate_hz=16000, window="hamming")


def test_compute_kaldi_fbank_rejects_signal_shorter_than_one_frame():
    with pytest.raises(wb.Unusable, match=r"400.*399"):
        compute_kaldi_fbank(np.zeros(399), rate_hz=16000)


@pytest.mark.parametrize(
    ("name", "value"), [("rate_hz", 16), ("n_filters", 0), ("n_filters", 200), ("window", "hann")]
)
def test_compute_kaldi_fbank_rejects_invalid_option(name, value):
    with pytest.raises(wb.WorkbenchError, match=f"{name}.*{value}"):
        compute_kaldi_fbank(np.zeros(1000), **{"rate_hz": 16000} | {name: value})
