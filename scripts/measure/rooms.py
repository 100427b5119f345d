"""Measurements of the speech experts in simulated rooms and in a measured one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import workbench as wb
from scripts.measure.data import SEMINAR_ROOM, get_data_path
from scripts.measure.tables import format_differences, format_eer_table, split_by_condition
from workbench.corpora.conditions.impulse_responses import draw_response
from workbench.corpora.conditions.noise import shape_spectrum
from workbench.experts.presets.recommended import SPEECH_TRAINING_CONDITIONS

_MIN_CENTRE_HZ = 60
_SHOEBOX_BY_ROOM = {
    "room:0.2+mic:6": "shoebox:0.3+mic:6",
    "room:0.4+mic:4": "shoebox:0.4+mic:4",
    "room:0.8+mic:4": "shoebox:0.8+mic:4",
    "room:0.5+room:0.5+mic:8": "shoebox:0.6+mic:8",
}


def compute_colouration(response: np.ndarray, rate_hz: int) -> np.ndarray:
    """Return the RMS gain of `response` in the half octave around 0, 1, 2, ... Hz."""
    fft_size = rate_hz * (len(response) // rate_hz + 1)
    bins_hz = np.fft.rfftfreq(fft_size, 1 / rate_hz)
    cumulative_power = np.cumsum(np.abs(np.fft.rfft(response, fft_size)) ** 2, dtype=float)
    centres_hz = np.maximum(np.arange(rate_hz // 2 + 1), _MIN_CENTRE_HZ)
    low = np.searchsorted(bins_hz, centres_hz / 2**0.25)
    high = np.searchsorted(bins_hz[:-1], centres_hz * 2**0.25)
    return np.sqrt((cumulative_power[high] - cumulative_power[low]) / (high - low))


def _apply_colouration(signal: np.ndarray, rate_hz: int, *, exponent: int = 1) -> np.ndarray:
    """Filter with the seminar room's colouration, or with its inverse if `exponent` is -1."""
    response = draw_response(str(get_data_path(SEMINAR_ROOM)), rate_hz, np.random.default_rng(0))
    gains = compute_colouration(response, rate_hz) ** exponent
    compute_gain = partial(np.interp, xp=np.arange(len(gains)), fp=gains)
    filtered = shape_spectrum(signal, rate_hz, compute_gain)
    return filtered * signal.std() / filtered.std()


def _apply_equalised_room(signal: np.ndarray, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    spec = f"room:{get_data_path(SEMINAR_ROOM)}"
    reverberant = wb.channels.apply(signal, spec, rate_hz=rate_hz, rng=rng)
    return _apply_colouration(reverberant, rate_hz, exponent=-1)


def measure_rooms() -> Iterator[str]:
    """Compare simulated rooms with a measured one, and with its colouration and reverberation."""
    shoebox_training = [
        replace(condition, channel=_SHOEBOX_BY_ROOM.get(str(condition.channel), condition.channel))
        for condition in SPEECH_TRAINING_CONDITIONS
    ]
    experts = {
        "gmm_ubm()": wb.experts.gmm_ubm(),
        "gmm_ubm(subtract_mean=True)": wb.experts.gmm_ubm(subtract_mean=True),
        "recommended_speech()": wb.experts.recommended_speech(),
        "recommended_speech(training=shoebox)": wb.experts.recommended_speech(
            training=shoebox_training
        ),
    }
    channels = {
        **{spec: spec for spec in ("room:0.8", "shoebox:0.8", "shoebox:0.8+mic:6")},
        "room:seminar-room": get_data_path(SEMINAR_ROOM),
        "its colouration": _apply_colouration,
        "its reverberation": _apply_equalised_room,
    }
    corpus = wb.load_corpus(get_data_path("vidtimit"), protocol="closed-set")
    scores = wb.run(corpus, experts, channel=channels, qualities={})
    by_channel = split_by_condition(scores, "condition")
    yield format_eer_table("vidtimit", by_channel)
    yield format_differences(
        by_channel, "recommended_speech(training=shoebox)", "recommended_speech()"
    )
