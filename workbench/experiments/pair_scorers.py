"""Adapters that enrol each model of a trial list independently, and score only listed pairs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from workbench.cache import disk
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.sample import Sample
from workbench.errors import EnrolmentError, WorkbenchError
from workbench.experiments.preparation import get_modalities, name_expert_in_errors
from workbench.experiments.scheduling import QUALITY_PREFIX
from workbench.experts.background import BackgroundPipeline
from workbench.experts.base import Expert, extract_features
from workbench.utils.parallel import lock_user_code, parallel_map

type Enrolment = tuple[Sample, ...]  # the samples of one model, all of one subject


class Pairs(NamedTuple):
    """The index of each trial's probe and model."""

    probe_indices: np.ndarray
    model_indices: np.ndarray


class _AnalysedProbe(NamedTuple):
    features: Any
    qualities: dict[str, float]


def _group_rows(keys: np.ndarray, mask: np.ndarray) -> dict[int, list[int]]:
    """Return the rows in `mask` that have each of `keys`."""
    rows_by_key = defaultdict(list)
    for row in np.flatnonzero(mask).tolist():
        rows_by_key[int(keys[row])].append(row)
    return rows_by_key


def _mask_enrolled(models: Sequence[Any], pairs: Pairs) -> np.ndarray:
    return np.array([model is not None for model in models])[pairs.model_indices]


@dataclass(frozen=True)
class PipelineScorer:
    """A pipeline, whose features of a probe are extracted once for all of its trials."""

    expert: BackgroundPipeline
    can_spill = True

    def _fit_distinct_subjects(self, enrolments: Sequence[Enrolment]) -> dict[str, Any]:
        """Return the model of each subject that can be enrolled."""
        samples = [sample for enrolment in enrolments for sample in enrolment]
        try:
            return self.expert.fit_models(samples)
        except EnrolmentError as error:
            remaining = [items for items in enrolments if items[0].person not in error.people]
            if len(remaining) == len(enrolments):
                raise
            return self._fit_distinct_subjects(remaining)

    def fit_models(self, enrolments: Sequence[Enrolment]) -> list[Any]:
        """Return the model of each enrolment, or None for a failure to enrol."""
        # `fit_models` pools samples by subject, so a batch has at most one model of each.
        model_counts = Counter[str]()
        batches = defaultdict(list)
        for index, enrolment in enumerate(enrolments):
            model_counts[enrolment[0].person] += 1
            batches[model_counts[enrolment[0].person]].append(index)
        models: list[Any] = [None] * len(enrolments)
        for indices in batches.values():
            models_by_subject = self._fit_distinct_subjects([enrolments[i] for i in indices])
            for index in indices:
                models[index] = models_by_subject.get(enrolments[index][0].person)
        return models

    def analyse_probes(self, probes: Sequence[Sample]) -> list[Any]:
        """Return what `score_pairs` needs of each probe: its features and front-end qualities."""
        features = self.expert.extract_probe_features(probes)
        qualities = {
            name: np.array(extract_features(measure, probes), float)
            for name, measure in getattr(self.expert.front_end, "qualities", {}).items()
        }
        return [
            _AnalysedProbe(features[index], {name: qualities[name][index] for name in qualities})
            for index in range(len(probes))
        ]

    def score_pairs(self, probes: Sequence[Any], models: Sequence[Any], pairs: Pairs) -> disk.Entry:
        """Return ``scores`` and each quality measure, with one value per pair."""
        back_end = self.expert.back_end
        keys = ["scores", *(QUALITY_PREFIX + name for name in back_end.qualities)]
        entry = {key: np.full(len(pairs.probe_indices), np.nan) for key in keys}

        def score_probe(rows: list[int]) -> None:
            features = probes[pairs.probe_indices[rows[0]]].features
            if features is None:
                return
            probe_models = [models[index] for index in pairs.model_indices[rows]]
            entry["scores"][rows] = self.expert.score_features([features], probe_models)[0]
            for name in back_end.qualities:  # these may depend on the model
                entry[QUALITY_PREFIX + name][rows] = [
                    back_end.with_models([model.parameters]).qualities[name](features)
                    for model in probe_models
                ]

        rows_by_probe = _group_rows(pairs.probe_indices, _mask_enrolled(models, pairs))
        parallel_map(score_probe, rows_by_probe.values())
        for name in probes[0].qualities:
            values = np.array([probe.qualities[name] for probe in probes])
            entry[QUALITY_PREFIX + name] = values[pairs.probe_indices]
        return entry


