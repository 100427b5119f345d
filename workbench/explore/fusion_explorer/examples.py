"""The fusion explorer's score sources and built-in examples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workbench.corpora.corpus import Corpus
from workbench.experiments.bundled_scores import load_degraded_scores, load_scores
from workbench.scores.scores import Scores
from workbench.scores.simulation import simulate_scores


@dataclass(frozen=True)
class ScoreSource:
    """Scores, with the initial settings for exploring them.

    `code` is a Python expression that evaluates to `scores`, if there is one. `model_options` are
    keyword arguments of `FusionModel`.
    """

    scores: Scores
    code: str | None = None
    corpus: Corpus | None = None
    rule_name: str | None = None
    model_options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Example:
    """A preset that illustrates one result. `values` are the initial values of the controls."""

    title: str
    hint: str
    load_source: Callable[[], ScoreSource]
    values: Mapping[str, Any]
    pinned_rule_name: str | None = None


def _load_vidtimit_source(speech_system: str) -> ScoreSource:
    code = f"wb.load_scores(speech={speech_system!r})"
    return ScoreSource(load_scores(speech=speech_system), code)


def _load_low_light_source() -> ScoreSource:
    code = "wb.load_degraded_scores().where(image='dark:6')"
    return ScoreSource(load_degraded_scores().where(image="dark:6"), code)


def simulate_source(
    first_d_prime: float = 2.0, second_d_prime: float = 3.0, correlation: float = 0.0
) -> ScoreSource:
    d_primes = [first_d_prime, second_d_prime]
    code = f"wb.simulate_scores({d_primes}, correlation={correlation})"
    return ScoreSource(simulate_scores(d_primes, correlation=correlation), code)


EXAMPLES = {
    "helps": Example(
        title="1. Fusion helps",
        hint="Speech and a dark face image make different errors. Move the weight to either end.",
        load_source=_load_low_light_source,
        values={"rule": "fixed"},
    ),
    "breaks": Example(
        title="2. Fixed fusion breaks down",
        hint="The weight fitted on clean speech fails in noise (red). Raise the SNR again.",
        load_source=partial(_load_vidtimit_source, "ubm"),
        values={"rule": "fixed", "snr_db": -8},
    ),
    "adapts": Example(
        title="3. Adaptive fusion holds",
        hint="The speech weight falls with its quality. Lower b until fusion fails (red).",
        load_source=partial(_load_vidtimit_source, "ubm"),
        values={"rule": "adaptive", "snr_db": -8},
        pinned_rule_name="fixed",
    ),
    "drifts": Example(
        title="4. A threshold drifts",
        hint="Set on clean speech, it rejects more genuine trials as noise rises. Drag it.",
        load_source=partial(_load_vidtimit_source, "mfcc"),
        values={"rule": "fixed", "snr_db": -4, "view": "threshold"},
    ),
    "simulated": Example(
        title="Simulated experts",
        hint="Gaussian scores. Raise their correlation, and the gain disappears.",
        load_source=simulate_source,
        values={"rule": "fixed"},
    ),
}
