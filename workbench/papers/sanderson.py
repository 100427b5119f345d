"""The error rates of Sanderson & Paliwal: Figs. 4-6 and 9-11."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from workbench import experts, fusion, plots
from workbench.corpora.corpus import Corpus
from workbench.corpora.grouping import group_by_subject
from workbench.corpora.sample import Sample
from workbench.experiments.bundled_scores import SANDERSON_EXPERIMENT, SPEECH_EXPERTS
from workbench.experiments.sweep import run
from workbench.experts.base import Expert
from workbench.fusion.fitting import ensure_per_split
from workbench.fusion.rules.weighted import compute_trial_weights
from workbench.papers.recipes import Result, Study, select_rate_columns
from workbench.plots import curves, style
from workbench.scores.evaluation import summary
from workbench.scores.scores import Scores

PAPER_SPEECH_EXPERT = next(iter(SPEECH_EXPERTS))
CHANGE_COLUMNS = ["change", "change_low", "change_high"]
_MAX_FRAMES = 250  # enough for every frame of a clip
_FRAMES_PER_MIXTURE = 10
_MIXTURE_COUNT = 16
_ERROR_BAR_NOTE = "Bars are 95% intervals from a bootstrap by subject."


def _run_snr_sweep(study: Study, systems: dict[str, Expert]) -> Scores:
    """Score `systems` on clean speech and in noise: by default, white from 28 to -8 dB."""
    noise = study.noise or "white"
    snr_db = study.snr_db or SANDERSON_EXPERIMENT.snr_db
    return run(study.corpus, systems, noise=noise, snr_db=snr_db)


def score_feature_sets(study: Study, feature_sets: Sequence[str]) -> Scores:
    """Run the experiment of section 5.1 for each of `feature_sets`.

    The VAD estimates the noise from 10 frames under the NTIMIT protocol, and otherwise from 30, as
    in section 6.2.
    """
    study.corpus.require_modalities("audio")
    noise_frame_count = 10 if study.corpus.protocol.name == "ntimit" else 30
    systems: dict[str, Expert] = {
        name: experts.speech_gmm(name, n_noise_frames=noise_frame_count) for name in feature_sets
    }
    return _run_snr_sweep(study, systems)


def _has_enough_frames(enrolment: tuple[Sample, ...]) -> bool:
    """Return whether one subject's `enrolment` has enough frames for the paper's 16 mixtures."""
    remaining_count = _MIXTURE_COUNT * _FRAMES_PER_MIXTURE
    for sample in enrolment:
        if len(sample.frame_paths) == 1:  # may be a video file
            remaining_count -= len(sample.frames(first=remaining_count).images)
        else:
            remaining_count -= len(sample.frame_paths)
        if remaining_count <= 0:
            return True
    return False


def _create_face_expert(corpus: Corpus) -> experts.Pipeline:
    """Return the expert of section 6.2 (all frames, 16 mixtures), or the default one for stills."""
    enrolment = corpus.protocol.folds[0].enrolment
    subject_samples = group_by_subject(sample for sample in enrolment if sample.frame_paths)
    if any(map(_has_enough_frames, list(subject_samples.values())[:3])):
        return experts.eigenfaces(max_frames=_MAX_FRAMES, frames_per_mixture=_FRAMES_PER_MIXTURE)
    return experts.eigenfaces()


class FusionExperiment:
    """The experiment of section 6.2: ``speech``, ``face`` and the fusion `rules`.

    Rules are fitted on development trials. `scores` has a system for each expert and each rule.
    """

    def __init__(
        self, study: Study, rules: Sequence[str] = (), *, speech_expert: str = PAPER_SPEECH_EXPERT
    ) -> None:
        study.corpus.require_modalities("audio", "image")
        if rules:
            study.require_dev_trials()
        self._face_expert = _create_face_expert(study.corpus)
        systems = {"speech": SPEECH_EXPERTS[speech_expert](), "face": self._face_expert}
        expert_scores = _run_snr_sweep(study, systems)
        self.scores = expert_scores
        self._fitted_rules: dict[str, fusion.FittedRule] = {}
        for name in rules:
            if name == "concatenation":
                joint_expert = experts.concatenation(face=self._face_expert)
                fused_scores = _run_snr_sweep(study, {name: joint_expert})[name]
            else:
                self._fitted_rules[name] = ensure_per_split(fusion.RULES[name])(expert_scores.dev)
                fused_scores = self._fitted_rules[name](expert_scores)
            self.scores = self.scores.with_system(name, fused_scores)

    def _compute_speech_weights(self, system: str) -> list[float]:
        """Return the mean speech weight on each condition's test trials; NaN if there is none."""
        conditions = [
            trials for _, trials in self.scores.test.group_by(*self.scores.condition_columns)
        ]
        split_rules: dict[int, Any] = {}
        if system in self._fitted_rules:
            split_rules = self._fitted_rules[system].rules
        if not isinstance(split_rules.get(0), fusion.Fixed | fusion.Adaptive | fusion.Wark):
            return [np.nan] * len(conditions)
        return [
            fmean(
                compute_trial_weights(split_rules[key["split"]], split_trials)[0].mean()
                for key, split_trials in condition_trials.group_by("split")
            )
            for condition_trials in conditions
        ]

    def _get_parameters(self, system: str) -> pd.DataFrame:
        return self._fitted_rules[system].parameters.filter(["weight of speech", "a", "b"])

    def compare_to_face(self, systems: Sequence[str]) -> pd.DataFrame:
        """Return one row per SNR for ``face`` and each of `systems`.

        The columns are the rates, the paired difference from ``face``, the mean speech weight and
        each split's fitted parameters.
        """
        scores = self.scores.only("face", *systems)
        differences = summary.compare_to_best_system(scores, ["face"], by_condition=True)
        table = select_rate_columns(scores.error_rates()).join(differences[CHANGE_COLUMNS])
        speech_weights = [self._compute_speech_weights(system) for system in scores.systems]
        table["speech_weight"] = np.concatenate(speech_weights)
        for system in self._fitted_rules:
            for split, row in self._get_parameters(system).iterrows():
                columns = [f"fitted_{name.partition(' ')[0]}_{split}" for name in row.index]
                table.loc[table["system"] == system, columns] = row.to_numpy()
        return table

    @property
    def face_note(self) -> str:
        """The caption's note on the face expert's frame and mixture counts."""
        frames = "every frame" if self._face_expert != experts.eigenfaces() else "up to 8 frames"
        mixture_count = self.scores.provenance["mixtures of face"]
        return (
            f"The face expert used {frames} of a clip. Gaussians per subject model: "
            f"{mixture_count} (the paper has 16)."
        )

    @property
    def weights_note(self) -> str:
        """The caption's note on the rules' fitted parameters."""
        rule_texts = []
        for system in self._fitted_rules:
            parameter_texts = [
                f"{name} {' and '.join(f'{value:.2f}' for value in split_values)}"
                for name, split_values in self._get_parameters(system).items()
            ]
            if parameter_texts:
                rule_texts.append(f"{system}: {', '.join(parameter_texts)}")
        prefix = "Fitted on development trials"
        if len(self.scores.get_group_indices("split")) > 1:
            prefix += ", in each direction of the protocol"
        return f"{prefix}: {'; '.join(rule_texts)}."


