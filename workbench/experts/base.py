"""The expert interface, and feature extraction that tolerates failures to acquire."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np

from workbench.cache.scan_scope import directory_scan_scope
from workbench.corpora.corpus import Corpus
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.sample import Sample
from workbench.corpora.sample_inputs import Samples, as_samples
from workbench.errors import EnrolmentError, Unusable, WorkbenchError, WorkbenchWarning
from workbench.utils.parallel import parallel_map

FrontEnd = Callable[[Sample], Any]
Examples = dict[str, list[Any]]  # the features of each subject's samples, sorted by subject


class SampleWarning(WorkbenchWarning):
    """A warning about the samples at `location`, with its `reason` as a separate field."""

    def __init__(self, location: str, reason: str) -> None:
        super().__init__(location, reason)
        self.location = location
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.location}: {self.reason}"


class FailureToAcquireWarning(SampleWarning):
    """The samples at `location` were excluded, because a front end raised ``Unusable(reason)``.

    A subclass of `Unusable` may name a subclass of this warning in ``warning_category``.
    """

    def __str__(self) -> str:
        return f"{self.location}: excluded: {self.reason}"


_PendingWarning = tuple[type[SampleWarning], str]  # a category and a reason
_sample_warnings: ContextVar[list[_PendingWarning] | None] = ContextVar(
    "sample_warnings", default=None
)


class Enrolled(Protocol):
    """An expert with a model of each client.

    It may also define ``qualities(probes)``, which returns a dict of (probes,) arrays. Each array
    becomes a quality column named ``<expert>_<key>``.
    """

    @property
    def people(self) -> tuple[str, ...]:
        """The clients, in the order of the columns of `score`."""

    def score(self, probes: Sequence[Sample]) -> np.ndarray:
        """Score each probe against each client.

        Parameters
        ----------
        probes : sequence of Sample
            The test samples.

        Returns
        -------
        ndarray of shape (probes, people)
            Higher scores favour acceptance. NaN marks a failure to acquire.
        """


class Expert(Protocol):
    """Any object that enrols subjects.

    If it declares ``senses = ("audio",)`` or ``("image",)``, it is run once for all conditions that
    differ only in the other modality. If it defines ``enrol_folds``, as `Pipeline` does, folds can
    share computation.
    """

    def enrol(self, samples: Sequence[Sample]) -> Enrolled:
        """Build a model of each subject in `samples`.

        Parameters
        ----------
        samples : sequence of Sample
            The enrolment samples of all subjects.

        Returns
        -------
        Enrolled
        """


def catch_unusable[Result](function: Callable[[Any], Result], argument: Any) -> Result | Unusable:
    """Return ``function(argument)``, or the `Unusable` error that it raises."""
    try:
        return function(argument)
    except Unusable as error:
        return error


def add_sample_warning(reason: str) -> None:
    """Record a warning about the current sample of `extract_features`, without excluding it."""
    sample_warnings = _sample_warnings.get()
    if sample_warnings is not None:
        sample_warnings.append((SampleWarning, reason))


def _emit_grouped_warnings(
    samples: Sequence[Sample], warnings_by_sample: Sequence[list[_PendingWarning]]
) -> None:
    """Emit each distinct warning once, with the first affected sample and a count of the rest."""
    locations_by_warning = defaultdict(list)
    for sample, sample_warnings in zip(samples, warnings_by_sample, strict=True):
        for warning in dict.fromkeys(sample_warnings):
            locations_by_warning[warning].append(sample.location)
    for (category, reason), locations in locations_by_warning.items():
        location = locations[0]
        if len(locations) > 1:
            location += f" and {len(locations) - 1} more"
        warnings.warn(category(location, reason), stacklevel=1)


@directory_scan_scope()
def extract_features[Features](
    extract: Callable[[Sample], Features], samples: Sequence[Sample]
) -> list[Features | None]:
    """Extract each sample's features in parallel, with None for a failure to acquire.

    Each distinct failure reason produces one `FailureToAcquireWarning`.
    """

    def extract_with_warnings(sample: Sample) -> tuple[Features | None, list[_PendingWarning]]:
        sample_warnings: list[_PendingWarning] = []
        token = _sample_warnings.set(sample_warnings)
        try:
            return extract(sample), sample_warnings
        except Unusable as error:
            category = getattr(error, "warning_category", FailureToAcquireWarning)
            return None, [(category, str(error))]
        finally:
            _sample_warnings.reset(token)

    results = parallel_map(extract_with_warnings, samples)
    _emit_grouped_warnings(samples, [sample_warnings for _, sample_warnings in results])
    return [features for features, _ in results]


def check_enrolment_not_empty(samples: Sequence[Sample]) -> None:
    if not samples:
        raise WorkbenchError("samples is empty: expected at least 1 enrolment sample")


def as_enrolments(value: Iterable[Samples]) -> list[list[Sample]]:
    """Return the enrolment samples of each fold. There must be a fold, and none may be empty."""
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str | Mapping | Corpus)
    folds = list(value) if is_sequence else []
    if not folds or any(isinstance(fold, Sample) for fold in folds):
        raise WorkbenchError(
            "enrolments must be a non-empty list with a list of samples for each fold, "
            f"got {value!r:.60}"
        )
    enrolments = [as_samples(fold, f"enrolments[{index}]") for index, fold in enumerate(folds)]
    for samples in enrolments:
        check_enrolment_not_empty(samples)
    return enrolments


def extract_enrolment_features[Features](
    extract: Callable[[Sample], Features], samples: Sequence[Sample]
) -> dict[str, list[Features]]:
    """Extract the features of each subject's usable samples, sorted by subject.

    Raise `EnrolmentError` if a subject has no usable sample.
    """
    check_enrolment_not_empty(samples)
    features_by_id = dict(zip(map(id, samples), extract_features(extract, samples), strict=True))
    samples_by_subject = group_by_subject(samples)
    examples = {}
    for subject, subject_samples in samples_by_subject.items():
        subject_features = (features_by_id[id(sample)] for sample in subject_samples)
        examples[subject] = [features for features in subject_features if features is not None]
    failed_subjects = tuple(subject for subject in examples if not examples[subject])
    if failed_subjects:
        failed_samples = samples_by_subject[failed_subjects[0]]
        raise EnrolmentError(
            f"{failed_samples[0].location}: subject {failed_subjects[0]!r} has no usable enrolment "
            f"sample (0 of {len(failed_samples)}); expected at least 1",
            failed_subjects,
        )
    return examples


def score_usable[Features](
    score: Callable[[list[Features]], np.ndarray],
    probe_features: Sequence[Features | None],
    column_count: int,
) -> np.ndarray:
    """Return (probes, column_count) scores, with a row of NaN where the features are None."""
    scores = np.full((len(probe_features), column_count), np.nan)
    usable_features = [features for features in probe_features if features is not None]
    if usable_features:
        is_usable = [features is not None for features in probe_features]
        scores[is_usable] = score(usable_features)
    return scores


def find_first_usable[Features](
    extract: Callable[[Sample], Features], samples: Sequence[Sample]
) -> tuple[Sample, Features]:
    """Return the first sample whose features can be extracted, and those features."""
    for sample in samples:
        (features,) = extract_features(extract, [sample])
        if features is not None:
            return sample, features
    raise WorkbenchError(f"expected at least 1 usable sample, got 0 of {len(samples)}")
