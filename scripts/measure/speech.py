"""Measurements of the speech experts."""

from collections.abc import Iterator

import workbench as wb
from scripts.measure.data import AMBIENT_NOISES, get_data_path
from scripts.measure.tables import (
    format_differences,
    format_eer_table,
    format_table,
    split_by_condition,
)


def measure_noises() -> Iterator[str]:
    """Compare the speech experts at 0 dB in noises that neither trains on."""
    experts = {
        "speech_gmm()": wb.experts.speech_gmm(),
        "recommended_speech()": wb.experts.recommended_speech(),
    }
    noises = [*(str(get_data_path(path)) for path in AMBIENT_NOISES.values()), "babble", "siren"]
    conditions = [wb.Condition(), *(wb.Condition(noise, snr_db=0) for noise in noises)]
    labels = ["clean", *AMBIENT_NOISES, "babble", "siren"]
    for corpus_name in ("vidtimit", "an4"):
        corpus = wb.load_corpus(get_data_path(corpus_name))
        scores = wb.run(corpus, experts, conditions=conditions, qualities={})
        by_noise = dict(zip(labels, split_by_condition(scores, "noise").values(), strict=True))
        yield format_eer_table(corpus_name, by_noise)
        yield format_differences(by_noise, "recommended_speech()", "speech_gmm()")


def measure_channels() -> Iterator[str]:
    """Compare the speech experts through channels, under the closed-set protocol."""
    experts = {
        "gmm_ubm()": wb.experts.gmm_ubm(),
        "gmm_ubm(subtract_mean=True)": wb.experts.gmm_ubm(subtract_mean=True),
        "recommended_speech()": wb.experts.recommended_speech(),
    }
    channels = ["mic:6", "slope:6", "telephone", "g711", "opus:8", "opus:16", "mp3:16"]
    corpus = wb.load_corpus(get_data_path("vidtimit"), protocol="closed-set")
    scores = wb.run(corpus, experts, channel=channels, qualities={})
    yield format_eer_table("vidtimit", split_by_condition(scores, "condition"))


def measure_same_sex_impostors() -> Iterator[str]:
    """Compare all impostors with same-sex impostors, on the bundled scores of clean speech."""
    scores = wb.load_channel_scores().clean.only("speech_gmm", "recommended_speech")
    yield format_eer_table("vidtimit", {"all impostors": scores, "same sex": scores.same("sex")})


def measure_speech_presence() -> Iterator[str]:
    """Count the VidTIMIT sentences in which `has_voice` detects speech."""
    samples = wb.load_corpus(get_data_path("vidtimit")).samples
    conditions = {"clean": wb.Condition(), "white, -8 dB": wb.Condition("white", snr_db=-8)}
    rows = []
    for label, condition in conditions.items():
        signals = (sample.under(condition).audio(rate_hz=8000) for sample in samples)
        detected_count = sum(map(wb.features.has_voice, signals))
        rows.append([label, f"{detected_count} of {len(samples)}"])
    yield format_table(["vidtimit", "Speech detected"], rows)