def _plot_eers(study: Study, scores: Scores, *, title: str, notes: Sequence[str] = ()) -> Result:
    figure = style.create_figure((6.4, 4.8))
    rates = scores.error_rates()
    plots.eer_vs_snr(scores, ax=figure.add_subplot(), rates=rates)
    all_notes = [_ERROR_BAR_NOTE, *notes]
    return study.create_result(figure, select_rate_columns(rates), title=title, notes=all_notes)


def plot_baseline_features(study: Study) -> Result:
    scores = score_feature_sets(study, ["mfcc", "cms", "macv"])
    return _plot_eers(study, scores, title="Baseline features (Sanderson & Paliwal, Fig. 4)")


def plot_mfcc_features(study: Study) -> Result:
    scores = score_feature_sets(study, ["mfcc", "mfcc+delta", "mfcc+delta+macv"])
    return _plot_eers(study, scores, title="MFCC-based features (Sanderson & Paliwal, Fig. 5)")


def plot_cms_features(study: Study) -> Result:
    scores = score_feature_sets(study, ["cms", "cms+delta", "cms+delta+macv"])
    return _plot_eers(study, scores, title="CMS-based features (Sanderson & Paliwal, Fig. 6)")


def plot_modalities(study: Study) -> Result:
    experiment = FusionExperiment(study)
    title = "Each modality alone (Sanderson & Paliwal, Fig. 9)"
    return _plot_eers(study, experiment.scores, title=title, notes=[experiment.face_note])


def _plot_fusion_rules(study: Study, rules: Sequence[str], *, title: str) -> Result:
    """Plot the EERs of ``face`` and the `rules`, above each rule's difference from ``face``."""
    experiment = FusionExperiment(study, rules)
    table = experiment.compare_to_face(rules)
    figure = style.create_figure((6.4, 6.8))
    eer_ax, difference_ax = figure.subplots(2)
    rates = table.assign(n_missing=table.get("n_missing", 0))
    plots.eer_vs_snr(experiment.scores, ax=eer_ax, rates=rates)
    eer_ax.set_xlabel("")
    eer_ax.legend_ = None
    curves.plot_baseline_differences(difference_ax, table, baseline="face")
    difference_ax.set_ylabel("EER minus face EER (points)")
    style.set_caption(difference_ax, "paired differences; above zero is worse than the face")
    style.add_legend(difference_ax)
    notes = [
        _ERROR_BAR_NOTE,
        "The lower panel pairs each system with the face on the same subjects.",
        experiment.weights_note,
        experiment.face_note,
    ]
    return study.create_result(figure, table, title=title, notes=notes)


def plot_non_adaptive_fusion(study: Study) -> Result:
    title = "Non-adaptive fusion (Sanderson & Paliwal, Fig. 10)"
    return _plot_fusion_rules(study, ["concatenation", "fixed"], title=title)


def plot_adaptive_fusion(study: Study) -> Result:
    title = "Adaptive fusion (Sanderson & Paliwal, Fig. 11)"
    return _plot_fusion_rules(study, ["wark", "adaptive"], title=title)
