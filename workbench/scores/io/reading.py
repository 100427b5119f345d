"""`read_scores`: any supported score files as one `Scores`."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError
from workbench.scores.io import metadata, trial_schema
from workbench.scores.io.array_sources import (
    declare_array_columns,
    is_array_source,
    tabulate_arrays,
)
from workbench.scores.io.conventions import (
    DistanceOption,
    MissingOption,
    apply_score_conventions,
    check_polarity,
)
from workbench.scores.io.development import stack_partitions
from workbench.scores.io.formats import lists
from workbench.scores.io.labels import parse_label_map
from workbench.scores.io.loading import (
    Sources,
    add_measure_columns,
    flatten_sources,
    load_labelled,
)
from workbench.scores.io.score_file import Source
from workbench.scores.io.subjects import (
    exclude_self_comparisons,
    infer_subjects,
    warn_of_label_conflicts,
)
from workbench.scores.scores import Scores
from workbench.tables.options import ColumnsOption, FormatOption, HeaderOption, ReadOptions
from workbench.tables.sources import TableSource
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_types

type ArraySources = ArrayLike | Mapping[str, ArrayLike]


@report_wrong_types
def read_scores(
    *sources: Sources | ArraySources,
    trials: Sources | ArrayLike = (),
    dev: Sources | ArraySources = (),
    dev_trials: Sources | ArrayLike = (),
    genuine: PathLike | ArrayLike | None = None,
    impostor: PathLike | ArrayLike | None = None,
    distance: DistanceOption = None,
    missing: MissingOption = None,
    columns: ColumnsOption = None,
    format: FormatOption = None,
    header: HeaderOption = None,
    systems: str | Sequence[str] = (),
    qualities: str | Sequence[str] = (),
    labels: Mapping[Any, str] | None = None,
    people: TableSource | None = None,
    **named: Source | ArrayLike,
) -> Scores:
    """Read and join score files, DataFrames or arrays. See docs/reference/score-files.md.

    A system is named after its column, its file or its keyword. An ambiguous input raises
    `WorkbenchError`, whose message has the option that resolves it.

    Parameters
    ----------
    *sources : str, Path, DataFrame, array_like or Scores
        The scores, or lists or dicts of them.
    trials : str, Path, DataFrame or array_like
        The key. If it is given, labels in the score files are ignored. Arrays of scores require
        an array with one label per trial.
    dev, dev_trials : str, Path, DataFrame or array_like, or a list or dict of them
        The development scores and their key. Systems are paired with `sources` by name.
    genuine, impostor : str, Path or array_like, optional
        Two lists of scores, in place of `sources`.
    distance : bool, or names of systems, optional
        True, or the systems for which lower means accept. They are negated. Scores with clearly
        inverted polarity raise an error, unless this is False.
    missing : float, or dict of str to float, optional
        A value such as -1 that marks a failure to acquire, for all systems or by system.
    columns : dict, optional
        The column of a role, by name or 1-based number: ``{"claimed": "who"}``. None disables the
        role. To address one file, nest it: ``{"key.txt": {"genuine": 3}}``.
    format : str, or dict of file to str, optional
        The name of a headerless format, such as ``"kaldi"``.
    header : bool, or dict of file to bool, optional
        Whether the first row of the score files is a header.
    systems, qualities : sequence of str
        The columns that hold scores and quality measures, in place of the default selection.
    labels : dict, optional
        The class of each non-standard label: ``{1: "genuine", 2: "impostor", 0: "attack"}``.
    people : str, Path or DataFrame, optional
        Subject metadata, as `Scores.with_details` takes it.
    **named : str, Path, DataFrame or array_like
        More sources, each under a system's name: ``face="a.csv"``.

    Returns
    -------
    Scores

    Examples
    --------
    >>> scores = wb.read_scores(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])
    >>> scores.eer(*scores.systems)
    0.25
    >>> wb.read_scores(face=[0.9, 0.1, 0.2], voice=[3, 1, 2], trials=[1, 0, 0]).systems
    ('face', 'voice')
    """
    score_sources = flatten_sources([*sources, named])
    keys = flatten_sources(trials)
    dev_sources = flatten_sources(dev)
    dev_keys = flatten_sources(dev_trials)
    if genuine is None and impostor is None:
        has_valid_inputs = bool(score_sources)
    else:
        has_both_lists = genuine is not None and impostor is not None
        has_valid_inputs = has_both_lists and not score_sources and not keys
    if not has_valid_inputs:
        raise WorkbenchError("expected either score files, or both a genuine and an impostor list")
    columns = add_measure_columns(columns, systems, qualities)
    if dev_array_source := tabulate_arrays(dev_sources, dev_keys, "dev_trials"):
        dev_sources, dev_keys = [dev_array_source], []
    if array_source := tabulate_arrays(score_sources, keys, "trials"):
        has_only_measures = is_array_source(score_sources[0][1])
        columns = declare_array_columns(
            columns, array_source[1], has_only_measures=has_only_measures
        )
        score_sources, keys = [array_source], []
    all_sources = [source for _, source in score_sources + keys + dev_sources + dev_keys]
    options = ReadOptions.from_arguments(
        columns,
        format,
        header,
        sources=[*all_sources, genuine, impostor, people],
        main_input_count=len(score_sources) + len(dev_sources),
        role_names=[*trial_schema.ROLE_NAMES, *metadata.SCHEMA.roles],
        format_names=[
            *trial_schema.SCORE_FORMAT_NAMES,
            *trial_schema.KEY_FORMAT_NAMES,
            *lists.SCHEMA.format_names,
            *metadata.FORMAT_NAMES,
        ],
    )
    label_map = parse_label_map(labels)

    if genuine is not None and impostor is not None:
        scores, source_name = lists.read_lists(genuine, impostor, options)
        unverified_systems = {"score": source_name}
        aliases = {}
    else:
        loaded = load_labelled(score_sources, keys, options, label_map)
        scores = loaded.scores
        unverified_systems = loaded.unverified_systems
        aliases = loaded.aliases
    if keys:
        warn_of_label_conflicts(scores)
    if dev_sources:
        loaded_dev = load_labelled(
            dev_sources, dev_keys or keys, options, label_map, check_columns=False
        )
        scores = stack_partitions(loaded_dev, scores, aliases)
    if unverified_systems or keys:
        if not scores.has_dev:
            scores = scores.without("group")
        scores = infer_subjects(exclude_self_comparisons(scores))
    scores = apply_score_conventions(scores, distance, missing)
    check_polarity(scores, unverified_systems, distance)
    return scores if people is None else metadata.add_metadata(scores, people, options)
