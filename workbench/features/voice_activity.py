"""The parametric voice activity detector (VAD) of Sanderson & Paliwal, section 5.1."""

import numpy as np

from workbench.errors import Unusable
from workbench.features._kernels.z_scores import compute_squared_z_scores
from workbench.features.speech import frame_signal
from workbench.utils.array_checks import check_array, check_positive


def frame_power(signal: np.ndarray, *, rate_hz: int) -> np.ndarray:
    """Compute the mean square of each frame of 20 ms, at 100 frames per second.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio, with full scale at 1.
    rate_hz : int
        The sampling rate of `signal`.

    Returns
    -------
    ndarray of shape (frames,)
        0 in digital silence.
    """
    frames = frame_signal(signal, rate_hz=rate_hz)
    return np.einsum("fs,fs->f", frames, frames) / frames.shape[1]


def select_background_frames(power: np.ndarray, *, n_frames: int = 30) -> np.ndarray:
    """Return the indices of noise-only frames: the first `n_frames`, as the paper assumes.

    If those are over 3 dB louder than the quietest frames, the recording starts with speech, and
    the quietest are returned. Digital silence carries no information on the noise and is ignored.
    At most a third of the other frames is returned.
    """
    nonsilent_indices = np.flatnonzero(power > 0)
    count = min(n_frames, max(1, len(nonsilent_indices) // 3))
    leading_indices = nonsilent_indices[:count]
    power_order = np.argsort(power[nonsilent_indices], kind="stable")
    quietest_indices = np.sort(nonsilent_indices[power_order[:count]])
    if power[leading_indices].sum() <= 2 * power[quietest_indices].sum():
        return leading_indices
    return quietest_indices


def squared_z(features: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return (frames, dimensions) squared z-scores under a Gaussian of the `background` frames.

    With ``noise = features[background]``, they are ``(features - noise.mean(0))**2 / noise.var(0)``
    and a frame's log likelihood is a constant minus half their sum. Each variance is at least
    0.001 times that of the whole recording.
    """
    return compute_squared_z_scores(features, background)


def select_speech_frames(
    distances: np.ndarray, *, threshold: float = 1.5, min_fraction: float = 0.3
) -> np.ndarray:
    """Return a (frames,) mask of speech, given each frame's mean `squared_z` in `distances`.

    The distance of noise is about 1, so `threshold` replaces the paper's unstated threshold on the
    log likelihood. At least `min_fraction` of the frames is selected, not counting those with a
    distance of -inf.
    """
    is_speech = distances >= threshold
    if np.count_nonzero(is_speech) > min_fraction * len(is_speech):
        return is_speech
    eligible_distances = distances[distances > -np.inf]
    rank = min(int((1 - min_fraction) * len(eligible_distances)), len(eligible_distances) - 1)
    return distances >= min(threshold, np.partition(eligible_distances, rank)[rank])


def vad(
    features: np.ndarray, power: np.ndarray, *, n_noise_frames: int = 30, threshold: float = 1.5
) -> np.ndarray:
    """Detect speech frames with the voice activity detector of Sanderson & Paliwal, section 5.1.

    One Gaussian models the background noise, and frames with a low likelihood under it are speech.
    At least 30% of the frames are selected.

    Parameters
    ----------
    features : ndarray of shape (frames, dimensions)
        The feature vectors.
    power : ndarray of shape (frames,)
        The `frame_power` of the same frames.
    n_noise_frames : int
        The number of frames to which the noise model is fitted: the first ones, or the quietest if
        the recording starts with speech.
    threshold : float
        The minimum mean squared z-score of a speech frame. That of noise is about 1.

    Returns
    -------
    boolean ndarray of shape (frames,)
        True for speech.

    Examples
    --------
    >>> signal = wb.load_corpus("demo")[0].audio(rate_hz=8000)
    >>> cepstra = wb.features.mfcc(signal, rate_hz=8000)
    >>> is_speech = wb.features.vad(cepstra, wb.features.frame_power(signal, rate_hz=8000))
    >>> bool(is_speech[:20].mean() < 0.2 < 0.8 < is_speech[60:200].mean())
    True
    """
    features = check_array("features", features, ("frames", "dimensions"), "float", finite=True)
    power = check_array("power", power, (len(features),), finite=True)
    check_positive(n_noise_frames=n_noise_frames)
    is_nonsilent = power > 0
    if not is_nonsilent.any():
        raise Unusable("power must be above 0 in at least one frame, got only digital silence")
    noise_indices = select_background_frames(power, n_frames=n_noise_frames)
    distances = squared_z(features, noise_indices).mean(axis=1)
    return select_speech_frames(np.where(is_nonsilent, distances, -np.inf), threshold=threshold)
