"""Convert scores to the package's conventions: higher means accept, and NaN marks a failure."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from workbench.errors import WorkbenchError
from workbench.scores.outliers import get_separation
from workbench.scores.scores import Scores
from workbench.tables.options import OptionRequiredError
from workbench.utils.arrays import as_list

type DistanceOption = bool | str | Collection[str] | None
type MissingOption = float | Mapping[str, float] | None

# A system's keys in `Scores.provenance` are "<topic> of <system>". Saved tables store this text.
_KEY_SEPARATOR = " of "
_CHECKSUM_TOPIC = "sha256"  # followed by the name of a data set, not of a system
DISTANCE_KEY = "distances" + _KEY_SEPARATOR + "{}"
FAILURE_VALUE_KEY = "failure mark" + _KEY_SEPARATOR + "{}"
METHOD_KEY = "scores" + _KEY_SEPARATOR + "{}"


class PolarityError(OptionRequiredError):
    """A system's genuine trials score lower than its other trials."""


def add_note(scores: Scores, *notes: str) -> Scores:
    return replace(scores, notes=(*scores.notes, *notes))


def add_provenance(scores: Scores, key: str, value: str) -> Scores:
    return replace(scores, provenance=scores.provenance | {key: value})


def rename_provenance_systems(
    provenance: Mapping[str, str], new_names: Mapping[str, str]
) -> dict[str, str]:
    """Apply `new_names` to the systems in keys such as ``mixtures of face``."""
    renamed = {}
    for key, value in provenance.items():
        topic, separator, system = key.partition(_KEY_SEPARATOR)
        if topic != _CHECKSUM_TOPIC:
            key = topic + separator + new_names.get(system, system)
        renamed[key] = value
    return renamed


def apply_score_conventions(
    scores: Scores, distance: DistanceOption, missing: MissingOption
) -> Scores:
    """Replace the `missing` values by NaN, negate the `distance` systems, and record both."""
    if missing is not None and not isinstance(missing, Mapping):
        missing = dict.fromkeys(scores.systems, missing)
    for system, failure_value in (missing or {}).items():
        is_failure = scores[system] == failure_value
        key = FAILURE_VALUE_KEY.format(system)
        scores = add_provenance(scores, key, repr(float(failure_value)))
        if is_failure.any():
            scores = scores.with_system(system, np.where(is_failure, np.nan, scores[system]))
            scores = add_note(scores, f"{system}: {failure_value:g} marks a failure to acquire")
    for system in get_distance_systems(scores, distance):
        scores = scores.with_system(system, -scores[system])
        scores = add_note(scores, f"{system}: distances were negated")
        scores = add_provenance(scores, DISTANCE_KEY.format(system), "negated")
    return scores


def get_distance_systems(scores: Scores, distance: DistanceOption) -> list[str]:
    return list(scores.systems) if distance is True else as_list(distance or ())


def _check_has_both_classes(scores: Scores, system: str, source: str) -> None:
    try:
        scores.det(system)
    except WorkbenchError as error:
        advice = ""
        if {"claimed", "person"} <= set(scores.table) and not scores.genuine.any():
            claimed = scores.table["claimed"].iloc[0]
            person = scores.table["person"].iloc[0]
            advice = f"; claimed ({claimed!r}) and person ({person!r}) must use the same ids"
        raise WorkbenchError(f"{source}: {error}{advice}") from None


def check_polarity(scores: Scores, sources: Mapping[str, str], distance: DistanceOption) -> None:
    """Raise an error if a system lacks a class or, unless `distance` is False, is inverted.

    `sources` gives the file of each system to check.
    """
    if scores.evaluation_trials.genuine.all() and scores.attack.any():  # a countermeasure
        scores = scores.without("attack")
    partitions = (
        [scores.evaluation_trials, scores.dev.bona_fide]
        if scores.has_dev
        else [scores.evaluation_trials]
    )
    for system, source in sources.items():
        _check_has_both_classes(scores, system, source)
        if distance is False:
            continue
        is_inverted = [
            get_separation(
                partition[system][partition.genuine], partition[system][~partition.genuine]
            )
            < 0
            for partition in partitions
        ]
        if not any(is_inverted):
            continue
        if not is_inverted[0]:
            raise PolarityError(
                f"{system} has opposite polarities in the development and the test scores"
            )
        if system in get_distance_systems(scores, distance):
            raise PolarityError(
                f"{source}: {system} is not a distance, since its genuine trials score higher",
                "list only the distances, as in distance=[NAME] (--distance-of NAME)",
            )
        raise PolarityError(
            f"{source}: {system} looks like distances, since its genuine trials score lower",
            f"pass distance=True (--distance) or distance=[{system!r}] (--distance-of {system})",
        )
