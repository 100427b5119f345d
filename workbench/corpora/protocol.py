"""Evaluation protocols: which samples are enrolled, and which identities each probe claims."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from workbench.corpora.grouping import group_by_session, group_by_subject, make_natural_sort_key
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.utils.type_checks import report_wrong_types

__all__ = ["Fold", "Protocol", "Trials", "closed_set", "fixed", "ntimit", "rotated"]

type SamplesBySubject = dict[str, tuple[Sample, ...]]

MIN_SUBJECT_COUNT = 4
_MAX_DISPLAYED_SESSIONS = 3


@dataclass(frozen=True)
class Trials:
    """A set of probes whose results are reported together.

    Parameters
    ----------
    group : {"dev", "test"}
        Whether fusion rules are fitted or evaluated on them.
    split : int
        The index of their development/test split, from 0.
    probes : tuple of Sample
        Samples of both clients and impostors.
    """

    group: str
    split: int
    probes: tuple[Sample, ...]


@dataclass(frozen=True)
class Fold:
    """One set of clients, and the probes scored against them.

    Parameters
    ----------
    enrolment : tuple of Sample
        The clients' enrolment samples.
    trials : tuple of Trials
        The probes, by group and split.
    """

    enrolment: tuple[Sample, ...]
    trials: tuple[Trials, ...]

    @property
    def clients(self) -> tuple[str, ...]:
        """The sorted ids of the enrolled subjects."""
        return tuple(group_by_subject(self.enrolment))

    @property
    def probes(self) -> tuple[Sample, ...]:
        """The distinct probes of all trials, sorted by id."""
        return _deduplicate_samples(probe for trials in self.trials for probe in trials.probes)


@dataclass(frozen=True)
class Protocol:
    """The enrolment samples and the trials of an experiment.

    A client's probe claims that client. An impostor, who is never enrolled, claims every client.

    Parameters
    ----------
    name : str
        The name shown in summaries.
    folds : tuple of Fold
        Each fold has a separate set of clients.
    in_set : bool
        Whether a client's probe also claims every other client, as identification requires.
    options : tuple of (str, int)
        The keyword arguments of the built-in protocol `name`, for `Corpus.with_people`.
    enrolment_limit : int, optional
        The limit that `with_enrolment` applied, also for `Corpus.with_people`.
    """

    name: str
    folds: tuple[Fold, ...] = field(repr=False)
    in_set: bool = False
    options: tuple[tuple[str, int], ...] = field(default=(), repr=False, compare=False)
    enrolment_limit: int | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        for fold in self.folds:
            enrolment_ids = {sample.id for sample in fold.enrolment}
            leaked_ids = enrolment_ids.intersection(probe.id for probe in fold.probes)
            if leaked_ids:
                raise WorkbenchError(
                    f"protocol {self.name!r}: the enrolment samples and probes of a fold must be "
                    f"disjoint, but {min(leaked_ids)!r} is in both"
                )

    @cached_property
    def probes(self) -> tuple[Sample, ...]:
        """The distinct probes of all folds, sorted by id."""
        return _deduplicate_samples(probe for fold in self.folds for probe in fold.probes)

    def get_claim_mask(self, fold: Fold, probes: Sequence[Sample]) -> np.ndarray:
        """Return a mask of the (probe, client) pairs that are trials.

        Parameters
        ----------
        fold : Fold
            One of `folds`.
        probes : sequence of Sample
            A subset of the fold's probes.

        Returns
        -------
        boolean ndarray of shape (probes, clients)
        """
        probe_subjects = np.array([probe.person for probe in probes])
        is_genuine = probe_subjects[:, None] == np.array(fold.clients)
        is_unenrolled = ~is_genuine.any(1, keepdims=True)
        return is_genuine | is_unenrolled | self.in_set

    def describe(self) -> str:
        """Describe the sessions used for enrolment, development and testing.

        Sample counts are included where two roles share a session.
        """
        samples_by_role = self._group_samples_by_role()
        sessions_by_role = {
            role: {(sample.person, sample.session) for sample in samples}
            for role, samples in samples_by_role.items()
        }
        clauses = []
        for role, sessions in sessions_by_role.items():
            description = _format_sessions({session for _, session in sessions})
            other_roles = sessions_by_role.keys() - {role}
            if any(sessions & sessions_by_role[other_role] for other_role in other_roles):
                description = f"{len(samples_by_role[role])} samples of {description}"
            clauses.append(f"{role} on {description}")
        summary = "; ".join(clauses)
        if any(trials.split for fold in self.folds for trials in fold.trials):
            summary += ", then swap development and test"
        return summary

    def _group_samples_by_role(self) -> dict[str, tuple[Sample, ...]]:
        """Return the distinct samples of each role in split 0, omitting empty roles."""
        samples_by_role = {"enrol": [sample for fold in self.folds for sample in fold.enrolment]}
        first_split = [trials for fold in self.folds for trials in fold.trials if trials.split == 0]
        for role, group in {"develop": "dev", "test": "test"}.items():
            samples_by_role[role] = [
                probe for trials in first_split if trials.group == group for probe in trials.probes
            ]
        return {
            role: _deduplicate_samples(samples)
            for role, samples in samples_by_role.items()
            if samples
        }

    def with_in_set_claims(self) -> Protocol:
        """Return a copy in which each client's probes also claim every other client."""
        return replace(self, in_set=True)

    def with_enrolment(self, n_samples: int) -> Protocol:
        """Return a copy with the same trials and fewer enrolment samples per client.

        Parameters
        ----------
        n_samples : int
            The number of leading samples to retain per client. A client with fewer retains all.

        Returns
        -------
        Protocol
        """
        max_count = max(
            len(samples)
            for fold in self.folds
            for samples in group_by_subject(fold.enrolment).values()
        )
        check_enrolment_size(n_samples, max_count=max_count)
        return _limit_enrolment(self, int(n_samples))


