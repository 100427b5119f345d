import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from workbench.errors import WorkbenchError
from workbench.models.lda import average_groups, fit_lda


def test_average_groups_equals_loop_across_blocks():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 8000)).astype(np.float32)
    codes = rng.permutation(np.arange(300) % 7)
    expected = [vectors[codes == code].mean(axis=0, dtype=float) for code in range(7)]
    np.testing.assert_allclose(average_groups(vectors, codes), expected, atol=1e-12)


def test_fit_lda_equals_scikit_learn_up_to_sign():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(6), [3, 9, 4, 20, 7, 5])
    vectors = rng.normal(3, size=(6, 5))[codes] + rng.normal(size=(len(codes), 5))
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(vectors, codes).scalings_[:, :3]
    np.testing.assert_allclose(np.abs(fit_lda(vectors, codes, 3)), np.abs(expected), atol=1e-9)


def test_fit_lda_rejects_singular_within_covariance():
    with pytest.raises(WorkbenchError, match="requires at least 9 embeddings, got 6"):
        fit_lda(np.eye(6), np.arange(6) // 2, 2)
