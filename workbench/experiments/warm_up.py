"""Compile the numba kernels in advance, so that a lesson's first cell does not wait for them."""

import warnings

from workbench import experts
from workbench.errors import WorkbenchWarning
from workbench.experiments.loading import load_corpus
from workbench.experiments.sweep import run

_SUBJECT_COUNT = 4


def compile_kernels() -> None:
    """Run the built-in experts on a few subjects, which stores each kernel in numba's cache.

    numba compiles a kernel for each combination of argument types, and real calls supply those.
    """
    demo = load_corpus("demo")
    corpus = demo.with_people(list(demo.people)[:_SUBJECT_COUNT]).with_protocol("closed-set")
    systems: dict[str, experts.Expert] = {
        "speech_gmm": experts.speech_gmm(),
        "gmm_ubm": experts.gmm_ubm(),
        "posterior_union": experts.posterior_union(),
        "recommended_speech": experts.recommended_speech(),
        "eigenfaces": experts.eigenfaces(locator="template"),
        "face_svm": experts.face_svm(detection="forced"),
        "eigenlips": experts.eigenlips(),
        "recommended_face": experts.recommended_face(),
    }
    with warnings.catch_warnings(action="ignore", category=WorkbenchWarning):
        run(corpus, systems, image="tilt:45", use_cache=False)
