"""Score a trial list as WeSpeaker's recipe does, but vectorised: ``python FILE METHOD``.

The recipe's own scripts loop over trials in Python. This script reads the files that
`embedding_scoring` writes to the working directory, and imports nothing from the package.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

TOP_COUNT = 300
_EM_ITERATIONS = 5
_BLOCK_COUNT = 30


def _normalise_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def score_cosine(embeddings: np.ndarray, enrol: np.ndarray, test: np.ndarray) -> np.ndarray:
    unit_vectors = _normalise_rows(embeddings)
    return np.einsum("ij,ij->i", unit_vectors[enrol], unit_vectors[test])


def score_as_norm(embeddings: np.ndarray, enrol: np.ndarray, test: np.ndarray) -> np.ndarray:
    scores = score_cosine(embeddings, enrol, test)
    cohort = _normalise_rows(np.load("cohort.npy"))
    top_scores = np.vstack(
        [
            np.partition(block @ cohort.T, -TOP_COUNT)[:, -TOP_COUNT:].copy()
            for block in np.array_split(_normalise_rows(embeddings), _BLOCK_COUNT)
        ]
    )
    means = top_scores.mean(axis=1)
    stds = top_scores.std(axis=1)
    return ((scores - means[enrol]) / stds[enrol] + (scores - means[test]) / stds[test]) / 2


def _fit_plda(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the diagonalising transform and Ψ of centred (subjects, samples, size) `vectors`."""
    subject_count, sample_count, size = vectors.shape
    means = vectors.mean(axis=1, dtype=float)
    residuals = (vectors - means[:, None]).reshape(-1, size)
    scatter = residuals.T @ residuals
    between = within = np.eye(size)
    for _ in range(_EM_ITERATIONS):
        mean_precision = sample_count * np.linalg.inv(within)
        posterior = np.linalg.inv(np.linalg.inv(between) + mean_precision)
        factors = means @ mean_precision @ posterior
        errors = means - factors
        between = posterior + factors.T @ factors / subject_count
        within = scatter / len(residuals) + posterior + errors.T @ errors / subject_count
    whitener = np.linalg.inv(np.linalg.cholesky(within)).T
    variances, rotation = np.linalg.eigh(whitener.T @ between @ whitener)
    return (whitener @ rotation).astype(np.float32), variances.astype(np.float32)


def score_plda(embeddings: np.ndarray, enrol: np.ndarray, test: np.ndarray) -> np.ndarray:
    background = np.load("background.npy")
    subject_count = len(set(Path("subjects.txt").read_text().split()))
    centre = background.mean(axis=0)
    transform, psi = _fit_plda((background - centre).reshape(subject_count, -1, len(centre)))
    vectors = (embeddings - centre) @ transform
    shrinkage = psi / (psi + 1)
    same_variances = 1 + shrinkage
    squares = vectors**2
    enrol_terms = squares @ (shrinkage**2 / same_variances)
    test_terms = squares @ (1 / same_variances - 1 / (1 + psi))
    cross_terms = np.einsum(
        "ij,ij->i", (vectors * (shrinkage / same_variances))[enrol], vectors[test]
    )
    constant = np.log((1 + psi) / same_variances).sum()
    return cross_terms + (constant - enrol_terms[enrol] - test_terms[test]) / 2


METHODS = {"cosine": score_cosine, "AS-norm": score_as_norm, "PLDA": score_plda}


def main() -> None:
    ids = pd.Index(Path("ids.txt").read_text().split())
    trials = pd.read_csv("trials.txt", sep=" ", names=["label", "enrol", "test"])
    trials["score"] = METHODS[sys.argv[1]](
        np.load("embeddings.npy"), ids.get_indexer(trials["enrol"]), ids.get_indexer(trials["test"])
    )
    trials[["enrol", "test", "score"]].to_csv("baseline.txt", sep=" ", header=False, index=False)


if __name__ == "__main__":
    main()
