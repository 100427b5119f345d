"""Verification of one identity claim from new recordings."""

import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench.cache import disk
from workbench.corpora.media.arrays import is_audio_shape
from workbench.corpora.readers.directory import build_sample, resolve_media_source
from workbench.corpora.sample import NO_AUDIO_MESSAGE, Sample
from workbench.errors import Unusable, WorkbenchError, WorkbenchWarning
from workbench.experts.base import Enrolled, FailureToAcquireWarning
from workbench.experts.speech import require_speech
from workbench.scores.scores import Scores
from workbench.utils.array_checks import convert_to_array
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_types
from workbench.verification.decision import Decision

_MAX_LISTED_CLIENTS = 5


def _check_enrolled(experts: Mapping[str, Enrolled], claim: str) -> None:
    """Raise `WorkbenchError` unless every expert is enrolled and has a model of `claim`."""
    for name, expert in experts.items():
        if not hasattr(expert, "people"):
            raise WorkbenchError(
                f"experts[{name!r}] must be enrolled, got a {type(expert).__name__}: "
                "call its enrol(samples) first"
            )
        if claim not in expert.people:
            clients = ", ".join(expert.people[:_MAX_LISTED_CLIENTS])
            if len(expert.people) > _MAX_LISTED_CLIENTS:
                clients += ", ..."
            raise WorkbenchError(
                f"claim {claim!r} is not enrolled in experts[{name!r}]; expected one of {clients}"
            )


def _read_probe_files(paths: Sequence[Path]) -> Sample:
    sources = [resolve_media_source(path) for path in paths]
    probe, unused_paths = build_sample(paths[0].stem, "", "1", sources)
    if unused_paths:
        raise WorkbenchError(
            "recordings must include at most one audio file and one image or video, "
            f"got {', '.join(map(str, paths))}"
        )
    return probe


def _wrap_array(recording: Any, rate_hz: int | None) -> Sample:
    """Return an audio or an image array as a sample. Their valid shapes are disjoint."""
    values = convert_to_array("each of recordings", recording)
    if values.dtype.kind not in "fiub":
        raise WorkbenchError(
            "each of recordings must be a file path, an array or a Sample, got a "
            f"{type(recording).__name__} of dtype {values.dtype}; pass files as separate arguments"
        )
    if is_audio_shape(values.shape):
        return Sample(audio=values, rate_hz=rate_hz)
    return Sample(image=recording)


def _create_probe(recordings: Sequence[Any], rate_hz: int | None) -> Sample:
    """Combine `recordings`, which have different modalities, into one sample."""
    samples = [recording for recording in recordings if isinstance(recording, Sample)]
    if not recordings or (samples and len(recordings) > 1):
        raise WorkbenchError(
            "recordings must be either media files and arrays, or one Sample, "
            f"got {len(recordings) - len(samples)} file(s) or array(s) and {len(samples)} Sample(s)"
        )
    paths = [Path(item).expanduser() for item in recordings if isinstance(item, str | os.PathLike)]
    arrays = [item for item in recordings if not isinstance(item, str | os.PathLike | Sample)]
    array_samples = [_wrap_array(array, rate_hz) for array in arrays]
    if rate_hz is not None and not any(sample.audio_path for sample in array_samples):
        raise WorkbenchError(
            f"rate_hz={rate_hz} applies to a mono or stereo audio array, but recordings has none"
        )
    file_samples = [_read_probe_files(paths)] if paths else []
    probe, *other_parts = samples + file_samples + array_samples
    for part in other_parts:
        if set(part.senses) & set(probe.senses):
            raise WorkbenchError(
                f"recordings must include each modality once, got {part.senses[0]} twice"
            )
        probe = replace(
            probe,
            audio_path=probe.audio_path or part.audio_path,
            frame_paths=probe.frame_paths or part.frame_paths,
        )
    return probe


def _run_expert(
    expert: Enrolled, claim: str, probe: Sample
) -> tuple[float, dict[str, float], list[WorkbenchWarning]]:
    """Return the score of `claim`, the quality measures, and the warnings, which are suppressed."""
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always", WorkbenchWarning)
        try:
            score = float(expert.score([probe])[0][list(expert.people).index(claim)])
            quality_arrays = expert.qualities([probe]) if hasattr(expert, "qualities") else {}
        except Unusable as error:
            score = math.nan
            quality_arrays = {}
            warnings.warn(FailureToAcquireWarning(probe.location, str(error)), stacklevel=1)
    qualities = {name: float(values[0]) for name, values in quality_arrays.items()}
    caught_warnings = [
        record.message for record in records if isinstance(record.message, WorkbenchWarning)
    ]
    return score, qualities, caught_warnings


def _get_failure_reason(caught_warnings: Sequence[WorkbenchWarning]) -> str:
    """Return why an expert gave no score. A user-defined one may emit a plain warning, or none."""
    for warning in caught_warnings:
        if isinstance(warning, FailureToAcquireWarning):
            return warning.reason
    return str(caught_warnings[0]) if caught_warnings else "no score"


