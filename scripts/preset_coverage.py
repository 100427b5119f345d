"""Simulate the coverage of the official metrics' intervals: ``python -m scripts.preset_coverage``.

It prints the second table of docs/results/intervals.md, from the model of `interval_coverage`.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import workbench as wb
from scripts.interval_coverage import (
    DESIGNS,
    GENUINE_STD,
    NON_TARGET_STD,
    Design,
    is_covered,
    simulate_scores,
)

DESIGN_NAMES = ("12 x 4", "24 x 4, rare errors", "20 x 1 to 40", "20 x 20", "60 x 3")
PRESETS = ("asvspoof5", "sre", "voxsrc", "ijb")
THRESHOLDS = np.linspace(-10, 15, 5001)
ATTACK_SHIFT = 2.0  # an attack's score is a genuine score minus this


def compute_true_values(separation: float) -> dict[str, float]:
    """Return each metric's value in the population."""

    def compute_dcf(prior: float, thresholds: np.ndarray | float = THRESHOLDS) -> float:
        fa = ndtr(-thresholds / NON_TARGET_STD)
        fr = ndtr((thresholds - separation) / GENUINE_STD)
        return float(np.min(fr + (1 - prior) / prior * fa))

    fa = ndtr(-THRESHOLDS / NON_TARGET_STD)
    fr = ndtr((THRESHOLDS - separation) / GENUINE_STD)
    attack_acceptance = ndtr((separation - ATTACK_SHIFT - THRESHOLDS) / GENUINE_STD)
    return {
        "min_a_dcf": np.min(0.9405 * fr + 0.095 * fa + 0.5 * attack_acceptance) / 0.595,
        "min_dcf": compute_dcf(0.05),
        "primary_cost": np.mean([compute_dcf(p, np.log(1 / p - 1)) for p in (0.01, 0.005)]),
        "min_primary_cost": np.mean([compute_dcf(0.01), compute_dcf(0.005)]),
        "equalised_eer": ndtr(-separation / (GENUINE_STD + NON_TARGET_STD)),
        "tar_at_far_1e-1": ndtr((separation + NON_TARGET_STD * ndtri(0.1)) / GENUINE_STD),
        "tar_at_far_1e-2": ndtr((separation + NON_TARGET_STD * ndtri(0.01)) / GENUINE_STD),
        "accuracy": 1 - np.min(fa + fr) / 2,
        "cllr": compute_true_cllr(separation),
    }


def compute_true_cllr(separation: float) -> float:
    """Return the Cllr of the scores after half of `separation` is subtracted."""
    quantiles = ndtri((np.arange(100_000) + 0.5) / 100_000)
    genuine = separation / 2 + GENUINE_STD * quantiles
    impostor = -separation / 2 + NON_TARGET_STD * quantiles
    return wb.metrics.det_curve(genuine=genuine, impostor=impostor).cllr


def estimate_metrics(design: Design, rng: np.random.Generator) -> pd.Series:
    """Return the presets' columns for one simulated experiment."""
    scores, other_scores = (simulate_scores(design, rng).test.only("a") for _ in range(2))
    table = scores.table.drop(columns=["group", "split"])
    attacks = table.assign(a=other_scores["a"] - ATTACK_SHIFT)[table["genuine"]]
    with_attacks = pd.concat(
        [table.assign(attack=False), attacks.assign(attack=True, genuine=False)]
    )
    rows = {
        name: replace(scores, table=with_attacks)
        .summary(metrics=name, partitions="site" if name == "sre" else ())
        .iloc[0]
        for name in PRESETS
    }

    impostors = table[~table["genuine"]].sample(table["genuine"].sum(), random_state=rng)
    pairs = pd.concat([table[table["genuine"]], impostors])
    pairs["fold"] = pairs["claimed"] % 10
    rows["lfw"] = replace(scores, table=pairs).summary(metrics="lfw").iloc[0]

    # Cllr is a countermeasure's metric, so here the impostors stand for attacks on one subject.
    spoofed = pairs.assign(attack=~pairs["genuine"], a=pairs["a"] - design.separation / 2)
    countermeasure = replace(scores, table=spoofed).summary(metrics="asvspoof5").iloc[0]
    columns = [rows.pop("voxsrc").filter(like="min_dcf"), countermeasure.filter(regex="^cllr")]
    row = pd.concat([*columns, *rows.values()])
    return row[~row.index.duplicated()]


def measure_coverage(design: Design, run_count: int) -> pd.Series:
    """Return the fraction of `run_count` experiments in which each interval covers."""
    rng = np.random.default_rng(0)
    true_values = compute_true_values(design.separation)
    results = []
    for _ in range(run_count):
        row = estimate_metrics(design, rng).dropna()
        results.append(
            {
                name: float(is_covered(row, name, value))
                for name, value in true_values.items()
                if name in row
            }
        )
    return pd.DataFrame(results).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="experiments per design")
    run_count = parser.parse_args().runs
    columns = {name: measure_coverage(DESIGNS[name], run_count) for name in DESIGN_NAMES}
    print("| % |", " | ".join(DESIGN_NAMES), "|")
    print("|---|" + "---:|" * len(DESIGN_NAMES))
    for name, row in pd.concat(columns, axis=1).iterrows():
        cells = ("-" if np.isnan(value) else f"{100 * value:.1f}" for value in row)
        print(f"| `{name}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
