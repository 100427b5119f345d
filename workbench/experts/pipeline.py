"""The structure of every expert: a front end, a back end, augmentation and normalisation.

The pipeline implements what all experts need: handling failures to acquire, sharing computation
between folds, and serialising calls into user-defined code.
"""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from workbench.corpora.conditions.condition import Condition
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.sample import Sample
from workbench.corpora.sample_inputs import Samples, as_samples
from workbench.errors import BackgroundWarning, WorkbenchError
from workbench.experts.augmentation import Augmentation, MultiConditionAugmentation
from workbench.experts.back_ends.base import BackEnd
from workbench.experts.back_ends.cosine import CosineBackEnd
from workbench.experts.back_ends.gmm import GmmBackEnd, UbmBackEnd
from workbench.experts.back_ends.plda import PldaBackEnd
from workbench.experts.back_ends.svm import SvmBackEnd
from workbench.experts.background import (
    BackgroundPipeline,
    fit_background_pipeline,
)
from workbench.experts.base import (
    FrontEnd,
    as_enrolments,
)
from workbench.experts.default_backgrounds import find_default_background
from workbench.experts.enrolled import EnrolledPipeline, Folds
from workbench.experts.extraction import (
    extract_examples,
    list_new_samples,
    select_modalities,
)
from workbench.experts.normalisation import Cohorts, EnrolmentScorer, Normalisation
from workbench.experts.overlap import BACKGROUND_ADVICE
from workbench.experts.quality import QualityBackEnd
from workbench.experts.supervectors import SupervectorBackEnd
from workbench.experts.union import UnionBackEnd
from workbench.utils.arrays import as_list, select_evenly_spaced_indices

BACK_ENDS: dict[str, Callable[[], BackEnd]] = {
    "gmm": GmmBackEnd,
    "ubm": UbmBackEnd,
    "supervector": SupervectorBackEnd,
    "svm": SvmBackEnd,
    "union": UnionBackEnd,
    "cosine": CosineBackEnd,
    "plda": PldaBackEnd,
}
SamplesBySubject = dict[str, tuple[Sample, ...]]
# A subject's examples, keyed by their samples, since a subject's samples may differ between folds.
ExamplesBySamples = dict[tuple[Sample, ...], list[Any]]


# Chosen on VidTIMIT's enrolment session, where four clients are as good as a default background.
MAX_DEFAULT_BACKGROUND_CLIENTS = 3
MIN_RELIABLE_CLIENTS = 8
_MAX_QUALITY_SAMPLES = 200
_PACKAGE_DIRECTORY = f"{Path(__file__).parents[1]}{os.sep}"


def _warn_of_notes(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, BackgroundWarning, skip_file_prefixes=(_PACKAGE_DIRECTORY,))


def _check_enrols_separately(back_end: BackEnd) -> None:
    if type(back_end).fit_subject is BackEnd.fit_subject:
        raise WorkbenchError(
            f"back_end {type(back_end).__name__} cannot enrol one subject at a time: "
            "expected it to define fit_subject()"
        )


def _create_back_end(name: str) -> BackEnd:
    if name.lower() not in BACK_ENDS:
        raise WorkbenchError(f"back_end must be one of {', '.join(BACK_ENDS)}, got {name!r}")
    return BACK_ENDS[name.lower()]()


