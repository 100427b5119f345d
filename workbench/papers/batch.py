"""Write several figures, with unrelated ones in separate processes.

Figures that share experiments run in one process, so that they share its memory cache. Processes
use the cores more fully than threads, which contend for the GIL between short array operations.
"""

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

from workbench.corpora.corpus import Corpus
from workbench.errors import NotPossible
from workbench.papers import catalogue
from workbench.utils.parallel import get_core_count
from workbench.utils.progress import create_progress_bar

# The name prefixes of each group, in an order that lets later groups reuse cached scores.
_GROUP_PREFIXES = (
    ("sanderson-", "fusion-regimes"),
    ("channels",),
    ("recommended", "robustness-map"),
    ("hazen-1", "hazen-3", "hazen-table-"),
    ("hazen-4",),
)


class Outcome(NamedTuple):
    """A figure's `name`, and the reason why the corpus does not support it, or None if written."""

    name: str
    skip_reason: str | None


@dataclass(frozen=True)
class FigureWriter:
    """Writes figures of `corpus` to `directory`. The options are those of `figure` and `save`."""

    corpus: Corpus
    directory: Path
    noise: str | None
    snr_db: Sequence[float] | None
    column_width: float | None

    def _write_figure(self, name: str) -> Outcome:
        try:
            result = catalogue.figure(name, self.corpus, noise=self.noise, snr_db=self.snr_db)
        except NotPossible as error:
            return Outcome(name, str(error))
        result.save(self.directory / name, column_width=self.column_width)
        return Outcome(name, None)

    def _write_group(
        self, names: Sequence[str], core_count: int
    ) -> tuple[list[Outcome], list[Warning | str]]:
        """Write `names` in a worker process. Return the warnings too, for the parent to emit."""
        os.environ["LOKY_MAX_CPU_COUNT"] = str(core_count)
        with warnings.catch_warnings(record=True) as records:
            outcomes = list(map(self._write_figure, names))
        return outcomes, [record.message for record in records]

    def _write_groups(
        self, groups: Sequence[Sequence[str]], process_count: int
    ) -> Iterator[Outcome]:
        core_count = math.ceil(get_core_count() / process_count)
        parallel = Parallel(process_count, return_as="generator_unordered", batch_size=1)
        tasks = (delayed(self._write_group)(names, core_count) for names in groups)
        progress = create_progress_bar(sum(map(len, groups)), self.corpus.label)
        with progress, warnings.catch_warnings():
            # joblib mistakes a full memory cache for a leak, and harmlessly replaces that worker.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            for outcomes, messages in parallel(tasks):
                progress.clear()
                for message in messages:
                    warnings.warn(message, stacklevel=1)
                yield from outcomes
                progress.update(len(outcomes))

    def write_figures(self, names: Sequence[str]) -> Iterator[Outcome]:
        """Write the figures `names`, and yield each one's outcome, in the order of completion."""
        remaining_names = list(dict.fromkeys(name.lower() for name in names))
        groups = [
            group
            for prefixes in _GROUP_PREFIXES
            if (group := [name for name in remaining_names if name.startswith(prefixes)])
        ]
        process_count = min(len(groups), get_core_count())
        if process_count > 1:
            for outcome in self._write_groups(groups, process_count):
                remaining_names.remove(outcome.name)
                yield outcome
        # These include ``claims``, which reads the other figures' scores from the disk cache.
        yield from map(self._write_figure, remaining_names)
