"""The papers' testable claims, each evaluated by the confidence interval of a paired difference."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from workbench.corpora.conditions.condition import Condition
from workbench.errors import NotPossible
from workbench.experiments.bundled_scores import SANDERSON_EXPERIMENT, SPEECH_EXPERTS
from workbench.metrics.intervals import Resampled
from workbench.papers import hazen_speech
from workbench.papers.evidence import Evidence
from workbench.papers.recipes import Result, Study
from workbench.papers.regimes import POST_HOC_NOTE
from workbench.papers.sanderson import PAPER_SPEECH_EXPERT
from workbench.plots import style
from workbench.plots.verdicts import FAILS, HOLDS, UNDECIDED, plot_verdicts

type DifferenceFunction = Callable[[Evidence], list[Resampled]]

_NOISY_SNRS = SANDERSON_EXPERIMENT.snr_db
_ALL_SNRS = (math.inf, *_NOISY_SNRS)
_EQUIVALENCE_MARGIN = 0.02  # for claims of a "constant" rate or a "minor" change
_NON_INFERIORITY_MARGIN = 0.01  # for claims of "never worse"


def _select_snrs(max_db: float, min_db: float) -> list[float]:
    return [snr_db for snr_db in _ALL_SNRS if min_db <= snr_db <= max_db]


_HIGH_SNRS = _select_snrs(math.inf, 12)
_LOW_SNRS = _select_snrs(0, -8)
_SINGLE_SNR_RANGES = [[snr_db] for snr_db in _ALL_SNRS]


@dataclass(frozen=True)
class Claim:
    """The hypothesis that each error rate difference from `compute_differences` is below `bound`.

    `section` is the paper's section, and `figure` the name of the figure that illustrates it.
    """

    section: str
    text: str
    compute_differences: DifferenceFunction
    bound: float = 0.0
    figure: str = ""
    speech_expert: str = ""


def _assign_figure(figure: str, *claims: Claim) -> list[Claim]:
    return [replace(claim, figure=figure) for claim in claims]


def _compare_features(first: str, second: str, snr_db: Sequence[float]) -> DifferenceFunction:
    """Return a function for the mean EER of feature set `first` minus that of `second`."""
    return lambda evidence: [evidence.feature_eers.compute_difference(first, second, snr_db)]


def _compare_degradation(first: str, second: str) -> DifferenceFunction:
    """Return a function for the EER increase in noise of `first` minus that of `second`."""
    return lambda evidence: [
        evidence.feature_eers.compute_degradation(first, _NOISY_SNRS)
        - evidence.feature_eers.compute_degradation(second, _NOISY_SNRS)
    ]


def _compare_systems(
    first: str,
    second: str,
    snr_ranges: Sequence[Sequence[float]],
    *,
    speech_expert: str = PAPER_SPEECH_EXPERT,
) -> DifferenceFunction:
    """Return a function for the mean EER of `first` minus that of `second` in each SNR range."""
    return lambda evidence: [
        evidence.get_fusion_eers(speech_expert).compute_difference(first, second, snr_db)
        for snr_db in snr_ranges
    ]


def _compare_to_clean(
    system: str, snr_db: Sequence[float], *, speech_expert: str = PAPER_SPEECH_EXPERT
) -> DifferenceFunction:
    """Return a function for the mean EER of `system` at `snr_db` minus its clean EER."""
    return lambda evidence: [
        evidence.get_fusion_eers(speech_expert).compute_degradation(system, snr_db)
    ]


def _compare_robust_systems(first: str, second: str) -> DifferenceFunction:
    """Return a function for the EER of `first` minus that of `second` in the study's noise."""
    return lambda evidence: [
        evidence.compute_robust_eer(first) - evidence.compute_robust_eer(second)
    ]


def _compute_cms_delta_effect(evidence: Evidence) -> list[Resampled]:
    """Return the effect of deltas on CMS with both signs, so that the bound is two-sided."""
    difference = evidence.feature_eers.compute_difference("cms+delta", "cms", _ALL_SNRS)
    return [difference, difference * -1]


