"""Experts that are trained on a background set, and then enrol one subject at a time."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import batched
from typing import Any

import numpy as np

from workbench.cache.memory import estimate_byte_count
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.sample import Sample
from workbench.corpora.sample_inputs import Samples, as_samples
from workbench.errors import EnrolmentError, WorkbenchError, WorkbenchWarning
from workbench.experts.augmentation import Augmentation
from workbench.experts.back_ends.base import BackEnd, SeparateBackEnds
from workbench.experts.back_ends.gmm import GmmBackEnd
from workbench.experts.base import Examples, FrontEnd, as_enrolments, score_usable
from workbench.experts.enrolled import EnrolledPipeline, Folds, describe_components
from workbench.experts.extraction import (
    extract_examples,
    extract_prepared_features,
    list_new_samples,
    select_modalities,
)
from workbench.experts.normalisation import (
    ENROLMENT_PROBE_FRAMES,
    BackgroundCohorts,
    Cohorts,
    Normalisation,
)
from workbench.experts.overlap import BackgroundSet
from workbench.experts.union import SINGLE_SUBJECT
from workbench.models.cohorts import subtract_cohort
from workbench.models.union_speakers import Choices
from workbench.utils.arrays import as_list, select_evenly_spaced_indices
from workbench.utils.parallel import limit_blas_threads, lock_user_code, parallel_map

MAX_COHORT_SIZE = 200
MAX_FEATURE_BYTES = 8 << 30
_SUBJECTS_PER_BATCH = 32


@dataclass(frozen=True, eq=False)
class SubjectModel:
    """The result of `BackEnd.fit_subject`, and the subject's cohort under `Cohorts`."""

    parameters: Any
    cohort_members: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False)
