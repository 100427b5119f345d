"""Sanderson & Paliwal's experiment as an optimised librosa, scikit-learn and OpenCV script.

It shares features between feature sets, fits each subject's GMM once for all folds, scores all
probes in one call, and detects faces at half resolution. A cohort is all other clients, which is
cheaper than selecting one. Libraries are imported inside functions, so their import is timed too.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import get_data_path
from benchmarks.inputs import FEATURE_SETS
from benchmarks.peer_jobs import compute_librosa_mfcc, fit_sklearn_gmm

SNRS_DB = (np.inf, *range(28, -9, -4))
FOLD_COUNT = 4
ENROLMENT_COUNT = 6  # recordings per subject: session 1
PROBE_SESSIONS = [2, 2, 3, 3]  # of each subject's remaining recordings
NOISE_FRAME_COUNT = 30  # leading frames without speech

Features = dict[str, np.ndarray]


class RotatedProtocol:
    """Four folds, in each of which a different quarter of the subjects are the impostors."""

    def __init__(self, subject_count: int) -> None:
        subjects = np.arange(subject_count)
        self.fold_clients = [subjects[subjects % FOLD_COUNT != i] for i in range(FOLD_COUNT)]
        probe_subjects = subjects.repeat(len(PROBE_SESSIONS))
        genuine_masks = [probe_subjects[:, None] == clients for clients in self.fold_clients]
        self._trial_masks = [mask | ~mask.any(axis=1, keepdims=True) for mask in genuine_masks]
        self.genuine = self.gather_trials(genuine_masks)
        probe_sessions = np.tile(PROBE_SESSIONS, subject_count)
        is_session_3 = self.gather_trials([probe_sessions[:, None] == 3] * FOLD_COUNT)
        self.split_masks = is_session_3, ~is_session_3

    def gather_trials(self, fold_matrices: list[np.ndarray]) -> np.ndarray:
        """Return one value per trial, from a (probes, clients) or (probes, 1) matrix per fold."""
        pairs = zip(fold_matrices, self._trial_masks, strict=True)
        return np.concatenate([np.broadcast_to(matrix, mask.shape)[mask] for matrix, mask in pairs])

    def compute_mean_eer(self, scores: np.ndarray) -> float:
        """Return the mean EER of the two probe sessions."""
        return np.mean([compute_eer(scores[mask], self.genuine[mask]) for mask in self.split_masks])


def compute_eer(scores: np.ndarray, genuine: np.ndarray) -> float:
    from sklearn.metrics import roc_curve

    false_acceptance, true_acceptance, _ = roc_curve(genuine, scores)
    return np.interp(0, false_acceptance + true_acceptance - 1, false_acceptance)


def compute_log_likelihoods(models: list[Any], probes: list[np.ndarray]) -> np.ndarray:
    """Return the mean frame log-likelihoods, of shape (probes, models)."""
    frames = np.vstack(probes)
    frame_counts = np.array([len(probe) for probe in probes])
    offsets = np.cumsum(frame_counts) - frame_counts
    return np.array(
        [np.add.reduceat(model.score_samples(frames), offsets) / frame_counts for model in models]
    ).T


def normalise_by_cohort(log_likelihoods: np.ndarray) -> np.ndarray:
    """Subtract the logarithm of the mean likelihood of all other clients."""
    from scipy.special import logsumexp

    cohort_mask = 1 - np.eye(log_likelihoods.shape[1])
    cohort_weights = cohort_mask / cohort_mask[0].sum()
    return log_likelihoods - logsumexp(log_likelihoods[:, None], b=cohort_weights, axis=2)


def extract_speech_features(signal: np.ndarray) -> Features:
    import librosa

    mfcc = compute_librosa_mfcc(signal)
    frames = librosa.util.frame(signal, frame_length=160, hop_length=80, axis=0)
    correlation = librosa.autocorrelate(frames, max_size=129)
    macv = np.maximum.reduceat(correlation / correlation[:, :1], [16, 39, 61, 84, 106], axis=1)
    delta = librosa.feature.delta(mfcc, width=5, axis=0, mode="nearest")
    return {"mfcc": mfcc, "cms": mfcc - mfcc.mean(0), "delta": delta, "macv": macv}


def select_speech_frames(features: Features, feature_set: str) -> np.ndarray:
    """Concatenate the features in `feature_set`, and return the frames that the VAD retains."""
    frames = np.hstack([features[name] for name in feature_set.split("+")], dtype=np.float32)
    noise_frames = frames[:NOISE_FRAME_COUNT]
    distances = np.mean((frames - noise_frames.mean(0)) ** 2 / noise_frames.var(0), axis=1)
    return frames[distances >= min(1.5, np.quantile(distances, 0.7))]


def get_noise_frames(features: Features) -> np.ndarray:
    return features["mfcc"][:NOISE_FRAME_COUNT]


def fit_speaker_model(utterances: list[Features], feature_set: str) -> Any:
    frames = np.vstack([select_speech_frames(features, feature_set) for features in utterances])
    return fit_sklearn_gmm(frames)


def score_speech(
    audio_paths: list[list[Path]], protocol: RotatedProtocol
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return each feature set's scores and the quality measure q, all of shape (SNRs, trials)."""
    import librosa

    signals = [[librosa.load(path, sr=8000)[0] for path in paths] for paths in audio_paths]
    enrolments = [
        [extract_speech_features(signal) for signal in subject_signals[:ENROLMENT_COUNT]]
        for subject_signals in signals
    ]
    speaker_models = {
        feature_set: [fit_speaker_model(utterances, feature_set) for utterances in enrolments]
        for feature_set in FEATURE_SETS
    }
    noise_models = []
    for clients in protocol.fold_clients:
        frames = [get_noise_frames(features) for i in clients for features in enrolments[i]]
        noise_models.append(fit_sklearn_gmm(np.vstack(frames), mixture_count=1))

    rng = np.random.default_rng(0)
    probe_signals = [
        signal for subject_signals in signals for signal in subject_signals[ENROLMENT_COUNT:]
    ]
    noises = [rng.standard_normal(len(signal), np.float32) for signal in probe_signals]
    scores = {feature_set: [] for feature_set in FEATURE_SETS}
    qualities = []
    for snr_db in SNRS_DB:
        probes = [
            extract_speech_features(signal + noise * float(signal.std() * 10 ** (-snr_db / 20)))
            for signal, noise in zip(probe_signals, noises, strict=True)
        ]
        probe_qualities = compute_log_likelihoods(noise_models, list(map(get_noise_frames, probes)))
        qualities.append(protocol.gather_trials(list(probe_qualities.T[:, :, None])))
        for feature_set, models in speaker_models.items():
            probe_frames = [select_speech_frames(probe, feature_set) for probe in probes]
            log_likelihoods = compute_log_likelihoods(models, probe_frames)
            fold_scores = [
                normalise_by_cohort(log_likelihoods[:, clients])
                for clients in protocol.fold_clients
            ]
            scores[feature_set].append(protocol.gather_trials(fold_scores))
    return {name: np.array(rows) for name, rows in scores.items()}, np.array(qualities)


