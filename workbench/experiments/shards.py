"""The division of a trial list into shards of recordings, which bound the memory of a task."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from workbench.corpora.trial_list import TrialList

SHARD_SAMPLE_COUNT = 64
MAX_SHARD_MODEL_COUNT = 1024


def _group_overlapping_models(enrolments: Sequence[Sequence[str]]) -> list[list[int]]:
    """Group each model's index with that of an earlier model that shares a sample."""
    groups: list[list[int]] = []
    group_by_sample: dict[str, list[int]] = {}
    for index, sample_ids in enumerate(enrolments):
        group = next(filter(None, map(group_by_sample.get, sample_ids)), [])
        if not group:
            groups.append(group)
        group.append(index)
        group_by_sample |= dict.fromkeys(sample_ids, group)
    return groups


def shard_models(trial_list: TrialList) -> list[list[int]]:
    """Return the model indices of each enrolment shard.

    The order is pseudo-random, so that the first shard is representative. Models that share
    samples are adjacent, so that those are decoded once.
    """
    enrolments = list(trial_list.enrolments.values())
    groups = _group_overlapping_models(enrolments)
    shards: list[list[int]] = []
    sample_count = SHARD_SAMPLE_COUNT
    for group_index in np.random.default_rng(0).permutation(len(groups)):
        for indices in batched(groups[group_index], SHARD_SAMPLE_COUNT, strict=False):
            if sample_count >= SHARD_SAMPLE_COUNT:
                shards.append([])
                sample_count = 0
            shards[-1] += indices
            sample_count += len({sample_id for i in indices for sample_id in enrolments[i]})
    return shards


def iter_trial_shards(trial_list: TrialList) -> Iterator[np.ndarray]:
    """Yield the table rows of each scoring shard. All trials of a probe are in one shard.

    Only the trials of a single probe can exceed `MAX_SHARD_MODEL_COUNT`.
    """
    probe_codes = trial_list.probes.codes
    model_codes = trial_list.models.codes
    rows_by_probe = np.split(probe_codes.argsort(kind="stable"), np.bincount(probe_codes).cumsum())
    shard: list[np.ndarray] = []
    model_indices: set[int] = set()
    for rows in rows_by_probe[:-1]:
        probe_models = set(model_codes[rows].tolist())
        new_count = len(probe_models - model_indices)
        has_too_many_models = new_count and len(model_indices) + new_count > MAX_SHARD_MODEL_COUNT
        if shard and (len(shard) == SHARD_SAMPLE_COUNT or has_too_many_models):
            yield np.concatenate(shard)
            shard = []
            model_indices = set()
        shard.append(rows)
        model_indices |= probe_models
    yield np.concatenate(shard)
