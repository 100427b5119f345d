"""`score_trials`: cosine or PLDA scores from embeddings and a trial list."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from workbench import __version__
from workbench.errors import WorkbenchError
from workbench.models.embedding_scorer import RECIPES, EmbeddingScorer
from workbench.scores.cohort import normalise_with_cohort
from workbench.scores.io import trial_schema
from workbench.scores.io.conventions import METHOD_KEY
from workbench.scores.io.enrolments import (
    ENROLMENT_SCHEMA,
    EnrolmentSource,
    get_enrolment_source_name,
    read_enrolments,
)
from workbench.scores.io.formats import embedding_columns
from workbench.scores.io.formats.embeddings import (
    EmbeddingSource,
    IdSource,
    is_embedding_table,
    load_embeddings,
)
from workbench.scores.io.score_file import ScoreFile, Source
from workbench.scores.io.subjects import exclude_trials, infer_subjects
from workbench.scores.io.trial_lists import read_trial_list
from workbench.scores.overlap import check_disjoint_embeddings, check_disjoint_ids
from workbench.scores.reference_sets import ReferenceReader, ReferenceSet, SubjectSource
from workbench.scores.scores import Scores
from workbench.scores.table import MODEL_COLUMNS, check_system_name
from workbench.scores.trial_embeddings import (
    TrialEmbeddings,
    check_missing_embeddings,
    pair_enrolled_models,
    pair_samples,
)
from workbench.tables.options import ColumnsOption, FormatOption, HeaderOption, ReadOptions
from workbench.utils.parallel import parallel_imap
from workbench.utils.type_checks import report_wrong_types

DEFAULT_TOP = 300
METHODS = ("cosine", "plda")


def _exclude_self_comparisons(scores: Scores, pairs: TrialEmbeddings, source: str) -> Scores:
    is_same = (pairs.model_rows == pairs.probe_rows) & (pairs.model_rows >= 0)
    if is_same.any() and not (scores.genuine & ~is_same).any():
        raise WorkbenchError(
            f"{source}: every genuine trial compares an embedding with itself; enrolment and "
            "probe samples must have different ids"
        )
    return exclude_trials(scores, is_same)


def _parse_options(
    columns: ColumnsOption, format: FormatOption, header: HeaderOption, *, sources: Sequence[object]
) -> ReadOptions:
    """Validate the options against the roles and formats of trials, embeddings and enrolments."""
    role_names = list(trial_schema.ROLE_NAMES)
    format_names = [*trial_schema.KEY_FORMAT_NAMES, *trial_schema.SCORE_FORMAT_NAMES]
    for schema in (embedding_columns.SCHEMA, ENROLMENT_SCHEMA):
        role_names += schema.roles
        format_names += schema.format_names
    return ReadOptions.from_arguments(
        columns, format, header, sources=sources, role_names=role_names, format_names=format_names
    )


def _get_id_column(file: ScoreFile, column: str) -> pd.Categorical:
    return file.table[column].astype("category").array.remove_unused_categories()


def _check_method(method: str, recipe: str, arguments: Mapping[str, object]) -> None:
    """Validate `method` and `recipe`, and that each of the optional `arguments` would be used."""
    for name, value, choices in (("method", method, METHODS), ("recipe", recipe, tuple(RECIPES))):
        if value not in choices:
            raise WorkbenchError(f"{name} must be one of {', '.join(choices)}; got {value!r}")

    def format_option(name: str) -> str:
        return f"{name}= (--{name.replace('_', '-')})"

    provided = {name for name, value in arguments.items() if value is not None}
    for name in ("background", "cohort"):
        if f"{name}_subjects" in provided and name not in provided:
            raise WorkbenchError(
                f"{format_option(f'{name}_subjects')} requires {format_option(name)}"
            )
    if method == "plda" and "background_subjects" not in provided:
        raise WorkbenchError(
            f"method 'plda' is trained on other subjects: pass {format_option('background')} and "
            f"{format_option('background_subjects')}"
        )
    if method != "plda" and "lda_dimensions" in provided:
        raise WorkbenchError(
            f"{format_option('lda_dimensions')} requires method 'plda', got {method!r}"
        )
    if method != "plda" and {"background", "centre"} <= provided:
        raise WorkbenchError(
            f"method {method!r} subtracts one mean: pass {format_option('background')} or "
            f"{format_option('centre')}, not both"
        )


def _fit_scorer(
    method: str,
    recipe: str,
    *,
    background: ReferenceSet | None,
    centre: ReferenceSet | None,
    lda_dimensions: int | None,
) -> tuple[EmbeddingScorer, str]:
    """Return the scorer, and the description of it that is saved with the scores."""
    scorer = EmbeddingScorer(RECIPES[recipe])
    steps = ["cosine"]
    if method == "plda" and background and background.codes is not None:
        try:
            scorer = scorer.fit_plda(
                background.vectors, background.codes, lda_dimensions=lda_dimensions
            )
        except WorkbenchError as error:
            raise WorkbenchError(f"{background.source}: {error}") from None
        subject_count = len(background.subjects)
        steps = [f"PLDA from {len(background.vectors):,} samples of {subject_count:,} subjects"]
        if lda_dimensions:
            steps.append(f"after LDA to {lda_dimensions} dimensions")
    else:
        centre = centre or background
    if centre:
        scorer = replace(scorer, centre=centre.vectors.mean(axis=0, dtype=float))
        count = len(centre.vectors)
        steps.append(
            f"centred on the mean of {count:,}" if count > 1 else "centred on a stored mean"
        )
    if recipe != "default":
        steps.append(f"by the {recipe} recipe")
    return scorer, ", ".join(steps)


@report_wrong_types
def score_trials(
    embeddings: EmbeddingSource,
    trials: Source,
    *,
    ids: IdSource = None,
    enrolments: EnrolmentSource | None = None,
    method: Literal["cosine", "plda"] = "cosine",
    background: EmbeddingSource | None = None,
    background_subjects: SubjectSource | None = None,
    centre: EmbeddingSource | None = None,
    lda_dimensions: int | None = None,
    cohort: EmbeddingSource | None = None,
    cohort_subjects: SubjectSource | None = None,
    top: int = DEFAULT_TOP,
    recipe: Literal["default", "kaldi", "wespeaker"] = "default",
    keep_self_comparisons: bool = False,
    name: str = "score",
    columns: ColumnsOption = None,
    format: FormatOption = None,
    header: HeaderOption = None,
    labels: Mapping[Any, str] | None = None,
) -> Scores:
    """Compute cosine or PLDA scores for a trial list, with adaptive S-norm if there is a cohort.

    Parameters
    ----------
    embeddings : str, Path, DataFrame or dict
        One vector per sample, as `read_embeddings` accepts them.
    trials : str, Path or DataFrame
        Pairs of a model and a probe, with or without labels.
    ids : str, Path or sequence of str, optional
        The id of each row of `embeddings`.
    enrolments : str, Path, DataFrame or dict, optional
        The samples of each model, which are averaged. By default a model is a sample.
    method : {"cosine", "plda"}
        Cosine similarity, or the log-likelihood ratio of a PLDA model trained on `background`.
    background : str, Path, DataFrame, dict or ndarray, optional
        Embeddings of subjects who are in no trial. Their mean is subtracted from all embeddings.
    background_subjects : str, Path, DataFrame, dict or sequence, optional
        The subject of each background embedding, which PLDA requires: a list such as utt2spk or
        spk2utt, one label per row, or a pattern of the ids such as ``"{subject}/*"``.
    centre : str, Path, DataFrame, dict or ndarray, optional
        In-domain embeddings, or their mean, to centre the trials and the cohort on instead.
    lda_dimensions : int, optional
        The number of dimensions that LDA keeps before PLDA. By default there is no LDA.
    cohort : str, Path, DataFrame, dict or ndarray, optional
        Embeddings of subjects who are in no trial, for adaptive S-norm.
    cohort_subjects : str, Path, DataFrame, dict or sequence, optional
        Like `background_subjects`. The cohort then consists of each subject's mean.
    top : int
        The number of highest cohort scores, per model and per probe, that normalise a score.
    recipe : {"default", "kaldi", "wespeaker"}
        The toolkit whose averaging, length normalisation and PLDA training are reproduced.
    keep_self_comparisons : bool
        Whether to keep the labelled trials that compare a sample with itself, as a submission must.
    name : str
        The system's name.
    columns, format : dict or str, optional
        As in `read_scores`, with the roles and formats of all these tables.
    header : bool, or dict of file to bool, optional
        Whether the first row is a header: of `embeddings` if that is a table, else of `trials`.
    labels : dict, optional
        The class of each non-standard label, as in `read_scores`.

    Returns
    -------
    Scores
        In the order of `trials`. A trial without an embedding has NaN. By default, a labelled
        trial that compares a sample with itself is excluded.

    Examples
    --------
    >>> vectors = {"ann/1": [1, 0], "ann/2": [4, 3], "bob/1": [0, 1]}
    >>> import pandas as pd
    >>> trials = pd.DataFrame({"model": "ann/1", "probe": ["ann/2", "bob/1"], "label": [1, 0]})
    >>> wb.score_trials(vectors, trials)["score"].round(2)
    array([0.8, 0. ])
    """
    check_system_name(name)
    if top < 2:
        raise WorkbenchError(f"top must be at least 2, got {top}")
    references = {
        "background": background,
        "background_subjects": background_subjects,
        "centre": centre,
        "cohort": cohort,
        "cohort_subjects": cohort_subjects,
    }
    _check_method(method, recipe, {**references, "lda_dimensions": lda_dimensions})
    sources = [embeddings, trials, ids, enrolments, *references.values()]
    options = _parse_options(columns, format, header, sources=sources)

    # The embeddings and the trial list are read concurrently.
    pending_samples = parallel_imap(
        lambda source: load_embeddings(source, ids, options), [embeddings]
    )
    trial_file = read_trial_list(
        trials, options, labels, is_main_input=not is_embedding_table(embeddings)
    )
    samples = next(pending_samples)
    descriptions = [samples.describe(), trial_file.describe()]
    reader = ReferenceReader(options, dimension_count=samples.vectors.shape[1])
    background_set = reader.read("background", background, background_subjects)
    centre_set = reader.read("centre", centre)
    cohort_set = reader.read("cohort", cohort, cohort_subjects)
    scorer, description = _fit_scorer(
        method, recipe, background=background_set, centre=centre_set, lda_dimensions=lda_dimensions
    )

    model_column = next(column for column in MODEL_COLUMNS if column in trial_file.table)
    model = _get_id_column(trial_file, model_column)
    probe = _get_id_column(trial_file, "probe")
    if enrolments is None:
        pairs = pair_samples(model, probe, samples, scorer)
    else:
        samples_by_model, enrolment_description = read_enrolments(enrolments, options)
        descriptions.append(enrolment_description)
        pairs = pair_enrolled_models(
            model,
            probe,
            samples,
            scorer,
            trial_file=trial_file,
            enrolments=samples_by_model,
            enrolment_source=get_enrolment_source_name(enrolments),
        )
    notes = [f"{trial_file.source_name}: {pairs.id_match.note}"] if pairs.id_match.note else []
    example_id = samples.ids[0] if samples.ids else ""
    notes += check_missing_embeddings(
        trial_file, pairs, model_column=model_column, example_id=example_id
    )
    for reference in filter(None, [background_set, centre_set]):
        check_disjoint_embeddings(reference, samples.vectors, pairs.sample_rows)

    trial_scores = scorer.score_pairs(
        pairs.vectors, pairs.model_rows, pairs.probe_rows, counts=pairs.counts
    )
    if cohort_set:
        trial_scores, cohort_description = normalise_with_cohort(
            trial_scores, pairs, scorer, cohort_set, raw_vectors=samples.vectors, top=top
        )
        description += f", with {cohort_description}"

    scores = replace(
        trial_file.scores.with_system(name, trial_scores),
        notes=(*trial_file.scores.notes, *notes),
        columns_read=tuple(filter(None, [*descriptions, *reader.descriptions])),
        provenance={"workbench": __version__, METHOD_KEY.format(name): description},
    )
    if "genuine" in scores.table:
        if not keep_self_comparisons:
            scores = _exclude_self_comparisons(scores, pairs, trial_file.source_name)
        scores = infer_subjects(scores)
    for reference in filter(None, [background_set, centre_set, cohort_set]):
        check_disjoint_ids(reference, scores.table, samples.ids or [], pairs.sample_rows)
    return scores
