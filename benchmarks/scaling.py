"""The growth of run time at ten times the typical input size, and the peak memory.

The inputs are simulated. Each ``prepare_`` function writes them and returns the workload to time.
"""

import resource
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

import workbench as wb
from benchmarks.harness import call_in_new_process, format_duration, get_data_path, time_call

HEADER = "| Job | Usual size | Ten times | Work grows | Time grows | Peak memory |"

Workload = Callable[[], object]

_RATE_HZ = 8000


def _synthesise_voice(pitch_hz: float, duration_s: float, rng: np.random.Generator) -> np.ndarray:
    """Return a noisy sawtooth with a pause of 0.5 s every 3 s."""
    time_s = np.arange(int(_RATE_HZ * duration_s)) / _RATE_HZ
    sawtooth = (time_s * pitch_hz % 1 - 0.5) * (time_s % 3 > 0.5)
    return 0.3 * sawtooth + 0.01 * rng.standard_normal(len(sawtooth))


def _write_speech_corpus(
    directory: Path, *, speaker_count: int, take_count: int, duration_s: float
) -> wb.Corpus:
    import soundfile

    rng = np.random.default_rng(0)
    samples = []
    for speaker, pitch_hz in enumerate(rng.uniform(80, 250, speaker_count)):
        for take in range(take_count):
            path = directory / f"{speaker}-{take}.wav"
            soundfile.write(path, _synthesise_voice(pitch_hz + take, duration_s, rng), _RATE_HZ)
            samples.append(wb.Sample(f"p{speaker}/{take}", f"p{speaker}", audio_path=path))
    return wb.Corpus("simulated", tuple(samples), "ntimit")


def prepare_speakers(directory: Path, factor: int) -> Workload:
    corpus = _write_speech_corpus(
        directory, speaker_count=168 * factor, take_count=10, duration_s=3
    )
    return lambda: wb.run(corpus, {"speech": wb.experts.speech_gmm()}).error_rates()


def prepare_long_recordings(directory: Path, factor: int) -> Workload:
    corpus = _write_speech_corpus(directory, speaker_count=4, take_count=2, duration_s=60 * factor)
    experts = {"speech": wb.experts.speech_gmm(), "ubm": wb.experts.gmm_ubm()}
    return lambda: wb.run(corpus, experts, snr_db=0).error_rates()


def prepare_score_file(directory: Path, factor: int) -> Workload:
    rng = np.random.default_rng(0)
    subject_count = round(1000 * factor**0.5)
    path = directory / "scores.txt"
    with path.open("w") as file:
        for subject in range(subject_count):
            scores = rng.standard_normal(subject_count) + 3 * (np.arange(subject_count) == subject)
            file.writelines(
                f"p{client} p{subject} p{subject}/1 {score:.5f}\n"
                for client, score in enumerate(scores)
            )
    return lambda: wb.read_scores(path).summary()


def _simulate_two_systems(trial_count: int) -> wb.Scores:
    rng = np.random.default_rng(0)
    claimed, impostors = rng.integers(1200, size=(2, trial_count), dtype=np.int16)
    person = np.where(rng.random(trial_count) < 0.5, claimed, impostors)
    trials = pd.DataFrame({"claimed": claimed, "person": person}).astype("category")
    trials["genuine"] = claimed == person
    for system in "ab":
        trials[system] = rng.standard_normal(trial_count) + 3 * trials["genuine"]
    return wb.Scores(trials, ("a", "b"))


def prepare_fusion(directory: Path, factor: int) -> Workload:
    return partial(wb.fusion.compare, _simulate_two_systems(500_000 * factor))


def prepare_classifier(directory: Path, factor: int) -> Workload:
    from sklearn.model_selection import cross_val_score

    trials = _simulate_two_systems(100_000 * factor).table
    classifier = wb.fusion.FusionClassifier()
    return partial(cross_val_score, classifier, trials[["a", "b"]], trials["genuine"])


def prepare_page(directory: Path, factor: int) -> Workload:
    """Open the fusion explorer on `factor` copies of the bundled scores, with distinct probes."""
    scores = wb.load_scores()
    rng = np.random.default_rng(0)
    copies = [
        scores.table.assign(
            probe=scores.table["probe"].astype(str) + f"/{index}",
            **{name: rng.normal(scores[name], 0.01 * index) for name in scores.systems},
        )
        for index in range(factor)
    ]
    table = pd.concat(copies, ignore_index=True).astype({"probe": "category"})
    return partial(wb.explore.fusion(replace(scores, table=table)).save, directory / "fusion.html")


