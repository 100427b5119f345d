"""Print a measurement of docs/results as Markdown.

The corpora are read from the directory WORKBENCH_DATA (see docs/results/first-paper.md).
"""

import argparse
from collections.abc import Callable, Iterator

import workbench as wb
from scripts.measure import (
    classroom,
    faces,
    fusion,
    galleries,
    memory,
    metrics,
    rooms,
    scoring,
    speech,
)

MEASUREMENTS: dict[str, Callable[[], Iterator[str]]] = {
    "noises": speech.measure_noises,
    "channels": speech.measure_channels,
    "rooms": rooms.measure_rooms,
    "same-sex": speech.measure_same_sex_impostors,
    "speech-presence": speech.measure_speech_presence,
    "degradations": faces.measure_degradations,
    "tilts": faces.measure_tilts,
    "face-union": faces.measure_face_union,
    "eigenlip-floors": faces.measure_eigenlip_floors,
    "robustness": fusion.measure_robustness,
    "unseen-conditions": fusion.measure_unseen_conditions,
    "scoring-methods": scoring.measure_scoring_methods,
    "small-galleries": galleries.measure_small_galleries,
    "classroom": classroom.measure_classroom,
    "min-cllr": metrics.measure_min_cllr,
    "memory": memory.measure_peak_memory,
}


def main() -> None:
    summaries = [f"  {name:18} {function.__doc__}" for name, function in MEASUREMENTS.items()]
    parser = argparse.ArgumentParser(
        prog="python -m scripts.measure",
        description=__doc__,
        epilog="\n".join(["measurements:", *summaries]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=MEASUREMENTS, metavar="NAME", help="the measurement")
    arguments = parser.parse_args()
    try:
        for block in MEASUREMENTS[arguments.name]():
            print(block, end="\n\n", flush=True)
    except wb.WorkbenchError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
