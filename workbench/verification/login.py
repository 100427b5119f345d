"""The login system of Hazen et al., section 3.1: enrolment, and a decision on each attempt."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from workbench.corpora.corpus import Corpus
from workbench.corpora.protocol import Fold, Protocol, Trials
from workbench.corpora.sample import Sample
from workbench.errors import NotPossible, Unusable, WorkbenchError, WorkbenchWarning
from workbench.experiments import precomputed
from workbench.experiments.sweep import MissingScoresWarning, run
from workbench.experts.asr import login_grammar, sphinx
from workbench.experts.base import Enrolled, Expert
from workbench.experts.face import LowConfidenceWarning
from workbench.experts.presets.hazen import face_svm, gmm_ubm
from workbench.experts.speech import load_usable_audio
from workbench.fusion.rules.fixed import Fixed
from workbench.fusion.rules.linear import fit_linear, is_in_set_trial
from workbench.scores.scores import Scores
from workbench.utils.type_checks import report_wrong_types
from workbench.verification.decision import Check, Decision
from workbench.verification.verify import verify


def check_phrase(prompt: str | None, recognised_prompt: str | None) -> Check:
    """Compare the displayed combination with the recognised one. No `prompt` skips the check."""
    if not prompt:
        return Check("phrase", None, "not checked, so a replay would pass")
    if not recognised_prompt:
        return Check("phrase", False, "no digit sequence recognised")
    passed = login_grammar.matches_prompt(prompt, recognised_prompt)
    reason = f"expected {prompt}, recognised {recognised_prompt}"
    if passed and recognised_prompt != prompt:
        reason += " (one digit error is allowed)"
    return Check("phrase", passed, reason)


@dataclass(frozen=True, eq=False, repr=False)
class Gate:
    """A login system: enrolled experts, their fusion rule and its threshold.

    `names` maps each client to a spoken name. `unseen` holds test samples that were used neither
    for enrolment nor for fitting the rule.
    """

    corpus: str
    names: dict[str, str]
    experts: dict[str, Enrolled]
    rule: Fixed
    threshold: float
    unseen: tuple[Sample, ...]

    def __repr__(self) -> str:
        weights = zip(self.experts, self.rule.weights, strict=True)
        formula = " + ".join(f"{weight:.2f} {name}" for name, weight in weights)
        return (
            f"Login for {len(self.names)} users of {self.corpus}: {formula} >= {self.threshold:.2f}"
        )

    @cached_property
    def _recogniser(self) -> login_grammar.LoginRecogniser:
        return login_grammar.LoginRecogniser(self.names)

    def prompt(self) -> str:
        """Generate an unpredictable combination to display to the user, such as ``25-86-42``."""
        return login_grammar.generate_prompt()

    def attempt(
        self, sample: Sample, *, prompt: str | None, claim: str | None = None
    ) -> Decision[float]:
        """Verify a clip in which the user says a name, followed by the displayed `prompt`.

        A typed `claim` replaces the spoken name. ``prompt=None`` skips the phrase check, so that a
        replayed recording can be accepted. With both, no recogniser is required.
        """
        if prompt is not None:
            prompt = login_grammar.normalise_prompt(prompt)
        recognised_subject = None
        recognised_prompt = None
        if claim is None or prompt:
            try:
                recognised_subject, recognised_prompt = self._recognise_speech(sample)
            except Unusable as error:
                return self._reject_unscored(claim, (Check("speech", False, str(error)),))
        checks = (
            self._check_name(claim, recognised_subject),
            check_phrase(prompt, recognised_prompt),
        )
        if claim is None:
            claim = recognised_subject
        if claim is None or claim not in self.names:
            return self._reject_unscored(claim, checks)
        # Every expert must give a score, so that withholding one modality fails the login.
        # The checks report the same failures as the warnings.
        with warnings.catch_warnings(action="ignore", category=WorkbenchWarning):
            decision = verify(self.experts, claim, sample, rule=self.rule, threshold=self.threshold)
        decision = replace(decision, checks=(*checks, *self._check_scores(decision)))
        return cast(Decision[float], decision)  # with a rule, the score is never None

    def _recognise_speech(self, sample: Sample) -> tuple[str | None, str | None]:
        """Return the subject who is named in `sample`, and the spoken combination."""
        if not sphinx.has_recogniser():
            raise WorkbenchError(
                f"{sphinx.MISSING_RECOGNISER_MESSAGE}; "
                "or skip recognition with claim=... and prompt=None"
            )
        return self._recogniser.recognise(load_usable_audio(sample, rate_hz=sphinx.RATE_HZ))

    def _reject_unscored(self, claim: str | None, checks: tuple[Check, ...]) -> Decision[float]:
        return Decision(claim, opinions={}, score=np.nan, threshold=self.threshold, checks=checks)

    def _check_name(self, typed_claim: str | None, recognised_subject: str | None) -> Check:
        if typed_claim is None:
            reason = f"recognised {recognised_subject or 'no user'}"
            return Check("name", bool(recognised_subject), reason)
        if typed_claim in self.names:
            return Check("name", None, f"{typed_claim}: typed, not recognised from speech")
        return Check("name", False, f"{typed_claim}: typed, not an enrolled user")

    def _check_scores(self, decision: Decision[float | None]) -> list[Check]:
        """Return one check per expert, and one of the fused score if no expert failed."""
        checks = [
            Check(name, False, f"{reason}; try again") for name, reason in decision.failures.items()
        ]
        normalisers = self.rule.normalisers.items()
        for (name, normalise), weight in zip(normalisers, self.rule.weights, strict=True):
            if name not in decision.failures:
                score = float(normalise(np.array(decision.opinions[name])))
                checks.append(Check(name, None, f"score {score:.2f}, weight {weight:.2f}"))
        if not decision.failures:
            reason = f"score {decision.score:.2f}, threshold {self.threshold:.2f}"
            checks.append(Check("fused", decision.accepted, reason))
        return checks


def _score_development_trials(corpus: Corpus, experts: Mapping[str, Expert]) -> Scores:
    """Run `experts` on `corpus`, and return the trials that all of them scored."""
    with warnings.catch_warnings():
        # Both are expected with conservative face detection, and those trials are excluded below.
        warnings.simplefilter("ignore", LowConfidenceWarning)
        warnings.simplefilter("ignore", MissingScoresWarning)
        scores = run(corpus, experts, qualities={}, use_cache=False)
    is_complete = scores.table[list(experts)].notna().all(axis=1).to_numpy()
    return scores.rows(is_complete)


def _select_threshold(dev_scores: Scores, rule: Fixed, false_acceptance: float) -> float:
    """Return the EER threshold, raised if necessary to meet `false_acceptance`.

    Only unenrolled impostors count, unless there are none.
    """
    is_unenrolled = ~is_in_set_trial(dev_scores)
    if is_unenrolled.any():
        dev_scores = dev_scores.rows(dev_scores.genuine | is_unenrolled)
    curve = dev_scores.with_system("fused", rule).det("fused")
    highest_rejected = np.quantile(curve.impostor, 1 - false_acceptance, method="higher")
    return float(max(curve.eer_threshold, np.nextafter(highest_rejected, np.inf)))


def _get_trials_by_group(fold: Fold) -> dict[str, Trials]:
    return {trials.group: trials for trials in fold.trials if trials.split == 0}


def fit_login(
    corpus: Corpus, experts: Mapping[str, Expert] | None = None, *, false_acceptance: float
) -> dict[str, Any]:
    """Return the fields `experts`, `rule` and `threshold` of a `Gate`."""
    experts = experts or {"speech": gmm_ubm(), "face": face_svm()}
    fold = corpus.protocol.folds[0]
    trials_by_group = _get_trials_by_group(fold)
    if "dev" not in trials_by_group:
        raise NotPossible(
            f"corpus {corpus.name!r} has no development trials, which login requires to set the "
            "threshold"
        )
    dev_fold = replace(fold, trials=(trials_by_group["dev"],))
    dev_protocol = Protocol(corpus.protocol.name, (dev_fold,), in_set=True)
    dev_scores = _score_development_trials(corpus.with_protocol(dev_protocol), experts)
    rule = fit_linear(dev_scores).rule
    if not isinstance(rule, Fixed):
        raise WorkbenchError(
            f"login requires at least 2 experts that discriminate subjects on {corpus.name!r}, "
            f"got 1 among {list(experts)}"
        )
    return {
        "experts": {name: expert.enrol(fold.enrolment) for name, expert in experts.items()},
        "rule": rule,
        "threshold": _select_threshold(dev_scores, rule, false_acceptance),
    }


@report_wrong_types
def login(
    corpus: Corpus,
    *,
    experts: Mapping[str, Expert] | None = None,
    names: Mapping[str, str] | None = None,
    false_acceptance: float = 0.01,
) -> Gate:
    """Build the login system of Hazen et al., section 3, for the protocol's first fold's clients.

    The other subjects remain unenrolled impostors. The fusion weights are fitted to development
    trials among the clients (section 3.3). The threshold is that of the EER against the unenrolled
    impostors' development trials. The default system for the demo corpus ships with the package.

    Parameters
    ----------
    corpus : Corpus
        The subjects and their recordings.
    experts : dict of str to Expert, optional
        The experts to fuse. The default is one speech expert and one face expert.
    names : dict of str to str, optional
        The spoken name of each client whose id is not an English word.
    false_acceptance : float
        The threshold is raised until at most this fraction of those impostor trials is accepted.

    Returns
    -------
    Gate
        With ``prompt()`` and ``attempt(sample, prompt=...)``. `explore.login` displays it.
    """
    if not 0 <= false_acceptance < 1:
        raise WorkbenchError(f"false_acceptance must be in [0, 1), got {false_acceptance}")
    fold = corpus.protocol.folds[0]
    if experts:
        fitted = fit_login(corpus, experts, false_acceptance=false_acceptance)
    else:
        fitted = precomputed.load_or_compute(fit_login, corpus, false_acceptance=false_acceptance)
    names = names or {}
    return Gate(
        corpus=corpus.label,
        names={subject: names.get(subject, subject) for subject in fold.clients},
        unseen=_get_trials_by_group(fold)["test"].probes,
        **fitted,
    )