def check_enrolment_size(n_samples: int, *, max_count: int) -> None:
    if n_samples not in range(1, max_count + 1):
        raise WorkbenchError(
            f"the enrolment sample count must be an integer in [1, {max_count}], got {n_samples!r}"
        )


def _format_sessions(sessions: Collection[str]) -> str:
    displayed = sorted(sessions, key=make_natural_sort_key)[:_MAX_DISPLAYED_SESSIONS]
    if len(sessions) > _MAX_DISPLAYED_SESSIONS:
        displayed.append("...")
    noun = "sessions" if len(sessions) > 1 else "session"
    return f"{noun} {', '.join(displayed)}"


def _limit_enrolment(protocol: Protocol, limit: int) -> Protocol:
    folds = []
    for fold in protocol.folds:
        client_samples = group_by_subject(fold.enrolment).values()
        enrolment = tuple(sample for samples in client_samples for sample in samples[:limit])
        folds.append(Fold(enrolment, fold.trials))
    return replace(protocol, folds=tuple(folds), enrolment_limit=limit)


def _deduplicate_samples(samples: Iterable[Sample]) -> tuple[Sample, ...]:
    """Return one sample per id, sorted by id."""
    samples_by_id = {sample.id: sample for sample in samples}
    return tuple(samples_by_id[sample_id] for sample_id in sorted(samples_by_id))


class _Partition(NamedTuple):
    enrolment: list[Sample]
    dev: list[Sample]
    test: list[Sample]


def _partition_samples(samples: Sequence[Sample]) -> _Partition:
    """Partition one subject's samples, at session boundaries where possible."""
    sessions = group_by_session(samples)
    if len(sessions) >= 3:
        sessions_per_group = len(sessions) // 3
        dev_start = sum(map(len, sessions[: -2 * sessions_per_group]))
        test_start = sum(map(len, sessions[:-sessions_per_group]))
    else:
        dev_start = len(sessions[0]) if len(sessions) == 2 else max(1, round(0.6 * len(samples)))
        if len(sessions) == 1 and len(samples) >= 3:
            dev_start = min(dev_start, len(samples) - 2)
        test_start = (dev_start + len(samples)) // 2
    ordered = list(chain.from_iterable(sessions))
    return _Partition(ordered[:dev_start], ordered[dev_start:test_start], ordered[test_start:])


