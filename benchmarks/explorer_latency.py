"""The kernel-side latency from a control change to the new image, for all explorers' controls."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import workbench as wb
from benchmarks.harness import call_in_new_process, format_duration, time_call

HEADER = "| Explorer | Opening | Median move | Slowest move | Longest work after a pause |"

_MAX_OPTION_COUNT = 15
_CORPUS_EXPLORER_NAMES = (
    "speech_features",
    "gmm",
    "eigenfaces",
    "detection",
    "missing_features",
    "eigenlips",
    "audio_weight",
    "degradation",
)


def _open_on_demo_corpus(name: str) -> Any:
    return getattr(wb.explore, name)(wb.load_corpus("demo"))


EXPLORER_FACTORIES = {
    "threshold": lambda: wb.explore.threshold(wb.load_scores().clean),
    "evidence": lambda: wb.explore.evidence(wb.load_scores().clean, "face", "speech"),
    "fusion": lambda: wb.explore.fusion(),
    "robustness": lambda: wb.explore.robustness(wb.load_degraded_scores()),
    "login": lambda: wb.explore.login(wb.login(wb.load_corpus("demo"))),
    **{name: partial(_open_on_demo_corpus, name) for name in _CORPUS_EXPLORER_NAMES},
}


def _list_test_values(control: Any) -> tuple[str, list[Any]]:
    """Return a trait's name, and several new values for it followed by its current value."""
    trait = "value"
    if hasattr(control, "options"):
        trait = "index"
        values = range(min(len(control.options), _MAX_OPTION_COUNT))
    elif isinstance(control.value, bool):
        values = [not control.value]
    elif np.isscalar(control.value):
        values = np.linspace(control.min, control.max, 5)[1:-1].tolist()
    else:  # a range slider
        values = [(control.min, control.max // 2)]
    current_value = getattr(control, trait)
    return trait, [*(value for value in values if value != current_value), current_value]


def time_controls(explorer_name: str) -> list[str]:
    """Open an explorer, change each enabled control, and return the table cells."""
    opening_s, explorer = time_call(EXPLORER_FACTORIES[explorer_name])
    updates = []  # (duration, control name)
    deferred_durations_s = []
    for control_name in list(explorer.controls):
        control = explorer.controls[control_name]
        if control.disabled:
            continue
        trait, values = _list_test_values(control)
        for value in values:
            start = time.perf_counter()
            setattr(control, trait, value)
            updates.append((time.perf_counter() - start, control_name))
            deferred_s, text = time_call(lambda: explorer.text)  # it runs the deferred work
            assert "Error:" not in text, text
            deferred_durations_s.append(deferred_s)
    slowest_s, slowest_control_name = max(updates)
    return [
        format_duration(opening_s),
        format_duration(np.median([duration_s for duration_s, _ in updates])),
        f"{format_duration(slowest_s)} (`{slowest_control_name}`)",
        format_duration(max(deferred_durations_s)),
    ]


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    for name in EXPLORER_FACTORIES:
        if name_filter in name:
            yield [f"`{name}`", *call_in_new_process(time_controls, name)]
