import numpy as np
import pandas as pd
import pytest

import workbench as wb


def test_exports_give_total_and_distinct_genuine_counts():
    table = wb.load_scores().clean.summary("face")  # 24 subjects x 4 probes, each in 3 folds
    assert table.loc[0, ["n_genuine", "n_genuine_distinct"]].tolist() == [288, 96]
    assert "| Genuine | Distinct genuine |" in wb.to_markdown(table)
    assert "& 288 & 96 &" in wb.to_latex(table)


def test_exports_omit_distinct_count_without_repeats(make_scores):
    assert "Distinct" not in wb.to_markdown(make_scores().summary())


def test_distinct_count_separates_models_of_one_probe(make_scores):
    table = make_scores(5, 2).table
    tables = [table.assign(model=model, snr_db=snr) for model in (1, 2) for snr in (0.0, 8.0, 16.0)]
    row = wb.Scores(pd.concat(tables, ignore_index=True), ("face",)).summary().iloc[0]
    assert row["n_genuine"] == 60
    assert row["n_genuine_distinct"] == 20


@pytest.mark.integration
def test_difference_names_systems_and_conditions():
    scores = wb.load_scores()
    conditions = "11 conditions (noise: white; snr_db: clean, 28, ..., -8)"
    single_condition = scores.where(snr_db=0).difference("face", "speech")
    pooled = scores.difference("face", "speech")
    averaged = wb.fusion.robustness(scores, ["sum"]).difference("sum", "face")

    assert repr(single_condition).endswith("; EER of face minus speech, white noise at 0 dB")
    assert pooled.description == f"EER of face minus speech, pooled over {conditions}"
    assert averaged.description == f"EER of sum minus face, mean of {conditions}"


def test_difference_without_conditions_names_only_systems(make_scores):
    difference = make_scores().difference("voice", "face")
    assert difference.description == "EER of voice minus face"
    assert np.isfinite(difference.p_value)
