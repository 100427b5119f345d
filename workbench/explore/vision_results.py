"""The measurements that the face and lip explorers display, as values that `save` can store."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypedDict

import numpy as np

from workbench import experts
from workbench.cache.disk import enable_disk_cache
from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.features.pca import Pca
from workbench.plots import style
from workbench.scores.evaluation.identification import identification_error
from workbench.scores.scores import Scores
lazy from workbench.experiments import audio_visual
lazy from workbench.experiments.sweep import run
lazy from workbench.experts.base import extract_features
lazy from workbench.experts.face import EigenfaceFeatures
lazy from workbench.experts.lips import LipFeatures, extract_mouth_features
lazy from workbench.features import lips
lazy from workbench.features.face.alignment import EYES_AND_NOSE

_MAX_THRESHOLD_STEPS = 120


class DetectionSweep(TypedDict):
    """At each of the `thresholds`, the percentage of images rejected, and each system's EER."""

    thresholds: np.ndarray
    step: float
    systems: tuple[str, ...]
    rates: np.ndarray  # (thresholds, 1 + systems), in percent
    caption: str


class AudioWeightSweep(TypedDict):
    """The identification error at each weight of the first of two `systems`."""

    weights: np.ndarray
    selected_weights: tuple[float, ...]
    systems: tuple[str, ...]
    rates: np.ndarray  # (weights, 3): the error rate and its confidence bounds
    probe_count: int
    caption: str


class Eigenimages(TypedDict):
    """Principal components of images of `shape`, and one flattened probe image per subject."""

    pca: Pca
    shape: tuple[int, ...]
    probes: dict[str, np.ndarray]


class ComponentErrors(TypedDict):
    """An error rate and its confidence bounds for each number of components."""

    rates: dict[int, list[float]]
    caption: str


def _create_threshold_grid(confidences: np.ndarray) -> tuple[np.ndarray, float]:
    """Return thresholds from below the lowest confidence to the median, and their step."""
    low = np.floor(10 * min(np.nanmin(confidences), 0)) / 10 - 0.1
    high = max(np.ceil(10 * np.nanmedian(confidences)) / 10, 0.1)
    step = 0.05 * np.ceil((high - low) / 0.05 / _MAX_THRESHOLD_STEPS)
    thresholds = np.round(step * np.arange(np.floor(low / step), np.ceil(high / step) + 1), 2)
    return thresholds, step


def _compute_detection_rates(scores: Scores, threshold: float) -> list[float]:
    """Return the percentage of images rejected, followed by each system's EER in percent."""
    retained_scores, rejected_fraction = audio_visual.conservative(scores, threshold)
    try:
        eers = [100 * retained_scores.eer(system) for system in scores.systems]
    except WorkbenchError, ZeroDivisionError:
        eers = [np.nan] * len(scores.systems)
    return [100 * rejected_fraction, *eers]


def _format_detection_caption(scores: Scores, image: str) -> str:
    genuine_count = int(scores.genuine.sum())
    counts = style.format_trial_counts(
        scores.corpus,
        genuine_count,
        len(scores) - genuine_count,
        n_genuine_distinct=scores.count_distinct_trials(scores.genuine),
    )
    return counts if image == "clean" else f"{counts}; simulated: {image}"


def sweep_detection_threshold(source: Corpus | Scores, *, image: str) -> DetectionSweep:
    if isinstance(source, Corpus):
        source = audio_visual.compute_login_scores(source, image=image)
    scores = source.clean.evaluation_trials
    thresholds, step = _create_threshold_grid(scores["face_confidence"])
    return DetectionSweep(
        thresholds=thresholds,
        step=step,
        systems=scores.systems,
        rates=np.array([_compute_detection_rates(scores, threshold) for threshold in thresholds]),
        caption=_format_detection_caption(scores, image),
    )


