"""Data augmentation: additional enrolment examples derived from each subject's samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from workbench.cache.memory import isolate_cache
from workbench.corpora.conditions import degrade
from workbench.corpora.conditions.condition import CLEAN, Condition
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.experts.base import Examples, FrontEnd, extract_enrolment_features
from workbench.features.face.alignment import FOREHEAD_TO_CHIN, align
from workbench.utils.array_checks import check_positive
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.parallel import lock_user_code, parallel_map

# Runs a front end over samples, as the pipeline does without augmentation.
ExampleCollector = Callable[[FrontEnd, Sequence[Sample]], Examples]
# Called with the front end, the enrolment samples and an `ExampleCollector`.
Augmentation = Callable[[Any, Sequence[Sample], ExampleCollector], Examples]

# The standard deviation of the eye localisation error, in pixels.
_EYE_JITTER_STD = 0.06 * FOREHEAD_TO_CHIN.columns / FOREHEAD_TO_CHIN.width
_JITTERED_COPY_COUNT = 4
_MAX_WINDOWS_PER_SUBJECT = 12
_MIN_COPIES_PER_SAMPLE = 2
_COPY_CACHE_BYTES = 16 << 20


def apply_training_condition(samples: Sequence[Sample], condition: Condition) -> list[Sample]:
    """Return copies of `samples` under `condition`, with noise that no probe shares.

    A sample keeps its channel unless `condition` has one. `CLEAN` leaves the samples unchanged.
    """
    if condition == CLEAN:
        return list(samples)
    copies = []
    for sample in samples:
        channel = condition.channel or sample.condition.channel
        copies.append(sample.under(replace(condition, stage="train", channel=channel)))
    return copies


@dataclass(frozen=True)
class MultiConditionAugmentation:
    """Multi-condition training: one copy of each sample under each of the `conditions`."""

    conditions: tuple[Condition, ...]

    def __post_init__(self) -> None:
        if not self.conditions:
            raise WorkbenchError(
                "training conditions must include at least one corruption level, "
                f"got {self.conditions!r}"
            )

    def __call__(
        self, front_end: Any, samples: Sequence[Sample], collect_examples: ExampleCollector
    ) -> Examples:
        copies = []
        for condition in self.conditions:
            copies += apply_training_condition(samples, condition)
        return collect_examples(front_end, copies)


@dataclass(frozen=True)
class InterleavedConditions(MultiConditionAugmentation):
    """Multi-condition training in which a subject's samples divide the `conditions` among them.

    Each condition is applied to `samples_per_condition` of the subject's samples, or to as many
    more as it takes to use every sample twice. The first copy is of the first sample and condition.
    """

    samples_per_condition: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive(samples_per_condition=self.samples_per_condition)

    def _list_copies(self, samples: Sequence[Sample]) -> list[Sample]:
        """Return the copies of one subject's `samples`, with those of each sample adjacent."""
        min_count = math.ceil(_MIN_COPIES_PER_SAMPLE * len(samples) / len(self.conditions))
        count = max(self.samples_per_condition, min_count)
        copies = []
        for sample_index, sample in enumerate(samples):
            for condition_index, condition in enumerate(self.conditions):
                # Each condition continues around the samples from where the previous one stopped.
                if (sample_index - condition_index * count) % len(samples) < count:
                    copies += apply_training_condition([sample], condition)
        return copies

    def __call__(
        self, front_end: Any, samples: Sequence[Sample], collect_examples: ExampleCollector
    ) -> Examples:
        copies = list(
            chain.from_iterable(map(self._list_copies, group_by_subject(samples).values()))
        )
        # No other job reads the copies' audio, so it must not fill the shared cache.
        with isolate_cache(_COPY_CACHE_BYTES):
            return collect_examples(front_end, copies)


@dataclass(frozen=True)
class AlignedCopies(MultiConditionAugmentation):
    """Frame-aligned copies of each sample, as recorded and at each corruption level.

    With `UnionBackEnd`, this is universal compensation: Hazen et al., section 5.2.

    Parameters
    ----------
    conditions : tuple of Condition
        The corruption levels. The front end must retain the same frames at each level, or else
        define ``all_frames``, which returns all frames and a mask of the frames to use.
    """

    def _extract_levels(self, front_end: Any, sample: Sample) -> np.ndarray:
        """Return (1 + levels, frames, dimensions) features, with the sample as recorded first."""
        copies = [sample]
        for condition in self.conditions:
            copies += apply_training_condition([sample], condition)
        if hasattr(front_end, "all_frames"):
            frames_and_masks = [front_end.all_frames(copy) for copy in copies]
            _, recorded_mask = frames_and_masks[0]
            return np.array([frames[recorded_mask] for frames, _ in frames_and_masks])
        with lock_user_code(front_end):
            frames_by_level = [front_end(copy) for copy in copies]
        shapes = {np.shape(frames) for frames in frames_by_level}
        if len(shapes) > 1:
            raise WorkbenchError(
                f"{sample.location}: front_end must return the same frames at every corruption "
                f"level, got shapes {sorted(shapes)}"
            )
        return np.array(frames_by_level)

    def __call__(
        self, front_end: Any, samples: Sequence[Sample], collect_examples: ExampleCollector
    ) -> Examples:
        # Not a partial: only a function defined in this package runs on several threads at once.
        def extract_levels(sample: Sample) -> np.ndarray:
            return self._extract_levels(front_end, sample)

        return collect_examples(extract_levels, samples)


@dataclass(frozen=True)
class FaceAugmentation:
    """Up to 12 face windows per subject, each unchanged, mirrored, misaligned and degraded.

    Forced detections are never enrolled.
    """

    degradations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "degradations", tuple(map(degrade.normalise_spec, self.degradations))
        )

    def _augment_windows(self, windows: np.ndarray) -> list[np.ndarray]:
        """Return all copies of one subject's `windows`. The first window's pixels are the seed."""
        rng = np.random.default_rng(windows[0].ravel())
        copies = []
        for window in windows:
            scene = degrade.DegradationContext(FOREHEAD_TO_CHIN.eyes, int(rng.integers(1 << 62)))
            jittered_eyes = rng.normal(
                FOREHEAD_TO_CHIN.eyes, _EYE_JITTER_STD, (_JITTERED_COPY_COUNT, 2, 2)
            )
            copies += [window, window[:, ::-1]]
            copies += [align(window, eyes, FOREHEAD_TO_CHIN) for eyes in jittered_eyes]
            copies += [degrade.apply(window, spec, scene) for spec in self.degradations]
        return copies

    def __call__(
        self, front_end: Any, samples: Sequence[Sample], collect_examples: ExampleCollector
    ) -> Examples:
        def compute_examples(windows_by_sample: list[np.ndarray]) -> list[np.ndarray]:
            windows = np.concatenate(windows_by_sample)
            windows = windows[select_evenly_spaced_indices(len(windows), _MAX_WINDOWS_PER_SUBJECT)]
            return list(front_end.compute_descriptors(self._augment_windows(windows)))

        windows_by_subject = extract_enrolment_features(
            front_end.for_enrolment.crop_windows, samples
        )
        examples = parallel_map(compute_examples, windows_by_subject.values())
        return dict(zip(windows_by_subject, examples, strict=True))
