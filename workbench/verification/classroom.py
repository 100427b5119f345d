"""A login for people who enrol one at a time, on the default background models."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.corpora.conditions.condition import CLEAN, Condition
from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError, WorkbenchWarning
from workbench.experts.asr import login_grammar, sphinx
from workbench.experts.background import SubjectModel
from workbench.experts.face_crops import crop_faces_robust
from workbench.experts.presets.recommended import recommended_face, recommended_speech
from workbench.experts.quality import Harmonicity
from workbench.experts.speech import require_speech
from workbench.fusion.formulas import Sigmoid, weighted_sum
from workbench.fusion.rules.adaptive import Adaptive
from workbench.scores.scores import Scores
from workbench.utils.files import PathLike
from workbench.verification.decision import Check, Decision
from workbench.verification.login import check_phrase
from workbench.verification.recordings import disable_caches, resolve_name, save_recordings

GUEST = "guest"  # the name of anyone who attempts a login without being enrolled
QUALITY = "speech_quality"
MAX_RECORDING_COUNT = 500
MAX_DURATION_S = 30
# ``python -m scripts.measure classroom`` fits both on development data.
DEFAULT_RULE = Adaptive(
    normalisers={
        "speech": Sigmoid(mean=6.2, std=2.0, shift=0, scale=1),
        "face": Sigmoid(mean=6.0, std=1.7, shift=0, scale=1),
    },
    weights=(0.4, 0.6),
    system="speech",
    quality=QUALITY,
    a=2,
    b=2.2,
)
DEFAULT_THRESHOLD = 0.45

_RATE_HZ = 16000
_MAX_FRAME_COUNT = 4  # that the face expert reads
_MODALITIES = {"speech": "audio", "face": "image"}
_TRIAL_COLUMN_TYPES = {
    **dict.fromkeys(("claimed", "person", "probe"), "str"),
    "genuine": "bool",
    **dict.fromkeys((*_MODALITIES, QUALITY), "float"),
}
_ENROLMENT_SESSION = "1"
_ATTEMPT_SESSION = "2"


@dataclass(frozen=True, eq=False)
class Attempt:
    """A recording that was submitted to `Classroom.attempt`, and the result of its phrase check."""

    sample: Sample
    phrase_check: Check
    _features: dict[tuple[str, Condition], Any] = field(default_factory=dict, repr=False)


def fuse_opinions(rule: Adaptive, opinions: Mapping[str, Any] | pd.DataFrame) -> np.ndarray:
    """Apply `rule` to each expert's scores and the quality, which are scalars or (trials,)."""
    normalised_scores = [
        normalise(np.atleast_1d(opinions[name])) for name, normalise in rule.normalisers.items()
    ]
    weights = rule.compute_weights(np.atleast_1d(opinions[rule.quality]))
    return weighted_sum(np.array(normalised_scores), weights)


@contextmanager
def _process_privately() -> Iterator[None]:
    """Disable the caches, and the warnings, which a notebook would store."""
    with disable_caches(), warnings.catch_warnings(action="ignore", category=WorkbenchWarning):
        yield


def _copy_usable_media(sample: Sample, *, person: str, session: str) -> Sample:
    """Return the part of `sample` that the experts read, in memory. It needs speech and a face."""
    if not isinstance(sample, Sample):
        raise WorkbenchError(f"expected a Sample, got {type(sample).__name__}")
    if len(sample.senses) < len(_MODALITIES):
        present = f"only {sample.senses[0]}" if sample.senses else "neither"
        raise Unusable(f"a recording must have audio and an image, got {present}")
    if sample.duration_s > MAX_DURATION_S:
        raise WorkbenchError(
            f"a recording must last at most {MAX_DURATION_S} s, got {sample.duration_s:.1f} s"
        )
    require_speech(sample)
    copy = Sample(
        person=person,
        session=session,
        audio=sample.audio(rate_hz=_RATE_HZ),
        rate_hz=_RATE_HZ,
        frames=sample.frames(limit=_MAX_FRAME_COUNT, colour=True).images,
        fps=1,
    )
    crop_faces_robust(copy.only("image"), forced=False)  # raises if no face is detected
    return copy