def _compute_differences_to_macv(evidence: Evidence) -> list[Resampled]:
    snr_db = _select_snrs(math.inf, 20)
    eers = evidence.feature_eers
    return [eers.compute_difference(features, "macv", snr_db) for features in ("mfcc", "cms")]


def _compute_speech_degradation_contrast(evidence: Evidence) -> list[Resampled]:
    """Return the speech EER's increase from clean to 4 dB minus its increase from 4 to -4 dB."""
    eers = evidence.get_fusion_eers(PAPER_SPEECH_EXPERT)
    high_snr_increase = eers.compute_degradation("speech", [4])
    low_snr_increase = eers.compute_mean("speech", [-4]) - eers.compute_mean("speech", [4])
    return [high_snr_increase - low_snr_increase]


def _compute_detection_effect(evidence: Evidence) -> list[Resampled]:
    """Return the face EER under conservative detection minus that under forced detection."""
    conservative_eer = evidence.conservative_eers.compute_mean("face")
    return [conservative_eer - evidence.forced_eers.compute_mean("face")]


def _compute_fusion_reduction_shortfall(evidence: Evidence) -> list[Resampled]:
    """Return the fused EER minus 10% of the speech EER, under conservative detection."""
    eers = evidence.conservative_eers
    return [eers.compute_mean("fused") - eers.compute_mean("speech") * 0.1]


def _create_rule_claims(speech_expert: str) -> list[Claim]:
    """Return the claims about the three score fusion rules, for `speech_expert`."""

    def compare_rules(first: str, second: str, *snr_ranges: Sequence[float]) -> DifferenceFunction:
        return _compare_systems(first, second, snr_ranges, speech_expert=speech_expert)

    claims = _assign_figure(
        "sanderson-10",
        Claim(
            "6.3",
            "Fixed fusion beats the face down to 12 dB",
            compare_rules("fixed", "face", _HIGH_SNRS),
        ),
        Claim(
            "6.3",
            "Fixed fusion is worse than the face below 4 dB",
            compare_rules("face", "fixed", _LOW_SNRS),
        ),
    )
    claims += _assign_figure(
        "sanderson-11",
        Claim(
            "6.3",
            "Wark's rule is worse than the face below 4 dB",
            compare_rules("face", "wark", _LOW_SNRS),
        ),
        Claim(
            "6.3",
            "The adaptive rule stays about constant down to 12 dB",
            _compare_to_clean("adaptive", _HIGH_SNRS[1:], speech_expert=speech_expert),
            bound=_EQUIVALENCE_MARGIN,
        ),
        Claim(
            "6.3",
            "The adaptive rule is never worse than the face",
            compare_rules("adaptive", "face", *_SINGLE_SNR_RANGES),
            bound=_NON_INFERIORITY_MARGIN,
        ),
        Claim(
            "7",
            "The adaptive rule beats fixed fusion",
            compare_rules("adaptive", "fixed", _ALL_SNRS),
        ),
        Claim("7", "The adaptive rule beats Wark's", compare_rules("adaptive", "wark", _ALL_SNRS)),
    )
    if speech_expert != PAPER_SPEECH_EXPERT:
        claims = [
            replace(claim, text=f"{claim.text}, with {speech_expert}", figure="fusion-regimes")
            for claim in claims
        ]
    return [replace(claim, speech_expert=speech_expert) for claim in claims]


