"""What the execution of all protocols shares: jobs, their results, and joblib's backends."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from workbench.cache import disk
from workbench.corpora.conditions.condition import Condition

QUALITY_PREFIX = "_"  # of the quality arrays in a job's result


class Job(NamedTuple):
    """One expert under one condition."""

    expert_name: str
    condition: Condition


type ResultCallback = Callable[[Job, disk.Entry], None]


def has_process_backend() -> bool:
    """Return whether joblib's active backend runs tasks in other processes, as Dask does."""
    backend = get_active_backend(prefer="threads")[0]
    return not getattr(backend, "supports_sharedmem", False)


def map_on_backend[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """Run `tasks` on joblib's active backend, and yield their results in any order.

    `tasks` is consumed as workers become free, possibly on another thread.
    """
    parallel = Parallel(n_jobs=-1, return_as="generator_unordered", batch_size=1)
    return parallel(delayed(function)(task) for task in tasks)