@dataclass(frozen=True)
class Pipeline:
    """An expert assembled from components, any of which may be user-defined.

    Parameters
    ----------
    front_end : callable
        Maps a `Sample` to its features: (frames, dimensions), or one vector. It may raise
        `Unusable`. If it defines ``fit(samples)``, that returns the front end for an enrolment.
    back_end : BackEnd or {"gmm", "ubm", "supervector", "svm", "union", "cosine", "plda"}
        Models the subjects and scores the probes.
    augmentation : sequence of Condition, or an augmentation, optional
        The conditions under which to enrol a copy of each sample, instead of the sample itself.
    normalisation : Cohorts, TNorm, MeanNorm or None, optional
        The score normalisation. The default is `Cohorts` for `GmmBackEnd`, and otherwise None.
    senses : tuple of {"audio", "image"}, optional
        The modalities that the front end reads. It is not rerun for conditions of another modality.

    Examples
    --------
    >>> def extract_mfcc(sample):
    ...     return wb.features.mfcc(sample.audio(rate_hz=8000), rate_hz=8000)
    >>> corpus = wb.load_corpus("demo").with_people(["alpha", "bravo", "cobalt", "delta"])
    >>> scores = wb.run(corpus, {"custom": wb.experts.Pipeline(extract_mfcc, "ubm")})
    >>> scores.eer("custom") < 0.3
    True
    """

    front_end: FrontEnd
    back_end: BackEnd = "gmm"  # type: ignore[assignment]
    augmentation: Augmentation | Sequence[Condition] | None = None
    normalisation: Normalisation | None = "usual"  # type: ignore[assignment]
    senses: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        set_field = partial(object.__setattr__, self)
        if isinstance(self.back_end, str):
            set_field("back_end", _create_back_end(self.back_end))
        if self.augmentation is not None and not callable(self.augmentation):
            set_field("augmentation", MultiConditionAugmentation(tuple(self.augmentation)))
        if isinstance(self.normalisation, str):
            if self.normalisation != "usual":
                raise WorkbenchError(
                    "normalisation must be Cohorts(), TNorm(), MeanNorm() or None, "
                    f"got {self.normalisation!r}"
                )
            set_field("normalisation", Cohorts() if isinstance(self.back_end, GmmBackEnd) else None)
        modalities = self.senses
        if modalities is None:
            modalities = getattr(self.front_end, "senses", None)
        if modalities is not None:
            set_field("senses", tuple(as_list(modalities)))

    @property
    def _augmentation(self) -> Augmentation | None:
        return self.augmentation if callable(self.augmentation) else None

    @property
    def _compares_subjects(self) -> bool:
        """Whether a score is relative to other subjects, through the back end or normalisation."""
        return self.normalisation is not None or self.back_end.requires_background

    def _create_background_pipeline(self) -> BackgroundPipeline:
        """Return the components in a `BackgroundPipeline`, without training them."""
        return BackgroundPipeline(
            front_end=self.front_end,
            back_end=self.back_end,
            augmentation=self._augmentation,
            normalisation=self.normalisation,
            senses=self.senses,
        )

    def fit_background(self, samples: Samples) -> BackgroundPipeline:
        """Train everything but the clients' models on other subjects.

        That is the UBM, PCA, nuisance directions, cohort or SVM negatives. Enrolling a subject then
        changes no other subject's scores.

        Parameters
        ----------
        samples : Corpus, sequence of Sample, or dict of str to files
            The background set: recordings of at least 2 subjects who are in no trial.

        Returns
        -------
        BackgroundPipeline
            An expert, which `save` stores.

        Examples
        --------
        >>> subjects = list(wb.load_corpus("demo").people.values())
        >>> background = [sample for samples in subjects[2:12] for sample in samples[:2]]
        >>> enrolled = wb.experts.gmm_ubm().fit_background(background).enrol(subjects[0][:4])
        >>> genuine, impostor = enrolled.score([subjects[0][4], subjects[1][4]])
        >>> bool(genuine > impostor)
        True
        """
        _check_enrols_separately(self.back_end)
        return fit_background_pipeline(self._create_background_pipeline(), as_samples(samples))

    def for_independent_enrolment(self, samples: Samples) -> BackgroundPipeline:
        """Return this expert in a form that enrols one subject at a time, with no background set.

        Raise `WorkbenchError` if it must be trained on other subjects, and has no default
        background model that applies to `samples`.

        Parameters
        ----------
        samples : Corpus, sequence of Sample, or dict of str to files
            The samples that will be enrolled.

        Returns
        -------
        BackgroundPipeline
        """
        _check_enrols_separately(self.back_end)
        untrained = self._create_background_pipeline()
        samples = select_modalities(as_samples(samples), self.senses)
        if isinstance(self.back_end, QualityBackEnd):
            indices = select_evenly_spaced_indices(len(samples), _MAX_QUALITY_SAMPLES)
            return untrained.fit_quality_measure([samples[index] for index in indices])
        if not (self._compares_subjects or hasattr(self.front_end, "fit")):
            return untrained
        default_background = find_default_background(untrained)
        if default_background is None:
            raise WorkbenchError(
                f"the expert must be trained on subjects who are in no trial: {BACKGROUND_ADVICE}"
            )
        default_background.check_disjoint(samples)
        _warn_of_notes(default_background.notes)
        return default_background

    def enrol(self, samples: Samples) -> EnrolledPipeline:
        """Build a model of each subject in `samples`, who also serve as the background set.

        With too few subjects for that, an expert uses its default background model if it has one,
        and otherwise warns.

        Parameters
        ----------
        samples : Corpus, sequence of Sample, or dict of str to files
            The enrolment samples of all subjects.

        Returns
        -------
        EnrolledPipeline
        """
        return self.enrol_folds([as_samples(samples)]).folds[0]

    def enrol_folds(self, enrolments: Sequence[Samples]) -> Folds[EnrolledPipeline]:
        """Enrol several sets of clients, sharing the computation that they have in common.

        Parameters
        ----------
        enrolments : sequence
            The enrolment samples of each fold, in any form that `enrol` takes.

        Returns
        -------
        Folds
            Its ``score(probes)`` returns one (probes, people) array per fold.
        """
        enrolments = [
            select_modalities(samples, self.senses) for samples in as_enrolments(enrolments)
        ]
        client_count = min(len({sample.person for sample in samples}) for samples in enrolments)
        if client_count >= MIN_RELIABLE_CLIENTS or not self._compares_subjects:
            return self._enrol_clients_jointly(enrolments)
        return self._enrol_small_galleries(enrolments, client_count)

    def _enrol_small_galleries(
        self, enrolments: list[list[Sample]], client_count: int
    ) -> Folds[EnrolledPipeline]:
        """Enrol folds of which the smallest has `client_count` clients, too few to train on."""
        background = None
        if client_count <= MAX_DEFAULT_BACKGROUND_CLIENTS:
            background = find_default_background(self._create_background_pipeline())
        if background is not None and client_count > 1:
            # On the default's training corpus, several clients are their own background set.
            all_samples = list(chain(*enrolments))
            if background.background_set.find_training_sample(all_samples) is not None:
                background = None
        if background is not None:
            folds: Folds[EnrolledPipeline] = background.enrol_folds(enrolments)
            _warn_of_notes(background.notes)
            return folds
        if client_count == 1:
            raise WorkbenchError(
                "the expert is trained on its clients, which requires at least 2 enrolled "
                f"subjects, got 1: {BACKGROUND_ADVICE}"
            )
        note = (
            f"the expert is trained on only {client_count} clients, and its scores are unreliable "
            f"with fewer than {MIN_RELIABLE_CLIENTS}: {BACKGROUND_ADVICE}"
        )
        folds = self._enrol_clients_jointly(enrolments)
        _warn_of_notes([note])
        return replace(folds, folds=tuple(replace(fold, notes=(note,)) for fold in folds.folds))

    def _enrol_clients_jointly(self, enrolments: list[list[Sample]]) -> Folds[EnrolledPipeline]:
        """Enrol each fold with its clients as the background set, as both papers do."""
        if not hasattr(self.front_end, "fit"):
            return self._enrol_with_front_end(
                self.front_end, list(map(group_by_subject, enrolments))
            )
        # A trained front end differs between folds, so they share nothing.
        enrolled_folds: list[EnrolledPipeline] = []
        for samples in enrolments:
            front_end = self.front_end.fit(samples)
            enrolled_folds += self._enrol_with_front_end(
                front_end, [group_by_subject(samples)]
            ).folds
        return Folds(tuple(enrolled_folds))

    def _extract_fold_examples(
        self, front_end: FrontEnd, folds: Sequence[SamplesBySubject]
    ) -> ExamplesBySamples:
        """Extract the examples of each distinct set of a subject's samples once."""
        examples_by_samples: ExamplesBySamples = {}
        for fold in folds:
            new_samples = list_new_samples(fold, examples_by_samples)
            if new_samples:
                new_examples = extract_examples(
                    front_end, self.back_end, new_samples, augmentation=self._augmentation
                )
                for subject, examples in new_examples.items():
                    examples_by_samples[fold[subject]] = examples
        return examples_by_samples

    def _enrol_with_front_end(
        self, front_end: FrontEnd, folds: Sequence[SamplesBySubject]
    ) -> Folds[EnrolledPipeline]:
        examples_by_samples = self._extract_fold_examples(front_end, folds)
        if isinstance(self.back_end, GmmBackEnd):
            return self._enrol_shared_gmms(front_end, self.back_end, folds, examples_by_samples)
        enrolled_folds = []
        for fold in folds:
            examples = {subject: examples_by_samples[samples] for subject, samples in fold.items()}
            back_end = self.back_end.fit(examples)
            enrolled = self._create_enrolled(
                fold,
                front_end=front_end,
                back_end=back_end,
                score_enrolment=partial(back_end.score_enrolment, examples),
            )
            enrolled_folds.append(enrolled)
        return Folds(tuple(enrolled_folds))

    def _enrol_shared_gmms(
        self,
        front_end: FrontEnd,
        back_end: GmmBackEnd,
        folds: Sequence[SamplesBySubject],
        examples_by_samples: ExamplesBySamples,
    ) -> Folds[EnrolledPipeline]:
        """Fit each GMM once for all folds, since it does not depend on the other subjects."""
        all_examples = {
            str(index): examples for index, examples in enumerate(examples_by_samples.values())
        }
        shared_back_end = back_end.with_variance_floor_of(front_end).fit(all_examples)
        score_all_enrolments = cache(partial(shared_back_end.score_enrolment, all_examples))

        def score_fold_enrolment(model_indices: list[int], max_frames: int | None) -> np.ndarray:
            return score_all_enrolments(max_frames)[np.ix_(model_indices, model_indices)]

        index_by_samples = {samples: index for index, samples in enumerate(examples_by_samples)}
        indices_by_fold = tuple(
            [index_by_samples[samples] for samples in fold.values()] for fold in folds
        )
        enrolled_folds = []
        for fold, model_indices in zip(folds, indices_by_fold, strict=True):
            models = tuple(shared_back_end.models[index] for index in model_indices)
            enrolled = self._create_enrolled(
                fold,
                front_end=front_end,
                back_end=replace(shared_back_end, models=models),
                score_enrolment=partial(score_fold_enrolment, model_indices),
            )
            enrolled_folds.append(enrolled)
        return Folds(tuple(enrolled_folds), shared_back_end, indices_by_fold)

    def _create_enrolled(
        self,
        fold: SamplesBySubject,
        *,
        front_end: FrontEnd,
        back_end: BackEnd,
        score_enrolment: EnrolmentScorer,
    ) -> EnrolledPipeline:
        """Fit the normalisation, and combine it with the fitted front end and back end."""
        normalisation = self.normalisation.fit(score_enrolment) if self.normalisation else None
        return EnrolledPipeline(
            people=tuple(fold),
            front_end=front_end,
            back_end=back_end,
            normalisation=normalisation,
            senses=self.senses,
        )