def _group_and_check_subjects(samples: Iterable[Sample], min_count: int) -> SamplesBySubject:
    samples_by_subject = group_by_subject(samples)
    if len(samples_by_subject) < min_count:
        raise WorkbenchError(
            f"the protocol requires at least {min_count} subjects, got {len(samples_by_subject)}; "
            "the closed-set protocol and trial lists take any number"
        )
    if max(map(len, samples_by_subject.values())) < 2:
        raise WorkbenchError(
            "the protocol requires a subject with at least 2 samples, for enrolment and testing, "
            "got 1 sample per subject"
        )
    return samples_by_subject


def _select_impostors(samples_by_subject: SamplesBySubject, requested_count: int) -> set[str]:
    """Select the first subjects of each sex alternately, up to 30% of all subjects."""
    subjects_by_sex = defaultdict(list)
    for subject, samples in samples_by_subject.items():
        subjects_by_sex[samples[0].sex].append(subject)
    interleaved = list(filter(None, chain.from_iterable(zip_longest(*subjects_by_sex.values()))))
    return set(interleaved[: min(requested_count, len(samples_by_subject) * 3 // 10)])


def _build_fold(
    samples_by_subject: SamplesBySubject, impostors: set[str], *, add_swapped_split: bool
) -> Fold:
    """Build a fold. If too few subjects have development probes, all probes are test probes."""
    enrolment: list[Sample] = []
    dev_probes: list[Sample] = []
    test_probes: list[Sample] = []
    for subject, samples in samples_by_subject.items():
        partition = _partition_samples(samples)
        if subject not in impostors:
            enrolment += partition.enrolment
        dev_probes += partition.dev
        test_probes += partition.test
    dev_subject_count = len({probe.person for probe in dev_probes})
    if dev_subject_count < max(2, len(samples_by_subject) / 2):
        return Fold(tuple(enrolment), (Trials("test", 0, tuple(dev_probes + test_probes)),))
    trials = [Trials("dev", 0, tuple(dev_probes)), Trials("test", 0, tuple(test_probes))]
    if add_swapped_split:
        trials += [Trials("dev", 1, tuple(test_probes)), Trials("test", 1, tuple(dev_probes))]
    return Fold(tuple(enrolment), tuple(trials))


@report_wrong_types
def rotated(samples: Sequence[Sample], *, n_folds: int = 4) -> Protocol:
    """Build a protocol for small corpora: each subject is an impostor in one fold, else a client.

    Session 1 is for enrolment. Sessions 2 and 3 are for development and testing, and are then
    swapped. A single session is split 60/20/20 in the corpus's order. With too few samples there is
    no development set.

    Parameters
    ----------
    samples : sequence of Sample
        All samples of the corpus.
    n_folds : int
        The number of folds.

    Returns
    -------
    Protocol
    """
    samples_by_subject = _group_and_check_subjects(samples, max(MIN_SUBJECT_COUNT, n_folds))
    subjects = list(samples_by_subject)
    folds = tuple(
        _build_fold(samples_by_subject, set(subjects[index::n_folds]), add_swapped_split=True)
        for index in range(n_folds)
    )
    return Protocol("rotated", folds, options=(("n_folds", n_folds),))


@report_wrong_types
def fixed(samples: Sequence[Sample], *, n_impostors: int = 8) -> Protocol:
    """Build the protocol of Sanderson & Paliwal, section 6.2.

    Session 1 is for enrolment, session 2 for development and session 3 for testing.

    Parameters
    ----------
    samples : sequence of Sample
        All samples of the corpus.
    n_impostors : int
        The number of subjects who are never enrolled, limited to 30% of all subjects.

    Returns
    -------
    Protocol
    """
    samples_by_subject = _group_and_check_subjects(samples, MIN_SUBJECT_COUNT)
    impostors = _select_impostors(samples_by_subject, n_impostors)
    fold = _build_fold(samples_by_subject, impostors, add_swapped_split=False)
    return Protocol("fixed", (fold,), options=(("n_impostors", n_impostors),))


@report_wrong_types
def ntimit(
    samples: Sequence[Sample], *, n_enrol: int = 6, n_test: int = 4, n_impostors: int = 20
) -> Protocol:
    """Build the protocol of Sanderson & Paliwal, section 5.1.

    In order of id, each subject's first six utterances are for enrolment and the last four for
    testing. Fewer utterances are split in the same proportion.

    Parameters
    ----------
    samples : sequence of Sample
        All samples of the corpus.
    n_enrol, n_test : int
        The number of enrolment and test utterances per subject.
    n_impostors : int
        The number of subjects who are never enrolled, limited to 30% of all subjects.

    Returns
    -------
    Protocol
    """
    sorted_samples = sorted(samples, key=lambda sample: sample.id)
    samples_by_subject = _group_and_check_subjects(sorted_samples, MIN_SUBJECT_COUNT)
    impostors = _select_impostors(samples_by_subject, n_impostors)
    enrolment: list[Sample] = []
    probes: list[Sample] = []
    for subject, utterances in samples_by_subject.items():
        proportional_count = round(len(utterances) * n_enrol / (n_enrol + n_test))
        enrolment_count = min(n_enrol, max(1, proportional_count))
        if subject not in impostors:
            enrolment += utterances[:enrolment_count]
        probes += utterances[enrolment_count:][-n_test:]
    fold = Fold(tuple(enrolment), (Trials("test", 0, tuple(probes)),))
    options = ("n_enrol", n_enrol), ("n_test", n_test), ("n_impostors", n_impostors)
    return Protocol("ntimit", (fold,), options=options)


@report_wrong_types
def closed_set(samples: Sequence[Sample]) -> Protocol:
    """Build an identification protocol: all subjects are enrolled, and each probe claims all.

    Parameters
    ----------
    samples : sequence of Sample
        All samples of the corpus.

    Returns
    -------
    Protocol
    """
    samples_by_subject = _group_and_check_subjects(samples, min_count=1)
    fold = _build_fold(samples_by_subject, impostors=set(), add_swapped_split=True)
    return Protocol("closed-set", (fold,), in_set=True)


PROTOCOLS: dict[str, Callable[..., Protocol]] = {
    "rotated": rotated,
    "fixed": fixed,
    "ntimit": ntimit,
    "closed-set": closed_set,
}


def _rebuild_protocol(protocol: Protocol, samples: Sequence[Sample]) -> Protocol:
    """Build the built-in `protocol` on `samples`, with the same options."""
    rebuilt = PROTOCOLS[protocol.name](samples, **dict(protocol.options))
    if protocol.enrolment_limit is not None:
        rebuilt = _limit_enrolment(rebuilt, protocol.enrolment_limit)
    return replace(rebuilt, in_set=protocol.in_set)


def _is_built_in(protocol: Protocol, samples: Sequence[Sample]) -> bool:
    """Return whether `protocol`'s name and options reproduce its folds on `samples`."""
    if protocol.name not in PROTOCOLS:
        return False
    try:
        return _rebuild_protocol(protocol, samples).folds == protocol.folds
    except WorkbenchError, TypeError:  # TypeError: renamed, so the options are another protocol's
        return False


def _filter_samples(samples: Sequence[Sample], subjects: Collection[str]) -> tuple[Sample, ...]:
    return tuple(sample for sample in samples if sample.person in subjects)


def _filter_fold(fold: Fold, subjects: Collection[str]) -> Fold:
    filtered = (
        replace(trials, probes=_filter_samples(trials.probes, subjects)) for trials in fold.trials
    )
    non_empty_trials = tuple(trials for trials in filtered if trials.probes)
    return Fold(_filter_samples(fold.enrolment, subjects), non_empty_trials)


def restrict_protocol(
    protocol: Protocol, samples: Sequence[Sample], subjects: Collection[str]
) -> Protocol:
    """Restrict `protocol`, which partitions `samples`, to `subjects`.

    A built-in protocol is rebuilt with its options. In a custom one, every remaining sample keeps
    its role, and folds that are left without clients or probes are dropped.
    """
    if _is_built_in(protocol, samples):
        return _rebuild_protocol(protocol, _filter_samples(samples, subjects))
    filtered = (_filter_fold(fold, subjects) for fold in protocol.folds)
    folds = tuple(fold for fold in filtered if fold.enrolment and fold.trials)
    if not folds:
        raise WorkbenchError(
            f"no fold of protocol {protocol.name!r} has both clients and probes among the "
            f"{len(subjects)} selected subjects"
        )
    return replace(protocol, folds=folds)
