"""Measurements of the fusion rules when either modality is degraded."""

import math
from collections.abc import Iterator
from dataclasses import replace

import workbench as wb
from scripts.measure.data import AMBIENT_NOISES, SEMINAR_ROOM, get_data_path
from scripts.measure.tables import format_percent, format_table

# The axes of `wb.load_degraded_scores`.
SNRS_DB = (16, 8, 0, -8, -16)
DEGRADATIONS = (
    *("clean", "blur:15", "blur:30", "dark:6", "resolution:3"),
    *("jpeg:1", "shadow:6", "occlusion:30", "occlusion:60"),
)
SIMULATED_CHANNELS = ("room:0.8", "room:2", "telephone", "g711", "opus:6", "mp3:8")


def format_summary(robustness: wb.fusion.Robustness) -> str:
    """Return each system's means over the conditions, and each rule's catastrophic count."""
    rows = []
    for system, means in robustness.summary().iterrows():
        is_expert = system in robustness.experts
        rows.append(
            [
                f"`{system}`",
                format_percent(means["eer"]),
                format_percent(means["hter"]),
                "" if math.isnan(means["cllr"]) else f"{means['cllr']:.2f}",
                "" if is_expert else f"{means['n_catastrophic']:.0f}",
                "" if is_expert else f"{100 * means['worst_change']:+.1f}",
            ]
        )
    condition_count = len(robustness.table) // len(rows)
    header = ["EER (%)", "HTER (%)", "Cllr", "Catastrophic conditions", "Largest loss (points)"]
    return format_table([f"{condition_count} conditions", *header], rows)


def measure_robustness() -> Iterator[str]:
    """Summarise the rules on the bundled scores, in the conditions that they are fitted on."""
    robustness = wb.fusion.robustness(wb.load_degraded_scores())
    yield format_summary(robustness)
    yield str(robustness.difference("two-sided", "adaptive"))


def measure_unseen_conditions() -> Iterator[str]:
    """Fit the rules in white noise, and test them in recorded noises and through channels."""
    recordings = [get_data_path(path) for path in AMBIENT_NOISES.values()]
    recordings += sorted(get_data_path("noise/esc10").glob("*/"))
    noises = ["white", *map(str, recordings)]
    channels = [None, str(get_data_path(SEMINAR_ROOM)), *SIMULATED_CHANNELS]
    audio_conditions = [wb.Condition(noise, snr_db) for noise in noises for snr_db in SNRS_DB]
    audio_conditions += [wb.Condition(channel=channel) for channel in channels]
    conditions = [
        replace(condition, image=degradation)
        for condition in audio_conditions
        for degradation in DEGRADATIONS
    ]
    scores = wb.run(
        wb.load_corpus(get_data_path("vidtimit")),
        {"speech": wb.experts.recommended_speech(), "face": wb.experts.recommended_face()},
        conditions=conditions,
        qualities=wb.experts.blind_qualities(),
    )

    # Keep the development trials of the seen conditions, and the test trials of the others.
    is_seen = (scores["noise"] == "white") & (scores["condition"] == "direct")
    is_development = scores["group"] == "dev"
    robustness = wb.fusion.robustness(scores.rows(is_seen == is_development))
    yield format_summary(robustness)

    catastrophic = robustness.table.query("system == 'two-sided' and catastrophic")
    rows = [
        [row.noise, f"{row.snr_db:g}", row.condition, row.image, f"{100 * row.change:+.1f}"]
        for row in catastrophic.itertuples()
    ]
    yield "Conditions in which `two-sided` is catastrophic:"
    yield format_table(["Noise", "SNR (dB)", "Channel", "Image", "Loss (points)"], rows)
