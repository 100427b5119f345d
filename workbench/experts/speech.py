"""Speech front ends: those of both papers, and that of the recommended expert."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from workbench.cache.memory import memory_cached
from workbench.corpora.media.audio import read_native_rate_hz
from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.features import multistream, speech, speech_presence, subband, voice_activity
from workbench.features.speech import RATE_HZ
from workbench.utils.arrays import select_evenly_spaced_indices

SPEECH_FEATURE_TYPES = ("mfcc", "cms", "delta", "macv")
MIN_DURATION_S = 0.1
MIN_RATE_HZ = 8000
MAX_RATE_HZ = 48000

_MIN_PEAK_TO_PEAK = 1e-6
_RATE_CHECK_FILES = 9
_SILENT_MESSAGE = "the recording is silent"


def load_usable_audio(sample: Sample, *, rate_hz: int) -> np.ndarray:
    """Load the sample's audio at `rate_hz`. Raise `Unusable` if it is too short or silent."""
    signal = sample.audio(rate_hz=rate_hz)
    if len(signal) < MIN_DURATION_S * rate_hz:
        raise Unusable(
            f"the recording is too short: expected at least {MIN_DURATION_S} s, "
            f"got {len(signal) / rate_hz:.3f} s"
        )
    if np.ptp(signal) < _MIN_PEAK_TO_PEAK:
        raise Unusable(_SILENT_MESSAGE)
    return signal


def require_speech(sample: Sample) -> None:
    """Raise `Unusable` unless the audio contains speech. Experts would score even a pure tone."""
    if not speech_presence.has_voice(load_usable_audio(sample, rate_hz=speech_presence.RATE_HZ)):
        raise Unusable("no speech detected")


@dataclass(frozen=True, eq=False)
class _NarrowbandAnalysis:
    """Intermediate results shared by all feature stacks and by the noise quality measure.

    Attributes
    ----------
    features : dict of str to ndarray of shape (frames, dimensions)
        The features of each type in `SPEECH_FEATURE_TYPES`.
    vad_distances : dict of str to ndarray of shape (frames,)
        For each type, `squared_z` summed over dimensions. It is -inf in digital silence.
    background_mfcc : ndarray of shape (background frames, dimensions)
        The MFCCs of the frames that represent the background noise.
    """

    features: dict[str, np.ndarray]
    vad_distances: dict[str, np.ndarray]
    background_mfcc: np.ndarray


@memory_cached
def _analyse_narrowband(sample: Sample, n_noise_frames: int) -> _NarrowbandAnalysis:
    signal = load_usable_audio(sample, rate_hz=RATE_HZ)
    power = voice_activity.frame_power(signal, rate_hz=RATE_HZ)
    has_signal = power > 0
    if not has_signal.any():
        raise Unusable(_SILENT_MESSAGE)
    mfcc = speech.mfcc(signal, rate_hz=RATE_HZ)
    features = {
        "mfcc": mfcc,
        "delta": speech.deltas(mfcc),
        "macv": speech.macv(signal, rate_hz=RATE_HZ),
    }
    background_frames = voice_activity.select_background_frames(power, n_frames=n_noise_frames)
    silence_offset = np.where(has_signal, np.float32(0), -np.inf)
    vad_distances = {
        name: np.einsum("fd->f", voice_activity.squared_z(frames, background_frames))
        + silence_offset
        for name, frames in features.items()
    }
    features["cms"] = speech.cms(mfcc, over=has_signal)
    vad_distances["cms"] = vad_distances["mfcc"]  # z-scores do not depend on the mean
    return _NarrowbandAnalysis(features, vad_distances, mfcc[background_frames])


