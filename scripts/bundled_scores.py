"""Regenerate the Parquet tables in data/scores: ``python scripts/bundled_scores.py VIDTIMIT``."""

import argparse

from workbench.experiments.bundled_scores import (
    ALTERNATIVE_SPEECH_EXPERIMENT,
    CHANNEL_EXPERIMENTS,
    DEGRADED_EXPERIMENT,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="the directory of the VidTIMIT corpus")
    arguments = parser.parse_args()
    for experiment in (
        ALTERNATIVE_SPEECH_EXPERIMENT,
        DEGRADED_EXPERIMENT,
        *CHANNEL_EXPERIMENTS.values(),
    ):
        experiment.load(arguments.corpus).save(f"data/scores/{experiment.file_name}")


if __name__ == "__main__":
    main()
