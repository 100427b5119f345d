"""Build the default background models in data/backgrounds from AN4 and ORL.

The corpora are read from the directory WORKBENCH_DATA. The files hold aggregate statistics only:
the cohort of real subjects is replaced by artificial models with the same mean and covariance.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import hadamard

import workbench as wb
from scripts.measure.data import get_data_path
from workbench.experts.background import BackgroundPipeline
from workbench.experts.default_backgrounds import describe_settings
from workbench.experts.overlap import BackgroundSet, hash_decoded_content
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.files import get_resource_path

COHORT_SIZE = 32  # a power of 2; the cohort retains one principal component fewer than this
SUPERVECTOR_UTTERANCES = 6  # per speaker
UBM_UTTERANCES = 8
UBM_NOISES = ("white", "pink", "pink", "low-pass")
UBM_SNRS_DB = (0, 5, 10, 15, 20, 30, np.inf)
UBM_CHANNELS = ("mic:3", "mic:6", "room:0.3+mic:6")


def make_artificial_vectors(vectors: np.ndarray) -> np.ndarray:
    """Return `COHORT_SIZE` vectors with the mean and the leading covariance of `vectors`.

    Each is the mean, plus or minus one standard deviation along every principal component. The
    signs are those of a Hadamard matrix, so the result depends on no individual vector.
    """
    mean = vectors.mean(axis=0)
    _, singular_values, components = np.linalg.svd(vectors - mean, full_matrices=False)
    scaled_components = singular_values[:, None] * components / np.sqrt(len(vectors))
    scaled_components = scaled_components[: COHORT_SIZE - 1]
    signs = hadamard(COHORT_SIZE)[:, 1 : 1 + len(scaled_components)]
    return (mean + signs @ scaled_components).astype(np.float32)


def make_supervector_cohort(fitted: BackgroundPipeline) -> tuple[Any, ...]:
    """Return an artificial cohort of models that have one vector per stream."""
    stream_ends = np.cumsum([len(vector) for vector in fitted.cohort[0]])
    vectors = make_artificial_vectors(np.array(list(map(np.concatenate, fitted.cohort))))
    return tuple(tuple(np.split(vector, stream_ends[:-1])) for vector in vectors)


def make_gmm_cohort(fitted: BackgroundPipeline) -> tuple[Any, ...]:
    """Return an artificial cohort of GMMs. Their means are compared in the UBM's metric."""
    (ubm,) = fitted.back_end.models
    scale = np.sqrt(ubm.variances / ubm.weights[:, None])
    shifts = np.array([((gmm.means - ubm.means) / scale).ravel() for gmm in fitted.cohort])
    return tuple(
        replace(ubm, means=ubm.means + shift.reshape(scale.shape) * scale)
        for shift in make_artificial_vectors(shifts)
    )


def select_utterances(corpus: wb.Corpus, count: int) -> list[wb.Sample]:
    """Return `count` evenly spaced samples of each subject."""
    return [
        samples[index]
        for samples in corpus.people.values()
        for index in select_evenly_spaced_indices(len(samples), count)
    ]


def apply_random_conditions(samples: Sequence[wb.Sample]) -> list[wb.Sample]:
    """Return each sample under a different noise and channel, since AN4 has one microphone."""
    rng = np.random.default_rng(0)
    conditions = (
        wb.Condition(
            str(rng.choice(UBM_NOISES)),
            float(rng.choice(UBM_SNRS_DB)),
            channel=str(rng.choice(UBM_CHANNELS)),
            seed=seed,
            stage="train",
        )
        for seed in range(len(samples))
    )
    return list(map(wb.Sample.under, samples, conditions, strict=True))


def create_contents(
    fitted: BackgroundPipeline,
    *,
    cohort: tuple[Any, ...],
    corpus: wb.Corpus,
    presets: Sequence[wb.experts.Pipeline],
    name: str,
) -> dict[str, Any]:
    """Return what `find_default_background` reads, without the subjects' ids and models."""
    background = replace(fitted, cohort=cohort, background_set=BackgroundSet(name=name))
    content_hashes = np.array(list(map(hash_decoded_content, corpus.samples)), np.uint64)
    return {
        "settings": [describe_settings(preset) for preset in presets],
        "content_hashes": np.unique(content_hashes),
        "background": background,
    }


def build_recommended_speech() -> dict[str, Any]:
    corpus = wb.load_corpus(get_data_path("an4"))
    preset = wb.experts.recommended_speech()
    # The preset subsamples its training data to save time, which does not matter here.
    expert = wb.experts.recommended_speech(samples_per_condition=SUPERVECTOR_UTTERANCES)
    members = tuple(replace(member, frames_per_mixture=1000) for member in expert.back_end.members)
    expert = replace(expert, back_end=replace(expert.back_end, members=members))
    fitted = expert.fit_background(select_utterances(corpus, SUPERVECTOR_UTTERANCES))
    return create_contents(
        fitted,
        cohort=make_supervector_cohort(fitted),
        corpus=corpus,
        presets=[preset],
        name=f"{len(corpus.people)} speakers of AN4",
    )


def build_gmm_ubm() -> dict[str, Any]:
    corpus = wb.load_corpus(get_data_path("an4"))
    # Without these two, a UBM of another corpus mostly measures the match between the channels.
    expert = replace(wb.experts.gmm_ubm(subtract_mean=True), normalisation=wb.experts.TNorm())
    samples = apply_random_conditions(select_utterances(corpus, UBM_UTTERANCES))
    fitted = expert.fit_background(samples)
    return create_contents(
        fitted,
        cohort=make_gmm_cohort(fitted),
        corpus=corpus,
        presets=[wb.experts.gmm_ubm(), wb.experts.gmm_ubm(subtract_mean=True)],
        name=f"{len(corpus.people)} speakers of AN4, with cepstral mean subtraction and T-norm",
    )


def build_recommended_face() -> dict[str, Any]:
    corpus = wb.load_corpus(get_data_path("orl"))
    preset = wb.experts.recommended_face()
    fitted = preset.fit_background(corpus)
    return create_contents(
        fitted,
        cohort=tuple(make_artificial_vectors(np.array(fitted.cohort))),
        corpus=corpus,
        presets=[preset],
        name=f"{len(corpus.people)} subjects of ORL",
    )


BUILDERS: dict[str, Callable[[], dict[str, Any]]] = {
    "gmm_ubm": build_gmm_ubm,
    "recommended_face": build_recommended_face,
    "recommended_speech": build_recommended_speech,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.default_backgrounds", description=__doc__
    )
    parser.add_argument("presets", nargs="*", choices=BUILDERS, help="default: all")
    parser.add_argument("--out", type=Path, default=get_resource_path("data/backgrounds"))
    arguments = parser.parse_args()
    arguments.out.mkdir(exist_ok=True)
    for preset in arguments.presets or BUILDERS:
        path = arguments.out / f"{preset}.npz"
        wb.save(BUILDERS[preset](), path)
        path.chmod(0o644)  # unlike an enrolled model, it holds no biometric template
        print(f"{path}: {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