@dataclass(frozen=True)
class SpeechFeatures:
    """Sanderson & Paliwal's front end (Eq. 34): features at 8 kHz, of the frames with speech.

    Calling it on a `Sample` returns (frames, dimensions).

    Parameters
    ----------
    stack : str
        Any of ``mfcc``, ``cms``, ``delta`` and ``macv``, joined by ``+``.
    n_noise_frames : int
        The number of 10 ms frames from which the background noise is estimated.
    vad_threshold : float
        The threshold of `features.vad`. 0 retains all frames except digital silence.
    """

    stack: str = "cms+delta+macv"
    n_noise_frames: int = 30
    vad_threshold: float = 1.5
    senses = ("audio",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "stack", self.stack.lower().replace(" ", "").replace("δ", "delta"))
        for name in self.stack.split("+"):
            if name not in SPEECH_FEATURE_TYPES:
                raise WorkbenchError(
                    f"stack has an unknown feature {name!r}; "
                    f"expected any of {', '.join(SPEECH_FEATURE_TYPES)}, joined by +"
                )

    def all_frames(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Compute the features of all frames, and the VAD's mask.

        Parameters
        ----------
        sample : Sample
            A sample with audio.

        Returns
        -------
        features : ndarray of shape (frames, dimensions)
            100 frames per second.
        is_speech : boolean ndarray of shape (frames,)
        """
        analysis = _analyse_narrowband(sample.only("audio"), self.n_noise_frames)
        names = self.stack.split("+")
        features = np.concatenate([analysis.features[name] for name in names], axis=1)
        total_distances = reduce(np.add, [analysis.vad_distances[name] for name in names])
        mean_distances = total_distances / features.shape[1]
        return features, voice_activity.select_speech_frames(
            mean_distances, threshold=self.vad_threshold
        )

    def __call__(self, sample: Sample) -> np.ndarray:
        features, is_speech = self.all_frames(sample)
        return features.compress(is_speech, axis=0)


@dataclass(frozen=True)
class BackgroundFeatures:
    """Unnormalised MFCCs of the frames without speech, for Sanderson & Paliwal's Eq. 24."""

    n_noise_frames: int = 30
    senses = ("audio",)

    def __call__(self, sample: Sample) -> np.ndarray:
        return _analyse_narrowband(sample.only("audio"), self.n_noise_frames).background_mfcc


def _check_rate(rate_hz: int) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise WorkbenchError(f"rate_hz must be in [{MIN_RATE_HZ}, {MAX_RATE_HZ}], got {rate_hz}")


@dataclass(frozen=True)
class WidebandFeatures:
    """A front end of MFCCs and their deltas: Hazen et al., section 2.1.

    Calling it on a `Sample` returns (frames, 40), for all frames except digital silence.

    Parameters
    ----------
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.
    subtract_mean : bool
        Whether to apply cepstral mean subtraction, which compensates for a change of microphone.
    """

    rate_hz: int = subband.RATE_HZ
    subtract_mean: bool = False
    senses = ("audio",)

    def __post_init__(self) -> None:
        _check_rate(self.rate_hz)

    def all_frames(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Compute the features of all frames, and a mask that is False in digital silence.

        Parameters
        ----------
        sample : Sample
            A sample with audio.

        Returns
        -------
        features : ndarray of shape (frames, 40)
            100 frames per second.
        has_signal : boolean ndarray of shape (frames,)
        """
        return _compute_wideband_features(self, sample.only("audio"))

    def __call__(self, sample: Sample) -> np.ndarray:
        features, has_signal = self.all_frames(sample)
        return features[has_signal]


@memory_cached
def _compute_wideband_features(
    front_end: WidebandFeatures, sample: Sample
) -> tuple[np.ndarray, np.ndarray]:
    signal = load_usable_audio(sample, rate_hz=front_end.rate_hz)
    has_signal = voice_activity.frame_power(signal, rate_hz=front_end.rate_hz) > 0
    mfcc = subband.wideband_mfcc(signal, rate_hz=front_end.rate_hz)
    static = speech.cms(mfcc, over=has_signal) if front_end.subtract_mean else mfcc
    return np.hstack([static, speech.deltas(mfcc)]), has_signal


@dataclass(frozen=True)
class SubbandFeatures:
    """A front end of 20 two-dimensional sub-band streams: Hazen et al., section 5.3.

    Calling it on a `Sample` returns (frames, 40).

    Parameters
    ----------
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.
    keep_fraction : float
        The fraction of non-silent frames to retain, in order of decreasing power.
    """

    rate_hz: int = subband.RATE_HZ
    keep_fraction: float = 0.6
    senses = ("audio",)

    def __post_init__(self) -> None:
        _check_rate(self.rate_hz)
        if not 0 < self.keep_fraction <= 1:
            raise WorkbenchError(f"keep_fraction must be in (0, 1], got {self.keep_fraction}")

    def all_frames(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Compute the features of all frames, and a mask of the frames to use.

        Parameters
        ----------
        sample : Sample
            A sample with audio.

        Returns
        -------
        features : ndarray of shape (frames, 40)
            100 frames per second.
        is_retained : boolean ndarray of shape (frames,)
        """
        features, power = _compute_subband_features(sample.only("audio"), self.rate_hz)
        return features, power >= np.quantile(power[power > 0], 1 - self.keep_fraction)

    def __call__(self, sample: Sample) -> np.ndarray:
        features, is_retained = self.all_frames(sample)
        return features[is_retained]


@memory_cached
def _compute_subband_features(sample: Sample, rate_hz: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and the power of each frame."""
    signal = load_usable_audio(sample, rate_hz=rate_hz)
    power = voice_activity.frame_power(signal, rate_hz=rate_hz)
    if not power.any():
        raise Unusable(_SILENT_MESSAGE)
    return subband.subband_features(signal, rate_hz=rate_hz), power


def select_analysis_rate_hz(samples: Sequence[Sample]) -> int:
    """Return 16 kHz, or the median native rate if that is lower and leaves upper bands empty."""
    paths = [sample.audio_path for sample in samples if sample.audio_path]
    rates_hz = [
        read_native_rate_hz(paths[i])
        for i in select_evenly_spaced_indices(len(paths), _RATE_CHECK_FILES)
    ]
    return int(np.clip(np.median(rates_hz or [subband.RATE_HZ]), MIN_RATE_HZ, subband.RATE_HZ))


@dataclass(frozen=True)
class MultiStreamFeatures:
    """The five feature streams of `features.multistream`, each (frames, dimensions)."""

    senses = ("audio",)

    def __call__(self, sample: Sample) -> tuple[np.ndarray, ...]:
        return _compute_streams(sample.only("audio"))


@memory_cached
def _compute_streams(sample: Sample) -> tuple[np.ndarray, ...]:
    return multistream.extract_streams(load_usable_audio(sample, rate_hz=multistream.RATE_HZ))
