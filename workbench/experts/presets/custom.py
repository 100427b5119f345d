"""Experts that wrap user-defined features, models or embeddings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from workbench.corpora.conditions.condition import CLEAN, MODALITIES, Condition
from workbench.errors import WorkbenchError
from workbench.experts.back_ends.cosine import CosineBackEnd
from workbench.experts.back_ends.gmm import GmmBackEnd, UbmBackEnd
from workbench.experts.back_ends.plda import PldaBackEnd
from workbench.experts.base import FrontEnd
from workbench.experts.embedding import AudioEmbedding, ImageEmbedding, Precomputed
from workbench.experts.normalisation import Cohorts
from workbench.experts.pipeline import Pipeline
from workbench.utils.type_checks import check_types, report_wrong_types


@check_types
def GmmExpert(
    front_end: FrontEnd,
    senses: tuple[str, ...] | None = None,
    n_mixtures: int = 16,
    n_close: int = 5,
    n_far: int = 5,
    **settings: Any,
) -> Pipeline:
    """Create a GMM expert with cohorts on user-defined features: Sanderson & Paliwal, section 3.

    Parameters
    ----------
    front_end : callable
        Maps a `Sample` to (frames, dimensions) features.
    senses : tuple of {"audio", "image"}, optional
        The modalities that the front end reads.
    n_mixtures : int
        The number of Gaussians per model.
    n_close, n_far : int
        The numbers of most similar and least similar clients in each cohort.
    **settings : dict
        The other parameters of `GmmBackEnd`.

    Returns
    -------
    Pipeline
    """
    back_end = GmmBackEnd(n_mixtures, **settings)
    return Pipeline(front_end, back_end, normalisation=Cohorts(n_close, n_far), senses=senses)


@check_types
def UbmExpert(
    front_end: FrontEnd,
    senses: tuple[str, ...] = ("audio",),
    n_mixtures: int = 64,
    relevance: float = 8.0,
    training: Sequence[Condition] = (CLEAN,),
    seed: int = 0,
) -> Pipeline:
    """Create a GMM-UBM expert on user-defined features: Hazen et al., Eq. 1.

    Parameters
    ----------
    front_end : callable
        Maps a `Sample` to (frames, dimensions) features.
    senses : tuple of {"audio", "image"}
        The modalities that the front end reads.
    n_mixtures : int
        The number of Gaussians per model.
    relevance : float
        The MAP relevance factor: the frame count at which a mean moves halfway from the background
        model's to the subject's.
    training : sequence of Condition
        The expert is trained on one copy of the enrolment data per condition.
    seed : int
        The random seed of k-means.

    Returns
    -------
    Pipeline
    """
    back_end = UbmBackEnd(n_mixtures, relevance, seed)
    return Pipeline(front_end, back_end, augmentation=training, normalisation=None, senses=senses)


@check_types
def EmbeddingExpert(
    front_end: FrontEnd,
    senses: tuple[str, ...] | None = None,
    centred: bool = False,
    method: Literal["cosine", "plda"] = "cosine",
) -> Pipeline:
    """Create a cosine or PLDA expert on a user-defined function of a `Sample`.

    Parameters
    ----------
    front_end : callable
        Maps a `Sample` to a vector, or to (n, dimensions) vectors that are averaged.
    senses : tuple of {"audio", "image"}, optional
        The modalities that the front end reads.
    centred : bool
        Whether to subtract the mean of all enrolled subjects first. This helps features that were
        not trained for cosine scoring.
    method : {"cosine", "plda"}
        The back end. PLDA is trained on the background set, and always subtracts its mean.

    Returns
    -------
    Pipeline
    """
    if method not in ("cosine", "plda"):
        raise WorkbenchError(f"method must be 'cosine' or 'plda', got {method!r}")
    back_end = PldaBackEnd() if method == "plda" else CosineBackEnd(centred)
    return Pipeline(front_end, back_end, senses=senses)


@check_types
def audio_embedding(
    function: Callable[[Any], Any],
    *,
    rate_hz: int,
    centred: bool = False,
    method: Literal["cosine", "plda"] = "cosine",
    name: str | None = None,
    batch_size: int | None = None,
) -> Pipeline:
    """Create a cosine or PLDA expert on a user-defined audio model.

    Parameters
    ----------
    function : callable
        Maps (samples,) float32 mono audio, including any added noise, to a vector, to
        (n, dimensions) vectors that are averaged, or to None for a failure to acquire.
    rate_hz : int
        The sampling rate that `function` expects.
    centred : bool
        Whether to subtract the mean of all enrolled subjects first. This helps features that were
        not trained for cosine scoring.
    method : {"cosine", "plda"}
        The back end. PLDA is trained on the background set, and always subtracts its mean.
    name : str, optional
        Makes `run` cache the embeddings on disk, keyed by this name, the model's output on a fixed
        test input, and the audio.
    batch_size : int, optional
        If set, `function` receives a list of up to this many inputs, and returns one embedding per
        input.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> def compute_mean_mfcc(signal):
    ...     return wb.features.mfcc(signal, rate_hz=8000).mean(axis=0)
    >>> expert = wb.experts.audio_embedding(compute_mean_mfcc, rate_hz=8000, centred=True)
    >>> wb.run(wb.load_corpus("demo"), {"custom": expert}).systems
    ('custom',)
    """
    front_end = AudioEmbedding(function, rate_hz=rate_hz, name=name, batch_size=batch_size)
    return EmbeddingExpert(front_end, centred=centred, method=method)


@check_types
def image_embedding(
    function: Callable[[Any], Any],
    *,
    aligned: bool = False,
    size: int = 112,
    colour: bool = False,
    max_frames: int = 8,
    centred: bool = False,
    method: Literal["cosine", "plda"] = "cosine",
    name: str | None = None,
    batch_size: int | None = None,
) -> Pipeline:
    """Create a cosine or PLDA expert on a user-defined image model.

    A clip's embedding is the mean of the embeddings of its frames.

    Parameters
    ----------
    function : callable
        Maps a uint8 image to a vector, or to None for a failure to acquire.
    aligned : bool
        Whether `function` receives the aligned face, instead of the full image.
    size : int
        The width and height of an aligned face, in pixels.
    colour : bool
        Whether `function` receives (rows, columns, 3) RGB, instead of (rows, columns) greyscale.
    max_frames : int
        The number of evenly spaced frames sampled from a clip.
    centred : bool
        Whether to subtract the mean of all enrolled subjects first. This helps features that were
        not trained for cosine scoring.
    method : {"cosine", "plda"}
        The back end. PLDA is trained on the background set, and always subtracts its mean.
    name : str, optional
        Makes `run` cache the embeddings on disk, keyed by this name, the model's output on a fixed
        test input, and the image.
    batch_size : int, optional
        If set, `function` receives a list of up to this many inputs, and returns one embedding per
        input.

    Returns
    -------
    Pipeline
    """
    front_end = ImageEmbedding(
        function,
        aligned=aligned,
        size=size,
        colour=colour,
        max_frames=max_frames,
        name=name,
        batch_size=batch_size,
    )
    return EmbeddingExpert(front_end, centred=centred, method=method)


@report_wrong_types
def precomputed(
    vectors: Mapping[str, ArrayLike],
    *,
    sense: Literal["audio", "image"] | None,
    centred: bool = False,
    method: Literal["cosine", "plda"] = "cosine",
) -> Pipeline:
    """Create a cosine or PLDA expert on precomputed embeddings.

    Parameters
    ----------
    vectors : dict, open .npz file or DataFrame
        One vector per `Sample.id`. A DataFrame has one per row.
    sense : {"audio", "image"} or None
        The modality of the embeddings, or None for a corpus without files. They cannot be degraded,
        so a condition that affects this modality raises `WorkbenchError`.
    centred : bool
        Whether to subtract the mean of all enrolled subjects first. This helps features that were
        not trained for cosine scoring.
    method : {"cosine", "plda"}
        The back end. PLDA is trained on the background set, and always subtracts its mean.

    Returns
    -------
    Pipeline
    """
    if sense not in (*MODALITIES, None):
        raise WorkbenchError(f"sense must be 'audio', 'image' or None, got {sense!r}")
    modalities = (sense,) if sense else ()
    return EmbeddingExpert(
        Precomputed.from_mapping(vectors), senses=modalities, centred=centred, method=method
    )
