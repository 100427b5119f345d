"""`Corpus`: the samples of several subjects, with a protocol."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape

from workbench.corpora.conditions.condition import MODALITIES
from workbench.corpora.grouping import count_sessions, group_by_subject
from workbench.corpora.protocol import PROTOCOLS, Protocol, restrict_protocol
from workbench.corpora.sample import Sample
from workbench.corpora.trial_list import TrialList
from workbench.errors import NotPossible, WorkbenchError
from workbench.utils.type_checks import report_wrong_method_types

MAX_FILES = 2_000_000
_MAX_DISPLAYED_PROBLEMS = 20


@report_wrong_method_types
@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Samples of several subjects, and the protocol that partitions them. See `load_corpus`.

    ``corpus[3]`` and ``corpus["alpha/1/sentence1"]`` return a `Sample`.

    Parameters
    ----------
    name : str
        The name shown in figures.
    samples : tuple of Sample
        In the order in which protocols partition them.
    plan : Protocol, TrialList or {"rotated", "fixed", "ntimit", "closed-set"}
        The protocol. A named one is built on first use.
    caveat : str
        A qualifier that every figure must show, such as ``synthetic``.
    problems : tuple of str
        The problems detected during loading.
    """

    name: str
    samples: tuple[Sample, ...]
    plan: str | Protocol | TrialList = "rotated"
    caveat: str = ""
    problems: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self._samples_by_id) < len(self.samples):
            sample_id, count = Counter(sample.id for sample in self.samples).most_common(1)[0]
            raise WorkbenchError(
                f"{self.name}: sample ids must be unique, got {sample_id!r} {count} times"
            )
        if isinstance(self.plan, str) and self.plan not in PROTOCOLS:
            raise WorkbenchError(
                f"protocol must be one of {', '.join(PROTOCOLS)}, got {self.plan!r}"
            )

    @cached_property
    def _samples_by_id(self) -> dict[str, Sample]:
        return {sample.id: sample for sample in self.samples}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, key: int | str) -> Sample:
        """Return a sample by index or by id."""
        if not isinstance(key, str):
            return self.samples[key]
        if key not in self._samples_by_id:
            raise WorkbenchError(
                f"{self.name} has no sample {key!r}; expected an id such as {self[0].id!r}"
            )
        return self._samples_by_id[key]

    @property
    def trial_list(self) -> TrialList | None:
        """The listed trials, if the corpus was loaded with ``trials=``."""
        return self.plan if isinstance(self.plan, TrialList) else None

    @cached_property
    def protocol(self) -> Protocol:
        """The partition of the samples into enrolment, development and test sets."""
        if isinstance(self.plan, TrialList):
            raise NotPossible(
                f"{self.name} has a {self.plan.name}, not a protocol of folds; "
                "use its trial_list, or with_protocol('rotated')"
            )
        if not isinstance(self.plan, str):
            return self.plan
        try:
            return PROTOCOLS[self.plan](self.samples)
        except WorkbenchError as error:
            raise WorkbenchError(f"{self.name}: {error}") from None

    @cached_property
    def people(self) -> dict[str, tuple[Sample, ...]]:
        """The samples of each subject."""
        return group_by_subject(self.samples)

    @cached_property
    def senses(self) -> tuple[str, ...]:
        """The modalities that at least one sample has: ``audio``, ``image`` or both."""
        return tuple(
            modality
            for modality in MODALITIES
            if any(modality in sample.senses for sample in self.samples)
        )

    def require_modalities(self, *modalities: str) -> None:
        """Raise `NotPossible` unless the corpus has all of `modalities`.

        Parameters
        ----------
        *modalities : {"audio", "image"}
            The required modalities.
        """
        missing = set(modalities) - set(self.senses)
        if missing:
            raise NotPossible(f"{self.name} has no {' or '.join(sorted(missing))}")

    @property
    def label(self) -> str:
        """The name and the caveat, as shown in figures."""
        return f"{self.name} ({self.caveat})" if self.caveat else self.name

    def with_protocol(self, plan: str | Protocol | TrialList) -> Corpus:
        """Return a corpus with the same samples and another protocol.

        Parameters
        ----------
        plan : Protocol, TrialList or {"rotated", "fixed", "ntimit", "closed-set"}
            The protocol, or its name.

        Returns
        -------
        Corpus
        """
        return replace(self, plan=plan)

    def with_people(self, people: Iterable[str]) -> Corpus:
        """Return the corpus restricted to some subjects, under the same protocol.

        A built-in protocol is rebuilt with the same options. In a custom one, the remaining
        samples keep their roles. A trial list keeps the trials between these subjects.

        Parameters
        ----------
        people : iterable of str
            The ids of the subjects to retain.

        Returns
        -------
        Corpus
        """
        subjects = set(people)
        unknown_subjects = subjects - set(self.people)
        if unknown_subjects:
            raise WorkbenchError(
                f"people must be subject ids of {self.name}, got {min(unknown_subjects)!r}"
            )
        protocol = self.plan
        if isinstance(protocol, Protocol):
            protocol = restrict_protocol(protocol, self.samples, subjects)
        samples = tuple(sample for sample in self.samples if sample.person in subjects)
        if isinstance(protocol, TrialList):
            protocol = protocol.select_samples([sample.id for sample in samples])
        return replace(self, samples=samples, plan=protocol)

    def _describe_protocol(self) -> str:
        if self.trial_list:
            return f"{self.trial_list.name}\n({self.trial_list.describe()})"
        try:
            return f"{self.protocol.name} protocol\n({self.protocol.describe()})"
        except WorkbenchError as error:
            return f"no protocol ({error})"

    def _format_summary(self) -> str:
        session_count = max(map(count_sessions, self.people.values()), default=0)
        session_noun = "session" if session_count == 1 else "sessions"
        modalities = " and ".join(self.senses) or "no media"
        return (
            f"{self.label}: {len(self.people)} subjects, {len(self)} samples of {modalities}, "
            f"{session_count} {session_noun}, {self._describe_protocol()}"
        )

    def __repr__(self) -> str:
        lines = [self._format_summary(), *self.problems[:_MAX_DISPLAYED_PROBLEMS]]
        omitted_count = len(self.problems) - _MAX_DISPLAYED_PROBLEMS
        if omitted_count > 0:
            lines.append(f"and {omitted_count} more in .problems")
        return "\n- ".join(lines)

    def _repr_html_(self) -> str:
        return f'<p class="tex2jax_ignore" style="white-space:pre-wrap">{escape(repr(self))}</p>'
