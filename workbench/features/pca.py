"""Principal components: eigenfaces (Sanderson & Paliwal, Eqs. 8-13) and eigenlips."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import eigh

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import check_array


@dataclass(frozen=True, eq=False)
class Pca:
    """Principal components, as returned by `fit_pca`: Sanderson & Paliwal, Eqs. 8-13.

    Parameters
    ----------
    mean : ndarray of shape (size,)
        The mean vector.
    basis : ndarray of shape (components, size)
        Unit eigenvectors, such as eigenfaces, in order of decreasing variance.
    variances : ndarray of shape (components,)
        The variance along each eigenvector.
    total_variance : float
        The variance summed over all dimensions.
    """

    mean: np.ndarray
    basis: np.ndarray
    variances: np.ndarray
    total_variance: float

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Project `vectors` onto the basis, x = U'(f - mean): Sanderson & Paliwal, Eq. 13.

        Parameters
        ----------
        vectors : ndarray of shape (..., size)
            The input vectors, such as flattened face images.

        Returns
        -------
        float32 ndarray of shape (..., components)
        """
        vectors = check_array("vectors", vectors, (..., len(self.mean)), allow_empty=True)
        return (vectors - self.mean).astype(np.float32, copy=False) @ self.basis.T

    def reconstruct(self, features: np.ndarray) -> np.ndarray:
        """Reconstruct vectors from their leading principal components.

        Parameters
        ----------
        features : ndarray of shape (..., count)
            The first `count` columns of the result of `project`.

        Returns
        -------
        ndarray of shape (..., size)
        """
        features = check_array("features", features, (..., "count"), allow_empty=True)
        component_count = features.shape[-1]
        if component_count > len(self.basis):
            raise WorkbenchError(
                f"features must have at most {len(self.basis)} components, got {component_count}"
            )
        return self.mean + features @ self.basis[:component_count]


def fit_pca(vectors: np.ndarray, *, components: int = 40) -> Pca:
    """Fit principal components (PCA), such as eigenfaces: Sanderson & Paliwal, Eqs. 8-12.

    Each eigenvector's largest entry is positive, so the result does not depend on the linear
    algebra library.

    Parameters
    ----------
    vectors : ndarray of shape (n, size)
        The training vectors.
    components : int
        The maximum number of components. There are fewer if `vectors` spans fewer dimensions.

    Returns
    -------
    Pca

    Examples
    --------
    >>> collinear_points = np.outer([0, 1, 2], [3, 4])
    >>> wb.features.fit_pca(collinear_points).basis.round(2)
    array([[0.6, 0.8]], dtype=float32)
    """
    if components < 1:
        raise WorkbenchError(f"components must be at least 1, got {components}")
    vectors = check_array("vectors", vectors, ("n", "size"), finite=True, allow_empty=True)
    vector_count, size = vectors.shape
    if vector_count < 2 or not np.ptp(vectors, axis=0).any():
        raise WorkbenchError(
            f"vectors must have at least 2 distinct rows for PCA, got {min(vector_count, 1)}"
        )
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = (vectors - mean).astype(np.float32, copy=False)  # Eq. 8: the columns of G

    # Decompose the smaller of G'G (Eq. 10) and GG' (Eq. 9), which share their eigenvalues.
    use_gram_matrix = vector_count < size
    scatter = centred @ centred.T if use_gram_matrix else centred.T @ centred
    index_range = (max(len(scatter) - components, 0), len(scatter) - 1)
    eigenvalues, eigenvectors = eigh(scatter, subset_by_index=index_range)
    nonzero_indices = np.flatnonzero(eigenvalues > 1e-6 * eigenvalues[-1])[::-1]
    basis = eigenvectors.T[nonzero_indices]
    if use_gram_matrix:
        basis = basis @ centred  # Eqs. 11-12: u = Gv
        basis /= np.linalg.norm(basis, axis=1, keepdims=True)

    largest_indices = np.abs(basis).argmax(axis=1, keepdims=True)
    basis *= np.sign(np.take_along_axis(basis, largest_indices, axis=1))
    degrees_of_freedom = vector_count - 1
    return Pca(
        mean=mean,
        basis=basis,
        variances=eigenvalues[nonzero_indices] / degrees_of_freedom,
        total_variance=float(np.trace(scatter)) / degrees_of_freedom,
    )