SANDERSON_CLAIMS = [
    *_assign_figure(
        "sanderson-4",
        Claim("5.2", "CMS loses less in noise than MFCC", _compare_degradation("cms", "mfcc")),
        Claim("5.2", "MACV loses less in noise than MFCC", _compare_degradation("macv", "mfcc")),
        Claim("5.2", "CMS loses less in noise than MACV", _compare_degradation("cms", "macv")),
        Claim(
            "5.2", "MFCC beats CMS in clean speech", _compare_features("mfcc", "cms", [math.inf])
        ),
        Claim("5.2", "MACV alone is the worst down to 20 dB", _compute_differences_to_macv),
        Claim(
            "5.2",
            "MACV beats MFCC from 16 dB down",
            _compare_features("macv", "mfcc", _select_snrs(16, -8)),
        ),
    ),
    *_assign_figure(
        "sanderson-5",
        Claim(
            "5.2", "Deltas make MFCC lose less in noise", _compare_degradation("mfcc+delta", "mfcc")
        ),
        Claim(
            "5.2",
            "MACV makes MFCC+Δ lose less in noise",
            _compare_degradation("mfcc+delta+macv", "mfcc+delta"),
        ),
        Claim(
            "5.2",
            "CMS beats MFCC+Δ+MACV from 12 dB down",
            _compare_features("cms", "mfcc+delta+macv", _select_snrs(12, -8)),
        ),
    ),
    *_assign_figure(
        "sanderson-6",
        Claim(
            "5.2", "Deltas change CMS little", _compute_cms_delta_effect, bound=_EQUIVALENCE_MARGIN
        ),
        Claim(
            "5.2", "MACV helps CMS+Δ", _compare_features("cms+delta+macv", "cms+delta", _ALL_SNRS)
        ),
    ),
    *_assign_figure(
        "sanderson-9",
        Claim(
            "6.3", "The face beats clean speech", _compare_systems("face", "speech", [[math.inf]])
        ),
        Claim(
            "6.3",
            "Speech loses more from 4 to -4 dB than down to 4 dB",
            _compute_speech_degradation_contrast,
        ),
    ),
    *_assign_figure(
        "sanderson-10",
        Claim(
            "6.3",
            "Concatenation stays about constant",
            _compare_to_clean("concatenation", _NOISY_SNRS),
            bound=_EQUIVALENCE_MARGIN,
        ),
        Claim(
            "6.3",
            "Concatenation is worse than the face at every SNR",
            _compare_systems("face", "concatenation", _SINGLE_SNR_RANGES),
        ),
    ),
    *_create_rule_claims(PAPER_SPEECH_EXPERT),
    *_assign_figure(
        "sanderson-11",
        Claim(
            "7",
            "The adaptive rule beats concatenation",
            _compare_systems("adaptive", "concatenation", [_ALL_SNRS]),
        ),
    ),
]
OTHER_SPEECH_CLAIMS = [
    claim
    for speech_expert in list(SPEECH_EXPERTS)[1:]
    for claim in _create_rule_claims(speech_expert)
]
HAZEN_CLAIMS = [
    Claim(
        "2.1",
        "Phonetic scoring beats the plain GMM-UBM",
        lambda evidence: [evidence.phonetic_eers.compute_difference("phonetic", "ubm")],
    ),
    Claim(
        "2.2",
        "Ten components beat the whole face",
        lambda evidence: [evidence.face_svm_eers.compute_difference("components", "whole")],
    ),
    *_assign_figure(
        "hazen-table-1",
        Claim("3.5", "Conservative detection lowers the face's EER", _compute_detection_effect),
        Claim(
            "3.5",
            "Speech beats the face",
            lambda evidence: [evidence.forced_eers.compute_difference("speech", "face")],
        ),
        Claim(
            "3.5",
            "Fusion beats each sense alone",
            lambda evidence: [
                evidence.forced_eers.compute_difference("fused", modality)
                for modality in ("speech", "face")
            ],
        ),
    ),
    Claim(
        "3.5",
        "Fusion cuts the speech EER by 90%",
        _compute_fusion_reduction_shortfall,
        figure="hazen-3",
    ),
    *_assign_figure(
        "hazen-table-2",
        Claim(
            "4",
            "Lip shape beats lip motion",
            lambda evidence: [evidence.lip_errors["static"] - evidence.lip_errors["dynamic"]],
        ),
        Claim(
            "4",
            "Lip motion adds to lip shape",
            lambda evidence: [evidence.lip_errors["both"] - evidence.lip_errors["static"]],
        ),
    ),
    *_assign_figure(
        "hazen-table-3",
        Claim(
            "4",
            "Speech identifies better than lips",
            lambda evidence: [
                evidence.modality_errors["speech"] - evidence.modality_errors["lips"]
            ],
        ),
        Claim(
            "4",
            "Speech and lips together beat each alone",
            lambda evidence: [
                evidence.modality_errors["fused"] - evidence.modality_errors[modality]
                for modality in ("speech", "lips")
            ],
        ),
    ),
    *_assign_figure(
        "hazen-4",
        Claim(
            "5.3",
            "Multi-condition beats clean training",
            _compare_robust_systems("baseline-multi", "baseline-clean"),
        ),
        Claim("5.3", "PUM beats clean training", _compare_robust_systems("pum", "baseline-clean")),
        Claim(
            "5.3",
            "PUM beats multi-condition training",
            _compare_robust_systems("pum", "baseline-multi"),
        ),
        Claim("5.3", "UC beats PUM", _compare_robust_systems("uc", "pum")),
    ),
]
CLAIMS = SANDERSON_CLAIMS + OTHER_SPEECH_CLAIMS + HAZEN_CLAIMS


