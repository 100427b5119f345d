"""`Sample`: one recording of one subject, read lazily."""

import math
import os
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike

from workbench.cache.keys import compute_digest
from workbench.cache.memory import memory_cached
from workbench.corpora.conditions.condition import CLEAN, Condition
from workbench.corpora.media.arrays import AudioArray, ImageArray, MediaArray, create_audio_array
from workbench.corpora.media.audio import (
    AudioSource,
    format_location,
    read_duration_s,
    read_segment,
)
from workbench.corpora.media.images import Frames, ImageSource, create_image_array, read_frames
from workbench.errors import Unusable, WorkbenchError
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_method_types
lazy from workbench.features.face.detection import locate

NO_AUDIO_MESSAGE = "the sample has no audio"
_MIN_CHANNEL_RATE_HZ = 16000
_ID_DIGEST_LENGTH = 12


@report_wrong_method_types
@dataclass(frozen=True, init=False)
class Sample:
    """An utterance, an image or a video clip. It is held in arrays, or in files read on demand.

    Parameters
    ----------
    id : str
        Unique within its corpus. It seeds the noise. By default, a hash of the media.
    person, session : str
        The subject id, which enrolment requires, and the recording session.
    audio_path : Path, optional
        An audio file, or a video with an audio stream.
    frame_paths : tuple of Path
        One video, or a sequence of still images.
    text : str
        The transcript, if known.
    sex : {"f", "m", ""}
        Empty if unknown.
    phones_path : Path, optional
        TIMIT-style phone labels.
    condition : Condition
        The condition applied when the sample is read.
    span_s : (float, float), optional
        The start and stop times within `audio_path`, in seconds.
    facts : tuple of (str, str)
        Metadata from other manifest columns, such as the device. `run` adds these as columns.
    audio_channel : int, optional
        The channel of `audio_path` to read, numbered from 0. By default the channels are averaged.
    audio : array_like, optional
        In place of `audio_path`: mono (samples,), or stereo (samples, 2) or (2, samples). Floats
        have full scale at 1; uint8, int16 and int32 are PCM. The array is copied.
    rate_hz : int, optional
        The sampling rate of `audio`, which requires it.
    image : array_like or PIL image, optional
        In place of `frame_paths`: greyscale (rows, columns), or RGB (rows, columns, 3), with
        values in [0, 255] or floats in [0, 1]. Convert OpenCV's BGR with ``image[..., ::-1]``.
    frames : sequence of array_like, optional
        In place of `image`: the images of a clip.
    fps : float, optional
        The frame rate of `frames`, which requires it.

    Examples
    --------
    >>> sample = wb.Sample(person="a", audio=np.zeros((8000, 2), np.int16), rate_hz=16000)
    >>> sample.duration_s, sample.audio(rate_hz=8000).shape
    (0.5, (4000,))
    """

    id: str
    person: str
    session: str = "1"
    audio_path: AudioSource | None = field(default=None, repr=False)
    frame_paths: tuple[ImageSource, ...] = field(default=(), repr=False)
    text: str = ""
    sex: str = field(default="", repr=False)
    phones_path: Path | None = field(default=None, repr=False)
    condition: Condition = field(default=CLEAN, repr=False)
    span_s: tuple[float, float] | None = field(default=None, repr=False)
    facts: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    # Omitted from cache digests when None, so that the hashes in saved score tables stay valid.
    audio_channel: int | None = field(default=None, repr=False, metadata={"omit_if_none": True})

    # A generated constructor could not have parameters named after the methods audio and frames.
    def __init__(
        self,
        id: str = "",
        person: str = "",
        session: str = "1",
        audio_path: PathLike | AudioArray | None = None,
        frame_paths: Iterable[PathLike | ImageArray] = (),
        text: str = "",
        sex: str = "",
        phones_path: PathLike | None = None,
        condition: Condition = CLEAN,
        span_s: tuple[float, float] | None = None,
        facts: tuple[tuple[str, str], ...] = (),
        audio_channel: int | None = None,
        *,
        audio: ArrayLike | None = None,
        rate_hz: int | None = None,
        image: ArrayLike | None = None,
        frames: Iterable[ArrayLike] | None = None,
        fps: float | None = None,
    ) -> None:
        for name, value in ("id", id), ("person", person), ("session", session), ("text", text):
            if not isinstance(value, str):
                raise WorkbenchError(f"{name} must be a str, got {type(value).__name__}")
        if not isinstance(condition, Condition):
            raise WorkbenchError(f"condition must be a Condition, got {type(condition).__name__}")
        audio_source = _resolve_audio_source(audio_path, audio, rate_hz)
        image_sources = _resolve_image_sources(frame_paths, image, frames, fps)
        vars(self).update(
            id=id or compute_digest(audio_source, image_sources, span_s)[:_ID_DIGEST_LENGTH],
            person=person,
            session=session,
            audio_path=audio_source,
            frame_paths=image_sources,
            text=text,
            sex=sex,
            phones_path=None if phones_path is None else _convert_path("phones_path", phones_path),
            condition=condition,
            span_s=span_s,
            facts=facts,
            audio_channel=audio_channel,
        )

    @property
    def senses(self) -> tuple[str, ...]:
        """The sample's modalities: ``audio``, ``image`` or both."""
        if self.audio_path:
            return ("audio", "image") if self.frame_paths else ("audio",)
        return ("image",) if self.frame_paths else ()

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that reading the sample may open, including the condition's."""
        *sources, condition = self._sources
        return (*(source for source in sources if isinstance(source, Path)), *condition.files)

    @property
    def _identity(self) -> Any:
        """The sample, for the keys of `memory_cached`, which must not keep arrays allocated."""
        if not any(isinstance(source, MediaArray) for source in self._sources):
            return self
        return tuple((vars(self) | {"audio_path": None, "frame_paths": ()}).values())

    @property
    def _sources(self) -> tuple[Any, ...]:
        """The media and the condition, whose states `memory_cached` adds to its cache keys."""
        audio_paths = filter(None, (self.audio_path, self.phones_path))
        return (*audio_paths, *self.frame_paths, self.condition)

    @property
    def location(self) -> str:
        """The sample's file or directory, or else its id, for messages."""
        source = self.audio_path or next(iter(self.frame_paths), None)
        if isinstance(source, MediaArray):
            return f"sample {self.id}"
        if self.audio_path:
            return format_location(self.audio_path, self.span_s, self.audio_channel)
        if source is None:
            return self.id
        return str(source if len(self.frame_paths) == 1 else source.parent)

    @property
    def duration_s(self) -> float:
        """The duration of the audio under the condition, or NaN if there is no audio."""
        if self.audio_path and self.condition.can_change_duration:
            signal = _read_channel_output(self._without_noise(), _MIN_CHANNEL_RATE_HZ)
            return len(signal) / _MIN_CHANNEL_RATE_HZ
        file_duration_s = read_duration_s(self.audio_path) if self.audio_path else math.nan
        if not self.span_s:
            return file_duration_s
        start_s, stop_s = self.span_s
        return max(min(stop_s, file_duration_s) - start_s, 0.0)

    def under(self, condition: Condition) -> Sample:
        """Return a copy of the sample with another condition.

        Parameters
        ----------
        condition : Condition
            Replaces the current condition.

        Returns
        -------
        Sample
        """
        return replace(self, condition=condition)

    def only(self, *senses: str) -> Sample:
        """Return the sample restricted to these modalities.

        The results compare equal for conditions that differ only in the other modality.

        Parameters
        ----------
        *senses : {"audio", "image"}
            The modalities to retain.

        Returns
        -------
        Sample
        """
        include_audio = "audio" in senses
        include_images = "image" in senses
        condition = self.condition.only(*senses)
        if (
            condition is self.condition
            and (include_images or not self.frame_paths)
            and (include_audio or not (self.audio_path or self.phones_path))
        ):
            return self
        return replace(
            self,
            audio_path=self.audio_path if include_audio else None,
            phones_path=self.phones_path if include_audio else None,
            frame_paths=self.frame_paths if include_images else (),
            condition=condition,
        )

    def _without_noise(self) -> Sample:
        """Return the audio-only sample with its channel but no additive noise."""
        return self.under(replace(self.condition, snr_db=math.inf)).only("audio")

    def audio(self, *, rate_hz: int) -> np.ndarray:
        """Read the audio under the condition. Noise is added at `rate_hz`.

        Parameters
        ----------
        rate_hz : int
            The sampling rate to convert to.

        Returns
        -------
        float32 ndarray of shape (samples,)
            Mono, with full scale at 1.
        """
        if self.audio_path is None:
            raise Unusable(NO_AUDIO_MESSAGE)
        if self.condition.channel:
            speech = _read_channel_output(self._without_noise(), rate_hz)
        else:
            speech = read_segment(
                self.audio_path, self.span_s, rate_hz=rate_hz, channel=self.audio_channel
            )
        return self.condition.add_noise(speech, rate_hz, self.id)

    def frames(
        self, *, limit: int | None = None, first: int | None = None, colour: bool = False
    ) -> Frames:
        """Read the images under the condition.

        Parameters
        ----------
        limit : int, optional
            The maximum number of frames, which are evenly spaced.
        first : int, optional
            Restricts the selection to this many leading frames.
        colour : bool
            Whether to return (rows, columns, 3) RGB instead of (rows, columns) greyscale.

        Returns
        -------
        Frames
            With uint8 `images`, and their `times_s`.
        """
        if not self.frame_paths:
            raise Unusable("the sample has no images")
        options: dict[str, Any] = {"limit": limit, "first": first, "colour": colour}
        if self.condition.image == "clean":
            return read_frames(self.frame_paths, **options)
        read_clean_frames = _read_cached_frames if limit else read_frames
        frames = read_clean_frames(self.frame_paths, **options)
        eyes = _locate_reference_eyes(self.frame_paths)
        return self.condition.degrade_frames(frames, eyes=eyes, utterance=self.id)


