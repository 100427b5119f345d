"""The error rates that the papers' claims compare, each with its bootstrap resamples by subject."""

import math
from collections.abc import Sequence
from functools import cached_property

from workbench import experts
from workbench.errors import NotPossible
from workbench.experiments import audio_visual
from workbench.experiments.sweep import run
from workbench.metrics.intervals import Resampled
from workbench.papers import hazen_speech, hazen_vision, regimes, sanderson
from workbench.papers.recipes import Study
from workbench.scores.evaluation.identification import build_closed_set
from workbench.scores.scores import Scores

_FEATURE_SETS = (
    "mfcc",
    "cms",
    "macv",
    "mfcc+delta",
    "mfcc+delta+macv",
    "cms+delta",
    "cms+delta+macv",
)
_CLEAN_SNR = (math.inf,)


class BootstrapEers:
    """The bootstrapped EERs of a score table by system and SNR, computed on demand and cached."""

    def __init__(self, scores: Scores) -> None:
        self._trials_by_snr = {
            condition.get("snr_db"): trials
            for condition, trials in scores.evaluation_trials.group_by("snr_db")
        }
        self._cache: dict[tuple[str, float], Resampled] = {}

    def compute_mean(self, system: str, snr_db: Sequence[float] = _CLEAN_SNR) -> Resampled:
        """Return the mean EER of `system` over `snr_db`; by default, its clean EER."""
        for level in snr_db:
            if (system, level) not in self._cache:
                self._cache[system, level] = self._trials_by_snr[level].resample_eer(system)
        return Resampled.mean(self._cache[system, level] for level in snr_db)

    def compute_difference(
        self, first: str, second: str, snr_db: Sequence[float] = _CLEAN_SNR
    ) -> Resampled:
        """Return the mean EER of system `first` over `snr_db` minus that of `second`."""
        return self.compute_mean(first, snr_db) - self.compute_mean(second, snr_db)

    def compute_degradation(self, system: str, snr_db: Sequence[float]) -> Resampled:
        """Return the mean EER of `system` over `snr_db` minus its clean EER."""
        return self.compute_mean(system, snr_db) - self.compute_mean(system)


class Evidence:
    """The experiments behind the claims. Each runs on first access, or raises `NotPossible`.

    The first paper's experiments always use its white noise and SNRs. The noise and SNRs of `study`
    apply to the second paper's.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        self._default_study = Study(study.corpus)
        self._fusion_eers: dict[str, BootstrapEers] = {}

    @cached_property
    def feature_eers(self) -> BootstrapEers:
        """The EERs of the first paper's speech feature sets."""
        return BootstrapEers(sanderson.score_feature_sets(self._default_study, _FEATURE_SETS))

    def get_fusion_eers(self, speech_expert: str) -> BootstrapEers:
        """Return the EERs of the first paper's experts and fusion rules, with `speech_expert`."""
        if speech_expert not in self._fusion_eers:
            rules = list(regimes.RULES)
            if speech_expert == sanderson.PAPER_SPEECH_EXPERT:
                rules.insert(0, "concatenation")
            experiment = sanderson.FusionExperiment(
                self._default_study, rules, speech_expert=speech_expert
            )
            self._fusion_eers[speech_expert] = BootstrapEers(experiment.scores)
        return self._fusion_eers[speech_expert]

    @cached_property
    def _login_scores(self) -> Scores:
        return hazen_vision.compute_login_scores(self.study)

    @cached_property
    def forced_eers(self) -> BootstrapEers:
        """The login systems' EERs under forced face detection."""
        return BootstrapEers(self._login_scores)

    @cached_property
    def conservative_eers(self) -> BootstrapEers:
        """The login systems' EERs under conservative face detection."""
        scores, _ = hazen_vision.apply_conservative_detection(self._login_scores)
        return BootstrapEers(scores)

    @cached_property
    def face_svm_eers(self) -> BootstrapEers:
        """The EERs of the ``whole`` and ``components`` face SVMs."""
        self.study.corpus.require_modalities("image")
        systems = {
            name: experts.face_svm(name, detection="forced") for name in ("whole", "components")
        }
        return BootstrapEers(run(self.study.corpus, systems))

    @cached_property
    def phonetic_eers(self) -> BootstrapEers:
        """The EERs of the ``phonetic`` and ``ubm`` speech experts."""
        if not all(sample.phones_path for sample in self.study.corpus.samples):
            raise NotPossible(
                f"corpus {self.study.corpus.name} has no phone labels for some or all samples; "
                "phonetic scoring requires a phones_path for each"
            )
        systems: dict[str, experts.Expert] = {
            "phonetic": experts.phonetic_gmm(),
            "ubm": experts.gmm_ubm(),
        }
        return BootstrapEers(run(self.study.corpus, systems, qualities={}))

    @cached_property
    def lip_errors(self) -> dict[str, Resampled]:
        """The identification errors with 48 eigenlips: ``dynamic``, ``static`` and ``both``."""
        self.study.corpus.require_modalities("image")
        systems: dict[str, experts.Expert] = {
            name: experts.eigenlips(name, components=48) for name in ("dynamic", "static", "both")
        }
        trials = audio_visual.compute_identification_scores(
            self.study.corpus, systems
        ).evaluation_trials
        probes = build_closed_set(trials)
        return {
            name: probes.resample_error(probes.find_misidentified(trials[name])) for name in systems
        }

    @cached_property
    def modality_errors(self) -> dict[str, Resampled]:
        """The identification errors of ``speech``, ``lips`` and their fusion, ``fused``."""
        scores = hazen_vision.compute_audio_visual_scores(self.study)
        sweep = audio_visual.sweep_weights(scores)
        error_masks = {
            name: sweep.probes.find_misidentified(scores.test[name]) for name in scores.systems
        }
        error_masks["fused"] = sweep.selected_weight_errors
        return {name: sweep.probes.resample_error(mask) for name, mask in error_masks.items()}

    @cached_property
    def _robust_eers(self) -> BootstrapEers:
        return BootstrapEers(hazen_speech.compute_robust_scores(self.study))

    def compute_robust_eer(self, system: str) -> Resampled:
        """Return the mean EER over the study's SNRs of a system of Hazen et al., Fig. 4."""
        snr_db = self.study.snr_db or hazen_speech.DEFAULT_SNR_DB
        return self._robust_eers.compute_mean(system, snr_db)
