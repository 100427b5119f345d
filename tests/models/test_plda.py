import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.covariance import oas
from sklearn.metrics import roc_auc_score

from workbench.errors import WorkbenchError
from workbench.models import Plda, fit_plda

SIZE = 4


def make_covariance(rng, size=SIZE):
    factor = rng.normal(size=(size, 2 * size))
    return factor @ factor.T / (2 * size) + np.eye(size) / 2


def draw_vectors(rng, counts, between, within):
    labels = np.repeat(np.arange(len(counts)), counts)
    origin = np.zeros(len(between))
    subjects = rng.multivariate_normal(origin, between, len(counts))
    return subjects[labels] + rng.multivariate_normal(origin, within, len(labels)), labels


def compute_joint_llr(enrolment, probe, mean, between, within):
    """Return the LLR from the joint Gaussian density of all the vectors."""

    def compute_log_density(vectors):
        count = len(vectors)
        covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
        return multivariate_normal(np.tile(mean, count), covariance).logpdf(np.ravel(vectors))

    same_subject = compute_log_density([*enrolment, probe])
    return same_subject - compute_log_density(enrolment) - compute_log_density([probe])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def parameters(rng):
    return {
        "mean": rng.normal(size=SIZE),
        "between": make_covariance(rng),
        "within": make_covariance(rng),
    }


def test_score_matrix_equals_joint_gaussian_llr(rng, parameters):
    enrolments = [rng.normal(size=(count, SIZE)) for count in (1, 2, 5)]
    probes = rng.normal(size=(4, SIZE))
    models = [enrolment.mean(axis=0) for enrolment in enrolments]
    scores = Plda.from_covariances(**parameters).score_matrix(probes, models, counts=[1, 2, 5])
    expected = [
        [compute_joint_llr(enrolment, probe, **parameters) for enrolment in enrolments]
        for probe in probes
    ]
    np.testing.assert_allclose(scores, expected, atol=1e-9)


def test_score_pairs_equals_score_matrix_across_blocks(rng, parameters):
    plda = Plda.from_covariances(**parameters)
    vectors = rng.normal(size=(50, SIZE))
    counts = rng.integers(1, 3, 50)
    first, second = rng.integers(50, size=(2, 40_000))
    expected = plda.score_matrix(vectors, vectors, counts=counts)[second, first]
    scores = plda.score_pairs(vectors, first, second, counts=counts)
    np.testing.assert_allclose(scores, expected, atol=1e-9)


def test_score_pairs_rejects_count_of_zero(parameters):
    with pytest.raises(WorkbenchError, match="counts must be positive, got 0"):
        Plda.from_covariances(**parameters).score_pairs(np.eye(SIZE), [0], [1], counts=0)


def test_from_covariances_rejects_singular_within():
    with pytest.raises(WorkbenchError, match="within must be positive definite"):
        Plda.from_covariances([0, 0], between=np.eye(2), within=np.diag([1, 0]))


@pytest.mark.parametrize("shrinkage", [0, None])
@pytest.mark.parametrize("name", ["mean", "between", "within"])
def test_fit_plda_recovers_parameters(rng, parameters, name, shrinkage):
    counts = rng.integers(1, 8, 10_000)
    vectors, labels = draw_vectors(rng, counts, parameters["between"], parameters["within"])
    plda = fit_plda(vectors + parameters["mean"], labels, shrinkage=shrinkage)
    np.testing.assert_allclose(getattr(plda, name), parameters[name], atol=0.12)


def test_fit_plda_converges_to_closed_form_for_equal_counts(rng, parameters):
    vectors, labels = draw_vectors(rng, [5] * 200, parameters["between"], parameters["within"])
    means = vectors.reshape(200, 5, SIZE).mean(axis=1)
    within = np.cov((vectors - means[labels]).T, ddof=200)
    plda = fit_plda(vectors, labels, shrinkage=0, iterations=100)
    np.testing.assert_allclose(plda.within, within, atol=1e-7)
    np.testing.assert_allclose(plda.between, np.cov(means.T, ddof=0) - within / 5, atol=1e-7)


