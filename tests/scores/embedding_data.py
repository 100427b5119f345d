"""Embeddings of 12 samples of 4 subjects, with columns that tables of embeddings can have."""

import numpy as np
import pandas as pd

RNG = np.random.default_rng(0)
IDS = [f"s{index // 3}/{index % 3}.jpg" for index in range(12)]
VECTORS = RNG.normal(size=(12, 16)).astype(np.float32)
UNIT_VECTORS = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
EMBEDDINGS = dict(zip(IDS, VECTORS, strict=True))
DIMENSIONS = pd.DataFrame(VECTORS)
BOXES = RNG.uniform(0, 400, (12, 4))
PAIRS = pd.DataFrame([(IDS[0], probe) for probe in IDS[1:]], columns=["file_x", "file_y"])


def draw_embeddings(prefix, counts, seed):
    """Return uncentred embeddings of 6 dimensions, with ids such as ``b3/0``."""
    rng = np.random.default_rng(seed)
    embeddings = {}
    for subject, count in enumerate(counts):
        mean = rng.normal(2, np.linspace(2, 0.5, 6))
        for index in range(count):
            vector = rng.normal(mean, np.linspace(0.3, 1.5, 6))
            embeddings[f"{prefix}{subject}/{index}"] = vector.astype(np.float32)
    return embeddings


def group_ids(embeddings):
    """Return the ids of each subject, as in spk2utt."""
    groups = {}
    for sample_id in embeddings:
        groups.setdefault(sample_id.split("/")[0], []).append(sample_id)
    return groups


BACKGROUND = draw_embeddings("b", [2, 3, 7, 1] * 5, seed=1)
BACKGROUND_GROUPS = group_ids(BACKGROUND)
EVALUATION = draw_embeddings("e", [5] * 3, seed=2)
ENROLMENTS = {"e0": ["e0/0"], "e1": ["e1/0", "e1/1"], "e2": ["e2/0", "e2/1", "e2/2"]}
PROBES = [sample_id for sample_id in EVALUATION if sample_id[-1] in "34"]
MODEL_TRIALS = pd.DataFrame(
    [(model, probe) for model in ENROLMENTS for probe in PROBES], columns=["model", "probe"]
)
SAMPLE_TRIALS = MODEL_TRIALS.assign(model=MODEL_TRIALS["model"] + "/0")
