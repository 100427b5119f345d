"""The measurements of small galleries in docs/results/backgrounds.md."""

import warnings
from collections.abc import Iterator
from itertools import batched

import workbench as wb
from scripts.measure.data import get_data_path
from scripts.measure.tables import format_eer_table
from workbench.corpora.protocol import Fold, Trials
from workbench.errors import BackgroundWarning

GALLERY_SIZES = (12, 6, 4, 2, 1)


def split_into_galleries(corpus: wb.Corpus, gallery_size: int) -> wb.Corpus:
    """Return `corpus` with folds of `gallery_size` clients. Every size gives the same trials.

    Alternate subjects form two halves, and each half is the other's impostors. Clients are enrolled
    on session 1, and the later sessions are probes.
    """
    subjects = list(corpus.people)
    halves = (subjects[::2], subjects[1::2])
    folds = []
    for half, impostors in (halves, halves[::-1]):
        for clients in batched(half, gallery_size, strict=True):
            samples = [
                sample for subject in (*clients, *impostors) for sample in corpus.people[subject]
            ]
            enrolment = tuple(
                sample for sample in samples if sample.session == "1" and sample.person in clients
            )
            probes = tuple(sample for sample in samples if sample.session != "1")
            folds.append(Fold(enrolment, (Trials("test", 0, probes),)))
    return corpus.with_protocol(wb.Protocol(f"galleries of {gallery_size}", tuple(folds)))


def run_galleries(
    corpus: wb.Corpus, experts: dict[str, wb.experts.Expert], gallery_size: int
) -> wb.Scores:
    """Return the scores of `experts` on `split_into_galleries`."""
    with warnings.catch_warnings(action="ignore", category=BackgroundWarning):
        return wb.run(split_into_galleries(corpus, gallery_size), experts, qualities={})


def measure_small_galleries() -> Iterator[str]:
    """EER on the same VidTIMIT trials, by the number of clients who are enrolled together."""
    corpus = wb.load_corpus(get_data_path("vidtimit"))
    experts = {
        "recommended_speech": wb.experts.recommended_speech(),
        "gmm_ubm": wb.experts.gmm_ubm(),
        "recommended_face": wb.experts.recommended_face(),
    }
    yield format_eer_table(
        "Clients", {str(size): run_galleries(corpus, experts, size) for size in GALLERY_SIZES}
    )
    experts = {"speech_gmm": wb.experts.speech_gmm(), "eigenfaces": wb.experts.eigenfaces()}
    yield format_eer_table(
        "Clients", {str(size): run_galleries(corpus, experts, size) for size in GALLERY_SIZES[:-1]}
    )
