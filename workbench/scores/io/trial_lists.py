"""Read a trial list: pairs of a model and a probe, with or without labels."""

from collections.abc import Mapping
from typing import Any

from workbench.errors import WorkbenchError
from workbench.scores.io import trial_schema
from workbench.scores.io.labelling import add_labels
from workbench.scores.io.labels import parse_label_map
from workbench.scores.io.score_file import ScoreFile, Source, read_score_file
from workbench.scores.table import MODEL_COLUMNS
from workbench.tables.options import ReadOptions


def read_trial_list(
    trials: Source, options: ReadOptions, labels: Mapping[Any, str] | None, *, is_main_input: bool
) -> ScoreFile:
    """Read the ids and labels of `trials`. Raise an error if it lacks model or probe ids."""
    label_map = parse_label_map(labels)
    table_options = options.get_table_options(
        trials,
        trial_schema.KEY_FORMAT_NAMES,
        required_roles=trial_schema.ROLE_NAMES,
        is_main_input=is_main_input,
    )
    file = read_score_file(trials, table_options, label_map, is_key=True)
    if not set(MODEL_COLUMNS) & set(file.table) or "probe" not in file.table:
        if file.is_saved:
            raise WorkbenchError(
                f"{file.source_name}: trials must have model and probe ids, got the columns "
                f"{', '.join(file.table)}"
            )
        file.column_map.require_column("probe")
        file.column_map.require_column("model")
    return add_labels(file, label_map)
