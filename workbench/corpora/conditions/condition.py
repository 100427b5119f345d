"""`Condition`: the noise, channel and image degradation applied to a sample when it is read."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np

from workbench.cache.keys import make_memory_key
from workbench.cache.memory import memory_cached
from workbench.cache.scan_scope import cached_per_scope
from workbench.corpora.conditions import channels, degrade, noise
from workbench.corpora.conditions.transform_spec import CustomTransform, Step, format_transforms
from workbench.corpora.media.audio import find_audio_files, read_audio, read_duration_s
from workbench.corpora.media.images import Frames
from workbench.errors import WorkbenchError
from workbench.utils.files import get_resource_path
from workbench.utils.suffixes import AUDIO_SUFFIXES
from workbench.utils.type_checks import report_wrong_method_types

NOISE_NAMES = (*noise.GENERATORS, "babble")
MODALITIES = ("audio", "image")
TransformArgument = str | CustomTransform | Callable[..., Any]

_MIN_SNR_DB = -200
_MAX_NOISE_SAMPLES = 200_000_000  # so that the float32 samples fit in the memory cache

# These values are hashed into seeds by `Condition.create_rng`, as are the `stage` ("train" or
# "test") and the `noise_name`. Changing any of them changes every result under a condition.
_CHANNEL_RNG_STREAM = "channel"
_IMAGE_RNG_STREAM = "image"


def _get_display_name(location: str) -> str:
    """Return the last component of `location`, without an audio suffix."""
    path = Path(location)
    return path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name


def _is_bare_path(channel: str | Path) -> bool:
    """Return whether `channel` is a path without a ``room:`` prefix."""
    if isinstance(channel, Path):
        return True
    text = str(channel).lower()
    has_prefix = ":" in text[2:]  # skips a Windows drive letter
    return not has_prefix and ("/" in text or "\\" in text or text.endswith(tuple(AUDIO_SUFFIXES)))


def _normalise_channel(channel: TransformArgument | Path | None) -> str | CustomTransform | None:
    """Return the canonical form of `channel`. A bare path is read as ``room:PATH``."""
    if channel is None or isinstance(channel, CustomTransform):
        return channel
    if callable(channel):
        return CustomTransform.from_function(channel)
    spec = f"room:{channel}" if _is_bare_path(channel) else str(channel)
    return format_transforms(channels.parse_spec(spec)) or None


def _normalise_degradation(degradation: TransformArgument) -> str | CustomTransform:
    if isinstance(degradation, CustomTransform):
        return degradation
    return (
        CustomTransform.from_function(degradation)
        if callable(degradation)
        else degrade.normalise_spec(str(degradation))
    )


@report_wrong_method_types
@dataclass(frozen=True)
class Condition:
    """The noise, channel and image degradation applied to a sample before an expert reads it.

    Random draws depend only on the seed, the stage, the utterance id and the noise's name.

    Parameters
    ----------
    noise : str
        ``white``, ``pink``, ``low-pass``, ``band-limited``, ``siren``, ``bursts``, ``babble``, an
        audio file, a directory of them, or ``babble:PATH`` for babble made from the speech there.
    snr_db : float
        The signal-to-noise ratio. Infinity adds no noise.
    band_hz : (float, float), optional
        The band that the noise is filtered to.
    channel : str or callable, optional
        The channel applied before the noise is added, such as ``room:0.6+opus:12``: see
        `channels.KINDS`. A function receives ``(signal, rate_hz)`` and returns a signal.
    snr_over : {"utterance", "active"}
        Whether speech power is measured over the whole recording, or over its active blocks.
    seed : int
        Selects the random realisation.
    stage : {"test", "train"}
        The two stages share no realisation, and no segment of a noise recording.
    image : str or callable
        The image degradation, such as ``blur:8+tilt:30``: see `degrade.KINDS`. A function receives
        a uint8 image and returns one. Either function may also take a seeded ``rng``.

    Examples
    --------
    >>> sample = wb.load_corpus("demo")[0]
    >>> clean = sample.audio(rate_hz=8000)
    >>> noisy = sample.under(wb.Condition("pink", snr_db=10)).audio(rate_hz=8000)
    >>> round(10 * np.log10(clean.var() / (noisy - clean).var()).item())
    10
    """

    noise: str = "white"
    snr_db: float = math.inf
    band_hz: tuple[float, float] | None = None
    channel: TransformArgument | None = None
    snr_over: Literal["utterance", "active"] = "utterance"
    seed: int = 0
    stage: Literal["train", "test"] = "test"
    image: TransformArgument = "clean"

    def __post_init__(self) -> None:
        name = str(self.noise)
        object.__setattr__(self, "noise", name.lower() if name.lower() in NOISE_NAMES else name)
        object.__setattr__(self, "snr_db", float(self.snr_db))
        object.__setattr__(self, "band_hz", self.band_hz and tuple(self.band_hz))
        object.__setattr__(self, "image", _normalise_degradation(self.image))
        object.__setattr__(self, "channel", _normalise_channel(self.channel))
        self._validate_noise()

    def _validate_noise(self) -> None:
        if not self.snr_db >= _MIN_SNR_DB:
            raise WorkbenchError(f"snr_db must be at least {_MIN_SNR_DB}, got {self.snr_db}")
        if self.snr_over not in ("utterance", "active"):
            raise WorkbenchError(f"snr_over must be 'utterance' or 'active', got {self.snr_over!r}")
        if self.band_hz and self.noise in noise.NATIVE_BANDS_HZ:
            low_hz, high_hz = noise.NATIVE_BANDS_HZ[self.noise]
            if max(low_hz, self.band_hz[0]) >= min(high_hz, self.band_hz[1]):
                raise WorkbenchError(
                    f"band_hz must overlap the band of {self.noise} noise, {low_hz} to {high_hz} "
                    f"Hz, got ({self.band_hz[0]:g}, {self.band_hz[1]:g})"
                )
        if self.noise not in noise.GENERATORS and not self._noise_files:
            raise WorkbenchError(
                f"unknown noise {self.noise!r}; expected an audio file, a directory of them, or "
                f"one of {', '.join(NOISE_NAMES)}"
            )

    @property
    def _is_babble(self) -> bool:
        return self.noise == "babble" or self.noise.startswith("babble:")

    @cached_property
    def _noise_files(self) -> tuple[Path, ...]:
        if self.noise in noise.GENERATORS:
            return ()
        if self.noise == "babble":
            return (get_resource_path("data/demo/talkers.ogg"),)
        return find_audio_files(self.noise.removeprefix("babble:"))

    @cached_property
    def _channel_steps(self) -> tuple[Step, ...]:
        return channels.parse_spec(self.channel) if isinstance(self.channel, str) else ()

    @cached_property
    def files(self) -> tuple[Path, ...]:
        """The noise recordings and impulse responses that the condition may read."""
        locations = [level for _, level in self._channel_steps if isinstance(level, str)]
        return tuple(chain(self._noise_files, *map(find_audio_files, locations)))

    @property
    def _sources(self) -> int:
        """A hash of the state of `files`, which `memory_cached` adds to its cache keys."""
        return _hash_file_states(self)

    @property
    def can_change_duration(self) -> bool:
        """Whether the channel can change the length of a signal."""
        return isinstance(self.channel, CustomTransform) or "short" in dict(self._channel_steps)

    @property
    def channel_name(self) -> str:
        """The channel's name in score tables, in which paths have no directories."""
        steps = tuple(
            (name, _get_display_name(level) if isinstance(level, str) else level)
            for name, level in self._channel_steps
        )
        return format_transforms(steps) or str(self.channel or "direct")

    @property
    def noise_name(self) -> str:
        """The noise's name in score tables, in which paths have no directories."""
        # This string also seeds the noise, so its format must not change.
        name = _get_display_name(self.noise.removeprefix("babble:"))
        if self.noise.startswith("babble:"):
            name = f"babble of {name}"
        return f"{name} {self.band_hz[0]:g}-{self.band_hz[1]:g} Hz" if self.band_hz else name

    @property
    def labels(self) -> dict[str, object]:
        """The condition's columns in a score table."""
        labels: dict[str, object] = {"noise": self.noise_name, "snr_db": self.snr_db}
        if self.image != "clean":
            labels["image"] = str(self.image)
        if self.channel:
            labels["condition"] = self.channel_name
        return labels

    def only(self, *senses: str) -> Condition:
        """Return the condition with every field that cannot affect these modalities reset.

        Parameters
        ----------
        *senses : {"audio", "image"}
            The modalities to retain.

        Returns
        -------
        Condition
        """
        image = self.image if "image" in senses else "clean"
        if "audio" in senses and self.snr_db != math.inf:
            return self if image == self.image else replace(self, image=image)
        channel = self.channel if "audio" in senses else None
        if image == "clean" and not channel:
            return CLEAN
        return Condition(channel=channel, seed=self.seed, stage=self.stage, image=image)

    def create_rng(self, utterance: str, stream: str) -> np.random.Generator:
        """Create a random generator seeded by `seed`, `stage` and the arguments.

        Parameters
        ----------
        utterance : str
            The utterance id.
        stream : str
            The name of one of the utterance's independent random streams.

        Returns
        -------
        numpy.random.Generator
        """
        seed_text = repr((self.seed, utterance, stream, self.stage))
        return np.random.default_rng(int.from_bytes(hashlib.sha256(seed_text.encode()).digest()))

    def apply(self, speech: np.ndarray, *, rate_hz: int, utterance: str) -> np.ndarray:
        """Apply the channel, then add the noise.

        Parameters
        ----------
        speech : ndarray of shape (samples,)
            Mono audio.
        rate_hz : int
            The sampling rate.
        utterance : str
            The utterance id, which seeds the channel and the noise.

        Returns
        -------
        ndarray of shape (samples,)
            A new array.
        """
        return self.add_noise(self.apply_channel(speech, rate_hz, utterance), rate_hz, utterance)

    def apply_channel(self, speech: np.ndarray, rate_hz: int, utterance: str) -> np.ndarray:
        """Apply the channel without adding noise.

        Parameters
        ----------
        speech : ndarray of shape (samples,)
            Mono audio.
        rate_hz : int
            The sampling rate.
        utterance : str
            The utterance id, which seeds the channel.

        Returns
        -------
        ndarray of shape (samples,)
            `speech` itself if there is no channel.
        """
        if not self.channel:
            return speech
        rng = self.create_rng(utterance, _CHANNEL_RNG_STREAM)
        if isinstance(self.channel, CustomTransform):
            return self.channel.apply(speech, rate_hz, rng=rng, ndim=1).astype(np.float32)
        return channels.apply(speech, str(self.channel), rate_hz=rate_hz, rng=rng)

    def add_noise(self, speech: np.ndarray, rate_hz: int, utterance: str) -> np.ndarray:
        """Add the noise without applying the channel.

        Parameters
        ----------
        speech : ndarray of shape (samples,)
            Mono audio.
        rate_hz : int
            The sampling rate.
        utterance : str
            The utterance id, which seeds the noise.

        Returns
        -------
        ndarray of shape (samples,)
            A new array.
        """
        if self.snr_db == math.inf or not len(speech):
            return speech.copy()
        # Reset the fields that the unscaled noise is independent of, so that it is cached once.
        noise_condition = replace(self, snr_db=0.0, image="clean", channel=None)
        noise_signal = _generate_noise(
            noise_condition, utterance, sample_count=len(speech), rate_hz=rate_hz
        )
        speech_power = None
        if self.snr_over == "active":
            speech_power = noise.compute_active_power(speech, rate_hz=rate_hz)
        return noise.mix_at_snr(speech, noise_signal, snr_db=self.snr_db, speech_power=speech_power)

    def degrade_frames(self, frames: Frames, *, eyes: np.ndarray, utterance: str) -> Frames:
        """Degrade `frames`. A frame's result is independent of which other frames are included.

        Parameters
        ----------
        frames : Frames
            The frames, as returned by `Sample.frames`.
        eyes : ndarray of shape (2, 2)
            Each eye's (x, y) in pixels, which set the scale.
        utterance : str
            The sample id, which seeds the degradation.

        Returns
        -------
        Frames
        """
        seed = int(self.create_rng(utterance, _IMAGE_RNG_STREAM).integers(1 << 62))

        def degrade_frame(image: np.ndarray, time_s: float) -> np.ndarray:
            if isinstance(self.image, CustomTransform):
                output = self.image.apply(image, rng=np.random.default_rng(seed), ndim=image.ndim)
                return np.ascontiguousarray(np.rint(output).clip(0, 255), np.uint8)
            context = degrade.DegradationContext(eyes, seed, frame_id=abs(round(1000 * time_s)))
            return degrade.apply(image, str(self.image), context)

        images = tuple(map(degrade_frame, frames.images, frames.times_s, strict=True))
        return Frames(images, frames.times_s)


