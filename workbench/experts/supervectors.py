"""A back end that compares GMM supervectors, with within-subject variation attenuated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from workbench.errors import WorkbenchError
from workbench.experts.back_ends.base import BackEnd, fitted_field, stack_features
from workbench.experts.back_ends.gmm import fit_ubm
from workbench.experts.base import Examples
from workbench.features.pca import fit_pca
from workbench.models.adaptation import supervectors
from workbench.models.gmm import Gmm
from workbench.utils.array_checks import check_positive
from workbench.utils.arrays import l2_normalise, select_evenly_spaced_indices

_MAX_RESIDUALS = 1000
# A direction with 1% of the within-subject variance is scaled by 1 / sqrt(5.5).
_ATTENUATION_STRENGTH = 450


@dataclass(frozen=True)
class SupervectorBackEnd(BackEnd):
    """The cosine similarity of GMM supervectors, after a soft nuisance attribute projection (NAP).

    Use it with augmentation: it learns the nuisance directions from the differences between copies.

    Parameters
    ----------
    n_mixtures : int
        The number of Gaussians in the background model.
    relevance : float
        The MAP relevance factor: the frame count at which a mean moves halfway from the background
        model's to the sample's.
    n_nuisance : int
        The number of principal directions of within-subject variation to attenuate.
    background, centre, nuisance, models : optional
        Set by `fit`: the UBM, the mean supervector, the nuisance directions, and one unit vector
        per subject.
    frames_per_mixture : int
        The number of frames per Gaussian on which the background model is trained, up to 1,000.
    """

    n_mixtures: int = 64
    relevance: float = 8.0
    n_nuisance: int = 48
    background: Gmm = fitted_field()
    centre: np.ndarray = fitted_field()
    nuisance: np.ndarray = fitted_field()
    models: np.ndarray = fitted_field()
    frames_per_mixture: int = 250

    def __post_init__(self) -> None:
        if self.n_nuisance < 0:
            raise WorkbenchError(f"n_nuisance must be at least 0, got {self.n_nuisance}")
        check_positive(frames_per_mixture=self.frames_per_mixture)

    def _fit_nuisance_basis(
        self, vectors_by_subject: Sequence[np.ndarray], centre: np.ndarray
    ) -> np.ndarray:
        """Return N (directions, dimensions), such that ``x - x @ N.T @ N`` attenuates each one."""
        max_per_subject = max(2, _MAX_RESIDUALS // len(vectors_by_subject))
        residuals_by_subject = []
        for index in select_evenly_spaced_indices(len(vectors_by_subject), _MAX_RESIDUALS // 2):
            vectors = vectors_by_subject[index]
            vectors = vectors[select_evenly_spaced_indices(len(vectors), max_per_subject)]
            vectors = l2_normalise(vectors - centre)
            residuals_by_subject.append(vectors - vectors.mean(0))
        residuals = np.vstack(residuals_by_subject)
        if not (self.n_nuisance and residuals.any()):
            return residuals[:0]
        pca = fit_pca(residuals, components=self.n_nuisance)
        gains = (1 + _ATTENUATION_STRENGTH * pca.variances / pca.total_variance) ** -0.5
        return pca.basis * np.sqrt(1 - gains, dtype=np.float32)[:, None]

    def _project_vector(self, vector: np.ndarray) -> np.ndarray:
        """Attenuate the nuisance directions of `vector`, and length-normalise it."""
        return l2_normalise(vector - (self.nuisance @ vector) @ self.nuisance)

    def _compute_supervectors(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        return supervectors(self.background, utterances, relevance=self.relevance)

    def _fit_ubm(self, examples: Examples) -> Gmm:
        """Fit the background model to an equal number of frames of each subject."""
        frame_count = math.ceil(self.frames_per_mixture * self.n_mixtures / max(len(examples), 1))
        subsampled_examples = {}
        for subject, utterances in examples.items():
            frames = stack_features(utterances)
            indices = select_evenly_spaced_indices(len(frames), frame_count)
            subsampled_examples[subject] = [frames[indices]]
        return fit_ubm(subsampled_examples, self.n_mixtures)

    def _fit_shared_parameters(self, examples: Examples) -> tuple[Self, list[np.ndarray]]:
        """Return the result of `fit_background`, and each subject's supervectors."""
        back_end = replace(self, background=self._fit_ubm(examples))
        vectors_by_subject = list(map(back_end._compute_supervectors, examples.values()))
        centre = np.mean([vectors.mean(0) for vectors in vectors_by_subject], axis=0)
        nuisance = self._fit_nuisance_basis(vectors_by_subject, centre)
        return replace(back_end, centre=centre, nuisance=nuisance), vectors_by_subject

    def _compute_model(self, subject_vectors: np.ndarray) -> np.ndarray:
        return self._project_vector(l2_normalise(subject_vectors - self.centre).mean(0))

    def fit_background(self, examples: Examples) -> Self:
        return self._fit_shared_parameters(examples)[0]

    def fit_subject(self, subject_examples: list[np.ndarray]) -> np.ndarray:
        return self._compute_model(self._compute_supervectors(subject_examples))

    def with_models(self, models: Sequence[np.ndarray]) -> Self:
        return replace(self, models=np.array(models))

    def fit(self, examples: Examples) -> Self:
        # Unlike the inherited method, this computes each supervector only once.
        back_end, vectors_by_subject = self._fit_shared_parameters(examples)
        return back_end.with_models(list(map(back_end._compute_model, vectors_by_subject)))

    def score(self, probes: Sequence[np.ndarray]) -> np.ndarray:
        vectors = self._compute_supervectors(probes) - self.centre
        # Each probe is scored separately, so that rounding does not depend on the batch.
        return np.array([self.models @ self._project_vector(vector) for vector in vectors], float)

    def _make_enrolment_probe(
        self, subject_examples: list[np.ndarray], max_frames: int | None
    ) -> np.ndarray:
        return subject_examples[0]
