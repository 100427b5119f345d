"""`run`: score experts under a grid of conditions, and assemble the trial table."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from workbench import experts as builtin_experts
from workbench.cache import disk
from workbench.cache.scan_scope import directory_scan_scope
from workbench.corpora.conditions.condition import Condition, TransformArgument
from workbench.corpora.conditions.transform_spec import CustomTransform
from workbench.corpora.corpus import Corpus
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.sample_inputs import Samples
from workbench.errors import BackgroundWarning, NotPossible, WorkbenchError, WorkbenchWarning
from workbench.experiments.jobs import run_jobs
from workbench.experiments.preparation import ExpertSet, get_modalities, list_background_samples
from workbench.experiments.provenance import (
    build_provenance,
    hash_run_data,
    list_trial_samples,
    make_expert_keys,
)
from workbench.experiments.scheduling import QUALITY_PREFIX, Job
from workbench.experiments.trial_index import BaseTrialIndex, ListTrialIndex, TrialIndex
from workbench.experts.base import Expert
from workbench.scores.scores import Scores
from workbench.scores.table import check_system_name
from workbench.utils.arrays import as_list
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_types

TransformAxis = TransformArgument | Iterable[TransformArgument] | Mapping[str, TransformArgument]

_MAX_LISTED_SUBJECTS = 5
_MAX_LISTED_PROBES = 3
_CALLER_STACK_LEVEL = 5  # from a helper of `run`, past its two decorators


class MissingScoresWarning(WorkbenchWarning):
    """A summary of the probes for which an expert gave no score."""


def _list_transforms(axis: TransformAxis) -> list[Any]:
    """Return the channels or degradations in `axis`. A mapping's keys name its functions."""
    if isinstance(axis, Mapping):
        return [
            CustomTransform(str(name), transform) if callable(transform) else transform
            for name, transform in axis.items()
        ]
    return [
        CustomTransform.from_function(transform) if callable(transform) else transform
        for transform in as_list(axis)
    ]


def _build_condition_grid(
    *,
    snr_db: float | Iterable[float],
    noise: PathLike | Iterable[PathLike],
    channel: TransformAxis,
    image: TransformAxis,
    seed: int | Iterable[int],
) -> list[Condition]:
    """Return the Cartesian product of the axes, with the clean level first on each axis."""
    channels = [None, *_list_transforms(channel)]
    degradations = ["clean", *_list_transforms(image)]
    snrs_db = [math.inf, *as_list(snr_db)]
    grid = product(as_list(seed) or [0], as_list(noise), channels, degradations, snrs_db)
    return [
        Condition(
            str(noise_name), level_db, channel=channel_spec, seed=int(noise_seed), image=degradation
        )
        for noise_seed, noise_name, channel_spec, degradation, level_db in grid
    ]


def _find_used_modalities(corpus: Corpus, experts: Mapping[str, Expert]) -> list[str]:
    """Return the modalities of `corpus` that at least one of `experts` uses."""
    used = {modality for expert in experts.values() for modality in get_modalities(expert)}
    return [modality for modality in corpus.senses if modality in used]


def _get_default_qualities(corpus: Corpus, experts: Mapping[str, Expert]) -> dict[str, Expert]:
    if "audio" in _find_used_modalities(corpus, experts):
        return {"q": builtin_experts.noise_quality()}
    return {}


def _check_modalities(corpus: Corpus, experts: Mapping[str, Expert]) -> None:
    """Raise `NotPossible` if an expert declares a modality that `corpus` lacks."""
    for name, expert in experts.items():
        missing = set(getattr(expert, "senses", None) or ()) - set(corpus.senses)
        if missing:
            raise NotPossible(
                f"expert {name!r} requires {min(missing)} data, but corpus {corpus.name!r} has none"
            )


def _list_jobs(name: str, expert: Expert, conditions: Iterable[Condition]) -> list[Job]:
    """Return a job per condition. Conditions that differ in an unused modality give equal jobs."""
    modalities = get_modalities(expert)
    return [Job(name, condition.only(*modalities)) for condition in conditions]


