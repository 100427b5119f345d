"""A back end that averages the scores of one back end per feature stream."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.experts.back_ends.base import BackEnd, fitted_field
from workbench.experts.base import Examples
from workbench.experts.normalisation import Normalisation, ScaleNorm, TNorm
from workbench.utils.parallel import parallel_map


@dataclass(frozen=True)
class Ensemble(BackEnd):
    """The mean of the normalised scores of several back ends.

    A sample's features are a tuple with one stream for each of the `members`. `fit` sets
    `normalisations` to one fitted copy of `normalisation` per member.
    """

    members: tuple[BackEnd, ...]
    normalisations: tuple[Normalisation, ...] = fitted_field(())
    normalisation: Normalisation = field(default_factory=TNorm)

    def prepare(self, features: Any, sample: Sample) -> Any:
        return features

    def fit(self, examples: Examples) -> Self:
        def fit_member(index: int) -> tuple[BackEnd, Normalisation]:
            stream_examples = {
                subject: [streams[index] for streams in subject_examples]
                for subject, subject_examples in examples.items()
            }
            member = self.members[index].fit(stream_examples)
            return member, self.normalisation.fit(partial(member.score_enrolment, stream_examples))

        members, normalisations = zip(
            *parallel_map(fit_member, range(len(self.members))), strict=True
        )
        return replace(self, members=members, normalisations=normalisations)

    def fit_background(self, examples: Examples) -> Self:
        if not isinstance(self.normalisation, ScaleNorm):
            raise WorkbenchError(
                "an Ensemble with a background set requires normalisation=ScaleNorm(), "
                f"got {self.normalisation!r}"
            )
        # The scale of each member's scores is estimated with the background subjects' models.
        return self.fit(examples).with_models(())

    def fit_subject(self, subject_examples: list[tuple[Any, ...]]) -> tuple[Any, ...]:
        return tuple(
            member.fit_subject([streams[index] for streams in subject_examples])
            for index, member in enumerate(self.members)
        )

    def with_models(self, models: Sequence[tuple[Any, ...]]) -> Self:
        members = tuple(
            member.with_models([stream_models[index] for stream_models in models])
            for index, member in enumerate(self.members)
        )
        return replace(self, members=members)

    def score(self, probes: Sequence[tuple[Any, ...]]) -> np.ndarray:
        probes_by_stream = zip(*probes, strict=True)
        member_scores = [
            normalise(member.score(stream_probes))
            for member, normalise, stream_probes in zip(
                self.members, self.normalisations, probes_by_stream, strict=True
            )
        ]
        return np.mean(member_scores, axis=0)

    def _make_enrolment_probe(self, subject_examples: list[Any], max_frames: int | None) -> Any:
        return subject_examples[0]
