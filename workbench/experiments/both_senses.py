"""`measure` computes the table of `load_degraded_scores` on any corpus and with any noises."""

from workbench.experiments.bundled_scores import DEGRADED_EXPERIMENT

measure = DEGRADED_EXPERIMENT.measure
