"""Write the simulated files of docs/examples: ``python -m scripts.write_examples``."""

from pathlib import Path

import numpy as np
import pandas as pd

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "docs/examples"
DIMENSION_COUNT = 16
PROBES_PER_SUBJECT = 4
IMPOSTOR_TRIALS_PER_PROBE = 9
COHORT_SIZE = 400
WITHIN_SUBJECT_STD = {"face": 0.7, "voice": 0.8}


def simulate_embeddings(
    subjects: list[str], std: float, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return an enrolment vector and `PROBES_PER_SUBJECT` probe vectors per subject, by id."""
    sample_names = ["enrol", *(f"probe{index + 1}" for index in range(PROBES_PER_SUBJECT))]
    embeddings = {}
    for subject in subjects:
        mean = rng.normal(size=DIMENSION_COUNT)
        for name in sample_names:
            embeddings[f"{subject}/{name}"] = rng.normal(mean, std).astype(np.float32)
    return embeddings


def draw_trials(subjects: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """Return one genuine trial and `IMPOSTOR_TRIALS_PER_PROBE` impostor trials per probe."""
    rows = []
    for subject in subjects:
        other_subjects = [other for other in subjects if other != subject]
        for index in range(PROBES_PER_SUBJECT):
            probe = f"{subject}/probe{index + 1}"
            rows.append((f"{subject}/enrol", probe, "target"))
            for claimed in rng.choice(other_subjects, IMPOSTOR_TRIALS_PER_PROBE, replace=False):
                rows.append((f"{claimed}/enrol", probe, "nontarget"))
    return pd.DataFrame(rows, columns=["model", "probe", "label"])


def compute_cosines(trials: pd.DataFrame, embeddings: dict[str, np.ndarray]) -> np.ndarray:
    unit_vectors = {key: vector / np.linalg.norm(vector) for key, vector in embeddings.items()}
    pairs = zip(trials["model"], trials["probe"], strict=True)
    return np.array([unit_vectors[model] @ unit_vectors[probe] for model, probe in pairs])


def write_headerless(table: pd.DataFrame, name: str) -> None:
    table.to_csv(OUTPUT_DIRECTORY / name, sep=" ", header=False, index=False, float_format="%.4f")


def write_development_files(rng: np.random.Generator) -> None:
    subjects = [f"s{number:02}" for number in range(1, 41)]
    trials = draw_trials(subjects, rng)
    face_embeddings = simulate_embeddings(subjects, WITHIN_SUBJECT_STD["face"], rng)
    voice_embeddings = simulate_embeddings(subjects, WITHIN_SUBJECT_STD["voice"], rng)

    write_headerless(trials, "trials.txt")
    face_scores = trials.assign(score=compute_cosines(trials, face_embeddings))
    face_scores.to_csv(OUTPUT_DIRECTORY / "face.csv", index=False, float_format="%.4f")
    voice_scores = trials.assign(score=compute_cosines(trials, voice_embeddings))
    write_headerless(voice_scores.drop(columns="label"), "voice.txt")
    metadata = pd.DataFrame({"subject": subjects, "gender": np.resize(["f", "m"], len(subjects))})
    metadata.to_csv(OUTPUT_DIRECTORY / "subjects.csv", index=False)
    np.savez(
        OUTPUT_DIRECTORY / "voice.npz",
        ids=list(voice_embeddings),
        embeddings=list(voice_embeddings.values()),
    )
    cohort = rng.normal(size=(COHORT_SIZE, DIMENSION_COUNT)).astype(np.float32)
    np.save(OUTPUT_DIRECTORY / "cohort.npy", cohort)


def write_evaluation_files(rng: np.random.Generator) -> None:
    subjects = [f"s{number:02}" for number in range(41, 51)]
    trials = draw_trials(subjects, rng).drop(columns="label")
    for system, std in WITHIN_SUBJECT_STD.items():
        scores = compute_cosines(trials, simulate_embeddings(subjects, std, rng))
        write_headerless(trials.assign(score=scores), f"{system}-eval.txt")


def write_background_file(rng: np.random.Generator) -> None:
    subjects = [f"b{number:03}" for number in range(1, 101)]
    embeddings = simulate_embeddings(subjects, WITHIN_SUBJECT_STD["voice"], rng)
    path = OUTPUT_DIRECTORY / "background.npz"
    np.savez_compressed(path, ids=list(embeddings), embeddings=list(embeddings.values()))


def main() -> None:
    rng = np.random.default_rng(0)
    write_development_files(rng)
    write_evaluation_files(rng)
    write_background_file(rng)


if __name__ == "__main__":
    main()
