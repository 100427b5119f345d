"""The peer libraries' implementation of each job in `peer_comparison`, at their best settings."""

import warnings
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Timing, time_function


def compute_librosa_mfcc(signals: np.ndarray) -> np.ndarray:
    """Return MFCCs of shape (..., frames, 16), with Sanderson & Paliwal's filters and Eq. 1."""
    import librosa

    frequencies_hz = librosa.fft_frequencies(sr=8000, n_fft=256)
    edges_hz = inputs.FILTER_EDGES_HZ
    filters = [np.interp(frequencies_hz, edges_hz[i : i + 3], [0, 1, 0]) for i in range(17)]
    filter_bank = np.array(filters, np.float32)
    padded = np.pad(signals, [(0, 0)] * (signals.ndim - 1) + [(0, 96)])
    window = np.pad(np.hamming(160), (0, 96)).astype(np.float32)
    spectrum = librosa.stft(padded, n_fft=256, hop_length=80, window=window, center=False)
    log_energies = np.log(filter_bank @ librosa.util.abs2(spectrum) + 1e-10)
    cepstra = librosa.feature.mfcc(S=log_energies, n_mfcc=17, norm=None)
    return cepstra[..., 1:, :].swapaxes(-1, -2) / 34


def fit_sklearn_gmm(
    frames: np.ndarray, *, mixture_count: int = inputs.MIXTURE_COUNT, variance_floor: float = 1e-6
) -> Any:
    """Fit a diagonal-covariance GMM with exactly ten EM iterations."""
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(
        mixture_count,
        covariance_type="diag",
        max_iter=10,
        tol=0,
        reg_covar=variance_floor,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit(frames)


def _compute_bob_eer(genuine: np.ndarray, impostor: np.ndarray) -> float:
    import bob.measure

    return bob.measure.eer(np.sort(impostor), np.sort(genuine), is_sorted=True)


def time_mfcc() -> Timing:
    signals = inputs.generate_utterances()

    def time_batch_size(batch_size: int) -> Timing:
        batches = np.split(signals, len(signals) // batch_size)
        return time_function(
            lambda: np.concatenate([compute_librosa_mfcc(batch) for batch in batches])[::100],
            repeat_count=3,
        )

    return min(map(time_batch_size, (2, 10, 100)), key=lambda timing: timing.duration_s)


def time_gmm_fitting() -> Timing:
    frame_sets = inputs.generate_frames(inputs.MODEL_COUNT, 1500)
    duration_s, models = time_function(
        lambda: [fit_sklearn_gmm(frames) for frames in frame_sets], repeat_count=3
    )
    log_likelihoods = [
        model.score(frames) for model, frames in zip(models, frame_sets, strict=True)
    ]
    return Timing(duration_s, np.mean(log_likelihoods))


def time_gmm_scoring() -> Timing:
    from sklearn import config_context
    from sklearn.mixture import GaussianMixture

    frame_count = 250
    utterances = inputs.generate_frames(672, frame_count)
    models = []
    for weights, means, variances in inputs.generate_gmm_parameters():
        model = GaussianMixture(inputs.MIXTURE_COUNT, covariance_type="diag")
        model.weights_ = weights.astype(np.float32)
        model.means_ = means.astype(np.float32)
        model.precisions_cholesky_ = (variances**-0.5).astype(np.float32)
        models.append(model)

    def score_batch(frames: np.ndarray) -> list[np.ndarray]:
        return [model.score_samples(frames).reshape(-1, frame_count).mean(1) for model in models]

    def time_batch_size(batch_size: int) -> Timing:
        batches = utterances.reshape(-1, batch_size * frame_count, inputs.DIMENSION_COUNT)
        return time_function(lambda: np.hstack(list(map(score_batch, batches))).T, repeat_count=1)

    with config_context(assume_finite=True):
        return min(map(time_batch_size, (12, 48)), key=lambda timing: timing.duration_s)


def time_eer() -> Timing:
    genuine, impostor = inputs.generate_scores()
    return time_function(lambda: _compute_bob_eer(genuine, impostor), repeat_count=5)


def time_weight_search() -> Timing:
    is_genuine = np.eye(inputs.BSSR1_SUBJECT_COUNT, dtype=bool)
    matrices = [inputs.load_bssr1_scores(system) for system in inputs.BSSR1_SYSTEMS]
    genuine = np.array([scores[is_genuine] for scores in matrices])
    impostor = np.array([scores[~is_genuine] for scores in matrices])
    grid = inputs.make_weight_grid()
    return time_function(
        lambda: [_compute_bob_eer(weights @ genuine, weights @ impostor) for weights in grid],
        repeat_count=2,
    )


def time_bootstrap() -> Timing:
    scores = inputs.load_bssr1_scores("face-C")
    rng = np.random.default_rng(0)

    def resample_eer() -> float:
        subjects = rng.integers(len(scores), size=len(scores))
        impostor = scores[subjects][:, subjects][subjects[:, None] != subjects]
        return _compute_bob_eer(scores[subjects, subjects], impostor)

    return time_function(
        lambda: np.quantile([resample_eer() for _ in range(1000)], inputs.INTERVAL_QUANTILES),
        repeat_count=1,
    )