def sweep_audio_weight(source: Corpus | Scores) -> AudioWeightSweep:
    scores = (
        audio_visual.compute_identification_scores(source) if isinstance(source, Corpus) else source
    )
    sweep = audio_visual.sweep_weights(scores)
    probe_count = sweep.probe_errors.shape[1]
    return AudioWeightSweep(
        weights=sweep.weights,
        selected_weights=sweep.selected_weights,
        systems=scores.systems,
        rates=sweep.compute_error_rates(),
        probe_count=probe_count,
        caption=f"{scores.corpus}: {probe_count} probes",
    )


def _create_eigenimages(
    corpus: Corpus,
    pca: Pca,
    *,
    extract_vector: Callable[[Sample], np.ndarray],
    to_images: Callable[[np.ndarray], np.ndarray],
) -> Eigenimages:
    """Convert `pca` and each subject's last probe to pixels, with the orthonormal `to_images`."""

    def to_pixels(vectors: np.ndarray) -> np.ndarray:
        pixels = to_images(vectors).reshape(*vectors.shape[:-1], -1)
        return pixels.astype(np.float16)  # precise enough to display

    probes = list({probe.person: probe for probe in corpus.protocol.probes}.values())
    probe_vectors = zip(probes, extract_features(extract_vector, probes), strict=True)
    return Eigenimages(
        pca=replace(pca, mean=to_pixels(pca.mean), basis=to_pixels(pca.basis)),
        shape=to_images(pca.mean).shape[1:],
        probes={
            probe.person: to_pixels(vector) for probe, vector in probe_vectors if vector is not None
        },
    )


@enable_disk_cache()
def fit_eigenfaces(corpus: Corpus, *, size: int) -> Eigenimages:
    front_end = EigenfaceFeatures(size).fit(corpus.protocol.folds[0].enrolment)

    def extract_first_face(sample: Sample) -> np.ndarray:
        return front_end.vectorise_windows(front_end.get_aligned_faces(sample).windows[:1])[0]

    return _create_eigenimages(
        corpus,
        front_end.pca,
        extract_vector=extract_first_face,
        to_images=lambda vectors: vectors.reshape(-1, EYES_AND_NOSE.rows, EYES_AND_NOSE.columns),
    )


def measure_eigenface_errors(corpus: Corpus, *, sizes: tuple[int, ...]) -> ComponentErrors:
    systems = {f"{size} eigenfaces": experts.eigenfaces(components=size) for size in sizes}
    scores = run(corpus, systems)
    rates = scores.error_rates()
    eer_rows = rates[["eer", "eer_low", "eer_high"]].to_numpy().tolist()
    return ComponentErrors(
        rates=dict(zip(sizes, eer_rows, strict=True)),
        caption=style.format_trial_counts(
            scores.corpus, **rates.iloc[0].filter(style.COUNT_COLUMNS)
        ),
    )


def _extract_middle_mouth(sample: Sample) -> np.ndarray:
    """Return the DCT coefficients of the mouth region in the middle frame."""
    coefficients = extract_mouth_features(sample).coefficients
    return coefficients[len(coefficients) // 2]


@enable_disk_cache()
def fit_eigenlips(corpus: Corpus, *, size: int) -> Eigenimages:
    pca = LipFeatures("static", size).fit(corpus.protocol.folds[0].enrolment).pca
    return _create_eigenimages(
        corpus, pca, extract_vector=_extract_middle_mouth, to_images=lips.compute_inverse_dct
    )


def measure_eigenlip_errors(corpus: Corpus, *, sizes: tuple[int, ...]) -> ComponentErrors:
    systems = {f"{size} eigenlips": experts.eigenlips("static", components=size) for size in sizes}
    scores = audio_visual.compute_identification_scores(corpus, systems)
    rates = [identification_error(scores, system) for system in systems]
    return ComponentErrors(
        rates={
            size: [rate["error"], rate["error_low"], rate["error_high"]]
            for size, rate in zip(sizes, rates, strict=True)
        },
        caption=f"{scores.corpus}: {rates[0]['n_probes']} probes",
    )
