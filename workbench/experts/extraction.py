"""Feature extraction for a pipeline: its front end, its augmentation and `BackEnd.prepare`."""

from collections.abc import Container, Mapping, Sequence
from functools import partial
from typing import Any

from workbench.corpora.conditions.condition import MODALITIES
from workbench.corpora.sample import Sample
from workbench.experts.augmentation import Augmentation
from workbench.experts.back_ends.base import BackEnd
from workbench.experts.base import Examples, FrontEnd, extract_enrolment_features, extract_features
from workbench.utils.parallel import lock_user_code


def extract_and_prepare(front_end: FrontEnd, back_end: BackEnd, sample: Sample) -> Any:
    with lock_user_code(front_end):
        features = front_end(sample)
    return back_end.prepare(features, sample)


def _make_extractor(front_end: FrontEnd, back_end: BackEnd, samples: Sequence[Sample]) -> FrontEnd:
    """Return a function from any of `samples` to its prepared features.

    A front end that defines ``precompute`` processes all of `samples` in batches first.
    """
    if hasattr(front_end, "precompute"):
        front_end = front_end.precompute(samples)
    return partial(extract_and_prepare, front_end, back_end)


def select_modalities(
    samples: Sequence[Sample], modalities: tuple[str, ...] | None
) -> list[Sample]:
    """Restrict each sample to `modalities`. None selects all of them."""
    if modalities is None:
        modalities = MODALITIES
    return [sample.only(*modalities) for sample in samples]


def list_new_samples(
    fold: Mapping[str, tuple[Sample, ...]], processed: Container[tuple[Sample, ...]]
) -> list[Sample]:
    """Return the samples of each subject in `fold` whose set of samples is not in `processed`."""
    return [sample for samples in fold.values() if samples not in processed for sample in samples]


def get_enrolment_front_end(front_end: FrontEnd) -> FrontEnd:
    """Return the variant of `front_end` that enrolment uses."""
    return getattr(front_end, "for_enrolment", front_end)


def extract_prepared_features(
    front_end: FrontEnd, back_end: BackEnd, samples: Sequence[Sample]
) -> list[Any]:
    """Return each sample's prepared features, or None for a failure to acquire."""
    return extract_features(_make_extractor(front_end, back_end, samples), samples)


def extract_examples(
    front_end: FrontEnd,
    back_end: BackEnd,
    samples: Sequence[Sample],
    *,
    augmentation: Augmentation | None,
) -> Examples:
    """Return each subject's prepared features, including any augmented copies."""

    def collect_examples(extract: FrontEnd, input_samples: Sequence[Sample]) -> Examples:
        extractor = _make_extractor(extract, back_end, input_samples)
        return extract_enrolment_features(extractor, input_samples)

    if augmentation is None:
        return collect_examples(get_enrolment_front_end(front_end), samples)
    return augmentation(front_end, samples, collect_examples)
