"""The methods of `score_trials` on real speech, with embeddings that need no pretrained model."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

import workbench as wb
from scripts.measure.data import get_data_path
from scripts.measure.tables import format_percent, format_table

RATE_HZ = 16000
SUBJECT_PATTERN = "{subject}/*"

type Vectors = dict[str, np.ndarray]


def _split_subjects(corpus: wb.Corpus) -> tuple[Vectors, Vectors]:
    """Return the MFCCs of the even-numbered and of the odd-numbered subjects, by sample id."""
    halves: tuple[Vectors, Vectors] = ({}, {})
    for subject_index, (subject, samples) in enumerate(sorted(corpus.people.items())):
        for index, sample in enumerate(samples):
            frames = wb.features.wideband_mfcc(sample.audio(rate_hz=RATE_HZ), rate_hz=RATE_HZ)
            halves[subject_index % 2][f"{subject}/{index}"] = frames
    return halves


def _compute_statistics(frames_by_id: Vectors, background: Vectors) -> Vectors:
    return {key: np.append(frames.mean(0), frames.std(0)) for key, frames in frames_by_id.items()}


def _compute_supervectors(frames_by_id: Vectors, background: Vectors) -> Vectors:
    ubm = wb.models.fit_background(list(map(wb.features.cms, background.values())), n_mixtures=16)
    utterances = list(map(wb.features.cms, frames_by_id.values()))
    vectors = wb.models.supervectors(ubm, utterances, relevance=8)
    return dict(zip(frames_by_id, vectors, strict=True))


def _measure_methods(embeddings: Vectors, background: Vectors) -> dict[str, str]:
    trials = pd.DataFrame(combinations(embeddings, 2), columns=["model", "probe"])
    subjects = trials.map(lambda sample_id: sample_id.partition("/")[0])
    trials["label"] = subjects["model"] == subjects["probe"]
    cohort = {"cohort": background, "cohort_subjects": SUBJECT_PATTERN}
    plda = {"method": "plda", "background": background, "background_subjects": SUBJECT_PATTERN}
    options_by_method = {
        "cosine": {},
        "centred": {"background": background},
        "centred, S-norm on subject means": {"background": background, **cohort},
        "PLDA": plda,
        "PLDA, `kaldi` recipe": {**plda, "recipe": "kaldi"},
        "PLDA, `wespeaker` recipe": {**plda, "recipe": "wespeaker"},
    }
    eers = {}
    for method, options in options_by_method.items():
        try:
            eers[method] = format_percent(
                wb.score_trials(embeddings, trials, **options).eer("score")
            )
        except wb.WorkbenchError:
            if "recipe" not in options:  # without shrinkage, PLDA can lack training data
                raise
            eers[method] = "refused"
    return eers


def measure_scoring_methods() -> Iterator[str]:
    """Cosine scoring, centring, S-norm and PLDA on AN4 and VidTIMIT."""
    extractors = {"statistics": _compute_statistics, "supervectors": _compute_supervectors}
    columns = {}
    for name in ("AN4", "VidTIMIT"):
        background, test = _split_subjects(wb.load_corpus(get_data_path(name.lower())))
        for kind, extract_vectors in extractors.items():
            columns[f"{name}, {kind}"] = _measure_methods(
                extract_vectors(test, background), extract_vectors(background, background)
            )
    yield format_table(["EER %", *columns], pd.DataFrame(columns).reset_index().to_numpy().tolist())
