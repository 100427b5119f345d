"""Combine development and test scores that were read from separate files."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.scores.io.conventions import METHOD_KEY
from workbench.scores.io.joining import concatenate_columns, merge_provenance
from workbench.scores.io.loading import LoadedScores
from workbench.scores.io.system_names import Aliases, pair_names, rename_measures
from workbench.scores.scores import Scores
from workbench.scores.table import RESERVED_COLUMNS
from workbench.tables.options import OptionRequiredError


class UnpairedSystemsError(OptionRequiredError):
    """The development files' systems cannot be paired with the test files' by name."""


def _apply_test_names(dev: LoadedScores, test: Scores, test_aliases: Aliases) -> Scores:
    systems = pair_names(test.systems, dev.scores.systems, test_aliases, dev.aliases)
    if systems is None:
        example = dict.fromkeys(test.systems, "FILE")
        flags = " ".join(f"--dev {name}=FILE" for name in test.systems)
        raise UnpairedSystemsError(
            f"the development systems ({', '.join(dev.scores.systems)}, from {dev.source_names}) "
            f"do not have the names of the test systems ({', '.join(test.systems)}), and "
            "are never paired by order",
            f"name them, as in dev={example} ({flags})",
        )
    candidates = [*dev.scores.qualities, *dev.scores.details]
    qualities = pair_names(test.qualities, candidates, allow_only_pair=False)
    if qualities is None:
        raise WorkbenchError(
            f"{dev.source_names}: the development scores must have the qualities "
            f"{', '.join(test.qualities)}"
        )
    return rename_measures(dev.scores, systems | qualities)


def _check_same_method(dev: Scores, test: Scores) -> None:
    for system in test.systems:
        methods = [scores.provenance.get(METHOD_KEY.format(system)) for scores in (dev, test)]
        if all(methods) and methods[0] != methods[1]:
            raise WorkbenchError(
                f"{system}: the development scores are {methods[0]!r}, but the test scores are "
                f"{methods[1]!r}; expected the same scoring method"
            )


def _count_overlapping_trials(
    table: pd.DataFrame, is_test: np.ndarray, systems: tuple[str, ...]
) -> int:
    """Count the development trials that are test trials too, as far as ids and scores show."""
    columns = [name for name in table if name in RESERVED_COLUMNS + systems]
    hashes = pd.util.hash_pandas_object(table[columns], index=False)
    dev_hashes = hashes[~is_test]
    test_hashes = hashes[is_test]
    if np.array_equal(dev_hashes, test_hashes):
        return len(dev_hashes)
    overlap_count = int(dev_hashes.isin(test_hashes).sum())
    chance_rate = test_hashes.duplicated().mean()
    if "probe" in table and not chance_rate:
        return overlap_count
    chance_limit = max(
        min(len(dev_hashes), len(test_hashes)) / 4 + 5 * chance_rate * len(dev_hashes), 20
    )
    return overlap_count if overlap_count > chance_limit else 0


def stack_partitions(loaded_dev: LoadedScores, test: Scores, test_aliases: Aliases) -> Scores:
    """Return one table with a ``group`` column. Systems are paired by name."""
    if loaded_dev.scores.has_dev or test.has_dev:
        raise WorkbenchError(
            "dev must be omitted if the scores already have dev and test partitions"
        )
    dev = _apply_test_names(loaded_dev, test, test_aliases)
    _check_same_method(dev, test)
    tables = [dev.table, test.table]
    if dev.attack.any() or test.attack.any():
        tables = [scores.table.assign(attack=scores.attack) for scores in (dev, test)]
    missing_values = pd.Categorical.from_codes(np.full(len(dev), -1), pd.Index([], dtype=str))
    tables[0] = tables[0].assign(
        **{name: missing_values for name in test.details if name not in tables[0]}
    )
    common_columns = [name for name in tables[1] if name in tables[0] and name != "group"]
    columns = {
        name: concatenate_columns([table[name] for table in tables]) for name in common_columns
    }
    table = pd.DataFrame(columns, copy=False)

    is_test = np.arange(len(table)) >= len(dev)
    overlap_count = _count_overlapping_trials(table, is_test, test.systems)
    if overlap_count:
        raise WorkbenchError(
            f"the development scores repeat {overlap_count:,} of the test trials; "
            "dev must be disjoint from the test scores"
        )
    table["group"] = pd.Categorical.from_codes(is_test.astype(np.int8), ["dev", "test"])
    notes = [*dev.notes, *test.notes]
    dropped_columns = [
        name for name in RESERVED_COLUMNS if name in test.table and name not in table
    ]
    if dropped_columns:
        notes.append(f"the development scores lack {', '.join(dropped_columns)}, so it is ignored")
        warnings.warn(notes[-1], WorkbenchWarning, stacklevel=4)
    return replace(
        test,
        table=table,
        notes=tuple(dict.fromkeys(notes)),
        columns_read=tuple(dict.fromkeys(test.columns_read + dev.columns_read)),
        provenance=merge_provenance([test, dev]),
    )
