"""`workbench evaluate` on VoxCeleb1-H, against peers.

Each implementation is timed as a whole process with an empty cache.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import (
    ensure_peer_environment,
    format_comparison,
    get_data_path,
    time_command,
)

HEADER = "| Job | Peer | Its time | Ours | Ratio |"

_WORKBENCH_COMMAND = sys.executable, "-m", "workbench"
_EVALUATE_COMMAND = *_WORKBENCH_COMMAND, "evaluate", "resnet34v2.csv", "--json"
_BT4VT_COLUMN_NAMES = {"enrol": "ref_file", "test": "com_file", "label": "lab", "resnet34v2": "sc"}
_SKLEARN_SCRIPT = """
import numpy as np, pandas as pd
from sklearn.metrics import roc_curve
trials = pd.read_csv("resnet34v2.csv")
false_acceptance, true_acceptance, _ = roc_curve(trials["lab"], trials["sc"])
print(false_acceptance[np.abs(false_acceptance + true_acceptance - 1).argmin()])
"""
_BT4VT_SCRIPT = """
from bt4vt.core import SpeakerBiasTest
test = SpeakerBiasTest("resnet34v2.csv", "config.yaml")
test.run_tests()
"""
_BT4VT_CONFIG = {
    "results_dir": "results",
    "id_column": "speaker",
    "select_columns": ["gender", "nationality"],
    "speaker_groups": [["gender"], ["nationality"]],
    "reference_filepath_column": "ref_file",
    "test_filepath_column": "com_file",
    "label_column": "lab",
    "scores_column": "sc",
    "dataset_evaluation": False,
    "dcf_costs": [[0.01, 1, 1]],
}


def _parse_eers(json_output: str) -> list[float]:
    return [row["eer"] for row in json.loads(json_output)]


def _compare_evaluate(directory: Path, data_directory: Path) -> list[str]:
    peer_s, peer_output = time_command(sys.executable, "-c", _SKLEARN_SCRIPT, cwd=directory)
    workbench_s, output = time_command(*_EVALUATE_COMMAND, cwd=directory)
    np.testing.assert_allclose(_parse_eers(output), float(peer_output), atol=1e-5)
    return ["pandas and scikit-learn, the EER alone", *format_comparison(peer_s, workbench_s)]


def _compare_evaluate_by_group(directory: Path, data_directory: Path) -> list[str]:
    metadata_path = str(data_directory / "speakers.csv")
    config = _BT4VT_CONFIG | {"speaker_metadata_file": metadata_path}
    (directory / "config.yaml").write_text(json.dumps(config))
    peer_python = ensure_peer_environment("bt4vt", "bt4vt==1.0.1")
    peer_s = time_command(peer_python, "-c", _BT4VT_SCRIPT, cwd=directory).duration_s
    options = "--people", metadata_path, "--by=gender", "--by=nationality"
    workbench_s, output = time_command(*_EVALUATE_COMMAND, *options, cwd=directory)

    peer_table = pd.read_csv(next((directory / "results").glob("*.csv")))
    peer_eers = peer_table.query("group_name != 'thresholds'")["EER"].dropna() / 100
    np.testing.assert_allclose(sorted(_parse_eers(output)), sorted(peer_eers), atol=1e-3)
    return ["bt4vt, with no intervals", *format_comparison(peer_s, workbench_s)]


JOBS = {
    "`evaluate`: 550,894 pairs as CSV, with intervals": _compare_evaluate,
    "The same by gender and nationality": _compare_evaluate_by_group,
}


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    data_directory = get_data_path("scores/voxceleb1-h").resolve()
    if not data_directory.is_dir():
        return
    trials = pd.read_parquet(data_directory / "scores.parquet")
    trials = trials[list(_BT4VT_COLUMN_NAMES)].rename(columns=_BT4VT_COLUMN_NAMES)
    with TemporaryDirectory() as directory:
        trials.to_csv(Path(directory, "resnet34v2.csv"), index=False)
        for name, compare_job in JOBS.items():
            if name_filter in name:
                yield [name, *compare_job(Path(directory), data_directory)]
