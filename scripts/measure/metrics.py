"""Measurements of the metrics on Bob's test vectors."""

import json
from collections.abc import Iterator

import numpy as np

import workbench as wb
from scripts.measure.data import get_data_path
from scripts.measure.tables import format_table


def measure_min_cllr() -> Iterator[str]:
    """Compare the min Cllr of tied scores with the value in bob.measure's tests."""
    directory = get_data_path("scores/bob-measure")
    genuine_scores = np.loadtxt(directory / "nonsep-positives.txt")
    impostor_scores = np.loadtxt(directory / "nonsep-negatives.txt")
    bob_values = json.loads((directory / "expected.json").read_text("utf-8"))["nonsep"]
    tied = wb.metrics.det_curve(genuine=genuine_scores, impostor=impostor_scores)
    untied = wb.metrics.det_curve(genuine=genuine_scores + 1e-9, impostor=impostor_scores)
    rows = [
        ["workbench", f"{tied.min_cllr:.3f}"],
        ["workbench, genuine scores ranked above their ties", f"{untied.min_cllr:.3f}"],
        ["bob.measure", f"{bob_values['min_cllr']:.3f}"],
    ]
    yield format_table(["nonsep", "min Cllr"], rows)
