"""Built-in code against the library call that could replace it. Slower code should be replaced."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import workbench as wb
from benchmarks import inputs
from benchmarks.harness import call_in_new_process, format_comparison, time_call, time_function

HEADER = "| Job | Library | Its time | Ours | Ratio | Ratio on the first call |"


class Implementations(NamedTuple):
    """Two functions that compute the same result from the same inputs."""

    library: Callable[[], Any]
    workbench: Callable[[], Any]


def prepare_spectrogram(directory: Path) -> Implementations:
    from workbench.plots.speech import compute_log_spectrum

    signal = inputs.generate_utterances()[0]

    def run_library() -> Any:
        import librosa

        spectra = librosa.stft(
            signal, n_fft=160, window=np.hamming(160), hop_length=80, center=False
        )
        return np.log(np.abs(spectra.T) ** 2 + 1e-10)

    return Implementations(run_library, lambda: compute_log_spectrum(signal, rate_hz=8000))


def prepare_logistic_regression(directory: Path) -> Implementations:
    fit_regression = wb.fusion.logistic_regression  # imported before the timing starts
    rng = np.random.default_rng(0)
    genuine = rng.normal(2, 1, (2, 5000))
    impostor = rng.normal(0, 1, (2, 50_000))

    def run_library() -> Any:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(alpha=0.1, solver="newton-cholesky", class_weight={0: 0.1, 1: 1})
        return model.fit(np.hstack([genuine, impostor]).T, np.arange(55_000) < 5000).coef_[0]

    return Implementations(run_library, lambda: fit_regression(genuine, impostor).weights)


def prepare_pca(directory: Path) -> Implementations:
    fit_pca = wb.features.fit_pca  # imported before the timing starts
    rng = np.random.default_rng(0)
    latent_factors = rng.normal(size=(800, 800)) / np.arange(1, 801)
    faces = (latent_factors @ rng.normal(size=(800, 3584)) / 60).astype(np.float32)

    def run_library() -> Any:
        from sklearn.decomposition import PCA

        return PCA(40, svd_solver="randomized", random_state=0).fit(faces).explained_variance_

    return Implementations(run_library, lambda: fit_pca(faces).variances)


def prepare_face_alignment(directory: Path) -> Implementations:
    import cv2

    from workbench.features.face.alignment import EYES_AND_NOSE, align, make_face_to_image_matrix

    noise_image = np.random.default_rng(0).integers(256, size=(24, 32), dtype=np.uint8)
    frame = cv2.resize(noise_image, (512, 384))
    eyes = np.array([[210.0, 150], [290, 154]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

    def align_with_opencv() -> Any:
        face_to_image = make_face_to_image_matrix(eyes - (160, 90))
        transform = (face_to_image @ EYES_AND_NOSE.to_face_matrix)[:2] / 2
        return cv2.warpAffine(cv2.pyrDown(frame[90:240, 160:340]), transform, (64, 56), flags=flags)

    def repeat_alignment(align_face: Callable[[], Any]) -> Any:
        return np.array([align_face() for _ in range(1000)])[0].mean(0)

    return Implementations(
        library=lambda: repeat_alignment(align_with_opencv),
        workbench=lambda: repeat_alignment(lambda: align(frame, eyes)),
    )


def _write_score_files(directory: Path) -> list[Path]:
    """Write two systems' scores of a million trials, in different row orders."""
    rng = np.random.default_rng(0)
    probes, clients = np.divmod(np.arange(1_000_000), 500)
    trials = pd.DataFrame(
        {
            "claimed": [f"p{client}" for client in clients],
            "probe": [f"take{probe}.wav" for probe in probes],
            "genuine": probes % 500 == clients,
        }
    )
    paths = []
    for seed, system in enumerate("ab"):
        scores = rng.normal(2 * trials["genuine"]).round(5)
        shuffled = trials.assign(**{system: scores}).sample(frac=1, random_state=seed)
        paths.append(directory / f"{system}.csv")
        shuffled.to_csv(paths[-1], index=False)
    return paths


def prepare_csv_reading(directory: Path) -> Implementations:
    from workbench.tables.reading import read_table

    path = _write_score_files(directory)[0]

    def run_library() -> Any:
        dtypes = dict.fromkeys(["claimed", "probe", "genuine"], "category") | {"a": str}
        return pd.read_csv(path, dtype=dtypes, keep_default_na=False)["a"].astype(float).mean()

    def run_workbench() -> Any:
        table = read_table(path)
        for column_index in range(3):
            table.get_text(column_index)
        return table.parse_numbers(3).mean()

    return Implementations(run_library, run_workbench)


def prepare_join(directory: Path) -> Implementations:
    from workbench.scores.io import loading
    from workbench.scores.io.joining import join_files

    parsed_files = []

    def capture_and_join(files: Any) -> Any:
        parsed_files.extend(files)
        return join_files(files)

    loading.join_files = capture_and_join
    wb.read_scores(*_write_score_files(directory))
    first_table, second_table = (file.table for file in parsed_files)

    def run_library() -> Any:
        joined = first_table.merge(second_table, "outer", on=["claimed", "probe"], validate="1:1")
        return (joined["a"] * joined["b"]).mean()

    def run_workbench() -> Any:
        joined = join_files(parsed_files).scores
        return (joined["a"] * joined["b"]).mean()

    return Implementations(run_library, run_workbench)


# By job name: the library's name, and a function of a temporary directory that prepares the job.
JOBS = {
    "Spectrogram of 3 s": ("librosa's `stft`", prepare_spectrogram),
    "Logistic fusion of 55,000 trials": (
        "scikit-learn's `LogisticRegression`",
        prepare_logistic_regression,
    ),
    "40 eigenfaces of 800 windows": ("scikit-learn's randomized `PCA`", prepare_pca),
    "Cut 1,000 face windows": ("OpenCV's `pyrDown` and `warpAffine`", prepare_face_alignment),
    "Read a million trials, as text first": ("pandas' `read_csv`", prepare_csv_reading),
    "Join two such files": ("pandas' `merge`", prepare_join),
}


def time_implementation(job_name: str, implementation_name: str) -> dict[str, Any]:
    """Time the first call and later calls of one field of a job's `Implementations`."""
    _, prepare_job = JOBS[job_name]
    with TemporaryDirectory() as directory:
        function = getattr(prepare_job(Path(directory)), implementation_name)
        cold_s = time_call(function).duration_s
        warm_s, result = time_function(function, repeat_count=5)
    return {"cold_s": cold_s, "warm_s": warm_s, "result": result}


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    for name, (library_name, _) in JOBS.items():
        if name_filter not in name:
            continue
        library, workbench = (
            call_in_new_process(time_implementation, name, field_name, single_threaded=True)
            for field_name in Implementations._fields
        )
        np.testing.assert_allclose(
            workbench["result"], library["result"], rtol=0.01, atol=0.01, err_msg=name
        )
        warm_cells = format_comparison(library["warm_s"], workbench["warm_s"])
        cold_ratio = format_comparison(library["cold_s"], workbench["cold_s"])[-1]
        yield [name, library_name, *warm_cells, cold_ratio]
