"""Inputs shared by the workbench and its peers. Only NumPy is required, so any peer can use it."""

import numpy as np

from benchmarks.harness import get_data_path

FILTER_EDGES_HZ = [
    *range(200, 1001, 100),
    *(1149, 1320, 1516, 1741, 2000, 2297, 2639, 3031, 3482, 4000),
]
FEATURE_SETS = (
    "mfcc",
    "cms",
    "macv",
    "mfcc+delta",
    "mfcc+delta+macv",
    "cms+delta",
    "cms+delta+macv",
)
DIMENSION_COUNT = 37
MIXTURE_COUNT = 16
MODEL_COUNT = 168
BSSR1_SYSTEMS = ("face-C", "finger-left")
BSSR1_SUBJECT_COUNT = 517
INTERVAL_QUANTILES = [0.025, 0.5, 0.975]


def _create_rng() -> np.random.RandomState:
    return np.random.RandomState(0)  # the only generator whose stream is fixed across releases


def generate_utterances() -> np.ndarray:
    """Return 1,000 noise signals of 3 s at 8 kHz."""
    return _create_rng().standard_normal((1000, 24_000)).astype(np.float32)


def generate_frames(set_count: int, frame_count: int) -> np.ndarray:
    """Return features of shape (sets, frames, dimensions), drawn from 40 overlapping clusters."""
    rng = _create_rng()
    cluster_means = 0.7 * rng.standard_normal((40, DIMENSION_COUNT))
    frame_means = cluster_means[rng.randint(40, size=(set_count, frame_count))]
    return (frame_means + rng.standard_normal(frame_means.shape)).astype(np.float32)


def generate_gmm_parameters() -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Return the weights, means and variances of `MODEL_COUNT` GMMs."""
    rng = _create_rng()
    shape = MIXTURE_COUNT, DIMENSION_COUNT
    parameters = []
    for _ in range(MODEL_COUNT):
        weights = rng.dirichlet(np.ones(MIXTURE_COUNT))
        means = 0.7 * rng.standard_normal(shape)
        variances = rng.uniform(0.5, 2, shape)
        parameters.append((weights, means, variances))
    return parameters


def generate_scores() -> tuple[np.ndarray, np.ndarray]:
    """Return 100,000 genuine and 900,000 impostor scores."""
    rng = _create_rng()
    return rng.normal(2.5, 1, 100_000), rng.normal(0, 1, 900_000)


def make_weight_grid() -> np.ndarray:
    """Return 101 pairs of fusion weights that sum to 1, of shape (101, 2)."""
    weights = np.linspace(0, 1, 101)
    return np.column_stack([weights, 1 - weights])


def get_bssr1_path(system: str) -> str:
    return str(get_data_path(f"scores/bssr1/{system}.csv"))


def load_bssr1_scores(system: str) -> np.ndarray:
    """Return a standardised (517, 517) score matrix, with the genuine trials on the diagonal."""
    columns = range(1, BSSR1_SUBJECT_COUNT + 1)
    scores = np.loadtxt(get_bssr1_path(system), delimiter=",", skiprows=1, usecols=columns)
    return (scores - scores.mean()) / scores.std()