@dataclass(frozen=True)
class ExpertScorer:
    """Any other expert. Each model is a separate result of ``enrol``, with one subject."""

    name: str
    expert: Expert
    can_spill = False  # each model may refer to one large network, which pickling would copy

    def _fit_model(self, enrolment: Enrolment) -> Any:
        try:
            with lock_user_code(self.expert):
                return self.expert.enrol(list(enrolment))
        except EnrolmentError:
            return None

    def fit_models(self, enrolments: Sequence[Enrolment]) -> list[Any]:
        """Return the model of each enrolment, or None for a failure to enrol."""
        return list(map(self._fit_model, enrolments))

    def analyse_probes(self, probes: Sequence[Sample]) -> list[Any]:
        """Return `probes`, since the expert reads them itself."""
        return list(probes)

    def _score_first_subject(self, samples: Sequence[Sample], probe: Sample) -> np.ndarray | None:
        """Enrol `samples`, and score `probe` against the first one's subject if that succeeds."""
        enrolled = self._fit_model(tuple(samples))
        if enrolled is None:
            return None
        with lock_user_code(enrolled):
            scores = np.asarray(enrolled.score([probe]), float)
        if scores.shape != (1, len(samples)):
            return None  # `score_pairs` reports a wrong shape
        return scores[0, list(enrolled.people).index(samples[0].person)]

    def check_independent_scores(self, samples: Sequence[Sample]) -> None:
        """Raise `WorkbenchError` if enrolling a second subject changes the first one's score."""
        subjects = list(group_by_subject(samples).values())
        if len(subjects) < 2:
            return
        first, second, probe = subjects[0][0], subjects[1][0], subjects[-1][-1]
        joint, separate, repeated = (
            self._score_first_subject(enrolment, probe)
            for enrolment in ([first, second], [first], [first])
        )
        if joint is None or separate is None or repeated is None:
            return
        are_close = partial(np.allclose, rtol=1e-3, atol=1e-4, equal_nan=True)
        if are_close(separate, repeated) and not are_close(separate, joint):
            raise WorkbenchError(
                f"expert {self.name!r}: a trial list enrols each model alone, so a score must not "
                f"depend on the other people, got {separate:g} alone and {joint:g} with a second "
                "subject; train and normalise in fit_background(samples), and pass background="
            )

    def _score_model(self, model: Any, probes: list[Sample]) -> disk.Entry:
        with lock_user_code(model):
            scores = model.score(probes)
            qualities = model.qualities(probes) if hasattr(model, "qualities") else {}
        if np.shape(scores) != (len(probes), 1):
            raise WorkbenchError(
                f"expert {self.name!r}: score() must return shape (probes, people) = "
                f"{len(probes), 1}, got {np.shape(scores)}"
            )
        quality_entry = {QUALITY_PREFIX + name: values for name, values in qualities.items()}
        return {"scores": np.ravel(scores), **quality_entry}

    def score_pairs(self, probes: Sequence[Any], models: Sequence[Any], pairs: Pairs) -> disk.Entry:
        """Return ``scores`` and each quality measure, with one value per pair."""
        entry: disk.Entry = defaultdict(lambda: np.full(len(pairs.probe_indices), np.nan))
        rows_by_model = _group_rows(pairs.model_indices, _mask_enrolled(models, pairs))
        for model_index, rows in rows_by_model.items():
            model_probes = [probes[index] for index in pairs.probe_indices[rows]]
            for key, values in self._score_model(models[model_index], model_probes).items():
                entry[key][rows] = values
        return dict(entry)


type PairScorer = PipelineScorer | ExpertScorer


def create_scorer(
    name: str, expert: Expert, enrolment_samples: Sequence[Sample], trial_samples: Sequence[Sample]
) -> PairScorer:
    """Return the adapter of `expert`. A quality measure is calibrated on `enrolment_samples`.

    None of `trial_samples` may be from the training corpus of a default background model.
    """
    if hasattr(expert, "for_independent_enrolment"):
        with name_expert_in_errors(name):
            expert = expert.for_independent_enrolment(enrolment_samples)
            if isinstance(expert, BackgroundPipeline):
                expert.check_disjoint(trial_samples)
    if isinstance(expert, BackgroundPipeline):
        return PipelineScorer(expert)
    scorer = ExpertScorer(name, expert)
    modalities = get_modalities(expert)
    scorer.check_independent_scores([sample.only(*modalities) for sample in enrolment_samples])
    return scorer
