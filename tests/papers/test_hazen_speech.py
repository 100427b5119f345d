import numpy as np
import pytest

import workbench as wb
from workbench.papers.recipes import RATE_COLUMNS


@pytest.mark.integration
def test_figure_4_reports_measured_and_published_eers(demo):
    corpus = demo.with_people(list(demo.people)[:4]).with_protocol("fixed")

    result = wb.papers.figure("hazen-4", corpus, noise="siren", snr_db=[0, 10])

    table = result.table
    assert list(table) == [*RATE_COLUMNS, "paper_eer"]
    assert set(table["noise"]) == {"siren"}
    assert set(table["snr_db"]) == {np.inf, 0, 10}
    assert len(table) == 12
    measured_eer = table.query("system == 'uc' and snr_db == 0")["eer"].item()
    first_ax, _ = result.figure.axes
    label = first_ax.get_legend().get_texts()[-1].get_text()
    assert label.startswith(f"uc: EER {measured_eer:.1%}")
    assert label.endswith("the paper: 14.1%")
    assert "demo (synthetic)" in first_ax.get_title("left")


def test_figure_4_raises_for_corpus_without_audio(demo):
    corpus = wb.Corpus("faces", tuple(sample.only("image") for sample in demo.samples))

    with pytest.raises(wb.NotPossible, match="no audio"):
        wb.papers.figure("hazen-4", corpus)