class Classroom:
    """A voice and face login whose recordings stay in memory, and reach no cache.

    The experts are `experts.recommended_speech` and `experts.recommended_face` with their default
    background models, so one person is enough, and nobody's score depends on who else is enrolled.
    It holds at most 500 recordings, of up to 30 s each. `explore.live_login` displays it.

    Attributes
    ----------
    rule : Adaptive
        The fusion rule, whose weight of speech falls with the harmonicity of the audio.
    threshold : float
        The minimum fused score that is accepted.
    attempts : list of Attempt
        The attempts, in order.
    note : str
        Which background models the scores are normalised against.
    """

    def __init__(self) -> None:
        with _process_privately():
            self._experts = {
                "speech": recommended_speech().for_independent_enrolment([]),
                "face": recommended_face().for_independent_enrolment([]),
            }
        self.note = "Default background models: {} and {}.".format(
            *(expert.background_set for expert in self._experts.values())
        )
        self.rule = DEFAULT_RULE
        self.threshold = DEFAULT_THRESHOLD
        self.attempts: list[Attempt] = []
        self._enrolment_samples: dict[str, list[Sample]] = {}
        self._models: dict[str, dict[str, SubjectModel]] = {}  # by person, and then by expert
        self._clean_opinions: dict[Attempt, dict[str, dict[str, float]]] = {}  # then by claim

    def __repr__(self) -> str:
        return f"Classroom (enrolled: {len(self.people)}, attempts: {len(self.attempts)})"

    @property
    def people(self) -> tuple[str, ...]:
        """The enrolled people, in order of enrolment."""
        return tuple(self._models)

    @property
    def recordings(self) -> list[Sample]:
        """The enrolment samples, as session 1, and the attempts, as session 2."""
        enrolment = [sample for samples in self._enrolment_samples.values() for sample in samples]
        return enrolment + [attempt.sample for attempt in self.attempts]

    @property
    def trials(self) -> pd.DataFrame:
        """The scores of every attempt, as it was recorded, against every enrolled person."""
        rows = [
            {
                "claimed": claim,
                "person": attempt.sample.person,
                "probe": f"attempt {number}",
                "genuine": claim == attempt.sample.person,
                **opinions,
            }
            for number, attempt in enumerate(self.attempts, 1)
            for claim, opinions in self._clean_opinions[attempt].items()
        ]
        return pd.DataFrame(rows, columns=list(_TRIAL_COLUMN_TYPES)).astype(_TRIAL_COLUMN_TYPES)

    @property
    def scores(self) -> Scores:
        """`trials` as `Scores`, for any plot, metric or fusion rule."""
        return Scores(
            self.trials,
            tuple(self._experts),
            qualities=(QUALITY,),
            corpus="classroom",
            notes=(self.note,),
        )

    def enrol(self, person: str, samples: Sample | Sequence[Sample]) -> str:
        """Enrol one person. Each sample must have speech and a face.

        Parameters
        ----------
        person : str
            A name that is not enrolled yet, in any letter case.
        samples : Sample or sequence of Sample
            About 10 s of speech in total.

        Returns
        -------
        str
            The name, with its spacing normalised.
        """
        person = resolve_name(person, (GUEST, *self.people))
        if person == GUEST:
            raise WorkbenchError(f"the name {GUEST!r} is reserved; expected another name")
        if person in self.people:
            raise WorkbenchError(
                f"{person!r} is already enrolled; expected another name, or remove that person"
            )
        samples = list(samples) if isinstance(samples, Sequence) else [samples]
        if not samples:
            raise WorkbenchError("samples must have at least 1 Sample, got 0")
        self._check_capacity(len(samples))
        with _process_privately():
            copies = [
                _copy_usable_media(sample, person=person, session=_ENROLMENT_SESSION)
                for sample in samples
            ]
            self._models[person] = {
                name: expert.fit_models(copies)[person] for name, expert in self._experts.items()
            }
            self._enrolment_samples[person] = copies
            for attempt in self.attempts:
                self._clean_opinions[attempt] |= self._score_attempt(attempt, [person], CLEAN)
        return person

    def attempt(self, sample: Sample, *, person: str = GUEST, prompt: str | None = None) -> Attempt:
        """Score a recording against everyone. It must have speech and a face.

        Parameters
        ----------
        sample : Sample
            The recording.
        person : str
            Who really made it: an enrolled person, or ``guest``. This only labels the trials.
        prompt : str, optional
            The combination that was displayed, such as ``25-86-42``. Checking it needs
            pocketsphinx. Without it, a replayed recording can be accepted.

        Returns
        -------
        Attempt
            For `decide`.
        """
        if not self.people:
            raise WorkbenchError("an attempt requires at least 1 enrolled person, got 0")
        person = self._find_person(person, (*self.people, GUEST))
        self._check_capacity(1)
        with _process_privately():
            copy = _copy_usable_media(sample, person=person, session=_ATTEMPT_SESSION)
            attempt = Attempt(copy, self._check_prompt(copy, prompt))
            self._clean_opinions[attempt] = self._score_attempt(attempt, self.people, CLEAN)
        self.attempts.append(attempt)
        return attempt

    def decide(
        self, attempt: Attempt, claim: str, *, condition: Condition = CLEAN
    ) -> Decision[float]:
        """Decide a claim by `rule` and `threshold`. Features are extracted once per condition.

        Parameters
        ----------
        attempt : Attempt
            One of `attempts`.
        claim : str
            The enrolled person whom the attempt claims to be.
        condition : Condition
            The noise, channel and image degradation to add. The phrase is not checked again.

        Returns
        -------
        Decision
        """
        claim = self._find_person(claim, self.people)
        if attempt not in self._clean_opinions:
            raise WorkbenchError("attempt must be one of attempts, got a removed or unknown one")
        with _process_privately():
            opinions = self._score_attempt(attempt, [claim], condition)[claim]
        score = fuse_opinions(self.rule, opinions).item()
        weights = self.rule.compute_weights(np.array([opinions[QUALITY]]))[:, 0]
        checks = [attempt.phrase_check]
        for (name, normalise), weight in zip(self.rule.normalisers.items(), weights, strict=True):
            reason = f"score {normalise(np.array(opinions[name])):.2f}, weight {weight:.2f}"
            checks.append(Check(name, None, reason))
        reason = f"score {score:.2f}, threshold {self.threshold:.2f}"
        checks.append(Check("fused", score >= self.threshold, reason))
        return Decision(claim, opinions, score, self.threshold, checks=tuple(checks))

    def remove(self, person: str) -> None:
        """Delete a person's recordings, models, attempts and scores. Saved corpora are unchanged.

        Parameters
        ----------
        person : str
            An enrolled person, or ``guest`` for the attempts of all guests.
        """
        person = self._find_person(person, (*self.people, GUEST))
        self._models.pop(person, None)
        self._enrolment_samples.pop(person, None)
        self.attempts = [attempt for attempt in self.attempts if attempt.sample.person != person]
        self._clean_opinions = {attempt: self._clean_opinions[attempt] for attempt in self.attempts}
        for opinions_by_claim in self._clean_opinions.values():
            opinions_by_claim.pop(person, None)
        vars(self).pop("_recogniser", None)  # its buffers hold the last utterance

    def save(self, directory: PathLike) -> Path:
        """Write `recordings` as a corpus that `load_corpus` reads, with private permissions.

        Parameters
        ----------
        directory : path
            A directory that does not exist yet.

        Returns
        -------
        Path
        """
        return save_recordings(self.recordings, directory)

    @staticmethod
    def _find_person(name: str, people: Sequence[str]) -> str:
        person = resolve_name(name, people)
        if person not in people:
            raise WorkbenchError(f"unknown person {name!r}; expected one of {list(people)}")
        return person

    def _check_capacity(self, added_count: int) -> None:
        total_count = len(self.recordings) + added_count
        if total_count > MAX_RECORDING_COUNT:
            raise WorkbenchError(
                f"a classroom holds at most {MAX_RECORDING_COUNT} recordings, got {total_count}; "
                "remove a person first"
            )

    @cached_property
    def _recogniser(self) -> login_grammar.LoginRecogniser:
        if not sphinx.has_recogniser():
            raise WorkbenchError(f"{sphinx.MISSING_RECOGNISER_MESSAGE}; or pass prompt=None")
        return login_grammar.LoginRecogniser({})

    def _check_prompt(self, sample: Sample, prompt: str | None) -> Check:
        if prompt is None:
            return check_phrase(None, None)
        prompt = login_grammar.normalise_prompt(prompt)
        _, recognised_prompt = self._recogniser.recognise(sample.audio(rate_hz=sphinx.RATE_HZ))
        return check_phrase(prompt, recognised_prompt)

    def _extract_features(self, attempt: Attempt, name: str, condition: Condition) -> Any:
        """Return an expert's features or the quality, which `attempt` retains for reuse."""
        sample = attempt.sample.under(condition).only(_MODALITIES.get(name, "audio"))
        key = name, sample.condition
        if key not in attempt._features:
            if name == QUALITY:
                attempt._features[key] = Harmonicity()(sample)
            else:
                (attempt._features[key],) = self._experts[name].extract_probe_features([sample])
        return attempt._features[key]

    def _score_attempt(
        self, attempt: Attempt, claims: Sequence[str], condition: Condition
    ) -> dict[str, dict[str, float]]:
        """Return each expert's score and the quality, by claim."""
        quality = self._extract_features(attempt, QUALITY, condition)
        opinions = {claim: {QUALITY: quality} for claim in claims}
        for name, expert in self._experts.items():
            features = self._extract_features(attempt, name, condition)
            models = [self._models[claim][name] for claim in claims]
            (scores,) = expert.score_features([features], models)
            for claim, score in zip(claims, scores.tolist(), strict=True):
                opinions[claim][name] = score
        return opinions