def _prepare_classroom(factor: int) -> tuple[wb.Classroom, wb.Sample, str]:
    """Return a class of 3 x `factor` people with one attempt each, another clip and its prompt."""
    subjects = list(wb.load_corpus("demo").people.values())
    classroom = wb.Classroom()
    for index in range(3 * factor):
        samples = subjects[index % len(subjects)]
        classroom.enrol(f"person {index}", samples[:3])
        classroom.attempt(samples[-2], person=f"person {index}", prompt="25-86-42")
    return classroom, subjects[0][-1], "25-86-42"


def prepare_attempt(directory: Path, factor: int) -> Workload:
    classroom, sample, prompt = _prepare_classroom(factor)
    return lambda: classroom.decide(classroom.attempt(sample, prompt=prompt), "person 0")


def prepare_displayed_attempt(directory: Path, factor: int) -> Workload:
    classroom, sample, prompt = _prepare_classroom(factor)
    explorer = wb.explore.live_login(classroom)

    def attempt_and_redraw() -> None:
        classroom.attempt(sample, prompt=prompt)
        explorer.refresh()

    return attempt_and_redraw


def prepare_channels(directory: Path, factor: int) -> Workload:
    corpus = _write_speech_corpus(directory, speaker_count=12 * factor, take_count=10, duration_s=3)
    experts = {"speech": wb.experts.recommended_speech()}
    return lambda: wb.run(corpus, experts, channel=["room:0.6", "opus:8"]).error_rates()


def _link_frames(image_paths: list[Path], directory: Path, frame_count: int) -> tuple[Path, ...]:
    """Fill `directory` with `frame_count` hard links, evenly distributed over `image_paths`."""
    directory.mkdir(parents=True)
    for index in range(frame_count):
        image_path = image_paths[index * len(image_paths) // frame_count]
        (directory / f"{index + 1:03}.jpg").hardlink_to(image_path)
    return tuple(sorted(directory.iterdir()))


def prepare_video_frames(directory: Path, factor: int) -> Workload:
    """Write frames of the talking-clips corpus as 384x512 JPEG files, like those of VidTIMIT."""
    from PIL import Image

    source_subjects = list(
        wb.load_corpus(get_data_path("talking-clips"), check=False).people.values()
    )
    samples = []
    for subject_index in range(43):
        subject = f"p{subject_index}"
        for take, clip in enumerate(source_subjects[subject_index % len(source_subjects)]):
            image_paths = []
            for i, image in enumerate(clip.frames(limit=8).images):
                image_paths.append(directory / f"{subject_index}-{take}-{i}.jpg")
                shifted = np.roll(image, subject_index, axis=1)
                Image.fromarray(shifted).resize((512, 384)).save(image_paths[-1])
            clip_directory = directory / subject / clip.session / str(take)
            frame_paths = _link_frames(image_paths, clip_directory, round(23.3 * factor))
            samples.append(
                wb.Sample(f"{subject}/{take}", subject, clip.session, frame_paths=frame_paths)
            )
    corpus = wb.Corpus("simulated", tuple(samples), "fixed")
    return lambda: wb.run(corpus, {"face": wb.experts.eigenfaces(max_frames=250)}).error_rates()


class Job(NamedTuple):
    """A workload. `work_growth` is the growth of its operation count at ten times the size."""

    prepare: Callable[[Path, int], Workload]
    work_growth: str = "10x"
    required_data: str = ""


JOBS = {
    "168 speakers; cohorts score all on all": Job(prepare_speakers, work_growth="10 to 100x"),
    "Eight recordings of one minute": Job(prepare_long_recordings),
    "A million trials: read, all metrics, intervals": Job(prepare_score_file),
    "Every rule on 500,000 trials": Job(prepare_fusion),
    "`FusionClassifier` on 100,000 trials, in five folds": Job(prepare_classifier),
    "The fusion explorer's page, of 44,000 trials": Job(prepare_page),
    "A login attempt in a class of 3": Job(prepare_attempt, work_growth="1x"),
    "A login attempt, with the live login's redraw": Job(
        prepare_displayed_attempt, work_growth="1x"
    ),
    "`recommended_speech`, 12 people, a room and a codec": Job(prepare_channels),
    "10,000 frames, every one used": Job(prepare_video_frames, required_data="talking-clips"),
}


def measure_job(name: str, factor: int) -> tuple[float, int]:
    """Return a job's run time in seconds and the process's peak resident memory in kB."""
    with TemporaryDirectory() as directory:
        duration_s = time_call(JOBS[name].prepare(Path(directory), factor)).duration_s
        return duration_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    for name, job in JOBS.items():
        has_data = not job.required_data or get_data_path(job.required_data).is_dir()
        if name_filter in name and has_data:
            typical_s, _ = call_in_new_process(measure_job, name, 1)
            large_s, peak_kb = call_in_new_process(measure_job, name, 10)
            yield [
                name,
                format_duration(typical_s),
                format_duration(large_s),
                job.work_growth,
                f"{large_s / typical_s:.1f}x",
                f"{peak_kb / 1e6:.1f} GB",
            ]
