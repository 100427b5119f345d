"""Experts that wrap third-party pretrained models. The package ships none of their weights."""

import os
import threading
import warnings
from functools import cache
from importlib import metadata
from typing import Any
lazy from unittest.mock import patch

import numpy as np

from workbench.errors import NotPossible
from workbench.experts.face_crops import MAX_FRAMES
from workbench.experts.networks.face import SFaceEmbedding, check_face_options
from workbench.experts.networks.model_file import ModelFile
from workbench.experts.networks.sources import (
    SFACE_REPOSITORY,
    WESPEAKER_REPOSITORY,
    YUNET_REPOSITORY,
)
from workbench.experts.networks.speaker import WeSpeakerEmbedding
from workbench.experts.networks.yunet import check_detector
from workbench.experts.pipeline import Pipeline
from workbench.experts.presets.custom import EmbeddingExpert, audio_embedding
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_types

_resemblyzer_lock = threading.Lock()


@report_wrong_types
def wespeaker(model: PathLike = WESPEAKER_REPOSITORY) -> Pipeline:
    """Create an expert that scores a pretrained WeSpeaker model's 16 kHz embeddings by cosine.

    The default is WeSpeaker's ResNet34-LM, trained on VoxCeleb and licensed under CC BY 4.0. It is
    downloaded by the first call. `run` caches its embeddings on disk.

    Parameters
    ----------
    model : str or Path
        A local ONNX file, a Hugging Face id as ``owner/name``, or one file of a repository as
        ``hf://owner/name@revision/file.onnx``, in which ``@revision`` is optional.

    Returns
    -------
    Pipeline
    """
    front_end = WeSpeakerEmbedding(ModelFile.load(model))
    front_end.check_model()
    return EmbeddingExpert(front_end)


@report_wrong_types
def sface(
    model: PathLike = SFACE_REPOSITORY,
    *,
    detector: PathLike | None = YUNET_REPOSITORY,
    min_confidence: float = 0.9,
    max_frames: int = MAX_FRAMES,
) -> Pipeline:
    """Create an expert that scores SFace's pretrained embeddings of YuNet's faces by cosine.

    The defaults are OpenCV's SFace (Apache 2.0) and YuNet (MIT). The first call downloads them.
    `run` caches the detections and embeddings on disk.

    Parameters
    ----------
    model : str or Path
        A local ONNX file, a Hugging Face id as ``owner/name``, or one file of a repository as
        ``hf://owner/name@revision/file.onnx``, in which ``@revision`` is optional.
    detector : str, Path or None
        The YuNet model, in the same forms. None if every image is an aligned face of 112 x 112.
    min_confidence : float
        The detector's threshold, in (0, 1]. A sample without a face is a failure to acquire.
    max_frames : int
        The number of evenly spaced frames sampled from a clip. Their unit vectors are averaged.

    Returns
    -------
    Pipeline
    """
    check_face_options(min_confidence=min_confidence, max_frames=max_frames)
    front_end = SFaceEmbedding(
        model=ModelFile.load(model),
        detector=None if detector is None else ModelFile.load(detector),
        min_confidence=float(min_confidence),
        max_frames=int(max_frames),
    )
    front_end.check_model()
    if front_end.detector:
        check_detector(front_end.detector)
    return EmbeddingExpert(front_end)


@cache
def _load_resemblyzer() -> tuple[Any, Any]:
    """Return Resemblyzer's encoder and its preprocessing function."""
    with warnings.catch_warnings(action="ignore"):  # it imports deprecated libraries
        from resemblyzer import VoiceEncoder, preprocess_wav

        # PyTorch's restricted loader no longer reads the old format of these weights. They ship
        # inside the package, so loading them requires no more trust than importing it.
        with patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"):
            return VoiceEncoder("cpu", verbose=False), preprocess_wav


def resemblyzer_embedding(sound: np.ndarray) -> np.ndarray:
    """Compute the speaker embedding that the `resemblyzer` expert scores.

    Parameters
    ----------
    sound : ndarray of shape (samples,)
        Mono audio at 16 kHz.

    Returns
    -------
    ndarray of shape (256,)
    """
    with _resemblyzer_lock:
        encoder, preprocess_audio = _load_resemblyzer()
        return encoder.embed_utterance(preprocess_audio(sound))


def resemblyzer() -> Pipeline:
    """Create an expert that scores Resemblyzer's pretrained 16 kHz speaker embeddings by cosine.

    It requires ``pip install resemblyzer "setuptools<81"``. Its embeddings are cached on disk.

    Returns
    -------
    Pipeline
    """
    try:
        version = metadata.version("resemblyzer")
    except metadata.PackageNotFoundError:
        raise NotPossible(
            'the package resemblyzer is not installed: pip install resemblyzer "setuptools<81"'
        ) from None

    return audio_embedding(resemblyzer_embedding, rate_hz=16000, name=f"resemblyzer {version}")
