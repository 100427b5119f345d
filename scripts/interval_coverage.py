"""Simulate the coverage of every interval and test: ``python scripts/interval_coverage.py``.

It prints the table of docs/results/intervals.md.

Scores are Gaussian, and each subject has a persistent bias
as a client, as a target and as an impostor, so the true error rates are known in closed form.
The true identification rates come from a separate Monte Carlo sample.
"""

import argparse
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtr

import workbench as wb
from workbench.fusion.condition_evaluation import Robustness
from workbench.scores.evaluation import curves, summary
from workbench.scores.evaluation.identification import build_closed_set

CLIENT_STD = 0.7
TARGET_STD = 0.35
IMPOSTOR_STD = 0.35
GENUINE_STD = np.sqrt(1 + CLIENT_STD**2)
NON_TARGET_STD = np.sqrt(1 + TARGET_STD**2 + IMPOSTOR_STD**2)
IMPROVEMENT = 0.3  # added to the genuine scores of system "a" to make system "better"
SPLIT_OFFSET = 1.0  # added to all scores of the second split
FPIR = 0.01


@dataclass(frozen=True)
class Design:
    """An experiment design. The last `unenrolled_count` subjects, if any, are the impostors."""

    probe_counts: tuple[int, ...]
    separation: float
    unenrolled_count: int = 0
    split_count: int = 1


DESIGNS = {
    "6 x 4": Design((4,) * 6, 2.5),
    "12 x 4": Design((4,) * 12, 2.5),
    "24 x 4, rare errors": Design((4,) * 24, 5.5),
    "24 x 4, two splits": Design((4,) * 24, 3.5, split_count=2),
    "35 + 8 x 2": Design((2,) * 43, 3.5, unenrolled_count=8),
    "20 x 1 to 40": Design(tuple(np.geomspace(1, 40, 20).round().astype(int)[::-1]), 3.0),
    "3 x 40 + 17 x 2": Design((40, 2, 2, 2, 2, 2, 2) * 2 + (40, 2, 2, 2, 2, 2), 3.0),
    "20 x 20": Design((20,) * 20, 3.0),
    "60 x 3": Design((3,) * 60, 4.0),
}