def _report_missing_scores(
    name: str,
    expert: Expert,
    trial_index: BaseTrialIndex,
    *,
    entries: Sequence[disk.Entry],
    trial_scores: np.ndarray,
) -> list[str]:
    """Warn of failures to enrol and to acquire, and return them as notes for the score table."""
    notes = []
    is_unenrolled = np.array(list(map(trial_index.find_unenrolled, entries)))
    unenrolled_subjects = sorted(set(np.array(trial_index.client_names)[is_unenrolled.any(axis=0)]))
    if unenrolled_subjects:
        note = f"{name}: could not enrol {', '.join(unenrolled_subjects[:_MAX_LISTED_SUBJECTS])}"
        if len(unenrolled_subjects) > _MAX_LISTED_SUBJECTS:
            note += ", ..."
        notes.append(note)
        warnings.warn(note, WorkbenchWarning, stacklevel=_CALLER_STACK_LEVEL)

    is_unenrolled_trial = is_unenrolled[:, trial_index.client_indices].ravel()
    failed_probes = trial_index.select_probes(np.isnan(trial_scores) & ~is_unenrolled_trial)
    if failed_probes:
        note = f"{name}: {len(failed_probes)} probe(s) lack a score, such as {failed_probes[0].id}"
        notes.append(note)
        locations = ", ".join(
            probe.only(*get_modalities(expert)).location
            for probe in failed_probes[:_MAX_LISTED_PROBES]
        )
        warnings.warn(f"{note} ({locations})", MissingScoresWarning, stacklevel=_CALLER_STACK_LEVEL)
    return notes


def _report_expert_notes(name: str, entries: Sequence[disk.Entry]) -> list[str]:
    """Warn of an expert's notes on its background set, and return them for the score table."""
    notes = list(dict.fromkeys(f"{name}: {note}" for entry in entries for note in entry["notes"]))
    for note in notes:
        warnings.warn(note, BackgroundWarning, stacklevel=_CALLER_STACK_LEVEL)
    return notes


def _gather_columns(
    name: str, entries: Sequence[disk.Entry], trial_index: BaseTrialIndex
) -> dict[str, np.ndarray]:
    """Return an expert's score column, followed by a column for each of its quality measures."""
    columns = {name: trial_index.gather_trial_scores([entry["scores"] for entry in entries])}
    for key in entries[0]:
        if key.startswith(QUALITY_PREFIX):
            columns[name + key] = trial_index.gather_probe_values([entry[key] for entry in entries])
    return columns


def _describe_corpus(corpus: Corpus) -> str:
    trial_list = corpus.trial_list
    protocol = trial_list.name if trial_list else f"{corpus.protocol.name} protocol"
    return f"{corpus.label}, {len(corpus.people)} subjects, {protocol}"


def _describe_background(background: object, expert_set: ExpertSet) -> list[str]:
    """Return a note on each background set: that of the run, and those of trained experts."""
    notes = []
    if expert_set.background:
        source = f" of {background.label}" if isinstance(background, Corpus) else ""
        subject_count = len(group_by_subject(expert_set.background))
        notes.append(
            f"background set: {len(expert_set.background):,} samples of {subject_count:,} "
            f"subjects{source}"
        )
    for name, expert in expert_set.experts.items():
        if hasattr(expert, "background_set"):
            notes.append(f"{name}: trained on {expert.background_set}")
    return notes


