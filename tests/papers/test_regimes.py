import numpy as np
import pytest
from PIL import Image

import workbench as wb
from workbench.scores.evaluation import summary


@pytest.fixture(scope="module")
def regimes_result(small_corpus):
    return wb.papers.figure("fusion-regimes", small_corpus, snr_db=-8)


@pytest.mark.integration
def test_regimes_table_has_expected_columns_and_speech_experts(regimes_result):
    table = regimes_result.table

    assert list(table)[:7] == [
        "speech_expert",
        "system",
        "snr_db",
        "eer",
        "change",
        "change_low",
        "change_high",
    ]
    assert list(table["speech_expert"].unique()) == ["cms+delta+macv", "mfcc", "ubm"]


@pytest.mark.integration
@pytest.mark.parametrize(
    ("rate_column", "change_column"), [("eer", "change"), ("hter", "hter_change")]
)
def test_regimes_change_is_rate_minus_face_rate(regimes_result, rate_column, change_column):
    table = regimes_result.table.pivot(index=["speech_expert", "snr_db"], columns="system")

    rates = table[rate_column]
    assert np.allclose(table[change_column], rates.sub(rates["face"], axis=0))


@pytest.mark.integration
def test_regimes_caption_states_post_hoc_selection_and_face_settings(regimes_result):
    assert "chosen after" in regimes_result.caption
    assert "used every frame" in regimes_result.caption
    assert "model: 16 " in regimes_result.caption


@pytest.mark.integration
def test_regimes_figure_spans_two_journal_columns(regimes_result, tmp_path):
    original_size = tuple(regimes_result.figure.get_size_inches())

    regimes_result.save(tmp_path / "figure", column_width=3.5)

    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert Image.open(tmp_path / "figure.png").width == round(300 * 7.2)
    assert b"/Type3" not in pdf
    assert b"/CIDFontType2" in pdf
    assert tuple(regimes_result.figure.get_size_inches()) == original_size


def test_rates_at_clean_threshold_match_direct_count():
    scores = wb.load_scores(speech="mfcc")
    split_rates = []
    for split in (0, 1):
        threshold = scores.where(split=split).dev.clean.det("speech").eer_threshold
        trials = scores.table.query("split == @split and group == 'test' and snr_db == -8")
        is_error = (trials["speech"] >= threshold) != trials["genuine"]
        split_rates.append(is_error.groupby(trials["genuine"]).mean())

    row = summary.compute_rates_at_clean_threshold(scores, "face").iloc[10]  # speech at -8 dB

    assert [row["fa"], row["fr"]] == pytest.approx(np.mean(split_rates, axis=0))
    assert 0 < row["hter_change_low"] < row["hter_change"] < row["hter_change_high"]


@pytest.mark.real
def test_fusion_is_worse_than_face_on_vidtimit_when_impostor_std_increases(shared):
    table = wb.papers.figure("fusion-regimes", shared / "vidtimit", snr_db=[8, 0, -8]).table

    noisy_rows = table[table["snr_db"] == -8].set_index(["system", "speech_expert"])
    clean_rows = table[table["snr_db"] == np.inf].set_index(["system", "speech_expert"])
    has_higher_std = (
        noisy_rows.loc["speech", "impostor_std"] > clean_rows.loc["speech", "impostor_std"]
    )
    assert list(has_higher_std) == [False, True, True]
    for rule in ("fixed", "wark"):
        assert list(noisy_rows.loc[rule, "change_low"] > 0) == list(has_higher_std)
    assert (noisy_rows.loc["adaptive", "change_high"] < 0.025).all()