def decide_verdict(differences: list[Resampled], bound: float) -> tuple[Resampled, str]:
    """Return the least favourable of `differences`, and the verdict from its 95% interval."""
    highest_by_lower_bound = max(differences, key=lambda rate: rate.difference.low)
    if highest_by_lower_bound.difference.low > bound:
        return highest_by_lower_bound, FAILS
    highest_by_upper_bound = max(differences, key=lambda rate: rate.difference.high)
    verdict = HOLDS if highest_by_upper_bound.difference.high < bound else UNDECIDED
    return highest_by_upper_bound, verdict


def _evaluate_claim(claim: Claim, evidence: Evidence, *, paper: str) -> dict[str, Any]:
    """Return the table row of `claim`. Raise `NotPossible` if the corpus cannot test it."""
    rate, verdict = decide_verdict(claim.compute_differences(evidence), claim.bound)
    return {
        "paper": paper,
        "section": claim.section,
        "claim": claim.text,
        "corpus": evidence.study.corpus.label,
        "difference": rate.value,
        "low": rate.difference.low,
        "high": rate.difference.high,
        "bound": claim.bound,
        "n_people": rate.n_people,
        "n_genuine": rate.trial_count,
        "verdict": verdict,
        "figure": claim.figure,
        "speech_expert": claim.speech_expert,
    }


def plot_claim_verdicts(study: Study) -> Result:
    """Evaluate every claim that the corpus supports, and plot the verdicts."""
    evidence = Evidence(study)
    rows = []
    skip_reasons = []
    for paper, claims in (
        ("sanderson", SANDERSON_CLAIMS + OTHER_SPEECH_CLAIMS),
        ("hazen", HAZEN_CLAIMS),
    ):
        for claim in claims:
            try:
                rows.append(_evaluate_claim(claim, evidence, paper=paper))
            except NotPossible as error:
                skip_reasons.append(str(error))
    if not rows:
        raise NotPossible(skip_reasons[0])

    table = pd.DataFrame(rows)
    figure = style.create_figure((9.2, 1.9 + 0.235 * len(rows)))
    plot_verdicts(table, ax=figure.add_subplot())
    counts = (
        f"{len(study.corpus.people)} subjects, {table['n_genuine'].max()} distinct genuine trials"
    )
    style.add_footnote(figure, f"{study.corpus.label}: {counts}; 95% intervals over subjects")

    noise = Condition(study.noise or hazen_speech.DEFAULT_NOISE).noise_name
    levels = ", ".join(f"{snr_db:g}" for snr_db in study.snr_db or hazen_speech.DEFAULT_SNR_DB)
    notes = [
        f"S: Sanderson & Paliwal, in white noise. H: Hazen et al., 5.3 in {noise} at {levels} dB."
    ]
    if skip_reasons:
        notes.append(f"{len(skip_reasons)} more of the claims need other data.")
    if (table["figure"] == "fusion-regimes").any():
        notes.append(POST_HOC_NOTE)
    return study.create_result(figure, table, title="The papers' claims", notes=notes)
