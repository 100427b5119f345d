"""`make_trials`: a seeded, balanced pair list from labelled recordings."""

import os
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.corpora.corpus import Corpus
from workbench.errors import NotPossible, WorkbenchError
from workbench.experiments.loading import load_corpus
from workbench.experiments.pair_lists import recordings as recording_io
from workbench.experiments.pair_lists.recordings import Recordings
from workbench.experiments.pair_lists.sampling import GenuineSampler, ImpostorSampler
from workbench.scores.io import metadata
from workbench.tables.cells import MISSING_VALUES
from workbench.tables.options import ColumnsOption, FormatOption, HeaderOption, ReadOptions
from workbench.tables.sources import TableSource
from workbench.utils.type_checks import report_wrong_types

DEFAULT_TRIAL_COUNT = 10_000
MAX_TRIAL_COUNT = 10_000_000


def _check_parameters(n_trials: int | None, dev_fraction: float, seed: int) -> None:
    valid_counts = range(2, MAX_TRIAL_COUNT + 1, 2)
    if n_trials is not None and not (isinstance(n_trials, Integral) and n_trials in valid_counts):
        raise WorkbenchError(
            f"n_trials must be an even integer in [2, {MAX_TRIAL_COUNT:,}], got {n_trials!r}"
        )
    if not 0 <= dev_fraction < 1:
        raise WorkbenchError(f"dev_fraction must be in [0, 1), got {dev_fraction!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise WorkbenchError(f"seed must be a non-negative integer, got {seed!r}")


def _read_recordings(
    source: Corpus | TableSource, options: ReadOptions, *, pattern: str | None, check: bool
) -> Recordings:
    """Read a corpus as `load_corpus` does, so that the ids agree, or else a table of labels."""
    is_path = isinstance(source, str | os.PathLike)
    if pattern is not None and not is_path:
        raise WorkbenchError(
            f"pattern={pattern!r} requires a directory as source, got a {type(source).__name__}"
        )
    if isinstance(source, Corpus):
        return recording_io.list_corpus_recordings(source)
    if not isinstance(source, str | os.PathLike):
        return recording_io.read_table_recordings(
            recording_io.resolve_label_columns(source, options)
        )
    path = Path(source).expanduser()
    if path.is_file() and pattern is None:
        column_map = recording_io.resolve_label_columns(source, options)
        if not recording_io.has_existing_files(column_map, path.parent):
            return recording_io.read_table_recordings(column_map)
    table_options = options.get_table_options(
        source,
        recording_io.SCHEMA.format_names,
        required_roles=recording_io.SCHEMA.roles,
        is_main_input=True,
    )
    corpus = load_corpus(
        source,
        columns=table_options.columns,
        format=table_options.format,
        header=table_options.header,
        pattern=pattern,
        check=check,
    )
    return recording_io.list_corpus_recordings(corpus)


def _check_sexes(recordings: Recordings) -> None:
    """Raise an error unless each subject has exactly one known sex."""
    table = recordings.table
    sex_counts = table["sex"].where(table["sex"] != "").groupby(table["person"]).nunique()
    if sex_counts.max() > 1:
        raise WorkbenchError(
            f"{recordings.source_name}: same_sex requires one sex per subject, but "
            f"{sex_counts.idxmax()!r} is listed as both f and m"
        )
    unknown_subjects = sex_counts.index[sex_counts == 0]
    if len(unknown_subjects):
        raise NotPossible(
            f"{recordings.source_name}: same_sex requires each subject's sex, f or m, but it is "
            f"unknown for {len(unknown_subjects):,} of {len(sex_counts):,} subjects, such as "
            f"{unknown_subjects[0]!r}; give it in a sex column, or with people= (--people)"
        )


def _check_sessions(recordings: Recordings) -> None:
    """Raise an error unless all sessions are known, and a subject has several."""
    table = recordings.table
    unknown = table[table["session"].str.lower().isin(MISSING_VALUES)]
    if len(unknown):
        raise NotPossible(
            f"{recordings.source_name}: cross_session requires each recording's session, got "
            f"{unknown['session'].iloc[0]!r} for {unknown['sample'].iloc[0]!r}"
        )
    if table.groupby("person")["session"].nunique().max() < 2:
        raise NotPossible(
            f"{recordings.source_name}: cross_session requires a subject with at least 2 sessions, "
            "got 1 per subject; give them as person/session/file, or in a session column"
        )


def _get_subject_sexes(table: pd.DataFrame) -> pd.Series:
    """Return each subject's sex as 0 (unknown), 1 (f) or 2 (m), in the order of `table`."""
    codes = table["sex"].map({"f": 1, "m": 2}).fillna(0)
    return codes.groupby(table["person"], sort=False).max()


def _split_subjects(
    recordings: Recordings, dev_fraction: float, rng: np.random.Generator
) -> dict[str, Recordings]:
    """Split the subjects at random into development and test, in the same ratio for each sex."""
    table = recordings.table
    sexes = _get_subject_sexes(table)
    subjects = sexes.sample(frac=1, random_state=rng).sort_values(kind="stable").index
    cumulative_dev_counts = np.round(np.arange(len(subjects) + 1) * dev_fraction)
    dev_subjects = subjects[np.diff(cumulative_dev_counts) > 0]
    if min(len(dev_subjects), len(subjects) - len(dev_subjects)) < 2:
        raise NotPossible(
            f"{recordings.source_name}: dev_fraction {dev_fraction} selects {len(dev_subjects)} of "
            f"{len(subjects)} subjects; expected at least 2 for development and 2 for testing"
        )
    is_dev = table["person"].isin(dev_subjects)
    return {
        "dev": Recordings(f"{recordings.source_name}, development subjects", table[is_dev]),
        "test": Recordings(f"{recordings.source_name}, test subjects", table[~is_dev]),
    }


def _sample_trials(
    recordings: Recordings,
    trial_count: int | None,
    rng: np.random.Generator,
    *,
    same_sex: bool,
    cross_session: bool,
) -> pd.DataFrame:
    """Sample one list from `recordings`, which are sorted by subject and session."""
    table = recordings.table
    subject_sizes = table.groupby("person", sort=False).size().to_numpy()
    block_sizes = np.ones(len(table), np.int64)
    if cross_session:
        block_sizes = table.groupby(["person", "session"], sort=False).size().to_numpy()
    strata = _get_subject_sexes(table).to_numpy() if same_sex else np.zeros(len(subject_sizes))
    samplers = GenuineSampler(subject_sizes, block_sizes), ImpostorSampler(subject_sizes, strata)

    genuine_count, impostor_count = (sampler.count_pairs() for sampler in samplers)
    max_trial_count = 2 * min(genuine_count, impostor_count)
    trial_count = trial_count or min(max_trial_count, DEFAULT_TRIAL_COUNT)
    if not 0 < trial_count <= max_trial_count:
        expectation = "expected at least one of each"
        if max_trial_count:
            expectation = f"n_trials must be at most {max_trial_count:,}, got {trial_count:,}"
        raise NotPossible(
            f"{recordings.source_name}: {genuine_count:,} genuine and {impostor_count:,} impostor "
            f"pairs are eligible; {expectation}"
        )

    pairs = np.concatenate([sampler.sample_pairs(trial_count // 2, rng) for sampler in samplers])
    model_rows, probe_rows = pairs[np.lexsort(pairs.T[::-1])].T
    trials = pd.DataFrame(
        {
            "model": table["sample"].array[model_rows],
            "probe": table["sample"].array[probe_rows],
            "claimed": table["person"].array[model_rows],
            "person": table["person"].array[probe_rows],
        }
    )
    return trials.assign(genuine=trials["claimed"] == trials["person"])


@report_wrong_types
def make_trials(
    source: Corpus | TableSource,
    n_trials: int | None = None,
    *,
    same_sex: bool = False,
    cross_session: bool = False,
    dev_fraction: float = 0.0,
    seed: int = 0,
    people: TableSource | None = None,
    pattern: str | None = None,
    check: bool = True,
    columns: ColumnsOption = None,
    format: FormatOption = None,
    header: HeaderOption = None,
) -> pd.DataFrame:
    """Sample a pair list with equal numbers of genuine and impostor trials.

    No pair occurs twice, in either order, and no recording is paired with itself. In each class,
    subjects occur equally often as far as their recordings allow. The list depends on the labels
    and on `seed`, and not on the order of files or rows.

    Parameters
    ----------
    source : Corpus, str, Path or DataFrame
        A corpus, anything that `load_corpus` reads, or a table with the columns ``sample`` and
        ``person``, and optionally ``session`` and ``sex``. A table needs no media files.
    n_trials : int, optional
        The even number of trials, in each partition. By default 10,000, or as many as are possible.
    same_sex : bool
        Whether the two subjects of an impostor trial must have the same sex.
    cross_session : bool
        Whether the two recordings of a genuine trial must be from different sessions.
    dev_fraction : float
        The fraction of the subjects to reserve for development trials, on which fusion is fitted.
    seed : int
        The seed of the random choices.
    people : str, Path or DataFrame, optional
        Subject metadata with a ``sex`` or ``gender`` column, as in `read_scores`.
    pattern : str, optional
        The fields of the file names in a directory, as in `load_corpus`.
    check : bool
        Whether to decode a corpus's files, to exclude unreadable and duplicate ones.
    columns, format, header : optional
        The structure of a table, as in `read_scores`.

    Returns
    -------
    DataFrame
        The sample ids ``model`` and ``probe``, their subjects ``claimed`` and ``person``, and
        ``genuine``. With `dev_fraction`, ``group`` is ``dev`` or ``test``.

    Examples
    --------
    >>> trials = wb.make_trials("demo", 200, same_sex=True, cross_session=True)
    >>> len(trials), int(trials["genuine"].sum())
    (200, 100)
    """
    _check_parameters(n_trials, dev_fraction, seed)
    options = ReadOptions.from_arguments(
        columns,
        format,
        header,
        sources=[source, people],
        role_names=[*recording_io.SCHEMA.roles, *metadata.SCHEMA.roles],
        format_names=[*recording_io.SCHEMA.format_names, *metadata.FORMAT_NAMES],
    )
    recordings = _read_recordings(source, options, pattern=pattern, check=check)
    if people is not None:
        recordings = recording_io.assign_sexes(recordings, people, options)
    if same_sex:
        _check_sexes(recordings)
    if cross_session:
        _check_sessions(recordings)
    sorted_table = recordings.table.sort_values(["person", "session", "sample"])
    recordings = Recordings(recordings.source_name, sorted_table)

    rng = np.random.default_rng(seed)
    constraints = {"same_sex": same_sex, "cross_session": cross_session}
    if not dev_fraction:
        return _sample_trials(recordings, n_trials, rng, **constraints)
    partitions = [
        _sample_trials(partition, n_trials, rng, **constraints).assign(group=group)
        for group, partition in _split_subjects(recordings, dev_fraction, rng).items()
    ]
    return pd.concat(partitions, ignore_index=True)