class BackgroundPipeline:
    """An expert that is trained on other subjects, as returned by `Pipeline.fit_background`.

    Attributes
    ----------
    front_end, back_end, augmentation, normalisation, senses
        The components of the `Pipeline`, fitted to the background set.
    cohort : tuple
        The models of up to 200 background subjects, if the scores are normalised.
    background_set : BackgroundSet
        The ids of the background subjects, and hashes of their recordings.
    notes : tuple of str
        What a report of the scores must state.
    """

    front_end: FrontEnd
    back_end: BackEnd
    augmentation: Augmentation | None
    normalisation: Normalisation | BackgroundCohorts | None
    senses: tuple[str, ...] | None
    cohort: tuple[Any, ...] = ()
    background_set: BackgroundSet = field(default_factory=BackgroundSet)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        names = describe_components(self.front_end, self.back_end, self.normalisation)
        return "\n  ".join([f"Trained on {self.background_set}, with", *names])

    def check_disjoint(self, samples: Sequence[Sample]) -> None:
        """Raise `WorkbenchError` if the background set has a subject or recording of `samples`.

        Parameters
        ----------
        samples : sequence of Sample
            Enrolment samples or probes.
        """
        self.background_set.check_disjoint(select_modalities(samples, self.senses))

    def enrol(self, samples: Samples) -> Gallery:
        """Build a model of each subject in `samples`, independently of the others.

        Parameters
        ----------
        samples : Corpus, sequence of Sample, or dict of str to files
            The enrolment samples of one or more subjects.

        Returns
        -------
        Gallery
        """
        return self.enrol_folds([as_samples(samples)]).folds[0]

    def enrol_folds(self, enrolments: Sequence[Samples]) -> Folds[Any]:
        """Enrol several sets of clients. A subject's model is built once for equal samples.

        Parameters
        ----------
        enrolments : sequence
            The enrolment samples of each fold, in any form that `enrol` takes.

        Returns
        -------
        Folds
        """
        models_by_samples: dict[tuple[Sample, ...], SubjectModel] = {}
        galleries = []
        for samples in as_enrolments(enrolments):
            self.check_disjoint(samples)
            fold = group_by_subject(samples)
            new_samples = list_new_samples(fold, models_by_samples)
            for subject, model in self.fit_models(new_samples).items():
                models_by_samples[fold[subject]] = model
            models = {subject: models_by_samples[fold[subject]] for subject in fold}
            galleries.append(self._create_gallery(models))
        return Folds(tuple(galleries))

    def _create_gallery(self, models: dict[str, SubjectModel]) -> Gallery:
        subjects = tuple(sorted(models))
        sorted_models = tuple(models[subject] for subject in subjects)
        return Gallery(
            people=subjects,
            front_end=self.front_end,
            back_end=self._create_scorer(sorted_models),
            normalisation=None,
            senses=self.senses,
            notes=self.notes,
            background=self,
            models=sorted_models,
        )

    def _create_scorer(self, models: Iterable[SubjectModel]) -> BackEnd:
        return self.back_end.with_models([model.parameters for model in models])

    @cached_property
    def _cohort_scorer(self) -> BackEnd:
        return self.back_end.with_models(self.cohort)

    def _extract_examples(
        self, samples_by_subject: dict[str, tuple[Sample, ...]]
    ) -> tuple[Examples, list[EnrolmentError]]:
        """Return the examples of each subject who can be enrolled, and the errors of the others."""

        def extract_subjects(subjects: Sequence[str]) -> tuple[Examples, list[EnrolmentError]]:
            samples = [sample for subject in subjects for sample in samples_by_subject[subject]]
            if not samples:
                return {}, []
            try:
                with lock_user_code(self.augmentation or self):
                    examples = extract_examples(
                        self.front_end, self.back_end, samples, augmentation=self.augmentation
                    )
            except EnrolmentError as error:
                remaining = [subject for subject in subjects if subject not in error.people]
                if len(remaining) == len(subjects):
                    raise
                examples, errors = extract_subjects(remaining)
                return examples, [error, *errors]
            return examples, []

        # An augmentation may depend on all the subjects that it is given, so it gets only one.
        subjects = list(samples_by_subject)
        groups = [[subject] for subject in subjects] if self.augmentation else [subjects]
        all_examples: Examples = {}
        all_errors = []
        for examples, errors in parallel_map(extract_subjects, groups):
            all_examples |= examples
            all_errors += errors
        return all_examples, all_errors

    def _group_into_batches(self, samples: Sequence[Sample]) -> list[dict[str, tuple[Sample, ...]]]:
        samples_by_subject = group_by_subject(select_modalities(samples, self.senses))
        batches = batched(samples_by_subject.items(), _SUBJECTS_PER_BATCH, strict=False)
        return list(map(dict, batches))

    def _fit_subject(self, subject_examples: list[Any]) -> SubjectModel:
        with lock_user_code(self.back_end):
            parameters = self.back_end.fit_subject(subject_examples)
            if not isinstance(self.normalisation, BackgroundCohorts):
                return SubjectModel(parameters)
            scorer = self.back_end.with_models([parameters, *self.cohort])
            (scores,) = scorer.score_enrolment({"": subject_examples}, ENROLMENT_PROBE_FRAMES)
        return SubjectModel(parameters, self.normalisation.select_members(scores[0], scores[1:]))

    def fit_models(self, samples: Sequence[Sample]) -> dict[str, SubjectModel]:
        """Return the model of each subject in `samples`, for `score_features`.

        Raise `EnrolmentError` if any subject has no usable sample.

        Parameters
        ----------
        samples : sequence of Sample
            The enrolment samples.

        Returns
        -------
        dict of str to SubjectModel
        """
        models: dict[str, SubjectModel] = {}
        errors = []
        for batch in self._group_into_batches(samples):
            examples, batch_errors = self._extract_examples(batch)
            errors += batch_errors
            batch_models = parallel_map(self._fit_subject, examples.values())
            models |= dict(zip(examples, batch_models, strict=True))
        if errors:
            failed_subjects = tuple(subject for error in errors for subject in error.people)
            raise EnrolmentError(str(errors[0]), failed_subjects)
        return models

    def extract_probe_features(self, probes: Sequence[Sample]) -> list[Any]:
        """Return the features of each probe for `score_features`, or None for a failure to acquire.

        Parameters
        ----------
        probes : sequence of Sample
            The test samples.

        Returns
        -------
        list
        """
        probes = select_modalities(probes, self.senses)
        return extract_prepared_features(self.front_end, self.back_end, probes)

    def score_features(
        self, probe_features: Sequence[Any], models: Sequence[SubjectModel]
    ) -> np.ndarray:
        """Score each probe against each model, and normalise by the background cohort.

        Parameters
        ----------
        probe_features : sequence
            The result of `extract_probe_features`.
        models : sequence of SubjectModel
            Results of `fit_models`.

        Returns
        -------
        ndarray of shape (probes, models)
            NaN marks a failure to acquire.
        """
        with lock_user_code(self.back_end):
            return score_usable(partial(self._score_models, models), probe_features, len(models))

    def _score_models(self, models: Sequence[SubjectModel], features: list[Any]) -> np.ndarray:
        scores = self._create_scorer(models).score(features)
        if self.normalisation is None:
            return scores
        cohort_scores = self._cohort_scorer.score(features)
        if isinstance(self.normalisation, BackgroundCohorts):
            members = np.array([model.cohort_members for model in models])
            return subtract_cohort(scores, cohort_scores[:, members])
        # Each score is normalised as if its subject and the cohort were the only clients.
        normalised_scores = []
        for probe_scores, probe_cohort_scores in zip(scores, cohort_scores, strict=True):
            repeated_cohort = np.tile(probe_cohort_scores, (len(models), 1))
            rows = np.column_stack([probe_scores, repeated_cohort])
            normalised_scores.append(self.normalisation(rows)[:, 0])
        return np.array(normalised_scores)

    def _extract_training_examples(self, samples: Sequence[Sample]) -> Examples:
        """Return the examples of a background set. Subjects without a usable sample are omitted."""
        examples: Examples = {}
        byte_count = 0
        processed_count = 0
        for batch in self._group_into_batches(samples):
            batch_examples, errors = self._extract_examples(batch)
            for error in errors:
                warnings.warn(f"background set: {error}", WorkbenchWarning, stacklevel=1)
            examples |= batch_examples
            byte_count += estimate_byte_count(batch_examples)
            processed_count += sum(map(len, batch.values()))
            projected_bytes = byte_count * len(samples) / processed_count
            if projected_bytes > MAX_FEATURE_BYTES:
                max_sample_count = int(len(samples) * MAX_FEATURE_BYTES / projected_bytes)
                raise WorkbenchError(
                    f"the background set's features must fit in {MAX_FEATURE_BYTES >> 30} GB: "
                    f"expected at most about {max_sample_count:,} samples, got {len(samples):,}"
                )
        return examples

    def fit_quality_measure(self, samples: Sequence[Sample]) -> BackgroundPipeline:
        """Return a quality measure that is calibrated on `samples`, which may be in the trials.

        Parameters
        ----------
        samples : sequence of Sample
            Enrolment samples.

        Returns
        -------
        BackgroundPipeline
        """
        examples = self._extract_training_examples(samples)
        _check_subject_count(len(examples), minimum=1)
        return replace(self, back_end=self.back_end.fit_background(examples))


