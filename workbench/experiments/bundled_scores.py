"""The score tables that ship in ``data/scores``, and the experiments that produce them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench import experts
from workbench.errors import NotPossible, WorkbenchError
from workbench.scores.io.reading import read_scores
from workbench.scores.io.system_names import rename_measures
from workbench.scores.scores import Scores
from workbench.utils.files import PathLike, get_resource_path
from workbench.utils.type_checks import report_wrong_types
lazy from workbench.corpora.corpus import Corpus
lazy from workbench.experiments.loading import load_corpus
lazy from workbench.experiments.sweep import run


@dataclass(frozen=True)
class Experiment:
    """The definition of a bundled score table.

    `make_systems` returns the `experts` argument of `run`, and optionally `qualities`.
    """

    file_name: str
    make_systems: Callable[[], dict[str, Any]]
    snr_db: tuple[float, ...] = ()
    image: tuple[str, ...] = ()
    channel: tuple[str, ...] = ()

    def measure(
        self,
        corpus: Corpus,
        *,
        noise: PathLike | Iterable[PathLike] = "white",
        snr_db: Iterable[float] | None = None,
        image: Iterable[str] | None = None,
    ) -> Scores:
        """Run the experiment on `corpus`. The other arguments override its conditions."""
        return run(
            corpus,
            **self.make_systems(),
            noise=noise,
            snr_db=self.snr_db if snr_db is None else snr_db,
            channel=self.channel,
            image=self.image if image is None else image,
        )

    def load(self, source: PathLike) -> Scores:
        """Read the bundled table (``vidtimit``) or a score file, or run on the corpus `source`."""
        if source == "vidtimit":
            return read_scores(get_resource_path(f"data/scores/{self.file_name}"))
        try:
            corpus = load_corpus(source)
        except WorkbenchError as manifest_error:
            if not Path(source).expanduser().is_file():
                raise
            try:
                return read_scores(source)
            except WorkbenchError as scores_error:
                raise WorkbenchError(
                    f"{scores_error}. Reading it as a corpus manifest also failed: {manifest_error}"
                ) from None
        return self.measure(corpus)


# The first is Sanderson & Paliwal's. The other two were added post hoc, after fixed fusion showed
# no breakdown in noise with the first.
SPEECH_EXPERTS: dict[str, Callable[[], Any]] = {
    "cms+delta+macv": lambda: experts.speech_gmm(),
    "mfcc": lambda: experts.speech_gmm("mfcc"),
    "ubm": lambda: experts.gmm_ubm(),
}


def _make_sanderson_systems() -> dict[str, Any]:
    return {"experts": {"speech": experts.speech_gmm(), "face": experts.eigenfaces()}}


def _make_alternative_speech_systems() -> dict[str, Any]:
    speech_experts = {name: SPEECH_EXPERTS[name]() for name in ("mfcc", "ubm")}
    return {"experts": speech_experts | {"face": experts.eigenfaces()}}


def _make_recommended_systems() -> dict[str, Any]:
    return {
        "experts": {"speech": experts.recommended_speech(), "face": experts.recommended_face()},
        "qualities": experts.blind_qualities(),
    }


def _make_channel_systems() -> dict[str, Any]:
    speech_experts = {
        "speech_gmm": experts.speech_gmm(),
        "gmm_ubm": experts.gmm_ubm(),
        "gmm_ubm, CMS": experts.gmm_ubm(subtract_mean=True),
        "posterior_union": experts.posterior_union(use_hmms=False),
        "recommended_speech": experts.recommended_speech(),
    }
    with suppress(NotPossible):  # it is an optional dependency
        speech_experts["resemblyzer"] = experts.resemblyzer()
    return {"experts": speech_experts, "qualities": {}}


def _make_tilt_systems() -> dict[str, Any]:
    face_experts = {
        "eigenfaces": experts.eigenfaces(forced=True),
        "face_svm": experts.face_svm("whole", detection="forced"),
        "recommended_face": experts.recommended_face(),
    }
    return {"experts": face_experts, "qualities": {}}


SANDERSON_EXPERIMENT = Experiment(
    "vidtimit.csv.gz", _make_sanderson_systems, snr_db=tuple(range(28, -9, -4))
)
ALTERNATIVE_SPEECH_EXPERIMENT = Experiment(
    "vidtimit-other-speech.parquet",
    _make_alternative_speech_systems,
    snr_db=SANDERSON_EXPERIMENT.snr_db,
)
DEGRADED_EXPERIMENT = Experiment(
    "vidtimit-degraded.parquet",
    _make_recommended_systems,
    snr_db=(16, 8, 0, -8, -16),
    image=(
        *("blur:15", "blur:30", "dark:6", "resolution:3"),
        *("jpeg:1", "shadow:6", "occlusion:30", "occlusion:60"),
    ),
)
# By modality.
CHANNEL_EXPERIMENTS = {
    "audio": Experiment(
        "vidtimit-channels.parquet",
        _make_channel_systems,
        channel=(
            *("room:0.4", "room:0.8", "mic:6", "slope:6", "telephone"),
            *("g711", "opus:8", "mp3:16", "clip:20", "short:1"),
        ),
    ),
    "image": Experiment(
        "vidtimit-tilts.parquet",
        _make_tilt_systems,
        image=("tilt:15", "tilt:30", "tilt:45", "tilt:90"),
    ),
}


@report_wrong_types
def load_scores(source: PathLike = "vidtimit", *, speech: str = "cms+delta+macv") -> Scores:
    """Load the scores of Sanderson & Paliwal's two experts, and q, clean and from 28 to -8 dB.

    Parameters
    ----------
    source : str or Path
        ``vidtimit`` for the bundled table, a score file, or a corpus to run the experiment on.
    speech : {"cms+delta+macv", "mfcc", "ubm"}
        The speech expert: the paper's, the same model on plain MFCCs, or `experts.gmm_ubm`. Fixed
        fusion breaks down in noise with the last two. They were added post hoc, after it did not
        with the first.

    Returns
    -------
    Scores
        With the systems ``speech`` and ``face``.
    """
    if speech == "cms+delta+macv":
        return SANDERSON_EXPERIMENT.load(source)
    if speech not in SPEECH_EXPERTS:
        raise WorkbenchError(f"speech must be one of {', '.join(SPEECH_EXPERTS)}, got {speech!r}")
    scores = ALTERNATIVE_SPEECH_EXPERIMENT.load(source).only(speech, "face")
    scores = rename_measures(scores, {speech: "speech"})
    return replace(scores, corpus=f"{scores.corpus}, {speech.upper()} speech")


@report_wrong_types
def load_degraded_scores(source: PathLike = "vidtimit") -> Scores:
    """Load the recommended experts' scores and quality measures, with both modalities degraded.

    Parameters
    ----------
    source : str or Path
        ``vidtimit`` for the bundled table, a score file, or a corpus to run the experiment on.

    Returns
    -------
    Scores
        With the systems ``speech`` and ``face`` and their no-reference quality measures, for each
        combination of an SNR and an image degradation.
    """
    return DEGRADED_EXPERIMENT.load(source)


@report_wrong_types
def load_channel_scores(source: PathLike = "vidtimit", *, sense: str = "audio") -> Scores:
    """Load the scores of the papers' and the recommended experts under channel mismatch.

    The enrolment samples are unmodified. Only the probes pass through a channel.

    Parameters
    ----------
    source : str or Path
        ``vidtimit`` for the bundled table, a score file, or a corpus to run the experiment on.
    sense : {"audio", "image"}
        The modality: speech through rooms, microphones and codecs, or tilted faces. Speech includes
        `experts.resemblyzer` in the bundled table, and otherwise if it is installed.

    Returns
    -------
    Scores
        With one system per expert.
    """
    if sense not in CHANNEL_EXPERIMENTS:
        raise WorkbenchError(f"sense must be 'audio' or 'image', got {sense!r}")
    return CHANNEL_EXPERIMENTS[sense].load(source)