@cached_per_scope
def _hash_file_states(condition: Condition) -> int:
    return hash(make_memory_key(condition.files))


@memory_cached
def _generate_noise(
    condition: Condition, utterance: str, *, sample_count: int, rate_hz: int
) -> np.ndarray:
    """Return the unscaled noise for one utterance, which every SNR shares."""
    rng = condition.create_rng(utterance, condition.noise_name)
    if condition.noise == "band-limited" and condition.band_hz:  # replaces the default band
        signal = noise.generate_white_noise(sample_count, rate_hz, rng)
    elif condition.noise in noise.GENERATORS:
        signal = noise.GENERATORS[condition.noise](sample_count, rate_hz, rng)
    else:
        pool = _load_noise_pool(Condition(condition.noise, stage=condition.stage), rate_hz)
        draw_noise = noise.generate_babble if condition._is_babble else noise.draw_segment
        signal = draw_noise(pool, sample_count, rng)
    if condition.band_hz:
        return noise.apply_band_pass(signal, rate_hz=rate_hz, band_hz=condition.band_hz)
    return signal


def _read_non_silent_blocks(path: Path, rate_hz: int) -> np.ndarray:
    """Return the 20 ms blocks of a noise recording as rows, excluding digital silence."""
    block_size = rate_hz // 50
    signal = read_audio(path, rate_hz=rate_hz)
    blocks = signal[: len(signal) // block_size * block_size].reshape(-1, block_size)
    energies = np.square(blocks).sum(1)
    blocks = blocks[energies > 1e-7 * energies.max(initial=0)]
    if len(blocks) < 2:
        raise WorkbenchError(
            f"{path}: a noise recording must have at least 40 ms of non-silent audio, "
            f"got {20 * len(blocks)} ms"
        )
    return blocks


@memory_cached
def _load_noise_pool(condition: Condition, rate_hz: int) -> np.ndarray:
    """Concatenate one half of each noise recording, normalised to unit power.

    The ``train`` stage uses the first halves, and ``test`` the second. Digital silence, with which
    clips are often padded, is removed first. If the halves exceed `_MAX_NOISE_SAMPLES` in total,
    all are truncated in proportion.
    """
    paths = condition._noise_files
    available_count = sum(map(read_duration_s, paths)) * rate_hz / 2
    retained_fraction = _MAX_NOISE_SAMPLES / max(available_count, 1)
    segments = []
    for path in paths:
        train_blocks, test_blocks = np.array_split(_read_non_silent_blocks(path, rate_hz), 2)
        blocks = test_blocks if condition.stage == "test" else train_blocks
        segment = blocks[: math.ceil(retained_fraction * len(blocks))].ravel()
        segments.append(segment / noise.compute_power(segment) ** 0.5)
    return np.concatenate(segments)


CLEAN = Condition()
