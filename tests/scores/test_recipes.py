"""Each recipe gives the scores of a plain loop over the steps that its toolkit takes."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.linalg import inv, norm
from scipy.linalg import eigh
from scipy.stats import multivariate_normal

import workbench as wb
from tests.scores.embedding_data import (
    BACKGROUND,
    BACKGROUND_GROUPS,
    ENROLMENTS,
    EVALUATION,
    MODEL_TRIALS,
    SAMPLE_TRIALS,
    draw_embeddings,
)
from workbench.cli import main

MEAN = np.mean(list(BACKGROUND.values()), axis=0, dtype=float)
TRAINING_GROUPS = [
    np.array([BACKGROUND[key] for key in ids], float) for ids in BACKGROUND_GROUPS.values()
]
ENROLMENT_VECTORS = {
    model: np.array([EVALUATION[key] for key in ids], float) for model, ids in ENROLMENTS.items()
}
PLDA_OPTIONS = {
    "method": "plda",
    "background": BACKGROUND,
    "background_subjects": BACKGROUND_GROUPS,
}

assert_scores_close = partial(np.testing.assert_allclose, atol=1e-4, rtol=1e-5)


def scale_to_unit(vectors):
    return vectors / norm(vectors, axis=-1, keepdims=True)


def score_each_trial(score_trial):
    return [
        score_trial(ENROLMENT_VECTORS[model], EVALUATION[probe])
        for model, probe in MODEL_TRIALS.values
    ]


def apply_s_norm(score, model_scores, probe_scores, top):
    top_scores = [np.sort(scores)[-top:] for scores in (model_scores, probe_scores)]
    return np.mean([(score - scores.mean()) / scores.std() for scores in top_scores])


def train_plda(groups, iterations):
    """Run EM from identity covariances, with one matrix inversion per subject."""
    mean = np.mean([group.mean(axis=0) for group in groups], axis=0)
    between = within = np.eye(len(mean))
    for _ in range(iterations):
        between_sum = within_sum = 0
        for group in groups:
            covariance = inv(inv(between) + len(group) * inv(within))
            subject = covariance @ inv(within) @ (group - mean).sum(axis=0)
            between_sum += covariance + np.outer(subject, subject)
            for residual in group - mean - subject:
                within_sum += covariance + np.outer(residual, residual)
        between = between_sum / len(groups)
        within = within_sum / sum(map(len, groups))
    return mean, between, within


def compute_llr(model, count, probe, between, within):
    """Return the LLR of two centred vectors. `model` is the mean of `count` vectors."""
    joint = np.block([[between + within / count, between], [between, between + within]])
    return (
        multivariate_normal(cov=joint).logpdf(np.append(model, probe))
        - multivariate_normal(cov=between + within / count).logpdf(model)
        - multivariate_normal(cov=between + within).logpdf(probe)
    )


def train_lda(dimensions):
    deviations = np.vstack([group - group.mean(axis=0) for group in TRAINING_GROUPS])
    total = np.cov(np.vstack(TRAINING_GROUPS).T, ddof=0)
    return eigh(total, np.cov(deviations.T, ddof=0))[1][:, -dimensions:]


def create_kaldi_scorer(lda, centre=MEAN):
    def preprocess(vectors, mean):
        return scale_to_unit((vectors - mean) @ lda) * np.sqrt(lda.shape[1])

    groups = [preprocess(group, MEAN) for group in TRAINING_GROUPS]
    plda_mean, between, within = train_plda(groups, iterations=10)

    def normalise(vector, count):
        vector = preprocess(vector, centre) - plda_mean
        return vector * np.sqrt(len(vector) / (vector @ inv(between + within / count) @ vector))

    def score_trial(enrolment, probe):
        model = normalise(enrolment.mean(axis=0), len(enrolment))
        return compute_llr(model, len(enrolment), normalise(probe, 1), between, within)

    return score_trial


def run_score_trials(**options):
    return wb.score_trials(EVALUATION, MODEL_TRIALS, enrolments=ENROLMENTS, **options)["score"]


@pytest.mark.parametrize(
    ("recipe", "average"),
    [
        ("default", lambda vectors: scale_to_unit(vectors - MEAN).mean(axis=0)),
        ("wespeaker", lambda vectors: vectors.mean(axis=0) - MEAN),
    ],
)
def test_score_trials_centres_and_normalises_with_subject_means(recipe, average):
    cohort = scale_to_unit(np.array(list(map(average, TRAINING_GROUPS))))

    def score_trial(enrolment, probe):
        model = scale_to_unit(average(enrolment))
        probe = scale_to_unit(probe - MEAN)
        return apply_s_norm(model @ probe, cohort @ model, cohort @ probe, top=8)

    scores = run_score_trials(
        background=BACKGROUND,
        cohort=BACKGROUND,
        cohort_subjects=BACKGROUND_GROUPS,
        top=8,
        recipe=recipe,
    )

    assert_scores_close(scores, score_each_trial(score_trial))


def test_score_trials_reproduces_wespeaker_plda():
    mean, between, within = train_plda(TRAINING_GROUPS, iterations=5)

    def score_trial(enrolment, probe):
        model = enrolment.mean(axis=0) - mean
        return compute_llr(model, len(enrolment), probe - mean, between, within)

    scores = run_score_trials(**PLDA_OPTIONS, recipe="wespeaker")

    assert_scores_close(scores, score_each_trial(score_trial))


@pytest.mark.parametrize("lda_dimensions", [None, 4])
def test_score_trials_reproduces_kaldi_plda(lda_dimensions):
    lda = train_lda(lda_dimensions) if lda_dimensions else np.eye(6)

    scores = run_score_trials(**PLDA_OPTIONS, lda_dimensions=lda_dimensions, recipe="kaldi")

    assert_scores_close(scores, score_each_trial(create_kaldi_scorer(lda)))


def test_score_trials_normalises_plda_scores_with_cohort():
    cohort = np.array(list(draw_embeddings("c", [1] * 6, seed=3).values()))
    score_plda = create_kaldi_scorer(np.eye(6))

    def score_trial(enrolment, probe):
        model_scores = [score_plda(enrolment, member) for member in cohort]
        probe_scores = [score_plda(member[None], probe) for member in cohort]
        return apply_s_norm(score_plda(enrolment, probe), model_scores, probe_scores, top=4)

    scores = run_score_trials(**PLDA_OPTIONS, cohort=cohort, top=4, recipe="kaldi")

    assert_scores_close(scores, score_each_trial(score_trial))


def test_score_trials_default_plda_is_kaldi_plda_with_shrinkage():
    def preprocess(embeddings, ids):
        return scale_to_unit(np.array([embeddings[key] for key in ids]) - MEAN) * np.sqrt(6)

    labels = [key.split("/")[0] for key in BACKGROUND]
    plda = wb.models.fit_plda(preprocess(BACKGROUND, BACKGROUND), labels, initial_variance=1)
    models, probes = (
        plda.normalise_lengths(preprocess(EVALUATION, SAMPLE_TRIALS[side]))
        for side in SAMPLE_TRIALS
    )

    scores = wb.score_trials(EVALUATION, SAMPLE_TRIALS, **PLDA_OPTIONS)

    assert_scores_close(scores["score"], plda.score_matrix(probes, models).diagonal())


def write_ark_and_scp(name, embeddings):
    archive = ""
    with Path(f"{name}.scp").open("w") as index:
        for key, vector in embeddings.items():
            archive += f"{key} "
            print(key, f"{name}.ark:{len(archive)}", file=index)
            archive += f" [ {' '.join(map(str, vector))} ]\n"
    Path(f"{name}.ark").write_text(archive)


def test_score_command_reproduces_kaldi_plda_with_in_domain_mean(working_directory, capsys):
    write_ark_and_scp("train", BACKGROUND)
    write_ark_and_scp("test", EVALUATION)
    Path("utt2spk").write_text("".join(f"{key} {key.split('/')[0]}\n" for key in BACKGROUND))
    Path("spk2utt").write_text(
        "".join(f"{model} {' '.join(ids)}\n" for model, ids in ENROLMENTS.items())
    )
    Path("mean.vec").write_text(" [ 1 2 3 1 2 3 ]\n")
    MODEL_TRIALS.to_csv("trials", sep=" ", header=False, index=False)
    arguments = (
        "score test.scp --trials trials --enrol spk2utt --method plda --background train.scp "
        "--background-subjects utt2spk --centre mean.vec --lda-dimensions 4 --recipe kaldi --out s"
    )

    assert main(arguments.split()) == 0

    expected = score_each_trial(create_kaldi_scorer(train_lda(4), centre=[1, 2, 3, 1, 2, 3]))
    assert_scores_close(np.loadtxt("s", usecols=2), expected)
    assert "PLDA from 65 samples of 20 subjects, after LDA to 4" in capsys.readouterr().out


@pytest.mark.parametrize("recipe", ["default", "wespeaker"])
def test_score_trials_ignores_zero_enrolment_embedding(recipe):
    embeddings = {**EVALUATION, "empty": np.zeros(6)}
    enrolments = {**ENROLMENTS, "e1": [*ENROLMENTS["e1"], "empty"]}

    scores = wb.score_trials(
        embeddings, MODEL_TRIALS, enrolments=enrolments, **PLDA_OPTIONS, recipe=recipe
    )

    assert_scores_close(scores["score"], run_score_trials(**PLDA_OPTIONS, recipe=recipe))


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
@pytest.mark.parametrize(
    "options", [{"background": BACKGROUND}, PLDA_OPTIONS], ids=["cosine", "plda"]
)
def test_score_trials_does_not_centre_unusable_embedding(options, value):
    embeddings = {**EVALUATION, "e0/0": np.full(6, value)}

    with pytest.warns(wb.WorkbenchWarning, match="6 of 18 trials have no score"):
        scores = wb.score_trials(embeddings, MODEL_TRIALS, enrolments=ENROLMENTS, **options)

    assert list(np.isnan(scores["score"])) == list(MODEL_TRIALS["model"] == "e0")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lda"}, "method must be one of cosine, plda; got 'lda'"),
        ({"recipe": "bob"}, "recipe must be one of"),
        ({"method": "plda", "background": BACKGROUND}, "--background-subjects"),
        ({"cohort_subjects": BACKGROUND_GROUPS}, r"requires cohort= \(--cohort\)"),
        ({"lda_dimensions": 3}, "requires method 'plda'"),
        ({"background": BACKGROUND, "centre": MEAN}, "not both"),
        ({**PLDA_OPTIONS, "lda_dimensions": 7}, "lda_dimensions must be from 2 to 6"),
        ({**PLDA_OPTIONS, "background_subjects": ["b"] * 65}, "at least 2 training subjects"),
        ({**PLDA_OPTIONS, "lda_dimensions": 2.5}, "got 2.5"),
        (
            {**PLDA_OPTIONS, "background": dict.fromkeys(BACKGROUND, np.ones(6))},
            "^background: .* identical",
        ),
        ({"cohort": BACKGROUND, "cohort_subjects": ["b"] * 65}, "two different subjects"),
    ],
)
def test_score_trials_rejects_invalid_method_options(options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        run_score_trials(**options)


def test_score_trials_rejects_enrolments_without_usable_embedding():
    zeros = {key: np.zeros(6) for ids in ENROLMENTS.values() for key in ids}

    with pytest.raises(wb.WorkbenchError, match="18 of 18 trials have no score"):
        wb.score_trials(EVALUATION | zeros, MODEL_TRIALS, enrolments=ENROLMENTS, **PLDA_OPTIONS)