@report_wrong_types
@directory_scan_scope()
def run(
    corpus: Corpus,
    experts: Mapping[str, Expert],
    *,
    background: Samples | None = None,
    snr_db: float | Iterable[float] = (),
    noise: PathLike | Iterable[PathLike] = "white",
    channel: TransformAxis = (),
    image: TransformAxis = (),
    seed: int | Iterable[int] = 0,
    n_enrol: int | Iterable[int] = (),
    conditions: Iterable[Condition] | None = None,
    qualities: Mapping[str, Expert] | None = None,
    use_cache: bool = True,
) -> Scores:
    """Enrol each expert, and score the protocol's trials, clean and under each condition.

    The conditions are all combinations of `snr_db`, `noise`, `channel`, `image` and `seed`.

    Parameters
    ----------
    corpus : Corpus
        The subjects, their samples, and the protocol or trial list.
    experts : dict of str to Expert
        The experts to run. Each becomes a system named by its key.
    background : Corpus, sequence of Sample, or dict of str to files, optional
        Recordings of subjects who are in no trial. Each expert is trained on them once, and a
        client's scores are then independent of the other clients. By default, experts are trained
        on each fold's clients. On a trial list, they use their default background model instead.
    snr_db : float or iterable of float
        The signal-to-noise ratios to test, in addition to clean audio.
    noise : str or Path, or an iterable of them
        The noises to add at each SNR, as in `Condition`.
    channel : str or callable, or an iterable or dict of them
        The channels to test in addition to ``direct``, such as ``room:0.6`` or ``opus:12``, as in
        `Condition`. The keys of a dict name user-defined functions.
    image : str or callable, or an iterable or dict of them
        The degradations to test in addition to clean images, such as ``blur:8``.
    seed : int or iterable of int
        The seed of the noise, channels and degradations. The grid is repeated for each seed.
    n_enrol : int or iterable of int
        Enrolment sizes. The grid is repeated with each client enrolled on their first `n_enrol`
        samples.
    conditions : iterable of Condition, optional
        The exact conditions to test, instead of the grid.
    qualities : dict of str to Expert, optional
        Quality measures. They run like experts, and produce quality columns. The default is
        Sanderson & Paliwal's ``q`` if any expert uses audio.
    use_cache : bool
        Whether to cache scores and face coordinates on disk. For user-defined code, only the
        embeddings of a named model are cached.

    Returns
    -------
    Scores
        For a trial list, each condition has one row per trial, in the list's order.

    Examples
    --------
    >>> experts = {"speech": wb.experts.speech_gmm("mfcc")}
    >>> scores = wb.run(wb.load_corpus("demo"), experts, snr_db=[0])
    >>> scores.clean.eer("speech") < scores.where(snr_db=0).eer("speech")
    True
    """
    if not conditions:
        conditions = _build_condition_grid(
            snr_db=snr_db, noise=noise, channel=channel, image=image, seed=seed
        )
    grid = list(dict.fromkeys(conditions))
    if not experts:
        raise WorkbenchError(f"experts must contain at least one expert, got {experts!r}")
    if qualities is None:
        qualities = _get_default_qualities(corpus, experts)
    for name in experts:
        check_system_name(name, tuple(qualities))
    expert_set = ExpertSet(
        experts, qualities, background=list_background_samples(background), use_cache=use_cache
    )
    all_experts = expert_set.experts
    _check_modalities(corpus, all_experts)

    enrolment_sizes = list(dict.fromkeys(as_list(n_enrol)))
    plan = corpus.trial_list or corpus.protocol
    corpus_variants = [corpus.with_protocol(plan.with_enrolment(size)) for size in enrolment_sizes]
    trial_index = (
        ListTrialIndex(corpus, grid, enrolment_sizes)
        if corpus.trial_list
        else TrialIndex(corpus.protocol, grid, enrolment_sizes)
    )
    jobs_by_expert = {name: _list_jobs(name, expert, grid) for name, expert in all_experts.items()}
    jobs_by_condition = zip(*jobs_by_expert.values(), strict=True)
    unique_jobs = list(dict.fromkeys(job for jobs in jobs_by_condition for job in jobs))
    modalities = _find_used_modalities(corpus, all_experts)
    expert_set.check_disjoint(list_trial_samples(corpus), modalities)

    variant_results = []
    # Each expert's notes are warned of below, with its name, also if its scores are cached.
    with (
        disk.enable_disk_cache() if use_cache else disk.set_enabled(False),
        warnings.catch_warnings(action="ignore", category=BackgroundWarning),
    ):
        for variant in corpus_variants or [corpus]:
            data_digests = hash_run_data(variant, expert_set.background, modalities)
            expert_keys = make_expert_keys(expert_set, data_digests) if use_cache else {}
            variant_results.append(
                run_jobs(unique_jobs, variant, expert_set=expert_set, expert_keys=expert_keys)
            )

    columns: dict[str, Any] = {}
    notes = list(corpus.trial_list.notes if corpus.trial_list else ())
    notes += _describe_background(background, expert_set)
    for name, jobs in jobs_by_expert.items():
        entries = [results[job] for results in variant_results for job in jobs]
        columns |= _gather_columns(name, entries, trial_index)
        notes += _report_expert_notes(name, entries)
        if name in experts:
            notes += _report_missing_scores(
                name, experts[name], trial_index, entries=entries, trial_scores=columns[name]
            )
    metadata_columns = trial_index.build_metadata_columns(
        has_audio="audio" in modalities, reserved_names=columns
    )
    return Scores(
        trial_index.build_table(columns | metadata_columns),
        systems=tuple(experts),
        qualities=tuple(column for column in columns if column not in experts),
        corpus=_describe_corpus(corpus),
        notes=tuple(dict.fromkeys(notes)),
        provenance=build_provenance(
            all_experts, grid, data_digests=data_digests, results=variant_results[-1]
        ),
    )
