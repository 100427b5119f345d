import numpy as np
import pytest
from sklearn.decomposition import PCA

from workbench.errors import WorkbenchError
from workbench.features.pca import fit_pca


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)], ids=["gram-matrix", "covariance"])
def test_fit_pca_matches_scikit_learn(shape):
    vectors = np.random.default_rng(0).normal(5, 1, shape) * np.linspace(1, 4, shape[1])
    reference = PCA(8, svd_solver="full").fit(vectors)

    pca = fit_pca(vectors, components=8)

    np.testing.assert_allclose(pca.project(vectors), reference.transform(vectors), atol=5e-3)
    np.testing.assert_allclose(pca.variances, reference.explained_variance_, rtol=1e-4)
    variance_ratios = pca.variances / pca.total_variance
    np.testing.assert_allclose(variance_ratios, reference.explained_variance_ratio_, rtol=1e-4)


def test_fit_pca_reconstructs_n_images_from_n_minus_1_components():
    images = np.random.default_rng(1).integers(0, 256, (6, 100), dtype=np.uint8)

    pca = fit_pca(images, components=40)

    assert pca.basis.shape == (5, 100)
    np.testing.assert_allclose(pca.reconstruct(pca.project(images)), images, atol=1e-2)


def test_fit_pca_rejects_identical_vectors():
    with pytest.raises(WorkbenchError, match="at least 2 distinct rows for PCA, got 1"):
        fit_pca(np.ones((5, 9)))