def simulate_scores(design: Design, rng: np.random.Generator) -> wb.Scores:
    """Return development and test trials of the same subjects.

    Systems ``a`` and ``b`` are independent and equally good; ``better`` is derived from ``a``.
    """
    subject_count = len(design.probe_counts)
    client_count = subject_count - design.unenrolled_count
    probe_subjects = np.tile(np.repeat(np.arange(subject_count), design.probe_counts), 2)
    probe, claimed = np.divmod(np.arange(len(probe_subjects) * client_count), client_count)
    person = probe_subjects[probe]
    genuine = claimed == person
    split = probe % design.split_count
    table = pd.DataFrame({"claimed": claimed, "person": person, "probe": probe, "genuine": genuine})
    table["group"] = pd.Categorical.from_codes(2 * probe // len(probe_subjects), ["dev", "test"])
    for system in "a", "b":
        client_bias, target_bias, impostor_bias = rng.normal(size=(3, subject_count))
        mean = np.where(
            genuine,
            design.separation + CLIENT_STD * client_bias[claimed],
            TARGET_STD * target_bias[claimed] + IMPOSTOR_STD * impostor_bias[person],
        )
        table[system] = mean + SPLIT_OFFSET * split + rng.normal(size=len(table))
    table["better"] = table["a"] + IMPROVEMENT * genuine
    table["site"] = pd.Categorical.from_codes((claimed % 4 == 1).astype(int), ["large", "small"])
    table["split"] = split
    if design.unenrolled_count:
        table = table[genuine | (person >= client_count)]
    return wb.Scores(table, ("a", "b", "better"))


def compute_true_eer(separation: float) -> float:
    return float(ndtr(-separation / (GENUINE_STD + NON_TARGET_STD)))


def compute_true_rates(design: Design, thresholds: dict[int, float]) -> np.ndarray:
    """Return FA and FR at each split's threshold, averaged over the splits."""
    values = np.array([value - SPLIT_OFFSET * split for split, value in thresholds.items()])
    fa = ndtr(-values / NON_TARGET_STD)
    fr = ndtr((values - design.separation) / GENUINE_STD)
    return np.mean([fa, fr], axis=1)


@cache
def compute_true_identification_rates(design: Design) -> tuple[float, float]:
    """Return the closed-set error, and the FNIR at `FPIR`."""
    rng = np.random.default_rng(0)
    sample_count = 200_000
    non_target_scores = rng.normal(
        0, np.hypot(1, TARGET_STD), (sample_count, len(design.probe_counts) - 1)
    )
    top_non_target = non_target_scores.max(axis=1) + rng.normal(0, IMPOSTOR_STD, sample_count)
    thresholds = top_non_target, np.maximum(top_non_target, np.quantile(top_non_target, 1 - FPIR))
    error, fnir = ndtr((np.array(thresholds) - design.separation) / GENUINE_STD).mean(axis=1)
    return error, fnir


def check_band(scores: wb.Scores, design: Design, ratio: float) -> bool:
    """Return whether the DET band covers the true curve on the ray nearest to FR / FA = `ratio`."""
    inner, outer = curves.compute_det_band(scores, "a")
    ratios = outer[1] / outer[0]
    index = np.abs(np.log(ratios / ratio)).argmin()
    thresholds = np.linspace(-4, 8, 4000)
    fa = ndtr(-thresholds / NON_TARGET_STD)
    fr = ndtr((thresholds - design.separation) / GENUINE_STD)
    return inner[1, index] <= np.interp(ratios[index], fr / fa, fr) <= outer[1, index]


def check_verification(scores: wb.Scores, design: Design) -> dict[str, bool]:
    eer = compute_true_eer(design.separation)
    eer_change = compute_true_eer(design.separation + IMPROVEMENT) - eer
    table = scores.summary("a", by="site")
    overall = table.iloc[0]
    group = table[table["site"] == "small"].iloc[0]
    fa, fr = compute_true_rates(design, summary.compute_thresholds(scores, "a"))
    improvement = scores.difference("better", "a")
    return {
        "EER": is_covered(overall, "eer", eer),
        "DET band, FR = 10 FA": check_band(scores, design, 10),
        "DET band, FA = 10 FR": check_band(scores, design, 0.1),
        "FA at a threshold": is_covered(overall, "false_acceptance", fa),
        "FR at a threshold": is_covered(overall, "false_rejection", fr),
        "Group's EER": is_covered(group, "eer", eer),
        "Group's FA": is_covered(group, "false_acceptance", fa),
        "Group's FR": is_covered(group, "false_rejection", fr),
        "Group's gap": is_covered(group, "gap", 0),
        "EER difference, equal systems": scores.difference("a", "b").p_value > 0.05,
        "EER difference, correlated systems": improvement.low <= eer_change <= improvement.high,
    }


def check_fusion_change(scores: wb.Scores, design: Design) -> dict[str, bool]:
    """Compare the sum of two equal systems with whichever has the lower EER on these trials."""
    fused = scores.only("a", "b").with_system("sum", scores["a"] + scores["b"])
    row = summary.compare_to_best_system(fused, ("a", "b"), by_condition=False).iloc[-1]
    change = compute_true_eer(np.sqrt(2) * design.separation) - compute_true_eer(design.separation)
    return {"EER change from the best expert": is_covered(row, "change", change)}


def check_hter_difference(scores: wb.Scores, design: Design) -> dict[str, bool]:
    """Compare two systems at the thresholds of their development trials."""
    rates_a = compute_true_rates(design, summary.compute_thresholds(scores, "a"))
    rates_b = compute_true_rates(design, summary.compute_thresholds(scores, "b"))
    row = summary.compute_rates_at_clean_threshold(scores.only("a", "b"), "b").iloc[0]
    return {"HTER difference": is_covered(row, "hter_change", np.mean(rates_a - rates_b))}


def check_mean_difference(scores: wb.Scores, rng: np.random.Generator) -> dict[str, bool]:
    """Test two equal systems on the mean of a clean and a noisy condition of the same trials."""
    clean = scores.table.assign(snr_db=np.inf)
    noisy = clean.assign(snr_db=0.0)
    noisy[["a", "b"]] += rng.normal(size=(len(noisy), 2))
    combined = wb.Scores(pd.concat([clean, noisy], ignore_index=True), ("a", "b"))
    difference = Robustness(pd.DataFrame(), combined, combined.systems).difference("a", "b")
    return {"EER difference, mean of conditions": difference.p_value > 0.05}


def check_identification(scores: wb.Scores, design: Design) -> dict[str, bool]:
    error, fnir = compute_true_identification_rates(design)
    probes = build_closed_set(scores)
    errors_a, errors_b = (
        probes.resample_error(probes.find_misidentified(scores[system])) for system in ("a", "b")
    )
    return {
        "Closed-set error": is_covered(wb.identification_error(scores, "a"), "error", error),
        "Closed-set difference": errors_a.compare(errors_b).p_value > 0.05,
        "FNIR at 1% FPIR": is_covered(wb.open_set_error(scores, "a", fpir=FPIR), "fnir", fnir),
    }


def is_covered(row: pd.Series | dict[str, float], name: str, true_value: float) -> bool:
    """Return whether the interval of the metric `name` in `row` contains `true_value`."""
    return bool(row[f"{name}_low"] <= true_value <= row[f"{name}_high"])


def measure_coverage(design: Design, run_count: int, seed: int) -> pd.Series:
    """Return the fraction of `run_count` experiments in which each interval covers."""
    rng = np.random.default_rng(seed)
    results = []
    for _ in range(run_count):
        scores = simulate_scores(design, rng)
        test = scores.test.without("group")
        result = check_verification(test, design) | check_mean_difference(test, rng)
        result |= check_fusion_change(test, design) | check_hter_difference(scores, design)
        if not design.unenrolled_count and design.split_count == 1:
            result |= check_identification(test, design)
        results.append(result)
    return pd.DataFrame(results).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500, help="experiments per design")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--design", choices=list(DESIGNS), action="append", help="default: all")
    arguments = parser.parse_args()
    names = arguments.design or list(DESIGNS)
    columns = {
        name: measure_coverage(DESIGNS[name], arguments.runs, arguments.seed) for name in names
    }
    table = pd.concat(columns, axis=1)
    table.loc["True EER"] = [compute_true_eer(DESIGNS[name].separation) for name in names]
    print("| % |", " | ".join(names), "|")
    print("|---|" + "---:|" * len(names))
    for name, row in table.iterrows():
        cells = ("-" if np.isnan(value) else f"{100 * value:.1f}" for value in row)
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
