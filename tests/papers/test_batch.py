import pandas as pd
import pytest

import workbench as wb
from workbench.papers.batch import FigureWriter


@pytest.mark.integration
def test_figures_in_separate_processes_match_figures_built_in_python(small_fixed_corpus, tmp_path):
    writer = FigureWriter(small_fixed_corpus, tmp_path, noise=None, snr_db=[0], column_width=None)

    outcomes = list(writer.write_figures(["Sanderson-4", "hazen-1"]))

    assert sorted(outcomes) == [("hazen-1", None), ("sanderson-4", None)]
    expected = wb.papers.figure("sanderson-4", small_fixed_corpus, snr_db=0).table["eer"]
    assert list(pd.read_csv(tmp_path / "sanderson-4.csv")["eer"]) == pytest.approx(
        list(expected), abs=1e-6
    )


@pytest.mark.integration
def test_unsupported_figure_in_worker_process_is_reported_as_skipped(small_fixed_corpus, tmp_path):
    voices = wb.Corpus("voices", tuple(sample.only("audio") for sample in small_fixed_corpus))
    writer = FigureWriter(voices, tmp_path, noise=None, snr_db=None, column_width=None)

    skip_reasons = dict(writer.write_figures(["sanderson-1", "hazen-1"]))

    assert skip_reasons["sanderson-1"] is None
    assert "image" in skip_reasons["hazen-1"]
