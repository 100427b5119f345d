"""The digest of a score table, which identifies the results that are derived from it."""

import pandas as pd

from workbench.cache.keys import compute_digest
from workbench.scores.scores import Scores


def hash_scores(scores: Scores) -> str:
    """Return the SHA-256 of the trials and of the roles of their columns."""
    row_hashes = pd.util.hash_pandas_object(scores.table, index=False).to_numpy()
    schema = list(scores.table), scores.systems, scores.qualities, scores.population
    return compute_digest(row_hashes, schema)
