"""Sample distinct pairs of recordings, evenly across subjects, without enumerating all pairs.

Recordings are row indices, sorted by subject and then by session. Each sampler returns an array of
shape (pairs, 2), with the model's row and the probe's row.
"""

from dataclasses import dataclass

import numpy as np


def _get_offsets(sizes: np.ndarray) -> np.ndarray:
    """Return the first index of each of the consecutive groups with these `sizes`."""
    return sizes.cumsum() - sizes


def _allocate_evenly(total: int, capacities: np.ndarray) -> np.ndarray:
    """Split `total` as evenly as `capacities` allow. Earlier groups receive the remainder."""
    counts = np.zeros_like(capacities)
    while remainder := total - int(counts.sum()):
        open_groups = np.flatnonzero(counts < capacities)[:remainder]
        increment = remainder // len(open_groups)
        counts[open_groups] = np.minimum(counts[open_groups] + increment, capacities[open_groups])
    return counts


def _sample_ranks(
    capacities: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw `counts` distinct integers below each group's capacity. Return groups and integers."""
    groups = np.repeat(np.arange(len(counts)), counts)
    ranks = rng.integers(capacities[groups])
    offsets = _get_offsets(counts)
    for group in np.flatnonzero(counts > 1):  # a single draw cannot repeat
        group_slice = slice(offsets[group], offsets[group] + counts[group])
        ranks[group_slice] = rng.choice(capacities[group], counts[group], replace=False)
    return groups, ranks


def _swap_sides(pairs: np.ndarray, is_swapped: np.ndarray) -> np.ndarray:
    return np.where(is_swapped[:, None], pairs[:, ::-1], pairs)


@dataclass(frozen=True)
class GenuineSampler:
    """A sampler of pairs of one subject's recordings from two different blocks.

    A block is a session for cross-session pairs, and otherwise a single recording.
    """

    subject_sizes: np.ndarray
    block_sizes: np.ndarray

    def _find_partners(self) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each row, the first later row that it can pair with, and their number."""
        block_stops = np.repeat(self.block_sizes.cumsum(), self.block_sizes)
        subject_stops = np.repeat(self.subject_sizes.cumsum(), self.subject_sizes)
        return block_stops, subject_stops - block_stops

    def count_pairs(self) -> int:
        _, partner_counts = self._find_partners()
        return int(partner_counts.sum())

    def sample_pairs(self, pair_count: int, rng: np.random.Generator) -> np.ndarray:
        first_partners, partner_counts = self._find_partners()
        capacities = np.add.reduceat(partner_counts, _get_offsets(self.subject_sizes))
        subjects = rng.permutation(len(capacities))
        counts = _allocate_evenly(pair_count, capacities[subjects])
        groups, ranks = _sample_ranks(capacities[subjects], counts, rng)

        # All pairs are numbered by their first row, and then by their second.
        pair_indices = _get_offsets(capacities)[subjects[groups]] + ranks
        first_rows = np.searchsorted(partner_counts.cumsum(), pair_indices, side="right")
        partner_ranks = pair_indices - _get_offsets(partner_counts)[first_rows]
        pairs = np.column_stack([first_rows, first_partners[first_rows] + partner_ranks])
        return _swap_sides(pairs, rng.random(pair_count) < 0.5)


def _list_subject_pairs(subject_count: int, max_pair_count: int) -> np.ndarray:
    """Return distinct pairs of subject indices, of which any prefix uses all subjects evenly.

    With the subjects on a circle, each round pairs every subject with the one at a fixed distance.
    """
    pair_count = min(max_pair_count, subject_count * (subject_count - 1) // 2)
    indices = np.arange(subject_count)
    rounds = []
    for distance in range(1, pair_count // subject_count + 2):
        # Alternate runs of subjects come first, so that half a round already includes everyone.
        first_indices = np.argsort(indices // distance % 2, kind="stable")
        rounds.append(np.column_stack([first_indices, (first_indices + distance) % subject_count]))
    return np.concatenate(rounds)[:pair_count]


@dataclass(frozen=True)
class ImpostorSampler:
    """A sampler of pairs of recordings of two subjects in the same stratum, such as a sex."""

    subject_sizes: np.ndarray
    subject_strata: np.ndarray

    def _list_strata(self) -> list[np.ndarray]:
        """Return the subject indices of each stratum."""
        strata = np.unique(self.subject_strata)
        return [np.flatnonzero(self.subject_strata == stratum) for stratum in strata]

    def _count_stratum_pairs(self, subjects: np.ndarray) -> int:
        sizes = self.subject_sizes[subjects]
        return int(sizes.sum() ** 2 - (sizes**2).sum()) // 2

    def count_pairs(self) -> int:
        return sum(map(self._count_stratum_pairs, self._list_strata()))

    def _sample_stratum(
        self, subjects: np.ndarray, pair_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        subject_pairs = rng.permutation(subjects)[_list_subject_pairs(len(subjects), pair_count)]
        sizes = self.subject_sizes[subject_pairs]
        capacities = sizes.prod(axis=1)
        counts = _allocate_evenly(pair_count, capacities)
        groups, ranks = _sample_ranks(capacities, counts, rng)

        first_rows = _get_offsets(self.subject_sizes)[subject_pairs[groups]]
        pairs = first_rows + np.column_stack(np.divmod(ranks, sizes[groups, 1]))
        # The two subjects alternate as the model.
        indices_in_group = np.arange(pair_count) - _get_offsets(counts)[groups]
        return _swap_sides(pairs, indices_in_group % 2 == 1)

    def sample_pairs(self, pair_count: int, rng: np.random.Generator) -> np.ndarray:
        # A stratum's share is proportional to its subjects. What it cannot supply goes to the rest.
        strata = sorted(
            self._list_strata(),
            key=lambda subjects: self._count_stratum_pairs(subjects) / len(subjects),
        )
        remaining_pair_count = pair_count
        remaining_subject_count = len(self.subject_sizes)
        pairs = []
        for subjects in strata:
            share = round(remaining_pair_count * len(subjects) / remaining_subject_count)
            stratum_pair_count = min(share, self._count_stratum_pairs(subjects))
            pairs.append(self._sample_stratum(subjects, stratum_pair_count, rng))
            remaining_pair_count -= stratum_pair_count
            remaining_subject_count -= len(subjects)
        return np.concatenate(pairs)
