"""One-against-all support vector machines: Hazen et al., section 2.2."""

from dataclasses import dataclass

import numpy as np
lazy from sklearn.svm import SVC

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array
from workbench.utils.parallel import parallel_map

_DEFAULT_PENALTY = 10.0


@dataclass(frozen=True, eq=False)
class Svms:
    """One support vector machine (SVM) per class, as returned by `fit_svms`.

    Parameters
    ----------
    support : ndarray of shape (n, size)
        The support vectors, shared by all classes.
    weights : ndarray of shape (n, classes)
        The signed dual coefficients.
    offsets : ndarray of shape (classes,)
        The intercepts.
    """

    support: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    def compute_outputs(self, vectors: np.ndarray) -> np.ndarray:
        """Evaluate each SVM's decision function: 0 on its hyperplane, positive for its class.

        Parameters
        ----------
        vectors : ndarray of shape (n, size)
            Feature vectors, scaled like the training vectors.

        Returns
        -------
        ndarray of shape (n, classes)
        """
        vectors = check_array("vectors", vectors, (..., self.support.shape[1]), allow_empty=True)
        return _compute_kernel(vectors, self.support) @ self.weights + self.offsets


def _compute_kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the polynomial kernel (1 + a·b)² for each row a of `left` and row b of `right`."""
    products = left @ right.T
    products += 1
    return np.square(products, out=products)


def fit_svms(vectors: np.ndarray, labels: np.ndarray, *, penalty: float = _DEFAULT_PENALTY) -> Svms:
    """Fit one-against-all SVMs with the kernel (1 + a·b)²: Hazen et al., section 2.2.

    Parameters
    ----------
    vectors : ndarray of shape (n, size)
        Training vectors of approximately unit length.
    labels : ndarray of shape (n,)
        Each vector's class. The SVMs are in sorted class order.
    penalty : float
        The regularisation parameter C.

    Returns
    -------
    Svms

    Examples
    --------
    >>> svms = wb.models.fit_svms(np.eye(3), np.array(["a", "b", "c"]))
    >>> svms.compute_outputs(np.eye(3)).argmax(axis=1)
    array([0, 1, 2])
    """
    vectors = check_array("vectors", vectors, ("n", "size"), "float", finite=True)
    labels = np.asarray(labels)
    if labels.shape != (len(vectors),):
        raise WorkbenchError(f"labels must have shape ({len(vectors)},), got {labels.shape}")
    classes = np.unique(labels)
    if len(classes) < 2:
        raise WorkbenchError(
            f"labels must contain at least 2 subjects for one-against-all SVMs, got {len(classes)}"
        )
    return _fit_machines(vectors, [labels == label for label in classes], penalty)


def fit_binary_svm(vectors: np.ndarray, is_positive: np.ndarray) -> Svms:
    """Fit the one SVM of `fit_svms` whose class is the `vectors` where `is_positive`."""
    return _fit_machines(vectors, [is_positive], _DEFAULT_PENALTY)


def _fit_machines(vectors: np.ndarray, class_masks: list[np.ndarray], penalty: float) -> Svms:
    gram_matrix = _compute_kernel(vectors, vectors).astype(np.float64)

    def fit_class(is_positive: np.ndarray) -> SVC:
        return SVC(C=penalty, kernel="precomputed").fit(gram_matrix, is_positive)

    classifiers = parallel_map(fit_class, class_masks)
    weights = np.zeros((len(vectors), len(class_masks)), np.float32)
    for column, classifier in enumerate(classifiers):
        weights[classifier.support_, column] = classifier.dual_coef_[0]
    is_support = weights.any(axis=1)
    intercepts = np.concatenate([classifier.intercept_ for classifier in classifiers])
    return Svms(vectors[is_support], weights[is_support], intercepts)
