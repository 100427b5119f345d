"""The seeded generator of the synthetic demo corpus: `python -m scripts.demo`."""