def _check_subject_count(subject_count: int, *, minimum: int = 2) -> None:
    if subject_count < minimum:
        raise WorkbenchError(
            f"the background set must have usable samples of at least {minimum} subjects, "
            f"got {subject_count}"
        )


def _fit_normalisation(pipeline: BackgroundPipeline, examples: Examples) -> BackgroundPipeline:
    """Return `pipeline` with a cohort of background subjects, and its normalisation fitted."""
    subjects = list(examples)
    indices = select_evenly_spaced_indices(len(subjects), MAX_COHORT_SIZE)
    cohort_examples = {subjects[index]: examples[subjects[index]] for index in indices}
    cohort = tuple(parallel_map(pipeline.back_end.fit_subject, cohort_examples.values()))
    score_enrolment = partial(
        pipeline.back_end.with_models(cohort).score_enrolment, cohort_examples
    )
    settings: Any = pipeline.normalisation
    if isinstance(settings, Cohorts):
        normalisation = BackgroundCohorts.fit(settings, score_enrolment)
    else:
        normalisation = settings.fit(score_enrolment)
    return replace(pipeline, normalisation=normalisation, cohort=cohort)


def fit_background_pipeline(
    untrained: BackgroundPipeline, samples: Sequence[Sample]
) -> BackgroundPipeline:
    """Train the front end, back end and normalisation of `untrained` on `samples`."""
    senses = untrained.senses
    samples = select_modalities(samples, senses)
    if senses and not any(set(senses) <= set(sample.senses) for sample in samples):
        raise WorkbenchError(
            f"the background set must have {' and '.join(senses)} data, "
            f"got 0 of {len(samples)} samples with it"
        )
    _check_subject_count(len({sample.person for sample in samples}))
    front_end = untrained.front_end
    back_end = untrained.back_end
    if hasattr(front_end, "fit"):
        front_end = front_end.fit(samples)
    if isinstance(back_end, GmmBackEnd):
        back_end = back_end.with_variance_floor_of(front_end)
    pipeline = replace(
        untrained,
        front_end=front_end,
        back_end=back_end,
        background_set=BackgroundSet.from_samples(samples),
    )
    examples = pipeline._extract_training_examples(samples)
    _check_subject_count(len(examples))
    with limit_blas_threads(), lock_user_code(back_end):
        pipeline = replace(pipeline, back_end=pipeline.back_end.fit_background(examples))
        return _fit_normalisation(pipeline, examples) if pipeline.normalisation else pipeline


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Gallery(EnrolledPipeline):
    """An `EnrolledPipeline` whose clients are independent, since it has a background set.

    Attributes
    ----------
    people, front_end, back_end, normalisation, senses, notes
        As in `EnrolledPipeline`. `normalisation` is None, since `background` normalises the scores.
    background : BackgroundPipeline
        The expert that enrolled the clients.
    models : tuple of SubjectModel
        One model per client, in the order of `people`.
    """

    background: BackgroundPipeline
    models: tuple[SubjectModel, ...]

    def _score_features(self, probe_features: Sequence[Any]) -> np.ndarray:
        return self.background.score_features(probe_features, self.models)

    def _get_models(self) -> dict[str, SubjectModel]:
        return dict(zip(self.people, self.models, strict=True))

    def with_enrolled(self, samples: Samples) -> Gallery:
        """Return the gallery with the subjects of `samples` added. No existing score changes.

        Parameters
        ----------
        samples : Corpus, sequence of Sample, or dict of str to files
            The enrolment samples of subjects who are not yet enrolled.

        Returns
        -------
        Gallery
        """
        added = self.background.enrol(samples)
        duplicates = sorted(set(added.people) & set(self.people))
        if duplicates:
            raise WorkbenchError(
                f"subject {duplicates[0]!r} is already enrolled; "
                "call without_people() first to replace the model"
            )
        return self.background._create_gallery(self._get_models() | added._get_models())

    def without_people(self, people: str | Iterable[str]) -> Gallery:
        """Return the gallery without some clients. Nothing derived from their samples remains.

        Parameters
        ----------
        people : str or iterable of str
            The clients to remove. At least one client must remain.

        Returns
        -------
        Gallery
        """
        models = self._get_models()
        for subject in set(as_list(people)):
            self._check_enrolled(subject)
            del models[subject]
        if not models:
            raise WorkbenchError(f"people must leave at least 1 client, got all {len(self.people)}")
        return self.background._create_gallery(models)

    def choices(self, probe: Sample, person: str) -> Choices:
        if not isinstance(self.back_end, SeparateBackEnds):
            return super().choices(probe, person)
        self._check_enrolled(person)
        back_end = self.back_end.members[self.people.index(person)]
        return replace(self, people=(SINGLE_SUBJECT,), back_end=back_end).choices(
            probe, SINGLE_SUBJECT
        )