def _convert_path(name: str, value: object) -> Path:
    if isinstance(value, Path):
        return value
    if not isinstance(value, str | os.PathLike):
        raise WorkbenchError(
            f"{name} must be a file path, got {type(value).__name__}; "
            "pass an array as audio, image or frames"
        )
    return Path(value).expanduser()


def _check_is_not_path(name: str, value: object, path_parameter: str) -> None:
    if isinstance(value, str | os.PathLike):
        raise WorkbenchError(
            f"{name} must be an array, got the path {value}; pass it as {path_parameter}"
        )


def _resolve_audio_source(path: object, audio: object, rate_hz: object) -> AudioSource | None:
    """Return the value of `Sample.audio_path` from the constructor's arguments."""
    if audio is None:
        if rate_hz is not None:
            raise WorkbenchError(f"rate_hz={rate_hz} applies to an audio array, got audio=None")
        return path if isinstance(path, AudioArray | None) else _convert_path("audio_path", path)
    if path is not None:
        raise WorkbenchError("expected one of audio and audio_path, got both")
    _check_is_not_path("audio", audio, "audio_path")
    return create_audio_array(audio, rate_hz)


def _resolve_image_sources(
    paths: Any, image: object, frames: Any, fps: Any
) -> tuple[ImageSource, ...]:
    """Return the value of `Sample.frame_paths` from the constructor's arguments."""
    is_single_path = isinstance(paths, str) or not isinstance(paths, Iterable)
    sources = tuple(
        path if isinstance(path, ImageArray) else _convert_path("frame_paths", path)
        for path in ([paths] if is_single_path else paths)
    )
    if bool(sources) + (image is not None) + (frames is not None) > 1:
        raise WorkbenchError("expected one of image, frames and frame_paths, got several")
    if image is not None:
        _check_is_not_path("image", image, "frame_paths")
        return (create_image_array("image", image),)
    if frames is None:
        return sources
    _check_is_not_path("frames", frames, "frame_paths")
    if not isinstance(frames, Iterable):
        raise WorkbenchError(f"frames must be a sequence of images, got {type(frames).__name__}")
    if not (isinstance(fps, Real) and 0 < float(fps) < math.inf):
        raise WorkbenchError(f"frames requires its frame rate: fps must be positive, got {fps!r}")
    return tuple(
        create_image_array(f"frames[{index}]", frame, time_s=index / float(fps))
        for index, frame in enumerate(frames)
    )


def _read_cached_frames(paths: tuple[ImageSource, ...], **options: Any) -> Frames:
    """Return a copy of frames that are decoded once for all of a clip's degradations.

    Some degradations return their input, which must not be the cached array.
    """
    return deepcopy(memory_cached(read_frames)(paths, **options))


@memory_cached
def _read_channel_output(sample: Sample, rate_hz: int) -> np.ndarray:
    """Return the audio after the channel. Every SNR shares it, as does every rate up to 16 kHz."""
    if rate_hz < _MIN_CHANNEL_RATE_HZ:
        wideband = _read_channel_output(sample, _MIN_CHANNEL_RATE_HZ)
        return soxr.resample(wideband, _MIN_CHANNEL_RATE_HZ, rate_hz)
    speech = sample.under(CLEAN).audio(rate_hz=rate_hz)
    return sample.condition.apply_channel(speech, rate_hz, sample.id)


@memory_cached
def _locate_reference_eyes(paths: tuple[ImageSource, ...]) -> np.ndarray:
    """Locate the eyes in the undegraded middle frame.

    They only set the scale of a degradation, and are never passed to an expert.
    """
    return locate(read_frames(paths, limit=1).images[0], forced=True).eyes
