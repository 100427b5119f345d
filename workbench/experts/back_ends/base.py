"""The back end interface, and validation of the features that a front end returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.experts.base import Examples
from workbench.utils.parallel import lock_user_code, parallel_map


def fitted_field(default: Any = None) -> Any:
    """Declare a dataclass field that `fit` sets. It is omitted from the repr."""
    return field(default=default, repr=False)


def as_float_array(output: Any, sample: Sample, *, label: str = "features") -> np.ndarray:
    """Convert a front end's `output`, such as a list or a tensor, to a floating-point array.

    Raise `Unusable` if it is None or empty. Error messages call it `label`.
    """
    if output is None:
        raise Unusable(f"the model returned no {label}")
    try:
        array = np.asarray(output.detach().cpu() if hasattr(output, "detach") else output)
        if array.dtype.kind != "f":
            array = array.astype(float)
    except TypeError, ValueError:
        raise WorkbenchError(
            f"{sample.location}: the {label} must be an array of numbers, "
            f"got {type(output).__name__}"
        ) from None
    if not array.size:
        raise Unusable(f"the model returned no {label}")
    return array


def check_dimensions(arrays: Iterable[np.ndarray], label: str = "features") -> None:
    """Raise `WorkbenchError` unless the last axis of all `arrays` has the same length."""
    dimensions = sorted({array.shape[-1] for array in arrays})
    if len(dimensions) > 1:
        raise WorkbenchError(
            f"{label} must all have the same dimension, got {dimensions[0]} and {dimensions[-1]}"
        )


def check_multiple_subjects(examples: Examples, purpose: str) -> None:
    """Raise `WorkbenchError` if `examples` has fewer than the two subjects that `purpose` needs."""
    if len(examples) < 2:
        raise WorkbenchError(
            f"{purpose} requires at least 2 enrolled subjects, got {len(examples)}"
        )


def stack_features(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Stack `arrays` vertically, after checking that their dimensions match."""
    check_dimensions(arrays)
    return np.vstack(arrays)


class BackEnd:
    """The base class of back ends.

    A subclass implements `score`, and either `fit_subject` or `fit`. Only one with `fit_subject`
    can be used with a background set. By default, features are (frames, dimensions).
    """

    @property
    def requires_background(self) -> bool:
        """Whether a subject's scores depend on parameters that are trained on other subjects."""
        return type(self).fit_background is not BackEnd.fit_background

    @property
    def qualities(self) -> dict[str, Callable[[Any], float]]:
        """Functions of a probe's features that become quality columns, by name."""
        return {}

    def prepare(self, features: Any, sample: Sample) -> Any:
        """Validate one sample's features, and convert them to the form that `fit` takes.

        Parameters
        ----------
        features : object
            The front end's output. Unless overridden, an array-like of shape (frames, dimensions).
        sample : Sample
            The source of the features, for error messages.

        Returns
        -------
        object
        """
        frames = np.atleast_2d(as_float_array(features, sample))
        if frames.ndim != 2:
            raise WorkbenchError(
                f"{sample.location}: features must have shape (frames, dimensions), "
                f"got {frames.shape}"
            )
        if not np.isfinite(frames).all():
            raise Unusable("the features contain NaN or infinity; expected finite values")
        return frames

    def fit_background(self, examples: Examples) -> Self:
        """Return a copy with the parameters that all subjects share. By default there are none.

        Parameters
        ----------
        examples : dict of str to list
            For each background subject, the result of `prepare` for each sample.

        Returns
        -------
        BackEnd
        """
        return self

    def fit_subject(self, subject_examples: list[Any]) -> Any:
        """Return one subject's model. It is called on the result of `fit_background`.

        Parameters
        ----------
        subject_examples : list
            The result of `prepare` for each of the subject's samples.

        Returns
        -------
        object
        """
        raise NotImplementedError

    def with_models(self, models: Sequence[Any]) -> BackEnd:
        """Return a back end that scores against `models`. By default, it sets the field ``models``.

        Parameters
        ----------
        models : sequence
            Results of `fit_subject`, in the order of the columns of `score`.

        Returns
        -------
        BackEnd
        """
        return replace(self, models=tuple(models))  # type: ignore[type-var]

    def fit(self, examples: Examples) -> Any:
        """Return a copy with a model of each subject. The subjects are their own background set.

        Parameters
        ----------
        examples : dict of str to list
            For each subject, the result of `prepare` for each sample.

        Returns
        -------
        BackEnd
        """
        back_end = self.fit_background(examples)
        with lock_user_code(back_end):
            models = parallel_map(back_end.fit_subject, examples.values())
        return back_end.with_models(models)

    def score(self, probes: Sequence[Any]) -> np.ndarray:
        """Score the features of each probe against each subject's model.

        Parameters
        ----------
        probes : sequence
            The result of `prepare` for each probe.

        Returns
        -------
        ndarray of shape (probes, people)
            Higher scores favour acceptance.
        """
        raise NotImplementedError

    def _make_enrolment_probe(self, subject_examples: list[Any], max_frames: int | None) -> Any:
        """Return the probe that represents one subject's examples in `score_enrolment`."""
        frames = stack_features(subject_examples)
        if not max_frames:
            return frames
        stride = 1 + len(frames) // max_frames
        return frames[::stride]

    def score_enrolment(self, examples: Examples, max_frames: int | None) -> np.ndarray:
        """Score each subject's examples as one probe. Normalisations are fitted to the result.

        Parameters
        ----------
        examples : dict of str to list
            For each subject, the result of `prepare` for each sample.
        max_frames : int or None
            The approximate number of frames to use per subject, or None for all frames.

        Returns
        -------
        ndarray of shape (people, people)
        """
        probes = [
            self._make_enrolment_probe(subject_examples, max_frames)
            for subject_examples in examples.values()
        ]
        return self.score(probes)


@dataclass(frozen=True)
class SeparateBackEnds(BackEnd):
    """One fitted back end per subject, for methods that would otherwise compare the clients."""

    members: tuple[BackEnd, ...] = fitted_field(())

    def prepare(self, features: Any, sample: Sample) -> Any:
        return self.members[0].prepare(features, sample)

    def score(self, probes: Sequence[Any]) -> np.ndarray:
        return np.hstack([member.score(probes) for member in self.members])

    def _average_quality(self, name: str, probe: Any) -> float:
        return float(np.mean([member.qualities[name](probe) for member in self.members]))

    @property
    def qualities(self) -> dict[str, Callable[[Any], float]]:
        return {name: partial(self._average_quality, name) for name in self.members[0].qualities}
