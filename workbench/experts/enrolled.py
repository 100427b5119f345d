"""A pipeline with a model of each client, and the same pipeline enrolled in several folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.corpora.sample import Sample
from workbench.corpora.sample_inputs import Probes, as_probes
from workbench.errors import WorkbenchError
from workbench.experts.back_ends.base import BackEnd
from workbench.experts.back_ends.gmm import GmmBackEnd
from workbench.experts.base import (
    Enrolled,
    FrontEnd,
    extract_features,
    score_usable,
)
from workbench.experts.extraction import (
    extract_and_prepare,
    extract_prepared_features,
    select_modalities,
)
from workbench.experts.normalisation import Cohorts, Normalisation
from workbench.experts.union import UnionBackEnd
from workbench.models.union_speakers import Choices
from workbench.utils.parallel import lock_user_code


def describe_components(*components: object) -> list[str]:
    """Return the name of each function, and the `repr` of each other component that is set."""
    return [
        getattr(component, "__name__", None) or repr(component)
        for component in components
        if component
    ]


@dataclass(frozen=True, eq=False, repr=False)
class EnrolledPipeline:
    """A `Pipeline` with a model of each client, as returned by `Pipeline.enrol`.

    Attributes
    ----------
    people : tuple of str
        The clients, in the order of the columns of `score`.
    front_end, back_end, normalisation
        The fitted components of the pipeline.
    senses : tuple of str, or None
        The modalities that the front end reads.
    notes : tuple of str
        What a report of the scores must state, such as the use of a default background model.
    """

    people: tuple[str, ...]
    front_end: FrontEnd
    back_end: BackEnd
    normalisation: Normalisation | None
    senses: tuple[str, ...] | None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        names = describe_components(self.front_end, self.back_end, self.normalisation)
        return "\n  ".join([f"{len(self.people)} subjects enrolled, with", *names, *self.notes])

    @property
    def n_mixtures(self) -> tuple[int, ...]:
        """The number of Gaussians in each client's GMM. Empty except for `GmmBackEnd`."""
        models = self.back_end.models if isinstance(self.back_end, GmmBackEnd) else ()
        return tuple(len(model.weights) for model in models)

    def _extract_probe_features(self, probes: Probes) -> list[Any]:
        samples = select_modalities(as_probes(probes), self.senses)
        return extract_prepared_features(self.front_end, self.back_end, samples)

    def _compute_raw_scores(self, probe_features: Sequence[Any]) -> np.ndarray:
        with lock_user_code(self.back_end):
            return score_usable(self.back_end.score, probe_features, len(self.people))

    def _normalise_scores(self, raw_scores: np.ndarray) -> np.ndarray:
        return self.normalisation(raw_scores) if self.normalisation else raw_scores

    def _score_features(self, probe_features: Sequence[Any]) -> np.ndarray:
        return self._normalise_scores(self._compute_raw_scores(probe_features))

    def score(self, probes: Probes) -> np.ndarray:
        """Score each probe against each client.

        Parameters
        ----------
        probes : sequence of Sample or of files
            The test samples.

        Returns
        -------
        ndarray of shape (probes, people)
            Higher scores favour acceptance. NaN marks a failure to acquire.
        """
        return self._score_features(self._extract_probe_features(probes))

    def log_likelihoods(self, probes: Probes) -> np.ndarray:
        """Return the scores before normalisation: for GMMs, Sanderson & Paliwal's Eq. 14.

        Parameters
        ----------
        probes : sequence of Sample or of files
            The test samples.

        Returns
        -------
        ndarray of shape (probes, people)
        """
        return self._compute_raw_scores(self._extract_probe_features(probes))

    def qualities(self, probes: Probes) -> dict[str, np.ndarray]:
        """Compute the components' quality measures, such as the face detector's confidence.

        Parameters
        ----------
        probes : sequence of Sample or of files
            The test samples.

        Returns
        -------
        dict of str to ndarray of shape (probes,)
        """
        probes = as_probes(probes)
        values_by_name = {}
        for name, measure in getattr(self.front_end, "qualities", {}).items():
            values_by_name[name] = extract_features(measure, select_modalities(probes, self.senses))
        for name, measure in self.back_end.qualities.items():
            values_by_name[name] = [
                None if features is None else measure(features)
                for features in self._extract_probe_features(probes)
            ]
        return {name: np.array(values, float) for name, values in values_by_name.items()}

    def _check_enrolled(self, person: str) -> None:
        if person not in self.people:
            raise WorkbenchError(
                f"person={person!r} is not enrolled; expected one of the {len(self.people)} "
                f"clients, such as {self.people[0]!r}"
            )

    def cohort(self, person: str) -> tuple[str, ...]:
        """Return the clients whose models represent impostors: the close ones, then the far ones.

        Parameters
        ----------
        person : str
            A client.

        Returns
        -------
        tuple of str
        """
        if not isinstance(self.normalisation, Cohorts) or self.normalisation.members is None:
            raise WorkbenchError(
                f"cohort() requires fitted Cohorts normalisation, got {self.normalisation!r}"
            )
        self._check_enrolled(person)
        member_indices = self.normalisation.members[self.people.index(person)]
        return tuple(self.people[index] for index in member_indices)

    def choices(self, probe: Sample, person: str) -> Choices:
        """Decode each frame that the front end retains with a client's union model.

        Parameters
        ----------
        probe : Sample
            An utterance.
        person : str
            A client.

        Returns
        -------
        Choices
            For each frame, the selected `states`, `levels` and `orders`, and the `trust` in each
            stream.
        """
        self._check_enrolled(person)
        if not isinstance(self.back_end, UnionBackEnd):
            raise WorkbenchError(
                f"choices() requires a UnionBackEnd, got {type(self.back_end).__name__}"
            )
        features = extract_and_prepare(self.front_end, self.back_end, probe)
        return self.back_end.choices(features, person)


@dataclass(frozen=True)
class Folds[Fold: Enrolled]:
    """One expert, enrolled in each fold. A shared front end or model processes each probe once.

    Attributes
    ----------
    folds : tuple of Enrolled
        The enrolled expert of each fold. Only pipelines share computation.
    shared : GmmBackEnd, optional
        A back end that holds the GMMs of all folds.
    members : tuple of list of int
        For each fold, the indices of its clients' models in `shared`.
    """

    folds: tuple[Fold, ...]
    shared: GmmBackEnd | None = None
    members: tuple[list[int], ...] = ()

    def score(self, probes: Sequence[Sample]) -> list[np.ndarray]:
        """Return one (probes, people) array of scores per fold."""
        pipelines = [fold for fold in self.folds if isinstance(fold, EnrolledPipeline)]
        front_end_ids = {id(pipeline.front_end) for pipeline in pipelines}
        if len(pipelines) < len(self.folds) or len(front_end_ids) != 1:
            return [fold.score(probes) for fold in self.folds]
        probe_features = pipelines[0]._extract_probe_features(probes)
        if not self.shared:
            return [pipeline._score_features(probe_features) for pipeline in pipelines]
        all_scores = score_usable(self.shared.score, probe_features, len(self.shared.models))
        return [
            pipeline._normalise_scores(all_scores[:, model_indices])
            for pipeline, model_indices in zip(pipelines, self.members, strict=True)
        ]
