"""The experts of a run, trained on the background set when a job first needs them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.cache import keys
from workbench.cache.memory import memory_cached
from workbench.corpora.conditions.condition import MODALITIES
from workbench.corpora.sample import Sample
from workbench.corpora.sample_inputs import Samples, as_samples
from workbench.errors import WorkbenchError
from workbench.experts.base import Expert
from workbench.experts.overlap import BackgroundSet
lazy from workbench.experts.quality import QualityBackEnd


def get_modalities(expert: Expert) -> tuple[str, ...]:
    """Return the modalities that `expert` declares in `senses`, or by default all of them."""
    modalities = getattr(expert, "senses", None)
    return MODALITIES if modalities is None else tuple(modalities)


@contextmanager
def name_expert_in_errors(name: str) -> Iterator[None]:
    """Prefix the message of a `WorkbenchError` in the block with the expert's name."""
    try:
        yield
    except WorkbenchError as error:
        error.args = (f"expert {name!r}: {error}",)
        raise


@dataclass(frozen=True)
class _KeyedCall:
    """A deferred call. Calls with equal `key` have equal results."""

    key: str
    function: Callable[[], Any] = field(compare=False)


# Read-only models would make numba compile each scoring kernel a second time.
@partial(memory_cached, read_only=False)
def _run_keyed_call(call: _KeyedCall) -> Any:
    return call.function()


def call_with_cache[Result](key: str | None, function: Callable[[], Result]) -> Result:
    """Return ``function()``, through the memory cache if there is a `key`, for later runs."""
    return function() if key is None else _run_keyed_call(_KeyedCall(key, function))


def list_background_samples(background: Samples | None) -> tuple[Sample, ...]:
    """Validate the `background` argument of `run`, and return its samples."""
    if background is None:
        return ()
    if hasattr(background, "enrol"):
        raise WorkbenchError(
            f"background must be recordings, got the expert {type(background).__name__}; pass a "
            "result of fit_background in experts, and omit background"
        )
    if isinstance(background, str | os.PathLike):
        raise WorkbenchError(
            f"background must be recordings, got the path {os.fspath(background)!r}; read a corpus "
            "with load_corpus, or read a saved background model with load and pass it in experts"
        )
    samples = as_samples(background, "background")
    if not samples:
        raise WorkbenchError("background must be None or have at least 1 sample, got 0")
    return tuple(samples)


def _models_subjects(measure: Expert) -> bool:
    """Return whether a quality measure is an untrained pipeline with a model of each subject."""
    is_quality_only = isinstance(getattr(measure, "back_end", None), QualityBackEnd)
    return hasattr(measure, "fit_background") and not is_quality_only


class ExpertSet:
    """The experts and quality measures of a run, by name.

    Attributes
    ----------
    experts : dict of str to Expert
        The experts and quality measures, as given.
    background : tuple of Sample
        The background set, which may be empty.
    background_names : list of str
        The experts that are trained on `background`. A quality measure is calibrated on the
        enrolment samples instead, unless it models subjects.
    """

    def __init__(
        self,
        experts: Mapping[str, Expert],
        qualities: Mapping[str, Expert],
        *,
        background: Sequence[Sample],
        use_cache: bool,
    ) -> None:
        self.experts = {**experts, **qualities}
        self.background = background
        self.background_names: list[str] = []
        self._use_cache = use_cache
        self._trained_experts: dict[str, Expert] = {}
        if background:
            self.background_names += experts
            self.background_names += [
                name for name in qualities if _models_subjects(qualities[name])
            ]
        for name in self.background_names:
            if not hasattr(self.experts[name], "fit_background"):
                raise WorkbenchError(
                    f"expert {name!r} has no fit_background(samples) method, which background= "
                    "requires. If it is already trained, omit background=, and pass "
                    "expert.fit_background(samples) for each expert that needs it"
                )

    def check_disjoint(self, samples: Sequence[Sample], modalities: Sequence[str]) -> None:
        """Raise an error if a subject or recording of `samples` is in any background set."""
        if self.background:
            background = [sample.only(*modalities) for sample in self.background]
            trial_samples = [sample.only(*modalities) for sample in samples]
            BackgroundSet.from_samples(background).check_disjoint(trial_samples)
        for name, expert in self.experts.items():
            if hasattr(expert, "check_disjoint"):
                with name_expert_in_errors(name):
                    expert.check_disjoint(samples)

    def get_trained_expert(self, name: str) -> Expert:
        """Return the expert to enrol. It is trained on any background set at most once."""
        expert: Any = self.experts[name]
        if name not in self.background_names:
            return expert
        if name not in self._trained_experts:
            samples = [sample.only(*get_modalities(expert)) for sample in self.background]
            key = None
            if self._use_cache:
                with suppress(keys.UncacheableError):
                    key = keys.compute_digest("background", expert, samples)
            with name_expert_in_errors(name):
                trained_expert = call_with_cache(key, partial(expert.fit_background, samples))
            if not hasattr(trained_expert, "enrol"):
                raise WorkbenchError(
                    f"expert {name!r}: fit_background() must return an expert with an enrol "
                    f"method, got {trained_expert!r:.60}"
                )
            self._trained_experts[name] = trained_expert
        return self._trained_experts[name]
