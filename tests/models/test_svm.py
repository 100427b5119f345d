import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from workbench.errors import WorkbenchError
from workbench.models.svm import fit_svms


def test_svm_outputs_match_scikit_learn_polynomial_kernel():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(["cy", "al", "bo", "di"], 25))
    centres = {label: rng.normal(size=12) for label in sorted(set(labels))}
    vectors = (np.array([centres[label] for label in labels]) + rng.normal(size=(100, 12))) / 5
    probes = rng.normal(size=(30, 12)) / 4
    reference = OneVsRestClassifier(SVC(C=10, kernel="poly", degree=2, gamma=1, coef0=1))
    expected = reference.fit(vectors, labels).decision_function(probes)

    np.testing.assert_allclose(
        fit_svms(vectors, labels).compute_outputs(probes), expected, atol=5e-3
    )


def test_fit_svms_rejects_single_class():
    with pytest.raises(WorkbenchError, match=r"at least 2 subjects .* got 1"):
        fit_svms(np.eye(3), np.zeros(3))