def _collect_opinions(
    experts: Mapping[str, Enrolled], claim: str, probe: Sample
) -> tuple[dict[str, float], dict[str, str]]:
    """Return all experts' scores and qualities for `claim`, and the reason for each missing score.

    Audio without speech is removed from the probe first.
    """
    no_speech_reason = None
    if probe.audio_path:
        try:
            require_speech(probe)
        except Unusable as error:
            no_speech_reason = str(error)
            probe = probe.only("image")
    opinions = {}
    failures = {}
    warnings_by_message: dict[str, WorkbenchWarning] = {}
    for name, expert in experts.items():
        score, qualities, caught_warnings = _run_expert(expert, claim, probe)
        opinions[name] = score
        opinions |= {f"{name}_{key}": value for key, value in qualities.items()}
        if math.isnan(score):
            reason = _get_failure_reason(caught_warnings)
            failures[name] = (
                no_speech_reason if no_speech_reason and reason == NO_AUDIO_MESSAGE else reason
            )
        else:
            warnings_by_message |= {str(warning): warning for warning in caught_warnings}
    for warning in warnings_by_message.values():
        warnings.warn(warning, stacklevel=4)
    return opinions, failures


def _fuse_opinions(
    rule: Callable[[Scores], np.ndarray],
    opinions: dict[str, float],
    *,
    systems: tuple[str, ...],
    claim: str,
    probe_id: str,
) -> float:
    """Apply `rule` to one trial. The `opinions` that are not `systems` are quality measures."""
    trial = pd.DataFrame([{"claimed": claim, "probe": probe_id, "genuine": False} | opinions])
    quality_names = tuple(name for name in opinions if name not in systems)
    try:
        return float(rule(Scores(trial, systems, quality_names))[0])
    except WorkbenchError as error:
        raise WorkbenchError(f"rule cannot fuse the experts {list(systems)}: {error}") from None


@report_wrong_types
def verify(
    experts: Enrolled | Mapping[str, Enrolled],
    claim: str,
    *recordings: PathLike | ArrayLike | Sample,
    rate_hz: int | None = None,
    rule: Callable[[Scores], np.ndarray] | None = None,
    threshold: float | None = None,
    text: str = "",
    allow_missing: bool = False,
) -> Decision[float | None]:
    """Verify one identity claim from new recordings.

    Audio without speech is a failure to acquire. Nothing about the probe is written to disk.

    Parameters
    ----------
    experts : Enrolled, or dict of str to Enrolled
        One enrolled expert, or several under the system names that `rule` was fitted with.
    claim : str
        The claimed identity.
    *recordings : str, Path, array_like or Sample
        Audio, an image or both, each as a file or as an array that `Sample` accepts. Or a video,
        or one `Sample`.
    rate_hz : int, optional
        The sampling rate of an audio array, which requires it.
    rule : callable, optional
        A fitted fusion rule. Without one, several experts yield `opinions` but no `score`.
    threshold : float, optional
        The minimum score that is accepted. Without one, `accepted` is undefined.
    text : str
        The prompted phrase, for text-dependent experts.
    allow_missing : bool
        Whether to fuse the remaining scores when an expert has none. By default the claim is
        rejected, so that withholding one modality does not leave the decision to the other.

    Returns
    -------
    Decision
        With the `opinions`, the `score` and any `failures`. Its truth value is `accepted`.

    Examples
    --------
    >>> samples_by_subject = list(wb.load_corpus("demo").people.values())[:3]
    >>> enrolment = [sample for samples in samples_by_subject for sample in samples[:4]]
    >>> enrolled = wb.experts.speech_gmm().enrol(enrolment)
    >>> probe = samples_by_subject[0][4]
    >>> [wb.verify(enrolled, claim, probe, threshold=0).accepted for claim in enrolled.people]
    [True, False, False]
    """
    experts_by_name = experts if isinstance(experts, Mapping) else {"expert": experts}
    systems = tuple(experts_by_name)
    if threshold is not None and rule is None and len(systems) != 1:
        raise WorkbenchError(
            f"threshold={threshold} with {len(systems)} experts requires a rule to fuse them, "
            "got rule=None"
        )
    _check_enrolled(experts_by_name, claim)
    probe = _create_probe(recordings, rate_hz)
    probe = replace(probe, text=text or probe.text)
    with disk.set_enabled(False):
        opinions, failures = _collect_opinions(experts_by_name, claim, probe)
    for reason in dict.fromkeys(failures.values()):
        warnings.warn(FailureToAcquireWarning(probe.location, reason), stacklevel=3)
    if rule is None:
        score = opinions[systems[0]] if len(systems) == 1 else None
    elif failures and not allow_missing:
        score = math.nan
    else:
        score = _fuse_opinions(rule, opinions, systems=systems, claim=claim, probe_id=probe.id)
    return Decision(
        claim=claim, opinions=opinions, score=score, threshold=threshold, failures=failures
    )
