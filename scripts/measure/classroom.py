"""Fit the default rule of `Classroom`, and measure its error rates on other subjects."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

import workbench as wb
from scripts.measure.data import AMBIENT_NOISES, get_data_path
from scripts.measure.tables import format_percent, format_table
from workbench.fusion.formulas import Sigmoid
from workbench.fusion.rules.adaptive import Adaptive
from workbench.verification.classroom import (
    DEFAULT_RULE,
    DEFAULT_THRESHOLD,
    QUALITY,
    fuse_opinions,
)

ENROLMENT_SAMPLE_COUNT = 3  # about 10 s
DEMO_SUBJECT_COUNT = 6
MAX_FALSE_ACCEPTANCE = 0.01
DEVELOPMENT_CONDITIONS = {
    "clean": wb.Condition(),
    **{f"white, {snr_db} dB": wb.Condition("white", snr_db) for snr_db in (10, 0, -10)},
    "room:0.8": wb.Condition(channel="room:0.8"),
}


def score_trials(
    corpus: wb.Corpus, people: Sequence[str], session: str, conditions: dict[str, wb.Condition]
) -> pd.DataFrame:
    """Enrol `people`. Probe with their last sample of session 1, and 2 samples of `session`."""
    classroom = wb.Classroom()
    for person in people:
        classroom.enrol(person, corpus.people[person][:ENROLMENT_SAMPLE_COUNT])
    rows = []
    for person in people:
        same_session = [sample for sample in corpus.people[person] if sample.session == "1"]
        later_session = [sample for sample in corpus.people[person] if sample.session == session]
        for probe in same_session[-1:] + later_session[:2]:
            attempt = classroom.attempt(probe, person=person)
            for (label, condition), claim in product(conditions.items(), people):
                opinions = classroom.decide(attempt, claim, condition=condition).opinions
                rows.append({"condition": label, "genuine": claim == person, **opinions})
    return pd.DataFrame(rows)


def fit_normaliser(trials: pd.DataFrame, system: str) -> Sigmoid:
    """Return a sigmoid that is 0.5 at the system's clean EER threshold."""
    clean = trials[trials["condition"] == "clean"]
    genuine = clean[system][clean["genuine"]]
    curve = wb.metrics.det_curve(genuine=genuine, impostor=clean[system][~clean["genuine"]])
    return Sigmoid(round(curve.eer_threshold, 1), round(float(genuine.std()), 1), shift=0, scale=1)


def fit_rule(trials: pd.DataFrame) -> tuple[Adaptive, float]:
    """Return the rule and threshold with the largest margin between the two classes.

    The threshold meets `MAX_FALSE_ACCEPTANCE` in every condition. The margin is from it to the 5th
    percentile of the genuine scores, averaged over the conditions.
    """
    normalisers = {system: fit_normaliser(trials, system) for system in ("speech", "face")}
    is_genuine = trials["genuine"].to_numpy()
    masks = [(trials["condition"] == label).to_numpy() for label in trials["condition"].unique()]
    candidates = []
    for weight, a, b in product(np.arange(1, 10) / 10, (2, 4, 8), np.arange(5, 12) / 5):
        weights = (float(weight), round(1 - float(weight), 1))
        rule = Adaptive(normalisers, weights, "speech", QUALITY, a=a, b=float(b))
        fused = fuse_opinions(rule, trials)
        threshold = max(
            np.quantile(fused[mask & ~is_genuine], 1 - MAX_FALSE_ACCEPTANCE) for mask in masks
        )
        margin = (
            np.mean([np.quantile(fused[mask & is_genuine], 0.05) for mask in masks]) - threshold
        )
        candidates.append((margin, rule, float(np.ceil(100 * threshold) / 100)))
    _, rule, threshold = max(candidates, key=lambda candidate: candidate[0])
    return rule, threshold


def format_error_table(trials: pd.DataFrame) -> str:
    """Return each system's FA and FR at the default threshold, with one row per condition."""
    header = ["Condition", *(f"{name} FA / FR" for name in ("Speech", "Face", "Fused"))]
    rows = []
    for label, subset in trials.groupby("condition", sort=False):
        genuine = subset["genuine"].to_numpy()
        scores = [normalise(subset[name]) for name, normalise in DEFAULT_RULE.normalisers.items()]
        cells = []
        for values in (*scores, fuse_opinions(DEFAULT_RULE, subset)):
            curve = wb.metrics.det_curve(genuine=values[genuine], impostor=values[~genuine])
            cells.append(" / ".join(map(format_percent, curve.rates(DEFAULT_THRESHOLD))))
        rows.append([str(label), *cells])
    return format_table(header, rows)


def measure_classroom() -> Iterator[str]:
    """The live login's default rule, and its error rates on other subjects."""
    vidtimit = wb.load_corpus(get_data_path("vidtimit"))
    demo = wb.load_corpus("demo")
    subjects = sorted(vidtimit.people)
    demo_subjects = sorted(demo.people)[::2][:DEMO_SUBJECT_COUNT]
    development_trials = [
        score_trials(vidtimit, subjects[::2], "2", DEVELOPMENT_CONDITIONS),
        score_trials(demo, demo_subjects, "2", DEVELOPMENT_CONDITIONS),
    ]
    rule, threshold = fit_rule(pd.concat(development_trials))
    yield f"`{rule}`, threshold {threshold}"
    test_conditions = DEVELOPMENT_CONDITIONS | {
        "cafe, 0 dB": wb.Condition(str(get_data_path(AMBIENT_NOISES["cafe"])), 0),
        "dark:6": wb.Condition(image="dark:6"),
    }
    yield format_error_table(score_trials(vidtimit, subjects[1::2], "3", test_conditions))
