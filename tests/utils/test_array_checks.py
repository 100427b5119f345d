import numpy as np
import pytest

import workbench as wb
from workbench import features, metrics, models
from workbench.fusion.formulas import logistic_regression

RNG = np.random.default_rng(0)
SIGNAL = RNG.normal(size=8000).astype(np.float32)
FRAMES = RNG.normal(size=(40, 4))
GMM = models.Gmm(np.ones(1), np.zeros((1, 4)), np.ones((1, 4)))
INDICES = np.arange(4)
TRIALS = {"genuine": INDICES < 2, "claimed": INDICES, "person": INDICES, "n_people": 4}
SIGNAL_FUNCTIONS = [
    "frame_power",
    "mfcc",
    "macv",
    "log_energies",
    "autocorrelation",
    "wideband_mfcc",
    "subband_features",
]


@pytest.mark.parametrize("name", SIGNAL_FUNCTIONS)
@pytest.mark.parametrize(
    ("signal", "message"),
    [
        pytest.param(np.column_stack([SIGNAL, SIGNAL]), r"mono.*\(8000, 2\)", id="stereo"),
        pytest.param(np.vstack([SIGNAL, SIGNAL]), r"mono.*\(2, 8000\)", id="channels-first"),
        pytest.param(SIGNAL.astype(complex), "dtype complex128", id="complex"),
        pytest.param("speech.wav", "signal must have shape", id="path"),
    ],
)
def test_signal_function_rejects_invalid_signal(name, signal, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        getattr(features, name)(signal, rate_hz=8000)


@pytest.mark.parametrize("name", SIGNAL_FUNCTIONS)
def test_signal_function_accepts_list_and_single_column(name):
    function = getattr(features, name)
    expected = function(SIGNAL, rate_hz=8000)
    np.testing.assert_array_equal(function(SIGNAL.tolist(), rate_hz=8000), expected)
    np.testing.assert_array_equal(function(SIGNAL[:, None], rate_hz=8000), expected)


def test_vad_reports_silence_as_unusable():
    with pytest.raises(wb.Unusable, match="silence"):
        features.vad(FRAMES, np.zeros(len(FRAMES)))


def test_deltas_of_integer_ramp_equal_slope():
    assert features.deltas(3 * np.arange(9)[:, None]) == pytest.approx(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: features.has_voice(np.zeros((8000, 2))), "mono"),
        (lambda: features.mfcc(SIGNAL, rate_hz=0), "rate_hz must be positive"),
        (lambda: features.vad(FRAMES, np.ones(39)), r"power must have shape \(40,\)"),
        (lambda: features.vad(FRAMES * np.nan, np.ones(40)), "features .* not finite"),
        (lambda: features.cms(FRAMES, over=np.zeros(40, bool)), "over selects no frame"),
        (lambda: features.deltas(FRAMES, reach=0), "reach must be positive"),
        (lambda: features.equalise(np.zeros((8, 8), np.uint8)), "images must have shape"),
        (lambda: features.equalise(np.zeros((1, 8, 8))), "uint8"),
        (lambda: features.align(np.zeros((8, 8), np.uint8), INDICES), "eyes must have shape"),
        (lambda: features.locate("face.png"), "uint8 array, got str"),
        (lambda: features.fit_pca(np.ones((3, 8, 8))), "vectors must have shape"),
        (lambda: features.fit_pca(FRAMES).project(FRAMES[:, :1]), r"\(\.\.\., 4\)"),
        (lambda: models.fit_gmm(SIGNAL), "frames must have shape"),
        (lambda: models.fit_background([FRAMES, FRAMES.T], n_mixtures=1), r"parts\[1\]"),
        (lambda: models.mean_log_likelihoods([GMM], FRAMES), r"utterances\[0\]"),
        (lambda: models.frame_log_likelihoods([], FRAMES), "models is empty"),
        (lambda: models.adapt(GMM, FRAMES * np.nan, relevance=1), "not finite"),
        (lambda: models.select_cohorts(FRAMES), r"shape \(40, 40\)"),
        (lambda: models.opinions(FRAMES, INDICES[:, None] + 1), r"cohorts must be in \[0, 3\]"),
        (lambda: models.t_norm(SIGNAL), "scores must have shape"),
        (lambda: models.cosine_scores(FRAMES, INDICES, INDICES[:1]), "second must have shape"),
        (lambda: models.cosine_scores(FRAMES, INDICES / 1, INDICES), "first must contain integer"),
        (lambda: models.fit_svms(FRAMES, INDICES), "labels must have shape"),
        (lambda: models.fit_hmm(FRAMES, n_states=2), r"examples\[0\]"),
        (lambda: models.compensated(np.zeros((3, 2, 5)), n_levels=2), "n_levels must divide"),
        (lambda: models.stream_trust(GMM, FRAMES, np.zeros(40, int)), r"orders must be in \[1,"),
        (lambda: metrics.eer(genuine=["high"], impostor=[0]), "genuine must be .* real"),
        (lambda: metrics.cmc(INDICES, genuine=INDICES, probe=INDICES), "must contain booleans"),
        (lambda: metrics.error_vs_reject(INDICES, SIGNAL, shares=0), "quality must have shape"),
        (lambda: metrics.resample_eer(SIGNAL, **TRIALS), "genuine must have shape"),
        (lambda: metrics.resample_rates(INDICES, -INDICES, **TRIALS), "ascending"),
        (lambda: logistic_regression(FRAMES * np.nan, FRAMES), "genuine .* not finite"),
        (lambda: logistic_regression(FRAMES, FRAMES[:, :0]), "impostor is empty"),
        (lambda: logistic_regression(FRAMES.T[:2], FRAMES.T), r"shape \(2, trials\)"),
    ],
)
def test_array_function_names_invalid_argument(call, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        call()


def test_cmc_accepts_zero_one_labels():
    rates = metrics.cmc([3, 1, 1, 2], genuine=[1, 0, 1, 0], probe=[0, 0, 1, 1])
    assert list(rates) == [0.5, 1]
