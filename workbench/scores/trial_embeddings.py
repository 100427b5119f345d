"""Find the model and the probe of each trial among the embeddings."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.models.embedding_scorer import EmbeddingScorer
from workbench.scores.io.enrolments import select_enrolments
from workbench.scores.io.formats.embeddings import Embeddings
from workbench.scores.io.score_file import ScoreFile
from workbench.tables.ids import IdMatch, match_ids


@dataclass(frozen=True)
class TrialEmbeddings:
    """Each trial's two rows of `vectors`, which a scorer has transformed.

    `vectors` holds the samples, any enrolled models, and the NaN row -1 of a missing embedding.
    `counts` is the number of samples in each row. `sample_rows` are the distinct rows of all
    samples that the trials use, including enrolment samples.
    """

    vectors: np.ndarray
    counts: np.ndarray
    model_rows: np.ndarray
    probe_rows: np.ndarray
    sample_rows: np.ndarray
    id_match: IdMatch


def _transform_samples(
    embeddings: Embeddings, scorer: EmbeddingScorer, *, model_count: int
) -> np.ndarray:
    """Return the transformed samples, followed by a NaN row for each model and a final one."""
    sample_count, size = embeddings.vectors.shape
    vectors = scorer.allocate_rows(sample_count + model_count + 1, size)
    scorer.transform(embeddings.vectors, out=vectors[:sample_count])
    return vectors


def _find_distinct_rows(model_rows: np.ndarray, probe_rows: np.ndarray) -> np.ndarray:
    rows = np.append(model_rows, probe_rows)
    return np.flatnonzero(np.bincount(rows[rows >= 0]))


def _find_embedding_rows(
    model_ids: Sequence[str] | pd.Index, probe_ids: pd.Index, embeddings: Embeddings
) -> tuple[np.ndarray, np.ndarray, IdMatch]:
    """Match model and probe ids together, so that no two ids resolve to the same embedding."""
    all_ids = pd.Index(model_ids).astype(str).append(pd.Index(probe_ids).astype(str))
    codes, distinct_ids = pd.factorize(all_ids)
    id_match = match_ids(distinct_ids, embeddings.ids or [])
    rows = id_match.indices[codes]
    return rows[: len(model_ids)], rows[len(model_ids) :], id_match


def pair_samples(
    model: pd.Categorical, probe: pd.Categorical, embeddings: Embeddings, scorer: EmbeddingScorer
) -> TrialEmbeddings:
    """Find the embeddings of trials in which each model is one sample."""
    model_rows, probe_rows, id_match = _find_embedding_rows(
        model.categories, probe.categories, embeddings
    )
    vectors = _transform_samples(embeddings, scorer, model_count=0)
    return TrialEmbeddings(
        vectors=vectors,
        counts=np.ones(len(vectors), int),
        model_rows=model_rows[model.codes],
        probe_rows=probe_rows[probe.codes],
        sample_rows=_find_distinct_rows(model_rows, probe_rows),
        id_match=id_match,
    )


def pair_enrolled_models(
    model: pd.Categorical,
    probe: pd.Categorical,
    embeddings: Embeddings,
    scorer: EmbeddingScorer,
    *,
    trial_file: ScoreFile,
    enrolments: dict[str, list[str]],
    enrolment_source: str,
) -> TrialEmbeddings:
    """Append each model's mean to the vectors. No probe may be enrolled in its model."""
    samples_by_model, model_note = select_enrolments(enrolments, model.categories, enrolment_source)
    sample_ids = [sample_id for samples in samples_by_model for sample_id in samples]
    sample_rows, probe_rows, id_match = _find_embedding_rows(
        sample_ids, probe.categories, embeddings
    )
    if sample_rows.min() < 0:
        reason = f"{enrolment_source}: {sample_ids[sample_rows.argmin()]!r} has no embedding"
        raise WorkbenchError("; ".join(filter(None, [reason, id_match.conflict])))

    vector_count = len(embeddings.vectors) + 1  # the last is the row -1 of a missing embedding
    sample_counts = np.array(list(map(len, samples_by_model)))
    sample_models = np.repeat(np.arange(len(samples_by_model)), sample_counts)
    # Each key encodes a pair of a model and a row of `vectors` as one integer.
    trial_keys = model.codes.astype(np.int64) * vector_count
    trial_keys += probe_rows[probe.codes] % vector_count
    is_enrolled = np.isin(trial_keys, sample_models * vector_count + sample_rows)
    if is_enrolled.any():
        row = int(is_enrolled.argmax())
        raise trial_file.source_table.create_row_error(
            row,
            f"the probe {probe[row]!r} is in the enrolment of the claimed model {model[row]!r}, "
            f"in {enrolment_source}; {is_enrolled.sum():,} trials are affected",
        )
    vectors = _transform_samples(embeddings, scorer, model_count=len(samples_by_model))
    model_rows = len(embeddings.vectors) + np.arange(len(samples_by_model))
    is_usable = ~np.isnan(vectors[sample_rows, 0])
    usable_rows, codes = np.unique(model_rows[sample_models[is_usable]], return_inverse=True)
    vectors[usable_rows] = scorer.average(embeddings.vectors[sample_rows[is_usable]], codes)
    counts = np.ones(len(vectors), int)
    counts[usable_rows] = np.bincount(codes)
    note = "; ".join(filter(None, [model_note, id_match.note]))
    return TrialEmbeddings(
        vectors=vectors,
        counts=counts,
        model_rows=model_rows[model.codes],
        probe_rows=probe_rows[probe.codes],
        sample_rows=_find_distinct_rows(sample_rows, probe_rows),
        id_match=replace(id_match, note=note),
    )


def check_missing_embeddings(
    file: ScoreFile, pairs: TrialEmbeddings, *, model_column: str, example_id: str
) -> list[str]:
    """Warn of trials without a usable embedding, and raise an error if they are the majority."""
    is_unusable = np.isnan(pairs.vectors[:, 0])
    is_model_unusable = is_unusable[pairs.model_rows]
    is_unscored = is_model_unusable | is_unusable[pairs.probe_rows]
    if not is_unscored.any():
        return []
    row = int(is_unscored.argmax())
    sample_id = file.table[model_column if is_model_unusable[row] else "probe"].iloc[row]
    message = (
        f"{file.source_table.locate_row(row)}: {sample_id!r} has no embedding, or one of zeros, so "
        f"{is_unscored.sum():,} of {len(is_unscored):,} trials have no score"
    )
    if pairs.id_match.conflict:
        message += f"; {pairs.id_match.conflict}"
    if is_unscored.mean() > 0.5:
        message += f"; the embeddings have ids such as {example_id!r}"
        if is_model_unusable[row] and not pairs.id_match.conflict:
            message += "; for models of several samples, pass enrolments= (--enrol)"
        raise WorkbenchError(message)
    warnings.warn(message, WorkbenchWarning, stacklevel=4)
    return [message]