def locate_eyes(image: np.ndarray, face_detector: Any, eye_detector: Any) -> np.ndarray | None:
    """Return the (x, y) of both eyes of the largest face, or None if no face is detected."""
    import cv2

    face_boxes = face_detector.detectMultiScale(
        cv2.pyrDown(image), scaleFactor=1.1, minNeighbors=3, minSize=(50, 50)
    )
    if not len(face_boxes):
        return None
    left, top, size, _ = 2 * max(face_boxes, key=lambda box: box[2])
    eyes = np.array([[0.31, 0.39], [0.69, 0.39]]) * size
    eye_region = image[top : top + size * 6 // 10, left : left + size]
    eye_boxes = eye_detector.detectMultiScale(eye_region, scaleFactor=1.1, minNeighbors=3)
    for x, y, width, height in eye_boxes:
        centre = x + width / 2, y + height / 2
        distances = np.hypot(*(eyes - centre).T)
        if distances.min() < 0.1 * size:
            eyes[distances.argmin()] = centre
    return eyes + np.array([left, top])


def extract_face_windows(directory: Path, face_detector: Any, eye_detector: Any) -> np.ndarray:
    """Return the aligned, equalised face windows of a directory of frames: (frames, pixels)."""
    import cv2

    windows = []
    for path in sorted(directory.iterdir()):
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        eyes = locate_eyes(image, face_detector, eye_detector)
        if eyes is not None:
            transform = cv2.estimateAffinePartial2D(eyes, np.array([[16.0, 18], [48, 18]]))[0]
            windows.append(cv2.equalizeHist(cv2.warpAffine(image, transform, (64, 56))).ravel())
    return np.array(windows, np.float32)


def score_faces(audio_paths: list[list[Path]], protocol: RotatedProtocol) -> np.ndarray:
    """Return the eigenface score of each trial, from the video of each recording."""
    import cv2
    from sklearn.decomposition import PCA

    detectors = [
        cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
        for name in ("frontalface_default", "eye")
    ]
    enrolment_windows = []
    probe_windows = []
    for paths in audio_paths:
        directories = [path.parent.parent / "video" / path.stem for path in paths]
        clip_windows = [extract_face_windows(directory, *detectors) for directory in directories]
        enrolment_windows.append(np.vstack(clip_windows[:ENROLMENT_COUNT]))
        probe_windows += clip_windows[ENROLMENT_COUNT:]

    fold_scores = []
    for clients in protocol.fold_clients:
        pca = PCA(40, random_state=0).fit(np.vstack([enrolment_windows[i] for i in clients]))
        variance_floor = float(pca.explained_variance_[-1])
        models = [
            fit_sklearn_gmm(
                pca.transform(enrolment_windows[i]), mixture_count=1, variance_floor=variance_floor
            )
            for i in clients
        ]
        probes = [pca.transform(windows) for windows in probe_windows]
        fold_scores.append(normalise_by_cohort(compute_log_likelihoods(models, probes)))
    return protocol.gather_trials(fold_scores)


def evaluate_fusion(
    *,
    speech_scores: np.ndarray,
    face_scores: np.ndarray,
    qualities: np.ndarray,
    genuine: np.ndarray,
    is_dev: np.ndarray,
) -> list[float]:
    """Return the mean test EERs of fixed and adaptive fusion.

    `speech_scores` and `qualities` have shape (SNRs, trials), and the other arrays (trials,).
    """
    from scipy.special import expit

    def normalise_scores(scores: np.ndarray, clean_scores: np.ndarray) -> np.ndarray:
        genuine_scores = clean_scores[is_dev & genuine]
        std = genuine_scores.std()
        return expit((scores - genuine_scores.mean() + 2 * std) / (2 * std))

    speech = normalise_scores(speech_scores, speech_scores[0])
    face = normalise_scores(face_scores, face_scores)

    def compute_fused_eer(weight: Any, mask: np.ndarray, snr_count: int = len(SNRS_DB)) -> float:
        fused = (weight * speech + (1 - weight) * face)[:snr_count]
        return np.mean([compute_eer(scores[mask], genuine[mask]) for scores in fused])

    fixed_weight = min(
        np.linspace(0, 1, 101), key=lambda weight: compute_fused_eer(weight, is_dev, snr_count=1)
    )
    dev_qualities = qualities[:, is_dev]
    slopes = [2**exponent / dev_qualities.std() for exponent in range(5)]
    midpoints = np.quantile(dev_qualities, np.linspace(0, 0.9, 14))
    candidate_weights = [
        fixed_weight * expit(slope * (qualities - midpoint))
        for slope in slopes
        for midpoint in midpoints
    ]
    adaptive_weight = min(candidate_weights, key=lambda weight: compute_fused_eer(weight, is_dev))
    return [compute_fused_eer(weight, ~is_dev) for weight in (fixed_weight, adaptive_weight)]


def time_sanderson_experiment() -> dict[str, Any]:
    """Return the total time, the time of the speech experiments, and each system's mean EER."""
    start = time.perf_counter()
    audio_paths = [
        sorted(subject_directory.glob("audio/*.wav"), key=lambda path: path.stem)
        for subject_directory in sorted(get_data_path("vidtimit").iterdir())
    ]
    protocol = RotatedProtocol(len(audio_paths))
    speech_scores, qualities = score_speech(audio_paths, protocol)
    eers = [
        np.mean([protocol.compute_mean_eer(scores) for scores in speech_scores[feature_set]])
        for feature_set in FEATURE_SETS
    ]
    speech_s = time.perf_counter() - start

    face_scores = score_faces(audio_paths, protocol)
    fusion_eers = [
        evaluate_fusion(
            speech_scores=speech_scores[FEATURE_SETS[-1]],
            face_scores=face_scores,
            qualities=qualities,
            genuine=protocol.genuine,
            is_dev=is_dev,
        )
        for is_dev in protocol.split_masks
    ]
    eers += [protocol.compute_mean_eer(face_scores), *np.mean(fusion_eers, axis=0)]
    return {"total_s": time.perf_counter() - start, "speech_s": speech_s, "eers": eers}