def test_fit_plda_default_shrinkage_is_oas(rng, parameters):
    vectors, labels = draw_vectors(rng, [5] * 10, parameters["between"], parameters["within"])
    unshrunk = fit_plda(vectors, labels, shrinkage=0).within
    orthonormal, _ = np.linalg.qr(rng.normal(size=(40, SIZE)))
    sample = np.sqrt(40) * orthonormal @ np.linalg.cholesky(unshrunk).T
    expected, _ = oas(sample, assume_centered=True)
    np.testing.assert_allclose(fit_plda(vectors, labels).within, expected, atol=1e-9)


def test_fit_plda_separates_new_subjects_with_fewer_vectors_than_dimensions(rng):
    nuisance = rng.normal(size=(100, 3))
    within = np.eye(100) + nuisance @ nuisance.T
    plda = fit_plda(*draw_vectors(rng, [6] * 8, np.eye(100), within))
    vectors, _ = draw_vectors(rng, [2] * 50, np.eye(100), within)
    scores = plda.score_matrix(vectors[::2], vectors[1::2])
    cosine_auc = roc_auc_score(np.eye(50).ravel(), (vectors[::2] @ vectors[1::2].T).ravel())
    assert roc_auc_score(np.eye(50).ravel(), scores.ravel()) > max(0.97, cosine_auc)


@pytest.mark.parametrize("size", [3, 40])
def test_fit_plda_scores_are_invariant_to_rotation_scale_and_offset(rng, size):
    vectors, labels = draw_vectors(rng, [4] * 6, make_covariance(rng, size), np.eye(size))
    probes = rng.normal(size=(5, size))
    rotation, _ = np.linalg.qr(rng.normal(size=(size, size)))
    moved_vectors, moved_probes = (1e-3 * rows @ rotation + 7 for rows in (vectors, probes))
    scores = fit_plda(moved_vectors, labels).score_matrix(moved_probes, moved_probes)
    expected = fit_plda(vectors, labels).score_matrix(probes, probes)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("vectors", "labels", "options", "message"),
    [
        (np.eye(3), [0, 0, 0], {}, "at least 2 training subjects, got 1"),
        (np.eye(3), [0, 1, 2], {}, "subject with at least 2 vectors"),
        (np.eye(3), [0, 1], {}, r"labels must have shape \(3,\)"),
        (np.eye(3), [np.nan, np.nan, 1], {}, "got 2 None or NaN"),
        (np.eye(3), ["a", "a", None], {}, "got 1 None or NaN"),
        (np.eye(3), [0, 0, 1], {"iterations": 2.5}, "iterations must be"),
        (np.eye(3)[[0, 0, 1]], [0, 0, 1], {}, "identical vectors"),
        (np.ones((3, 2)), [0, 0, 1], {}, "identical vectors"),
        (np.full((3, 2), np.nan), [0, 0, 1], {}, "not finite"),
        (np.ones((3, 9000)), [0, 0, 1], {}, "at most 8192 dimensions"),
        (np.eye(3), [0, 0, 1], {"shrinkage": 0}, "all 3 dimensions, got rank 1"),
        (np.eye(3), [0, 0, 1], {"shrinkage": 2}, "shrinkage must be"),
        (np.eye(3), [0, 0, 1], {"iterations": 0}, "iterations must be positive"),
    ],
)
def test_fit_plda_rejects_invalid_input(vectors, labels, options, message):
    with pytest.raises(WorkbenchError, match=message):
        fit_plda(vectors, labels, **options)


def test_normalise_lengths_sets_squared_mahalanobis_length_to_size(rng, parameters):
    plda = Plda.from_covariances(**parameters)
    vectors = plda.normalise_lengths(rng.normal(size=(5, SIZE)), counts=3) - plda.mean
    precision = np.linalg.inv(parameters["between"] + parameters["within"] / 3)
    np.testing.assert_allclose(np.vecdot(vectors @ precision, vectors), SIZE)
