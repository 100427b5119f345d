"""Measure the tables of docs/results/second-paper.md: ``python scripts/robust_speech.py DATA``.

DATA contains an4, fsdd, timit-sample and noise. Each table is written to figures/<corpus>/.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
from workbench.corpora.conditions.condition import CLEAN
from workbench.papers.recipes import select_rate_columns
from workbench.utils.files import atomic_write

CorpusTables = Iterator[tuple[str, pd.DataFrame]]

SIREN = wb.Condition("siren", 0)


def make_street_condition(data_directory: Path) -> wb.Condition:
    return wb.Condition(str(data_directory / "noise/ambient/city.ogg"), 5)


def tabulate_eers(scores: wb.Scores) -> pd.DataFrame:
    """Return each EER, and its difference from the first system's with a paired 95% interval."""
    condition_tables = []
    for _, trials in scores.group_by("noise", "snr_db"):
        table = select_rate_columns(trials.error_rates())
        differences = [trials.difference(system, trials.systems[0]) for system in table["system"]]
        table = table.assign(
            change=[difference.value for difference in differences],
            change_low=[difference.low for difference in differences],
            change_high=[difference.high for difference in differences],
        )
        if "phonetic_backed_off" in trials.table:
            backoff_fraction = trials.table.drop_duplicates("probe")["phonetic_backed_off"].mean()
            table.loc[table["system"] == "phonetic", "backed_off"] = backoff_fraction
        condition_tables.append(table)
    table = pd.concat(condition_tables)
    return table.assign(noise=table["noise"].astype(str).where(table["snr_db"] < np.inf, "none"))


def compare_noises(data_directory: Path) -> CorpusTables:
    """Evaluate the four systems and pooled compensation on an4, in recorded noises and a siren."""
    ambient_paths = sorted(data_directory.glob("noise/ambient/*.ogg"))
    esc10_paths = sorted(path for path in data_directory.glob("noise/esc10/*") if path.is_dir())
    recorded_noises = [wb.Condition(str(path), 5) for path in ambient_paths + esc10_paths]
    systems = wb.experts.robust_systems()
    systems["uc-pooled"] = wb.experts.universal_compensation(pooled=True)
    corpus = wb.load_corpus(data_directory / "an4")
    scores = wb.run(corpus, systems, conditions=[CLEAN, SIREN, *recorded_noises], qualities={})
    yield "an4", tabulate_eers(scores)


def compare_hmms(data_directory: Path) -> CorpusTables:
    """Compare HMMs with GMMs on fsdd's last three takes, which were held out from their design."""
    systems = {}
    for model_type in ("gmm", "hmm"):
        experts = wb.experts.robust_systems(rate_hz=8000, use_hmms=model_type == "hmm")
        systems |= {f"{name}-{model_type}": expert for name, expert in experts.items()}
    corpus = wb.load_corpus(data_directory / "fsdd")
    conditions = [CLEAN, make_street_condition(data_directory), SIREN]
    scores = wb.run(corpus, systems, conditions=conditions, qualities={})
    yield "fsdd", tabulate_eers(scores.test.where(split=0))


def compare_phonetic_models(data_directory: Path) -> CorpusTables:
    """Compare Eq. 2 with Eq. 1, on recognised phone labels and on TIMIT's reference labels."""
    conditions = [CLEAN, make_street_condition(data_directory), wb.Condition("white", 0)]
    for corpus_name, protocol in {"timit-sample": "rotated", "an4": "ntimit"}.items():
        systems: dict[str, wb.experts.Expert] = {
            "gmm-ubm": wb.experts.gmm_ubm(),
            "phonetic": wb.experts.phonetic_gmm(use_corpus_labels=False),
        }
        if corpus_name == "timit-sample":
            systems["phonetic-corpus-labels"] = wb.experts.phonetic_gmm()
        corpus = wb.load_corpus(data_directory / corpus_name, protocol=protocol)
        scores = wb.run(corpus, systems, conditions=conditions, qualities={})
        yield corpus_name, tabulate_eers(scores.test)


EXPERIMENTS = {"noises": compare_noises, "hmms": compare_hmms, "phonetic": compare_phonetic_models}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=list(EXPERIMENTS))
    arguments = parser.parse_args()
    experiment_names = [arguments.only] if arguments.only else list(EXPERIMENTS)
    for name in experiment_names:
        for corpus_name, table in EXPERIMENTS[name](arguments.data):
            output_path = Path("figures") / corpus_name / f"speech-{name}.csv"
            with atomic_write(output_path) as temporary_path:
                table.to_csv(temporary_path, index=False, float_format="%.4g", lineterminator="\n")
            print(f"wrote {output_path}", flush=True)


if __name__ == "__main__":
    main()
